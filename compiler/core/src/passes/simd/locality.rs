//! Lets a task run its iterations in the order of the data that they look up.
//!
//! In a search for neighbours, each particle finds its cell in a table, and loops over that cell's members:
//!
//! ```text
//! for i in par(particles) { for slot in 0..count[cell_of(i)] { .. particles[members[..]] .. } }
//! ```
//!
//! If the particles are in no order, each lane misses the cache and runs another number of rounds. The iterations of a
//! `par` loop may run in any order, so the caller can sort them by a *key*, which is the address of `count[cell_of(i)]`.
//! Neighbouring lanes then search the same cells, and `unique.rs` lets them do that together. Whether that pays depends on the data, so the caller times both ways.

use rustc_hash::{FxHashMap, FxHashSet};

use super::unique::by_unique_places;
use crate::Task;
use crate::analysis::simd::shapes::Shapes;
use crate::ir::*;
use crate::passes::verified;

/// A longer task is not worth the time to compile it twice.
const LONGEST: usize = 2048;
/// The most searches in one task whose rounds the lanes share.
const MOST_SEARCHES: usize = 32;

pub struct Locality {
    /// Stores each iteration's key in the order's buffer, and cannot fault. After the task's own values it takes the
    /// length in words of each buffer in `lengths`.
    pub keys: Task,
    /// The task, whose iteration `j` is the one that word `j` of the order's buffer names.
    pub sorted: Task,
    /// The buffer that the keys are addresses in.
    pub table: BufferId,
    pub lengths: Vec<BufferId>,
}

/// Whether the rounds of a loop in the task depend on a lookup at a place that its data chooses.
pub fn searches(task: &Task, lanes: usize) -> bool {
    let function = &task.function;
    function.body.any(&Inst::is_loop)
        && !FirstRound::of(function).searches(function, &Shapes::of(task, lanes)).is_empty()
}

/// Gives `None` unless the task [searches]. `order` is the id for one more buffer.
pub fn locality(task: &Task, shapes: &Shapes, order: BufferId) -> Option<Locality> {
    (task.rank == 1 && task.function.body.size() <= LONGEST).then_some(())?;
    let first = FirstRound::of(&task.function);
    let &(_, lookup) = first.searches(&task.function, shapes).first()?;
    let (keys, lengths) = first.keys(&task.function, lookup, order)?;
    let Op::Load(Memory::Buffer(table)) = lookup.op else { unreachable!("it is a gather") };

    let (mut body, place) = (task.function.body.clone(), Reg { id: task.function.regs, ty: Type::U32 });
    let index = std::mem::replace(&mut body.params[0], place);
    body.insts
        .insert(0, Inst::new(Op::Load(Memory::Buffer(order)), &[place.into(), 0_u32.into()], &[index], Vec::new()));
    let sorted = Task { function: Function::new(place.id + 1, task.function.locals.clone(), body), ..*task };
    let share_one = |task: &Task| {
        let shapes = Shapes::of(task, shapes.lanes);
        let searches = FirstRound::of(&task.function).searches(&task.function, &shapes);
        searches.iter().take(MOST_SEARCHES).find_map(|(search, _)| by_unique_places(task, &shapes, search))
    };
    let sorted = std::iter::successors(share_one(&sorted), share_one).take(MOST_SEARCHES).last()?;
    let sorted = Task { function: verified("locality", sorted.function), ..sorted };
    Some(Locality { keys: Task::new(1, keys), sorted, table, lengths })
}

/// Follows values back to their sources, as they are in the first round of every loop.
struct FirstRound<'a> {
    definitions: Vec<Option<&'a Inst>>,
    /// The first value of each loop's carried registers.
    initial: FxHashMap<Reg, Value>,
}

impl<'a> FirstRound<'a> {
    fn of(function: &'a Function) -> Self {
        let loops = function.body.filter(Inst::is_loop);
        let initial =
            loops.iter().flat_map(|inst| inst.blocks[0].params.iter().copied().zip(inst.args.iter().copied()));
        Self { definitions: function.definitions(), initial: initial.collect() }
    }

    /// Finds the loops that gather, each with the gather before it that decides its rounds.
    fn searches(&self, function: &'a Function, shapes: &Shapes) -> Vec<(&'a Inst, &'a Inst)> {
        let gathers = |inst: &Inst| inst.is_loop() && shapes.diverges(inst) && inst.any(&|inst| shapes.is_gather(inst));
        let with_lookup = |search: &'a Inst| {
            let is_lookup = |inst: &Inst| shapes.is_gather(inst) && !search.any(&|inner| inner.id == inst.id);
            Some((search, self.source(search.blocks[0].yields[0], &is_lookup, &mut FxHashSet::default())?))
        };
        function.body.filter(gathers).into_iter().filter_map(with_lookup).collect()
    }

    /// Finds an instruction that passes `test`, and that `value` follows from by arithmetic alone.
    fn source(&self, value: Value, test: &impl Fn(&Inst) -> bool, seen: &mut FxHashSet<Reg>) -> Option<&'a Inst> {
        let reg = value.reg().filter(|&reg| seen.insert(reg))?;
        match self.definitions[reg.index()] {
            None => self.source(*self.initial.get(&reg)?, test, seen),
            Some(inst) if inst.op.is_pure() => inst.args.iter().find_map(|&arg| self.source(arg, test, seen)),
            Some(inst) => test(inst).then_some(inst),
        }
    }

    /// Makes the function of [`Locality::keys`], and gives the buffers that it loads from.
    fn keys(&self, function: &Function, lookup: &Inst, order: BufferId) -> Option<(Function, Vec<BufferId>)> {
        let (mut r, mut lengths) = (Rewriter::new(function, ()), Vec::new());
        r.params(&function.body.params);
        let key = self.address(&mut r, lookup, &mut lengths)?;
        r.b.store(Memory::Buffer(order), r.value(function.body.params[0].into()), 0_u32.into(), key);
        // A key that follows from the index alone is in some order already.
        (!lengths.is_empty()).then(|| (r.b.finish(Vec::new()), lengths.into_iter().map(|(buffer, _)| buffer).collect()))
    }

    fn address(&self, r: &mut Rewriter<()>, load: &Inst, lengths: &mut Vec<(BufferId, Value)>) -> Option<Value> {
        let (element, word) = (self.emit(r, load.args[0], lengths)?, self.emit(r, load.args[1], lengths)?);
        Some(r.b.binary(Binary::Add, element, word))
    }

    /// Emits the code for a value, without the branches and checks that guard it. Its loads are clamped instead, to the
    /// first word of their buffer's padding.
    fn emit(&self, r: &mut Rewriter<()>, value: Value, lengths: &mut Vec<(BufferId, Value)>) -> Option<Value> {
        let (None, Some(reg)) = (r.lookup(value), value.reg()) else { return r.lookup(value) };
        let found = match self.definitions[reg.index()] {
            None => self.emit(r, *self.initial.get(&reg)?, lengths)?,
            Some(inst @ &Inst { op: Op::Load(memory @ Memory::Buffer(buffer)), .. }) => {
                let address = self.address(r, inst, lengths)?;
                let known = lengths.iter().find(|&&(other, _)| other == buffer).map(|&(_, length)| length);
                let length = known.unwrap_or_else(|| r.b.param(Type::U32));
                lengths.extend(known.is_none().then_some((buffer, length)));
                let clamped = r.b.binary(Binary::Min, address, length);
                r.b.load(memory, clamped, 0_u32.into(), reg.ty)
            }
            Some(inst) => {
                let operands = inst.op.is_pure().then_some(&inst.args)?;
                let args = operands.iter().map(|&arg| self.emit(r, arg, lengths)).collect::<Option<Vec<_>>>()?;
                r.b.pure(inst.op, reg.ty, &args)
            }
        };
        r.bind(&[reg], &[found]);
        Some(found)
    }
}
