//! Checks that a kernel translates to every shader language.

use std::process::Command;

use eddy_compiler::Program;
use eddy_compiler::ir::Inst;
use eddy_runtime::__private::translate;
use eddy_runtime::ShaderLanguage::{Glsl, Hlsl, Msl, SpirV, Wgsl};

use crate::toolchain::{prepared, run};

/// A language may refuse only 64-bit numbers, and must say so.
pub fn check(program: &Program) -> Result<(), String> {
    let has_wide = |inst: &Inst| {
        inst.args.iter().map(|it| it.ty()).chain(inst.results.iter().map(|it| it.ty)).any(|ty| ty.is_wide())
    };
    let is_wide = program.tasks.iter().any(|task| task.function.body.any(&has_wide));
    let mut files = Vec::new();
    for language in [Wgsl, SpirV, Glsl, Msl, Hlsl] {
        match translate(program, language) {
            Ok(tasks) => files
                .extend(tasks.into_iter().zip(0..).map(|(it, index)| (format!("{index}.{}", it.extension), it.bytes))),
            Err(reason) if is_wide && (reason.contains("64-bit") || reason.contains("`f64`")) => {}
            Err(reason) => return Err(format!("it does not translate to {language:?}: {reason}")),
        }
    }
    let files = Vec::from_iter(files.iter().map(|(name, bytes)| (&**name, &**bytes)));
    let ending =
        |extension| Vec::from_iter(files.iter().map(|&(name, _)| name).filter(|name| name.ends_with(extension)));
    let validate = |folder: &_| {
        for file in ending(".spv") {
            run(Command::new("spirv-val").current_dir(folder).args(["--target-env", "vulkan1.0", file]))?;
        }
        match ending(".comp") {
            files if files.is_empty() => Ok(()),
            files => run(Command::new("glslangValidator").current_dir(folder).args(files)).map(drop),
        }
    };
    prepared("validators", &files, validate).map(drop)
}
