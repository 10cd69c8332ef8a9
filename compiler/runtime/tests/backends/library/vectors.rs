//! glam's vectors.

use super::*;

/// Ordinary vectors, and zero, an axis, its opposite and ties.
fn finite() -> Vec<(Vec4, Vec4)> {
    pairs(&[&ORDINARY[..], &[Vec4::ZERO, Vec4::X, Vec4::NEG_X, vec4(0.5, 2.5, 2.5, -1.5)]].concat())
}

/// `$cut` swizzles a `Vec4` down to size.
macro_rules! floats {
    ($name:ident, $vector:ident, $mask:ident, $size:literal, $cut:ident) => {
        compare! {
            $name((p, q) in finite() => (Vec4, Vec4)) {
                let (a, b) = (p.$cut(), q.$cut());
                let (unit, special) = (b.normalize_or(<$vector>::Y), a / b);
            }
            bits $mask = [
                a.cmpeq(b), a.cmpne(b), a.cmplt(b), a.cmple(b), a.cmpgt(b), a.cmpge(b), special.is_nan_mask(),
                special.is_finite_mask(),
            ];
            bits bool = [special.is_nan(), special.is_finite(), a.is_normalized(), a.abs_diff_eq(b, 2.0)];
            bits usize = [a.min_position(), a.max_position(), a.is_negative_bitmask() as usize];
            same $vector = [
                $vector::splat(a.y), $vector::from_array(a.to_array()), $vector::from(<[f32; $size]>::from(a)),
                $vector::from(a.cmplt(b)), $vector::select(a.cmplt(b), a, -b), a.with_x(b.y), a.with_y(b.x),
                a.min(b), a.max(b), a.clamp(-b.abs(), b.abs()), a.saturate(), a.step(b), a.abs(), a.signum(), a.copysign(b),
                a.floor(), a.ceil(), a.round(), a.trunc(), a.fract(), a.fract_gl(), a.rem_euclid(b), a.midpoint(b),
            ];
            close $vector = [
                a.div_euclid(b), a.recip(), a.sqrt(), a.exp(), a.exp2(), a.ln(), a.log2(), a.powf(1.5), a.sin(), a.cos(),
                a.sin_cos().0, a.mul_add(b, a), a.dot_into_vec(b), a.normalize(), a.normalize_or_zero(), unit,
                a.normalize_and_length().0, a.clamp_length(2.9, 4.0), a.clamp_length_min(3.0), a.clamp_length_max(3.0),
                a.lerp(b, 0.3), a.move_towards(b, 2.0), a.project_onto(b), a.reject_from(b),
                a.project_onto_normalized(unit), a.reject_from_normalized(unit), a.reflect(unit),
                a.normalize_or_zero().refract(unit, 1.3),
            ];
            close f32 = [
                a.dot(b), a.length(), a.length_squared(), a.length_recip(), a.normalize_and_length().1, a.distance(b),
                a.distance_squared(b), a.element_sum(), a.element_product(), a.min_element(), a.max_element(),
            ];
        }
    };
}

floats!(vec2s, Vec2, BVec2, 2, xy);
floats!(vec3s, Vec3, BVec3, 3, xyz);
floats!(vec4s, Vec4, BVec4A, 4, wzyx);

compare! {
    geometry((p, q) in finite().into_iter().filter(|(p, q)| *p * *q != Vec4::ZERO).collect::<Vec<_>>() => (Vec4, Vec4)) {
        let (a, b, u, v) = (p.truncate(), q.xyz(), p.xy(), q.xy());
        let (axis, aligned) = (b.normalize(), Vec3A::from_vec4(p));
    }
    same Vec2 = [Vec2::new(p.w, q.z), vec2(p.z, q.w), a.truncate(), u.perp(), (p.z, p.x).into(), Vec2::from((p.y, q.x))];
    same Vec3 = [
        Vec3::new(p.w, q.z, p.x), u.extend(q.w), a.with_z(q.x), Vec3::from((u, q.y)), Vec3::from((p.y, q.x, p.w)),
        aligned.to_vec3(), Vec3::from(aligned), a.any_orthogonal_vector(),
    ];
    same Vec3A = [a.to_vec3a(), vec3a(p.w, q.z, p.x), aligned.min(b.into()) * 2.0];
    same Vec4 = [
        Vec4::new(p.w, q.z, p.x, q.y), a.extend(q.w), a.to_homogeneous(), p.with_z(q.x), p.with_w(q.x), Vec4::from((u, v)),
        Vec4::from((a, q.x)), Vec4::from((q.x, a)), Vec4::from((u, q.w, q.z)), Vec4::from((p.w, q.z, p.x, q.y)),
    ];
    same ((f32, f32), (f32, f32, f32), (f32, f32, f32, f32)) =
        [(<(f32, f32)>::from(u), <(f32, f32, f32)>::from(a), <(f32, f32, f32, f32)>::from(p))];
    bits (IVec2, IVec3, IVec4) = [((u * 1e9).as_ivec2(), a.as_ivec3(), p.as_ivec4())];
    bits (UVec2, UVec3, UVec4) = [((u * 2e9).as_uvec2(), a.as_uvec3(), p.as_uvec4())];
    close f32 = [u.perp_dot(v), u.to_angle()];
    close Vec2 = [u.rotate(v), Vec2::from_angle(p.x)];
    close Vec3 = [
        a.cross(b), Vec3::from_homogeneous(p), p.project(), a.rotate_x(q.x), a.rotate_y(q.x), a.rotate_z(q.x),
        a.rotate_axis(axis, q.w), axis.any_orthonormal_vector(), axis.any_orthonormal_pair().0, a.slerp(b, 0.3),
    ];
    angle f32 = [a.angle_between(b), u.angle_to(v).abs()];
}

compare! {
    turning((p, q) in [distinct(), vec![(Vec4::X, Vec4::NEG_X), (Vec4::Y, Vec4::Y)]].concat() => (Vec4, Vec4)) {
        let (a, b, u, v) = (p.xyz(), q.xyz(), p.xz() + Vec2::Y, q.xz() + Vec2::Y);
    }
    close f32 = [a.angle_between(b), u.angle_to(v)];
    close Vec2 = [u.rotate_towards(v, 1.0), u.rotate_towards(v, -1.0)];
    close Vec3 = [a.rotate_towards(b, 1.5), a.rotate_towards(b, -1.0)];
}

/// `s` and `t` are too small to overflow, and `d` has no zero.
macro_rules! integers {
    ($name:ident, $vector:ident, $scalar:ident, $mask:ident, $size:literal, |$v:ident| $cut:expr) => {
        compare! {
            $name((p, q) in integer_vectors() => (IVec4, IVec4)) {
                let (a, b): ($vector, $vector) = ({ let $v = p; $cut }, { let $v = q; $cut });
                let (s, t, d) = (a % 100, b % 100, b | 1);
            }
            bits $mask = [a.cmpeq(b), a.cmpne(b), a.cmplt(b), a.cmple(b), a.cmpgt(b), a.cmpge(b)];
            bits $vector = [
                $vector::splat(a.y), $vector::from_array(a.to_array()), $vector::from(<[$scalar; $size]>::from(a)),
                $vector::from(a.cmplt(b)), $vector::select(a.cmplt(b), a, !b), a.with_x(b.y), a.with_y(b.x), a.min(b),
                a.max(b), a.clamp(s.min(t), s.max(t)), s.dot_into_vec(t), a.wrapping_add(b), a.wrapping_sub(b),
                a.wrapping_mul(b), a.wrapping_div(d), a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b),
                a.saturating_div(d),
            ];
            bits $scalar = [
                s.dot(t), s.length_squared(), s.element_sum(), s.element_product(), a.min_element(), a.max_element(),
            ];
            bits u32 = [s.manhattan_distance(t), a.chebyshev_distance(b), a.min_position() as u32, a.max_position() as u32];
        }
    };
}

integers!(ivec2s, IVec2, i32, BVec2, 2, |v| v.xy());
integers!(ivec3s, IVec3, i32, BVec3, 3, |v| v.xyz());
integers!(ivec4s, IVec4, i32, BVec4, 4, |v| v);
integers!(uvec2s, UVec2, u32, BVec2, 2, |v| v.xy().as_uvec2());
integers!(uvec3s, UVec3, u32, BVec3, 3, |v| v.xyz().as_uvec3());
integers!(uvec4s, UVec4, u32, BVec4, 4, |v| v.as_uvec4());

macro_rules! signs {
    ($name:ident, $signed:ident, $unsigned:ident, $cut:ident, $as_signed:ident, $as_unsigned:ident, $as_float:ident) => {
        compare! {
            $name((p, q) in integer_vectors() => (IVec4, IVec4)) {
                let (a, b) = (p.$cut(), q.$cut());
                let (s, t, u) = (a % 100, (b % 100) | 1, b.$as_unsigned());
            }
            bits $signed = [
                s.abs(), a.signum(), s.div_euclid(t), s.rem_euclid(t), u.$as_signed(), a.wrapping_add_unsigned(u),
                a.wrapping_sub_unsigned(u), a.saturating_add_unsigned(u), a.saturating_sub_unsigned(u),
            ];
            bits $unsigned = [u.wrapping_add_signed(a), u.saturating_add_signed(a)];
            bits (i32, u32) = [(s.distance_squared(t), a.is_negative_bitmask())];
            bits [u32; 2] = [[a.$as_float().x.to_bits(), u.$as_float().y.to_bits()]];
        }
    };
}

signs!(signs2, IVec2, UVec2, xy, as_ivec2, as_uvec2, as_vec2);
signs!(signs3, IVec3, UVec3, xyz, as_ivec3, as_uvec3, as_vec3);
signs!(signs4, IVec4, UVec4, wzyx, as_ivec4, as_uvec4, as_vec4);

compare! {
    sizes((p, q) in integer_vectors() => (IVec4, IVec4)) {
        let (a, b, c, d) = (p % 100, q % 100, p.as_uvec4() % 100, q.as_uvec4() % 100);
    }
    bits i32 = [a.xy().perp_dot(b.xy())];
    bits IVec2 = [IVec2::new(a.w, b.x), ivec2(a.z, b.y), a.xyz().truncate(), a.xy().perp(), a.xy().rotate(b.zw())];
    bits UVec2 = [UVec2::new(c.w, d.x), uvec2(c.z, d.y), c.xyz().truncate()];
    bits IVec3 = [
        IVec3::new(a.w, b.x, a.y), ivec3(a.z, b.y, a.x), a.truncate(), a.xy().extend(b.w), a.xyz().with_z(b.x),
        a.xyz().cross(b.xyz()),
    ];
    bits UVec3 = [
        UVec3::new(c.w, d.x, c.y), uvec3(c.z, d.y, c.x), c.truncate(), c.xy().extend(d.w), c.xyz().with_z(d.x),
        c.xyz().cross(c.xyz() * d.x),
    ];
    bits IVec4 = [IVec4::new(a.w, b.x, a.y, b.z), ivec4(a.z, b.y, a.x, b.w), a.xyz().extend(b.w), a.with_z(b.x).with_w(b.y)];
    bits UVec4 = [UVec4::new(c.w, d.x, c.y, d.z), uvec4(c.z, d.y, c.x, d.w), c.xyz().extend(d.w), c.with_z(d.x).with_w(d.y)];
    bits Vec3A = [a.xyz().as_vec3a(), c.xyz().as_vec3a()];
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
