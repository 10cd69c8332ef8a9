//! Deterministic mode.

use std::collections::BTreeSet;
use std::fmt::Debug;

use crate::*;

/// Lanes and threads. Four lanes stand for a processor with no FMA.
const MACHINES: [(u32, usize); 6] = [(8, 1), (8, 2), (8, 7), (4, 1), (4, 3), (16, 16)];

fn machine() -> Device {
    Device::deterministic_with(8, 4).unwrap()
}

/// Checks that `run` gives one result on all machines, and gives that.
fn alike<T: PartialEq + Debug>(run: impl Fn(&Device) -> T) -> T {
    let [first, rest @ ..] = MACHINES.map(|(lanes, threads)| {
        let device = Device::deterministic_with(lanes, threads).unwrap();
        let result = run(&device);
        device.sync().unwrap();
        result
    });
    rest.iter().zip(&MACHINES[1..]).for_each(|(result, machine)| assert_eq!(*result, first, "on {machine:?}"));
    first
}

/// As [`alike`], for a run that does differ without the mode.
fn only_in_the_mode<T: PartialEq + Debug>(run: impl Fn(&Device) -> T) -> T {
    let [narrow, wide] = [(4, 1), (8, 2)].map(|(lanes, threads)| run(&Device::cpu_with(lanes, threads).unwrap()));
    assert_ne!(narrow, wide, "this would pass without the mode");
    alike(run)
}

#[derive(KernelArg)]
struct Swarm {
    points: Field<(Vec2, Vec2)>,
    grid: Field2<Vec3>,
    visits: Field<i32>,
    energy: Global<(f32, f64)>,
}

#[kernel(f64)]
fn fly(swarm: &mut Swarm) -> f32 {
    let Swarm { points, grid, visits, energy } = swarm;
    grid.deactivate_all();
    for i in par(&points) {
        let (position, velocity) = points[i];
        for node in ndrange(IVec2::ZERO, IVec2::splat(2)) {
            let weight = (-position.fract().distance_squared(node.as_vec2())).exp();
            grid[position.as_ivec2() + node] += weight * velocity.extend(1.0);
        }
        visits[position.x as i32] += 1;
    }
    let mut fastest = 0.0_f32;
    for i in par(&points) {
        let (position, velocity) = points[i];
        let node = grid[position.as_ivec2()];
        let velocity = 0.5 * velocity + node.xy() / node.z + Vec2::from_angle(random::<f32>() * 1e7);
        points[i] = ((position + velocity).rem_euclid(Vec2::splat(14.0)), velocity);
        energy.0 += velocity.length_squared();
        energy.1 += f64::from(velocity.x).tanh();
        fastest = fastest.max(velocity.length());
    }
    fastest
}

fn swarm(device: &Device) -> Swarm {
    let points = Vec::from_iter((0..20_001).map(|i| (vec2(i as f32 * 0.37, i as f32 * 0.011) % 14.0, Vec2::X)));
    Swarm {
        points: Field::from_slice(device, points.len() as i32, &points).unwrap(),
        grid: Field2::zeros(device, [16, 16]).unwrap(),
        visits: Field::zeros(device, 16).unwrap(),
        energy: Global::new(device, (0.0, 0.0)).unwrap(),
    }
}

#[test]
fn float_scatters_and_sums_are_exact_and_stay_parallel() {
    only_in_the_mode(|device| {
        let mut swarm = swarm(device);
        let fastest = [(); 5].map(|()| fly(&mut swarm));
        assert_eq!(device.ordered_loops(), 0);
        (hash(&swarm), fastest)
    });
    let [found, expected] = [machine(), native()].map(|device| {
        let mut swarm = swarm(&device);
        let sums = [fly(&mut swarm), swarm.energy.0, swarm.energy.1 as f32];
        let visits = swarm.visits.to_vec().into_iter().map(|count| count as f32);
        Vec::from_iter(swarm.grid.to_vec().iter().map(|node| node.z).chain(sums).chain(visits))
    });
    assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 1e-3 * b.abs()), "{found:?}\n{expected:?}");
}

type Races = (List<u32>, Field<ShortList<i32, 3>>, Field<(i32, f32, u32)>, Field<(i32, f32, u32, i32)>);

#[kernel]
fn race(all: &mut Races) {
    let (pushed, short, cells, seen) = all;
    for i in par(&seen) {
        if random() {
            pushed.push(i as u32);
            pushed.push(random());
        }
    }
    for i in par(&seen) {
        if i < 3 * short.len() {
            short[i % 30_000].push(i);
        }
    }
    for i in par(&seen) {
        seen[i].0 = atomic_add(&mut cells[i % 7].0, 1) + atomic_add(&mut cells[i % 5].0, 1);
        seen[i].1 = atomic_add(&mut cells[i % 3].1, random());
        seen[i].2 = atomic_exchange(&mut cells[i % 2].2, i as u32);
    }
    for i in par(1..seen.len()) {
        seen[i].3 = seen[i - 1].3 + 1;
    }
    for i in par(&seen) {
        cells[(random::<u32>() % 7) as i32].2 = i as u32;
    }
}

#[test]
fn races_end_the_same_way() {
    only_in_the_mode(|device| {
        let list = List::with_capacity(device, 200_000).unwrap();
        let short = Field::zeros(device, 30_000).unwrap();
        let mut all: Races = (list, short, Field::zeros(device, 7).unwrap(), Field::zeros(device, 100_000).unwrap());
        race(&mut all);
        assert_eq!(device.ordered_loops(), if device.is_deterministic() { 5 } else { 0 });
        hash(&all)
    });
}

#[kernel]
fn shape_of_loop(kind: i32, a: &mut Field<(f32, f32)>, b: &mut Field2<i32>, shift: &Global<i32>) {
    let (n, shift) = (b.shape().x, **shift);
    if kind == 0 {
        for i in par(0..n) {
            a[i + shift].0 += a[n - i].1;
        }
    } else if kind == 1 {
        for i in par(0..n) {
            for corner in 0..3 {
                a[3 * i + corner].0 = i as f32;
            }
        }
    } else if kind == 2 {
        for i in par(0..n) {
            for j in 0..n {
                b[[j, n - 1 - i]] = b[[(j + 1) % n, n - 1 - i]];
            }
        }
    } else if kind == 3 {
        for i in par(0..n) {
            b[[i / 2, 0]] = shift;
            a[i / 2].1 = a[i / 2].1.max(i as f32);
        }
    } else if kind == 4 {
        for i in par(0..n) {
            for corner in 0..3 {
                a[2 * i + corner].0 = i as f32;
            }
        }
    } else if kind == 5 {
        for at in par(&b) {
            b[[at.x, 0]] = at.y;
        }
    } else if kind == 6 {
        for at in par(&b) {
            b[at] = b[at.yx()];
        }
    } else if kind == 7 {
        for i in par(0..n) {
            a[i + (b[[i, 0]] & 1)].0 = i as f32;
        }
    } else if kind == 8 {
        for i in par(0..n) {
            a[i / 2].0 += 1.0;
            a[i / 3].0 = a[i / 3].0.min(2.0);
        }
    } else {
        // Nothing races, but a buffer that is read gets no private copies.
        for i in par(0..n) {
            a[i / 2].0 += a[i].1;
        }
    }
}

#[test]
fn only_loops_that_order_may_change_run_on_one_thread() {
    let device = machine();
    let (mut a, mut b) = (Field::zeros(&device, 30).unwrap(), Field2::zeros(&device, [9, 9]).unwrap());
    let ordered = (0..10).filter(|&kind| {
        let before = device.ordered_loops();
        shape_of_loop(kind, &mut a, &mut b, &Global::new(&device, 2).unwrap());
        device.ordered_loops() > before
    });
    assert_eq!(Vec::from_iter(ordered), [4, 5, 6, 7, 8, 9]);
    device.sync().unwrap();
}

#[kernel]
fn edges(pairs: &Field<Vec2>, out: &mut Field<[f32; 8]>, sums: &mut Field<f32>, least: &mut Field<f32>, zero: f32) {
    for i in par(pairs) {
        let (x, y) = (pairs[i].x, pairs[i].y);
        out[i] = [x.min(y), x.max(y), x * y + y, -(x * y) - x, x.powf(y), y.atan2(x), 1.0_f32.copysign(x / y), x];
        sums[i % 61] += x * zero;
        least[i % 2] = least[i % 2].min(if i % 2 == 0 { zero * x } else { 0.0 / zero });
    }
}

#[test]
fn nans_and_zeros_have_one_spelling() {
    let odd_nan = f32::from_bits(0xFFC0_0123);
    let values = [0.0, -0.0, 1.5, -3.0, 1e-42, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, odd_nan];
    let pairs = Vec::from_iter(values.iter().flat_map(|&x| values.map(|y| vec2(x, y))));
    let (out, rest) = alike(|device| {
        let inputs = Field::from_slice(device, 81, &pairs).unwrap();
        let (mut out, mut sums) = (Field::zeros(device, 81).unwrap(), Field::zeros(device, 61).unwrap());
        let mut least = Field::zeros(device, 2).unwrap();
        edges(&inputs, &mut out, &mut sums, &mut least, 0.0);
        let rest = Vec::from_iter([least.to_vec(), sums.to_vec()].concat().into_iter().map(f32::to_bits));
        (Vec::from_iter(out.to_vec().iter().map(|row| row.map(f32::to_bits))), rest)
    });
    let (minus, computed) = ((-0.0_f32).to_bits(), out.iter().flat_map(|row| &row[..7]).chain(&rest));
    let nans = BTreeSet::from_iter(computed.copied().filter(|&bits| f32::from_bits(bits).is_nan()));
    assert_eq!(Vec::from_iter(nans), [f32::NAN.to_bits()]);
    assert_eq!([&out[1][..2], &out[9][..2], &rest[..2]], [[minus, 0]; 3]);
    assert_eq!(out[80][7], odd_nan.to_bits(), "a copy keeps its bits");
    for (pair, row) in pairs.iter().zip(&out).filter(|(pair, _)| !pair.x.is_nan() || !pair.y.is_nan()) {
        assert_eq!([row[0], row[1]].map(f32::from_bits), [pair.x.min(pair.y), pair.x.max(pair.y)]);
    }
}

#[kernel]
fn trip(values: &mut Field<i32>, total: &mut Global<f32>) {
    for i in par(&values) {
        assert!(i % 30_000 != 29_997, "late at {i}");
        values[i] = i;
        **total += 0.1;
        assert!(i % 30_000 != 29_993, "early at {i}");
    }
}

#[test]
fn a_fault_and_what_it_leaves_are_the_same() {
    let (message, _) = only_in_the_mode(|device| {
        let mut state = (Field::zeros(device, 400_000).unwrap(), Global::new(device, 0.0).unwrap());
        trip(&mut state.0, &mut state.1);
        (device.sync().unwrap_err().to_string(), hash(&state))
    });
    assert!(message.ends_with("late at 29997"), "{message}");
}

#[derive(KernelArg)]
struct Mould {
    cells: Field2<f32>,
    spores: List<IVec2>,
    mass: Global<f32>,
}

#[kernel]
fn spread(mould: &mut Mould) {
    let Mould { cells, spores, mass } = mould;
    for _ in par(0..3000) {
        cells[(random::<Vec2>() * 400.0 - 200.0).as_ivec2()] += random::<f32>();
    }
    spores.clear();
    for at in par(&cells) {
        **mass += cells[at];
    }
    for at in par(&cells) {
        if cells[at] > 0.7 {
            spores.push(at);
            cells.deactivate(at);
        }
    }
    for i in par(&spores) {
        cells[spores[i] / 50] += 0.001 * i as f32;
    }
}

fn mould(device: &Device, capacity: i32) -> Mould {
    Mould {
        cells: Field2::unbounded(device, &Layout::new().hashed().pointer(2).bitmasked(4).capacity(capacity)).unwrap(),
        spores: List::with_capacity(device, 5000).unwrap(),
        mass: Global::new(device, 0.0).unwrap(),
    }
}

fn grown(mould: &mut Mould) -> u64 {
    (0..2).for_each(|_| spread(mould));
    hash(mould)
}

#[test]
fn a_sparse_run_goes_on_alike_after_a_rollback_and_after_a_file() {
    let runs = |device: &Device| {
        let (mut first, mut second) = (mould(device, 9000), mould(device, 12_345));
        grown(&mut first);
        let (saved, end) = (take(&first), grown(&mut first));
        saved.restore(&mut first).unwrap();
        through_bytes(&saved).restore(&mut second).unwrap();
        [end, grown(&mut first), grown(&mut second)]
    };
    let [end, after_rollback, after_file] = alike(runs);
    assert_eq!([after_rollback, after_file], [end; 2]);
    let [end, _, after_file] = runs(&Device::cpu_with(8, 1).unwrap());
    assert_ne!(after_file, end, "this would pass without the mode");
}

#[derive(KernelArg)]
struct Crowd {
    points: Field<Vec2>,
    loads: Field<f32>,
    near: NeighbourGrid<Vec2>,
    sum: PrefixSum<f32>,
    sort: RadixSort<Vec2>,
    rhs: Field2<f32>,
    pressure: Field2<f32>,
    solver: PoissonSolver<2>,
}

#[kernel]
fn jostle(crowd: &mut Crowd) {
    let Crowd { points, loads, near, rhs, pressure, .. } = crowd;
    for i in par(&points) {
        let (mut load, cell) = (0.0, (random::<Vec2>() * 12.0).as_ivec2());
        near.for_each_near(points[i], |_, other| load = load * 0.9 + other.x);
        (loads[i], points[i]) = (load + pressure[cell], random::<Vec2>() * 2.0);
        rhs[cell] += load;
    }
}

#[test]
fn the_algorithms_go_on_alike_without_their_scratch() {
    let crowd = |device: &Device| Crowd {
        points: Field::zeros(device, 2500).unwrap(),
        loads: Field::zeros(device, 2500).unwrap(),
        near: NeighbourGrid::new(device, 2500, 1.0).unwrap(),
        sum: PrefixSum::new(device, 2500).unwrap(),
        sort: RadixSort::new(device, 2500).unwrap(),
        rhs: Field2::zeros(device, [12, 12]).unwrap(),
        pressure: Field2::zeros(device, [12, 12]).unwrap(),
        solver: PoissonSolver::new(device, [12, 12]).unwrap(),
    };
    let run = |device: &Device, crowd: &mut Crowd| {
        for _ in 0..2 {
            jostle(crowd);
            crowd.sort.sort(&mut crowd.loads, &mut crowd.points);
            crowd.sum.run(&mut crowd.loads);
            crowd.near.build(&crowd.points);
            crowd.solver.solve(&Field2::zeros(device, [12, 12]).unwrap(), &crowd.rhs, &mut crowd.pressure);
        }
        assert!(crowd.solver.report.converged && crowd.solver.report.iterations > 0);
        hash(crowd)
    };
    alike(|device| {
        let (mut first, mut second) = (crowd(device), crowd(device));
        run(device, &mut first);
        through_bytes(&take(&first)).restore(&mut second).unwrap();
        let end = run(device, &mut first);
        assert_eq!(run(device, &mut second), end);
        end
    });
}

#[test]
fn a_pressure_solve_in_a_maze_has_the_same_bits() {
    // Many coarse nodes then come from a pool, in which their places depend on the threads.
    let kind = |i: u32| match i.wrapping_mul(i).wrapping_mul(0x9E37_79B9) >> 24 {
        0 => CellKind::Air,
        1..70 => CellKind::Solid,
        _ => CellKind::Fluid,
    };
    let (shape, kinds) = ([120, 100], Vec::from_iter((0..12_000).map(kind)));
    let solve = |device: &Device| {
        let (mut solver, mut pressure) =
            (PoissonSolver::new(device, shape).unwrap(), Field2::zeros(device, shape).unwrap());
        let rhs = Field2::from_slice(device, shape, &[1.0; 12_000]).unwrap();
        solver.solve(&Field2::from_slice(device, shape, &kinds).unwrap(), &rhs, &mut pressure);
        assert!(solver.report.converged && solver.report.iterations > 2, "{:?}", *solver.report);
        Vec::from_iter(pressure.to_vec().into_iter().map(f32::to_bits))
    };
    alike(solve);
    // Without the mode the lanes may matter, but the threads do not.
    assert!(solve(&Device::cpu_with(8, 1).unwrap()) == solve(&Device::cpu_with(8, 5).unwrap()));
}

#[test]
fn the_mode_is_refused_where_it_cannot_hold() {
    let started = |backend| Device::deterministic(backend).map(|device| (device.backend(), device.is_deterministic()));
    assert_eq!([Backend::Auto, Backend::Cpu].map(started), [const { Ok((Backend::Cpu, true)) }; 2]);
    assert_eq!(started(Backend::Native), Ok((Backend::Native, true)));
    let message = started(Backend::Gpu).unwrap_err().to_string();
    assert!(message.starts_with("the gpu backend is not available: a deterministic device"), "{message}");
    assert!(devices().all(|device| device.is_deterministic() == (device.backend() == Backend::Native)));
}
