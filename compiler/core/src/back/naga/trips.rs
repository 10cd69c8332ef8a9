//! How often loops can repeat.

use crate::ir::{Binary, Block, Inst, Op, Value};

/// The conditions that are searched for a loop's counter.
const MAX_TESTS: usize = 32;

/// The most rounds of a loop that needs a counter to be below something, and adds one to it in each.
pub fn most(repeat: &Inst, definitions: &[Option<&Inst>]) -> Option<u64> {
    let (head, body) = (&repeat.blocks[0], &repeat.blocks[1]);
    let defined = |value: Value| definitions[value.reg()?.index()].map(|inst| (inst.op, &*inst.args));
    let mut tests = vec![head.yields[0]];
    for _ in 0..MAX_TESTS {
        match defined(tests.pop()?) {
            Some((Op::Binary(Binary::And), both)) => tests.extend(both),
            Some((Op::Binary(Binary::Lt), &[counter, limit])) if counter.ty().is_integer() => {
                let step = (Op::Binary(Binary::Add), &[counter, Value::word(counter.ty(), 1)][..]);
                if let Some(index) = head.params.iter().position(|&param| counter == param.into())
                    && defined(body.yields[index]) == Some(step)
                {
                    let bounds = repeat.args[index].constant().zip(limit.constant());
                    return Some(bounds.map_or(u32::MAX, |(first, end)| end.word().wrapping_sub(first.word())).into());
                }
            }
            _ => {}
        }
    }
    None
}

/// The most rounds of all the loops in a block, counting the one in which each ends.
pub fn total(block: &Block, definitions: &[Option<&Inst>]) -> u64 {
    let of = |inst: &Inst| {
        let inner = inst.blocks.iter().map(|block| total(block, definitions)).fold(0, u64::saturating_add);
        match inst.op {
            Op::Loop => {
                most(inst, definitions).map_or(u64::MAX, |most| inner.saturating_add(1).saturating_mul(most + 1))
            }
            _ => inner,
        }
    };
    block.insts.iter().map(of).fold(0, u64::saturating_add)
}
