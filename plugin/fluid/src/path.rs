//! How the fluid's copy of a collider follows the game's.
//!
//! A collider that is moved in every tick is followed exactly. One that is moved once a frame, or in bursts, would
//! strike the fluid in one tick and stand still in the next. So its copy takes as long over each move as the game
//! did, and is behind by that time.

use bevy::prelude::*;
use bevy_eddy::prelude::*;

use crate::coupling::motion;
use crate::shape::Pose;
use crate::solver::Wrench;

/// Moves that are more seconds apart than this are not one motion. Bevy's frames are at most a quarter of a second.
const LONGEST_GAP: f32 = 0.26;
/// After this many seconds with no move, a collider counts as part of the level.
const SETTLING: f32 = 5.0;
/// The share of a move's time by which a copy that has fallen behind makes up for it.
const CATCHING_UP: f32 = 0.125;
/// The share of the fluid's top speed up to which a start from rest is not sudden.
pub(crate) const GENTLE: f32 = 0.25;
/// The most ticks over which a sudden start is spread.
const LONGEST_START: f32 = 4.0;

#[derive(Clone, Copy)]
pub(crate) struct Path {
    /// Where the copy is, and where the game's collider is.
    place: Isometry3d,
    pub goal: Pose,
    /// The seconds that the copy has for the rest of the way.
    left: f32,
    /// The seconds since the last move, and between that one and the one before it.
    idle: f32,
    gap: f32,
    /// How far the last move took any point of the collider.
    stride: f32,
}

/// A [`Path`] in a snapshot.
#[derive(Element, Clone, Copy)]
pub(crate) struct PathRecord {
    place: (Vec3, Quat),
    goal: (Vec3, Quat),
    scale: Vec3,
    left: f32,
    idle: f32,
    gap: f32,
    stride: f32,
}

impl From<Path> for PathRecord {
    fn from(Path { place, goal, left, idle, gap, stride }: Path) -> Self {
        let [place, goal_place] = [place, goal.place].map(|it| (it.translation.into(), it.rotation));
        Self { place, goal: goal_place, scale: goal.scale, left, idle, gap, stride }
    }
}

impl From<PathRecord> for Path {
    fn from(PathRecord { place, goal, scale, left, idle, gap, stride }: PathRecord) -> Self {
        let [place, goal] = [place, goal].map(|(translation, rotation)| Isometry3d::new(translation, rotation));
        Self { place, goal: Pose { place: goal, scale }, left, idle, gap, stride }
    }
}

/// What all paths in a volume's tick have in common.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub tick: f32,
    /// The part of that time which is simulated.
    pub simulated: f32,
    /// The farthest that fluid can go in a tick.
    pub top_stride: f32,
    pub is_flat: bool,
    pub resumption: Option<Resumption>,
}

/// Why a tick does not simply follow the one before it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Resumption {
    Pause,
    /// The colliders may be anywhere, so only a move that goes on with a saved motion pushes the fluid.
    Restore,
    /// A restore in deterministic mode. Every move counts as it did in the tick after the snapshot.
    Rollback,
}

/// When the game has written a collider's transform.
#[derive(Clone, Copy)]
pub(crate) enum Written {
    Not,
    InTick,
    /// In a frame that was `length` seconds long and ended `age` before this tick does. The next such move can come
    /// `ahead` of the start of this tick.
    InFrame {
        length: f32,
        age: f32,
        ahead: f32,
    },
}

impl Path {
    pub fn at_rest(pose: Pose) -> Self {
        Self { place: pose.place, goal: pose, left: 0.0, idle: f32::MAX, gap: f32::MAX, stride: 0.0 }
    }

    pub fn has_settled(&self) -> bool {
        self.idle == f32::MAX
    }

    /// Goes towards `goal` for a tick, and gives the pose that it starts from and its velocity.
    /// No point of the collider is farther from its origin than `reach`, along each of its own axes.
    pub fn follow(&mut self, goal: Pose, reach: Vec3, written: Written, pace: Pace) -> (Pose, Wrench) {
        if goal == self.goal {
            self.idle += pace.tick;
        } else if !self.aim(goal, reach, written, pace) {
            (self.place, self.left) = (goal.place, 0.0);
        }
        let (from, to, share) = (self.place, goal.place, pace.tick / self.left.max(pace.tick));
        self.place = match share < 0.999 {
            true => {
                Isometry3d::new(from.translation.lerp(to.translation, share), from.rotation.slerp(to.rotation, share))
            }
            false => to,
        };
        self.left = (self.left - pace.tick).max(0.0);
        if self.idle > SETTLING && self.left == 0.0 {
            *self = Self::at_rest(goal);
        }
        (Pose { place: from, ..goal }, motion(from, self.place, pace.simulated))
    }

    /// The longest move in the coming tick that would go on with what it was doing before a break.
    pub fn allowance(&self, written: Written, pace: Pace) -> f32 {
        let is_moving = self.idle + pace.tick <= (2.5 * self.gap).min(LONGEST_GAP);
        // A restore repeats a gentle start from rest too.
        let may_start = match pace.resumption {
            Some(Resumption::Rollback) => true,
            Some(Resumption::Restore) => !matches!(written, Written::Not),
            Some(Resumption::Pause) | None => false,
        };
        2.0 * self.stride * f32::from(is_moving) + GENTLE * pace.top_stride * f32::from(may_start)
    }

    /// Takes a new goal. It gives false if the move is a jump, which does not push the fluid.
    fn aim(&mut self, goal: Pose, reach: Vec3, written: Written, pace: Pace) -> bool {
        let (stride, way) = (way(self.goal.place, goal.place, reach, pace), way(self.place, goal.place, reach, pace));
        let is_foreseen =
            matches!(pace.resumption, None | Some(Resumption::Rollback)) || stride <= self.allowance(written, pace);
        let (step, age, ahead) = match written {
            Written::InFrame { length, age, ahead } => (length, age, ahead),
            Written::InTick | Written::Not => (pace.tick, 0.0, pace.tick),
        };
        let gap = (self.idle + pace.tick - age).min(f32::MAX);
        let is_start = gap > LONGEST_GAP.max(1.5 * step);
        // The time that the game took over this move. A gap that is unlike the last was a halt, or came after one.
        let (short, long) = (gap.min(self.gap), gap.max(self.gap));
        let taken = match written {
            _ if is_start => step,
            _ if long > 2.1 * short => short,
            Written::InFrame { .. } => gap,
            // Bursts of three ticks and of four take turns where frames are 3.5 ticks long.
            Written::InTick | Written::Not => long,
        };
        let taken = taken.max(step);
        self.left = (self.left + (1.0 - CATCHING_UP) * taken).max(taken).max(ahead);
        (self.goal, self.idle, self.gap) = (goal, age, gap);
        // Single steps of a paused clock sweep from the second on.
        self.stride = if is_foreseen { stride } else { stride.min(0.5 * GENTLE * pace.top_stride) };

        let least_ticks = way / pace.top_stride;
        if is_start {
            self.left = self.left.max(pace.tick * (least_ticks / GENTLE).min(LONGEST_START));
        }
        // A single long move is more likely to put the collider somewhere else than to start a motion.
        is_foreseen && least_ticks * pace.tick < self.left * if is_start { 0.5 } else { 1.0 }
    }
}

/// The farthest that a move can take a point within `reach` of the origin.
pub(crate) fn way(from: Isometry3d, to: Isometry3d, reach: Vec3, pace: Pace) -> f32 {
    let Wrench { linear, angular } = motion(from, to, 1.0);
    let turn = (from.rotation.inverse() * angular).abs();
    let swing = turn.yzx() * reach.zxy() + turn.zxy() * reach.yzx();
    (if pace.is_flat { linear.with_z(0.0) } else { linear }).length() + swing.length()
}
