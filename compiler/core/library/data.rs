// Fields, arrays, atomics, and what all plain data has.

impl<T> Field<T> {
    #[intrinsic(shape)] fn shape(&self) -> i32 {}
    #[intrinsic(origin)] fn origin(&self) -> i32 {}
    fn len(&self) -> i32 { self.shape() }
    fn is_empty(&self) -> bool { self.len() == 0 }
    #[intrinsic(is_active)] fn is_active(&self, index: i32) -> bool {}
    fn activate(&mut self, index: i32) { let _cell = &mut self[index]; }
    #[intrinsic(deactivate)] fn deactivate(&mut self, index: i32) {}
    #[intrinsic(deactivate)] fn deactivate_all(&mut self) {}
}

impl<T> Field2<T> {
    #[intrinsic(shape)] fn shape(&self) -> GlamVec<i32, 2> {}
    #[intrinsic(origin)] fn origin(&self) -> GlamVec<i32, 2> {}
    fn len(&self) -> i32 { self.shape().x.saturating_mul(self.shape().y) }
    fn is_empty(&self) -> bool { self.len() == 0 }
    #[intrinsic(is_active)] fn is_active(&self, index: GlamVec<i32, 2>) -> bool {}
    fn activate(&mut self, index: GlamVec<i32, 2>) { let _cell = &mut self[index]; }
    #[intrinsic(deactivate)] fn deactivate(&mut self, index: GlamVec<i32, 2>) {}
    #[intrinsic(deactivate)] fn deactivate_all(&mut self) {}
}

impl<T> Field3<T> {
    #[intrinsic(shape)] fn shape(&self) -> GlamVec<i32, 3> {}
    #[intrinsic(origin)] fn origin(&self) -> GlamVec<i32, 3> {}
    fn len(&self) -> i32 { self.shape().x.saturating_mul(self.shape().y).saturating_mul(self.shape().z) }
    fn is_empty(&self) -> bool { self.len() == 0 }
    #[intrinsic(is_active)] fn is_active(&self, index: GlamVec<i32, 3>) -> bool {}
    fn activate(&mut self, index: GlamVec<i32, 3>) { let _cell = &mut self[index]; }
    #[intrinsic(deactivate)] fn deactivate(&mut self, index: GlamVec<i32, 3>) {}
    #[intrinsic(deactivate)] fn deactivate_all(&mut self) {}
}

#[intrinsic(unchecked)] fn word(words: &Field<u32>, index: u32) -> &u32 {}
#[intrinsic(unchecked)] fn word_mut(words: &mut Field<u32>, index: u32) -> &mut u32 {}
#[intrinsic(overflow)] fn overflow() {}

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
