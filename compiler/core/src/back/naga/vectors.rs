//! Buffers that are bound as vectors, so that adjacent words of an element move in one access.

use naga::{Expression, TypeInner};
use rustc_hash::FxHashMap;

use super::memory::Storage;
use super::{Expr, Writer};
use crate::ir::{Arithmetic, Binary, Block, BufferId, Inst, Memory, Op, Value};
use crate::{Buffer, Members, Role};

/// Identifies one vector of a buffer, by its element and its place in that element.
type Key = (BufferId, Value, u32);

/// The vectors of the stretch of code being written.
#[derive(Default)]
pub struct Vectors {
    loaded: FxHashMap<Key, Expr>,
    /// The vectors of which only some words have been stored so far.
    stored: FxHashMap<Key, Vec<Option<Expr>>>,
}

impl Vectors {
    /// Forgets the loaded vectors, as is needed where a block starts or ends.
    pub fn forget_loads(&mut self) {
        self.loaded.clear();
    }
}

/// Decides how many words each access to a buffer moves: four, two or one.
pub fn lanes(id: BufferId, buffer: &Buffer, accesses: &[&Inst], body: &Block) -> u32 {
    let is_plain = |inst: &&Inst| {
        !matches!(inst.op, Op::Atomic(..)) && inst.constant_word().is_some_and(|word| word < buffer.element_words)
    };
    let has_whole_elements = buffer.role == Role::Argument && buffer.layout.members == Members::Structs;
    if !has_whole_elements || buffer.word_bytes < 4 || !accesses.iter().all(is_plain) {
        return 1;
    }
    let suits =
        |&lanes: &u32| buffer.element_words.is_multiple_of(lanes) && stores_whole(body, Memory::Buffer(id), lanes);
    [4, 2].into_iter().find(suits).unwrap_or(1)
}

/// Whether each store can be delayed until the rest of its vector is stored. That is needed because a shader's store to
/// a part of a vector may write all of it.
fn stores_whole(block: &Block, memory: Memory, lanes: u32) -> bool {
    // This maps each word whose store is delayed to its element.
    let mut waiting = FxHashMap::<u32, Value>::default();
    for inst in &block.insts {
        let is_inside = || inst.any(&|inst| inst.op.memory() == Some(memory));
        if inst.op.memory() != Some(memory) {
            if !waiting.is_empty() && is_inside() || !inst.blocks.iter().all(|inner| stores_whole(inner, memory, lanes))
            {
                return false;
            }
            continue;
        }
        let (element, word) = (inst.args[0], inst.constant_word().expect("checked by the caller"));
        let vector = word - word % lanes..word - word % lanes + lanes;
        if waiting.contains_key(&word) {
            return false;
        }
        if inst.op == Op::Store(memory) {
            waiting.insert(word, element);
            if vector.clone().all(|word| waiting.get(&word) == Some(&element)) {
                waiting.retain(|word, _| !vector.contains(word));
            }
        }
    }
    waiting.is_empty()
}

impl Writer<'_> {
    pub(super) fn vector_access(&mut self, inst: &Inst, buffer: BufferId, storage: Storage) {
        let (word, ty) = (inst.constant_word().expect("vectors have constant words"), inst.access_type());
        let (key, lane) = ((buffer, inst.args[0], word / storage.lanes), (word % storage.lanes) as usize);
        if inst.op.written().is_none() {
            if !self.vectors.loaded.contains_key(&key) {
                let pointer = self.vector_pointer(inst, key, storage);
                self.vectors.loaded.insert(key, self.code.load(pointer));
            }
            let word = self.code.member(self.vectors.loaded[&key], lane);
            let value = self.code.decode(word, storage.word, ty);
            return self.define(&inst.results, [value]);
        }
        let value = self.value(inst.args[2]);
        let words = self.vectors.stored.entry(key).or_insert_with(|| vec![None; storage.lanes as usize]);
        words[lane] = Some(self.code.decode(value, ty, storage.word));
        if let Some(components) = words.iter().copied().collect::<Option<Vec<_>>>() {
            self.vectors.stored.remove(&key);
            self.vectors.loaded.retain(|&(other, ..), _| other != buffer);
            self.unless_faulted(|s| {
                let ty = s.code.ty(item(super::code::scalar(storage.word), storage.lanes));
                let (vector, pointer) =
                    (s.code.expr(Expression::Compose { ty, components }), s.vector_pointer(inst, key, storage));
                s.code.store(pointer, vector);
            });
        }
    }

    fn vector_pointer(&mut self, inst: &Inst, (_, element, place): Key, storage: Storage) -> Expr {
        let element = self.value(element);
        let first = self.code.with(Binary::Shr, element, storage.lanes.ilog2());
        let index = self.code.with(Binary::Add, first, place);
        self.item_pointer(inst, storage, index)
    }
}

/// The type of `lanes` words.
pub fn item(scalar: naga::Scalar, lanes: u32) -> TypeInner {
    match lanes {
        1 => TypeInner::Scalar(scalar),
        2 => TypeInner::Vector { size: naga::VectorSize::Bi, scalar },
        _ => TypeInner::Vector { size: naga::VectorSize::Quad, scalar },
    }
}
