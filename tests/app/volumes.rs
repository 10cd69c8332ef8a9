//! Fields as smoke and fire.

use super::stage::*;
use super::*;

#[test]
fn smoke_absorbs_and_shadows_itself_and_flames_glow() {
    for (backend, settings) in main_renderers() {
        let stage = &mut Stage::new(backend, settings);
        stage.app.insert_resource(GlobalAmbientLight::NONE);
        stage.camera(Shape::Sphere, None);
        let wall = stage.block(vec3(-40.0, -40.0, -30.0), vec3(40.0, 40.0, -25.0), LinearRgba::WHITE);
        let inside = stage.block(vec3(-20.0, -20.0, -9.0), vec3(-10.0, -10.0, 0.0), LinearRgba::WHITE);
        let before = stage.first_picture(0, 0);

        // The components are the smoke and the heat.
        let mut air = Field3::<Vec2>::with_layout(stage.compute(), [12, 8, 10], &Layout::new().tiled(4)).unwrap();
        let volume =
            FieldVolume::of(stage.compute(), &air, vec3(48.0, 48.0, 40.0)).smoke(|it| &it.x, 0.03).color(Color::WHITE);
        let map = ColorMap::new([LinearRgba::RED, LinearRgba::GREEN]).unwrap();
        stage.spawn(volume.flame(|it| &it.y, map, 1.0..3.0, 0.02).build().unwrap());
        let mut fill = |value: fn(IVec3) -> Vec2| {
            air.write(&Vec::from_iter(ndrange(IVec3::ZERO, ivec3(12, 8, 10)).map(value))).unwrap()
        };
        let through = |thickness: f32| [(255.0 * (-0.03 * thickness).exp()).round() as u8; 3];
        fill(|cell| if cell.x < 6 { Vec2::X } else { vec2(2.0, f32::NAN) });
        stage.picture_with("smoke", |picture| at(picture, 0, 0) != WHITE);
        stage.expect(&[(-15, 15, through(40.0)), (15, 15, through(80.0)), (-15, -15, through(20.0)), (27, 0, WHITE)]);
        fill(|_| Vec2::Y);
        assert!(stage.picture() == before, "an empty volume changes pixels on {}", stage.name);

        [wall, inside].into_iter().for_each(|block| stage.entity(block).despawn());
        fill(|cell| Vec2::Y * if cell.y < 4 { 3.0 } else { 0.5 });
        stage.expect(&[(0, -15, [0, 204, 0]), (0, 15, BLACK)]);

        fill(|_| 2.0 * Vec2::X);
        for side in [-1, 1] {
            let place = Transform::default().looking_to(-side as f32 * Vec3::X, Vec3::Y);
            let sun = stage.spawn((DirectionalLight { illuminance: 3000.0, ..default() }, place));
            let picture = stage.first_picture(20 * side, 0);
            let [near, far] = [20, 0].map(|x| f32::from(at(&picture, x * side, 0)[0]));
            assert!((far / near - f32::exp(-0.06 * 20.0)).abs() < 0.06, "{near} and {far} on {}", stage.name);
            stage.entity(sun).despawn();
        }
        drop(air);
        stage.expect(&[(0, 0, BLACK)]);
    }
}

#[test]
fn a_bad_volume_gets_a_clear_error() {
    let mut app = App::new();
    ready(app.add_plugins((MinimalPlugins, EddyPlugin::new(Backend::Native).without_warm_up()))).update();
    let compute = app.world().resource::<Compute>();
    let air = Field3::<f32>::zeros(compute, [2, 2, 2]).unwrap();
    fails(FieldVolume::of(compute, &air, Vec3::ONE).build(), "needs `smoke` or `flame`");
    fails(FieldVolume::of(compute, &air, Vec3::X).smoke(|it| it, 1.0).build(), "the size of a volume");
    fails(FieldVolume::of(compute, &air, Vec3::ONE).smoke(|it| it, -1.0).build(), "the density of a volume");
    let sparse = Field3::<f32>::with_layout(compute, [8, 8, 8], &Layout::new().pointer(2).dense(4)).unwrap();
    fails(FieldVolume::of(compute, &sparse, Vec3::ONE).smoke(|it| it, 1.0).build(), "sparse");
}

#[test]
fn a_volume_that_nothing_can_draw_is_warned_of_once() {
    let mut stage = Stage::in_2d(Backend::Native, default());
    let air = Field3::<f32>::zeros(stage.compute(), [2, 2, 2]).unwrap();
    stage.spawn(FieldVolume::of(stage.compute(), &air, Vec3::ONE).smoke(|it| it, 1.0).build().unwrap());
    let app = on_this_thread(&mut stage.app);
    let said = warnings(|| (0..25).for_each(|_| app.update()));
    assert!(matches!(&said[..], [line] if line.contains("is not drawn, because it needs `PbrPlugin`")), "{said:?}");
}
