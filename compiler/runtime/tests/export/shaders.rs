//! Another engine, which knows the exported files and the manual.

use eddy_runtime::__private::find_adapter;
use eddy_runtime::ShaderLanguage::{Glsl, Hlsl, Msl, SpirV, Wgsl};
use serde_json::Value;
use wgpu::BufferUsages as Usages;
use wgpu::util::DeviceExt;

use super::*;

#[derive(KernelArg)]
struct Ring {
    cells: [Field<u32>; 2],
    large: List<u32>,
}

#[kernel]
fn turn(ring: &mut Ring, add: u32) -> u32 {
    let Ring { cells: [now, next], large } = ring;
    for _ in 0..3 {
        for i in par(&now) {
            next[i] = now[(i + 1) % now.len()] + add;
        }
        std::mem::swap(now, next);
    }
    for i in par(&now) {
        if now[i] > 500 {
            large.push(now[i]);
        }
    }
    let mut sum = 0;
    for i in par(&large) {
        sum += large[i];
    }
    sum
}

fn numbers(value: &Value) -> Vec<u32> {
    value.as_array().unwrap().iter().map(|number| number.as_u64().unwrap() as u32).collect()
}

fn description(folder: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(folder.join("ring.json")).unwrap()).unwrap()
}

/// Launches the first kernel several times with `first` in its first buffer, and gives the words of each buffer, and then
/// those of the faults.
fn replay(folder: &Path, first: &[u32], launches: usize) -> (Vec<Vec<u32>>, Vec<u32>) {
    let (description, adapter) = (description(folder), find_adapter(wgpu::Backends::PRIMARY).unwrap());
    let (kernel, (device, queue)) =
        (&description["kernels"][0], pollster::block_on(adapter.request_device(&Default::default())).unwrap());
    let filled = |words: &[u32], usage| {
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(words),
            usage,
        })
    };
    let zeros = |words: &Value, usage| filled(&vec![0; words.as_u64().unwrap() as usize], usage);
    let usage = Usages::STORAGE | Usages::COPY_SRC | Usages::COPY_DST;
    let buffers = Vec::from_iter(kernel["buffers"].as_array().unwrap().iter().map(|it| zeros(&it["words"], usage)));
    let faults = zeros(&description["fault_words"], usage);
    let size = zeros(&description["size_words"], Usages::STORAGE | Usages::UNIFORM | Usages::INDIRECT);
    queue.write_buffer(&buffers[0], 0, bytemuck::cast_slice(first));

    let mut encoder = device.create_command_encoder(&Default::default());
    for dispatch in (0..launches).flat_map(|_| kernel["launch"]["dispatches"].as_array().unwrap()) {
        let task = &kernel["tasks"][dispatch["task"].as_u64().unwrap() as usize];
        let source = wgpu::ShaderSource::Wgsl(
            std::fs::read_to_string(folder.join(task["file"].as_str().unwrap())).unwrap().into(),
        );
        let entry = |binding: &Value| {
            let ty = match binding["as"].as_str().unwrap() {
                "uniform" => wgpu::BufferBindingType::Uniform,
                access => wgpu::BufferBindingType::Storage { read_only: access == "read" },
            };
            let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
            let (binding, visibility) = (binding["binding"].as_u64().unwrap() as u32, wgpu::ShaderStages::COMPUTE);
            wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None }
        };
        let entries = &Vec::from_iter(task["bindings"].as_array().unwrap().iter().map(entry));
        let layout = &device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
        let groups = wgpu::PipelineLayoutDescriptor { bind_group_layouts: &[Some(layout)], ..Default::default() };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&device.create_pipeline_layout(&groups)),
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: task["entry_point"].as_str(),
            compilation_options: Default::default(),
            cache: None,
        });
        let mut words = numbers(&dispatch["words"]);
        words.resize(words.len().next_multiple_of(4), 0);
        let (words, places) = (filled(&words, Usages::UNIFORM), numbers(&dispatch["buffers"]));
        let entries = Vec::from_iter(task["bindings"].as_array().unwrap().iter().map(|binding| {
            let buffer = match binding["is"].as_str().unwrap() {
                "buffer" => &buffers[places[binding["buffer"].as_u64().unwrap() as usize] as usize],
                "faults" => &faults,
                "size" => &size,
                _ => &words,
            };
            wgpu::BindGroupEntry {
                binding: binding["binding"].as_u64().unwrap() as u32,
                resource: buffer.as_entire_binding(),
            }
        }));
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(
            0,
            &device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries }),
            &[],
        );
        match dispatch["workgroups"].as_array().map(|_| numbers(&dispatch["workgroups"])).as_deref() {
            Some(&[x, y, z]) => pass.dispatch_workgroups(x, y, z),
            _ => pass.dispatch_workgroups_indirect(&size, 0),
        }
    }
    let in_places = numbers(&kernel["launch"]["buffers"]).into_iter().map(|place| &buffers[place as usize]);
    let copies = Vec::from_iter(in_places.chain([&faults]).map(|buffer| {
        let copy = zeros(&(buffer.size() / 4).into(), Usages::COPY_DST | Usages::MAP_READ);
        encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None);
        copy
    }));
    queue.submit([encoder.finish()]);
    copies.iter().for_each(|copy| copy.map_async(wgpu::MapMode::Read, .., Result::unwrap));
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    let mut words = Vec::from_iter(copies.iter().map(|copy| bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..))));
    let faults = words.pop().unwrap();
    (words, faults)
}

#[test]
fn the_description_is_enough_to_run_a_kernel() {
    let (device, first) = (Device::new(Backend::Native).unwrap(), Vec::from_iter(0..1000));
    let cells = [Field::from_slice(&device, 1000, &first).unwrap(), Field::zeros(&device, 1000).unwrap()];
    let (mut ring, mut sum) = (Ring { cells, large: List::with_capacity(&device, 1000).unwrap() }, 0);
    let (export, folder) = (Export::of(|| sum = turn(&mut ring, 7)).unwrap(), empty_folder("ring"));
    for language in [SpirV, Glsl, Msl, Hlsl, Wgsl] {
        export.write_shaders(&folder, "ring", language).unwrap();
        let tasks = description(&folder)["kernels"][0]["tasks"].as_array().unwrap().clone();
        for task in tasks {
            let text = std::fs::read(folder.join(task["file"].as_str().unwrap())).unwrap();
            assert!(String::from_utf8_lossy(&text).contains(task["entry_point"].as_str().unwrap()), "{task}");
        }
    }
    let ((buffers, _), kernel) = (replay(&folder, &first, 1), &description(&folder)["kernels"][0]);
    assert_eq!([&kernel["buffers"][1]["name"], &kernel["buffers"][3]["name"]], ["ring.cells.1", "ring.large.len"]);
    assert_eq!((&buffers[0], buffers[3][0]), (&ring.cells[0].to_vec(), ring.large.len() as u32));
    assert_eq!(buffers.last().unwrap()[numbers(&kernel["launch"]["result_words"])[0] as usize], sum);
}

#[kernel]
fn fail_once(counts: &mut Field<u32>) {
    counts[0] += 1;
    assert!(counts[0] != 2, "in launch {}", counts[0]);
    for i in par(1..3) {
        counts[i] += 1;
    }
}

#[test]
fn a_fault_ends_a_replayed_launch_and_not_the_next() {
    let (device, folder) = (Device::new(Backend::Native).unwrap(), empty_folder("fault"));
    let export = Export::of(|| fail_once(&mut Field::zeros(&device, 3).unwrap())).unwrap();
    export.write_shaders(&folder, "ring", Wgsl).unwrap();
    let (buffers, faults) = replay(&folder, &[0; 3], 4);
    let site = &description(&folder)["kernels"][0]["sites"][faults[1] as usize - 1];
    assert_eq!(buffers[0], [4, 3, 3]);
    assert!(faults[0] != 0 && site["text"] == "in launch {}" && faults[2] == 2, "{site} with {:?}", &faults[..3]);
}

#[kernel]
fn scatter(values: &mut Field<u64>) {
    for i in par(&values) {
        values[i] = values[i] * 3 + u64::from(random::<u32>());
    }
}

#[kernel]
fn jolt(values: &mut Field<f32>) {
    let jolt = random::<f32>();
    for i in par(&values) {
        values[i] += jolt;
    }
}

#[kernel]
fn settle(values: &mut Field<u32>) {
    while values[0] > 0 {
        for i in par(&values) {
            values[i] /= 2;
        }
    }
}

#[test]
fn what_an_engine_cannot_do_is_said() {
    let (device, folder) = (Device::new(Backend::Native).unwrap(), empty_folder("beyond"));
    let export = Export::of(|| {
        scatter(&mut Field::zeros(&device, 4).unwrap());
        settle(&mut Field::zeros(&device, 4).unwrap());
        jolt(&mut Field::zeros(&device, 4).unwrap());
    });
    let export = export.unwrap();
    refused(export.write_shaders(&folder, "ring", Glsl), "kernel `scatter` cannot be written as Glsl: it uses 64-bit");
    assert!(!folder.exists());
    export.write_shaders(&folder, "ring", Hlsl).unwrap();
    let kernels = &description(&folder)["kernels"];
    assert!(numbers(&kernels[0]["launch"]["dispatches"][0]["random_words"]).len() >= 2);
    assert!(kernels[1]["launch"].is_null() && kernels[1]["host"].as_str().unwrap().contains("fetch"));
    assert!(kernels[2]["name"] == "jolt" && kernels[2]["launch"].is_null());
}
