//! Runs a search once for each distinct place that the lanes of a vector start it from.
//!
//! Particles of one cell visit the same neighbours. If those lanes run together and the others wait, the cell is the same
//! in all active lanes. The search's counters and addresses are then scalars, and it needs no gathers:
//!
//! ```text
//! search(cell)     ->     while !done { first = first_lane(cell); if cell == first { search(first); done = true } }
//! ```
//!
//! This edits the function in place and not through the builder, so floats are fused as before, and give the same bits.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Task;
use crate::analysis::Taint;
use crate::analysis::simd::shapes::{Shapes, UNIFORM};
use crate::ir::*;

/// Makes the rounds of the loop `search` the same in all lanes, if it can. It repeats the largest nest around that loop
/// for which this works.
pub fn by_unique_places(task: &Task, shapes: &Shapes, search: &Inst) -> Option<Task> {
    let bounds = search.counters().first().map_or(vec![search.blocks[0].yields[0]], |it| vec![it.count, it.limit]);
    // What a lane gathers by its own variables stays a gather, and would only run more often with fewer lanes.
    let own = Taint::new(&[]).spread(&task.function.body, |own, inst| {
        matches!(inst.op, Op::Load(Memory::Local(_))) || own.has_any(&inst.args)
    });
    let nests = task.function.body.filter(|inst| {
        inst.is_loop()
            && inst.any(&|inner| inner.id == search.id)
            && !inst.any(&|inner| shapes.is_gather(inner) && own.has_any(&inner.args))
    });
    nests.into_iter().find_map(|nest| {
        let invariant = invariant_in(nest);
        let places = places(nest, &invariant, &bounds, shapes);
        let task = Task { function: repeated(&task.function, nest.id, &invariant, &places), ..*task };
        let after = Shapes::of(&task, shapes.lanes);
        // A bound that is one of the places has been replaced by the first lane's.
        let is_shared =
            |bound: &Value| after.get(*bound) == UNIFORM || bound.reg().is_some_and(|reg| places.contains(&reg));
        (!places.is_empty() && bounds.iter().all(is_shared)).then_some(task)
    })
}

/// The results of the pure instructions in a nest that are the same in all its rounds.
fn invariant_in(nest: &Inst) -> FxHashSet<Reg> {
    let (inner, mut invariant) = (nest.defined_within(), FxHashSet::default());
    nest.walk(&mut |inst| {
        let mut operands = inst.args.iter().filter_map(|arg| arg.reg());
        if inst.op.is_pure() && operands.all(|reg| !inner.contains(&reg) || invariant.contains(&reg)) {
            invariant.insert(inst.results[0]);
        }
    });
    invariant
}

/// The integers that `bounds` follow from, and that differ between lanes but not between the rounds of the nest.
fn places(nest: &Inst, invariant: &FxHashSet<Reg>, bounds: &[Value], shapes: &Shapes) -> Vec<Reg> {
    let mut sources = FxHashMap::<Reg, Vec<Value>>::default();
    nest.walk(&mut |inst| {
        inst.flows().for_each(|(reg, value)| sources.entry(reg).or_default().push(value));
        let operands = if inst.is_loop() { &inst.blocks[0].yields[..1] } else { &inst.args };
        inst.results.iter().for_each(|&reg| sources.entry(reg).or_default().extend(operands));
    });
    let (mut pending, mut seen, mut places) = (bounds.to_vec(), FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        let Some(reg) = value.reg().filter(|&reg| shapes.get(reg) != UNIFORM && !reg.ty.is_float() && seen.insert(reg))
        else {
            continue;
        };
        match sources.get(&reg).filter(|_| !invariant.contains(&reg)) {
            Some(values) => pending.extend(values),
            None => places.extend(matches!(reg.ty, Type::I32 | Type::U32).then_some(reg)),
        }
    }
    places
}

/// Copies a function, with one nest repeated for each distinct value of `places`.
fn repeated(function: &Function, nest: InstId, invariant: &FxHashSet<Reg>, places: &[Reg]) -> Function {
    let (mut body, mut regs) = (function.body.clone(), function.regs);
    let mut new = |ty| {
        regs += 1;
        Reg { id: regs - 1, ty }
    };
    each_block(&mut body, &mut |block| {
        let Some(position) = block.insts.iter().position(|inst| inst.id == nest) else { return };
        let mut nest = block.insts.remove(position);
        let is_invariant = |inst: &Inst| inst.results.first().is_some_and(|reg| invariant.contains(reg));
        let mut before = Vec::new();
        nest.walk(&mut |inst| before.extend(is_invariant(inst).then(|| inst.clone())));
        nest.blocks
            .iter_mut()
            .for_each(|inner| each_block(inner, &mut |inner| inner.insts.retain(|it| !is_invariant(it))));
        before.push(for_each_unique(nest, places, &mut new));
        block.insts.splice(position..position, before);
    });
    Function::new(regs, function.locals.clone(), body)
}

/// Makes the loop around a nest. `new` makes a register.
fn for_each_unique(mut nest: Inst, places: &[Reg], new: &mut impl FnMut(Type) -> Reg) -> Inst {
    let values = |regs: &[Reg]| Vec::from_iter(regs.iter().map(|&reg| Value::from(reg)));
    let [carried, inner, chosen] = [(); 3].map(|()| Vec::from_iter(nest.results.iter().map(|reg| new(reg.ty))));
    let (is_waiting, mut insts) = (new(Type::Bool), Vec::new());
    let mut emit = |op, ty, args: &[Value]| {
        let result = new(ty);
        insts.push(Inst::new(op, args, &[result], Vec::new()));
        Value::from(result)
    };
    let (mut firsts, mut is_same) = (FxHashMap::default(), Value::from(true));
    for &place in places {
        let first = *firsts.entry(Value::from(place)).or_insert(emit(Op::FirstLane, place.ty, &[place.into()]));
        let is_equal = emit(Op::Binary(Binary::Eq), Type::Bool, &[place.into(), first]);
        is_same = emit(Op::Binary(Binary::And), Type::Bool, &[is_same, is_equal]);
    }
    let still_waits = emit(Op::Unary(Unary::Not), Type::Bool, &[is_same]);

    let results = std::mem::replace(&mut nest.results, inner.iter().copied().collect());
    let mut then = Block { insts: vec![nest], yields: values(&inner), ..Block::default() };
    each_block(&mut then, &mut |block| {
        let counters = block.counters.iter_mut().flat_map(|it| [&mut it.first, &mut it.limit]);
        for value in block.insts.iter_mut().flat_map(|inst| &mut inst.args).chain(&mut block.yields).chain(counters) {
            *value = firsts.get(value).copied().unwrap_or(*value);
        }
    });
    insts.push(Inst::new(
        Op::If,
        &[is_same],
        &chosen,
        vec![then, Block { yields: values(&carried), ..Block::default() }],
    ));
    let params = [&[is_waiting], &carried[..]].concat();
    let head = Block { yields: values(&params), params, ..Block::default() };
    let body = Block { insts, yields: [vec![still_waits], values(&chosen)].concat(), ..Block::default() };
    let initial = Vec::from_iter([true.into()].into_iter().chain(results.iter().map(|reg| reg.ty.zero())));
    Inst::new(Op::Loop, &initial, &results, vec![head, body])
}

/// Visits a block and all inside it, the innermost first.
fn each_block(block: &mut Block, visit: &mut impl FnMut(&mut Block)) {
    block.insts.iter_mut().flat_map(|inst| &mut inst.blocks).for_each(|inner| each_block(inner, visit));
    visit(block);
}
