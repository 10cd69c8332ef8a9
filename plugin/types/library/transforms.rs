// `Transform`, `GlobalTransform` and the isometries.

// The unit vector along the X, Y or Z axis, which are numbered from 0.
fn unit_axis(axis: u32) -> Vec3 { Vec3::from(GlamVec::<u32, 3>::splat(axis).cmpeq(uvec3(0, 1, 2))) }

// The direction of a `Vec3` or a `Dir3`, or `fallback` if it has none.
fn direction_or<D>(given: D, fallback: Vec3) -> Vec3 { *has_direction(given).unwrap_or(Dir3(fallback)) }

impl Transform {
    fn from_xyz(x: f32, y: f32, z: f32) -> Self { Self::from_translation(vec3(x, y, z)) }
    fn from_matrix(matrix: Mat4) -> Self { GlobalTransform::from(matrix).compute_transform() }
    fn from(global: GlobalTransform) -> Self { global.compute_transform() }
    fn from_isometry(isometry: Isometry3d) -> Self {
        Self::from_rotation(isometry.rotation).with_translation(isometry.translation)
    }

    fn compute_affine(&self) -> Affine3A {
        Affine3A::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }
    fn to_matrix(&self) -> Mat4 { Mat4::from(self.compute_affine()) }
    fn to_isometry(&self) -> Isometry3d { Isometry3d::new(self.translation, self.rotation) }
    fn is_finite(&self) -> bool { self.scale.is_finite() & self.rotation.is_finite() & self.translation.is_finite() }

    fn rotate(&mut self, turn: Quat) { self.rotation = turn * self.rotation; }
    fn rotate_local(&mut self, turn: Quat) { self.rotation = self.rotation * turn; }
    fn rotate_axis(&mut self, axis: Dir3, angle: f32) { self.rotate(Quat::from_axis_angle(*axis, angle)); }
    fn rotate_local_axis(&mut self, axis: Dir3, angle: f32) { self.rotate_local(Quat::from_axis_angle(*axis, angle)); }
    fn translate_around(&mut self, pivot: Vec3, turn: Quat) { self.translation = turn * (self.translation - pivot) + pivot; }
    fn rotate_around(&mut self, pivot: Vec3, turn: Quat) { self.rotate(turn); self.translate_around(pivot, turn); }

    fn look_at<U>(&mut self, target: Vec3, up: U) { self.look_to(target - self.translation, up); }
    fn look_to<F, U>(&mut self, forward: F, up: U) {
        let (z, up) = (-direction_or(forward, vec3(0.0, 0.0, -1.0)), direction_or(up, unit_axis(1)));
        let x = up.cross(z).try_normalize().unwrap_or(up.any_orthonormal_vector());
        self.rotation = Quat::from_mat3(&mat3(x, z.cross(x), z));
    }

    // Swings the first axis onto its goal, and then twists around that goal to bring the second as near as it can come.
    fn align<A, B, C, D>(&mut self, first: A, first_goal: B, second: C, second_goal: D) {
        let pole = direction_or(first_goal, unit_axis(0));
        let swing = Quat::from_rotation_arc(direction_or(first, unit_axis(0)), pole);
        let from = (swing * direction_or(second, unit_axis(1))).reject_from_normalized(pole).try_normalize();
        let to = direction_or(second_goal, unit_axis(1)).reject_from_normalized(pole).try_normalize();
        self.rotation = if let Some(from) = from && let Some(to) = to { Quat::from_rotation_arc(from, to) * swing } else { swing };
    }

    fn looking_at<U>(mut self, target: Vec3, up: U) -> Self { self.look_at(target, up); self }
    fn looking_to<F, U>(mut self, forward: F, up: U) -> Self { self.look_to(forward, up); self }
    fn aligned_by<A, B, C, D>(mut self, first: A, first_goal: B, second: C, second_goal: D) -> Self {
        self.align(first, first_goal, second, second_goal);
        self
    }

    fn transform_point(&self, point: Vec3) -> Vec3 { self.rotation * (point * self.scale) + self.translation }
    fn mul_transform(&self, child: Self) -> Self {
        Self { translation: *self * child.translation, rotation: self.rotation * child.rotation, scale: self.scale * child.scale }
    }
    fn mul(self, child: GlobalTransform) -> GlobalTransform { GlobalTransform::from(self) * child }
}

#[each(member Member from_member with_member:
    translation Vec3 from_translation with_translation, rotation Quat from_rotation with_rotation, scale Vec3 from_scale with_scale
)]
impl Transform {
    fn from_member(value: Member) -> Self { Self::default().with_member(value) }
    fn with_member(self, value: Member) -> Self { Self { member: value, ..self } }
}

#[each(AXIS local_axis rotate_axis rotate_local_axis from_rotation:
    0 local_x rotate_x rotate_local_x from_rotation_x,
    1 local_y rotate_y rotate_local_y from_rotation_y,
    2 local_z rotate_z rotate_local_z from_rotation_z
)]
impl Transform {
    fn local_axis(&self) -> Dir3 { heading(*self, AXIS) }
    fn rotate_axis(&mut self, angle: f32) { self.rotate(Quat::from_rotation(angle)); }
    fn rotate_local_axis(&mut self, angle: f32) { self.rotate_local(Quat::from_rotation(angle)); }
}

// Where one of a transform's own axes points.
fn heading(transform: Transform, axis: u32) -> Dir3 { transform.rotation * Dir3(unit_axis(axis)) }
fn heading(transform: GlobalTransform, axis: u32) -> Dir3 { Dir3(transform.0.matrix3[axis as usize].normalize()) }

#[each(T AXIS along against:
    Transform 0 right left, Transform 1 up down, Transform 2 back forward,
    GlobalTransform 0 right left, GlobalTransform 1 up down, GlobalTransform 2 back forward
)]
impl T {
    fn along(&self) -> Dir3 { heading(*self, AXIS) }
    fn against(&self) -> Dir3 { -heading(*self, AXIS) }
}

#[each(T: Transform, GlobalTransform)]
impl T {
    fn mul(self, point: Vec3) -> Vec3 { self.transform_point(point) }
    fn mul(self, child: Transform) -> Self { self.mul_transform(child) }
}

impl GlobalTransform {
    fn from_xyz(x: f32, y: f32, z: f32) -> Self { Self::from_translation(vec3(x, y, z)) }
    fn from_translation(translation: Vec3) -> Self { Self(Affine3A::from_translation(translation)) }
    fn from_rotation(rotation: Quat) -> Self { Self(Affine3A::from_quat(rotation)) }
    fn from_scale(scale: Vec3) -> Self { Self(Affine3A::from_scale(scale)) }
    fn from_isometry(isometry: Isometry3d) -> Self { Self(Affine3A::from(isometry)) }
    fn from(affine: Affine3A) -> Self { Self(affine) }
    fn from(matrix: Mat4) -> Self { Self(Affine3A::from_mat4(matrix)) }
    fn from(local: Transform) -> Self { Self(local.compute_affine()) }

    fn affine(&self) -> Affine3A { self.0 }
    fn to_matrix(&self) -> Mat4 { Mat4::from(self.0) }
    fn to_scale_rotation_translation(&self) -> (Vec3, Quat, Vec3) { self.0.to_scale_rotation_translation() }
    fn compute_transform(&self) -> Transform { Transform { translation: self.translation(), rotation: self.rotation(), scale: self.scale() } }
    fn to_isometry(&self) -> Isometry3d { self.compute_transform().to_isometry() }
    fn reparented_to(&self, parent: &Self) -> Transform { (Self(parent.0.inverse()) * *self).compute_transform() }

    fn scale(&self) -> Vec3 { self.to_scale_rotation_translation().0 }
    fn rotation(&self) -> Quat { self.to_scale_rotation_translation().1 }
    fn translation(&self) -> Vec3 { self.0.translation }
    fn translation_vec3a(&self) -> Vec3A { self.0.translation }
    fn radius_vec3a(&self, extents: Vec3A) -> f32 { self.0.transform_vector3(extents).length() }

    fn transform_point(&self, point: Vec3) -> Vec3 { self.0.transform_point3(point) }
    fn mul_transform(&self, child: Transform) -> Self { *self * Self::from(child) }
    fn mul(self, child: Self) -> Self { Self(self.0 * child.0) }
}

#[each(Isometry Rotation Vector Dir: Isometry2d Rot2 Vec2 Dir2, Isometry3d Quat Vec3A Dir3)]
impl Isometry {
    fn new<V>(translation: V, rotation: Rotation) -> Self { Self { rotation, translation: Vector::from(translation) } }
    fn from_translation<V>(translation: V) -> Self { Self::new(translation, Rotation::default()) }
    fn from_rotation(rotation: Rotation) -> Self { Self::new(Vector::default(), rotation) }
    fn from(translation: Vector) -> Self { Self::from_translation(translation) }
    fn from(rotation: Rotation) -> Self { Self::from_rotation(rotation) }

    fn transform_point<V>(&self, point: V) -> Vector { self.rotation * Vector::from(point) + self.translation }
    fn inverse_transform_point<V>(&self, point: V) -> Vector { self.rotation.inverse() * (Vector::from(point) - self.translation) }
    fn inverse(&self) -> Self { Self::new(self.rotation.inverse() * -self.translation, self.rotation.inverse()) }
    fn inverse_mul(&self, other: Self) -> Self {
        Self::new(self.inverse_transform_point(other.translation), self.rotation.inverse() * other.rotation)
    }

    fn mul(self, child: Self) -> Self { Self::new(self * child.translation, self.rotation * child.rotation) }
    fn mul(self, direction: Dir) -> Dir { self.rotation * direction }
    // The result is a `Vec3` or a `Vec3A`, as the point is.
    fn mul<V: Float>(self, point: V) -> V { self.transform_point(point) }
}

impl Isometry2d { fn from_xy(x: f32, y: f32) -> Self { Self::from_translation(vec2(x, y)) } }
impl Isometry3d { fn from_xyz(x: f32, y: f32, z: f32) -> Self { Self::from_translation(vec3(x, y, z)) } }

impl Affine2 {
    fn from(isometry: Isometry2d) -> Self { Self::from_mat2_translation(Mat2::from(isometry.rotation), isometry.translation) }
}

impl Affine3 {
    fn from(isometry: Isometry3d) -> Self { Self::from_rotation_translation(isometry.rotation, isometry.translation) }
}
