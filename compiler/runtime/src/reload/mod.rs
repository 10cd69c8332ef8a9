//! The public face of hot reload. The crate `eddy_reload` does the work, with what this module tells it of the runtime.

mod builtin;
#[cfg(feature = "extension")]
mod extension;

use std::path::Path;

use eddy_device::process::threads;
use eddy_reload::{Folder, Reload, Runtime, Watcher};

use crate::Device;
use crate::launch::kernel::{declared, methods};

static RUNTIME: Runtime = Runtime {
    methods,
    compile_declared: || {
        let kernels = declared();
        threads::map(kernels.len(), |index| kernels[index].for_default_layouts().is_ok()).map(drop)
    },
    inside: builtin::inside,
    link: builtin::link,
    generic: builtin::generic,
    associated: builtin::associated,
    boolean: crate::links::constant_link,
};

/// Replaces the kernels of some devices when their source files change. `EddyPlugin` has one.
///
/// It reads the files and compiles on a thread of its own, and nothing changes until [`apply`](Self::apply).
/// Dropping it waits for a compilation that has begun, and leaves the devices with the kernels that they have.
///
/// ```no_run
/// # use eddy_runtime::{Reloader, prelude::*};
/// # fn tick() {}
/// let device = Device::new(Backend::Auto)?;
/// let reloader = Reloader::new([&device]);
/// loop {
///     reloader.apply().iter().for_each(|outcome| println!("{outcome}"));
///     tick();
/// }
/// # Ok::<(), eddy_runtime::Error>(())
/// ```
pub struct Reloader(Watcher);

impl Reloader {
    /// Watches the program's sources where they were built.
    pub fn new<'a>(devices: impl IntoIterator<Item = &'a Device>) -> Self {
        Self::start(devices, Folder::default())
    }

    /// Watches the folder or the file `now` in the place of `built`, and the other sources where they were built.
    pub fn with_moved_sources<'a>(
        devices: impl IntoIterator<Item = &'a Device>,
        built: impl AsRef<Path>,
        now: impl AsRef<Path>,
    ) -> Self {
        Self::start(devices, Folder::moved(built.as_ref(), now.as_ref()))
    }

    fn start<'a>(devices: impl IntoIterator<Item = &'a Device>, folder: Folder) -> Self {
        Self(Watcher::start(&RUNTIME, devices.into_iter().map(|device| device.0.reloaded.clone()), folder))
    }

    /// Switches to the kernels that are ready, all at once, and logs and returns what has happened since
    /// the last call. It does not wait. Call it between ticks, so that none mixes old kernels and new.
    pub fn apply(&self) -> Vec<Reload> {
        self.0.apply()
    }

    /// Waits until the files as they are now have been compiled or refused, for [`apply`](Self::apply) to find.
    pub fn wait(&self) {
        self.0.wait();
    }
}
