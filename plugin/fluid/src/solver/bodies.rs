//! The rigid bodies that carry colliders, which move with each substep.
//!
//! A body that answered to the fluid only once a tick, and on a GPU some ticks late, would shake itself apart
//! unless it were much heavier than the water around it. So the device moves a copy of it, and the game's own
//! body gets the sum of what that copy took.

use std::ops::{Add, AddAssign, Mul, Sub};

use bevy::prelude::*;
use bevy_eddy::prelude::*;
use bevy_eddy::{Error, Readback};

use super::bins::Bins;
use super::scene::upload;
use super::{Scene, Substeps};
use crate::shape::Region;

/// A linear part and an angular one: of an impulse, of a force or of a velocity.
#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Wrench {
    pub linear: Vec3,
    pub angular: Vec3,
}

#[func]
impl Add for Wrench {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { linear: self.linear + other.linear, angular: self.angular + other.angular }
    }
}

#[func]
impl AddAssign for Wrench {
    fn add_assign(&mut self, other: Self) {
        self.linear += other.linear;
        self.angular += other.angular;
    }
}

#[func]
impl Mul<f32> for Wrench {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self { linear: self.linear * factor, angular: self.angular * factor }
    }
}

#[func]
impl Sub for Wrench {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Wrench {
    /// The same velocity, as that of a point this far away.
    pub fn at(self, arm: Vec3) -> Self {
        Self { linear: self.linear + self.angular.cross(arm), ..self }
    }

    /// The most speed that this velocity can give a point that is at most this far away.
    pub fn fastest_within(self, reach: f32) -> f32 {
        self.linear.length() + self.angular.length() * reach
    }

    pub fn turned(self, rotation: Quat) -> Self {
        Self { linear: rotation * self.linear, angular: rotation * self.angular }
    }
}

#[derive(Element, Clone, Copy, PartialEq)]
pub(crate) struct Collider {
    pub region: Region,
    pub friction: f32,
    /// Its body's centre of mass, its velocity there, and the part of that which is not the body's.
    pub pivot: Vec3,
    pub velocity: Wrench,
    pub own: Wrench,
}

#[derive(Element, Clone, Copy)]
pub(crate) struct Body {
    /// The rows of its colliders.
    pub first: i32,
    pub end: i32,
    pub pivot: Vec3,
    pub velocity: Wrench,
    /// The force of all but this fluid.
    pub load: Wrench,
    pub inverse_mass: f32,
    pub inverse_inertia: Mat3,
    /// Its row in the last tick.
    pub earlier: Option<i32>,
    /// The impulse that has reached the host since the last tick began, and all that has and is not in `velocity`.
    pub arrived: Wrench,
    pub unpaid: Wrench,
    /// The impulse that it has taken and that has not reached the host.
    pub in_flight: Wrench,
}

impl Body {
    /// One that keeps its velocity, whatever the fluid does.
    pub fn kinematic(pivot: Vec3, velocity: Wrench) -> Self {
        let [load, arrived, unpaid, in_flight] = default();
        let (inverse_mass, inverse_inertia, earlier) = (0.0, Mat3::ZERO, None);
        Self {
            first: 0,
            end: 0,
            pivot,
            velocity,
            load,
            inverse_mass,
            inverse_inertia,
            earlier,
            arrived,
            unpaid,
            in_flight,
        }
    }
}

#[func]
impl Body {
    pub fn answer_to(&self, impulse: Wrench) -> Wrench {
        Wrench { linear: self.inverse_mass * impulse.linear, angular: self.inverse_inertia * impulse.angular }
    }
}

/// What the nodes on a collider do to it in one substep.
#[derive(Element, Clone, Copy, Default)]
pub(super) struct Contact {
    pub impulse: Wrench,
    /// That of the nodes that it stops, and their moment around the pivot.
    pub mass: f32,
    pub inertia: f32,
}

#[derive(KernelArg)]
pub(super) struct Bodies {
    pub colliders: Field<Collider>,
    pub contacts: Field<Contact>,
    /// Each collider's sum over the tick.
    impulses: Field<Wrench>,
    now: Field<Body>,
    earlier: Field<Body>,
    /// What `colliders` is put together from, so that the host sends only those that move.
    pub still: Field<Collider>,
    moving: Field<Collider>,
    pub bins: Bins,
    /// The rows that have an impulse, so that the host reads only those.
    pushed: List<(i32, Wrench)>,
}

impl Bodies {
    pub fn new(device: &Device) -> Result<Self, Error> {
        Ok(Self {
            colliders: Field::zeros(device, 0)?,
            contacts: Field::zeros(device, 0)?,
            impulses: Field::zeros(device, 0)?,
            now: Field::zeros(device, 0)?,
            earlier: Field::zeros(device, 0)?,
            still: Field::zeros(device, 0)?,
            moving: Field::zeros(device, 0)?,
            bins: Bins::new(device)?,
            pushed: List::with_capacity(device, 0)?,
        })
    }

    pub fn set(&mut self, scene: &Scene) -> Result<(), Error> {
        std::mem::swap(&mut self.now, &mut self.earlier);
        upload(&mut self.now, &scene.bodies)?;
        upload(&mut self.moving, &scene.moving)?;
        let (mut first, device) = (self.still.len(), self.still.device().clone());
        if let Some((still, extent)) = &scene.still {
            upload(&mut self.still, still)?;
            self.bins.set(still, *extent)?;
            first = 0;
        }
        let count = self.still.len() + self.moving.len();
        if count != self.colliders.len() {
            (self.contacts, self.impulses) = (Field::zeros(&device, count)?, Field::zeros(&device, count)?);
            (self.pushed, self.colliders) = (List::with_capacity(&device, count)?, Field::zeros(&device, count)?);
            first = 0;
        }
        if first < count {
            assemble(&mut self.colliders, &self.still, &self.moving, first);
        }
        Ok(())
    }

    /// Takes the tick's impulses, in the order of their rows.
    pub fn read_impulses(&mut self) -> Readback<Vec<(i32, Wrench)>> {
        if !self.colliders.is_empty() {
            collect(&mut self.pushed, &mut self.impulses, &mut self.contacts);
        }
        self.pushed.read_async().map(|mut pushed| {
            pushed.sort_unstable_by_key(|&(row, _)| row);
            pushed
        })
    }
}

#[kernel(lazy)]
fn assemble(colliders: &mut Field<Collider>, still: &Field<Collider>, moving: &Field<Collider>, first: i32) {
    for row in par(first..colliders.len()) {
        colliders[row] = if row < still.len() { still[row] } else { moving[row - still.len()] };
    }
}

/// A collider that stands still has no body to take its contacts, so those add up over the tick.
#[kernel(lazy)]
fn collect(pushed: &mut List<(i32, Wrench)>, impulses: &mut Field<Wrench>, contacts: &mut Field<Contact>) {
    pushed.clear();
    for row in par(&impulses) {
        let impulse = std::mem::take(&mut impulses[row]) + std::mem::take(&mut contacts[row]).impulse;
        if impulse != Wrench::default() {
            pushed.push((row, impulse));
        }
    }
}

#[func]
impl Bodies {
    /// Gives each copy the velocity that its body would have if no impulse were late.
    pub fn begin_tick(&mut self, substeps: Substeps) {
        for row in par(&self.now) {
            let mut body = self.now[row];
            if let Some(earlier) = body.earlier {
                body.in_flight = self.earlier[earlier].in_flight - body.arrived;
            }
            body.velocity = limited(body.velocity + body.answer_to(body.in_flight + body.unpaid), substeps);
            for collider in body.first..body.end {
                self.colliders[collider].velocity = body.velocity + self.colliders[collider].own;
            }
            self.now[row] = body;
        }
    }

    pub fn advance(&mut self, substeps: Substeps) {
        let Self { colliders, contacts, impulses, now, .. } = self;
        for row in par(&now) {
            let mut body = now[row];
            let (mut offered, mut mass, mut inertia) = (body.load * substeps.dt, 0.0, 0.0);
            for collider in body.first..body.end {
                let contact = contacts[collider];
                (offered, mass, inertia) = (offered + contact.impulse, mass + contact.mass, inertia + contact.inertia);
            }
            // A body that is lighter than the nodes that it stops would fly off faster than they came. It gets their
            // inertia, which leaves its balance of forces as it is.
            let taken = offered * (mass * body.inverse_mass + inertia * body.inverse_inertia.trace()).max(1.0).recip();
            body.velocity = limited(body.velocity + body.answer_to(taken), substeps);
            body.pivot += body.velocity.linear * substeps.dt;
            body.in_flight += taken - body.load * substeps.dt;
            for collider in body.first..body.end {
                let contact = std::mem::take(&mut contacts[collider]);
                let excess = (offered - taken) * (contact.mass / mass.max(f32::MIN_POSITIVE));
                impulses[collider] = impulses[collider] + contact.impulse - excess;

                let Collider { region, pivot, velocity, own, .. } = &mut colliders[collider];
                *velocity = body.velocity + *own;
                let turn = Mat3::from_quat(Quat::from_scaled_axis(velocity.angular * substeps.dt));
                region.centre = body.pivot + own.linear * substeps.dt + turn * (region.centre - *pivot);
                (region.axes, *pivot) = (turn * region.axes, body.pivot);
            }
            now[row] = body;
        }
    }
}

#[func]
fn limited(velocity: Wrench, substeps: Substeps) -> Wrench {
    let (linear, angular) = (Vec3::splat(substeps.top_speed), Vec3::splat(0.5 / substeps.dt));
    Wrench { linear: velocity.linear.clamp(-linear, linear), angular: velocity.angular.clamp(-angular, angular) }
}
