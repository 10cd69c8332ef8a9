//! Finds whether two iterations of a `par` loop can touch the same element.
//!
//! They cannot if each index of the loop decides a coordinate of the element. That holds for `a[i + k]` with a uniform
//! `k`, and for `a[2 * i]` together with `a[2 * i + 1]`. It fails for `a[i / 2]`, and for `a[i]` with `a[i + 1]`.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::polynomial::{Polynomial, Polynomials};
use super::{Taint, uniformity};
use crate::ir::*;

/// What the iterations of one `par` loop share.
pub struct Iterations<'a> {
    /// The accesses to each buffer, and to each variable that is declared outside the loop.
    pub shared: BTreeMap<Memory, Vec<&'a Inst>>,
    /// The values that may differ between iterations.
    pub varying: Taint,
    indices: &'a [Reg],
    /// The greatest value of each index of an inner `par` whose extent is constant.
    inner_indices: BTreeMap<Reg, u32>,
    polynomials: &'a Polynomials<'a>,
}

impl<'a> Iterations<'a> {
    pub fn of(par: &'a Inst, polynomials: &'a Polynomials<'a>) -> Self {
        let (body, mut shared, mut own) = (&par.blocks[0], BTreeMap::<_, Vec<_>>::new(), FxHashSet::default());
        body.walk(&mut |inst| match (inst.op, inst.op.memory()) {
            (Op::Declare(local), _) => _ = own.insert(Memory::Local(local)),
            (_, Some(memory)) if !own.contains(&memory) => shared.entry(memory).or_default().push(inst),
            _ => {}
        });
        let written = FxHashSet::from_iter(shared.values().flatten().filter_map(|inst| inst.op.written()));
        let varying =
            uniformity::varying(body, &body.params, |memory| !own.contains(&memory) && !written.contains(&memory));
        let inner = body.filter(Inst::is_inner_par).into_iter().flat_map(|it| it.blocks[0].params.iter().zip(&it.args));
        let last = |(&index, extent): (&Reg, &Value)| Some((index, extent.constant()?.word().saturating_sub(1)));
        Self { shared, varying, indices: &body.params, inner_indices: inner.filter_map(last).collect(), polynomials }
    }

    /// Whether an iteration touches a single element of `memory`, and no other iteration touches that one.
    pub fn own_one_element(&self, memory: Memory) -> bool {
        let accesses = &self.shared[&memory];
        accesses.iter().all(|inst| inst.args[0] == accesses[0].args[0]) && self.stride(&accesses[..1]) == Some(1)
    }

    /// Gives `None` if two iterations may reach one element through `accesses`. Otherwise it gives the greatest factor
    /// of an index, since the iterations are apart only as long as that product does not wrap around.
    pub fn stride(&self, accesses: &[&Inst]) -> Option<u32> {
        let element = |access: &&Inst| {
            let locate = self.polynomials.definitions[access.args[0].reg()?.index()]?;
            let indices = matches!(locate.op, Op::Locate(_)).then(|| &locate.args[..locate.args.len() / 2])?;
            Some(indices.iter().map(|&index| self.coordinate(index)).collect())
        };
        self.separation(&accesses.iter().map(element).collect::<Option<Vec<_>>>()?)
    }

    /// Whether no two iterations reach one word of a variable through `accesses`.
    pub fn own_words(&self, accesses: &[&Inst]) -> bool {
        let words = Vec::from_iter(accesses.iter().map(|inst| vec![self.coordinate(inst.args[1])]));
        self.separation(&words).is_some_and(|stride| stride <= LONGEST_ELEMENT)
    }

    /// Does what [`Self::stride`] does, for places that are given by their coordinates.
    fn separation(&self, places: &[Vec<Coordinate>]) -> Option<u32> {
        let along = |index: Reg, axis: usize| {
            let terms = &places[0][axis].terms;
            let stride = (*terms.get(&vec![index])? as i32).unsigned_abs();
            let is_simple = |regs: &Vec<Reg>| *regs == [index] || !regs.iter().any(|&reg| self.varying.has(reg));
            let is_alike = |place: &Vec<Coordinate>| place.len() == places[0].len() && place[axis].terms == *terms;
            (terms.keys().all(is_simple) && places.iter().all(is_alike)).then_some(())?;
            let ends = || places.iter().flat_map(|place| place[axis].rest);
            (ends().max()?.abs_diff(ends().min()?) < stride.into()).then_some(stride)
        };
        let least = |index| (0..places[0].len()).filter_map(|axis| along(index, axis)).min();
        self.indices.iter().try_fold(1, |most, &index| Some(least(index)?.max(most)))
    }

    fn coordinate(&self, index: Value) -> Coordinate {
        let mut terms = Polynomial::clone(&self.polynomials.get(index));
        let mut rest = [i64::from(terms.remove(&Vec::new()).unwrap_or(0) as i32); 2];
        for (&inner, &last) in &self.inner_indices {
            let reach = i64::from(terms.remove(&vec![inner]).unwrap_or(0) as i32) * i64::from(last);
            rest[usize::from(reach > 0)] = rest[usize::from(reach > 0)].saturating_add(reach);
        }
        Coordinate { terms, rest }
    }
}

/// A greater factor of an index into a variable is not from the size of an array's element, and might make it wrap around.
const LONGEST_ELEMENT: u32 = 64;

/// An index, as a polynomial plus a number that lies between two bounds.
struct Coordinate {
    terms: Polynomial,
    rest: [i64; 2],
}
