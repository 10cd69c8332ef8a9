//! Reading a box of a field's elements without copying the whole field.

use std::ops::Range;

use glam::{IVec2, IVec3};

use crate::data::cells::{Cells, zeros};
use crate::data::geometry::{Geometry, Region, show};
use crate::fields::contents::Contents;
use crate::{Element, Error, Field, Field2, Field3, Readback, kernel, par};
use eddy_device::allocation::{collect, push, room};

impl<T: Element, const RANK: usize> Contents<T, RANK> {
    /// The box from `min` up to `max`, as offsets from the origin. It fails if the box is reversed or not inside the
    /// field.
    pub fn region(&self, min: [i32; RANK], max: [i32; RANK]) -> Result<Region, Error> {
        let (origin, end) = self.bounds();
        let problem = if (0..RANK).any(|axis| min[axis] > max[axis]) {
            "is reversed".into()
        } else if (0..RANK).any(|axis| min[axis] < origin[axis] || max[axis] > end[axis]) {
            format!("is out of bounds for a field that spans {}..{}", show(&origin), show(&end))
        } else {
            let offset = |index: [i32; RANK], axis: usize| index[axis].abs_diff(origin[axis]) as usize;
            return Ok([0, 1, 2].map(|axis| if axis < RANK { offset(min, axis)..offset(max, axis) } else { 0..1 }));
        };
        Err(Error::Range(format!("the range {}..{} {problem}", show(&min), show(&max))))
    }

    /// `index` plus one on every axis. It fails if `index` is not inside the field.
    pub fn after(&self, index: [i32; RANK]) -> Result<[i32; RANK], Error> {
        let (origin, end) = self.bounds();
        if (0..RANK).all(|axis| (origin[axis]..end[axis]).contains(&index[axis])) {
            return Ok(index.map(|index| index + 1));
        }
        let (index, origin, end) = (show(&index), show(&origin), show(&end));
        Err(Error::Range(format!("index {index} is out of bounds for a field that spans {origin}..{end}")))
    }

    fn bounds(&self) -> ([i32; RANK], [i32; RANK]) {
        (self.origin(), std::array::from_fn(|axis| self.origin()[axis] + self.shape()[axis]))
    }
}

impl<T: Element> Cells<T> {
    /// The elements of a region of dense cells, in row-major order.
    pub fn read_region(&self, region: Region) -> Result<Readback<Vec<T>>, Error> {
        let count = region.iter().map(Range::len).product::<usize>();
        if count * T::WORDS == 0 {
            return zeros(count).map(Readback::ready);
        }
        if let Some(mirror) = self.reliable_mirror() {
            let [_, rows, columns] = self.geometry().shape.map(|extent| extent.max(1) as usize);
            let ([x, y, z], mut elements) = (region, room(count)?);
            let starts = x.flat_map(|x| y.clone().map(move |y| (x * rows + y) * columns));
            elements.extend(starts.flat_map(|start| &mirror[start..][z.clone()]).copied());
            return Ok(Readback::ready(elements));
        }
        let (pieces, encoding) = (pieces(self.geometry(), &region)?, self.geometry().encoding.clone());
        // A download is of whole 32-bit words, in which several pieces may meet.
        let words = |bytes: &Range<usize>| bytes.start / 4..bytes.end.div_ceil(4);
        let is_joined = move |(a, _): &Piece, (b, _): &Piece| words(a).end >= words(b).start;
        let span = move |run: &[Piece]| words(&(run[0].0.start..run[run.len() - 1].0.end));
        let stored = self.flushed()?.download_runs(collect(pieces.chunk_by(is_joined).map(span))?)?;
        Ok(stored.try_map(move |stored| {
            let (mut plain, mut rest) = (encoding.zeroed(count)?, stored.as_slice());
            for run in pieces.chunk_by(is_joined) {
                let from: &[u8] = bytemuck::cast_slice(rest.split_off(..span(run).len()).expect("it was asked for"));
                for (places, first) in run {
                    let to: &mut [u8] = &mut bytemuck::cast_slice_mut(&mut plain)[*first..][..places.len()];
                    to.copy_from_slice(&from[places.start - 4 * span(run).start..][..places.len()]);
                }
            }
            drop(stored);
            encoding.decode(&plain, count)
        }))
    }
}

/// A range of stored bytes, and the position of its first byte in the row-major result.
type Piece = (Range<usize>, usize);

/// The pieces that a region covers, sorted by address.
fn pieces(geometry: &Geometry, region: &Region) -> Result<Vec<Piece>, Error> {
    let (mut pieces, mut outcome, size) = (Vec::<Piece>::new(), Ok(()), geometry.encoding.word_bytes);
    geometry.each_word_in(region, |word, place| match pieces.last_mut() {
        Some((places, _)) if places.end == size * place => places.end += size,
        _ if outcome.is_ok() => outcome = push(&mut pieces, (size * place..size * (place + 1), size * word)),
        _ => {}
    });
    outcome?;
    pieces.sort_unstable_by_key(|(places, _)| places.start);
    Ok(pieces)
}

// Only the device knows where a sparse field's cells are, so these kernels copy a box of them into a dense field. The
// copies are `Option`s, so that a launch that fails leaves `None` and not a wrong zero.

#[kernel(f64)]
pub fn copy_range<T: Element>(from: &Field<T>, first: i32, to: &mut Field<Option<T>>) {
    for at in par(&to) {
        to[at] = Some(from[first + at]);
    }
}

#[kernel(f64)]
pub fn copy_rectangle<T: Element>(from: &Field2<T>, first: IVec2, to: &mut Field2<Option<T>>) {
    for at in par(&to) {
        to[at] = Some(from[first + at]);
    }
}

#[kernel(f64)]
pub fn copy_box<T: Element>(from: &Field3<T>, first: IVec3, to: &mut Field3<Option<T>>) {
    for at in par(&to) {
        to[at] = Some(from[first + at]);
    }
}

/// Unwraps the elements that one of the kernels above has copied.
pub fn copied<T>(copies: Vec<Option<T>>) -> Result<Vec<T>, Error> {
    let mut all = room(copies.len())?;
    for copy in copies {
        all.push(copy.ok_or_else(|| Error::Driver("the launch that copies a sparse field's cells failed".into()))?);
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Layout;

    #[test]
    fn only_the_words_of_a_region_are_copied() {
        let places = |layout: Layout| {
            let geometry = Geometry::new::<IVec2>(&[4, 8], &layout).unwrap();
            let bytes = pieces(&geometry, &[1..3, 4..6, 0..1]).unwrap().into_iter().flat_map(|(places, _)| places);
            Vec::from_iter(bytes.step_by(4).map(|byte| byte / 4))
        };
        assert_eq!(places(Layout::new()), [24, 25, 26, 27, 40, 41, 42, 43]);
        assert_eq!(places(Layout::new().struct_of_arrays()), [12, 13, 20, 21, 60, 61, 68, 69]);
    }
}
