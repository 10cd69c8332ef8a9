//! Copies avian's bodies, and gives the fluids' forces back, in the dimension of the enclosing module.

use bevy::prelude::*;
use bevy_eddy::Trace;

use super::avian::prelude::*;
use super::{inverse_inertia, lift, lift_angular, lower};
use crate::check::LARGEST;
use crate::colliders::MOST_INVERSE_INERTIA;
use crate::{FluidBody, FluidSystems};

/// The entity's [`FluidBody`] is a copy of avian's.
#[derive(Component)]
struct CopiedBody;

pub(super) fn add(app: &mut App) {
    // Avian has the masses of new bodies after `Prepare`.
    let between = FluidSystems.after(PhysicsSystems::Prepare).before(PhysicsSystems::StepSimulation);
    app.configure_sets(FixedPostUpdate, between).add_systems(
        FixedPostUpdate,
        (
            copy_bodies.after(PhysicsSystems::Prepare).before(FluidSystems),
            push.run_if(is_running).after(FluidSystems).before(PhysicsSystems::StepSimulation),
        ),
    );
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
