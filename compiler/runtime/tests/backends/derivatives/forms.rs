//! Each form that a kernel can have.

use eddy_runtime::prelude::*;

use super::*;
use crate::common::everywhere;

#[test]
fn updates_in_place_branches_and_loops_of_any_length() {
    #[kernel]
    fn churn(x: &mut Field<f32>, rounds: i32) -> f32 {
        let mut total = 0.0;
        for i in par(&x) {
            for round in 0..rounds + i % 3 {
                x[i] = if round % 2 == 0 { x[i].sin() + 0.5 } else { x[i] * x[i] };
            }
            let (mut y, mut count) = (x[i], 0);
            while count < i {
                (y, count) = (y * 0.8 + x[i].cos(), count + 1);
                if count > 4 {
                    break;
                }
            }
            let mut ring = [0.1_f32; 12];
            for round in 0..rounds * 5 {
                ring[(round * 5 % 12) as usize] += y * ring[((round + i) % 12) as usize];
            }
            x[i] = y + ring[(i % 12) as usize];
            x[i] = x[i].min(2.5);
            total += x[i];
        }
        // A serial scan, on what the loop has reduced.
        for i in 1..x.len() {
            x[i] += x[i - 1] / total;
        }
        x[x.len() - 1] * x[2]
    }
    everywhere(|device| _ = gradient(device, &numbers(19, 0), |x| churn(x, 3)));
}

#[test]
fn scatters_gathers_and_sums_have_exact_gradients() {
    #[kernel]
    fn shuffle(x: &Field<f32>, bins: &mut Field<f32>, moved: &mut Field<f32>, last: &mut Global<f32>) -> f32 {
        for i in par(&x) {
            bins[i % 2] += x[i] * x[i];
            moved[i * 2 % 5] = 3.0 * x[i];
            // All iterations store the same value, which must count once.
            **last = x[1];
        }
        let mut sum = 0.0;
        for i in par(&x) {
            sum += bins[i % 2] + i as f32 * moved[i] + **last;
        }
        sum
    }
    everywhere(|device| {
        let [mut bins, mut moved] = [2, 5].map(|len| Field::zeros(device, len).unwrap());
        let mut last = Global::new(device, 0.0).unwrap();
        let found = gradient(device, &[1.0, 2.0, 3.0, 4.0, 5.0], |x| shuffle(x, &mut bins, &mut moved, &mut last));
        assert_eq!(found, [6.0, 8.0 + 6.0 + 5.0, 18.0 + 12.0, 16.0 + 3.0, 30.0 + 9.0]);
    });
}

#[test]
fn serial_loops_around_parallel_ones_with_swaps_and_exits_on_the_device() {
    #[kernel]
    fn relax(a: &mut Field<f32>, b: &mut Field<f32>, steps: i32) -> f32 {
        let mut time = 0.1;
        for step in 0..steps {
            for i in par(&a) {
                let mut pull = 0.0;
                for j in 0..a.len() {
                    pull += (a[j] - a[i]).tanh();
                }
                b[i] = a[i] + time * pull / a.len() as f32;
            }
            std::mem::swap(a, b);
            time += 0.1 * a[step];
        }
        let mut size = 100.0;
        while size > 0.5 {
            size = 0.0;
            for i in par(&a) {
                a[i] = 0.4 * a[i].sin();
                size += a[i];
            }
        }
        size * time
    }
    everywhere(|device| {
        let mut spare = Field::zeros(device, 7).unwrap();
        gradient(device, &numbers(7, 1), |x| relax(x, &mut spare, 3));
    });
}

#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
struct Particle {
    kind: u8,
    position: Vec2,
    is_fixed: bool,
    masses: [f32; 3],
}

#[test]
fn structs_in_every_layout() {
    #[kernel]
    fn attract(bodies: &mut Field2<Particle>) -> f32 {
        let mut sum = 0.0;
        for at in par(&bodies) {
            for other in ndrange(IVec2::ZERO, bodies.shape()) {
                let Particle { kind, position, masses, .. } = bodies[other];
                sum += masses[kind as usize] * position.distance(bodies[at].position);
            }
        }
        for at in par(&bodies) {
            if !bodies[at].is_fixed {
                bodies[at].position *= sum;
            }
        }
        bodies[[1, 1]].position.x
    }
    let body = |(i, x): (usize, &[f32])| Particle {
        kind: i as u8 % 3,
        position: vec2(x[0], x[1]),
        is_fixed: i == 0,
        masses: [x[2], x[3], x[4]],
    };
    let given = Vec::from_iter(numbers(30, 2).chunks(5).enumerate().map(body));
    everywhere(|device| {
        let layouts = [Layout::new(), Layout::new().struct_of_arrays().axes([1, 0])];
        let [plain, other] = layouts.map(|layout| {
            let (mut bodies, mut tape) = (Field2::with_layout(device, [2, 3], &layout).unwrap(), Tape::new(device));
            bodies.write(&given).unwrap();
            let input = tape.input(&bodies).unwrap();
            let loss = tape.record(|| attract(&mut bodies));
            let slopes = gradient_of(&tape, loss, &input).to_vec();
            assert!(slopes.iter().all(|it| (it.kind, it.is_fixed) == (0, false)));
            Vec::from_iter(slopes.iter().flat_map(|it| it.masses.into_iter().chain(it.position.to_array())))
        });
        assert_near(&other, &plain, 1e-5);
    });
}

#[test]
fn sparse_fields_that_grow_and_shrink_across_checkpoints() {
    #[kernel]
    fn spread(x: &mut Field<f32>, grid: &mut Field2<f32>, step: i32) {
        for i in par(&x) {
            grid[[(i * 7 + step) % 32, i * 5 % 32]] += 0.2 * x[i];
        }
        for at in par(&grid) {
            grid[at] = grid[at].sin();
            if (at.x + step) % 5 == 0 {
                grid.deactivate(at);
            }
        }
        for i in par(&x) {
            x[i] = 0.9 * x[i] + 0.3 * grid[[(i * 7 + step + 31) % 32, i * 5 % 32]];
        }
    }
    everywhere(|device| {
        let mut grid = Field2::with_layout(device, [32, 32], &Layout::new().pointer(8).bitmasked(4)).unwrap();
        (grid[[6, 5]], grid[[31, 0]], grid[[20, 21]]) = (0.5, 0.25, 1.0);
        let (mut x, mut tape) = (filled(device, 11, 0), Tape::new(device));
        let (by_x, by_grid) = (tape.input(&x).unwrap(), tape.input(&grid).unwrap());
        let loss = tape.record(|| {
            (0..20).for_each(|step| spread(&mut x, &mut grid, step));
            weigh(&x)
        });
        checked(device, &tape, loss, &by_x);
        let cells = gradient_of(&tape, loss, &by_grid).active_cells();
        assert_eq!(Vec::from_iter(cells.iter().map(|&(_, slope)| slope != 0.0)), [true, false, true]);
        let mut change = Field2::with_layout(device, [32, 32], &Layout::new().pointer(8).bitmasked(4)).unwrap();
        (change[[2, 30]], change[[31, 0]]) = (5.0, 1.0);
        let tangent = tape.forward(&[by_grid.along(&change)]).unwrap().of_result(loss).unwrap();
        assert_near(&[tangent], &[cells[2].1], 1e-3);
    });
}

#[test]
fn lists_tiles_and_random_numbers() {
    #[kernel]
    fn collect(x: &Field<f32>, list: &mut List<f32>) -> f32 {
        for tile in par(0..x.len() / 4) {
            let (mut shared, mut sum) = ([0.0; 4], 0.0);
            for i in par(0..4) {
                shared[i as usize] = x[4 * tile + i] * (1.0 + random::<f32>());
                sum += x[4 * tile + i];
            }
            for i in par(0..3) {
                list.push(shared[i as usize] * shared[i as usize + 1] * sum);
            }
        }
        let mut sum = 0.0;
        for i in par(&list) {
            sum += list[i].sqrt();
        }
        sum
    }
    everywhere(|device| {
        let mut list = List::with_capacity(device, 20).unwrap();
        gradient(device, &numbers(12, 4), |x| collect(x, &mut list));
    });
}

#[test]
fn enums_iterators_and_a_sparse_field_that_was_thinned_before_recording() {
    #[derive(Element, Clone, Copy)]
    enum Force {
        Spring { stiffness: f32 },
        Push(Vec2),
    }
    #[kernel]
    fn thin(weights: &mut Field<f32>) {
        for i in par(&weights) {
            if i % 2 == 1 {
                weights.deactivate(i);
            }
        }
    }
    #[kernel]
    fn work(x: &Field<f32>, weights: &Field<f32>) -> f32 {
        let mut sum = x.iter().skip(1).map(|x| x * x).sum::<f32>();
        for i in par(&weights) {
            let force = if i == 0 { Force::Spring { stiffness: x[i] } } else { Force::Push(vec2(x[i], 1.0)) };
            sum += match force {
                Force::Spring { stiffness } => 5.0 * stiffness,
                Force::Push(push) => push.x * push.y,
            };
        }
        sum
    }
    everywhere(|device| {
        let mut weights = Field::with_layout(device, 4, &Layout::new().pointer(1).bitmasked(4)).unwrap();
        weights.write(&[1.0; 4]).unwrap();
        thin(&mut weights);
        assert_eq!(gradient(device, &[1.0, 2.0, 3.0, 4.0], |x| work(x, &weights)), [5.0, 4.0, 7.0, 8.0]);
    });
}

#[test]
fn a_side_of_a_branch_that_is_not_taken_adds_no_nan() {
    #[kernel]
    fn guarded(x: &Field<f32>) -> f32 {
        let speed = if x[0] > 0.5 { x[1] / x[0] * x[2] + x[0].ln() } else { 2.0 * x[1] };
        speed + vec2(x[0], x[3]).length() * x[3] + (x[2] - 4.0).sqrt().max(1.0)
    }
    everywhere(|device| assert_eq!(gradient(device, &[0.0, 1.0, 3.0, 0.0], |x| guarded(x)), [0.0, 2.0, 0.0, 0.0]));
}
