//! Finds what the order of a `par` loop's iterations can change, for deterministic mode.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::ir::*;

/// An index is taken apart through this many instructions at most.
const DEPTH: u32 = 8;

/// Starts each `par` whose [`Order`] is not the default with an instruction that says so.
pub fn mark(mut function: Function) -> Function {
    let (definitions, mut orders) = (function.definitions(), Vec::new());
    function.body.walk(&mut |inst| orders.extend((inst.op == Op::Par).then(|| Loop::new(inst, &definitions).order())));
    insert(&mut function.body, &mut orders.into_iter());
    function
}

fn insert(block: &mut Block, orders: &mut impl Iterator<Item = Order>) {
    for inst in &mut block.insts {
        if inst.op != Op::Par {
            inst.blocks.iter_mut().for_each(|block| insert(block, orders));
        } else if let Some(order) = orders.next().filter(|&order| order != Order::FREE) {
            let (args, results, blocks) = Default::default();
            inst.blocks[0].insts.insert(0, Inst { op: Op::Order(order), args, results, blocks });
        }
    }
}

struct Loop<'a> {
    indices: &'a [Reg],
    definitions: &'a [Option<&'a Inst>],
    /// The accesses to each memory that the iterations share and write.
    accesses: BTreeMap<Memory, Vec<&'a Inst>>,
    /// The values that may differ between iterations.
    varying: FxHashSet<Reg>,
}

/// An integer, as a constant plus a multiple of each of some registers.
#[derive(Default)]
struct Line {
    terms: BTreeMap<Reg, i32>,
    constant: i32,
}

impl<'a> Loop<'a> {
    fn new(par: &'a Inst, definitions: &'a [Option<&'a Inst>]) -> Self {
        let (body, mut accesses, mut own) = (&par.blocks[0], BTreeMap::<_, Vec<_>>::new(), FxHashSet::default());
        body.walk(&mut |inst| match (inst.op, inst.op.memory()) {
            (Op::Declare(local), _) => _ = own.insert(Memory::Local(local)),
            (_, Some(memory)) if !own.contains(&memory) => accesses.entry(memory).or_default().push(inst),
            _ => {}
        });
        accesses.retain(|_, insts| insts.iter().any(|inst| inst.op.written().is_some()));
        let mut varying = FxHashSet::from_iter(body.params.iter().copied());
        body.walk(&mut |inst| {
            let is_fixed = |memory| !own.contains(&memory) && !accesses.contains_key(&memory);
            let follows_args = inst.op.is_pure() || matches!(inst.op, Op::Load(memory) if is_fixed(memory));
            if !follows_args || inst.args.iter().filter_map(|arg| arg.reg()).any(|reg| varying.contains(&reg)) {
                varying.extend(inst.results.iter().chain(inst.blocks.iter().flat_map(|block| &block.params)));
            }
        });
        Self { indices: &body.params, definitions, accesses, varying }
    }

    fn order(&self) -> Order {
        let mut order = Order::FREE;
        for accesses in self.accesses.values().flat_map(|accesses| by_word(accesses)) {
            let (first, all) = (accesses[0], |test: &dyn Fn(&Inst) -> bool| accesses.iter().all(|inst| test(inst)));
            let stores_alike = |inst: &Inst| {
                matches!(inst.op, Op::Store(_)) && inst.args[2] == first.args[2] && !self.varies(inst.args[2])
            };
            let common = reduction(first).filter(|&op| all(&|inst| reduction(inst) == Some(op)));
            let is_sum = matches!(common, Some((Binary::Add, ty)) if ty.is_float());
            if all(&|inst| inst.op.written().is_none()) || all(&stores_alike) || common.is_some() && !is_sum {
                continue;
            }
            match self.stride(&accesses) {
                Some(stride) => order.longest = order.longest.min(u32::MAX / stride),
                None if is_sum => order.sums_floats = true,
                None => order.longest = 0,
            }
        }
        order
    }

    fn varies(&self, value: Value) -> bool {
        value.reg().is_some_and(|reg| self.varying.contains(&reg))
    }

    /// If no two iterations reach one element through these accesses while no index wraps around,
    /// the greatest factor of an index.
    fn stride(&self, accesses: &[&Inst]) -> Option<u32> {
        let coordinates = |inst: &&Inst| {
            let locate =
                self.definitions[inst.args[0].reg()?.index()].filter(|inst| matches!(inst.op, Op::Locate(_)))?;
            Some(Vec::from_iter(locate.args[..locate.args.len() / 2].iter().map(|&value| self.line(value))))
        };
        let places: Vec<Vec<Line>> = accesses.iter().map(coordinates).collect::<Option<_>>()?;
        let along = |index: &Reg, axis: usize| {
            let terms = &places[0][axis].terms;
            let stride = terms.get(index)?.unsigned_abs();
            let is_alike = |place: &Vec<Line>| place.len() == places[0].len() && place[axis].terms == *terms;
            (terms.keys().all(|reg| reg == index || !self.varying.contains(reg)) && places.iter().all(is_alike))
                .then_some(())?;
            let constants = || places.iter().map(|place| place[axis].constant);
            (constants().max()?.abs_diff(constants().min()?) < stride).then_some(stride)
        };
        let least = |index| (0..places[0].len()).filter_map(|axis| along(index, axis)).min();
        self.indices.iter().try_fold(1, |most, index| Some(least(index)?.max(most)))
    }

    fn line(&self, value: Value) -> Line {
        let mut line = Line::default();
        self.add(&mut line, value, 1, DEPTH);
        line
    }

    fn add(&self, line: &mut Line, value: Value, times: i32, depth: u32) {
        let Some(reg) = value.reg() else {
            let constant = value.constant().map_or(0, Const::word) as i32;
            return line.constant = line.constant.wrapping_add(constant.wrapping_mul(times));
        };
        let is_integer = |inst: &&Inst| inst.op.is_pure() && matches!(inst.args[0].ty(), Type::I32 | Type::U32);
        let inst = self.definitions[reg.index()].filter(|inst| depth > 0 && is_integer(inst));
        let mut add = |value, factor: i32| self.add(line, value, times.wrapping_mul(factor), depth - 1);
        match inst.map(|inst| (inst.op, &*inst.args)) {
            Some((Op::Bitcast, &[x])) => add(x, 1),
            Some((Op::Binary(op @ (Binary::Add | Binary::Sub)), &[x, y])) => {
                add(x, 1);
                add(y, if op == Binary::Add { 1 } else { -1 });
            }
            Some((Op::Binary(Binary::Mul), &[x, Value::Const(factor)])) => add(x, factor.word() as i32),
            Some((Op::Binary(Binary::Shl), &[x, Value::Const(count)])) => add(x, 1_i32.wrapping_shl(count.word())),
            _ => {
                let factor = line.terms.entry(reg).or_default();
                *factor = factor.wrapping_add(times);
            }
        }
    }
}

/// The accesses that can touch each word of an element. A word that is chosen at run time can be any.
fn by_word<'a>(accesses: &[&'a Inst]) -> Vec<Vec<&'a Inst>> {
    let mut words = BTreeMap::<_, Vec<_>>::new();
    for &inst in accesses {
        let Some(first) = inst.constant_word() else { return vec![accesses.to_vec()] };
        (first..first + inst.access_type().size()).for_each(|word| words.entry(word).or_default().push(inst));
    }
    words.into_values().collect()
}
