//! Accesses to words of 8 or 16 bits. A shader has only 32-bit words, and another invocation may be writing the rest of one, so
//! every write is an atomic.

use naga::AtomicFunction;

use super::{Code, Writer};
use crate::Task;
use crate::ir::Binary::*;
use crate::ir::{Arithmetic, Atomic, BufferId, Inst, Op, Order, Type};

/// Whether two iterations may store different values in one word, or one may read what another stores.
pub fn stores_may_race(task: &Task) -> bool {
    task.order.longest < Order::FREE.longest || task.is_tiled()
}

impl Writer<'_> {
    pub(super) fn short_access(&mut self, inst: &Inst, buffer: BufferId, bytes: u32) {
        let (storage, number, operands) = (self.storage[&buffer], self.offset(inst), self.values(&inst.args[2..]));
        let (code, ones) = (&mut self.code, u32::MAX >> (32 - 8 * bytes));
        let (index, place) = (code.with(Shr, number, (4 / bytes).ilog2()), code.with(And, number, 4 / bytes - 1));
        let index = storage.start.map_or(index, |start| code.apply(Add, index, start));
        let shift = code.with(Mul, place, 8 * bytes);
        let extract = |code: &mut Code, word| {
            let lowered = code.apply(Shr, word, shift);
            code.with(And, lowered, ones)
        };
        let spread = |code: &mut Code, value| {
            let own = code.with(And, value, ones);
            code.apply(Shl, own, shift)
        };
        // This is a word of ones, apart from the zeros of `value`.
        let clearing = |code: &mut Code, value| {
            let zeros = code.with(Xor, value, ones);
            let zeros = spread(code, zeros);
            code.with(Xor, zeros, u32::MAX)
        };
        let pointer = self.item_pointer(inst, storage, index);
        let old = match inst.op {
            Op::Load(_) => self.code.load(pointer),
            Op::Store(_) if !self.stores_may_race => {
                let code = &mut self.code;
                let seen = code.load(pointer);
                let old = extract(code, seen);
                let changes = code.apply(Ne, old, operands[0]);
                code.open();
                if self.by_index.has(inst.args[2]) {
                    // No other iteration stores to this word, so one atomic can flip the bits that differ.
                    let change = code.apply(Xor, old, operands[0]);
                    let change = spread(code, change);
                    code.atomic(AtomicFunction::ExclusiveOr, pointer, change, Type::U32);
                } else {
                    // Others may be storing the same value. No load can see the word between the two atomics.
                    let (kept, set) = (clearing(code, operands[0]), spread(code, operands[0]));
                    code.atomic(AtomicFunction::And, pointer, kept, Type::U32);
                    code.atomic(AtomicFunction::InclusiveOr, pointer, set, Type::U32);
                }
                return code.close_if(changes);
            }
            Op::Atomic(op @ (Atomic::And | Atomic::Or | Atomic::Xor), _) => {
                let operand = if op == Atomic::And {
                    clearing(&mut self.code, operands[0])
                } else {
                    spread(&mut self.code, operands[0])
                };
                self.atomic(op, pointer, Type::U32, &[operand], Type::U32)
            }
            op => self.compare_exchange_loop(pointer, Type::U32, |code, seen| {
                let (op, old) = (if let Op::Atomic(op, _) = op { op } else { Atomic::Exchange }, extract(code, seen));
                let new = code.modified(op, old, Type::U32, &operands, Type::U32);
                let change = code.apply(Xor, old, new);
                let change = spread(code, change);
                code.apply(Xor, seen, change)
            }),
        };
        if !inst.results.is_empty() {
            let old = extract(&mut self.code, old);
            self.define(&inst.results, [old]);
        }
    }
}
