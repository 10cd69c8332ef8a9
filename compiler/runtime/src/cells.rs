//! Typed elements on a device, and their mirror on the host.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::arguments::{Arguments, Held};
use crate::storage::{Storage, Words};
use crate::{Backend, Device, Element, Error};

/// The part of a field that changes hands when a kernel swaps two.
#[derive(Clone)]
pub struct Slot {
    pub storage: Arc<Storage>,
    len: usize,
    /// The axes that it lacks are 0.
    shape: [i32; 3],
}

/// What fields and `Global`s are made of.
///
/// Host code reads and writes the mirror, which is fetched when first needed and kept until a
/// kernel takes the cells by `&mut`. Native kernels are host code, so there it is kept for good.
pub struct Cells<T> {
    slot: Slot,
    mirror: OnceLock<Vec<T>>,
    /// Whether the mirror has changes that the storage lacks.
    ahead: Mutex<bool>,
}

impl<T: Element> Cells<T> {
    pub fn zeros(device: &Device, axes: &[i32], what: &str) -> Result<Self, Error> {
        let (len, shape) = (
            axes.iter().map(|&extent| extent as u128).product(),
            std::array::from_fn(|axis| axes.get(axis).copied().unwrap_or(0)),
        );
        let storage = Arc::new(Storage::new(device, len, T::WORDS, what)?);
        Ok(Self { slot: Slot { storage, len: len as usize, shape }, mirror: OnceLock::new(), ahead: Mutex::new(false) })
    }

    pub fn len(&self) -> usize {
        self.slot.len
    }

    #[inline]
    pub fn shape<const RANK: usize>(&self) -> [i32; RANK] {
        *self.slot.shape.first_chunk().expect("at most three axes")
    }

    pub fn device(&self) -> &Device {
        &self.slot.storage.device
    }

    fn is_native(&self) -> bool {
        self.device().backend() == Backend::Native
    }

    #[inline]
    pub fn mirror(&self) -> &[T] {
        self.mirror.get_or_init(|| self.download().wait())
    }

    #[inline]
    pub fn mirror_mut(&mut self) -> &mut [T] {
        self.mirror();
        *self.ahead.get_mut().unwrap_or_else(PoisonError::into_inner) = true;
        self.mirror.get_mut().expect("just fetched")
    }

    pub fn to_vec(&self) -> Vec<T> {
        self.mirror.get().cloned().unwrap_or_else(|| self.download().wait())
    }

    pub fn read_async(&self) -> Readback<T> {
        self.flush();
        self.download()
    }

    fn download(&self) -> Readback<T> {
        Readback {
            words: Some(self.slot.storage.download()),
            device: self.device().clone(),
            len: self.slot.len,
            element: PhantomData,
        }
    }

    /// Replaces every element. `values` has as many as there are.
    pub fn write(&mut self, values: &[T]) {
        self.replace(Some(&encode(values)));
    }

    pub fn fill(&mut self, value: T) {
        let words = encode(&[value]);
        self.replace(words.iter().any(|&word| word != 0).then(|| words.repeat(self.slot.len)).as_deref());
    }

    fn replace(&mut self, words: Option<&[u32]>) {
        (self.mirror, self.ahead) = Default::default();
        self.slot.storage.upload(words);
    }

    /// Brings the storage up to date.
    fn flush(&self) {
        let mut ahead = crate::lock(&self.ahead);
        if std::mem::take(&mut *ahead) {
            self.slot.storage.upload(Some(&encode(self.mirror())));
        }
    }

    /// The storage, up to date, for a renderer.
    pub fn share(&self) -> Arc<Storage> {
        self.slot.storage.mark_drawn();
        self.flush();
        self.slot.storage.clone()
    }

    pub fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
        if !self.is_native() || self.slot.storage.is_drawn() {
            self.flush();
        }
        args.buffers.push(Held::Read(&self.slot));
    }

    pub fn pack_mut<'a>(&'a mut self, args: &mut Arguments<'a>) {
        if !self.is_native() {
            self.flush();
            self.mirror.take();
        }
        args.buffers.push(Held::Writable(&mut self.slot));
    }
}

pub fn encode<T: Element>(values: &[T]) -> Vec<u32> {
    let mut words = Vec::with_capacity(values.len() * T::WORDS);
    values.iter().for_each(|value| value.write_words(&mut words));
    words
}

/// A field's elements as they were when it was asked for, on their way to the host.
pub struct Readback<T> {
    words: Option<Words>,
    device: Device,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Element> Readback<T> {
    /// The elements, once they have arrived, and only that once. It never waits.
    ///
    /// If the GPU fails, they are zero bits and the error goes where a launch's would.
    pub fn try_take(&mut self) -> Option<Vec<T>> {
        self.take(false)
    }

    fn wait(mut self) -> Vec<T> {
        self.take(true).expect("waited for")
    }

    fn take(&mut self, wait: bool) -> Option<Vec<T>> {
        let words = self.words.as_mut()?.take(self.device.gpu(), wait)?;
        self.words = None;
        let mut rest = words.as_slice();
        Some((0..self.len).map(|_| T::read_words(&mut rest)).collect())
    }
}
