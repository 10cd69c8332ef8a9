//! A material reads a field.

use std::sync::{Arc, Mutex};

use bevy::asset::uuid_handle;
use bevy::camera::RenderTarget;
use bevy::render::render_resource::{AsBindGroup, TextureFormat};
use bevy::render::settings::WgpuSettingsPriority;
use bevy::render::storage::ShaderBuffer;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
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

/// The first pixel of a frame that starts after this call.
fn pixel(app: &mut App, target: &Handle<Image>) -> [u8; 3] {
    let seen = Arc::new(Mutex::new(None));
    let slot = seen.clone();
    app.world_mut().spawn(Screenshot::image(target.clone())).observe(move |shot: On<ScreenshotCaptured>| {
        *slot.lock().unwrap() = shot.image.data.as_ref().and_then(|data| data.first_chunk().copied());
    });
    let frames = (0..1000).find_map(|_| {
        app.update();
        *seen.lock().unwrap()
    });
    frames.expect("a screenshot arrives")
}

#[test]
fn a_material_shows_packed_elements_as_kernels_change_them() {
    let baseline =
        WgpuSettings { priority: WgpuSettingsPriority::WebGPU, features: default(), limits: default(), ..default() };
    for (backend, settings) in
        BACKENDS.map(|backend| (backend, default())).into_iter().chain([(Backend::Gpu, baseline)])
    {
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

        let target = world.add_asset(Image::new_target_texture(4, 4, TextureFormat::Rgba8Unorm, None));
        let shape = (
            Mesh2d(world.add_asset(Rectangle::new(9.0, 9.0))),
            MeshMaterial2d::<Sizes>(world.add_asset(Sizes { words: buffer })),
        );
        world.spawn(shape);
        world.spawn((Camera2d, RenderTarget::from(target.clone()), Msaa::Off));
        (0..10).for_each(|_| app.update());
        // The view is stored as sRGB on the way, which costs up to one step.
        let shows = |found: [u8; 3], expected: [u8; 3]| found.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 1);
        let first = pixel(&mut app, &target);
        assert!(shows(first, [8, 9, 50]), "on {backend}: {first:?}");
        grow(&mut points);
        let second = pixel(&mut app, &target);
        assert!(shows(second, [108, 109, 50]), "on {backend}: {second:?}");
    }
}
