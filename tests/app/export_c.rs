//! The exported fluid solver, under every C compiler and in a browser.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use eddy_foreign::{Toolchain, run};

use super::solver::{advance, fluid};
use super::*;

/// What `main.c` prints, from the Rust source.
fn native_checksum() -> u64 {
    let mut water = fluid::Fluid::new(&Device::new(Backend::Native).unwrap(), 15_000).unwrap();
    (0..100).for_each(|_| advance(&mut water, &default()));
    water.particles.to_vec().iter().map(|it| (it.position * 4096.0).as_u64vec2().element_sum()).sum()
}

fn checksum_in(text: &str) -> u64 {
    let mut numbers =
        text.split("checksum ").filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok());
    numbers.next().unwrap_or_else(|| panic!("there is no checksum in: {text}"))
}

/// Serves a folder on this machine until the tests end, and gives the port.
fn serve(folder: PathBuf) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for (mut stream, folder) in listener.incoming().flatten().zip(std::iter::repeat(folder)) {
            std::thread::spawn(move || {
                let request = Vec::from_iter(
                    BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()),
                );
                let wants_module = request.first().is_some_and(|line| line.contains("/fluid.wasm"));
                let body = std::fs::read(folder.join(if wants_module { "fluid.wasm" } else { "index.html" })).unwrap();
                _ = stream.write_all(
                    &[format!("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(), &body].concat(),
                );
            });
        }
    });
    port
}

/// The page after 100 steps, and its picture.
fn browse(folder: &Path) -> (String, image::RgbImage) {
    run(Toolchain::WASM
        .compiler()
        .current_dir(folder)
        .args("-mexec-model=reactor fluid.c web.c -o fluid.wasm".split(' ')))
    .unwrap();
    let mut browser = Command::new("timeout");
    browser
        .current_dir(folder)
        .args("300 chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage".split(' '));
    browser.args(
        "--no-proxy-server --disable-background-networking --user-data-dir=profile --window-size=800,600".split(' '),
    );
    browser.args("--virtual-time-budget=60000 --dump-dom --screenshot=page.png".split(' '));
    let page = run(browser.arg(format!("http://127.0.0.1:{}/?steps=100", serve(folder.into())))).unwrap();
    (page, image::open(folder.join("page.png")).unwrap().into_rgb8())
}

#[test]
fn the_solver_gives_the_same_water_everywhere() {
    let example = example::run("export_c", "all", false, &[], "out");
    assert!(example.succeeded, "{}", example.err);
    let folder = example.folder.join("out");
    let [header, source, main] =
        ["fluid.h", "fluid.c", "main.c"].map(|name| std::fs::read_to_string(folder.join(name)).unwrap());
    let checksum = |toolchain: Toolchain, steps: u32| {
        let main = main.replace("STEPS 100", &format!("STEPS {steps}"));
        let files = [("fluid.h", header.as_bytes()), ("fluid.c", source.as_bytes()), ("main.c", main.as_bytes())];
        checksum_in(&run(&mut toolchain.runner(&toolchain.build(&files).unwrap())).unwrap())
    };

    // Sums are in another order than in Rust, and with OpenMP in any.
    let (expected, is_close) = (checksum(Toolchain::GCC, 100), |a: u64, b: u64| a.abs_diff(b) < a / 1_000_000);
    assert!(is_close(expected, native_checksum()));
    // The emulated processors are slow.
    let steps = soak(15, 100);
    let by_gcc = checksum(Toolchain::GCC, steps);
    for toolchain in Toolchain::ALL {
        let found = checksum(toolchain, steps);
        assert!(found == by_gcc || toolchain.name == "openmp" && is_close(found, by_gcc), "{toolchain:?}: {found}");
    }

    let (page, picture) = browse(&folder);
    assert_eq!(checksum_in(&page), expected);
    let is_water = |x: u32, y: u32| picture.get_pixel(x * picture.width() / 100, y * picture.height() / 100)[2] > 100;
    assert!(is_water(15, 65) && !is_water(75, 65) && !is_water(15, 20));
}

#[test]
fn a_folder_that_cannot_be_made_is_a_clear_error() {
    example::run("export_c", "bad", false, &[], "/dev/null/out").fails_with("cannot write /dev/null/out");
}
