//! Keeping wgpu's types out of the compiler's proofs that ours are `Send` and `Sync`.

use std::ops::Deref;

/// A boxed value, which the compiler knows to be `Send` and `Sync` without looking inside it.
///
/// Proving that of any wgpu object takes nearly all of the 128 levels that a crate allows by default. A game that put one of
/// our types in a few of its own would then fail to build. So every wgpu object that a public type owns is behind one of these.
///
/// ```
/// #![recursion_limit = "64"]
/// use eddy_runtime::prelude::*;
/// fn is_shared<T: Send + Sync>() {}
/// is_shared::<(Device, Field<f32>, List<f32>, Global<f32>, Snapshot, eddy_runtime::Readback<f32>, PoissonSolver<2>)>();
/// ```
pub(crate) struct Opaque<T>(Box<dyn Deref<Target = T> + Send + Sync>);

struct Held<T>(T);

impl<T: Send + Sync + 'static> Opaque<T> {
    pub fn new(value: T) -> Self {
        Self(Box::new(Held(value)))
    }
}

impl<T> Deref for Opaque<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
