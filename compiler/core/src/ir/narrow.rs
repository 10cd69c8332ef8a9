//! Narrow values, which have 8 or 16 bits.
//!
//! A narrow value is held in a 32-bit word, sign-extended if its type is signed. Its type is only a tag on that word
//! for the front end: the builder computes on the word and wraps the result, and [`erase_narrow`] drops the tags before
//! any pass runs. For example, `a + b` on `u8`s becomes `(a + b) & 255` on `u32`s.

use super::*;

/// The type of the word that holds a value.
fn carrier(ty: Type) -> Type {
    match ty {
        _ if !ty.is_narrow() => ty,
        _ if ty.is_signed() => Type::I32,
        _ => Type::U32,
    }
}

impl Builder {
    /// Emits a pure operation that takes or gives a narrow value.
    pub(super) fn narrow(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let (from, word) = (args[0].ty(), carrier(args[0].ty()));
        let args: Vec<Value> = args.iter().map(|&x| self.primitive(Op::Bitcast, carrier(x.ty()), &[x])).collect();
        let constant = |value: u32| Value::word(word, value);
        let spare = 32_u32.saturating_sub(from.bits());
        let result = match (op, &*args) {
            (Op::Bitcast, &[x]) if from == ty => x,
            (Op::Convert, &[x]) if from.is_float() => {
                let [least, greatest] = ty.limits().map(|limit| Value::word(carrier(ty), limit.word()));
                let whole = self.cast(x, carrier(ty));
                let raised = self.binary(Binary::Max, whole, least);
                self.binary(Binary::Min, raised, greatest)
            }
            (Op::Convert | Op::Bitcast, &[x]) => self.cast(x, carrier(ty)),
            (Op::Binary(Binary::Eq), &[a, b]) if from == Type::F16 => self.equal_f16(a, b),
            (Op::Binary(op @ (Binary::Shl | Binary::Shr)), &[x, count]) => {
                let count = self.binary(Binary::And, count, constant(from.bits() - 1));
                self.binary(op, x, count)
            }
            (Op::Unary(Unary::TrailingZeros), &[x]) => {
                let fenced = self.binary(Binary::Or, x, constant(1 << from.bits()));
                self.unary(Unary::TrailingZeros, fenced)
            }
            (Op::Unary(op @ (Unary::CountOnes | Unary::LeadingZeros | Unary::ReverseBits)), &[x]) => {
                let raised = self.binary(Binary::Shl, x, constant(spare));
                let fence = if op == Unary::LeadingZeros { 1 << (spare - 1) } else { 0 };
                let fenced = self.binary(Binary::Or, raised, constant(fence));
                self.unary(op, fenced)
            }
            _ => self.pure(op, carrier(ty), &args),
        };
        match op {
            _ if !ty.is_narrow() => result,
            Op::Binary(Binary::Min | Binary::Max | Binary::And | Binary::Or | Binary::Xor) => {
                self.primitive(Op::Bitcast, ty, &[result])
            }
            _ => self.wrap(result, ty),
        }
    }

    /// Truncates `word` to a value of type `ty`.
    fn wrap(&mut self, word: Value, ty: Type) -> Value {
        let spare = 32 - ty.bits();
        let wrapped = if ty.is_signed() {
            let raised = self.binary(Binary::Shl, word, spare as i32);
            self.binary(Binary::Shr, raised, spare as i32)
        } else {
            self.binary(Binary::And, word, u32::MAX >> spare)
        };
        self.primitive(Op::Bitcast, ty, &[wrapped])
    }

    /// Emits `==` on the words of two `f16`s: the two zeros are equal, and NaN equals nothing.
    fn equal_f16(&mut self, a: Value, b: Value) -> Value {
        let either = self.binary(Binary::Or, a, b);
        let magnitude = self.binary(Binary::And, either, 0x7FFF_u32);
        let (same, is_number) = (self.binary(Binary::Eq, a, b), self.binary(Binary::Le, magnitude, 0x7C00_u32));
        let (equal, zeros) = (self.binary(Binary::And, same, is_number), self.binary(Binary::Eq, magnitude, 0_u32));
        self.binary(Binary::Or, equal, zeros)
    }

    /// Emits an atomic addition as a compare-exchange loop, since adding to the whole word would carry into its spare
    /// bits. The first attempt stands outside the loop, so that the loop folds away if the atomic is demoted.
    pub(super) fn narrow_atomic_add(&mut self, memory: Memory, args: &[Value]) -> Vec<Value> {
        let (element, word, value) = (args[0], args[1], args[2]);
        let attempt = |b: &mut Self, guess: Value| {
            let sum = b.binary(Binary::Add, guess, value);
            let old = b.atomic(Atomic::CompareExchange, memory, vec![element, word, sum, guess], &[value.ty()])[0];
            [b.binary(Binary::Ne, old, guess), old]
        };
        let yielding = |value| Block { yields: vec![value], ..Block::default() };
        let first = self.load(memory, element, word, value.ty());
        let [missed, seen] = attempt(self, first);
        self.open();
        self.open();
        let guess = self.param(value.ty());
        let outcome = attempt(self, guess);
        let head = self.close(outcome.to_vec());
        let old = self.repeat(vec![seen], head, yielding(outcome[1]));
        let retry = self.close(old);
        self.branch(missed, retry, yielding(seen))
    }
}

/// Gives each narrow value the type of its word.
pub fn erase_narrow(mut function: Function) -> Function {
    function.locals.iter_mut().flatten().for_each(|ty| *ty = carrier(*ty));
    let erase_regs = |regs: &mut [Reg]| regs.iter_mut().for_each(|reg| reg.ty = carrier(reg.ty));
    let erase_values = |values: &mut [Value]| {
        for value in values {
            let (Value::Reg(Reg { ty, .. }) | Value::Const(Const { ty, .. })) = value;
            *ty = carrier(*ty);
        }
    };
    let mut blocks = vec![&mut function.body];
    while let Some(Block { params, insts, yields, .. }) = blocks.pop() {
        erase_regs(params);
        erase_values(yields);
        for inst in insts {
            erase_values(&mut inst.args);
            erase_regs(&mut inst.results);
            blocks.extend(&mut inst.blocks);
        }
    }
    function
}
