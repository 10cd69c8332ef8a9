//! Specialises a task for the middle of a row.
//!
//! There, indices that follow the loop's own are in range, clamps change nothing, and tests for the
//! edge fail. Each such guess becomes a [`Limit`], and the caller runs the specialised task only
//! where all of them hold. A bad guess therefore costs speed, and nothing else.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Task;
use crate::ir::*;
use crate::passes::tidy;

/// A constant up to this is taken for a place near the start of a row, and any other bound for one near its end.
const EDGE: i32 = 16;

pub struct Interior {
    pub task: Task,
    /// Takes the task's parameters. It yields whether the row can have an interior, and then the
    /// `value` of each limit at the index 0, and its `bound`.
    pub probe: Task,
    pub limits: Vec<Limit>,
}

/// Says that a value, which grows by `stride` with the index, does not wrap and keeps to one side of a bound.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Limit {
    value: Value,
    bound: Value,
    /// A power of two, or the negative of one.
    pub stride: i32,
    /// What the bound is multiplied by.
    pub times: i64,
    pub is_signed: bool,
    pub is_below: bool,
    /// Whether it must differ from the bound too.
    pub is_strict: bool,
}

pub fn interior(task: &Task) -> Interior {
    let (function, params) = (&task.function, &task.function.body.params);
    let mut guesses = Guesses::default();
    for (position, &param) in params.iter().enumerate() {
        let line = Line {
            stride: (position + 1 == task.rank).into(),
            follows_row: position + 1 < task.rank,
            shift: Shift::None,
        };
        guesses.lines.insert(param, line);
    }
    function.body.walk(&mut |inst| {
        if let Op::Check(_) = inst.op {
            guesses.checked.insert(inst.args[0]);
        }
    });
    // Every value with a line is computed ahead of the row, wherever it stands.
    let mut probe = Rewriter::new(function, ());
    probe.params(params);
    probe.bind(&[params[task.rank - 1]], &[0_u32.into()]);
    let mut holds = Value::from(true);
    function.body.walk(&mut |inst| {
        let Some(&result) = inst.results.first().filter(|_| inst.op.is_pure()) else { return };
        let Some(line) = guesses.guess(inst) else { return };
        guesses.lines.insert(result, line);
        match guesses.replaced.get(&result) {
            Some(guess) => guess.apply(&mut probe, inst),
            None => probe.copy(inst),
        }
        if guesses.checked.contains(&result.into()) && !guesses.replaced.contains_key(&result) {
            holds = probe.b.binary(Binary::And, holds, probe.value(result.into()));
            probe.bind(&[result], &[true.into()]);
            guesses.replaced.insert(result, Guess::Is(true.into()));
        }
    });
    let limits = std::mem::take(&mut guesses.limits);
    let operands = limits.iter().flat_map(|limit| [limit.value, limit.bound]).map(|value| probe.value(value));
    let yields = [holds].into_iter().chain(operands).collect();
    Interior {
        task: Task::new(task.rank, tidy("interior", rewrite(function, guesses))),
        probe: Task::new(0, tidy("probe", probe.b.finish(yields))),
        limits,
    }
}

/// A value that is `stride` times the index, plus something that is the same all along a row.
#[derive(Clone, Copy, Default)]
struct Line {
    stride: i32,
    /// Whether it may differ between rows.
    follows_row: bool,
    shift: Shift,
}

/// What has been added to the index.
#[derive(Clone, Copy, Default, PartialEq)]
enum Shift {
    #[default]
    None,
    Constant(i32),
    /// Something that only the launch knows, such as an extent.
    Unknown,
}

/// What an instruction gives in the interior.
#[derive(Clone, Copy)]
enum Guess {
    Is(Value),
    /// Its first operand less its second.
    Difference,
}

impl Guess {
    fn apply<P: Hook>(self, r: &mut Rewriter<P>, inst: &Inst) {
        let value = match self {
            Self::Is(value) => r.value(value),
            Self::Difference => r.b.binary(Binary::Sub, r.value(inst.args[0]), r.value(inst.args[1])),
        };
        r.bind(&inst.results, &[value]);
    }
}

#[derive(Default)]
struct Guesses {
    lines: FxHashMap<Reg, Line>,
    checked: FxHashSet<Value>,
    replaced: FxHashMap<Reg, Guess>,
    limits: Vec<Limit>,
}

impl Hook for Guesses {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        match inst.results.first().and_then(|result| r.pass.replaced.get(result)) {
            Some(&guess) => guess.apply(r, inst),
            None => r.copy(inst),
        }
    }
}

impl Guesses {
    /// The line of a pure instruction's result, for which it may make a guess.
    fn guess(&mut self, inst: &Inst) -> Option<Line> {
        use Binary::*;
        let line = |arg: &Value| arg.reg().map_or(Some(Line::default()), |reg| self.lines.get(&reg).copied());
        let lines: Vec<Line> = inst.args.iter().map(line).collect::<Option<_>>()?;
        let follows_row = lines.iter().any(|line| line.follows_row);
        let strides = Vec::from_iter(lines.iter().map(|line| line.stride));
        let constant = inst.args.get(1).and_then(|arg| arg.constant()).map(Const::word);
        let stride = match (inst.op, &*strides) {
            _ if strides.iter().all(|&stride| stride == 0) => 0,
            (Op::Bitcast, &[a]) if inst.results[0].ty.is_integer() => a,
            (Op::Unary(Unary::Neg), &[a]) => a.wrapping_neg(),
            (Op::Binary(Add), &[a, b]) => a.wrapping_add(b),
            (Op::Binary(Sub), &[a, b]) => a.wrapping_sub(b),
            (Op::Binary(Mul), &[a, _]) => a.wrapping_mul(constant? as i32),
            (Op::Binary(Shl), &[a, _]) => a.wrapping_shl(constant?),
            (Op::Binary(op @ (Div | Rem)), &[1, 0]) if !follows_row => self.wrap(inst, op, lines[0].shift)?,
            (Op::Binary(op), &[stride, 0] | &[0, stride]) if stride.unsigned_abs().is_power_of_two() => {
                let side = usize::from(strides[0] == 0);
                self.decide(inst, op, side, stride, follows_row)?
            }
            _ => return None,
        };
        let shift = lines.iter().find(|line| line.stride != 0).map_or(Shift::None, |line| line.shift);
        let shift = match (inst.op, constant, shift) {
            (Op::Binary(Add), Some(added), Shift::None) => Shift::Constant(added as i32),
            (Op::Binary(Add), None, _) => Shift::Unknown,
            (Op::Binary(Sub), ..) => Shift::Constant(-1),
            _ => shift,
        };
        Some(Line { stride, follows_row, shift: if stride == 0 { Shift::None } else { shift } })
    }

    /// A shifted index that wraps around, as in `(j + 1) % n` or `(j + n - 1) % n`, has a constant quotient.
    fn wrap(&mut self, inst: &Inst, op: Binary, shift: Shift) -> Option<i32> {
        let (value, bound) = (inst.args[0], inst.args[1]);
        let quotient = match shift {
            _ if bound.constant().is_some_and(|bound| bound.word() as i32 <= EDGE) => return None,
            Shift::None => return None,
            Shift::Constant(..=EDGE) => 0,
            _ => 1,
        };
        let is_signed = value.ty().is_signed();
        self.limits.extend([(quotient, false), (quotient + 1, true)].map(|(times, is_below)| Limit {
            value,
            bound,
            stride: 1,
            times,
            is_signed,
            is_below,
            is_strict: is_below,
        }));
        let guess = match (op, quotient) {
            (Binary::Div, _) => Guess::Is(Value::word(value.ty(), quotient as u32)),
            (_, 0) => Guess::Is(value),
            _ => Guess::Difference,
        };
        self.replaced.insert(inst.results[0], guess);
        Some((op == Binary::Rem).into())
    }

    /// Guesses how the operand `side` compares with the other, and gives the stride of the result.
    fn decide(&mut self, inst: &Inst, op: Binary, side: usize, stride: i32, follows_row: bool) -> Option<i32> {
        use Binary::*;
        let (value, bound, result) = (inst.args[side], inst.args[1 - side], inst.results[0]);
        let is_near_start = bound.constant().is_some_and(|bound| bound.word() as i32 <= EDGE);
        let is_checked = self.checked.contains(&result.into());
        let (is_below, is_strict, replacement) = match op {
            Lt | Le if is_checked => (side == 0, op == Lt, true.into()),
            // The edges of a box do not move from row to row.
            _ if follows_row => return None,
            Max => (false, false, value),
            Min if !is_near_start => (true, false, value),
            Eq | Ne => (!is_near_start, true, (op == Ne).into()),
            Lt | Le => {
                let holds = (side == 0) != is_near_start;
                (!is_near_start, holds == (op == Lt), holds.into())
            }
            _ => return None,
        };
        self.limits.push(Limit {
            value,
            bound,
            stride,
            times: 1,
            is_signed: value.ty().is_signed(),
            is_below,
            is_strict,
        });
        self.replaced.insert(result, Guess::Is(replacement));
        Some(if op.is_comparison() { 0 } else { stride })
    }
}
