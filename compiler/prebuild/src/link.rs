//! Links objects into a shared library for any of the three systems, with the `rust-lld` of the Rust toolchain.
//!
//! No system's SDK is needed. Generated code calls only a few functions of the C library, and for Windows and macOS the
//! linker is given a list of them in the place of the library itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use eddy_compiler::back::abi::Function;
use eddy_device::cpu::{Index, Platform, Processor, System};

use crate::Result;

/// What LLVM may call where a processor has no instruction for it.
const C_LIBRARY: [&str; 19] = [
    "memcpy", "memmove", "memset", "floorf", "floor", "ceilf", "ceil", "truncf", "trunc", "rintf", "rint", "fmaf",
    "fma", "fmodf", "fmod", "fminf", "fmin", "fmaxf", "fmax",
];
/// What it may also call on macOS.
const MACOS_ONLY: [&str; 4] = ["bzero", "__bzero", "__chkstk_darwin", "___chkstk_darwin"];

pub struct Linker(PathBuf);

impl Linker {
    pub fn find() -> Result<Self> {
        let rustc = std::env::var_os("RUSTC").unwrap_or("rustc".into());
        let output = Command::new(rustc).args(["--print", "target-libdir"]).output();
        let output = output.map_err(|error| format!("cannot run rustc, whose toolchain has the linker: {error}"))?;
        let libraries = Path::new(str::from_utf8(&output.stdout)?.trim());
        let path = libraries.with_file_name("bin").join("rust-lld").with_extension(std::env::consts::EXE_EXTENSION);
        if path.is_file() {
            Ok(Self(path))
        } else {
            Err(format!("the Rust toolchain has no {}", path.display()).into())
        }
    }

    /// Links the objects of the functions in `index`, which are in `folder`, into `library`.
    pub fn link(&self, platform: Platform, index: &Index, folder: &Path, library: &Path) -> Result {
        let run = |arguments: &str| {
            let output = Command::new(&self.0).args(arguments.split(' ')).current_dir(folder).output()?;
            let error = || format!("linking for {platform} failed:\n{}", String::from_utf8_lossy(&output.stderr));
            Result::<()>::Ok(output.status.success().then_some(()).ok_or_else(error)?)
        };
        let write = |name: &str, text: String| fs::write(folder.join(name), text);
        write("objects", String::from_iter((0..index.0.len()).map(|number| format!("{number}.o\n"))))?;
        let (name, is_arm64) = (platform.library(), platform.processor == Processor::Arm64);
        match platform.system {
            // The C library's functions are found in the game's process. `-z now` makes loading fail if one is not there.
            System::Linux => run(&format!("-flavor gnu -shared -z now -z noexecstack -o {name} @objects"))?,
            System::Windows => {
                let link = format!("-flavor link /machine:{}", if is_arm64 { "arm64" } else { "x64" });
                for (dll, functions) in [("ucrtbase", &C_LIBRARY[..]), ("ntdll", &["__chkstk"])] {
                    write("imports.def", format!("LIBRARY {dll}.dll\nEXPORTS\n{}\n", functions.join("\n")))?;
                    run(&format!("{link} /def:imports.def /out:{dll}.lib"))?;
                }
                // A DLL exports only the symbols that it is given.
                let symbols = Vec::from_iter(index.0.values().flat_map(Function::family).map(|it| it.name.as_str()));
                write("exports.def", format!("EXPORTS\n{}\n", symbols.join("\n")))?;
                // An object with floats refers to `_fltused`, but never reads it, so any symbol can stand in.
                let options =
                    "/dll /noentry /nodefaultlib /brepro /def:exports.def /alternatename:_fltused=__ImageBase";
                run(&format!("{link} {options} /out:{name} @objects ucrtbase.lib ntdll.lib"))?;
            }
            System::MacOs => {
                let architecture = if is_arm64 { "arm64" } else { "x86_64" };
                let symbols = String::from_iter(C_LIBRARY.iter().chain(&MACOS_ONLY).map(|name| format!("_{name}, ")));
                let targets = format!("targets: [ {architecture}-macos ]");
                let stub = format!(
                    "--- !tapi-tbd\ntbd-version: 4\n{targets}\ninstall-name: /usr/lib/libSystem.B.dylib\nexports:\n  \
                     - {targets}\n    symbols: [ {symbols}dyld_stub_binder ]\n...\n"
                );
                write("libSystem.tbd", stub)?;
                let options =
                    format!("-arch {architecture} -platform_version macos 11.0 11.0 -install_name @rpath/{name}");
                run(&format!("-flavor darwin -dylib {options} -o {name} @objects libSystem.tbd"))?;
            }
        }
        // A game that is running may have the old library mapped, so that file is replaced and not overwritten.
        let copy = |file: &mut fs::File| std::io::copy(&mut fs::File::open(folder.join(&name))?, file).map(drop);
        eddy_device::files::replace(library, ["", ".partial"], std::time::Duration::from_secs(2), copy)
            .map_err(|error| format!("cannot write {}: {error}", library.display()).into())
    }
}
