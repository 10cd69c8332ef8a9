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

// Each of these imports only from those above it.
mod device;

mod data;

mod links;

mod launch;

mod fields;

mod library;

mod derivatives;
mod export;
mod lookup;
#[cfg(feature = "hot_reload")]
mod reload;

pub use data::arguments::KernelArg;
pub use data::drawn::Share;
pub use data::element::Element;
pub use data::layout::Layout;
pub use data::snapshot::Snapshot;
pub use derivatives::{Differentiable, Direction, Gradients, Input, Loss, Tangents, Tape};
pub use device::Device;
pub use device::readback::Readback;
pub use eddy_device::files::set_cache_folder;
use eddy_device::lock;
pub use eddy_device::process::threads::set_thread_count;
pub use eddy_device::{Backend, Error, Fault, Location, SnapshotError, describe_machine};
pub use eddy_macros::{Element, KernelArg, func, kernel};
#[cfg(feature = "hot_reload")]
pub use eddy_reload::Reload;
pub use export::{Export, ShaderLanguage};
pub use fields::atomic::*;
pub use fields::field::{Field, Field2, Field3};
pub use fields::global::Global;
pub use fields::loops::{NdRange, Parallel, ndrange, par};
pub use glam;
pub use half::f16;
pub use launch::kernel::check_kernels;
pub use launch::warm_up::Progress;
pub use library::algebra::{OuterProduct, Trace};
pub use library::algorithms::*;
pub use library::custom_derivative::{with_derivative, without_derivative};
pub use library::decompose::Decompose;
pub use library::list::List;
pub use library::noise::Noise;
pub use library::quantised::{FixedPoint, IBits, UBits};
pub use library::random::{Random, random, random_normal};
pub use library::short_list::ShortList;
#[cfg(feature = "hot_reload")]
pub use reload::Reloader;

/// Everything that writing and launching kernels takes.
pub mod prelude {
    pub use glam::{
        Affine2, Affine3, Affine3A, BVec2, BVec3, BVec3A, BVec4, BVec4A, EulerRot, FloatExt, IVec2, IVec3, IVec4, Mat2,
        Mat3, Mat3A, Mat4, Quat, UVec2, UVec3, UVec4, Vec2, Vec2Swizzles, Vec3, Vec3A, Vec3Swizzles, Vec4,
        Vec4Swizzles, bvec2, bvec3, bvec3a, bvec4, bvec4a, ivec2, ivec3, ivec4, mat2, mat3, mat3a, mat4, quat, uvec2,
        uvec3, uvec4, vec2, vec3, vec3a, vec4,
    };

    pub use crate::{
        Backend, CellKind, Decompose, Device, Element, Field, Field2, Field3, FixedPoint, Fourier, Global, IBits,
        KernelArg, Layout, List, NeighbourGrid, Noise, OuterProduct, PoissonSolver, PrefixSum, RadixSort, Reduction,
        ShortList, Snapshot, Tape, Trace, TriangleTree, UBits, atomic_add, atomic_and, atomic_compare_exchange,
        atomic_exchange, atomic_max, atomic_min, atomic_or, atomic_sub, atomic_xor, check_kernels, f16, func, host,
        kernel, ndrange, par, random, random_normal, with_derivative, without_derivative,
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

/// What the macros, `bevy_eddy` and the fuzzer need. It can change in any release.
#[doc(hidden)]
pub mod __private {
    pub use eddy_compiler::front::{Entry, Facts, Form, Item, LangItem, Link, Method, Origin, Scalar, Traits, Ty};
    pub use eddy_compiler::{Bits, Packing};
    pub use eddy_device::Drawable;
    pub use eddy_device::gpu::{FrameGuard, SharedGpu, adapters, find_adapter};
    #[cfg(feature = "hot_reload")]
    pub use eddy_reload::Watched;
    #[cfg(feature = "extension")]
    pub use extension;
    pub use inventory::submit;

    pub use crate::Error;
    pub use crate::data::arguments::{Anchor, Arguments, KernelArg, NoAnchor, Unused};
    pub use crate::data::drawn::{Drawn, Identities, Shared};
    pub use crate::data::element::Element;
    pub use crate::data::host_only::{IsHidden, IsSeen};
    pub use crate::data::placement::Placement;
    pub(crate) use crate::data::snapshot::Custom;
    pub use crate::data::snapshot::{Restorer, Saver};
    pub use crate::device::storage::Storage;
    pub use crate::export::translate;
    pub use crate::launch::Launch;
    pub use crate::launch::check::{Checked, print_findings};
    pub use crate::launch::kernel::{Declared, Kernel, Registered, isolate_files_of};
    pub use crate::launch::native::print_line;
    pub use crate::links::patterns::{IsConstant, Pattern};
    pub use crate::links::*;
    pub use crate::{
        __concrete_type as concrete_type, __generic_type as generic_type, __kernel_println as kernel_println,
        __no_provisions as no_provisions, __own_members as own_members,
    };

    /// What the copy of a body uses, in which rustc checks each call.
    pub mod lookup {
        pub use crate::lookup::*;
        pub use crate::{
            __check_method as check_method, __check_none as check_none, __check_some as check_some,
            __name_of_function as name_of_function, __name_of_generic as name_of_generic, __rivals as rivals,
        };
    }
}
