//! `par` loops inside another, which share the variables of their tile.

use super::narrow::fault_message;
use super::*;

const SIDE: i32 = 16;

/// Each tile loads its cells and a border once, and then reads its neighbours from that copy.
#[kernel]
fn blur(from: &Field2<i32>, to: &mut Field2<i32>) {
    for tile in par(ndrange(IVec2::ZERO, (from.shape() + SIDE - 1) / SIDE)) {
        let mut near = [[0; SIDE as usize + 2]; SIDE as usize + 2];
        for at in par(ndrange(IVec2::ZERO, IVec2::splat(SIDE + 2))) {
            let cell = (tile * SIDE + at - 1).clamp(IVec2::ZERO, from.shape() - 1);
            near[at.x as usize][at.y as usize] = from[cell];
        }
        for at in par(ndrange(IVec2::ZERO, (from.shape() - tile * SIDE).min(IVec2::splat(SIDE)))) {
            let (x, y) = (at.x as usize + 1, at.y as usize + 1);
            to[tile * SIDE + at] = near[x - 1][y] + 2 * near[x + 1][y] + 3 * near[x][y - 1] + 4 * near[x][y + 1];
        }
    }
}

#[test]
fn an_inner_loop_reads_what_the_one_before_has_stored() {
    let found = as_native(|device| {
        let from = Field2::from_slice(device, [37, 50], &Vec::from_iter((0..37 * 50).map(|i| i * i % 1001))).unwrap();
        let mut to = Field2::zeros(device, [37, 50]).unwrap();
        blur(&from, &mut to);
        to.to_vec()
    });
    assert_eq!(found[51], 1 + 2 * (101 * 101 % 1001) + 3 * (50 * 50 % 1001) + 4 * (52 * 52 % 1001));
}

#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
struct Summary {
    sum: Vec3,
    least: i32,
    any: bool,
    bytes: u8,
    modes: [u32; 4],
    direct: f32,
}

#[kernel]
fn summarise(values: &Field<i32>, size: i32, summaries: &mut Field<Summary>) -> (f32, i32) {
    let (mut total, mut tiles) = (0.0, 0);
    for tile in par(&summaries) {
        let (mut sum, mut least, mut any, mut bytes, mut modes) = (Vec3::ONE, 500, false, 0_u8, [0; 4]);
        for j in par(0..size.min(values.len() - tile * size)) {
            let value = values[tile * size + j];
            if value % 7 == 0 {
                continue;
            }
            sum += vec3(value as f32, 0.5, -1.0);
            least = least.min(value);
            any |= value == 999;
            atomic_add(&mut bytes, value as u8);
            modes[value as usize % 4] += 1;
            summaries[tile].direct += 0.25;
            total += 1.0;
        }
        tiles += 1;
        summaries[tile] = Summary { sum, least, any, bytes, modes, direct: summaries[tile].direct * 2.0 };
    }
    (total, tiles)
}

#[test]
fn inner_loops_reduce_into_the_tile_the_kernel_and_fields() {
    let values = Vec::from_iter((0..3000).map(|i| i * 37 % 1000));
    let found = as_native(|device| {
        let values = field(device, &values);
        let with = |size| {
            output(device, 12, |summaries| {
                let counted = values.to_vec().iter().take(12 * size as usize).filter(|&value| value % 7 != 0).count();
                assert_eq!(summarise(&values, size, summaries), (counted as f32, 12));
            })
        };
        [1, 5, 128, 300].map(with).concat()
    });
    assert_eq!(found[47], Summary { sum: Vec3::ONE, least: 500, ..Summary::default() });
}

/// An inclusive prefix sum of a tile's array.
#[func]
fn scan(sums: &mut [i32; 256]) {
    let mut distance = 1;
    while distance < 256 {
        let mut earlier = [0; 256];
        for j in par(distance..256) {
            earlier[j] = sums[j - distance];
        }
        for j in par(0..256) {
            sums[j] += earlier[j];
        }
        distance *= 2;
    }
}

#[kernel]
fn scan_rows(rows: &mut Field2<i32>, count: &Global<i32>, rounds: &mut Field<i32>) {
    for row in par(0..**count) {
        // The tile's own code decides what its inner loops do, from what earlier ones have left.
        if rows[[row, 0]] % 3 == 2 {
            continue;
        }
        let mut sums = [0; 256];
        for j in par(0..256) {
            sums[j] = rows[[row, j as i32]];
        }
        while sums[255] < 5000 {
            scan(&mut sums);
            rounds[row] += 1;
        }
        for j in par(0..256) {
            rows[[row, j]] = sums[j as usize];
        }
        for j in par(0..128) {
            rows[[row, j]] ^= rows[[row, 255 - j]];
        }
    }
}

#[test]
fn control_flow_around_inner_loops_follows_the_tiles_data() {
    let found = as_native(|device| {
        let mut rows = Field2::from_slice(device, [30, 256], &Vec::from_iter((0..30 * 256).map(|i| i / 256))).unwrap();
        rows[[0, 255]] = 5000;
        let rounds = output(device, 30, |rounds| scan_rows(&mut rows, &Global::new(device, 28).unwrap(), rounds));
        [rounds, rows.to_vec()].concat()
    });
    assert_eq!([found[0], found[1], found[2], found[19], found[21], found[28]], [0, 2, 0, 2, 1, 0]);
}

#[kernel]
fn compact(values: &Field<u8>, kept: &mut Field2<u8>, products: &mut Field<u32>) {
    for tile in par(&products) {
        let (mut count, mut found, mut product) = (0, [0_u8; 200], [1_u32; 3]);
        for j in par(0..200) {
            let value = values[tile * 200 + j];
            if value % 2 == 1 {
                found[atomic_add(&mut count, 1) as usize] = value;
                let key = value as usize % 3;
                product[key] = product[key].wrapping_mul(value as u32);
            }
        }
        for j in par(0..count) {
            kept[[tile, j]] = found[j as usize];
        }
        products[tile] = product[0] ^ product[1] ^ product[2];
    }
}

#[test]
fn updates_of_a_tiles_arrays_are_atomic() {
    as_native(|device| {
        let values = field(device, &Vec::from_iter((0..1000_u32).map(|i| (i * i / 3) as u8)));
        let mut kept = Field2::zeros(device, [5, 200]).unwrap();
        let products = output(device, 5, |products| compact(&values, &mut kept, products));
        let mut kept = kept.to_vec();
        kept.chunks_mut(200).for_each(<[u8]>::sort);
        kept.into_iter().map(u32::from).chain(products).collect()
    });
}

#[kernel]
fn draw(out: &mut Field3<u32>) {
    for tile in par(0..out.shape().x) {
        out[[tile, 0, 0]] = random();
        for round in 1..3 {
            for j in par(0..out.shape().z) {
                out[[tile, round, j]] = random::<u32>() ^ random::<u32>();
            }
        }
        out[[tile, 0, 1]] = random();
    }
}

#[test]
fn each_inner_iteration_has_random_numbers_of_its_own() {
    let mut found = as_native(|device| {
        device.set_seed(3);
        let mut out = Field3::zeros(device, [9, 3, 2]).unwrap();
        draw(&mut out);
        out.to_vec()
    });
    found.sort();
    found.dedup();
    assert_eq!(found.len(), 9 * 3 * 2);
}

#[kernel]
fn stop(indices: &Field<i32>, out: &mut Field<i32>) {
    for _ in par(0..1) {
        let (mut sum, mut table) = (0, [0; 40]);
        for j in par(&indices) {
            table[indices[j] as usize] = 1;
        }
        while sum != 40 {
            for j in par(0..40) {
                sum += table[j];
                out[j as i32] = 1;
            }
        }
    }
}

#[test]
fn a_fault_in_one_inner_iteration_ends_the_tile() {
    everywhere(|device| {
        let mut indices = Vec::from_iter((0..200).map(|j| j % 40));
        assert_eq!(output(device, 40, |out| stop(&field(device, &indices), out)), [1; 40]);
        indices.iter_mut().filter(|index| **index == 39).for_each(|index| *index = 0);
        indices[177] = 40;
        assert_eq!(output(device, 40, |out| stop(&field(device, &indices), out)), [0; 40]);
        assert_eq!(fault_message(device), "index out of bounds: the len is 40 but the index is 40");
    });
}

#[kernel]
fn fill_tiles(out: &mut Field<u16>, tiles: IVec3) {
    for tile in par(ndrange(IVec3::ZERO, tiles)) {
        let number = (tile.x * tiles.y + tile.y) * tiles.z + tile.z;
        for j in par(0..2) {
            out[(2 * number + j) % out.len()] += 1;
        }
    }
}

#[test]
fn each_tile_runs_once_up_to_a_limit() {
    everywhere(|device| {
        for tiles in [ivec3(3, 5, 7), ivec3(1, 70_000, 1)] {
            let len = 2 * tiles.element_product();
            assert!(output(device, len, |out| fill_tiles(out, tiles)).iter().all(|&count| count == 1));
        }
        // The native backend does not know that a loop has tiles until it is in the first.
        if device.backend() != Backend::Native {
            output(device, 2, |out| fill_tiles(out, ivec3(1 << 10, 1 << 10, 257)));
            assert_eq!(fault_message(device), "a `par` loop can have at most 268435456 tiles");
        }
    });
}
