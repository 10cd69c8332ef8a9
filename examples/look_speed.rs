//! Measures what each look adds to a frame, in one run. It prints a line of JSON for each.

use std::time::Instant;

use bevy::camera::RenderTarget;
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::math::dvec3;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::render_resource::{PollType, TextureFormat};
use bevy::render::renderer::RenderDevice;
use bevy::time::TimeUpdateStrategy;
use bevy::winit::WinitPlugin;
use bevy_eddy::prelude::*;
use bevy_eddy_fluid::prelude::*;
use clap::Parser;

const TANK: Vec3 = vec3(4.8, 2.7, 2.0);
const DAM: Vec3 = vec3(1.7, 1.7, 2.0);
/// The ticks of a dam break before it is drawn, and the frames that are timed.
const TICKS: u32 = 50;
const FRAMES: usize = 5;

/// Measures the looks of fluids, particles and volumes.
#[derive(Parser)]
struct Options {
    /// About how many particles there are, and how many cells a volume has
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = clap::value_parser!(u32).range(100..))]
    particles: u32,

    /// The width of the picture, in pixels
    #[arg(long, value_name = "N", default_value_t = 640, value_parser = clap::value_parser!(u32).range(64..=3840))]
    width: u32,
}

/// The median milliseconds of a frame with one tick, once its pipelines are compiled.
fn time_frames(app: &mut App) -> Result<f32> {
    let mut times = Vec::new();
    for _ in 0..3 + FRAMES {
        let start = Instant::now();
        app.insert_resource(TimeUpdateStrategy::FixedTimesteps(1)).update();
        app.world().resource::<RenderDevice>().poll(PollType::wait_indefinitely())?;
        times.push(1e3 * start.elapsed().as_secs_f32());
    }
    times[3..].sort_by(f32::total_cmp);
    Ok(times[3 + FRAMES / 2])
}

fn report(name: &str, time: f32, bare: f32) {
    println!(r#"{{"look": "{name}", "ms_per_frame": {time:.0}, "ms_added": {:.0}}}"#, time - bare);
}

fn time_fluid(app: &mut App, camera: Entity, fluid: Fluid, looks: &[(&str, FluidLook)]) -> Result {
    let mut bare = None;
    for &(name, look) in [("a hidden fluid", FluidLook::Hidden)].iter().chain(looks) {
        let volume = app.world_mut().spawn((fluid.clone(), look)).id();
        let dam = Transform::from_translation((DAM - TANK) / 2.0);
        app.world_mut().spawn((FluidFill::new(Cuboid::from_size(DAM), FluidMaterial::WATER), dam, ChildOf(volume)));
        for tick in 0..=TICKS / 2 {
            app.world_mut().get_mut::<Camera>(camera).ok_or("there is no camera")?.is_active = tick == TICKS / 2;
            app.insert_resource(TimeUpdateStrategy::FixedTimesteps(2)).update();
        }
        let time = time_frames(app)?;
        report(name, time, *bare.get_or_insert(time));
        app.world_mut().despawn(volume);
    }
    Ok(())
}

/// Each look fills the same box. The particles get smaller as they get more, so that they cover it four times over.
fn time_effects(app: &mut App, count: u32) -> Result {
    let compute = app.world().resource::<Compute>();
    let places = (0..count)
        .map(|it| ((dvec3(0.819_172_51, 0.671_043_61, 0.549_700_48) * f64::from(it)).fract() - 0.5).as_vec3() * TANK);
    let points = Field::from_slice(compute, count as i32, &Vec::from_iter(places))?;
    let start = || Particles::of(compute, &points, |it| it).radius((TANK.x * TANK.y / count as f32).sqrt());
    let looks = [
        ("spheres", start().spheres()?),
        ("glows", start().glow()?),
        ("unsorted billboards", start().unsorted().billboards()?),
        ("billboards", start().billboards()?),
        ("lit billboards", start().lit().billboards()?),
    ];
    let mut air = Field3::zeros(compute, (TANK * (count as f32 / TANK.element_product()).cbrt()).as_ivec3())?;
    let smoke = FieldVolume::of(compute, &air, TANK).smoke(|it: &f32| it, 1.0).build()?;
    let bare = time_frames(app)?;
    report("no particles", bare, bare);
    for (name, look) in looks {
        let entity = app.world_mut().spawn(look).id();
        report(name, time_frames(app)?, bare);
        app.world_mut().despawn(entity);
    }
    app.world_mut().spawn(smoke);
    app.add_systems(Update, move || air.fill(1.0));
    report("a volume of smoke", time_frames(app)?, bare);
    Ok(())
}

fn main() -> Result {
    let Options { particles, width } = Options::parse();
    let mut app = App::new();
    let plugins = DefaultPlugins.set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() });
    app.add_plugins((
        plugins.disable::<WinitPlugin>().disable::<PipelinedRenderingPlugin>(),
        EddyPlugin::default(),
        FluidPlugin::default(),
    ));
    app.insert_resource(Time::<Fixed>::from_hz(60.0)).finish();
    app.cleanup();
    let image = Image::new_target_texture(width, width * 9 / 16, TextureFormat::Rgba8UnormSrgb, None);
    let target = RenderTarget::from(app.world_mut().add_asset::<Image>(image));
    let (count, budget) = (particles as f32, particles + particles / 4);

    let place = Transform::from_scale(Vec3::splat(TANK.x / width as f32));
    let camera = app.world_mut().spawn((Camera2d, target.clone(), place)).id();
    let fluid = Fluid::new_2d(TANK.xy(), 2.0 * (DAM.x * DAM.y / count).sqrt()).with_budget(budget);
    time_fluid(&mut app, camera, fluid, &[("2D particles", FluidLook::Particles), ("2D surface", FluidLook::Surface)])?;
    app.world_mut().despawn(camera);

    let place = Transform::from_xyz(0.0, 1.5, 4.2).looking_at(Vec3::NEG_Y * 0.4, Vec3::Y);
    let camera = app.world_mut().spawn((Camera3d::default(), Tonemapping::AcesFitted, target, place)).id();
    app.world_mut().spawn((DirectionalLight::default(), place));
    let fluid = Fluid::new_3d(TANK, 2.0 * (DAM.element_product() / count).cbrt()).with_budget(budget);
    time_fluid(&mut app, camera, fluid, &[("3D mesh", FluidLook::Mesh), ("3D surface", FluidLook::Surface)])?;
    time_effects(&mut app, particles)
}
