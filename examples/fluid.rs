//! A dam break, simulated with the moving least squares material point method (MLS-MPM).
//! Move the mouse to stir the water.
//!
//! Particles carry the water. In each step they hand their momentum to a grid, where gravity, the
//! walls and the mouse act on it, and then take it back. Lengths are in cells and time in seconds.

mod common;

use bevy::asset::RenderAssetUsages;
use bevy::camera::visibility::NoFrustumCulling;
use bevy::mesh::{Indices, PrimitiveTopology};
use bevy::prelude::*;
use bevy::render::{render_resource::AsBindGroup, storage::ShaderBuffer};
use bevy::shader::ShaderRef;
use bevy::sprite_render::{AlphaMode2d, Material2d, Material2dPlugin};
use bevy_eddy::prelude::*;
use clap::Parser;
use common::{Caption, Film};

pub(crate) const TANK: Vec2 = vec2(160.0, 90.0);
/// The grid reaches this far into each wall.
const WALL: i32 = 2;
pub(crate) const DAM: Vec2 = vec2(62.0, 58.0);
const GRAVITY: f32 = 140.0;
const SPEED_OF_SOUND: f32 = 450.0;
const STEPS_IN_TICK: i32 = 16;
const DT: f32 = 1.0 / 60.0 / STEPS_IN_TICK as f32;

#[derive(Element, Clone, Copy, Default)]
pub(crate) struct Particle {
    pub(crate) position: Vec2,
    pub(crate) velocity: Vec2,
    /// How much water is around it: 1 inside the body, and near 0 in spray.
    density: f32,
    /// 1 at rest, and less under pressure.
    volume: f32,
    /// The gradient of the velocity.
    affine: Mat2,
}

#[derive(Element, Clone, Copy, Default)]
pub(crate) struct Node {
    /// The momentum while particles add to it, and then the velocity.
    flow: Vec2,
    pub(crate) mass: f32,
}

#[derive(Resource, KernelArg)]
pub(crate) struct Fluid {
    pub(crate) particles: Field<Particle>,
    pub(crate) grid: Field2<Node>,
    /// A cell full of water has a mass of 1.
    pub(crate) particle_mass: f32,
}

/// The mouse, which drags the water along.
#[derive(Resource, KernelArg, Default)]
pub(crate) struct Spoon {
    position: Vec2,
    velocity: Vec2,
}

/// One of the 3×3 nodes around a position: its cell, the way to it, and its quadratic B-spline weight.
#[func]
fn neighbour(position: Vec2, offset: IVec2) -> (IVec2, Vec2, f32) {
    let nearest = (position + 0.5).as_ivec2();
    let d = position - nearest.as_vec2();
    let weights = [0.5 * (0.5 - d) * (0.5 - d), 0.75 - d * d, 0.5 * (0.5 + d) * (0.5 + d)];
    (
        nearest + offset + WALL,
        offset.as_vec2() - d,
        weights[(offset.x + 1) as usize].x * weights[(offset.y + 1) as usize].y,
    )
}

#[func]
fn particles_to_grid(Fluid { particles, grid, particle_mass }: &mut Fluid) {
    for cell in par(&grid) {
        grid[cell] = Node::default();
    }
    for i in par(&particles) {
        let p = particles[i];
        let pressure = SPEED_OF_SOUND * SPEED_OF_SOUND * (1.0 - p.volume);
        let affine = p.affine + Mat2::from_diagonal(Vec2::splat(4.0 * DT * pressure));
        for offset in ndrange(IVec2::NEG_ONE, IVec2::splat(2)) {
            let (cell, way, weight) = neighbour(p.position, offset);
            let mass = weight * *particle_mass;
            // Many particles share a node, so these sums are atomic.
            grid[cell].flow += mass * (p.velocity + affine * way);
            grid[cell].mass += mass;
        }
    }
}

#[func]
fn apply_forces(grid: &mut Field2<Node>, spoon: &Spoon) {
    for cell in par(&grid) {
        let (node, position) = (&mut grid[cell], (cell - WALL).as_vec2());
        let mut velocity = node.flow / node.mass.max(1e-9) - Vec2::Y * GRAVITY * DT;
        let grip = (1.0 - position.distance(spoon.position) / 10.0).max(0.0) * spoon.velocity.length().min(100.0);
        velocity = velocity.lerp(spoon.velocity, grip * DT);
        // Water slides along a wall and can leave it, but cannot enter it.
        velocity = Vec2::select(position.cmple(Vec2::ZERO), velocity.max(Vec2::ZERO), velocity);
        node.flow = Vec2::select(position.cmpge(TANK), velocity.min(Vec2::ZERO), velocity);
    }
}

#[func]
fn grid_to_particles(grid: &Field2<Node>, particles: &mut Field<Particle>) {
    for i in par(&particles) {
        let p = &mut particles[i];
        let (mut velocity, mut affine, mut density) = (Vec2::ZERO, Mat2::ZERO, 0.0);
        for offset in ndrange(IVec2::NEG_ONE, IVec2::splat(2)) {
            let (cell, way, weight) = neighbour(p.position, offset);
            velocity += weight * grid[cell].flow;
            affine += (4.0 * weight * grid[cell].flow).outer(way);
            density += weight * grid[cell].mass;
        }
        // Leaning on the measured density keeps the volume from drifting. Water takes no tension.
        let volume = (p.volume * (1.0 + DT * affine.trace())).lerp(1.0 / density.max(0.97), 0.004).min(1.0);
        let position = (p.position + velocity * DT).clamp(Vec2::ZERO, TANK);
        *p = Particle { position, velocity, density, volume, affine };
    }
}

#[func]
pub(crate) fn step(fluid: &mut Fluid, spoon: &Spoon) {
    particles_to_grid(fluid);
    apply_forces(&mut fluid.grid, spoon);
    grid_to_particles(&fluid.grid, &mut fluid.particles);
}

#[kernel]
fn simulate(mut fluid: ResMut<Fluid>, spoon: Res<Spoon>) {
    for _ in 0..STEPS_IN_TICK {
        step(fluid, spoon);
    }
}

/// Spreads the particles over a block in the corner, almost evenly.
#[kernel]
pub(crate) fn fill_dam(particles: &mut Field<Particle>, size: Vec2) {
    for i in par(&particles) {
        let golden = (i as u32).wrapping_mul(0x9E37_79B9);
        let jitter = uvec2(0x85EB_CA6B, 0xC2B2_AE35).wrapping_mul(UVec2::splat(golden ^ (golden >> 15)));
        let even = vec2(golden as f32 / u32::MAX as f32, i as f32 / particles.len() as f32);
        let position = even * size + 0.5 * jitter.as_vec2() / u32::MAX as f32;
        particles[i] = Particle { position, density: 1.0, volume: 1.0, affine: Mat2::ZERO, ..default() };
    }
}

impl Fluid {
    /// With few particles the dam shrinks, so that each cell still has four.
    pub(crate) fn new(device: &Device, count: i32) -> Result<Self> {
        let size = DAM * (count as f32 / 4.0 / DAM.element_product()).sqrt().min(1.0);
        let mut particles = Field::zeros(device, count)?;
        fill_dam(&mut particles, size);
        let grid = Field2::zeros(device, TANK.as_ivec2() + 2 * WALL + 1)?;
        Ok(Self { particles, grid, particle_mass: size.element_product() / count as f32 })
    }
}

/// A dam break, simulated by Eddy's kernels. Move the mouse to stir the water.
#[derive(Parser)]
struct Options {
    /// The number of particles
    #[arg(long, value_name = "N", default_value_t = 32_000, allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(i32).range(1..=2_000_000))]
    particles: i32,

    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> AppExit {
    let Options { particles, flags } = Options::parse();
    let mut app = common::app_with_film("a dam break", flags);
    app.init_resource::<Spoon>().insert_resource(Caption(format!("{particles} particles")));
    app.add_systems(PreStartup, move |mut commands: Commands, device: Res<Compute>| -> Result {
        commands.insert_resource(Fluid::new(&device, particles)?);
        Ok(())
    });
    app.add_systems(FixedUpdate, simulate);
    if common::has_window(&app) {
        app.add_plugins(Material2dPlugin::<Water>::default())
            .add_systems(Startup, spawn_scene)
            .add_systems(Update, stir);
    } else {
        app.add_systems(Startup, prepare_film).add_systems(Update, paint);
    }
    common::run(app)
}

// Drawing in a window.

const NIGHT: Color = Color::srgb(0.02, 0.04, 0.09);
/// The colours of water, from still to [`TOP_SPEED`].
const SHADES: [Color; 4] = [
    Color::srgb(0.02, 0.2, 0.55),
    Color::srgb(0.03, 0.47, 0.85),
    Color::srgb(0.3, 0.8, 0.97),
    Color::srgb(0.95, 0.99, 1.0),
];
const TOP_SPEED: f32 = 150.0;

#[derive(Asset, TypePath, AsBindGroup, Clone)]
struct Water {
    /// On the GPU backend, the very buffer that the kernels write.
    #[storage(0, read_only)]
    particles: Handle<ShaderBuffer>,
    #[uniform(1)]
    shades: [LinearRgba; 4],
    #[uniform(1)]
    top_speed: f32,
}

impl Material2d for Water {
    fn vertex_shader() -> ShaderRef {
        "water.wgsl".into()
    }

    fn fragment_shader() -> ShaderRef {
        "water.wgsl".into()
    }

    fn alpha_mode(&self) -> AlphaMode2d {
        AlphaMode2d::Blend
    }
}

fn spawn_scene(
    mut commands: Commands,
    (fluid, compute): (Res<Fluid>, Res<Compute>),
    (mut meshes, mut materials): (ResMut<Assets<Mesh>>, ResMut<Assets<Water>>),
) -> Result {
    commands.spawn((
        common::flat_camera(TANK, NIGHT),
        Transform::from_translation((TANK / 2.0).extend(0.0)),
        Msaa::Off,
    ));
    // A square for each particle. A vertex holds its corner and its particle's number.
    let numbers = 0..fluid.particles.len() as u32;
    let corners =
        numbers.clone().flat_map(|i| [[-1., -1.], [1., -1.], [1., 1.], [-1., 1.]].map(|[x, y]| [x, y, i as f32]));
    let squares = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners.collect::<Vec<_>>())
        .with_inserted_indices(Indices::U32(numbers.flat_map(|i| [0, 1, 2, 0, 2, 3].map(|k| 4 * i + k)).collect()));
    let water = Water {
        particles: compute.shader_module::<Water>("water::particles", 0, &fluid.particles)?,
        shades: SHADES.map(Into::into),
        top_speed: TOP_SPEED,
    };
    commands.spawn((Mesh2d(meshes.add(squares)), MeshMaterial2d(materials.add(water)), NoFrustumCulling));
    Ok(())
}

fn stir(
    mut spoon: ResMut<Spoon>,
    (window, camera): (Single<&Window>, Single<(&Camera, &GlobalTransform)>),
    time: Res<Time>,
    mut before: Local<Option<Vec2>>,
) {
    let cursor = window.cursor_position().and_then(|cursor| camera.0.viewport_to_world_2d(camera.1, cursor).ok());
    let moved = cursor.zip(std::mem::replace(&mut before, cursor)).map_or(Vec2::ZERO, |(now, before)| now - before);
    spoon.velocity = spoon.velocity.lerp((moved / time.delta_secs().max(1e-3)).clamp_length_max(250.0), 0.5);
    spoon.position = cursor.unwrap_or(spoon.position);
}

// Drawing with no window.

const PIXELS_IN_CELL: f32 = 4.0;

/// For each pixel, how much water is on it, and the same weighted by brightness.
#[derive(Resource, KernelArg)]
struct Ink(Field2<Vec2>);

/// The palette has 8 levels of cover for each of 32 shades.
fn prepare_film(mut commands: Commands, device: Res<Compute>) -> Result {
    let (size, shades) = ((TANK * PIXELS_IN_CELL).as_ivec2(), bevy::color::ColorCurve::new(SHADES)?);
    let colour =
        |index: usize| NIGHT.mix(&shades.sample_clamped((index / 8) as f32 / 31.0 * 3.0), (index % 8) as f32 / 7.0);
    commands.insert_resource(Film::new(&device, size, colour)?);
    commands.insert_resource(Ink(Field2::zeros(&device, size)?));
    Ok(())
}

#[kernel]
fn paint(fluid: Res<Fluid>, mut ink: ResMut<Ink>, mut film: ResMut<Film>) {
    let Ink(ink) = ink;
    for i in par(&fluid.particles) {
        let p = fluid.particles[i];
        let (centre, foam) = (p.position * PIXELS_IN_CELL, (0.9 - p.density).max(0.0));
        let brightness = (p.velocity.length() / TOP_SPEED + 0.7 * foam).min(1.0);
        for pixel in ndrange(centre.as_ivec2() - 2, centre.as_ivec2() + 3) {
            let reach = (1.0 - (pixel.as_vec2() + 0.5).distance_squared(centre) / 6.0).max(0.0);
            ink[pixel.clamp(IVec2::ZERO, ink.shape() - 1)] += reach * reach * vec2(1.0, brightness);
        }
    }
    for pixel in par(&ink) {
        let Vec2 { x: amount, y: lit } = std::mem::take(&mut ink[pixel]);
        let (cover, shade) = ((amount * 1.2).min(1.0), lit / amount.max(1e-6));
        film.pixels[[ink.shape().y - 1 - pixel.y, pixel.x]] =
            (shade * 31.0).round() as u32 * 8 + (cover * 7.0).round() as u32;
    }
}
