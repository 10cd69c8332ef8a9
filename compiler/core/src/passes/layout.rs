//! Decides where elements lie.

use crate::ir::*;
use crate::{Buffer, Layout, Members};

/// Replaces each `locate` by the number of the element's first word. From here on an access
/// touches the word `element + word`, and `word` is zero unless elements lie whole.
pub fn layout(function: &Function, buffers: &[Buffer]) -> Function {
    rewrite(function, Lay(buffers))
}

struct Lay<'a>(&'a [Buffer]);

impl Hook for Lay<'_> {
    fn moved(&self, memory: Memory) -> Option<Memory> {
        matches!(memory, Memory::Buffer(id) if self.0[id.index()].layout.members != Members::Structs).then_some(memory)
    }

    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let (mut args, b) = (r.values(&inst.args), &mut r.b);
        if let Op::Locate(buffer) = inst.op {
            let Buffer { layout, element_words, .. } = r.pass.0[buffer.index()];
            let position = position(b, &layout, args.split_at(args.len() / 2));
            let first = match layout.members {
                Members::Structs => b.binary(Binary::Mul, position, element_words),
                Members::Arrays => position,
                Members::Blocks(bits) => {
                    let (block, inside) = split(b, position, bits);
                    b.row_major(&[block, inside], &[block, (element_words << bits).into()])
                }
            };
            return r.bind(&inst.results, &[first]);
        }
        if let Some(Memory::Buffer(buffer)) = inst.op.memory() {
            let distance = match r.pass.0[buffer.index()].layout.members {
                Members::Structs => return r.copy(inst),
                // Lowering has multiplied it, since the stride is a variable that a swap changes.
                Members::Arrays => args[1],
                Members::Blocks(bits) => b.binary(Binary::Mul, args[1], 1_u32 << bits),
            };
            (args[0], args[1]) = (b.binary(Binary::Add, args[0], distance), 0_u32.into());
        }
        r.emit(inst, args);
    }
}

/// How many elements are stored before this one. The runtime's `Geometry` does the same on the host.
fn position(b: &mut Builder, layout: &Layout, (indices, extents): (&[Value], &[Value])) -> Value {
    let (indices, mut extents) = (layout.ordered(indices), layout.ordered(extents));
    if layout.tile == 0 {
        if let [_, .., row] = &mut *extents {
            let padded = b.binary(Binary::Add, *row, layout.row_multiple() - 1);
            *row = b.binary(Binary::And, padded, !(layout.row_multiple() - 1));
        }
        return b.row_major(&indices, &extents);
    }
    let side = 1_u32 << layout.tile;
    let (tiles, inside): (Vec<_>, Vec<_>) = indices.iter().map(|&index| split(b, index, layout.tile)).unzip();
    for extent in &mut extents {
        let padded = b.binary(Binary::Add, *extent, side - 1);
        *extent = split(b, padded, layout.tile).0;
    }
    extents.extend(indices.iter().map(|_| Value::from(side)));
    b.row_major(&[tiles, inside].concat(), &extents)
}

/// The quotient and the remainder by a power of two.
fn split(b: &mut Builder, x: Value, bits: u8) -> (Value, Value) {
    (b.binary(Binary::Shr, x, u32::from(bits)), b.binary(Binary::And, x, (1_u32 << bits) - 1))
}
