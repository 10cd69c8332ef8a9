//! One field, list, `Global` or plain value of a snapshot, and its elements in order.

use std::borrow::Cow;
use std::fmt;

use glam::UVec3;

use super::buffer::Buffer;
use crate::allocation::{collect, copied, push, room, zeroed};
use crate::{Element, Error};

pub struct Member {
    pub path: String,
    pub ty: Type,
    /// How many launches have counted on it, and on a list's length.
    pub launches: [u64; 2],
    /// A number for each axis. A list's shape is its capacity.
    pub origin: Vec<i32>,
    pub shape: Vec<i32>,
    pub data: Data,
}

/// The numbers are those of the file.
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
    /// The signature of an element, and its size.
    pub element: String,
    pub words: usize,
}

pub enum Data {
    Ordered(Elements),
    /// The cells, and then a sparse field's tree, or what ends in a list's length.
    Copied {
        buffers: Vec<Buffer>,
        normalise: fn(&mut [u32]),
    },
}

/// The active elements in row-major order.
#[derive(Clone, Default)]
pub struct Elements {
    /// None is empty, and none starts where another ends.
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

/// A member, for errors.
pub fn name(path: &str) -> String {
    if path.is_empty() { "the value".into() } else { format!("member `{path}`") }
}

/// Gives each value its one spelling in words, which clears what a `None` hides and what no `T` can be.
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

    /// Its extents as a tree takes them.
    pub fn extents(&self) -> [u128; 3] {
        extents(&self.shape)
    }

    /// It waits for the GPU, if the copies are still there.
    pub fn elements(&self) -> Result<Cow<'_, Elements>, Error> {
        let (buffers, normalise) = match &self.data {
            Data::Ordered(elements) => return Ok(Cow::Borrowed(elements)),
            Data::Copied { buffers, normalise } => (buffers, normalise),
        };
        let (geometry, size) = (&buffers[0].geometry, self.ty.words);
        let mut plain = geometry.gather(copied(&buffers[0].words()?)?, size)?;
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
    /// The first `len` of a field.
    pub fn first(len: u32, words: Vec<u32>) -> Self {
        Self { runs: Vec::from_iter((len > 0).then_some(Run { start: 0, len })), words }
    }

    /// From cells in any order, of `size` words each. Those beyond the shape are left out.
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

    /// Each element's offsets, as a tree takes them.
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

    /// The words of all `len` elements of a dense field, of `size` words each.
    pub fn dense(&self, len: usize, size: usize) -> Result<Vec<u32>, Error> {
        let (mut all, mut rest) = (zeroed(len * size)?, self.words.as_slice());
        for run in &self.runs {
            let words = rest.split_off(..run.len as usize * size).expect("the runs count the words");
            all[run.start as usize * size..][..words.len()].copy_from_slice(words);
        }
        Ok(all)
    }
}
