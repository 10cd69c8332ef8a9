//! Dense fields.

use std::fmt;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use eddy_compiler::front::Ty;
use glam::{IVec2, IVec3};

use crate::arguments::Arguments;
use crate::cells::{Cells, Readback};
use crate::storage::Storage;
use crate::{Device, Element, Error, KernelArg};

/// An index or a shape, as errors show it.
fn show(axes: &[i32]) -> String {
    if let [only] = axes { only.to_string() } else { format!("{axes:?}") }
}

fn zeros<T: Element>(device: &Device, shape: &[i32]) -> Result<Cells<T>, Error> {
    if shape.iter().any(|&extent| extent < 0) {
        return Err(Error::Shape(format!("a field cannot have the negative shape {}", show(shape))));
    }
    Cells::zeros(device, shape, &format!("a field of shape {}", show(shape)))
}

fn write<T: Element>(cells: &mut Cells<T>, shape: &[i32], values: &[T]) -> Result<(), Error> {
    if values.len() != cells.len() {
        let (shape, len, given) = (show(shape), cells.len(), values.len());
        return Err(Error::Shape(format!("a field of shape {shape} has {len} elements, but {given} were given")));
    }
    cells.write(values);
    Ok(())
}

#[inline]
#[track_caller]
fn position<const RANK: usize>(index: [i32; RANK], shape: [i32; RANK]) -> usize {
    let mut position = 0_usize;
    for axis in 0..RANK {
        if index[axis] as u32 >= shape[axis] as u32 {
            panic!("index {} is out of range for a field of shape {}", show(&index), show(&shape));
        }
        position = position * shape[axis] as usize + index[axis] as usize;
    }
    position
}

macro_rules! field {
    ($(#[$doc:meta])* $name:ident, $rank:literal, $shape:ty, given as $given:ty, indexed by [$($index:ty),*], $axes:expr, $gather:expr) => {
        $(#[$doc])*
        ///
        /// Its memory is freed when it is dropped.
        ///
        /// Host code can index it too. That waits for the device and copies the whole field, once:
        /// the copy is kept until a kernel takes the field by `&mut`, and changes to it reach the
        /// device before the next launch that uses the field. An index out of range panics there.
        pub struct $name<T: Element> {
            cells: Cells<T>,
        }

        impl<T: Element> $name<T> {
            /// A field whose bits are all zero.
            pub fn zeros(device: &Device, shape: $given) -> Result<Self, Error> {
                let shape: $shape = shape.into();
                Ok(Self { cells: zeros(device, &$axes(shape))? })
            }

            /// A field that holds `values`, in the order of [`Self::to_vec`].
            pub fn from_slice(device: &Device, shape: $given, values: &[T]) -> Result<Self, Error> {
                let mut field = Self::zeros(device, shape)?;
                field.write(values)?;
                Ok(field)
            }

            /// The extent along each axis.
            pub fn shape(&self) -> $shape {
                $gather(self.cells.shape::<$rank>())
            }

            /// The number of elements.
            pub fn len(&self) -> i32 {
                self.cells.len() as i32
            }

            /// Whether it has no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// Every element, with the last index contiguous. It waits for the launches so far.
            pub fn to_vec(&self) -> Vec<T> {
                self.cells.to_vec()
            }

            /// Starts what [`Self::to_vec`] does, and does not wait.
            pub fn read_async(&self) -> Readback<T> {
                self.cells.read_async()
            }

            /// Sets every element to `value`, after the launches so far.
            pub fn fill(&mut self, value: T) {
                self.cells.fill(value);
            }

            /// Replaces every element, after the launches so far. With the wrong number of
            /// `values` it changes nothing.
            pub fn write(&mut self, values: &[T]) -> Result<(), Error> {
                let shape = self.cells.shape::<$rank>();
                write(&mut self.cells, &shape, values)
            }
        }

        impl<T: Element> KernelArg for $name<T> {
            fn ty() -> Ty {
                Ty::field(T::ty(), $rank)
            }

            fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
                self.shape().write_words(&mut args.words);
                self.cells.pack(args);
            }

            fn pack_mut<'a>(&'a mut self, args: &mut Arguments<'a>) {
                self.shape().write_words(&mut args.words);
                self.cells.pack_mut(args);
            }
        }

        impl<T: Element> Share for $name<T> {
            fn share(&self) -> Arc<Storage> {
                self.cells.share()
            }
        }

        impl<T: Element> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.debug_struct(stringify!($name)).field("shape", &self.shape()).field("device", self.cells.device()).finish()
            }
        }

        $(
            impl<T: Element> Index<$index> for $name<T> {
                type Output = T;

                #[inline]
                #[track_caller]
                fn index(&self, index: $index) -> &T {
                    &self.cells.mirror()[position($axes(index), self.cells.shape())]
                }
            }

            impl<T: Element> IndexMut<$index> for $name<T> {
                #[inline]
                #[track_caller]
                fn index_mut(&mut self, index: $index) -> &mut T {
                    let position = position($axes(index), self.cells.shape());
                    &mut self.cells.mirror_mut()[position]
                }
            }
        )*
    };
}

/// Memory that a renderer can draw from.
pub trait Share {
    /// The memory, with the host's changes in it.
    fn share(&self) -> Arc<Storage>;
}

field! {
    /// An array on a device, indexed by `i32`.
    Field, 1, i32, given as i32, indexed by [i32], |index| [index], |[extent]: [i32; 1]| extent
}

field! {
    /// A grid on a device, indexed by `IVec2` or `[i32; 2]`.
    Field2, 2, IVec2, given as impl Into<IVec2>, indexed by [IVec2, [i32; 2]], Into::<[i32; 2]>::into, IVec2::from
}

field! {
    /// A volume on a device, indexed by `IVec3` or `[i32; 3]`.
    Field3, 3, IVec3, given as impl Into<IVec3>, indexed by [IVec3, [i32; 3]], Into::<[i32; 3]>::into, IVec3::from
}
