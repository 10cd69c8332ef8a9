//! Holds sparse fields to a plain map, through random writes, deactivations and reuse.

use std::collections::BTreeMap;

use crate::*;

/// The cells of the active units.
struct Model {
    cells: BTreeMap<[i32; 3], i32>,
    unit: i32,
    first: IVec3,
    end: IVec3,
}

impl Model {
    fn unit(&self, at: IVec3) -> impl Iterator<Item = [i32; 3]> + use<> {
        let corner = self.first + (at - self.first) / self.unit * self.unit;
        ndrange(corner, (corner + self.unit).min(self.end)).map(|at| at.to_array())
    }

    fn add(&mut self, at: IVec3, value: i32) {
        self.unit(at).for_each(|cell| _ = self.cells.entry(cell).or_default());
        self.cells.entry(at.to_array()).and_modify(|cell| *cell += value);
    }

    fn remove(&mut self, at: IVec3) {
        self.unit(at).for_each(|cell| _ = self.cells.remove(&cell));
    }
}

#[kernel]
fn add(field: &mut Field3<i32>, points: &Field<IVec3>) {
    for i in par(&points) {
        field[points[i]] += i + 1;
    }
}

#[kernel]
fn remove(field: &mut Field3<i32>, points: &Field<IVec3>, all: bool) {
    for i in par(&points) {
        field.deactivate(points[i]);
    }
    if all {
        field.deactivate_all();
    }
}

/// What kernels see: the active cells' number and a sum over them, and the same at some points.
#[kernel]
fn survey(field: &Field3<i32>, points: &Field<IVec3>) -> [i32; 4] {
    let mut seen = [0; 4];
    for at in par(&field) {
        seen[0] += 1;
        seen[1] += field[at] * (at.element_sum() & 15);
    }
    for i in par(&points) {
        seen[2] += i32::from(field.is_active(points[i]));
        seen[3] += field[points[i]];
    }
    seen
}

fn agrees(layout: Layout, unit: i32, block: i32) {
    let (first, shape) = (ivec3(-20, 0, 3), ivec3(37, 22, 30));
    everywhere(|device| {
        let mut field = Field3::with_layout(device, shape, &layout.clone().origin(first).capacity(70)).unwrap();
        let mut model = Model { cells: BTreeMap::new(), unit, first, end: first + shape };
        let mut state = 0x2545_F491_4F6C_DD1D_u64;
        let mut below = |limit: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % limit
        };
        for round in 0..120 {
            let active = Vec::from_iter(model.cells.keys().map(|&at| IVec3::from(at)));
            let points = Vec::from_iter((0..1 + below(24)).map(|_| match active.is_empty() || below(3) == 0 {
                true => first + IVec3::from(shape.to_array().map(|extent| below(extent as usize) as i32)),
                false => (active[below(active.len())] + IVec3::AXES[below(3)] * below(2) as i32).min(model.end - 1),
            }));
            let on_device = Field::from_slice(device, points.len() as i32, &points).unwrap();
            let blocks = field.active_blocks().unwrap();
            match below(if blocks + 24 > field.capacity().unwrap() { 5 } else { 12 }) {
                0 => field.set_capacity(blocks + below(80) as i32).unwrap(),
                1 => points.iter().for_each(|&at| (field.deactivate(at), model.remove(at)).0),
                2..=4 => {
                    let all = below(8) == 0;
                    remove(&mut field, &on_device, all);
                    points.iter().for_each(|&at| model.remove(at));
                    model.cells.retain(|_, _| !all);
                }
                5 => points.iter().for_each(|&at| (field[at] += 2, model.add(at, 2)).0),
                _ => {
                    add(&mut field, &on_device);
                    (1..).zip(&points).for_each(|(value, &at)| model.add(at, value));
                }
            }
            let at_points = || points.iter().filter_map(|at| model.cells.get(&at.to_array()));
            let sum = model.cells.iter().map(|(at, value)| value * (at.iter().sum::<i32>() & 15)).sum();
            let expected = [model.cells.len() as i32, sum, at_points().count() as i32, at_points().sum()];
            assert_eq!(survey(&field, &on_device), expected, "round {round}");
            let cells = model.cells.iter().map(|(&at, &value)| (IVec3::from(at), value));
            assert_eq!(field.active_cells(), Vec::from_iter(cells), "round {round}");
            let blocks = model.cells.keys().map(|&at| ((IVec3::from(at) - first) / block).to_array());
            assert_eq!(field.active_blocks(), Some(std::collections::BTreeSet::from_iter(blocks).len() as i32));
        }
    });
}

#[test]
fn pointers_to_dense_blocks() {
    agrees(Layout::new().pointer(4).pointer(4).dense(2), 2, 2);
}

#[test]
fn three_pointers_to_single_cells() {
    agrees(Layout::new().dense(2).pointer(2).bitmasked(2).pointer(2).pointer(4), 1, 1);
}

#[test]
fn bitmasked_units() {
    agrees(Layout::new().pointer(4).bitmasked(2).dense(2), 2, 4);
}

#[test]
fn hashed_blocks() {
    agrees(Layout::new().hashed().dense(2), 2, 2);
}

#[test]
fn hashed_pointers_to_bitmasked_cells() {
    agrees(Layout::new().hashed().pointer(2).bitmasked(4), 1, 4);
}
