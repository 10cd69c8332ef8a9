//! Holding bodies where they are in a paused fluid, while the game's physics goes on.

use bevy::ecs::entity::EntityHashSet;
use bevy::prelude::*;

use crate::check::Complaints;
use crate::surroundings::Entities;
use crate::tick::{frame_of, give};
use crate::{Fluid, FluidBody, FluidState};

pub(crate) fn is_any_waiting(fluids: Query<&FluidState>) -> bool {
    fluids.iter().any(|state| state.coupling.is_waiting)
}

pub(crate) fn hold(
    mut fluids: Query<(Entity, &mut FluidState), With<Fluid>>,
    mut bodies: Query<(Entity, &mut FluidBody)>,
    entities: Entities,
    time: Res<Time>,
) {
    // The next tick says what is bad.
    let all = entities.find(bodies.iter(), &mut Complaints::default());
    let (mut held, mut impulses) = (EntityHashSet::new(), Vec::new());
    for (entity, mut state) in fluids.iter_mut().filter(|(_, it)| !it.coupling.has_ticked_in(all.watch.journal.run)) {
        let line = all.hierarchy.line(entity);
        let Ok(frame) = line.pose().and_then(frame_of) else { continue };
        // The fluid is as it was, and need not be drawn again.
        let state = state.bypass_change_detection();
        let (extent, coupling) = (state.extent(), &mut state.coupling);
        let view = coupling.drift.wait(frame, extent, time.delta_secs());
        coupling.recognise_bodies(&all, &line, view, time.delta_secs());
        for body in all.bodies.iter().filter(|body| !body.carries(&line)) {
            if let Some(ledger) = coupling.ledgers.get_mut(&body.entity).filter(|ledger| ledger.is_wet)
                && let Some((row, place)) = view.see(body, &line)
                && held.insert(body.entity)
            {
                let impulse = ledger.hold(row, place, time.delta_secs());
                impulses.push((body.entity, impulse.turned(frame.rotation)));
            }
        }
    }
    for (body, impulse) in impulses {
        bodies.get_mut(body).into_iter().for_each(|(_, mut body)| give(&mut body, impulse, time.delta_secs()));
    }
}
