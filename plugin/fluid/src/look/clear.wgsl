// What the passes of clear.rs share.

#define_import_path bevy_eddy_fluid::clear

// `Settings` in clear.rs says what these are.
struct Settings {
    world_from_local: mat4x4<f32>,
    half: vec3<f32>,
    cell: f32,
    unit: f32,
    winding: f32,
    coarseness: f32,
    is_varied: u32,
}

@group(2) @binding(0) var<uniform> settings: Settings;

// What a liquid does to light in a cell.
struct Optics {
    // The share that it takes away, and the roughness of its surface.
    taken: vec4<f32>,
    // The share that it scatters, and its glow times the mean share that it takes.
    given: vec4<f32>,
}

struct Point {
    @builtin(position) clip: vec4<f32>,
    // In the world. The last component is a ball's radius, and zero on a triangle.
    @location(0) position: vec4<f32>,
    // On a ball's square it is the way from the middle, in radii. The last component is the unrest.
    @location(1) normal: vec4<f32>,
    @location(2) taken: vec4<f32>,
    @location(3) given: vec4<f32>,
}

fn mean(color: vec3<f32>) -> f32 {
    return (color.r + color.g + color.b) / 3.0;
}
