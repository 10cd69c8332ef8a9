//! What one volume remembers of colliders and bodies from tick to tick, in its own frame.

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
use bevy_eddy::Decompose;

use crate::FluidBody;
use crate::solver::{Body, Extent, Wrench};

/// The weight of the newest tick in the estimate of a body's load. More would let a light body on the ground rattle.
const NEWEST_LOAD: f32 = 0.3;
/// An inverse mass or moment up to this counts as none.
const IMMOVABLE: f32 = 1e-18;

#[derive(Default)]
pub(crate) struct Coupling {
    pub drift: Drift,
    /// Each collider's body, and where it was on that, or else in the volume.
    pub places: EntityHashMap<(Option<Entity>, Isometry3d)>,
    pub ledgers: EntityHashMap<Ledger>,
}

/// How the volume moves through the world.
#[derive(Default)]
pub(crate) struct Drift {
    place: Option<Isometry3d>,
    /// Its last move, and the last one that was no jump.
    last: Wrench,
    velocity: Wrench,
}

impl Drift {
    /// Its velocity, now that it is at `place`. It can have any, so only a sudden change of over `top_speed` is a jump.
    pub fn follow(&mut self, place: Isometry3d, time: f32, reach: f32, top_speed: f32) -> Wrench {
        let now = motion(self.place.replace(place).unwrap_or(place), place, time);
        let earlier = [std::mem::replace(&mut self.last, now), self.velocity];
        if earlier.into_iter().any(|earlier| (now - earlier).fastest_within(reach) < top_speed) {
            self.velocity = now;
        }
        self.velocity
    }
}

/// The velocity that goes from one place to another in `time`.
pub(crate) fn motion(from: Isometry3d, to: Isometry3d, time: f32) -> Wrench {
    // A rotation times its own inverse is not exactly none.
    let turn = if from.rotation == to.rotation { Quat::IDENTITY } else { to.rotation * from.rotation.inverse() };
    let turn = (if turn.w < 0.0 { -turn } else { turn }).to_scaled_axis();
    Wrench { linear: (to.translation - from.translation).into(), angular: turn } * time.recip()
}

pub(crate) fn in_plane(Wrench { linear, angular }: Wrench, extent: Extent) -> Wrench {
    Wrench { linear: extent.flatten(linear), angular: if extent.is_flat() { angular * Vec3::Z } else { angular } }
}

/// The inverse of a symmetric matrix, along the axes on which it has one.
fn invert(matrix: Mat3) -> Mat3 {
    let (values, axes) = matrix.symmetric_eigen();
    let inverses = Vec3::select(values.cmpgt(Vec3::splat(IMMOVABLE.max(1e-5 * values.x))), values.recip(), Vec3::ZERO);
    axes.mul_diagonal_scale(inverses) * axes.transpose()
}

/// The impulse between a volume and a body.
#[derive(Default)]
pub(crate) struct Ledger {
    /// The number of the first report that it is in.
    since: u64,
    /// The reports of ticks in which it could be touched, that have not come.
    pending: u32,
    /// Its last row on the device, as that began its tick.
    sent: Option<(i32, Body)>,
    /// What has come since then.
    arrived: Wrench,
    /// What has come, less what the body has been given. It is negative for what has been foreseen.
    unpaid: Wrench,
    /// What comes in a tick, of late.
    usual: Wrench,
    /// The velocity that the body would have now, had nothing but this fluid acted on it.
    expected: Option<Wrench>,
}

impl Ledger {
    pub fn new(since: u64) -> Self {
        Self { since, ..default() }
    }

    pub fn is_settled(&self) -> bool {
        self.pending == 0
    }

    /// The body's row for a tick. `place` is its entity's, `frame` is the volume's rotation, and `drift` is
    /// the velocity of the volume's origin, along its own axes.
    pub fn send(
        &mut self,
        row: i32,
        body: &FluidBody,
        place: Isometry3d,
        (frame, drift): (Quat, Wrench),
        extent: Extent,
        tick: f32,
    ) -> Body {
        let velocity = Wrench { linear: body.velocity, angular: body.angular_velocity };
        let pivot = extent.flatten(place * body.center_of_mass);
        let velocity = in_plane(velocity.turned(frame.inverse()) - drift.at(pivot), extent);
        let axes = Mat3::from_quat(place.rotation);
        let mut inverse_inertia = axes * body.inverse_inertia * axes.transpose();
        if extent.is_flat() {
            inverse_inertia = Mat3::from_diagonal(Vec3::Z * inverse_inertia.z_axis.z);
        }
        // Gravity, contacts and joints show in how the velocity differs from what was expected.
        let surprise = self.expected.map_or(default(), |expected| velocity - expected);
        let newest = Wrench {
            linear: if body.inverse_mass > IMMOVABLE { surprise.linear / body.inverse_mass } else { Vec3::ZERO },
            angular: invert(inverse_inertia) * surprise.angular,
        };
        let earlier = self.sent.map_or(default(), |(_, sent)| sent.load);
        let sent = Body {
            load: earlier + (newest * tick.recip() - earlier) * NEWEST_LOAD,
            inverse_mass: body.inverse_mass,
            inverse_inertia,
            earlier: self.sent.map(|(row, _)| row),
            arrived: std::mem::take(&mut self.arrived),
            unpaid: self.unpaid,
            ..Body::kinematic(pivot, velocity)
        };
        self.sent = Some((row, sent));
        sent
    }

    /// Notes that a report is on its way.
    pub fn expect(&mut self) {
        self.pending += 1;
    }

    pub fn receive(&mut self, report: u64, impulse: Wrench) {
        if report >= self.since {
            // The later impulses are, the less one of them may change what is foreseen.
            self.usual += (impulse - self.usual) * (2.0 + 2.0 * self.pending as f32).recip();
            self.pending -= 1;
            self.arrived += impulse;
            self.unpaid += impulse;
        }
    }

    /// The impulse to give the body in this tick: what has come, and the usual for each tick that has not.
    pub fn pay(&mut self) -> Wrench {
        let payment = self.unpaid + self.usual * self.pending as f32;
        self.unpaid = self.unpaid - payment;
        self.expected = self.sent.map(|(_, sent)| sent.velocity + sent.answer_to(payment));
        payment
    }
}
