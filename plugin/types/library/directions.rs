// The directions, and `Rot2`.

// One step of Newton's method towards the factor that gives a vector the length 1.
fn unit_factor(length_squared: f32) -> f32 { (3.0 - length_squared) * 0.5 }

#[each(Dir: Dir3, Dir3A)]
fn has_direction(direction: Dir) -> Option<Dir3> { Some(Dir3(*direction)) }

// The direction of a vector, unless its length is zero or not finite.
#[each(Dir Vector: Dir2 Vec2, Dir3 Vec3)]
fn has_direction(vector: Vector) -> Option<Dir> { Dir::new(vector).ok() }

// The variants are `Zero`, `Infinite` and `NaN`, in this order.
impl InvalidDirectionError {
    fn from_length(length: f32) -> Self { reshape(u32::from(!length.is_finite()) + u32::from(length.is_nan())) }
}

#[each(Dir Vector as_vector: Dir2 Vec2 as_vec2, Dir3 Vec3 as_vec3, Dir3A Vec3A as_vec3a)]
impl Dir {
    fn new_and_length(vector: Vector) -> Result<(Self, f32), InvalidDirectionError> {
        let length = vector.length();
        let is_usable = length > 0.0 && length.is_finite();
        if is_usable { Ok((Self(vector / length), length)) } else { Err(InvalidDirectionError::from_length(length)) }
    }
    fn new(vector: Vector) -> Result<Self, InvalidDirectionError> { Self::new_and_length(vector).map(|both| both.0) }
    fn try_from(vector: Vector) -> Result<Self, InvalidDirectionError> { Self::new(vector) }
    fn new_unchecked(vector: Vector) -> Self { Self(vector) }
    fn as_vector(&self) -> Vector { **self }
    fn fast_renormalize(self) -> Self { Self(*self * unit_factor(self.length_squared())) }
    fn neg(self) -> Self { Self(-*self) }
    fn mul(self, length: f32) -> Vector { *self * length }
}

#[each(Dir Vector: Dir2 Vec2, Dir3 Vec3, Dir3A Vec3A)]
impl f32 { fn mul(self, direction: Dir) -> Vector { direction * self } }

#[each(Dir Vector: Dir2 Vec2, Dir3 Vec3, Dir3A Vec3A)]
impl Vector { fn from(direction: Dir) -> Self { *direction } }

#[each(Dir Rotation: Dir2 Rot2, Dir3 Quat, Dir3A Quat)]
impl Rotation { fn mul(self, direction: Dir) -> Dir { Dir(self * *direction) } }

#[each(Dir Other: Dir3 Dir3A, Dir3A Dir3)]
impl Dir {
    fn from(other: Other) -> Self { Self(*other) }
    fn from_xyz(x: f32, y: f32, z: f32) -> Result<Self, InvalidDirectionError> { Self::new(vec3(x, y, z)) }
    fn from_xyz_unchecked(x: f32, y: f32, z: f32) -> Self { Self(vec3(x, y, z)) }
    fn slerp(self, end: Self, share: f32) -> Self {
        Quat::default().slerp(Quat::from_rotation_arc(*self, *end), share) * self
    }
}

impl Dir3A { fn from(same: Self) -> Self { same } }

impl Dir2 {
    fn from_xy(x: f32, y: f32) -> Result<Self, InvalidDirectionError> { Self::new(vec2(x, y)) }
    fn from_xy_unchecked(x: f32, y: f32) -> Self { Self(vec2(x, y)) }
    fn from_angle(angle: f32) -> Self { Self(Vec2::from_angle(angle)) }
    fn slerp(self, end: Self, share: f32) -> Self { Rot2::radians(self.angle_to(*end) * share) * self }
    fn rotation_from_x(self) -> Rot2 { as_rotation(*self) }
    fn rotation_from_y(self) -> Rot2 { as_rotation(vec2(self.y, -self.x)) }
    fn rotation_to_x(self) -> Rot2 { self.rotation_from_x().inverse() }
    fn rotation_to_y(self) -> Rot2 { self.rotation_from_y().inverse() }
    fn rotation_to(self, end: Self) -> Rot2 { as_rotation(*end) * self.rotation_to_x() }
    fn rotation_from(self, start: Self) -> Rot2 { start.rotation_to(self) }
}

// A rotation is a complex number, and so a vector: where it takes the X axis.
fn as_rotation(x_axis: Vec2) -> Rot2 { Rot2 { cos: x_axis.x, sin: x_axis.y } }
fn x_axis_of(rotation: Rot2) -> Vec2 { vec2(rotation.cos, rotation.sin) }

impl Rot2 {
    fn radians(angle: f32) -> Self { as_rotation(Vec2::from_angle(angle)) }
    fn degrees(angle: f32) -> Self { Self::radians(angle.to_radians()) }
    fn turn_fraction(turns: f32) -> Self { Self::radians(turns * 6.2831855) }
    fn from(angle: f32) -> Self { Self::radians(angle) }
    fn from_sin_cos(sin: f32, cos: f32) -> Self { Self { cos, sin } }

    fn as_radians(self) -> f32 { x_axis_of(self).to_angle() }
    fn as_degrees(self) -> f32 { self.as_radians().to_degrees() }
    fn as_turn_fraction(self) -> f32 { self.as_radians() / 6.2831855 }
    fn sin_cos(self) -> (f32, f32) { (self.sin, self.cos) }

    fn normalize(self) -> Self { as_rotation(x_axis_of(self).normalize()) }
    fn try_normalize(self) -> Option<Self> { Some(as_rotation(x_axis_of(self).try_normalize()?)) }
    fn fast_renormalize(self) -> Self { as_rotation(x_axis_of(self) * unit_factor(self.length_squared())) }
    fn is_near_identity(self) -> bool { (self.sin.abs() < 4.9692047e-5) & (self.cos > 0.0) }

    fn inverse(self) -> Self { Self { sin: -self.sin, ..self } }
    fn angle_to(self, end: Self) -> f32 { (end * self.inverse()).as_radians() }
    fn slerp(self, end: Self, share: f32) -> Self { self * Self::radians(self.angle_to(end) * share) }
    fn nlerp(self, end: Self, share: f32) -> Self {
        as_rotation(vec2(self.cos.lerp(end.cos, share), self.sin.lerp(end.sin, share))).try_normalize().unwrap_or(self)
    }

    fn mul(self, vector: Vec2) -> Vec2 { x_axis_of(self).rotate(vector) }
    fn mul(self, first: Self) -> Self { as_rotation(self * x_axis_of(first)) }
    fn mul_assign(&mut self, first: Self) { *self = *self * first; }
}

#[each(name Answer: length f32, length_squared f32, length_recip f32, is_finite bool, is_nan bool, is_normalized bool)]
impl Rot2 { fn name(self) -> Answer { x_axis_of(self).name() } }

impl Mat2 {
    fn from(rotation: Rot2) -> Self { mat2(x_axis_of(rotation), x_axis_of(rotation).perp()) }
}
