//! Drawing under Vulkan's validation layers, which `test.sh` installs.

use bevy::camera::Hdr;
use bevy::core_pipeline::prepass::{DepthPrepass, NormalPrepass};
use bevy::log::LogPlugin;

use super::stage::*;
use super::*;

#[test]
fn the_validation_layers_find_nothing_in_what_eddy_draws() {
    if child_case().is_none() {
        let env = [("WGPU_VALIDATION", "1"), ("WGPU_BACKEND", "vulkan"), ("VK_LOADER_DEBUG", "layer")];
        let log = in_child("validation::the_validation_layers_find_nothing_in_what_eddy_draws", "", &env);
        assert!(log.contains("Insert instance layer \"VK_LAYER_KHRONOS_validation"), "the layers are installed: {log}");
        assert!(!log.contains("ERROR") && !log.contains("VALIDATION ["), "{log}");
        return;
    }
    App::new().add_plugins(LogPlugin::default());
    let mut stage = Stage::new(Backend::Gpu, default());
    stage.app.insert_resource(GlobalAmbientLight { brightness: 2150.0, ..default() });
    let field = stage.field(&[Vec2::ZERO]);
    let knots = Field2::<Vec2>::zeros(stage.compute(), [2, 2]).unwrap();
    let _image = stage.add_image(|compute| FieldImage::of(compute, &knots));
    let _mesh = stage.add_mesh(|compute| FieldMesh::of(compute, &knots, |p| p));
    for shape in [Shape::Disc, Shape::Glow, Shape::Mesh, Shape::Sphere] {
        let particles = stage.spawn(stage.shaped(shape, Particles::of(stage.compute(), &field, |p| p).radius(9.0)));
        let camera = stage.camera(shape, None);
        stage.entity(camera).insert(Msaa::Sample4);
        stage.first_picture(0, 0);
        if shape == Shape::Sphere {
            stage.entity(camera).insert((Hdr, DepthPrepass, NormalPrepass));
            stage.spawn(DirectionalLight { shadow_maps_enabled: true, ..default() });
            stage.first_picture(0, 0);
        }
        [particles, camera].into_iter().for_each(|id| stage.entity(id).despawn());
    }
}
