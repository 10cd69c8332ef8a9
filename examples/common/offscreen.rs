//! Recording what Bevy's renderer draws, with no window.

use std::collections::VecDeque;

use bevy::camera::RenderTarget;
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy::render::render_resource::TextureFormat;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};

use super::recording::Recording;
use super::{Ending, Flags, LOADING_FRAMES, Pace, count_frame, palette};

/// What cameras draw on, in the place of the window.
#[derive(Resource)]
struct Stage {
    image: Handle<Image>,
    /// The frames that have been asked for, in order, and the pictures that have come.
    coming: VecDeque<(u32, Option<image::RgbImage>)>,
}

pub fn plugin(app: &mut App) {
    if app.get_sub_app(RenderApp).is_none() {
        eprintln!("There is no graphics adapter to draw with, so this simulates but nothing can be drawn.");
        app.add_systems(Last, exit_at_end.after(count_frame).in_set(Ending));
        return;
    }
    let width = app.world().resource::<Flags>().width;
    let image = app.world_mut().add_asset(Image::new_target_texture(
        width,
        width * 9 / 16,
        TextureFormat::Rgba8UnormSrgb,
        None,
    ));
    app.insert_resource(Stage { image, coming: VecDeque::new() })
        .add_observer(redirect)
        .add_systems(Last, (shoot, record).chain().after(count_frame).in_set(Ending));
}

fn exit_at_end(mut commands: Commands, flags: Res<Flags>, pace: Res<Pace>) {
    if flags.frames == Some(pace.frames()) {
        commands.write_message(AppExit::Success);
    }
}

fn redirect(camera: On<Add, Camera>, mut targets: Query<&mut RenderTarget>, stage: Res<Stage>) -> Result {
    let mut target = targets.get_mut(camera.entity)?;
    if matches!(*target, RenderTarget::Window(_)) {
        *target = stage.image.clone().into();
    }
    Ok(())
}

/// Time stands still while shaders load, and after the last frame.
fn shoot(
    mut commands: Commands,
    (mut stage, recording, pace): (ResMut<Stage>, Res<Recording>, Res<Pace>),
    mut time: ResMut<Time<Virtual>>,
    mut updates: Local<u32>,
) {
    *updates += 1;
    let frame = pace.frames();
    let is_new = *updates == LOADING_FRAMES + frame;
    if *updates < LOADING_FRAMES || recording.ends_with(frame) {
        time.pause();
    } else {
        time.unpause();
    }
    if is_new && recording.takes(frame) {
        stage.coming.push_back((frame, None));
        let keep = move |shot: On<ScreenshotCaptured>, mut stage: ResMut<Stage>| -> Result {
            let place = stage.coming.iter_mut().find(|(asked, _)| *asked == frame).expect("it waits for its picture");
            place.1 = Some(shot.image.clone().try_into_dynamic()?.to_rgb8());
            Ok(())
        };
        commands.spawn(Screenshot::image(stage.image.clone())).observe(keep);
    }
}

fn record(mut commands: Commands, mut stage: ResMut<Stage>, mut recording: ResMut<Recording>) -> Result {
    while let Some((frame, Some(picture))) = stage.coming.pop_front_if(|(_, picture)| picture.is_some()) {
        recording.add(frame, &palette::reduce(&picture))?;
        if recording.ends_with(frame) {
            recording.finish(&picture)?;
            commands.write_message(AppExit::Success);
        }
    }
    Ok(())
}
