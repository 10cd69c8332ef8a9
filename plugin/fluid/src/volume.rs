//! The component that makes a box of space hold fluid.

use bevy::prelude::*;

use crate::check::{self, Checked};
use crate::solver::{EARTH, Extent, Needs, Substeps};

const MOST_CELLS: f32 = 4096.0;
/// The most cells of a volume that is not sparse. No device holds a grid of more for its solids or its surface.
const MOST_DENSE_CELLS: f32 = (1 << 28) as f32;
/// The most cells that anything moves in a substep, along each axis.
const MOST_STRIDE: f32 = 24.0;

/// A box around its entity in which fluid is simulated. It starts empty, and its walls hold the fluid in.
///
/// The entity can be moved and turned, but not scaled, and the fluid goes with it. The public members can change at
/// any time. Inserting one with another size, cell, budget or sparseness starts it anew.
#[derive(Component, Clone, Debug, PartialEq)]
#[require(Transform, crate::FluidLook)]
pub struct Fluid {
    /// In world space. Until the game sets it, it is avian's `Gravity` where there is one, and otherwise 9.81 down y.
    pub gravity: Vec3,
    /// How stiff liquids are while there is sand, snow or jelly among them, which costs substeps in proportion. Liquids
    /// alone cannot be squeezed. It also sets the top speed of all fluid, which is two thirds of it.
    ///
    /// The default of `None` is six times the root of gravity times the height, so the fluid in a full volume
    /// loses 2% of its room. Gravity counts as at least 9.81 for that.
    pub speed_of_sound: Option<f32>,
    /// As a collider's [`friction`](crate::FluidCollider::friction). The default is 0.8.
    pub wall_friction: f32,
    /// A tick that needs more substeps to be stable runs this many, and so in slow motion. The default is 100.
    pub max_substeps: u32,
    pub(crate) plan: Plan,
    /// What `gravity` is as long as the game has not set it.
    pub(crate) default_gravity: Option<Vec3>,
}

/// What a volume's memory is made for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    size: Vec3,
    pub is_flat: bool,
    cell: f32,
    budget: Option<u32>,
    is_sparse: bool,
}

/// A plan that is not a number equals itself, so that it is not tried again and again.
impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        let bits = |&Self { size, is_flat, cell, budget, is_sparse }: &Self| {
            (size.extend(cell).to_array().map(f32::to_bits), is_flat, budget, is_sparse)
        };
        bits(self) == bits(other)
    }
}

impl Fluid {
    /// A rectangle in the entity's plane of x and y. Each side is rounded to a whole number of cells, from 2 to 4,096.
    ///
    /// A `cell` is the least that the fluid resolves, and holds 4 particles. Halving it takes 4 times as long, or 8 with solids.
    pub fn new_2d(size: Vec2, cell: f32) -> Self {
        Self::new(size.extend(0.0), true, cell)
    }

    /// A box, as [`Self::new_2d`] is a rectangle. A `cell` holds 8 particles, and halving it takes 8 times as long, or 16.
    pub fn new_3d(size: Vec3, cell: f32) -> Self {
        Self::new(size, false, cell)
    }

    fn new(size: Vec3, is_flat: bool, cell: f32) -> Self {
        let plan = Plan { size, is_flat, cell, budget: None, is_sparse: false };
        let (gravity, default_gravity) = (EARTH * Vec3::NEG_Y, Some(EARTH * Vec3::NEG_Y));
        Self { gravity, speed_of_sound: None, wall_friction: 0.8, max_substeps: 100, plan, default_gravity }
    }

    /// Sets the most particles that it can hold. Beyond that nothing more is added, and a warning says so once.
    ///
    /// The default is enough to fill it, up to 262,144.
    pub fn with_budget(self, particles: u32) -> Self {
        Self { plan: Plan { budget: Some(particles), ..self.plan }, ..self }
    }

    /// Keeps the grids for solids and for a 3D surface only where there is fluid, as that for liquids always is.
    /// It suits a volume that is mostly air.
    ///
    /// Those grids grow as the fluid scatters. If that takes three times the room within a few ticks, a kernel faults.
    pub fn sparse(self) -> Self {
        Self { plan: Plan { is_sparse: true, ..self.plan }, ..self }
    }

    /// Sets [`Self::gravity`].
    pub fn with_gravity(self, gravity: Vec3) -> Self {
        Self { gravity, default_gravity: None, ..self }
    }

    /// Sets [`Self::speed_of_sound`].
    pub fn with_speed_of_sound(self, speed: f32) -> Self {
        Self { speed_of_sound: Some(speed), ..self }
    }

    pub(crate) fn check(&self) -> Checked {
        check::vector("gravity", self.gravity, check::ANY)?;
        check::number("speed of sound", self.speed_of_sound.unwrap_or(1.0), check::POSITIVE)?;
        check::number("wall friction", self.wall_friction, check::NOT_NEGATIVE)?;
        check::number("`max_substeps`", self.max_substeps as f32, 1.0..=1000.0)
    }

    /// The substeps of a tick, and how many it would take to cover all of its `duration`.
    pub(crate) fn substeps(&self, rotation: Quat, extent: Extent, needs: Needs, duration: f32) -> (Substeps, f32) {
        let gravity = extent.flatten(rotation.inverse() * self.gravity);
        let height = 2.0 * extent.half.dot(gravity.normalize_or(Vec3::Y).abs());
        let speed_of_sound = self.speed_of_sound.unwrap_or(6.0 * (gravity.length().max(EARTH) * height).sqrt());
        let (longest, top_speed) = needs.limits(speed_of_sound, gravity.length().max(EARTH), extent);
        let needed = (duration / longest).ceil().max(1.0);
        let count = needed.min(self.max_substeps as f32);
        let (dt, wall_friction) = ((duration / count).min(longest), self.wall_friction);
        let top_speed = top_speed.min(MOST_STRIDE * extent.cell / dt);
        (Substeps { count: count as i32, dt, speed_of_sound, top_speed, gravity, wall_friction }, needed)
    }
}

impl Plan {
    /// Its box, its budget, and whether it is sparse.
    pub fn check(&self) -> Checked<(Extent, i32, bool)> {
        let Self { size, is_flat, cell, budget, is_sparse } = *self;
        check::number("cell", cell, 1e-4..=1e3)?;
        let cells = (size / cell).round();
        let sides = &cells.to_array()[..if is_flat { 2 } else { 3 }];
        check::all("size in cells", format_args!("{sides:?}"), sides, 2.0..=MOST_CELLS)?;
        if !is_sparse && sides.iter().product::<f32>() > MOST_DENSE_CELLS {
            return Err(format!("it has over {MOST_DENSE_CELLS:.1e} cells; give it a larger cell, or make it sparse"));
        }
        let extent = Extent { half: 0.5 * cell * cells, cell };
        let full = sides.iter().product::<f32>() * cell.powi(sides.len() as i32) / extent.share();
        let budget = budget.map_or(full.round().min(262_144.0), |budget| budget as f32);
        check::number("budget", budget, 1.0..=16_777_216.0)?;
        Ok((extent, budget as i32, is_sparse))
    }
}
