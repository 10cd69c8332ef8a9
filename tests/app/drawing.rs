//! A material reads a field, and goes on showing the right memory.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use bevy::asset::uuid_handle;
use bevy::core_pipeline::tonemapping::{DebandDither, Tonemapping};
use bevy::render::render_resource::AsBindGroup;
use bevy::render::settings::WgpuSettings;
use bevy::render::storage::ShaderBuffer;
use bevy::render::{Render, RenderApp, RenderSystems};
use bevy::shader::ShaderRef;
use bevy::sprite_render::{Material2d, Material2dPlugin};

use super::*;

const SHADER: Handle<Shader> = uuid_handle!("6d3c1f0e-52b7-4c0a-9d57-3b0e8f41a7c2");
const HEAD: &str = "@fragment fn fragment() -> @location(0) vec4<f32>";
/// The first value, the last, and their number.
pub const ENDS: &str = "vec3(values::load(0), values::load(values::len() - 1), u32(values::len()))";

/// Fills its mesh with one colour.
#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct Flat {
    #[storage(0, read_only)]
    words: Handle<ShaderBuffer>,
}

impl Material2d for Flat {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }
}

impl Material for Flat {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }
}

/// An app that draws one field with a [`Flat`].
pub struct Scene {
    pub app: App,
    screen: Screen,
}

impl Scene {
    /// `colour` is WGSL for three bytes. `prepare` comes before the app is finished.
    pub fn new((backend, settings): (Backend, WgpuSettings), colour: &str, prepare: impl FnOnce(&mut App)) -> Self {
        Self::on(offscreen_2d(settings), backend, colour, prepare)
    }

    fn on(plugins: impl PluginGroup, backend: Backend, colour: &str, prepare: impl FnOnce(&mut App)) -> Self {
        let mut app = App::new();
        app.add_plugins((plugins, EddyPlugin::new(backend).without_warm_up()));
        prepare(app.add_plugins(Material2dPlugin::<Flat>::default()));
        ready(&mut app).update();
        let head = match colour.contains("values::") {
            true => "#import test::values",
            false => "@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<storage, read> words: array<f32>;",
        };
        let source = format!("{head}\n{HEAD} {{ return vec4(vec3<f32>({colour}) / 255.0, 1.0); }}");
        let world = app.world_mut();
        world.resource_mut::<Assets<Shader>>().insert(&SHADER, Shader::from_wgsl(source, file!())).unwrap();
        Self { screen: Screen::new(world, 4), app }
    }

    pub fn compute(&self) -> &Compute {
        self.app.world().resource()
    }

    pub fn share(&self, field: &impl bevy_eddy::Share) -> Handle<ShaderBuffer> {
        self.compute().shader_module::<Flat>("test::values", 0, field).unwrap()
    }

    pub fn draw(&mut self, words: Handle<ShaderBuffer>) {
        let world = self.app.world_mut();
        let (mesh, material) = (world.add_asset(Rectangle::new(9.0, 9.0)), world.add_asset(Flat { words }));
        world.spawn((Mesh2d(mesh), MeshMaterial2d::<Flat>(material)));
        world.spawn((Camera2d, Camera { clear_color: Color::BLACK.into(), ..default() }, self.screen.target()));
        (0..10).for_each(|_| self.app.update());
    }

    fn draw_in_3d(&mut self, words: Handle<ShaderBuffer>) {
        let world = self.app.world_mut();
        let (mesh, material) = (world.add_asset(Rectangle::new(9.0, 9.0)), world.add_asset(Flat { words }));
        world.spawn((Mesh3d(mesh), MeshMaterial3d::<Flat>(material), Transform::from_xyz(0.0, 0.0, -1.0)));
        let camera = Camera { clear_color: Color::BLACK.into(), ..default() };
        world.spawn((Camera3d::default(), camera, Tonemapping::None, DebandDither::Disabled, self.screen.target()));
        (0..10).for_each(|_| self.app.update());
    }

    /// Checks the very next frame.
    #[track_caller]
    pub fn expect(&mut self, colour: [u8; 3]) {
        let found = self.screen.picture(&mut self.app).at(1, 1);
        assert!(shows(found, colour), "on {:?}: {found:?} for {colour:?}", **self.compute());
    }
}

#[derive(Element, Clone, Copy)]
struct Point {
    position: Vec3,
    size: f32,
}

#[kernel]
fn grow(points: &mut Field<Point>) {
    for i in par(&points) {
        points[i].size += 100.0;
    }
}

#[test]
fn a_material_shows_packed_elements_as_kernels_change_them() {
    for renderer in renderers() {
        let mut scene = Scene::new(renderer, "words[3], words[7], words[4]", |_| {});
        let compute = scene.compute();
        let points = [8.0, 9.0].map(|size| Point { position: Vec3::splat(50.0), size });
        let mut points = Field::from_slice(compute, 2, &points).unwrap();
        let buffer = compute.shader_buffer::<Flat>(&points).unwrap();
        assert_eq!(compute.shader_buffer::<Flat>(&points).unwrap(), buffer);
        let foreign = Field::<f32>::zeros(&Device::new(Backend::Native).unwrap(), 1).unwrap();
        assert!(compute.shader_buffer::<Flat>(&foreign).unwrap_err().to_string().contains("own device"));
        let sparse = Field::<f32>::with_layout(compute, 64, &Layout::new().pointer(8).dense(8).capacity(1)).unwrap();
        assert!(compute.shader_buffer::<Flat>(&sparse).unwrap_err().to_string().contains("sparse"));

        scene.draw(buffer);
        scene.expect([8, 9, 50]);
        grow(&mut points);
        scene.expect([108, 109, 50]);
        points[0].size = 20.0;
        scene.compute().shader_buffer::<Flat>(&points).unwrap();
        scene.expect([20, 109, 50]);
    }
}

#[kernel]
pub fn add(values: &mut Field<u32>, amount: u32) {
    for i in par(&values) {
        values[i] += amount;
    }
}

#[kernel]
fn step_and_swap(now: &mut Field<u32>, next: &mut Field<u32>) {
    for i in par(&next) {
        next[i] = now[0] + 10;
    }
    std::mem::swap(now, next);
}

#[test]
fn a_handle_follows_its_field_through_resizes_and_swaps() {
    for (renderer, is_3d) in renderers().map(|renderer| (renderer, false)).chain([((Backend::Gpu, default()), true)]) {
        let add_3d = |app: &mut App| _ = app.add_plugins(MaterialPlugin::<Flat>::default());
        let mut scene = match is_3d {
            true => Scene::on(offscreen_with(renderer.1), renderer.0, ENDS, add_3d),
            false => Scene::new(renderer, ENDS, |_| {}),
        };
        let mut now = Field::from_slice(scene.compute(), 2, &[10, 20]).unwrap();
        let mut next = Field::zeros(scene.compute(), 30).unwrap();
        let handle = scene.share(&now);
        if is_3d {
            scene.draw_in_3d(handle.clone())
        } else {
            scene.draw(handle.clone())
        };
        scene.expect([10, 20, 2]);
        now.resize(40).unwrap();
        scene.expect([10, 0, 40]);
        add(&mut now, 5);
        scene.expect([15, 5, 40]);

        // A kernel's swap leaves the handle with the field that has the name.
        step_and_swap(&mut now, &mut next);
        scene.expect([25, 25, 30]);
        step_and_swap(&mut now, &mut next);
        scene.expect([35, 35, 40]);
        assert_eq!(scene.share(&now), handle);

        // The host's is a move, which takes the handle along.
        std::mem::swap(&mut now, &mut next);
        add(&mut next, 50);
        scene.expect([85, 85, 40]);
        assert_eq!(scene.share(&next), handle);

        next.resize(0).unwrap();
        scene.expect([0, 0, 0]);
        next.resize(7).unwrap();
        scene.expect([0, 0, 7]);
        drop(next);
        scene.expect([0, 0, 0]);
    }
}

#[kernel]
fn push(list: &mut List<u32>, value: u32, count: i32) {
    for _ in par(0..count) {
        list.push(value);
    }
}

#[kernel]
fn swap_lists(a: &mut List<u32>, b: &mut List<u32>) {
    std::mem::swap(a, b);
}

#[test]
fn a_material_shows_a_list_as_it_grows() {
    for renderer in renderers() {
        let mut scene = Scene::new(renderer, ENDS, |_| {});
        let [mut list, mut other] = [8, 20].map(|capacity| List::with_capacity(scene.compute(), capacity).unwrap());
        push(&mut list, 40, 5);
        scene.draw(scene.share(&list));
        scene.expect([40, 40, 5]);
        list.set_capacity(100).unwrap();
        scene.expect([40, 40, 5]);
        push(&mut list, 90, 55);
        scene.compute().shader_buffer::<()>(list.field()).unwrap();
        scene.expect([40, 90, 60]);
        push(&mut other, 70, 15);
        swap_lists(&mut list, &mut other);
        scene.expect([70, 70, 15]);
    }
}

#[kernel]
fn first(values: &Field<u32>) -> u32 {
    values[0]
}

/// Something that submits early.
type Interruption = fn(&mut Field<u32>, &Device);

/// Each of its ticks adds 2, and lets the frame before it be drawn when it has added 1.
#[derive(Resource)]
struct Ticker {
    values: Field<u32>,
    ticks: u32,
    interruptions: VecDeque<Option<Interruption>>,
}

#[derive(Resource)]
struct Signals(Sender<()>, Mutex<Receiver<()>>);

impl Signals {
    fn wait(&self) {
        self.1.lock().unwrap().recv_timeout(Duration::from_secs(300)).expect("the other thread goes on");
    }
}

fn tick(world: &mut World, mut has_run: Local<bool>) {
    let (device, mut ticker) = (Device::clone(world.resource::<Compute>()), world.remove_resource::<Ticker>());
    if let Some(Ticker { values, interruptions, .. }) = &mut ticker {
        add(values, 1);
        interruptions.pop_front().flatten().inspect(|interrupt| interrupt(values, &device));
    }
    if std::mem::replace(&mut *has_run, true) {
        world.resource::<Signals>().0.send(()).unwrap();
        world.resource::<Signals>().wait();
    }
    if let Some(mut ticker) = ticker {
        add(&mut ticker.values, 1);
        ticker.ticks += 1;
        world.insert_resource(ticker);
    }
}

#[test]
fn a_frame_never_shows_half_a_tick() {
    let interruptions: [Interruption; 4] = [
        |values, _| assert_eq!(values[0] % 2, 1),
        |values, _| assert_eq!(first(values) % 2, 1),
        |values, _| {
            let before = first(values);
            add(values, 2);
            assert_eq!(first(values), before + 2);
            values.fill(before);
        },
        |_, device| {
            let mut other = Field::<u32>::zeros(device, 1).unwrap();
            (0..1 << 16).for_each(|_| other.fill(0));
        },
    ];
    for renderer in renderers() {
        let ((go, wait_to_go), (done, wait_until_done)) = (channel(), channel());
        let colour = "vec3(values::load(0) % 2u * 200u, values::load(0), 100u)";
        let mut scene = Scene::new(renderer, colour, |app| {
            app.insert_resource(Signals(go.clone(), wait_until_done.into())).add_systems(Update, tick);
            // Exclusive systems keep to their own threads.
            let hold = |world: &mut World| world.resource::<Signals>().wait();
            let release = |signals: Res<Signals>| _ = signals.0.send(());
            let systems = (hold.in_set(RenderSystems::Prepare), release.in_set(RenderSystems::PostCleanup));
            app.sub_app_mut(RenderApp).insert_resource(Signals(done, wait_to_go.into())).add_systems(Render, systems);
        });
        let values = Field::zeros(scene.compute(), 3).unwrap();
        scene.draw(scene.share(&values));
        scene.app.insert_resource(Ticker { values, ticks: 0, interruptions: default() });
        let checks = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for interruption in interruptions {
                let mut ticker = scene.app.world_mut().resource_mut::<Ticker>();
                ticker.values.fill(0);
                (ticker.ticks, ticker.interruptions) = (0, [None, Some(interruption)].into());
                scene.expect([0, 2, 100]);
                let ticker = scene.app.world().resource::<Ticker>();
                assert!(ticker.interruptions.is_empty());
                assert_eq!(ticker.values.to_vec(), [2 * ticker.ticks; 3]);
            }
        }));
        // Dropping the app waits for its last frame.
        go.send(()).unwrap();
        checks.unwrap();
    }
}

#[test]
fn the_shader_in_the_guide_reads_its_field() {
    let guide = include_str!("../../docs/bevy.md").split("```wgsl").nth(1).unwrap().split("```").next().unwrap();
    let mut scene = Scene::new((Backend::Gpu, default()), "0.0", |_| {});
    let shader = Shader::from_wgsl(
        format!("{guide}\n{HEAD} {{ return vec4(depth_at(vec2(0.9, 0.1)), 0.0, 0.0, 1.0); }}"),
        file!(),
    );
    scene.app.world_mut().resource_mut::<Assets<Shader>>().insert(&SHADER, shader).unwrap();
    let depths = Field2::from_slice(scene.compute(), [2, 2], &[0.0_f32, 0.0, 1.0, 0.0]).unwrap();
    scene.draw(scene.compute().shader_module::<Flat>("lake::depths", 0, &depths).unwrap());
    scene.expect([255, 0, 0]);
}
