//! A spiral galaxy.
//!
//! Each star swings around the centre on an ellipse, and the larger an ellipse, the further it is turned.
//! The arms are where the ellipses crowd, so stars pass through them and they never wind up. Gas that
//! falls into an arm lights up as a nebula. Lengths are in kiloparsecs.

mod common;

use std::f32::consts::TAU;

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::post_process::bloom::Bloom;
use bevy::prelude::*;
use bevy_eddy::prelude::*;
use clap::Parser;

const DT: f32 = 1.0 / 60.0;

#[derive(Element, Clone, Copy)]
struct Body {
    position: Vec3,
    velocity: Vec3,
    /// In radians a second.
    rate: f32,
    size: f32,
    /// From 0 for red to 1 for blue. For a nebula it is the age.
    heat: f32,
}

#[derive(Resource, KernelArg)]
struct Galaxy {
    stars: Field<Body>,
    gas: Field<Body>,
    nebulae: List<Body>,
}

/// A body on an ellipse of this mean radius, at a random place along it. `stray` is how untidy its orbit is.
#[func]
fn orbit(radius: f32, stray: f32) -> Body {
    let noise = vec3(random_normal(), random_normal(), random_normal());
    let turn = Quat::from_rotation_y(-5.5 * (radius + 2.0).ln() + stray * noise.x);
    let (long, short) = (turn * vec3(1.12, 0.0, 0.0), turn * vec3(0.0, 0.0, -0.88));
    let lift = vec3(0.0, stray * (0.25 + 1.0 / (1.0 + radius)), 0.0);
    let (long, short) = (long * radius + lift * noise.y, short * radius + lift * noise.z);
    let (phase, rate) = (Vec2::from_angle(TAU * random::<f32>()), 1.2 / (radius + 1.0));
    let (position, velocity) = (long * phase.x + short * phase.y, rate * (short * phase.x - long * phase.y));
    Body { position, velocity, rate, size: 1.0, heat: 0.0 }
}

#[kernel]
fn create(galaxy: &mut Galaxy) {
    let Galaxy { stars, gas, .. } = galaxy;
    for i in par(&stars) {
        // A fifth are old stars, in a bulge. In the disc, the blue ones are too young to have strayed.
        let (spread, heat) = (-((1.0 - random::<f32>()) * (1.0 - random::<f32>())).ln(), random::<f32>());
        let (radius, stray, heat) =
            if i % 5 == 0 { (0.5 * spread, 0.7, 0.35 * heat) } else { (2.3 * spread, 0.45 - 0.42 * heat, heat) };
        stars[i] = Body { size: 1.0 + 3.0 * random::<f32>().powi(200), heat, ..orbit(radius, stray) };
    }
    for i in par(&gas) {
        gas[i] = Body { size: 0.1 + random::<f32>().powi(2), ..orbit(12.0 * random::<f32>(), 0.13) };
    }
}

#[func]
fn swing(body: &mut Body) {
    body.velocity -= body.rate * body.rate * body.position * DT;
    body.position += body.velocity * DT;
}

#[kernel]
fn evolve(mut galaxy: ResMut<Galaxy>) {
    let Galaxy { stars, gas, nebulae } = galaxy;
    for i in par(&stars) {
        swing(&mut stars[i]);
    }
    for i in par(&gas) {
        swing(&mut gas[i]);
        let infall = -gas[i].position.normalize_or_zero().dot(gas[i].velocity);
        if random::<f32>() < 20.0 * (infall - 0.17) * DT {
            nebulae.push(Body { size: 1.0 + 3.0 * random::<f32>().powi(4), ..gas[i] });
        }
    }
    for i in par(&nebulae) {
        let nebula = &mut nebulae[i];
        swing(nebula);
        nebula.heat += DT / 2.0;
    }
    nebulae.retain(|nebula| nebula.heat < 1.0);
}

fn setup(mut commands: Commands, compute: Res<Compute>, options: Res<Options>) -> Result {
    let (stars, gas) = (Field::zeros(&compute, options.stars)?, Field::zeros(&compute, 6000)?);
    let mut galaxy = Galaxy { stars, gas, nebulae: List::with_capacity(&compute, 6000)? };
    create(&mut galaxy);

    let [amber, cream, blue, pink, black] =
        [(1.0, 0.42, 0.12), (1.0, 0.7, 0.55), (0.2, 0.42, 1.0), (1.0, 0.12, 0.3), (0.0, 0.0, 0.0)]
            .map(|(red, green, blue)| LinearRgba::rgb(red, green, blue));
    let stars = Particles::of(&compute, &galaxy.stars, |star| &star.position)
        .radius(0.019)
        .radius_from(|star| &star.size)
        .color_map(|star| &star.heat, ColorMap::new([amber, cream, blue, blue])?, 0.0..1.0);
    let gas = Particles::of(&compute, &galaxy.gas, |cloud| &cloud.position)
        .radius(1.3)
        .radius_from(|cloud| &cloud.size)
        .color(LinearRgba::gray(0.025))
        .color_map(|cloud| &cloud.position, ColorMap::new([amber, cream, blue, blue, blue, black])?, 0.0..13.0);
    let nebulae = Particles::of(&compute, &galaxy.nebulae, |nebula| &nebula.position)
        .radius(0.04)
        .radius_from(|nebula| &nebula.size)
        .color_map(|nebula| &nebula.heat, ColorMap::new([black, pink, pink, black])?, 0.0..1.0);
    commands.spawn_batch([stars.glow()?, gas.glow()?, nebulae.glow()?]);
    commands.insert_resource(galaxy);
    commands.insert_resource(ClearColor(Color::srgb(0.01, 0.01, 0.025)));
    commands.spawn((Camera3d::default(), Bloom::NATURAL, Tonemapping::AcesFitted, Msaa::Off));
    Ok(())
}

fn drift(mut camera: Single<&mut Transform, With<Camera>>, time: Res<Time>) {
    let height = 0.65 + 0.3 * (0.15 * time.elapsed_secs()).sin();
    let turn = Quat::from_euler(EulerRot::YXZ, -0.03 * time.elapsed_secs(), -height, 0.25);
    **camera = Transform::from_translation(turn * vec3(0.0, -1.3, 24.0)).with_rotation(turn);
}

/// A spiral galaxy, moved by Eddy's kernels and drawn as particles.
#[derive(Parser, Resource)]
struct Options {
    /// The number of stars
    #[arg(long, value_name = "N", default_value_t = 100_000, allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(i32).range(1..=2_000_000))]
    stars: i32,

    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> AppExit {
    let options = Options::parse();
    let mut app = common::app("galaxy", options.flags.clone());
    app.insert_resource(common::Caption(format!("{} stars", options.stars))).insert_resource(options);
    app.add_systems(Startup, setup).add_systems(FixedUpdate, evolve).add_systems(Update, drift);
    common::run(app)
}
