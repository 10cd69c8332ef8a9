//! Lowers slices. A slice is a run of one array's elements, and its place holds four leaves: a pointer to that array, the
//! array's length, and the start and the length of the run.

use eddy_syntax::ExprKind;

use super::chains::{Adapter, Operand};
use super::*;

struct Slice {
    array: Place,
    /// The type of the array.
    ty: Ty,
    start: Value,
    len: Value,
}

impl Slice {
    /// The slice in a place, or all of an array. A slice must not be chosen at run time.
    fn at(place: &Place, ty: &Ty) -> Self {
        if ty.kind != Kind::Slice {
            return Self {
                array: place.clone(),
                ty: ty.clone(),
                start: 0_u32.into(),
                len: (ty.length() as u32).into(),
            };
        }
        let Place::Value { leaves, .. } = place else { unreachable!("a slice is never stored in memory") };
        let [Value::Const(whole), start, len] = *words(leaves) else { unreachable!("an array's length is constant") };
        Self { array: place.deref(), ty: Ty::array(ty.inner().clone(), whole.bits as usize), start, len }
    }

    fn place(self) -> Place {
        let numbers = leaves([(self.ty.length() as u32).into(), self.start, self.len]);
        Place::value([vec![self.array.borrow()], numbers].concat())
    }
}

impl Lowerer<'_> {
    /// Makes a place from an array or a slice. If a slice is chosen at run time, this makes one for each candidate.
    fn with_slice(&mut self, place: &Place, ty: &Ty, make: &dyn Fn(&mut Self, Slice) -> Flow<Place>) -> Flow<Place> {
        match place {
            Place::Either(condition, a, b) if ty.kind == Kind::Slice => {
                let side = |s: &mut Self, place| Ok(vec![s.with_slice(place, ty, make)?.borrow()]);
                Ok(Place::value(self.choose_any(*condition, |s| side(s, a), |s| side(s, b))?).deref())
            }
            _ => make(self, Slice::at(place, ty)),
        }
    }

    /// The place of a value of type `ty`, once it is [converted](Ty::converted).
    pub(super) fn converted(&mut self, place: Place, ty: &Ty) -> Flow<Place> {
        Ok(match ty.kind {
            Kind::Ref => Place::value(vec![self.converted(place.deref(), ty.inner())?.borrow()]),
            Kind::Array => Slice::at(&place, ty).place(),
            _ => Place::value(Adapter::Items.on(Operand { value: self.read(&place, ty)?, ty: ty.clone() }, None).value),
        })
    }

    /// The length of an array, a vector or a slice.
    pub(super) fn len(&mut self, place: &Place, ty: &Ty) -> Flow<Value> {
        match place {
            Place::Either(condition, a, b) if ty.kind == Kind::Slice => {
                let (a, b) = (self.len(a, ty)?, self.len(b, ty)?);
                Ok(self.b.select(*condition, a, b))
            }
            _ => Ok(Slice::at(place, ty).len),
        }
    }

    /// An element of a slice. If `index` may be out of range, the result is still some element of the slice's array.
    pub(super) fn slice_element(&mut self, slice: &Place, ty: &Ty, index: Value, is_in_range: bool) -> Flow<Place> {
        self.with_slice(slice, ty, &|s, Slice { array, ty, start, .. }| {
            let Some(last) = ty.length().checked_sub(1) else { return Err(Stop::Diverged) };
            let index = s.b.binary(Binary::Add, start, index);
            // Code that never runs may have any constant index.
            let is_safe = is_in_range && index.constant().is_none();
            let index = if is_safe { index } else { s.b.binary(Binary::Min, index, last as u32) };
            s.element(&array, &ty, index)
        })
    }

    /// Whether some candidate of a slice is cut from an empty array, so that it has no element to stand in for another.
    pub(super) fn may_lack_elements(slice: &Place, ty: &Ty) -> bool {
        match slice {
            Place::Either(_, a, b) => Self::may_lack_elements(a, ty) || Self::may_lack_elements(b, ty),
            _ => Slice::at(slice, ty).ty.length() == 0,
        }
    }

    /// The same array or slice, with its elements in memory if they are plain.
    pub(super) fn in_memory(&mut self, place: Place, ty: &Ty) -> Flow<Place> {
        match place {
            Place::Value { .. } if ty.kind == Kind::Slice => {
                let slice = Slice::at(&place, ty);
                Ok(Slice { array: self.in_memory(slice.array.clone(), &slice.ty)?, ..slice }.place())
            }
            Place::Value { .. } if ty.is_plain() && ty.leaves() > 0 => {
                self.copy_to_memory(&place, ty).map(Place::Memory)
            }
            _ => Ok(place),
        }
    }

    /// The place `base[range]`, where `base` is an array or a slice.
    pub(super) fn cut(&mut self, base: &Place, ty: &Ty, range: ExprId) -> Flow<Place> {
        let ExprKind::Range { start, end, inclusive } = self.instance().definition.ast[range].kind else {
            unreachable!("only a range gives a slice")
        };
        let mut bound = |id: Option<ExprId>| id.map(|id| self.size(id).map(|size| self.as_index(size))).transpose();
        let (start, end) = (bound(start)?.unwrap_or(0_u32.into()), bound(end)?);
        let len = self.len(base, ty)?;
        let end = end.unwrap_or(len);
        let starts_inside = self.b.binary(Binary::Le, start, len);
        self.require(starts_inside, &["range start index ", " out of range for slice of length "], &[start, len]);
        let ends_inside = self.b.binary(if inclusive { Binary::Lt } else { Binary::Le }, end, len);
        self.require(ends_inside, &["range end index ", " out of range for slice of length "], &[end, len]);
        let end = self.b.binary(Binary::Add, end, u32::from(inclusive));
        let is_forwards = self.b.binary(Binary::Le, start, end);
        self.require(is_forwards, &["slice index starts at ", " but ends at "], &[start, end]);
        let len = self.b.binary(Binary::Sub, end, start);
        self.with_slice(base, ty, &|s, slice| {
            Ok(Slice { start: s.b.binary(Binary::Add, slice.start, start), len, ..slice }.place())
        })
    }
}
