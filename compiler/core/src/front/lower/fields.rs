//! Lowers the operations on fields: reading their shapes, indexing them with bounds checks, and swapping them.

use super::*;
use crate::Members;
use crate::front::Scalar;

/// The runtime panics with the same words.
const OVERSIZED_INDEX: &str = "this `usize` is above `i32::MAX`, and so out of range for any field";

/// What lowering knows about a field's buffer. The numbers are in variables, since swapping two fields exchanges them.
#[derive(Clone, Default)]
pub struct Field {
    pub extents: Vec<LocalId>,
    /// The first index along each axis. The list is empty if the field starts at zero.
    pub origin: Vec<LocalId>,
    /// The distance in words between the arrays of two members, if the layout is [`Members::Arrays`].
    pub stride: Option<LocalId>,
    pub tree: Option<Rc<sparse::Tree>>,
}

impl Field {
    fn variables(&self) -> Vec<LocalId> {
        let sizes = self.tree.iter().flat_map(|tree| &tree.sizes);
        self.extents.iter().chain(&self.origin).chain(&self.stride).chain(sizes).copied().collect()
    }
}

/// The buffers that the place of a field may be at run time.
pub fn candidates(field: &Place) -> Vec<BufferId> {
    match field {
        Place::Value { leaves, start } if let Leaf::Buffer(buffer) = leaves[*start] => vec![buffer],
        Place::Either(_, a, b) => [candidates(a), candidates(b)].concat(),
        _ => unreachable!("a field is never stored in memory"),
    }
}

impl Lowerer<'_> {
    /// Takes a field from the kernel's arguments: its buffer, and the words that its [`Layout`] needs.
    pub(super) fn field_argument(&mut self, element: &Ty, rank: usize) -> Flow<BufferId> {
        let buffer = self.argument_buffer(element.size());
        let layout = self.buffers[buffer.index()].layout;
        self.fields[buffer.index()] = Field {
            extents: self.word_arguments(rank),
            origin: self.word_arguments(if layout.has_origin { rank } else { 0 }),
            stride: self.word_arguments((layout.members == Members::Arrays).into()).pop(),
            tree: layout.tree.map(|form| self.tree_argument(&form, element)).transpose()?.map(Rc::new),
        };
        Ok(buffer)
    }

    /// Runs `each` on the buffer of a field. If the field is chosen at run time, this branches over all candidates.
    pub(super) fn with_buffer(
        &mut self,
        field: &Place,
        each: &dyn Fn(&mut Self, BufferId) -> Flow<Leaves>,
    ) -> Flow<Leaves> {
        match field {
            Place::Either(condition, a, b) => {
                self.choose_any(*condition, |s| s.with_buffer(a, each), |s| s.with_buffer(b, each))
            }
            _ => each(self, candidates(field)[0]),
        }
    }

    pub(super) fn extents_of(&mut self, buffer: BufferId) -> Vec<Value> {
        self.fields[buffer.index()].extents.clone().into_iter().map(|extent| self.get(extent)).collect()
    }

    pub(super) fn origin_of(&mut self, buffer: BufferId) -> Vec<Value> {
        let Field { extents, origin, .. } = self.fields[buffer.index()].clone();
        let axis = |axis: usize| {
            let word = origin.get(axis).map_or(0_u32.into(), |&origin| self.get(origin));
            self.b.bitcast(word, Type::I32)
        };
        (0..extents.len()).map(axis).collect()
    }

    pub(super) fn extents(&mut self, field: &Place) -> Flow<Vec<Value>> {
        Ok(words(&self.with_buffer(field, &|s, buffer| Ok(leaves(s.extents_of(buffer))))?))
    }

    pub(super) fn origin(&mut self, field: &Place) -> Flow<Vec<Value>> {
        Ok(words(&self.with_buffer(field, &|s, buffer| Ok(leaves(s.origin_of(buffer))))?))
    }

    /// The `i32`s of a field's index, and whether they stand for it. They do not for a `usize` above `i32::MAX`.
    pub(super) fn indices(&mut self, index: &[Leaf], ty: &Ty) -> Flow<(Vec<Value>, Value)> {
        match ty.kind {
            Kind::Scalar(Scalar::Usize) => {
                let size = self.size_in(index);
                let word = self.as_index(size);
                Ok((vec![self.b.bitcast(word, Type::I32)], self.b.binary(Binary::Le, word, i32::MAX as u32)))
            }
            _ if ty.is_plain() && ty.words().iter().all(|&word| word == Type::I32) => Ok((words(index), true.into())),
            _ => self.fail(format!("in a kernel this index must be `i32` or `usize`, but it is `{ty}`")),
        }
    }

    /// As [`Self::indices`], and faults if they do not stand for the index.
    pub(super) fn checked_indices(&mut self, index: &[Leaf], ty: &Ty) -> Flow<Vec<Value>> {
        let (indices, fits) = self.indices(index, ty)?;
        self.require(fits, &[OVERSIZED_INDEX], &[]);
        Ok(indices)
    }

    /// Whether an index of type `ty` is inside a field's shape.
    pub(super) fn contains(&mut self, field: &Place, index: &[Leaf], ty: &Ty) -> Flow<Leaves> {
        let (indices, fits) = self.indices(index, ty)?;
        self.with_buffer(field, &|s, buffer| {
            if indices.len() != s.fields[buffer.index()].extents.len() {
                return s.fail(format!("a `{ty}` is no index of this field"));
            }
            let in_range = s.offsets(buffer, &indices).1;
            Ok(leaves([s.all(in_range.into_iter().chain([fits]))]))
        })
    }

    /// How far an index is from the origin along each axis, and whether that is inside the shape.
    pub(super) fn offsets(&mut self, buffer: BufferId, indices: &[Value]) -> (Vec<Value>, Vec<Value>) {
        let bounds = self.origin_of(buffer).into_iter().zip(self.extents_of(buffer));
        let axis = |(&index, (origin, extent))| {
            let offset = self.b.binary(Binary::Sub, index, origin);
            let offset = self.b.bitcast(offset, Type::U32);
            (offset, self.b.binary(Binary::Lt, offset, extent))
        };
        indices.iter().zip(bounds).map(axis).unzip()
    }

    /// As [`Self::offsets`], and faults outside the shape.
    pub(super) fn checked_offsets(&mut self, buffer: BufferId, indices: &[Value]) -> Vec<Value> {
        let holes = vec!["{}"; indices.len()].join(", ");
        let holes = if indices.len() == 1 { holes } else { format!("[{holes}]") };
        let (extents, origin) = (self.extents_of(buffer), self.origin_of(buffer));
        let (offsets, in_range) = self.offsets(buffer, indices);
        for (axis, holds) in in_range.into_iter().enumerate() {
            let (field, bounds) = if self.buffers[buffer.index()].layout.has_origin {
                let extent = self.b.bitcast(extents[axis], Type::I32);
                let end = self.b.binary(Binary::Add, origin[axis], extent);
                (format!("whose axis {axis} spans {{}}..{{}}"), vec![origin[axis], end])
            } else {
                (format!("of shape {holes}"), extents.clone())
            };
            let message = format!("index {holes} is out of range for a field {field}");
            self.require(holds, &message.split("{}").collect::<Vec<_>>(), &[indices, &bounds].concat());
        }
        offsets
    }

    /// The place `field[indices]`. Borrowing a sparse field's element mutably activates it.
    pub(super) fn field_element(&mut self, field: &Place, indices: &[Value], mutable: bool) -> Flow<Place> {
        let element = self.with_buffer(field, &|s, buffer| {
            if let Some(tree) = s.fields[buffer.index()].tree.clone() {
                return Ok(vec![s.sparse_element(buffer, &tree, indices, mutable)?.borrow()]);
            }
            let args = [s.checked_offsets(buffer, indices), s.extents_of(buffer)].concat();
            Ok(vec![Place::memory(Memory::Buffer(buffer), s.b.pure(Op::Locate(buffer), Type::U32, &args)).borrow()])
        })?;
        Ok(Place::value(element).deref())
    }

    /// Lowers `deactivate` or, with no indices, `deactivate_all`. The cells of a dense field only become zero.
    pub(super) fn deactivate(&mut self, buffer: BufferId, element: &Ty, indices: &[Value]) -> Flow {
        if indices.is_empty() && self.par.is_some() {
            return self.fail("`deactivate_all` cannot be inside a `par` loop; call it before or after the loop");
        }
        if self.fields[buffer.index()].tree.is_some() {
            return if indices.is_empty() { self.sweep(buffer, false) } else { self.deactivate_cell(buffer, indices) };
        }
        let extents = self.extents_of(buffer);
        let zero = |s: &mut Self, offsets: &[Value]| {
            let first = s.b.pure(Op::Locate(buffer), Type::U32, &[offsets, &extents].concat());
            s.zero(buffer, first, element)
        };
        if indices.is_empty() {
            return self.par_loop(&extents, &zero);
        }
        let offsets = self.checked_offsets(buffer, indices);
        zero(self, &offsets)
    }

    pub(super) fn zero(&mut self, buffer: BufferId, element: Value, ty: &Ty) -> Flow {
        self.write(&Place::memory(Memory::Buffer(buffer), element), &leaves(ty.words().into_iter().map(Type::zero)))
    }

    /// The `word` operand of a load or a store, for the word at this offset in an element.
    pub(super) fn laid_out(&mut self, memory: Memory, word: Value) -> Value {
        let Memory::Buffer(buffer) = memory else { return word };
        let stride = self.fields[buffer.index()].stride.map_or(1_u32.into(), |stride| self.get(stride));
        self.b.binary(Binary::Mul, word, stride)
    }

    /// Lowers `mem::swap`. Two fields or `Global`s exchange their buffers, which only the host can do.
    pub(super) fn swap(&mut self, a: &Place, b: &Place, ty: &Ty) -> Flow {
        if matches!(ty.kind, Kind::Struct(_) | Kind::Tuple | Kind::Array) && !ty.is_plain() {
            return (0..ty.parts()).try_for_each(|i| self.swap(&a.part(ty, i), &b.part(ty, i), ty.part(i)));
        }
        let (old_a, old_b) = (self.read(a, ty)?, self.read(b, ty)?);
        let buffer = |leaves: &[Leaf]| match leaves {
            [Leaf::Buffer(buffer)] => Some(*buffer),
            [Leaf::Pointer(target)] if let Place::Memory(Address { memory: Memory::Buffer(buffer), .. }) = **target => {
                Some(buffer)
            }
            _ => None,
        };
        match (ty.kind, buffer(&old_a), buffer(&old_b)) {
            (Kind::Field | Kind::Global, Some(a), Some(b)) => self.swap_buffers(a, b),
            _ => self.write(a, &old_b).and_then(|()| self.write(b, &old_a)),
        }
    }

    fn swap_buffers(&mut self, a: BufferId, b: BufferId) -> Flow {
        if self.par.is_some() {
            return self.fail("fields cannot be swapped inside a `par` loop; swap them before or after it");
        }
        if self.buffers[a.index()].layout != self.buffers[b.index()].layout {
            return self
                .fail("these fields have different layouts; make both with one `Layout`, or swap them on the host");
        }
        let [first, second] = [a, b].map(|buffer| self.fields[buffer.index()].clone());
        for (x, y) in first.variables().into_iter().zip(second.variables()) {
            let (old_x, old_y) = (self.get(x), self.get(y));
            self.set(x, old_y);
            self.set(y, old_x);
        }
        [a, b].into_iter().for_each(|buffer| self.buffers[buffer.index()].written = true);
        self.b.swap(a, b);
        first.tree.zip(second.tree).map_or(Ok(()), |(a, b)| self.swap_buffers(a.words, b.words))
    }
}
