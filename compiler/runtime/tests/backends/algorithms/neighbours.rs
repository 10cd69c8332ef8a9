//! The neighbour grid.

use eddy_runtime::Position;

use super::*;

/// How many points were visited, a hash of their set, and a hash of their order.
type Visits = (i32, u32, u32);

#[kernel]
fn visit<P: Position + PartialEq>(grid: &NeighbourGrid<P>, points: &Field<P>, at: &Field<P>, out: &mut Field<Visits>) {
    for i in par(at) {
        let (mut count, mut set, mut order) = (0, 0_u32, 0_u32);
        grid.for_each_near(at[i], |index, position| {
            assert!(position == points[index]);
            (count, set, order) = (count + 1, set.wrapping_add(noise(index, 1)), noise(index, order));
        });
        out[i] = (count, set, order);
    }
}

/// Searches around each point and each of `others`, and gives how many neighbours there were in all.
fn as_brute_force<P: Position + PartialEq + Debug>(points: &[P], others: &[P], radius: f32) -> i32 {
    const ORIGIN: i32 = -5;
    let centres = [points, others].concat();
    let found = as_native(|device| {
        let (mut grid, points) =
            (NeighbourGrid::new(device, points.len() as i32, radius).unwrap(), shifted(device, points, ORIGIN));
        // Nothing of an earlier build stays.
        grid.build(&field(device, &centres[centres.len() - points.len() as usize..]));
        grid.build(&points);
        let found = output(device, centres.len() as i32, |out| visit(&grid, &points, &field(device, &centres), out));
        assert_eq!(device.waits(), 0);
        found
    });
    for (centre, &(count, set, _)) in centres.iter().zip(&found) {
        let is_near = |point: &P| point.in_three_axes().distance_squared(centre.in_three_axes()) <= radius * radius;
        let near = points.iter().zip(ORIGIN..).filter(|(point, _)| is_near(point));
        let expected = near.fold((0, 0_u32), |(count, set), (_, i)| (count + 1, set.wrapping_add(noise(i, 1))));
        assert_eq!((count, set), expected, "around {centre:?}");
    }
    found.iter().map(|visits| visits.0).sum()
}

/// Points on both sides of the origin, in sixteenths, so that every distance is exact and many equal the radius.
fn cloud(count: i32, reach: f32, stream: i32) -> Vec<Vec3> {
    let point = |i| Vec3::from_array([0, 1, 2].map(|axis| signed_noise((stream << 20) + 3 * i + axis)));
    (0..count).map(|i| (point(i) * reach * 16.0).round() / 16.0).collect()
}

fn flat(points: &[Vec3]) -> Vec<Vec2> {
    points.iter().map(|point| point.xy()).collect()
}

#[test]
fn points_on_both_sides_of_the_origin_have_the_neighbours_of_brute_force() {
    let (points, others) = (cloud(700, 2.0, 0), cloud(100, 3.0, 1));
    assert!(as_brute_force(&points, &others, 0.5) > 3 * 700);
    assert!(as_brute_force(&flat(&points), &flat(&others), 0.3125) > 9 * 700);
}

/// Sixteen points get sixteen buckets, and a search in 3D looks into 27 cells.
#[test]
fn cells_that_share_a_bucket_give_each_point_once() {
    let (points, others) = (cloud(16, 1.0, 2), cloud(300, 1.5, 3));
    assert!(as_brute_force(&points, &others, 1.0) > 2 * 300);
    assert!(as_brute_force(&flat(&points), &flat(&others), 1.0) > 4 * 300);
    assert_eq!([0, 1].map(|len| as_brute_force(&points[..len], &[Vec3::splat(9.0)], 1.0)), [0, 1]);
}

#[test]
fn space_has_no_bounds() {
    let places = [vec3(-1e5, 3e4, 7e4), vec3(3e9, -3e9, 0.0), vec3(-1e15, 1e12, 4e17), vec3(-1e15, 1e12, 8e17)];
    let points = Vec::from_iter(places.iter().flat_map(|&place| cloud(20, 1.0, 4).into_iter().map(move |p| p + place)));
    assert!(as_brute_force(&points, &[], 0.5) > 2 * 80);
}

#[test]
fn a_kernel_builds_from_a_list_in_which_many_points_coincide_and_some_are_not_finite() {
    #[kernel]
    fn count(grid: &mut NeighbourGrid<Vec2>, particles: &mut List<(Vec2, i32)>) {
        grid.build_with(particles.len(), |i| particles[i].0);
        for i in par(&particles) {
            if particles[i].0.is_finite() {
                grid.for_each_near(particles[i].0, |other, _| particles[other].1 += 1);
            }
        }
    }
    let lost = [Vec2::NAN, Vec2::INFINITY, Vec2::NEG_INFINITY];
    let particles = Vec::from_iter(lost.into_iter().chain([vec2(-7.0, 9.0); 400]).map(|position| (position, 0)));
    everywhere(|device| {
        let (mut grid, mut particles) = (NeighbourGrid::new(device, 400, 0.1).unwrap(), list(device, &particles, 303));
        count(&mut grid, &mut particles);
        assert_eq!(device.waits(), 0);
        let counts = Vec::from_iter(particles.field().to_vec().into_iter().map(|particle| particle.1));
        assert_eq!(counts, [&[0; 3][..], &[300; 300], &[0; 100]].concat());
    });
}

/// A search sifts a few hundred points at a time. Here there are several times as many, in rows that wrap around the table.
#[test]
fn a_crowd_is_searched_in_several_batches() {
    let (points, others) = (cloud(1000, 0.5, 5), cloud(20, 1.0, 6));
    assert!(as_brute_force(&points, &others, 0.625) > 300 * 1000);
}
