//! What a tape records: the launches of one thread, and enough copies of fields to run them again.
//!
//! A trace knows a field by its storage, which a swap moves along with the contents. It copies a field when it first sees
//! it, and whenever host code has changed it. That is a *reset*. Now and then it copies all that have changed, which is a
//! *checkpoint*. The gaps between checkpoints grow, so that `n` launches have about `√n` of them.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use eddy_compiler::{Marks, Request};
use eddy_device::Compiled;
use rustc_hash::{FxHashMap, FxHashSet};

use super::derivable::Derivable;
use crate::data::arguments::Arguments;
use crate::data::cells::Slot;
use crate::data::geometry::Geometry;
use crate::device::observer;
use crate::device::storage::Storage;
use crate::device::streams::Draw;
use crate::{Device, Error};

/// The fewest launches between two checkpoints.
const LEAST_GAP: usize = 16;
/// The default budget is this many times the size of the fields, and at least this many bytes.
const BUDGET_IN_STATES: u64 = 16;
const LEAST_BUDGET: u64 = 256 << 20;

/// The contents of fields, by their numbers in a trace. A storage that something else refers to must not be written.
pub type State = FxHashMap<usize, Arc<Storage>>;

/// A field that a trace has seen.
pub struct Traced {
    storage: Weak<Storage>,
    pub geometry: Geometry,
    /// For the cells of a sparse field, the number of its tree.
    pub tree: Option<usize>,
    /// The storage's version after the last launch that took it.
    version: Option<u64>,
    /// The last copy that was made, with its version.
    copy: (u64, Weak<Storage>),
    /// What it held at its first launch, unless that was zeros.
    first: Option<Arc<Storage>>,
    pub standing: Standing,
    pub is_input: bool,
    /// The index of the last step that takes it.
    pub last_step: usize,
}

/// How a field or a result depends on the inputs.
#[derive(Clone, Copy, Default)]
pub struct Standing {
    pub marks: Marks,
    /// The kernel in which a derivative was lost, or which took what host code had made.
    pub cause: Option<&'static str>,
}

/// One launch.
pub struct Step {
    pub kernel: &'static Compiled,
    pub derivable: &'static Derivable,
    pub rule: Rule,
    pub words: Vec<u32>,
    pub draw: Draw,
    /// The field of each buffer, before the launch and after it.
    pub fields: Vec<usize>,
    pub fields_after: Vec<usize>,
    pub resets: Vec<Reset>,
    pub request: Request,
    /// Whether another run of the steps before this one leaves each active number at the same index.
    pub is_repeatable_before: bool,
}

/// Where the derivative of a launch comes from.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Rule {
    /// From its kernel's code.
    #[default]
    Derived,
    /// It has none, and later launches give one to what it writes.
    Passive,
    /// The launch itself does not run. It is a symmetric linear map from its last buffer but one to its last, and so is its
    /// own derivative in both modes. Nothing else may read the first of the two, or have written the second.
    Symmetric,
}

/// Contents that a field got from outside the trace.
pub struct Reset {
    pub field: usize,
    /// `None` stands for zeros.
    pub contents: Option<Arc<Storage>>,
    pub is_first: bool,
}

/// A plain argument that is an input.
pub struct Asked {
    pub path: String,
    pub ty: String,
    /// The index of its first word among the derivatives of all such arguments.
    pub first: u32,
    pub len: usize,
    /// That of a `Global` which holds it.
    pub geometry: Geometry,
    /// Its words in the first launch that took it.
    pub words: Option<Vec<u32>>,
}

pub struct Trace {
    pub device: Device,
    /// The bytes for checkpoints and saved values, if the user has chosen them.
    budget: Option<u64>,
    /// The most bytes that its fields have taken at one time.
    pub state_bytes: u64,
    pub fields: Vec<Traced>,
    /// The number of each field that still exists, by the address of its storage.
    numbers: FxHashMap<usize, usize>,
    pub arguments: Vec<Asked>,
    pub steps: Vec<Step>,
    /// Each has the index of a step, and the state before that step's resets.
    pub checkpoints: Vec<(usize, State)>,
    /// How often the checkpoints have been thinned out.
    thinnings: u32,
    /// The words of the last launch's result.
    pub result: (Vec<u32>, Standing),
    /// Whether host code has got hold of something that depends on an input, since recording was last started.
    has_escaped: bool,
    next_rule: Rule,
    /// The first thing that went wrong while recording.
    pub error: Option<Error>,
}

thread_local! {
    static CURRENT: RefCell<Option<Trace>> = const { RefCell::new(None) };
}

/// Runs `work`, and adds its launches to the trace in `place`.
pub fn record<R>(place: &mut Option<Trace>, work: impl FnOnce() -> R) -> R {
    /// Exchanges the two traces again, after a panic too.
    struct Lent<'a>(&'a mut Option<Trace>);
    impl Drop for Lent<'_> {
        fn drop(&mut self) {
            *self.0 = CURRENT.replace(self.0.take());
        }
    }
    place.iter_mut().for_each(|trace| trace.has_escaped = false);
    *place = CURRENT.replace(place.take());
    let _lent = Lent(place);
    observer::during(work)
}

/// Runs `work` on the trace that this thread is recording for `device`, if there is one.
pub fn with_current<R>(device: &Device, work: impl FnOnce(&mut Trace) -> R) -> Option<R> {
    CURRENT.try_with(|current| current.borrow_mut().as_mut().filter(|it| it.device == *device).map(work)).ok()?
}

/// Gives the next launch that is recorded a rule. It says whether this thread is recording for `device`.
pub fn set_next_rule(device: &Device, rule: Rule) -> bool {
    with_current(device, |trace| trace.next_rule = rule).is_some()
}

pub fn refusal(message: impl Into<String>) -> Error {
    Error::Derivative(message.into())
}

impl Traced {
    /// Its storage, if that holds what the last launch left in it.
    pub fn unchanged(&self) -> Option<Arc<Storage>> {
        self.storage.upgrade().filter(|storage| Some(storage.version()) == self.version)
    }

    /// Whether nothing can ask for it after the step of this index.
    pub fn is_finished_after(&self, step: usize) -> bool {
        self.last_step <= step && self.storage.strong_count() == 0
    }

    /// Whether another run may leave its active numbers at other indices.
    pub fn is_unrepeatable(&self, device: &Device) -> bool {
        let marks = self.standing.marks;
        marks.has(Marks::ACTIVE) && marks.has(Marks::UNREPEATABLE) && !device.is_deterministic()
    }

    fn copy(&mut self, storage: &Storage) -> Result<Arc<Storage>, Error> {
        if let Some(kept) = self.copy.1.upgrade().filter(|_| self.copy.0 == storage.version()) {
            return Ok(kept);
        }
        let copy = Arc::new(self.geometry.allocate(storage.device())?);
        copy.memory().copy_from(storage.memory());
        self.copy = (storage.version(), Arc::downgrade(&copy));
        Ok(copy)
    }
}

impl Trace {
    pub fn new(device: &Device, budget: Option<u64>) -> Self {
        let (fields, numbers, arguments, steps, checkpoints, result, next_rule, error) = Default::default();
        let (device, thinnings, has_escaped) = (device.clone(), 0, false);
        Self {
            device,
            budget,
            state_bytes: 0,
            fields,
            numbers,
            arguments,
            steps,
            checkpoints,
            thinnings,
            result,
            has_escaped,
            next_rule,
            error,
        }
    }

    pub fn budget(&self) -> u64 {
        self.budget.unwrap_or(LEAST_BUDGET.max(BUDGET_IN_STATES * self.state_bytes))
    }

    pub fn number_of(&self, storage: &Storage) -> Option<usize> {
        self.numbers.get(&observer::address(storage)).copied()
    }

    /// The number of the field of each buffer. Those that are new get the next ones.
    pub fn numbers(&mut self, args: &Arguments) -> Vec<usize> {
        let mut number = |Slot { storage, geometry, .. }: &Slot| {
            *self.numbers.entry(observer::address(storage)).or_insert_with(|| {
                let (storage, geometry, (tree, version, copy, first, standing, is_input, last_step)) =
                    (Arc::downgrade(storage), geometry.clone(), Default::default());
                self.fields.push(Traced {
                    storage,
                    geometry,
                    tree,
                    version,
                    copy,
                    first,
                    standing,
                    is_input,
                    last_step,
                });
                self.fields.len() - 1
            })
        };
        let numbers = Vec::from_iter(args.buffers.iter().map(|held| number(held.slot())));
        for pair in numbers.windows(2) {
            self.fields[pair[0]].tree = self.fields[pair[0]].geometry.tree.map(|_| pair[1]);
        }
        numbers
    }

    /// What a field held at its first launch, unless that was zeros.
    pub fn first_contents(&self, field: usize) -> Option<&Arc<Storage>> {
        self.fields[field].first.as_ref()
    }

    /// The number of floats that the derivatives of the arguments take.
    pub fn argument_words(&self) -> u32 {
        self.arguments.last().map_or(0, |last| last.first + last.len as u32)
    }

    /// Records a launch, which `run` makes. It gets the order in which to note the kernel's swaps.
    pub(super) fn launch(
        &mut self,
        (kernel, derivable): (&'static Compiled, &'static Derivable),
        args: &Arguments,
        draw: Draw,
        order: &mut eddy_device::PerBuffer<usize>,
        run: impl FnOnce(&mut eddy_device::PerBuffer<usize>) -> Result<Vec<u32>, Error>,
    ) -> Result<Vec<u32>, Error> {
        let rule = std::mem::take(&mut self.next_rule);
        let begun = self.begin(kernel, derivable, rule, args, draw);
        let result = if rule == Rule::Symmetric { Ok(Vec::new()) } else { run(order) };
        match begun.and_then(|step| Ok((step, result.clone()?))) {
            Err(error) => _ = self.error.get_or_insert(error),
            Ok((mut step, words)) => {
                step.fields_after.iter_mut().zip(&*order).for_each(|(after, &source)| *after = step.fields[source]);
                for (&field, held) in step.fields.iter().zip(&args.buffers) {
                    self.fields[field].version = Some(held.storage().version());
                    self.fields[field].last_step = self.steps.len();
                }
                self.result.0 = words;
                self.steps.push(step);
            }
        }
        result
    }

    fn begin(
        &mut self,
        kernel: &'static Compiled,
        derivable: &'static Derivable,
        rule: Rule,
        args: &Arguments,
        draw: Draw,
    ) -> Result<Step, Error> {
        let is_dependent = |field: &usize| self.fields[*field].standing.marks.has(Marks::DEPENDENT | Marks::BITS);
        self.has_escaped |= observer::take_reads().iter().filter_map(|read| self.numbers.get(read)).any(is_dependent);
        self.numbers.retain(|_, &mut field| self.fields[field].storage.strong_count() > 0);
        let is_unrepeatable = |it: &Traced| it.is_unrepeatable(&self.device) && it.unchanged().is_some();
        let is_repeatable_before = !self.numbers.values().any(|&field| is_unrepeatable(&self.fields[field]));
        if is_repeatable_before {
            self.checkpoint()?;
        }
        let (fields, mut resets) = (self.numbers(args), Vec::new());
        let bytes = self.numbers.values().map(|&field| self.fields[field].geometry.bytes()).sum();
        self.state_bytes = self.state_bytes.max(bytes);
        for (&field, held) in fields.iter().zip(&args.buffers) {
            resets.extend(self.reset(field, held.storage(), kernel.name)?);
        }
        let (words, fields_after, request) = (args.words.clone(), fields.clone(), Request::default());
        let mut step =
            Step { kernel, derivable, rule, words, draw, fields, fields_after, resets, request, is_repeatable_before };
        self.result.1 = Standing::default();
        match (rule, &*step.fields) {
            (Rule::Derived, _) => self.follow(&mut step)?,
            (Rule::Symmetric, &[.., from, to]) => self.fields[to].standing = self.fields[from].standing,
            _ => {}
        }
        Ok(step)
    }

    /// Notes what has become of a field since the last launch that took it.
    fn reset(&mut self, field: usize, storage: &Storage, kernel: &'static str) -> Result<Option<Reset>, Error> {
        let (traced, (replaced, is_zero)) = (&mut self.fields[field], storage.last_replacement());
        let before = traced.version.replace(storage.version());
        if before == traced.version {
            return Ok(None);
        }
        let (is_whole, is_zero) = (before.is_none_or(|it| replaced > it), is_zero && replaced == storage.version());
        let is_dependent = traced.standing.marks.has(Marks::DEPENDENT | Marks::BITS);
        let is_first_of_input = before.is_none() && traced.is_input;
        let is_lost = self.has_escaped && !is_zero || is_dependent && !is_whole;
        if !is_first_of_input {
            traced.standing = Standing { marks: Marks::LOST_ON_HOST.when(is_lost), cause: is_lost.then_some(kernel) };
        }
        let contents = (!is_zero).then(|| traced.copy(storage)).transpose()?;
        traced.first = traced.first.take().or(contents.clone().filter(|_| before.is_none()));
        Ok(Some(Reset { field, contents, is_first: before.is_none() }))
    }

    /// Finds what a launch makes depend on the inputs, and which derivatives of its kernel that takes.
    fn follow(&mut self, step: &mut Step) -> Result<(), Error> {
        let Step { kernel, derivable, fields, request, .. } = step;
        let mut words = vec![Marks::LOST_ON_HOST.when(self.has_escaped); step.words.len()];
        for asked in &mut self.arguments {
            let found = derivable.source.argument(&asked.path);
            let is_unused = asked.path.split('.').next().is_some_and(|name| derivable.unused.contains(&name));
            if (found.is_some() || is_unused) && derivable.source.takes_floats_from_host() {
                let problem = "gets floats from `host!`, which may depend on it and has no derivative";
                return Err(asked.refusal(kernel, &format!("{problem}; compute those in the kernel")));
            }
            let Some(found) = found else { continue };
            asked.admit(kernel, &found, &step.words)?;
            for &word in &found.floats {
                words[word] = Marks::ACTIVE;
                request.arguments.push((word, asked.first + (word - found.first) as u32));
            }
        }
        let standings = Vec::from_iter(fields.iter().map(|&field| self.fields[field].standing));
        let dependence = derivable.dependence(kernel.name, standings.iter().map(|it| it.marks).collect(), words)?;
        let cause = standings.iter().find_map(|it| it.cause).or(Some(kernel.name));
        let standing =
            |marks: Marks, own: Option<_>| Standing { marks, cause: own.or(cause).filter(|_| marks.has(Marks::LOST)) };
        let mut shadowed = Vec::new();
        for (&field, &marks) in fields.iter().zip(&dependence.buffers) {
            self.fields[field].standing = standing(marks, self.fields[field].standing.cause);
            shadowed.extend((marks.has(Marks::ACTIVE) && !shadowed.contains(&field)).then_some(field));
            request.shadows.push(shadowed.iter().position(|&other| other == field));
        }
        self.result.1 = standing(dependence.result, None);
        self.has_escaped |= dependence.result.has(Marks::DEPENDENT | Marks::BITS);
        Ok(())
    }

    /// Takes a checkpoint if one is due. If they all then take more than half of the budget, it drops every other.
    fn checkpoint(&mut self) -> Result<(), Error> {
        let last = self.checkpoints.last().map_or(0, |&(step, _)| step);
        if (self.steps.len() - last) >> self.thinnings < self.checkpoints.len().max(LEAST_GAP) {
            return Ok(());
        }
        let mut state = State::default();
        for &field in self.numbers.values() {
            if let Some(storage) = self.fields[field].unchanged() {
                state.insert(field, self.fields[field].copy(&storage)?);
            }
        }
        self.checkpoints.push((self.steps.len(), state));
        while self.checkpoint_bytes() > self.budget() / 2 {
            let mut index = 0;
            self.checkpoints.retain(|_| (index += 1, index % 2 == 0).1);
            self.thinnings = (self.thinnings + 1).min(usize::BITS - 1);
        }
        Ok(())
    }

    pub fn checkpoint_bytes(&self) -> u64 {
        let (copies, mut seen) = (self.checkpoints.iter().flat_map(|(_, state)| state.values()), FxHashSet::default());
        copies.filter(|copy| seen.insert(observer::address(copy))).map(|copy| copy.bytes()).sum()
    }
}

impl Asked {
    /// Checks that a launch which has a parameter of this name takes the input there.
    fn admit(&mut self, kernel: &Compiled, found: &eddy_compiler::Argument, words: &[u32]) -> Result<(), Error> {
        if found.ty != self.ty {
            return Err(self.refusal(kernel, &format!("takes a `{}` there, and not a `{}`", found.ty, self.ty)));
        }
        let given = &words[found.first..][..self.len];
        if self.words.get_or_insert_with(|| given.into()) != given {
            let problem = "got another value there than an earlier launch did; give one of the parameters another name";
            return Err(self.refusal(kernel, problem));
        }
        Ok(())
    }

    fn refusal(&self, kernel: &Compiled, problem: &str) -> Error {
        refusal(format!("the argument `{}` is an input, but kernel `{}` {problem}", self.path, kernel.name))
    }
}
