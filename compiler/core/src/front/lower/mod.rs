//! From typed syntax to IR.
//!
//! Lowering runs the kernel symbolically. It inlines each call, flattens each aggregate into
//! scalars, and follows each reference to its place, so none of the three reaches the IR.

mod arguments;
mod assign;
mod calls;
mod closures;
mod control;
mod either;
mod equality;
mod expr;
mod fields;
mod intrinsics;
mod loops;
mod messages;
mod numbers;
mod operators;
mod overflow;
mod pat;
mod place;
mod races;
mod random;
mod sharing;
mod sizes;
mod sparse;
mod user_types;

use std::rc::Rc;
use std::sync::Arc;

use eddy_syntax::{ExprId, LabelId, Span};
use rustc_hash::FxHashMap;

use super::check::{Instance, check};
use super::definition::{Definition, Definitions, Item, Method, Origin};
use super::ty::{Kind, Ty};
use crate::ir::{Binary, BufferId, Builder, Function, LocalId, Memory, Op, Type, Unary, Value, erase_narrow};
use crate::site::{Hole, Shown};
use crate::{Buffer, Error, Instantiation, Layout, Location, Role, Signature, Site};
use place::{Address, Place};

/// The most expressions and values in one kernel, once every call is inlined.
const SIZE_LIMIT: usize = 1_000_000;
const NESTING_LIMIT: usize = 256;

/// A whole kernel as one function, which takes the words of its arguments.
pub struct Lowered {
    pub location: Location,
    pub signature: Signature,
    pub function: Function,
    pub buffers: Vec<Buffer>,
    pub sites: Vec<Site>,
}

pub fn lower(kernel: &'static Item, methods: &[&'static Method], given: Instantiation) -> Result<Lowered, Error> {
    let mut definitions = Definitions::edited(methods, given.edits);
    let definition = definitions.item(kernel);
    let at = definition.location(definition.ast.span);
    let instance = Rc::new(check(&mut definitions, definition, given.generics.to_vec())?);
    let mut lowerer = Lowerer {
        b: Builder::new(Vec::new()),
        definitions,
        instances: FxHashMap::default(),
        frames: Vec::new(),
        at,
        buffers: Vec::new(),
        sites: Vec::new(),
        arguments: 0,
        layouts: given.layouts,
        fields: Vec::new(),
        sparse_indices: FxHashMap::default(),
        overflows: Vec::new(),
        log: None,
        random: None,
        tables: FxHashMap::default(),
        guards: Vec::new(),
        jumps: Vec::new(),
        steps: 0,
        par: None,
        allows_f64: instance.definition.ast.allows_f64,
    };
    let yields = match lowerer.kernel_arguments(&instance).and_then(|args| lowerer.enter(instance.clone(), args)) {
        Ok(result) => words(&result),
        Err(Stop::Diverged) => instance.result.words().into_iter().map(Type::zero).collect(),
        Err(Stop::Error(error)) => return Err(error),
    };
    lowerer.report_overflows();
    let yields = lowerer.b.words(&yields);
    let function = erase_narrow(lowerer.b.finish(yields));
    if lowerer.definitions.has_unchecked() && crate::ir::verify(&function).is_err() {
        return Err(at.error("this is not valid Rust, as when a reference outlives its variable; build it to see why"));
    }
    Ok(Lowered {
        location: at,
        signature: arguments::signature(&instance),
        function,
        buffers: lowerer.buffers,
        sites: lowerer.sites,
    })
}

/// One piece of a flattened value. [`Ty::leaves`] gives the order.
#[derive(Clone, PartialEq)]
enum Leaf {
    Word(Value),
    /// A reference, or a `Global`.
    Pointer(Rc<Place>),
    /// A field.
    Buffer(BufferId),
    Closure(Rc<closures::Closure>),
    /// A `usize` that may not fit in a word. It stands alone, and reading its place makes it a word.
    Size(sizes::Size),
    /// Any but a word, in an `Option` that is known to be `None`.
    Unset,
}

type Leaves = Vec<Leaf>;

/// The scalars of a plain value.
fn words(leaves: &[Leaf]) -> Vec<Value> {
    leaves.iter().filter_map(|leaf| if let Leaf::Word(value) = leaf { Some(*value) } else { None }).collect()
}

fn leaves(words: impl IntoIterator<Item = Value>) -> Leaves {
    words.into_iter().map(Leaf::Word).collect()
}

/// Why an expression has no value.
enum Stop {
    /// Control never gets past it.
    Diverged,
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

type Flow<T = ()> = Result<T, Stop>;

/// A call that is being inlined.
struct Frame {
    instance: Rc<Instance>,
    variables: Vec<Option<Place>>,
    labels: FxHashMap<LabelId, control::Label>,
    is_closure: bool,
}

struct Lowerer<'a> {
    b: Builder,
    definitions: Definitions<'a>,
    instances: FxHashMap<(*const Definition, Vec<Ty>), Rc<Instance>>,
    frames: Vec<Frame>,
    /// The innermost of the user's expressions that is being lowered.
    at: Location,
    buffers: Vec<Buffer>,
    sites: Vec<Site>,
    /// The layout of each buffer among the arguments. Those that it lacks are plain.
    layouts: &'a [Layout],
    /// One for each buffer.
    fields: Vec<fields::Field>,
    /// The index that each element of a sparse field was found by.
    sparse_indices: FxHashMap<Value, Vec<Value>>,
    /// The pushes, and the variable in which each counts what it drops.
    overflows: Vec<(Location, LocalId)>,
    /// The buffer that `println!` writes.
    log: Option<BufferId>,
    random: Option<random::Counters>,
    /// The registers below this number are the kernel's arguments.
    arguments: usize,
    /// Constant arrays that have been put in memory, for run-time indices.
    tables: FxHashMap<Vec<Value>, LocalId>,
    /// The conditions of the open blocks that skip what follows a jump.
    guards: Vec<Value>,
    /// The flags of the labels that the code so far may have jumped to.
    jumps: Vec<LocalId>,
    par: Option<sharing::Par>,
    /// Whether the kernel has opted in to `f64` at run time.
    allows_f64: bool,
    /// The expressions lowered so far.
    steps: usize,
}

impl Lowerer<'_> {
    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the kernel's own frame is open")
    }

    fn instance(&mut self) -> Rc<Instance> {
        self.frame().instance.clone()
    }

    fn instantiate(&mut self, definition: &Arc<Definition>, generics: &[Ty]) -> Flow<Rc<Instance>> {
        let key = (Arc::as_ptr(definition), generics.to_vec());
        if !self.instances.contains_key(&key) {
            let instance = check(&mut self.definitions, definition.clone(), generics.to_vec());
            // The user cannot see the library's source, so its errors point at the call.
            let is_library = definition.origin == Origin::Library;
            let instance = instance.map_err(|error| if is_library { self.at.error(error.message) } else { error })?;
            self.instances.insert(key.clone(), Rc::new(instance));
        }
        Ok(self.instances[&key].clone())
    }

    /// Runs `lower` with errors and faults pointing at `span`, or in the library and under
    /// `#[track_caller]` at its caller.
    fn located<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        self.step()?;
        let (outer, instance) = (self.at, self.instance());
        if instance.definition.origin != Origin::Library && !instance.definition.ast.tracks_caller {
            self.at = instance.definition.location(span);
        }
        let result = lower(self);
        self.at = outer;
        result
    }

    /// Refuses a kernel that has grown too large, before that takes long.
    fn step(&mut self) -> Flow {
        self.steps += 1;
        if self.steps + self.b.size() > SIZE_LIMIT {
            return self
                .fail(format!("with its calls inlined this kernel has over {SIZE_LIMIT} operations; use loops"));
        }
        if self.frames.len() + self.b.depth() > NESTING_LIMIT {
            let what = "calls, loops, branches, match arms and early exits";
            return self.fail(format!(
                "{what} nest over {NESTING_LIMIT} deep here; write recursion as a loop, and a long `match` as a table"
            ));
        }
        Ok(())
    }

    fn fail<T>(&self, message: impl Into<String>) -> Flow<T> {
        Err(self.at.error(message).into())
    }

    /// Faults unless `condition` holds. `text` holds the pieces of the message around `values`.
    fn require(&mut self, condition: Value, text: &[impl AsRef<str>], values: &[Value]) {
        if self.b.known(condition) != true.into() {
            let text = text.iter().map(|piece| piece.as_ref().to_owned()).collect();
            let holes = values.iter().map(|value| Hole { shown: Shown::Word(value.ty()), format: Default::default() });
            self.sites.push(Site { location: self.at, text, holes: holes.collect() });
            self.b.check(self.sites.len() as u32 - 1, condition, values);
        }
    }

    /// A pure operation. On `f64` it must fold, unless the kernel has opted in.
    fn pure(&mut self, op: Op, ty: Type, args: &[Value]) -> Flow<Value> {
        let has_f64 = ty == Type::F64 || args.iter().any(|arg| arg.ty() == Type::F64);
        match self.b.pure(op, ty, args) {
            Value::Reg(_) if has_f64 && !self.allows_f64 => self.fail(F64_MESSAGE),
            value => Ok(value),
        }
    }

    /// A variable for a value of type `ty`, all zero.
    fn local(&mut self, ty: &Ty) -> Flow<Place> {
        if !ty.is_plain() {
            return self.fail(format!("in a kernel a `{ty}` cannot be set later; give it by `if` or `match`"));
        }
        let words = ty.words();
        if words.contains(&Type::F64) && !self.allows_f64 {
            return self.fail(F64_MESSAGE);
        }
        Ok(Place::memory(Memory::Local(self.b.local(words)), 0_u32.into()))
    }
}

const F64_MESSAGE: &str = "this is an `f64`, which kernels have in constant expressions only, since most GPUs lack it; \
                           write `_f32` after the literal, or `as f32`, or opt in with `#[kernel(f64)]`";
