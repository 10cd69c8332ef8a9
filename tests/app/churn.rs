//! Simulations that come and go.

use std::collections::VecDeque;

use super::stage::*;
use super::*;

#[derive(Component, KernelArg)]
struct Patch {
    dots: List<Vec2>,
    knots: Field2<Vec2>,
}

#[kernel]
fn lay_out(mut patch: Mut<Patch>) {
    for cell in par(&patch.knots) {
        patch.knots[cell] = cell.as_vec2() * 8.0 - 4.0;
    }
    patch.dots.clear();
    patch.dots.push(vec2(-20.0, 20.0));
}

/// It is drawn in every way.
fn spawn_patch(stage: &mut Stage) -> Entity {
    let dots = List::with_capacity(stage.compute(), 4).unwrap();
    let knots = Field2::zeros(stage.compute(), [2, 2]).unwrap();
    let particles = Particles::of(stage.compute(), &dots, |p| p).radius(3.0).discs().unwrap();
    let image = stage.add_image(|compute| FieldImage::of(compute, &knots));
    let mesh = stage.add_mesh(|compute| FieldMesh::of(compute, &knots, |p| p));
    let sprite = Sprite { image, custom_size: Some(Vec2::splat(8.0)), ..default() };
    let parts = [stage.flat(mesh), stage.spawn((sprite, Transform::from_xyz(20.0, 20.0, 0.0)))];
    let patch = stage.spawn((Patch { dots, knots }, particles));
    stage.entity(patch).add_children(&parts).id()
}

#[test]
fn a_thousand_rounds_of_spawning_resizing_and_despawning_leave_nothing() {
    for (backend, settings) in renderers() {
        let mut stage = Stage::new(backend, settings);
        stage.app.add_systems(Update, |mut patches: Query<&mut Patch>| patches.iter_mut().for_each(lay_out));
        stage.camera(Shape::Disc, None);
        let first = spawn_patch(&mut stage);
        stage.first_picture(-20, 20);
        let with_one = stage.objects();
        stage.entity(first).despawn();
        let before = stage.objects();
        assert!(with_one.iter().zip(before).all(|(&with_one, before)| with_one > before), "{with_one:?}, {before:?}");

        // In each frame ten are spawned, the ten before them are resized, and the ten before those are despawned.
        let mut patches = VecDeque::from_iter((0..20).map(|_| spawn_patch(&mut stage)));
        for round in 0..1000 {
            stage.entity(patches.pop_front().unwrap()).despawn();
            let Patch { dots, knots } = stage.app.world_mut().get_mut::<Patch>(patches[9]).unwrap().into_inner();
            dots.set_capacity(5 + round % 90).unwrap();
            knots.resize([2 + round % 7, 2 + round % 5]).unwrap();
            patches.push_back(spawn_patch(&mut stage));
            if round % 10 == 9 {
                stage.app.update();
                // That is what Bevy does about a validation error.
                assert_eq!(stage.app.should_exit(), None, "in round {round} on {backend}");
            }
        }
        stage.expect(&[(-20, 20, WHITE), (0, 0, WHITE)]);
        patches.into_iter().for_each(|id| stage.entity(id).despawn());
        let after = stage.objects();
        assert!(after.iter().zip(before).all(|(&after, before)| after <= before + 8), "{before:?}, {after:?}");
        let world = stage.app.world();
        assert!(world.resource::<Assets<Image>>().len() < 20 && world.resource::<Assets<Mesh>>().len() < 20);
        assert_eq!(stage.compute().memory(), 0, "on {backend}");
    }
}
