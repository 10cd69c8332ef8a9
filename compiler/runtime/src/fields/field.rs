//! The public types `Field`, `Field2` and `Field3`. One macro defines all three, as thin wrappers of `Contents`.

use std::fmt;
use std::ops::{Index, IndexMut, Range};

use eddy_compiler::front::Ty;
use glam::{IVec2, IVec3};

use crate::data::arguments::Arguments;
use crate::data::snapshot::{Restorer, Saver};
use crate::fields::contents::Contents;
use crate::fields::index::{FieldIndex, signed_index};
use crate::fields::region::{copied, copy_box, copy_range, copy_rectangle};
use crate::{Device, Element, Error, KernelArg, Layout, Readback};
use eddy_device::allocation::or_panic;

macro_rules! field {
    ($(#[$doc:meta])* $name:ident, $rank:literal, $shape:ty, given as $given:ty, indexed by [$($index:ty),*], $axes:expr, $from_axes:expr, $copy:ident) => {
        $(#[$doc])*
        ///
        /// Its memory is freed when it is dropped. A [`Layout`] says how it is stored, and can make it
        /// *sparse*: then reading an inactive element gives zero, and borrowing one mutably activates it.
        ///
        /// Host code can index it too. That waits for the device and copies the whole field, once:
        /// the copy is kept until a kernel takes the field by `&mut`, and changes to it reach the
        /// device before the next launch that uses the field. What would be a fault in a kernel panics there.
        ///
        /// When memory runs out, a method that gives a `Result` or a [`Readback`] gives [`Error::Limit`] and
        /// changes nothing. Any other panics.
        pub struct $name<T: Element>(pub(crate) Contents<T, $rank>);

        impl<T: Element> $name<T> {
            /// A field whose bits are all zero, in the default layout.
            #[track_caller]
            pub fn zeros(device: &Device, shape: $given) -> Result<Self, Error> {
                Self::with_layout(device, shape, &Layout::new())
            }

            /// A field whose bits are all zero. If it is sparse, no element is active.
            #[track_caller]
            pub fn with_layout(device: &Device, shape: $given, layout: &Layout) -> Result<Self, Error> {
                Self::made_by_caller(device, $axes(Into::<$shape>::into(shape)), layout)
            }

            /// A sparse field that has every index from −2³⁰ to 2³⁰ − 2. Its layout starts with
            /// [`Layout::hashed`], and its origin is ignored.
            #[track_caller]
            pub fn unbounded(device: &Device, layout: &Layout) -> Result<Self, Error> {
                if !layout.is_hashed() {
                    return Err(Error::Layout("the layout of an unbounded field must start with `hashed()`".into()));
                }
                Self::made_by_caller(device, [i32::MAX; $rank], &layout.clone().origin([-1 << 30; $rank]))
            }

            #[track_caller]
            fn made_by_caller(device: &Device, shape: [i32; $rank], layout: &Layout) -> Result<Self, Error> {
                let contents = Contents::new(device, shape, layout)?;
                contents.cells.begin_stream();
                Ok(Self(contents))
            }

            /// A field that holds `values`, in the order of [`Self::to_vec`].
            #[track_caller]
            pub fn from_slice(device: &Device, shape: $given, values: &[T]) -> Result<Self, Error> {
                let mut field = Self::zeros(device, shape)?;
                field.write(values)?;
                Ok(field)
            }

            /// The extent along each axis.
            pub fn shape(&self) -> $shape {
                $from_axes(self.0.shape())
            }

            /// The first index.
            pub fn origin(&self) -> $shape {
                $from_axes(self.0.origin())
            }

            /// The number of elements, active or not, or `i32::MAX` if there are more.
            pub fn len(&self) -> i32 {
                self.0.len().try_into().unwrap_or(i32::MAX)
            }

            /// Whether it has no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The element at `index`, or `None` outside the shape.
            #[inline]
            #[track_caller]
            pub fn get(&self, index: impl FieldIndex<$rank>) -> Option<&T> {
                Some(self.0.get(index.axes().filter(|&index| self.0.contains(index))?))
            }

            /// As [`Self::get`], and activates the element.
            #[inline]
            #[track_caller]
            pub fn get_mut(&mut self, index: impl FieldIndex<$rank>) -> Option<&mut T> {
                Some(self.0.get_mut(index.axes().filter(|&index| self.0.contains(index))?))
            }

            /// The elements, in the order of [`Self::to_vec`].
            ///
            /// # Panics
            /// If the field is sparse. A kernel is then refused.
            #[track_caller]
            pub fn iter(&self) -> std::slice::Iter<'_, T> {
                self.0.dense().mirror().iter()
            }

            /// As [`Self::iter`], to change the elements.
            #[track_caller]
            pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, T> {
                self.0.dense();
                self.0.cells.mirror_mut().iter_mut()
            }

            /// The device that it lives on.
            pub fn device(&self) -> &Device {
                self.0.cells.device()
            }

            /// The bytes that it takes on its device.
            pub fn memory(&self) -> u64 {
                self.0.bytes()
            }

            /// Every element, with the last index contiguous. It waits for the launches so far.
            ///
            /// # Panics
            /// If it is a sparse field with more than `i32::MAX` elements, or if memory runs out.
            #[track_caller]
            pub fn to_vec(&self) -> Vec<T> {
                or_panic(self.0.to_vec())
            }

            /// Starts what [`Self::to_vec`] does, and does not wait.
            ///
            /// # Panics
            /// If it is a sparse field with more than `i32::MAX` elements.
            #[track_caller]
            pub fn read_async(&self) -> Readback<Vec<T>> {
                self.0.read_async()
            }

            /// Starts to read the elements of a half-open box, with the last index contiguous. It copies only
            /// those, and does not wait. It fails if the box is reversed or not inside the field.
            pub fn read_range(&self, range: Range<$given>) -> Result<Readback<Vec<T>>, Error> {
                let [min, max]: [$shape; 2] = [range.start, range.end].map(Into::into);
                let region = self.0.region($axes(min), $axes(max))?;
                if self.capacity().is_none() {
                    return self.0.cells.read_region(region);
                }
                self.0.flush()?;
                let mut copies = $name::zeros(self.device(), max - min)?;
                $copy(self, min, &mut copies);
                Ok(copies.read_async().try_map(copied))
            }

            /// As [`Self::read_range`], for one element.
            pub fn read_at(&self, index: $given) -> Result<Readback<T>, Error> {
                let index = Into::<$shape>::into(index);
                let after: $shape = $from_axes(self.0.after($axes(index))?);
                Ok(self.read_range(index..after)?.map(|elements| elements[0]))
            }

            /// Sets every active element to `value`, after the launches so far. On a sparse field it waits for them.
            #[track_caller]
            pub fn fill(&mut self, value: T) {
                or_panic(self.0.fill(value));
            }

            /// Replaces every element, and so activates it, after the launches so far. On a sparse field it waits for
            /// them. With the wrong number of `values`, or too little capacity, it changes nothing.
            pub fn write(&mut self, values: &[T]) -> Result<(), Error> {
                self.0.write(values)
            }

            /// Changes the shape. Each element keeps its index, new ones are zero, and those beyond
            /// the shape are dropped. It waits for the device. After an error nothing has changed.
            pub fn resize(&mut self, shape: $given) -> Result<(), Error> {
                self.0.rebuild($axes(Into::<$shape>::into(shape)), None)
            }

            /// Replaces the field by `new`, with the effect of [`Self::resize`] and [`Self::write`], but without
            /// waiting for the device.
            #[doc(hidden)]
            pub fn replace(&mut self, new: Self) {
                self.0.replace(new.0);
            }

            /// Whether an element is active. In a dense field all are, and outside the shape none is.
            pub fn is_active(&self, index: $shape) -> bool {
                self.0.is_active($axes(index))
            }

            /// Makes an element active, with those that share its `dense` levels. It keeps its value.
            #[track_caller]
            pub fn activate(&mut self, index: $shape) {
                self.0.get_mut($axes(index));
            }

            /// Makes an element zero and inactive, with those that share its `dense` levels, and frees
            /// the blocks that this empties. In a kernel's `par` loop it takes effect when the loop ends.
            ///
            /// In a dense field it zeroes the element at once.
            #[track_caller]
            pub fn deactivate(&mut self, index: $shape) {
                self.0.deactivate($axes(index));
            }

            /// Makes every element zero, and in a sparse field inactive. It cannot be in a `par` loop.
            pub fn deactivate_all(&mut self) {
                self.0.deactivate_all();
            }

            /// Each active element with its index, in the order of [`Self::to_vec`]. It waits for the device.
            #[track_caller]
            pub fn active_cells(&self) -> Vec<($shape, T)> {
                or_panic(self.0.active_cells($from_axes))
            }

            /// How many blocks of a sparse field are in use. It waits for the device.
            pub fn active_blocks(&self) -> Option<i32> {
                self.0.blocks()
            }

            /// How many blocks a sparse field has room for.
            pub fn capacity(&self) -> Option<i32> {
                self.0.cells.geometry().tree.map(|tree| tree.capacity as i32)
            }

            /// Gives a sparse field room for more blocks or for fewer, and keeps its contents. It waits
            /// for the device. It fails, and changes nothing, if the active blocks would not fit.
            pub fn set_capacity(&mut self, blocks: i32) -> Result<(), Error> {
                self.0.rebuild(self.0.shape(), Some(blocks))
            }
        }

        impl<T: Element> KernelArg for $name<T> {
            fn ty() -> Ty {
                Ty::field(T::ty(), $rank)
            }

            fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
                self.0.pack(args);
            }

            fn pack_mut<'a>(&'a mut self, args: &mut Arguments<'a>) {
                self.0.pack_mut(args);
            }

            fn snapshot_into(&self, saver: &mut Saver) -> Result<(), Error> {
                saver.field(&self.0)
            }

            fn restore_from<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
                restorer.field(&mut self.0)
            }
        }

        impl<T: Element> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.debug_struct(stringify!($name)).field("shape", &self.shape()).field("device", self.0.cells.device()).finish()
            }
        }

        $(
            impl<T: Element> Index<$index> for $name<T> {
                type Output = T;

                #[inline]
                #[track_caller]
                fn index(&self, index: $index) -> &T {
                    self.0.get($axes(index))
                }
            }

            impl<T: Element> IndexMut<$index> for $name<T> {
                #[inline]
                #[track_caller]
                fn index_mut(&mut self, index: $index) -> &mut T {
                    self.0.get_mut($axes(index))
                }
            }
        )*
    };
}

/// One `impl` serves both types of index, so that rustc knows the element's type while that of a literal index is open.
impl<T: Element, I: FieldIndex<1>> Index<I> for Field<T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: I) -> &T {
        self.0.get([signed_index(index)])
    }
}

impl<T: Element, I: FieldIndex<1>> IndexMut<I> for Field<T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut T {
        self.0.get_mut([signed_index(index)])
    }
}

impl Field<u32> {
    pub(crate) fn mirror(&self) -> &[u32] {
        self.0.cells.mirror()
    }
}

field! {
    /// An array on a device, indexed by `i32` or `usize`.
    Field, 1, i32, given as i32, indexed by [], |index| [index], |[extent]: [i32; 1]| extent, copy_range
}

field! {
    /// A grid on a device, indexed by `IVec2` or `[i32; 2]`.
    Field2, 2, IVec2, given as impl Into<IVec2>, indexed by [IVec2, [i32; 2]], Into::<[i32; 2]>::into, IVec2::from, copy_rectangle
}

field! {
    /// A volume on a device, indexed by `IVec3` or `[i32; 3]`.
    Field3, 3, IVec3, given as impl Into<IVec3>, indexed by [IVec3, [i32; 3]], Into::<[i32; 3]>::into, IVec3::from, copy_box
}
