//! The system that runs a tick of every volume, and hands out the results that have come.

use bevy::ecs::entity::EntityHashSet;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy_eddy::Error;
use bevy_eddy::prelude::*;

use crate::check::{Checked, Complaints, LARGEST};
use crate::hierarchy::Line;
use crate::sensors::Readings;
use crate::shape::Pose;
use crate::solver::{Needs, Outcome, Wrench, either};
use crate::staging::{Cast, Staging};
use crate::surroundings::{Entities, Surroundings};
use crate::{Fluid, FluidBody, FluidFill, FluidImpulse, FluidState};

/// A volume's tick, as it comes back from the device.
pub(crate) struct Report {
    number: u64,
    fluid: Entity,
    frame: Isometry3d,
    cast: Cast,
    outcome: Outcome,
}

/// One that is disabled still gets the reports that were on their way.
type States<'w, 's> = Query<'w, 's, &'static mut FluidState, Allow<Disabled>>;

#[derive(SystemParam)]
pub(crate) struct Post<'w, 's> {
    reads: Reads<'w, 's, Report>,
    /// The number of the next report.
    next: Local<'s, u64>,
    impulses: MessageWriter<'w, FluidImpulse>,
    living: Query<'w, 's, (), Allow<Disabled>>,
}

pub(crate) fn tick(
    mut commands: Commands,
    (fluids, mut states): (Query<(Entity, &Fluid)>, States),
    mut bodies: Query<(Entity, &mut FluidBody)>,
    entities: Entities,
    mut post: Post,
    time: Res<Time>,
    mut complaints: Local<Complaints>,
) -> Result {
    let all = entities.find(bodies.iter(), &mut complaints);
    let (mut emitting, mut frames) = (EntityHashSet::new(), Vec::new());
    for (entity, fluid) in &fluids {
        let Ok(state) = states.get_mut(entity) else { continue };
        let line = all.hierarchy.line(entity);
        let frame = fluid.check().and_then(|()| frame_of(line.pose()?));
        let Some(frame) = complaints.unless_bad(entity, "Fluid", frame) else { continue };
        let (number, state) = (*post.next, state.into_inner());
        let (cast, outcome, needed) =
            match launch(fluid, state, (&line, frame), &all, number, time.delta_secs(), &mut complaints) {
                // Its state is about to be made again.
                Err(Error::Lost) => continue,
                Err(error) => {
                    let advice = "give it a larger cell or a smaller budget, or make it sparse";
                    complaints.unless_bad::<()>(entity, "Fluid", Err(format!("{error}; {advice}")));
                    continue;
                }
                Ok(launched) => launched,
            };
        emitting.extend(cast.emitters.iter().chain(cast.fills.iter().map(|(fill, _)| fill)).copied());
        if state.atlas.bakery.has_waited_long() {
            complaints.warn(entity, "baking", || {
                let advice = "in a debug build, put `opt-level = 3` under `[profile.dev.package.eddy_distance]`";
                format!("the `Fluid` of entity {entity} is paused until its colliders are baked; {advice}")
            });
        }
        let Some(outcome) = outcome else { continue };
        if needed > state.substeps as f32 {
            complaints.warn(entity, "slow", || {
                let (most, advice) = (fluid.max_substeps, "a shorter tick, a larger cell or softer materials");
                format!("the `Fluid` of entity {entity} runs in slow motion, because a tick needs {needed} substeps and `max_substeps` is {most}; it needs {advice}")
            });
        }
        for (fill, outcome) in &cast.fills {
            if complaints.unless_bad(*fill, "FluidFill", outcome.clone()).is_some() {
                commands.entity(*fill).try_remove::<FluidFill>();
            }
        }
        frames.push((entity, frame));
        post.reads.ask(outcome.map(move |outcome| Report { number, fluid: entity, frame, cast, outcome }));
        *post.next += 1;
    }
    let emitters = all.emitters.iter().filter(|it| it.component.rate > 0.0).map(|it| (it.entity, "FluidEmitter"));
    for (entity, name) in emitters.chain(all.fills.iter().map(|it| (it.entity, "FluidFill"))) {
        if !emitting.contains(&entity) {
            let message = || format!("the `{name}` of entity {entity} adds nothing, because it is in no `Fluid`");
            complaints.warn(entity, "outside", message);
        }
    }

    post.deliver(&mut states);
    for (fluid, frame) in frames {
        for (&body, ledger) in &mut states.get_mut(fluid)?.coupling.ledgers {
            give(&mut bodies.get_mut(body)?.1, ledger.pay().turned(frame.rotation), time.delta_secs());
        }
    }
    complaints.finish()
}

/// Adds an impulse, in world space, to a body's force for a `tick`.
pub(crate) fn give(body: &mut FluidBody, impulse: Wrench, tick: f32) {
    body.force += impulse.linear / tick;
    body.torque += impulse.angular / tick;
}

/// It runs in a pause too.
pub(crate) fn release(mut bodies: Query<&mut FluidBody>) {
    for mut body in bodies.iter_mut().filter(|body| (body.force, body.torque) != default()) {
        (body.force, body.torque) = default();
    }
}

pub(crate) fn frame_of(pose: Option<Pose>) -> Checked<Isometry3d> {
    match pose {
        Some(Pose { place, scale }) if scale.abs_diff_eq(Vec3::ONE, 1e-3) => Ok(place),
        Some(Pose { scale, .. }) => Err(format!("its entity has the scale {scale}; give it a size instead")),
        None => Err(format!("its entity has a scale of zero, or is over {LARGEST:e} from the origin")),
    }
}

/// Gives the scene's entities, the results to come, and the substeps that the whole `duration` would need. There are no
/// results if the tick is put off until a shape is baked.
fn launch(
    fluid: &Fluid,
    state: &mut FluidState,
    (line, frame): (&Line, Isometry3d),
    all: &Surroundings,
    report: u64,
    duration: f32,
    complaints: &mut Complaints,
) -> Result<(Cast, Option<bevy_eddy::Readback<Outcome>>, f32), Error> {
    let extent = state.extent();
    let (needs, budget) = either!(&state.solver, it => (it.needs(), it.budget()));
    let mut staging = Staging::new(all, line, extent, &mut state.atlas);
    let needs = staging.matters().fold(needs, Needs::with);
    let (substeps, needed) = fluid.substeps(frame.rotation, extent, needs, duration);
    let bookmark = state.coupling.bookmark();
    staging.count_emissions(&mut state.coupling.doses, budget, substeps);
    staging.couple(all, &mut state.coupling, (frame, report), (substeps, duration), complaints);
    if staging.must_wait(state.since.is_none()) {
        state.coupling.put_off(bookmark);
        return Ok((staging.abandon(), None, needed));
    }
    let (scene, cast) = staging.finish();
    state.stage.set(&scene, substeps)?;
    either!(&mut state.solver, it => it.prepare(&state.stage, &scene, substeps))?;
    state.substeps = substeps.count as u32;
    state.first_report.get_or_insert(report);
    state.since.get_or_insert(report);
    Ok((cast, Some(either!(&mut state.solver, it => it.tick(&mut state.stage, &scene, substeps))), needed))
}

impl Post<'_, '_> {
    fn deliver(&mut self, states: &mut States) {
        for (tick, Report { number, fluid, frame, cast, mut outcome }) in self.reads.arrived() {
            for (collider, wrench) in outcome.impulses.iter().map(|&(row, wrench)| (cast.collider(row), wrench)) {
                if self.living.contains(collider) {
                    let Wrench { linear: impulse, angular: angular_impulse } = wrench.turned(frame.rotation);
                    self.impulses.write(FluidImpulse { collider, fluid, tick, impulse, angular_impulse });
                }
            }
            let Ok(mut state) = states.get_mut(fluid) else { continue };
            if state.first_report.is_none_or(|first| number < first) {
                continue;
            }
            for (body, rows) in cast.bodies {
                if let Some(ledger) = state.coupling.ledgers.get_mut(&body) {
                    let [first, end] =
                        [rows.start, rows.end].map(|row| outcome.impulses.partition_point(|it| it.0 < row));
                    ledger.receive(number, outcome.impulses[first..end].iter().fold(default(), |sum, it| sum + it.1));
                }
            }
            state.count(fluid, outcome.tally, &cast.running);
            if state.since.is_none_or(|since| number < since) {
                continue;
            }
            state.particles = outcome.particles as u32;
            cast.immersions.iter().for_each(|immersion| immersion.add_to(&mut outcome));
            let gauges = cast.sensors.into_iter().zip(outcome.gauges);
            state.readings =
                Readings::new(frame, state.extent(), gauges, cast.probes.into_iter().zip(outcome.soundings));
        }
    }
}
