//! `f64`, `f16`, and vectors of numbers that are not 32 bits long.

use super::*;

const DOUBLES: [f64; 9] = [0.0, -0.0, 0.3, -0.5, 1.0, -2.5, 7.75, 1e-9, -4_503_599_627_370_495.5];

compare! {
    #[f64] doubles((x, y) in pairs(&DOUBLES) => (f64, f64)) {
        let (special, divisor) = (x / y, y.abs() + 0.25);
    }
    bits bool = [special.is_nan(), special.is_infinite(), special.is_finite(), x.is_sign_negative(), x.is_sign_positive()];
    bits f64 = [x.copysign(y), x.signum(), x.abs(), f64::from_bits(x.to_bits() ^ 1), f64::from(x as f32)];
    // Adding 1 hides the sign of zero.
    bits DVec4 = [
        DVec4::new(x.floor(), x.ceil(), x.trunc(), x.round()) + 1.0,
        DVec4::new(x.round_ties_even(), x.fract(), x.min(y), x.max(y)) + 1.0,
    ];
    close Vec4 = [
        DVec4::new(x.clamp(-1.0, 2.0), x.rem_euclid(divisor), divisor.sqrt(), divisor.recip()).as_vec4(),
        DVec4::new(x.mul_add(y, 1.0), divisor.powi(-2), x.lerp(y, 0.25), x.to_degrees() + y.to_radians()).as_vec4(),
    ];
}

compare! {
    #[f64] double_vectors((p, q) in pairs(&ORDINARY) => (Vec4, Vec4)) {
        let (a, b) = (p.as_dvec4(), q.as_dvec4());
    }
    close f32 = [a.length() as f32, a.length_recip() as f32, a.distance(b) as f32];
    close Vec4 = [a.normalize().as_vec4(), a.lerp(b, 0.3).as_vec4()];
}

#[kernel(f64)]
fn transcendentals(inputs: &Field<f64>, rows: &mut Field<[[f64; 6]; 3]>) {
    for i in par(inputs) {
        let (x, positive) = (inputs[i], inputs[i].abs());
        rows[i] = [
            [x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan()],
            [x.sinh(), x.cosh(), x.tanh(), x.exp(), x.exp2(), x.atan2(0.7)],
            [positive.ln(), positive.log2(), positive.log10(), positive.powf(x), x.sin_cos().0, x.sin_cos().1],
        ];
    }
}
inventory::submit!(Compared(<transcendentals as Callee>::link));

/// No GPU has these for `f64`.
#[test]
fn transcendentals_of_doubles_agree_on_the_cpu() {
    let [native, cpu] = [Backend::Native, Backend::Cpu].map(|backend| {
        let device = Device::new(backend).unwrap();
        let rows = output(&device, 4, |rows| transcendentals(&field(&device, &[0.3, -0.5, 1.0, 1e-9]), rows));
        device.sync().unwrap();
        rows.concat().concat()
    });
    assert!(native.iter().zip(&cpu).all(|(a, b)| (a - b).abs() <= 1e-15 * a.abs()), "{native:?} {cpu:?}");
}

compare! {
    #[f64] halves(word in Vec::from_iter((0..=u16::MAX).step_by(128)) => u16) {
        let x = f16::from_bits(word);
    }
    bits bool = [x.is_nan(), x.is_infinite(), x.is_finite()];
    bits u16 = [f16::from_f32(f32::from(word) * 1.3).to_bits()];
    bits (f32, bool) = [(x.to_f32(), x.to_f64() < 1.5)];
}

macro_rules! casts {
    ($name:ident, |$v:ident| $cut:expr, $signed:ident, $unsigned:ident; $($ty:ident $cast:ident),*) => {
        compare! {
            #[f64] $name($v in Vec::from_iter(ORDINARY.iter().flat_map(|&v| [v, v * 90.0, v * 1e9])) => Vec4) {
                let floats = $cut;
            }
            $(bits $ty = [floats.$cast(), floats.$signed().$cast(), floats.$unsigned().$cast()];)*
        }
    };
}

casts!(casts2, |v| v.xy(), as_ivec2, as_uvec2;
    I8Vec2 as_i8vec2, U8Vec2 as_u8vec2, I16Vec2 as_i16vec2, U16Vec2 as_u16vec2,
    I64Vec2 as_i64vec2, U64Vec2 as_u64vec2, DVec2 as_dvec2);
casts!(casts3, |v| v.xyz(), as_ivec3, as_uvec3;
    I8Vec3 as_i8vec3, U8Vec3 as_u8vec3, I16Vec3 as_i16vec3, U16Vec3 as_u16vec3,
    I64Vec3 as_i64vec3, U64Vec3 as_u64vec3, DVec3 as_dvec3);
casts!(casts4, |v| v, as_ivec4, as_uvec4;
    I8Vec4 as_i8vec4, U8Vec4 as_u8vec4, I16Vec4 as_i16vec4, U16Vec4 as_u16vec4,
    I64Vec4 as_i64vec4, U64Vec4 as_u64vec4, DVec4 as_dvec4);
