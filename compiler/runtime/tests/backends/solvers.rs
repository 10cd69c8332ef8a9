//! Whole solvers, written plainly, give the native answer.

use std::f32::consts::PI;
use std::mem;

use super::*;

const N: i32 = 24;

#[func]
fn at<T: Element>(field: &Field2<T>, cell: IVec2) -> T {
    field[cell.clamp(IVec2::ZERO, field.shape() - 1)]
}

#[test]
fn stable_fluids() {
    #[derive(KernelArg)]
    struct Smoke {
        velocity: Field2<Vec2>,
        next_velocity: Field2<Vec2>,
        pressure: Field2<f32>,
        next_pressure: Field2<f32>,
        divergence: Field2<f32>,
    }
    #[func]
    fn bilinear(field: &Field2<Vec2>, position: Vec2) -> Vec2 {
        let (cell, t) = (position.floor().as_ivec2(), position - position.floor());
        let row = |dy| at(field, cell + ivec2(0, dy)).lerp(at(field, cell + ivec2(1, dy)), t.x);
        row(0).lerp(row(1), t.y)
    }
    #[kernel]
    fn step(smoke: &mut Smoke, dt: f32) {
        for cell in par(&smoke.velocity) {
            let source = cell.as_vec2() - dt * smoke.velocity[cell];
            let push = (-(cell - N / 3).length_squared() as f32 / 9.0).exp() * vec2(3.0, 8.0);
            smoke.next_velocity[cell] = bilinear(&smoke.velocity, source) + dt * push;
        }
        mem::swap(&mut smoke.velocity, &mut smoke.next_velocity);
        for cell in par(&smoke.divergence) {
            let v = |offset| at(&smoke.velocity, cell + offset);
            smoke.divergence[cell] = 0.5 * (v(IVec2::X).x - v(-IVec2::X).x + v(IVec2::Y).y - v(-IVec2::Y).y);
        }
        for _ in 0..21 {
            for cell in par(&smoke.pressure) {
                let mut sum = -smoke.divergence[cell];
                for offset in [IVec2::X, IVec2::NEG_X, IVec2::Y, IVec2::NEG_Y] {
                    sum += at(&smoke.pressure, cell + offset);
                }
                smoke.next_pressure[cell] = sum / 4.0;
            }
            mem::swap(&mut smoke.pressure, &mut smoke.next_pressure);
        }
        for cell in par(&smoke.velocity) {
            let slope = IVec2::AXES.map(|axis| at(&smoke.pressure, cell + axis) - at(&smoke.pressure, cell - axis));
            smoke.velocity[cell] -= 0.5 * Vec2::from(slope);
        }
    }
    let run = |device: &Device| {
        let [velocity, next_velocity] = [(); 2].map(|()| Field2::zeros(device, [N, N]).unwrap());
        let [pressure, next_pressure, divergence] = [(); 3].map(|()| Field2::zeros(device, [N, N]).unwrap());
        let mut smoke = Smoke { velocity, next_velocity, pressure, next_pressure, divergence };
        (0..5).for_each(|_| step(&mut smoke, 0.3));
        assert_eq!(device.waits(), 0);
        smoke.velocity.to_vec()
    };
    let velocity = as_native_by(run, |found, expected| found.abs_diff_eq(*expected, 1e-3));
    assert!(velocity.iter().any(|v| v.length() > 2.0));
}

#[test]
fn position_based_fluids() {
    const RADIUS: f32 = 1.0;
    const BOX: i32 = 10;
    #[derive(Element, Clone, Copy, Default)]
    struct Drop {
        position: Vec2,
        previous: Vec2,
        velocity: Vec2,
        lambda: f32,
        correction: Vec2,
    }
    #[derive(Element, Clone, Copy, Default)]
    struct Bucket {
        count: usize,
        members: [i32; 24],
    }
    #[func]
    fn for_each_neighbour(
        drops: &Field<Drop>,
        buckets: &Field2<Bucket>,
        i: i32,
        mut visit: impl FnMut(i32, f32, Vec2),
    ) {
        let home = (drops[i].position / RADIUS).as_ivec2();
        for cell in ndrange((home - 1).max(IVec2::ZERO), (home + 2).min(buckets.shape())) {
            for slot in 0..buckets[cell].count {
                let j = buckets[cell].members[slot];
                let gap = drops[i].position - drops[j].position;
                if j == i || gap.length() >= RADIUS {
                    continue;
                }
                let density = 4.0 / PI * (1.0 - gap.length_squared()).powi(3);
                visit(j, density, -30.0 / PI * (1.0 - gap.length()).powi(2) * gap.normalize_or_zero());
            }
        }
    }
    #[kernel]
    fn step(drops: &mut Field<Drop>, buckets: &mut Field2<Bucket>, dt: f32) {
        for cell in par(&buckets) {
            buckets[cell].count = 0;
        }
        for i in par(&drops) {
            let drop = &mut drops[i];
            drop.velocity.y -= 9.8 * dt;
            drop.previous = drop.position;
            drop.position = (drop.position + drop.velocity * dt).clamp(Vec2::splat(0.1), Vec2::splat(BOX as f32 - 0.1));
            let bucket = &mut buckets[(drop.position / RADIUS).as_ivec2()];
            let slot = atomic_add(&mut bucket.count, 1);
            bucket.members[slot] = i;
        }
        for _ in 0..3 {
            for i in par(&drops) {
                let (mut density, mut own, mut others) = (0.0, Vec2::ZERO, 0.0);
                for_each_neighbour(drops, buckets, i, |_, weight, gradient| {
                    (density, own, others) = (density + weight, own + gradient, others + gradient.length_squared());
                });
                drops[i].lambda = -(density / 2.0 - 1.0).max(0.0) / (others + own.length_squared() + 10.0);
            }
            for i in par(&drops) {
                let mut correction = Vec2::ZERO;
                for_each_neighbour(drops, buckets, i, |j, _, gradient| {
                    correction += (drops[i].lambda + drops[j].lambda) * gradient
                });
                drops[i].correction = correction;
            }
            for i in par(&drops) {
                drops[i].position += drops[i].correction;
            }
        }
        for i in par(&drops) {
            drops[i].velocity = (drops[i].position - drops[i].previous) / dt;
        }
    }
    let start = |i: i32| vec2((i % 10) as f32 * 0.43 + 0.51, (i / 10) as f32 * 0.41 + 0.32);
    let run = |device: &Device| {
        let mut drops =
            field(device, &Vec::from_iter((0..100).map(|i| Drop { position: start(i), ..Default::default() })));
        let mut buckets = Field2::zeros(device, [BOX, BOX]).unwrap();
        (0..4).for_each(|_| step(&mut drops, &mut buckets, 0.02));
        drops.to_vec().iter().map(|drop| drop.position).collect()
    };
    let positions = as_native_by(run, |found: &Vec2, expected| found.abs_diff_eq(*expected, 1e-3));
    assert!(positions[59].x > start(59).x + 0.05, "pressure has pushed the edge out");
}

#[test]
fn conjugate_gradients() {
    #[func]
    fn laplacian(x: &Field2<f32>, cell: IVec2) -> f32 {
        let inside = |c: IVec2| if c.cmpge(IVec2::ZERO).all() && c.cmplt(x.shape()).all() { x[c] } else { 0.0 };
        4.0 * x[cell]
            - inside(cell + IVec2::X)
            - inside(cell - IVec2::X)
            - inside(cell + IVec2::Y)
            - inside(cell - IVec2::Y)
    }
    #[func]
    fn dot(a: &Field2<f32>, b: &Field2<f32>) -> f32 {
        let mut sum = 0.0;
        for cell in par(a) {
            sum += a[cell] * b[cell];
        }
        sum
    }
    #[kernel]
    fn solve(x: &mut Field2<f32>, work: &mut [Field2<f32>; 3], rounds: &mut Global<i32>) {
        let [r, p, ap] = work;
        for cell in par(&x) {
            r[cell] = (cell.x as f32 * 0.7).sin() + 0.1 * cell.y as f32;
            p[cell] = r[cell];
        }
        let mut residual = dot(r, r);
        for _ in 0..150 {
            for cell in par(&x) {
                ap[cell] = laplacian(p, cell);
            }
            let alpha = residual / dot(p, ap);
            for cell in par(&x) {
                x[cell] += alpha * p[cell];
                r[cell] -= alpha * ap[cell];
            }
            let previous = mem::replace(&mut residual, dot(r, r));
            **rounds += 1;
            if residual < 1e-8 {
                break;
            }
            for cell in par(&x) {
                p[cell] = r[cell] + residual / previous * p[cell];
            }
        }
    }
    let run = |device: &Device| {
        let [mut x, mut work @ ..] = [(); 4].map(|()| Field2::zeros(device, [N, N]).unwrap());
        let mut rounds = Global::new(device, 0).unwrap();
        solve(&mut x, &mut work, &mut rounds);
        assert_eq!(device.waits(), 0, "a `break` from a counted loop does not wait");
        assert!((30..100).contains(&*rounds), "{} rounds", *rounds);
        assert!((laplacian(&x, ivec2(3, 5)) - 2.1_f32.sin() - 0.5).abs() < 1e-3);
        x.to_vec()
    };
    as_native_by(run, |found, expected| (found - expected).abs() < 2e-3);
}
