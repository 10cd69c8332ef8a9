//! Runs many generated kernels on one backend.

use eddy_fuzz::Fuzzer;

fn main() -> std::process::ExitCode {
    eddy_fuzz::program(&[("cpu", Fuzzer::cpu), ("gpu", Fuzzer::gpu), ("native", Fuzzer::native)])
}
