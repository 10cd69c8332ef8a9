// Fields, atomics, and what all plain data has.

impl<T> Field<T> {
    fn len(&self) -> i32 { self.shape() }
}

impl<T> Field2<T> {
    fn len(&self) -> i32 { self.shape().x.saturating_mul(self.shape().y) }
}

impl<T> Field3<T> {
    fn len(&self) -> i32 { self.shape().x.saturating_mul(self.shape().y).saturating_mul(self.shape().z) }
}

#[each(F Index: Field i32, Field2 (GlamVec<i32, 2>), Field3 (GlamVec<i32, 3>))]
impl<T> F<T> {
    #[intrinsic(shape)] fn shape(&self) -> Index {}
    #[intrinsic(origin)] fn origin(&self) -> Index {}
    fn is_empty(&self) -> bool { self.len() == 0 }
    #[intrinsic(is_active)] fn is_active(&self, index: Index) -> bool {}
    fn activate(&mut self, index: Index) { let _cell = &mut self[index]; }
    #[intrinsic(deactivate)] fn deactivate(&mut self, index: Index) {}
    #[intrinsic(deactivate)] fn deactivate_all(&mut self) {}
    fn get<I>(&self, index: I) -> Option<&T> { if has_index(self, index) { Some(&self[index]) } else { None } }
    fn get_mut<I>(&mut self, index: I) -> Option<&mut T> { if has_index(self, index) { Some(&mut self[index]) } else { None } }
    fn iter(&self) -> AnyIterator<&T> { project(indices(self), move |index| &self[index]) }
    fn iter_mut(&mut self) -> AnyIterator<&mut T> { self.iter() }
}

#[intrinsic(contains)] fn has_index<F, I>(field: &F, index: I) -> bool {}
#[intrinsic(indices)] fn indices<F>(field: &F) -> AnyIterator<F::__Item> {}
#[intrinsic(signed_index)] fn signed_index<I>(index: I) -> i32 {}

#[intrinsic(unchecked)] fn word(words: &Field<u32>, index: u32) -> &u32 {}
#[intrinsic(unchecked)] fn word_mut(words: &mut Field<u32>, index: u32) -> &mut u32 {}
#[intrinsic(overflow)] fn overflow() {}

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

#[each(name: atomic_add, atomic_min, atomic_max, atomic_and, atomic_or, atomic_xor, atomic_exchange)]
#[intrinsic(name)] fn name<T>(place: &mut T, value: T) -> T {}
#[intrinsic(atomic_compare_exchange)] fn atomic_compare_exchange<T>(place: &mut T, expected: T, new: T) -> T {}

fn atomic_sub<T>(place: &mut T, value: T) -> T { atomic_add(place, -value) }
