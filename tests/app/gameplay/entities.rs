//! Entities in a field, and their results.

use super::*;

#[derive(Component)]
struct Weight(i32);

#[derive(Resource, KernelArg)]
struct Scales {
    weights: EntityField<i32, IVec2>,
    /// Its row changes when others come and go.
    favourite: EntityKey,
    /// An entity with its weight.
    found: Outbox<(EntityKey, i32)>,
}

fn mirror(mut scales: ResMut<Scales>, weights: Query<(Entity, &Weight)>) -> Result {
    scales.weights.set(weights.iter().map(|(entity, weight)| (entity, weight.0)))
}

#[kernel]
fn weigh(mut scales: ResMut<Scales>) {
    let Scales { weights, favourite, found } = &mut *scales;
    for _ in par(0..5) {
        for row in 0..weights.len() {
            *weights.result(row) += ivec2(weights[row], 1);
        }
    }
    if let Some(row) = weights.find(*favourite) {
        found.push((weights.key(row), weights[row]));
    }
}

/// Each entity that was weighed, in each substep.
type Weighed = (u64, Entity, i32);

/// Between any two substeps, spawns two entities and despawns an old one.
fn come_and_go(world: &mut World, mut spawned: Local<i32>) {
    let tick = world.resource::<SimulationClock>().tick();
    let mut all = Vec::from_iter(world.query::<(Entity, &Weight)>().iter(world).map(|(entity, w)| (tick, entity, w.0)));
    world.resource_mut::<Seen<Weighed>>().0.extend(&all);
    all.sort_by_key(|&(.., weight)| weight);
    world.despawn(all[all.len() / 3].1);
    for _ in 0..2 {
        *spawned += 1;
        world.spawn(Weight(*spawned));
    }
}

#[test]
fn results_reach_their_entities_while_others_come_and_go() {
    in_every_app(|app, device| {
        let [.., favourite] = [-3, -2, -1, 1000].map(|weight| app.world_mut().spawn(Weight(weight)).id());
        let (weights, found) = (EntityField::new(device).unwrap(), Outbox::with_capacity(device, 2).unwrap());
        app.insert_resource(Scales { weights, favourite: favourite.into(), found })
            .insert_resource(Seen::<Weighed>(Vec::new()))
            .add_results(|scales: &mut Scales| &mut scales.weights)
            .add_outbox(|scales: &mut Scales| &mut scales.found)
            .add_systems(Substep, (mirror, weigh, come_and_go).chain())
            .add_systems(Update, mirror);
        record::<Returned<IVec2>>(app);
        record::<Emitted<(EntityKey, i32)>>(app);
        clock(app).set_substeps(2).unwrap();
        run_frames(app, 2, TICKS_A_FRAME);
        clock(app).pause();
        run_frames(app, 1, 2);
        settle(app);

        let (weighed, returned) = (seen::<Weighed>(app), seen::<Returned<IVec2>>(app));
        let mut expected = std::collections::BTreeMap::<_, IVec2>::new();
        for (tick, entity, weight) in weighed {
            *expected.entry((tick, entity)).or_default() += 5 * ivec2(weight, 1);
        }
        assert!(returned.len() > 100 && returned.is_sorted_by_key(|result| result.tick));
        for result in returned {
            assert_eq!(expected.remove(&(result.tick, result.entity)), Some(*result), "{result:?}");
        }
        assert!(expected.keys().all(|&(_, entity)| app.world().get_entity(entity).is_err()), "{expected:?}");
        let found = seen::<Emitted<(EntityKey, i32)>>(app).into_iter().map(|found| (found.0.entity(), found.1));
        assert_eq!(Vec::from_iter(found), [(favourite, 1000); 40]);

        let weights = &mut app.world_mut().resource_mut::<Scales>().weights;
        let message = weights.set([(favourite, 1), (favourite, 2)]).unwrap_err().to_string();
        assert!(message.contains(&format!("entity {favourite} was given twice")), "{message}");
        assert_eq!((weights.len(), weights.find(EntityKey::default())), (44, None));
        weights.set([]).unwrap();
        assert!(weights.is_empty() && EntityKey::default().entity() == Entity::PLACEHOLDER);
    });
}

#[test]
fn a_lost_device_is_no_error_before_its_message() {
    let (mut app, device) = started(Backend::Gpu, MinimalPlugins);
    let favourite = app.world_mut().spawn(Weight(1)).id().into();
    let (weights, found) = (EntityField::new(&device).unwrap(), Outbox::with_capacity(&device, 2).unwrap());
    app.insert_resource(Scales { weights, favourite, found })
        .add_results(|scales: &mut Scales| &mut scales.weights)
        .add_outbox(|scales: &mut Scales| &mut scales.found)
        .add_systems(Substep, (mirror, weigh).chain());
    run_frames(&mut app, 1, 2);
    // The app's error handler panics.
    app.add_systems(PreUpdate, (|compute: Res<Compute>| compute.destroy_gpu()).run_if(run_once));
    run_frames(&mut app, 2, 2);
    assert!(device.is_lost() && app.world().resource::<Messages<DeviceLost>>().len() == 1);
}
