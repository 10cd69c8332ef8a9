//! What a renderer finds in the memory of a drawn field.

use eddy_runtime::__private::{Drawable, Drawn};
use eddy_runtime::Share;

use super::*;

/// The words that a frame would show, where they are in main memory, and their version.
fn shown(drawn: &Drawn) -> (Option<Vec<u32>>, u64) {
    let (storage, _) = drawn.current();
    let words = storage.inspect(|memory| if let Drawable::Host(words) = memory { Some(words.to_vec()) } else { None });
    (words, storage.version())
}

#[kernel]
fn double_and_swap(a: &mut Field<u32>, b: &mut Field<u32>) {
    a[0] *= 2;
    std::mem::swap(a, b);
}

#[test]
fn what_host_code_writes_is_in_the_next_frame() {
    everywhere(|device| {
        let (mut field, mut other) = (Field::zeros(device, 2).unwrap(), Field::zeros(device, 2).unwrap());
        let (mut global, mut list) = (Global::new(device, 1_u32).unwrap(), List::with_capacity(device, 2).unwrap());
        let [cells, value, items] = [field.share(), global.share(), list.share()].map(Result::unwrap);
        let expect = |drawn: &Drawn, expected: &[u32], change: &mut dyn FnMut()| {
            let (_, before) = shown(drawn);
            change();
            let (words, after) = shown(drawn);
            assert!(after > before && words.as_ref().is_none_or(|words| words == expected), "{words:?}");
            assert_eq!(shown(drawn).1, after, "nothing is uploaded twice");
        };
        expect(&cells.elements, &[3, 0], &mut || field[0] = 3);
        expect(&cells.elements, &[3, 4], &mut || field[1] = 4);
        expect(&value.elements, &[2], &mut || *global += 1);
        expect(&items.elements, &[7, 0], &mut || _ = list.push(7_u32));
        expect(items.len.as_ref().unwrap(), &[2], &mut || _ = list.push(8));

        // A write that was never shown does not come back over a later one.
        expect(&cells.elements, &[5, 5], &mut || {
            field[0] = 9;
            field.fill(5);
        });
        field[0] = 6;
        double_and_swap(&mut field, &mut other);
        expect(&cells.elements, &[0, 1], &mut || field[1] = 1);
        field.resize(3).unwrap();
        expect(&cells.elements, &[0, 1, 2], &mut || field[2] = 2);
        assert_eq!((field.to_vec(), other.to_vec()), (vec![0, 1, 2], vec![12, 5]));
    });
}
