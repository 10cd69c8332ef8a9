//! Copies a function through the [`Builder`], letting a pass replace instructions on the way.

use super::*;

/// A pass, as what it does with each instruction of the source.
pub trait Hook: Sized {
    /// Emits the replacement of `inst` and binds its results, or calls [`Rewriter::copy`].
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        r.copy(inst);
    }

    /// If the pass renumbers the words of some memory, gives the memory in which they end up.
    fn moved(&self, _: Memory) -> Option<Memory> {
        None
    }
}

/// The pass that changes nothing, so that only the builder's own simplifications apply.
impl Hook for () {}

/// The hook of [`rewrite_with`].
pub struct Closure<'a>(&'a dyn Fn(&mut Rewriter<Self>, &Inst));

impl Hook for Closure<'_> {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        (r.pass.0)(r, inst);
    }
}

/// Runs a pass that needs no mutable state. `replace` does what [`Hook::inst`] does.
pub fn rewrite_with(function: &Function, replace: impl Fn(&mut Rewriter<Closure>, &Inst)) -> Function {
    rewrite(function, Closure(&replace))
}

/// Copies `function`, and lets `pass` replace each instruction.
pub fn rewrite<P: Hook>(function: &Function, pass: P) -> Function {
    let mut r = Rewriter::new(function, pass);
    r.b.reserve(function.regs as usize);
    r.params(&function.body.params);
    let yields = r.inline(&function.body);
    r.b.finish(yields)
}

/// A copy under construction, with a map from the source's registers to the copy's values.
pub struct Rewriter<P> {
    pub b: Builder,
    pub pass: P,
    map: Vec<Option<Value>>,
}

impl<P: Hook> Rewriter<P> {
    pub fn new(source: &Function, pass: P) -> Self {
        Self { b: Builder::new(source.locals.clone()), pass, map: vec![None; source.regs as usize] }
    }

    /// Goes on with the same copy under another pass.
    pub fn with_pass<Q>(self, pass: Q) -> Rewriter<Q> {
        Rewriter { b: self.b, pass, map: self.map }
    }

    /// Gives the copy's value for one of the source, if its definition has been copied.
    pub fn lookup(&self, value: Value) -> Option<Value> {
        value.reg().map_or(Some(value), |reg| self.map[reg.index()])
    }

    pub fn value(&self, value: Value) -> Value {
        self.lookup(value).expect("a definition comes before its uses")
    }

    pub fn values(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    pub fn bind(&mut self, regs: &[Reg], values: &[Value]) {
        for (reg, &value) in regs.iter().zip(values) {
            self.map[reg.index()] = Some(value);
        }
    }

    /// Gives the current block a parameter for each of `params`.
    pub fn params(&mut self, params: &[Reg]) {
        for param in params {
            self.map[param.index()] = Some(self.b.param(param.ty));
        }
    }

    /// Gives the values of the copy that `inst`'s results are bound to.
    pub fn results(&self, inst: &Inst) -> Vec<Value> {
        inst.results.iter().map(|&reg| self.value(reg.into())).collect()
    }

    /// Emits the instructions of `block` into the current block, and gives its yields.
    pub fn inline(&mut self, block: &Block) -> Vec<Value> {
        for inst in &block.insts {
            P::inst(self, inst);
        }
        self.values(&block.yields)
    }

    /// Tells the builder that all which a loop or a `par` writes is unknown from the loop's start on.
    pub fn forget_writes(&mut self, inst: &Inst) {
        inst.walk(&mut |inst| {
            if let Op::Swap(a, b) = inst.op {
                [a, b].into_iter().for_each(|buffer| self.b.forget(Memory::Buffer(buffer), None));
            }
            if let Some(memory) = inst.op.written() {
                match self.pass.moved(memory) {
                    Some(moved) => self.b.forget(moved, None),
                    None => self.b.forget(memory, inst.only_word().map(Const::from)),
                }
            }
        });
    }

    /// Emits an `if`, with `side` emitting what each of its blocks becomes.
    pub fn branch(&mut self, inst: &Inst, mut side: impl FnMut(&mut Self, &Block) -> Vec<Value>) -> Vec<Value> {
        let condition = self.b.known(self.value(inst.args[0]));
        if let Some(constant) = condition.constant() {
            return side(self, &inst.blocks[usize::from(constant.bits == 0)]);
        }
        let [then, otherwise] = [true, false].map(|holds| {
            self.b.open();
            self.b.assume(condition, holds);
            let yields = side(self, &inst.blocks[usize::from(!holds)]);
            self.b.close(yields)
        });
        self.b.branch(condition, then, otherwise)
    }

    pub fn copy(&mut self, inst: &Inst) {
        if inst.op.is_pure() {
            let args: builder::Operands = inst.args.iter().map(|&arg| self.value(arg)).collect();
            return self.emit_pure(inst, &args);
        }
        self.emit(inst, self.values(&inst.args));
    }

    fn emit_pure(&mut self, inst: &Inst, args: &[Value]) {
        let result = inst.results[0];
        self.map[result.index()] = Some(self.b.pure(inst.op, result.ty, args));
    }

    /// Copies `inst` with other operands, which are already values of the copy.
    pub fn emit(&mut self, inst: &Inst, args: Vec<Value>) {
        let types: smallvec::SmallVec<[Type; 8]> = inst.results.iter().map(|reg| reg.ty).collect();
        let mut results = Vec::new();
        match inst.op {
            op if op.is_pure() => return self.emit_pure(inst, &args),
            Op::Declare(local) => self.b.declare(local),
            Op::Swap(a, b) => self.b.swap(a, b),
            Op::Load(memory) => results.push(self.b.load(memory, args[0], args[1], types[0])),
            Op::Store(memory) => self.b.store(memory, args[0], args[1], args[2]),
            Op::Atomic(op, memory) => results = self.b.atomic(op, memory, args, &types),
            Op::Check(site) => self.b.check(site, args[0], &args[1..]),
            Op::If => results = self.branch(inst, Self::inline),
            Op::Loop => results = self.copy_loop(inst, args),
            Op::Barrier => self.b.barrier(),
            Op::Par | Op::InnerPar => {
                self.forget_writes(inst);
                let indices = self.b.open_par(&args);
                self.bind(&inst.blocks[0].params, &indices);
                self.inline(&inst.blocks[0]);
                self.b.close_par(inst.op, args);
            }
            op => results = self.b.push(op, args, &types, Vec::new()),
        }
        self.bind(&inst.results, &results);
    }

    /// Copies a serial loop, and drops the carried values that never change.
    fn copy_loop(&mut self, inst: &Inst, initial: Vec<Value>) -> Vec<Value> {
        let (head, body) = (&inst.blocks[0], &inst.blocks[1]);
        let changes = |&i: &usize| body.yields[i] != head.params[i].into() && body.yields[i] != inst.args[i];
        let carried: Vec<usize> = (0..initial.len()).filter(changes).collect();
        let pick = |values: &[Value]| carried.iter().map(|&i| values[i]).collect();
        self.forget_writes(inst);
        self.b.open();
        self.bind(&head.params, &initial);
        self.params(&carried.iter().map(|&i| head.params[i]).collect::<Vec<_>>());
        let exit = self.inline(head);
        self.b.open();
        self.b.assume(exit[0], true);
        let next = self.inline(body);
        self.b.close_loop(pick(&initial), exit, pick(&next))
    }
}
