//! Hot reload. Each test edits a copy of this folder, and watches it with devices of its own.

mod edits;
mod files;
mod game;
mod mistakes;
mod rebuilds;

use std::fs;
use std::path::{Path, PathBuf};

use eddy_runtime::prelude::*;
use eddy_runtime::{Reload, Reloader};

const GAME: &str = "game.rs";
const SHAPES: &str = "game/shapes.rs";
const PHYSICS: &str = "physics/src/lib.rs";
/// The statement of `probe` that most edits replace.
const STATEMENT: &str = "out[i] = x + 1.0;";
const INPUT: [f32; 3] = [0.5, 2.0, 7.0];
const BUILT: [f32; 3] = [1.5, 3.0, 8.0];
const SURVEY: [f32; 8] = [2.0, 102.0, 1.0, 2.0, 1.0, 40.0, 4.0, -1.0];

fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reload")
}

fn original(file: &str) -> String {
    fs::read_to_string(sources().join(file)).unwrap().replace("\r\n", "\n")
}

/// A file as it was built, with each of some texts replaced.
fn edited(file: &str, changes: &[(&str, &str)]) -> String {
    changes.iter().fold(original(file), |text, (from, to)| {
        assert_eq!(text.matches(from).count(), 1, "`{from}` in {file}");
        text.replace(from, to)
    })
}

fn line_of(file: &str, text: &str) -> u32 {
    original(file).lines().position(|line| line.contains(text)).unwrap() as u32 + 1
}

fn copy_of_sources(test: &str) -> PathBuf {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let (from, to) = (entry.path(), to.join(entry.file_name()));
            if from.is_dir() { copy(&from, &to) } else { _ = fs::copy(from, to).unwrap() }
        }
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("reload").join(test);
    _ = fs::remove_dir_all(&folder);
    copy(&sources(), &folder);
    folder
}

struct Editor {
    folder: PathBuf,
    devices: Vec<Device>,
    reloader: Reloader,
}

impl Editor {
    fn new(test: &str) -> Self {
        Self::watching(
            copy_of_sources(test),
            vec![Device::new(Backend::Cpu).unwrap(), Device::new(Backend::Gpu).unwrap()],
        )
    }

    fn watching(folder: PathBuf, devices: Vec<Device>) -> Self {
        Self { reloader: Reloader::with_moved_sources(&devices, sources(), &folder), folder, devices }
    }

    fn outcomes(&self) -> Vec<Reload> {
        self.reloader.wait();
        self.reloader.apply()
    }

    /// Replaces a file in one step, so that no half of it is ever seen.
    fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        fs::write(self.folder.join("saving"), text).unwrap();
        fs::rename(self.folder.join("saving"), self.folder.join(file)).unwrap();
    }

    fn save(&self, file: &str, changes: &[(&str, &str)]) -> Vec<Reload> {
        self.write(file, edited(file, changes));
        self.outcomes()
    }

    /// Saves an edit that must be applied, and gives the functions and the kernels that it changes.
    #[track_caller]
    fn reload(&self, file: &str, changes: &[(&str, &str)]) -> (Vec<String>, Vec<&'static str>) {
        match &*self.save(file, changes) {
            [Reload::Applied { functions, kernels, .. }] => (functions.clone(), kernels.clone()),
            other => panic!("{changes:?} gave {other:#?}"),
        }
    }

    /// What `launch` writes, which must be the same on every device and give no error.
    #[track_caller]
    fn run(&self, len: i32, launch: impl Fn(&Device, &mut Field<f32>)) -> Vec<f32> {
        let mut results = Vec::from_iter(self.devices.iter().map(|device| {
            let mut out = Field::zeros(device, len).unwrap();
            launch(device, &mut out);
            device.sync().unwrap();
            out.to_vec()
        }));
        assert!(results.iter().all(|result| is_close(result, &results[0])), "{results:?}");
        results.remove(0)
    }

    #[track_caller]
    fn probe(&self) -> Vec<f32> {
        self.run(3, |device, out| game::probe(&Field::from_slice(device, 3, &INPUT).unwrap(), out, 1.0, 0.0))
    }

    #[track_caller]
    fn survey(&self) -> Vec<f32> {
        self.run(8, |_, out| game::survey(out))
    }

    #[track_caller]
    fn constants(&self) -> Vec<f32> {
        self.run(6, |_, out| game::constants(out))
    }
}

fn is_close(a: &[f32], b: &[f32]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a - b).abs() <= 1e-3 * b.abs().max(1.0))
}
