//! What one volume remembers of colliders and bodies from tick to tick, in its own frame.

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
use bevy_eddy::Decompose;

use crate::FluidBody;
use crate::path::{Pace, Resumption};
use crate::solver::{Body, Extent, Wrench};
use crate::staging::Level;
use crate::tracks::Tracks;

/// The weight of the newest tick in the estimate of a body's load. More would let a light body on the ground rattle.
const NEWEST_LOAD: f32 = 0.3;
/// An inverse mass or moment up to this counts as none.
const IMMOVABLE: f32 = 1e-18;

#[derive(Default)]
pub(crate) struct Coupling {
    /// The number of the run of the fixed schedules that was its last tick.
    run: Option<u64>,
    pub drift: Drift,
    pub tracks: Tracks,
    pub level: Level,
    pub ledgers: EntityHashMap<Ledger>,
}

impl Coupling {
    /// Notes that this run of the fixed schedules is a tick.
    pub fn resume(&mut self, run: u64) -> Option<Resumption> {
        match self.run.replace(run) {
            None => Some(Resumption::Restore),
            Some(last) => (last + 1 != run).then_some(Resumption::Pause),
        }
    }
}

/// How the volume moves through the world.
#[derive(Default)]
pub(crate) struct Drift {
    place: Option<Isometry3d>,
    /// Its last move, and the last one that was no jump.
    last: Wrench,
    velocity: Wrench,
    /// The fluid's top speed in the last tick.
    top_speed: f32,
}

impl Drift {
    /// Goes to `place` in a tick. What has moved it during a break says nothing of its velocity.
    pub fn follow(&mut self, place: Isometry3d, extent: Extent, pace: Pace) -> View {
        self.top_speed = pace.top_stride / pace.simulated;
        if pace.resumption == Some(Resumption::Pause) {
            self.place = Some(place);
            return self.view(place, extent);
        }
        self.wait(place, extent, pace.tick)
    }

    /// Goes to `place` in `time`. It can have any velocity, so only a sudden change of over the top speed is a jump.
    pub fn wait(&mut self, place: Isometry3d, extent: Extent, time: f32) -> View {
        let now = motion(self.place.replace(place).unwrap_or(place), place, time);
        let (earlier, reach) = ([std::mem::replace(&mut self.last, now), self.velocity], 2.0 * extent.half.length());
        if earlier.into_iter().any(|earlier| (now - earlier).fastest_within(reach) < self.top_speed) {
            self.velocity = now;
        }
        self.view(place, extent)
    }

    fn view(&self, place: Isometry3d, extent: Extent) -> View {
        let turn = place.rotation.inverse();
        View { turn, drift: self.velocity.turned(turn), extent }
    }
}

/// How a volume sees the world's bodies.
#[derive(Clone, Copy)]
pub(crate) struct View {
    /// From the world's axes to its own.
    turn: Quat,
    /// The velocity of its origin, along its own axes.
    drift: Wrench,
    extent: Extent,
}

impl View {
    /// The row of a body whose entity is at `place` in the volume, with no load.
    pub fn row_of(self, body: &FluidBody, place: Isometry3d) -> Body {
        let velocity = Wrench { linear: body.velocity, angular: body.angular_velocity };
        let pivot = self.extent.flatten(place * body.center_of_mass);
        let velocity = in_plane(velocity.turned(self.turn) - self.drift.at(pivot), self.extent);
        let axes = Mat3::from_quat(place.rotation);
        let mut inverse_inertia = axes * body.inverse_inertia * axes.transpose();
        if self.extent.is_flat() {
            inverse_inertia = Mat3::from_diagonal(Vec3::Z * inverse_inertia.z_axis.z);
        }
        Body { inverse_mass: body.inverse_mass, inverse_inertia, ..Body::kinematic(pivot, velocity) }
    }

    /// The force of gravity on a body. `gravity` is the fluid's, along the volume's axes.
    pub fn weight_of(self, body: &FluidBody, gravity: Vec3) -> Wrench {
        let like_fluid = if body.inverse_mass > IMMOVABLE { gravity / body.inverse_mass } else { Vec3::ZERO };
        let linear = body.weight.map_or(like_fluid, |weight| self.extent.flatten(self.turn * weight));
        Wrench { linear, angular: Vec3::ZERO }
    }
}

/// The impulse that changes a body's velocity by `change`, along the axes on which any does.
fn impulse_for(body: &Body, change: Wrench) -> Wrench {
    Wrench {
        linear: if body.inverse_mass > IMMOVABLE { change.linear / body.inverse_mass } else { Vec3::ZERO },
        angular: invert(body.inverse_inertia) * change.angular,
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
    /// The force of all but this fluid, of late.
    load: Wrench,
    /// Whether the last report had an impulse for it.
    pub is_wet: bool,
    hold: Option<Hold>,
}

/// A body in a paused fluid.
struct Hold {
    /// As it was when the pause began.
    before: Body,
    /// Where it was last, and the force of all but the fluid.
    place: Isometry3d,
    load: Wrench,
}

impl Ledger {
    /// Until the body's motion shows more, its `weight` is all that is known to act on it.
    pub fn new(since: u64, weight: Wrench) -> Self {
        Self { since, load: weight, ..default() }
    }

    pub fn is_settled(&self) -> bool {
        self.pending == 0
    }

    /// Completes the body's row for a tick, which has the number `row`.
    pub fn send(&mut self, row: i32, body: Body, extent: Extent, tick: f32) -> Body {
        if let Some(Hold { before, .. }) = self.hold.take() {
            // A body that the pause has stopped goes on as it was, unless the game has put it somewhere else.
            let [was, is] = [before, body].map(|it| it.velocity.fastest_within(extent.cell));
            if is < 0.5 * was && body.pivot.distance(before.pivot) < extent.cell + was * tick {
                self.unpaid += impulse_for(&body, before.velocity - body.velocity);
            }
            self.expected = None;
        }
        // Gravity, contacts and joints show in how the velocity differs from what was expected. So would a new mass.
        if let Some((expected, (_, sent))) = self.expected.zip(self.sent)
            && (body.inverse_mass - sent.inverse_mass).abs() <= 0.1 * sent.inverse_mass
            && (body.inverse_mass > IMMOVABLE || body.inverse_inertia != Mat3::ZERO)
        {
            self.load += (impulse_for(&body, body.velocity - expected) * tick.recip() - self.load) * NEWEST_LOAD;
        }
        let (earlier, arrived) = (self.sent.map(|(row, _)| row), std::mem::take(&mut self.arrived));
        let sent = Body { load: self.load, earlier, arrived, unpaid: self.unpaid, ..body };
        self.sent = Some((row, sent));
        sent
    }

    /// The impulse that keeps the body still for a `tick` of a pause. Its entity is at `place`.
    pub fn hold(&mut self, body: Body, place: Isometry3d, tick: f32) -> Wrench {
        let hold = self.hold.get_or_insert(Hold { before: body, place, load: self.load });
        let momentum = impulse_for(&body, body.velocity);
        // If it has moved then its physics runs, and its momentum is from a load that was not foreseen.
        if std::mem::replace(&mut hold.place, place) != place {
            hold.load += momentum * (NEWEST_LOAD / tick);
        }
        (hold.load * tick + momentum) * -1.0
    }

    /// Notes that a report is on its way.
    pub fn expect(&mut self) {
        self.pending += 1;
    }

    pub fn receive(&mut self, report: u64, impulse: Wrench) {
        if report >= self.since {
            // The later impulses are, the less one of them may change what is foreseen.
            self.usual += (impulse - self.usual) * (2.0 + 2.0 * self.pending as f32).recip();
            (self.pending, self.is_wet) = (self.pending - 1, impulse != default());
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
