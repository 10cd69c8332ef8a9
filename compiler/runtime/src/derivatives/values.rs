//! What can be an input or a loss, and how the storage of a shadow becomes a field that the user can have.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::replay::read;
use crate::data::arguments::Arguments;
use crate::data::cells::Cells;
use crate::data::geometry::Geometry;
use crate::device::observer;
use crate::device::storage::{Storage, Upload};
use crate::fields::contents::Contents;
use crate::launch::trace::{Trace, refusal};
use crate::{Device, Element, Error, Field, Field2, Field3, Global, KernelArg};

/// What a [`Tape`](crate::Tape) has derivatives of: a `Field`, `Field2`, `Field3` or `Global`.
///
/// A derivative has the same type, shape, layout and active cells. All in it that is not an `f32` is zero bits.
pub trait Differentiable: KernelArg + Sized {
    #[doc(hidden)]
    type Element: Element;

    #[doc(hidden)]
    fn zeros_like(device: &Device, like: Shape) -> Result<Self, Error>;

    /// Lets `change` see and replace each active element, in a fixed order.
    #[doc(hidden)]
    fn update(&mut self, change: &mut dyn FnMut(Self::Element) -> Self::Element);
}

/// Keeps a private type out of a public trait.
#[doc(hidden)]
pub struct Shape<'a>(pub(super) &'a Geometry);

macro_rules! fields {
    ($($field:ident),*) => {$(
        impl<T: Element> Differentiable for $field<T> {
            type Element = T;

            fn zeros_like(device: &Device, Shape(like): Shape) -> Result<Self, Error> {
                Contents::new(device, *like.shape.first_chunk().expect("at most three axes"), &like.asked).map(Self)
            }

            fn update(&mut self, change: &mut dyn FnMut(T) -> T) {
                self.active_cells().into_iter().for_each(|(index, element)| self[index] = change(element));
            }
        }
    )*};
}

fields!(Field, Field2, Field3);

impl<T: Element> Differentiable for Global<T> {
    type Element = T;

    fn zeros_like(device: &Device, Shape(like): Shape) -> Result<Self, Error> {
        Cells::zeros(device, like.clone()).map(Self)
    }

    fn update(&mut self, change: &mut dyn FnMut(T) -> T) {
        **self = change(**self);
    }
}

/// What a [`Tape`](crate::Tape) gives the gradient of: a `&Global<f32>`, or the `f32` that the last recorded launch returned.
pub trait Loss: Copy {
    #[doc(hidden)]
    fn find(self, trace: Recorded) -> Result<Output, Error>;
}

/// Keeps a private type out of a public trait.
#[doc(hidden)]
pub struct Recorded<'a>(pub(super) &'a Trace);

/// Where a loss is.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Field(usize),
    Result,
}

impl Loss for &Global<f32> {
    fn find(self, Recorded(trace): Recorded) -> Result<Output, Error> {
        output_field(self, trace, "the loss").map(Output::Field)
    }
}

impl Loss for f32 {
    fn find(self, Recorded(trace): Recorded) -> Result<Output, Error> {
        if trace.result.0 != [self.to_bits()] {
            return Err(refusal(
                "the loss is not what the last recorded launch returned; do all its arithmetic in a kernel",
            ));
        }
        trace.result.1.require_derivative("the loss").map(|()| Output::Result)
    }
}

/// Calls `look` with the buffers of a field, which hold what host code has written.
pub fn with_slots<R>(field: &impl KernelArg, device: &Device, look: impl FnOnce(&Arguments) -> R) -> Result<R, Error> {
    let mut args = Arguments::default();
    observer::during(|| field.pack(&mut args));
    (args.device() == device)
        .then(|| look(&args))
        .ok_or_else(|| refusal("this field is on another device than the tape"))
}

/// The number of a field that is as the recording has left it, and has a derivative.
pub fn output_field(field: &impl KernelArg, trace: &Trace, what: &str) -> Result<usize, Error> {
    let number = with_slots(field, &trace.device, |args| trace.number_of(args.buffers[0].storage()))?;
    let number = number.ok_or_else(|| refusal(format!("no recorded launch took {what}")))?;
    trace.fields[number].unchanged().ok_or_else(|| refusal(format!("{what} has changed since it was recorded")))?;
    trace.fields[number].standing.require_derivative(what).map(|()| number)
}

/// Makes a field of some `cells`, or of zeros. A sparse one gets a copy of `tree`, and only the cells that are active in it.
pub fn assemble<F: Differentiable>(
    device: &Device,
    geometry: &Geometry,
    cells: Option<&Arc<Storage>>,
    tree: Option<&Arc<Storage>>,
) -> Result<F, Error> {
    let cells = match (cells, tree) {
        (Some(cells), Some(tree)) => Some(relocate(geometry, cells, tree, tree)?),
        _ => cells.filter(|_| geometry.tree.is_none()).cloned(),
    };
    let field = F::zeros_like(device, Shape(geometry))?;
    with_slots(&field, device, |args| {
        let sources = args.buffers.iter().zip([cells, tree.cloned()]);
        sources.for_each(|(held, source)| _ = source.map(|source| held.storage().upload(Upload::Copy(source))));
    })?;
    Ok(field)
}

/// Moves the cells of a sparse field from where the tree `from` has them to where the tree `to` has them. Cells that are
/// inactive in `to` become zero. It waits for the device.
pub fn relocate(geometry: &Geometry, cells: &Storage, from: &Storage, to: &Storage) -> Result<Arc<Storage>, Error> {
    let (tree, size) = (geometry.tree.expect("the field is sparse"), geometry.encoding.element_bytes);
    let (old, from, to) = (geometry.row_major(read(cells)?)?, read(from)?, read(to)?);
    let blocks = FxHashMap::from_iter(tree.blocks_in(&from).map(|(block, key)| (key, block as usize)));
    let (mut new, bits) = (geometry.encoding.zeroed(geometry.len as usize)?, tree.leaf_bits());
    let (source, target): (&[u8], &mut [u8]) = (bytemuck::cast_slice(&old), bytemuck::cast_slice_mut(&mut new));
    for (_, place) in tree.active_in(&to) {
        if let Some(block) = blocks.get(&tree.key_in(&to, (place >> bits) as u32)) {
            let before = block << bits | place & ((1 << bits) - 1);
            target[place * size..][..size].copy_from_slice(&source[before * size..][..size]);
        }
    }
    let moved = geometry.allocate(cells.device())?;
    moved.upload(Upload::of(geometry.arrange(new)?, cells.device())?);
    Ok(moved.into())
}
