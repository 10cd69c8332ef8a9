//! What a volume does while a collider is being baked.

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use avian3d::parry::bounding_volume::{Aabb, BoundingSphere};
use avian3d::parry::mass_properties::MassProperties;
use avian3d::parry::query::{PointProjection, PointQuery, Ray, RayCast, RayIntersection};
use avian3d::parry::shape::{self, FeatureId, Shape, ShapeType, SharedShape, SupportMap, TypedShape};
use avian3d::prelude::{Collider, PhysicsPlugins, RigidBody};

use super::meshes::{await_fills, count};
use super::*;

/// A custom shape, which is a box. No thread but the one that made it can bake it while its gate is locked.
#[derive(Clone)]
struct Gated {
    inner: shape::Cuboid,
    maker: ThreadId,
    gate: Arc<Mutex<()>>,
}

impl SupportMap for Gated {
    fn local_support_point(&self, direction: Vec3) -> Vec3 {
        let _passage = (thread::current().id() != self.maker).then(|| self.gate.lock());
        self.inner.local_support_point(direction)
    }
}

impl RayCast for Gated {
    fn cast_local_ray_and_get_normal(&self, ray: &Ray, reach: f32, is_solid: bool) -> Option<RayIntersection> {
        self.inner.cast_local_ray_and_get_normal(ray, reach, is_solid)
    }
}

impl PointQuery for Gated {
    fn project_local_point(&self, point: Vec3, is_solid: bool) -> PointProjection {
        self.inner.project_local_point(point, is_solid)
    }

    fn project_local_point_and_get_feature(&self, point: Vec3) -> (PointProjection, FeatureId) {
        self.inner.project_local_point_and_get_feature(point)
    }
}

impl Shape for Gated {
    fn compute_local_aabb(&self) -> Aabb {
        self.inner.local_aabb()
    }

    fn compute_local_bounding_sphere(&self) -> BoundingSphere {
        self.inner.local_bounding_sphere()
    }

    fn clone_dyn(&self) -> Box<dyn Shape> {
        Box::new(self.clone())
    }

    fn scale_dyn(&self, _: Vec3, _: u32) -> Option<Box<dyn Shape>> {
        None
    }

    fn mass_properties(&self, density: f32) -> MassProperties {
        self.inner.mass_properties(density)
    }

    fn shape_type(&self) -> ShapeType {
        ShapeType::Custom
    }

    fn as_typed_shape(&self) -> TypedShape<'_> {
        TypedShape::Custom(self)
    }

    fn ccd_thickness(&self) -> f32 {
        self.inner.ccd_thickness()
    }

    fn ccd_angular_thickness(&self) -> f32 {
        self.inner.ccd_angular_thickness()
    }

    fn as_support_map(&self) -> Option<&dyn SupportMap> {
        Some(self)
    }
}

/// It is 1 thick.
fn floor(gate: &Arc<Mutex<()>>) -> impl Bundle {
    let (inner, maker) = (shape::Cuboid::new(vec3(2.0, 0.5, 1.0)), thread::current().id());
    (RigidBody::Static, Collider::from(SharedShape::new(Gated { inner, maker, gate: gate.clone() })))
}

#[test]
fn frames_go_on_and_fluid_waits_while_its_floor_is_baked() {
    for eddy in [EddyPlugin::new(Backend::Cpu), EddyPlugin::new(Backend::Cpu).deterministic()] {
        let physics = |app: &mut App| _ = app.add_plugins(PhysicsPlugins::default());
        let tank = &mut Tank::with(eddy, Fluid::new_3d(vec3(3.0, 3.0, 0.5), 0.25), physics);
        tank.spawn([0.0, 0.5, 0.0], FluidFill::new(Cuboid::from_length(1.0), WATER));
        tank.settle();
        let (before, gate) = (tank.positions(), Arc::new(Mutex::new(())));
        let locked = gate.lock();
        tank.spawn(Vec3::NEG_Y, floor(&gate));
        let stone = tank.spawn([9.0, 0.0, 0.0], (RigidBody::Dynamic, Collider::sphere(0.5)));
        tank.run(0.6);
        tank.expect_below("a falling stone's height", tank.get::<Transform>(stone).translation.y, -1.5);
        // In deterministic mode the tick bakes it.
        assert_eq!(tank.positions() == before, !tank.compute().is_deterministic());
        drop(locked);
        tank.spawn([0.0, 1.25, 0.0], FluidFill::new(Sphere::new(0.1), WATER));
        await_fills(tank);
        tank.run(0.6);
        assert!(count(tank, |it| it.y < -0.57) == 0 && count(tank, |it| it.y < -0.2) > 100);
        tank.expect_errors(&[]);
    }
}

#[test]
fn a_first_fill_and_an_emitter_wait_for_the_level() {
    let physics = |app: &mut App| _ = app.add_plugins(PhysicsPlugins::default());
    let tank = &mut Tank::new(Backend::Cpu, Fluid::new_3d(vec3(3.0, 3.0, 0.5), 0.25), physics);
    let gate = Arc::new(Mutex::new(()));
    let locked = gate.lock();
    tank.spawn(Vec3::NEG_Y, floor(&gate));
    tank.spawn([1.0, 0.0, 0.0], (RigidBody::Static, Collider::cuboid(1.0, 9.0, 9.0)));
    tank.pour(WATER, 1.5);
    tank.spawn([-1.0, 1.0, 0.0], FluidEmitter::new(Sphere::new(0.2), WATER, 0.01));
    assert_eq!(tank.warnings(2.5), [""; 0]);
    let (warnings, expected) = (tank.warnings(1.0), format!("entity {} is paused until its colliders", tank.fluid));
    assert!(matches!(&warnings[..], [only] if only.contains(&expected)), "{warnings:?}");
    assert!(tank.positions().is_empty());
    drop(locked);
    await_fills(tank);
    // The box that was ready at once has not been forgotten meanwhile.
    tank.expect_near("the fill", tank.state().amount(), 0.5, 0.01);
    tank.expect_errors(&[]);
}
