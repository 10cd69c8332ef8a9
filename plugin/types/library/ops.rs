// The functions of `bevy::math::ops`, and the traits that Bevy gives to numbers and vectors.

#[each(name:
    abs, acos, acosh, asin, asinh, atan, atanh, cbrt, ceil, cos, cosh, exp, exp2, exp_m1, floor, fract, ln, ln_1p,
    log10, log2, round, sin, sinh, sqrt, tan, tanh
)]
fn name(x: f32) -> f32 { x.name() }

#[each(name: atan2, copysign, hypot, powf, rem_euclid)]
fn name(x: f32, y: f32) -> f32 { x.name(y) }

fn sin_cos(x: f32) -> (f32, f32) { x.sin_cos() }

impl FloatPow for f32 {
    fn squared(self) -> Self { self * self }
    fn cubed(self) -> Self { self.squared() * self }
}

fn weighted<V>(start: V, end: V, share: f32) -> V { start * (1.0 - share) + end * share }

#[each(V: f32, Vec2, Vec3, Vec4, LinearRgba)]
impl StableInterpolate for V {
    fn interpolate_stable(&self, end: &Self, share: f32) -> Self { weighted(*self, *end, share) }
}

#[each(R: Quat, Rot2, Dir2, Dir3, Dir3A)]
impl StableInterpolate for R {
    fn interpolate_stable(&self, end: &Self, share: f32) -> Self { R::slerp(*self, *end, share) }
}

#[each(T: f32, Vec2, Vec3, Vec4, LinearRgba, Quat, Rot2, Dir2, Dir3, Dir3A)]
impl StableInterpolate for T {
    fn interpolate_stable_assign(&mut self, end: &Self, share: f32) { *self = self.interpolate_stable(end, share); }
    fn smooth_nudge(&mut self, goal: &Self, rate: f32, time: f32) {
        self.interpolate_stable_assign(goal, 1.0 - (-rate * time).exp());
    }
}
