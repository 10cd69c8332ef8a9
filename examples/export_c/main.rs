//! Writes a fluid solver as C, with a program and a web page that run it.

mod fluid;

use std::path::PathBuf;
use std::process::ExitCode;

use bevy::prelude::*;
use bevy_eddy::Export;
use bevy_eddy::prelude::*;
use clap::Parser;
use fluid::{Fluid, Spoon};

#[kernel]
fn step(water: &mut Fluid, spoon: &Spoon) {
    fluid::step(water, spoon);
}

/// Writes a fluid solver as C99, with a program and a web page that run it.
#[derive(Parser)]
struct Options {
    /// The folder to write in
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

fn export(Options { folder }: Options) -> Result {
    let device = Device::new(Backend::Native)?;
    let mut water = Fluid::new(&device, 15_000)?;
    let export = Export::of(|| {
        fluid::fill_dam(&mut water.particles, fluid::DAM);
        step(&mut water, &Spoon::default());
    })?;
    export.write_c(&folder, "fluid")?;
    for (name, text) in [
        ("main.c", include_str!("main.c")),
        ("web.c", include_str!("web.c")),
        ("index.html", include_str!("index.html")),
    ] {
        std::fs::write(folder.join(name), text).map_err(|error| format!("cannot write {name}: {error}"))?;
    }
    println!("In {}, this prints a checksum:", folder.display());
    println!("    cc -std=c99 -O2 fluid.c main.c -lm -o fluid && ./fluid");
    println!("And this serves the page:");
    println!("    clang --target=wasm32-wasi --sysroot=/usr -O2 -mexec-model=reactor fluid.c web.c -o fluid.wasm");
    println!("    python3 -m http.server");
    Ok(())
}

fn main() -> ExitCode {
    export(Options::parse()).map_or_else(
        |error| {
            eprintln!("error: {}", error.to_string().trim_end());
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
