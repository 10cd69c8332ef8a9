//! A dam breaks against two pillars in a tiled bath, and carries a ball away. Lengths are in metres.

mod common;

use avian3d::prelude::*;
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::light::CascadeShadowConfigBuilder;
use bevy::prelude::*;
use bevy_eddy_fluid::prelude::*;
use clap::Parser;

const TANK: Vec3 = vec3(4.8, 2.8, 2.0);
const DAM: Vec3 = vec3(1.7, 1.7, 2.0);
const TILE: f32 = 0.2;
/// The height of the walls at the back, and how thick they and the floor are.
const WALL: Vec2 = vec2(1.8, 0.2);

fn setup(
    mut commands: Commands,
    options: Res<Options>,
    (mut meshes, mut materials): (ResMut<Assets<Mesh>>, ResMut<Assets<StandardMaterial>>),
) {
    // A cell holds eight particles. The budget sets the size of the mesh too.
    let budget = 9.0 * DAM.element_product() / options.cell.powi(3);
    commands.spawn((
        Fluid::new_3d(TANK, options.cell).with_budget(budget as u32),
        if options.mesh { FluidLook::Mesh } else { FluidLook::Surface },
        Transform::from_xyz(0.0, TANK.y / 2.0, 0.0),
    ));
    let dam = Transform::from_xyz((DAM.x - TANK.x) / 2.0, DAM.y / 2.0, 0.0);
    commands.spawn((FluidFill::new(Cuboid::from_size(DAM), FluidMaterial::WATER), dam));

    // Fluids flow around avian's colliders by themselves.
    let mut solid = |mesh: Mesh, color: Color, roughness| {
        let material = StandardMaterial { perceptual_roughness: roughness, ..color.into() };
        (Mesh3d(meshes.add(mesh)), MeshMaterial3d(materials.add(material)))
    };
    let (ivory, pillar) = (Color::srgb(0.93, 0.9, 0.84), Capsule3d::new(0.17, 2.6));
    for (x, z) in [(0.3, 0.45), (1.0, -0.4)] {
        let look = solid(pillar.into(), Color::srgb(0.95, 0.72, 0.3), 0.35);
        commands.spawn((RigidBody::Static, Collider::from(pillar), look, Transform::from_xyz(x, 0.0, z)));
    }
    let (ball, place) = (Sphere::new(0.27), Transform::from_xyz(-0.3, 0.27, -0.2));
    let look = solid(Sphere::new(ball.radius).mesh().uv(48, 24), Color::srgb(1.0, 0.24, 0.12), 0.3);
    commands.spawn((RigidBody::Dynamic, Collider::from(ball), ColliderDensity(400.0), look, place));
    for inwards in [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::Z, Vec3::NEG_Z] {
        let wall = Transform::from_translation(-inwards * TANK.with_y(0.0) / 2.0);
        commands.spawn((RigidBody::Static, Collider::half_space(inwards), IgnoredByFluids, wall));
    }

    // The floor and the two far walls.
    let corner = -TANK.with_y(0.0) / 2.0;
    for (across, up) in [
        (TANK.z * Vec3::Z, TANK.x * Vec3::X),
        (TANK.x * Vec3::X, WALL.x * Vec3::Y),
        (WALL.x * Vec3::Y, TANK.z * Vec3::Z),
    ] {
        let inwards = across.cross(up).normalize();
        let glaze = if inwards.y > 0.5 { Color::WHITE } else { Color::srgb(0.66, 0.8, 0.84) };
        commands.spawn((solid(tiles(across, up), glaze, 0.3), Transform::from_translation(corner + 0.002 * inwards)));
        let (low, high) = (corner - WALL.y, corner + across + up);
        commands.spawn((
            solid(Cuboid::from_corners(low, high).into(), ivory, 0.8),
            Transform::from_translation(low.midpoint(high)),
        ));
    }
    let (haze, ground) = (Color::srgb(0.17, 0.23, 0.34), Plane3d::new(Vec3::Y, Vec2::splat(400.0)));
    commands.spawn((solid(ground.into(), Color::srgb(0.17, 0.22, 0.31), 1.0), Transform::from_xyz(0.0, -WALL.y, 0.0)));
    commands.spawn((
        DirectionalLight {
            illuminance: 3600.0,
            color: Color::srgb(1.0, 0.96, 0.9),
            shadow_maps_enabled: true,
            ..default()
        },
        CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 10.0, ..default() }.build(),
        Transform::from_xyz(3.0, 5.0, 3.6).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    // One from behind, which the ripples reflect towards the camera.
    commands.spawn((
        DirectionalLight { illuminance: 900.0, ..default() },
        Transform::from_xyz(-2.6, 3.4, -4.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    commands.spawn((
        (Camera3d::default(), Tonemapping::KhronosPbrNeutral),
        DistanceFog { color: haze, falloff: FogFalloff::Linear { start: 8.0, end: 22.0 }, ..default() },
        Transform::from_xyz(1.5, 2.55, 4.15).looking_at(vec3(0.2, 0.55, 0.0), Vec3::Y),
    ));
    commands.insert_resource(ClearColor(haze));
    commands.insert_resource(GlobalAmbientLight {
        color: Color::srgb(0.75, 0.85, 1.0),
        brightness: 520.0,
        ..default()
    });
}

/// Tiles on the rectangle that two sides span.
fn tiles(across: Vec3, up: Vec3) -> Mesh {
    let counts = (vec2(across.length(), up.length()) / TILE).round().as_uvec2();
    let tile = |number: u32| {
        let (column, row) = (number % counts.x, number / counts.x);
        let color = if (column + row) % 2 == 0 { Color::srgb(0.93, 0.93, 0.9) } else { Color::srgb(0.72, 0.8, 0.82) };
        let place = (column as f32 + 0.5) * TILE * across.normalize() + (row as f32 + 0.5) * TILE * up.normalize();
        let square = Mesh::from(Plane3d::new(across.cross(up), Vec2::splat(0.48 * TILE))).translated_by(place);
        square.with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, vec![color.to_linear().to_f32_array(); 4])
    };
    let mut all = tile(0);
    (1..counts.element_product()).for_each(|number| all.merge(&tile(number)).expect("the tiles are alike"));
    all
}

/// A dam break in 3D.
#[derive(Parser, Resource)]
struct Options {
    /// The least that the water resolves, in metres
    #[arg(long, value_name = "SIZE", default_value_t = 0.08, allow_negative_numbers = true)]
    cell: f32,

    /// Draw the water as an opaque mesh
    #[arg(long)]
    mesh: bool,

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
