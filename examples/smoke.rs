//! Coloured smoke, simulated with stable fluids and shown as an image. Move the mouse to stir it.
//!
//! In each tick the air carries its own velocity and the smoke along, hot smoke rises, and a pressure solve
//! takes out whatever would compress the air. Lengths are in cells and time in seconds.

mod common;

use bevy::camera::ScalingMode;
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::post_process::bloom::Bloom;
use bevy::prelude::*;
use bevy_eddy::prelude::*;
use clap::Parser;

const DT: f32 = 1.0 / 60.0;
/// The smoke's cells along one of the air's.
const DETAIL: i32 = 4;
const COLOURS: [Vec3; 3] = [vec3(1.6, 0.1, 0.35), vec3(1.7, 0.62, 0.08), vec3(0.04, 0.6, 1.7)];

#[derive(Resource, KernelArg)]
struct Air {
    /// Across each cell's left face and its lower one.
    velocity: Field2<Vec2>,
    carried: Field2<Vec2>,
    smoke: Field2<Vec3>,
    spare: [Field2<Vec3>; 2],
    kinds: Field2<CellKind>,
    inflow: Field2<f32>,
    pressure: Field2<f32>,
    solver: PoissonSolver<2>,
    /// The mouse's position, and its way since the last tick.
    stir: (Vec2, Vec2),
}

#[func]
fn wind(velocity: &Field2<Vec2>, at: Vec2) -> Vec2 {
    vec2(velocity.sample(at - vec2(0.0, 0.5)).x, velocity.sample(at - vec2(0.5, 0.0)).y)
}

/// How strongly a vent acts at a place, and the way that it blows.
#[func]
fn vent(number: usize, at: Vec2, room: Vec2, time: f32) -> (f32, Vec2) {
    let side = number as f32 - 1.0;
    let distance = at.distance(vec2(0.5 + 0.27 * side, 0.06) * room) / (0.035 * room.y);
    let lean = 0.45 * side + 0.35 * (time * (1.1 + 0.3 * side) + 2.0 * side).sin();
    ((1.0 - distance * distance).max(0.0), Vec2::from_angle(lean).perp() * 1.1 * room.y)
}

#[func]
fn blow(Air { velocity, carried, smoke, stir, .. }: &mut Air, time: f32) {
    let room = velocity.shape().as_vec2();
    for cell in par(&velocity) {
        let [left, low, at] = [vec2(0.0, 0.5), vec2(0.5, 0.0), vec2(0.5, 0.5)].map(|place| cell.as_vec2() + place);
        let x = wind(velocity, left - wind(velocity, left) * DT).x;
        let mut new = vec2(x, wind(velocity, low - wind(velocity, low) * DT).y);
        let gust = (at * 16.0 / room.y - vec2(0.0, time)).curl_noise();
        new += (0.3 * Vec2::Y + 0.7 * gust) * smoke[cell * DETAIL].length().min(1.0) * room.y * DT;
        for number in 0..COLOURS.len() {
            let (strength, jet) = vent(number, at, room, time);
            new = new.lerp(jet, 0.5 * strength);
        }
        new += 12.0 * stir.1 * (1.0 - at.distance(stir.0) / (0.07 * room.y)).max(0.0);
        carried[cell] = Vec2::select(cell.cmpgt(IVec2::ZERO), new, Vec2::ZERO);
    }
}

#[func]
fn keep_volume(Air { velocity, carried, kinds, inflow, pressure, solver, .. }: &mut Air) {
    let last = velocity.shape() - 1;
    for cell in par(&inflow) {
        let beyond = vec2(carried[(cell + IVec2::X).min(last)].x, carried[(cell + IVec2::Y).min(last)].y);
        inflow[cell] = (carried[cell] - Vec2::select(cell.cmplt(last), beyond, Vec2::ZERO)).element_sum();
        kinds[cell] = if cell.y == last.y { CellKind::Air } else { CellKind::Fluid };
    }
    solver.solve(kinds, inflow, pressure);
    for cell in par(&velocity) {
        let before = vec2(pressure[(cell - IVec2::X).max(IVec2::ZERO)], pressure[(cell - IVec2::Y).max(IVec2::ZERO)]);
        velocity[cell] = carried[cell] - (pressure[cell] - before);
    }
}

/// Carrying the smoke there and back shows how much carrying blurs it, and half of that is taken off.
#[func]
fn drift(Air { velocity, smoke, spare: [there, next], .. }: &mut Air, time: f32) {
    let (room, detail) = (velocity.shape().as_vec2(), DETAIL as f32);
    let way = |cell: IVec2| wind(velocity, (cell.as_vec2() + 0.5) / detail) * detail * DT;
    for cell in par(&smoke) {
        there[cell] = smoke.sample(cell.as_vec2() - way(cell));
    }
    for cell in par(&smoke) {
        let error = smoke[cell] - there.sample(cell.as_vec2() + way(cell));
        let mut colour = (there[cell] + 0.4 * error).max(Vec3::ZERO) * (1.0 - 0.35 * DT);
        for (number, &fresh) in COLOURS.iter().enumerate() {
            colour = colour.lerp(fresh, 0.3 * vent(number, cell.as_vec2() / detail, room, time).0);
        }
        next[cell] = colour;
    }
    std::mem::swap(smoke, next);
}

#[kernel]
fn simulate(mut air: ResMut<Air>, time: Res<Time>) {
    let time = host!(time.elapsed_secs());
    blow(air, time);
    keep_volume(air);
    drift(air, time);
}

fn setup(
    mut commands: Commands,
    compute: Res<Compute>,
    options: Res<Options>,
    mut images: ResMut<Assets<Image>>,
) -> Result {
    let (shape, device) = (ivec2(options.rows * 16 / 9, options.rows), &compute);
    let smoke = || Field2::zeros(device, shape * DETAIL);
    let mut air = Air {
        velocity: Field2::zeros(device, shape)?,
        carried: Field2::zeros(device, shape)?,
        smoke: smoke()?,
        spare: [smoke()?, smoke()?],
        kinds: Field2::zeros(device, shape)?,
        inflow: Field2::zeros(device, shape)?,
        pressure: Field2::zeros(device, shape)?,
        solver: PoissonSolver::new(device, shape)?,
        stir: default(),
    };
    air.solver.max_iterations = 3;

    let (image, room) = (FieldImage::of(&compute, &air.smoke).add_to(&mut images)?, shape.as_vec2());
    let centre = Transform::from_translation(room.extend(0.0) / 2.0);
    commands.spawn((Sprite { image, custom_size: Some(room), ..default() }, centre));
    let scaling_mode = ScalingMode::AutoMax { max_width: room.x, max_height: room.y };
    let projection = Projection::from(OrthographicProjection { scaling_mode, ..OrthographicProjection::default_2d() });
    commands.spawn((Camera2d, projection, centre, Bloom::NATURAL, Tonemapping::AcesFitted, Msaa::Off));
    commands.insert_resource(air);
    Ok(())
}

fn stir(mut air: ResMut<Air>, window: Single<&Window>, camera: Single<(&Camera, &GlobalTransform)>) {
    let cursor = window.cursor_position().and_then(|cursor| camera.0.viewport_to_world_2d(camera.1, cursor).ok());
    let cursor = cursor.unwrap_or(air.stir.0);
    air.stir = (cursor, (cursor - air.stir.0).clamp_length_max(4.0));
}

/// Coloured smoke, moved by Eddy's kernels and drawn as an image.
#[derive(Parser, Resource)]
struct Options {
    /// The rows of the air's grid; the smoke has four times as many
    #[arg(long, value_name = "N", default_value_t = 108, allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(i32).range(9..=540))]
    rows: i32,

    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> AppExit {
    let options = Options::parse();
    let mut app = common::app("smoke", options.flags.clone());
    app.insert_resource(common::Caption(format!("{} rows of smoke", options.rows * DETAIL))).insert_resource(options);
    app.add_systems(Startup, setup).add_systems(FixedUpdate, (stir, simulate).chain());
    common::run(app)
}
