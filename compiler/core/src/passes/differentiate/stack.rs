//! The stack, on which saving sweeps leave their records for adjoint sweeps. A buffer of zeros is an empty stack.
//!
//! Its first word counts the words in use, and its second has the address of the last launch's record. Records that are
//! made one at a time form a list: each ends with the address of the one before. The records of a `par` loop lie together, as one
//! array for each of their words.

use rustc_hash::FxHashMap;

use super::interface::{Added, Interface};
use super::plan::{Saved, Words};
use crate::ir::Binary::*;
use crate::ir::*;
use crate::program::Lowered;
use crate::{Location, Members, Site};

/// The message of the fault with which a saving sweep ends when it has no room.
pub const STACK_IS_FULL: &str = "the values that its gradient needs do not fit in the tape's budget";

/// The faults that derived kernels have, in the order of [`sites`].
#[derive(Clone, Copy)]
pub enum Fault {
    Full,
    UnequalSwap,
    Index,
}

/// The sites that derived kernels have after those of the original.
pub fn sites(location: &Location) -> [Site; 3] {
    let unequal = "it swaps fields of different sizes, and has no gradient then; swap them on the host";
    let index = "an index that depends on rounding was out of range when it was computed again for the gradient";
    [STACK_IS_FULL, unequal, index].map(|text| Site {
        location: location.clone(),
        text: vec![text.into()],
        holes: Vec::new(),
    })
}

const USED: u32 = 0;
const LAST: u32 = 1;
const HEADER: u32 = 2;

/// Where the words of a record are. One that is alone has no indices.
#[derive(Clone)]
pub struct Record {
    pub address: Value,
    pub indices: Vec<Value>,
    pub extents: Vec<Value>,
}

impl Record {
    pub fn at(address: Value) -> Self {
        Self { address, indices: Vec::new(), extents: Vec::new() }
    }
}

/// Emits the accesses to the stack.
pub struct Stack<'a> {
    source: &'a Lowered,
    field: Added,
    sizes: Vec<Value>,
    slots: &'a FxHashMap<Saved, u32>,
    /// The record of the code that is being emitted.
    pub record: Record,
}

impl<'a> Stack<'a> {
    pub fn new(source: &'a Lowered, interface: &Interface, slots: &'a FxHashMap<Saved, u32>) -> Self {
        let (field, sizes) = (interface.stack.expect("reverse mode has one"), interface.sizes.clone());
        Self { source, field, sizes, slots, record: Record::at(0_u32.into()) }
    }

    pub fn check(&self, b: &mut Builder, fault: Fault, condition: Value) {
        b.check(self.source.sites.len() as u32 + fault as u32, condition, &[]);
    }

    /// The number of stored elements of an argument buffer.
    pub fn size(&self, buffer: BufferId) -> Value {
        self.sizes[buffer.index()]
    }

    /// The element that holds a word of a record. Its indices show later passes that no other iteration has it.
    fn locate(&self, b: &mut Builder, record: &Record, slot: u32) -> Value {
        let mut indices = [&[slot.into()], &*record.indices].concat();
        let last = indices.last_mut().expect("it has the slot");
        *last = b.binary(Add, *last, record.address);
        b.pure(Op::Locate(self.field.buffer), Type::U32, &[&*indices, &[self.field.len], &record.extents].concat())
    }

    pub fn write(&self, b: &mut Builder, record: &Record, slot: u32, value: Value) {
        for (slot, word) in (slot..).zip(b.words(&[value])) {
            let element = self.locate(b, record, slot);
            b.store(self.field.memory(), element, 0_u32.into(), word);
        }
    }

    pub fn read(&self, b: &mut Builder, record: &Record, slot: u32, ty: Type) -> Value {
        if ty.is_wide() {
            let words = [slot, slot + 1].map(|slot| self.read(b, record, slot, Type::U32));
            return b.join(words, ty);
        }
        let element = self.locate(b, record, slot);
        b.load(self.field.memory(), element, 0_u32.into(), ty)
    }

    /// Puts `value` in the current record, if the plan saves `thing`.
    pub fn save(&self, b: &mut Builder, thing: Saved, value: Value) {
        self.slots.get(&thing).inspect(|&&slot| self.write(b, &self.record, slot, value));
    }

    /// Reads `thing` from the current record, if the plan saves it.
    pub fn fetch(&self, b: &mut Builder, thing: Saved) -> Option<Value> {
        let ty = if let Saved::Value(reg) = thing { reg.ty } else { Type::U32 };
        self.slots.get(&thing).map(|&slot| self.read(b, &self.record, slot, ty))
    }

    /// Reserves `count` records of `width` words, and gives their address. `is_shared` says whether other iterations
    /// may do the same meanwhile.
    pub fn allocate(&self, b: &mut Builder, count: Value, width: u32, is_shared: bool) -> Value {
        let (memory, words) = (self.field.memory(), b.binary(Mul, count, width));
        let args = vec![self.field.locate(b, USED), 0_u32.into(), words];
        let used = if is_shared { b.fetching(Atomic::Add, memory, args) } else { b.modify(Atomic::Add, memory, &args) };
        let capacity = b.binary(Sub, self.field.len, HEADER);
        let taken = b.binary(Min, used, capacity);
        let left = b.binary(Sub, capacity, taken);
        let room = b.binary(Div, left, width);
        let fits = b.binary(Le, count, room);
        self.check(b, Fault::Full, fits);
        b.binary(Add, used, HEADER)
    }

    /// Reserves a record of `width` words that comes after `previous` in a list, and makes it the current one.
    pub fn push(&mut self, b: &mut Builder, width: u32, previous: Value, is_shared: bool) -> Value {
        self.record = Record::at(self.allocate(b, 1_u32.into(), width + 1, is_shared));
        self.write(b, &self.record, width, previous);
        self.record.address
    }

    /// Makes the record at `address` the current one, and gives the address of the one before it.
    pub fn pop(&mut self, b: &mut Builder, width: u32, address: Value) -> Value {
        self.record = Record::at(address);
        self.read(b, &self.record, width, Type::U32)
    }

    pub fn push_launch(&mut self, b: &mut Builder, width: u32) {
        let header = Record::at(0_u32.into());
        let previous = self.read(b, &header, LAST, Type::U32);
        let address = self.push(b, width, previous, false);
        self.write(b, &header, LAST, address);
    }

    /// Frees all that the last launch has pushed. It stays readable, since an adjoint sweep pushes nothing.
    pub fn pop_launch(&mut self, b: &mut Builder, width: u32) {
        let header = Record::at(0_u32.into());
        let address = self.read(b, &header, LAST, Type::U32);
        let (previous, used) = (self.pop(b, width, address), b.binary(Sub, address, HEADER));
        self.write(b, &header, LAST, previous);
        self.write(b, &header, USED, used);
    }

    /// Copies some words of every stored element of `buffer` to the records at `address`, or back from there.
    pub fn transfer(&self, b: &mut Builder, buffer: BufferId, words: &Words, address: Value, is_saving: bool) {
        let (memory, size) = (Memory::Buffer(buffer), self.size(buffer));
        let has_stride = self.source.buffers[buffer.index()].layout.members == Members::Arrays;
        b.forget_all();
        let record = Record { address, indices: b.open_par(&[size]), extents: vec![size] };
        let element = b.pure(Op::Locate(buffer), Type::U32, &[record.indices[0], size]);
        for (slot, &(word, ty)) in (0..).zip(words) {
            let word = if has_stride { b.binary(Mul, size, word) } else { word.into() };
            if is_saving {
                let value = b.load(memory, element, word, ty);
                self.write(b, &record, slot, value);
            } else {
                let value = self.read(b, &record, slot, ty);
                b.store(memory, element, word, value);
            }
        }
        b.close_par(Op::Par, vec![size]);
    }
}
