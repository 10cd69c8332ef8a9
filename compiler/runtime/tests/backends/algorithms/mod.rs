//! The parallel algorithms. `eddy_bench` has the tests on large inputs.

mod fourier;
mod neighbours;
mod poisson;
pub mod problem;
mod reduce;
mod scan;
mod sort;
mod triangles;

use super::*;

/// Element `index` of a reproducible stream of words.
#[func]
fn noise(index: i32, stream: u32) -> u32 {
    let word = (index as u32 ^ stream.wrapping_mul(0x9E37_79B9)).wrapping_mul(0x85EB_CA6B);
    (word ^ word >> 15).wrapping_mul(0xC2B2_AE35).rotate_left(13)
}

/// The same, from -1 to 1.
fn signed_noise(index: i32) -> f32 {
    noise(index, 0) as i32 as f32 / i32::MAX as f32
}

/// 0, 1, and each of `edges` with its two neighbours.
fn sizes_around(edges: &[i32]) -> Vec<i32> {
    [0, 1].into_iter().chain(edges.iter().flat_map(|&edge| [edge - 1, edge, edge + 1])).collect()
}

/// A list whose length only the device knows. What is left of `values` lies beyond its end.
fn list<T: Element>(device: &Device, values: &[T], len: i32) -> List<T> {
    #[kernel]
    fn truncate<T: Element>(list: &mut List<T>, len: i32) {
        list.truncate(len);
    }
    let mut list = List::with_capacity(device, values.len() as i32).unwrap();
    list.extend_from_slice(values).unwrap();
    truncate(&mut list, len);
    list
}

/// A field whose indices start at `origin`.
fn shifted<T: Element>(device: &Device, values: &[T], origin: i32) -> Field<T> {
    let mut field = Field::with_layout(device, values.len() as i32, &Layout::new().origin([origin])).unwrap();
    field.write(values).unwrap();
    field
}

fn assert_faults(device: &Device, message: &str) {
    let error = device.sync().unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn a_bad_size_is_an_error() {
    fn refused<T>(made: Result<T, eddy_runtime::Error>, message: &str) {
        let error = made.err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
    everywhere(|device| {
        for (capacity, message) in [(-1, "cannot be -1"), (i32::MAX, "the limit is")] {
            refused(PrefixSum::<i32>::new(device, capacity), message);
            refused(Reduction::<f32>::new(device, capacity), message);
            refused(RadixSort::<()>::new(device, capacity), message);
            refused(NeighbourGrid::<Vec2>::new(device, capacity, 1.0), message);
        }
        for radius in [0.0, -1.0, f32::NAN, f32::INFINITY] {
            refused(NeighbourGrid::<Vec3>::new(device, 9, radius), "radius");
        }
        refused(PoissonSolver::new(device, [4, -4]), "negative shape");
        refused(PoissonSolver::new(device, [i32::MAX; 3]), "too many cells");
    });
}

#[test]
fn more_elements_than_the_capacity_are_a_fault() {
    const MESSAGE: &str = "9 elements were given to an algorithm with a capacity of 8";
    everywhere(|device| {
        let mut values = field(device, &[9_u32, 8, 7, 6, 5, 4, 3, 2, 1]);
        PrefixSum::new(device, 8).unwrap().run(&mut values);
        assert_faults(device, MESSAGE);
        Reduction::new(device, 8).unwrap().sum(&values);
        assert_faults(device, MESSAGE);
        RadixSort::<()>::new(device, 8).unwrap().sort_keys(&mut values);
        assert_faults(device, MESSAGE);
        NeighbourGrid::new(device, 8, 1.0).unwrap().build(&field(device, &[Vec2::ZERO; 9]));
        assert_faults(device, MESSAGE);
        assert_eq!(values.to_vec(), [9, 8, 7, 6, 5, 4, 3, 2, 1]);
    });
}
