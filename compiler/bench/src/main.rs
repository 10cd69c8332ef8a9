//! Times Eddy's benchmark workloads.

fn main() -> std::process::ExitCode {
    eddy_bench::program()
}
