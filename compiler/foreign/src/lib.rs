//! Devices whose kernels run in another process: as exported C under some compiler, or as LLVM's code for
//! arm64 under qemu. So the tests of every backend can run on those targets too.

mod arm64;
mod exported;
mod process;
mod shaders;
mod toolchain;

pub use arm64::{arm64, arm64_with};
pub use exported::{Exported, all_toolchains};
pub use toolchain::{Toolchain, run};
