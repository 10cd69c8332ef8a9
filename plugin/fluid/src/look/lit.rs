//! The surface of a 3D volume: ordinary meshes that show a [`Skin`], and spheres for its spray.

use bevy::math::bounding::Aabb3d;
use bevy::prelude::*;
use bevy_eddy::prelude::*;

use super::dress::{Garment, Paint, is_stale};
use super::skin::Skin;
use crate::FluidState;
use crate::solver::{Extent, Solver};

type Material = MeshMaterial3d<StandardMaterial>;

const ROUGHNESS: f32 = 0.16;

/// The material of a volume whose entity has none.
#[derive(Resource)]
struct Glossy(Material);

pub(super) fn add(app: &mut App) {
    if app.world().contains_resource::<Assets<StandardMaterial>>() {
        let material = app.world_mut().add_asset(StandardMaterial { perceptual_roughness: ROUGHNESS, ..default() });
        app.insert_resource(Glossy(material.into())).add_systems(PostUpdate, (follow_material, wrap).in_set(Paint));
    }
}

pub(super) fn spawn(world: &mut World, skin: Skin, extent: Extent) -> Result<Vec<Entity>> {
    let Some(material) = world.get_resource::<Glossy>().map(|it| it.0.clone()) else { return Ok(Vec::new()) };
    let meshes = world.resource_scope(|world, mut meshes: Mut<Assets<Mesh>>| {
        Result::<Vec<_>>::from_iter(skin.pages.iter().map(|triangles| {
            let mesh = FieldMesh::of_triangles(world.resource(), triangles, |it| &it.position);
            let mesh = mesh.normal_from(|it| &it.normal).color_from(|it| &it.color);
            mesh.bounds(Aabb3d::new(Vec3::ZERO, extent.half)).add_to(&mut meshes)
        }))
    })?;
    let spray = Particles::of(world.resource(), &skin.spray, |it| &it.position).radius_from(|it| &it.radius);
    let spray = spray.color_from(|it| &it.color).roughness(ROUGHNESS).spheres()?;
    let mut children =
        Vec::from_iter(meshes.into_iter().map(|mesh| world.spawn((Mesh3d(mesh), material.clone())).id()));
    children.push(world.spawn((skin, spray)).id());
    Ok(children)
}

fn follow_material(
    mut pages: Query<(&mut Material, &ChildOf), With<Garment>>,
    fluids: Query<&Material, Without<Garment>>,
    glossy: Res<Glossy>,
) {
    for (mut material, parent) in &mut pages {
        material.set_if_neq(fluids.get(parent.parent()).unwrap_or(&glossy.0).clone());
    }
}

fn wrap(mut commands: Commands, mut skins: Query<(&mut Skin, &ChildOf)>, fluids: Query<Ref<FluidState>>) {
    for (mut skin, parent) in &mut skins {
        let Ok(state) = fluids.get(parent.parent()) else { continue };
        if let (Solver::Space(simulation), true) = (&state.solver, is_stale(&state, &skin)) {
            skin.wrap(simulation);
        }
        if let Some(room) = skin.outgrown() {
            commands.entity(parent.parent()).try_insert(room);
        }
    }
}
