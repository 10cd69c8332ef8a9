//! Baked fields against distances that are known.

use std::f32::consts::{PI, TAU};

use eddy_distance::{Baked, Bounds, Footing, Grid, Model, Plan, Triangle};
use eddy_runtime::ndrange;
use glam::{IVec2, IVec3, Quat, Vec2, Vec2Swizzles, Vec3, Vec3Swizzles, ivec2, vec2, vec3};

const SPACING: f32 = 0.1;
const THINNEST: f32 = 0.75 * SPACING;
const PLAN: Plan = Plan { spacing: Vec3::splat(SPACING), thinnest: 0.75, band: 1.5, window: None };

/// A sheet over the unit square. Its front is the side from which `at` turns x to y counter-clockwise.
fn sheet(cells: IVec2, at: impl Fn(Vec2) -> Vec3) -> Vec<Triangle> {
    let quad = |cell: IVec2| {
        let corners = [IVec2::ZERO, IVec2::X, IVec2::ONE, IVec2::Y];
        let [a, b, c, d] = corners.map(|corner| at((cell + corner).as_vec2() / cells.as_vec2()));
        [[a, b, c], [a, c, d]]
    };
    ndrange(IVec2::ZERO, cells).flat_map(quad).collect()
}

fn terrain(cells: i32, side: f32, height: impl Fn(Vec2) -> f32) -> Vec<Triangle> {
    sheet(IVec2::splat(cells), |unit| {
        let place = (unit.yx() - 0.5) * side;
        vec3(place.x, height(place), place.y)
    })
}

fn hills(place: Vec2) -> f32 {
    0.4 * place.x.sin() * (0.8 * place.y).cos()
}

/// An outline of radius and height, from the bottom up, turned around y.
fn turned(rows: i32, outline: impl Fn(f32) -> Vec2) -> Vec<Triangle> {
    sheet(ivec2(48, rows), |unit| Quat::from_rotation_y(TAU * unit.x) * outline(unit.y).extend(0.0))
}

fn ball(radius: f32) -> Vec<Triangle> {
    turned(24, |along| radius * Vec2::from_angle(PI * (along - 0.5)))
}

fn cuboid(centre: Vec3, half: Vec3) -> Vec<Triangle> {
    let face = |(axis, sign): (usize, f32)| {
        let [out, u, v] = [0, 1, 2].map(|step| Vec3::AXES[(axis + step) % 3]);
        sheet(IVec2::ONE, |unit| centre + half * (sign * (out + u * (2.0 * unit.x - 1.0)) + v * (2.0 * unit.y - 1.0)))
    };
    (0..3).flat_map(|axis| [(axis, -1.0), (axis, 1.0)]).flat_map(face).collect()
}

fn to_cuboid(point: Vec3, centre: Vec3, half: Vec3) -> f32 {
    let beyond = (point - centre).abs() - half;
    beyond.max(Vec3::ZERO).length() + beyond.max_element().min(0.0)
}

fn flipped(mut triangles: Vec<Triangle>) -> Vec<Triangle> {
    triangles.iter_mut().for_each(|it| it.reverse());
    triangles
}

fn bake_with(plan: Plan, pieces: &[Vec<Triangle>]) -> Baked {
    let mut model = Model::default();
    model.add_mesh(&pieces.concat());
    model.bake(plan).unwrap()
}

fn bake(pieces: &[Vec<Triangle>]) -> Baked {
    bake_with(PLAN, pieces)
}

/// It reads a level sheet as ground.
fn read(baked: &Baked, point: Vec3) -> (f32, Vec3) {
    let mut grid: Grid = if let Footing::Level { grounded, .. } = baked.footing { grounded } else { baked.grid };
    grid.thinnest = THINNEST;
    grid.distance(point, |index| baked.samples[index as usize])
}

/// Points that are spread evenly over a box.
fn points(centre: Vec3, half: Vec3) -> impl Iterator<Item = Vec3> {
    let step = glam::dvec3(0.819_172_513_396, 0.671_043_606_704, 0.549_700_477_902);
    (0..8000).map(move |number| centre + half * (2.0 * (step * f64::from(number)).fract().as_vec3() - 1.0))
}

/// Checks the side everywhere in the model's box but at the surface. Close to that it checks the distance, in spacings.
#[track_caller]
fn expect(baked: &Baked, tolerance: f32, right: impl Fn(Vec3) -> f32) {
    for point in points(baked.bounds.centre(), 0.5 * baked.bounds.size() + 2.0 * SPACING) {
        let (found, right) = (read(baked, point).0 / SPACING, right(point) / SPACING);
        let is_right = if right.abs() < 2.5 { (found - right).abs() <= tolerance } else { found * right > 0.0 };
        assert!(is_right, "at {point} the distance is {found} spacings, not {right}");
    }
}

#[test]
fn a_ball_has_its_distance_and_its_way_out_however_fine_it_is() {
    for fineness in [1.0, 5.0] {
        let baked = bake_with(Plan { spacing: PLAN.spacing / fineness, ..PLAN }, &[ball(0.6)]);
        expect(&baked, 0.08, |point| point.length() - 0.6);
        for point in points(Vec3::ZERO, Vec3::ONE).filter(|it| it.length() > 0.2) {
            assert!(read(&baked, point).1.dot(point.normalize()) > 0.9, "at {point}");
        }
    }
}

#[test]
fn the_distance_has_no_steps_near_the_surface() {
    let baked = bake(&[ball(1.0), cuboid(Vec3::X, vec3(1.5, 0.3, 0.6))]);
    for start in points(Vec3::ZERO, Vec3::ONE).take(60) {
        let along =
            Vec::from_iter((-500..500).map(|step| read(&baked, start + 0.002 * step as f32 * vec3(0.8, 0.36, 0.48)).0));
        for pair in along.windows(2).filter(|pair| pair[0].abs() < 2.5 * SPACING) {
            assert!((pair[0] - pair[1]).abs() < 0.15 * SPACING, "{pair:?} on the line through {start}");
        }
    }
}

#[test]
fn sharp_edges_neither_add_volume_nor_lose_it() {
    let cone = turned(2, |along| [vec2(0.0, -0.5), vec2(0.5, -0.5), vec2(0.0, 0.5)][(2.0 * along) as usize]);
    for (triangles, volume) in [(cone, PI / 12.0), (cuboid(Vec3::ZERO, Vec3::splat(0.4)), 0.512)] {
        let baked = bake_with(Plan { spacing: 0.5 * PLAN.spacing, thinnest: 1.5, band: 3.0, ..PLAN }, &[triangles]);
        let places = ndrange(IVec3::splat(-18), IVec3::splat(18)).map(|it| (it.as_vec3() + 0.3) / 30.0);
        let found = places.map(|it| (0.5 - 30.0 * read(&baked, it).0).clamp(0.0, 1.0)).sum::<f32>() / 27_000.0;
        assert!((found / volume - 1.0).abs() < 0.03, "{found}, not {volume}");
    }
}

#[test]
fn slivers_along_an_edge_add_nothing() {
    // The top's rim is folded back on itself, by less than can be seen.
    let corners = [[0.0, -0.5], [0.6, -0.5], [0.6, 0.5], [0.600_2, 0.5], [0.599_9, 0.5], [0.0, 0.5]];
    let drum = turned(5, |along| corners[(5.0 * along).round() as usize].into());
    expect(&bake(&[drum]), 0.4, |point| {
        to_cuboid(vec3(point.xz().length(), point.y, 0.0), Vec3::ZERO, vec3(0.6, 0.5, 9.0))
    });
}

#[test]
fn missing_and_flipped_triangles_leave_a_solid() {
    let half = vec3(0.6, 0.5, 0.4);
    for flawed in 0..12 {
        let mut triangles = cuboid(Vec3::ZERO, half);
        triangles[(flawed + 5) % 12].reverse();
        triangles.remove(flawed);
        expect(&bake(&[triangles]), 0.4, |point| to_cuboid(point, Vec3::ZERO, half));
    }
    let mut triangles = ball(0.6);
    triangles.retain(|it| it[0].distance(vec3(0.0, 0.36, 0.48)) > 0.12 && it[0].y > -0.59);
    triangles.iter_mut().step_by(7).for_each(|it| it.reverse());
    expect(&bake(&[triangles]), 0.5, |point| point.length() - 0.6);
}

#[test]
fn a_cup_a_bottle_and_a_pipe_stay_open() {
    let through = |corners: &[Vec2]| {
        turned(corners.len() as i32 - 1, |it| corners[(it * (corners.len() - 1) as f32).round() as usize])
    };
    let bottle = through(&[vec2(0.0, -1.0), vec2(0.7, -1.0), vec2(0.7, 1.0), vec2(0.2, 1.3), vec2(0.2, 1.8)]);
    let mut open_box = cuboid(Vec3::ZERO, vec3(0.3, 2.0, 0.3));
    open_box.retain(|it| it.iter().any(|corner| corner.y < 0.0));
    for triangles in [bottle, open_box, through(&[vec2(0.25, -5.0), vec2(0.25, 5.0)])] {
        let baked = bake(&[triangles]);
        assert!((-5..25).all(|step| read(&baked, 0.1 * step as f32 * Vec3::Y).0 > 0.05));
    }
}

#[test]
fn overlapping_pieces_are_one_solid_however_they_are_wound() {
    let boxes = [(vec3(-0.5, 0.2, 0.0), vec3(0.6, 0.5, 0.5)), (vec3(0.4, 0.3, 0.2), vec3(0.6, 0.5, 0.5))];
    for case in 0..16 {
        let wound = |bit: i32, triangles| if case >> bit & 1 == 1 { flipped(triangles) } else { triangles };
        let mut pieces =
            Vec::from_iter(boxes.iter().zip(0..).map(|(&(centre, half), bit)| wound(bit, cuboid(centre, half))));
        let has_ground = case >= 8;
        pieces.extend(has_ground.then(|| wound(2, terrain(1, 4.0, |_| 0.0))));
        let baked = bake(&pieces);
        for point in points(vec3(0.0, 0.2, 0.0), vec3(1.5, 0.9, 1.0)).take(2000) {
            let ground = if has_ground { point.y } else { f32::MAX };
            let least = boxes.iter().map(|&(centre, half)| to_cuboid(point, centre, half)).fold(ground, f32::min);
            // Inside, the union is at least as deep as any piece.
            let found = read(&baked, point).0;
            let allowed = match least {
                ..-0.25 => f32::MIN..-0.15,
                ..0.0 => f32::MIN..least + 0.5 * SPACING,
                ..0.25 => least - 0.5 * SPACING..least + 0.5 * SPACING,
                _ => 0.15..f32::MAX,
            };
            assert!(allowed.contains(&found), "in case {case} at {point} it is {found}, not {least}");
        }
        // No face is left where they overlap.
        assert!(read(&baked, vec3(0.1, 0.3, 0.1)).0 < -0.3, "case {case}");
    }
}

#[test]
fn a_mesh_that_looks_inwards_is_a_room_or_a_cavity() {
    let (outer, inner) = (cuboid(Vec3::ZERO, Vec3::ONE), cuboid(Vec3::ZERO, Vec3::splat(0.4)));
    let (in_core, between, outside) = (Vec3::ZERO, 0.7 * Vec3::X, 1.35 * Vec3::X);
    let solid = |baked: &Baked| [in_core, between, 1.07 * Vec3::X, outside].map(|it| read(baked, it).0 < 0.0);
    assert_eq!(solid(&bake(&[outer.clone(), flipped(inner.clone())])), [false, true, false, false]);
    assert_eq!(solid(&bake(&[flipped(outer.clone()), inner.clone()])), [true, false, true, false]);
    assert_eq!(solid(&bake(&[flipped(outer.clone()), flipped(inner)])), [true, false, true, false]);

    let mut room = bake(&[flipped(outer)]);
    assert_eq!(solid(&room), [false, false, true, false]);
    assert!((read(&room, vec3(0.1, -0.9, 0.2)).0 - 0.1).abs() < 1e-3, "the floor is where it is drawn");
    room.grid.fills_rooms = true;
    expect(&room, 0.4, |point| to_cuboid(point, Vec3::ZERO, Vec3::ONE));
}

#[test]
fn only_hills_are_surely_ground() {
    let footing = |triangles| match bake(&[triangles]).footing {
        Footing::None => "none",
        Footing::Terrain => "terrain",
        Footing::Level { level, .. } if level.is_plane => "plane",
        Footing::Level { level, .. } => ["level", "round"][usize::from(level.is_round)],
    };
    assert_eq!(footing(terrain(12, 4.0, hills)), "terrain");
    assert_eq!(footing(terrain(12, 4.0, |it| (it.length() - 1.5).min(0.0))), "terrain", "a crater");
    assert_eq!(footing(terrain(12, 2.0, |_| 0.0)), "level", "a shelf");
    assert_eq!(footing(terrain(1, 2.0, |it| 0.3 * it.x)), "plane", "a lid");
    assert_eq!(footing(terrain(12, 2.0, |it| it.x * it.x + 0.2 * it.y)), "level", "a chute");
    assert_eq!(footing(terrain(12, 2.0, |it| it.abs().max_element())), "level", "a hopper");
    assert_eq!(footing(turned(8, |it| vec2(it, it * it))), "round", "a bowl");
    assert_eq!(footing(turned(8, |it| vec2(0.2 + it, it))), "none", "a funnel");
    assert_eq!(footing(sheet(IVec2::ONE, |it| it.extend(0.0))), "none", "an upright plane");
}

#[test]
fn terrain_is_solid_below_up_to_its_rim() {
    for triangles in [terrain(40, 6.0, hills), flipped(terrain(40, 6.0, hills))] {
        let baked = bake(&[triangles]);
        for point in points(Vec3::ZERO, vec3(3.0, 3.0, 3.0)) {
            let ((distance, way_out), above) = (read(&baked, point), point.y - hills(point.xz()));
            // Its slope is at most 0.4.
            assert!(above.abs() > 0.3 || (distance - 0.965 * above).abs() < 0.02, "{distance} at {point}");
            assert!((above.abs() < 0.02 || distance * above > 0.0) && way_out.y > 0.8, "{distance} at {point}");
        }
    }
}

#[test]
fn a_thin_wall_keeps_its_least_thickness_down_to_the_floor() {
    let floor = cuboid(vec3(0.0, -0.5, 0.0), vec3(1.0, 0.5, 1.0));
    let walls =
        [sheet(IVec2::ONE, |it| vec3(0.0, it.y - 0.1, 2.0 * it.x - 1.0)), cuboid(0.4 * Vec3::Y, vec3(0.005, 0.5, 1.0))];
    for wall in walls {
        let baked = bake(&[floor.clone(), wall]);
        for point in points(0.3 * Vec3::Y, vec3(0.7 * THINNEST, 0.3, 0.8)).take(1000) {
            assert!(read(&baked, point).0 < 0.0, "at {point}");
        }
    }
}

#[test]
fn memory_follows_the_surface_and_the_window() {
    let count = |plan, triangles| bake_with(plan, &[triangles]).samples.len();
    let rods = |length: f32| {
        let turn = Quat::from_rotation_arc(Vec3::X, Vec3::ONE.normalize());
        Vec::from_iter(cuboid(Vec3::ZERO, vec3(length, 0.2, 0.2)).iter().map(|it| it.map(|corner| turn * corner)))
    };
    // The box around it grows 64 times.
    let [short, long] = [4.0, 16.0].map(|length| count(PLAN, rods(length)));
    assert!(long < 5 * short, "{short} and {long}");

    let window = Some(Bounds::new(Vec3::ZERO, Vec3::splat(2.0)));
    let [small, large] =
        [(20, 10.0), (80, 40.0)].map(|(cells, side)| count(Plan { window, ..PLAN }, terrain(cells, side, hills)));
    assert!(large < small + small / 4, "{small} and {large}");
}
