//! Exports each task as a shader, with a JSON file that tells another engine how to run them.

use eddy_compiler::back::c::Example;
use eddy_compiler::back::naga::{self, Binding, Options, Shader, fault, indirect, languages};
use eddy_compiler::{Program, Role, log};
use serde_json::{Value, json};

use super::dispatches;
use crate::Error;
use eddy_device::Compiled;

/// What [`Export::write_shaders`](super::Export::write_shaders) can write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ShaderLanguage {
    /// WGSL, in `.wgsl` files.
    Wgsl,
    /// SPIR-V for Vulkan 1.0, in `.spv` files.
    SpirV,
    /// GLSL 4.30, in `.comp` files. It has no 64-bit numbers.
    Glsl,
    /// Metal 2.4, in `.metal` files. It has no `f64`, and of 64-bit atomics only the integer sum.
    Msl,
    /// HLSL for shader model 5.1, or 6.6 with 64-bit numbers, in `.hlsl` files.
    Hlsl,
}

/// A task that has been translated to a shader language.
pub struct Translated {
    /// The contents of the file.
    pub bytes: Vec<u8>,
    /// The extension of the file's name.
    pub extension: &'static str,
    entry_point: String,
    shader: Shader,
}

/// Translates each task of a program, or says why the language cannot express it. If a fault can stop a later task, one
/// more shader follows, which ends each launch by moving the fault's record.
pub fn translate(program: &Program, language: ShaderLanguage) -> Result<Vec<Translated>, String> {
    let options = Options {
        float_atomics: false,
        int64: language != ShaderLanguage::Glsl,
        float64: !matches!(language, ShaderLanguage::Glsl | ShaderLanguage::Msl),
        int64_atomics: !matches!(language, ShaderLanguage::Glsl | ShaderLanguage::Msl),
        subgroups: false,
        immediate_words: 0,
        storage_bindings: usize::MAX,
        is_llvmpipe: false,
        loses_loop_values: false,
        // naga adds no checks to GLSL, and Direct3D has none for a buffer that is bound as a root descriptor.
        checks_bounds: !matches!(language, ShaderLanguage::Glsl | ShaderLanguage::Hlsl),
    };
    naga::supports(program, options)?;
    let task = |mut shader: Shader| {
        languages::join_groups(&mut shader.module);
        let (extension, translation) = match language {
            ShaderLanguage::Wgsl => ("wgsl", languages::wgsl(&shader.module).map(|text| (text.into(), "main".into()))),
            ShaderLanguage::SpirV => ("spv", languages::spir_v(&shader.module)),
            ShaderLanguage::Glsl => ("comp", languages::glsl(&shader.module)),
            ShaderLanguage::Msl => ("metal", languages::msl(&shader.module)),
            ShaderLanguage::Hlsl => ("hlsl", languages::hlsl(&shader.module)),
        };
        translation.map(|(bytes, entry_point)| Translated { bytes, extension, entry_point, shader })
    };
    let tasks = 0..program.tasks.len();
    let mover = tasks.clone().any(|index| naga::follows_fault(program, index, options)).then(naga::fault_mover);
    tasks.map(|index| naga::shader(program, index, options, &[])).chain(mover).map(task).collect()
}

/// The name and the contents of each file.
pub(super) fn files(
    name: &str,
    kernels: &[(&'static Compiled, Example)],
    language: ShaderLanguage,
) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let (mut files, mut described) = (Vec::new(), Vec::new());
    for (number, (Compiled { name: kernel, program, .. }, example)) in kernels.iter().enumerate() {
        let refuse = |reason| Error::Export(format!("kernel `{kernel}` cannot be written as {language:?}: {reason}"));
        let translated = translate(program, language).map_err(refuse)?;
        let spreads = Vec::from_iter(translated.iter().map(|task| task.shader.spread));
        let mut tasks = Vec::new();
        for (index, Translated { bytes, extension, entry_point, shader }) in translated.into_iter().enumerate() {
            let file = format!("{name}_{number}_{kernel}_{index}.{extension}");
            let workgroup_size = shader.module.entry_points[0].workgroup_size;
            let mut bindings =
                Vec::from_iter(shader.bindings.iter().map(binding).chain([json!({ "is": "words", "as": "uniform" })]));
            bindings.iter_mut().enumerate().for_each(|(number, binding)| binding["binding"] = number.into());
            tasks.push(json!({ "file": file, "entry_point": entry_point, "workgroup_size": workgroup_size, "bindings": bindings }));
            files.push((file, bytes));
        }
        let sites =
            program.sites.iter().map(|site| json!({ "source": site.location.to_string(), "text": site.template() }));
        described.push(json!({
            "name": kernel,
            "source": program.location.to_string(),
            "buffers": buffers(program, example),
            "tasks": tasks,
            "launch": dispatches::record(program, &spreads, &example.words),
            "host": program.host.to_string(),
            "sites": Vec::from_iter(sites),
        }));
    }
    let (fault_words, size_words) = (fault::RECORDS * fault::WORDS, indirect::WORDS);
    let description =
        json!({ "format": 1, "fault_words": fault_words, "size_words": size_words, "kernels": described });
    files.push((format!("{name}.json"), format!("{description:#}\n").into()));
    Ok(files)
}

fn binding(binding: &Binding) -> Value {
    match *binding {
        Binding::Buffer(id, is_written) => {
            json!({ "is": "buffer", "buffer": id.0, "as": if is_written { "read_write" } else { "read" } })
        }
        Binding::Pack(..) => unreachable!("an export has no packs"),
        Binding::Faults => json!({ "is": "faults", "as": "read_write" }),
        Binding::NextSize => json!({ "is": "size", "as": "read_write" }),
        Binding::Size => json!({ "is": "size", "as": "uniform" }),
    }
}

fn buffers(program: &Program, example: &Example) -> Vec<Value> {
    let mut names = program.argument_names().into_iter();
    let buffer = |(index, buffer): (usize, &eddy_compiler::Buffer)| {
        let words = match buffer.role {
            Role::Argument => example.buffers[index].0,
            Role::Log => log::WORDS as u64,
            Role::Listing => example.buffers.iter().map(|&(_, listing)| listing.into()).max().unwrap_or(0),
            Role::Frame => program.frame_words().into(),
        };
        let role = format!("{:?}", buffer.role).to_lowercase();
        // A binding cannot be empty. It needs one item, which can be a vector of four words.
        let words = if words == 0 { 4 } else { words };
        let (name, element_bytes) = (names.next().unwrap_or(role.clone()), buffer.element_words * buffer.word_bytes);
        json!({ "name": name, "role": role, "words": words, "element_words": element_bytes.div_ceil(4), "element_bytes": element_bytes })
    };
    program.buffers.iter().enumerate().map(buffer).collect()
}
