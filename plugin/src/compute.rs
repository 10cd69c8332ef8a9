//! The resource through which a game reaches its device.

use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use bevy::asset::uuid::Uuid;
use bevy::prelude::*;
use bevy::render::storage::ShaderBuffer;
use eddy_runtime::__private::{Contents, Share, Storage};
use eddy_runtime::Device;

/// The device that [`EddyPlugin`](crate::EddyPlugin) chose. It derefs to a [`Device`].
///
/// It exists from the start of the app's first update on, so every startup system has it.
#[derive(Resource)]
pub struct Compute {
    device: Device,
    /// The largest buffer that the renderer can bind, if there is a renderer.
    binding_limit: Option<u64>,
    drawn: Mutex<Vec<Drawn>>,
}

/// A field that materials can bind.
pub(crate) struct Drawn {
    pub storage: Weak<Storage>,
    pub id: Uuid,
    /// The version of the storage that the renderer has.
    pub uploaded: Option<u64>,
}

impl Deref for Compute {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.device
    }
}

impl Compute {
    pub(crate) fn new(device: Device, binding_limit: Option<u64>) -> Self {
        Self { device, binding_limit, drawn: Mutex::default() }
    }

    pub(crate) fn has_renderer(&self) -> bool {
        self.binding_limit.is_some()
    }

    pub(crate) fn drawn(&self) -> MutexGuard<'_, Vec<Drawn>> {
        self.drawn.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A handle through which a material binds a field, as `#[storage(n, read_only)]`.
    ///
    /// On the GPU backend it is the very buffer that kernels write. On the others the field is
    /// uploaded in each frame in which it changed. The shader sees 32-bit words, laid out as
    /// [`Element`](eddy_runtime::Element) says, in the order of the field's [`Layout`](eddy_runtime::Layout).
    ///
    /// A field has one handle, which works until the field is dropped or resized. What host code writes
    /// through `[]` is drawn after the field's next launch, or the next call of this.
    ///
    /// It fails if the field is sparse, of another device, or too large for the renderer.
    pub fn shader_buffer(&self, field: &impl Share) -> Result<Handle<ShaderBuffer>> {
        let storage = field.share()?;
        if *storage.device() != self.device {
            return Err("only a field of the `Compute` resource's own device can be drawn".into());
        }
        let bytes = storage.inspect(|contents| match contents {
            Contents::Gpu(buffer) => buffer.size(),
            Contents::Host(words) => size_of_val(words) as u64,
        });
        if let Some(limit) = self.binding_limit.filter(|&limit| bytes > limit) {
            return Err(
                format!("a field of {bytes} bytes cannot be drawn, since the renderer binds at most {limit}").into()
            );
        }
        let (mut drawn, storage) = (self.drawn(), Arc::downgrade(&storage));
        let id = drawn.iter().find(|drawn| drawn.storage.ptr_eq(&storage)).map(|drawn| drawn.id).unwrap_or_else(|| {
            let id = Uuid::new_v4();
            drawn.push(Drawn { storage, id, uploaded: None });
            id
        });
        Ok(id.into())
    }
}
