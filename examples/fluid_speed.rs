//! Measures how much faster than real time `bevy_eddy_fluid` simulates a dam break, with nothing drawn.
//! It prints a line of JSON. `EDDY_BACKEND` and `EDDY_THREADS` choose what it runs on.

use std::time::Instant;

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_eddy_fluid::prelude::*;
use clap::Parser;

const TANK: Vec3 = vec3(9.6, 5.4, 3.0);
const DAM: Vec3 = vec3(4.5, 4.0, 3.0);

/// Measures a dam break against real time.
#[derive(Parser)]
struct Options {
    /// About how many particles there are
    #[arg(long, value_name = "N", default_value_t = 20_000)]
    particles: u32,

    /// The simulated time
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=3600))]
    seconds: u32,

    /// Simulate in 3D
    #[arg(long = "3d")]
    in_3d: bool,

    /// Use a sparse grid
    #[arg(long)]
    sparse: bool,

    /// Put this many round colliders in the water's way
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(0..=1000))]
    colliders: u32,
}

fn main() -> Result {
    let Options { particles, seconds, in_3d, sparse, colliders } = Options::parse();
    // Rounding to whole cells takes some away.
    let aim = particles as f32 * 1.01 + 60.0;
    let fluid = match in_3d {
        true => Fluid::new_3d(TANK, 2.0 * (DAM.element_product() / aim).cbrt()),
        false => Fluid::new_2d(TANK.xy(), 2.0 * (DAM.x * DAM.y / aim).sqrt()),
    };
    let fluid = fluid.with_budget((1.25 * aim) as u32);

    let mut app = App::new();
    app.set_error_handler(|error, _| {
        eprintln!("error: {}", error.to_string().trim_end());
        std::process::exit(1)
    });
    app.add_plugins((MinimalPlugins, bevy::log::LogPlugin::default(), EddyPlugin::default(), FluidPlugin::default()));
    app.insert_resource(Time::<Fixed>::from_hz(60.0)).insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
    let world = app.world_mut();
    let fluid = world.spawn(if sparse { fluid.sparse() } else { fluid }).id();
    world.spawn((
        FluidFill::new(Cuboid::from_size(DAM), FluidMaterial::WATER),
        Transform::from_translation((DAM - TANK) / 2.0),
    ));
    world.spawn_batch((0..colliders).map(|number| {
        let place =
            vec2(0.7549, 0.5698).map(|step| (0.5 + step * number as f32).fract()) * vec2(4.4, 4.0) + vec2(0.2, -2.5);
        (FluidCollider::new(Sphere::new(0.1)), Transform::from_translation(place.extend(0.0)))
    }));
    app.finish();
    app.cleanup();

    let mut run = |frames: u32| -> Result<f32> {
        let start = Instant::now();
        (0..frames).for_each(|_| app.update());
        app.world().resource::<Compute>().sync()?;
        Ok(start.elapsed().as_secs_f32())
    };
    // The first frame has no tick.
    let (first, taken) = (run(2)?, run(60 * seconds)?);
    let (backend, state) =
        (app.world().resource::<Compute>().backend(), app.world().entity(fluid).get_ref::<FluidState>());
    let state = state.ok_or("there is no fluid")?;
    println!(
        r#"{{"backend": "{backend}", "particles": {}, "substeps": {}, "first_tick_ms": {:.0}, "ms_per_tick": {:.2}, "times_real_time": {:.2}}}"#,
        state.particles().len(),
        state.substeps(),
        1e3 * first,
        1e3 * taken / (60 * seconds) as f32,
        seconds as f32 / taken,
    );
    Ok(())
}
