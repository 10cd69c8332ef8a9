//! Specialises a task for the *interior* of a row, which is the part away from both its ends.
//!
//! In the interior, indices that follow the loop's own are in range, clamps change nothing, and tests for the edge
//! fail. For example, `a[(i + 1).min(n - 1)]` becomes an unchecked `a[i + 1]`. Each such guess becomes a [`Limit`] on
//! the index, and the specialised task runs only where all the limits hold. A bad guess therefore costs speed, and
//! nothing else.
//!
//! An index may also stay within a short *span* from a base that is the same all along the row, as a cell does from the
//! corner of its block. A check of such an index is made once for the row, at the far end of the span.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Task;
use crate::analysis::simd::shapes::linear_stride;
use crate::ir::*;
use crate::passes::tidy;

/// A constant bound up to this is assumed to lie near the start of a row, and any other bound near its end.
const EDGE: i32 = 16;
/// A longer span is seldom used up to its end.
const LONGEST_SPAN: u32 = 255;

pub struct Interior {
    pub task: Task,
    /// The code that runs once for each row to find its interior. It takes the task's parameters. It yields whether the
    /// row can have an interior. Then for each limit it yields its `value` at the index 0, its `bound` and what that is
    /// multiplied by. Last come the quotients, which the specialised task takes after its own parameters.
    pub probe: Task,
    pub limits: Vec<Limit>,
}

/// Requires that `value`, which grows by `stride` with the index, does not wrap and stays on one side of a multiple of
/// `bound`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Limit {
    pub value: Value,
    bound: Value,
    /// The stride is a power of two, or the negative of one.
    pub stride: i32,
    /// Which of the quotients the bound is multiplied by, if any. An upper bound is multiplied by one more.
    quotient: Option<usize>,
    pub is_below: bool,
    /// Whether the value must also differ from the bound.
    pub is_strict: bool,
}

pub fn interior(task: &Task) -> Interior {
    let (function, params) = (&task.function, &task.function.body.params);
    let checked = function.body.filter(Inst::is_check).iter().map(|check| check.args[0]).collect();
    let mut guesses = Guesses { checked, rank: task.rank, ..Guesses::default() };
    for (position, &param) in (1..).zip(params) {
        let (stride, follows_row) = ((position == task.rank).into(), position < task.rank);
        guesses.lines.insert(param, Line { stride, follows_row, is_shifted: false });
    }
    // The probe computes every value that has a `Line`, even one that the task computes only inside a branch.
    let mut probe = Rewriter::new(function, ());
    probe.params(params);
    probe.bind(&[params[task.rank - 1]], &[0_u32.into()]);
    let (mut holds, mut quotients) = (Value::from(true), Vec::new());
    let (written, mut spans, mut may_load) = (function.body.written(), Spans::of(&function.body), true);
    function.body.walk(&mut |inst| {
        // The probe repeats the lookups at the start of the task, for as long as `holds` has all that guards them. One whose
        // checks have failed reads the first word instead.
        let is_unproven = inst.is_check() && probe.lookup(inst.args[0]) != Some(true.into());
        may_load &= inst.blocks.is_empty() && !is_unproven && guesses.limits.is_empty();
        if matches!(inst.op, Op::Load(memory @ Memory::Buffer(_)) if may_load && !written.contains(&memory))
            && inst.results[0].ty.is_integer()
            && inst.args.iter().all(|&arg| guesses.is_fixed(arg))
        {
            let args =
                probe.values(&inst.args).into_iter().map(|arg| probe.b.select(holds, arg, arg.ty().zero())).collect();
            probe.emit(inst, args);
            guesses.lines.insert(inst.results[0], Line { follows_row: true, ..Line::default() });
        }
        let Some(&result) = inst.results.first().filter(|_| inst.op.is_pure()) else { return };
        if let Some(fits) = spans.learn(inst, &guesses, &mut probe) {
            holds = probe.b.binary(Binary::And, holds, fits);
            probe.bind(&[result], &[true.into()]);
            guesses.lines.insert(result, Line::default());
            guesses.replaced.insert(result, Guess::Is(true.into()));
            return;
        }
        let condition = (inst.op == Op::Select).then(|| probe.lookup(inst.args[0])?.constant()).flatten();
        let Some(line) = guesses.guess(inst, condition) else { return };
        guesses.lines.insert(result, line);
        if quotients.len() < guesses.divisions.len() {
            quotients.push(likely_quotient(&mut probe, inst));
        }
        guesses.emit(&mut probe, inst, &quotients);
        if guesses.checked.contains(&result.into()) && !guesses.replaced.contains_key(&result) {
            holds = probe.b.binary(Binary::And, holds, probe.value(result.into()));
            probe.bind(&[result], &[true.into()]);
            guesses.replaced.insert(result, Guess::Is(true.into()));
        }
    });
    let limits = std::mem::take(&mut guesses.limits);
    let mut yields = vec![holds];
    for limit in &limits {
        let times = limit.quotient.map_or(Value::word(limit.bound.ty(), 1), |number| {
            probe.b.binary(Binary::Add, quotients[number], Value::word(limit.bound.ty(), limit.is_below.into()))
        });
        yields.extend([probe.value(limit.value), probe.value(limit.bound), times]);
    }
    yields.extend(quotients);
    let mut r = Rewriter::new(function, Specialise { guesses: &guesses, quotients: Vec::new() });
    r.params(params);
    r.pass.quotients = guesses.divisions.iter().map(|[_, divisor]| r.b.param(divisor.ty())).collect();
    r.inline(&function.body);
    Interior {
        task: Task::new(task.rank, tidy("interior", r.b.finish(Vec::new()))),
        probe: Task::new(0, tidy("probe", probe.b.finish(yields))),
        limits,
    }
}

/// The values that lie within a span, each with its base in the probe and the length of the span.
struct Spans {
    spans: FxHashMap<Reg, (Value, u32)>,
    /// The conditions that nearly every row fulfils: those that each iteration checks, and those of a branch around the
    /// rest of the task, which skips the cells beyond the edge of a field.
    usual: FxHashSet<Value>,
}

impl Spans {
    fn of(body: &Block) -> Self {
        fn guarded(block: &Block) -> Option<&Inst> {
            block.insts.last().filter(|last| last.op == Op::If && last.blocks[1].insts.is_empty())
        }
        let mut usual = FxHashSet::default();
        let blocks = Vec::from_iter(std::iter::once(body).chain(guarded(body).map(|guard| &guard.blocks[0])));
        usual.extend(guarded(body).map(|guard| guard.args[0]));
        for inst in blocks.iter().flat_map(|block| &block.insts).rev() {
            match inst.op {
                Op::Check(_) => _ = usual.insert(inst.args[0]),
                Op::Binary(Binary::And) if usual.contains(&inst.results[0].into()) => usual.extend(inst.args.clone()),
                _ => {}
            }
        }
        Self { spans: FxHashMap::default(), usual }
    }

    /// Records the span of a pure instruction's result. For a usual test of a span's upper bound, it instead emits the test
    /// for the whole span, and gives that.
    fn learn(&mut self, inst: &Inst, guesses: &Guesses, probe: &mut Rewriter<()>) -> Option<Value> {
        let (result, span) = (inst.results[0], |value: Value| self.spans.get(&value.reg()?).copied());
        let found = match (inst.op, &*inst.args) {
            _ if inst.args.iter().all(|&arg| guesses.is_fixed(arg)) || inst.args[0].ty().is_wide() => return None,
            (Op::Binary(Binary::Lt), &[x, bound]) if x.ty() == Type::U32 && self.usual.contains(&result.into()) => {
                let (base, len) = span(x).filter(|(base, _)| base.reg().is_some() && guesses.is_fixed(bound))?;
                let (last, bound) = (probe.b.binary(Binary::Add, base, len), probe.value(bound));
                let [first_fits, last_fits] =
                    [(Binary::Le, base, last), (Binary::Lt, last, bound)].map(|(op, a, b)| probe.b.binary(op, a, b));
                return Some(probe.b.binary(Binary::And, first_fits, last_fits));
            }
            _ if !result.ty.is_integer() => return None,
            (Op::Binary(Binary::And), &[_, Value::Const(mask)]) if mask.word() <= LONGEST_SPAN => {
                (result.ty.zero(), mask.word())
            }
            (Op::Bitcast, &[x]) => span(x).map(|(base, len)| (probe.b.bitcast(base, result.ty), len))?,
            (Op::Binary(Binary::Add), &[x, y] | &[y, x]) if guesses.is_fixed(y) => {
                span(x).map(|(base, len)| (probe.b.binary(Binary::Add, base, probe.value(y)), len))?
            }
            _ => return None,
        };
        self.spans.insert(result, found);
        None
    }
}

/// Emits the quotient that an index which wraps around has in most of a row, if the row is as long as the divisor. That
/// is 0 for `(j + 1) % n`, and 1 for `(j + n - 1) % n`.
fn likely_quotient(probe: &mut Rewriter<()>, division: &Inst) -> Value {
    let ([first, divisor], b) = ([0, 1].map(|side| probe.value(division.args[side])), &mut probe.b);
    let half = b.binary(Binary::Shr, divisor, Value::word(divisor.ty(), 1));
    let middle = b.binary(Binary::Add, first, half);
    let quotient = b.binary(Binary::Div, middle, divisor);
    // The limits are right only for a quotient that is not negative, and their products must not overflow.
    let raised = b.binary(Binary::Max, quotient, divisor.ty().zero());
    b.binary(Binary::Min, raised, Value::word(divisor.ty(), 1 << 30))
}

struct Specialise<'a> {
    guesses: &'a Guesses,
    quotients: Vec<Value>,
}

impl Hook for Specialise<'_> {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let (guesses, quotients) = (r.pass.guesses, r.pass.quotients.clone());
        guesses.emit(r, inst, &quotients);
    }
}

/// A value that is `stride` times the index, plus something that is the same all along a row.
#[derive(Clone, Copy, Default)]
struct Line {
    stride: i32,
    /// Whether the value may differ between rows.
    follows_row: bool,
    /// Whether something has been added to the index.
    is_shifted: bool,
}

/// What an instruction gives in the interior.
#[derive(Clone, Copy)]
enum Guess {
    Is(Value),
    /// The quotient with this number, or the remainder that goes with it.
    Quotient(usize),
}

#[derive(Default)]
struct Guesses {
    lines: FxHashMap<Reg, Line>,
    checked: FxHashSet<Value>,
    replaced: FxHashMap<Reg, Guess>,
    limits: Vec<Limit>,
    /// The operands of each division whose quotient is taken to be the same all along the interior.
    divisions: Vec<[Value; 2]>,
    rank: usize,
}

impl Guesses {
    /// Whether a value is the same all along the interior of a row, and so known to the probe.
    fn is_fixed(&self, value: Value) -> bool {
        value.reg().is_none_or(|reg| self.lines.get(&reg).is_some_and(|line| line.stride == 0))
    }

    /// Copies `inst`, or emits the guess for its result.
    fn emit(&self, r: &mut Rewriter<impl Hook>, inst: &Inst, quotients: &[Value]) {
        let value = match inst.results.first().and_then(|result| self.replaced.get(result)) {
            Some(&Guess::Is(value)) => r.value(value),
            Some(&Guess::Quotient(number)) if inst.op == Op::Binary(Binary::Div) => quotients[number],
            Some(&Guess::Quotient(number)) => {
                let whole = r.b.binary(Binary::Mul, quotients[number], r.value(inst.args[1]));
                r.b.binary(Binary::Sub, r.value(inst.args[0]), whole)
            }
            None => return r.copy(inst),
        };
        r.bind(&inst.results, &[value]);
    }

    /// The line of a pure instruction's result, if it has one. This may record a guess for that result.
    /// `condition` is that of a select, if earlier guesses have decided it.
    fn guess(&mut self, inst: &Inst, condition: Option<Const>) -> Option<Line> {
        use Binary::*;
        let line = |arg: &Value| arg.reg().map_or(Some(Line::default()), |reg| self.lines.get(&reg).copied());
        if let Some(condition) = condition {
            let chosen = inst.args[if condition.bits != 0 { 1 } else { 2 }];
            let line = line(&chosen)?;
            self.replaced.insert(inst.results[0], Guess::Is(chosen));
            return Some(line);
        }
        let lines: Vec<Line> = inst.args.iter().map(line).collect::<Option<_>>()?;
        let follows_row = lines.iter().any(|line| line.follows_row);
        let strides = Vec::from_iter(lines.iter().map(|line| line.stride));
        let stride = match (inst.op, &*strides) {
            _ if strides.iter().all(|&stride| stride == 0) => 0,
            _ if let Some(stride) = linear_stride(inst, &strides) => stride,
            (Op::Select, &[0, a, b]) if a == b => a,
            (Op::Binary(op @ (Div | Rem)), &[1, 0]) if !follows_row => self.wrap(inst, op, lines[0].is_shifted)?,
            (Op::Binary(op), &[stride, 0] | &[0, stride]) if stride.unsigned_abs().is_power_of_two() => {
                let side = usize::from(strides[0] == 0);
                self.decide(inst, op, side, stride, follows_row)?
            }
            _ => return None,
        };
        let is_shifted = matches!(inst.op, Op::Binary(Add | Sub)) || lines.iter().any(|line| line.is_shifted);
        Some(Line { stride, follows_row, is_shifted: is_shifted && stride != 0 })
    }

    /// Guesses that an index which wraps around, as in `(j + 1) % n`, keeps one quotient. Gives the stride of the result.
    fn wrap(&mut self, inst: &Inst, op: Binary, is_shifted: bool) -> Option<i32> {
        let (value, bound) = (inst.args[0], inst.args[1]);
        // In a loop with one axis, a plain `i % width` splits the index into a row and a column.
        if bound.constant().is_some_and(|bound| bound.word() as i32 <= EDGE) || !is_shifted && self.rank == 1 {
            return None;
        }
        let number = self.divisions.len();
        self.divisions.push([value, bound]);
        for is_below in [false, true] {
            self.limits.push(Limit { value, bound, stride: 1, quotient: Some(number), is_below, is_strict: is_below });
        }
        self.replaced.insert(inst.results[0], Guess::Quotient(number));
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
            // An unchecked comparison is taken for a test of the edge only if its bound is the same in every row.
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
        self.limits.push(Limit { value, bound, stride, quotient: None, is_below, is_strict });
        self.replaced.insert(result, Guess::Is(replacement));
        Some(if op.is_comparison() { 0 } else { stride })
    }
}
