//! Iterator chains: when their closures run, what they run over, and that they are loops. `library/iterators.rs` compares
//! each method with Rust's.

use eddy_runtime::Error;

use super::*;

#[test]
#[allow(clippy::iter_skip_next, clippy::manual_next_back, reason = "these adapters are what is tested")]
fn closures_run_for_the_items_that_rust_computes() {
    let logs = as_native(|device| {
        mapped!(device, [0, 1, 2, 4, 9], |n, usize| -> [i32; 7] {
            let mut logs = [0; 7];
            let note = |log: &mut i32, item: i32| {
                *log = log.wrapping_mul(10).wrapping_add(item);
                item
            };
            let [a, b, c, d, e, f, g] = &mut logs;
            _ = (1..6).map(|i| note(a, i)).skip(n).next();
            _ = (1..6).map(|i| note(b, i)).take(n).rev().next();
            _ = (1..6).map(|i| note(c, i)).step_by(n + 1).rev().nth(1);
            _ = (1..6).map(|i| note(d, i)).filter(|i| i % 2 == 0).take(n).count();
            _ = (1..6).map(|i| note(e, i)).skip(n).enumerate().rev().find(|&(i, _)| i == 1);
            _ = (1..6).map(|i| note(f, i)).zip(0..n).rev().next();
            'outer: for i in (1..4).flat_map(|i| i..4).take_while(|&i| i < 9).take(n + 3) {
                for j in (0..i).filter(|j| j % 2 == 0) {
                    if j == 2 {
                        continue 'outer;
                    } else if i as usize == n {
                        break 'outer;
                    }
                }
                note(g, i);
            }
            logs
        })
    });
    assert_eq!(logs[2], [123, 5432, 54321, 1234, 54, 5432, 1]);
}

#[derive(Element, Clone, Copy, Debug, PartialEq)]
struct Body {
    at: Vec2,
    mass: f32,
}

#[func]
fn heavy(bodies: &List<Body>, least: f32) -> impl Iterator<Item = &Body> {
    bodies.iter().filter(move |body| body.mass >= least)
}

#[func]
fn total(masses: impl IntoIterator<Item = f32>) -> f32 {
    masses.into_iter().sum()
}

#[test]
fn chains_run_over_lists_and_fields() {
    #[kernel]
    fn step(bodies: &mut List<Body>, probes: &Field<Vec2>, found: &mut Field<(f32, f32, usize)>) {
        for body in par(bodies.iter_mut()) {
            body.mass *= 2.0;
        }
        if let Some(lightest) = bodies.iter_mut().min_by(|a, b| a.mass.total_cmp(&b.mass)) {
            lightest.mass += 0.5;
        }
        for (i, probe) in par(probes.iter().enumerate()) {
            let distance = |body: &Body| body.at.distance_squared(*probe);
            let nearest = heavy(bodies, 3.0).min_by(|a, b| distance(a).partial_cmp(&distance(b)).unwrap());
            let mut near = ShortList::<f32, 4>::default();
            bodies.iter().filter(|body| distance(body) < 10.0).for_each(|body| _ = near.push(body.mass));
            near.iter_mut().for_each(|mass| *mass += 1.0);
            let beyond = bodies.get(i + 2).map_or(0.0, |body| body.mass);
            found[i] = (nearest.unwrap().mass + bodies[i].mass, total(near.iter().copied()) + total([beyond, 1.0]), i);
        }
    }
    let found = as_native(|device| {
        let mut bodies = List::with_capacity(device, 8).unwrap();
        bodies.extend_from_slice(&[1.0, 2.0, 3.0].map(|mass| Body { at: vec2(mass * 2.0, 0.0), mass })).unwrap();
        output(device, 2, |found| step(&mut bodies, &field(device, &[vec2(1.0, 0.0), vec2(9.0, 0.0)]), found))
    });
    assert_eq!(found, [(6.5, 15.5, 0), (10.0, 8.0, 1)]);
}

#[test]
fn a_usize_is_an_index() {
    #[kernel]
    fn shift(cells: &mut Field<IVec2>, by: usize) -> i32 {
        for i in par(0..2_usize) {
            cells[i].x += cells[i + by].y;
        }
        cells[0].x.abs()
    }
    everywhere(|device| {
        let mut cells = field(device, &[1, 2, -9, 4].map(IVec2::splat));
        assert_eq!((shift(&mut cells, 2), cells[1_usize].x), (8, 6));
        for (by, message) in [(3, "index 4 is out of range"), (1 << 31, "above `i32::MAX`")] {
            shift(&mut cells, by);
            assert!(matches!(device.sync(), Err(Error::Fault(fault)) if fault.message.contains(message)));
        }
    });
}

trait Own {
    fn iter(&self) -> i32;
    fn sum(self) -> i32;
}

#[func]
impl Own for [u8; 2] {
    fn iter(&self) -> i32 {
        self[0] as i32
    }

    fn sum(self) -> i32 {
        self[1] as i32
    }
}

#[test]
fn a_traits_method_may_be_named_like_an_iterators() {
    let found = as_native(
        |device| mapped!(device, [[3, 4]], |pair, [u8; 2]| -> i32 { pair.iter() * pair.sum() + (0..3).sum::<i32>() }),
    );
    assert_eq!(found, [15]);
}

#[test]
fn a_sparse_field_has_no_iterator() {
    #[kernel]
    fn add(cells: &Field<i32>) -> i32 {
        cells.iter().sum()
    }
    everywhere(|device| {
        add(&Field::with_layout(device, 64, &Layout::new().pointer(8).dense(8)).unwrap());
        assert!(device.sync().unwrap_err().to_string().contains("a sparse field has no `iter`"));
    });
}

#[test]
fn an_endless_range_faults_where_its_count_runs_out() {
    #[kernel]
    fn strides(cells: &Field<usize>) -> u32 {
        (0_u32..).step_by(1 << 30).take(cells[0]).fold(0, |all, x| all + (x >> 30))
    }
    for device in devices().skip(1) {
        assert_eq!((strides(&field(&device, &[4])), device.sync().is_ok()), (6, true));
        strides(&field(&device, &[5]));
        assert!(device.sync().unwrap_err().to_string().contains("cannot run 2^32 times"));
    }
}
