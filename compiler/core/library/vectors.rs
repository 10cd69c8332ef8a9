// What glam's vectors of several scalars share. Swizzles such as `yx` are built into the checker.

impl<T, const N: usize> GlamVec<T, N> {
    #[intrinsic(concat)] fn splat(value: T) -> Self {}
    #[intrinsic(concat)] fn from_array(array: [T; N]) -> Self {}
}

impl<T> GlamVec<T, 2> { #[intrinsic(concat)] fn new(x: T, y: T) -> Self {} }
impl<T> GlamVec<T, 3> { #[intrinsic(concat)] fn new(x: T, y: T, z: T) -> Self {} }
impl<T> GlamVec<T, 4> { #[intrinsic(concat)] fn new(x: T, y: T, z: T, w: T) -> Self {} }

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
#[intrinsic(concat)] fn vec3a(x: f32, y: f32, z: f32) -> GlamVec<f32, 3> {}
#[intrinsic(concat)] fn bvec3a(x: bool, y: bool, z: bool) -> GlamVec<bool, 3> {}
#[intrinsic(concat)] fn bvec4a(x: bool, y: bool, z: bool, w: bool) -> GlamVec<bool, 4> {}

impl<const N: usize> GlamVec<bool, N> {
    fn any(self) -> bool { let mut any = self.x; for i in 1..N { any |= self[i]; } any }
    fn all(self) -> bool { !(!self).any() }
    fn test(&self, index: usize) -> bool { self[index] }
    fn set(&mut self, index: usize, value: bool) { self[index] = value; }
    fn bitmask(self) -> u32 { let mut mask = 0_u32; for i in 0..N { mask |= (self[i] as u32) << i; } mask }
}

impl<T: Number, const N: usize> GlamVec<T, N> {
    #[intrinsic(select)] fn select(mask: GlamVec<bool, N>, if_true: Self, if_false: Self) -> Self {}
    #[intrinsic(eq)] fn cmpeq(self, rhs: Self) -> GlamVec<bool, N> {}
    #[intrinsic(ne)] fn cmpne(self, rhs: Self) -> GlamVec<bool, N> {}
    #[intrinsic(lt)] fn cmplt(self, rhs: Self) -> GlamVec<bool, N> {}
    #[intrinsic(le)] fn cmple(self, rhs: Self) -> GlamVec<bool, N> {}

    fn cmpgt(self, rhs: Self) -> GlamVec<bool, N> { rhs.cmplt(self) }
    fn cmpge(self, rhs: Self) -> GlamVec<bool, N> { rhs.cmple(self) }
    fn to_array(&self) -> [T; N] { reshape(*self) }
    fn with_x(mut self, x: T) -> Self { self.x = x; self }
    fn with_y(mut self, y: T) -> Self { self.y = y; self }

    fn element_sum(self) -> T { let mut sum = self.x; for i in 1..N { sum += self[i]; } sum }
    fn element_product(self) -> T { let mut product = self.x; for i in 1..N { product *= self[i]; } product }
    fn min_element(self) -> T { let mut min = self.x; for i in 1..N { min = min.min(self[i]); } min }
    fn max_element(self) -> T { let mut max = self.x; for i in 1..N { max = max.max(self[i]); } max }
    fn min_position(self) -> usize {
        let mut best = (0, self.x);
        for i in 1..N { if self[i] < best.1 { best = (i, self[i]); } }
        best.0
    }
    fn max_position(self) -> usize {
        let mut best = (0, self.x);
        for i in 1..N { if self[i] > best.1 { best = (i, self[i]); } }
        best.0
    }

    fn dot(self, rhs: Self) -> T { (self * rhs).element_sum() }
    fn dot_into_vec(self, rhs: Self) -> Self { Self::splat(self.dot(rhs)) }
    fn length_squared(self) -> T { self.dot(self) }
    fn clamp(self, min: Self, max: Self) -> Self { self.max(min).min(max) }
}

impl<T: Number> GlamVec<T, 2> {
    #[intrinsic(concat)] fn extend(self, z: T) -> GlamVec<T, 3> {}
    #[intrinsic(cast)] fn as_vec2(self) -> GlamVec<f32, 2> {}
    #[intrinsic(cast)] fn as_ivec2(self) -> GlamVec<i32, 2> {}
    #[intrinsic(cast)] fn as_uvec2(self) -> GlamVec<u32, 2> {}
}

impl<T: Number> GlamVec<T, 3> {
    #[intrinsic(concat)] fn extend(self, w: T) -> GlamVec<T, 4> {}
    #[intrinsic(concat)] fn truncate(self) -> GlamVec<T, 2> {}
    #[intrinsic(cast)] fn as_vec3(self) -> GlamVec<f32, 3> {}
    #[intrinsic(cast)] fn as_ivec3(self) -> GlamVec<i32, 3> {}
    #[intrinsic(cast)] fn as_uvec3(self) -> GlamVec<u32, 3> {}

    fn with_z(mut self, z: T) -> Self { self.z = z; self }
    fn cross(self, rhs: Self) -> Self { self.yzx() * rhs.zxy() - rhs.yzx() * self.zxy() }
}

impl<T: Number> GlamVec<T, 4> {
    #[intrinsic(concat)] fn truncate(self) -> GlamVec<T, 3> {}
    #[intrinsic(cast)] fn as_vec4(self) -> GlamVec<f32, 4> {}
    #[intrinsic(cast)] fn as_ivec4(self) -> GlamVec<i32, 4> {}
    #[intrinsic(cast)] fn as_uvec4(self) -> GlamVec<u32, 4> {}

    fn with_z(mut self, z: T) -> Self { self.z = z; self }
    fn with_w(mut self, w: T) -> Self { self.w = w; self }
}

impl<T: Signed, const N: usize> GlamVec<T, N> {
    fn distance_squared(self, rhs: Self) -> T { (self - rhs).length_squared() }
    fn signum(mut self) -> Self { for i in 0..N { self[i] = self[i].signum(); } self }
    fn div_euclid(mut self, rhs: Self) -> Self { for i in 0..N { self[i] = self[i].div_euclid(rhs[i]); } self }
    fn rem_euclid(mut self, rhs: Self) -> Self { for i in 0..N { self[i] = self[i].rem_euclid(rhs[i]); } self }
}

impl<T: Signed> GlamVec<T, 2> {
    fn perp(self) -> Self { Self::new(-self.y, self.x) }
    fn perp_dot(self, rhs: Self) -> T { self.x * rhs.y - self.y * rhs.x }
    fn rotate(self, rhs: Self) -> Self { Self::new(self.x * rhs.x - self.y * rhs.y, self.y * rhs.x + self.x * rhs.y) }
}

impl<T: Integer, const N: usize> GlamVec<T, N> {
    fn wrapping_div(mut self, rhs: Self) -> Self { for i in 0..N { self[i] = self[i].wrapping_div(rhs[i]); } self }
    fn saturating_add(mut self, rhs: Self) -> Self { for i in 0..N { self[i] = self[i].saturating_add(rhs[i]); } self }
    fn saturating_sub(mut self, rhs: Self) -> Self { for i in 0..N { self[i] = self[i].saturating_sub(rhs[i]); } self }
    fn saturating_mul(mut self, rhs: Self) -> Self { for i in 0..N { self[i] = self[i].saturating_mul(rhs[i]); } self }
    fn saturating_div(mut self, rhs: Self) -> Self { for i in 0..N { self[i] = self[i].saturating_div(rhs[i]); } self }
}

impl<T: Integer> GlamVec<T, 3> {
    #[intrinsic(cast)] fn as_vec3a(self) -> GlamVec<f32, 3> {}
}

fn gaps<T, const N: usize>(a: GlamVec<T, N>, b: GlamVec<T, N>) -> GlamVec<u32, N> {
    let mut gaps = GlamVec::<u32, N>::splat(0);
    for i in 0..N { gaps[i] = a[i].abs_diff(b[i]); }
    gaps
}

impl<const N: usize> GlamVec<i32, N> {
    fn is_negative_bitmask(self) -> u32 { self.cmplt(Self::splat(0)).bitmask() }
    fn manhattan_distance(self, rhs: Self) -> u32 { gaps(self, rhs).element_sum() }
    fn chebyshev_distance(self, rhs: Self) -> u32 { gaps(self, rhs).max_element() }
    fn wrapping_add_unsigned(mut self, rhs: GlamVec<u32, N>) -> Self {
        for i in 0..N { self[i] = self[i].wrapping_add_unsigned(rhs[i]); }
        self
    }
    fn wrapping_sub_unsigned(mut self, rhs: GlamVec<u32, N>) -> Self {
        for i in 0..N { self[i] = self[i].wrapping_sub_unsigned(rhs[i]); }
        self
    }
    fn saturating_add_unsigned(mut self, rhs: GlamVec<u32, N>) -> Self {
        for i in 0..N { self[i] = self[i].saturating_add_unsigned(rhs[i]); }
        self
    }
    fn saturating_sub_unsigned(mut self, rhs: GlamVec<u32, N>) -> Self {
        for i in 0..N { self[i] = self[i].saturating_sub_unsigned(rhs[i]); }
        self
    }
}

impl<const N: usize> GlamVec<u32, N> {
    fn manhattan_distance(self, rhs: Self) -> u32 { gaps(self, rhs).element_sum() }
    fn chebyshev_distance(self, rhs: Self) -> u32 { gaps(self, rhs).max_element() }
    fn wrapping_add_signed(mut self, rhs: GlamVec<i32, N>) -> Self {
        for i in 0..N { self[i] = self[i].wrapping_add_signed(rhs[i]); }
        self
    }
    fn saturating_add_signed(mut self, rhs: GlamVec<i32, N>) -> Self {
        for i in 0..N { self[i] = self[i].saturating_add_signed(rhs[i]); }
        self
    }
}
