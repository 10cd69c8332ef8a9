//! The parameters of a derived kernel. It takes those of the original, and then in this order:
//!
//! - the shadows, each as a field of one axis with the members laid out as in the original;
//! - the field `derivatives`, if an argument or the result has a derivative, with a float for each of their words;
//! - in reverse mode the field `stack`, and the array `sizes` with the number of stored elements of each buffer.

use rustc_hash::FxHashMap;

use super::{Differentiable, Sweep};
use crate::ir::*;
use crate::program::Lowered;
use crate::{Buffer, DataType, Layout, Role, Signature, Structure};

/// Which derivatives a derived kernel computes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    /// For each argument buffer that [`Differentiable::dependence`] finds active, the number of its shadow. Numbers
    /// count from zero in order of first use. A field that is passed twice has the same number twice.
    pub shadows: Vec<Option<usize>>,
    /// Each active word of the arguments, with its index in `derivatives`.
    pub arguments: Vec<(usize, u32)>,
    /// The index in `derivatives` of the result's first word, if the result has a derivative.
    pub result: Option<u32>,
}

impl Request {
    /// The first buffer that has each shadow.
    pub fn owners(&self) -> impl Iterator<Item = usize> {
        (0..).map_while(|number| self.shadows.iter().position(|&shadow| shadow == Some(number)))
    }

    /// Whether the kernel takes the field `derivatives`.
    pub fn has_derivatives(&self) -> bool {
        !self.arguments.is_empty() || self.result.is_some()
    }
}

/// The lengths of the buffers of a launch of a derived kernel.
pub struct Sizes<'a> {
    /// The stored elements of each of the original's argument buffers.
    pub buffers: &'a [u32],
    /// The floats of the field `derivatives`.
    pub derivatives: u32,
    /// The words of the stack.
    pub stack: u32,
}

impl Differentiable {
    /// The argument words of a derived kernel, given those of the original.
    pub fn words(&self, sweep: Sweep, request: &Request, original: &[u32], sizes: Sizes) -> Vec<u32> {
        let (own, key) = original.split_at(original.len() - KEY_WORDS);
        let mut words = own.to_vec();
        for owner in request.owners() {
            words.extend(std::iter::repeat_n(sizes.buffers[owner], shadow_words(&self.0.buffers[owner])));
        }
        words.extend(request.has_derivatives().then_some(sizes.derivatives));
        if sweep != Sweep::Tangent {
            words.push(sizes.stack);
            words.extend(sizes.buffers);
        }
        [&words, key].concat()
    }

    /// Finds the argument at a path such as `material.stiffness`, if it is plain data.
    pub fn argument(&self, path: &str) -> Option<Argument<'_>> {
        let Lowered { signature, buffers, function, .. } = &self.0;
        let (words, ty) = signature.plain_argument(path, buffers)?;
        let floats = words.clone().filter(|&word| function.body.params[word].ty.is_float()).collect();
        Some(Argument { first: words.start, floats, ty: &ty.name })
    }

    /// Whether a `host!` gives the kernel a float. The values of those are its last parameters.
    pub fn takes_floats_from_host(&self) -> bool {
        let first = self.argument("host").map(|host| host.first);
        first.is_some_and(|first| self.0.function.body.params[first..].iter().any(|word| word.ty.is_float()))
    }
}

/// Where a plain argument is among the words of a launch.
pub struct Argument<'a> {
    /// Its first word.
    pub first: usize,
    /// Those of its words that are an `f32`.
    pub floats: Vec<usize>,
    /// The name of its type.
    pub ty: &'a str,
}

/// The random key, which is at the end of every kernel's words.
const KEY_WORDS: usize = 2;

/// A shadow is passed as its length, and again as its stride if it has one.
fn shadow_words(owner: &Buffer) -> usize {
    shadow_layout(owner).argument_words(1)
}

fn shadow_layout(owner: &Buffer) -> Layout {
    Layout { members: owner.layout.members, ..Layout::PLAIN }
}

/// A field of one axis that a derived kernel has added.
#[derive(Clone, Copy)]
pub struct Added {
    pub buffer: BufferId,
    pub len: Value,
}

impl Added {
    pub fn memory(self) -> Memory {
        Memory::Buffer(self.buffer)
    }

    pub fn locate(self, b: &mut Builder, index: impl Into<Value>) -> Value {
        b.pure(Op::Locate(self.buffer), Type::U32, &[index.into(), self.len])
    }
}

/// A derived kernel's additions, while it is being built. Until it is finished, new buffers come after all old ones.
#[derive(Default)]
pub struct Interface {
    /// The shadow of each active buffer, and of each active variable that has been declared so far.
    pub shadows: FxHashMap<Memory, Memory>,
    pub derivatives: Option<Added>,
    pub stack: Option<Added>,
    pub sizes: Vec<Value>,
    params: Vec<(String, DataType)>,
    buffers: Vec<Buffer>,
}

fn scalar(ty: Type) -> DataType {
    DataType { name: format!("{ty:?}").to_lowercase(), structure: Structure::Scalar(ty) }
}

impl Interface {
    /// Gives the function that `r` builds all its parameters.
    pub fn new<P: Hook>(r: &mut Rewriter<P>, source: &Lowered, request: &Request, sweep: Sweep) -> Self {
        let (params, mut interface) = (&source.function.body.params, Self::default());
        let (own, key) = params.split_at(params.len() - KEY_WORDS);
        r.params(own);
        let fields = source.signature.fields(&source.buffers);
        let mut add = |b: &mut Builder, name: String, element: &DataType, like: Buffer| {
            let ty = DataType {
                name: format!("Field<{}>", element.name),
                structure: Structure::Field(element.clone().into(), 1),
            };
            interface.params.push((name, ty));
            interface.buffers.push(Buffer { layout: shadow_layout(&like), written: false, ..like });
            let words = Vec::from_iter((0..shadow_words(&like)).map(|_| b.param(Type::U32)));
            Added { buffer: BufferId((source.buffers.len() + interface.buffers.len() - 1) as u32), len: words[0] }
        };
        let shadows = Vec::from_iter(request.owners().map(|owner| {
            let (path, element) = &fields[owner];
            let name = format!("d_{}", path.replace('.', "_"));
            add(&mut r.b, name, element.expect("a tree holds no float"), source.buffers[owner]).memory()
        }));
        let mut words = |name: &str, ty| add(&mut r.b, name.into(), &scalar(ty), Buffer::plain(1, Role::Argument));
        let derivatives = request.has_derivatives().then(|| words("derivatives", Type::F32));
        let stack = (sweep != Sweep::Tangent).then(|| words("stack", Type::U32));
        if stack.is_some() {
            let (count, word) = (source.arguments(), scalar(Type::U32).into());
            let ty = DataType { name: format!("[u32; {count}]"), structure: Structure::Array(word, count) };
            interface.params.push(("sizes".into(), ty));
            interface.sizes = (0..count).map(|_| r.b.param(Type::U32)).collect();
        }
        r.params(key);
        let shadow = |(id, shadow): (u32, &Option<usize>)| Some((Memory::Buffer(BufferId(id)), shadows[(*shadow)?]));
        Self { shadows: (0..).zip(&request.shadows).filter_map(shadow).collect(), derivatives, stack, ..interface }
    }

    /// Brings the shadow of a variable into scope, with zeros in it.
    pub fn declare_shadow(&mut self, b: &mut Builder, local: LocalId) {
        match self.shadows.get(&Memory::Local(local)) {
            Some(&Memory::Local(shadow)) => b.declare(shadow),
            _ => {
                _ = self.shadows.insert(Memory::Local(local), Memory::Local(b.local(b.locals()[local.index()].clone())))
            }
        }
    }

    /// Exchanges the shadows of two buffers, if they have any.
    pub fn swap_shadows(&self, b: &mut Builder, pair: [BufferId; 2]) {
        if let [Some(&Memory::Buffer(x)), Some(&Memory::Buffer(y))] =
            pair.map(|id| self.shadows.get(&Memory::Buffer(id)))
        {
            b.swap(x, y);
        }
    }

    /// The memory and the element of a float in `derivatives`.
    pub fn derivative(&self, b: &mut Builder, index: u32) -> (Memory, Value) {
        let field = self.derivatives.expect("the request has such a derivative");
        (field.memory(), field.locate(b, index))
    }

    /// Completes a derived kernel, which has no result.
    pub fn finish(self, source: &Lowered, b: Builder, sweep: Sweep) -> Lowered {
        let (arguments, old, new) = (source.arguments() as u32, source.buffers.len() as u32, self.buffers.len() as u32);
        let (own, helpers) = source.buffers.split_at(arguments as usize);
        let mut buffers = [own, &self.buffers, if sweep == Sweep::Adjoint { &[] } else { helpers }].concat();
        if sweep == Sweep::Adjoint {
            buffers.iter_mut().for_each(|buffer| buffer.written = false);
        }
        let renumbered = |BufferId(id)| match id {
            _ if id < arguments => BufferId(id),
            _ if id < old => BufferId(id + new),
            _ => BufferId(id - old + arguments),
        };
        let mut function = b.finish(Vec::new());
        function.body.walk_mut(&mut |inst| {
            inst.op = match (inst.op, inst.op.memory()) {
                (Op::Locate(id), _) => Op::Locate(renumbered(id)),
                (Op::Swap(a, b), _) => {
                    [a, b].into_iter().for_each(|id| buffers[renumbered(id).index()].written = true);
                    Op::Swap(renumbered(a), renumbered(b))
                }
                (op, Some(Memory::Buffer(id))) => op.in_memory(Memory::Buffer(renumbered(id))),
                (op, _) => op,
            };
        });
        let signature = Signature {
            params: [&*source.signature.params, &self.params].concat(),
            result: DataType { name: "()".into(), structure: Structure::Members(Vec::new()) },
        };
        let sites = [&*source.sites, &super::stack::sites(&source.location)].concat();
        Lowered { location: source.location.clone(), signature, function, buffers, sites }
    }
}
