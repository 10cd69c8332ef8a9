// glam's vectors. Swizzles such as `yx` are built into the checker.

impl<T, const N: usize> GlamVec<T, N> {
    #[intrinsic(concat)] fn splat(value: T) -> Self {}
    #[intrinsic(concat)] fn from_array(array: [T; N]) -> Self {}
    #[intrinsic(concat)] fn from(array: [T; N]) -> Self {}
    #[intrinsic(select)] fn select(mask: GlamVec<bool, N>, if_true: Self, if_false: Self) -> Self {}
    #[intrinsic(eq)] fn cmpeq(self, rhs: Self) -> GlamVec<bool, N> {}
    #[intrinsic(ne)] fn cmpne(self, rhs: Self) -> GlamVec<bool, N> {}
    #[intrinsic(lt)] fn cmplt(self, rhs: Self) -> GlamVec<bool, N> {}
    #[intrinsic(le)] fn cmple(self, rhs: Self) -> GlamVec<bool, N> {}

    fn cmpgt(self, rhs: Self) -> GlamVec<bool, N> { rhs.cmplt(self) }
    fn cmpge(self, rhs: Self) -> GlamVec<bool, N> { rhs.cmple(self) }
    #[intrinsic(concat)] fn to_array(self) -> [T; N] {}
    fn with_x(mut self, x: T) -> Self { self.x = x; self }
    fn with_y(mut self, y: T) -> Self { self.y = y; self }
    fn with_z(mut self, z: T) -> Self { self.z = z; self }
    fn with_w(mut self, w: T) -> Self { self.w = w; self }
}

impl<T> GlamVec<T, 2> {
    #[intrinsic(concat)] fn new(x: T, y: T) -> Self {}
    #[intrinsic(concat)] fn from(parts: (T, T)) -> Self {}
    #[intrinsic(concat)] fn extend(self, z: T) -> GlamVec<T, 3> {}
    #[intrinsic(cast)] fn as_vec2(self) -> GlamVec<f32, 2> {}
    #[intrinsic(cast)] fn as_ivec2(self) -> GlamVec<i32, 2> {}
    #[intrinsic(cast)] fn as_uvec2(self) -> GlamVec<u32, 2> {}

    fn perp(self) -> Self { Self::new(-self.y, self.x) }
    fn perp_dot(self, rhs: Self) -> T { self.x * rhs.y - self.y * rhs.x }
    fn rotate(self, rhs: Self) -> Self { Self::new(self.x * rhs.x - self.y * rhs.y, self.y * rhs.x + self.x * rhs.y) }
}

impl GlamVec<f32, 2> {
    fn from_angle(angle: f32) -> Self { Self::new(angle.cos(), angle.sin()) }
    fn to_angle(self) -> f32 { self.y.atan2(self.x) }
}

impl<T> GlamVec<T, 3> {
    #[intrinsic(concat)] fn new(x: T, y: T, z: T) -> Self {}
    #[intrinsic(concat)] fn from(parts: (T, T, T)) -> Self {}
    #[intrinsic(concat)] fn extend(self, w: T) -> GlamVec<T, 4> {}
    #[intrinsic(concat)] fn truncate(self) -> GlamVec<T, 2> {}
    #[intrinsic(cast)] fn as_vec3(self) -> GlamVec<f32, 3> {}
    #[intrinsic(cast)] fn as_ivec3(self) -> GlamVec<i32, 3> {}
    #[intrinsic(cast)] fn as_uvec3(self) -> GlamVec<u32, 3> {}

    fn cross(self, rhs: Self) -> Self { self.yzx() * rhs.zxy() - rhs.yzx() * self.zxy() }
}

impl<T> GlamVec<T, 4> {
    #[intrinsic(concat)] fn new(x: T, y: T, z: T, w: T) -> Self {}
    #[intrinsic(concat)] fn from(parts: (T, T, T, T)) -> Self {}
    #[intrinsic(concat)] fn truncate(self) -> GlamVec<T, 3> {}
    #[intrinsic(cast)] fn as_vec4(self) -> GlamVec<f32, 4> {}
    #[intrinsic(cast)] fn as_ivec4(self) -> GlamVec<i32, 4> {}
    #[intrinsic(cast)] fn as_uvec4(self) -> GlamVec<u32, 4> {}
}

#[intrinsic(concat)] fn vec2(x: f32, y: f32) -> GlamVec<f32, 2> {}
#[intrinsic(concat)] fn vec3(x: f32, y: f32, z: f32) -> GlamVec<f32, 3> {}
#[intrinsic(concat)] fn vec4(x: f32, y: f32, z: f32, w: f32) -> GlamVec<f32, 4> {}
#[intrinsic(concat)] fn ivec2(x: i32, y: i32) -> GlamVec<i32, 2> {}
#[intrinsic(concat)] fn ivec3(x: i32, y: i32, z: i32) -> GlamVec<i32, 3> {}
#[intrinsic(concat)] fn ivec4(x: i32, y: i32, z: i32, w: i32) -> GlamVec<i32, 4> {}
#[intrinsic(concat)] fn uvec2(x: u32, y: u32) -> GlamVec<u32, 2> {}
#[intrinsic(concat)] fn uvec3(x: u32, y: u32, z: u32) -> GlamVec<u32, 3> {}
#[intrinsic(concat)] fn uvec4(x: u32, y: u32, z: u32, w: u32) -> GlamVec<u32, 4> {}
#[intrinsic(concat)] fn bvec2(x: bool, y: bool) -> GlamVec<bool, 2> {}
#[intrinsic(concat)] fn bvec3(x: bool, y: bool, z: bool) -> GlamVec<bool, 3> {}
#[intrinsic(concat)] fn bvec4(x: bool, y: bool, z: bool, w: bool) -> GlamVec<bool, 4> {}

impl<const N: usize> GlamVec<bool, N> {
    fn any(self) -> bool { let mut any = self.x; for i in 1..N { any |= self[i]; } any }
    fn all(self) -> bool { !(!self).any() }
    fn test(self, index: usize) -> bool { self[index] }
}

impl<T: Number, const N: usize> GlamVec<T, N> {
    fn element_sum(self) -> T { let mut sum = self.x; for i in 1..N { sum += self[i]; } sum }
    fn element_product(self) -> T { let mut product = self.x; for i in 1..N { product *= self[i]; } product }
    fn min_element(self) -> T { let mut min = self.x; for i in 1..N { min = min.min(self[i]); } min }
    fn max_element(self) -> T { let mut max = self.x; for i in 1..N { max = max.max(self[i]); } max }
    fn dot(self, rhs: Self) -> T { (self * rhs).element_sum() }
    fn length_squared(self) -> T { self.dot(self) }
    fn distance_squared(self, rhs: Self) -> T { (self - rhs).length_squared() }
    fn clamp(self, min: Self, max: Self) -> Self { self.max(min).min(max) }
    fn signum(mut self) -> Self { for i in 0..N { self[i] = self[i].signum(); } self }
    fn rem_euclid(mut self, rhs: Self) -> Self { for i in 0..N { self[i] = self[i].rem_euclid(rhs[i]); } self }
}

impl<const N: usize> GlamVec<i32, N> {
    fn div_euclid(mut self, rhs: Self) -> Self { for i in 0..N { self[i] = self[i].div_euclid(rhs[i]); } self }
}

impl<const N: usize> GlamVec<f32, N> {
    #[intrinsic(powf)] fn powf(self, exponent: f32) -> Self {}

    fn round(mut self) -> Self { for i in 0..N { self[i] = self[i].round(); } self }
    fn copysign(mut self, sign: Self) -> Self { for i in 0..N { self[i] = self[i].copysign(sign[i]); } self }
    fn is_nan(self) -> bool { let mut any = false; for i in 0..N { any |= self[i].is_nan(); } any }
    fn is_finite(self) -> bool { let mut all = true; for i in 0..N { all &= self[i].is_finite(); } all }
    fn fract_gl(self) -> Self { self - self.floor() }

    fn length(self) -> f32 { self.dot(self).sqrt() }
    fn length_recip(self) -> f32 { self.length().recip() }
    fn distance(self, rhs: Self) -> f32 { (self - rhs).length() }
    fn normalize(self) -> Self { self * self.length_recip() }
    fn normalize_or_zero(self) -> Self { self.normalize_or(Self::splat(0.0)) }
    fn normalize_or(self, fallback: Self) -> Self {
        let length = self.length();
        if length > 0.0 && length.is_finite() { self * length.recip() } else { fallback }
    }

    fn clamp_length(self, min: f32, max: f32) -> Self {
        if self.length_squared() < min * min { self.clamp_length_min(min) } else { self.clamp_length_max(max) }
    }
    fn clamp_length_min(self, min: f32) -> Self {
        if self.length_squared() < min * min { min * (self / self.length()) } else { self }
    }
    fn clamp_length_max(self, max: f32) -> Self {
        if self.length_squared() > max * max { max * (self / self.length()) } else { self }
    }

    fn lerp(self, rhs: Self, t: f32) -> Self { self * (1.0 - t) + rhs * t }
    fn midpoint(self, rhs: Self) -> Self { (self + rhs) * 0.5 }
    fn project_onto(self, rhs: Self) -> Self { rhs * self.dot(rhs) * rhs.dot(rhs).recip() }
    fn reject_from(self, rhs: Self) -> Self { self - self.project_onto(rhs) }
    fn reflect(self, normal: Self) -> Self { self - 2.0 * self.dot(normal) * normal }

    // Eddy's `OuterProduct`.
    fn outer(self, rhs: Self) -> GlamMat<N> {
        let mut columns = [self; N];
        for i in 0..N { columns[i] *= rhs[i]; }
        from_columns(columns)
    }
}
