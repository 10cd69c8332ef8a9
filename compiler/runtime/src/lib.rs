//! Fields, devices and kernel launches for Eddy, with no game engine. A Bevy game uses `bevy_eddy`,
//! which exports all of this.
//!
//! ```
//! use eddy_runtime::prelude::*;
//!
//! #[kernel]
//! fn scale_and_sum(values: &mut Field<f32>, factor: f32) -> f32 {
//!     let mut sum = 0.0;
//!     for i in par(&values) {
//!         values[i] *= factor;
//!         sum += values[i];
//!     }
//!     sum
//! }
//!
//! let device = Device::new(Backend::Auto)?;
//! let mut values = Field::from_slice(&device, 3, &[1.0, 2.0, 3.0])?;
//! assert_eq!(scale_and_sum(&mut values, 2.0), 12.0);
//! device.sync()?;
//! assert_eq!(values.to_vec(), [2.0, 4.0, 6.0]);
//! # Ok::<(), eddy_runtime::Error>(())
//! ```
//!
//! Derive [`Element`] and [`KernelArg`]. The other traits are for calling and for bounds, and not for implementing,
//! since a release may add to them.

extern crate self as eddy_runtime;

mod algebra;
mod algorithms;
mod allocation;
mod arguments;
mod atomic;
mod backend;
mod cache;
mod cells;
mod contents;
#[cfg_attr(not(all(feature = "llvm", any(target_arch = "x86_64", target_arch = "aarch64"))), path = "cpu/absent.rs")]
mod cpu;
mod decompose;
mod deterministic;
mod device;
mod drawn;
mod dump;
mod element;
mod error;
mod exit;
mod export;
mod field;
mod foreign;
mod generator;
mod geometry;
mod global;
mod gpu;
mod host_memory;
mod kernel;
mod launch;
mod layout;
mod links;
mod list;
mod lookup;
mod loops;
mod machine;
mod meter;
mod mirror;
mod native;
mod noise;
mod opaque;
mod output;
mod patterns;
mod placement;
mod readback;
mod region;
#[cfg(feature = "hot_reload")]
mod reload;
mod rename;
mod sampling;
mod short_list;
mod snapshot;
mod sparse;
mod storage;
mod streams;
mod testing;
mod threads;
mod transforms;
mod warm_up;

pub use algebra::{OuterProduct, Trace};
pub use algorithms::*;
pub use arguments::KernelArg;
pub use atomic::*;
pub use backend::Backend;
pub use cache::set_cache_folder;
pub use decompose::Decompose;
pub use device::Device;
pub use drawn::Share;
pub use eddy_macros::{Element, KernelArg, func, kernel};
pub use element::Element;
pub use error::{Error, Fault, Location};
pub use export::{Export, ShaderLanguage};
pub use field::{Field, Field2, Field3};
pub use generator::{Random, random, random_normal};
pub use glam;
pub use global::Global;
pub use half::f16;
pub use kernel::check_kernels;
pub use layout::Layout;
pub use list::List;
pub use loops::{NdRange, Parallel, ndrange, par};
pub use machine::describe_machine;
pub use noise::Noise;
pub use readback::Readback;
#[cfg(feature = "hot_reload")]
pub use reload::{Reload, Reloader};
pub use short_list::ShortList;
pub use snapshot::{Snapshot, SnapshotError};
pub use threads::set_thread_count;
pub use warm_up::Progress;

/// Everything that writing and launching kernels takes.
pub mod prelude {
    pub use glam::{
        Affine2, Affine3, Affine3A, BVec2, BVec3, BVec3A, BVec4, BVec4A, EulerRot, FloatExt, IVec2, IVec3, IVec4, Mat2,
        Mat3, Mat3A, Mat4, Quat, UVec2, UVec3, UVec4, Vec2, Vec2Swizzles, Vec3, Vec3A, Vec3Swizzles, Vec4,
        Vec4Swizzles, bvec2, bvec3, bvec3a, bvec4, bvec4a, ivec2, ivec3, ivec4, mat2, mat3, mat3a, mat4, quat, uvec2,
        uvec3, uvec4, vec2, vec3, vec3a, vec4,
    };

    pub use crate::{
        Backend, CellKind, Decompose, Device, Element, Field, Field2, Field3, Global, KernelArg, Layout, List,
        NeighbourGrid, Noise, OuterProduct, PoissonSolver, PrefixSum, RadixSort, Reduction, ShortList, Snapshot, Trace,
        atomic_add, atomic_and, atomic_compare_exchange, atomic_exchange, atomic_max, atomic_min, atomic_or,
        atomic_sub, atomic_xor, check_kernels, f16, func, host, kernel, ndrange, par, random, random_normal,
    };
}

/// In a kernel, evaluates any Rust over the kernel's parameters once, on the host, before the launch.
///
/// The value must be plain data. Every `host!` of a kernel runs, also one in a branch that is not taken.
#[macro_export]
macro_rules! host {
    // Another macro of this name fails here, which is how `#[kernel]` tells them apart.
    (@eddy) => {};
    ($value:expr) => {
        $value
    };
}

/// What the macros, `bevy_eddy` and the tests need. It can change in any release.
#[doc(hidden)]
pub mod __private {
    pub use eddy_compiler::front::{Entry, Facts, Form, Item, Link, Method, Origin, Scalar, Traits, Ty};
    pub use inventory::submit;

    pub use crate::Error;
    pub use crate::arguments::{Anchor, Arguments, KernelArg, NoAnchor, Unused};
    pub use crate::drawn::{Drawn, Identities, Shared};
    pub use crate::element::Element;
    pub use crate::export::translate;
    pub use crate::foreign::{Failure, Job, Runner};
    pub use crate::gpu::{Frame, SharedGpu, find_adapter};
    pub use crate::kernel::{Declared, Kernel, Registered};
    pub use crate::launch::Launch;
    pub use crate::links::*;
    pub use crate::native::print_line;
    pub use crate::patterns::{IsConstant, Pattern};
    pub use crate::placement::Placement;
    #[cfg(feature = "hot_reload")]
    pub use crate::reload::Watched;
    pub use crate::snapshot::{Restorer, Saver};
    pub use crate::storage::{Drawable, Storage};
    pub use crate::testing::isolate_files_of;
    pub use crate::{
        __concrete_type as concrete_type, __generic_type as generic_type, __kernel_println as kernel_println,
        __no_provisions as no_provisions, __own_members as own_members,
    };

    /// What the copy of a body uses, in which rustc checks each call.
    pub mod lookup {
        pub use crate::lookup::*;
        pub use crate::{
            __check_method as check_method, __check_none as check_none, __check_some as check_some, __rivals as rivals,
        };
    }
}

/// Locks a mutex. What ours guard stays usable after a panic.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
