//! Runs many generated kernels on the CPU or the GPU backend.

use eddy_fuzz::Fuzzer;

fn main() -> std::process::ExitCode {
    eddy_fuzz::program(&[("cpu", Fuzzer::cpu), ("gpu", Fuzzer::gpu)])
}
