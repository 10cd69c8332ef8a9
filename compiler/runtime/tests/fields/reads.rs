//! Reads of a value or a range.

use eddy_runtime::{Error, Readback};

use crate::layouts::layouts;
use crate::*;

fn arrived<V: Send + Sync + 'static>(device: &Device, mut read: Readback<V>) -> V {
    device.sync().unwrap();
    read.try_take().unwrap().unwrap()
}

fn refusal<V>(read: Result<Readback<V>, Error>) -> String {
    match read {
        Err(Error::Range(message)) => message,
        other => panic!("expected a refusal, found {other:?}"),
    }
}

#[test]
fn a_box_holds_its_moment_in_every_layout() {
    everywhere(|device| {
        for layout in layouts([2, 0, 1]) {
            let mut field = Field3::with_layout(device, [5, 6, 9], &layout).unwrap();
            let (first, end) = (field.origin(), field.origin() + field.shape());
            field.write(&Vec::from_iter(ndrange(first, end))).unwrap();
            let boxes = [(first + ivec3(1, 2, 3), first + ivec3(5, 5, 8)), (first, end), (end, end)];
            let reads = boxes.map(|(min, max)| field.read_range(min..max).unwrap());
            field[end - 1] = IVec3::MAX;
            let (last, again) = (field.read_at(end - 1).unwrap(), field.read_range(boxes[0].0..boxes[0].1).unwrap());
            drop(field);
            let expected = boxes.map(|(min, max)| Vec::from_iter(ndrange(min, max)));
            assert_eq!(reads.map(|read| arrived(device, read)), expected, "{layout:?}");
            assert_eq!(arrived(device, last.zip(again)), (IVec3::MAX, expected[0].clone()), "{layout:?}");
        }
    });
}

#[test]
fn every_rank_is_read_and_inactive_cells_are_zero() {
    everywhere(|device| {
        let sparse = Layout::new().hashed().dense(4).capacity(4);
        let mut line = Field::<f64>::unbounded(device, &sparse).unwrap();
        let mut plane = Field2::<u8>::unbounded(device, &sparse).unwrap();
        (line[-4], plane[[-100, 7]]) = (0.1, 9);
        // A GPU with no `f64` cannot run the kernel that copies them, and the read must fail with it.
        let (mut read, outcome) = (line.read_range(-5..-2).unwrap(), device.sync());
        assert!(outcome.is_ok() || device.backend() == Backend::Gpu, "{outcome:?}");
        assert_eq!(read.try_take().unwrap().ok(), outcome.ok().map(|()| vec![0.0, 0.1, 0.0]));
        assert_eq!(arrived(device, plane.read_range([-101, 7]..[-99, 9]).unwrap()), [0, 0, 9, 0]);
        let line = Field::from_slice(device, 4, &[0.5, 1.5, 2.5, 3.5_f64]).unwrap();
        assert_eq!(arrived(device, line.read_range(1..3).unwrap()), [1.5, 2.5]);
        let mut global = Global::new(device, ivec2(1, 2)).unwrap();
        let before = global.read_async();
        global.set(ivec2(3, 4));
        assert_eq!(arrived(device, before.zip(global.read_async())), (ivec2(1, 2), ivec2(3, 4)));
    });
}

#[test]
fn a_read_of_a_list_ends_at_its_length() {
    everywhere(|device| {
        let mut list = List::with_layout(device, 9, &Layout::new().blocked(4)).unwrap();
        let values = [0, 1, 2, 3, 4, 5].map(|n| ivec2(n, -n));
        list.extend_from_slice(&values).unwrap();
        let reads = [1..3, 3..9, 7..9].map(|range| list.read_range(range).unwrap());
        let (all, len) = (list.read_async(), list.read_len());
        list.clear();
        assert_eq!(reads.map(|read| arrived(device, read)), [&values[1..3], &values[3..], &[]]);
        assert_eq!(arrived(device, all.zip(len)), (values.into(), 6));
    });
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn a_range_out_of_bounds_is_refused() {
    everywhere(|device| {
        let grid = Field2::<f32>::with_layout(device, [4, 4], &Layout::new().origin([-1, 0])).unwrap();
        let beyond = "is out of bounds for a field that spans [-1, 0]..[3, 4]";
        assert_eq!(refusal(grid.read_range([0, 0]..[4, 1])), format!("the range [0, 0]..[4, 1] {beyond}"));
        assert_eq!(refusal(grid.read_range([0, -1]..[1, 1])), format!("the range [0, -1]..[1, 1] {beyond}"));
        assert_eq!(refusal(grid.read_at([0, i32::MAX])), format!("index [0, 2147483647] {beyond}"));
        assert_eq!(refusal(grid.read_range([0, 2]..[1, 1])), "the range [0, 2]..[1, 1] is reversed");
        let list = List::<f32>::with_capacity(device, 5).unwrap();
        assert_eq!(refusal(list.read_range(2..6)), "the range 2..6 is out of bounds for a list of capacity 5");
        assert_eq!(refusal(list.read_range(-1..1)), "the range -1..1 is out of bounds for a list of capacity 5");
        assert_eq!(refusal(list.read_range(2..1)), "the range 2..1 is reversed");
    });
}
