//! Five materials side by side in one volume: lumps of each fall on a wedge. Lengths are in metres.

mod common;

use bevy::prelude::*;
use bevy_eddy_fluid::prelude::*;
use clap::Parser;

const ROOM: Vec2 = vec2(9.6, 5.4);
const MATERIALS: [(&str, FluidMaterial); 5] = [
    ("water", FluidMaterial::WATER),
    ("goo", FluidMaterial::GOO),
    ("jelly", FluidMaterial::JELLY),
    ("snow", FluidMaterial::SNOW),
    ("sand", FluidMaterial::SAND),
];
const BAY: f32 = ROOM.x / MATERIALS.len() as f32;
const FLOOR: f32 = -2.1;
const NIGHT: Color = Color::srgb(0.06, 0.075, 0.12);
const STONE: Color = Color::srgb(0.27, 0.3, 0.39);

fn middle(bay: usize) -> f32 {
    (bay as f32 + 0.5) * BAY - ROOM.x / 2.0
}

fn setup(mut commands: Commands, compute: Res<Compute>, options: Res<Options>, mut shapes: common::Shapes) -> Result {
    commands.spawn(common::flat_camera(ROOM, NIGHT));
    commands.spawn((Fluid::new_2d(ROOM, options.cell), Transform::from_xyz(0.0, 0.0, -1.0)));
    let floor = Rectangle::new(ROOM.x, 1.0);
    commands.spawn((FluidCollider::new(floor), shapes.flat(floor, STONE), Transform::from_xyz(0.0, FLOOR - 0.5, 0.0)));

    let wall = Rectangle::new(0.06, 2.0 * ROOM.y);
    let wedge = Triangle2d::new(vec2(-0.96, 0.0), vec2(0.1, 0.0), vec2(-0.96, 0.6));
    let baked = DistanceField::from_mesh_2d(&compute, &wedge.into(), 0.04)?;
    for (bay, (name, material)) in MATERIALS.into_iter().enumerate() {
        let at = |x, y| Transform::from_xyz(middle(bay) + x, y, 0.0);
        commands.spawn((FluidCollider::new(baked.clone()), shapes.flat(wedge, STONE), at(0.0, FLOOR)));
        if bay > 0 {
            commands.spawn((FluidCollider::new(wall), shapes.flat(wall, STONE), at(-BAY / 2.0, 0.0)));
        }
        let tint = Sprite::from_color(NIGHT.mix(&material.color.with_alpha(1.0), 0.1), vec2(BAY, ROOM.y));
        commands.spawn((tint, Transform::from_xyz(middle(bay), 0.0, -2.0)));
        let label = Transform::from_xyz(middle(bay), FLOOR - 0.3, 1.0).with_scale(Vec3::splat(0.0075));
        commands.spawn((Text2d::new(name), TextFont::from_font_size(32.0), label));
    }
    Ok(())
}

/// Six lumps of each fall, and after eight seconds it starts again.
fn drop_lumps(mut commands: Commands, clock: Res<SimulationClock>, mut fluid: Single<&mut FluidState>) {
    let (number, shape) = match (clock.tick() / 48 % 10, clock.tick() % 48) {
        (number @ (0 | 2 | 4), 1) => (number, FluidShape::from(Rectangle::new(0.7, 0.7))),
        (number @ (1 | 3 | 5), 1) => (number, Circle::new(0.4).into()),
        _ => return,
    };
    if number == 0 {
        fluid.clear();
    }
    let (side, height) = (0.3 * (2.4 * number as f32 - 1.0).sin(), 0.2 + 0.35 * number as f32);
    for (bay, (_, material)) in MATERIALS.into_iter().enumerate() {
        let place = Transform::from_xyz(middle(bay) + side, height, 0.0).with_rotation(Quat::from_rotation_z(side));
        commands.spawn((FluidFill::new(shape.clone(), material), place));
    }
}

/// Water, goo, jelly, snow and sand, side by side.
#[derive(Parser, Resource)]
struct Options {
    /// The least that the materials resolve, in metres
    #[arg(long, value_name = "SIZE", default_value_t = 0.05, allow_negative_numbers = true)]
    cell: f32,

    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> AppExit {
    let options = Options::parse();
    let mut app = common::app("five materials", options.flags.clone());
    app.add_plugins(FluidPlugin::default())
        .insert_resource(common::Caption("5 materials".into()))
        .insert_resource(options);
    app.add_systems(Startup, setup).add_systems(FixedUpdate, drop_lumps);
    // A fill is removed once it is used.
    app.add_observer(|used: On<Remove, FluidFill>, mut commands: Commands| commands.entity(used.entity).try_despawn());
    common::run(app)
}
