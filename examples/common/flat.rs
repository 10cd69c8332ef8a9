//! Scenery for the examples in 2D.

use bevy::camera::ScalingMode;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

/// A camera that shows a rectangle around the origin.
pub fn flat_camera(size: Vec2, background: Color) -> impl Bundle {
    let scaling_mode = ScalingMode::AutoMin { min_width: size.x, min_height: size.y };
    let projection = Projection::from(OrthographicProjection { scaling_mode, ..OrthographicProjection::default_2d() });
    (Camera2d, Camera { clear_color: background.into(), ..default() }, projection)
}

#[derive(SystemParam)]
pub struct Shapes<'w> {
    meshes: ResMut<'w, Assets<Mesh>>,
    materials: ResMut<'w, Assets<ColorMaterial>>,
}

impl Shapes<'_> {
    pub fn flat(&mut self, shape: impl Into<Mesh>, color: Color) -> (Mesh2d, MeshMaterial2d<ColorMaterial>) {
        (Mesh2d(self.meshes.add(shape)), MeshMaterial2d(self.materials.add(color)))
    }
}
