//! Checks all of a game's kernels without starting the game.
//!
//! The kernel compiler needs what rustc has resolved each name to, which only linked code can tell. So this program runs
//! cargo (`cargo`), and stands in for rustc on the workspace's own crates, as clippy does (`wrapper`). It builds each
//! crate as a library, even one that has a `main`, and links it into a small program that checks its kernels. What that
//! program finds goes back to cargo in the form of rustc's diagnostics (`diagnostic`).

mod arguments;
mod cargo;
mod diagnostic;
mod wrapper;

use std::env;
use std::process::ExitCode;

use clap::Parser;

type Result<T = (), E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// The variable that tells this program that cargo has started it in the place of rustc.
const IS_WRAPPER: &str = "EDDY_CHECK_IS_WRAPPER";

fn main() -> ExitCode {
    let outcome = if env::var_os(IS_WRAPPER).is_some() { wrapper::run() } else { cargo::run(&cargo::Options::parse()) };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
