//! Binds buffers, and emits the loads, stores and atomics on them and on variables.

use naga::{AtomicFunction, BinaryOperator, Expression, GlobalVariable, Handle, TypeInner};

use super::code::scalar;
use super::{Binding, Code, Expr, Options, Writer, vectors, wide};
use crate::ir::{Arithmetic, Atomic, Binary, BufferId, Inst, LocalId, Memory, Op, Type, buffer_accesses};
use crate::{Buffer, Program};

/// A buffer's binding. naga gives all its words one type.
#[derive(Clone, Copy)]
pub struct Storage {
    pub global: Handle<GlobalVariable>,
    /// The type of the binding's scalars. A `u64` holds two words of the buffer.
    pub word: Type,
    /// The number of words in each of the binding's vectors, or one.
    pub lanes: u32,
    /// The buffer's first word in the binding, if that is a pack.
    pub start: Option<Expr>,
    /// A second binding of the buffer, as floats, for the sums into an element that has other types too.
    pub floats: Option<Handle<GlobalVariable>>,
}

/// How a task uses one buffer.
#[derive(Clone, Copy)]
pub struct Use {
    /// The buffer.
    pub buffer: BufferId,
    /// Whether the task writes it.
    pub is_written: bool,
    /// Whether it can share a binding with others. One with 64-bit atomics needs a type of its own.
    pub can_be_packed: bool,
}

/// The most storage bindings that a shader needs beside those of its buffers: for faults, and for the size of the next dispatch.
const OTHER_BINDINGS: usize = 2;

/// The buffers that a task uses, and how many storage bindings its shader has for them.
pub fn uses(program: &Program, index: usize, options: Options) -> (Vec<Use>, usize) {
    let of = |(buffer, accesses): (_, Vec<&Inst>)| Use {
        buffer,
        is_written: writes(&accesses),
        can_be_packed: !wide::needs_pairs(&accesses),
    };
    let sizes_next = program.tasks.get(index + 1).is_some_and(|next| next.grid.is_some());
    let accesses = buffer_accesses(&program.tasks[index].function.body);
    let others = OTHER_BINDINGS - usize::from(!sizes_next);
    (accesses.into_iter().map(of).collect(), options.storage_bindings.saturating_sub(others))
}

/// Whether a buffer can be bound a second time, so that its float sums need no compare-exchange loops although it has integers too.
/// A driver may take two bindings for separate memory, so nothing else may touch the words of those sums.
fn has_floats_apart(accesses: &[&Inst], options: Options) -> bool {
    let (floats, others): (Vec<&Inst>, Vec<&Inst>) = accesses.iter().partition(|inst| inst.access_type() == Type::F32);
    let is_sum = |inst: &&Inst| matches!(inst.op, Op::Atomic(Atomic::Add, _)) && inst.results.is_empty();
    options.float_atomics
        && !floats.is_empty()
        && !others.is_empty()
        && floats.iter().all(is_sum)
        && !wide::needs_pairs(accesses)
}

fn writes(accesses: &[&Inst]) -> bool {
    accesses.iter().any(|inst| inst.op.written().is_some())
}

/// Whether an atomic word of type `ty` has this operation.
fn is_native(op: Atomic, ty: Type) -> bool {
    matches!(op, Atomic::Add | Atomic::Exchange) || ty.is_integer() && op != Atomic::CompareExchange
}

impl Writer<'_> {
    /// Whether the shader needs an atomic for `inst`.
    fn is_atomic(&self, inst: &Inst) -> bool {
        let is_short = |memory| Buffer::short_words(self.buffers, memory).is_some();
        matches!(inst.op, Op::Atomic(..)) || inst.op.written().is_some_and(is_short)
    }

    /// Binds each pack as plain words. `starts` has the first word of each buffer in the packs.
    pub(super) fn declare_packs(&mut self, packs: &[Vec<BufferId>], starts: &[Expr]) {
        let (accesses, mut starts) = (buffer_accesses(&self.task.function.body), starts.iter().copied());
        for (index, pack) in packs.iter().enumerate() {
            let all = Vec::from_iter(pack.iter().filter_map(|buffer| accesses.get(buffer)).flatten().copied());
            let (word, has_atomics) = (Type::U32, all.iter().any(|inst| self.is_atomic(inst)));
            let item = if has_atomics { TypeInner::Atomic(scalar(word)) } else { TypeInner::Scalar(scalar(word)) };
            let ty = self.code.array(item, None);
            let global = self.bind(Binding::Pack(index, writes(&all)), &format!("pack{index}"), ty);
            self.storage.extend(
                pack.iter().map(|&id| (id, Storage { global, word, lanes: 1, start: starts.next(), floats: None })),
            );
        }
    }

    /// Binds each buffer that is in no pack.
    pub(super) fn declare_buffers(&mut self) {
        let body = &self.task.function.body;
        let buffers = buffer_accesses(body);
        let mut spare_bindings = self.options.storage_bindings.saturating_sub(OTHER_BINDINGS + buffers.len());
        for (buffer, accesses) in buffers {
            if self.storage.contains_key(&buffer) {
                continue;
            }
            let atomic = |inst: &&Inst| if let Op::Atomic(op, _) = inst.op { Some(op) } else { None };
            let atomics = Vec::from_iter(accesses.iter().filter_map(atomic));
            let holds_only = |ty| accesses.iter().all(|inst| inst.access_type() == ty);
            let takes_floats = |&op: &Atomic| self.options.float_atomics && is_native(op, Type::F32);
            let word = if wide::needs_pairs(&accesses) {
                Type::U64
            } else if holds_only(Type::I32) {
                Type::I32
            } else if holds_only(Type::F32) && atomics.iter().all(takes_floats) {
                Type::F32
            } else {
                Type::U32
            };
            let lanes = vectors::lanes(buffer, &self.buffers[buffer.index()], &accesses, body);
            let is_atomic = accesses.iter().any(|inst| self.is_atomic(inst));
            let item = if is_atomic { TypeInner::Atomic(scalar(word)) } else { vectors::item(scalar(word), lanes) };
            let ty = self.code.array(item, None);
            let global = self.bind(Binding::Buffer(buffer, writes(&accesses)), &format!("buffer{}", buffer.0), ty);
            let floats = (spare_bindings > 0 && has_floats_apart(&accesses, self.options)).then(|| {
                spare_bindings -= 1;
                let ty = self.code.array(TypeInner::Atomic(scalar(Type::F32)), None);
                self.bind(Binding::Buffer(buffer, true), &format!("floats{}", buffer.0), ty)
            });
            self.storage.insert(buffer, Storage { global, word, lanes, start: None, floats });
        }
    }

    /// The number of the word that `inst` touches in its buffer.
    pub(super) fn offset(&mut self, inst: &Inst) -> Expr {
        let (element, word) = (self.value(inst.args[0]), self.value(inst.args[1]));
        if inst.constant_word() == Some(0) { element } else { self.code.binary(BinaryOperator::Add, element, word) }
    }

    /// The number of that word in its binding.
    pub(super) fn address(&mut self, inst: &Inst) -> Expr {
        let (offset, Some(Memory::Buffer(buffer))) = (self.offset(inst), inst.op.memory()) else {
            unreachable!("only a buffer has a binding")
        };
        self.storage[&buffer].start.map_or(offset, |start| self.code.binary(BinaryOperator::Add, offset, start))
    }

    pub(super) fn declare(&mut self, local: LocalId) {
        let words = self.task.function.locals[local.index()].len();
        let ty = self.code.array(TypeInner::Scalar(naga::Scalar::U32), Some(words));
        let variable = *self.locals.entry(local).or_insert_with(|| self.code.variable(ty));
        let zeros = self.code.expr(Expression::ZeroValue(ty));
        self.code.store(variable, zeros);
    }

    /// Whether the shader itself must keep an invocation that has faulted inside its arrays.
    fn clamps(&self) -> bool {
        self.can_fault && !self.options.checks_bounds
    }

    /// A pointer to an item of a buffer for `inst`. Only a load can follow a fault, and so be out of range.
    pub(super) fn item_pointer(&mut self, inst: &Inst, storage: Storage, mut index: Expr) -> Expr {
        if self.clamps() && inst.op.written().is_none() {
            let buffer = self.code.expr(Expression::GlobalVariable(storage.global));
            let length = self.code.expr(Expression::ArrayLength(buffer));
            let last = self.code.with(Binary::Sub, length, 1);
            index = self.code.apply(Binary::Min, index, last);
        }
        self.code.element(storage.global, index)
    }

    /// A pointer to the word that `inst` touches, and that word's type.
    fn pointer(&mut self, inst: &Inst, memory: Memory) -> (Expr, Type) {
        let (base, words) = match (memory, &self.team) {
            (Memory::Buffer(buffer), _) => {
                let (storage, index) = (self.storage[&buffer], self.address(inst));
                return match storage.floats.filter(|_| inst.access_type() == Type::F32) {
                    Some(floats) => (self.code.element(floats, index), Type::F32),
                    None => (self.item_pointer(inst, storage, index), storage.word),
                };
            }
            (Memory::Local(local), _) => (self.locals[&local], self.task.function.locals[local.index()].len() as u32),
            (Memory::Tile, team) => {
                let team = team.as_ref().expect("only a team has such memory");
                (self.code.expr(Expression::GlobalVariable(team.memory)), team.words)
            }
        };
        // A constant can be out of range behind a check that always fails, and naga would refuse it.
        let (last, word) = (words.saturating_sub(1), self.value(inst.args[1]));
        let index = match inst.constant_word() {
            Some(word) => self.code.constant(word.min(last)),
            None if self.clamps() => self.code.with(Binary::Min, word, last),
            None => word,
        };
        (self.code.expr(Expression::Access { base, index }), Type::U32)
    }

    pub(super) fn access(&mut self, inst: &Inst, memory: Memory) {
        if let (Memory::Buffer(buffer), Some(bytes)) = (memory, Buffer::short_words(self.buffers, memory)) {
            return self.short_access(inst, buffer, bytes);
        }
        if let Memory::Buffer(buffer) = memory
            && (self.storage[&buffer].word.is_wide() || inst.access_type().is_wide())
        {
            return self.wide_access(inst, self.storage[&buffer]);
        }
        let ((pointer, word), ty) = (self.pointer(inst, memory), inst.access_type());
        let operands = self.values(&inst.args[2..]);
        let old = match inst.op {
            Op::Load(_) => self.code.load(pointer),
            Op::Atomic(op, _) => self.atomic(op, pointer, word, &operands, ty),
            _ => {
                let value = self.code.decode(operands[0], ty, word);
                return self.code.store(pointer, value);
            }
        };
        let old = self.code.decode(old, word, ty);
        self.define(&inst.results, [old]);
    }

    /// Applies `op` on values of type `ty` to a word of type `word`, and gives the old word.
    pub(super) fn atomic(&mut self, op: Atomic, pointer: Expr, word: Type, operands: &[Expr], ty: Type) -> Expr {
        let ignores_type = op == Atomic::Exchange || ty.is_integer() && !matches!(op, Atomic::Min | Atomic::Max);
        if !(is_native(op, word) && (ty == word || ignores_type)) {
            return self.compare_exchange_loop(pointer, word, |code, seen| code.modified(op, seen, word, operands, ty));
        }
        let fun = match op {
            Atomic::Add => AtomicFunction::Add,
            Atomic::Min => AtomicFunction::Min,
            Atomic::Max => AtomicFunction::Max,
            Atomic::And => AtomicFunction::And,
            Atomic::Or => AtomicFunction::InclusiveOr,
            Atomic::Xor => AtomicFunction::ExclusiveOr,
            Atomic::Exchange | Atomic::CompareExchange => AtomicFunction::Exchange { compare: None },
        };
        let value = self.code.decode(operands[0], ty, word);
        self.code.atomic(fun, pointer, value, word)
    }

    /// Emits a loop that applies `change` to a word atomically, and gives the old word. A kernel's own compare-exchange
    /// needs this loop too, since a shader's may fail for no reason.
    pub(super) fn compare_exchange_loop(
        &mut self,
        pointer: Expr,
        word: Type,
        change: impl FnOnce(&mut Code, Expr) -> Expr,
    ) -> Expr {
        let (old, first) = (self.code.scalar_variable(word), self.code.load(pointer));
        self.code.store(old, first);
        self.retries = true;
        self.looped(|s| {
            let code = &mut s.code;
            let seen = code.load(old);
            let new = change(code, seen);
            let outcome = code.atomic(AtomicFunction::Exchange { compare: Some(seen) }, pointer, new, word);
            let (found, exchanged) = (code.member(outcome, 0), code.member(outcome, 1));
            code.store(old, found);
            code.not(exchanged)
        });
        self.code.load(old)
    }
}

impl Code {
    /// Computes the new word that the atomic `op`, on values of type `ty`, makes of `seen`, which has the type `word`.
    pub(super) fn modified(&mut self, op: Atomic, seen: Expr, word: Type, operands: &[Expr], ty: Type) -> Expr {
        if let Some(op) = op.binary() {
            let value = self.decode(seen, word, ty);
            let new = self.operation(op, value, operands[0], ty);
            return self.decode(new, ty, word);
        }
        let new = self.decode(operands[0], ty, word);
        let Some(&expected) = operands.get(1) else { return new };
        let expected = self.decode(expected, ty, word);
        let matches = self.binary(BinaryOperator::Equal, seen, expected);
        self.select(matches, new, seen)
    }
}
