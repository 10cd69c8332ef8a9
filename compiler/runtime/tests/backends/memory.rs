//! Loads and stores keep their order and their extent, however they are merged and reordered.

use super::*;

#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
struct Wide {
    id: i32,
    position: Vec3,
    alive: bool,
    history: [Vec2; 3],
    tag: u32,
}

fn wide(len: i32) -> Vec<Wide> {
    let one = |id: i32| {
        let x = id as f32;
        Wide {
            id,
            position: vec3(x, -x, 0.5),
            alive: id % 3 == 0,
            history: [0.0, 1.0, 2.0].map(|k| vec2(x, k)),
            tag: !id as u32,
        }
    };
    (0..len).map(one).collect()
}

#[test]
fn elements_are_gathered_and_scattered_whole_or_in_part() {
    #[kernel]
    fn shuffle(from: &Field<Wide>, to: &mut Field<Wide>) {
        for i in par(from) {
            let (source, target) = (from[(i * 7) % from.len()], (i * 11) % to.len());
            if source.alive {
                to[target] = source;
            } else if i % 2 == 0 {
                to[target].position.y = source.history[(i % 3) as usize].y;
                to[target].tag = 5;
                to[target].history[(i % 3) as usize] = source.position.xy();
            }
        }
    }
    as_native(|device| {
        let mut to = field(device, &wide(101));
        shuffle(&field(device, &wide(101)), &mut to);
        to.to_vec()
    });
}

#[test]
fn accesses_to_one_word_stay_in_order() {
    #[kernel]
    fn churn(cells: &mut Field<IVec4>, aliases: &Field<i32>) {
        for i in par(aliases) {
            let (own, alias) = (2 * i, 2 * i + aliases[i]);
            cells[own].x = 1;
            let w = cells[alias].w;
            cells[own].y = w + 2;
            let x = cells[alias].x;
            cells[alias].y = x + 10;
            cells[own].z = cells[own].y;
            cells[alias].z *= 3;
            cells[own].w = cells[alias].z + cells[alias].y;
        }
    }
    as_native(|device| {
        let mut cells = field(device, &Vec::from_iter((0..74).map(|i| ivec4(i, -i, 2 * i, 7))));
        churn(&mut cells, &field(device, &Vec::from_iter((0..37).map(|i| i32::from(i % 3 == 0)))));
        cells.to_vec()
    });
}

#[test]
fn a_named_store_is_seen_through_a_run_time_index() {
    #[kernel]
    fn decrement(cells: &mut Field<IVec2>, out: &mut Field<i32>, rounds: i32, axis: usize) {
        for i in par(&cells) {
            out[i] = cells[i][axis];
            for _ in 0..rounds {
                cells[i].y -= 1;
                out[i] = cells[i][axis];
            }
        }
    }
    everywhere(|device| {
        let mut cells = field(device, &[ivec2(0, 5)]);
        assert_eq!(output(device, 1, |out| decrement(&mut cells, out, 1, 1)), [4]);
    });
}

#[test]
fn a_loop_that_breaks_before_its_store_leaves_the_cell_alone() {
    #[kernel]
    fn store_until(cells: &mut Field<i32>, limit: i32) {
        for i in par(&cells) {
            for k in 0..100 {
                if k >= limit {
                    break;
                }
                cells[i] = k;
            }
        }
    }
    everywhere(|device| {
        let mut cells = field(device, &[7]);
        store_until(&mut cells, 0);
        assert_eq!(cells[0], 7);
    });
}

#[test]
fn an_unrolled_loop_advances_its_cursor() {
    #[kernel]
    fn append(out: &mut Field<i32>, mut cursor: i32) {
        for _ in 0..3 {
            out[cursor] = 5;
            cursor += 1;
        }
    }
    everywhere(|device| assert_eq!(output(device, 5, |out| append(out, 1)), [0, 5, 5, 5, 0]));
}

#[test]
fn arrays_take_run_time_indices() {
    const SMALL: [f32; 4] = [0.5, 1.5, 2.5, 3.5];
    const LARGE: [i32; 100] = {
        let (mut squares, mut i) = ([0; 100], 0);
        while i < 100 {
            squares[i] = (i * i) as i32;
            i += 1;
        }
        squares
    };
    as_native(|device| {
        mapped!(device, Vec::from_iter(0..45), |n, usize| -> (f32, IVec2, i32, bool) {
            let mut small = [IVec2::ZERO; 3];
            let (mut large, mut seen) = ([1; 70], [false; 40]);
            for k in 0..n {
                small[k % 3][n % 2] += k as i32;
                if k % 3 != 0 {
                    large[(k * n) % 70] += LARGE[k + n];
                }
                large[k] ^= 2;
                seen[k * k % 40] = true;
            }
            let mut total = 0;
            for value in large {
                total = (total * 7 + value) % 10_007;
            }
            (SMALL[n % 4], small[n % 3], total, seen[n % 40])
        })
    });
}

#[test]
fn reversed_and_strided_runs() {
    #[kernel]
    fn spread(from: &Field<f32>, to: &mut Field<f32>) {
        for i in par(from) {
            to[300 * i + 1] = from[from.len() - 1 - i];
            to[300 * i + 2] = from[(i - 1).max(0)] + from[0];
        }
    }
    as_native(|device| {
        output(device, 300 * 21, |to| spread(&field(device, &Vec::from_iter((1..22).map(|i| i as f32))), to))
    });
}

#[test]
fn indices_are_split_into_blocks_by_their_bits() {
    #[kernel]
    fn blocked(keys: &Field<i32>, from: &Field<i32>, to: &mut Field<[i32; 8]>, shift: i32) {
        for i in par(&to) {
            let cell = (keys[i >> 3] & !7) + (i & 7);
            let (next, moved, back) = (cell + 1, cell + shift, 63 - (i & 63));
            to[i] = [
                from[(cell >> 3) * 24 + (cell & 7)],
                from[((next >> 3) << 4) | (next & 7)],
                from[(moved & !7) * 2 + (moved & 7)],
                from[(back >> 2) + (back & 15)],
                from[((i * 4 + 2) >> 1) ^ 1],
                from[(i & 15) | (shift << 4)],
                (-i >> 3) + ((i - 8) >> 4) + (!i & 7),
                (i << 28 >> 28) + (i << 29 >> 1),
            ];
        }
    }
    as_native(|device| {
        let keys = field(device, &Vec::from_iter((0..10).map(|i| i * 37 % 101)));
        output(device, 75, |to| blocked(&keys, &field(device, &Vec::from_iter(0..400)), to, 3))
    });
}
