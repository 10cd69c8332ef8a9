//! A material reads a field.

use bevy::asset::uuid_handle;
use bevy::render::render_resource::AsBindGroup;
use bevy::render::storage::ShaderBuffer;
use bevy::shader::ShaderRef;
use bevy::sprite_render::{Material2d, Material2dPlugin};

use super::*;

const SHADER: Handle<Shader> = uuid_handle!("6d3c1f0e-52b7-4c0a-9d57-3b0e8f41a7c2");
const SOURCE: &str = "
    @group(#{MATERIAL_BIND_GROUP}) @binding(0) var<storage, read> words: array<f32>;
    @fragment fn fragment() -> @location(0) vec4<f32> {
        return vec4(words[3], words[7], words[4], 255.0) / 255.0;
    }";

#[derive(Element, Clone, Copy)]
struct Point {
    position: Vec3,
    size: f32,
}

#[derive(Asset, TypePath, AsBindGroup, Clone)]
struct Sizes {
    #[storage(0, read_only)]
    words: Handle<ShaderBuffer>,
}

impl Material2d for Sizes {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }
}

#[kernel]
fn grow(points: &mut Field<Point>) {
    for i in par(&points) {
        points[i].size += 100.0;
    }
}

#[test]
fn a_material_shows_packed_elements_as_kernels_change_them() {
    for (backend, settings) in renderers() {
        let mut app = App::new();
        ready(app.add_plugins((
            offscreen_with(settings),
            EddyPlugin::new(backend),
            Material2dPlugin::<Sizes>::default(),
        )))
        .update();
        let world = app.world_mut();
        world.resource_mut::<Assets<Shader>>().insert(&SHADER, Shader::from_wgsl(SOURCE, file!())).unwrap();
        let compute = world.resource::<Compute>();
        let points = [8.0, 9.0].map(|size| Point { position: Vec3::splat(50.0), size });
        let mut points = Field::from_slice(compute, 2, &points).unwrap();
        let buffer = compute.shader_buffer(&points).unwrap();
        assert_eq!(compute.shader_buffer(&points).unwrap(), buffer);
        let foreign = Field::<f32>::zeros(&Device::new(Backend::Native).unwrap(), 1).unwrap();
        assert!(compute.shader_buffer(&foreign).unwrap_err().to_string().contains("own device"));

        let screen = Screen::new(world, 4);
        let shape = (
            Mesh2d(world.add_asset(Rectangle::new(9.0, 9.0))),
            MeshMaterial2d::<Sizes>(world.add_asset(Sizes { words: buffer })),
        );
        world.spawn(shape);
        world.spawn((Camera2d, screen.target()));
        (0..10).for_each(|_| app.update());
        let first = screen.picture(&mut app).at(0, 0);
        assert!(shows(first, [8, 9, 50]), "on {backend}: {first:?}");
        grow(&mut points);
        let second = screen.picture(&mut app).at(0, 0);
        assert!(shows(second, [108, 109, 50]), "on {backend}: {second:?}");
    }
}
