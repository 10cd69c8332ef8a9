//! Emits the loops that hand out iterations to lanes. A *row* is a run along the last axis, and its vectors go to the
//! interior body where its limits hold, and otherwise to the general body. Vectors are counted in 64 bits.

use inkwell::IntPredicate::{EQ, SLE, SLT};
use inkwell::values::InstructionOpcode::{AShr, Add, And, Mul, SExt, Sub, Trunc, UDiv, URem, ZExt};

use super::emit::Val;
use super::lanes::Vectoriser;
use crate::passes::simd::bodies::{InteriorBody, Stepping};

pub struct Interior<'a, 'c> {
    pub body: Vectoriser<'a, 'c>,
    pub probe: Vectoriser<'a, 'c>,
    pub plan: &'a InteriorBody,
}

/// Runs the vectors `begin..end`, or only the first if the body is called for each. Only finding the first one's row takes a division.
pub fn run<'a, 'c>(
    general: &mut Vectoriser<'a, 'c>,
    mut interior: Option<&mut Interior<'a, 'c>>,
    stepping: Stepping,
    extents: &[Val<'c>],
    begin: Val<'c>,
    end: Val<'c>,
) {
    let (e, lanes) = (general.e, general.lanes as i64);
    let (&length, outer) = extents.split_last().expect("a `par` has an axis");
    let in_row = e.op(UDiv, e.op(Add, e.cast(ZExt, length, e.i64()), e.long(lanes - 1)), e.long(lanes));
    // The state is the number of vectors that are left, the next one's place in its row, and the row's indices.
    let (mut state, mut row) = (vec![e.op(Sub, end, begin), e.op(URem, begin, in_row)], e.op(UDiv, begin, in_row));
    for (axis, &extent) in outer.iter().enumerate().rev() {
        let extent = e.cast(ZExt, extent, e.i64());
        state.insert(2, e.cast(Trunc, if axis == 0 { row } else { e.op(URem, row, extent) }, e.i32()));
        row = e.op(UDiv, row, extent);
    }
    if stepping == Stepping::Called {
        return general.masked_vector(&state[2..], state[1], length);
    }
    let row = |state: &[Val<'c>]| {
        let (left, first, indices) = (state[0], state[1], &state[2..]);
        let last = e.intrinsic("llvm.smin", &[in_row, e.op(Add, first, left)]);
        let span = interior.as_mut().map(|interior| interior.span(indices, length, lanes, last));
        let step = |vector: &[Val<'c>]| {
            let mut one = |vector| {
                general.masked_vector(indices, vector, length);
                vec![e.op(Add, vector, e.long(1))]
            };
            let Some((interior, [low, high])) = interior.as_mut().zip(span) else { return one(vector[0]) };
            let excess = e.op(And, vector[0], e.long(interior.body.shapes.alignment as i64 / lanes - 1));
            let tests =
                [e.compare(SLE, low, vector[0]), e.compare(SLE, vector[0], high), e.compare(EQ, excess, e.long(0))];
            let is_inside = e.op(And, e.op(And, tests[0], tests[1]), tests[2]);
            let next = e.either(is_inside, |is_inside| {
                if is_inside { interior.run(indices, vector[0], high, lanes) } else { vector.to_vec() }
            });
            e.either(e.compare(SLT, next[0], last), |remains| if remains { one(next[0]) } else { next.clone() })
        };
        if stepping == Stepping::Refilled {
            general.stretch(indices, first, last, length);
        } else if let Stepping::Tiled(_) = stepping {
            general.run_at(indices, e.long(0));
        } else {
            e.repeat(&[first], |vector| e.compare(SLT, vector[0], last), step);
        }

        let (mut next, mut carry) = (vec![e.op(Sub, left, e.op(Sub, last, first)), e.long(0)], e.int(1));
        for (axis, (&index, &extent)) in indices.iter().zip(outer).enumerate().rev() {
            let index = e.op(Add, index, carry);
            let wraps = e.compare(EQ, index, extent);
            next.insert(2, if axis == 0 { index } else { e.select(wraps, e.int(0), index) });
            carry = e.cast(ZExt, wraps, e.i32());
        }
        next
    };
    e.repeat(&state, |state| e.compare(SLT, e.long(0), state[0]), row);
}

impl<'c> Vectoriser<'_, 'c> {
    /// Runs the body, with its first lane at `column`.
    fn run_at(&mut self, row: &[Val<'c>], column: Val<'c>) {
        let body = &self.body.task.function.body;
        self.define(&body.params, &[row, &[self.e.cast(Trunc, column, self.e.i32())]].concat());
        self.block(body);
    }

    /// Runs the vectors `first..last` of a row, with a body that refills its lanes.
    fn stretch(&mut self, row: &[Val<'c>], first: Val<'c>, last: Val<'c>, length: Val<'c>) {
        let (e, params) = (self.e, &self.body.task.function.body.params);
        let end =
            e.intrinsic("llvm.smin", &[e.op(Mul, last, e.long(self.lanes as i64)), e.cast(ZExt, length, e.i64())]);
        self.define(&params[params.len() - 1..], &[e.cast(Trunc, end, e.i32())]);
        self.masked_vector(row, first, length);
    }

    fn masked_vector(&mut self, row: &[Val<'c>], vector: Val<'c>, length: Val<'c>) {
        let (e, lanes) = (self.e, self.lanes);
        let column = e.op(Mul, vector, e.long(lanes as i64));
        let left = e.op(Sub, length, e.cast(Trunc, column, e.i32()));
        let active = e.intrinsic("llvm.umin", &[left, e.int(lanes as u32)]);
        if lanes > 1 {
            self.mask = self.boolean(e.compare(SLT, self.ramp(e.int(0), 1), e.splat(active, lanes)));
            self.is_full = false;
        }
        self.run_at(row, column);
    }
}

impl<'c> Interior<'_, 'c> {
    /// The first and the last vector of a row that the body can start at, in vectors of `unit` lanes.
    fn span(&mut self, row: &[Val<'c>], length: Val<'c>, unit: i64, last: Val<'c>) -> [Val<'c>; 2] {
        let (e, probe) = (self.body.e, &self.probe.body.task.function.body);
        self.probe.define(&probe.params, row);
        self.probe.block(probe);
        let found = Vec::from_iter(probe.yields.iter().map(|&value| self.probe.held(value)));
        let (found, quotients) = found.split_at(1 + 3 * self.plan.limits.len());
        let params = &self.body.body.task.function.body.params;
        self.body.define(&params[params.len() - quotients.len()..], quotients);
        let (min, max) = (|a, b| e.intrinsic("llvm.smin", &[a, b]), |a, b| e.intrinsic("llvm.smax", &[a, b]));
        let floor = |x, divisor: i64| e.op(AShr, x, e.long(divisor.ilog2().into()));
        let ceil = |x, divisor: i64| floor(e.op(Add, x, e.long(divisor - 1)), divisor);

        // No index times a stride may wrap, since `Vectoriser::along_row` multiplies them in 64 bits.
        let body = self.body.body;
        let stride = (0..body.addresses.families.len()).filter_map(|family| body.stride(family)).max().unwrap_or(1);
        let (mut low, mut high) =
            (e.long(0), min(e.cast(ZExt, length, e.i64()), e.long((1 << 31) / i64::from(stride))));
        for (limit, operands) in self.plan.limits.iter().zip(found[1..].chunks(3)) {
            let ty = limit.value.ty();
            let widen = |x| e.cast(if ty.is_signed() { SExt } else { ZExt }, x, e.i64());
            let mut range = ty.limits().map(|end| widen(e.int(end.word())));
            let inwards = i64::from(limit.is_strict) * if limit.is_below { -1 } else { 1 };
            let bound = e.op(Add, e.op(Mul, widen(operands[1]), widen(operands[2])), e.long(inwards));
            range = if limit.is_below { [range[0], min(bound, range[1])] } else { [max(bound, range[0]), range[1]] };
            let start = e.cast(SExt, operands[0], e.i64());
            let [least, most] = match limit.stride > 0 {
                true => range.map(|end| e.op(Sub, end, start)),
                false => [range[1], range[0]].map(|end| e.op(Sub, start, end)),
            };
            let stride = i64::from(limit.stride).abs();
            (low, high) = (max(low, ceil(least, stride)), min(high, e.op(Add, floor(most, stride), e.long(1))));
        }
        let end = min(e.select(found[0], floor(high, unit), e.long(0)), last);
        [ceil(low, unit), e.op(Sub, end, e.long(self.body.lanes as i64 / unit))]
    }

    /// Runs the interior body from the vector `first` on, for as long as it starts no later than `last` and does not
    /// retreat. Gives the next vector.
    fn run(&mut self, row: &[Val<'c>], first: Val<'c>, last: Val<'c>, unit: i64) -> Vec<Val<'c>> {
        let (e, v) = (self.body.e, &mut self.body);
        let [first, last] = [first, last].map(|vector| e.op(Mul, vector, e.long(unit)));
        let body = &v.body.task.function.body;
        let (row_code, rest) = body.insts.split_at(self.plan.row_code);
        v.define(&body.params, row);
        v.insts(row_code);
        let start = e.join(&[first]);
        let column = *v.column.insert(start.values()[0]);
        let retreat = *v.retreat.insert(e.block());
        v.define(&body.params[row.len()..], &[e.cast(Trunc, column, e.i32())]);
        v.insts(rest);
        let next = e.op(Add, column, e.long(v.lanes as i64));
        let (goes_on, following) = match self.plan.may_overlap {
            true => (e.compare(SLT, column, last), e.intrinsic("llvm.smin", &[next, last])),
            false => (e.compare(SLE, next, last), next),
        };
        let [again, after] = e.fork(goes_on);
        e.enter(again);
        e.jump_to(&start, &[following]);
        e.enter(after);
        let end = e.join(&[next]);
        let ended = e.here();
        e.enter(retreat);
        e.jump_to(&end, &[column]);
        e.enter(ended);
        vec![e.op(AShr, end.values()[0], e.long(unit.ilog2().into()))]
    }
}
