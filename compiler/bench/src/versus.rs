//! `--rayon`: three kernels that are no workloads, against the same loops in plain Rust with rayon.

use std::error::Error;
use std::time::Instant;

use eddy_runtime::prelude::*;
use rayon::prelude::*;

use crate::measure::{noise, points};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SIDE: i32 = 512;
const CELLS: usize = (SIDE * SIDE) as usize;
const POINTS: i32 = 1 << 20;
const CENTRES: i32 = 24;

/// A step of Gray-Scott reaction and diffusion in one cell, on a grid that wraps around.
#[func]
fn react(at: impl Fn(i32, i32) -> Vec2, IVec2 { x, y }: IVec2, size: IVec2) -> Vec2 {
    let rows = at((x + size.x - 1) % size.x, y) + at((x + 1) % size.x, y);
    let columns = at(x, (y + size.y - 1) % size.y) + at(x, (y + 1) % size.y);
    let own = at(x, y);
    let turned = own.x * own.y * own.y;
    own + vec2(0.2, 0.1) * (rows + columns - 4.0 * own) + vec2(0.04 * (1.0 - own.x) - turned, turned - 0.1 * own.y)
}

#[kernel]
fn reaction(from: &Field2<Vec2>, to: &mut Field2<Vec2>) {
    for cell in par(from) {
        to[cell] = react(|x, y| from[[x, y]], cell, from.shape());
    }
}

/// The fog in front of what a pixel sees of a ring over waves.
#[func]
fn march(pixel: IVec2) -> f32 {
    let direction = (0.5 - pixel.yx().as_vec2() / SIDE as f32).extend(1.0).normalize();
    let mut depth = 0.0;
    for _ in 0..64 {
        let p = vec3(0.0, 0.0, -4.0) + depth * direction;
        let ring = vec2(p.xy().length() - 1.0, p.z).length() - 0.3;
        let gap = ring.min(p.y + 1.5 + 0.2 * (2.0 * p.x).sin());
        if gap < 1e-3 || depth > 20.0 {
            break;
        }
        depth += 0.8 * gap;
    }
    1.0 - (-0.2 * depth).exp()
}

#[kernel]
fn render(image: &mut Field2<f32>) {
    for pixel in par(&image) {
        image[pixel] = march(pixel);
    }
}

#[func]
fn nearest(point: Vec3, centre: impl Fn(i32) -> Vec3, count: i32) -> i32 {
    let (mut best, mut least) = (0, f32::INFINITY);
    for index in 0..count {
        let distance = point.distance_squared(centre(index));
        if distance < least {
            (best, least) = (index, distance);
        }
    }
    best
}

/// A step of k-means: the sum and the number of the points nearest to each centre.
#[kernel]
fn cluster(points: &Field<Vec3>, centres: &Field<Vec3>, sums: &mut Field<Vec4>) {
    for index in par(&sums) {
        sums[index] = Vec4::ZERO;
    }
    for i in par(points) {
        sums[nearest(points[i], |index| centres[index], centres.len())] += points[i].extend(1.0);
    }
}

pub fn run(device: &Device, steps: usize) -> Result<()> {
    let cell = |k: usize| ivec2(k as i32 / SIDE, k as i32 % SIDE);
    let start = Vec::from_iter((0..CELLS).map(|k| vec2(noise(k, 1), noise(k, 2))));
    let (from, mut to) = (Field2::from_slice(device, [SIDE; 2], &start)?, Field2::zeros(device, [SIDE; 2])?);
    let (mut next, size) = (vec![Vec2::ZERO; CELLS], from.shape());
    let times = race(device, steps, &mut || reaction(&from, &mut to), &mut || {
        next.par_chunks_mut(size.y as usize).enumerate().for_each(|(x, row)| {
            for (y, out) in (0..).zip(row) {
                *out = react(|x, y| start[(x * size.y + y) as usize], ivec2(x as i32, y), size);
            }
        });
    })?;
    report("reaction", times, to.to_vec().iter().zip(&next).map(|(a, b)| a.distance(*b)))?;

    let (mut image, mut pixels) = (Field2::zeros(device, [SIDE; 2])?, vec![0.0; CELLS]);
    let times = race(device, steps, &mut || render(&mut image), &mut || {
        pixels.par_iter_mut().enumerate().for_each(|(k, pixel)| *pixel = march(cell(k)));
    })?;
    report("render", times, image.to_vec().iter().zip(&pixels).map(|(a, b)| (a - b).abs()))?;

    let (cloud, centres, mut sums) =
        (points(device, POINTS)?, points(device, CENTRES)?, Field::zeros(device, CENTRES)?);
    let (list, seeds, mut totals) = (cloud.to_vec(), centres.to_vec(), Vec::new());
    let times = race(device, steps, &mut || cluster(&cloud, &centres, &mut sums), &mut || {
        let zeros = || vec![Vec4::ZERO; seeds.len()];
        let own = list.par_iter().fold(zeros, |mut sums, &point| {
            sums[nearest(point, |index| seeds[index as usize], seeds.len() as i32) as usize] += point.extend(1.0);
            sums
        });
        totals = own.reduce(zeros, |a, b| a.iter().zip(b).map(|(a, b)| a + b).collect());
    })?;
    report("cluster", times, sums.to_vec().iter().zip(&totals).map(|(a, b)| a.distance(*b) / b.length()))
}

/// The median milliseconds of each. They take turns, so that a busy machine slows them alike.
fn race(device: &Device, steps: usize, eddy: &mut dyn FnMut(), rust: &mut dyn FnMut()) -> Result<[f64; 2]> {
    let timed = |step: &mut dyn FnMut()| {
        // The first step compiles, wakes the threads and fills the caches.
        step();
        device.sync()?;
        let start = Instant::now();
        step();
        device.sync().map(|()| start.elapsed().as_secs_f64() * 1e3)
    };
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..steps {
        times[0].push(timed(eddy)?);
        times[1].push(timed(rust)?);
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(steps / 2, f64::total_cmp).1))
}

fn report(name: &str, [eddy, rayon]: [f64; 2], differences: impl ExactSizeIterator<Item = f32>) -> Result<()> {
    println!(r#"{{"kernel": "{name}", "eddy_ms": {eddy:.3}, "rayon_ms": {rayon:.3}, "ratio": {:.2}}}"#, rayon / eddy);
    let count = differences.len() as f64;
    match differences.map(f64::from).sum::<f64>() / count {
        ..1e-4 => Ok(()),
        mean => Err(format!("`{name}` differs from plain Rust by {mean} on average").into()),
    }
}
