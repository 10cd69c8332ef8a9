//! C compilers, and what runs their programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A way to build and run C. A warning is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Toolchain {
    /// For flags and messages.
    pub name: &'static str,
    compiler: &'static str,
    emulator: &'static str,
}

const STRICT: &str = "-std=c99 -pedantic -Wall -Wextra -Werror";

impl Toolchain {
    /// gcc, with little optimisation, which is quick to build.
    pub const QUICK: Self = Self::new("quick", "gcc -O1", "");
    /// gcc.
    pub const GCC: Self = Self::new("gcc", "gcc -O2", "");
    /// gcc for arm64, under qemu.
    pub const ARM64: Self = Self::new("arm64", "aarch64-linux-gnu-gcc -O2 -static", "qemu-aarch64");
    /// clang for WASI, under Node.
    pub const WASM: Self =
        Self::new("wasm", "clang -O2 --target=wasm32-wasi --sysroot=/usr -Wl,-z,stack-size=1048576", "node");
    /// Every one.
    pub const ALL: [Self; 9] = [
        Self::QUICK,
        Self::GCC,
        Self::new("clang", "clang -O2", ""),
        Self::new("tcc", "tcc", ""),
        Self::new(
            "sanitizers",
            "clang -O1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all",
            "",
        ),
        Self::new("openmp", "gcc -O2 -fopenmp", ""),
        Self::new("i686", "i686-linux-gnu-gcc -O2 -static", "qemu-i386"),
        Self::ARM64,
        Self::WASM,
    ];

    const fn new(name: &'static str, compiler: &'static str, emulator: &'static str) -> Self {
        Self { name, compiler, emulator }
    }

    /// The one that has this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|toolchain| toolchain.name == name)
    }

    /// The compiler with its flags, to be given files.
    pub fn compiler(self) -> Command {
        let mut words = self.compiler.split(' ').chain(STRICT.split(' '));
        let mut command = Command::new(words.next().expect("it has a name"));
        command.args(words);
        command
    }

    /// Builds the `.c` and `.o` files among `files`, in a folder that is named after them all. It is done once.
    pub fn build(self, files: &[(&str, &[u8])]) -> Result<PathBuf, String> {
        let folder = prepared(self.compiler, files, |folder| {
            let inputs = files.iter().map(|(name, _)| name).filter(|name| !name.ends_with(".h"));
            run(self.compiler().current_dir(folder).args(inputs).args(["-o", "program", "-lm"])).map(drop)
        });
        Ok(folder?.join("program"))
    }

    /// What runs a program that it has built.
    pub fn runner(self, program: &Path) -> Command {
        let mut command =
            Command::new(if self.emulator.is_empty() { program.as_os_str() } else { self.emulator.as_ref() });
        if self == Self::WASM {
            command.args(["--no-warnings", "--experimental-wasi-unstable-preview1", "-e", include_str!("wasi.js")]);
        }
        command.args((!self.emulator.is_empty()).then_some(program));
        // More threads than cores, and no leak checker, which a container may not allow.
        command.env("OMP_NUM_THREADS", "3").env("OMP_WAIT_POLICY", "passive").env("ASAN_OPTIONS", "detect_leaks=0");
        command
    }
}

/// Runs a tool, and gives what it prints. If it fails, the error has that.
pub fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}; `./test.sh` installs it"))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(printed) } else { Err(format!("{command:?}: {}\n{printed:.4000}", output.status)) }
}

/// A folder beside the executable that has `files`, and in which `work` has succeeded, now or earlier.
pub fn prepared(
    tool: &str,
    files: &[(&str, &[u8])],
    work: impl FnOnce(&Path) -> Result<(), String>,
) -> Result<PathBuf, String> {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let mut hasher = blake3::Hasher::new();
    files.iter().flat_map(|(name, bytes)| [name.as_bytes(), bytes]).for_each(|bytes| _ = hasher.update(bytes));
    let hash = hasher.update(tool.as_bytes()).update(STRICT.as_bytes()).finalize().to_hex();
    // No program that cargo puts there has this name.
    let root = std::env::current_exe().map_err(|error| error.to_string())?.with_file_name("foreign.builds");
    let folder = root.join(&hash[..32]);
    if !folder.exists() {
        let own = root.join(format!("{}-{}", std::process::id(), COUNT.fetch_add(1, Relaxed)));
        let write = |(name, bytes): &(&str, &[u8])| std::fs::write(own.join(name), bytes);
        std::fs::create_dir_all(&own)
            .and_then(|()| files.iter().try_for_each(write))
            .map_err(|error| error.to_string())?;
        work(&own)?;
        // Another thread may have been quicker.
        _ = std::fs::rename(&own, &folder).or_else(|_| std::fs::remove_dir_all(&own));
    }
    Ok(folder)
}
