// glam's matrices. Sums, and products with a scalar, are built in.

#[intrinsic(concat)] fn columns<const N: usize>(matrix: GlamMat<N>) -> [GlamVec<f32, N>; N] {}
#[intrinsic(concat)] fn from_columns<const N: usize>(columns: [GlamVec<f32, N>; N]) -> GlamMat<N> {}

impl<const N: usize> GlamMat<N> {
    #[intrinsic(abs)] fn abs(self) -> Self {}
    #[intrinsic(concat)] fn to_cols_array_2d(self) -> [[f32; N]; N] {}

    fn col(self, index: usize) -> GlamVec<f32, N> { columns(self)[index] }
    fn row(self, index: usize) -> GlamVec<f32, N> { self.transpose().col(index) }
    fn mul_scalar(self, rhs: f32) -> Self { self * rhs }
    fn mul_assign(&mut self, rhs: Self) { *self = *self * rhs; }

    fn from_diagonal(diagonal: GlamVec<f32, N>) -> Self {
        let mut result = [GlamVec::<f32, N>::splat(0.0); N];
        for i in 0..N { result[i][i] = diagonal[i]; }
        from_columns(result)
    }

    fn diagonal(self) -> GlamVec<f32, N> {
        let mut result = self.x_axis;
        for i in 1..N { result[i] = self.col(i)[i]; }
        result
    }

    fn transpose(self) -> Self {
        let mut result = columns(self);
        for i in 0..N { for j in 0..N { result[i][j] = self.col(j)[i]; } }
        from_columns(result)
    }

    fn mul(self, rhs: GlamVec<f32, N>) -> GlamVec<f32, N> {
        let mut sum = self.x_axis * rhs.x;
        for i in 1..N { sum += self.col(i) * rhs[i]; }
        sum
    }

    fn mul(self, rhs: Self) -> Self {
        let mut result = columns(rhs);
        for i in 0..N { result[i] = self * result[i]; }
        from_columns(result)
    }

    // Eddy's `Trace`.
    fn trace(self) -> f32 { self.diagonal().element_sum() }
}

impl GlamMat<2> {
    #[intrinsic(concat)] fn from_cols(x: GlamVec<f32, 2>, y: GlamVec<f32, 2>) -> Self {}

    fn from_angle(angle: f32) -> Self {
        let x = GlamVec::<f32, 2>::from_angle(angle);
        Self::from_cols(x, x.perp())
    }

    fn mul_vec2(self, rhs: GlamVec<f32, 2>) -> GlamVec<f32, 2> { self * rhs }
    fn determinant(self) -> f32 { self.x_axis.perp_dot(self.y_axis) }
    fn inverse(self) -> Self {
        Self::from_cols(-self.y_axis.perp(), self.x_axis.perp()).transpose() * self.determinant().recip()
    }
}

impl GlamMat<3> {
    #[intrinsic(concat)] fn from_cols(x: GlamVec<f32, 3>, y: GlamVec<f32, 3>, z: GlamVec<f32, 3>) -> Self {}

    fn mul_vec3(self, rhs: GlamVec<f32, 3>) -> GlamVec<f32, 3> { self * rhs }
    fn determinant(self) -> f32 { self.z_axis.dot(self.x_axis.cross(self.y_axis)) }
    fn inverse(self) -> Self {
        let [x, y, z] = columns(self);
        Self::from_cols(y.cross(z), z.cross(x), x.cross(y)).transpose() * self.determinant().recip()
    }
}

impl GlamMat<4> {
    #[intrinsic(concat)]
    fn from_cols(x: GlamVec<f32, 4>, y: GlamVec<f32, 4>, z: GlamVec<f32, 4>, w: GlamVec<f32, 4>) -> Self {}

    fn mul_vec4(self, rhs: GlamVec<f32, 4>) -> GlamVec<f32, 4> { self * rhs }
    fn transform_point3(self, point: GlamVec<f32, 3>) -> GlamVec<f32, 3> { (self * point.extend(1.0)).truncate() }
    fn transform_vector3(self, vector: GlamVec<f32, 3>) -> GlamVec<f32, 3> { (self * vector.extend(0.0)).truncate() }
}

#[intrinsic(concat)] fn mat2(x: GlamVec<f32, 2>, y: GlamVec<f32, 2>) -> GlamMat<2> {}
#[intrinsic(concat)] fn mat3(x: GlamVec<f32, 3>, y: GlamVec<f32, 3>, z: GlamVec<f32, 3>) -> GlamMat<3> {}
#[intrinsic(concat)]
fn mat4(x: GlamVec<f32, 4>, y: GlamVec<f32, 4>, z: GlamVec<f32, 4>, w: GlamVec<f32, 4>) -> GlamMat<4> {}
