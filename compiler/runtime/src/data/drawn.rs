//! The identity by which a renderer knows a field.
//!
//! A field's memory is replaced when it is resized or restored, and exchanged when a kernel swaps two fields. A
//! renderer therefore holds a [`Drawn`], which always leads to the field's current memory.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::data::arguments::{Arguments, Held};
use crate::data::cells::Slot;
use crate::data::placement::Placement;
use crate::device::storage::Storage;
use crate::{Element, Error, KernelArg};

/// A field's identity for a renderer. The field owns it, and keeps it when it gets other memory.
pub struct Drawn {
    /// Unique in the process.
    pub number: u64,
    current: Mutex<(Arc<Storage>, Placement)>,
}

impl Drawn {
    pub(crate) fn new(slot: &Slot) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self { number: COUNT.fetch_add(1, Relaxed), current: Mutex::new(Self::memory_of(slot)) }
    }

    fn memory_of(Slot { storage, geometry, .. }: &Slot) -> (Arc<Storage>, Placement) {
        (storage.clone(), Placement::new(geometry))
    }

    pub(crate) fn move_to(&self, slot: &Slot) {
        *crate::lock(&self.current) = Self::memory_of(slot);
    }

    /// The field's current memory, and where its elements lie in that. It first uploads what host code has written.
    pub fn current(&self) -> (Arc<Storage>, Placement) {
        let (storage, placement) = crate::lock(&self.current).clone();
        storage.catch_up();
        (storage, placement)
    }
}

/// What a renderer draws from.
pub struct Shared {
    /// The elements.
    pub elements: Arc<Drawn>,
    /// A list's length.
    pub len: Option<Arc<Drawn>>,
}

/// What can be drawn: a dense field, a [`List`](crate::List) or a [`Global`](crate::Global).
pub trait Share {
    /// The type of its elements.
    type Element: Element;

    /// Its identity. This also brings its memory up to date with what host code has written.
    #[doc(hidden)]
    fn share(&self) -> Result<Shared, Error>;
}

/// The identities of the drawn fields in one argument of a native kernel, by their positions among its buffers.
///
/// In a native kernel, `mem::swap` exchanges whole fields, with their identities. On the other backends it exchanges
/// only their memory. Putting the identities back afterwards makes all backends draw the same.
pub struct Identities(Vec<(usize, Arc<Drawn>)>);

impl Identities {
    /// Records the identities, before the kernel's body runs.
    pub fn of(argument: &impl KernelArg) -> Self {
        let mut args = Arguments::default();
        argument.pack(&mut args);
        let drawn = |(position, held): (usize, &Held)| Some((position, held.slot().drawn.get()?.clone()));
        let identities = args.buffers.iter().enumerate().filter_map(drawn).collect();
        args.recycle();
        Self(identities)
    }

    /// Puts each identity back in its position after the body has run, and brings the drawn fields' memory up to date.
    pub fn publish(self, argument: &mut impl KernelArg) {
        let (mut args, mut identities) = (Arguments::default(), self.0.into_iter().peekable());
        argument.pack_mut(&mut args);
        for (position, held) in args.buffers.iter_mut().enumerate() {
            let identity = identities.next_if(|&(at, _)| at == position);
            if let Held::Writable(slot) = held {
                slot.identify_as(identity.map(|(_, drawn)| drawn));
            }
        }
        args.recycle();
        let mut args = Arguments::default();
        argument.pack(&mut args);
        args.recycle();
    }
}
