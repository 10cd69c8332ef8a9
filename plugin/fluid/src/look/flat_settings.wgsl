#define_import_path bevy_eddy_fluid::flat

// `Settings` in flat_pass.rs says what these are.
struct Settings {
    pixel_from_local: mat4x4<f32>,
    grids: array<vec4<f32>, 2>,
    cell: f32,
    down: vec2<f32>,
    local_cell: f32,
}
