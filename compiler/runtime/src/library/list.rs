//! [`List`]: a field and a length that both live on the device, so that kernels can push and remove elements.

use std::fmt;
use std::ops::{Index, IndexMut, Range};

use crate::data::drawn::{Share, Shared};
use crate::data::snapshot::{Custom, Restorer, Saver};
use crate::fields::index::{FieldIndex, signed_index};
use crate::launch::native::overflow;
use crate::{
    Device, Element, Error, Field, Global, KernelArg, Layout, Parallel, PrefixSum, Readback, atomic_add, atomic_min,
    func, par,
};

/// Elements whose number lives on the device, up to a capacity. It is indexed by `i32` or `usize`.
///
/// Kernels push onto it from any number of iterations at once, and `par(&list)` runs over the
/// elements that it has when the loop starts. The host never has to read the length for that.
///
/// Its methods work in host code too, where they wait for the device as indexing a [`Field`] does.
///
/// ```
/// # use eddy_runtime::prelude::*;
/// #[kernel]
/// fn emit(sparks: &mut List<Vec2>, count: i32) {
///     for _ in par(0..count) {
///         sparks.push(random());
///     }
/// }
///
/// # let device = Device::new(Backend::Auto)?;
/// let mut sparks = List::with_capacity(&device, 1000)?;
/// emit(&mut sparks, 10);
/// assert_eq!(sparks.len(), 10);
/// # Ok::<(), eddy_runtime::Error>(())
/// ```
#[derive(KernelArg)]
#[eddy_item(List)]
#[snapshot(custom)]
pub struct List<T: Element> {
    // The order matters: the compiler takes the second member for the length.
    pub(crate) items: Field<T>,
    /// The length. It exceeds the capacity only while a loop is pushing onto the full list.
    pub(crate) len: Global<i32>,
    /// A copy of the elements, which [`Self::retain`] compacts from.
    spare: Field<T>,
    /// Which elements `retain` keeps. This field is empty only in a list that cannot `retain`. A separate flag for that
    /// would be plain data, and kernels could then not swap lists.
    kept: Field<bool>,
    places: PrefixSum<i32>,
}

/// The members that [`List::retain`] works in.
type Scratch<T> = (Field<T>, Field<bool>, PrefixSum<i32>);

impl<T: Element> List<T> {
    /// An empty list with room for `capacity` elements.
    #[track_caller]
    pub fn with_capacity(device: &Device, capacity: i32) -> Result<Self, Error> {
        Self::with_layout(device, capacity, &Layout::new())
    }

    /// As [`Self::with_capacity`]. The layout must be dense, with no origin.
    #[track_caller]
    pub fn with_layout(device: &Device, capacity: i32, layout: &Layout) -> Result<Self, Error> {
        Self::new(device, capacity, layout, true)
    }

    /// As [`Self::with_layout`], in half of the memory. A call of [`Self::retain`] on it is a fault.
    #[track_caller]
    pub fn without_retain(device: &Device, capacity: i32, layout: &Layout) -> Result<Self, Error> {
        Self::new(device, capacity, layout, false)
    }

    /// An empty list with the same device and layout, which can `retain` if this one can.
    #[track_caller]
    fn like(&self, capacity: i32) -> Result<Self, Error> {
        Self::new(self.items.device(), capacity, &self.items.0.cells.geometry().asked, !self.kept.is_empty())
    }

    #[track_caller]
    fn new(device: &Device, capacity: i32, layout: &Layout, can_retain: bool) -> Result<Self, Error> {
        if layout.origin.is_some() || !layout.levels.is_empty() {
            return Err(Error::Layout("a list's layout has no origin and no sparse levels".into()));
        }
        if capacity < 0 {
            return Err(Error::Shape(format!("a list cannot have the negative capacity {capacity}")));
        }
        let items = Field::with_layout(device, capacity, layout)?;
        let (spare, kept, places) = Self::scratch(device, capacity, layout, can_retain)?;
        Ok(Self { items, len: Global::new(device, 0)?, spare, kept, places })
    }

    fn scratch(device: &Device, capacity: i32, layout: &Layout, can_retain: bool) -> Result<Scratch<T>, Error> {
        let capacity = if can_retain { capacity } else { 0 };
        let spare = Field::with_layout(device, capacity, layout)?;
        Ok((spare, Field::zeros(device, capacity.max(can_retain.into()))?, PrefixSum::new(device, capacity)?))
    }

    /// Appends `values`. If they do not all fit it changes nothing.
    pub fn extend_from_slice(&mut self, values: &[T]) -> Result<(), Error> {
        self.require_capacity(self.capacity(), self.len() as usize + values.len())?;
        self.items.0.cells.fetch_mirror()?;
        values.iter().for_each(|&value| _ = self.push(value));
        Ok(())
    }

    /// Gives it room for more elements or for fewer, and keeps its contents. It waits for the
    /// device. It fails, and changes nothing, if they would not fit.
    pub fn set_capacity(&mut self, capacity: i32) -> Result<(), Error> {
        self.require_capacity(capacity, self.len() as usize)?;
        let scratch =
            Self::scratch(self.items.device(), capacity, &self.items.0.cells.geometry().asked, !self.kept.is_empty())?;
        self.items.resize(capacity)?;
        (self.spare, self.kept, self.places) = scratch;
        Ok(())
    }

    fn require_capacity(&self, capacity: i32, len: usize) -> Result<(), Error> {
        match usize::try_from(capacity).is_ok_and(|capacity| len <= capacity) {
            true => Ok(()),
            false => Err(Error::Limit(format!("{len} elements do not fit a list of capacity {capacity}"))),
        }
    }

    /// Its elements. It waits for the launches so far.
    #[track_caller]
    pub fn to_vec(&self) -> Vec<T> {
        let mut all = self.items.to_vec();
        all.truncate(self.len() as usize);
        all
    }

    /// Starts to read its elements, and does not wait. A GPU copies the whole capacity, since only it knows the length.
    pub fn read_async(&self) -> Readback<Vec<T>> {
        Readback::started(self.read_within(0..self.capacity() as usize))
    }

    /// Starts to read the elements that it has in `range`, so there are fewer if it ends sooner. It copies only
    /// that range, and does not wait. It fails if the range is reversed or not inside the capacity.
    pub fn read_range(&self, range: Range<i32>) -> Result<Readback<Vec<T>>, Error> {
        let problem = match range {
            Range { start, end } if start > end => "is reversed".into(),
            Range { start: 0.., end } if end <= self.capacity() => {
                return self.read_within(range.start as usize..end as usize);
            }
            _ => format!("is out of bounds for a list of capacity {}", self.capacity()),
        };
        Err(Error::Range(format!("the range {range:?} {problem}")))
    }

    /// Starts to read its length, and does not wait.
    pub fn read_len(&self) -> Readback<i32> {
        let capacity = self.capacity();
        self.len.read_async().map(move |len| len.min(capacity))
    }

    fn read_within(&self, Range { start, end }: Range<usize>) -> Result<Readback<Vec<T>>, Error> {
        let end = if self.items.device().is_asynchronous() { end } else { (self.len() as usize).clamp(start, end) };
        let elements = self.items.0.cells.read_region([start..end, 0..1, 0..1])?;
        Ok(elements.zip(self.read_len()).map(move |(mut elements, len)| {
            elements.truncate((len as usize).saturating_sub(start));
            elements
        }))
    }

    /// The bytes that it takes on its device.
    pub fn memory(&self) -> u64 {
        self.items.memory() + self.spare.memory() + self.kept.memory() + self.places.memory()
    }
}

#[func]
impl<T: Element> List<T> {
    /// The number of elements.
    #[track_caller]
    pub fn len(&self) -> i32 {
        (*self.len).min(self.capacity())
    }

    /// Whether it has no elements.
    #[track_caller]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The most elements that it can have.
    pub fn capacity(&self) -> i32 {
        self.items.len()
    }

    /// The element at `index`, or `None` if it has no such element.
    #[track_caller]
    pub fn get<I: FieldIndex<1>>(&self, index: I) -> Option<&T> {
        self.items.get(index).filter(|_| signed_index(index) < self.len())
    }

    /// As [`Self::get`], to change the element.
    #[track_caller]
    pub fn get_mut<I: FieldIndex<1>>(&mut self, index: I) -> Option<&mut T> {
        let len = self.len();
        self.items.get_mut(index).filter(|_| signed_index(index) < len)
    }

    /// Its elements, in order.
    #[track_caller]
    pub fn iter(&self) -> std::iter::Take<std::slice::Iter<'_, T>> {
        self.items.iter().take(self.len() as usize)
    }

    /// As [`Self::iter`], to change the elements.
    #[track_caller]
    pub fn iter_mut(&mut self) -> std::iter::Take<std::slice::IterMut<'_, T>> {
        let len = self.len();
        self.items.iter_mut().take(len as usize)
    }

    /// The field whose first [`Self::len`] elements it is, to pass it on. To draw it, give the list itself.
    pub fn field(&self) -> &Field<T> {
        &self.items
    }

    /// Appends `value`, and gives its index. The pushes of a `par` loop land in any order.
    ///
    /// A full list drops the value and gives −1. The kernel runs on, and faults at its end. In host code it panics.
    #[track_caller]
    pub fn push(&mut self, value: T) -> i32 {
        match self.try_push(value) {
            Some(index) => index,
            None => {
                overflow();
                -1
            }
        }
    }

    /// As [`Self::push`], but a full list gives `None`, and that is no fault.
    #[track_caller]
    pub fn try_push(&mut self, value: T) -> Option<i32> {
        let (index, capacity) = (atomic_add(&mut *self.len, 1), self.capacity());
        if index < capacity {
            self.items[index] = value;
            Some(index)
        } else {
            atomic_min(&mut *self.len, capacity);
            None
        }
    }

    /// Keeps the elements for which `keep` is true, in order. It has `par` loops, so it cannot be in one.
    #[track_caller]
    pub fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        assert!(!self.kept.is_empty(), "this list was made by `without_retain`");
        let count = self.len();
        let Self { items, len, spare, kept, places } = self;
        for i in par(0..count) {
            kept[i] = keep(&items[i]);
            spare[i] = items[i];
        }
        let settle = |items: &mut Field<T>, i: i32, place: i32, is_kept: i32| {
            if is_kept == 1 && place != i {
                items[place] = spare[i];
            }
        };
        places.run_with(items, count, |_, i| i32::from(kept[i]), settle);
        **len = *places.total;
    }

    /// Removes all elements.
    pub fn clear(&mut self) {
        *self.len = 0;
    }

    /// Removes the elements from index `len` on.
    pub fn truncate(&mut self, len: i32) {
        atomic_min(&mut *self.len, len.max(0));
    }
}

#[func]
#[track_caller]
pub(crate) fn require_index(index: i32, len: i32) {
    assert!((index as u32) < len as u32, "index {index} is out of range for a list of length {len}");
}

#[func]
impl<T: Element, I: FieldIndex<1>> Index<I> for List<T> {
    type Output = T;

    #[track_caller]
    fn index(&self, index: I) -> &T {
        let index = signed_index(index);
        require_index(index, self.len());
        &self.items[index]
    }
}

#[func]
impl<T: Element, I: FieldIndex<1>> IndexMut<I> for List<T> {
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut T {
        let index = signed_index(index);
        require_index(index, self.len());
        &mut self.items[index]
    }
}

impl<T: Element> Parallel for List<T> {
    type Indices = Range<i32>;

    fn indices(&self) -> Range<i32> {
        0..self.len()
    }
}

/// Leaves the length out, since reading it would wait for the device.
impl<T: Element> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("List").field("capacity", &self.capacity()).finish_non_exhaustive()
    }
}

impl<T: Element> Custom for List<T> {
    fn save(&self, saver: &mut Saver) -> Result<(), Error> {
        saver.list(&self.items.0.cells, &self.len.0)
    }

    fn restore<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
        let cells = &self.items.0.cells;
        let saved = restorer.list(cells, &self.len.0)?;
        let make = || self.like(saved.capacity());
        let new = restorer.anew(saved.capacity() != self.capacity(), make)?;
        let target = &new.as_ref().unwrap_or(self).items.0.cells;
        let [items, len] = saved.fills((target, &self.len.0), |_, len| Ok(vec![len as u32]))?;
        restorer.later(move || {
            if let Some(mut new) = new {
                new.items.0.cells.succeed(&self.items.0.cells);
                std::mem::swap(&mut new.len, &mut self.len);
                *self = new;
            }
            items.apply(&mut self.items.0.cells);
            len.apply(&mut self.len.0);
        })
    }
}

impl<T: Element> Share for List<T> {
    type Element = T;

    fn share(&self) -> Result<Shared, Error> {
        Ok(Shared { len: Some(self.len.0.share()?), ..self.items.share()? })
    }
}
