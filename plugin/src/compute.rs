//! The resource through which a game reaches its device.

use std::ops::Deref;

use bevy::prelude::*;
use eddy_runtime::{Backend, Device};

#[cfg(feature = "render")]
use crate::render::Renderer;

/// The device that [`EddyPlugin`](crate::EddyPlugin) chose. It derefs to a [`Device`].
///
/// It exists from the start of the app's first update on, so every startup system has it.
#[derive(Resource)]
pub struct Compute {
    device: Device,
    #[cfg(feature = "render")]
    pub(crate) renderer: Option<Renderer>,
}

impl Deref for Compute {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.device
    }
}

#[cfg(feature = "render")]
impl Compute {
    pub(crate) fn start(backend: Backend, world: &World) -> Result<Self> {
        let (renderer, gpu) = Renderer::of(world).unzip();
        Ok(Self { device: Device::sharing(backend, gpu)?, renderer })
    }

    pub(crate) fn has_renderer(&self) -> bool {
        self.renderer.is_some()
    }
}

#[cfg(not(feature = "render"))]
impl Compute {
    pub(crate) fn start(backend: Backend, _: &World) -> Result<Self> {
        Ok(Self { device: Device::new(backend)? })
    }

    pub(crate) fn has_renderer(&self) -> bool {
        false
    }
}
