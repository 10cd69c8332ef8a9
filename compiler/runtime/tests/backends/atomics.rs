//! Atomics and reductions, whether they stay atomic, are demoted or are privatised.

use super::*;

/// Enough to keep several threads busy.
const MANY: i32 = 200_003;

#[test]
fn the_old_values_of_a_counter_are_all_different() {
    #[kernel]
    fn take_tickets(counter: &mut Global<i32>, tickets: &mut Field<IVec2>) -> i32 {
        let mut outer = 0;
        for i in par(&tickets) {
            tickets[i] = ivec2(atomic_add(&mut **counter, 1), atomic_sub(&mut outer, 1));
        }
        outer
    }
    everywhere(|device| {
        let mut counter = Global::new(device, 0).unwrap();
        let tickets = output(device, MANY, |tickets| assert_eq!(take_tickets(&mut counter, tickets), -MANY));
        let (mut up, mut down): (Vec<i32>, Vec<i32>) = tickets.iter().map(|ticket| (ticket.x, -ticket.y)).unzip();
        up.sort();
        down.sort();
        assert!(*counter == MANY && up == Vec::from_iter(0..MANY) && down == up);
    });
}

#[test]
fn every_atomic_gives_the_old_value() {
    #[derive(Element, Clone, Copy, Debug, PartialEq)]
    struct Cell {
        signed: i32,
        unsigned: u32,
        float: f32,
    }
    #[func]
    fn all(cell: &mut Cell) -> ([i32; 7], [u32; 5], [f32; 7]) {
        let Cell { signed: i, unsigned: u, float: f } = cell;
        (
            [
                atomic_add(i, 5),
                atomic_min(i, -3),
                atomic_max(i, 2),
                atomic_sub(i, 9),
                atomic_exchange(i, 4),
                atomic_compare_exchange(i, 3, 0),
                atomic_compare_exchange(i, 4, 1),
            ],
            [
                atomic_max(u, u32::MAX - 1),
                atomic_min(u, 0xF0),
                atomic_or(u, 3),
                atomic_and(u, 0x31),
                atomic_xor(u, 0x11),
            ],
            [
                atomic_add(f, 0.5),
                atomic_min(f, -2.0),
                atomic_max(f, -1.0),
                atomic_sub(f, 1.0),
                atomic_exchange(f, 8.0),
                atomic_compare_exchange(f, 1.0, 0.0),
                atomic_compare_exchange(f, 8.0, 3.0),
            ],
        )
    }
    type Olds = ([i32; 7], [u32; 5], [f32; 7]);
    #[kernel]
    fn run(owned: &mut Field<Cell>, shared: &mut Field<Cell>, olds: &mut Field<[Olds; 3]>) {
        for i in par(&owned) {
            let mut local = owned[i];
            olds[i] = [all(&mut local), all(&mut owned[i]), all(&mut shared[i * 2 % 3])];
        }
    }
    everywhere(|device| {
        let start = [Cell { signed: 1, unsigned: 7, float: 1.0 }; 3];
        let (mut owned, mut shared) = (field(device, &start), field(device, &start));
        let expected =
            ([1, 6, -3, 2, -7, 4, 4], [7, u32::MAX - 1, 0xF0, 0xF3, 0x31], [1.0, 1.5, -2.0, -1.0, -2.0, 8.0, 8.0]);
        assert_eq!(output(device, 3, |olds| run(&mut owned, &mut shared, olds)), [[expected; 3]; 3]);
        assert_eq!([owned.to_vec(), shared.to_vec()], [[Cell { signed: 1, unsigned: 0x20, float: 3.0 }; 3]; 2]);
    });
}

#[test]
fn outer_variables_reduce() {
    #[kernel]
    fn statistics(values: &Field<i32>, scale: f32) -> (i32, i32, u32, Vec2, f32, [u32; 3], bool, [i32; 4]) {
        let (mut highest, mut lowest, mut unsigned) = (-100, 100, u32::MAX);
        let (mut sum, mut peak, mut bits, mut any) = (vec2(0.0, 1.0), f32::NEG_INFINITY, [!0, 0, 0], false);
        let mut histogram = [0; 4];
        for i in par(values) {
            let value = values[i];
            highest = highest.max(value);
            lowest = value.min(lowest);
            unsigned = u32::min(unsigned, value as u32);
            if value % 2 == 0 {
                sum -= vec2(scale, 0.25);
                peak = peak.max(value as f32);
            }
            bits[0] &= value as u32;
            bits[1] |= value as u32;
            bits[2] ^= value as u32;
            any |= value == -5;
            histogram[(value & 3) as usize] += 1;
        }
        (highest, lowest, unsigned, sum, peak, bits, any, histogram)
    }
    let found = as_native(|device| {
        let many = Vec::from_iter((0..20_011).map(|i| i * 7919 % 1000 - 2000));
        [&[-8, -3, -5][..], &[], &many].map(|values| statistics(&field(device, values), 2.0)).to_vec()
    });
    assert_eq!((found[0].0, found[0].3, found[0].6, found[1].0), (-3, vec2(-2.0, 0.75), true, -100));
}

#[test]
fn scattered_sums_of_mixed_types_are_complete() {
    #[derive(Element, Clone, Copy, Debug, PartialEq)]
    struct Bin {
        sum: Vec3,
        untouched: f32,
        count: i32,
        flags: u32,
        seen: bool,
    }
    #[func]
    fn deposit(bin: &mut Bin, i: i32) {
        bin.sum += vec3(1.0, -0.5, 0.25);
        bin.count -= 1;
        bin.flags ^= i as u32;
    }
    #[kernel]
    fn scatter(bins: &mut Field<Bin>, counts: &mut Field<i32>, peaks: &mut Field<i32>, length: i32) {
        for i in par(0..length) {
            let target = i * 31 % 97;
            deposit(&mut bins[target], i);
            if i % 5 == 0 {
                bins[target + 1].seen |= i > 9;
                counts[i / 4096] += 2;
            }
            counts[0] += 1;
            peaks[target] = peaks[target].max(i % 1013);
        }
    }
    as_native(|device| {
        let mut bins = field(device, &[Bin { sum: Vec3::ONE, untouched: -0.0, count: 3, flags: 1, seen: false }; 99]);
        let (mut counts, mut peaks) = (field(device, &[1; 99]), field(device, &[-1; 99]));
        // The second launch finds the private copies as the first left them.
        (0..2).for_each(|_| scatter(&mut bins, &mut counts, &mut peaks, MANY));
        assert!(bins.to_vec().iter().all(|bin| bin.untouched.is_sign_negative()));
        (0..99).map(|i| (bins[i], counts[i], peaks[i])).collect()
    });
}

#[test]
fn an_element_that_iterations_share_is_not_demoted() {
    #[kernel]
    fn add(cells: &mut Field<i32>, rows: &mut Field<i32>, next: &mut Field<i32>, slot: i32) {
        for _ in par(0..64) {
            cells[slot] += 1;
        }
        for cell in par(ndrange(IVec2::ZERO, ivec2(2, 50_000))) {
            rows[cell.x] += 1;
        }
        for i in par(0..next.len() - 1) {
            next[i] += 1;
            next[i + 1] += 2;
        }
    }
    everywhere(|device| {
        let (mut cells, mut rows, mut next) =
            (field(device, &[0; 2]), field(device, &[0; 2]), field(device, &[0; 100]));
        add(&mut cells, &mut rows, &mut next, 1);
        assert_eq!((cells.to_vec(), rows.to_vec()), (vec![0, 64], vec![50_000; 2]));
        assert_eq!(next.to_vec(), [&[1][..], &[3; 98], &[2]].concat());
    });
}

#[test]
fn a_minimum_of_another_element_is_a_plain_assignment() {
    #[kernel]
    fn relax(cells: &mut Field<i32>, sources: &Field<i32>) {
        for i in par(sources) {
            cells[i] = cells[sources[i]].min(5);
        }
    }
    everywhere(|device| {
        let mut cells = field(device, &[0, 9, 2, 8]);
        relax(&mut cells, &field(device, &[3, 1, 2]));
        assert_eq!(cells.to_vec(), [5, 5, 2, 8]);
    });
}

#[test]
fn a_minimum_into_an_outer_array_can_have_any_index() {
    #[kernel]
    fn lowest(values: &Field<i32>, shift: &Global<usize>) -> [i32; 3] {
        let mut lows = [9; 3];
        for i in par(values) {
            lows[if i > 1 { **shift } else { 0 }] = lows[if i > 1 { **shift } else { 0 }].min(values[i]);
        }
        lows
    }
    everywhere(|device| assert_eq!(lowest(&field(device, &[5, 4, 3, 7]), &Global::new(device, 2).unwrap()), [4, 9, 3]));
}
