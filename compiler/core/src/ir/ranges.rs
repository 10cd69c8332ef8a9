//! Value ranges, which let the builder decide comparisons, and so drop checks.
//!
//! Each 32-bit integer has an interval that its bits lie in, read as an unsigned number. The interval follows from the
//! operands' intervals, and a check or a branch narrows it for the rest of its block. For example, once `a[top - 1]` has
//! passed its check against a length of 32, `top + 1` can neither overflow nor reach 34.
//!
//! Only comparisons are replaced. Any other operation must stay total, since it may run where the check has failed, as it
//! does in a vector's idle lanes.

use super::*;

/// The least and the greatest value.
pub(super) type Range = [u32; 2];

pub(super) const ANY: Range = [0, u32::MAX];
const GREATEST_SIGNED: u32 = i32::MAX as u32;
/// What a check says of a sum or a cast is passed back to its operand through this many instructions.
const DEPTH: u32 = 3;

fn is_word(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::U32)
}

/// Whether the values of a range have the order of their bits.
fn is_ordered(ty: Type, [_, most]: Range) -> bool {
    ty == Type::U32 || ty == Type::I32 && most <= GREATEST_SIGNED
}

/// Adds a constant to a range, unless only some of its values would wrap around.
fn shifted(range: Range, addend: u32) -> Range {
    Some(range.map(|end| end.wrapping_add(addend))).filter(|[least, most]| least <= most).unwrap_or(ANY)
}

impl Builder {
    fn range(&self, value: Value) -> Range {
        match value {
            Value::Reg(reg) => self.ranges[reg.index()],
            Value::Const(constant) => [constant.word(); 2],
        }
    }

    /// The range of the result of a pure operation.
    pub(super) fn range_of(&self, op: Op, ty: Type, args: &[Value]) -> Range {
        use Binary::*;
        let (op, x, y) = match (op, args) {
            _ if !is_word(ty) => return ANY,
            (Op::Bitcast, &[x]) if is_word(x.ty()) => return self.range(x),
            (Op::Convert, &[x]) if x.ty() == Type::Bool => return [0, 1],
            (Op::Select, &[_, x, y]) => {
                let ([a, b], [c, d]) = (self.range(x), self.range(y));
                return [a.min(c), b.max(d)];
            }
            (Op::Binary(op), &[x, y]) => (op, self.range(x), self.range(y)),
            _ => return ANY,
        };
        let (are_ordered, constant) = (is_ordered(ty, x) && is_ordered(ty, y), (y[0] == y[1]).then_some(y[0]));
        match (op, constant) {
            (Add, Some(addend)) => shifted(x, addend),
            (Add, _) => x[1].checked_add(y[1]).map_or(ANY, |most| [x[0] + y[0], most]),
            (Sub, _) => x[0].checked_sub(y[1]).map_or(ANY, |least| [least, x[1] - y[0]]),
            (Mul, _) => x[1].checked_mul(y[1]).map_or(ANY, |most| [x[0] * y[0], most]),
            (And, _) => [0, x[1].min(y[1])],
            (Shr, Some(count @ ..32)) if are_ordered => x.map(|end| end >> count),
            (Div, Some(divisor @ 1..)) if are_ordered => x.map(|end| end / divisor),
            (Rem, Some(divisor @ 1..)) if are_ordered => [0, divisor - 1],
            (Min, _) if are_ordered => [x[0].min(y[0]), x[1].min(y[1])],
            (Max, _) if are_ordered => [x[0].max(y[0]), x[1].max(y[1])],
            // The greater of two signed numbers is not negative if one of them is not.
            (Max, _) if is_ordered(ty, x) || is_ordered(ty, y) => [0, GREATEST_SIGNED],
            _ => ANY,
        }
    }

    /// If two values are a constant distance apart, and neither wraps around within its range, they compare as their least
    /// values do. Gives those, each as a range.
    fn in_step(&self, x: Value, y: Value) -> Option<(Range, Range)> {
        let [(base, first), (other, second)] = [x, y].map(|value| match self.definition(value) {
            Some((Op::Binary(Binary::Add), &[base, Value::Const(addend)])) => (base, addend.word()),
            _ => (value, 0),
        });
        let [a, b] = [first, second].map(|addend| shifted(self.range(base), addend));
        let is_steady = |range| range != ANY && is_ordered(x.ty(), range);
        (base == other && is_steady(a) && is_steady(b)).then_some(([a[0]; 2], [b[0]; 2]))
    }

    /// The result of a comparison, if the ranges decide it.
    pub(super) fn decide(&self, op: Binary, x: Value, y: Value) -> Option<bool> {
        let (ty, (a, b)) = (x.ty(), self.in_step(x, y).unwrap_or((self.range(x), self.range(y))));
        match op {
            Binary::Eq | Binary::Ne if is_word(ty) && (a[1] < b[0] || b[1] < a[0]) => Some(op == Binary::Ne),
            _ if !is_ordered(ty, a) || !is_ordered(ty, b) => None,
            Binary::Lt if a[1] < b[0] || b[1] <= a[0] => Some(a[1] < b[0]),
            Binary::Le if a[1] <= b[0] || b[1] < a[0] => Some(a[1] <= b[0]),
            _ => None,
        }
    }

    /// Narrows the range of a value that `condition` compares with a constant. A comparison of two registers narrows
    /// nothing, so that an access is guarded only by conditions on its own operands, as `hoist` and `speculate` expect.
    pub(super) fn narrow_by(&mut self, condition: Value, holds: bool) {
        let Some((Op::Binary(op @ (Binary::Lt | Binary::Le)), &[x, y])) = self.definition(condition) else { return };
        let (is_strict, (less, more)) = ((op == Binary::Lt) == holds, if holds { (x, y) } else { (y, x) });
        let (ty, gap) = (x.ty(), u32::from(is_strict));
        match (less, more) {
            _ if !is_ordered(ty, self.range(less)) => {}
            (_, Value::Const(bound)) if is_ordered(ty, self.range(more)) && bound.word() >= gap => {
                self.narrow_to(less, [0, bound.word() - gap], DEPTH);
            }
            (Value::Const(bound), _) => {
                self.narrow_to(more, [bound.word().saturating_add(gap), ty.limits()[1].word()], DEPTH);
            }
            _ => {}
        }
    }

    fn narrow_to(&mut self, value: Value, [least, most]: Range, depth: u32) {
        let (Some(reg), old) = (value.reg(), self.range(value)) else { return };
        let new = [least.max(old[0]), most.min(old[1])];
        // An empty range belongs to code that never runs.
        if new == old || new[0] > new[1] {
            return;
        }
        self.set_range(reg, new);
        match self.definition(value).filter(|_| depth > 0) {
            Some((Op::Bitcast, &[x])) if is_word(x.ty()) => self.narrow_to(x, new, depth - 1),
            Some((Op::Binary(Binary::Add), &[x, Value::Const(addend)])) => {
                self.narrow_to(x, shifted(new, addend.word().wrapping_neg()), depth - 1);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The checks that are left of some code on the `u32` `%0`.
    fn checks(code: &str) -> usize {
        let function = parse(&format!("{{ %0:u32\n{}\n}}", code.replace(';', "\n")));
        rewrite(&function, ()).body.filter(Inst::is_check).len()
    }

    #[test]
    fn a_check_of_a_sum_bounds_its_operand() {
        let popped = "%1:u32 = add %0 4294967295:u32; %2:bool = lt %1 32:u32; check.0 %2; %3:u32 = add %0 1:u32";
        assert_eq!(checks(&format!("{popped}; %4:bool = lt %3 34:u32; check.1 %4; %5:bool = lt %1 %3; check.2 %5")), 1);
        assert_eq!(checks(&format!("{popped}; %4:bool = lt %3 33:u32; check.1 %4")), 2);
    }

    /// Builds short random chains under a random condition, and runs them on numbers near the ends of each type.
    #[test]
    fn each_value_lies_in_its_range_and_each_decision_is_right() {
        use Binary::*;
        const WORDS: [u32; 10] = [0, 1, 3, 31, 255, (1 << 31) - 1, 1 << 31, (1 << 31) + 2, u32::MAX - 2, u32::MAX];
        let (mut state, mut decided) = (1_u64, 0);
        let mut pick = |count: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % count
        };
        for _ in 0..20_000 {
            let (mut b, ty) = (Builder::new(Vec::new()), [Type::I32, Type::U32][pick(2)]);
            let mut values = vec![(b.param(ty), Const::from_word(ty, WORDS[pick(10)]))];
            for _ in 0..8 {
                let constant = Const::from_word(ty, WORDS[pick(10)]);
                let mut operands = [values[pick(values.len())], values[pick(values.len())]];
                operands[pick(2)] = [(Value::Const(constant), constant), operands[0]][pick(2)];
                let op = [Add, Add, Sub, Mul, And, Shr, Div, Rem, Min, Max, Lt, Le, Lt, Le, Eq, Ne][pick(16)];
                let value = b.binary(op, operands[0].0, operands[1].0);
                let exact = evaluate(Op::Binary(op), value.ty(), &operands.map(|(_, exact)| exact)).unwrap();
                if op.is_comparison() {
                    assert!(value.constant().is_none_or(|folded| folded == exact), "{op:?} of {operands:?}");
                    decided += usize::from(value.constant().is_some() && operands[0].0 != operands[1].0);
                    b.assume(value, exact.bits != 0);
                } else if !matches!(op, Div | Rem) || operands[1].1.bits != 0 {
                    values.push((value, exact));
                }
                let holds =
                    |&(value, exact): &(Value, Const)| (b.range(value)[0]..=b.range(value)[1]).contains(&exact.word());
                assert!(values.iter().all(holds), "{op:?} of {operands:?}");
            }
        }
        assert!(decided > 2000, "{decided}");
    }
}
