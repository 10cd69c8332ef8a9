//! Recording what a kernel paints, which takes no graphics adapter.

use bevy::prelude::*;
use bevy_eddy::prelude::*;

use super::recording::{Picture, Recording};
use super::{Pace, count_frame};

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

pub fn plugin(app: &mut App) {
    app.add_systems(Last, record.after(count_frame));
}

fn record(mut commands: Commands, film: Res<Film>, pace: Res<Pace>, mut recording: ResMut<Recording>) -> Result {
    let frame = pace.frames();
    if !recording.takes(frame) {
        return Ok(());
    }
    let picture = Picture {
        size: film.pixels.shape().yx().as_uvec2(),
        indices: film.pixels.to_vec().into_iter().map(|index| index as u8).collect(),
        palette: film.palette.map(|colour| colour.map(|channel| channel as u8)).into(),
    };
    recording.add(frame, &picture)?;
    if recording.ends_with(frame) {
        let Picture { size, indices, palette } = picture;
        let colour = |x, y| palette[usize::from(indices[(y * size.x + x) as usize])].into();
        recording.finish(&image::RgbImage::from_fn(size.x, size.y, colour))?;
        commands.write_message(AppExit::Success);
    }
    Ok(())
}
