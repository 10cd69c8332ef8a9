//! Keeping the children that draw each volume in step with it.

use bevy::camera::visibility::{RenderLayers, VisibilitySystems};
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy_eddy::Error;
use bevy_eddy::prelude::*;

use super::FluidLook;
use crate::FluidState;
use crate::solver::{ByMethod, Extent, Solver, either};

/// What a volume's children were made for.
#[derive(Component)]
struct Dressed {
    look: FluidLook,
    extent: Extent,
    /// The budget, the cells of a sparse grid, what its surface had grown to, and which method's particles are drawn.
    room: (i32, Option<i32>, Room, bool),
    children: Vec<Entity>,
}

/// What a 3D surface holds. It is on a volume whose surface has outgrown the room that its budget gave it.
#[derive(Component, Element, Clone, Copy, Default, PartialEq)]
pub(super) struct Room {
    pub triangles: i32,
    pub droplets: i32,
}

/// On a child that draws its parent's fluid.
#[derive(Component)]
pub(super) struct Garment;

/// In `PostUpdate`, after the children are made: runs the kernels that fill what they draw.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Paint;

/// The radius of a drawn particle, in cells.
const RADIUS: f32 = 0.33;

/// For `Plugin::finish`.
pub(crate) fn add(app: &mut App) {
    if app.get_sub_app(RenderApp).is_none() {
        return;
    }
    #[cfg(feature = "2d")]
    super::flat::add(app);
    #[cfg(feature = "3d")]
    super::lit::add(app);
    let first = bevy::asset::AssetEventSystems;
    let early = Paint.before(first).before(TransformSystems::Propagate).before(VisibilitySystems::VisibilityPropagate);
    app.configure_sets(PostUpdate, early.before(VisibilitySystems::CalculateBounds))
        .add_systems(PostUpdate, (dress, follow_layers).chain().before(Paint))
        .add_observer(|gone: On<Remove, FluidState>, mut commands: Commands| {
            let fluid = gone.entity;
            commands.queue(move |world: &mut World| {
                undress(world, fluid);
                world.get_entity_mut(fluid).into_iter().for_each(|mut fluid| _ = fluid.remove::<Room>());
            });
        });
}

fn undress(world: &mut World, fluid: Entity) {
    let dressed = world.get_entity_mut(fluid).ok().and_then(|mut fluid| fluid.take::<Dressed>());
    dressed.into_iter().flat_map(|dressed| dressed.children).for_each(|child| _ = world.try_despawn(child));
}

type Volume<'a> = (Entity, &'a FluidState, &'a FluidLook, Option<&'a Room>, Option<&'a Dressed>);

fn dress(world: &mut World, fluids: &mut QueryState<Volume>) -> Result {
    let stale = Vec::from_iter(fluids.iter(world).filter_map(|(entity, state, &look, grown, old)| {
        let (extent, room) = either!(&state.solver, it => {
            let is_mixed = look == FluidLook::Particles && matches!(it.run, ByMethod::Mixed(_));
            (it.extent(), (it.budget(), it.sparse_cells(), grown.copied().unwrap_or_default(), is_mixed))
        });
        // A game may despawn all of a volume's children, to be rid of its own.
        let old = old.filter(|old| old.children.iter().all(|&child| world.get_entity(child).is_ok()));
        let fits = old.is_some_and(|old| (old.look, old.extent, old.room) == (look, extent, room));
        (!fits).then_some((entity, Dressed { look, extent, room, children: Vec::new() }))
    }));
    let mut result = Ok(());
    for (fluid, mut dressed) in stale {
        undress(world, fluid);
        match garments(world, fluid, dressed.look) {
            Ok(children) => dressed.children = children,
            Err(error) if error.downcast_ref() == Some(&Error::Lost) => {}
            Err(error) => result = Err(format!("the `Fluid` of entity {fluid} cannot be drawn: {error}").into()),
        }
        world.entity_mut(fluid).insert_if_new(Visibility::default());
        dressed.children.iter().for_each(|&child| _ = world.entity_mut(child).insert((Garment, ChildOf(fluid))));
        world.entity_mut(fluid).insert(dressed);
    }
    result
}

/// Draws each particle of a simulation of either dimension, in its colour.
macro_rules! dots {
    ($compute:expr, $simulation:expr, $radius:expr, $shape:ident) => {
        match &$simulation.run {
            ByMethod::Liquid(run) => {
                let dots = Particles::of($compute, &run.store.particles, |it| &it.position);
                dots.color_from(|it| &it.color).radius($radius).$shape()
            }
            ByMethod::Mixed(run) => {
                let dots = Particles::of($compute, &run.store.particles, |it| &it.position);
                dots.color_from(|it| &it.matter.color).radius($radius).$shape()
            }
        }
    };
}

/// Spawns what draws a volume, if the app has the plugins for that.
fn garments(world: &mut World, fluid: Entity, look: FluidLook) -> Result<Vec<Entity>> {
    let (state, compute) = (world.get::<FluidState>(fluid).ok_or("it has no state")?, world.resource::<Compute>());
    let radius = RADIUS * state.extent().cell;
    let particles = match (look, &state.solver) {
        #[cfg(feature = "2d")]
        (FluidLook::Particles, Solver::Plane(it)) => dots!(compute, it, radius, discs)?,
        #[cfg(feature = "3d")]
        (FluidLook::Particles, Solver::Space(it)) => dots!(compute, it, radius, spheres)?,
        #[cfg(feature = "2d")]
        (FluidLook::Surface, Solver::Plane(it)) => return super::flat::spawn(world, it.extent()),
        #[cfg(feature = "3d")]
        (FluidLook::Surface, Solver::Space(it)) => {
            let room = world.get::<Room>(fluid).copied().unwrap_or_default();
            return super::lit::spawn(world, super::skin::Skin::new(compute, it, room)?, it.extent());
        }
        _ => return Ok(Vec::new()),
    };
    Ok(vec![world.spawn(particles).id()])
}

fn follow_layers(
    mut commands: Commands,
    garments: Query<(Entity, &ChildOf, Option<&RenderLayers>), With<Garment>>,
    layers: Query<&RenderLayers>,
) {
    for (garment, parent, own) in &garments {
        match layers.get(parent.parent()).ok() {
            wanted if wanted == own => {}
            Some(wanted) => _ = commands.entity(garment).try_insert(wanted.clone()),
            None => _ = commands.entity(garment).try_remove::<RenderLayers>(),
        }
    }
}

/// Whether a garment has to be painted again.
pub(super) fn is_stale(state: &Ref<FluidState>, garment: &impl DetectChanges) -> bool {
    state.is_changed() || garment.is_added()
}
