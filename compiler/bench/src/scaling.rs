//! Times the parallel algorithms on inputs that grow tenfold, and checks each result.

use std::error::Error;
use std::time::Instant;

use eddy_runtime::prelude::*;

use crate::measure::{noise, numbers};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Gives the median milliseconds, and whether the result was right.
type Case = fn(&Timer, i32) -> Result<(f64, bool)>;

/// Each algorithm, and its largest input.
const CASES: [(&str, Case, i32); 9] = [
    ("sum", sum, 1 << 24),
    ("prefix_sum", prefix_sum, 1 << 24),
    ("compact", compact, 1 << 24),
    ("sort", |timer, len| sort(timer, len, u32::MAX), 1 << 24),
    ("sort_16_bits", |timer, len| sort(timer, len, 0xFFFF), 1 << 24),
    ("grid_build", |timer, len| neighbours(timer, len, false), 1 << 20),
    ("grid_search", |timer, len| neighbours(timer, len, true), 1 << 20),
    ("poisson_2d", poisson_2d, 1 << 22),
    ("poisson_3d", poisson_3d, 1 << 22),
];

pub fn run(device: &Device, steps: usize) -> Result<()> {
    eprintln!("backend: {device:?}");
    for (name, case, largest) in CASES {
        for len in [largest / 100, largest / 10, largest] {
            let (ms, is_right) = case(&Timer { device, steps }, len)?;
            let ns = ms * 1e6 / f64::from(len);
            println!(r#"{{"algorithm": "{name}", "elements": {len}, "ms": {ms:.3}, "ns_per_element": {ns:.2}}}"#);
            if !is_right {
                return Err(format!("{name} is wrong on {len} elements").into());
            }
        }
    }
    Ok(())
}

struct Timer<'a> {
    device: &'a Device,
    steps: usize,
}

impl Timer<'_> {
    /// The median time of `work`, each run after `reset`. One more run comes first, for the compiler.
    fn median<S>(&self, state: &mut S, reset: impl Fn(&mut S), mut work: impl FnMut(&mut S)) -> Result<f64> {
        let mut times = Vec::new();
        for _ in 0..=self.steps {
            reset(state);
            self.device.sync()?;
            let start = Instant::now();
            work(state);
            self.device.sync()?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        times[1..].sort_by(f64::total_cmp);
        Ok(times[1 + self.steps / 2])
    }

    fn field<T: Element>(&self, values: &[T]) -> Result<Field<T>> {
        Ok(Field::from_slice(self.device, values.len() as i32, values)?)
    }
}

fn words(len: i32, mask: u32) -> Vec<u32> {
    let half = |k, stream| (noise(k, stream) * 65_536.0) as u32;
    (0..len as usize).map(|k| (half(k, 1) << 16 | half(k, 2)) & mask).collect()
}

fn sum(timer: &Timer, len: i32) -> Result<(f64, bool)> {
    let terms = numbers(len, 1);
    let (mut reduction, values) = (Reduction::new(timer.device, len)?, timer.field(&terms)?);
    let ms = timer.median(&mut reduction, |_| (), |reduction| reduction.sum(&values))?;
    Ok((ms, (f64::from(*reduction.result) / terms.into_iter().map(f64::from).sum::<f64>() - 1.0).abs() < 1e-6))
}

fn prefix_sum(timer: &Timer, len: i32) -> Result<(f64, bool)> {
    let terms = words(len, 0xFF);
    let (mut sum, mut values) = (PrefixSum::new(timer.device, len)?, timer.field(&terms)?);
    let ms = timer.median(&mut values, |values| _ = values.write(&terms), |values| sum.run(values))?;
    let expected = terms.iter().scan(0, |total, &term| Some(atomic_add(total, term)));
    Ok((ms, values.to_vec().into_iter().eq(expected)))
}

fn compact(timer: &Timer, len: i32) -> Result<(f64, bool)> {
    let all = words(len, u32::MAX);
    let (values, keep) = (timer.field(&all)?, timer.field(&Vec::from_iter(all.iter().map(|word| word & 1 == 1)))?);
    let (mut sum, mut kept) = (PrefixSum::new(timer.device, len)?, Field::zeros(timer.device, len)?);
    let ms = timer.median(&mut kept, |_| (), |kept| sum.compact(&values, &keep, kept))?;
    Ok((ms, kept.to_vec().into_iter().take(*sum.total as usize).eq(all.into_iter().filter(|word| word & 1 == 1))))
}

fn sort(timer: &Timer, len: i32, mask: u32) -> Result<(f64, bool)> {
    let (keys, indices) = (words(len, mask), Vec::from_iter(0..len));
    let (mut sort, mut fields) = (RadixSort::new(timer.device, len)?, (timer.field(&keys)?, timer.field(&indices)?));
    let reset = |fields: &mut (Field<u32>, Field<i32>)| _ = (fields.0.write(&keys), fields.1.write(&indices));
    let ms = timer.median(&mut fields, reset, |(keys, values)| sort.sort(keys, values))?;
    let mut expected = Vec::from_iter(keys.into_iter().zip(indices));
    expected.sort_unstable();
    Ok((ms, fields.0.to_vec().into_iter().zip(fields.1.to_vec()).eq(expected)))
}

#[kernel]
fn count_neighbours(grid: &NeighbourGrid<Vec3>, points: &Field<Vec3>, counts: &mut Field<i32>) {
    for i in par(points) {
        let mut count = 0;
        grid.for_each_near(points[i], |_, _| count += 1);
        counts[i] = count;
    }
}

/// Points in no order in a cube around the origin, each with about 30 neighbours.
fn neighbours(timer: &Timer, len: i32, times_search: bool) -> Result<(f64, bool)> {
    let side = (len as f32 / 7.0).cbrt();
    let all = Vec::from_iter(numbers(3 * len, 1).chunks(3).map(|point| (Vec3::from_slice(point) - 0.5) * side));
    let (points, mut counts) = (timer.field(&all)?, Field::zeros(timer.device, len)?);
    let mut grid = NeighbourGrid::new(timer.device, len, 1.0)?;
    let building = timer.median(&mut grid, |_| (), |grid| grid.build(&points))?;
    let timer = Timer { steps: if times_search { timer.steps } else { 1 }, ..*timer };
    let searching = timer.median(&mut counts, |_| (), |counts| count_neighbours(&grid, &points, counts))?;
    let within = |i: i32, square: f32| all.iter().filter(|p| p.distance_squared(all[i as usize]) <= square).count();
    let is_right = (0..100).all(|i| (within(i, 0.99999)..=within(i, 1.00001)).contains(&(counts[i] as usize)));
    Ok((if times_search { searching } else { building }, is_right))
}

/// A tank with a wavy surface and a solid ball, solved from zero.
macro_rules! poisson {
    ($name:ident, $field:ident, $index:ident, $cast:ident, $axes:literal) => {
        fn $name(timer: &Timer, len: i32) -> Result<(f64, bool)> {
            let side = f64::from(len).powf(1.0 / $axes).round() as f32;
            let shape = $index::splat(side as i32);
            let kinds = ndrange($index::ZERO, shape).map(|cell| match (cell.$cast() + 0.5) / side {
                at if (at - 0.4).length() < 0.2 => CellKind::Solid,
                at if at.y > 0.7 + 0.1 * (9.0 * at.x).sin() => CellKind::Air,
                _ => CellKind::Fluid,
            });
            let cells = $field::from_slice(timer.device, shape, &Vec::from_iter(kinds))?;
            let sources = Vec::from_iter(numbers(cells.len(), 1).into_iter().map(|source| source - 0.5));
            let rhs = $field::from_slice(timer.device, shape, &sources)?;
            let (mut solver, mut pressure) =
                (PoissonSolver::new(timer.device, shape)?, $field::zeros(timer.device, shape)?);
            let ms = timer.median(&mut pressure, |it| it.fill(0.0), |pressure| solver.solve(&cells, &rhs, pressure))?;
            eprintln!("{shape}: {:?}", *solver.report);
            Ok((ms, solver.report.converged))
        }
    };
}

poisson!(poisson_2d, Field2, IVec2, as_vec2, 2.0);
poisson!(poisson_3d, Field3, IVec3, as_vec3, 3.0);
