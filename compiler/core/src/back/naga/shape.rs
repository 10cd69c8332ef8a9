//! How a loop's iterations are dealt to workgroups and invocations, with no division.
//!
//! A workgroup takes a *box* of iterations whose sides are powers of two, such as 4 × 32. An invocation may run
//! several iterations, one in each *round*, and in later rounds the workgroup takes the next boxes along the longest
//! axis. Workgroups are numbered by their coordinates as bit fields, so that a loop which is too long for one axis of a
//! dispatch can be cut into rows at any bit.
//!
//! The same code runs on the host and, for a loop whose size only the device knows, in a shader.

use naga::MathFunction;

use super::{Code, Expr, Spread};
use crate::ir::Binary::{self, *};
use crate::ir::{Arithmetic, HostArithmetic, Type};

/// The base-2 logarithm of a box's greatest width, if another axis can fill the box. That is one subgroup on most
/// GPUs.
const WIDTH_BITS: u32 = 5;
/// The base-2 logarithm of the workgroups that fill a large GPU. A dispatch has rounds only if that many are left.
const BUSY_BITS: u32 = 10;
/// The most workgroups along an axis of a dispatch.
const AXIS_LIMIT: u32 = 65_535;

/// The further operations that the shape of a dispatch needs.
pub trait ShapeArithmetic: Arithmetic {
    /// The base-2 logarithm of a positive number, rounded down.
    fn log2(&mut self, x: Self::Word) -> Self::Word;
    /// Gives `then` if the comparison holds, and else `otherwise`.
    fn pick(&mut self, test: (Self::Word, Binary, Self::Word), then: Self::Word, otherwise: Self::Word) -> Self::Word;

    fn power(&mut self, bits: Self::Word) -> Self::Word {
        let one = self.word(1);
        self.apply(Shl, one, bits)
    }

    /// The low `bits` of `x`, and the rest.
    fn cut(&mut self, x: Self::Word, bits: Self::Word) -> (Self::Word, Self::Word) {
        let rest = self.apply(Shr, x, bits);
        let whole = self.apply(Shl, rest, bits);
        (self.apply(Sub, x, whole), rest)
    }

    /// Divides a positive `x` by `1 << bits`, rounding up.
    fn pieces(&mut self, x: Self::Word, bits: Self::Word) -> Self::Word {
        let last = self.with(Sub, x, 1);
        let last = self.apply(Shr, last, bits);
        self.with(Add, last, 1)
    }

    /// The number of bits that it takes to number `count` things.
    fn width(&mut self, count: Self::Word) -> Self::Word {
        let twice = self.with(Shl, count, 1);
        let below = self.with(Sub, twice, 1);
        self.log2(below)
    }

    /// Gives `x - least`, or zero if that would be negative.
    fn beyond(&mut self, x: Self::Word, least: u32) -> Self::Word {
        let raised = self.with(Max, x, least);
        self.with(Sub, raised, least)
    }

    fn fold(&mut self, op: Binary, words: &[Self::Word]) -> Self::Word {
        words[1..].iter().fold(words[0], |all, &word| self.apply(op, all, word))
    }

    /// `x` on the `longest` axis, and zero on the others.
    fn along(&mut self, longest: Self::Word, axis: usize, x: Self::Word) -> Self::Word {
        let (axis, zero) = (self.word(axis as u32), self.word(0));
        self.pick((longest, Eq, axis), x, zero)
    }
}

/// The bit fields of a shape's word. `LONGEST` is an axis, and the others are base-2 logarithms.
mod field {
    /// A field's first bit, and its length.
    pub type Field = (u32, u32);
    /// The workgroups in a row of the dispatch.
    pub const ROW: Field = (0, 5);
    /// The workgroups along the last axis and the one before it.
    pub const GROUPS: [Field; 2] = [(5, 5), (10, 5)];
    /// The box's side along those two axes. The first axis has the rest of the workgroup.
    pub const SIDES: [Field; 2] = [(15, 3), (18, 3)];
    pub const LONGEST: Field = (21, 2);
    pub const ROUNDS: Field = (23, 3);
}

/// The word that describes a dispatch, and its workgroups along `x`, `y` and `z`, for up to three
/// extents of which none is zero.
pub fn plan<W: ShapeArithmetic>(w: &mut W, extents: &[W::Word], spread: Spread) -> (W::Word, [W::Word; 3]) {
    let (rank, zero, one) = (extents.len(), w.word(0), w.word(1));
    let Spread { group_bits, round_bits } = spread;
    let (mut sides, mut boxes, mut left) = ([zero; 3], [one; 3], w.word(group_bits));
    let (mut longest, mut length) = (zero, zero);
    for axis in (0..rank).rev() {
        let room = match axis {
            0 => left,
            _ if axis + 1 == rank => w.word(WIDTH_BITS.min(group_bits)),
            _ => {
                let half = w.with(Shr, left, 1);
                w.apply(Sub, left, half)
            }
        };
        let side = snug(w, extents[axis]);
        sides[axis] = w.apply(Min, side, room);
        left = w.apply(Sub, left, sides[axis]);
        let (number, boxes) = (w.word(axis as u32), w.pieces(extents[axis], sides[axis]));
        (longest, length) = (w.pick((length, Lt, boxes), number, longest), w.apply(Max, length, boxes));
    }
    for axis in 0..rank {
        let more = w.along(longest, axis, left);
        sides[axis] = w.apply(Add, sides[axis], more);
        boxes[axis] = w.pieces(extents[axis], sides[axis]);
    }

    let (mut groups, mut rounds) = (boxes, zero);
    if round_bits > 0 {
        let [all, most] = [Mul, Max].map(|op| w.fold(op, &boxes[..rank])).map(|boxes| w.log2(boxes));
        let spare = w.beyond(all, BUSY_BITS);
        let possible = w.apply(Min, spare, most);
        rounds = w.with(Min, possible, round_bits);
        for axis in 0..rank {
            let bits = w.along(longest, axis, rounds);
            groups[axis] = w.pieces(boxes[axis], bits);
        }
    }

    let (mut word, mut numbers, mut row) = (zero, groups[0], zero);
    let mut put = |w: &mut W, (start, _): field::Field, value| {
        let placed = w.with(Shl, value, start);
        word = w.apply(Or, word, placed);
    };
    for axis in 1..rank {
        row = w.width(groups[axis]);
        numbers = w.apply(Shl, numbers, row);
        put(w, field::GROUPS[rank - 1 - axis], row);
        put(w, field::SIDES[rank - 1 - axis], sides[axis]);
    }
    let (bits, most, limit) = (w.width(numbers), w.fold(Max, &groups[..rank]), w.word(AXIS_LIMIT));
    let (cut, fits) = (w.beyond(bits, AXIS_LIMIT.ilog2()), (most, Le, limit));
    let rows = [w.power(cut), w.pieces(numbers, cut), one];
    for (field, value) in [(field::ROW, w.pick(fits, row, cut)), (field::LONGEST, longest), (field::ROUNDS, rounds)] {
        put(w, field, value);
    }
    groups[..rank].reverse();
    (word, [0, 1, 2].map(|axis| w.pick(fits, groups[axis], rows[axis])))
}

/// The base-2 logarithm of the longest side of a box that pads `extent` by no more than about a quarter.
fn snug<W: ShapeArithmetic>(w: &mut W, extent: W::Word) -> W::Word {
    let extent = w.with(Min, extent, 1 << 16);
    let (below, above) = (w.with(Sub, extent, 1), w.with(Add, extent, 1));
    let slack = w.with(Shr, above, 2);
    let padded = w.apply(Add, extent, slack);
    let changed = w.apply(Xor, below, padded);
    w.log2(changed)
}

/// The iterations of one invocation. Those outside the extents do not run.
pub struct Share<T> {
    pub first: Vec<T>,
    /// How much each index grows from one round to the next.
    pub steps: Vec<T>,
    pub round_bits: T,
}

/// Finds the iterations that [`plan`] has given to the invocation `lane` of a workgroup.
pub fn share<W: ShapeArithmetic>(
    w: &mut W,
    (rank, spread): (usize, Spread),
    word: W::Word,
    group: [W::Word; 3],
    lane: W::Word,
) -> Share<W::Word> {
    let get = |w: &mut W, (start, length): field::Field| {
        let lowered = w.with(Shr, word, start);
        w.with(And, lowered, (1 << length) - 1)
    };
    let (row, longest, round_bits) = (get(w, field::ROW), get(w, field::LONGEST), get(w, field::ROUNDS));
    let rows = w.apply(Shl, group[1], row);
    let (mut number, mut lane, mut left) = (w.apply(Add, rows, group[0]), lane, w.word(spread.group_bits));
    let mut share = Share { first: vec![lane; rank], steps: vec![lane; rank], round_bits };
    for axis in (0..rank).rev() {
        let (mut place, mut inside, mut side) = (number, lane, left);
        if axis > 0 {
            let bits = get(w, field::GROUPS[rank - 1 - axis]);
            side = get(w, field::SIDES[rank - 1 - axis]);
            ((place, number), (inside, lane)) = (w.cut(number, bits), w.cut(lane, side));
            left = w.apply(Sub, left, side);
        } else if rank == 3 {
            place = w.apply(Add, place, group[2]);
        }
        let (mut span, mut step) = (round_bits, w.power(side));
        if rank > 1 {
            (span, step) = (w.along(longest, axis, span), w.along(longest, axis, step));
        }
        let span = w.apply(Add, span, side);
        let corner = w.apply(Shl, place, span);
        (share.first[axis], share.steps[axis]) = (w.apply(Add, corner, inside), step);
    }
    share
}

impl ShapeArithmetic for HostArithmetic {
    fn log2(&mut self, x: u32) -> u32 {
        x.ilog2()
    }

    fn pick(&mut self, (a, op, b): (u32, Binary, u32), then: u32, otherwise: u32) -> u32 {
        if self.apply(op, a, b) != 0 { then } else { otherwise }
    }
}

impl Arithmetic for Code {
    type Word = Expr;

    fn word(&mut self, value: u32) -> Expr {
        self.constant(value)
    }

    fn apply(&mut self, op: Binary, a: Expr, b: Expr) -> Expr {
        self.operation(op, a, b, Type::U32)
    }
}

impl ShapeArithmetic for Code {
    fn log2(&mut self, x: Expr) -> Expr {
        self.math(MathFunction::FirstLeadingBit, &[x])
    }

    fn pick(&mut self, (a, op, b): (Expr, Binary, Expr), then: Expr, otherwise: Expr) -> Expr {
        let holds = self.apply(op, a, b);
        self.select(holds, then, otherwise)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Grid;
    use crate::passes::workgroups::GROUP_SIZE;

    const GROUP_BITS: u32 = GROUP_SIZE.ilog2();

    fn with_rounds(round_bits: u32) -> Spread {
        Spread { group_bits: GROUP_BITS, round_bits }
    }

    /// The iterations of the workgroup at `group`, each as its row-major number.
    fn iterations(extents: &[u32], spread: Spread, word: u32, group: [u32; 3]) -> Vec<u64> {
        let mut numbers = Vec::new();
        for lane in 0..1 << spread.group_bits {
            let Share { first, steps, round_bits } =
                share(&mut HostArithmetic, (extents.len(), spread), word, group, lane);
            numbers.extend((0..1 << round_bits).filter_map(|round| {
                (0..extents.len()).try_fold(0, |number, axis| {
                    let (index, extent) = (first[axis] + round * steps[axis], extents[axis]);
                    (index < extent).then(|| number * u64::from(extent) + u64::from(index))
                })
            }));
        }
        numbers
    }

    #[test]
    fn each_iteration_runs_once() {
        let shapes: [&[u32]; 12] = [
            &[1],
            &[129],
            &[600_001],
            &[1, 1],
            &[33, 17],
            &[100_000, 3],
            &[3, 100_000],
            &[700, 513],
            &[5, 5, 5],
            &[2, 70_001, 3],
            &[67, 65, 70],
            &[90_000, 1, 4],
        ];
        let spreads = [with_rounds(0), with_rounds(6), Spread::TILES];
        for (extents, spread) in shapes.into_iter().flat_map(|extents| spreads.map(|spread| (extents, spread))) {
            let (word, [x, y, z]) = plan(&mut HostArithmetic, extents, spread);
            let mut counts = vec![0_u8; extents.iter().product::<u32>() as usize];
            let groups = (0..x * y * z).map(|n| [n % x, n / x % y, n / x / y]);
            groups
                .flat_map(|group| iterations(extents, spread, word, group))
                .for_each(|number| counts[number as usize] += 1);
            assert!(counts.iter().all(|&count| count == 1), "{extents:?}");
        }
    }

    #[test]
    fn the_largest_and_the_thinnest_loops_fit_a_dispatch_and_fill_it() {
        let sizes = [1, 2, 3, 5, 9, 17, 33, 100, 513, 1625, 65_535, 1_000_000];
        let others = sizes.into_iter().flat_map(|a| sizes.map(|b| vec![a, b])).chain(sizes.map(|a| vec![a]));
        for others in others.chain([vec![]]) {
            let room = u64::from(Grid::MAX_ITERATIONS) / others.iter().copied().map(u64::from).product::<u64>();
            for (axis, round_bits) in (0..=others.len()).flat_map(|axis| [(axis, 0), (axis, 6)]).filter(|_| room > 0) {
                let extents = [&others[..axis], &[room as u32], &others[axis..]].concat();
                let (word, groups) = plan(&mut HostArithmetic, &extents, with_rounds(round_bits));
                assert!(groups.iter().all(|&count| count <= AXIS_LIMIT), "{extents:?}: {groups:?}");
                let invocations = groups.into_iter().map(u64::from).product::<u64>() << GROUP_BITS;
                let total = extents.iter().copied().map(u64::from).product::<u64>();
                assert!((total..5 * total).contains(&(invocations << round_bits)), "{extents:?}: {groups:?}");
                let last = iterations(&extents, with_rounds(round_bits), word, groups.map(|count| count - 1));
                assert!(!last.contains(&0), "{extents:?} wraps around");
            }
        }
        assert_eq!(plan(&mut HostArithmetic, &[1_000_000, 3], with_rounds(0)).1, [1, 31_250, 1]);
        assert_eq!(plan(&mut HostArithmetic, &[1024, 1024], with_rounds(0)).1, [32, 256, 1]);
    }

    #[test]
    fn the_most_tiles_fit_a_dispatch() {
        for others in [&[][..], &[3], &[65_537], &[3, 3], &[513, 257]] {
            let extents = [&[Grid::MAX_TILES / others.iter().product::<u32>()], others].concat();
            let groups = plan(&mut HostArithmetic, &extents, Spread::TILES).1;
            assert!(groups.iter().all(|&count| count <= AXIS_LIMIT), "{extents:?}: {groups:?}");
            assert!(groups.into_iter().product::<u32>() >= extents.iter().product(), "{extents:?}: {groups:?}");
        }
    }
}
