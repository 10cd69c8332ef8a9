//! The examples, run as a user runs them.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use image::RgbImage;

/// The examples that draw with Bevy's renderer: the name, and flags that make a run cheap.
const DRAWN: [(&str, &str); 12] = [
    ("galaxy", "--stars 5000"),
    ("smoke", "--rows 45"),
    ("cloth", "--knots 12"),
    ("basin", "--cell 0.15"),
    ("ocean", "--detail 5"),
    ("snow", "--cell 0.12"),
    ("fluid3d", "--cell 0.25"),
    ("campfire", "--cells 18"),
    ("materials", "--cell 0.25"),
    ("lava", "--cell 0.2"),
    ("river", "--cell 2"),
    ("learn", ""),
];

/// How many of those are drawn outside the soak.
const DRAWN_ALWAYS: usize = 4;

pub struct Run {
    pub succeeded: bool,
    status: ExitStatus,
    pub out: String,
    pub err: String,
    pub folder: PathBuf,
}

fn fluid(name: &str, display: bool, env: &[(&str, &str)], args: &str) -> Run {
    run("fluid", name, display, env, args)
}

/// Runs an example in a new folder named after `name`. On Linux, `display` gives it one of its own.
pub fn run(example: &str, name: &str, display: bool, env: &[(&str, &str)], args: &str) -> Run {
    watch(example, name, display, env, args, |_, _| {})
}

/// As [`run`], and calls `look` with the number of the process that it starts and its log so far, until that ends.
pub fn watch(
    example: &str,
    name: &str,
    display: bool,
    env: &[(&str, &str)],
    args: &str,
    mut look: impl FnMut(u32, &str),
) -> Run {
    let program = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples").join(example);
    assert!(
        program.with_extension(std::env::consts::EXE_EXTENSION).exists(),
        "`cargo test --workspace` builds the example"
    );
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{example}_{name}"));
    _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    let mut command = Command::new(&program);
    if cfg!(target_os = "linux") {
        command = Command::new("timeout");
        // Two searches for a free display that start from one number can both take it.
        static NUMBER: AtomicU32 = AtomicU32::new(100);
        let first = NUMBER.fetch_add(10, Relaxed).to_string();
        let server = ["xvfb-run", "-n", &first, "-a", "-s", "-screen 0 1280x720x24 -noreset"];
        // The limit is on processor time, which a busy machine does not stretch. The other one ends a deadlock.
        command.args(["7200", "prlimit", "--cpu=1200"]).args(display.then_some(server).iter().flatten()).arg(program);
    }
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("EDDY_BACKEND").env("NO_COLOR", "1");
    // With no graphics card, Mesa's EGL otherwise logs an error before it turns to software.
    command.env("LIBGL_ALWAYS_SOFTWARE", "1").env("WGPU_VALIDATION", "1");
    command
        .envs(env.iter().copied())
        .env("CARGO_TARGET_DIR", &folder)
        .current_dir(&folder)
        .args(args.split_whitespace());
    let [out, err] = ["out.txt", "err.txt"].map(|name| folder.join(name));
    let mut child = command.stdout(File::create(&out).unwrap()).stderr(File::create(&err).unwrap()).spawn().unwrap();
    let read = |path: &Path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
    loop {
        if let Some(status) = child.try_wait().unwrap() {
            return Run { succeeded: status.success(), status, out: read(&out), err: read(&err), folder };
        }
        look(child.id(), &read(&err));
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
}

/// Errors that a Bevy app logs without Eddy too.
const BEVYS_OWN: [&str; 4] = [
    // Its renderer is off.
    "Render app did not exist",
    // Vulkan's validation layers. Bevy presents a new window before its shaders have loaded, and so an image that no
    // pass has touched. Nothing has waited for that image's semaphore either, which shows at its next use. Newer
    // layers have another number for the first.
    "[VUID-VkPresentInfoKHR-pImageIndices-01296 ",
    "[VUID-VkPresentInfoKHR-pImageIndices-01430 ",
    "[VUID-vkAcquireNextImageKHR-semaphore-01286 ",
];

impl Run {
    /// Checks that there was no error, and the line at exit.
    pub fn ended(&self, backend: &str, frames: u32) {
        let all = format!("{}{}", self.out, self.err);
        // wgpu lists the objects of a message on a line of their own.
        let mut errors = all.lines().filter(|line| line.contains("ERROR") && !line.contains("\tobjects: "));
        let has_error = errors.any(|line| !BEVYS_OWN.iter().any(|known| line.contains(known)));
        assert!(self.succeeded && !has_error, "{} in {}: {all}", self.status, self.folder.display());
        let summary = self.out.lines().last().unwrap();
        assert!(summary.starts_with(&format!("backend={backend} frames={frames} ms_per_frame=")), "{summary}");
    }

    fn screenshot(&self) -> RgbImage {
        image::open(self.folder.join("shot.png")).unwrap().into_rgb8()
    }

    /// The pictures of the GIF whose path it printed, as RGBA.
    fn recording(&self, example: &str) -> Vec<Vec<u8>> {
        let path = self.folder.join(example).with_extension("gif");
        assert!(self.out.lines().any(|line| Path::new(line) == path), "{}", self.out);
        let mut options = gif::DecodeOptions::new();
        options.set_color_output(gif::ColorOutput::RGBA);
        let decoder = options.read_info(File::open(path).unwrap()).unwrap();
        decoder.into_iter().map(|frame| frame.unwrap().buffer.into_owned()).collect()
    }

    /// Checks that the screenshot shows a dam that has begun to fall.
    fn shows_water(&self, backend: &str) -> RgbImage {
        self.ended(backend, 30);
        let picture = self.screenshot();
        let water = |x: std::ops::Range<u32>, y: std::ops::Range<u32>| {
            let points: Vec<_> = x.flat_map(|x| y.clone().map(move |y| (x, y))).collect();
            let pixels =
                points.iter().map(|(x, y)| picture.get_pixel(x * picture.width() / 100, y * picture.height() / 100));
            pixels.filter(|pixel| pixel[2] > 100 && pixel[2] > pixel[0].saturating_add(40)).count() * 100 / points.len()
        };
        assert!(water(2..30, 47..98) > 95, "the body of the dam");
        assert!(water(44..52, 94..99) > 90, "its front has run past where it stood");
        assert!(water(5..35, 23..29) < 5, "its top has sunk");
        assert_eq!(water(70..100, 10..70), 0, "the air");
        picture
    }

    pub fn fails_with(&self, message: &str) {
        assert!(!self.succeeded && self.err.contains(message) && !self.err.contains("panicked"), "{}", self.err);
    }
}

const SHORT: &str = "--frames 30 --particles 16000 --screenshot shot.png";
/// Leaves wgpu with no graphics API to find an adapter through.
pub const NO_ADAPTER: (&str, &str) = ("WGPU_BACKEND", "webgpu");

#[test]
fn in_a_window_both_backends_draw_the_same_water() {
    let [gpu, cpu] = [("GPU", "gpu"), ("cpu", "cpu")].map(|(given, backend)| {
        let run = fluid(backend, true, &[("EDDY_BACKEND", given)], SHORT);
        assert!(!run.folder.join("fluid.gif").exists(), "it found the display: {}{}", run.out, run.err);
        assert!(run.err.contains("; EDDY_BACKEND asks for it"), "{}", run.err);
        run.shows_water(backend)
    });
    let overlay = (0..400).flat_map(|x| (10..40).map(move |y| (x, y))).filter(|&(x, y)| gpu.get_pixel(x, y)[0] > 120);
    assert!(overlay.count() > 200, "the overlay has text");
    let different = gpu.pixels().zip(cpu.pixels()).filter(|(a, b)| a[2].abs_diff(b[2]) > 40).count();
    assert!(different * 200 < gpu.pixels().len(), "{different} pixels differ");
}

#[test]
fn with_no_window_it_records_a_gif_on_the_cpu() {
    let mut runs = vec![
        fluid("headless", true, &[], &format!("{SHORT} --headless")),
        fluid("no_adapter", true, &[NO_ADAPTER], SHORT),
    ];
    if cfg!(target_os = "linux") {
        runs.extend([
            fluid("no_display", false, &[], SHORT),
            fluid("dead_display", false, &[("DISPLAY", ":9999")], SHORT),
        ]);
    }
    assert!(runs[1].err.contains("; not gpu, because no graphics adapter was found"), "{}", runs[1].err);
    for run in runs {
        let reasons = ["; not gpu, because", "because a recording would wait"];
        assert!(reasons.iter().any(|reason| run.err.contains(reason)), "{}", run.err);
        run.shows_water("cpu");
        let frames = run.recording("fluid");
        assert!(frames.len() == 11 && frames[0] != frames[10]);
    }
}

#[test]
fn with_opengl_alone_it_simulates_on_the_gpu_and_opens_no_window() {
    let run = fluid("opengl", true, &[("WGPU_BACKEND", "gl"), ("EDDY_BACKEND", "gpu")], "--frames 3 --particles 500");
    run.ended("gpu", 3);
    assert!(run.recording("fluid").len() == 2 && run.err.contains("on gl"), "{}", run.err);
}

/// The share of the pixels in which a channel differs by more than 24.
fn difference<'a>(a: &RgbImage, b: impl Iterator<Item = &'a [u8]>) -> f32 {
    let differs = |(a, b): &(&[u8], &[u8])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 24);
    a.chunks(3).zip(b).filter(differs).count() as f32 / a.pixels().len() as f32
}

#[test]
fn with_no_window_the_renderer_draws_offscreen_on_both_backends() {
    // The soak has the runs that take a software GPU longest. The tests of looks draw the same things there.
    for (example, flags) in DRAWN.into_iter().take(crate::soak(DRAWN_ALWAYS, DRAWN.len())) {
        let picture_on = |backend| {
            // With no display, which only Linux can have, the flag is not needed.
            let headless = if backend == "cpu" && cfg!(target_os = "linux") { "" } else { "--headless" };
            let args = format!("--frames 12 --width 320 --screenshot shot.png {flags} {headless}");
            let run = run(example, backend, false, &[("EDDY_BACKEND", backend)], &args);
            run.ended(backend, 12);
            let (picture, frames) = (run.screenshot(), run.recording(example));
            assert_eq!(frames.len(), 5);
            assert!(difference(&picture, frames[4].chunks(4)) < 0.01, "{example}'s GIF ends with the screenshot");
            assert!(difference(&picture, frames[0].chunks(4)) > 0.001, "{example} moves on {backend}");
            let corner = std::iter::repeat(&picture.as_raw()[..3]);
            assert!(difference(&picture, corner) > 0.01, "{example} is not blank on {backend}");
            picture
        };
        let cpu = picture_on("cpu");
        if crate::soak(["galaxy", "smoke"].contains(&example), true) {
            assert!(difference(&picture_on("gpu"), cpu.chunks(3)) < 0.02, "{example}'s backends agree");
        }
    }
}

#[test]
fn with_no_adapter_the_examples_still_simulate() {
    for (example, flags) in DRAWN.into_iter().skip(crate::soak(DRAWN_ALWAYS - 1, 0)) {
        let run = run(example, "no_adapter", false, &[NO_ADAPTER], &format!("--frames 3 {flags}"));
        run.ended("cpu", 3);
        assert!(run.err.contains("nothing can be drawn"), "{}", run.err);
    }
}

#[test]
fn bad_input_gets_a_clear_error() {
    fluid("bad", false, &[("EDDY_BACKEND", "cuda")], "--headless")
        .fails_with("unknown backend `cuda` in EDDY_BACKEND; use gpu, cpu");
    let absent = fluid("bad", false, &[("EDDY_BACKEND", "gpu"), NO_ADAPTER], "");
    absent.fails_with("the gpu backend is not available: no graphics adapter was found");
    fluid("bad", false, &[], "--particles -5").fails_with("-5 is not in 1..=");
    fluid("bad", false, &[], "--screenshot nowhere/shot.png").fails_with("there is no folder nowhere");
    let help = fluid("bad", false, &[], "--help").out;
    assert!(["--frames", "--screenshot", "--headless", "--particles"].iter().all(|flag| help.contains(flag)), "{help}");
}

#[test]
fn the_doctor_says_what_would_be_chosen_and_why() {
    let report = |env: &[(&str, &str)]| run("doctor", "report", false, env, "").out;
    let plain = report(&[("EDDY_THREADS", "3")]);
    assert!(
        ["on vulkan", "on gl", "3 threads of", "EDDY_THREADS=3"].iter().all(|part| plain.contains(part)),
        "{plain}"
    );
    let bare = report(&[NO_ADAPTER, ("EDDY_LLVM", "off")]);
    let no_code = "has no prebuilt kernels for this machine, and EDDY_LLVM is `off`";
    let why = ["chooses\n  native", "not gpu, because no graphics adapter", "not cpu, because", no_code];
    assert!(why.iter().all(|part| bare.contains(part)), "{bare}");
    let opengl = report(&[("WGPU_BACKEND", "gl"), ("EDDY_BACKEND", "gpu")]);
    assert!(opengl.split("chooses").nth(1).unwrap().contains("on gl"), "{opengl}");
}

#[test]
fn the_benchmark_and_the_fuzzer_of_foreign_code_run() {
    let timed = run("c", "mpm2d", false, &[], "mpm2d");
    assert!(timed.succeeded && timed.out.contains(r#""workload": "mpm2d""#), "{}{}", timed.out, timed.err);
    for backend in ["c", "arm64"] {
        let fuzzed = run("foreign", backend, false, &[], &format!("--backend {backend} --count 2"));
        assert!(fuzzed.succeeded && fuzzed.out.contains("2 kernels ran"), "{}{}", fuzzed.out, fuzzed.err);
    }
}

#[test]
fn the_benchmark_of_looks_times_each() {
    if crate::soak(false, true) {
        let run = run("look_speed", "short", false, &[], "--particles 500 --width 64");
        assert!(run.succeeded && run.out.lines().count() == 13, "{}{}", run.out, run.err);
    } else {
        run("look_speed", "bad", false, &[], "--width 1").fails_with("1 is not in 64..=");
    }
}
