//! Casts between vectors, and `f16`.

use super::*;

/// `$source` is made from a `Vec4`, with numbers that fit in every type, in some and in none.
macro_rules! casts {
    (#[$($option:ident)?; $gpus:ident] $name:ident, |$v:ident| $([$source:expr; $($ty:ident $cast:ident),*])*) => {
        compare! {
            #[$($option)?; $gpus]
            $name($v in Vec::from_iter(ORDINARY.iter().flat_map(|&v| [v, v * 90.0, v * 3e4, v * 1e9, v * 4e18])) => Vec4) {}
            $($(bits $ty = [$source.$cast()];)*)*
        }
    };
}

casts! {
    #[; All] narrow, |v|
    [v.xy(); IVec2 as_ivec2, UVec2 as_uvec2, I8Vec2 as_i8vec2, U8Vec2 as_u8vec2, I16Vec2 as_i16vec2,
        U16Vec2 as_u16vec2]
    [v.xyz(); IVec3 as_ivec3, UVec3 as_uvec3, I8Vec3 as_i8vec3, U8Vec3 as_u8vec3, I16Vec3 as_i16vec3,
        U16Vec3 as_u16vec3]
    [v; IVec4 as_ivec4, UVec4 as_uvec4, I8Vec4 as_i8vec4, U8Vec4 as_u8vec4, I16Vec4 as_i16vec4, U16Vec4 as_u16vec4]
    [v.xy().as_ivec2(); Vec2 as_vec2, UVec2 as_uvec2, I8Vec2 as_i8vec2, U8Vec2 as_u8vec2, I16Vec2 as_i16vec2,
        U16Vec2 as_u16vec2]
    [v.xyz().as_ivec3(); Vec3 as_vec3, UVec3 as_uvec3, I8Vec3 as_i8vec3, U8Vec3 as_u8vec3, I16Vec3 as_i16vec3,
        U16Vec3 as_u16vec3, Vec3A as_vec3a]
    [v.as_ivec4(); Vec4 as_vec4, UVec4 as_uvec4, I8Vec4 as_i8vec4, U8Vec4 as_u8vec4, I16Vec4 as_i16vec4,
        U16Vec4 as_u16vec4]
    [v.xy().as_uvec2(); Vec2 as_vec2, IVec2 as_ivec2, I8Vec2 as_i8vec2, U8Vec2 as_u8vec2, I16Vec2 as_i16vec2,
        U16Vec2 as_u16vec2]
    [v.xyz().as_uvec3(); Vec3 as_vec3, IVec3 as_ivec3, I8Vec3 as_i8vec3, U8Vec3 as_u8vec3, I16Vec3 as_i16vec3,
        U16Vec3 as_u16vec3, Vec3A as_vec3a]
    [v.as_uvec4(); Vec4 as_vec4, IVec4 as_ivec4, I8Vec4 as_i8vec4, U8Vec4 as_u8vec4, I16Vec4 as_i16vec4,
        U16Vec4 as_u16vec4]
    [v.xyz().as_i8vec3(); Vec3 as_vec3, IVec3 as_ivec3, UVec3 as_uvec3, U8Vec3 as_u8vec3, I16Vec3 as_i16vec3,
        U16Vec3 as_u16vec3, Vec3A as_vec3a]
    [v.xyz().as_u8vec3(); Vec3 as_vec3, IVec3 as_ivec3, UVec3 as_uvec3, I8Vec3 as_i8vec3, I16Vec3 as_i16vec3,
        U16Vec3 as_u16vec3, Vec3A as_vec3a]
    [v.xyz().as_i16vec3(); Vec3 as_vec3, IVec3 as_ivec3, UVec3 as_uvec3, I8Vec3 as_i8vec3, U8Vec3 as_u8vec3,
        U16Vec3 as_u16vec3, Vec3A as_vec3a]
    [v.xyz().as_u16vec3(); Vec3 as_vec3, IVec3 as_ivec3, UVec3 as_uvec3, I8Vec3 as_i8vec3, U8Vec3 as_u8vec3,
        I16Vec3 as_i16vec3, Vec3A as_vec3a]
}

casts! {
    #[f64; Wide] wide, |v|
    [v.xy(); I64Vec2 as_i64vec2, U64Vec2 as_u64vec2, DVec2 as_dvec2]
    [v.xyz(); I64Vec3 as_i64vec3, U64Vec3 as_u64vec3, DVec3 as_dvec3]
    [v; I64Vec4 as_i64vec4, U64Vec4 as_u64vec4, DVec4 as_dvec4]
    [v.xy().as_ivec2(); I64Vec2 as_i64vec2, U64Vec2 as_u64vec2, DVec2 as_dvec2]
    [v.xyz().as_ivec3(); I64Vec3 as_i64vec3, U64Vec3 as_u64vec3, DVec3 as_dvec3]
    [v.as_ivec4(); I64Vec4 as_i64vec4, U64Vec4 as_u64vec4, DVec4 as_dvec4]
    [v.xy().as_uvec2(); I64Vec2 as_i64vec2, U64Vec2 as_u64vec2, DVec2 as_dvec2]
    [v.xyz().as_uvec3(); I64Vec3 as_i64vec3, U64Vec3 as_u64vec3, DVec3 as_dvec3]
    [v.as_uvec4(); I64Vec4 as_i64vec4, U64Vec4 as_u64vec4, DVec4 as_dvec4]
    [v.xyz().as_i8vec3(); I64Vec3 as_i64vec3, U64Vec3 as_u64vec3, DVec3 as_dvec3]
    [v.xyz().as_u8vec3(); I64Vec3 as_i64vec3, U64Vec3 as_u64vec3, DVec3 as_dvec3]
    [v.xyz().as_i16vec3(); I64Vec3 as_i64vec3, U64Vec3 as_u64vec3, DVec3 as_dvec3]
    [v.xyz().as_u16vec3(); I64Vec3 as_i64vec3, U64Vec3 as_u64vec3, DVec3 as_dvec3]
    [v.xyz().as_i64vec3(); Vec3 as_vec3, IVec3 as_ivec3, UVec3 as_uvec3, I8Vec3 as_i8vec3, U8Vec3 as_u8vec3,
        I16Vec3 as_i16vec3, U16Vec3 as_u16vec3, U64Vec3 as_u64vec3, DVec3 as_dvec3, Vec3A as_vec3a]
    [v.xyz().as_u64vec3(); Vec3 as_vec3, IVec3 as_ivec3, UVec3 as_uvec3, I8Vec3 as_i8vec3, U8Vec3 as_u8vec3,
        I16Vec3 as_i16vec3, U16Vec3 as_u16vec3, I64Vec3 as_i64vec3, DVec3 as_dvec3, Vec3A as_vec3a]
    [v.xyz().as_dvec3(); Vec3 as_vec3, IVec3 as_ivec3, UVec3 as_uvec3, I8Vec3 as_i8vec3, U8Vec3 as_u8vec3,
        I16Vec3 as_i16vec3, U16Vec3 as_u16vec3, I64Vec3 as_i64vec3, U64Vec3 as_u64vec3, Vec3A as_vec3a]
}

compare! {
    #[f64; Wide] widening(v in ORDINARY.map(|v| v * 90.0) => Vec4) {}
    bits (IVec4, I64Vec2) = [(v.as_i8vec4().into(), I64Vec2::from(v.xy().as_uvec2()))];
    bits (DVec4, f64) = [(DVec4::from(v.as_ivec4()), f16::from_f32(v.x).to_f64())];
}

compare! {
    halves(word in Vec::from_iter((0..=u16::MAX).step_by(128)) => u16) {
        let x = f16::from_bits(word);
    }
    bits bool = [x.is_nan(), x.is_infinite(), x.is_finite()];
    bits u16 = [f16::from_f32(f32::from(word) * 1.3).to_bits()];
    bits f32 = [x.to_f32()];
}
