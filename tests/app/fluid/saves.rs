//! Snapshots, pauses, lost devices, and volumes that go.

use super::*;

fn spill(tank: &mut Tank) {
    tank.spawn([-1.0, 0.0, 0.0], FluidFill::new(Cuboid::new(2.0, 3.0, 1.0), WATER));
    tank.spawn([1.0, 1.0, 0.0], FluidEmitter::new(Sphere::new(0.4), FluidMaterial::SAND, 0.77));
    tank.run(0.4);
}

#[test]
fn a_save_goes_on_in_another_app_on_any_backend() {
    for is_flat in [true, false] {
        let first = &mut Tank::new(Backend::Gpu, volume(is_flat, vec3(4.0, 4.0, 1.0), 0.5), |_| {});
        spill(first);
        let (bytes, saved) = (first.state().snapshot().unwrap().to_bytes().unwrap(), first.state().particles());
        first.run(0.2);
        for (backend, is_sparse) in [(Backend::Cpu, true), (Backend::Gpu, false), (Backend::Native, false)] {
            // It takes the size and the budget of the save.
            let other = volume(is_flat, Vec3::splat(2.0), 1.0);
            let other = other.with_speed_of_sound(6.0 * (4.0 * GRAVITY).sqrt());
            let tank = &mut Tank::new(backend, if is_sparse { other.sparse() } else { other }, |_| {});
            tank.get_mut::<FluidState>(tank.fluid).restore(&Snapshot::from_bytes(&bytes).unwrap()).unwrap();
            assert_eq!(tank.state().particles(), saved);
            tank.spawn([1.0, 1.0, 0.0], FluidEmitter::new(Sphere::new(0.4), FluidMaterial::SAND, 0.77));
            tank.run(0.2);
            assert_eq!(tank.positions().len(), first.positions().len());
            tank.expect_near("the depth", tank.depth(), first.depth(), 1e-3);
            tank.expect_errors(&[]);
        }
        let other = &mut Tank::new(Backend::Cpu, volume(!is_flat, Vec3::splat(2.0), 1.0), |_| {});
        let refused = other.get_mut::<FluidState>(other.fluid).restore(&Snapshot::from_bytes(&bytes).unwrap());
        fails(refused.map_err(Into::into), "particles");
    }
}

/// These files are from the first release, and every later one must load them.
#[test]
fn a_save_of_the_first_release_loads() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/app/fluid");
    for (is_flat, name) in [(true, "version_1_2d.snapshot"), (false, "version_1_3d.snapshot")] {
        in_one(volume(is_flat, Vec3::splat(1.0), 0.5), |tank| {
            tank.get_mut::<FluidState>(tank.fluid).restore(&Snapshot::load(folder.join(name)).unwrap()).unwrap();
            tank.run(0.2);
            assert!(
                tank.state().amount() == 0.25 && tank.state().particles().iter().all(|it| it.kind == FluidKind::Jelly)
            );
            tank.expect_near("the depth", tank.depth(), 0.25, 0.1);
        });
    }
}

#[test]
fn in_deterministic_mode_a_rollback_gives_the_same_bits() {
    let tank = &mut Tank::with(EddyPlugin::default().deterministic(), Fluid::new_2d(Vec2::splat(4.0), 0.1), |_| {});
    tank.spawn([0.5, -1.5, 0.0], FluidCollider::new(Circle::new(0.4)));
    tank.spawn([2.0, -2.0, 0.0], FluidDrain::new(Circle::new(0.4)));
    spill(tank);
    let saved = tank.state().snapshot().unwrap();
    let hashes = [0.5, 0.5, 0.6].map(|seconds| {
        tank.get_mut::<FluidState>(tank.fluid).restore(&saved).unwrap();
        tank.run(seconds);
        tank.state().snapshot().unwrap().hash().unwrap()
    });
    assert!(hashes[0] == hashes[1] && hashes[1] != hashes[2], "{hashes:?}");
}

#[test]
fn it_stands_still_in_a_pause_and_frees_all_when_it_goes() {
    in_both(Vec3::splat(4.0), 0.5, |tank| {
        let sensor = everything(tank.app.world_mut());
        tank.run(0.2);
        tank.app.world_mut().resource_mut::<SimulationClock>().pause();
        let before = tank.state().particles();
        tank.run(0.2);
        assert_eq!(tank.state().particles(), before);

        tank.app.world_mut().resource_mut::<SimulationClock>().unpause();
        tank.run(0.1);
        tank.app.world_mut().entity_mut(tank.fluid).remove::<Fluid>();
        tank.run(0.1);
        assert_eq!((tank.compute().memory(), tank.get::<FluidSensor>(sensor).amount()), (0, 0.0));
    });
}

#[test]
fn it_loses_no_report_while_it_is_disabled_and_starts_anew_without_its_state() {
    use bevy::ecs::entity_disabling::Disabled;
    in_2d(Vec2::splat(4.0), 0.5, |tank| {
        tank.pour(WATER, 1.0);
        tank.settle();
        let before = tank.state().particles();
        tank.app.world_mut().entity_mut(tank.fluid).insert(Disabled);
        tank.run(0.1);
        assert_eq!((tank.state().added(), tank.state().particles()), (4.0, before), "on {}", tank.name);

        tank.app.world_mut().entity_mut(tank.fluid).remove::<(Disabled, FluidState)>();
        tank.settle();
        assert_eq!((tank.state().added(), tank.positions().len()), (0.0, 0));
    });
}

#[test]
fn after_a_lost_device_it_is_empty_and_takes_a_snapshot() {
    let tank = &mut Tank::new(Backend::Gpu, Fluid::new_2d(Vec2::splat(4.0), 0.5), |_| {});
    everything(tank.app.world_mut());
    tank.run(0.2);
    let (saved, particles) = (tank.state().snapshot().unwrap(), tank.state().particles());
    saved.move_to_host().unwrap();
    tank.app.add_systems(Last, |compute: Res<Compute>, mut is_done: Local<bool>| {
        (!std::mem::replace(&mut *is_done, true)).then(|| compute.destroy_gpu());
    });
    (0..4).for_each(|_| tank.frame(1));
    assert!(tank.positions().len() < 5);
    tank.get_mut::<FluidState>(tank.fluid).restore(&saved).unwrap();
    assert_eq!(tank.state().particles(), particles);
    tank.run(0.2);
    tank.expect_errors(&[]);
}
