//! How the arguments of a launch are flattened into the two lists that a program takes: 32-bit words, and buffers.
//!
//! Plain data adds its words. A field adds its buffer, and words for its shape. A struct adds its members in order.

use std::cell::RefCell;
use std::sync::Arc;

use eddy_compiler::front::Ty;

use crate::data::cells::Slot;
use crate::data::snapshot::{Restorer, Saver};
use crate::device::storage::Storage;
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

    /// If this is an enum, the position of the first variant that passes `test`.
    #[doc(hidden)]
    fn variant_where(_test: fn(&Self) -> bool) -> Option<usize> {
        None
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

/// A generic kernel's type arguments: an id that tells one instantiation from another, and a function that gives the
/// types.
pub type Generics = (std::any::TypeId, fn() -> Vec<Ty>);

const NO_STATE: &str = "cannot be in a snapshot; mark it `#[snapshot(skip)]`";

/// A launch's arguments.
pub struct Arguments<'a> {
    pub(crate) words: Vec<u32>,
    pub(crate) buffers: Vec<Held<'a>>,
    /// The fields that the kernel takes and does not use. They still decide which device it runs on.
    anchors: Vec<Arc<Storage>>,
    pub(crate) generics: Option<Generics>,
    /// Whether packing a field first uploads what host code has written to it.
    pub(crate) needs_contents: bool,
    /// The first `usize` argument that does not fit the 32 bits that kernels have for it.
    pub(crate) oversized: Option<usize>,
}

thread_local! {
    /// The emptied vectors of earlier launches, which save later launches from allocating.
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
    pub fn is_writable(&self) -> bool {
        matches!(self, Self::Writable(_))
    }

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

impl<'a> Arguments<'a> {
    /// Adds a member of an enum's variant, or zeros if the enum is another variant.
    pub fn member<T: crate::Element>(&mut self, member: Option<&'a T>) {
        match member {
            Some(value) => value.pack(self),
            None => T::write_member(None, &mut self.words),
        }
    }

    /// Records a generic kernel's type arguments. `Key` is a type that contains them all, and serves as their id.
    pub fn instantiate<Key: 'static>(&mut self, types: fn() -> Vec<Ty>) {
        self.generics = Some((std::any::TypeId::of::<Key>(), types));
    }

    /// Adds plain data.
    pub fn plain(&mut self, value: &impl crate::Element) {
        value.write_words(&mut self.words);
    }

    /// The storage of each buffer, and then that of each field that the kernel does not use.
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

    /// Keeps the vectors for a later launch. This is not a `Drop`, since that would forbid the arguments to outlive
    /// what they borrow.
    pub(crate) fn recycle(mut self) {
        self.words.clear();
        // Collecting an empty iterator in place keeps the allocation, and gives the vector another lifetime.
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

/// Adds the fields of an unused parameter that is a [`KernelArg`]. Generated code calls `anchor` on any parameter, and
/// method lookup tries this trait before [`NoAnchor`], whose receiver needs one more reference.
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

/// The fallback of [`Anchor`], for every type that is not a [`KernelArg`].
pub trait NoAnchor {
    /// Adds nothing.
    fn anchor(&self, _: &mut Arguments) {}
}

impl<T: ?Sized> NoAnchor for &Unused<'_, T> {}
