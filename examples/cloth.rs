//! Banners in the wind. Each is an entity with a simulation of its own, drawn as a lit mesh.
//!
//! A banner is a grid of knots, joined by springs to those around them. Lengths are in metres.

mod common;

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::light::CascadeShadowConfigBuilder;
use bevy::prelude::*;
use bevy_eddy::prelude::*;
use clap::Parser;

const HEIGHT: f32 = 1.5;
const POLE: f32 = 4.0;
const WIND: Vec3 = vec3(7.0, 0.0, -1.5);

#[derive(Element, Clone, Copy, Default)]
struct Knot {
    position: Vec3,
    velocity: Vec3,
    colour: Vec3,
}

#[derive(Component, KernelArg)]
struct Banner {
    knots: Field2<Knot>,
    spacing: f32,
}

#[kernel]
fn weave(banner: &mut Banner, ground: Vec3, emblem: Vec3) {
    let Banner { knots, spacing } = banner;
    let middle = (knots.shape() - 1).as_vec2() * *spacing / 2.0;
    for cell in par(&knots) {
        let place = cell.as_vec2() * *spacing;
        let wave = place.y - middle.y - 0.14 * (4.0 * place.x).sin();
        let colour = emblem.lerp(ground, ((wave.abs() - 0.13) / (2.0 * *spacing)).clamp(0.0, 1.0));
        knots[cell] = Knot { position: (place + Vec2::Y * (POLE - HEIGHT)).extend(0.0), velocity: Vec3::ZERO, colour };
    }
}

/// `origin` is where the banner stands, so that one gust passes through all of them.
#[kernel]
fn flutter(mut banner: Mut<Banner>, origin: Vec3, time: f32, dt: f32) {
    let Banner { knots, spacing } = banner;
    let last = knots.shape() - 1;
    for cell in par(ndrange(IVec2::X, knots.shape())) {
        let Knot { position, velocity, .. } = knots[cell];
        let near = |offset: IVec2| knots[(cell + offset).clamp(IVec2::ZERO, last)].position;
        // The springs are about as stiff as a step of this length can bear.
        let mut pull = Vec3::ZERO;
        for offset in ndrange(IVec2::NEG_ONE, IVec2::splat(2)) {
            if (cell + offset).clamp(IVec2::ZERO, last) == cell + offset {
                let (way, rest) = (near(offset) - position, offset.as_vec2().length() * *spacing);
                pull += (way - way.normalize_or_zero() * rest) * 0.4 / (dt * dt);
            }
        }
        let normal = (near(IVec2::X) - near(-IVec2::X)).cross(near(IVec2::Y) - near(-IVec2::Y)).normalize_or_zero();
        let air = WIND + 1.3 * (0.55 * (origin + position) - 0.25 * WIND * time).curl_noise() - velocity;
        knots[cell].velocity += (pull + 14.0 * normal * normal.dot(air) + 2.6 * air - 9.8 * Vec3::Y) * dt;
    }
    for cell in par(&knots) {
        knots[cell].position += knots[cell].velocity * dt;
    }
}

fn simulate(mut banners: Query<(&mut Banner, &Transform)>, time: Res<Time>) {
    for (banner, place) in &mut banners {
        flutter(banner, place.translation, time.elapsed_secs(), time.delta_secs());
    }
}

fn setup(
    mut commands: Commands,
    (compute, options, mut clock): (Res<Compute>, Res<Options>, ResMut<SimulationClock>),
    (mut meshes, mut materials): (ResMut<Assets<Mesh>>, ResMut<Assets<StandardMaterial>>),
) -> Result {
    clock.set_substeps(options.knots as u32 / 2)?;
    let silk = StandardMaterial { double_sided: true, cull_mode: None, perceptual_roughness: 0.55, ..default() };
    let (silk, brass) = (materials.add(silk), materials.add(Color::srgb(0.75, 0.62, 0.4)));
    let (pole, knob) = (meshes.add(Cylinder::new(0.03, POLE + 0.1)), meshes.add(Sphere::new(0.08)));
    let (gold, ivory) = (vec3(0.95, 0.55, 0.06), vec3(0.9, 0.85, 0.75));
    let colours = [
        (vec3(0.6, 0.015, 0.04), gold),
        (vec3(0.01, 0.3, 0.33), ivory),
        (gold, vec3(0.1, 0.02, 0.2)),
        (vec3(0.02, 0.08, 0.5), ivory),
    ];
    for (number, (ground, emblem)) in colours.into_iter().enumerate() {
        let knots = Field2::zeros(&compute, [options.knots * 5 / 3, options.knots])?;
        let mut banner = Banner { knots, spacing: HEIGHT / (options.knots - 1) as f32 };
        weave(&mut banner, ground, emblem);
        let mesh = FieldMesh::of(&compute, &banner.knots, |knot| &knot.position).color_from(|knot| &knot.colour);
        let part = |mesh: &Handle<Mesh>, y| {
            (Mesh3d(mesh.clone()), MeshMaterial3d(brass.clone()), Transform::from_xyz(0.0, y, 0.0))
        };
        commands.spawn((
            (Mesh3d(mesh.add_to(&mut meshes)?), MeshMaterial3d(silk.clone()), banner),
            Transform::from_xyz(2.9 * number as f32 - 4.6, 0.0, -1.7 * number as f32),
            children![part(&pole, POLE / 2.0), part(&knob, POLE + 0.12)],
        ));
    }

    let sky = Color::srgb(0.5, 0.68, 0.9);
    let sand = materials.add(StandardMaterial { perceptual_roughness: 1.0, ..Color::srgb(0.85, 0.72, 0.55).into() });
    commands.spawn((Mesh3d(meshes.add(Plane3d::new(Vec3::Y, Vec2::splat(300.0)))), MeshMaterial3d(sand)));
    commands.spawn((
        DirectionalLight {
            illuminance: 5500.0,
            color: Color::srgb(1.0, 0.93, 0.82),
            shadow_maps_enabled: true,
            ..default()
        },
        CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 24.0, ..default() }.build(),
        Transform::from_xyz(-7.0, 6.0, 4.5).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    commands.spawn((
        (Camera3d::default(), Tonemapping::AcesFitted),
        DistanceFog { color: sky, falloff: FogFalloff::Linear { start: 15.0, end: 70.0 }, ..default() },
        Transform::from_xyz(-1.0, 2.2, 7.0).looking_at(vec3(-0.2, 2.4, -2.0), Vec3::Y),
    ));
    commands.insert_resource(ClearColor(sky));
    commands.insert_resource(GlobalAmbientLight { color: sky, brightness: 1600.0, ..default() });
    Ok(())
}

/// Banners in the wind, moved by Eddy's kernels and drawn as meshes.
#[derive(Parser, Resource)]
struct Options {
    /// The knots along a banner's pole
    #[arg(long, value_name = "N", default_value_t = 36, allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(i32).range(8..=200))]
    knots: i32,

    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> AppExit {
    let options = Options::parse();
    let mut app = common::app("cloth", options.flags.clone());
    app.insert_resource(common::Caption("4 banners".into())).insert_resource(options);
    app.add_systems(Startup, setup).add_systems(Substep, simulate);
    common::run(app)
}
