//! The same kernels on every layout.

use eddy_runtime::Error;

use crate::*;

#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
struct Cell {
    flow: Vec2,
    count: i32,
    history: [u32; 3],
    is_wet: bool,
}

/// One of each kind of layout for a grid.
pub fn layouts<const RANK: usize>(reversed: [usize; RANK]) -> Vec<Layout> {
    let new = Layout::new;
    vec![
        new(),
        new().struct_of_arrays(),
        new().blocked(8),
        new().tiled(4),
        new().axes(reversed),
        new().blocked(4).axes(reversed).origin([-5; RANK]),
        new().struct_of_arrays().tiled(8).axes(reversed).origin([3; RANK]),
        new().pointer(4).dense(4),
        new().struct_of_arrays().hashed().pointer(2).bitmasked(4).origin([-7; RANK]),
    ]
}

/// Runs `suite` on each layout and device, and checks that all give what the plain native field gives.
fn on_all<T: PartialEq + std::fmt::Debug>(layouts: &[Layout], suite: impl Fn(&Device, &Layout) -> Vec<T>) -> Vec<T> {
    let expected = suite(&Device::new(Backend::Native).unwrap(), &Layout::new());
    for layout in layouts {
        everywhere(|device| assert_eq!(suite(device, layout), expected, "{layout:?}"));
    }
    expected
}

fn numbered(count: i32) -> Vec<Cell> {
    let cell =
        |n: i32| Cell { flow: vec2(n as f32, -1.0), count: n % 7, history: [n as u32, 1, 2], is_wet: n % 3 == 0 };
    (0..count).map(cell).collect()
}

/// A stencil, a scatter, a run-time word, a reduction, random numbers and a swap.
#[kernel]
fn stir(grid: &mut Field2<Cell>, next: &mut Field2<Cell>) -> i32 {
    let (first, last) = (grid.origin(), grid.origin() + grid.shape() - 1);
    for at in par(&grid) {
        next[at] = grid[at];
        next[at].flow = grid[(at - IVec2::X).max(first)].flow + grid[(at + IVec2::Y).min(last)].flow;
        next[at].history[grid[at].count as usize % 3] += random::<u32>() >> 8;
    }
    std::mem::swap(grid, next);
    let mut wet = 0;
    for at in par(&next) {
        let target = first + (at - first) / 3;
        grid[target].count += 1;
        grid[target].flow.x += 0.5;
        grid[target].history[0] = grid[target].history[0].max(next[at].history[0] << 16);
        wet += i32::from(next[at].is_wet);
    }
    wet
}

#[test]
fn one_suite_in_two_dimensions() {
    on_all(&layouts([1, 0]), |device, layout| {
        let [mut grid, mut next] = [(); 2].map(|()| Field2::with_layout(device, [11, 19], layout).unwrap());
        grid.write(&numbered(11 * 19)).unwrap();
        device.set_seed(3);
        assert_eq!(stir(&mut grid, &mut next), 70);
        let corner = grid.origin() + ivec2(10, 2);
        grid[corner].count = -4;
        let mut read = grid.read_async();
        stir(&mut next, &mut grid);
        device.sync().unwrap();
        grid.resize([12, 13]).unwrap();
        [read.try_take().unwrap().unwrap(), grid.to_vec(), next.to_vec()].concat()
    });
}

#[kernel]
fn blur(from: &Field3<Vec2>, to: &mut Field3<Vec2>) {
    let (first, last) = (from.origin(), from.origin() + from.shape() - 1);
    for at in par(&from) {
        to[at] = from[(at + ivec3(1, 0, -1)).clamp(first, last)] + 2.0 * from[(at + IVec3::Y).min(last)];
        to[at].y += from.sample(at.as_vec3() - 0.5).x;
    }
}

#[test]
fn one_suite_in_three_dimensions() {
    on_all(&layouts([2, 0, 1]), |device, layout| {
        let mut from = Field3::with_layout(device, [5, 6, 9], layout).unwrap();
        let mut to = Field3::with_layout(device, [5, 6, 9], layout).unwrap();
        from.write(&Vec::from_iter((0..270).map(|n| vec2(n as f32, (n % 11) as f32)))).unwrap();
        blur(&from, &mut to);
        from.fill(vec2(1.0, 2.0));
        [to.to_vec(), from.to_vec()].concat()
    });
}

/// Steps of less than a block, a whole one and more, in both directions along each axis.
#[kernel]
fn reach(from: &Field3<IVec2>, to: &mut Field3<IVec2>) {
    for at in par(&from) {
        let (behind, ahead) = (at - from.origin(), from.origin() + from.shape() - 1 - at);
        let mut sum = if behind.z >= 1 { from[at - IVec3::Z] } else { IVec2::ZERO };
        sum += if ahead.z >= 4 { 3 * from[at + 4 * IVec3::Z] } else { IVec2::ZERO };
        sum += if behind.y >= 3 { 5 * from[[at.x, at.y - 3, at.z]] } else { IVec2::ZERO };
        sum += if ahead.y >= 5 { 7 * from[at + ivec3(0, 5, 0)] } else { IVec2::ZERO };
        sum += if behind.x >= 4 { 11 * from[at - ivec3(4, 0, 0)] } else { IVec2::ZERO };
        to[at] = sum + if ahead.x >= 1 { 13 * from[at + IVec3::X] } else { IVec2::ZERO };
    }
}

#[test]
fn neighbours_across_blocks() {
    let blocked = Layout::new().blocked(8).pointer(2).pointer(2).dense(4);
    on_all(&[&layouts([2, 1, 0])[7..], &[blocked]].concat(), |device, layout| {
        let [mut from, mut to] = [(); 2].map(|()| Field3::with_layout(device, [9, 16, 18], layout).unwrap());
        from.write(&Vec::from_iter((0..9 * 16 * 18).map(|n| ivec2(n, n * n)))).unwrap();
        reach(&from, &mut to);
        to.to_vec()
    });
}

#[kernel]
fn shuffle<T: Element>(from: &Field<T>, to: &mut Field<T>) {
    for i in par(&from) {
        to[to.origin() + (i - from.origin()) * 5 % to.len()] = from[i];
    }
}

fn shuffled<T: Element + PartialEq + std::fmt::Debug>(values: &[T], layouts: &[Layout]) {
    let found = on_all(layouts, |device, layout| {
        let mut from = Field::with_layout(device, values.len() as i32, layout).unwrap();
        let mut to = Field::zeros(device, values.len() as i32).unwrap();
        from.write(values).unwrap();
        shuffle(&from, &mut to);
        to.to_vec()
    });
    assert_eq!((found[5], found[10]), (values[1], values[2]));
}

#[test]
fn a_generic_kernel_on_mixed_layouts() {
    shuffled(&numbered(37), &layouts([0])[1..3]);
    shuffled(&Vec::from_iter((0..37).map(|n| (n as u8, n as f32))), &layouts([0])[5..]);
}

#[kernel]
fn recount(cells: &mut Field<Cell>, rounds: i32) -> i32 {
    for i in par(&cells) {
        cells[i].history[1] = 0;
        for _ in 0..rounds {
            cells[i].history[1] = cells[i].history[1] * 2 + 1;
        }
    }
    let first = cells.origin();
    cells[first].count = 0;
    for _ in par(0..rounds) {
        cells[first].count += 1;
    }
    cells[first].count
}

#[test]
fn a_loop_reads_what_it_stored_and_not_what_came_before() {
    let found = on_all(&layouts([0]), |device, layout| {
        let mut cells = Field::with_layout(device, 20, layout).unwrap();
        cells.write(&numbered(20)).unwrap();
        assert_eq!(recount(&mut cells, 5), 5);
        cells.to_vec()
    });
    assert!(found.iter().all(|cell| cell.history[1] == 31));
}

#[kernel]
fn carry(sums: &mut Field<(u64, u32)>) {
    for i in par(0..64) {
        sums[i % 2].0 += u64::from(u32::MAX);
    }
}

#[test]
fn wide_numbers_stay_whole() {
    everywhere(|device| {
        let mut sums = Field::with_layout(device, 2, &Layout::new().struct_of_arrays()).unwrap();
        carry(&mut sums);
        match device.has_int64() {
            true => assert_eq!(sums.to_vec(), [(32 * u64::from(u32::MAX), 0); 2]),
            false => assert!(matches!(device.sync(), Err(Error::Limit(message)) if message.contains("SHADER_INT64"))),
        }
    });
}

#[kernel]
fn poke(grid: &mut Field2<i32>, at: IVec2) {
    grid[at] = 1;
}

#[test]
fn an_origin_moves_the_bounds() {
    everywhere(|device| {
        let mut grid = Field2::with_layout(device, [4, 3], &Layout::new().origin(ivec2(-2, 5))).unwrap();
        poke(&mut grid, ivec2(-2, 7));
        assert_eq!(grid.active_cells().iter().find(|(_, value)| *value == 1), Some(&(ivec2(-2, 7), 1)));
        poke(&mut grid, ivec2(1, 4));
        assert_eq!(fault(device), "index [1, 4] is out of range for a field whose axis 1 spans 5..8");
        poke(&mut grid, ivec2(i32::MAX, 5));
        assert!(fault(device).ends_with("axis 0 spans -2..2"));
    });
}

#[test]
fn swapping_needs_one_layout() {
    everywhere(|device| {
        let mut plain = Field2::zeros(device, [2, 2]).unwrap();
        stir(&mut plain, &mut Field2::with_layout(device, [2, 2], &Layout::new().tiled(2)).unwrap());
        assert!(device.sync().unwrap_err().to_string().contains("these fields have different layouts"));
    });
}

#[test]
fn a_layout_that_cannot_be_is_named() {
    let (device, new) = (Device::new(Backend::Native).unwrap(), Layout::new);
    for (layout, expected) in [
        (new().blocked(6), "`blocked(6)` must be a power of two"),
        (new().tiled(-4), "`tiled(-4)` must be a power of two"),
        (new().axes([1, 1]), "must name each of the field's 2 axes once"),
        (new().origin([1, 2, 3]), "a number for each of the field's 2 axes"),
        (new().origin([i32::MAX, 0]), "would end beyond"),
        (new().capacity(5), "only a sparse field has a capacity"),
        (new().dense(8), "needs a `hashed`, `pointer` or `bitmasked` level"),
        (new().pointer(3).dense(8), "`pointer(3)` must be a power of two"),
        (new().pointer(4).hashed(), "`hashed` must be the first level"),
        (new().pointer(4).dense(4).tiled(2), "its blocks are its tiles"),
        (new().pointer(4).dense(1024), "2^20 cells"),
        (new().pointer(2).pointer(2).pointer(2).pointer(2), "at most three"),
        (new().pointer(4).capacity(-1), "cannot be negative"),
        (new().pointer(4).dense(2), "start the tree with `hashed()`"),
    ] {
        let error = Field2::<Vec2>::with_layout(&device, [1 << 20; 2], &layout).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    assert!(Field::<f32>::unbounded(&device, &new().pointer(4)).unwrap_err().to_string().contains("hashed()"));
}
