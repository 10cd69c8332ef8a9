//! Arithmetic on bytes and halves gives the same results where the CPU backend keeps it in short lanes.

use super::*;

/// Rows that end at, before and after a whole vector of any width.
const WIDTHS: [i32; 7] = [1, 31, 48, 49, 64, 81, 150];

fn noise(k: i32) -> u32 {
    (k as u32).wrapping_mul(0x9E37_79B9) >> 11
}

#[test]
fn a_stencil_on_bytes_neither_overflows_nor_takes_them_for_signed() {
    #[kernel]
    fn mix(from: &Field2<u8>, sums: &mut Field2<u16>, to: &mut Field2<u8>, is_inverted: bool) {
        for cell in par(from) {
            let at = |step: i32| from[[cell.x, (cell.y + step).rem_euclid(from.shape().y)]];
            let (left, own, right) = (at(-1), at(0), at(1));
            let sum = u16::from(left) + 2 * u16::from(own) + u16::from(right);
            sums[cell] = sum / 9 + sum % 7 + ((u16::from(left) * u16::from(right)) >> 3);
            let is_peak = left < own && right <= own || sum > 700;
            to[cell] = match own {
                200.. => left.wrapping_add(right),
                _ if is_peak != is_inverted => (left ^ right).max(own >> 1),
                _ => (left | 129).min(right) & (own << 1),
            };
        }
    }
    as_native(|device| {
        let run = |width| {
            let bytes = Vec::from_iter((0..2 * width).map(|k| noise(k) as u8));
            let (mut sums, mut to) =
                (Field2::zeros(device, [2, width]).unwrap(), Field2::zeros(device, [2, width]).unwrap());
            mix(&Field2::from_slice(device, [2, width], &bytes).unwrap(), &mut sums, &mut to, width % 2 == 0);
            (sums.to_vec(), to.to_vec())
        };
        WIDTHS.map(run).into()
    });
}

/// The last vector of a row may overlap the one before it only if that changes nothing.
#[test]
fn each_byte_is_updated_once() {
    #[kernel]
    fn age(cells: &mut Field<u8>, seen: &mut Field<u8>, steps: &Field<u16>) {
        for i in par(&cells) {
            cells[i] = cells[i].wrapping_add(if steps[i] > 40_000 { 3 } else { 1 });
        }
        // Many iterations store the same byte.
        for i in par(steps) {
            seen[i32::from(steps[i] & 6)] = 7;
        }
    }
    as_native(|device| {
        let run = |len| {
            let (mut cells, steps) = (field(device, &vec![254; len as usize]), (0..len).map(|k| noise(k) as u16));
            let seen = output(device, 8, |seen| age(&mut cells, seen, &field(device, &Vec::from_iter(steps))));
            (cells.to_vec(), seen)
        };
        WIDTHS.map(run).into()
    });
}
