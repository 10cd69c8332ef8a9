//! Places, which are what code can read, write or borrow.
//!
//! An immutable variable is a list of IR values and needs no memory. A mutable one is an IR variable, and a field's
//! element is an address in a buffer.

use std::ops::Range;

use eddy_syntax::ExprKind;

use super::sharing::Access;
use super::*;

/// Where a value starts. The value's type, which the checker knows, gives its length.
#[derive(Clone, PartialEq)]
pub enum Place {
    /// A value that never changes, so that it needs no memory. It starts at `leaves[start]`.
    Value {
        leaves: Rc<[Leaf]>,
        start: usize,
    },
    Memory(Address),
    /// The members of a variable that holds both references and data that may change.
    Parts(Rc<[Place]>),
    /// The first place if the condition holds, and otherwise the second.
    Either(Value, Rc<Place>, Rc<Place>),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Address {
    pub memory: Memory,
    pub element: Value,
    /// The offset of the first word is `start + shift`, of which only `start` is constant.
    pub start: u32,
    pub shift: Value,
    /// An upper bound of `shift`.
    pub slack: u32,
    /// Whether this is a copy of a [`Place::Value`] that was made to index it at run time. Such a copy must not be
    /// written.
    pub is_copy: bool,
}

impl Place {
    pub fn value(leaves: Leaves) -> Self {
        Self::Value { leaves: leaves.into(), start: 0 }
    }

    pub fn memory(memory: Memory, element: Value) -> Self {
        Self::Memory(Address { memory, element, start: 0, shift: 0_u32.into(), slack: 0, is_copy: false })
    }

    pub fn borrow(self) -> Leaf {
        Leaf::Pointer(Rc::new(self))
    }

    /// A member or an element of this place, whose type is `ty`.
    pub fn part(&self, ty: &Ty, index: usize) -> Self {
        let mut part = self.clone();
        match &mut part {
            Self::Value { start, .. } => *start += ty.offset(index),
            Self::Memory(address) => address.start += ty.size_of_first(ty.offset(index)),
            Self::Parts(parts) => return parts[index].clone(),
            Self::Either(_, a, b) => (*a, *b) = (a.part(ty, index).into(), b.part(ty, index).into()),
        }
        part
    }

    /// What the reference or the `Global` in this place points to.
    pub fn deref(&self) -> Self {
        match self {
            Self::Value { leaves, start } if let Leaf::Pointer(target) = &leaves[*start] => (**target).clone(),
            Self::Either(condition, a, b) => Self::Either(*condition, Place::deref(a).into(), Place::deref(b).into()),
            _ => unreachable!("pointers are never stored in memory"),
        }
    }

    /// Follows every reference and `Global`.
    pub fn autoderef(self, ty: &Ty) -> (Self, &Ty) {
        if ty.is_pointer() { self.deref().autoderef(ty.inner()) } else { (self, ty) }
    }
}

impl Lowerer<'_> {
    /// The place of an expression. A temporary gets memory only if it may be written.
    pub(super) fn place(&mut self, id: ExprId, mutable: bool) -> Flow<Place> {
        let is_coerced = self.instance().coercions.contains_key(&id);
        if is_coerced { self.expr(id).map(Place::value) } else { self.own_place(id, mutable) }
    }

    /// As [`Self::place`], before any coercion.
    pub(super) fn own_place(&mut self, id: ExprId, mutable: bool) -> Flow<Place> {
        let instance = self.instance();
        let (expr, ty) = (&instance.definition.ast[id], instance.ty(id));
        self.located(expr.span, |s| match &expr.kind {
            ExprKind::Var(var) => {
                let (place, name) = (s.frame().variables[var.index()].clone(), &instance.definition.ast[*var].name);
                place
                    .map_or_else(|| s.fail(format!("in a kernel `{name}` must get its value where it is declared")), Ok)
            }
            ExprKind::Deref(wrapper) if !instance.ty(*wrapper).is_pointer() => s.place(*wrapper, mutable),
            ExprKind::Deref(pointer) => Ok(s.place(*pointer, false)?.deref()),
            ExprKind::Member(base, name) => {
                let (base, base_ty) = s.place(*base, mutable)?.autoderef(instance.ty(*base));
                let (index, _) = base_ty.unwrapped().member(name).expect("the checker found it");
                Ok(base.part(base_ty.unwrapped(), index))
            }
            ExprKind::Index(base, index) if let Some(call) = instance.calls.get(&id) => {
                let (base, base_ty) = s.place(*base, mutable)?.autoderef(instance.ty(*base));
                let Some(call) = (if mutable { instance.mutable_indices.get(&id) } else { Some(call) }) else {
                    return s.fail(format!(
                        "a kernel cannot change this; put `#[func]` on `impl IndexMut` for `{base_ty}`"
                    ));
                };
                let args = vec![vec![base.borrow()], s.whole(*index)?];
                Ok(Place::value(s.invoke(&call.target, args)?).deref())
            }
            ExprKind::Index(base, index) => {
                let (base, base_ty) = s.place(*base, mutable)?.autoderef(instance.ty(*base));
                if base_ty.kind == Kind::Field {
                    let value = s.whole(*index)?;
                    let indices = s.checked_indices(&value, instance.ty(*index))?;
                    return s.field_element(&base, &indices, mutable);
                } else if ty.kind == Kind::Slice {
                    return s.cut(&base, base_ty, *index);
                }
                let index = s.size(*index)?;
                s.checked_element(&base, base_ty, index)
            }
            _ => {
                let value = s.rvalue(id)?;
                s.hold(value, ty, mutable)
            }
        })
    }

    /// A new place that holds `value`.
    pub(super) fn hold(&mut self, value: Leaves, ty: &Ty, mutable: bool) -> Flow<Place> {
        if mutable && !ty.is_plain() && matches!(ty.kind, Kind::Tuple | Kind::Array | Kind::Struct(_)) && !ty.is_enum()
        {
            let part = |index| {
                let (start, ty) = (ty.offset(index), ty.part(index));
                self.hold(value[start..][..ty.leaves()].to_vec(), ty, true)
            };
            return (0..ty.parts()).map(part).collect::<Flow<_>>().map(Place::Parts);
        } else if !mutable || !ty.is_plain() {
            return Ok(Place::value(value));
        }
        let place = self.local(ty)?;
        // A new variable is zero already, so a large array of zeros needs no stores.
        if value.len() <= 16 || words(&value).iter().any(|&word| word != word.ty().zero()) {
            self.write(&place, &value)?;
        }
        Ok(place)
    }

    fn checked_element(&mut self, array: &Place, ty: &Ty, index: sizes::Size) -> Flow<Place> {
        let (length, index) = (self.len(array, ty)?, self.as_index(index));
        let in_range = self.b.binary(Binary::Lt, index, length);
        self.require(in_range, &["index out of bounds: the len is ", " but the index is "], &[length, index]);
        if in_range == false.into() { Err(Stop::Diverged) } else { self.element(array, ty, index) }
    }

    /// An element of an array, a slice or a vector. `index` is in range.
    pub(super) fn element(&mut self, array: &Place, ty: &Ty, index: Value) -> Flow<Place> {
        if ty.kind == Kind::Slice {
            return self.slice_element(array, ty, index, true);
        } else if let Some(index) = index.constant() {
            return Ok(array.part(ty, index.bits as usize));
        }
        let mut address = match array {
            Place::Memory(address) => *address,
            Place::Value { .. } if ty.is_plain() => self.copy_to_memory(array, ty)?,
            Place::Value { .. } | Place::Parts(_) => return self.element_among(array, ty, index, 0..ty.length()),
            Place::Either(condition, a, b) => {
                let (a, b) = (self.element(a, ty, index)?, self.element(b, ty, index)?);
                return Ok(Place::Either(*condition, a.into(), b.into()));
            }
        };
        let stride = ty.inner().size();
        let shift = self.b.binary(Binary::Mul, index, stride);
        address.shift = self.b.binary(Binary::Add, address.shift, shift);
        address.slack += stride * (ty.length() as u32).saturating_sub(1);
        Ok(Place::Memory(address))
    }

    /// An element of an array of fields or references. Those cannot be in memory, so the index chooses by a binary
    /// search.
    fn element_among(&mut self, array: &Place, ty: &Ty, index: Value, range: Range<usize>) -> Flow<Place> {
        let middle = range.start.midpoint(range.end);
        match range.len() {
            0 => Err(Stop::Diverged),
            1 => Ok(array.part(ty, middle)),
            _ => {
                let low = self.element_among(array, ty, index, range.start..middle)?;
                let high = self.element_among(array, ty, index, middle..range.end)?;
                Ok(Place::Either(self.b.binary(Binary::Lt, index, middle as u32), low.into(), high.into()))
            }
        }
    }

    /// Copies an immutable array to memory. Constants and arguments are copied once, and not in every iteration.
    pub(super) fn copy_to_memory(&mut self, array: &Place, ty: &Ty) -> Flow<Address> {
        let value = self.read(array, ty)?;
        let values = words(&value);
        let is_fixed = |word: &Value| {
            (self.allows_f64 || word.ty() != Type::F64) && word.reg().is_none_or(|reg| reg.index() < self.arguments)
        };
        let copy = if ty.is_plain() && values.iter().all(is_fixed) {
            let table = *self.tables.entry(values).or_insert_with_key(|values| self.b.table(values));
            Place::memory(Memory::Local(table), 0_u32.into())
        } else {
            let copy = self.local(ty)?;
            self.write(&copy, &value)?;
            copy
        };
        let Place::Memory(address) = copy else { unreachable!("a variable is memory") };
        Ok(Address { is_copy: true, ..address })
    }

    /// The `word` operand of a load or a store, for the scalar that is `offset` words into `address`.
    pub(super) fn word(&mut self, address: &Address, offset: usize) -> Value {
        let word = self.b.binary(Binary::Add, address.shift, address.start + offset as u32);
        self.laid_out(address.memory, word)
    }

    pub(super) fn read(&mut self, place: &Place, ty: &Ty) -> Flow<Leaves> {
        let address = match place {
            _ if ty.kind == Kind::Slice => {
                return self.fail("a kernel can use a slice only through a reference, and cannot show one");
            }
            Place::Value { leaves, start } => {
                return leaves[*start..][..ty.leaves()].iter().map(|leaf| self.copy(leaf)).collect();
            }
            Place::Parts(parts) => {
                let parts = parts.iter().enumerate().map(|(index, part)| self.read(part, ty.part(index)));
                return parts.collect::<Flow<Vec<_>>>().map(|parts| parts.concat());
            }
            Place::Memory(address) => address,
            Place::Either(condition, a, b) => return self.choose(*condition, ty, |s| s.read(a, ty), |s| s.read(b, ty)),
        };
        self.note_access(address, ty.size() as usize, Access::Read)?;
        let mut offset = 0;
        let load = |ty: Type| {
            let word = self.word(address, offset);
            offset += ty.size() as usize;
            Leaf::Word(self.b.load(address.memory, address.element, word, ty))
        };
        Ok(ty.words().into_iter().map(load).collect())
    }

    /// The address of a place that `value` is about to be written to, or an error if the place cannot change.
    pub(super) fn writable(&self, place: &Place, value: &[Leaf]) -> Flow<Address> {
        match place {
            Place::Memory(address) if !address.is_copy => Ok(*address),
            _ if words(value).len() < value.len() => self.fail(
                "a kernel cannot reassign what holds a reference, a field, a closure or an iterator; keep an index, or give the \
                 reference by `if` or `match`",
            ),
            _ => self.fail(
                "a kernel cannot change the plain data in its arguments, or beside a reference in an enum; keep \
                 this value in a `Global`, or in a variable of its own",
            ),
        }
    }

    pub(super) fn write(&mut self, place: &Place, value: &[Leaf]) -> Flow {
        if value.is_empty() {
            return Ok(());
        }
        if let [Leaf::Size(size)] = value {
            let word = self.narrow(*size);
            return self.write(place, &[Leaf::Word(word)]);
        }
        if let Place::Either(condition, a, b) = place {
            return self.branch(*condition, |s| s.write(a, value), |s| s.write(b, value));
        }
        let address = self.writable(place, value)?;
        let value = self.b.words(&words(value));
        self.note_access(&address, value.len(), Access::Write)?;
        for (offset, value) in value.into_iter().enumerate() {
            let word = self.word(&address, offset);
            self.b.store(address.memory, address.element, word, value);
            self.note_store(&address, word);
        }
        Ok(())
    }
}
