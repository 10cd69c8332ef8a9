//! Finds the accesses whose addresses differ by a constant, or by an amount that all lanes share.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::shapes::{Shapes, UNIFORM};
use crate::ir::*;

/// A polynomial in wrapping arithmetic: the factor of each product of registers.
pub type Sum = BTreeMap<Vec<Reg>, u32>;

/// A value with more terms, or with longer ones, is not taken apart.
const MOST_TERMS: usize = 32;
const MOST_FACTORS: usize = 4;
/// How far from the first address of a family another is still near.
const NEAR: u32 = 128;

/// The word that an access touches, as `family + uniform + constant`.
pub struct Address {
    /// A number for the terms that differ between lanes.
    pub family: usize,
    /// A number for all terms but the constant.
    pub row: usize,
    pub uniform: Sum,
    pub constant: u32,
}

impl Address {
    /// How many words this lies after `other`, if that is a constant.
    pub fn after(&self, other: &Self) -> Option<i32> {
        (self.row == other.row).then(|| self.constant.wrapping_sub(other.constant) as i32)
    }
}

pub struct Family {
    pub terms: Sum,
    /// Whether its addresses may lie further apart than a buffer's padding is long.
    pub is_spread: bool,
    /// Whether it has an atomic.
    pub is_updated: bool,
    first: [Value; 2],
}

#[derive(Default)]
pub struct Addresses {
    by_operands: FxHashMap<[Value; 2], Address>,
    pub families: Vec<Family>,
}

impl Addresses {
    pub fn of(function: &Function, shapes: &Shapes) -> Self {
        let mut sums = Sums(vec![None; function.regs as usize]);
        let (mut all, mut families, mut rows) = (Self::default(), FxHashMap::default(), FxHashMap::default());
        function.body.walk(&mut |inst| {
            let Some(Memory::Buffer(_)) = inst.op.memory() else { return sums.learn(inst) };
            let operands = [inst.args[0], inst.args[1]];
            let mut sum = add(&sums.get(operands[0]), &sums.get(operands[1]), 1);
            let constant = sum.remove(&Vec::new()).unwrap_or(0);
            let (uniform, terms): (Sum, Sum) =
                sum.into_iter().partition(|(regs, _)| regs.iter().all(|&reg| shapes.get(reg) == UNIFORM));
            let family = *families.entry(terms).or_insert_with_key(|terms: &Sum| {
                all.families.push(Family {
                    terms: terms.clone(),
                    is_spread: false,
                    is_updated: false,
                    first: operands,
                });
                all.families.len() - 1
            });
            let count = rows.len();
            let row = *rows.entry((family, uniform.clone())).or_insert(count);
            all.by_operands.insert(operands, Address { family, row, uniform, constant });
            let family = &mut all.families[family];
            let distance = all.by_operands[&operands].after(&all.by_operands[&family.first]);
            family.is_spread |= distance.is_none_or(|words| words.unsigned_abs() > NEAR);
            family.is_updated |= matches!(inst.op, Op::Atomic(..));
        });
        all
    }

    /// `inst` must access a buffer.
    pub fn get(&self, inst: &Inst) -> &Address {
        &self.by_operands[&[inst.args[0], inst.args[1]]]
    }
}

/// `a + b * factor`.
pub fn add(a: &Sum, b: &Sum, factor: u32) -> Sum {
    collect(a.clone(), b.iter().map(|(regs, times)| (regs.clone(), times.wrapping_mul(factor))))
}

fn multiply(a: &Sum, b: &Sum) -> Sum {
    let products = a.iter().flat_map(|(x, m)| {
        b.iter().map(|(y, n)| {
            let mut regs = [&**x, y].concat();
            regs.sort();
            (regs, m.wrapping_mul(*n))
        })
    });
    collect(Sum::new(), products)
}

fn collect(mut sum: Sum, terms: impl Iterator<Item = (Vec<Reg>, u32)>) -> Sum {
    for (regs, times) in terms {
        let total = sum.entry(regs).or_default();
        *total = total.wrapping_add(times);
    }
    sum.retain(|_, times| *times != 0);
    sum
}

/// What each register is, if it has been taken apart.
struct Sums(Vec<Option<Rc<Sum>>>);

impl Sums {
    fn get(&self, value: Value) -> Rc<Sum> {
        match value {
            Value::Reg(reg) => self.0[reg.index()].clone().unwrap_or_else(|| Rc::new([(vec![reg], 1)].into())),
            Value::Const(constant) => Rc::new([(Vec::new(), constant.word())].into()),
        }
    }

    fn learn(&mut self, inst: &Inst) {
        if !inst.op.is_pure() || !matches!(inst.args[0].ty(), Type::I32 | Type::U32) {
            return;
        }
        let sum = match (inst.op, &*inst.args) {
            (Op::Bitcast, &[x]) => self.get(x),
            (Op::Unary(Unary::Neg), &[x]) => add(&Sum::new(), &self.get(x), u32::MAX).into(),
            (Op::Binary(Binary::Add), &[a, b]) => add(&self.get(a), &self.get(b), 1).into(),
            (Op::Binary(Binary::Sub), &[a, b]) => add(&self.get(a), &self.get(b), u32::MAX).into(),
            (Op::Binary(Binary::Mul), &[a, b]) => multiply(&self.get(a), &self.get(b)).into(),
            (Op::Binary(Binary::Shl), &[x, Value::Const(count)]) => {
                add(&Sum::new(), &self.get(x), 1_u32.wrapping_shl(count.word())).into()
            }
            _ => return,
        };
        if sum.len() <= MOST_TERMS && sum.keys().all(|regs| regs.len() <= MOST_FACTORS) {
            self.0[inst.results[0].index()] = Some(sum);
        }
    }
}
