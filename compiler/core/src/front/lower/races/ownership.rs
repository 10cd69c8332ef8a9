//! Estimates from its index how many iterations of a `par` loop reach the place of a load or a store. `a[i]` belongs to
//! one iteration, `a[i / 2]` to several, and for `a[b[i]]` it is unknown.

use std::collections::BTreeMap;

use super::*;

/// An index is taken apart through this many instructions at most.
const DEPTH: u32 = 12;
/// The bit in [`LoopAnalysis::varying`] for values that change within an iteration. Each axis of the loop has a lower
/// bit.
const WITHIN: u64 = 1 << 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Owners {
    /// The index follows the loop's own, as `i`, `2 * i + 1` and `i * width + j` do.
    One,
    /// As [`Self::One`], but the loop also updates a neighbour's place, as with `a[i]` and `a[i + 1]`.
    Neighbours,
    /// The index comes from data, or from arithmetic that this analysis cannot follow.
    Unknown,
    /// The index ignores an axis of the loop, or is a quotient or a remainder of one.
    Several,
}

/// An element of a field or a `Global`, or the part of one that a varying index picks.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Cell {
    pub memory: Memory,
    /// The value numbers of the indices.
    coordinates: Vec<Value>,
}

/// The conditions under which an instruction runs.
#[derive(Clone, Default)]
pub struct Guards {
    pub conditions: Vec<Value>,
    /// Whether the conditions hold for only one value of an index of the loop, as `i == 0` does. They then *pin* the
    /// index.
    pub is_pinned: bool,
    /// Whether the other side of the innermost branch is pinned.
    is_other_pinned: bool,
}

/// An integer as a constant plus a multiple of each of some values. A factor of `None` is not known.
#[derive(Default)]
struct Affine {
    terms: BTreeMap<Reg, Option<i32>>,
    constant: i32,
}

/// What is known of the values in a loop's body.
pub struct LoopAnalysis<'a> {
    par: &'a Par,
    /// The operation and the operands of each pure instruction.
    definitions: FxHashMap<Reg, (Op, Vec<Value>)>,
    /// The value numbering: for each value, the first value that is computed in the same way.
    numbers: FxHashMap<Reg, Value>,
    /// The index of each element of a sparse field.
    sparse: FxHashMap<Value, Vec<Value>>,
    varying: Dependence,
    /// The results that nothing used before any update was made atomic.
    unused: FxHashSet<Reg>,
    /// For each `bool`, whether it pins an index of the loop when it is false, and whether it does when it is true.
    pins: FxHashMap<Reg, [bool; 2]>,
}

impl<'a> LoopAnalysis<'a> {
    pub fn of(body: &Block, par: &'a Par, sparse_indices: &FxHashMap<Value, Vec<Value>>) -> Self {
        let written = body.written();
        let axes = (1_u64 << par.indices.len()) - 1;
        let mut sources = FxHashMap::from_iter(body.params.iter().map(|&param| (param, axes)));
        let (mut definitions, mut numbers, mut first, mut sparse) =
            <(FxHashMap<_, _>, FxHashMap<_, _>, FxHashMap<_, _>, FxHashMap<_, _>)>::default();
        // A reference that a branch has chosen keeps each of its elements in a variable.
        let mut spilled = FxHashMap::default();
        body.walk(&mut |inst| {
            let is_element =
                |value: &Value| matches!(value.reg().and_then(|it| definitions.get(&it)), Some((Op::Locate(_), _)));
            if let (Op::Store(memory @ Memory::Local(_)), [_, word, value]) = (inst.op, &*inst.args) {
                spilled.entry((memory, *word)).and_modify(|it| *it = None).or_insert(Some(*value).filter(is_element));
            }
            let Some(&result) = inst.results.first() else { return };
            if let Op::Load(memory) = inst.op
                && let Some(&Some(element)) = spilled.get(&(memory, inst.args[1]))
            {
                numbers.insert(result, element);
            } else if inst.op.is_pure() || matches!(inst.op, Op::Load(memory) if !written.contains(&memory)) {
                let number = |&arg: &Value| arg.reg().and_then(|reg| numbers.get(&reg)).copied().unwrap_or(arg);
                let args = Vec::from_iter(inst.args.iter().map(number));
                // Each read of a sparse field searches anew, so only the index shows that two find the same element.
                let index = sparse_indices.get(&result.into());
                let key = index.map_or_else(|| args.clone(), |index| Vec::from_iter(index.iter().map(number)));
                numbers.insert(result, *first.entry((inst.op, result.ty, key)).or_insert(Value::from(result)));
                definitions.insert(result, (inst.op, args));
                sparse.extend(index.map(|index| (Value::from(result), index.clone())));
            } else if matches!(inst.op, Op::Atomic(..) | Op::Load(Memory::Buffer(_))) {
                sources.insert(result, axes | WITHIN);
            }
        });
        sources.extend((0..).zip(&par.indices).filter_map(|(axis, index)| Some((index.reg()?, 1 << axis))));
        let varying = Dependence::of(body, sources, WITHIN);
        let mut unused = FxHashSet::default();
        body.walk(&mut |inst| unused.extend(inst.results.iter().copied()));
        body.insts.iter().for_each(|inst| inst.uses(&mut |reg| _ = unused.remove(&reg)));
        let mut analysis = Self { par, definitions, numbers, sparse, varying, unused, pins: FxHashMap::default() };
        analysis.find_pins(body, &Guards::default(), &mut FxHashMap::default());
        analysis
    }

    /// The value number, which is the same for all values that are certainly equal.
    pub fn number(&self, value: Value) -> Value {
        value.reg().and_then(|reg| self.numbers.get(&reg)).copied().unwrap_or(value)
    }

    pub fn varies(&self, value: Value) -> bool {
        self.varying.of_value(value) != 0
    }

    pub fn is_sparse(&self, inst: &Inst) -> bool {
        self.sparse.contains_key(&inst.args[0])
    }

    /// Whether this is a store in the user's code, or an atomic sum of one word whose old value that code ignores.
    pub fn is_users(&self, inst: &Inst) -> bool {
        let memory = match inst.op {
            Op::Store(memory) => memory,
            Op::Atomic(Atomic::Add | Atomic::Xor, memory)
                if !inst.access_type().is_wide() && inst.results.iter().all(|old| self.unused.contains(old)) =>
            {
                memory
            }
            _ => return false,
        };
        self.par.stores.contains_key(&(memory, inst.args[0], inst.args[1]))
    }

    /// Whether the index of an access shows that several iterations reach its place.
    pub fn is_shared(&self, inst: &Inst) -> bool {
        self.cell(inst).is_some_and(|cell| self.owners(&cell) == Owners::Several)
    }

    /// Whether two accesses can touch the same word in one iteration.
    pub fn may_alias(&self, a: &Inst, b: &Inst) -> bool {
        let (Some(first), Some(second)) = (self.cell(a), self.cell(b)) else { return a.op.memory() == b.op.memory() };
        let differ = |(&a, &b): (&Value, &Value)| {
            let (a, b) = (self.affine(a), self.affine(b));
            a.constant != b.constant && a.terms == b.terms && a.terms.values().all(Option::is_some)
        };
        let words =
            |inst: &Inst| inst.constant_word().map_or(0..u32::MAX, |word| word..word + inst.access_type().size());
        let (a, b, alike) = (words(a), words(b), first.coordinates.len() == second.coordinates.len());
        first.memory == second.memory
            && a.start.max(b.start) < a.end.min(b.end)
            && !(alike && first.coordinates.iter().zip(&second.coordinates).any(differ))
    }

    /// The location of a write in the user's code.
    pub fn location(&self, store: &Inst) -> Location {
        self.par.stores[&(store.op.memory().expect("it is a store"), store.args[0], store.args[1])].clone()
    }

    /// The cell that an access to a buffer touches.
    pub fn cell(&self, inst: &Inst) -> Option<Cell> {
        let (memory @ Memory::Buffer(_), &[element, word, ..]) = (inst.op.memory()?, &*inst.args) else { return None };
        let mut coordinates = match (self.sparse.get(&element), self.definition(self.number(element))) {
            (Some(indices), _) => indices.clone(),
            (None, Some((Op::Locate(_), args))) => args[..args.len() / 2].to_vec(),
            _ => vec![element],
        };
        coordinates.extend(self.varies(word).then_some(word));
        Some(Cell { memory, coordinates: coordinates.into_iter().map(|value| self.number(value)).collect() })
    }

    fn definition(&self, value: Value) -> Option<(Op, &[Value])> {
        self.definitions.get(&value.reg()?).map(|(op, args)| (*op, &**args))
    }

    /// The places that the loop both loads and changes, other than those that belong to one iteration.
    pub fn updated_places(&self, body: &Block) -> Vec<StoredPlace> {
        let (mut loads, mut stores) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        body.walk(&mut |inst| match (inst.op, self.cell(inst)) {
            (Op::Load(_), Some(cell)) if !self.unused.contains(&inst.results[0]) => {
                loads.entry(cell).or_default().push(inst)
            }
            (_, Some(cell)) if self.is_users(inst) => stores.push((cell, inst)),
            _ => {}
        });
        let (mut places, mut positions) = (Vec::<StoredPlace>::new(), FxHashMap::default());
        for (cell, store) in stores {
            let (Some(loads), word) = (loads.get(&cell), self.number(store.args[1])) else { continue };
            let of_word = loads.iter().filter(|load| self.number(load.args[1]) == word);
            let own = Vec::from_iter(of_word.map(|load| load.results[0]));
            // Storing a whole struct puts most of its words back as they were.
            if matches!(store.op, Op::Store(_)) && own.iter().any(|&load| store.args[2] == load.into()) {
                continue;
            }
            let position = *positions.entry(cell.clone()).or_insert_with(|| {
                places.push(StoredPlace { owners: self.owners(&cell), cell, words: Vec::new(), loads: Vec::new() });
                places.len() - 1
            });
            let place = &mut places[position];
            if !place.words.contains(&word) {
                place.loads.extend(own.into_iter().map(|load| (load, place.words.len())));
                place.words.push(word);
            }
        }
        places.retain(|place| !place.loads.is_empty());
        let has_neighbour =
            |place: &StoredPlace| place.owners == Owners::One && places.iter().any(|it| self.are_neighbours(place, it));
        let neighbours = Vec::from_iter(places.iter().map(has_neighbour));
        for (place, _) in places.iter_mut().zip(neighbours).filter(|&(_, has)| has) {
            place.owners = Owners::Neighbours;
        }
        places.retain(|place| place.owners != Owners::One);
        places
    }

    fn owners(&self, cell: &Cell) -> Owners {
        let affines = Vec::from_iter(cell.coordinates.iter().map(|&value| self.affine(value)));
        let of_axis = |(axis, index): (usize, &Value)| {
            let is_unit = |factor: &Option<i32>| factor.is_some_and(|factor| factor.unsigned_abs() == 1);
            // An index such as `x + y` does not separate iterations, since other values of `x` and `y` have the same
            // sum.
            let separates = |affine: &Affine| {
                let units = affine.terms.iter().filter(|&(&term, factor)| is_unit(factor) && self.varies(term.into()));
                let own = index.reg().and_then(|index| affine.terms.get(&index));
                own.is_some_and(|own| !is_unit(own) || units.count() == 1)
            };
            let terms = affines.iter().flat_map(|affine| affine.terms.keys());
            let mut terms = Vec::from_iter(terms.filter(|&&term| self.varying.of_value(term.into()) >> axis & 1 == 1));
            terms.dedup();
            match *terms {
                _ if affines.iter().any(separates) => Owners::One,
                [] => Owners::Several,
                [&only] if self.is_many_to_one(only, *index) => Owners::Several,
                _ => Owners::Unknown,
            }
        };
        let all = Vec::from_iter(self.par.indices.iter().enumerate().map(of_axis));
        [Owners::Several, Owners::Unknown].into_iter().find(|owners| all.contains(owners)).unwrap_or(Owners::One)
    }

    /// Whether `term` is `index / c`, `index >> c`, `index % c` or `index & c`.
    fn is_many_to_one(&self, term: Reg, index: Value) -> bool {
        use Binary::*;
        let Some((Op::Binary(Div | Shr | Rem | And), &[dividend, Value::Const(_)])) = self.definition(term.into())
        else {
            return false;
        };
        let affine = self.affine(dividend);
        affine.constant == 0 && affine.terms.into_iter().eq(index.reg().map(|index| (index, Some(1))))
    }

    /// Whether one iteration's `a` is another's `b`.
    fn are_neighbours(&self, a: &StoredPlace, b: &StoredPlace) -> bool {
        let is_step = |(&a, &b): (&Value, &Value)| {
            let (a, b) = (self.affine(a), self.affine(b));
            let mut factors = self.par.indices.iter().filter_map(|index| *a.terms.get(&index.reg()?)?);
            let distance = a.constant.wrapping_sub(b.constant);
            a.terms == b.terms && (distance == 0 || factors.any(|factor| distance.checked_rem(factor) == Some(0)))
        };
        a.cell != b.cell
            && (a.cell.memory, a.cell.coordinates.len()) == (b.cell.memory, b.cell.coordinates.len())
            && a.words.iter().any(|word| b.words.contains(word))
            && a.cell.coordinates.iter().zip(&b.cell.coordinates).all(is_step)
    }

    fn affine(&self, value: Value) -> Affine {
        let mut affine = Affine::default();
        self.add(&mut affine, self.number(value), Some(1), DEPTH);
        affine.terms.retain(|_, factor| *factor != Some(0));
        affine
    }

    fn add(&self, affine: &mut Affine, value: Value, times: Option<i32>, depth: u32) {
        let Some(reg) = value.reg() else {
            let constant = value.constant().map_or(0, |constant| constant.bits as i32);
            return affine.constant = affine.constant.wrapping_add(constant.wrapping_mul(times.unwrap_or(0)));
        };
        let is_opaque = depth == 0 || self.par.indices.contains(&value);
        let definition = self.definition(value).filter(|(_, args)| !is_opaque && args[0].ty().is_integer());
        let mut add = |value, factor: Option<i32>| {
            self.add(affine, value, times.zip(factor).map(|(a, b)| a.wrapping_mul(b)), depth - 1);
        };
        match definition {
            Some((Op::Bitcast, &[x])) => add(x, Some(1)),
            Some((Op::Binary(op @ (Binary::Add | Binary::Sub)), &[x, y])) => {
                add(x, Some(1));
                add(y, Some(if op == Binary::Add { 1 } else { -1 }));
            }
            Some((Op::Binary(Binary::Mul), &[x, Value::Const(factor)])) => add(x, Some(factor.bits as i32)),
            Some((Op::Binary(Binary::Shl), &[x, Value::Const(count)])) => {
                add(x, Some(1_i32.wrapping_shl(count.bits as u32)))
            }
            Some((Op::Binary(Binary::Mul), &[x, y] | &[y, x])) if self.varies(x) && !self.varies(y) => add(x, None),
            _ => {
                let factor = affine.terms.entry(reg).or_insert(Some(0));
                *factor = factor.zip(times).map(|(a, b)| a.wrapping_add(b));
            }
        }
    }

    /// Visits each instruction with the conditions under which it runs.
    pub fn walk(&self, body: &Block, visit: &mut impl FnMut(&Inst, &Guards)) {
        self.walk_under(body, &Guards::default(), visit);
    }

    fn walk_under(&self, block: &Block, guards: &Guards, visit: &mut impl FnMut(&Inst, &Guards)) {
        for inst in &block.insts {
            visit(inst, guards);
            for (side, inner) in inst.blocks.iter().enumerate() {
                self.walk_under(inner, &self.inside(guards, inst, side), visit);
            }
        }
    }

    /// The guards of one of an instruction's blocks.
    fn inside(&self, outer: &Guards, inst: &Inst, side: usize) -> Guards {
        let mut guards = outer.clone();
        if inst.op == Op::If {
            let pins = self.pins_of(inst.args[0]);
            guards.conditions.push(inst.args[0]);
            (guards.is_pinned, guards.is_other_pinned) = (outer.is_pinned || pins[1 - side], pins[side]);
        }
        guards
    }

    fn pins_of(&self, value: Value) -> [bool; 2] {
        value.reg().and_then(|reg| self.pins.get(&reg)).copied().unwrap_or_default()
    }

    /// Follows tests such as `i == 0`, also through the variables of `&&` and `continue`.
    fn find_pins(&mut self, block: &Block, guards: &Guards, locals: &mut FxHashMap<LocalId, [bool; 2]>) {
        for inst in &block.insts {
            let pins = match (inst.op, &*inst.args) {
                (Op::Binary(op @ (Binary::Eq | Binary::Ne)), &[a, b]) if a.ty().is_integer() => {
                    let is_index = |value| {
                        let mut varying = Vec::from_iter(self.affine(value).terms.into_keys().map(Value::from));
                        varying.retain(|&term| self.varies(term));
                        !varying.is_empty() && varying.iter().all(|term| self.par.indices.contains(term))
                    };
                    let pins = !self.varies(b) && is_index(a) || !self.varies(a) && is_index(b);
                    [pins && op == Binary::Ne, pins && op == Binary::Eq]
                }
                (Op::Unary(Unary::Not), &[x]) => [self.pins_of(x)[1], self.pins_of(x)[0]],
                (Op::Binary(Binary::And), &[a, b]) => [false, self.pins_of(a)[1] || self.pins_of(b)[1]],
                (Op::Binary(Binary::Or), &[a, b]) => [self.pins_of(a)[0] || self.pins_of(b)[0], false],
                (Op::Load(Memory::Local(local)), _) => locals.get(&local).copied().unwrap_or_default(),
                (Op::Store(Memory::Local(local)), &[.., value])
                    if value.ty() == Type::Bool && value != false.into() =>
                {
                    let ([if_false, if_true], known) = (self.pins_of(value), locals.entry(local).or_default());
                    known[0] |= if_false || guards.is_other_pinned && value == true.into();
                    known[1] |= if_true || guards.is_pinned;
                    [false; 2]
                }
                _ => [false; 2],
            };
            self.pins.extend(inst.results.first().filter(|_| pins != [false; 2]).map(|&result| (result, pins)));
            for (side, inner) in inst.blocks.iter().enumerate() {
                self.find_pins(inner, &self.inside(guards, inst, side), locals);
            }
        }
    }
}
