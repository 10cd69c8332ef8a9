// `From` and `Into` among glam's types, arrays and tuples. An aligned type such as `Vec3A` is its
// plain twin in a kernel, so converting between the two changes nothing.

// The same scalars as another type, cut to fit.
#[intrinsic(concat)] fn reshape<T, U>(value: T) -> U {}

impl<T> T {
    fn into<U>(self) -> U { U::from(self) }
}

impl<T, const N: usize> GlamVec<T, N> {
    fn from(same: Self) -> Self { same }
    #[intrinsic(concat)] fn from(array: [T; N]) -> Self {}
}

impl<T: Number, const N: usize> GlamVec<T, N> {
    #[intrinsic(cast)] fn from(mask: GlamVec<bool, N>) -> Self {}
}

impl<T: Number> GlamVec<T, 2> {
    #[intrinsic(concat)] fn from(parts: (T, T)) -> Self {}
}

impl<T: Number> GlamVec<T, 3> {
    #[intrinsic(concat)] fn from(parts: (T, T, T)) -> Self {}
    #[intrinsic(concat)] fn from(parts: (GlamVec<T, 2>, T)) -> Self {}
}

impl<T: Number> GlamVec<T, 4> {
    #[intrinsic(concat)] fn from(parts: (T, T, T, T)) -> Self {}
    #[intrinsic(concat)] fn from(parts: (GlamVec<T, 3>, T)) -> Self {}
    #[intrinsic(concat)] fn from(parts: (T, GlamVec<T, 3>)) -> Self {}
    #[intrinsic(concat)] fn from(parts: (GlamVec<T, 2>, T, T)) -> Self {}
    #[intrinsic(concat)] fn from(parts: (GlamVec<T, 2>, GlamVec<T, 2>)) -> Self {}
}

impl<T, const N: usize> [T; N] {
    #[intrinsic(concat)] fn from(vector: GlamVec<T, N>) -> Self {}
}

impl<const N: usize> [u32; N] {
    fn from(mask: GlamVec<bool, N>) -> Self { reshape(0 - GlamVec::<u32, N>::from(mask)) }
}

impl<T> (T, T) { #[intrinsic(concat)] fn from(vector: GlamVec<T, 2>) -> Self {} }
impl<T> (T, T, T) { #[intrinsic(concat)] fn from(vector: GlamVec<T, 3>) -> Self {} }
impl<T> (T, T, T, T) { #[intrinsic(concat)] fn from(vector: GlamVec<T, 4>) -> Self {} }
impl (f32, f32, f32, f32) { #[intrinsic(concat)] fn from(rotation: Quat) -> Self {} }
impl [f32; 4] { #[intrinsic(concat)] fn from(rotation: Quat) -> Self {} }
impl Vec4 { #[intrinsic(concat)] fn from(rotation: Quat) -> Self {} }
impl Affine3 { fn from(same: Self) -> Self { same } }

impl Mat3 {
    fn from(same: Self) -> Self { same }
    fn from(affine: Affine2) -> Self {
        let linear = affine.matrix2;
        mat3(linear.x_axis.extend(0.0), linear.y_axis.extend(0.0), affine.translation.extend(1.0))
    }
}

impl Mat4 {
    fn from(affine: Affine3) -> Self { Self::from_mat3_translation(affine.matrix3, affine.translation) }
}
