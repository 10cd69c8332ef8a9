//! Flattening a launch's arguments.

use std::cell::RefCell;
use std::sync::Arc;

use eddy_compiler::front::Ty;

use crate::cells::Slot;
use crate::kernel::Generics;
use crate::snapshot::{Restorer, Saver};
use crate::storage::Storage;
use crate::{Device, Error};

/// What a kernel can take: plain data, fields, `Global`s, and structs, tuples, arrays and
/// references of those. Derive it; its methods are not for implementing by hand.
#[diagnostic::on_unimplemented(
    message = "kernels cannot use `{Self}`",
    label = "not plain data, a field or a struct of those",
    note = "for a struct of your own, derive `Element` or `KernelArg`",
    note = "for anything else, take what the kernel needs from it in `host!(..)`"
)]
pub trait KernelArg {
    #[doc(hidden)]
    fn ty() -> Ty;

    /// Adds the words and the buffers, in the order of the type's parts.
    #[doc(hidden)]
    fn pack<'a>(&'a self, args: &mut Arguments<'a>);

    /// As `pack`, and lets the kernel write the buffers.
    #[doc(hidden)]
    fn pack_mut<'a>(&'a mut self, args: &mut Arguments<'a>) {
        self.pack(args);
    }

    /// Adds its state to a snapshot.
    #[doc(hidden)]
    fn snapshot_into(&self, saver: &mut Saver) -> Result<(), Error> {
        Err(saver.refuse(NO_STATE))
    }

    /// Plans how to take its state from a snapshot, and changes nothing yet.
    #[doc(hidden)]
    fn restore_from<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
        Err(restorer.refuse(NO_STATE))
    }
}

const NO_STATE: &str = "cannot be in a snapshot; mark it `#[snapshot(skip)]`";

/// A launch's arguments.
pub struct Arguments<'a> {
    pub(crate) words: Vec<u32>,
    pub(crate) buffers: Vec<Held<'a>>,
    /// The fields that the kernel takes and does not use.
    anchors: Vec<Arc<Storage>>,
    pub(crate) generics: Option<Generics>,
    /// Whether the fields' memory must have what host code has written.
    pub(crate) needs_contents: bool,
    /// A `usize` among them that kernels cannot hold.
    pub(crate) oversized: Option<usize>,
}

thread_local! {
    /// The emptied vectors of earlier launches.
    static SPARE: RefCell<Vec<(Vec<u32>, Vec<Held<'static>>)>> = const { RefCell::new(Vec::new()) };
}

impl Default for Arguments<'_> {
    fn default() -> Self {
        let (words, buffers) = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten().unwrap_or_default();
        Self { words, buffers, anchors: Vec::new(), generics: None, needs_contents: true, oversized: None }
    }
}

/// A field or a `Global` among the arguments.
pub(crate) enum Held<'a> {
    Read(&'a Slot),
    Writable(&'a mut Slot),
}

impl Held<'_> {
    pub fn slot(&self) -> &Slot {
        match self {
            Self::Read(slot) => slot,
            Self::Writable(slot) => slot,
        }
    }

    pub fn storage(&self) -> &Storage {
        &self.slot().storage
    }
}

impl Arguments<'_> {
    /// Gives a generic kernel its arguments. `Key` is a type that has them all.
    pub fn instantiate<Key: 'static>(&mut self, types: fn() -> Vec<Ty>) {
        self.generics = Some((std::any::TypeId::of::<Key>(), types));
    }

    /// Adds plain data.
    pub fn plain(&mut self, value: &impl crate::Element) {
        value.write_words(&mut self.words);
    }

    /// The buffers, and then the fields that the kernel does not use.
    pub(crate) fn storages(&self) -> impl Iterator<Item = &Storage> {
        self.buffers.iter().map(Held::storage).chain(self.anchors.iter().map(Arc::as_ref))
    }

    pub(crate) fn devices(&self) -> impl Iterator<Item = &Device> {
        self.storages().map(Storage::device)
    }

    /// The first of [`Self::devices`].
    pub(crate) fn device(&self) -> &Device {
        self.devices().next().expect("a launch has a device")
    }

    /// Keeps the vectors for a later launch. `Drop` cannot, since arguments outlive what they borrow.
    pub(crate) fn recycle(mut self) {
        self.words.clear();
        // Collecting in place keeps the allocation, under another lifetime.
        let buffers = self.buffers.into_iter().map_while(|_| None).collect();
        _ = SPARE.try_with(|spare| spare.borrow_mut().push((self.words, buffers)));
    }
}

impl<T: KernelArg> KernelArg for &T {
    fn ty() -> Ty {
        Ty::reference(T::ty())
    }

    fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
        T::pack(self, args);
    }

    fn snapshot_into(&self, saver: &mut Saver) -> Result<(), Error> {
        T::snapshot_into(self, saver)
    }

    fn restore_from<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
        Err(restorer.refuse("is behind `&`, and restoring it takes `&mut`"))
    }
}

impl<T: KernelArg> KernelArg for &mut T {
    fn ty() -> Ty {
        Ty::reference(T::ty())
    }

    fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
        T::pack(self, args);
    }

    fn pack_mut<'a>(&'a mut self, args: &mut Arguments<'a>) {
        T::pack_mut(self, args);
    }

    fn snapshot_into(&self, saver: &mut Saver) -> Result<(), Error> {
        T::snapshot_into(self, saver)
    }

    fn restore_from<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
        T::restore_from(self, restorer)
    }
}

/// A parameter that the kernel's body does not use. If it has fields, they still choose the device.
pub struct Unused<'a, T: ?Sized>(pub &'a T);

/// Method lookup tries this before [`NoAnchor`], which needs one more reference.
pub trait Anchor {
    /// Adds the fields.
    fn anchor(&self, args: &mut Arguments);
}

impl<T: KernelArg> Anchor for Unused<'_, T> {
    fn anchor(&self, args: &mut Arguments) {
        let mut own = Arguments::default();
        self.0.pack(&mut own);
        args.anchors.extend(own.buffers.iter().map(|held| held.slot().storage.clone()));
        own.recycle();
    }
}

/// For every type that is not a [`KernelArg`].
pub trait NoAnchor {
    /// Adds nothing.
    fn anchor(&self, _: &mut Arguments) {}
}

impl<T: ?Sized> NoAnchor for &Unused<'_, T> {}
