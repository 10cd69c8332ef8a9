//! Collects the forms that a kernel takes, as text that is the same on every machine.

use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::{env, fs};

use eddy_foreign::TestDevice;
use eddy_runtime::prelude::*;
use eddy_runtime::{Export, ShaderLanguage};

/// The folder into which a child process has written one kernel's forms.
pub struct Forms {
    name: &'static str,
    folder: PathBuf,
}

impl Forms {
    /// `name` is that of both the test and its kernel. `EDDY_DUMP` belongs to a process, so the test runs itself again
    /// as a child, which compiles the kernel and exits.
    pub fn of(name: &'static str, launch: impl Fn(&Device)) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("snapshots").join(name);
        if env::var_os("EDDY_DUMP").is_some_and(|dump| dump == folder) {
            // The lanes are fixed, and an export is for baseline WebGPU, so no form depends on this machine.
            let device = Device::cpu_with(4, 1).unwrap();
            let export = Export::of(|| launch(&device)).unwrap();
            device.sync().unwrap();
            export.write_shaders(folder.join(name), "shaders", ShaderLanguage::Wgsl).unwrap();
            export.write_c(folder.join(name), "library").unwrap();
            exit(0);
        }
        _ = fs::remove_dir_all(&folder);
        let mut child = Command::new(env::current_exe().unwrap());
        let output = child.args([name, "--exact", "--nocapture"]).env("EDDY_DUMP", &folder).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        Self { name, folder: folder.join(name) }
    }

    /// Compares each of `forms` with its snapshot.
    pub fn check(&self, forms: &[&str]) {
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path("expected");
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        for &form in forms {
            let text = match form {
                "passes" => self.files(".ir", str::to_owned),
                "plan" => self.files(".plan", str::to_owned),
                "llvm" => self.files(".raw.ll", llvm_functions),
                "wgsl" => self.files(".wgsl", str::to_owned),
                "c" => self.files(".c", c_tasks),
                _ => panic!("there is no form `{form}`"),
            };
            settings.bind(|| insta::assert_snapshot!(format!("{}_{form}", self.name), text));
        }
    }

    /// The programs of the kernel and of a second one with its name.
    pub fn programs(&self) -> [String; 2] {
        let second = self.folder.with_file_name(format!("{}-2", self.name));
        [&self.folder, &second].map(|folder| fs::read_to_string(folder.join("program.ir")).unwrap())
    }

    /// The files with one ending, in order. The output of a pass that has changed nothing is left out.
    fn files(&self, ending: &str, excerpt: fn(&str) -> String) -> String {
        let names = fs::read_dir(&self.folder).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
        let mut names = Vec::from_iter(names.filter(|name| name.ends_with(ending)));
        names.sort();
        let (mut all, mut previous) = (String::new(), String::new());
        for name in names {
            let text = excerpt(&fs::read_to_string(self.folder.join(&name)).unwrap());
            assert!(!text.is_empty(), "nothing was found in {name}");
            all += &if text == previous { format!("== {name}: no change\n") } else { format!("== {name}\n{text}") };
            previous = text;
        }
        assert!(!all.is_empty(), "no file ends with `{ending}`");
        all
    }
}

/// The bodies of the functions that `starts` recognises by their first lines.
fn bodies(text: &str, starts: impl Fn(&str) -> bool) -> Vec<&str> {
    let (mut lines, mut found) = (text.lines(), Vec::new());
    while lines.any(&starts) {
        found.extend(lines.by_ref().take_while(|&line| line != "}"));
        found.push("}");
    }
    found
}

/// The tasks of a C library, without its fixed support code, and without the comments that cite lines of this test.
fn c_tasks(text: &str) -> String {
    let lines = bodies(text, |line| line.starts_with("static void") && line.contains("__task"));
    lines.iter().map(|line| line.split(" /*").next().unwrap().to_owned() + "\n").collect()
}

/// The functions of an LLVM module, without what depends on the target or on LLVM's version: the header, the
/// attributes, the comments, and the way in which a constant with equal lanes is printed.
fn llvm_functions(text: &str) -> String {
    let mut text = String::from_iter(
        bodies(text, |line| line.starts_with("define"))
            .iter()
            .map(|line| line.split(';').next().unwrap().trim_end().to_owned() + "\n"),
    );
    let mut searched = 0;
    while let Some(start) = text[searched..].find("<i").map(|offset| searched + offset) {
        let end = start + text[start..].find('>').unwrap();
        let lanes = Vec::from_iter(text[start + 1..end].split(", "));
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            text.replace_range(start..=end, &format!("splat ({})", lanes[0]));
        }
        searched = start + 1;
    }
    text
}
