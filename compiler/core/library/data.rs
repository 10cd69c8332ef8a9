// Fields, arrays, atomics, and what all plain data has.

impl<T> Field<T> {
    #[intrinsic(shape)] fn shape(&self) -> i32 {}
    fn len(&self) -> i32 { self.shape() }
    fn is_empty(&self) -> bool { self.len() == 0 }
}

impl<T> Field2<T> {
    #[intrinsic(shape)] fn shape(&self) -> GlamVec<i32, 2> {}
    fn len(&self) -> i32 { self.shape().element_product() }
    fn is_empty(&self) -> bool { self.len() == 0 }
}

impl<T> Field3<T> {
    #[intrinsic(shape)] fn shape(&self) -> GlamVec<i32, 3> {}
    fn len(&self) -> i32 { self.shape().element_product() }
    fn is_empty(&self) -> bool { self.len() == 0 }
}

impl<T, const N: usize> [T; N] {
    fn len(&self) -> usize { N }
}

impl<T: Plain> T {
    fn clone(&self) -> T { *self }
    fn default() -> T { default() }
}

#[intrinsic(default)] fn default<T>() -> T {}
#[intrinsic(concat)] fn ndrange<V>(min: V, max: V) -> NdRange<V> {}

fn replace<T>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

#[intrinsic(swap)] fn swap<T>(a: &mut T, b: &mut T) {}
#[intrinsic(draw)] fn random_counters() -> [u32; 5] {}
fn take<T>(place: &mut T) -> T { replace(place, default()) }

#[intrinsic(atomic_add)] fn atomic_add<T>(place: &mut T, value: T) -> T {}
#[intrinsic(atomic_min)] fn atomic_min<T>(place: &mut T, value: T) -> T {}
#[intrinsic(atomic_max)] fn atomic_max<T>(place: &mut T, value: T) -> T {}
#[intrinsic(atomic_and)] fn atomic_and<T>(place: &mut T, value: T) -> T {}
#[intrinsic(atomic_or)] fn atomic_or<T>(place: &mut T, value: T) -> T {}
#[intrinsic(atomic_xor)] fn atomic_xor<T>(place: &mut T, value: T) -> T {}
#[intrinsic(atomic_exchange)] fn atomic_exchange<T>(place: &mut T, value: T) -> T {}
#[intrinsic(atomic_compare_exchange)] fn atomic_compare_exchange<T>(place: &mut T, expected: T, new: T) -> T {}

fn atomic_sub<T>(place: &mut T, value: T) -> T { atomic_add(place, -value) }
