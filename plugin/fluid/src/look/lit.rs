//! The surface of a 3D volume: an ordinary mesh that shows a [`Skin`], and spheres for its spray.

use bevy::math::bounding::Aabb3d;
use bevy::prelude::*;
use bevy_eddy::prelude::*;

use super::dress::{Paint, is_stale};
use super::skin::{self, Skin};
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
        app.insert_resource(Glossy(material.into())).add_systems(PostUpdate, wrap.in_set(Paint));
    }
}

pub(super) fn spawn(world: &mut World, skin: Skin, extent: Extent) -> Result<Vec<Entity>> {
    let Some(material) = world.get_resource::<Glossy>().map(|it| it.0.clone()) else { return Ok(Vec::new()) };
    let mesh = world.resource_scope(|world, mut meshes: Mut<Assets<Mesh>>| {
        let mesh = FieldMesh::of_triangles(world.resource(), &skin.triangles, |it| &it.position);
        let mesh = mesh.normal_from(|it| &it.normal).color_from(|it| &it.color);
        mesh.bounds(Aabb3d::new(Vec3::ZERO, extent.half)).add_to(&mut meshes)
    })?;
    let spray = Particles::of(world.resource(), &skin.spray, |it| &it.position).radius_from(|it| &it.radius);
    let spray = spray.color_from(|it| &it.color).roughness(ROUGHNESS).spheres()?;
    Ok(vec![world.spawn((skin, Mesh3d(mesh), material)).id(), world.spawn(spray).id()])
}

fn wrap(
    mut skins: Query<(&mut Skin, &mut Material, &ChildOf)>,
    fluids: Query<(Ref<FluidState>, Option<&Material>), Without<Skin>>,
    glossy: Res<Glossy>,
) {
    for (mut skin, mut material, parent) in &mut skins {
        let Ok((state, wanted)) = fluids.get(parent.parent()) else { continue };
        material.set_if_neq(wanted.unwrap_or(&glossy.0).clone());
        if let (Solver::Space(simulation), true) = (&state.solver, is_stale(&state, &skin)) {
            skin::wrap(&mut skin, simulation);
        }
    }
}
