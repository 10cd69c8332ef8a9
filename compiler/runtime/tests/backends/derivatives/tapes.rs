//! What a tape does across launches: arguments, checkpoints, budgets and host code.

use eddy_runtime::prelude::*;

use super::*;
use crate::common::everywhere;

#[derive(Element, Clone, Copy, Debug, PartialEq)]
struct Spring {
    count: i32,
    stiffness: f32,
    rest: Vec2,
}

#[kernel]
fn swing(x: &mut Field<f32>, speed: &mut Field<f32>, spring: Spring, dt: f32) {
    for i in par(&x) {
        speed[i] -= dt * spring.stiffness * (x[i] - spring.rest.x).sin();
    }
    for i in par(&x) {
        x[i] += dt * speed[i];
    }
}

const SPRING: Spring = Spring { count: 3, stiffness: 2.0, rest: vec2(0.5, 9.0) };

#[kernel]
fn multiply(a: &Field<f32>, b: &Field<f32>, loss: &mut Global<f32>) {
    for i in par(&a) {
        **loss += a[i] * b[i];
    }
}

#[test]
fn gradients_by_arguments_and_by_a_field_that_is_passed_twice() {
    everywhere(|device| {
        let (mut x, mut speed) = (filled(device, 5, 0), filled(device, 5, 1));
        let (mut tape, mut loss) = (Tape::new(device), Global::new(device, 0.0).unwrap());
        let (by_dt, by_spring) = (tape.argument::<f32>("dt").unwrap(), tape.argument::<Spring>("spring").unwrap());
        tape.record(|| (0..3).for_each(|_| swing(&mut x, &mut speed, SPRING, 0.1)));
        tape.record(|| multiply(&x, &x, &mut loss));
        let (before, slope) = (x.to_vec(), *gradient_of(&tape, &loss, &by_dt));
        tape.check(&loss, &by_spring, 0.02).unwrap();
        let slopes = *tape.backward(&loss).unwrap().of(&by_spring).unwrap();
        assert!(slopes.stiffness != 0.0 && slopes.rest.x != 0.0 && (slopes.count, slopes.rest.y) == (0, 0.0));
        let (longer, stiffer) = (Global::new(device, 2.0).unwrap(), Global::new(device, SPRING).unwrap());
        let tangents = tape.forward(&[by_dt.along(&longer), by_spring.along(&stiffer)]).unwrap();
        let wanted = 2.0 * slope + 2.0 * slopes.stiffness + 0.5 * slopes.rest.x;
        assert_near(&[*tangents.of(&loss).unwrap()], &[wanted], 1e-4);
        assert_eq!(x.to_vec(), before);
    });
}

#[test]
fn a_small_budget_gives_the_same_gradient_in_less_memory() {
    everywhere(|device| {
        let [(roomy, _), (tight, memory)] = [1 << 20, 6 << 10].map(|budget| {
            let (mut x, mut speed) = (filled(device, 64, 0), filled(device, 64, 1));
            let (mut tape, before) = (Tape::with_budget(device, budget), device.memory());
            let input = tape.input(&x).unwrap();
            let loss = tape.record(|| {
                (0..150).for_each(|_| swing(&mut x, &mut speed, SPRING, 0.02));
                weigh(&x)
            });
            let memory = device.memory() - before;
            (tape.backward(loss).unwrap().of(&input).unwrap().to_vec(), memory)
        });
        assert!(memory <= 4 << 10, "the tape holds {memory} bytes");
        assert_near(&tight, &roomy, 1e-5);
        // The same pendulums in `f64`, with their derivatives by the first angle.
        let pendulum = |(i, (x, speed)): (usize, (f32, f32))| {
            let ([mut x, mut speed], mut dx, mut dspeed) = ([x, speed].map(f64::from), 1.0, 0.0);
            for _ in 0..150 {
                (speed, dspeed) = (speed - 0.04 * (x - 0.5).sin(), dspeed - 0.04 * (x - 0.5).cos() * dx);
                (x, dx) = (x + 0.02 * speed, dx + 0.02 * dspeed);
            }
            (2.0 * (1.0 + 0.1 * i as f64) * x * dx) as f32
        };
        let wanted = Vec::from_iter(numbers(64, 0).into_iter().zip(numbers(64, 1)).enumerate().map(pendulum));
        assert_near(&tight, &wanted, 1e-3);
    });
}

#[test]
fn host_code_can_replace_swap_and_drop_fields_between_launches() {
    everywhere(|device| {
        gradient(device, &numbers(6, 2), |x| {
            let (mut speed, mut other) = (filled(device, 6, 1), filled(device, 6, 4));
            for step in 0..20 {
                match step % 4 {
                    0 => speed.fill(0.0),
                    1 => speed.write(&numbers(6, step)).unwrap(),
                    2 => speed = filled(device, 6, step),
                    _ => std::mem::swap(&mut speed, &mut other),
                }
                swing(x, &mut speed, SPRING, 0.1);
            }
            weigh(x)
        });
    });
}

#[test]
fn derivatives_are_exported_like_any_kernel() {
    let device = Device::new(Backend::Cpu).unwrap();
    let (mut x, mut speed, mut tape) = (filled(&device, 5, 0), filled(&device, 5, 1), Tape::new(&device));
    tape.input(&x).unwrap();
    let loss = tape.record(|| (swing(&mut x, &mut speed, SPRING, 0.1), weigh(&x)).1);
    let export = eddy_runtime::Export::of(|| tape.backward(loss).map(drop)).unwrap();
    assert_eq!(format!("{export:?}"), r#"["swing_saving", "weigh_saving", "weigh_adjoint", "swing_adjoint"]"#);
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("derivatives");
    export.write_c(&folder, "pendulum").unwrap();
    export.write_shaders(&folder, "pendulum", eddy_runtime::ShaderLanguage::Wgsl).unwrap();
    assert!(std::fs::read_to_string(folder.join("pendulum.h")).unwrap().contains("*d_speed"));
}
