//! What Eddy adds to glam. Native code shares its source, so these test properties.

use super::*;

/// Degenerate matrices, then arbitrary ones at several scales and ranks.
fn matrices() -> Vec<Mat3> {
    let (quarter_turn, mirror) = (mat3(Vec3::Y, Vec3::NEG_X, Vec3::Z), mat3(Vec3::Y, Vec3::X, Vec3::Z));
    let mut all =
        vec![3.0 * Mat3::IDENTITY, -Mat3::IDENTITY, quarter_turn, mirror, Mat3::ZERO, Vec3::ONE.outer(Vec3::ONE)];
    all.extend([vec3(1.0, -1.0, 1.0), vec3(0.0, 0.0, 2.0), vec3(1e-20, 1.0, 1e-8)].map(Mat3::from_diagonal));
    for seed in 0..500 {
        let m = Mat3::from_cols_array(&std::array::from_fn(|i| ((seed * 9 + i).pow(2) as f64 * 0.37).sin() as f32));
        let flat = mat3(m.x_axis, m.y_axis, m.x_axis - m.y_axis);
        all.extend([m, m * 1e30, m * 1e-25, Mat3::IDENTITY + m * 1e-4, flat, m.x_axis.outer(m.y_axis)]);
    }
    all
}

macro_rules! decompositions {
    ($name:ident, $matrix:ident, $vector:ident, $cut:expr) => {
        #[test]
        fn $name() {
            type Factors = (($matrix, $vector, $matrix), ($matrix, $matrix), ($vector, $matrix));
            let inputs: Vec<$matrix> = matrices().into_iter().map($cut).collect();
            everywhere(|device| {
                let found =
                    mapped!(device, inputs, |m, $matrix| -> Factors { (m.svd(), m.polar(), m.symmetric_eigen()) });
                for (&m, ((u, sigma, v), (rotation, stretch), (values, vectors))) in inputs.iter().zip(found) {
                    let limit = 5e-6 * m.abs().to_cols_array().into_iter().fold(0.0, f32::max);
                    for factor in [u, v, rotation, vectors] {
                        let is_orthogonal = (factor.transpose() * factor).abs_diff_eq($matrix::IDENTITY, 5e-6);
                        assert!(is_orthogonal && factor.determinant() > 0.0, "{factor} of {m} is no rotation");
                    }
                    assert!((u.mul_diagonal_scale(sigma) * v.transpose()).abs_diff_eq(m, limit), "svd of {m}");
                    assert!(sigma.to_array().is_sorted_by(|a, b| a + limit >= b.abs()), "{sigma} of {m}");
                    assert!(
                        (rotation * stretch).abs_diff_eq(m, limit)
                            && stretch.abs_diff_eq(stretch.transpose(), limit / 10.0),
                        "polar of {m}"
                    );
                    assert!(stretch.trace() >= sigma.element_sum() - 3.0 * limit, "{rotation} is not nearest to {m}");
                    let rebuilt = vectors.mul_diagonal_scale(values) * vectors.transpose();
                    assert!(rebuilt.abs_diff_eq((m + m.transpose()) * 0.5, limit), "eigenvectors of {m}");
                    assert!(values.to_array().is_sorted_by(|a, b| a >= b), "{values} of {m}");
                }
            });
        }
    };
}

decompositions!(factors_of_a_mat2_rebuild_it, Mat2, Vec2, Mat2::from_mat3);
decompositions!(factors_of_a_mat3_rebuild_it, Mat3, Vec3, |m| m);

#[test]
fn the_outer_product_has_columns_of_its_left_side() {
    everywhere(|device| {
        let found = mapped!(device, [vec4(1.0, 2.0, 3.0, 4.0)], |v, Vec4| -> (Mat2, [f32; 3]) {
            let product = v.xy().outer(v.zw());
            (product, [product.trace(), v.xyz().outer(v.yzw()).trace(), v.outer(v).trace()])
        });
        assert_eq!(found, [(mat2(vec2(3.0, 6.0), vec2(4.0, 8.0)), [11.0, 20.0, 30.0])]);
    });
}

#[test]
fn sampling_is_exact_for_multilinear_fields_and_clamps_to_the_edge() {
    #[kernel]
    fn sample(grid: &Field2<f32>, volume: &Field3<Vec2>, points: &Field<Vec3>, out: &mut Field<Vec3>) {
        for i in par(points) {
            out[i] = volume.sample(points[i]).extend(grid.sample(points[i].xy()));
        }
    }
    let exact = |p: Vec3| vec3(p.x * p.y * p.z, p.x + 10.0 * p.y + 100.0 * p.z, p.x * p.y - p.y + 3.0 * p.x);
    let points = [
        Vec3::ZERO,
        vec3(0.25, 1.5, 0.75),
        vec3(2.0, 3.0, 1.0),
        vec3(-4.0, 2.5, 9.0),
        vec3(1e30, -0.5, 0.5),
        Vec3::INFINITY,
    ];
    everywhere(|device| {
        let cells: Vec<_> = ndrange(IVec3::ZERO, ivec3(3, 4, 2)).map(|at| exact(at.as_vec3())).collect();
        let volume = Field3::from_slice(device, [3, 4, 2], &Vec::from_iter(cells.iter().map(|v| v.xy()))).unwrap();
        let grid = Field2::from_slice(device, [3, 4], &Vec::from_iter(cells.iter().step_by(2).map(|v| v.z))).unwrap();
        let found = output(device, 6, |out| sample(&grid, &volume, &field(device, &points), out));
        assert_eq!(found, points.map(|point| exact(point.clamp(Vec3::ZERO, vec3(2.0, 3.0, 1.0)))));
        // A position that is no number gives some value, and no fault.
        output(device, 1, |out| sample(&grid, &volume, &field(device, &[Vec3::NAN]), out));
    });
}

/// Points on both sides of the origin.
fn points() -> Vec<Vec3> {
    (0..2000)
        .map(|i| (vec3(0.618, 0.414, 0.732) * (i * i % 997) as f32 + i as f32 * 0.013).fract() * 16.0 - 8.0)
        .collect()
}

#[test]
fn noise_is_the_same_everywhere() {
    let run = |device: &Device| {
        mapped!(device, points(), |p, Vec3| -> (Vec4, Vec3) {
            (p.curl_noise().extend(p.gradient_noise()), p.xy().curl_noise().extend(p.xy().gradient_noise()))
        })
    };
    as_native_by(run, |a, b| a.0.abs_diff_eq(b.0, 1e-4) && a.1.abs_diff_eq(b.1, 1e-4));
}

#[test]
fn gradient_noise_is_bounded_balanced_and_continuous() {
    let noises: [fn(Vec3) -> f32; 2] = [Vec3::gradient_noise, |p| p.xy().gradient_noise()];
    for noise in noises {
        let values: Vec<f32> = points().into_iter().map(noise).collect();
        let mean = |power| values.iter().map(|value| value.powi(power)).sum::<f32>() / values.len() as f32;
        assert!(values.iter().all(|value| value.abs() <= 1.0));
        assert!(mean(1).abs() < 0.03 && mean(2) > 0.03, "{} {}", mean(1), mean(2));
        for p in points() {
            let border = p.with_x(p.x.round());
            assert!((noise(border - 1e-4 * Vec3::X) - noise(border)).abs() < 1e-3 && noise(p.round()) == 0.0, "at {p}");
        }
    }
}

#[test]
fn curl_noise_moves_and_has_no_divergence() {
    const STEP: f32 = 1.0 / 512.0;
    let flows: [fn(Vec3) -> Vec3; 2] = [Vec3::curl_noise, |p| p.xy().curl_noise().extend(0.0)];
    for flow in flows {
        let slopes =
            |p: Vec3| Vec3::from(Vec3::AXES.map(|a| (flow(p + a * STEP) - flow(p - a * STEP)).dot(a) / (2.0 * STEP)));
        let slopes: Vec<Vec3> = points().into_iter().map(slopes).collect();
        assert!(slopes.iter().all(|slope| slope.element_sum().abs() < 0.02));
        assert!(slopes.iter().any(|slope| slope.x.abs() > 2.0));
    }
}
