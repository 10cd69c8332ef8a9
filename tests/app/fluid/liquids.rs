//! The optics of liquids, and their whitewater. A unit is a pixel, and the camera looks along -z.

use bevy::camera::{Hdr, Viewport};
use bevy::core_pipeline::prepass::{DepthPrepass, MotionVectorPrepass};
use bevy::light::{CascadeShadowConfigBuilder, DirectionalLightShadowMap};
use bevy::render::camera::TemporalJitter;

use super::looks::{stage_with_fluids, tick};
use super::*;
use crate::stage::*;

/// The share of the light that gets through a surface head on.
const ENTERING: f32 = 0.96;

/// It takes half of the red and three quarters of the blue in 18 units.
fn dyed() -> FluidMaterial {
    WATER.with_color(LinearRgba::rgb(0.5, 1.0, 0.25)).with_absorption(1.0 / 18.0).with_scattering(0.0)
}

fn through(thickness: f32, share: f32) -> [u8; 3] {
    [0.5, 1.0, 0.25].map(|left: f32| (255.0 * share * left.powf(thickness / 18.0)).round() as u8)
}

/// Replaces all of a volume's fluid by boxes between two corners.
fn fill(stage: &mut Stage, fluid: Entity, boxes: &[(FluidMaterial, Vec3, Vec3)]) {
    stage.entity(fluid).get_mut::<FluidState>().into_iter().for_each(|mut state| state.clear());
    for &(material, low, high) in boxes {
        let place = Transform::from_translation(low.midpoint(high));
        stage.spawn((FluidFill::new(Cuboid::from_corners(low, high), material), place, ChildOf(fluid)));
    }
    tick(stage, 1);
}

/// Waits for pixels that are right to a few percent, since a surface is only as exact as its cells.
#[track_caller]
fn expect(stage: &mut Stage, what: &str, pixels: &[(i32, i32, [u8; 3])]) {
    let is_right = |picture: &Picture| pixels.iter().all(|&(x, y, color)| distance(at(picture, x, y), color) <= 8);
    let mut pictures = (0..12).map(|_| stage.picture());
    if !pictures.any(|picture| is_right(&picture)) {
        let (picture, name) = (stage.picture(), &stage.name);
        panic!(
            "{what} on {name}: {:?}, not {pixels:?}",
            Vec::from_iter(pixels.iter().map(|&(x, y, _)| at(&picture, x, y)))
        );
    }
}

fn light_passes_by_beers_law(stage: &mut Stage, fluid: Entity, camera: Entity) {
    let wall = stage.block(vec3(-40.0, -40.0, -40.0), vec3(40.0, 40.0, -30.0), LinearRgba::WHITE);
    let before = stage.first_picture(0, 0);
    fill(
        stage,
        fluid,
        &[
            (dyed(), vec3(-30.0, -30.0, -18.0), vec3(-3.0, 30.0, 0.0)),
            (dyed(), vec3(3.0, -30.0, -18.0), vec3(30.0, 30.0, 18.0)),
        ],
    );
    let (thin, thick) = (through(18.0, ENTERING), through(36.0, ENTERING));
    expect(stage, "twice the depth", &[(-16, 0, thin), (16, 0, thick), (31, 0, WHITE)]);

    let half_black = LinearRgba::BLACK.with_alpha(0.5);
    let blocks = [
        (20.0, 25.0, LinearRgba::RED),
        (7.0, 0.0, LinearRgba::WHITE),
        (-7.0, 25.0, half_black),
        (-20.0, 10.0, half_black),
    ];
    let blocks = blocks.map(|(y, z, color)| stage.block(vec3(10.0, y - 4.0, z - 4.0), vec3(22.0, y + 4.0, z), color));
    let dimmed = thick.map(|it| it / 2);
    expect(stage, "boxes in front and within", &[(16, 20, RED), (16, 7, thin), (16, -7, dimmed), (16, -20, dimmed)]);
    blocks.into_iter().for_each(|block| stage.entity(block).despawn());

    let outside = *stage.entity(camera).get::<Transform>().unwrap();
    stage.entity(camera).insert(outside.with_translation(outside.translation.with_z(-9.0)));
    let floor = stage.block(vec3(3.0, -40.0, -40.0), vec3(40.0, 40.0, -15.0), LinearRgba::WHITE);
    expect(stage, "the view from within", &[(16, 0, through(6.0, 1.0)), (-16, 0, through(9.0, ENTERING))]);
    stage.entity(floor).despawn();
    stage.entity(camera).insert(outside);

    let cube = (dyed(), vec3(-12.0, -12.0, -9.0), vec3(12.0, 12.0, 9.0));
    fill(stage, fluid, &[cube]);
    stage.spawn((FluidFill::new(Cuboid::from_length(99.0), dyed().with_absorption(0.0)), ChildOf(fluid)));
    tick(stage, 1);
    expect(stage, "one liquid within another", &[(0, 0, thin), (24, 24, through(0.0, ENTERING))]);

    stage.entity(fluid).get_mut::<FluidState>().unwrap().clear();
    stage.picture_with("no trace of an empty volume", |picture| *picture == before);
    stage.entity(wall).despawn();
}

fn a_chequered_wall_is_displaced_as_snells_law_says(stage: &mut Stage, fluid: Entity) {
    let squares = [vec2(0.0, 0.0), vec2(-40.0, -40.0)]
        .map(|at| stage.block(at.extend(-70.0), (at + 40.0).extend(-60.0), LinearRgba::WHITE));
    fill(stage, fluid, &[(dyed().with_absorption(0.0), Vec3::splat(-30.0), Vec3::splat(30.0))]);
    for angle in [0.0, 0.5, -0.3_f32] {
        stage.entity(fluid).insert(Transform::from_rotation(Quat::from_rotation_y(angle)));
        let bent = (angle.sin() / 1.333).asin();
        let shift = (36.0 * (angle - bent).sin() / bent.cos()).round() as i32;
        let clear = through(0.0, ENTERING);
        let pixels = [(shift + 2, 9, clear), (shift - 2, 9, BLACK), (shift + 2, -9, BLACK), (shift - 2, -9, clear)];
        expect(stage, "the edge between two squares", &pixels);
    }
    stage.entity(fluid).insert(Transform::default());
    squares.into_iter().for_each(|square| stage.entity(square).despawn());
}

fn materials_differ_side_by_side(stage: &mut Stage, fluid: Entity) {
    let materials = [WATER, FluidMaterial::HONEY, FluidMaterial::MILK, FluidMaterial::LAVA].map(|it| it.scaled(40.0));
    let corners = [vec2(-30.0, 0.0), vec2(0.0, 0.0), vec2(-30.0, -30.0), vec2(0.0, -30.0)];
    fill(
        stage,
        fluid,
        &[0, 1, 2, 3].map(|it| (materials[it], corners[it].extend(-18.0), (corners[it] + 30.0).extend(9.0))),
    );
    let colors = |picture: &Picture| corners.map(|it| at(picture, it.x as i32 + 15, it.y as i32 + 15));
    let dark = colors(&stage.first_picture(15, -15));
    assert!(dark[..3] == [BLACK; 3] && dark[3][0] > 2 * dark[3][2], "only lava glows: {dark:?} on {}", stage.name);

    let wall = stage.block(vec3(-40.0, -40.0, -40.0), vec3(40.0, 40.0, -30.0), LinearRgba::WHITE);
    let [water, honey, milk, _] = colors(&stage.first_picture(-15, 15));
    assert!(
        water[2] / 3 > water[0] && honey[0] / 3 > honey[2] && milk == BLACK,
        "{water:?}, {honey:?} and {milk:?} on {}",
        stage.name
    );
    stage.entity(wall).despawn();
}

fn lights_and_their_shadows_fall_on_it(stage: &mut Stage, fluid: Entity) {
    fill(stage, fluid, &[(dyed().with_scattering(0.1), Vec3::splat(-30.0), vec3(30.0, 30.0, 0.0))]);
    stage.app.insert_resource(DirectionalLightShadowMap { size: 256 });
    let light = DirectionalLight { illuminance: 3000.0, shadow_maps_enabled: true, ..default() };
    let cascades = CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 100.0, ..default() }.build();
    let sun = stage.spawn((light, cascades, Transform::default().looking_to(vec3(1.0, 0.0, -1.0), Vec3::Y)));
    let block = stage.block(vec3(-25.0, -8.0, 18.0), vec3(-10.0, 8.0, 20.0), LinearRgba::BLACK);
    stage.picture_with("a shadow", |picture| at(picture, 2, 20)[1] > 100 && at(picture, 2, 0)[1] < 10);
    stage.entity(block).despawn();

    // A ball reflects the light from the one place that faces it.
    fill(stage, fluid, &[]);
    stage.spawn(FluidFill::new(Sphere::new(12.0), dyed().with_roughness(0.3)));
    tick(stage, 1);
    stage.entity(sun).get_mut::<DirectionalLight>().unwrap().shadow_maps_enabled = false;
    let brightest =
        |picture: &Picture| points().max_by_key(|&(x, y)| at(picture, x, y)[0]).map(|(x, y)| ivec2(x, y)).unwrap();
    stage.picture_with("a highlight", |picture| brightest(picture).distance_squared(ivec2(-5, 0)) <= 2);
    stage.entity(sun).despawn();
}

/// It takes the ball that the last test has left.
fn the_rim_mirrors_most_of_the_environment_map(stage: &mut Stage, camera: Entity) {
    let sky = EnvironmentMapLight::solid_color(&mut stage.app.world_mut().resource_mut(), LinearRgba::RED);
    stage.entity(camera).insert(EnvironmentMapLight { intensity: 2000.0, ..sky });
    let picture = stage.first_picture(0, 0);
    let (middle, rim) = (at(&picture, 0, 0), (8..15).map(|x| at(&picture, x, 0)).max().unwrap());
    assert!(rim[0] / 3 > middle[0] && rim[1] == 0, "{middle:?} and {rim:?} on {}", stage.name);
    stage.entity(camera).remove::<EnvironmentMapLight>();
}

/// The left half of the screen has the first camera. The right has one in perspective, with all that changes a pipeline.
fn two_cameras_share_a_screen(stage: &mut Stage, fluid: Entity, camera: Entity) {
    stage.block(vec3(-400.0, -400.0, -40.0), vec3(400.0, 400.0, -30.0), LinearRgba::WHITE);
    fill(stage, fluid, &[(dyed(), vec3(-30.0, -12.0, -18.0), vec3(30.0, 30.0, 0.0))]);
    let half = |x| Some(Viewport { physical_position: uvec2(x, 0), physical_size: uvec2(32, 64), ..default() });
    stage.entity(camera).insert(Camera { viewport: half(0), ..default() });
    let second = stage.camera(Shape::Sphere, None);
    let extras = (Hdr, Msaa::Sample4, DepthPrepass, MotionVectorPrepass, TemporalJitter { offset: Vec2::splat(0.3) });
    stage.entity(second).insert((Camera { viewport: half(32), order: 1, ..default() }, Projection::default(), extras));
    let thin = through(18.0, ENTERING);
    expect(stage, "each camera's half", &[(-16, 0, thin), (-16, -25, WHITE), (16, 0, thin), (16, -28, WHITE)]);
}

#[test]
fn clear_liquid_follows_the_laws_of_optics() {
    for (backend, settings) in main_renderers() {
        let stage = &mut stage_with_fluids(backend, settings, false);
        stage.app.insert_resource(GlobalAmbientLight::NONE);
        let camera = stage.camera(Shape::Sphere, None);
        let fluid = stage.spawn(Fluid::new_3d(vec3(60.0, 60.0, 36.0), 3.0).with_gravity(Vec3::ZERO));
        light_passes_by_beers_law(stage, fluid, camera);
        a_chequered_wall_is_displaced_as_snells_law_says(stage, fluid);
        materials_differ_side_by_side(stage, fluid);
        lights_and_their_shadows_fall_on_it(stage, fluid);
        // These change only the renderer's pipelines, which take long to compile. Baseline WebGPU has the tightest limits on those.
        if soak(backend == Backend::Gpu, true) {
            the_rim_mirrors_most_of_the_environment_map(stage, camera);
            two_cameras_share_a_screen(stage, fluid, camera);
        }
    }
}

#[test]
fn flat_liquid_is_sharp_in_a_huge_level_and_refracts_the_sprites_behind_it() {
    for (backend, settings) in main_renderers() {
        let stage = &mut stage_with_fluids(backend, settings, true);
        let camera = stage.camera(Shape::Disc, None);
        let fluid = stage.spawn(Fluid::new_2d(Vec2::splat(16_000.0), 4.0).with_gravity(Vec3::ZERO).with_budget(2000));
        stage.spawn(FluidFill::new(Circle::new(24.0), FluidMaterial::LAVA));
        tick(stage, 1);
        assert!(at(&stage.first_picture(0, 0), 0, 0)[0] > 100, "lava glows on {}", stage.name);
        let whole = *stage.entity(camera).get::<Transform>().unwrap();
        for zoom in [1.0, 0.1] {
            stage.entity(camera).insert(Transform::from_xyz(24.0, 0.0, 0.0).with_scale(Vec3::splat(zoom)));
            let row = Vec::from_iter(Some(stage.picture()).iter().flat_map(|it| (-31..32).map(|x| at(it, x, 0)[0])));
            let last = row.iter().rposition(|&it| it > 0).unwrap();
            assert!(
                (last as f32 - 31.0).abs() * zoom < 2.0 && row[last - 2] > row[last - 4] / 3 * 2,
                "{row:?} on {}",
                stage.name
            );
        }
        stage.entity(camera).insert(whole);

        // Two sprites of one batch lie on either side of it.
        let mut sprite = |color: LinearRgba, x: f32, y: f32, z: f32| {
            stage.spawn((Sprite::from_color(color, Vec2::splat(40.0)), Transform::from_xyz(x, y, z)))
        };
        let _sprites = [sprite(LinearRgba::GREEN, -1.0, 0.0, -1.0), sprite(LinearRgba::BLUE, 0.0, -30.0, 1.0)];
        fill(stage, fluid, &[]);
        stage.spawn(FluidFill::new(Circle::new(24.0), WATER.with_color(LinearRgba::RED.with_alpha(0.0))));
        tick(stage, 1);
        // The rim magnifies, so it shows green beyond the sprite's edge.
        let picture = stage.picture_with("refraction", |it| {
            (21..26).any(|x| at(it, x, 0)[1] > 100 && at(it, x, 0)[0] < 30) && at(it, 28, 0) == BLACK
        });
        assert!(at(&picture, 0, 0)[1] > 240 && at(&picture, 0, -20) == BLUE, "on {}", stage.name);
    }
}

#[test]
fn a_splash_has_whitewater_and_that_changes_no_simulation() {
    for (backend, settings) in main_renderers() {
        let stage = &mut stage_with_fluids(backend, settings, true);
        let camera = stage.camera(Shape::Disc, None);
        stage.entity(camera).insert(Transform::from_xyz(-16.0, -18.0, 0.0).with_scale(Vec3::splat(0.25)));
        let [with, without] = [(-16.0, FluidLook::Surface), (16.0, FluidLook::Mesh)].map(|(x, look)| {
            stage.spawn((
                Fluid::new_2d(vec2(30.0, 60.0), 1.5).with_gravity(100.0 * Vec3::NEG_Y),
                look,
                Transform::from_xyz(x, 0.0, 0.0),
            ))
        });
        let specks = |stage: &mut Stage| {
            let with_specks = stage.picture();
            stage.entity(with).insert(FluidLook::Mesh);
            let plain = stage.picture();
            stage.entity(with).insert(FluidLook::Surface);
            points().filter(|&(x, y)| distance(at(&with_specks, x, y), at(&plain, x, y)) > 12).count()
        };
        fill(stage, with, &[(WATER, vec3(-15.0, -30.0, -1.0), vec3(15.0, -15.0, 1.0))]);
        stage.first_picture(0, -20);
        (0..6).for_each(|_| tick(stage, 4));
        assert_eq!(specks(stage), 0, "still water has whitewater on {}", stage.name);

        stage.spawn((
            FluidFill::new(Circle::new(7.0), WATER).with_velocity(120.0 * Vec3::NEG_Y),
            Transform::from_xyz(-16.0, -5.0, 0.0),
        ));
        tick(stage, 1);
        let save = stage.entity(with).get::<FluidState>().unwrap().snapshot().unwrap();
        stage.entity(without).get_mut::<FluidState>().unwrap().restore(&save).unwrap();
        (0..7).for_each(|_| tick(stage, 2));
        let [first, second] = [with, without].map(|it| stage.entity(it).get::<FluidState>().unwrap().particles());
        let apart = first.iter().zip(&second).map(|(a, b)| a.position.distance(b.position));
        assert!(quantile(apart, 0.9) < 0.02, "on {}", stage.name);
        let count = specks(stage);
        assert!(count > 10, "a splash has {count} pixels of whitewater on {}", stage.name);
    }
}

/// Mesa's software driver cannot compile Bevy's atmosphere, so there is no picture of it.
#[test]
fn the_pass_that_draws_bevys_sky_is_found() {
    let mut app = App::new();
    app.add_plugins(offscreen()).finish();
    assert_eq!(sky::sky_passes(app.sub_app(bevy::render::RenderApp)).len(), 1);
}
