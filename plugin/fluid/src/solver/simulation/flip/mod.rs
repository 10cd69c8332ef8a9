//! Incompressible liquids, by the fluid-implicit-particle method (FLIP), in the dimension of the enclosing module.
//!
//! Particles carry the liquid. In a step they hand their momentum to nodes at the centres of the cells. There a
//! pressure is found that lets as much flow out of each cell as flows in, and the particles take the change of velocity
//! back. The same solve gives a *shift* that moves particles from crowded cells to sparse ones, so that the liquid's
//! volume does not drift.
//!
//! Distances are in cells, and velocities are in the world's units. The pressure on a node is stored times `dt / cell`,
//! so that its difference across a face, divided by the density, is a change of velocity.

mod collisions;
mod friction;
mod nodes;
mod pressure;
mod projection;
mod room;
mod solids;
mod tension;
mod tiles;
mod transfer;
mod viscosity;

use nodes::Node;
use pressure::{Pressure, Row, Spans};
use room::{Extras, Fields};
use tiles::{Counts, LEVELS, Tiles};

use super::*;

/// What the kernels of a step have in common.
#[derive(Element, Clone, Copy)]
struct Step {
    extent: Extent,
    substeps: Substeps,
    /// The end of the slots of level 0. On an asynchronous device some of those slots are not in use, and hold zeros.
    end: i32,
    has: Extras,
    /// Which particles take part in the step: the argument for [`Particle::is_in`].
    part: u32,
}

#[func]
impl Step {
    /// The velocity that gravity adds in a step.
    fn fall(&self) -> Vector {
        lower(self.substeps.gravity) * self.substeps.dt
    }

    /// The share of gravity that a change of velocity undoes.
    fn support(&self, change: Vector) -> f32 {
        (-change.dot(self.fall()) / self.fall().length_squared().max(1e-30)).clamp(0.0, 1.0)
    }

    /// Is 1 for liquid that rests in a pool and 0 for liquid that falls, given its pressure in the world's units. The
    /// pressure of a twentieth of a cell of liquid tells them apart.
    fn in_pool(&self, pressure: f32, density: f32) -> f32 {
        (pressure / (0.05 * self.extent.cell * self.substeps.gravity.length() * density).max(1e-12)).clamp(0.0, 1.0)
    }

    fn cell_volume(&self) -> f32 {
        Vector::splat(self.extent.cell).element_product()
    }

    /// The sum of the inward normals of the walls that a cell lies against.
    fn off_walls(&self, cell: Cell) -> Vector {
        let (low, high) = self.substeps.sides.walls();
        Vector::from(cell.cmpeq(Cell::ZERO)) * lower(low)
            - Vector::from(cell.cmpeq(last_cell(self.extent))) * lower(high)
    }

    /// Whether a cell's face is on a side of the volume.
    fn is_outer(&self, cell: Cell, side: usize) -> bool {
        cell[side / 2] == if side & 1 == 0 { 0 } else { last_cell(self.extent)[side / 2] }
    }

    /// The length of the step, as a share of the time that a ripple takes to cross a cell.
    fn pace(&self) -> f32 {
        self.substeps.dt * (self.substeps.gravity.length().max(EARTH) / self.extent.cell).sqrt()
    }
}

pub(crate) struct Flip {
    fields: Fields,
    counts: Forecast<Counts>,
    /// The move in this step of each particle that may meet a collider.
    ways: Field<Option<Vector>>,
    /// Whether any collider touches the liquid in this step.
    is_wet: Global<bool>,
    /// How many dispatches the coming tick takes outside this method.
    dispatches: i32,
}

impl Flip {
    /// Numbers the nodes, and returns the slots that each level's loops run over.
    fn index(&mut self, store: &Store, part: u32) -> Spans {
        let extras = self.fields.extras;
        let (rings, extent) = (if extras.tension { tension::RINGS } else { 0 }, store.extent);
        loop {
            tiles::index(&mut self.fields.tiles, &store.particles, extent, rings, part);
            // An asynchronous device cannot tell at once how many nodes it has found. So it keeps spare room, and its
            // loops run over all of that room.
            let exact = (!self.fields.is_asynchronous()).then(|| *self.fields.tiles.counts);
            let is_short = exact.is_some_and(|counts| !self.fields.holds(counts));
            // If memory has run out, the particles with no nodes fly freely, and the next tick's `make_room` reports
            // the error.
            if !is_short || self.fields.fit(exact.unwrap_or_default(), extent, extras).is_err() {
                let spans = self.fields.spans(exact, self.counts.now());
                let Fields { tiles, blocks, pressure, splats, .. } = &mut self.fields;
                // The order in which sums are added into a field depends on the field's length. So that length must not
                // depend on what happened before a restore.
                if splats.device().is_deterministic() {
                    _ = fit(splats, (spans.ends[0] as u32).next_power_of_two() as i32);
                }
                tiles::link(&mut pressure.rows, blocks, tiles, extent, spans.ends[spans.levels as usize - 1]);
                return spans;
            }
        }
    }

    /// Finds the nodes' new velocities, and returns the step with its `end` filled in. `dispatches` limits the solve on
    /// an asynchronous device.
    fn solve(
        &mut self,
        store: &Store,
        stage: &mut Stage,
        mut step: Step,
        needs: Needs,
        dispatches: Option<i32>,
    ) -> Step {
        let spans = self.index(store, step.part);
        step.end = spans.ends[0];
        let Fields { tiles, blocks, splats, nodes, pressure, solids, blurs, viscous_nodes, .. } = &mut self.fields;
        transfer::to_nodes(splats, &store.particles, tiles, blocks, step.extent, step.part);
        nodes::begin(nodes, splats, tiles, step);
        if stage.bodies.has_sieves {
            transfer::note_materials(nodes, &store.particles, tiles, blocks, step);
        }
        if !stage.forces.is_empty() {
            nodes::apply_forces(nodes, stage, step);
        }
        if step.has.colliders {
            self.is_wet.set(false);
            solids::survey(solids, nodes, &mut self.is_wet, stage, step);
        }
        // Still colliders that are all dry need no further loops over the nodes. An asynchronous device is not asked,
        // since the host would have to wait for the answer.
        let is_dry = |is_wet: &Global<bool>| dispatches.is_none() && stage.bodies.are_all_still() && !**is_wet;
        let is_touching = step.has.colliders && !is_dry(&self.is_wet);
        if is_touching {
            solids::cut_faces(solids, nodes, &pressure.rows, stage, step);
        }
        nodes::find_surface(nodes, &pressure.rows, step);
        if step.has.tension {
            tension::find_pressures(nodes, blurs, &pressure.rows, step);
        }
        projection::assemble(pressure, nodes, step);
        if is_touching {
            solids::press(pressure, &mut stage.bodies, nodes, solids, step);
        }
        pressure.solve(&mut stage.bodies.responses, blocks, spans, step.has.bodies, dispatches);
        projection::project(nodes, pressure, step);
        if is_touching {
            solids::push_back(&mut stage.bodies, nodes, solids, step);
        }
        if step.has.viscosity {
            viscosity::diffuse(viscous_nodes, nodes, &pressure.rows, solids, &mut stage.bodies, step, needs.viscosity);
        }
        if is_touching {
            friction::rub(nodes, &mut stage.bodies, solids, step);
        }
        step
    }

    fn step(&mut self, store: &mut Store, stage: &mut Stage, step: Step, needs: Needs, dispatches: Option<i32>) {
        let step = self.solve(store, stage, step, needs, dispatches);
        let Fields { tiles, blocks, nodes, updates, .. } = &mut self.fields;
        transfer::to_particles(&mut store.particles, &mut self.ways, updates, nodes, tiles, blocks, step);
        if step.has.colliders {
            collisions::travel(&mut store.particles, &self.ways, stage, step);
        }
    }
}

/// A tick takes at most this many dispatches on an asynchronous device, unless it has a fill, several steps or a very
/// thick liquid.
const MOST_DISPATCHES: i32 = 150;
/// How many of those dispatches a step of plain water takes outside the pressure solve.
const OTHER_DISPATCHES: i32 = 28;

impl Method for Flip {
    type Grid = Fields;

    fn new(device: &Device, extent: Extent, _: Option<i32>) -> Result<Self, Error> {
        Ok(Self {
            fields: Fields::new(device, default(), extent, default())?,
            counts: default(),
            ways: Field::zeros(device, 0)?,
            is_wet: Global::new(device, false)?,
            dispatches: 0,
        })
    }

    fn grid(&self) -> &Fields {
        &self.fields
    }

    fn cells_in_use(&self) -> i32 {
        // The nodes of a tile of 32 cells reach about three times as many cells of a grid that is stored in blocks.
        self.counts.now().tiles.saturating_mul(3 * 32)
    }

    fn make_room(&mut self, store: &Store, demand: &Demand) -> Result<(), Error> {
        let rings =
            if tension::is_felt(demand.needs.tension, store.extent, demand.substeps) { tension::RINGS } else { 0 };
        if demand.is_start {
            self.counts = Forecast::starting_at(Counts::around(store.arrival(), rings));
        }
        let arrivals = demand.arrivals.iter().map(|&arrival| Counts::around(arrival, rings));
        let added = arrivals.fold(default(), Counts::combine);
        let extras = Extras {
            colliders: demand.has_colliders,
            bodies: demand.has_bodies,
            tension: rings > 0,
            viscosity: viscosity::is_felt(demand.needs.viscosity, store.extent, demand.substeps),
        };
        self.dispatches = demand.dispatches;
        fit(&mut self.ways, if extras.colliders { store.budget } else { 0 })?;
        self.fields.fit(self.counts.now().combine(added), store.extent, extras)?;
        self.counts.expect(added);
        Ok(())
    }

    fn survey(&mut self, store: &Store) {
        self.index(store, 0);
        let Fields { tiles, blocks, splats, .. } = &mut self.fields;
        transfer::to_nodes(splats, &store.particles, tiles, blocks, store.extent, 0);
    }

    fn advance(&mut self, store: &mut Store, stage: &mut Stage, substeps: Substeps, needs: Needs) {
        let step = Step { extent: store.extent, substeps, end: 1, has: self.fields.extras, part: 0 };
        let Extras { colliders, bodies, tension, viscosity } = step.has;
        let others = OTHER_DISPATCHES
            + self.dispatches
            + [(colliders, 15), (bodies, 3), (tension, 15), (viscosity, 2 + viscosity::rounds(needs.viscosity, step))]
                .iter()
                .map(|&(is_there, dispatches)| if is_there { dispatches } else { 0 })
                .sum::<i32>();
        let dispatches = self.fields.is_asynchronous().then_some(MOST_DISPATCHES - others);
        (0..substeps.count).for_each(|_| self.step(store, stage, step, needs, dispatches));
        self.counts.ask(self.fields.tiles.counts.read_async());
    }

    fn weigh(&mut self, store: &Store, stage: &mut Stage, substeps: Substeps, needs: Needs) {
        let step = Step { extent: store.extent, substeps, end: 1, has: self.fields.extras, part: ASLEEP };
        self.solve(store, stage, step, needs, self.fields.is_asynchronous().then_some(MOST_DISPATCHES));
    }
}
