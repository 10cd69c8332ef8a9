// Rays, and the casts of rays and of bounding volumes.

#[each(Ray Vector Dir Plane: Ray2d Vec2 Dir2 Plane2d, Ray3d Vec3 Dir3 InfinitePlane3d)]
impl Ray {
    fn new(origin: Vector, direction: Dir) -> Self { Self { origin, direction } }
    fn get_point(&self, distance: f32) -> Vector { self.origin + self.direction * distance }
    fn intersect_plane(&self, anchor: Vector, plane: Plane) -> Option<f32> {
        let (approach, epsilon) = (self.direction.dot(*plane.normal), 1.1920929e-7);
        let distance = plane.normal.dot(anchor - self.origin) / approach;
        (approach.abs() > epsilon && distance > epsilon).then_some(distance)
    }
    fn plane_intersection_point(&self, anchor: Vector, plane: Plane) -> Option<Vector> {
        Some(self.get_point(self.intersect_plane(anchor, plane)?))
    }
}

// Where a ray enters a box, by the slab method. `slowness` is the reciprocal of `direction`.
fn enters_box<const N: usize, Aabb>(
    origin: GlamVec<f32, N>,
    direction: GlamVec<f32, N>,
    slowness: GlamVec<f32, N>,
    limit: f32,
    aabb: &Aabb,
) -> Option<f32> {
    let (mut enters, mut leaves) = (0.0_f32, limit);
    for i in 0..N {
        let (low, high) = ((aabb.min[i] - origin[i]) * slowness[i], (aabb.max[i] - origin[i]) * slowness[i]);
        let rises = direction[i].is_sign_positive();
        enters = enters.max(if rises { low } else { high });
        leaves = leaves.min(if rises { high } else { low });
    }
    (enters <= leaves).then_some(enters)
}

// Where a ray enters a ball. It comes nearest to the centre after the distance `ahead`, and `miss` is the square of how near.
fn enters_ball(ahead: f32, miss: f32, radius: f32, limit: f32) -> Option<f32> {
    let half_chord_squared = radius.squared() - miss;
    let enters = ahead - half_chord_squared.sqrt();
    let is_behind = ahead * ahead.abs() < -half_chord_squared;
    (!(half_chord_squared < 0.0 || is_behind || enters > limit)).then_some(enters.max(0.0))
}

impl RayCast2d {
    fn new(origin: Vec2, direction: Dir2, max: f32) -> Self {
        Self { ray: Ray2d { origin, direction }, max, direction_recip: direction.recip() }
    }
    fn aabb_intersection_at(&self, aabb: &Aabb2d) -> Option<f32> {
        enters_box(self.ray.origin, *self.ray.direction, self.direction_recip, self.max, aabb)
    }
    fn circle_intersection_at(&self, circle: &BoundingCircle) -> Option<f32> {
        let (to_center, direction) = (circle.center - self.ray.origin, self.ray.direction);
        enters_ball(direction.dot(to_center), direction.perp_dot(to_center).squared(), circle.radius(), self.max)
    }
}

impl RayCast3d {
    fn new<V, D>(origin: V, direction: D, max: f32) -> Self {
        let direction = Dir3A::from(direction);
        Self { origin: Vec3A::from(origin), direction, max, direction_recip: direction.recip() }
    }
    fn aabb_intersection_at(&self, aabb: &Aabb3d) -> Option<f32> {
        enters_box(self.origin, *self.direction, self.direction_recip, self.max, aabb)
    }
    fn sphere_intersection_at(&self, sphere: &BoundingSphere) -> Option<f32> {
        let to_center = sphere.center - self.origin;
        let ahead = self.direction.dot(to_center);
        enters_ball(ahead, to_center.distance_squared(self.direction * ahead), sphere.radius(), self.max)
    }
}

#[each(Cast Ray Vector: RayCast2d Ray2d Vec2, RayCast3d Ray3d Vec3A)]
impl Cast {
    fn from_ray(ray: Ray, max: f32) -> Self { Self::new(ray.origin, ray.direction, max) }
    fn direction_recip(&self) -> Vector { self.direction_recip }
}

#[each(Cast RayCast Ray Volume volume:
    AabbCast2d RayCast2d Ray2d Aabb2d aabb, BoundingCircleCast RayCast2d Ray2d BoundingCircle circle,
    AabbCast3d RayCast3d Ray3d Aabb3d aabb, BoundingSphereCast RayCast3d Ray3d BoundingSphere sphere
)]
impl Cast {
    fn new<V, D>(volume: Volume, origin: V, direction: D, max: f32) -> Self { Self { ray: RayCast::new(origin, direction, max), volume } }
    fn from_ray(volume: Volume, ray: Ray, max: f32) -> Self { Self { ray: RayCast::from_ray(ray, max), volume } }
}

// A moving volume meets another where its ray meets their Minkowski difference.
#[each(Cast Aabb: AabbCast2d Aabb2d, AabbCast3d Aabb3d)]
impl Cast {
    fn aabb_collision_at(&self, other: Aabb) -> Option<f32> {
        self.ray.aabb_intersection_at(&Aabb { min: other.min - self.aabb.max, max: other.max - self.aabb.min })
    }
}

#[each(Cast Ball ball collision_at intersection_at:
    BoundingCircleCast BoundingCircle circle circle_collision_at circle_intersection_at,
    BoundingSphereCast BoundingSphere sphere sphere_collision_at sphere_intersection_at
)]
impl Cast {
    fn collision_at(&self, other: Ball) -> Option<f32> {
        self.ray.intersection_at(&other.translated_by(-self.ball.center).grow(self.ball.radius()))
    }
}

#[each(Cast Volume meets_at:
    RayCast2d Aabb2d aabb_intersection_at, RayCast2d BoundingCircle circle_intersection_at,
    RayCast3d Aabb3d aabb_intersection_at, RayCast3d BoundingSphere sphere_intersection_at
)]
impl IntersectsVolume for Cast {
    fn intersects(&self, volume: &Volume) -> bool { self.meets_at(volume).is_some() }
}

#[each(Cast Volume meets_at:
    AabbCast2d Aabb2d aabb_collision_at, BoundingCircleCast BoundingCircle circle_collision_at,
    AabbCast3d Aabb3d aabb_collision_at, BoundingSphereCast BoundingSphere sphere_collision_at
)]
impl IntersectsVolume for Cast {
    fn intersects(&self, volume: &Volume) -> bool { self.meets_at(*volume).is_some() }
}
