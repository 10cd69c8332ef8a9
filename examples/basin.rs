//! A tap fills a basin, and a crate floats in it. When the water reaches a sensor, a door opens, and the water
//! runs out to a drain. F5 saves, and F9 loads. Lengths are in metres.

mod common;

use std::path::{Path, PathBuf};

use avian2d::prelude::*;
use bevy::prelude::*;
use bevy_eddy::{Element, KernelArg};
use bevy_eddy_fluid::prelude::*;
use clap::Parser;

const ROOM: Vec2 = vec2(9.6, 5.4);
const SHUT: Vec3 = vec3(1.0, -0.35, 2.0);
const FLOW: f32 = 0.9;
const STONE: Color = Color::srgb(0.36, 0.39, 0.47);
const BRASS: Color = Color::srgb(0.82, 0.6, 0.26);

/// All that a save holds beside the water.
#[derive(Resource, KernelArg, Default)]
struct Level {
    is_open: bool,
    /// How far the door has risen.
    gap: f32,
    floaters: [Motion; 3],
}

#[derive(Element, Clone, Copy, Default)]
struct Motion {
    position: Vec3,
    rotation: Quat,
    velocity: Vec2,
    spin: f32,
}

#[derive(Component)]
struct Floater(usize);

#[derive(Component)]
struct Door;

fn setup(mut commands: Commands, options: Res<Options>, mut shapes: common::Shapes) {
    commands.spawn(common::flat_camera(ROOM, Color::srgb(0.04, 0.05, 0.08)));
    commands.spawn((Fluid::new_2d(ROOM, options.cell), Transform::from_xyz(0.0, 0.0, 1.0)));
    if options.load.is_none() {
        commands.spawn((FluidFill::new(Rectangle::new(5.0, 1.0), FluidMaterial::WATER), at(-1.6, -1.0)));
    }
    let tap = FluidEmitter::new(Rectangle::new(0.3, 0.1), FluidMaterial::WATER, FLOW).with_velocity(-3.0 * Vec3::Y);
    commands.spawn((tap, at(-3.1, 1.75)));
    commands.spawn((FluidDrain::new(Rectangle::new(1.3, 0.25)), at(4.1, -2.6)));
    commands.spawn((FluidSensor::new(Rectangle::new(5.0, 3.0)), at(-1.6, 0.0)));

    // Fluids flow around avian's colliders by themselves.
    let block = |size: Vec2, color| (Sprite::from_color(color, size), Collider::rectangle(size.x, size.y));
    let ramp = at(2.46, -2.53).with_rotation(Quat::from_rotation_z(-0.42));
    for (size, place) in
        [((0.7, 4.2), at(-4.45, -0.6)), ((6.2, 1.2), at(-1.7, -2.1)), ((2.8, 1.0), ramp), ((1.0, 0.6), at(1.6, -2.5))]
    {
        commands.spawn((block(size.into(), STONE), RigidBody::Static, place));
    }
    commands.spawn((Door, block(vec2(0.2, 2.3), BRASS), RigidBody::Kinematic, Transform::from_translation(SHUT)));
    // A grating lets the water through, and keeps what floats from blocking its way out.
    let grating = block(vec2(5.0, 0.05), STONE.darker(0.03));
    commands.spawn((grating, RigidBody::Static, IgnoredByFluids, Transform::from_xyz(-1.6, -1.1, 0.5)));
    let floater = |number, density| (Floater(number), RigidBody::Dynamic, ColliderDensity(density));
    commands.spawn((floater(0, 500.0), Collider::rectangle(1.1, 0.7), at(-1.4, 0.2), crate_of(vec2(1.1, 0.7))));
    for (number, x, color) in [(1, -0.3, Color::srgb(0.95, 0.3, 0.25)), (2, -2.3, Color::srgb(1.0, 0.82, 0.25))] {
        commands.spawn((
            floater(number, 300.0),
            Collider::circle(0.26),
            at(x, 0.6),
            shapes.flat(Circle::new(0.26), color),
        ));
    }
    decorate(&mut commands);
}

fn at(x: f32, y: f32) -> Transform {
    Transform::from_xyz(x, y, 2.0)
}

fn control(
    (mut level, time): (ResMut<Level>, Res<Time>),
    (sensor, mut tap): (Single<&FluidSensor>, Single<&mut FluidEmitter>),
    mut door: Single<&mut Transform, With<Door>>,
) {
    // A sensor reads zero until it has measured.
    if sensor.amount() > 0.0 && level.is_open != (sensor.amount() > if level.is_open { 3.0 } else { 8.0 }) {
        level.is_open = !level.is_open;
        info!(
            "the door {} with {:.1} m² of water behind it",
            if level.is_open { "opens" } else { "shuts" },
            sensor.amount()
        );
    }
    level.gap = (level.gap + if level.is_open { 0.9 } else { -0.9 } * time.delta_secs()).clamp(0.0, 0.42);
    door.translation = SHUT + level.gap * Vec3::Y;
    tap.rate = if level.is_open { 0.0 } else { FLOW };
}

type Moving<'a> = (&'a Floater, &'a mut Transform, &'a mut LinearVelocity, &'a mut AngularVelocity);

fn save(folder: In<PathBuf>, water: Single<&FluidState>, mut level: ResMut<Level>, floaters: Query<Moving>) -> Result {
    for (Floater(number), place, velocity, spin) in &floaters {
        let (position, rotation) = (place.translation, place.rotation);
        level.floaters[*number] = Motion { position, rotation, velocity: velocity.0, spin: spin.0 };
    }
    std::fs::create_dir_all(&*folder).map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
    water.snapshot()?.save(folder.join("water.snapshot"))?;
    Ok(Snapshot::take(&*level)?.save(folder.join("level.snapshot"))?)
}

fn load(
    folder: In<PathBuf>,
    (mut water, mut level): (Single<&mut FluidState>, ResMut<Level>),
    mut floaters: Query<Moving>,
) -> Result {
    water.restore(&Snapshot::load(folder.join("water.snapshot"))?)?;
    Snapshot::load(folder.join("level.snapshot"))?.restore(&mut *level)?;
    for (Floater(number), mut place, mut velocity, mut spin) in &mut floaters {
        let saved = level.floaters[*number];
        (place.translation, place.rotation, velocity.0, spin.0) =
            (saved.position, saved.rotation, saved.velocity, saved.spin);
    }
    Ok(())
}

fn save_and_load(
    mut commands: Commands,
    (mut options, keys): (ResMut<Options>, Res<ButtonInput<KeyCode>>),
    exits: MessageReader<AppExit>,
) {
    let quick = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/basin");
    if let Some(folder) =
        options.load.take().or((keys.just_pressed(KeyCode::F9) && quick.exists()).then(|| quick.clone()))
    {
        commands.queue(|world: &mut World| -> Result { world.run_system_cached_with(load, folder)? });
    }
    if let Some(folder) =
        options.save.take_if(|_| !exits.is_empty()).or(keys.just_pressed(KeyCode::F5).then_some(quick))
    {
        commands.queue(|world: &mut World| -> Result { world.run_system_cached_with(save, folder)? });
    }
}

/// A tap, a basin, a door and a drain. F5 saves, and F9 loads.
#[derive(Parser, Resource)]
struct Options {
    /// The least that the water resolves, in metres
    #[arg(long, value_name = "SIZE", default_value_t = 0.06, allow_negative_numbers = true)]
    cell: f32,

    /// Save into this folder at exit
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,

    /// Start from what --save has left in this folder
    #[arg(long, value_name = "FOLDER")]
    load: Option<PathBuf>,

    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> AppExit {
    let options = Options::parse();
    let mut app = common::app("a basin", options.flags.clone());
    app.add_plugins((FluidPlugin::default(), PhysicsPlugins::default()));
    app.insert_resource(common::Caption("F5 saves, F9 loads".into())).insert_resource(options).init_resource::<Level>();
    app.add_systems(Startup, setup).add_systems(FixedUpdate, control).add_systems(Update, light);
    app.add_systems(Last, save_and_load.after(common::Ending));
    common::run(app)
}

// The rest is for the eye.

#[derive(Component)]
struct Lamp;

fn light(mut lamp: Single<&mut Sprite, With<Lamp>>, level: Res<Level>) {
    lamp.color = if level.is_open { Color::srgb(0.35, 1.0, 0.5) } else { Color::srgb(1.0, 0.3, 0.2) };
}

fn plank(size: impl Into<Vec2>, color: Color, place: impl Into<Vec3>) -> (Sprite, Transform) {
    (Sprite::from_color(color, size.into()), Transform::from_translation(place.into()))
}

fn crate_of(size: Vec2) -> impl Bundle {
    let (dark, light) = (Color::srgb(0.45, 0.27, 0.12), Color::srgb(0.76, 0.52, 0.27));
    let board = |y: f32| plank((size.x - 0.14, 0.165), light, (0.0, y, 0.1));
    let (brace, place) = plank((size.length() - 0.16, 0.1), dark.mix(&light, 0.3), (0.0, 0.0, 0.2));
    let brace = (brace, place.with_rotation(Quat::from_rotation_z((size - 0.14).to_angle())));
    (Sprite::from_color(dark, size), children![board(-0.195), board(0.0), board(0.195), brace])
}

fn decorate(commands: &mut Commands) {
    for tile in bevy_eddy::ndrange(IVec2::ZERO, ivec2(17, 18)) {
        let place = vec2(tile.x as f32 + 0.5 * (tile.y % 2) as f32, 0.5 * tile.y as f32 + 0.25) * 0.6 - ROOM / 2.0;
        let shade = 0.5 + 0.5 * ((tile.x * 7 + tile.y * tile.y * 13) as f32).sin();
        let glow = (1.0 - place.distance(vec2(-1.0, 1.2)) / 7.0).max(0.0);
        let color = Color::srgb(0.06, 0.08, 0.12).mix(&Color::srgb(0.2, 0.25, 0.34), glow * (0.75 + 0.25 * shade));
        commands.spawn(plank((0.57, 0.27), color, place.extend(0.0)));
    }
    let (steel, edge) = (Color::srgb(0.16, 0.18, 0.23), STONE.lighter(0.1));
    commands.spawn_batch([
        plank((1.9, 0.36), BRASS.darker(0.08), (-3.85, 2.2, 3.0)),
        plank((0.42, 0.66), BRASS, (-3.1, 2.07, 3.1)),
        plank((0.54, 0.14), BRASS.lighter(0.1), (-3.1, 1.74, 3.2)),
        plank((0.7, 0.06), edge, (-4.45, 1.47, 3.0)),
        plank((5.5, 0.06), edge, (-1.35, -1.53, 3.0)),
        plank((0.06, 1.6), steel, (SHUT.x, 1.6, 1.5)),
        plank((0.7, 0.62), steel, (SHUT.x, 2.4, 3.0)),
        plank((1.4, 0.26), steel, (4.1, -2.57, 3.0)),
    ]);
    commands.spawn_batch((0..7).map(|bar| plank((0.08, 0.26), STONE, (3.53 + 0.19 * bar as f32, -2.57, 3.1))));
    commands.spawn((Lamp, plank((0.34, 0.16), Color::BLACK, (SHUT.x, 2.33, 3.1))));
}
