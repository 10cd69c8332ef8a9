//! Writes the shaders of recorded kernels, for other compilers to check: `shaders RECORDING OUT [EXTENSION]`.
//!
//! The WGSL is what a browser gets. HLSL and MSL come in two forms: `.baseline.` for a GPU with no optional features, which
//! is all that FXC serves, and `.full.` with those of a recent one. SPIR-V is for AMD's RDNA 2. A shader that several kernels share is written once.

use std::error::Error;
use std::path::PathBuf;

use eddy_compiler::Program;
use eddy_compiler::back::naga::{self, Options, languages};
use eddy_device::files::Recorder;
use eddy_device::process::threads;
use eddy_foreign::BROWSER_OPTIONS;

type Translate = fn(&wgpu::naga::Module) -> languages::Translation;

const DIRECT3D: Options =
    Options { int64: true, float64: true, int64_atomics: true, subgroups: true, ..BROWSER_OPTIONS };
const METAL: Options =
    Options { int64: true, float_atomics: true, storage_bindings: 28, subgroups: true, ..BROWSER_OPTIONS };
const RADEON: Options = Options { int64: true, subgroups: true, ..BROWSER_OPTIONS };
const FORMS: [(&str, Options, Translate); 6] = [
    ("wgsl", BROWSER_OPTIONS, |module| Ok((languages::wgsl(module)?.into(), String::new()))),
    ("baseline.hlsl", BROWSER_OPTIONS, languages::hlsl),
    ("full.hlsl", DIRECT3D, languages::hlsl),
    ("baseline.metal", BROWSER_OPTIONS, languages::msl),
    ("full.metal", METAL, languages::msl),
    ("spv", RADEON, languages::spir_v),
];

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let [recording, out, only @ ..] = &Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from))[..] else {
        return Err("usage: shaders RECORDING OUT [EXTENSION]".into());
    };
    let (files, written) = (Recorder::files_in(recording)?, std::sync::Mutex::new(std::collections::HashSet::new()));
    std::fs::create_dir_all(out)?;
    let write = |index: usize| -> Result<(), Box<dyn Error + Send + Sync>> {
        let (kernel, path) = &files[index];
        let program = Program::from_bytes(&std::fs::read(path)?)?;
        for (extension, options, translate) in FORMS.into_iter().filter(|form| only.iter().all(|it| it == form.0)) {
            // The GPU backend refuses 64-bit numbers on a device that lacks them.
            for task in (0..program.tasks.len()).filter(|_| naga::supports(&program, options).is_ok()) {
                let mut module = naga::shader(&program, task, options, &[]).module;
                languages::join_groups(&mut module);
                let (bytes, _) = translate(&module).map_err(|error| format!("{kernel} as {extension}: {error}"))?;
                let hash = blake3::hash(&bytes);
                if eddy_device::lock(&written).insert(hash) {
                    std::fs::write(out.join(format!("{kernel}-{task}-{}.{extension}", &hash.to_hex()[..8])), bytes)?;
                }
            }
        }
        Ok(())
    };
    threads::map(files.len(), write)?.into_iter().collect::<Result<(), _>>()?;
    println!("{} kernels have given {} shaders.", files.len(), eddy_device::lock(&written).len());
    Ok(())
}
