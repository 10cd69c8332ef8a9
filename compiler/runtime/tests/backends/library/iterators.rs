//! The methods of iterators, slices and `Result`.

use super::*;

/// A number that depends on each item and on their order.
#[func]
fn digest(items: impl Iterator<Item = i32>) -> i32 {
    items.fold(1, |all, item| all.wrapping_mul(31).wrapping_add(item))
}

fn inputs() -> Vec<(i32, i32)> {
    pairs(&[-3, 0, 1, 2, 7])
}

compare! {
    adapters((x, y) in inputs() => (i32, i32)) {
        let (row, n) = ([x, 4, y, -1, x + y], y.unsigned_abs() as usize);
    }
    bits i32 = [
        digest(row.iter().copied().rev().skip(n)), digest(row.iter().cloned().take(n).rev()), digest(row.into_iter().step_by(n + 1)),
        digest((x..y).map(|i| i * i).filter(|i| i % 2 == 1)), digest((x..=y).chain(row).skip(1).step_by(2).take(n)),
        digest(row.iter().zip(x..).map(|(a, b)| a * b)), digest((0..y).filter(|i| i % 3 != 0).zip(&row).map(|(a, b)| a - b)),
        digest(row.into_iter().filter(|&a| a > 0).enumerate().map(|(i, a)| a << i)), digest((0..y).flat_map(|i| x..i).rev()),
        digest(row.into_iter().filter_map(|a| 12_i32.checked_div(a))), digest([[x, 1], [y, 2]].into_iter().flatten()),
        digest(row.into_iter().take_while(|&a| a >= 0)), digest(row.into_iter().skip_while(|&a| a > 0)),
        digest(row.into_iter().map_while(i32::checked_isqrt)), digest(row.into_iter().scan(y, |sum, a| { *sum += a; Some(*sum) })),
        digest((x..y).cycle().skip(1).take(6)), digest(ndrange(ivec2(0, x), ivec2(2, y)).enumerate().map(|(i, at)| at.x - at.y * i as i32)),
        { let all = (x..y).map(|i| i + 1); digest(all.clone().chain(all).rev()) },
    ];
}

compare! {
    consumers((x, y) in inputs() => (i32, i32)) {
        let (row, mut visited, mut seen) = ([x, 4, y, -1, 4], 0, 0);
        (x..y).inspect(|i| seen += i).skip(2).for_each(|i| visited = visited * 3 + i);
    }
    bits i32 = [visited, seen, row.iter().sum(), (x..y).product(), row.iter().fold(0, |all, a| all * 2 + a)];
    same f32 = [(0..y).map(|i| i as f32).sum(), [0.5, 1.5].iter().sum::<f32>()];
    bits IVec2 = [(x..y).map(IVec2::splat).sum()];
    bits bool = [row.iter().any(|&a| a > 6), (x..y).all(|i| i != 1)];
    bits usize = [row.iter().filter(|a| **a > 0).count(), (x..y).step_by(2).len()];
    bits Option<usize> = [
        row.iter().position(|&a| a == y), row.iter().enumerate().max_by_key(|(_, a)| **a).map(|(i, _)| i),
        row.iter().enumerate().min_by_key(|&(_, a)| a.abs()).map(|(i, _)| i),
    ];
    bits Option<i32> = [
        (x..y).next(), (x..y).nth(2), row.iter().find(|&&a| a < 0).copied(), row.iter().find_map(|a| a.checked_div(y)),
        row.iter().take_while(|&&a| a != y).last().copied(), row.iter().min().copied(), (x..y).max(), (x..y).reduce(|a, b| a * 2 - b),
        row.iter().chain(&[9, y]).max().copied(), row.into_iter().min_by(|a, b| (a % 2).cmp(&(b % 3))),
        row.into_iter().max_by(|a, b| (a % 2).cmp(&(b % 3))),
    ];
}

compare! {
    slices((x, y) in pairs(&[0, 1, 3]) => (i32, i32)) {
        let (row, start, end) = ([5, x, 6, y, 7], x.min(y) as usize, x.max(y) as usize + 1);
        let (part, mut changed) = (&row[start..end], [row; 5]);
        changed[0][start..end].reverse();
        changed[1][..end].fill(9);
        changed[1][start..].swap(0, 1);
        changed[2][..part.len()].copy_from_slice(part);
        let (left, right) = changed[3].split_at_mut(end);
        right.iter_mut().zip(left).for_each(|(a, b)| std::mem::swap(a, b));
        if let Some(element) = changed[4][1..3].get_mut(start) {
            *element = -1;
        }
    }
    bits [[i32; 5]; 5] = [changed];
    bits bool = [row[start..start].is_empty(), part.contains(&6), part == &row[..end]];
    bits Option<i32> = [part.get(1).copied(), part.first().copied(), part[1..].last().copied()];
    bits i32 = [
        digest(row.as_slice().split_at(start).1.iter().copied()), digest(part.windows(2).map(|pair| pair[1] - pair[0])),
        digest(row.chunks(end).map(|chunk| chunk.iter().sum())),
    ];
}

compare! {
    results((x, y) in pairs(&[-3, 0, 4]) => (i32, i32)) {
        let a: Result<i32, u32> = if x > 0 { Ok(x) } else { Err(y.unsigned_abs()) };
    }
    bits bool = [a.is_ok(), a.is_err(), a.is_ok_and(|n| n > y), a.is_err_and(|n| n > 0)];
    bits i32 = [a.unwrap_or(y), a.unwrap_or_default(), a.unwrap_or_else(|n| n as i32), a.map_or(y, |n| n * 2), if x > 0 { a.unwrap() } else { 1 }];
    bits (Option<i32>, Option<u32>) = [(a.ok(), a.err())];
    bits Result<i32, u32> = [
        a.map(|n| n + y), a.map_err(|n| n + 1), a.and_then(|n| n.checked_div(y).ok_or(7)),
        a.or_else(|n| y.checked_isqrt().ok_or_else(|| n * 2)),
    ];
}

/// The methods of fields need fields, so this kernel is written out.
#[kernel]
fn of_fields(line: &mut Field<i32>, grid: &mut Field2<i32>, volume: &mut Field3<i32>) -> [i32; 9] {
    for (i, cell) in par(line.iter_mut().enumerate()) {
        *cell += i as i32;
    }
    for (cell, other) in par(grid.iter_mut().zip(line.iter().rev())) {
        *cell = *other;
    }
    volume.iter_mut().zip(grid.iter().skip(1)).for_each(|(cell, other)| *cell = *other);
    *line.get_mut(1_usize).unwrap() += 10;
    *grid.get_mut([1, 2]).unwrap() += 20;
    *volume.get_mut(ivec3(0, 1, 0)).unwrap() += 30;
    let near = line[0];
    let far = near as usize + (1 << 32);
    let or_none = |cell: Option<&i32>| *cell.unwrap_or(&-1);
    [
        digest(line.iter().copied()),
        digest(grid.iter().copied()),
        digest(volume.iter().copied()),
        or_none(line.get(near)),
        or_none(line.get(far)),
        or_none(line.get(near - 2)),
        or_none(grid.get(ivec2(near, 2))),
        or_none(grid.get([0, near + 2])),
        or_none(volume.get([near, 0, 1])),
    ]
}

inventory::submit!(Compared(<of_fields as Callee>::link));

#[test]
fn fields_have_iterators_and_checked_access() {
    let found = as_native(|device| {
        let mut grid = Field2::with_layout(device, [2, 3], &Layout::new().blocked(2)).unwrap();
        let mut volume = Field3::zeros(device, [2, 2, 2]).unwrap();
        of_fields(&mut field(device, &[1, 2, 3, 4, 5, 6, 7]), &mut grid, &mut volume).into()
    });
    assert_eq!(found[3..], [13, -1, -1, 23, -1, 0]);
}
