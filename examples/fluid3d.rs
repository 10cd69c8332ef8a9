//! A dam breaks against two pillars, and carries a ball away. Lengths are in metres.

mod common;

use avian3d::prelude::*;
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::light::CascadeShadowConfigBuilder;
use bevy::prelude::*;
use bevy_eddy_fluid::prelude::*;
use clap::Parser;

const TANK: Vec3 = vec3(4.8, 2.8, 2.0);
const DAM: Vec3 = vec3(1.4, 1.7, 2.0);
/// The height of the slab that it stands on.
const SLAB: f32 = 0.14;

fn setup(
    mut commands: Commands,
    options: Res<Options>,
    (mut meshes, mut materials): (ResMut<Assets<Mesh>>, ResMut<Assets<StandardMaterial>>),
) {
    // A cell holds eight particles. The budget sets the size of the mesh too.
    let budget = 9.0 * DAM.element_product() / options.cell.powi(3);
    commands.spawn((
        Fluid::new_3d(TANK, options.cell).with_budget(budget as u32),
        Transform::from_xyz(0.0, TANK.y / 2.0, 0.0),
    ));
    let dam = Transform::from_xyz((DAM.x - TANK.x) / 2.0, DAM.y / 2.0, 0.0);
    commands.spawn((FluidFill::new(Cuboid::from_size(DAM), FluidMaterial::WATER), dam));

    // Fluids flow around avian's colliders by themselves.
    let mut solid = |mesh: Mesh, color: Color, roughness| {
        let material = StandardMaterial { perceptual_roughness: roughness, ..color.into() };
        (Mesh3d(meshes.add(mesh)), MeshMaterial3d(materials.add(material)))
    };
    let (ivory, pillar) = (Color::srgb(0.93, 0.9, 0.84), Capsule3d::new(0.17, 2.8));
    for (x, z) in [(0.3, 0.45), (1.0, -0.4)] {
        let look = solid(pillar.into(), ivory, 0.5);
        commands.spawn((RigidBody::Static, Collider::from(pillar), look, Transform::from_xyz(x, 0.0, z)));
    }
    let (ball, place) = (Sphere::new(0.27), Transform::from_xyz(-0.3, 0.27, -0.2));
    let look = solid(ball.into(), Color::srgb(1.0, 0.32, 0.12), 0.3);
    commands.spawn((RigidBody::Dynamic, Collider::from(ball), ColliderDensity(400.0), look, place));
    for inwards in [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::Z, Vec3::NEG_Z] {
        let wall = Transform::from_translation(-inwards * TANK.with_y(0.0) / 2.0);
        commands.spawn((RigidBody::Static, Collider::half_space(inwards), IgnoredByFluids, wall));
    }

    let slab = Cuboid::from_size(TANK.with_y(SLAB) + vec3(0.4, 0.0, 0.4));
    commands.spawn((solid(slab.into(), ivory, 0.7), Transform::from_xyz(0.0, -SLAB / 2.0, 0.0)));
    let (dusk, ground) = (Color::srgb(0.13, 0.17, 0.26), Plane3d::new(Vec3::Y, Vec2::splat(400.0)));
    commands.spawn((solid(ground.into(), Color::srgb(0.2, 0.25, 0.34), 1.0), Transform::from_xyz(0.0, -SLAB, 0.0)));
    commands.spawn((
        DirectionalLight {
            illuminance: 4200.0,
            color: Color::srgb(1.0, 0.95, 0.87),
            shadow_maps_enabled: true,
            ..default()
        },
        CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 12.0, ..default() }.build(),
        Transform::from_xyz(3.0, 6.0, 2.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    // One from behind, which the water reflects towards the camera.
    commands.spawn((
        DirectionalLight { illuminance: 1500.0, ..default() },
        Transform::from_xyz(-2.5, 4.0, -5.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    commands.spawn((
        (Camera3d::default(), Tonemapping::AcesFitted),
        DistanceFog { color: dusk, falloff: FogFalloff::Linear { start: 7.0, end: 14.0 }, ..default() },
        Transform::from_xyz(1.7, 2.7, 4.2).looking_at(vec3(0.15, 0.55, 0.0), Vec3::Y),
    ));
    commands.insert_resource(ClearColor(dusk));
    commands.insert_resource(GlobalAmbientLight { color: Color::srgb(0.7, 0.82, 1.0), brightness: 700.0, ..default() });
}

/// A dam break in 3D, with a lit surface.
#[derive(Parser, Resource)]
struct Options {
    /// The least that the water resolves, in metres
    #[arg(long, value_name = "SIZE", default_value_t = 0.08, allow_negative_numbers = true)]
    cell: f32,

    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> AppExit {
    let options = Options::parse();
    let mut app = common::app("a dam break in 3D", options.flags.clone());
    app.add_plugins((FluidPlugin::default(), PhysicsPlugins::default()));
    app.insert_resource(common::Caption("a dam break".into())).insert_resource(options).add_systems(Startup, setup);
    common::run(app)
}
