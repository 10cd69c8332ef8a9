//! What the game has changed since the last tick, and when.
//!
//! A level can have thousands of colliders that never change, so a tick looks only at those that are named here.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::EntityHashSet;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::query::ArchetypeFilter;
use bevy::ecs::system::{SystemChangeTick, SystemParam};
use bevy::prelude::*;

use crate::colliders::Layers;
use crate::{FluidBody, FluidCollider};

/// What is noted between the runs of the fixed schedules.
#[derive(Resource, Default)]
pub(crate) struct Journal {
    /// Counts those runs, and the frames in which virtual time stands still. A volume that misses one was paused.
    pub run: u64,
    /// The entities that have changed their place in the hierarchy or their role: for this run, and for the next.
    pub rearranged: EntityHashSet,
    pending: EntityHashSet,
    /// The frames before this run, if it is the first of its frame, and the same for the next run.
    pub frames: Option<Frames>,
    coming: Option<Frames>,
    /// When the last fixed loop that had a run ended.
    loop_end: Option<Tick>,
    last_frame: f32,
}

/// The stretch between two fixed loops, in which `Update` has run.
#[derive(Clone, Copy)]
pub(crate) struct Frames {
    start: Tick,
    end: Tick,
    /// The virtual time of the last frame, and of this one.
    pub last: f32,
    pub this: f32,
}

impl Frames {
    pub fn contain(&self, change: Tick, now: Tick) -> bool {
        change.is_newer_than(self.start, now) && !change.is_newer_than(self.end, now)
    }
}

pub(crate) fn add(app: &mut App) {
    use RunFixedMainLoopSystems::{AfterFixedMainLoop, BeforeFixedMainLoop, FixedMainLoop};
    let before = begin_loop.after(BeforeFixedMainLoop).before(FixedMainLoop);
    let after = end_loop.after(FixedMainLoop).before(AfterFixedMainLoop);
    app.init_resource::<Journal>()
        .add_systems(RunFixedMainLoop, (before, after))
        .add_observer(|it: On<Insert, (ChildOf, FluidBody, Layers, Disabled)>, journal: ResMut<Journal>| {
            note(journal, it.entity)
        })
        .add_observer(|it: On<Remove, Roles>, journal: ResMut<Journal>| note(journal, it.entity));
}

type Roles = (ChildOf, Children, FluidBody, FluidCollider, Layers, Disabled);

fn note(mut journal: ResMut<Journal>, entity: Entity) {
    journal.pending.insert(entity);
}

fn begin_loop(mut journal: ResMut<Journal>, time: Res<Time<Virtual>>, ticks: SystemChangeTick) {
    let this = time.delta_secs();
    let last = std::mem::replace(&mut journal.last_frame, this);
    journal.coming = journal.loop_end.map(|start| Frames { start, end: ticks.this_run(), last, this });
    if time.effective_speed() == 0.0 {
        journal.run += 1;
        journal.pending.clear();
    }
}

fn end_loop(mut journal: ResMut<Journal>, ticks: SystemChangeTick) {
    journal.loop_end.get_or_insert(ticks.this_run());
    journal.coming = None;
}

/// It runs in a pause too.
pub(crate) fn begin_run(mut journal: ResMut<Journal>) {
    journal.run += 1;
    journal.rearranged = std::mem::take(&mut journal.pending);
    (journal.frames, journal.loop_end) = (journal.coming.take(), None);
}

/// Naming `Disabled` takes those in too, since they can have children that are not.
type Watched<'a, C> = (Entity, Ref<'a, C>, Has<Disabled>);

#[derive(SystemParam)]
pub(crate) struct Watch<'w, 's> {
    pub journal: Res<'w, Journal>,
    pub ticks: SystemChangeTick,
    colliders: Query<'w, 's, Watched<'static, FluidCollider>>,
    places: Query<'w, 's, Watched<'static, Transform>, With<FluidCollider>>,
    parents: Query<'w, 's, Watched<'static, Transform>, With<Children>>,
}

/// The entities whose components have been written since the last tick.
pub(crate) struct Changes {
    /// Those with a collider, for that or for their transform.
    pub colliders: Vec<Entity>,
    /// Those with children, for their transform.
    pub parents: Vec<Entity>,
}

impl Watch<'_, '_> {
    pub fn changes(&self) -> Changes {
        let colliders = [self.changed(&self.colliders), self.changed(&self.places)].concat();
        Changes { colliders, parents: self.changed(&self.parents) }
    }

    /// As the filter `Changed`, which takes many times as long in a build without optimisation.
    fn changed<C: Component, F: ArchetypeFilter>(&self, query: &Query<Watched<C>, F>) -> Vec<Entity> {
        let Ok(tables) = query.contiguous_iter() else {
            return query.iter().filter(|(_, it, _)| it.is_changed()).map(|(entity, ..)| entity).collect();
        };
        let (now, mut changed) = (self.ticks.this_run().get(), Vec::new());
        let age_of_last_run = now.wrapping_sub(self.ticks.last_run().get());
        for (entities, components, _) in tables {
            let mut rest = components.changed_ticks_slice();
            while let [tick, later @ ..] = rest {
                if now.wrapping_sub(tick.get()) < age_of_last_run {
                    changed.push(entities[entities.len() - rest.len()]);
                }
                rest = later;
            }
        }
        changed
    }
}
