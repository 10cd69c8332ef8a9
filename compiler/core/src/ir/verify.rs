//! The invariants of the IR:
//!
//! - The ids of instructions rise in program order, so each is unique.
//! - Each register is defined once, with one type, and is used only after that, in the same block
//!   or one inside it. A loop's body counts as inside its head.
//! - A variable is used only where a `declare` of it is in scope in the same way, and a constant
//!   word lies inside it, unless a check that always fails came first.
//! - Operands, results and blocks have the number and types that [`Op`] states.
//! - No value is narrow, and only pure operations and atomics take or give a wide one.
//! - No `par` stands inside another, and none stores to a variable declared outside it. Only an inner `par` may do both.

use super::*;

/// Checks the invariants, and describes the first that is broken.
pub fn verify(function: &Function) -> Result<(), String> {
    if !function.body.filter(|_| true).is_sorted_by(|a, b| a.id < b.id) {
        return Err("instruction ids do not rise in program order".into());
    }
    let regs = function.regs as usize;
    let (visible, defined) = (vec![None; regs], vec![false; regs]);
    let mut verifier = Verifier { function, visible, defined, declared: Vec::new(), par: None, doomed: false };
    verifier.block(&function.body, None)
}

struct Verifier<'a> {
    function: &'a Function,
    visible: Vec<Option<Type>>,
    defined: Vec<bool>,
    declared: Vec<LocalId>,
    /// Inside a `par`, how many variables were declared outside it.
    par: Option<usize>,
    /// Whether a check that always fails has been seen, so that the code after it may never run.
    doomed: bool,
}

impl Verifier<'_> {
    fn define(&mut self, regs: &[Reg]) -> Result<(), String> {
        for reg in regs {
            if self.defined.get(reg.index()) != Some(&false) || reg.ty.is_narrow() {
                return Err(format!("%{} is defined twice, out of range or narrow", reg.id));
            }
            (self.defined[reg.index()], self.visible[reg.index()]) = (true, Some(reg.ty));
        }
        Ok(())
    }

    fn read(&self, values: &[Value]) -> Result<(), String> {
        let is_valid = |value: &&Value| match value {
            Value::Reg(reg) => self.visible.get(reg.index()) == Some(&Some(reg.ty)),
            Value::Const(constant) => !constant.ty.is_narrow(),
        };
        values.iter().find(|value| !is_valid(value)).map_or(Ok(()), |value| Err(format!("{value} is not in scope")))
    }

    fn block(&mut self, block: &Block, continued: Option<&Block>) -> Result<(), String> {
        let declared = self.declared.len();
        self.define(&block.params)?;
        for inst in &block.insts {
            self.inst(inst).map_err(|problem| format!("{problem}, in `{}`", inst.op))?;
        }
        self.read(&block.yields)?;
        block.counters.iter().try_for_each(|it| self.read(&[it.count, it.first, it.limit, it.test]))?;
        continued.map_or(Ok(()), |body| self.block(body, None))?;
        self.declared.truncate(declared);
        for reg in block.params.iter().chain(block.insts.iter().flat_map(|inst| &inst.results)) {
            self.visible[reg.index()] = None;
        }
        Ok(())
    }

    fn inst(&mut self, inst: &Inst) -> Result<(), String> {
        self.read(&inst.args)?;
        if !is_well_typed(inst) {
            return Err("wrong operands, results or blocks".into());
        }
        if let Some(Memory::Local(local)) = inst.op.memory() {
            let position =
                self.declared.iter().rposition(|&declared| declared == local).ok_or("undeclared variable")?;
            if matches!(inst.op, Op::Store(_)) && self.par.is_some_and(|outer| position < outer) {
                return Err("a `par` stores to an outer variable".into());
            }
            let words = self.function.locals[local.index()].len();
            if !self.doomed && inst.constant_word().is_some_and(|word| word as usize >= words) {
                return Err("a word outside its variable".into());
            }
        }
        match inst.op {
            Op::Declare(local) => self.declared.push(local),
            Op::Check(_) => self.doomed |= inst.args[0] == false.into(),
            Op::Loop => self.block(&inst.blocks[0], Some(&inst.blocks[1]))?,
            Op::Par if self.par.is_some() => return Err("nested `par`".into()),
            Op::Par => {
                self.par = Some(self.declared.len());
                self.block(&inst.blocks[0], None)?;
                self.par = None;
            }
            _ => inst.blocks.iter().try_for_each(|block| self.block(block, None))?,
        }
        self.define(&inst.results)
    }
}

fn is_well_typed(inst: &Inst) -> bool {
    use Type::{Bool, U32, U64};
    let of_values = |values: &[Value]| values.iter().map(|value| value.ty()).collect::<Vec<_>>();
    let of_regs = |regs: &[Reg]| regs.iter().map(|reg| reg.ty).collect::<Vec<_>>();
    let (args, results) = (of_values(&inst.args), of_regs(&inst.results));
    let blocks: Vec<_> = inst.blocks.iter().map(|block| (of_regs(&block.params), of_values(&block.yields))).collect();
    let evaluates = |ty| {
        let zeros: Vec<Const> = args.iter().map(|&ty| Const { ty, bits: 0 }).collect();
        evaluate(inst.op, ty, &zeros).is_some_and(|result| result.ty == ty)
    };
    let all = |types: &[Type], ty| types.iter().all(|&other| other == ty);
    let takes_wide = inst.op.is_pure() || matches!(inst.op, Op::Atomic(..));
    match (inst.op, &*args, &*results, &*blocks) {
        _ if !takes_wide && args.iter().chain(&results).any(|ty| ty.is_wide()) => false,
        (Op::Join, [U32, U32], [U64], []) | (Op::Low | Op::High, [U64], [U32], []) => true,
        (Op::Unary(_) | Op::Binary(_) | Op::Fma, &[first, ..], &[ty], []) => all(&args, first) && evaluates(ty),
        (Op::Select, &[Bool, a, b], &[ty], []) => a == ty && b == ty,
        (Op::Convert, &[from], &[to], []) => from != to && to != Bool && !(from.is_integer() && to.is_integer()),
        (Op::Bitcast, &[from], &[to], []) => from != Bool && to != Bool && from.size() == to.size(),
        (Op::Locate(_), _, [U32], []) => args.len() % 2 == 0 && all(&args, U32),
        (Op::Declare(_), [], [], []) | (Op::Load(_), [U32, U32], [_], []) | (Op::Store(_), [U32, U32, _], [], []) => {
            true
        }
        (Op::Atomic(op, _), [U32, U32, ty, expected @ ..], [] | [_], []) => {
            let operands = usize::from(op == Atomic::CompareExchange);
            *ty != Bool && expected.len() == operands && all(expected, *ty) && all(&results, *ty)
        }
        (Op::Check(_), [Bool, values @ ..], [], []) => values.len() <= MAX_FAULT_WORDS,
        (Op::If, [Bool], _, [_, _]) => blocks.iter().all(|(params, yields)| params.is_empty() && *yields == results),
        (Op::Loop, _, _, [(carried, exit), (none, next)]) => {
            *carried == args && *next == args && none.is_empty() && exit.split_first() == Some((&Bool, &results))
        }
        (Op::Par | Op::InnerPar, [_, ..], [], [(indices, none)]) => {
            all(&args, U32) && *indices == args && none.is_empty()
        }
        (Op::Swap(..) | Op::Order(_) | Op::Barrier, [], [], []) | (Op::Hint, [Bool], [Bool], []) => true,
        (Op::Peek(_) | Op::Crowded, [], [Bool], []) => true,
        (Op::FirstLane, [from @ (Type::I32 | U32)], [to], []) => from == to,
        (Op::Launch(_), _, [], []) | (Op::Fetch(_), [], [_], []) => true,
        _ => false,
    }
}
