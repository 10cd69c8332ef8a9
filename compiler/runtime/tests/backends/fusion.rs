//! Adjacent loops mean the same whether or not they become one task.

use super::*;

const LEN: i32 = 5003;

#[test]
fn a_loop_sees_all_that_the_one_before_did() {
    #[kernel]
    fn steps(a: &mut Field<i32>, b: &mut Field<i32>) -> [i32; 2] {
        let n = a.len();
        for i in par(0..n) {
            a[i] = i;
        }
        for i in par(0..n) {
            b[i] = a[i] * 2;
        }
        let mut sum = 0;
        for i in par(0..n) {
            a[i] += b[i];
            sum += a[i] % 5;
        }
        // Each of these needs the whole of the loop before it.
        for i in par(0..n) {
            a[i] += sum;
        }
        for i in par(0..n) {
            b[i] = a[n - 1 - i];
        }
        for i in par(0..n) {
            a[i] = 1;
        }
        let last = a[n - 1];
        for i in par(0..n) {
            a[i] += last;
        }
        for i in par(0..n - 1) {
            a[i] = b[i];
        }
        let mut moved = 0;
        for i in par(0..n - 1) {
            moved += a[i + 1] % 11;
        }
        [sum, moved]
    }
    as_native(|device| {
        let (mut a, mut b) = (Field::zeros(device, LEN).unwrap(), Field::zeros(device, LEN).unwrap());
        [steps(&mut a, &mut b).to_vec(), a.to_vec(), b.to_vec()].concat()
    });
}

#[test]
fn a_transposed_element_is_not_an_iterations_own() {
    #[kernel]
    fn transpose(cells: &mut Field2<i32>) -> i32 {
        for cell in par(&cells) {
            cells[cell] = cell.x + 1;
        }
        let mut sum = 0;
        for cell in par(&cells) {
            sum += cells[cell.yx()];
        }
        sum
    }
    everywhere(|device| assert_eq!(transpose(&mut Field2::zeros(device, [100, 100]).unwrap()), 505_000));
}

#[test]
fn the_earlier_loops_fault_is_reported() {
    #[kernel]
    fn both(long: &mut Field<i32>, short: &mut Field<i32>, n: i32) {
        for i in par(0..n) {
            long[i] = 1;
        }
        for i in par(0..n) {
            short[i] = 1;
        }
    }
    everywhere(|device| {
        output(device, LEN, |long| both(long, &mut field(device, &[0]), LEN + 1));
        assert!(
            device.sync().unwrap_err().to_string().contains("index 5003 is out of range for a field of shape 5003")
        );
    });
}

#[test]
fn joined_loops_stay_within_the_bindings() {
    #[derive(KernelArg)]
    struct Four {
        a: Field<i32>,
        b: Field<i32>,
        c: Field<i32>,
        d: Field<i32>,
    }
    #[kernel]
    fn add(x: &mut Four, y: &mut Four) {
        for i in par(&x.a) {
            if (i as u32) < x.b.len() as u32 && (i as u32) < x.c.len() as u32 && (i as u32) < x.d.len() as u32 {
                x.a[i] += x.b[i] + x.c[i] + x.d[i];
            }
        }
        for i in par(&x.a) {
            y.a[i] += y.b[i] + y.c[i] + y.d[i];
        }
    }
    everywhere(|device| {
        let [mut x, mut y] = [1, 2].map(|n| {
            let [a, b, c, d] = [n; 4].map(|n| field(device, &[n; 3]));
            Four { a, b, c, d }
        });
        add(&mut x, &mut y);
        assert_eq!([x.a.to_vec(), y.a.to_vec()], [[4; 3], [8; 3]]);
    });
}

#[test]
fn nested_loops_that_the_device_leaves_keep_their_results() {
    #[kernel]
    fn settle(cells: &mut Field<i32>, rounds: i32) -> [i32; 3] {
        let (mut sum, mut before, mut taken) = (0, 0, 0);
        for outer in 1..4 {
            before = sum;
            for _ in 0..rounds {
                let mut next = 0;
                for i in par(&cells) {
                    cells[i] += 1;
                    next += cells[i];
                }
                (sum, taken) = (next, taken + 1);
                if next > 25 * outer {
                    break;
                }
            }
        }
        [sum, before, taken]
    }
    let found = as_native(|device| [0, 2, 9].map(|rounds| settle(&mut field(device, &[0; 10]), rounds)).to_vec());
    assert_eq!(found, [[0, 0, 0], [60, 40, 6], [80, 60, 8]]);
}
