//! The built-in library agrees with Rust's and glam's own methods.

use super::*;

fn close<const N: usize>(found: &[f32; N], expected: &[f32; N]) -> bool {
    found.iter().zip(expected).all(|(a, b)| a == b || (a - b).abs() <= 2e-4 * b.abs().max(1.0))
}

fn vectors() -> Vec<(Vec4, Vec4)> {
    pairs(&[vec4(1.5, -2.25, 0.75, 3.0), vec4(-0.4, 0.6, 2.7, -1.2), vec4(4.0, 3.0, -5.0, 0.3)])
}

#[test]
fn float_methods() {
    let inputs = pairs(&[-2.5, -1.25, -0.5, 0.3, 0.5, 1.0, 2.75, 7.0]);
    as_native_by(
        |device| {
            mapped!(device, inputs, |(x, y), (f32, f32)| -> [f32; 42] {
                let (unit, positive) = (x / 8.0, x.abs());
                [
                    x.floor(),
                    x.ceil(),
                    x.trunc(),
                    x.round(),
                    x.round_ties_even(),
                    x.fract(),
                    x.signum(),
                    x.copysign(y),
                    x.min(y),
                    x.max(y),
                    x.clamp(-1.0, 2.0),
                    x % y,
                    x.rem_euclid(y),
                    x.recip(),
                    x.mul_add(y, 1.0),
                    x.hypot(y),
                    positive.sqrt(),
                    positive.ln(),
                    positive.log2(),
                    positive.log10(),
                    positive.powf(y),
                    x.powf(3.0),
                    x.powi(3),
                    x.powi(-2),
                    x.exp(),
                    x.exp2(),
                    x.sin(),
                    x.cos(),
                    unit.tan(),
                    x.sin_cos().1,
                    unit.asin() / 4.0,
                    unit.acos() / 4.0,
                    x.atan(),
                    x.atan2(y),
                    x.sinh(),
                    x.cosh(),
                    x.tanh(),
                    x.to_degrees(),
                    x.to_radians(),
                    x.lerp(y, 0.25),
                    x.remap(-1.0, 3.0, y, 9.0),
                    f32::from_bits(x.to_bits() ^ 1 << 31),
                ]
            })
        },
        close,
    );
}

#[test]
fn integer_methods() {
    as_native(|device| {
        mapped!(device, pairs(&[-40, -7, -1, 1, 3, 8, 40]), |(a, b), (i32, i32)| -> ([i32; 10], [u32; 12]) {
            let (x, y) = (a as u32, b as u32);
            (
                [
                    a.abs(),
                    a.signum(),
                    a.min(b),
                    std::cmp::max(a, b),
                    a.clamp(-3, 5),
                    a.rem_euclid(b),
                    a.div_euclid(b),
                    a.pow(3),
                    i32::from(a.is_negative()),
                    i32::max(a, 0),
                ],
                [
                    a.abs_diff(b),
                    x.abs_diff(y),
                    a.unsigned_abs(),
                    a.count_ones(),
                    x.leading_zeros(),
                    x.trailing_zeros(),
                    x.reverse_bits(),
                    x.rotate_left(y),
                    x.rotate_right(y),
                    x.saturating_sub(y),
                    x.div_ceil(y),
                    u32::from(x.is_multiple_of(y)),
                ],
            )
        })
    });
}

#[test]
fn vector_methods() {
    let run = |device: &Device| {
        mapped!(device, vectors(), |(p, q), (Vec4, Vec4)| -> [Vec3; 24] {
            let (a, b) = (p.truncate(), q.xyz());
            let (u, v) = (a.truncate(), b.zy());
            [
                a.cross(b),
                a.normalize(),
                (a - b).normalize_or_zero(),
                a.lerp(b, 0.3),
                a.midpoint(b),
                a.project_onto(b),
                a.reject_from(b),
                a.reflect(b.normalize()),
                a.clamp(-b.abs(), b.abs()),
                a.clamp_length(2.9, 4.0),
                a.floor() + b.ceil() * a.round(),
                a.fract() - b.fract_gl(),
                a.signum() * b.recip(),
                a.abs().powf(1.5),
                Vec3::select(a.cmplt(b), a, -b),
                a.with_y(9.0) / b % 2.0,
                a.rem_euclid(b),
                vec3(p.dot(q), p.length(), a.distance(b)),
                vec3(p.min_element(), p.max_element(), p.element_product()),
                u.perp().extend(u.perp_dot(v)),
                u.rotate(Vec2::from_angle(v.x)).extend(v.to_angle()),
                Vec3::from_array(a.to_array()) * 2.0 - 1.0,
                (a.as_ivec3().div_euclid(IVec3::splat(2)) << 1_i32).as_vec3(),
                vec3(f32::from(a.cmpge(b).any()), f32::from(a.cmpne(b).all()), a[2]),
            ]
        })
    };
    as_native_by(run, |found, expected| found.iter().zip(expected).all(|(a, b)| close(&a.to_array(), &b.to_array())));
}

#[test]
fn matrix_methods() {
    let run = |device: &Device| {
        mapped!(device, vectors(), |(p, q), (Vec4, Vec4)| -> ([Mat2; 4], [Mat3; 3], Mat4, Vec4) {
            let two = mat2(p.xy(), q.zw());
            let mut three = p.xyz().outer(q.yzw()) + Mat3::from_diagonal(vec3(9.0, 7.0, 8.0));
            let four = Mat4::from_cols(p, q, p.wzyx(), Vec4::W);
            let inverse = three.inverse();
            three *= three.transpose();
            three.y_axis.z -= 1.0;
            (
                [
                    two.inverse(),
                    two * Mat2::from_angle(p.x),
                    -two * 0.5 - Mat2::default(),
                    mat2(two * q.xy(), two.row(1)),
                ],
                [inverse, three, 2.0 * three.abs()],
                four * four.transpose(),
                four.transform_point3(q.xyz()).extend(two.determinant() + inverse.determinant() + four.trace()),
            )
        })
    };
    as_native_by(run, |a, b| {
        (0..4).all(|i| close(&a.0[i].to_cols_array(), &b.0[i].to_cols_array()))
            && (0..3).all(|i| close(&a.1[i].to_cols_array(), &b.1[i].to_cols_array()))
            && close(&a.2.to_cols_array(), &b.2.to_cols_array())
            && close(&a.3.to_array(), &b.3.to_array())
    });
}

#[test]
fn the_outer_product_has_columns_of_its_left_side() {
    let product = vec2(1.0, 2.0).outer(vec2(3.0, 4.0));
    assert_eq!((product.to_cols_array(), product.trace()), ([3.0, 6.0, 4.0, 8.0], 11.0));
}
