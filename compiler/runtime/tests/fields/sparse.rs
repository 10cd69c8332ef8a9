//! Sparse fields, case by case.

use crate::*;

fn indices<T: Element>(field: &Field<T>) -> Vec<i32> {
    field.active_cells().into_iter().map(|(index, _)| index).collect()
}

#[kernel]
fn splat(cells: &mut Field<i32>, count: i32, step: i32, period: i32) {
    for i in par(0..count) {
        cells[i % period * step] += 1;
    }
}

#[kernel]
fn read(cells: &Field<i32>, at: i32) -> (i32, bool) {
    (cells[at], cells.is_active(at))
}

#[test]
fn a_write_activates_and_a_read_does_not() {
    everywhere(|device| {
        let mut cells = Field::with_layout(device, 1000, &Layout::new().pointer(4).bitmasked(4).dense(2)).unwrap();
        assert_eq!(read(&cells, 500), (0, false));
        assert_eq!(cells.active_blocks(), Some(0));
        splat(&mut cells, 2, 501, 2);
        assert_eq!([500, 501, 502].map(|at| read(&cells, at)), [(0, true), (1, true), (0, false)]);
        assert_eq!((indices(&cells), cells.active_blocks()), (vec![0, 1, 500, 501], Some(2)));
    });
}

#[test]
fn racing_threads_take_one_block_and_the_capacity_is_exact() {
    for layout in [Layout::new().pointer(8).pointer(4).dense(4), Layout::new().hashed().dense(4)] {
        everywhere(|device| {
            let mut cells = Field::with_layout(device, 1 << 20, &layout.clone().capacity(300)).unwrap();
            splat(&mut cells, 60_000, 997, 300);
            device.sync().unwrap();
            assert_eq!(cells.active_blocks(), Some(300));
            assert!((0..300).all(|i| cells[i * 997] == 200));
        });
    }
}

#[test]
fn a_full_pool_is_a_fault_and_growing_loses_nothing() {
    everywhere(|device| {
        let mut cells =
            Field::with_layout(device, 1 << 20, &Layout::new().pointer(8).pointer(4).dense(4).capacity(8)).unwrap();
        splat(&mut cells, 8, 1001, 8);
        splat(&mut cells, 5000, 4, 5000);
        assert_eq!(fault(device), "the sparse field is full, at 8 blocks; raise that with `set_capacity`");
        assert!(cells.set_capacity(7).unwrap_err().to_string().contains("but its capacity is 7"));
        cells.set_capacity(6000).unwrap();
        assert!([1, 2, 3, 5, 6, 7].iter().all(|i| cells[i * 1001] == 1));
        splat(&mut cells, 5000, 4, 5000);
        assert_eq!((cells.active_blocks(), cells.capacity()), (Some(5000), Some(6000)));
    });
}

#[kernel]
fn count_but_first(cells: &Field<i32>) -> i32 {
    let mut count = 0;
    for i in par(&cells) {
        if i == 16 {
            continue;
        }
        count += 1;
    }
    count
}

#[test]
fn continue_does_not_leave_a_block() {
    everywhere(|device| {
        let mut cells = Field::with_layout(device, 64, &Layout::new().pointer(8).dense(8)).unwrap();
        cells.activate(20);
        assert_eq!(count_but_first(&cells), 7);
    });
}

#[kernel]
fn recycle(cells: &mut Field<i32>, at: i32) -> i32 {
    for i in par(&cells) {
        cells[i] = 9;
    }
    cells.deactivate(3);
    let gone = cells[3];
    cells[at] = 1;
    gone
}

#[test]
fn a_recycled_block_is_zero() {
    everywhere(|device| {
        let mut cells = Field::with_layout(device, 64, &Layout::new().pointer(8).dense(8).capacity(1)).unwrap();
        for at in [2, 5, 42] {
            cells.activate(0);
            assert_eq!(recycle(&mut cells, at), 0);
            let first = at / 8 * 8;
            assert_eq!(cells.active_cells(), Vec::from_iter((first..first + 8).map(|i| (i, i32::from(i == at)))));
        }
    });
}

#[kernel]
fn crawl(cells: &mut Field<i32>) {
    for i in par(&cells) {
        cells.deactivate(i);
        cells[i + 101] = cells[i] + 1;
    }
}

#[test]
fn a_loop_sees_the_cells_that_were_active_at_its_start() {
    everywhere(|device| {
        let mut cells = Field::unbounded(device, &Layout::new().hashed().pointer(2).bitmasked(8).capacity(4)).unwrap();
        (cells[-1000], cells[-998]) = (5, 7);
        (0..20).for_each(|_| crawl(&mut cells));
        assert_eq!(cells.active_cells(), [(1020, 25), (1022, 27)]);
    });
}

#[kernel]
fn lowest(cells: &mut Field<i32>, shift: i32) {
    for i in par(0..4096) {
        cells[i / 64] = cells[(i + shift) / 64].min(-(i % 64));
    }
}

#[test]
fn a_minimum_that_activates_is_atomic() {
    everywhere(|device| {
        let mut cells = Field::with_layout(device, 64, &Layout::new().pointer(64)).unwrap();
        lowest(&mut cells, 0);
        assert_eq!(cells.to_vec(), [-63; 64]);
    });
}

#[test]
fn an_update_is_atomic_at_an_index_that_is_read_twice_from_a_sparse_field() {
    #[kernel]
    fn lower(least: &mut Field<i32>, owners: &Field<i32>) {
        for i in par(0..4096) {
            least[owners[7]] = least[owners[7]].min(-i);
            least[owners[i % 2] + 1] = least[owners[i % 2] + 1].max(i);
        }
    }
    everywhere(|device| {
        let mut owners = Field::with_layout(device, 64, &Layout::new().hashed().bitmasked(8)).unwrap();
        (owners[7], owners[1]) = (3, 1);
        let mut least = Field::zeros(device, 4).unwrap();
        lower(&mut least, &owners);
        device.sync().unwrap();
        assert_eq!(least.to_vec(), [0, 4094, 4095, -4095]);
    });
}

#[kernel]
fn mark_and_fail(cells: &mut Field<i32>, divisor: i32) {
    for i in par(0..1) {
        cells.deactivate(i + divisor);
        cells[9] = 1 / divisor;
    }
}

#[test]
fn a_fault_leaves_no_mark_for_a_later_launch() {
    everywhere(|device| {
        let mut cells = Field::with_layout(device, 64, &Layout::new().pointer(4).bitmasked(16)).unwrap();
        cells.write(&[1; 64]).unwrap();
        mark_and_fail(&mut cells, 0);
        fault(device);
        splat(&mut cells, 1, 1, 1);
        mark_and_fail(&mut cells, 1);
        assert_eq!([0, 1].map(|at| cells.is_active(at)), [true, false]);
    });
}

#[kernel]
fn sum_either(a: &Field<i32>, b: &Field<i32>, first: bool) -> i32 {
    let (chosen, mut sum) = (if first { a } else { b }, 0);
    for i in par(chosen) {
        sum += chosen[i] + 100 * a[i];
    }
    sum
}

#[test]
fn a_loop_over_a_chosen_field_and_one_passed_twice() {
    everywhere(|device| {
        let mut a = Field::with_layout(device, 8, &Layout::new().bitmasked(8)).unwrap();
        a[2] = 3;
        let b = Field::from_slice(device, 8, &[1; 8]).unwrap();
        assert_eq!([sum_either(&a, &b, true), sum_either(&a, &b, false), sum_either(&a, &a, false)], [303, 308, 303]);
    });
}

#[kernel]
fn clear_in_loop(cells: &mut Field<i32>) {
    for _ in par(0..2) {
        cells.deactivate_all();
    }
}

#[test]
fn clearing_inside_a_loop_is_refused() {
    everywhere(|device| {
        clear_in_loop(&mut Field::zeros(device, 1).unwrap());
        assert!(device.sync().unwrap_err().to_string().contains("`deactivate_all` cannot be inside a `par` loop"));
    });
}

#[kernel]
fn erase(grid: &mut Field2<Vec2>, all: bool) -> (bool, bool) {
    grid.activate(ivec2(1, 1));
    if all {
        grid.deactivate_all()
    } else {
        grid.deactivate(ivec2(0, 1))
    }
    (grid.is_active(ivec2(0, 1)), grid.is_active(ivec2(0, 2)))
}

#[test]
fn a_dense_field_is_always_active() {
    everywhere(|device| {
        let mut grid = Field2::from_slice(device, [2, 2], &[Vec2::ONE; 4]).unwrap();
        assert_eq!(erase(&mut grid, false), (true, false));
        assert_eq!(grid.to_vec(), [Vec2::ONE, Vec2::ZERO, Vec2::ONE, Vec2::ONE]);
        erase(&mut grid, true);
        assert_eq!((grid.to_vec(), grid.active_blocks()), (vec![Vec2::ZERO; 4], None));
    });
}

#[test]
fn memory_follows_the_capacity_and_not_the_shape() {
    everywhere(|device| {
        let mut world = Field3::<f32>::unbounded(device, &Layout::new().hashed().dense(8).capacity(100)).unwrap();
        world[[-1 << 30, 7, (1 << 30) - 2]] = 2.0;
        assert!((100 * 2048..150 * 2048).contains(&world.memory()), "{}", world.memory());
        world.set_capacity(1).unwrap();
        assert!(world.memory() < 4 * 2048);
        assert_eq!((world[[-1 << 30, 7, (1 << 30) - 2]], world.len()), (2.0, i32::MAX));
    });
}

#[test]
fn a_very_long_block() {
    everywhere(|device| {
        let mut cells =
            Field::with_layout(device, 1 << 20, &Layout::new().pointer(4).bitmasked(1 << 16).capacity(2)).unwrap();
        splat(&mut cells, 2, 70_000, 2);
        assert_eq!((count_but_first(&cells), indices(&cells)), (2, vec![0, 70_000]));
    });
}

#[kernel]
fn wither(cells: &mut Field<i32>) {
    for i in par(&cells) {
        cells.deactivate(i);
    }
}

#[test]
fn blocks_that_an_overflow_left_empty_go_back_to_the_pool() {
    for layout in [Layout::new().pointer(4).pointer(2).dense(2), Layout::new().hashed().pointer(2).bitmasked(4)] {
        everywhere(|device| {
            for on_host in [false, true] {
                let mut cells = Field::with_layout(device, 10_000, &layout.clone().capacity(4)).unwrap();
                cells.activate(0);
                splat(&mut cells, 500, 16, 500);
                assert!(fault(device).contains("is full"));
                match on_host {
                    true => indices(&cells).into_iter().for_each(|i| cells.deactivate(i)),
                    false => wither(&mut cells),
                }
                assert_eq!(cells.active_blocks(), Some(0));
                (0..4).for_each(|i| cells[9000 + 16 * i] = 1);
                assert_eq!(cells.active_blocks(), Some(4));
            }
        });
    }
}

#[kernel]
fn poke_and_clear(cells: &mut Field<i32>, at: i32) {
    cells[at] += 1;
    cells.deactivate_all();
}

#[test]
fn a_fault_just_before_a_sweep_leaves_the_tree_whole() {
    everywhere(|device| {
        let mut cells = Field::with_layout(device, 64, &Layout::new().pointer(8).dense(8).capacity(3)).unwrap();
        for at in [0, 40] {
            splat(&mut cells, 3, 8, 3);
            poke_and_clear(&mut cells, at);
        }
        assert!(fault(device).contains("is full"));
        poke_and_clear(&mut cells, 0);
        assert_eq!(cells.active_blocks(), Some(0));
        splat(&mut cells, 3, 17, 3);
        assert_eq!((cells.active_blocks(), cells.to_vec().iter().sum()), (Some(3), 3));
    });
}

#[kernel]
fn poke_and_maybe_clear(cells: &mut Field<i32>, at: i32) {
    cells[at] += 1;
    if cells[0] > 0 {
        cells.deactivate_all();
    }
}

#[kernel]
fn idle_and_divide(cells: &Field<i32>, divisor: i32) -> i32 {
    for _ in par(&cells) {}
    1 / divisor
}

#[test]
fn a_fault_beside_a_listing_leaves_no_count() {
    everywhere(|device| {
        let mut cells = Field::with_layout(device, 64, &Layout::new().pointer(8).dense(8).capacity(3)).unwrap();
        for at in [0, 40] {
            splat(&mut cells, 3, 8, 3);
            poke_and_maybe_clear(&mut cells, at);
        }
        assert!(fault(device).contains("is full"));
        wither(&mut cells);
        splat(&mut cells, 3, 8, 3);
        idle_and_divide(&cells, 0);
        assert!(fault(device).contains("divide by zero"));
        assert_eq!((count_but_first(&cells), cells.active_blocks()), (23, Some(3)));
    });
}

#[kernel]
fn sow(cells: &mut Field<i32>) {
    cells.activate(random::<i32>() & 0xFF_FFFF);
}

#[test]
fn random_numbers_go_on_after_growing() {
    everywhere(|device| {
        let [kept, grown] = [false, true].map(|grows| {
            device.set_seed(0);
            let mut cells = Field::unbounded(device, &Layout::new().hashed().capacity(2)).unwrap();
            sow(&mut cells);
            if grows {
                cells.set_capacity(9).unwrap();
            }
            sow(&mut cells);
            indices(&cells)
        });
        assert_eq!((kept.len(), &kept), (2, &grown));
    });
}

/// The CPU backend checks a whole block at once, which must not hide a fault or invent one.
#[test]
fn a_stencil_faults_only_in_a_cell_at_the_edge() {
    #[kernel]
    fn differences(cells: &Field2<i32>, step: i32) -> i32 {
        let mut sum = 0;
        for cell in par(cells) {
            sum += (cells[cell + IVec2::Y] - cells[cell - IVec2::X] + step) * (cell.y + 1);
        }
        sum
    }
    everywhere(|device| {
        let run = |width, at: IVec2| {
            let mut cells = Field2::with_layout(device, [64, width], &Layout::new().pointer(8).dense(8)).unwrap();
            cells[at] = 100;
            differences(&cells, 1)
        };
        let block = 8 * (17..25).sum::<i32>();
        assert_eq!(run(25, ivec2(8, 20)), block + 100 * 20 - 100 * 21);
        for (width, at, index) in
            [(24, ivec2(8, 20), ", 24]"), (21, ivec2(8, 20), ", 21]"), (25, ivec2(3, 20), "index [-1, ")]
        {
            run(width, at);
            let message = fault(device);
            assert!(message.contains(index), "{message}");
        }
    });
}
