// `Rect`, and the circles, spheres and planes that bounding volumes and rays use.

// A rectangle that has no area along an axis where `min` is beyond `max`.
fn collapsed(min: Vec2, max: Vec2) -> Rect { Rect { min: min.min(max), max } }

impl Rect {
    fn new(x0: f32, y0: f32, x1: f32, y1: f32) -> Self { Self::from_corners(vec2(x0, y0), vec2(x1, y1)) }
    fn from_corners(a: Vec2, b: Vec2) -> Self { Self { min: a.min(b), max: a.max(b) } }
    fn from_center_size(center: Vec2, size: Vec2) -> Self {
        assert!(size.cmpge(default()).all(), "Rect size must be positive");
        Self { min: center - size * 0.5, max: center + size * 0.5 }
    }
    fn from_center_half_size(center: Vec2, reach: Vec2) -> Self {
        assert!(reach.cmpge(default()).all(), "Rect half_size must be positive");
        Self { min: center - reach, max: center + reach }
    }

    fn size(&self) -> Vec2 { self.max - self.min }
    fn half_size(&self) -> Vec2 { self.size() * 0.5 }
    fn center(&self) -> Vec2 { (self.min + self.max) * 0.5 }
    fn width(&self) -> f32 { self.size().x }
    fn height(&self) -> f32 { self.size().y }
    fn area(&self) -> f32 { self.size().element_product() }
    fn is_empty(&self) -> bool { self.min.cmpge(self.max).any() }
    fn contains(&self, point: Vec2) -> bool { (point.cmpge(self.min) & point.cmple(self.max)).all() }

    fn translate(&self, offset: Vec2) -> Self { Self { min: self.min + offset, max: self.max + offset } }
    fn union(&self, other: Self) -> Self { Self { min: self.min.min(other.min), max: self.max.max(other.max) } }
    fn union_point(&self, point: Vec2) -> Self { self.union(Self { min: point, max: point }) }
    fn intersect(&self, other: Self) -> Self { collapsed(self.min.max(other.min), self.max.min(other.max)) }
    fn inflate(&self, margin: f32) -> Self { collapsed(self.min - margin, self.max + margin) }
    fn normalize(&self, frame: Self) -> Self {
        Self { min: (self.min - frame.min) / frame.size(), max: (self.max - frame.min) / frame.size() }
    }
}

#[each(Ball Vector: Circle Vec2, Sphere Vec3)]
impl Ball {
    fn new(radius: f32) -> Self { Self { radius } }
    fn diameter(&self) -> f32 { self.radius * 2.0 }
    fn closest_point(&self, point: Vector) -> Vector {
        if point.length_squared() <= self.radius.squared() { point } else { point / point.length() * self.radius }
    }
}

#[each(Plane: Plane2d, InfinitePlane3d)]
impl Plane {
    fn new<N>(normal: N) -> Self {
        let Some(normal) = has_direction(normal) else { panic!("normal must be nonzero and finite") };
        Self { normal }
    }
}
