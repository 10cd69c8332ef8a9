//! A *member* of a snapshot: one field, list, `Global` or plain value, under a path such as `water.drops`.
//!
//! Its data starts as raw copies of the buffers. When it is needed in a form that no layout affects, it is converted to
//! [`Elements`].

use std::borrow::Cow;
use std::fmt;

use glam::UVec3;

use super::buffer::Buffer;
use crate::{Element, Error};
use eddy_device::allocation::{collect, copied, push, room, zeroed};

pub struct Member {
    pub path: String,
    pub ty: Type,
    /// The launch counts of its random stream, and for a list also of the stream of its length.
    pub launches: [u64; 2],
    /// The origin and the shape have a number for each axis. A list's shape is its capacity.
    pub origin: Vec<i32>,
    pub shape: Vec<i32>,
    pub data: Data,
}

/// What a member is. The discriminants are part of the file format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain = 0,
    Global = 1,
    Field = 2,
    List = 3,
}

#[derive(PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub rank: usize,
    /// The signature of the element's type, and its size in words.
    pub element: String,
    pub words: usize,
}

pub enum Data {
    Ordered(Elements),
    /// Raw copies of the buffers. The first has the cells. A second has a sparse field's tree, or ends with a list's
    /// length.
    Copied {
        buffers: Vec<Buffer>,
        normalise: fn(&mut [u32]),
    },
}

/// The active elements in row-major order.
#[derive(Clone, Default)]
pub struct Elements {
    /// The runs in ascending order. No run is empty, and adjacent runs are merged.
    pub runs: Vec<Run>,
    pub words: Vec<u32>,
}

/// Elements that follow one another in row-major order.
#[derive(Clone, Copy)]
pub struct Run {
    pub start: u128,
    pub len: u32,
}

impl Type {
    pub fn of<T: Element>(kind: Kind, rank: usize) -> Self {
        Self { kind, rank, element: T::ty().signature(), words: T::WORDS }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.kind, self.rank, &self.element) {
            (Kind::Plain, _, element) => f.write_str(element),
            (Kind::Global, _, element) => write!(f, "Global<{element}>"),
            (Kind::List, _, element) => write!(f, "List<{element}>"),
            (Kind::Field, 1, element) => write!(f, "Field<{element}>"),
            (Kind::Field, rank, element) => write!(f, "Field{rank}<{element}>"),
        }
    }
}

/// How errors refer to the member with this path.
pub fn name(path: &str) -> String {
    if path.is_empty() { "the value".into() } else { format!("member `{path}`") }
}

/// Rewrites elements in their canonical words, so that equal values have equal bytes. This clears the payload of a
/// `None`, and replaces bit patterns that no `T` has.
pub fn normalise<T: Element>(words: &mut [u32]) {
    let mut spelled = Vec::with_capacity(T::WORDS);
    for element in words.chunks_exact_mut(T::WORDS.max(1)) {
        spelled.clear();
        T::read_words(&mut &*element).write_words(&mut spelled);
        element.copy_from_slice(&spelled);
    }
}

impl Member {
    pub fn buffers(&self) -> &[Buffer] {
        if let Data::Copied { buffers, .. } = &self.data { buffers } else { &[] }
    }

    /// Its shape, padded to three axes with leading ones.
    pub fn extents(&self) -> [u128; 3] {
        extents(&self.shape)
    }

    /// Its elements in order. This waits for the GPU if the copies are still there.
    pub fn elements(&self) -> Result<Cow<'_, Elements>, Error> {
        let (buffers, normalise) = match &self.data {
            Data::Ordered(elements) => return Ok(Cow::Borrowed(elements)),
            Data::Copied { buffers, normalise } => (buffers, normalise),
        };
        let (geometry, size) = (&buffers[0].geometry, self.ty.words);
        let mut plain =
            geometry.encoding.unpack(geometry.row_major(copied(&buffers[0].words()?)?)?, geometry.len as usize)?;
        let index = buffers.get(1).map(Buffer::words).transpose()?;
        let mut elements = match (&geometry.tree, index) {
            (Some(tree), Some(words)) => {
                let cells = tree.active_in(&words).map(|(index, place)| (index, &plain[place * size..][..size]));
                Elements::scattered(&self.shape, size, cells)?
            }
            (_, index) => {
                let end = index.and_then(|words| words.last().copied());
                let len = end.map_or(geometry.len as u32, |len| (len as i32).clamp(0, self.shape[0]) as u32);
                plain.truncate(len as usize * size);
                Elements::first(len, plain)
            }
        };
        normalise(&mut elements.words);
        Ok(Cow::Owned(elements))
    }
}

fn extents(shape: &[i32]) -> [u128; 3] {
    std::array::from_fn(|axis| (axis + shape.len()).checked_sub(3).map_or(1, |axis| shape[axis] as u128))
}

impl Elements {
    /// The first `len` elements of a field, as one run.
    pub fn first(len: u32, words: Vec<u32>) -> Self {
        Self { runs: Vec::from_iter((len > 0).then_some(Run { start: 0, len })), words }
    }

    /// Sorts cells that come in any order, with `size` words each. Cells beyond the shape are left out.
    pub fn scattered<'a>(
        shape: &[i32],
        size: usize,
        cells: impl Iterator<Item = (UVec3, &'a [u32])>,
    ) -> Result<Self, Error> {
        let [across, down, along] = extents(shape);
        let positioned = cells.filter_map(|(index, words)| {
            let [x, y, z] = index.to_array().map(u128::from);
            (x < across && y < down && z < along).then(|| ((x * down + y) * along + z, words))
        });
        let mut cells = collect(positioned)?;
        cells.sort_unstable_by_key(|&(position, _)| position);
        let mut all = Self { runs: Vec::new(), words: room(cells.len() * size)? };
        for (position, words) in cells {
            match all.runs.last_mut() {
                Some(run) if run.start + u128::from(run.len) == position => run.len += 1,
                _ => push(&mut all.runs, Run { start: position, len: 1 })?,
            }
            all.words.extend_from_slice(words);
        }
        Ok(all)
    }

    pub fn len(&self) -> usize {
        self.runs.iter().map(|run| run.len as usize).sum()
    }

    /// Each element's offsets from the origin, in a field of these three extents.
    pub fn indices(&self, [_, down, along]: [u128; 3]) -> impl Iterator<Item = UVec3> {
        self.runs.iter().flat_map(move |&Run { start, len }| {
            let first = [start / along / down, start / along % down, start % along].map(|offset| offset as u32);
            let next = move |&[x, y, z]: &[u32; 3]| match (u128::from(y) + 1 == down, u128::from(z) + 1 == along) {
                (true, true) => Some([x + 1, 0, 0]),
                (false, true) => Some([x, y + 1, 0]),
                (_, false) => Some([x, y, z + 1]),
            };
            std::iter::successors(Some(first), next).take(len as usize).map(UVec3::from_array)
        })
    }

    /// The words of a dense field of `len` elements with `size` words each. Elements that are in no run are zero.
    pub fn dense(&self, len: usize, size: usize) -> Result<Vec<u32>, Error> {
        let (mut all, mut rest) = (zeroed(len * size)?, self.words.as_slice());
        for run in &self.runs {
            let words = rest.split_off(..run.len as usize * size).expect("the runs count the words");
            all[run.start as usize * size..][..words.len()].copy_from_slice(words);
        }
        Ok(all)
    }
}
