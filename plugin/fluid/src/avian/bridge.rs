//! Copies colliders and bodies from avian, and gives the fluids' forces back, in the dimension of the enclosing module.

use bevy::prelude::*;
use bevy_eddy::Trace;

use super::avian::parry::shape::TypedShape;
use super::avian::prelude::*;
use super::{inverse_inertia, lift, lift_angular, lower};
use crate::check::LARGEST;
use crate::colliders::MOST_INVERSE_INERTIA;
use crate::{FluidBody, FluidCollider, FluidShape, FluidSystems, IgnoredByFluids};

/// The entity's [`FluidCollider`] is a copy of avian's for as long as it has this half size and radius.
#[derive(Component, Clone, Copy)]
struct CopiedCollider(Vec3, f32);

/// The entity's [`FluidBody`] is a copy of avian's.
#[derive(Component)]
struct CopiedBody;

pub(crate) fn add(app: &mut App) {
    // Avian has the masses of new bodies after `Prepare`.
    let between = FluidSystems.after(PhysicsSystems::Prepare).before(PhysicsSystems::StepSimulation);
    let copy = (drop_colliders, copy_colliders, copy_bodies).chain();
    app.configure_sets(FixedPostUpdate, between).add_systems(
        FixedPostUpdate,
        (
            copy.after(PhysicsSystems::Prepare).before(FluidSystems),
            push.run_if(is_running).after(FluidSystems).before(PhysicsSystems::StepSimulation),
        ),
    );
}

type Solid = (With<Collider>, Without<Sensor>, Without<ColliderDisabled>, Without<IgnoredByFluids>);
type Original<'a> = (Entity, Ref<'a, Collider>, Option<&'a mut FluidCollider>);
type NotTheGames = Or<(Without<FluidCollider>, With<CopiedCollider>)>;

fn drop_colliders(
    mut commands: Commands,
    copies: Query<(Entity, &CopiedCollider, Option<&FluidCollider>)>,
    solid: Query<(), Solid>,
) {
    for (entity, &CopiedCollider(half, radius), copy) in &copies {
        if copy.is_none_or(|copy| !copy.shape.is_rounded(half, radius)) {
            commands.entity(entity).try_remove::<CopiedCollider>();
        } else if !solid.contains(entity) {
            commands.entity(entity).try_remove::<(CopiedCollider, FluidCollider)>();
        }
    }
}

fn copy_colliders(
    mut commands: Commands,
    mut colliders: Query<Original, (Solid, NotTheGames)>,
    fluids: Query<(), With<crate::Fluid>>,
) {
    for (entity, collider, copy) in colliders.iter_mut().filter(|(_, it, copy)| it.is_changed() || copy.is_none()) {
        match (shape_of(&collider), copy) {
            (Some(mark @ CopiedCollider(half, radius)), Some(mut copy)) => {
                copy.shape = FluidShape::rounded(half, radius);
                commands.entity(entity).try_insert(mark);
            }
            (Some(mark @ CopiedCollider(half, radius)), None) => {
                commands.entity(entity).try_insert((mark, FluidCollider::new(FluidShape::rounded(half, radius))));
            }
            (None, Some(_)) => _ = commands.entity(entity).try_remove::<(CopiedCollider, FluidCollider)>(),
            (None, None) if fluids.is_empty() => {}
            (None, None) => warn_once!(
                "fluids pass through entity {entity}, and any other whose collider is no box, ball or capsule; \
                give it a `FluidCollider` or `IgnoredByFluids`"
            ),
        }
    }
}

fn shape_of(collider: &Collider) -> Option<CopiedCollider> {
    let (half, radius) = match collider.shape().as_typed_shape() {
        TypedShape::Ball(ball) => (Vec3::ZERO, ball.radius),
        TypedShape::Cuboid(cuboid) => (lift(cuboid.half_extents), 0.0),
        TypedShape::RoundCuboid(round) => (lift(round.inner_shape.half_extents), round.border_radius),
        TypedShape::Capsule(capsule) => {
            let [a, b] = [capsule.segment.a, capsule.segment.b].map(lift);
            let is_along_an_axis = a == -b && b.cmpne(Vec3::ZERO).bitmask().count_ones() <= 1;
            is_along_an_axis.then_some((b.abs(), capsule.radius))?
        }
        _ => return None,
    };
    Some(CopiedCollider(half, radius))
}

type Masses<'a> = (&'a ComputedMass, &'a ComputedAngularInertia, &'a ComputedCenterOfMass, Option<&'a LockedAxes>);
type Motion<'a> = (&'a RigidBody, &'a Rotation, &'a LinearVelocity, &'a AngularVelocity);

fn copy_bodies(
    mut commands: Commands,
    bodies: Query<(Entity, Masses, Motion), Without<RigidBodyDisabled>>,
    mut copies: Query<(Entity, &mut FluidBody), With<CopiedBody>>,
) {
    for (entity, _) in copies.iter().filter(|&(entity, _)| !bodies.get(entity).is_ok_and(|it| it.2.0.is_dynamic())) {
        commands.entity(entity).try_remove::<(CopiedBody, FluidBody)>();
    }
    for (entity, (mass, inertia, centre, locked), (kind, rotation, linear, angular)) in &bodies {
        if !kind.is_dynamic() {
            continue;
        }
        // A speck counts as the lightest body that is allowed.
        let inverse_inertia = inverse_inertia(inertia, locked.copied().unwrap_or_default(), rotation);
        let body = FluidBody {
            inverse_mass: mass.inverse().min(LARGEST),
            inverse_inertia: inverse_inertia / (inverse_inertia.trace() / (0.5 * MOST_INVERSE_INERTIA)).max(1.0),
            center_of_mass: lift(centre.0),
            velocity: lift(linear.0),
            angular_velocity: lift_angular(angular.0),
            force: Vec3::ZERO,
            torque: Vec3::ZERO,
        };
        match copies.get_mut(entity) {
            Ok((_, mut copy)) => *copy = body,
            Err(_) => _ = commands.entity(entity).try_insert((CopiedBody, body)),
        }
    }
}

/// Only a step clears forces, so in a pause they would pile up.
fn is_running(time: Option<Res<Time<Physics>>>) -> bool {
    time.is_some_and(|time| !time.is_paused())
}

/// As a force, so that avian spreads it over its substeps as it does gravity.
fn push(mut bodies: Query<(Forces, &FluidBody), With<CopiedBody>>) {
    for (mut forces, body) in &mut bodies {
        let (force, torque) = lower(body.force, body.torque);
        forces.apply_force(force);
        forces.apply_torque(torque);
    }
}
