//! glam's vectors of floats and of `bool`.

use super::*;

/// Ordinary vectors, and zero, an axis, its opposite and ties.
fn finite() -> Vec<(Vec4, Vec4)> {
    pairs(&[&ORDINARY[..], &[Vec4::ZERO, Vec4::X, Vec4::NEG_X, vec4(0.5, 2.5, 2.5, -1.5)]].concat())
}

/// `$cut` makes the vector from a `Vec4`.
macro_rules! floats {
    (#[$($option:ident)?; $gpus:ident] $name:ident $lengths:ident, #[$last_gpus:ident] $last_name:ident, $vector:ident,
     $scalar:ident, $mask:ident, $size:literal, |$v:ident| $cut:expr) => {
        compare! {
            #[$($option)?; $gpus] $name((p, q) in finite() => (Vec4, Vec4)) {
                let (a, b) = ({ let $v = p; $cut }, { let $v = q; $cut });
                let special = a / b;
            }
            bits $mask = [
                a.cmpeq(b), a.cmpne(b), a.cmplt(b), a.cmple(b), a.cmpgt(b), a.cmpge(b), special.is_nan_mask(),
                special.is_finite_mask(),
            ];
            bits bool = [
                special.is_nan(), special.is_finite(), a.is_normalized(), a.abs_diff_eq(b, 2.0), a.try_normalize().is_some(),
            ];
            bits usize = [a.min_position(), a.max_position(), a.is_negative_bitmask() as usize];
            same $vector = [
                $vector::splat(a.y), $vector::from_array(a.to_array()), $vector::from(<[$scalar; $size]>::from(a)),
                $vector::from(a.cmplt(b)), $vector::select(a.cmplt(b), a, -b), a.with_x(b.y), a.with_y(b.x),
                a.min(b), a.max(b), a.clamp(-b.abs(), b.abs()), a.saturate(), a.step(b), a.abs(), a.signum(), a.copysign(b),
                a.floor(), a.ceil(), a.round(), a.trunc(), a.fract(), a.fract_gl(), a.rem_euclid(b), a.midpoint(b),
            ];
        }

        compare! {
            #[$($option)?; $gpus] $lengths((p, q) in finite() => (Vec4, Vec4)) {
                let (a, b) = ({ let $v = p; $cut }, { let $v = q; $cut });
                let unit = b.normalize_or(<$vector>::Y);
            }
            close $vector = [
                a.div_euclid(b), a.recip(), a.sqrt(), a.mul_add(b, a), a.dot_into_vec(b), a.normalize(),
                a.normalize_or_zero(), unit, a.normalize_and_length().0, a.try_normalize().unwrap_or_default(),
                a.clamp_length(2.9, 4.0), a.clamp_length_min(3.0), a.clamp_length_max(3.0), a.lerp(b, 0.3),
                a.move_towards(b, 2.0), a.project_onto(b), a.reject_from(b), a.project_onto_normalized(unit),
                a.reject_from_normalized(unit), a.reflect(unit), a.normalize_or_zero().refract(unit, 1.3),
                a.map(|x| x.abs() + 2.0),
            ];
            close $scalar = [
                a.dot(b), a.length(), a.length_squared(), a.length_recip(), a.normalize_and_length().1, a.distance(b),
                a.distance_squared(b), a.element_sum(), a.element_product(), a.min_element(), a.max_element(),
            ];
        }

        compare! {
            #[$($option)?; $last_gpus] $last_name(($v, _) in finite() => (Vec4, Vec4)) {
                let a = $cut;
            }
            close $vector = [a.exp(), a.exp2(), a.ln(), a.log2(), a.powf(1.5), a.sin(), a.cos(), a.sin_cos().0];
        }
    };
}

floats!(#[; All] vec2s vec2_lengths, #[All] vec2_transcendentals, Vec2, f32, BVec2, 2, |v| v.xy());
floats!(#[; All] vec3s vec3_lengths, #[All] vec3_transcendentals, Vec3, f32, BVec3, 3, |v| v.xyz());
floats!(#[; All] vec4s vec4_lengths, #[All] vec4_transcendentals, Vec4, f32, BVec4A, 4, |v| v.wzyx());
floats!(#[f64; Wide] dvec2s dvec2_lengths, #[None] dvec2_transcendentals, DVec2, f64, BVec2, 2, |v| v.xy().as_dvec2());

/// What depends on the size.
macro_rules! geometry {
    (#[$($option:ident)?; $gpus:ident] $name:ident, #[$last_gpus:ident] $angles:ident $turning:ident, $scalar:ident,
     $two:ident $three:ident $four:ident, $make2:ident $make3:ident $make4:ident) => {
        compare! {
            #[$($option)?; $gpus] $name((p, q) in overlapping() => (Vec4, Vec4)) {
                let (p, q) = ($four::from(p), $four::from(q));
                let (a, b, u, v) = (p.truncate(), q.xyz(), p.xy(), q.xy());
            }
            same $two = [
                $two::new(p.w, q.z), $make2(p.z, q.w), a.truncate(), u.perp(), (p.z, p.x).into(), $two::from((p.y, q.x)),
            ];
            same $three = [
                $three::new(p.w, q.z, p.x), $make3(q.w, p.z, q.x), u.extend(q.w), a.with_z(q.x), $three::from((u, q.y)),
                $three::from((p.y, q.x, p.w)), a.any_orthogonal_vector(),
            ];
            same $four = [
                $four::new(p.w, q.z, p.x, q.y), $make4(q.w, p.z, q.x, p.y), a.extend(q.w), a.to_homogeneous(), p.with_z(q.x),
                p.with_w(q.x), $four::from((u, v)), $four::from((a, q.x)), $four::from((q.x, a)), $four::from((u, q.w, q.z)),
                $four::from((p.w, q.z, p.x, q.y)), p.round(),
            ];
            same (($scalar, $scalar), ($scalar, $scalar, $scalar), ($scalar, $scalar, $scalar, $scalar)) = [(
                <($scalar, $scalar)>::from(u), <($scalar, $scalar, $scalar)>::from(a),
                <($scalar, $scalar, $scalar, $scalar)>::from(p),
            )];
            close ($scalar, $two) = [(u.perp_dot(v), u.rotate(v))];
            close $three = [
                a.cross(b), $three::from_homogeneous(p), p.project(), b.normalize().any_orthonormal_vector(),
                b.normalize().any_orthonormal_pair().0,
            ];
        }

        compare! {
            #[$($option)?; $last_gpus] $angles((p, q) in overlapping() => (Vec4, Vec4)) {
                let (p, q) = ($four::from(p), $four::from(q));
                let (a, b) = (p.xyz(), q.xyz());
            }
            close ($scalar, $two) = [(p.xy().to_angle(), $two::from_angle(p.x))];
            close $three = [
                a.rotate_x(q.x), a.rotate_y(q.x), a.rotate_z(q.x), a.rotate_axis(b.normalize(), q.w), a.slerp(b, 0.3),
            ];
            angle $scalar = [a.angle_between(b), p.xy().angle_to(q.xy()).abs()];
        }

        compare! {
            #[$($option)?; $last_gpus]
            $turning((p, q) in [distinct(), vec![(Vec4::X, Vec4::NEG_X), (Vec4::Y, Vec4::Y)]].concat() => (Vec4, Vec4)) {
                let (p, q) = ($four::from(p), $four::from(q));
                let (a, b, u, v) = (p.xyz(), q.xyz(), p.xz() + <$two>::Y, q.xz() + <$two>::Y);
            }
            close $scalar = [a.angle_between(b), u.angle_to(v)];
            close $two = [u.rotate_towards(v, 1.0), u.rotate_towards(v, -1.0)];
            close $three = [a.rotate_towards(b, 1.5), a.rotate_towards(b, -1.0)];
        }
    };
}

fn overlapping() -> Vec<(Vec4, Vec4)> {
    finite().into_iter().filter(|(p, q)| *p * *q != Vec4::ZERO).collect()
}

geometry!(#[; All] sizes, #[All] angles turning, f32, Vec2 Vec3 Vec4, vec2 vec3 vec4);
geometry!(#[f64; Wide] double_sizes, #[None] double_angles double_turning, f64, DVec2 DVec3 DVec4, dvec2 dvec3 dvec4);

compare! {
    aligned((p, q) in distinct() => (Vec4, Vec4)) {
        let aligned = Vec3A::from_vec4(p);
    }
    same Vec3 = [aligned.to_vec3(), Vec3::from(aligned)];
    same Vec3A = [q.xyz().to_vec3a(), vec3a(p.w, q.z, p.x), aligned.min(q.xyz().into()) * 2.0];
}

compare! {
    written_swizzles((p, q) in distinct() => (Vec4, Vec4)) {
        let (a, u, v) = (p.xyz(), q.xy(), q.xyz());
    }
    bits Vec3 = [a.with_xy(u), a.with_xz(u), a.with_yx(u), a.with_yz(u), a.with_zx(u), a.with_zy(u)];
    bits Vec4 = [
        p.with_xy(u), p.with_xz(u), p.with_xw(u), p.with_yx(u), p.with_yz(u), p.with_yw(u),
        p.with_zx(u), p.with_zy(u), p.with_zw(u), p.with_wx(u), p.with_wy(u), p.with_wz(u),
        p.with_xyz(v), p.with_xyw(v), p.with_xzy(v), p.with_xzw(v), p.with_xwy(v), p.with_xwz(v),
        p.with_yxz(v), p.with_yxw(v), p.with_yzx(v), p.with_yzw(v), p.with_ywx(v), p.with_ywz(v),
        p.with_zxy(v), p.with_zxw(v), p.with_zyx(v), p.with_zyw(v), p.with_zwx(v), p.with_zwy(v),
        p.with_wxy(v), p.with_wxz(v), p.with_wyx(v), p.with_wyz(v), p.with_wzx(v), p.with_wzy(v),
    ];
    bits (IVec3, U8Vec4) = [(a.as_ivec3().with_zx(u.as_ivec2()), p.as_u8vec4().with_wxz(v.as_u8vec3()))];
}

macro_rules! masks {
    ($name:ident, $mask:ident, $function:ident, $size:literal, $($bit:literal)*) => {
        compare! {
            $name(n in Vec::from_iter(0..64) => usize) {
                let a = $mask::new($(n & $bit != 0),*);
                let mut changed = a;
                changed.set(n % $size, n > 31);
            }
            bits $mask = [changed, $function($(n & $bit == 0),*), $mask::splat(n > 9) ^ a, $mask::from_array(a.into()), $mask::from([n > 20; $size])];
            bits bool = [a.any(), a.all(), a.test(n / 16 % $size)];
            bits ([u32; $size], u32) = [(<[u32; $size]>::from(a), a.bitmask())];
        }
    };
}

masks!(bvec2s, BVec2, bvec2, 2, 1 2);
masks!(bvec3s, BVec3, bvec3, 3, 1 2 4);
masks!(bvec4s, BVec4, bvec4, 4, 1 2 4 8);
masks!(bvec3as, BVec3A, bvec3a, 3, 1 2 4);
masks!(bvec4as, BVec4A, bvec4a, 4, 1 2 4 8);
