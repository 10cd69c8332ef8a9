//! How a field, dense or sparse, goes into a snapshot and comes back from one.

use eddy_device::allocation::{no_memory, zeroed};
use glam::UVec3;
use rustc_hash::FxHashSet;

use super::contents::Contents;
use crate::data::encoding::encode_into;
use crate::data::geometry::Geometry;
use crate::data::snapshot::buffer::{Buffer, Fill};
use crate::data::snapshot::member::{Data, Elements, Kind, Member};
use crate::data::snapshot::restorer::{Restorer, dense, stored};
use crate::data::snapshot::saver::{Saver, copies};
use crate::data::tree::Tree;
use crate::device::storage::Upload;
use crate::{Device, Element, Error, Field};

impl Saver {
    pub(crate) fn field<T: Element, const RANK: usize>(&mut self, field: &Contents<T, RANK>) -> Result<(), Error> {
        self.add(Kind::Field, &field.cells, 0, || match field.sparse.as_deref().zip(field.cells.geometry().tree) {
            None => copies::<T>([Buffer::of(&field.cells)]),
            // A native kernel has left deactivations to be swept later, so a raw copy would still have those cells
            // active.
            Some((sparse, tree)) if sparse.is_due() => {
                let mirror = field.cells.fetch_mirror()?;
                let mut pool = zeroed(mirror.len() * T::WORDS)?;
                encode_into(mirror, &mut pool);
                let cell = |(index, place): (UVec3, usize)| (index, &pool[place * T::WORDS..][..T::WORDS]);
                Elements::scattered(&field.shape(), T::WORDS, sparse.cells(&tree).map(cell)).map(Data::Ordered)
            }
            Some((sparse, _)) => copies::<T>([Buffer::of(&field.cells), Buffer::of(&sparse.words.0.cells)]),
        })
    }
}

impl<'a> Restorer<'a> {
    pub(crate) fn field<T: Element, const RANK: usize>(
        &mut self,
        field: &'a mut Contents<T, RANK>,
    ) -> Result<(), Error> {
        let member = self.find_like(Kind::Field, &field.cells)?;
        let (new, cells, tree) = plan_field(member, field).map_err(|error| self.cursor.locate(error))?;
        let resumption = self.stream(0, field.cells.storage(), member.launches[0]);
        self.later(move || {
            new.into_iter().for_each(|new| field.replace(new));
            Fill(cells, Some(resumption)).apply(&mut field.cells);
            if let Some((sparse, tree)) = field.sparse.as_mut().zip(tree) {
                sparse.forget_marks();
                Fill(tree, None).apply(&mut sparse.words.0.cells);
            }
        })
    }
}

/// How to restore a field: new memory if it needs any, the upload for its cells, and the upload for a sparse field's
/// tree.
type Plan<T, const RANK: usize> = (Option<Contents<T, RANK>>, Upload, Option<Upload>);

fn plan_field<T: Element, const RANK: usize>(
    member: &Member,
    field: &Contents<T, RANK>,
) -> Result<Plan<T, RANK>, Error> {
    let (device, old) = (field.cells.device(), field.cells.geometry());
    let shape: [i32; RANK] = std::array::from_fn(|axis| member.shape[axis]);
    let mut layout = old.asked.clone();
    if field.origin() != *member.origin {
        layout.origin = Some(member.origin.clone());
    }
    let anew = |layout: &crate::Layout| {
        (shape != field.shape() || *layout != old.asked).then(|| Contents::new(device, shape, layout)).transpose()
    };
    let geometry = Geometry::new::<T>(&shape, &layout)?;
    let Some(tree) = geometry.tree else {
        let new = anew(&layout)?;
        let cells = dense(member, &new.as_ref().unwrap_or(field).cells)?;
        return Ok((new, cells, None));
    };
    if let [cells, words] = member.buffers()
        && cells.suits(&geometry)
    {
        return Ok((anew(&layout)?, cells.upload(device)?, Some(words.upload(device)?)));
    }
    let elements = member.elements()?;
    let blocks = count_blocks(&tree, member, &elements)?;
    if blocks > tree.capacity as usize {
        // The capacity is doubled, since with no room to spare the next launch would likely overflow it.
        layout.capacity = Some(i32::try_from(2 * blocks).unwrap_or(i32::MAX));
    }
    let new = anew(&layout)?;
    let cells = &new.as_ref().unwrap_or(field).cells;
    let [pool, words] = grow(&cells.geometry().tree.expect("it has the same levels"), member, &elements)?;
    let cells = stored(pool, cells)?;
    Ok((new, cells, Some(Upload::of(words, device)?)))
}

/// How many blocks of a tree hold `elements`.
fn count_blocks(tree: &Tree, member: &Member, elements: &Elements) -> Result<usize, Error> {
    let mut blocks = FxHashSet::default();
    for index in elements.indices(member.extents()) {
        blocks.try_reserve(1).map_err(|_| no_memory(2 * blocks.len() * size_of_val(&index)))?;
        blocks.insert(index >> tree.leaf_span());
    }
    Ok(blocks.len())
}

/// Builds a sparse field on the host in which `elements` are active, and gives the words of its cells and of its tree.
fn grow(tree: &Tree, member: &Member, elements: &Elements) -> Result<[Vec<u32>; 2], Error> {
    let size = member.ty.words;
    let mut pool = zeroed(tree.pool_cells() as usize * size)?;
    let mut words = Field::zeros(&Device::host(), tree.words() as i32)?;
    words.0.cells.mirror_zeros()?;
    let (mut next, mut place) = (None, 0);
    for (number, index) in elements.indices(member.extents()).enumerate() {
        let is_in_same_unit = next == Some(index) && index.z.trailing_zeros() < tree.unit;
        place = if is_in_same_unit { place + 1 } else { tree.activate(&mut words, index) as usize };
        next = Some(index.with_z(index.z + 1));
        pool[place * size..][..size].copy_from_slice(&elements.words[number * size..][..size]);
    }
    Ok([pool, words.0.to_vec()?])
}
