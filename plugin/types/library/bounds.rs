// The bounding volumes.

#[each(Aabb Ball Vector bounding_ball:
    Aabb2d BoundingCircle Vec2 bounding_circle, Aabb3d BoundingSphere Vec3A bounding_sphere
)]
impl Aabb {
    fn new<C, H>(center: C, reach: H) -> Self {
        let (center, reach) = (Vector::from(center), Vector::from(reach));
        Self { min: center - reach, max: center + reach }
    }
    fn bounding_ball(&self) -> Ball { Ball::new(self.center(), self.min.distance(self.max) * 0.5) }
    fn closest_point<V>(&self, point: V) -> Vector { Vector::from(point).clamp(self.min, self.max) }
}

impl Aabb3d {
    fn from_min_max<A, B>(min: A, max: B) -> Self { Self { min: Vec3A::from(min), max: Vec3A::from(max) } }
}

#[each(Ball Shape shape Vector Aabb aabb:
    BoundingCircle Circle circle Vec2 Aabb2d aabb_2d, BoundingSphere Sphere sphere Vec3A Aabb3d aabb_3d
)]
impl Ball {
    fn new<V>(center: V, radius: f32) -> Self { Self { center: Vector::from(center), shape: Shape { radius } } }
    fn radius(&self) -> f32 { self.shape.radius }
    fn aabb(&self) -> Aabb { Aabb::new(self.center, Vector::splat(self.radius())) }
}

impl BoundingCircle {
    fn closest_point(&self, point: Vec2) -> Vec2 { self.center + self.circle.closest_point(point - self.center) }
}

impl BoundingSphere {
    // For a point outside, Bevy 0.19 goes from the centre along `point`, and not along the offset to it. So does this.
    fn closest_point<V>(&self, point: V) -> Vec3A {
        let point = Vec3A::from(point);
        let squared = point.distance_squared(self.center);
        if squared <= self.radius().squared() { point } else { self.center + point / squared.sqrt() * self.radius() }
    }
}

#[each(Aabb Vector: Aabb2d Vec2, Aabb3d Vec3A)]
impl BoundingVolume for Aabb {
    fn center(&self) -> Vector { (self.min + self.max) * 0.5 }
    fn half_size(&self) -> Vector { (self.max - self.min) * 0.5 }
    fn contains(&self, inner: &Self) -> bool { (self.min.cmple(inner.min) & self.max.cmpge(inner.max)).all() }
    fn merge(&self, other: &Self) -> Self { Self { min: self.min.min(other.min), max: self.max.max(other.max) } }
    fn grow<V>(&self, margin: V) -> Self { Self { min: self.min - Vector::from(margin), max: self.max + Vector::from(margin) } }
    fn shrink<V>(&self, margin: V) -> Self { self.grow(-Vector::from(margin)) }
    fn scale_around_center<V>(&self, scale: V) -> Self { Self::new(self.center(), self.half_size() * Vector::from(scale)) }
    fn translated_by<V>(self, offset: V) -> Self { Self { min: self.min + Vector::from(offset), max: self.max + Vector::from(offset) } }
}

#[each(Ball Vector: BoundingCircle Vec2, BoundingSphere Vec3A)]
impl BoundingVolume for Ball {
    fn center(&self) -> Vector { self.center }
    fn half_size(&self) -> f32 { self.radius() }
    fn contains(&self, inner: &Self) -> bool {
        let room = self.radius() - inner.radius();
        self.center.distance_squared(inner.center) <= room * room.abs()
    }
    fn merge(&self, other: &Self) -> Self {
        let (apart, own, its) = (self.center.distance(other.center), self.radius(), other.radius());
        if own >= apart + its {
            *self
        } else if its >= apart + own {
            *other
        } else {
            let shift = (other.center - self.center) / apart * (its - own);
            Self::new((self.center + other.center + shift) * 0.5, (apart + own + its) * 0.5)
        }
    }
    fn grow(&self, margin: f32) -> Self { Self::new(self.center, self.radius() + margin) }
    fn shrink(&self, margin: f32) -> Self { self.grow(-margin) }
    fn scale_around_center(&self, scale: f32) -> Self { Self::new(self.center, self.radius() * scale) }
    fn translated_by<V>(self, offset: V) -> Self { Self { center: self.center + Vector::from(offset), ..self } }
}

impl BoundingVolume for Aabb2d {
    fn visible_area(&self) -> f32 { (self.max - self.min).max(default()).element_product() }
    fn rotated_by(self, turn: Rot2) -> Self { Self::new(turn * self.center(), Mat2::from(turn).abs() * self.half_size()) }
}

impl BoundingVolume for Aabb3d {
    fn visible_area(&self) -> f32 { let size = (self.max - self.min).max(default()); size.dot(size.yzx()) }
    fn rotated_by(self, turn: Quat) -> Self {
        let matrix = Mat3::from_quat(turn);
        Self::new(matrix * self.center(), matrix.abs() * self.half_size())
    }
}

#[each(Ball Rotation FACTOR: BoundingCircle Rot2 3.1415927, BoundingSphere Quat 6.2831855)]
impl BoundingVolume for Ball {
    fn visible_area(&self) -> f32 { self.radius().squared() * FACTOR }
    fn rotated_by(self, turn: Rotation) -> Self { Self { center: turn * self.center, ..self } }
}

#[each(Volume: Aabb2d, BoundingCircle)]
impl BoundingVolume for Volume {
    fn rotated_by(self, angle: f32) -> Self { self.rotated_by(Rot2::radians(angle)) }
}

#[each(Volume: Aabb2d, BoundingCircle, Aabb3d, BoundingSphere)]
impl BoundingVolume for Volume {
    fn translate_by<V>(&mut self, offset: V) { *self = self.translated_by(offset); }
}

#[each(Volume Rotation: Aabb2d Rot2, Aabb2d f32, BoundingCircle Rot2, BoundingCircle f32, Aabb3d Quat, BoundingSphere Quat)]
impl BoundingVolume for Volume {
    fn rotate_by(&mut self, turn: Rotation) { *self = self.rotated_by(turn); }
    fn transformed_by<V>(self, offset: V, turn: Rotation) -> Self { self.rotated_by(turn).translated_by(offset) }
    fn transform_by<V>(&mut self, offset: V, turn: Rotation) { *self = self.transformed_by(offset, turn); }
}

#[each(Aabb Ball: Aabb2d BoundingCircle, Aabb3d BoundingSphere)]
impl IntersectsVolume for Aabb {
    fn intersects(&self, other: &Self) -> bool { (self.min.cmple(other.max) & other.min.cmple(self.max)).all() }
    fn intersects(&self, ball: &Ball) -> bool { ball.intersects(self) }
}

#[each(Aabb Ball: Aabb2d BoundingCircle, Aabb3d BoundingSphere)]
impl IntersectsVolume for Ball {
    fn intersects(&self, other: &Self) -> bool {
        self.center.distance_squared(other.center) <= (self.radius() + other.radius()).squared()
    }
    fn intersects(&self, aabb: &Aabb) -> bool {
        aabb.closest_point(self.center).distance_squared(self.center) <= self.radius().squared()
    }
}
