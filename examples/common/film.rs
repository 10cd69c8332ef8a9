//! An example with no window: a progress bar, and an animated GIF of what a kernel paints.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use bevy::prelude::*;
use bevy_eddy::prelude::*;
use indicatif::{ProgressBar, ProgressStyle};

use super::{Flags, NAME, Pace, count_frame};

/// Every third tick is a picture, which a GIF shows for exactly five hundredths of a second.
const TICKS_IN_PICTURE: u32 = 3;
const HUNDREDTHS_IN_PICTURE: u16 = 5;

/// The picture that an example paints in each frame.
#[derive(Resource, KernelArg)]
pub struct Film {
    /// Indices into the palette, by row from the top and then by column.
    pub pixels: Field2<u32>,
    palette: [[u32; 3]; 256],
}

impl Film {
    pub fn new(device: &Device, size: IVec2, palette: impl Fn(usize) -> Color) -> Result<Self> {
        let palette = std::array::from_fn(|index| palette(index).to_srgba().to_u8_array_no_alpha().map(u32::from));
        Ok(Self { pixels: Field2::zeros(device, size.yx())?, palette })
    }
}

struct Recording {
    path: PathBuf,
    encoder: gif::Encoder<BufWriter<File>>,
    progress: ProgressBar,
}

pub fn plugin(app: &mut App) {
    app.add_systems(Last, record.after(count_frame));
}

fn start(size: [u16; 2], palette: &[u8], frames: u32) -> Result<Recording> {
    let folder = std::env::var_os("CARGO_TARGET_DIR")
        .map_or(Path::new(env!("CARGO_MANIFEST_DIR")).join("target"), PathBuf::from);
    let path = folder.join(NAME).with_extension("gif");
    let file = fs::create_dir_all(folder).and_then(|()| File::create(&path));
    let file = file.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    let mut encoder = gif::Encoder::new(BufWriter::new(file), size[0], size[1], palette)?;
    encoder.set_repeat(gif::Repeat::Infinite)?;
    let style = ProgressStyle::with_template("{bar:40.cyan/blue} {pos}/{len} frames, {eta} left")?;
    Ok(Recording { path, encoder, progress: ProgressBar::new(frames.into()).with_style(style) })
}

fn record(
    mut commands: Commands,
    (film, flags, pace): (Res<Film>, Res<Flags>, Res<Pace>),
    mut recording: Local<Option<Recording>>,
) -> Result {
    let (frame, frames) = (pace.frames(), flags.frames.unwrap_or_default());
    if !frame.is_multiple_of(TICKS_IN_PICTURE) && frame < frames {
        return Ok(());
    }
    let [width, height] = film.pixels.shape().yx().to_array().map(|extent| extent as u16);
    let palette: Vec<u8> = film.palette.as_flattened().iter().map(|&channel| channel as u8).collect();
    let mut current = recording.take().map_or_else(|| start([width, height], &palette, frames), Ok)?;
    let buffer: Vec<u8> = film.pixels.to_vec().into_iter().map(|index| index as u8).collect();
    let picture =
        gif::Frame { width, height, delay: HUNDREDTHS_IN_PICTURE, buffer: buffer.as_slice().into(), ..default() };
    current.encoder.write_frame(&picture)?;
    current.progress.set_position(frame.into());
    if frame < frames {
        *recording = Some(current);
        return Ok(());
    }

    current.progress.finish();
    current.encoder.into_inner()?.into_inner()?;
    println!("{}", current.path.display());
    if let Some(path) = &flags.screenshot {
        let colours: Vec<u8> =
            buffer.iter().flat_map(|&index| &palette[3 * usize::from(index)..][..3]).copied().collect();
        image::save_buffer(path, &colours, width.into(), height.into(), image::ColorType::Rgb8)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    commands.write_message(AppExit::Success);
    Ok(())
}
