//! A game that has only `bevy` and `bevy_eddy`, and no assets. It runs a kernel, draws its particles offscreen, and
//! succeeds once they show where the kernel put them. `check.sh` builds it outside the repository.

use bevy::camera::RenderTarget;
use bevy::diagnostic::FrameCount;
use bevy::prelude::*;
use bevy::render::render_resource::TextureFormat;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy_eddy::prelude::*;

const SIDE: u32 = 64;

#[derive(Resource, KernelArg)]
struct Dots(Field<Vec2>);

#[derive(Resource)]
struct Screen(Handle<Image>);

#[kernel]
fn line_up(mut dots: ResMut<Dots>) {
    for i in par(&dots.0) {
        dots.0[i] = vec2(16.0 * i as f32 - 16.0, 16.0);
    }
}

fn setup(mut commands: Commands, compute: Res<Compute>, mut images: ResMut<Assets<Image>>) -> Result {
    let (dots, image) =
        (Field::zeros(&compute, 3)?, Image::new_target_texture(SIDE, SIDE, TextureFormat::Rgba8Unorm, None));
    let image = images.add(image);
    commands.spawn((Camera2d, RenderTarget::from(image.clone())));
    commands.spawn(Particles::of(&compute, &dots, |dot| dot).radius(6.0).color(LinearRgba::RED).discs()?);
    commands.spawn(Screenshot::image(image.clone())).observe(judge);
    commands.insert_resource(Dots(dots));
    commands.insert_resource(Screen(image));
    Ok(())
}

/// It asks for one picture at a time, since Bevy can abort if it exits while one is on its way.
fn judge(shot: On<ScreenshotCaptured>, mut commands: Commands, screen: Res<Screen>, frame: Res<FrameCount>) -> Result {
    let is_red = |x, y| shot.image.pixel_bytes(uvec3(x, y, 0)).is_ok_and(|pixel| pixel[0] > 200 && pixel[2] < 50);
    if [16, 32, 48].iter().all(|&x| is_red(x, 16)) && !is_red(32, 32) {
        commands.write_message(AppExit::Success);
    } else {
        commands.spawn(Screenshot::image(screen.0.clone())).observe(judge);
    }
    if frame.0 < 1000 { Ok(()) } else { Err("the particles never showed".into()) }
}

fn main() -> AppExit {
    let plugins = (DefaultPlugins.fit_to_machine(), EddyPlugin::default());
    App::new().add_plugins(plugins).add_systems(Startup, setup).add_systems(Update, line_up).run()
}
