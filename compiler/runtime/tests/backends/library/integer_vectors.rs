//! glam's vectors of integers.

use super::*;

/// Every pair of vectors of small numbers and of a signed type's extremes.
macro_rules! vectors {
    ($ty:ident, $size:literal) => {{
        let numbers = [&INTEGERS.map(|n| n as $ty)[..14], &[$ty::MAX, $ty::MIN]].concat();
        let windows = numbers.windows($size).map(|window| <[$ty; $size]>::try_from(window).unwrap());
        pairs(&Vec::from_iter(windows.chain([$ty::MIN, $ty::MAX, -1].map(|n| [n; $size]))))
    }};
}

/// `s` and `t` are too small to overflow, and `d` has no zero.
macro_rules! integers {
    ($gpus:ident $name:ident, $vector:ident $scalar:ident, $signed:ident $unsigned:ident, $mask:ident, $size:literal) => {
        compare! {
            #[; $gpus] $name((p, q) in vectors!($signed, $size) => ([$signed; $size], [$signed; $size])) {
                let (a, b) = ($vector::from_array(p.map(|n| n as $scalar)), $vector::from_array(q.map(|n| n as $scalar)));
                let (s, t, d) = (a % 4, b % 5, b | 1);
            }
            bits $mask = [a.cmpeq(b), a.cmpne(b), a.cmplt(b), a.cmple(b), a.cmpgt(b), a.cmpge(b)];
            bits $vector = [
                $vector::splat(a.y), $vector::from_array(a.to_array()), $vector::from(<[$scalar; $size]>::from(a)),
                $vector::from(a.cmplt(b)), $vector::select(a.cmplt(b), a, !b), a.with_x(b.y), a.with_y(b.x), a.min(b),
                a.max(b), a.clamp(s.min(t), s.max(t)), s.dot_into_vec(t), a.wrapping_add(b), a.wrapping_sub(b),
                a.wrapping_mul(b), a.wrapping_div(d), a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b),
                a.saturating_div(d), a.map(|n| n ^ b.x),
            ];
            bits Option<$vector> = [a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b)];
            bits $scalar = [
                s.dot(t), s.length_squared(), s.element_sum(), s.element_product(), a.min_element(), a.max_element(),
            ];
            bits ($unsigned, $unsigned, Option<$unsigned>) =
                [(s.manhattan_distance(t), a.chebyshev_distance(b), a.checked_manhattan_distance(b))];
            bits usize = [a.min_position(), a.max_position()];
        }
    };
}

integers!(All ivec2s, IVec2 i32, i32 u32, BVec2, 2);
integers!(All uvec2s, UVec2 u32, i32 u32, BVec2, 2);
integers!(All ivec3s, IVec3 i32, i32 u32, BVec3, 3);
integers!(All uvec3s, UVec3 u32, i32 u32, BVec3, 3);
integers!(All ivec4s, IVec4 i32, i32 u32, BVec4, 4);
integers!(All uvec4s, UVec4 u32, i32 u32, BVec4, 4);
integers!(All i8vec2s, I8Vec2 i8, i8 u8, BVec2, 2);
integers!(All u8vec2s, U8Vec2 u8, i8 u8, BVec2, 2);
integers!(All i16vec3s, I16Vec3 i16, i16 u16, BVec3, 3);
integers!(All u16vec3s, U16Vec3 u16, i16 u16, BVec3, 3);
integers!(Wide i64vec2s, I64Vec2 i64, i64 u64, BVec2, 2);
integers!(Wide u64vec2s, U64Vec2 u64, i64 u64, BVec2, 2);

macro_rules! signs {
    ($gpus:ident $name:ident, $signed:ident $scalar:ident, $unsigned:ident $cast:ident, $size:literal) => {
        compare! {
            #[; $gpus] $name((p, q) in vectors!($scalar, $size) => ([$scalar; $size], [$scalar; $size])) {
                let (a, b) = ($signed::from_array(p), $signed::from_array(q));
                let (s, t, u) = (a % 100, (b % 100) | 1, b.$cast());
            }
            bits $signed = [
                s.abs(), a.signum(), s.div_euclid(t), s.rem_euclid(t), a.wrapping_add_unsigned(u),
                a.wrapping_sub_unsigned(u), a.saturating_add_unsigned(u), a.saturating_sub_unsigned(u),
            ];
            bits $unsigned = [u.wrapping_add_signed(a), u.saturating_add_signed(a)];
            bits (Option<$signed>, Option<$signed>, Option<$unsigned>) =
                [(a.checked_add_unsigned(u), a.checked_sub_unsigned(u), u.checked_add_signed(a))];
            bits ($scalar, u32) = [((s / 32).distance_squared(t / 32), a.is_negative_bitmask())];
        }
    };
}

signs!(All ivec2_signs, IVec2 i32, UVec2 as_uvec2, 2);
signs!(All ivec3_signs, IVec3 i32, UVec3 as_uvec3, 3);
signs!(All ivec4_signs, IVec4 i32, UVec4 as_uvec4, 4);
signs!(All i8vec4_signs, I8Vec4 i8, U8Vec4 as_u8vec4, 4);
signs!(All i16vec2_signs, I16Vec2 i16, U16Vec2 as_u16vec2, 2);
signs!(Wide i64vec3_signs, I64Vec3 i64, U64Vec3 as_u64vec3, 3);

/// What depends on the size, and then the lists of a signed type.
macro_rules! sizes {
    ($gpus:ident $name:ident, $two:ident $three:ident $four:ident, $make2:ident $make3:ident $make4:ident, $cast:ident,
     |$a:ident, $b:ident| $($signed:tt)*) => {
        compare! {
            #[; $gpus] $name((p, q) in pairs(&ORDINARY) => (Vec4, Vec4)) {
                let ($a, $b) = (p.$cast(), q.$cast());
            }
            bits $two = [$two::new($a.w, $b.x), $make2($a.z, $b.y), $a.xyz().truncate()];
            bits $three = [
                $three::new($a.w, $b.x, $a.y), $make3($a.z, $b.y, $a.x), $a.truncate(), $a.xy().extend($b.w),
                $a.xyz().with_z($b.x), ($a.xyz() * <$three>::X).cross($b.xyz() * <$three>::Y),
            ];
            bits $four = [
                $four::new($a.w, $b.x, $a.y, $b.z), $make4($a.z, $b.y, $a.x, $b.w), $a.xyz().extend($b.w),
                $a.with_z($b.x).with_w($b.y),
            ];
            $($signed)*
        }
    };
}

macro_rules! signed_sizes {
    ($gpus:ident $name:ident, $two:ident $three:ident $four:ident, $($make:ident)*, $cast:ident) => {
        sizes! {
            $gpus $name, $two $three $four, $($make)*, $cast, |a, b|
            bits $two = [a.xy().perp(), a.xy().rotate(b.zw()), $two::splat(a.xy().perp_dot(b.xy()))];
            bits $three = [a.xyz().cross(b.xyz())];
        }
    };
}

signed_sizes!(All i8vec_sizes, I8Vec2 I8Vec3 I8Vec4, i8vec2 i8vec3 i8vec4, as_i8vec4);
signed_sizes!(All i16vec_sizes, I16Vec2 I16Vec3 I16Vec4, i16vec2 i16vec3 i16vec4, as_i16vec4);
signed_sizes!(All ivec_sizes, IVec2 IVec3 IVec4, ivec2 ivec3 ivec4, as_ivec4);
signed_sizes!(Wide i64vec_sizes, I64Vec2 I64Vec3 I64Vec4, i64vec2 i64vec3 i64vec4, as_i64vec4);
sizes!(All u8vec_sizes, U8Vec2 U8Vec3 U8Vec4, u8vec2 u8vec3 u8vec4, as_u8vec4, |a, b|);
sizes!(All u16vec_sizes, U16Vec2 U16Vec3 U16Vec4, u16vec2 u16vec3 u16vec4, as_u16vec4, |a, b|);
sizes!(All uvec_sizes, UVec2 UVec3 UVec4, uvec2 uvec3 uvec4, as_uvec4, |a, b|);
sizes!(Wide u64vec_sizes, U64Vec2 U64Vec3 U64Vec4, u64vec2 u64vec3 u64vec4, as_u64vec4, |a, b|);
