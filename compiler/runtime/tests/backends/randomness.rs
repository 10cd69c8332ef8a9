//! Random numbers.

use super::*;

#[kernel]
fn draw(out: &mut Field2<(u32, f32, bool)>, rounds: i32) -> (u32, i32) {
    let before = random();
    for _ in 0..rounds {
        for cell in par(&out) {
            for _ in 0..cell.y % 3 {
                out[cell].0 ^= random::<u32>();
            }
            (out[cell].1, out[cell].2) = (random::<Vec3>().z, random());
        }
    }
    (before, random())
}

#[kernel]
fn first(out: &mut Field<u32>) {
    for i in par(&out) {
        out[i] = random();
    }
}

#[test]
fn every_backend_draws_the_same_values_whatever_else_runs() {
    let launches = as_native(|device| {
        device.set_seed(7);
        let mut out = Field2::zeros(device, [9, 2001]).unwrap();
        let mut launch = |rounds| {
            if device.backend() != Backend::Native {
                output(device, 4, first);
            }
            (draw(&mut out, rounds), out.to_vec())
        };
        vec![launch(1), launch(1), launch(3)]
    });
    assert!(launches[0].0 != launches[1].0 && launches[0].1[0] != launches[1].1[0], "each launch draws anew");
}

#[test]
fn the_seed_matters_and_repeats() {
    everywhere(|device| {
        let mut out = field(device, &[0]);
        let mut under = |seed| {
            device.set_seed(seed);
            first(&mut out);
            out[0]
        };
        let values: Vec<u32> = (0..200).map(&mut under).collect();
        assert_eq!(values.iter().collect::<std::collections::BTreeSet<_>>().len(), 200);
        assert!((75..125).contains(&values.iter().filter(|&value| value % 2 == 1).count()));
        assert_eq!(under(17), values[17]);
    });
}

#[test]
fn the_distributions_are_right() {
    #[kernel]
    fn sample(out: &mut Field<Vec3>) {
        for i in par(&out) {
            out[i] = vec3(random(), random(), random_normal());
        }
    }
    everywhere(|device| {
        let samples = output(device, 40_000, sample);
        let mean = |of: &dyn Fn(usize) -> f32| (1..samples.len()).map(|i| f64::from(of(i))).sum::<f64>() / 39_999.0;
        assert!(samples.iter().all(|sample| (0.0..1.0).contains(&sample.x) && sample.z.is_finite()));
        // Each bound is about four standard errors.
        assert!((mean(&|i| samples[i].x) - 0.5).abs() < 0.006);
        assert!((mean(&|i| samples[i].x * samples[i].y) - 0.25).abs() < 0.005, "draws are independent");
        assert!((mean(&|i| samples[i].x * samples[i - 1].x) - 0.25).abs() < 0.006, "iterations are independent");
        assert!(mean(&|i| samples[i].z).abs() < 0.02 && (mean(&|i| samples[i].z.powi(2)) - 1.0).abs() < 0.03);
        assert!((mean(&|i| f32::from(samples[i].z.abs() < 1.0)) - 0.6827).abs() < 0.01);
    });
}
