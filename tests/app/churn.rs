//! Simulations that come and go.

use std::collections::VecDeque;

use bevy::camera::Hdr;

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

/// In each frame `count` patches are spawned, those before them are resized, and those before these are despawned.
fn churn(stage: &mut Stage, frames: i32, count: i32) {
    let mut patches = VecDeque::from_iter((0..2 * count).map(|_| spawn_patch(stage)));
    for round in 0..frames * count {
        stage.entity(patches.pop_front().unwrap()).despawn();
        let Patch { dots, knots } =
            stage.app.world_mut().get_mut::<Patch>(patches[count as usize - 1]).unwrap().into_inner();
        dots.set_capacity(5 + round % 90).unwrap();
        knots.resize([2 + round % 7, 2 + round % 5]).unwrap();
        patches.push_back(spawn_patch(stage));
        if (round + 1) % count == 0 {
            stage.app.update();
            // That is what Bevy does about a validation error.
            assert_eq!(stage.app.should_exit(), None, "in round {round} on {}", stage.name);
        }
    }
    stage.expect(&[(-20, 20, WHITE), (0, 0, WHITE)]);
    patches.into_iter().for_each(|id| stage.entity(id).despawn());
}

/// wgpu's objects, the numbers of images and of meshes, and the memory of fields.
fn census(stage: &mut Stage) -> ([usize; 3], [usize; 2], u64) {
    let (objects, world) = (stage.objects(), stage.app.world());
    (
        objects,
        [world.resource::<Assets<Image>>().len(), world.resource::<Assets<Mesh>>().len()],
        stage.compute().memory(),
    )
}

/// Twenty entities draw one list.
fn crowd(stage: &mut Stage) -> [usize; 3] {
    let mut list = List::with_capacity(stage.compute(), 4).unwrap();
    list.extend_from_slice(&[Vec2::ZERO]).unwrap();
    let particles = Particles::of(stage.compute(), &list, |p| p).radius(3.0).discs().unwrap();
    let entities = [(); 20].map(|()| stage.spawn(particles.clone()));
    assert_eq!(at(&stage.first_picture(0, 0), 0, 0), WHITE);
    list.set_capacity(50).unwrap();
    let during = stage.objects();
    entities.into_iter().for_each(|id| stage.entity(id).despawn());
    during
}

#[test]
fn spawning_resizing_and_despawning_leave_nothing() {
    for (backend, settings) in main_renderers() {
        let mut stage = Stage::in_2d(backend, settings);
        stage.app.add_systems(Update, |mut patches: Query<&mut Patch>| patches.iter_mut().for_each(lay_out));
        let camera = stage.camera(Shape::Disc, None);
        stage.entity(camera).insert((Msaa::Sample4, Hdr));
        let first = spawn_patch(&mut stage);
        stage.first_picture(-20, 20);
        let with_one = stage.objects();
        stage.entity(first).despawn();
        let before @ (objects, _, memory) = census(&mut stage);
        assert!(with_one.iter().zip(objects).all(|(&with_one, none)| with_one > none), "{with_one:?}, {objects:?}");
        assert_eq!(memory, 0);

        let during = crowd(&mut stage);
        assert!(
            during[0] > objects[0] + 30 && during[1] > objects[1] + 10,
            "{during:?}, {objects:?} on {}",
            stage.name
        );
        assert_eq!(census(&mut stage), before, "after a crowd on {}", stage.name);
        for (frames, count) in [(soak(20, 1000), 1), (soak(10, 100), 10)] {
            churn(&mut stage, frames, count);
            assert_eq!(census(&mut stage), before, "after {count} in a frame on {}", stage.name);
        }
    }
}
