//! `fit_to_machine`, beside a game's own `RenderPlugin`.

use bevy::render::RenderPlugin;
use bevy::render::renderer::{RenderAdapterInfo, RenderDevice};
use bevy::render::settings::{Backends, WgpuLimits, WgpuSettings};

use super::*;

/// Mesa then passes its OpenGL off as a graphics card, which wgpu prefers to software Vulkan.
const OPENGL_CARD: (&str, &str) = ("force_gl_renderer", "card");
const OPENGL_ALONE: (&str, &str) = ("WGPU_BACKEND", "gl");

#[test]
fn the_settings_of_a_games_own_renderer_hold() {
    // Each case is the API that the game asks for, and the one that the renderer must get.
    let Some(case) = child_case() else {
        let run = |case, env| in_child("fit::the_settings_of_a_games_own_renderer_hold", case, env);
        run("vulkan vulkan", &[OPENGL_ALONE]);
        run("any vulkan", &[OPENGL_CARD]);
        run("gl gl", &[OPENGL_CARD]);
        run("none none", &[]);
        assert!(run("any none", &[OPENGL_ALONE]).contains("Bevy cannot draw in one through OpenGL"));
        return;
    };
    let (asked, expected) = case.split_once(' ').unwrap();
    let limits = WgpuLimits { max_texture_dimension_2d: 4000, ..default() };
    let mut settings = WgpuSettings { constrained_limits: Some(limits), ..default() };
    if asked != "any" {
        settings.backends = (asked != "none").then(|| Backends::from_comma_list(asked));
    }
    let own = RenderPlugin { render_creation: settings.into(), synchronous_pipeline_compilation: true, ..default() };
    let mut app = App::new();
    app.add_plugins((DefaultPlugins.set(own).fit_to_machine(), EddyPlugin::new(Backend::Gpu).without_warm_up()));
    assert!(app.get_added_plugins::<RenderPlugin>()[0].synchronous_pipeline_compilation);
    let world = ready(&mut app).world();
    let api = world.get_resource::<RenderAdapterInfo>().map(|info| info.backend.to_str());
    let limit = world.get_resource::<RenderDevice>().map(|device| device.limits().max_texture_dimension_2d);
    assert_eq!((api.unwrap_or("none"), limit), (expected, api.and(Some(4000))));

    app.update();
    let screen = Screen::new(app.world_mut(), 8);
    let camera = app.world_mut().spawn((Camera2d, screen.target())).id();
    if expected == "vulkan" {
        let field = Field::<Vec2>::zeros(app.world().resource::<Compute>(), 1).unwrap();
        let discs = Particles::of(app.world().resource(), &field, |p| p).radius(9.0).color(LinearRgba::RED).discs();
        app.world_mut().spawn(discs.unwrap());
        assert!((0..50).any(|_| screen.picture(&mut app).at(4, 4)[0] > 200), "it draws");
    }
    app.world_mut().despawn(camera);
    app.update();
    assert_eq!(app.should_exit(), None);
}
