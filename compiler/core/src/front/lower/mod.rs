//! Lowers a typed syntax tree to IR.
//!
//! Lowering runs the kernel symbolically. It inlines each call, flattens each aggregate into scalars, and follows each
//! reference to its place, so calls, aggregates and references never reach the IR. A `(Vec2, &Field<f32>)`, for
//! example, becomes three [leaves](Leaf): two IR values and a pointer to the place of a buffer.

mod arguments;
mod assign;
mod calls;
mod chains;
mod closures;
mod control;
mod counted;
mod either;
mod equality;
mod expr;
mod fields;
mod intrinsics;
mod loops;
mod messages;
mod operators;
mod overflow;
mod pat;
mod place;
mod races;
mod random;
pub(super) mod recovery;
mod sharing;
mod sizes;
mod slices;
mod sparse;
mod streams;
mod tiles;
mod user_types;

use std::rc::Rc;
use std::sync::Arc;

use eddy_syntax::{ExprId, LabelId, PatId, Span};
use rustc_hash::FxHashMap;

use super::check::{Instance, check};
use super::definition::{Definition, Definitions, Item, Method, Origin};
use super::edits::Edits;
use super::ty::{Kind, Ty};
use crate::ir::{Binary, BufferId, Builder, LocalId, Memory, Op, Type, Unary, Value, erase_narrow};
use crate::program::{Hole, Lowered, Shown};
use crate::{Buffer, Error, Layout, Location, Role, Signature, Site};
use place::{Address, Place};

/// The most expressions and values in one kernel, once every call is inlined.
const SIZE_LIMIT: usize = 1_000_000;
const NESTING_LIMIT: usize = 256;

/// The variant of a kernel that is to be compiled.
#[derive(Clone, Copy, Default)]
pub struct Instantiation<'a> {
    /// The kernel's generic arguments.
    pub generics: &'a [Ty],
    /// The layout of each buffer among the arguments. Buffers beyond the end of this list have the plain layout.
    pub layouts: &'a [Layout],
    /// How the source has changed since the build, under hot reload.
    pub edits: Option<&'a dyn Edits>,
    /// The statements to leave out, in the search for further errors.
    pub omissions: Option<&'a recovery::Omissions>,
}

/// Checks a kernel and all that it calls, and lowers it to one IR function.
pub fn lower(kernel: &'static Item, methods: &[&'static Method], given: Instantiation) -> Result<Lowered, Error> {
    let mut definitions = Definitions::new(methods, given.edits);
    let definition = definitions.item(kernel);
    let location = definition.location(definition.ast.span);
    let instance = Rc::new(check(&mut definitions, definition, given.generics.to_vec())?);
    let mut lowerer = Lowerer {
        b: Builder::new(Vec::new()),
        definitions,
        instances: FxHashMap::default(),
        frames: Vec::new(),
        at: location.clone(),
        buffers: Vec::new(),
        sites: Vec::new(),
        arguments: 0,
        layouts: given.layouts,
        omissions: given.omissions,
        fields: Vec::new(),
        sparse_indices: FxHashMap::default(),
        overflows: Vec::new(),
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
        return Err(
            location.error("this is not valid Rust, as when a reference outlives its variable; build it to see why")
        );
    }
    let (buffers, sites) = (lowerer.buffers, lowerer.sites);
    Ok(Lowered { location, signature: arguments::signature(&instance), function, buffers, sites })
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
    Iterator(Rc<chains::Chain>),
    /// A `usize` that may not fit in a word. It is never part of an aggregate, and reading its place narrows it to a
    /// word.
    Size(sizes::Size),
    /// A placeholder for a reference, a field, a closure or an iterator, in a variant that the value is known not to be.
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
    /// Control never reaches the end of the expression.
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
struct CallFrame {
    instance: Rc<Instance>,
    variables: Vec<Option<Place>>,
    labels: FxHashMap<LabelId, control::Label>,
    is_closure: bool,
    /// The variables that the function's arguments refer to.
    borrowed: Vec<LocalId>,
    /// The sides of each `|` that the pattern which is being lowered is held to.
    sides: Vec<PatId>,
}

impl CallFrame {
    fn new(instance: &Rc<Instance>, variables: Vec<Option<Place>>, is_closure: bool) -> Self {
        Self {
            instance: instance.clone(),
            variables,
            labels: FxHashMap::default(),
            is_closure,
            borrowed: Vec::new(),
            sides: Vec::new(),
        }
    }
}

/// The state of lowering one kernel. Each file of this module adds the methods for one part of the language.
struct Lowerer<'a> {
    b: Builder,
    definitions: Definitions<'a>,
    instances: FxHashMap<(*const Definition, Vec<Ty>), Rc<Instance>>,
    frames: Vec<CallFrame>,
    /// The innermost of the user's expressions that is being lowered.
    at: Location,
    buffers: Vec<Buffer>,
    sites: Vec<Site>,
    /// The layout of each buffer among the arguments. Buffers beyond the end of this list have the plain layout.
    layouts: &'a [Layout],
    omissions: Option<&'a recovery::Omissions>,
    /// The shape of each buffer.
    fields: Vec<fields::Field>,
    /// For each element of a sparse field that has been located, the indices that were used.
    sparse_indices: FxHashMap<Value, Vec<Value>>,
    /// Each `push` onto a list, with the variable that counts how many values it has dropped.
    overflows: Vec<(Location, LocalId)>,
    random: Option<random::Counters>,
    /// The registers below this number are the kernel's arguments.
    arguments: usize,
    /// The constant arrays that have been put in memory, so that they can be indexed at run time.
    tables: FxHashMap<Vec<Value>, LocalId>,
    /// The conditions of the open blocks that skip what follows a jump.
    guards: Vec<Value>,
    /// The flags of the labels that the code so far may have jumped to.
    jumps: Vec<LocalId>,
    par: Option<sharing::Par>,
    /// Whether the kernel has opted in to `f64` at run time.
    allows_f64: bool,
    /// The number of expressions that have been lowered.
    steps: usize,
}

impl Lowerer<'_> {
    fn frame(&mut self) -> &mut CallFrame {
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

    /// Runs `lower` with errors and faults pointing at `span`. In the library and under `#[track_caller]` they keep
    /// pointing at the caller.
    fn located<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        self.step()?;
        let (outer, instance) = (self.at.clone(), self.instance());
        if instance.definition.origin != Origin::Library && !instance.definition.ast.tracks_caller {
            self.at = instance.definition.location(span);
        }
        let result = lower(self);
        self.at = outer;
        result
    }

    /// Counts one expression, and refuses a kernel that has grown too large or too deep, before compiling it takes
    /// long.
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

    /// Emits a check that faults unless `condition` holds. `text` holds the pieces of the message that go around
    /// `values`.
    fn require(&mut self, condition: Value, text: &[impl AsRef<str>], values: &[Value]) {
        if self.b.known(condition) != true.into() {
            let text = text.iter().map(|piece| piece.as_ref().to_owned()).collect();
            let holes = values.iter().map(|value| Hole { shown: Shown::Word(value.ty()), format: Default::default() });
            self.sites.push(Site { location: self.at.clone(), text, holes: holes.collect() });
            self.b.check(self.sites.len() as u32 - 1, condition, values);
        }
    }

    /// Whether all of the conditions hold.
    fn all(&mut self, conditions: impl IntoIterator<Item = Value>) -> Value {
        conditions.into_iter().fold(true.into(), |all, holds| self.b.binary(Binary::And, all, holds))
    }

    /// Emits a pure operation. One on `f64` must fold to a constant, unless the kernel has opted in to `f64`.
    fn pure(&mut self, op: Op, ty: Type, args: &[Value]) -> Flow<Value> {
        let has_f64 = ty == Type::F64 || args.iter().any(|arg| arg.ty() == Type::F64);
        match self.b.pure(op, ty, args) {
            Value::Reg(_) if has_f64 && !self.allows_f64 => self.fail(F64_MESSAGE),
            value => Ok(value),
        }
    }

    /// Declares a variable of type `ty`, which starts as zero bits.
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
