//! Reducing a picture to the 256 colours of a GIF, by median cut.

use bevy::prelude::*;

use super::recording::Picture;

/// The pixels whose colours agree in the upper six bits of each channel.
#[derive(Clone, Copy, Default)]
struct Bin {
    key: usize,
    count: u32,
    sum: UVec3,
}

pub fn reduce(picture: &image::RgbImage) -> Picture {
    let key = |&[r, g, b]: &[u8; 3]| usize::from(r >> 2) << 12 | usize::from(g >> 2) << 6 | usize::from(b >> 2);
    let (pixels, mut bins) = (picture.as_raw().as_chunks().0, vec![Bin::default(); 1 << 18]);
    for pixel @ &[r, g, b] in pixels {
        let Bin { count, sum, .. } = bins[key(pixel)];
        bins[key(pixel)] = Bin { key: key(pixel), count: count + 1, sum: sum + uvec3(r.into(), g.into(), b.into()) };
    }
    bins.retain(|bin| bin.count > 0);

    let mut boxes = vec![(need(&bins), bins.as_mut_slice())];
    while boxes.len() < 256 {
        boxes.sort_by_key(|&(need, _)| need);
        let Some((_, bins)) = boxes.pop_if(|(_, bins)| bins.len() > 1) else { break };
        let axis = spread(bins).max_position();
        bins.sort_by_cached_key(|bin| bin.sum[axis] / bin.count);
        let (low, high) = bins.split_at_mut(bins.len() / 2);
        boxes.extend([(need(low), low), (need(high), high)]);
    }

    let (mut index_of, mut palette) = (vec![0; 1 << 18], Vec::new());
    for (index, (_, bins)) in boxes.iter().enumerate() {
        bins.iter().for_each(|bin| index_of[bin.key] = index as u8);
        let mean = bins.iter().map(|bin| bin.sum).sum::<UVec3>() / bins.iter().map(|bin| bin.count).sum::<u32>();
        palette.push(mean.as_u8vec3().to_array());
    }
    let indices = pixels.iter().map(|pixel| index_of[key(pixel)]).collect();
    Picture { size: picture.dimensions().into(), indices, palette }
}

/// How much a box gains from a split. A large area of few colours counts too, or it would flicker from picture to picture.
fn need(bins: &[Bin]) -> usize {
    let pixels: usize = bins.iter().map(|bin| bin.count as usize).sum();
    spread(bins).max_element() as usize * (bins.len() + pixels / 128)
}

/// The sides of the box around the bins' colours.
fn spread(bins: &[Bin]) -> UVec3 {
    let colours = bins.iter().map(|bin| bin.sum / bin.count);
    colours.clone().fold(UVec3::ZERO, UVec3::max) - colours.fold(UVec3::MAX, UVec3::min)
}
