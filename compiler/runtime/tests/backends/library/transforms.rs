//! Quaternions, affine transforms, and matrices as transforms.

use super::*;

/// Every kind of largest component, the identity, and pairs that are equal or opposite.
fn rotations() -> Vec<(Quat, Quat)> {
    let ordinary = ORDINARY.iter().flat_map(|&v| [v, v.zxwy()]).map(|v| Quat::from_vec4(v.normalize()));
    pairs(&ordinary.chain([Quat::IDENTITY, -Quat::IDENTITY, quat(0.0, 1.0, 0.0, 0.0)]).collect::<Vec<_>>())
}

compare! {
    quaternions((a, b) in rotations() => (Quat, Quat)) {
        let (v, matrix) = (b.xyz() + 0.5, Mat3::from_quat(a));
        let mut changed = a;
        changed *= b;
        changed += b;
        changed *= 3.0;
        changed -= a;
        changed /= 2.0;
    }
    bits bool = [
        a == b, a != b, a.is_near_identity(), (a + b).is_normalized(), a.abs_diff_eq(b, 0.7), (a / b.x).is_finite(),
        (a / b.x).is_nan(),
    ];
    same Quat = [
        Quat::from_xyzw(a.w, b.x, a.y, b.z), quat(a.z, b.y, a.x, b.w), Quat::from_array(a.to_array()), Quat::default(),
        Quat::from_vec4(Vec4::from(a)), Quat::from_array(<[f32; 4]>::from(a)), -a, a - b, a.conjugate(), a.inverse(),
    ];
    same (f32, f32, f32, f32) = [<(f32, f32, f32, f32)>::from(a)];
    close f32 = [a.dot(b), (a + b).length(), (a + b).length_squared(), (a * 3.0).length_recip(), a.to_axis_angle().1];
    close Vec3 = [a * v, a.mul_vec3(v), a.mul_vec3a(v.into()).into(), a.to_axis_angle().0, a.to_scaled_axis()];
    close Quat = [
        a * b, a.mul_quat(b), changed, (a * 3.0).normalize(), a.lerp(b, 0.3), a.slerp(b, 0.3),
        Quat::from_scaled_axis(a.xyz()), Quat::from_mat3(&matrix), Quat::from_mat3a(&matrix.into()),
        Quat::from_mat4(&Mat4::from_mat3(matrix)), Quat::from_affine3(&Affine3::from_mat3(matrix)),
        Quat::from_affine3a(&Affine3A::from_mat3(matrix)), Quat::from_rotation_axes(matrix.x_axis, matrix.y_axis, matrix.z_axis),
    ];
    angle (f32, Quat) = [(a.angle_between(b), a.rotate_towards(b, 0.5))];
}

compare! {
    arcs((p, q) in [pairs(&ORDINARY), vec![(Vec4::X, Vec4::NEG_X)]].concat() => (Vec4, Vec4)) {
        let (from, to) = (p.xyz().normalize(), q.xyz().normalize());
    }
    close Quat = [
        Quat::from_rotation_arc(from, to), Quat::from_rotation_arc_colinear(from, to),
        Quat::from_rotation_arc_2d(p.xz().normalize(), q.xz().normalize()),
    ];
}

macro_rules! rotations {
    ($name:ident, $ty:ident, |$eye:ident, $forward:ident, $up:ident| $($look:ident),*) => {
        compare! {
            $name((p, q) in distinct() => (Vec4, Vec4)) {
                let ($eye, $forward, $up) = (p.xyz(), q.xyz().normalize(), p.wzy().normalize());
            }
            close $ty = [
                $ty::from_axis_angle($up, q.w), $ty::from_rotation_x(p.x), $ty::from_rotation_y(p.x),
                $ty::from_rotation_z(p.x), $ty::look_to_rh($($look),*), $ty::look_to_lh($($look),*),
                $ty::look_at_rh($eye, q.xyz(), $up), $ty::look_at_lh($eye, q.xyz(), $up),
            ];
        }
    };
}

rotations!(quat_rotations, Quat, |eye, forward, up| forward, up);
rotations!(mat3_rotations, Mat3, |eye, forward, up| forward, up);
rotations!(mat4_rotations, Mat4, |eye, forward, up| eye, forward, up);
rotations!(affine_rotations, Affine3, |eye, forward, up| eye, forward, up);

compare! {
    planar((p, q) in distinct() => (Vec4, Vec4)) {
        let (scale, shift, turn, linear) = (p.xy(), q.zw(), q.x, mat2(p.xy(), q.zw()));
        let (a, b) = (Affine2::from_scale_angle_translation(scale, turn, shift), Affine2::from_cols(p.zw(), q.xy(), scale));
        let matrix = Mat3::from_scale_angle_translation(shift, p.w, scale);
        let (mut product, mut mixed) = (a, matrix);
        product *= b;
        mixed *= a;
        let spoilt = Affine2 { translation: shift.sqrt(), ..b };
    }
    bits bool = [a == b, b == b * Affine2::default(), a.abs_diff_eq(b, 4.5), spoilt.is_nan(), spoilt.is_finite()];
    close Affine2 = [
        a, a * b, product, a.inverse(), Affine2::from_cols_array(&b.to_cols_array()), Affine2::from_mat2(linear),
        Affine2::from_cols_array_2d(&b.to_cols_array_2d()), Affine2::from_mat2_translation(linear, shift),
        Affine2::from_mat3(matrix), Affine2::from_mat3a(matrix.into()), Affine2::from_scale(scale), Affine2::from_angle(turn),
        Affine2::from_translation(shift), Affine2::from_angle_translation(turn, shift),
    ];
    close Mat2 = [Mat2::from_angle(turn), Mat2::from_scale_angle(scale, turn), a.matrix2];
    close Mat3 = [
        matrix, a * matrix, matrix * a, mixed, Mat3::from(b), Mat3::from_mat2(linear), Mat3::from_scale(scale),
        Mat3::from_angle(turn), Mat3::from_translation(shift),
    ];
    close Vec2 = [
        b.transform_point2(shift), b.transform_vector2(shift), matrix.transform_point2(shift), matrix.transform_vector2(shift),
    ];
    close (Vec2, f32, Vec2) = [a.to_scale_angle_translation()];
}

macro_rules! spatial {
    ($name:ident, $ty:ident) => {
        compare! {
            $name((p, q) in distinct() => (Vec4, Vec4)) {
                let (scale, shift, turn) = (p.xyz(), q.wzy(), Quat::from_vec4(q.normalize()));
                let (a, linear) = ($ty::from_scale_rotation_translation(scale, turn, shift), mat3(scale, shift, q.xyz()));
            }
            close $ty = [
                a, $ty::from_rotation_translation(turn, shift), $ty::from_quat(turn), $ty::from_scale(scale),
                $ty::from_translation(shift), $ty::from_mat3(linear), $ty::from_mat3_translation(linear, shift),
            ];
            close Vec3 = [a.transform_point3(shift), a.transform_vector3(shift)];
            close Vec3A = [a.transform_point3a(shift.into()), a.transform_vector3a(shift.into())];
            close (Vec3, Quat, Vec3) = [a.to_scale_rotation_translation()];
        }
    };
}

spatial!(spatial_matrices, Mat4);
spatial!(spatial_affines, Affine3A);

compare! {
    affines((p, q) in distinct() => (Vec4, Vec4)) {
        let matrix = mat4(p, q, p.wzyx(), q.yxwz());
        let (a, b) = (Affine3::from_mat4(matrix), Affine3::from_cols(q.xyz(), p.wzy(), q.yzw(), p.xyz()));
        let (mut product, mut mixed) = (a, matrix);
        product *= b;
        mixed *= a;
        let spoilt = Affine3 { translation: q.yzw().abs().with_x(p.x).sqrt(), ..b };
    }
    bits bool = [a == b, b == b * Affine3::default(), a.abs_diff_eq(b, 5.5), spoilt.is_nan(), spoilt.is_finite()];
    close Affine3 = [
        a * b, product, a.inverse(), Affine3::from_cols_array(&b.to_cols_array()),
        Affine3::from_cols_array_2d(&b.to_cols_array_2d()), Affine3::from(Affine3A::from(a)),
    ];
    close Mat4 = [a * matrix, matrix * a, mixed, Mat4::from(b), Mat4::from_mat3a(a.matrix3.into())];
    close Vec3 = [matrix.project_point3(p.xyz()), matrix.project_point3a(q.xyz().into()).into()];
}

compare! {
    projections((p, q) in distinct() => (Vec4, Vec4)) {
        let (left, right, bottom, top) = (p.x, q.x, p.y, q.y);
        let (angle, aspect, near, far) = (q.z.abs() * 0.4, p.z.abs(), p.w.abs(), q.w.abs() * 40.0);
    }
    close Mat4 = [
        Mat4::frustum_lh(left, right, bottom, top, near, far), Mat4::frustum_rh(left, right, bottom, top, near, far),
        Mat4::frustum_rh_gl(left, right, bottom, top, near, far), Mat4::orthographic_lh(left, right, bottom, top, near, far),
        Mat4::orthographic_rh(left, right, bottom, top, near, far),
        Mat4::orthographic_rh_gl(left, right, bottom, top, near, far), Mat4::perspective_lh(angle, aspect, near, far),
        Mat4::perspective_rh(angle, aspect, near, far), Mat4::perspective_rh_gl(angle, aspect, near, far),
        Mat4::perspective_infinite_lh(angle, aspect, near), Mat4::perspective_infinite_rh(angle, aspect, near),
        Mat4::perspective_infinite_reverse_lh(angle, aspect, near), Mat4::perspective_infinite_reverse_rh(angle, aspect, near),
    ];
}

#[kernel]
fn euler(angles: &Field<Vec3>, order: EulerRot, out: &mut Field<(Quat, Mat3, Mat4, [Vec3; 3])>) {
    for i in par(angles) {
        let [a, b, c] = angles[i].to_array();
        let (quat, three) = (Quat::from_euler(order, a, b, c), Mat3::from_euler(order, a, b, c));
        let four = Mat4::from_euler(order, a, b, c);
        out[i] = (
            quat,
            three,
            four,
            [quat.to_euler(order).into(), three.to_euler(order).into(), four.to_euler(order).into()],
        );
    }
}
inventory::submit!(Compared(<euler as Callee>::link));

#[test]
fn every_order_of_euler_angles_agrees_also_in_gimbal_lock() {
    use EulerRot::*;
    let orders = [
        ZYX, ZXY, YXZ, YZX, XYZ, XZY, ZYZ, ZXZ, YXY, YZY, XYX, XZX, ZYXEx, ZXYEx, YXZEx, YZXEx, XYZEx, XZYEx, ZYZEx,
        ZXZEx, YXYEx, YZYEx, XYXEx, XZXEx,
    ];
    let angles = [vec3(0.3, -1.1, 2.0), vec3(-2.5, 0.7, 0.4), vec3(0.5, 0.0, 0.9), vec3(0.5, 90_f32.to_radians(), 0.9)];
    let run = |device: &Device| {
        let launch = |order| output(device, 4, |out| euler(&field(device, &angles), order, out));
        orders.into_iter().flat_map(launch).collect()
    };
    as_native_by(run, |found, expected| {
        let mut pairs = words(found).into_iter().zip(words(expected));
        pairs.all(|(found, expected)| {
            close(&Pair {
                found: &[found],
                expected: &[expected],
                without_subnormals: &[expected],
                is_unspecified: false,
            })
        })
    });
}

#[test]
fn aligned_types_are_stored_without_padding() {
    assert_eq!(words(&(vec3a(1.0, 2.0, 3.0), 8_u32)), words(&(vec3(1.0, 2.0, 3.0), 8_u32)));
    assert_eq!([Quat::WORDS, Mat3A::WORDS, Affine2::WORDS, Affine3A::WORDS, BVec3A::WORDS], [4, 9, 6, 12, 3]);
}

#[test]
fn adding_to_a_shared_quaternion_is_atomic() {
    #[kernel]
    fn sum(total: &mut Global<Quat>) {
        for _ in par(0..1000) {
            **total += Quat::from_euler(EulerRot::YXZ, 0.0, 0.0, 0.0);
        }
    }
    everywhere(|device| {
        let mut total = Global::new(device, quat(1.0, 2.0, 3.0, 4.0)).unwrap();
        sum(&mut total);
        assert_eq!(*total, quat(1.0, 2.0, 3.0, 1004.0));
    });
}

#[test]
#[allow(clippy::op_ref, reason = "references are what it tests")]
fn operators_take_references() {
    everywhere(|device| {
        let inputs = [(quat(0.0, 0.0, 1.0, 0.0), 2.0 * Mat3::IDENTITY, vec3(1.0, 2.0, 3.0))];
        let found = mapped!(device, inputs, |values, (Quat, Mat3, Vec3)| -> ([Vec3; 4], Quat, [bool; 3]) {
            let (q, m, v) = &values;
            let mut sum = -q;
            sum += q;
            ([m * v, *m * v, m * m * *v, q * v], sum, [q == &sum, [*q; 2] == [*q; 2], Some(*q) != Some(sum)])
        });
        let products = [vec3(2.0, 4.0, 6.0), vec3(2.0, 4.0, 6.0), vec3(4.0, 8.0, 12.0), vec3(-1.0, -2.0, 3.0)];
        assert_eq!(found, [(products, quat(0.0, 0.0, 0.0, 0.0), [false, true, true])]);
    });
}
