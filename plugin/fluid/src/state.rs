//! A volume's fields, and what is known of them on the host.

use std::fmt;

use bevy::prelude::*;
use bevy_eddy::Error;
use bevy_eddy::prelude::*;

use crate::check::{Checked, Complaints};
use crate::coupling::Coupling;
use crate::sensors::Readings;
use crate::shape::Atlas;
use crate::solver::{Extent, Outcome, Solver, Stage, either, plane, space};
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
    /// The number of the first report that is about these particles, once that is known.
    pub(crate) since: Option<u64>,
    pub(crate) substeps: u32,
    particles: u32,
    /// In particles.
    added: u64,
    drained: u64,
    refused: u64,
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
        let (atlas, coupling, readings) = default();
        let (substeps, particles, added, drained, refused) = default();
        Ok(Self { solver, stage, atlas, coupling, readings, since: None, substeps, particles, added, drained, refused })
    }

    pub(crate) fn extent(&self) -> Extent {
        either!(&self.solver, simulation => simulation.extent)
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
        self.added as f32 * self.extent().share()
    }

    /// How much drains have taken in that time.
    pub fn drained(&self) -> f32 {
        self.drained as f32 * self.extent().share()
    }

    /// How much was not added in that time, because the [budget](Fluid::with_budget) was full.
    pub fn refused(&self) -> f32 {
        self.refused as f32 * self.extent().share()
    }

    /// How many substeps the last tick ran.
    pub fn substeps(&self) -> u32 {
        self.substeps
    }

    /// Every particle. It waits for the device, so it is for tests and tools.
    pub fn particles(&self) -> Vec<FluidParticle> {
        either!(&self.solver, simulation => simulation.particles())
    }

    /// Takes all fluid away. Stiff or thick materials cost no more substeps after this.
    pub fn clear(&mut self) {
        either!(&mut self.solver, simulation => simulation.clear());
        (self.particles, self.readings) = default();
    }

    /// A copy of the fluid, to roll back to or to [save](Snapshot::save). On a GPU it does not wait.
    pub fn snapshot(&self) -> Result<Snapshot, Error> {
        either!(&self.solver, simulation => Snapshot::take(simulation))
    }

    /// Puts back the fluid of a [`Self::snapshot`], with the size, cell and budget that its volume had.
    /// [`Self::amount`], sensors and probes read zero until the results of the next tick have come.
    ///
    /// It fails, and changes nothing, if that is no fluid's or is of the other dimension.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        either!(&mut self.solver, simulation => simulation.restore(snapshot))?;
        (self.coupling, self.since, self.particles, self.readings) = default();
        Ok(())
    }

    pub(crate) fn count(&mut self, fluid: Entity, Outcome { particles, tally, .. }: &Outcome) {
        if self.refused == 0 && tally.refused > 0 {
            warn!("the `Fluid` of entity {fluid} has used up its budget of particles, so no more fluid is added");
        }
        self.particles = *particles as u32;
        self.added += u64::from(tally.added);
        self.drained += u64::from(tally.drained);
        self.refused += u64::from(tally.refused);
    }
}

impl fmt::Debug for FluidState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut shown = f.debug_struct("FluidState");
        shown.field("size", &self.size()).field("particle_count", &self.particles).finish_non_exhaustive()
    }
}

/// The plan that the entity's state was made for, or could not be.
#[derive(Component)]
pub(crate) struct Planned(Plan);

/// Gives each [`Fluid`] its state, and takes that away with it.
pub(crate) fn prepare(
    mut commands: Commands,
    compute: Res<Compute>,
    fluids: Query<(Entity, &Fluid, Option<&Planned>)>,
    left: Query<Entity, (With<Planned>, Without<Fluid>)>,
) -> Result {
    let mut complaints = Complaints::default();
    left.iter().for_each(|entity| _ = commands.entity(entity).try_remove::<(Planned, FluidState)>());
    for (entity, fluid, _) in fluids.iter().filter(|(_, fluid, old)| old.is_none_or(|old| old.0 != fluid.plan)) {
        let state = FluidState::new(&compute, fluid.plan);
        if state.is_err() && compute.is_lost() {
            continue;
        }
        let mut commands = commands.entity(entity);
        commands.try_remove::<FluidState>().try_insert(Planned(fluid.plan));
        if let Some(state) = complaints.unless_bad(entity, "Fluid", state) {
            commands.try_insert(state);
        }
    }
    complaints.finish()
}

/// After a lost device each volume starts empty.
pub(crate) fn forget(mut commands: Commands, fluids: Query<Entity, With<Planned>>) {
    fluids.iter().for_each(|entity| _ = commands.entity(entity).try_remove::<(Planned, FluidState)>());
}
