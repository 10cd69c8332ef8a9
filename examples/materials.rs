//! Eight materials in one volume. Lengths are in metres.

mod common;

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::light::CascadeShadowConfigBuilder;
use bevy::prelude::*;
use bevy_eddy_fluid::prelude::*;
use clap::Parser;

const ROOM: Vec3 = vec3(6.4, 2.0, 3.4);
/// The back row, and then the front one.
const MATERIALS: [FluidMaterial; 8] = [
    FluidMaterial::JELLY,
    FluidMaterial::SAND,
    FluidMaterial::SNOW,
    FluidMaterial::GOO,
    FluidMaterial::WATER,
    FluidMaterial::HONEY,
    FluidMaterial::MILK,
    FluidMaterial::LAVA,
];

fn setup(
    mut commands: Commands,
    options: Res<Options>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let fluid = Fluid::new_3d(ROOM, options.cell).with_budget((48.0 / options.cell.powi(3)) as u32);
    commands.spawn((fluid, Transform::from_xyz(0.0, ROOM.y / 2.0, 0.0)));
    for (number, material) in MATERIALS.into_iter().enumerate() {
        let place = vec3(1.5 * (number % 4) as f32 - 2.25, 0.6, 1.6 * (number / 4) as f32 - 0.8);
        commands.spawn((FluidFill::new(Sphere::new(0.55), material), Transform::from_translation(place)));
    }

    let square = Mesh3d(meshes.add(Plane3d::new(Vec3::Y, Vec2::splat(0.25))));
    let shades = [0.78, 0.55].map(|grey| MeshMaterial3d(materials.add(Color::srgb(grey, grey, grey + 0.03))));
    for (x, z) in (-14..14).flat_map(|x| (-12..6).map(move |z| (x, z))) {
        let place = Transform::from_xyz(0.5 * x as f32 + 0.25, 0.0, 0.5 * z as f32);
        commands.spawn((square.clone(), shades[(x + z) as usize & 1].clone(), place));
    }
    commands.spawn((
        DirectionalLight { illuminance: 3400.0, shadow_maps_enabled: true, ..default() },
        CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 9.0, ..default() }.build(),
        Transform::from_xyz(2.5, 4.0, 1.5).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    commands.spawn((
        Camera3d::default(),
        Tonemapping::KhronosPbrNeutral,
        Transform::from_xyz(0.0, 3.8, 3.9).looking_at(vec3(0.0, 0.1, 0.25), Vec3::Y),
    ));
    commands.insert_resource(GlobalAmbientLight { color: Color::srgb(0.8, 0.88, 1.0), brightness: 420.0, ..default() });
}

/// Eight materials in one 3D volume.
#[derive(Parser, Resource)]
struct Options {
    /// The least that the fluids resolve, in metres
    #[arg(long, value_name = "SIZE", default_value_t = 0.1, allow_negative_numbers = true)]
    cell: f32,

    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> AppExit {
    let options = Options::parse();
    let mut app = common::app("eight materials in 3D", options.flags.clone());
    app.add_plugins(FluidPlugin::default()).insert_resource(common::Caption("eight materials".into()));
    app.insert_resource(options).add_systems(Startup, setup);
    common::run(app)
}
