//! Decides where elements lie.

use crate::Buffer;
use crate::ir::*;

/// Replaces each `locate` by the number of the element's first word. From here on an access
/// touches the word `element + word`. Elements lie whole, one after another, last index first.
pub fn layout(function: &Function, buffers: &[Buffer]) -> Function {
    rewrite(function, Layout(buffers))
}

struct Layout<'a>(&'a [Buffer]);

impl Hook for Layout<'_> {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let Op::Locate(buffer) = inst.op else { return r.copy(inst) };
        let args = r.values(&inst.args);
        let (indices, extents) = args.split_at(args.len() / 2);
        let flat = indices.iter().zip(extents).fold(Value::from(0_u32), |flat, (&index, &extent)| {
            let rows = r.b.binary(Binary::Mul, flat, extent);
            r.b.binary(Binary::Add, rows, index)
        });
        let first = r.b.binary(Binary::Mul, flat, r.pass.0[buffer.index()].element_words);
        r.bind(&inst.results, &[first]);
    }
}
