//! Translucent particles and effects.

use bevy::asset::RenderAssetUsages;
use bevy::image::ImageSampler;
use bevy::math::bounding::Aabb3d;
use bevy::post_process::motion_blur::MotionBlur;
use bevy::render::render_resource::{Extent3d, TextureDimension, TextureFormat};
use bevy::time::TimeUpdateStrategy;
use bevy_eddy::ParticlesBuilder;

use super::stage::*;
use super::*;

#[derive(Element, Clone, Copy)]
struct Mote {
    position: Vec3,
    color: Vec4,
    velocity: Vec3,
    life: f32,
    angle: f32,
    trail: Trail<2>,
}

fn mote(x: f32, y: f32) -> Mote {
    let position = vec3(x, y, 0.0);
    Mote { position, color: Vec4::ONE, velocity: Vec3::ZERO, life: 0.0, angle: 0.0, trail: Trail::at(position) }
}

type Builder = ParticlesBuilder<Mote>;

/// Shows hard-edged particles of radius 4 until the result is despawned.
fn show(stage: &mut Stage, motes: &[Mote], look: impl FnOnce(Builder) -> Result<Particles>) -> Entity {
    #[derive(Component)]
    struct Kept(#[allow(dead_code, reason = "it keeps the field alive")] Field<Mote>);
    let field = stage.field(motes);
    let start = Particles::of(stage.compute(), &field, |it| &it.position).color_from(|it| &it.color);
    stage.spawn((look(start.radius(4.0).softness(0.0)).unwrap(), Kept(field)))
}

/// Checks the picture of some particles. The first of the pixels must not be black.
#[track_caller]
fn check(
    stage: &mut Stage,
    motes: &[Mote],
    look: impl FnOnce(Builder) -> Result<Particles>,
    pixels: &[(i32, i32, [u8; 3])],
) {
    let entity = show(stage, motes, look);
    stage.first_picture(pixels[0].0, pixels[0].1);
    stage.expect(pixels);
    stage.entity(entity).despawn();
}

fn strips_follow_their_members(stage: &mut Stage, shape: fn(Builder) -> Result<Particles>) {
    // Two frames of 2 × 2 texels. The second is red at its top left.
    let texels =
        [BLUE, BLUE, RED, GREEN, BLUE, BLUE, GREEN, GREEN].iter().flat_map(|&[r, g, b]| [r, g, b, 255]).collect();
    let size = Extent3d { width: 4, height: 2, depth_or_array_layers: 1 };
    let image = Image::new(size, TextureDimension::D2, texels, TextureFormat::Rgba8Unorm, RenderAssetUsages::default());
    let image = stage.app.world_mut().add_asset(Image { sampler: ImageSampler::nearest(), ..image });
    let turned = Mote { life: 0.6, angle: std::f32::consts::FRAC_PI_2, ..mote(10.0, 0.0) };
    let motes =
        [mote(-20.0, 0.0), Mote { life: 0.6, ..mote(-5.0, 0.0) }, turned, Mote { life: 1.0, ..mote(25.0, 0.0) }];
    let look =
        |it: Builder| shape(it.texture(image).flipbook(2, 1).life_from(|it| &it.life).angle_from(|it| &it.angle));
    check(
        stage,
        &motes,
        look,
        &[(-23, 3, BLUE), (-8, 3, RED), (-2, 3, GREEN), (7, -3, RED), (7, 3, GREEN), (25, 0, BLACK)],
    );

    let map = ColorMap::with_stops([(0.4, LinearRgba::RED), (0.4, LinearRgba::GREEN)]).unwrap();
    let look = |it: Builder| shape(it.color_over_life(map).radius_over_life([1.0, 3.0, 0.0]).life_from(|it| &it.life));
    let motes = [mote(-20.0, 0.0), Mote { life: 0.5, ..mote(10.0, 0.0) }];
    check(stage, &motes, look, &[(-17, 0, RED), (-15, 0, BLACK), (21, 0, GREEN), (23, 0, BLACK)]);

    // The second is out of view, but for its tail.
    let motes = [
        Mote { velocity: vec3(0.0, 40.0, 9.0), ..mote(0.0, 10.0) },
        Mote { velocity: 60.0 * Vec3::X, ..mote(50.0, -20.0) },
    ];
    let look = |it: Builder| shape(it.velocity_from(|it| &it.velocity).stretch(0.5));
    check(
        stage,
        &motes,
        look,
        &[(0, 11, WHITE), (0, -11, WHITE), (0, 17, BLACK), (0, -17, BLACK), (5, 0, BLACK), (25, -20, WHITE)],
    );

    let trail = Trail { points: [vec3(0.0, 0.0, 0.0), vec3(0.0, -24.0, 0.0)] };
    let pixels = [(25, 0, WHITE), (12, 0, [191; 3]), (0, -12, [64; 3]), (12, -12, BLACK), (0, -26, BLACK)];
    let entity = show(stage, &[Mote { trail, ..mote(24.0, 0.0) }], |it| shape(it.trail(|it| &it.trail)));
    let picture = stage.first_picture(12, 0);
    assert!(
        pixels.iter().all(|&(x, y, color)| distance(at(&picture, x, y), color) < 25),
        "the trail on {}",
        stage.name
    );
    stage.entity(entity).despawn();

    let motes =
        [mote(-28.0, 0.0), mote(-14.0, 0.0), mote(0.0, 0.0), mote(f32::NAN, 0.0), mote(20.0, 10.0), mote(20.0, -10.0)];
    let pixels = [(-21, 2, WHITE), (-7, -2, WHITE), (-7, 6, BLACK), (10, 5, BLACK), (22, 0, WHITE), (0, -6, BLACK)];
    check(stage, &motes, |it| shape(it.ribbon()), &pixels);
}

/// Several blocks of the sort, with many at one depth, against the same blend on the host.
fn nearer_billboards_cover_farther_ones(stage: &mut Stage, camera: Entity) {
    let motes = Vec::from_iter((0..1500_u32).map(|number| {
        let [r, g, b, place] = number.wrapping_mul(0x9E37_79B1).to_le_bytes().map(f32::from);
        let position = vec3(if number % 7 == 0 { 500.0 } else { 0.0 }, 0.0, place / 8.0 - 16.0);
        Mote { position, color: (vec3(r, g, b) / 255.0).extend(0.4), ..mote(0.0, 0.0) }
    }));
    let entity = show(stage, &motes, Builder::billboards);
    let front = *stage.entity(camera).get::<Transform>().unwrap();
    for side in [-1.0, 1.0] {
        stage.entity(camera).insert(Transform::from_rotation(Quat::from_rotation_y(f32::acos(side))) * front);
        let mut seen = Vec::from_iter(motes.iter().filter(|it| it.position.x == 0.0));
        seen.sort_by(|a, b| (side * a.position.z).total_cmp(&(side * b.position.z)));
        let blend = seen.iter().fold(Vec3::ZERO, |behind, it| behind.lerp(it.color.xyz(), 0.4));
        stage.first_picture(0, 0);
        stage.expect(&[(0, 0, (255.0 * blend).round().as_u8vec3().to_array())]);
    }
    stage.entity(entity).despawn();
}

fn billboards_meet_the_scene(stage: &mut Stage, camera: Entity) {
    let wall = stage.block(vec3(-32.0, -32.0, -9.0), vec3(32.0, 32.0, 0.0), LinearRgba::BLACK);
    let motes =
        [(-20.0, 9.0), (0.0, 2.0), (20.0, -2.0)].map(|(x, z)| Mote { position: vec3(x, 0.0, z), ..mote(0.0, 0.0) });
    let pixels = [(-20, 0, WHITE), (0, 0, [64; 3]), (20, 0, BLACK)];
    check(stage, &motes, |it| it.depth_fade(8.0).billboards(), &pixels);
    stage.entity(wall).despawn();

    stage.app.insert_resource(GlobalAmbientLight::NONE);
    let smoke = show(stage, &[mote(0.0, 0.0)], |it| it.radius(20.0).lit().billboards());
    let sun = stage.spawn((
        DirectionalLight { illuminance: 2000.0, ..default() },
        Transform::default().looking_to(Vec3::NEG_X, Vec3::Y),
    ));
    let picture = stage.first_picture(15, 0);
    assert!(
        at(&picture, 15, 0)[0] / 3 > at(&picture, -15, 0)[0] / 2,
        "the side towards the light is brighter on {}",
        stage.name
    );
    stage.entity(sun).despawn();
    stage.expect(&[(15, 0, BLACK)]);
    stage.entity(smoke).despawn();

    stage.entity(camera).insert(DistanceFog {
        color: LinearRgba::BLUE.into(),
        falloff: FogFalloff::Linear { start: 0.0, end: 100.0 },
        ..default()
    });
    check(stage, &[mote(0.0, 0.0)], |it| it.color(LinearRgba::RED).billboards(), &[(0, 0, [128, 0, 128])]);
    check(stage, &[mote(0.0, 0.0)], |it| it.color(LinearRgba::RED).glow(), &[(0, 0, [128, 0, 0])]);
    stage.entity(camera).remove::<DistanceFog>();

    let bounded =
        show(stage, &[mote(0.0, 0.0)], |it| it.bounds(Aabb3d::new(Vec3::ZERO, Vec3::splat(4.0))).billboards());
    for (x, is_seen) in [(100.0, false), (20.0, true)] {
        stage.entity(bounded).insert(Transform::from_xyz(x, 0.0, 0.0));
        stage.expect(&[(20, 0, if is_seen { WHITE } else { BLACK })]);
        assert_eq!(stage.entity(bounded).get::<ViewVisibility>().unwrap().get(), is_seen);
    }
    stage.entity(bounded).despawn();
}

#[test]
fn translucent_particles_look_as_they_are_told() {
    for (backend, settings) in main_renderers() {
        let stage = &mut Stage::new(backend, settings);
        let flat = stage.camera(Shape::Disc, None);
        strips_follow_their_members(stage, Builder::discs);
        stage.entity(flat).despawn();
        let camera = stage.camera(Shape::Glow, None);
        strips_follow_their_members(stage, Builder::billboards);
        nearer_billboards_cover_farther_ones(stage, camera);
        billboards_meet_the_scene(stage, camera);
    }
}

#[test]
fn a_velocity_gives_spheres_their_motion_vectors() {
    let stage = &mut Stage::new(Backend::Gpu, default());
    stage.app.insert_resource(TimeUpdateStrategy::ManualDuration(std::time::Duration::from_millis(50)));
    stage.app.insert_resource(GlobalAmbientLight { brightness: 2150.0, ..default() });
    let camera = stage.camera(Shape::Sphere, None);
    stage.entity(camera).insert(MotionBlur { shutter_angle: 1.0, samples: 4 });
    let motes = [mote(0.0, 15.0), Mote { velocity: 300.0 * Vec3::X, ..mote(0.0, -15.0) }];
    #[derive(Resource)]
    struct Moving(Field<Mote>);
    let field = stage.field(&motes);
    let look = Particles::of(stage.compute(), &field, |it| &it.position).radius(8.0).velocity_from(|it| &it.velocity);
    stage.spawn(look.spheres().unwrap());
    stage
        .app
        .insert_resource(Moving(field))
        .add_systems(Update, move |mut it: ResMut<Moving>| it.0.write(&motes).unwrap());
    stage.first_picture(0, 15);
    let picture = (0..4).map(|_| stage.picture()).last().unwrap();
    let [still, moving] = [15, -15].map(|y| at(&picture, 6, y)[0]);
    assert!(moving < still - still / 5, "its edge is {moving} and not blurred, against {still}");
}

#[derive(Element, Clone, Copy)]
struct Shot(Vec3);

#[func]
impl ShortLived for Shot {
    fn born(origin: Vec3) -> Self {
        Self(origin)
    }

    fn step(&mut self, dt: f32) {
        self.0.y += dt;
    }
}

#[test]
fn a_stream_keeps_its_rate_and_a_burst_ends() {
    for backend in BACKENDS {
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, EddyPlugin::new(backend).without_warm_up()))
            .insert_resource(Time::<Fixed>::from_hz(10.0));
        ready(&mut app).update();
        let compute = app.world().resource::<Compute>();
        let effects = [Effect::<Shot>::stream(compute, 25.0, 0.98), Effect::burst(compute, 7, 0.45)];
        let [stream, burst] = effects.map(|effect| app.world_mut().spawn(effect.unwrap()).id());
        let run = |app: &mut App, ticks: u32, entity: Entity| {
            (0..ticks).for_each(|_| app.insert_resource(TimeUpdateStrategy::FixedTimesteps(1)).update());
            let all = app.world().get::<Effect<Shot>>(entity).unwrap().particles.to_vec();
            let mut heights = Vec::from_iter(all.iter().filter(|it| it.life < 1.0).map(|it| it.0.y));
            heights.sort_by(f32::total_cmp);
            heights
        };
        let heights = run(&mut app, 3, burst);
        assert!(heights.len() == 7 && heights.iter().all(|it| (it - 0.2).abs() < 1e-5), "{heights:?} on {backend}");
        let heights = run(&mut app, 28, stream);
        assert!((24..=25).contains(&heights.len()), "{heights:?} on {backend}");
        assert!(heights.windows(2).all(|two| (two[1] - two[0] - 0.04).abs() < 1e-4), "{heights:?} on {backend}");
        assert!(run(&mut app, 0, burst).is_empty() && app.world().get::<Effect<Shot>>(burst).unwrap().is_finished());

        app.world_mut().resource_mut::<SimulationClock>().pause();
        assert_eq!(run(&mut app, 2, stream), heights);
        app.world_mut().resource_mut::<SimulationClock>().unpause();
        for entity in [stream, burst] {
            app.world_mut().get_mut::<Effect<Shot>>(entity).unwrap().is_emitting ^= true;
        }
        assert_eq!((run(&mut app, 1, burst).len(), run(&mut app, 10, stream).len()), (7, 0));
    }
}

#[test]
fn a_setting_that_cannot_be_drawn_names_what_it_lacks() {
    let mut app = App::new();
    ready(app.add_plugins((MinimalPlugins, EddyPlugin::new(Backend::Native).without_warm_up()))).update();
    let compute = app.world().resource::<Compute>();
    let field = Field::from_slice(compute, 1, &[mote(0.0, 0.0)]).unwrap();
    let start = || Particles::of(compute, &field, |it| &it.position);
    fails(start().color_over_life(ColorMap::fire()).glow(), "`color_over_life` on particles needs `life_from`");
    fails(start().flipbook(2, 2).billboards(), "`flipbook` on particles needs a `texture`");
    fails(start().texture(default()).flipbook(2, 2).discs(), "needs `life_from` or `frame_from`");
    fails(start().texture(default()).flipbook(0, 2).discs(), "not 0 and 2");
    fails(
        start().texture(default()).spheres(),
        "`texture` on particles needs the shape `billboards`, `glow` or `discs`",
    );
    fails(start().stretch(0.1).glow(), "needs `velocity_from`");
    fails(start().ribbon().trail(|it| &it.trail).glow(), "the only one of");
    fails(start().lit().glow(), "`lit` on particles needs the shape `billboards`");
    fails(start().depth_fade(1.0).discs(), "needs the shape `billboards` or `glow`");
    fails(start().life_from(|it| &it.life).radius_over_life([]).glow(), "from 1 to 16 factors");
    fails(start().bounds(Aabb3d { min: Vec3A::ONE, max: Vec3A::ZERO }).glow(), "a finite box");
    fails(Effect::<Shot>::stream(compute, f32::NAN, 1.0), "the rate of an effect");
    fails(Effect::<Shot>::burst(compute, 9, 0.0), "the lifetime of an effect");
    fails(Effect::<Shot>::stream(compute, 1e9, 1e9), "particles at a time");
}
