//! An example with no window: a progress bar, an animated GIF, and `--screenshot`.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use bevy::prelude::*;
use indicatif::{ProgressBar, ProgressStyle};

use super::{Flags, NAME};

/// Every third tick is a picture, which a GIF shows for exactly five hundredths of a second.
const TICKS_IN_PICTURE: u32 = 3;
const HUNDREDTHS_IN_PICTURE: u16 = 5;

/// Pixels as indices into a palette, by row from the top.
pub struct Picture {
    pub size: UVec2,
    pub indices: Vec<u8>,
    pub palette: Vec<[u8; 3]>,
}

#[derive(Resource)]
pub struct Recording {
    frames: u32,
    screenshot: Option<PathBuf>,
    path: PathBuf,
    encoder: Option<gif::Encoder<BufWriter<File>>>,
    progress: ProgressBar,
}

impl Recording {
    pub fn new(flags: &Flags) -> Self {
        let folder = std::env::var_os("CARGO_TARGET_DIR")
            .map_or(Path::new(env!("CARGO_MANIFEST_DIR")).join("target"), PathBuf::from);
        let (frames, path) = (flags.frames.unwrap_or_default(), folder.join(NAME).with_extension("gif"));
        let style = ProgressStyle::with_template("{bar:40.cyan/blue} {pos}/{len} frames, {eta} left");
        let progress = ProgressBar::new(frames.into()).with_style(style.expect("the template is valid"));
        Self { frames, screenshot: flags.screenshot.clone(), path, encoder: None, progress }
    }

    /// Whether a frame is one of the GIF's.
    pub fn takes(&self, frame: u32) -> bool {
        frame.is_multiple_of(TICKS_IN_PICTURE) || self.ends_with(frame)
    }

    pub fn ends_with(&self, frame: u32) -> bool {
        frame == self.frames
    }

    pub fn add(&mut self, frame: u32, Picture { size, indices, palette }: &Picture) -> Result {
        let [width, height] = size.to_array().map(|extent| extent as u16);
        let encoder = match &mut self.encoder {
            Some(encoder) => encoder,
            None => {
                let folder = self.path.parent().expect("it was joined to a folder");
                let file = fs::create_dir_all(folder).and_then(|()| File::create(&self.path));
                let file = file.map_err(|error| format!("cannot write {}: {error}", self.path.display()))?;
                let mut encoder = gif::Encoder::new(BufWriter::new(file), width, height, &[])?;
                encoder.set_repeat(gif::Repeat::Infinite)?;
                self.encoder.insert(encoder)
            }
        };
        let (buffer, palette) = (indices.into(), Some(palette.concat()));
        encoder.write_frame(&gif::Frame {
            width,
            height,
            delay: HUNDREDTHS_IN_PICTURE,
            buffer,
            palette,
            ..default()
        })?;
        self.progress.set_position(frame.into());
        Ok(())
    }

    /// Closes the GIF, and saves `last` if there is a `--screenshot`.
    pub fn finish(&mut self, last: &image::RgbImage) -> Result {
        self.progress.finish();
        if let Some(encoder) = self.encoder.take() {
            encoder.into_inner()?.into_inner()?;
            println!("{}", self.path.display());
        }
        self.screenshot.as_deref().map_or(Ok(()), |path| super::save(last, path))
    }
}
