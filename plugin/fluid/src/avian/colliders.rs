//! Copies avian's colliders, in the dimension of the enclosing module.

use bevy::prelude::*;

use super::avian::parry::shape::TypedShape;
use super::avian::prelude::*;
use super::lift;
use crate::{FluidCollider, FluidShape, FluidSystems, IgnoredByFluids};

/// The entity's [`FluidCollider`] is a copy of avian's for as long as it has this half size and radius.
#[derive(Component, Clone, Copy)]
struct CopiedCollider(Vec3, f32);

pub(super) fn add(app: &mut App) {
    let copy = (drop_colliders, copy_colliders).chain();
    app.add_systems(FixedPostUpdate, copy.after(PhysicsSystems::Prepare).before(FluidSystems));
}

type Solid = (With<Collider>, Without<Sensor>, Without<ColliderDisabled>, Without<IgnoredByFluids>);
type Original<'a> = (Entity, Ref<'a, Collider>, Option<&'a mut FluidCollider>);
type NotTheGames = Or<(Without<FluidCollider>, With<CopiedCollider>)>;

fn drop_colliders(
    mut commands: Commands,
    copies: Query<(Entity, &CopiedCollider, Option<&FluidCollider>)>,
    solid: Query<(), Solid>,
) {
    for (entity, &CopiedCollider(half, radius), copy) in &copies {
        if copy.is_none_or(|copy| !copy.shape.is_rounded(half, radius)) {
            commands.entity(entity).try_remove::<CopiedCollider>();
        } else if !solid.contains(entity) {
            commands.entity(entity).try_remove::<(CopiedCollider, FluidCollider)>();
        }
    }
}

fn copy_colliders(
    mut commands: Commands,
    mut colliders: Query<Original, (Solid, NotTheGames)>,
    fluids: Query<(), With<crate::Fluid>>,
) {
    for (entity, collider, copy) in colliders.iter_mut().filter(|(_, it, copy)| it.is_changed() || copy.is_none()) {
        match (shape_of(&collider), copy) {
            (Some(mark @ CopiedCollider(half, radius)), Some(mut copy)) => {
                copy.shape = FluidShape::rounded(half, radius);
                commands.entity(entity).try_insert(mark);
            }
            (Some(mark @ CopiedCollider(half, radius)), None) => {
                commands.entity(entity).try_insert((mark, FluidCollider::new(FluidShape::rounded(half, radius))));
            }
            (None, Some(_)) => _ = commands.entity(entity).try_remove::<(CopiedCollider, FluidCollider)>(),
            (None, None) if fluids.is_empty() => {}
            (None, None) => warn_once!(
                "fluids pass through entity {entity}, and any other whose collider is no box, ball or capsule; \
                give it a `FluidCollider` or `IgnoredByFluids`"
            ),
        }
    }
}

fn shape_of(collider: &Collider) -> Option<CopiedCollider> {
    let (half, radius) = match collider.shape().as_typed_shape() {
        TypedShape::Ball(ball) => (Vec3::ZERO, ball.radius),
        TypedShape::Cuboid(cuboid) => (lift(cuboid.half_extents), 0.0),
        TypedShape::RoundCuboid(round) => (lift(round.inner_shape.half_extents), round.border_radius),
        TypedShape::Capsule(capsule) => {
            let [a, b] = [capsule.segment.a, capsule.segment.b].map(lift);
            let is_along_an_axis = a == -b && b.cmpne(Vec3::ZERO).bitmask().count_ones() <= 1;
            is_along_an_axis.then_some((b.abs(), capsule.radius))?
        }
        _ => return None,
    };
    Some(CopiedCollider(half, radius))
}
