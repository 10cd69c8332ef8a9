//! `DefaultPlugins` for a machine that may have no display or no graphics adapter.

use std::time::Duration;

use bevy::app::{PluginGroupBuilder, ScheduleRunnerPlugin};
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::settings::WgpuSettings;
use bevy::render::sync_world::SyncWorldPlugin;
use bevy::winit::WinitPlugin;
use eddy_runtime::__private::find_adapter;

/// Makes `DefaultPlugins` start on any machine. As they are, they panic without a display or an adapter.
pub trait FitToMachine: PluginGroup {
    /// Leaves out what this machine cannot do, and logs that.
    ///
    /// With no display, or no graphics adapter, there is no `WinitPlugin`, so no window opens and
    /// the app updates 60 times a second. With no adapter, Bevy's renderer stays off as well, and
    /// Bevy keeps a few bytes for each drawable entity that was ever spawned.
    /// On Linux it keeps the renderer off OpenGL, which kernels can still use.
    ///
    /// Call it last, after any `set`. Where there is no adapter, or only OpenGL would be chosen, it replaces the
    /// `RenderPlugin`, so the settings of your own are lost there.
    fn fit_to_machine(self) -> PluginGroupBuilder {
        let mut plugins = self.build();
        let mut backends = WgpuSettings::default().backends.unwrap_or_default();
        let mut adapter = find_adapter(backends);
        // Bevy gives EGL no display, and then panics when a window opens.
        let is_opengl = cfg!(all(unix, not(target_os = "android")))
            && adapter.as_ref().is_ok_and(|it| it.get_info().backend == wgpu::Backend::Gl);
        if is_opengl {
            backends -= wgpu::Backends::GL;
            adapter = find_adapter(backends)
                .map_err(|_| "Bevy cannot draw through OpenGL, and there is no other adapter".into());
        }
        if (is_opengl || adapter.is_err()) && plugins.contains::<RenderPlugin>() {
            let render_creation = WgpuSettings { backends: adapter.is_ok().then_some(backends), ..default() }.into();
            plugins = plugins.set(RenderPlugin { render_creation, ..default() });
            if adapter.is_err() {
                // Bevy leaves this out along with the renderer, and then panics when a camera or a sprite is despawned.
                plugins = plugins.add(SyncWorldPlugin);
            }
        }
        let Err(lack) = adapter.and_then(|_| find_display()) else { return plugins };
        if plugins.enabled::<WinitPlugin>() {
            plugins = plugins.disable::<WinitPlugin>().add(ScheduleRunnerPlugin::run_loop(Duration::from_secs(1) / 60));
        }
        plugins.add(move |_: &mut App| info!("no window opens, because {lack}"))
    }
}

impl<G: PluginGroup> FitToMachine for G {}

/// Does what winit is about to do, where failing is no panic.
#[cfg(all(unix, not(target_vendor = "apple"), not(target_os = "android")))]
fn find_display() -> Result<(), String> {
    use std::env::var_os;
    if let Err(error) = x11rb::connect(None) {
        let wayland = var_os("WAYLAND_DISPLAY")
            .map(|name| std::path::Path::new(&var_os("XDG_RUNTIME_DIR").unwrap_or_default()).join(name));
        return match wayland.map(std::os::unix::net::UnixStream::connect) {
            Some(Ok(_)) => Ok(()),
            _ => Err(format!("no display can be reached ({error})")),
        };
    }
    let opened = [
        ("libX11", x11_dl::xlib::Xlib::open().is_ok()),
        ("libX11-xcb", x11_dl::xlib_xcb::Xlib_xcb::open().is_ok()),
        ("libXcursor", x11_dl::xcursor::Xcursor::open().is_ok()),
        ("libXi", x11_dl::xinput2::XInput2::open().is_ok()),
        ("libxkbcommon-x11", xkbcommon_dl::x11::xkbcommon_x11_option().is_some()),
    ];
    opened.into_iter().find(|(_, found)| !found).map_or(Ok(()), |(name, _)| Err(format!("{name} is not installed")))
}

#[cfg(not(all(unix, not(target_vendor = "apple"), not(target_os = "android"))))]
fn find_display() -> Result<(), String> {
    Ok(())
}
