//! A soft body learns to walk. A tape records each try, and gives the gradient of the distance by the muscles' weights.

#[path = "../common/mod.rs"]
mod common;
mod walker;

use bevy::prelude::*;
use bevy_eddy::Input;
use bevy_eddy::prelude::*;
use clap::Parser;
use walker::*;

/// The steps of a frame, and the tries that the chart has room for.
const PACE: i32 = 16;
const TRIES: i32 = 60;

#[derive(Resource)]
struct School {
    points: Field<Point>,
    grid: Field2<(Vec2, f32)>,
    brain: Global<Brain>,
    loss: Global<f32>,
    chart: Field<Vec2>,
    /// The recording of the present try, and the number of steps in all.
    tape: Option<(Tape, Input<Global<Brain>>)>,
    steps: i32,
}

/// Draws a loss as a bar of dots.
#[kernel]
fn plot(chart: &mut Field<Vec2>, loss: &Global<f32>, number: i32) {
    for dot in par(0..100) {
        let height = 0.002 * dot as f32 * (1.0 + **loss) / 0.75;
        chart[number % TRIES * 100 + dot] = vec2(0.05 + 0.9 * (number % TRIES) as f32 / TRIES as f32, 0.3 + height);
    }
}

fn train(school: ResMut<School>, compute: Res<Compute>, mut caption: ResMut<common::Caption>) -> Result {
    let School { points, grid, brain, loss, chart, tape, steps } = school.into_inner();
    if tape.is_none() {
        let mut new = Tape::new(&compute);
        points.write(&body())?;
        *tape = Some(new.input(brain).map(|input| (new, input))?);
    }
    let (recording, input) = tape.as_mut().ok_or("there is a tape")?;
    recording.record(|| (0..PACE).for_each(|step| advance(points, grid, brain, *steps % STEPS + step)));
    *steps += PACE;
    if *steps % STEPS == 0 {
        recording.record(|| judge(points, loss));
        descend(brain, &recording.backward(&*loss)?.of(input)?);
        plot(chart, loss, *steps / STEPS - 1);
        (caption.0, *tape) = (format!("loss {:.3} after try {}", **loss, *steps / STEPS), None);
    }
    Ok(())
}

fn setup(mut commands: Commands, compute: Res<Compute>, mut shapes: common::Shapes) -> Result {
    let points = Field::with_layout(&compute, body().len() as i32, &Layout::new().blocked(16))?;
    let (grid, brain) = (Field2::zeros(&compute, [CELLS as i32; 2])?, Global::new(&compute, Brain::default())?);
    let chart = Field::from_slice(&compute, 100 * TRIES, &[-Vec2::ONE; 100 * TRIES as usize])?;
    let skin =
        ColorMap::new([(0.1, 0.4, 1.0), (0.9, 0.8, 0.65), (1.0, 0.1, 0.05)].map(|(r, g, b)| LinearRgba::rgb(r, g, b)))?;
    let flesh = Particles::of(&compute, &points, |point: &Point| &point.position).radius(0.0026);
    commands.spawn(flesh.color_map(|point| &point.effort, skin, -0.7..0.7).discs()?);
    commands.spawn(
        Particles::of(&compute, &chart, |dot| dot).radius(0.005).color(LinearRgba::rgb(0.1, 0.45, 0.4)).discs()?,
    );
    let floor = shapes.flat(Rectangle::new(3.0, 0.4), Color::srgb(0.2, 0.23, 0.3));
    commands.spawn((floor, Transform::from_xyz(0.5, (FLOOR as f32 + 0.7) / CELLS - 0.2, -1.0)));
    commands.spawn((
        common::flat_camera(vec2(1.0, 0.56), Color::srgb(0.07, 0.08, 0.12)),
        Transform::from_xyz(0.5, 0.25, 0.0),
    ));
    commands.insert_resource(School {
        points,
        grid,
        brain,
        loss: Global::new(&compute, 0.0)?,
        chart,
        tape: None,
        steps: 0,
    });
    Ok(())
}

/// A soft body learns to walk, by gradient descent through its simulation.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> AppExit {
    let mut app = common::app("learn", Options::parse().flags);
    app.insert_resource(common::Caption("the first try".into())).add_systems(Startup, setup).add_systems(Update, train);
    common::run(app)
}
