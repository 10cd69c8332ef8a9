//! What a renderer knows a field by, whichever memory the field has at the moment.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::arguments::{Arguments, Held};
use crate::cells::Slot;
use crate::placement::Placement;
use crate::storage::Storage;
use crate::{Element, Error, Field, Field2, Field3, Global, KernelArg, List};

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
        (storage.clone(), Placement::new(geometry, storage.element_words))
    }

    pub(crate) fn move_to(&self, slot: &Slot) {
        *crate::lock(&self.current) = Self::memory_of(slot);
    }

    /// The field's memory, with what host code has written by now, and where its elements lie in that.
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

/// What can be drawn: a dense field, a [`List`] or a [`Global`].
pub trait Share {
    /// The type of its elements.
    type Element: Element;

    /// Its identity. This also brings its memory up to date with what host code has written.
    #[doc(hidden)]
    fn share(&self) -> Result<Shared, Error>;
}

macro_rules! share_fields {
    ($($field:ident),*) => {$(
        impl<T: Element> Share for $field<T> {
            type Element = T;

            fn share(&self) -> Result<Shared, Error> {
                match self.0.cells.geometry().tree {
                    None => Ok(Shared { elements: self.0.cells.share()?, len: None }),
                    Some(_) => Err(Error::Layout(SPARSE.into())),
                }
            }
        }
    )*};
}

share_fields!(Field, Field2, Field3);

const SPARSE: &str = "a sparse field cannot be drawn; copy what to draw into a dense field or a list";

impl<T: Element> Share for Global<T> {
    type Element = T;

    fn share(&self) -> Result<Shared, Error> {
        Ok(Shared { elements: self.0.share()?, len: None })
    }
}

impl<T: Element> Share for List<T> {
    type Element = T;

    fn share(&self) -> Result<Shared, Error> {
        Ok(Shared { len: Some(self.len.0.share()?), ..self.items.share()? })
    }
}

/// The identities of the drawn fields in an argument of a native body, by their positions.
///
/// There `mem::swap` moves whole fields. On the other backends it exchanges only their memory.
pub struct Identities(Vec<(usize, Arc<Drawn>)>);

impl Identities {
    /// Before the body runs.
    pub fn of(argument: &impl KernelArg) -> Self {
        let mut args = Arguments::default();
        argument.pack(&mut args);
        let drawn = |(position, held): (usize, &Held)| Some((position, held.slot().drawn.get()?.clone()));
        let identities = args.buffers.iter().enumerate().filter_map(drawn).collect();
        args.recycle();
        Self(identities)
    }

    /// After it has run: puts each back in its place, and brings the drawn fields' memory up to date.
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
