//! Runs many generated kernels as exported C, or as the CPU backend's code for arm64.

use eddy_fuzz::Fuzzer;

fn main() -> std::process::ExitCode {
    eddy_fuzz::program(&[
        ("c", || Ok(Fuzzer::on(eddy_foreign::all_toolchains()))),
        ("arm64", || Ok(Fuzzer::on(vec![eddy_foreign::arm64()?]))),
    ])
}
