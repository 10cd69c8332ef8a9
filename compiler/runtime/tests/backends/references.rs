//! References that are chosen at run time, and fields that change places.

use super::*;

#[test]
fn a_branch_can_choose_a_reference() {
    #[func]
    fn larger<'a>(a: &'a mut IVec2, b: &'a mut IVec2) -> &'a mut IVec2 {
        if a.x > b.x { a } else { b }
    }
    #[kernel]
    fn route(left: &mut Field<IVec2>, right: &mut Field<IVec2>, out: &mut Field<IVec2>) {
        for i in par(&out) {
            let (mut a, mut b) = (ivec2(i % 3, 1), ivec2(1, 2));
            larger(&mut a, &mut b)[(i % 2) as usize] *= 10;
            let (target, weight) = match i % 4 {
                0 => (&mut left[i % 3], 1),
                1 => (&mut right[i % 5], 2),
                _ => (&mut a, 3),
            };
            target.x += weight;
            target.y = target.y.max(i);
            out[i] = a + 100 * *if i > 20 { &b } else { &IVec2::ONE };
        }
    }
    as_native(|device| {
        let (mut left, mut right) = (field(device, &[IVec2::ZERO; 3]), field(device, &[IVec2::ZERO; 5]));
        [output(device, 4001, |out| route(&mut left, &mut right, out)), left.to_vec(), right.to_vec()].concat()
    });
}

#[test]
fn a_branch_can_choose_a_field() {
    #[kernel]
    fn bounce(a: &mut Field<i32>, b: &mut Field<i32>, rounds: i32) {
        for round in 0..rounds {
            let (from, to) = if round % 2 == 0 { (&*a, &mut *b) } else { (&*b, &mut *a) };
            for i in par(&to) {
                to[i] = 2 * from[(i + 1) % from.len()] + round;
            }
        }
    }
    as_native(|device| {
        let (mut a, mut b) = (field(device, &[1, 2, 3]), field(device, &[0; 5]));
        bounce(&mut a, &mut b, 5);
        [a.to_vec(), b.to_vec()].concat()
    });
}

#[test]
fn swapped_fields_exchange_their_contents_and_their_shapes() {
    #[derive(KernelArg)]
    struct Pair {
        now: Field<i32>,
        next: Field<i32>,
        marks: [Global<i32>; 2],
    }
    #[kernel]
    fn advance(pair: &mut Pair, rounds: i32) -> i32 {
        for _ in 0..rounds {
            for i in par(&pair.next) {
                pair.next[i] = pair.now[i % pair.now.len()] + i;
            }
            std::mem::swap(&mut pair.now, &mut pair.next);
            pair.now[0] += pair.next[1];
            let [a, b] = &mut pair.marks;
            **a += 1;
            std::mem::swap(a, b);
        }
        pair.now.len()
    }
    let found = as_native(|device| {
        let marks = [10, 20].map(|mark| Global::new(device, mark).unwrap());
        let mut pair = Pair { now: field(device, &[5, 7]), next: field(device, &[0; 3]), marks };
        let run = |rounds| {
            (advance(&mut pair, rounds), pair.now.len(), pair.now.to_vec(), pair.next.to_vec(), *pair.marks[0])
        };
        [1, 0, 2, 3].map(run).to_vec()
    });
    assert_eq!(found[0], (3, 3, vec![12, 8, 7], vec![5, 7], 20));
}

#[test]
fn a_jump_can_carry_a_reference() {
    #[func]
    fn first_above<'a>(values: &'a mut [i32; 3], limit: i32, spare: &'a mut i32) -> &'a mut i32 {
        if limit < 0 {
            return &mut values[2];
        }
        for value in values {
            if *value > limit {
                return value;
            }
        }
        spare
    }
    everywhere(|device| {
        let found = mapped!(device, [-1, 0, 1, 3], |limit, i32| -> ([i32; 3], i32) {
            let (mut values, mut spare) = ([1, 2, 3], 4);
            *first_above(&mut values, limit, &mut spare) *= 10;
            let chosen = if let Some(k) = (limit > 0).then_some(limit)
                && k < 3
            {
                &mut values[k as usize]
            } else {
                &mut spare
            };
            *chosen += 1;
            (values, spare)
        });
        assert_eq!(found, [([1, 2, 30], 5), ([10, 2, 3], 5), ([1, 21, 3], 4), ([1, 2, 3], 41)]);
    });
}

#[test]
fn arrays_of_fields_and_references_take_run_time_indices() {
    #[derive(KernelArg)]
    struct Stack {
        layers: [Field<i32>; 3],
    }
    #[kernel]
    fn mix(stack: &mut Stack, out: &mut Field<i32>) {
        for layer in &mut stack.layers {
            for i in par(&layer) {
                layer[i] *= 2;
            }
        }
        for i in par(&out) {
            let (mut a, mut b) = (i, stack.layers[i as usize % 3][0]);
            for value in [&mut a, &mut b] {
                *value += 1;
            }
            out[i] = 100 * a + b;
        }
    }
    everywhere(|device| {
        let mut stack = Stack { layers: [&[1][..], &[2, 5], &[3]].map(|values| field(device, values)) };
        assert_eq!(output(device, 4, |out| mix(&mut stack, out)), [103, 205, 307, 403]);
        assert_eq!(stack.layers[1].to_vec(), [4, 10]);
    });
}

#[test]
fn an_option_can_hold_a_reference() {
    #[func]
    fn get(cells: &Field<IVec2>, i: i32) -> Option<&IVec2> {
        if i < cells.len() { Some(&cells[i]) } else { None }
    }
    #[func]
    #[allow(clippy::manual_find)]
    fn first_above(values: &mut [i32; 3], limit: i32) -> Option<&mut i32> {
        for value in values {
            if *value > limit {
                return Some(value);
            }
        }
        None
    }
    #[func]
    fn height(cells: &Field<IVec2>, i: i32) -> Option<&i32> {
        Some(&get(cells, i)?.y)
    }
    #[func]
    fn weight(weights: Option<&Field<IVec2>>, doubled: bool) -> i32 {
        match (weights, doubled) {
            (None, true) => 2,
            (None, false) => 1,
            (Some(weights), _) => weights[0].x,
        }
    }
    #[kernel]
    fn probe(cells: &Field<IVec2>, out: &mut Field<[i32; 7]>) {
        for i in par(&out) {
            let mut values = [1, 2, 3];
            if let Some(value) = first_above(&mut values, i) {
                *value *= 10;
            }
            let options = [None, get(cells, i), None, Some(&IVec2::ONE)];
            out[i] = [
                values[0] + 2 * values[1] + 3 * values[2],
                get(cells, i).map_or(-1, |cell| cell.x),
                *height(cells, i).unwrap_or(&-1),
                if let Some(&IVec2 { x, y }) = options[i as usize] { x + y } else { 0 },
                weight(None, i > 1),
                weight((i > 0).then_some(cells), false),
                *get(cells, i).or(get(cells, 0)).filter(|cell| cell.x > 4).map(|cell| &cell.y).unwrap_or(&i),
            ];
        }
    }
    let found = as_native(|device| output(device, 4, |out| probe(&field(device, &[ivec2(4, 5), ivec2(6, 7)]), out)));
    assert_eq!(found[1], [50, 6, 7, 13, 1, 4, 7]);
    assert_eq!(found[3], [14, -1, -1, 2, 2, 4, 3]);
}

#[test]
fn a_branch_can_choose_an_element_of_an_array_that_never_changes() {
    #[func]
    fn pick<'a>(x: &'a [i32; 2], y: &'a [i32; 2], k: usize) -> &'a i32 {
        if k > 1 {
            return &x[k - 2];
        }
        &y[k]
    }
    everywhere(|device| {
        let found = mapped!(device, [0, 1, 2, 3], |n, i32| -> [i32; 3] {
            let (x, y, k) = ([n, 10 * n], [-n, 7], n as usize % 2);
            let chosen = if n > 1 { &x[k] } else { &y[k] };
            let temporary = if n > 1 { &mut [n, 1] } else { &mut [5, n] };
            temporary[k] += 100;
            [*chosen, temporary[0] - temporary[1], *pick(&x, &y, n as usize)]
        });
        assert_eq!(found, [[0, 105, 0], [7, -96, 7], [2, 101, 2], [30, -98, 30]]);
    });
}

#[test]
fn branches_follow_their_references_to_one_type() {
    #[func]
    fn add(place: &mut i32, amount: &i32) {
        *place += amount;
    }
    #[kernel]
    #[allow(clippy::needless_borrow)]
    fn spread(total: &mut Global<i32>, step: &Global<i32>, out: &mut Field<i32>) {
        for i in par(&out) {
            let (hundred, _): (&i32, bool) = (&&100, true);
            let amount: &i32 = match i % 3 {
                0 => step,
                1 => &&i,
                _ => hundred,
            };
            add(if i < 3 { total } else { &mut out[i] }, amount);
        }
    }
    everywhere(|device| {
        let (mut total, step) = (Global::new(device, 0).unwrap(), Global::new(device, 10).unwrap());
        assert_eq!(output(device, 6, |out| spread(&mut total, &step, out)), [0, 0, 0, 10, 4, 100]);
        assert_eq!(*total, 111);
    });
}

#[test]
fn data_beside_a_reference_can_change() {
    #[derive(KernelArg)]
    struct Cursor<'a> {
        cells: &'a Field<i32>,
        at: i32,
    }
    #[func]
    impl Cursor<'_> {
        fn advance(&mut self) -> i32 {
            self.at += 1;
            self.cells[self.at - 1]
        }
    }
    #[kernel]
    fn walk(cells: &Field<i32>, out: &mut Field<i32>) {
        for i in par(&out) {
            let (mut sum, mut cursor) = ((cells, 0), Cursor { cells, at: 0 });
            while cursor.at < i {
                sum.1 += cursor.advance() * sum.0.len();
            }
            let mut rows = [(cells, 0), sum];
            rows[i as usize % 2].1 += 1000;
            out[i] = rows[1].1;
        }
    }
    everywhere(|device| assert_eq!(output(device, 3, |out| walk(&field(device, &[5, 6]), out)), [0, 1010, 22]));
}

#[test]
#[allow(clippy::toplevel_ref_arg)]
fn a_pattern_can_borrow_from_a_temporary() {
    #[func]
    fn raised((ref mut base, step): (i32, i32)) -> i32 {
        *base += step;
        *base
    }
    everywhere(|device| {
        let found = mapped!(device, [3], |n, i32| -> i32 {
            let (ref mut total, _) = (n + 1, 0);
            for (ref mut term, step) in [(n, 10), (n, 20)] {
                *term += step;
                *total += *term;
            }
            if let Some(ref mut last) = (n > 0).then_some(n) {
                *last *= 100;
                *total += *last;
            }
            raised((*total, 1000))
        });
        assert_eq!(found, [1340]);
    });
}
