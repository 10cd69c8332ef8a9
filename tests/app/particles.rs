//! Particles, in each of their shapes.

use std::sync::Mutex;

use bevy::camera::Hdr;
use bevy::camera::visibility::RenderLayers;
use bevy::core_pipeline::prepass::{DepthPrepass, MotionVectorPrepass, NormalPrepass};
use bevy::light::{
    CascadeShadowConfigBuilder, DirectionalLightShadowMap, NotShadowCaster, NotShadowReceiver, PointLightShadowMap,
};
use bevy_eddy::ParticlesBuilder;

use super::stage::*;
use super::*;

#[derive(Element, Clone, Copy, Default)]
struct Dot {
    is_odd: bool,
    /// These are packed, which moves the members after them.
    marks: [u8; 6],
    tint: Vec3,
    position: Vec3,
    size: f32,
    velocity: Vec2,
    kind: i32,
}

fn dot(x: f32, y: f32) -> Dot {
    Dot { position: vec3(x, y, 0.0), size: 1.0, ..default() }
}

/// Checks that a picture has these spots, each a centre, a radius and a colour, and nothing else.
#[track_caller]
fn assert_spots(picture: &Picture, shape: Shape, spots: &[(i32, i32, i32, [u8; 3])], name: &str) {
    // A lit surface also mirrors a little of the light.
    let tolerance = if matches!(shape, Shape::Disc | Shape::Glow) { 2 } else { 20 };
    for &(x, y, radius, color) in spots {
        let found = at(picture, x, y);
        assert!(distance(found, color) <= tolerance, "{shape:?} on {name}: {found:?} at {x}, {y}, not {color:?}");
        let rim = [(1, 0), (0, 1), (-1, 0), (0, -1)]
            .map(|(dx, dy)| at(picture, x + dx * (radius - 1), y + dy * (radius - 1)));
        assert!(!rim.contains(&BLACK), "{shape:?} on {name}: the spot at {x}, {y} is too small");
    }
    let is_covered = |&(x, y): &(i32, i32)| {
        spots.iter().any(|&(cx, cy, radius, _)| match (shape, ivec2(x - cx, y - cy)) {
            (Shape::Mesh, way) => way.abs().max_element() <= radius,
            (_, way) => way.as_vec2().length() <= radius as f32 + 0.5,
        })
    };
    let stray = points().find(|point| !is_covered(point) && at(picture, point.0, point.1) != BLACK);
    assert_eq!(stray, None, "{shape:?} on {name}: a stray pixel");
}

#[kernel]
fn emit(dots: &mut List<Vec2>, from: i32, to: i32) {
    for i in par(from..to) {
        dots.push(vec2(i as f32 * 8.0 - 24.0, 0.0));
    }
}

#[kernel]
fn shorten(dots: &mut List<Vec2>) {
    dots.truncate(3);
}

#[kernel]
fn lift(points: &mut Field<Vec2>) {
    for i in par(&points) {
        points[i].y += 10.0;
    }
}

fn members_choose_the_look(stage: &mut Stage, shape: Shape) {
    let (mut entities, mut fields, mut spots) = (vec![], vec![], vec![]);
    let mut show =
        |stage: &mut Stage, field: Field<Dot>, look: &dyn Fn(ParticlesBuilder<Dot>) -> ParticlesBuilder<Dot>| {
            let particles = Particles::of(stage.compute(), &field, |dot| &dot.position).radius(3.0);
            entities.push(stage.spawn(stage.shaped(shape, look(particles))));
            fields.push(field);
        };

    let lost = [dot(f32::NAN, 0.0), dot(0.0, f32::INFINITY), Dot { size: -1.0, ..dot(0.0, 26.0) }];
    let field = stage.field(&[dot(-24.0, 26.0), lost[0], lost[1], lost[2], Dot { size: 2.0, ..dot(20.0, 24.0) }]);
    show(stage, field, &|look| look.color(LinearRgba::RED).radius_from(|dot| &dot.size));
    spots.extend([(-24, 26, 3, RED), (20, 24, 6, RED)]);

    let plain = Layout::new;
    for (layout, x) in [(plain().origin([-7]), -24), (plain().struct_of_arrays(), -8), (plain().blocked(8), 8)] {
        let mut dots = [Dot::default(); 37];
        dots[13] = Dot { tint: Vec3::Y, ..dot(x as f32, 12.0) };
        dots[36] = Dot { tint: vec3(0.4, 0.0, 1.0), ..dot(x as f32 + 8.0, 12.0) };
        let mut field = Field::with_layout(stage.compute(), 37, &layout).unwrap();
        field.write(&dots).unwrap();
        show(stage, field, &|look| look.color_from(|dot| &dot.tint).radius_from(|dot| &dot.size));
        spots.extend([(x, 12, 3, GREEN), (x + 8, 12, 3, [102, 0, 255])]);
    }

    let map =
        ColorMap::with_stops([(0.0, LinearRgba::RED), (0.25, LinearRgba::GREEN), (1.0, LinearRgba::BLUE)]).unwrap();
    let speeds = [(-24.0, 0.0), (-12.0, 1.0), (0.0, 3.0), (12.0, 50.0), (24.0, f32::NAN)];
    let field = stage.field(&speeds.map(|(x, speed)| Dot { velocity: speed * vec2(-3.0, 4.0), ..dot(x, 0.0) }));
    show(stage, field, &|look| look.color_map(|dot| &dot.velocity, map.clone(), 1.0..17.0));
    let between = LinearRgba::from(Oklaba::from(LinearRgba::GREEN).mix(&LinearRgba::BLUE.into(), 5.0 / 6.0));
    spots.extend([(-24, 0, 3, RED), (-12, 0, 3, GREEN), (0, 0, 3, between.to_u8_array_no_alpha()), (12, 0, 3, BLUE)]);

    let field = stage.field(&[Dot { kind: -3, ..dot(-24.0, -12.0) }, Dot { kind: 0, ..dot(-12.0, -12.0) }]);
    show(stage, field, &|look| look.color_map(|dot| &dot.kind, map.clone(), -4.0..0.0));
    let field = stage.field(&[Dot { velocity: vec2(9.0, -1.0), ..dot(0.0, -12.0) }]);
    show(stage, field, &|look| look.color_map(|dot| &dot.velocity.y, ColorMap::ocean(), -1.0..1.0));
    let deep = Color::srgb_u8(0x06, 0x1a, 0x4d).to_linear().to_u8_array_no_alpha();
    spots.extend([(-24, -12, 3, GREEN), (-12, -12, 3, BLUE), (0, -12, 3, deep)]);

    // Its tiles are padded with zeros, which would be drawn in the middle.
    let mut grid = Field2::with_layout(stage.compute(), [3, 2], &plain().tiled(4).axes([1, 0])).unwrap();
    let places = [-25, -15, -5, 5, 15, 25];
    grid.write(&places.map(|x| vec2(x as f32, -25.0))).unwrap();
    let particles = Particles::of(stage.compute(), &grid, |p| p).radius(3.0);
    entities.push(stage.spawn(stage.shaped(shape, particles)));
    spots.extend(places.map(|x| (x, -25, 3, WHITE)));

    assert_spots(&stage.first_picture(-24, 26), shape, &spots, &stage.name);
    entities.into_iter().for_each(|id| stage.entity(id).despawn());
    assert_spots(&stage.picture(), shape, &[], &stage.name);
}

fn the_picture_follows_the_data(stage: &mut Stage, shape: Shape) {
    let mut list = List::with_capacity(stage.compute(), 4).unwrap();
    let mut field = stage.field(&[vec2(-20.0, 10.0)]);
    let empty = stage.field::<Vec2>(&[]);
    let entities = [
        Particles::of(stage.compute(), &list, |p| p).color(LinearRgba::RED),
        Particles::of(stage.compute(), &field, |p| p),
        Particles::of(stage.compute(), &empty, |p| p),
    ];
    let entities = entities.map(|particles| stage.spawn(stage.shaped(shape, particles.radius(3.0))));
    let row = |count: i32, more: &[(i32, i32)]| {
        let more = more.iter().map(|&(x, y)| (x, y, 3, WHITE));
        Vec::from_iter((0..count).map(|i| (8 * i - 24, 0, 3, RED)).chain(more))
    };
    assert_spots(&stage.picture(), shape, &row(0, &[(-20, 10)]), &stage.name);

    emit(&mut list, 0, 3);
    lift(&mut field);
    assert_spots(&stage.picture(), shape, &row(3, &[(-20, 20)]), &stage.name);

    list.set_capacity(100).unwrap();
    emit(&mut list, 3, 6);
    field.resize(2).unwrap();
    lift(&mut field);
    field.write(&[vec2(20.0, -20.0), vec2(0.0, 10.0)]).unwrap();
    assert_spots(&stage.picture(), shape, &row(6, &[(20, -20), (0, 10)]), &stage.name);

    shorten(&mut list);
    drop(field);
    assert_spots(&stage.picture(), shape, &row(3, &[]), &stage.name);
    entities.into_iter().for_each(|id| stage.entity(id).despawn());
}

fn the_entity_applies(stage: &mut Stage, shape: Shape) {
    let field = stage.field(&[ivec2(5, 0)]);
    let colored = |stage: &Stage, color: LinearRgba| {
        stage.shaped(shape, Particles::of(stage.compute(), &field, |p| p).radius(3.0).color(color))
    };
    let turned = Transform::from_xyz(-20.0, 0.0, 0.0).with_rotation(Quat::from_rotation_z(std::f32::consts::FRAC_PI_2));
    let parent = stage.spawn((turned, Visibility::Visible));
    let child =
        stage.spawn((colored(stage, LinearRgba::RED), ChildOf(parent), Transform::from_scale(Vec3::splat(2.0))));
    // Its entity is far out of sight.
    let far = stage.field(&[vec2(-990.0, -20.0)]);
    let both = Particles::of(stage.compute(), &far, |p| p).radius(3.0).color(LinearRgba::GREEN);
    let both = (stage.shaped(shape, both), Transform::from_xyz(1000.0, 0.0, 0.0), RenderLayers::from_layers(&[0, 1]));
    let both = stage.spawn(both);
    let second = stage.spawn((colored(stage, LinearRgba::BLUE), RenderLayers::layer(1)));
    let screen = Screen::new(stage.app.world_mut(), 64);
    let camera = stage.camera(shape, Some(&screen));
    stage.entity(camera).insert((RenderLayers::layer(1), Transform::from_xyz(9.5, 0.5, 50.0)));
    assert_spots(&stage.picture(), shape, &[(-20, 10, 6, RED), (10, -20, 3, GREEN)], &stage.name);
    assert_spots(&screen.picture(&mut stage.app), shape, &[(-5, 0, 3, BLUE), (0, -20, 3, GREEN)], &stage.name);
    stage.entity(camera).despawn();

    stage.entity(parent).insert(Visibility::Hidden);
    stage.entity(both).remove::<Particles>();
    assert!(!stage.entity(both).contains::<Mesh2d>() && !stage.entity(both).contains::<Mesh3d>());
    assert_spots(&stage.picture(), shape, &[], &stage.name);

    stage.entity(parent).insert(Visibility::Visible);
    let [white, blue] = [LinearRgba::WHITE, LinearRgba::BLUE].map(|color| colored(stage, color));
    stage.entity(child).insert(white);
    stage.entity(both).insert((blue, Transform::default()));
    assert_spots(&stage.picture(), shape, &[(-20, 10, 6, WHITE), (5, 0, 3, BLUE)], &stage.name);
    [parent, both, second].into_iter().for_each(|id| stage.entity(id).despawn());
}

/// Discs cover each other in order, glows add up, and the nearer of two solids hides the other.
fn particles_overlap(stage: &mut Stage, shape: Shape) {
    let [near, far] = [(20.0, LinearRgba::new(1.0, 0.0, 0.0, 1.0)), (0.0, LinearRgba::new(0.0, 1.0, 0.0, 0.4))];
    let field = stage.field(&[near, far].map(|(z, color)| (vec3(0.0, 0.0, z), color)));
    let particles = Particles::of(stage.compute(), &field, |p| &p.0).color_from(|p| &p.1).radius(8.0);
    let entity = stage.spawn(stage.shaped(shape, particles));
    let picture = stage.picture();
    let color = match shape {
        Shape::Disc => [153, 102, 0],
        Shape::Glow => [255, 102, 0],
        Shape::Sphere | Shape::Mesh => RED,
    };
    assert_spots(&picture, shape, &[(0, 0, 8, color)], &stage.name);
    let is_soft = at(&picture, 7, 0)[0] < 100;
    assert_eq!(is_soft, matches!(shape, Shape::Disc | Shape::Glow), "{shape:?} on {}", stage.name);
    stage.entity(entity).despawn();
}

fn meshes_turn(stage: &mut Stage) {
    // It reaches forward from its origin.
    let rod = Mesh::from(Cuboid::new(3.0, 3.0, 12.0)).translated_by(vec3(0.0, 0.0, -6.0));
    let colors = vec![[0.0, 1.0, 0.0, 1.0]; rod.count_vertices()];
    let rod: Handle<Mesh> = stage.app.world_mut().add_asset(rod.with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, colors));
    let field = stage.field(&[(Vec3::ZERO, Quat::from_rotation_x(std::f32::consts::FRAC_PI_2), vec3(-5.0, 0.0, 0.0))]);
    let start = || Particles::of(stage.compute(), &field, |p| &p.0);
    let both = [start().rotation_from(|p| &p.1), start().facing(|p| &p.2)].map(|it| it.meshes(rod.clone()).unwrap());
    let entities = both.map(|particles| stage.spawn(particles));
    let picture = stage.picture();
    for (x, y, color) in [(0, 10, GREEN), (-10, 0, GREEN), (0, -10, BLACK), (10, 0, BLACK)] {
        assert!(distance(at(&picture, x, y), color) <= 20, "at {x}, {y} on {}", stage.name);
    }
    entities.into_iter().for_each(|id| stage.entity(id).despawn());
}

#[test]
fn each_shape_shows_its_elements() {
    for (backend, settings) in main_renderers() {
        let mut stage = Stage::new(backend, settings);
        // In this much light a surface has about its own colour.
        stage.app.insert_resource(GlobalAmbientLight { brightness: 2150.0, ..default() });
        for shape in [Shape::Disc, Shape::Glow, Shape::Sphere, Shape::Mesh] {
            let camera = stage.camera(shape, None);
            members_choose_the_look(&mut stage, shape);
            the_picture_follows_the_data(&mut stage, shape);
            the_entity_applies(&mut stage, shape);
            particles_overlap(&mut stage, shape);
            if shape == Shape::Mesh {
                meshes_turn(&mut stage);
            }
            stage.entity(camera).despawn();
        }
    }
}

/// A wall, and two balls and a cube before it, once as particles and once as Bevy's own meshes. A bar that is
/// always a mesh shades some of them.
struct Twins {
    particles: [Entity; 2],
    meshes: Entity,
    _fields: [Field<Vec3>; 2],
}

impl Twins {
    const BALLS: [Vec3; 2] = [vec3(-1.4, 1.2, 1.5), vec3(1.4, 1.0, 1.5)];
    const CUBE: Vec3 = vec3(0.2, -1.4, 1.5);

    fn new(stage: &mut Stage) -> Self {
        let color = Color::srgb(0.9, 0.6, 0.3);
        let fields = [stage.field(&Self::BALLS), stage.field(&[Self::CUBE])];
        let particles =
            [(Shape::Sphere, &fields[0], 0.9), (Shape::Mesh, &fields[1], 0.6)].map(|(shape, field, radius)| {
                let look = Particles::of(stage.compute(), field, |p| p)
                    .radius(radius)
                    .color(color)
                    .roughness(0.7)
                    .metallic(0.2);
                stage.spawn(stage.shaped(shape, look))
            });

        let world = stage.app.world_mut();
        let paint = StandardMaterial { base_color: color, perceptual_roughness: 0.7, metallic: 0.2, ..default() };
        let paint = MeshMaterial3d::<StandardMaterial>(world.add_asset(paint));
        let ball: Handle<Mesh> = world.add_asset(Sphere::new(0.9).mesh().ico(9).unwrap());
        let meshes = world.spawn((Transform::default(), Visibility::Hidden)).id();
        for centre in Self::BALLS {
            world.spawn((Mesh3d(ball.clone()), paint.clone(), Transform::from_translation(centre), ChildOf(meshes)));
        }
        let mut block = |centre: Vec3, scale: Vec3| {
            let place = Transform::from_translation(centre).with_scale(scale);
            world.spawn((Mesh3d(stage.cube.clone()), paint.clone(), place)).id()
        };
        let cube = block(Self::CUBE, Vec3::splat(0.6));
        block(Vec3::NEG_Z, vec3(9.0, 9.0, 1.0));
        block(vec3(3.0, 0.0, 4.5), vec3(0.3, 9.0, 0.05));
        world.entity_mut(cube).insert(ChildOf(meshes));
        Self { particles, meshes, _fields: fields }
    }

    fn insert(&self, stage: &mut Stage, bundle: impl Bundle + Clone) {
        self.particles.iter().for_each(|&id| _ = stage.entity(id).insert(bundle.clone()));
    }

    /// Checks that particles look as meshes do, and gives their picture.
    #[track_caller]
    fn compare(&self, stage: &mut Stage, what: &str) -> Picture {
        let [meshes, particles] = [Visibility::Visible, Visibility::Hidden].map(|meshes| {
            stage.entity(self.meshes).insert(meshes);
            self.insert(stage, if meshes == Visibility::Hidden { Visibility::Visible } else { Visibility::Hidden });
            stage.first_picture(0, 0)
        });
        let count = differences(&meshes, &particles);
        assert!(count <= 20, "{what} on {}: {count} pixels differ from those of meshes", stage.name);
        particles
    }
}

fn differences(a: &Picture, b: &Picture) -> usize {
    points().filter(|&(x, y)| distance(at(a, x, y), at(b, x, y)) > 12).count()
}

#[test]
fn solids_are_lit_and_shaded_as_meshes_are() {
    for (backend, settings) in main_renderers() {
        let mut stage = Stage::new(backend, settings);
        stage
            .app
            .insert_resource(DirectionalLightShadowMap { size: 256 })
            .insert_resource(PointLightShadowMap { size: 256 });
        let camera = stage.camera(Shape::Sphere, None);
        stage.entity(camera).insert((Projection::default(), Transform::from_xyz(0.0, 0.0, 9.0)));
        let twins = Twins::new(&mut stage);

        let place = Transform::from_xyz(5.0, 1.0, 8.0).looking_at(Vec3::ZERO, Vec3::Y);
        let cascades = CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 12.0, ..default() }.build();
        let (shadow_maps_enabled, intensity) = (true, 2.5e6);
        let sun = DirectionalLight { illuminance: 2500.0, shadow_maps_enabled, ..default() };
        let light = stage.spawn((sun, cascades, place));
        let lit = twins.compare(&mut stage, "a directional light");
        twins.insert(&mut stage, NotShadowCaster);
        let casting_none = stage.picture();
        assert!(differences(&lit, &casting_none) > 100, "they cast shadows on {}", stage.name);
        twins.insert(&mut stage, NotShadowReceiver);
        assert!(differences(&casting_none, &stage.picture()) > 40, "they take shadows on {}", stage.name);
        twins.particles.iter().for_each(|&id| _ = stage.entity(id).remove::<(NotShadowCaster, NotShadowReceiver)>());
        stage.entity(light).despawn();

        let light = stage.spawn((SpotLight { intensity, shadow_maps_enabled, ..default() }, place));
        twins.compare(&mut stage, "a spot light");
        stage.entity(light).despawn();
        stage.spawn((PointLight { intensity, shadow_maps_enabled, ..default() }, place));
        twins.compare(&mut stage, "a point light");

        stage.entity(camera).insert((Msaa::Sample4, Hdr, DepthPrepass, NormalPrepass, MotionVectorPrepass));
        let plain = twins.compare(&mut stage, "MSAA, HDR and prepasses");

        // One glow is behind the wall, and one is before it. Neither casts a shadow.
        let field = stage.field(&[vec3(-2.0, -2.0, -3.0), vec3(0.0, 0.0, 3.0)]);
        let glow = Particles::of(stage.compute(), &field, |p| p).radius(0.5).color(LinearRgba::BLUE).glow().unwrap();
        stage.spawn(glow);
        let glowing = stage.picture();
        assert!(at(&glowing, 0, 0)[2] > 200, "on {}", stage.name);
        let changed = |&(x, y): &(i32, i32)| x.abs().max(y.abs()) > 7 && at(&plain, x, y) != at(&glowing, x, y);
        assert_eq!(points().find(changed), None, "on {}", stage.name);
    }
}

#[test]
fn bad_input_gets_a_clear_error() {
    for backend in BACKENDS {
        let mut app = App::new();
        ready(app.add_plugins((MinimalPlugins, EddyPlugin::new(backend).without_warm_up()))).update();
        let compute = app.world().resource::<Compute>();
        let field = Field::<Dot>::zeros(compute, 3).unwrap();
        let start = || Particles::of(compute, &field, |dot| &dot.position);

        fails(Particles::of(compute, &field, |_| &Vec2::ONE).discs(), "the position must be a member of");
        fails(start().radius_from(|_| &1.0).glow(), "the radius must be a member of");
        fails(start().radius(-1.0).spheres(), "not negative, but is -1");
        fails(start().color(Color::linear_rgb(f32::NAN, 0.0, 0.0)).glow(), "colour of particles must be finite");
        fails(start().softness(2.0).discs(), "softness of particles must be from 0 to 1");
        for range in [1.0..1.0, 2.0..1.0, 0.0..f32::NAN, 0.0..f32::INFINITY] {
            fails(start().color_map(|dot| &dot.size, ColorMap::fire(), range).discs(), "finite and not empty");
        }
        let sparse = Field::<Vec2>::with_layout(compute, 64, &Layout::new().pointer(8).dense(8)).unwrap();
        fails(Particles::of(compute, &sparse, |p| p).discs(), "a sparse field cannot be drawn");
        let foreign = List::<Vec2>::with_capacity(&Device::new(Backend::Native).unwrap(), 1).unwrap();
        fails(Particles::of(compute, &foreign, |p| p).discs(), "own device");

        // With no renderer the component does nothing.
        let particles = start().spheres().unwrap();
        let entity = app.world_mut().spawn(particles).id();
        app.update();
        assert!(!app.world().entity(entity).contains::<Mesh3d>());
    }
    fails(ColorMap::new([Color::WHITE; 0]), "at least one colour");
    fails(ColorMap::new([Color::WHITE, Color::linear_rgb(0.0, f32::NAN, 0.0)]), "colour 1 of a colour map");
    for places in [[0.6, 0.4], [0.0, 2.0], [0.0, f32::NAN]] {
        fails(ColorMap::with_stops(places.map(|place| (place, Color::WHITE))), "in order from 0 to 1");
    }
}

#[test]
fn an_unfit_mesh_is_reported() {
    static ERRORS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let mut app = App::new();
    app.set_error_handler(|error, _| ERRORS.lock().unwrap().push(error.to_string()));
    ready(app.add_plugins((offscreen(), EddyPlugin::new(Backend::Native).without_warm_up()))).update();
    let world = app.world_mut();
    let (late, own) = (world.resource::<Assets<Mesh>>().reserve_handle(), world.add_asset(Cuboid::default()));
    let field = Field::<Vec3>::zeros(world.resource::<Compute>(), 1).unwrap();
    let particles = Particles::of(world.resource(), &field, |p| p).meshes(late.clone()).unwrap();
    let taken = world.spawn((particles.clone(), Mesh3d(Handle::clone(&own)))).id();
    world.spawn(particles);
    app.update();
    assert_eq!(app.world().get::<Mesh3d>(taken).unwrap().0, own);

    let bare = Mesh::from(Cuboid::default()).with_removed_attribute(Mesh::ATTRIBUTE_NORMAL);
    app.world_mut().resource_mut::<Assets<Mesh>>().insert(&late, bare).unwrap();
    (0..3).for_each(|_| app.update());
    let errors = ERRORS.lock().unwrap();
    assert!(matches!(&errors[..], [a, b] if a.contains("mesh of its own") && b.contains("no normals")), "{errors:?}");
}

#[test]
fn particles_that_no_camera_can_draw_are_warned_of_once() {
    let mut stage = Stage::new(Backend::Native, default());
    on_this_thread(&mut stage.app);
    let field = stage.field(&[Vec2::ZERO]);
    let frames = |stage: &mut Stage, count| warnings(|| (0..count).for_each(|_| stage.app.update()));
    for (shape, other, need) in [(Shape::Disc, Shape::Glow, "a `Camera2d`"), (Shape::Glow, Shape::Disc, "a `Camera3d`")]
    {
        let particles = stage.spawn(stage.shaped(shape, Particles::of(stage.compute(), &field, |p| p)));
        let [wrong, right] = [other, shape].map(|shape| stage.camera(shape, None));
        // What an inactive camera would draw costs the test no time.
        [wrong, right].into_iter().for_each(|id| stage.entity(id).get_mut::<Camera>().unwrap().is_active = false);
        assert_eq!(frames(&mut stage, 12), [""; 0]);
        stage.entity(right).insert(RenderLayers::layer(1));
        let (said, expected) =
            (frames(&mut stage, 25), format!("entity {particles} are not drawn, because they need {need}"));
        assert!(matches!(&said[..], [line] if line.contains(&expected)), "{said:?}");
        [particles, wrong, right].into_iter().for_each(|id| stage.entity(id).despawn());
    }

    let mut app = App::new();
    let plugins = (offscreen_2d(default()), EddyPlugin::new(Backend::Native).without_warm_up());
    on_this_thread(ready(app.add_plugins(plugins))).update();
    let field = Field::<Vec3>::zeros(app.world().resource::<Compute>(), 1).unwrap();
    let spheres = Particles::of(app.world().resource(), &field, |p| p).spheres().unwrap();
    app.world_mut().spawn(spheres);
    let said = warnings(|| (0..25).for_each(|_| app.update()));
    assert!(matches!(&said[..], [line] if line.contains("they need `PbrPlugin`")), "{said:?}");
}
