//! A volume's fields, and what is known of them on the host.

use std::fmt;

use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_eddy::Error;
use bevy_eddy::prelude::*;

use crate::check::{Checked, Complaints};
use crate::coupling::Coupling;
use crate::sensors::Readings;
use crate::shape::Atlas;
use crate::solver::{Extent, Solver, Stage, Tally, either, plane, space};
use crate::volume::Plan;
use crate::{Fluid, FluidKind};

/// The contents of a [`Fluid`]. It appears on the same entity before the next `Update` or tick.
///
/// Its amounts are volumes, or areas in 2D. They come with no wait, so on a GPU they are a few frames old.
#[derive(Component)]
pub struct FluidState {
    pub(crate) solver: Solver,
    pub(crate) stage: Stage,
    pub(crate) atlas: Atlas,
    pub(crate) coupling: Coupling,
    pub(crate) readings: Readings,
    /// The number of its first report, and of the first after it was last cleared or restored, once they are known.
    pub(crate) first_report: Option<u64>,
    pub(crate) since: Option<u64>,
    pub(crate) substeps: u32,
    pub(crate) particles: u32,
    totals: Totals,
}

/// The sums of the tallies, in particles.
#[derive(Default)]
struct Totals {
    added: u64,
    drained: u64,
    refused: u64,
    /// Whether an emitter has ever found no room.
    was_blocked: bool,
}

/// A particle, in the space of its volume's entity.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FluidParticle {
    /// In 2D its z is zero.
    pub position: Vec3,
    /// In units a second.
    pub velocity: Vec3,
    /// Its material's density times its volume.
    pub mass: f32,
    /// That of its material.
    pub kind: FluidKind,
}

impl FluidState {
    fn new(device: &Device, plan: Plan) -> Checked<Self> {
        let (extent, budget, is_sparse) = plan.check()?;
        let make = || -> Result<_, Error> {
            let solver = match extent.is_flat() {
                true => Solver::Plane(plane::Simulation::new(device, extent, budget, is_sparse)?),
                false => Solver::Space(space::Simulation::new(device, extent, budget, is_sparse)?),
            };
            Ok((solver, Stage::new(device)?))
        };
        let advice = "give it a larger cell or a smaller budget, or make it sparse";
        let (solver, stage) = make().map_err(|error| format!("{error}; {advice}"))?;
        let (atlas, coupling, readings, first_report, since, substeps, particles, totals) = default();
        Ok(Self { solver, stage, atlas, coupling, readings, first_report, since, substeps, particles, totals })
    }

    pub(crate) fn extent(&self) -> Extent {
        either!(&self.solver, simulation => simulation.extent())
    }

    /// The sides of the volume, which are whole numbers of cells. In 2D its z is zero.
    pub fn size(&self) -> Vec3 {
        2.0 * self.extent().half
    }

    /// How many particles there are.
    pub fn particle_count(&self) -> u32 {
        self.particles
    }

    /// How much fluid there is.
    pub fn amount(&self) -> f32 {
        self.particles as f32 * self.extent().share()
    }

    /// How much emitters and fills have added since this component appeared.
    pub fn added(&self) -> f32 {
        self.totals.added as f32 * self.extent().share()
    }

    /// How much drains have taken in that time.
    pub fn drained(&self) -> f32 {
        self.totals.drained as f32 * self.extent().share()
    }

    /// How much was not added in that time, because the [budget](Fluid::with_budget) was full.
    pub fn refused(&self) -> f32 {
        self.totals.refused as f32 * self.extent().share()
    }

    /// How many substeps the last tick ran.
    pub fn substeps(&self) -> u32 {
        self.substeps
    }

    /// Every particle. It waits for the device, so it is for tests and tools.
    pub fn particles(&self) -> Vec<FluidParticle> {
        either!(&self.solver, simulation => simulation.particles())
    }

    /// Takes all fluid away.
    pub fn clear(&mut self) {
        either!(&mut self.solver, simulation => simulation.clear());
        (self.since, self.particles, self.readings) = default();
    }

    /// A copy of the fluid, to roll back to or to [save](Snapshot::save). On a GPU it does not wait.
    pub fn snapshot(&self) -> Result<Snapshot, Error> {
        Ok(self.coupling.attach_to(either!(&self.solver, simulation => simulation.snapshot())?))
    }

    /// Puts back the fluid of a [`Self::snapshot`], with the size, cell and budget that its volume had.
    /// [`Self::amount`], sensors and probes read zero until the results of the next tick have come.
    ///
    /// It fails, and changes nothing, if that is no fluid's or is of the other dimension.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        let before = self.extent();
        either!(&mut self.solver, simulation => simulation.restore(snapshot))?;
        self.coupling.restore(snapshot, [before, self.extent()]);
        (self.since, self.particles, self.readings) = default();
        Ok(())
    }

    /// `emitters` are the rows of that tick's scene.
    pub(crate) fn count(&mut self, fluid: Entity, tally: Tally, emitters: &[Entity]) {
        let totals = &mut self.totals;
        if totals.refused == 0 && tally.refused > 0 {
            warn!("the `Fluid` of entity {fluid} has used up its budget of particles, so no more fluid is added");
        }
        if let Some(row) = tally.blocked.checked_sub(1)
            && !std::mem::replace(&mut totals.was_blocked, true)
        {
            let emitter = emitters[row as usize];
            warn!(
                "the `FluidEmitter` of entity {emitter} adds less than its rate, because too little of its shape is \
                clear of colliders and inside the `Fluid` of entity {fluid}"
            );
        }
        totals.added += u64::from(tally.added);
        totals.drained += u64::from(tally.drained);
        totals.refused += u64::from(tally.refused);
    }
}

impl fmt::Debug for FluidState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut shown = f.debug_struct("FluidState");
        shown.field("size", &self.size()).field("particle_count", &self.particles).finish_non_exhaustive()
    }
}

/// The plan that the entity's state was made for, and whether it could be.
#[derive(Component, PartialEq)]
pub(crate) struct Planned(Plan, bool);

/// Gives each [`Fluid`] its state, and takes that away with it.
pub(crate) fn prepare(
    mut commands: Commands,
    compute: Res<Compute>,
    fluids: Query<(Entity, &Fluid, Option<&Planned>, Has<FluidState>)>,
    left: Query<Entity, (With<Planned>, Without<Fluid>)>,
) -> Result {
    let mut complaints = Complaints::default();
    left.iter().for_each(|entity| _ = commands.entity(entity).try_remove::<(Planned, FluidState)>());
    for (entity, fluid, ..) in fluids.iter().filter(|&(_, fluid, old, has)| old != Some(&Planned(fluid.plan, has))) {
        let state = FluidState::new(&compute, fluid.plan);
        if state.is_err() && compute.is_lost() {
            continue;
        }
        let mut commands = commands.entity(entity);
        commands.try_remove::<FluidState>().try_insert(Planned(fluid.plan, state.is_ok()));
        if let Some(state) = complaints.unless_bad(entity, "Fluid", state) {
            commands.try_insert(state);
        }
    }
    complaints.finish()
}

/// After a lost device each volume starts empty.
pub(crate) fn forget(mut commands: Commands, fluids: Query<Entity, (With<Planned>, Allow<Disabled>)>) {
    fluids.iter().for_each(|entity| _ = commands.entity(entity).try_remove::<(Planned, FluidState)>());
}
