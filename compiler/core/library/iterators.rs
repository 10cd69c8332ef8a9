// The methods of iterators. An adapter is an intrinsic or is made of others, and a consumer is a loop over `self`.

#[intrinsic(items)] fn items<I>(collection: I) -> AnyIterator<I::__Item> {}
// As `map`, for a closure that has no effects.
#[intrinsic(project)] fn project<T, U>(items: AnyIterator<T>, change: impl Fn(T) -> U) -> AnyIterator<U> {}
// The last item that has replaced the best one before it. Unlike a variable, it can keep a reference.
#[intrinsic(best)] fn best<T>(items: AnyIterator<T>, replaces: impl FnMut(&T, &T) -> bool) -> Option<T> {}
#[intrinsic(length)] fn length_of<T>(items: AnyIterator<T>) -> usize {}
#[intrinsic(clone)] fn copy_of<T>(items: AnyIterator<T>) -> AnyIterator<T> {}
#[intrinsic(empty_sum)] fn empty_sum<T>() -> T {}
#[intrinsic(ones)] fn empty_product<T>() -> T {}

impl<I: Iterable> I {
    fn into_iter(self) -> AnyIterator<I::__Item> { items(self) }
}

impl<T> AnyIterator<&T> {
    fn copied(self) -> AnyIterator<T> { project(self, |item| *item) }
    fn cloned(self) -> AnyIterator<T> { self.map(|item| T::clone(item)) }
}

impl<T> AnyIterator<T> {
    #[intrinsic(map)] fn map<U>(self, change: impl FnMut(T) -> U) -> AnyIterator<U> {}
    #[intrinsic(filter)] fn filter(self, test: impl FnMut(&T) -> bool) -> Self {}
    #[intrinsic(take_while)] fn take_while(self, test: impl FnMut(&T) -> bool) -> Self {}
    #[intrinsic(enumerate)] fn enumerate(self) -> AnyIterator<(usize, T)> {}
    #[intrinsic(rev)] fn rev(self) -> Self {}
    #[intrinsic(take)] fn take(self, count: usize) -> Self {}
    #[intrinsic(skip)] fn skip(self, count: usize) -> Self {}
    #[intrinsic(step_by)] fn step_by(self, step: usize) -> Self {}
    #[intrinsic(zip)] fn zip<I>(self, other: I) -> AnyIterator<(T, I::__Item)> {}
    #[intrinsic(chain)] fn chain(self, other: impl IntoIterator<Item = T>) -> Self {}
    #[intrinsic(cycle)] fn cycle(self) -> Self {}
    #[intrinsic(flatten)] fn flatten(self) -> AnyIterator<T::__Item> {}

    fn clone(&self) -> Self { copy_of(*self) }
    fn flat_map<I>(self, change: impl FnMut(T) -> I) -> AnyIterator<I::__Item> { self.map(change).flatten() }
    fn filter_map<U>(self, change: impl FnMut(T) -> Option<U>) -> AnyIterator<U> { self.map(change).flatten() }
    fn inspect(self, look: impl FnMut(&T)) -> Self { self.map(move |item| { look(&item); item }) }

    fn map_while<U>(self, change: impl FnMut(T) -> Option<U>) -> AnyIterator<U> {
        self.map(change).take_while(|item| item.is_some()).flatten()
    }

    fn skip_while(self, test: impl FnMut(&T) -> bool) -> Self {
        let mut has_begun = false;
        self.filter(move |item| { has_begun = has_begun || !test(item); has_begun })
    }

    fn scan<S, U>(self, mut state: S, step: impl FnMut(&mut S, T) -> Option<U>) -> AnyIterator<U> {
        self.map_while(move |item| step(&mut state, item))
    }

    fn for_each(self, visit: impl FnMut(T)) { for item in self { visit(item); } }

    fn fold<B>(self, mut total: B, step: impl FnMut(B, T) -> B) -> B {
        for item in self { total = step(total, item); }
        total
    }

    fn reduce(self, step: impl FnMut(T, T) -> T) -> Option<T> {
        self.fold(None::<T>, |total, item| Some(if let Some(total) = total { step(total, item) } else { item }))
    }

    fn sum<S: Number + Is<T::__Owned>>(self) -> S { self.fold(empty_sum::<S>(), |total, item| total + item) }
    fn product<S: Number + Is<T::__Owned>>(self) -> S { self.fold(empty_product::<S>(), |total, item| total * item) }
    fn count(self) -> usize { self.fold(0_usize, |count, _| count + 1) }
    fn len(&self) -> usize { length_of(*self) }

    fn next(&mut self) -> Option<T> {
        let all = *self;
        for item in all { return Some(item); }
        None
    }

    fn nth(&mut self, position: usize) -> Option<T> { AnyIterator::<T>::skip(*self, position).next() }
    fn find(&mut self, test: impl FnMut(&T) -> bool) -> Option<T> { AnyIterator::<T>::filter(*self, test).next() }
    fn all(&mut self, test: impl FnMut(T) -> bool) -> bool { !copy_of(*self).any(|item| !test(item)) }

    fn find_map<U>(&mut self, change: impl FnMut(T) -> Option<U>) -> Option<U> {
        AnyIterator::<T>::filter_map(*self, change).next()
    }

    fn any(&mut self, test: impl FnMut(T) -> bool) -> bool {
        let all = *self;
        for item in all { if test(item) { return true; } }
        false
    }

    fn position(&mut self, test: impl FnMut(T) -> bool) -> Option<usize> {
        let numbered = AnyIterator::<T>::enumerate(*self);
        for (position, item) in numbered { if test(item) { return Some(position); } }
        None
    }

    fn last(self) -> Option<T> { best(self, |_, _| true) }
    fn min(self) -> Option<T> { best(self, |least, item| *item < *least) }
    fn max(self) -> Option<T> { best(self, |most, item| *item >= *most) }
    fn min_by(self, order: impl FnMut(&T, &T) -> Ordering) -> Option<T> { best(self, |a, b| order(a, b).is_gt()) }
    fn max_by(self, order: impl FnMut(&T, &T) -> Ordering) -> Option<T> { best(self, |a, b| order(a, b).is_le()) }

    fn min_by_key<K>(self, key: impl FnMut(&T) -> K) -> Option<T> {
        Some(best(self.map(|item| (key(&item), item)), |least, item| item.0 < least.0)?.1)
    }

    fn max_by_key<K>(self, key: impl FnMut(&T) -> K) -> Option<T> {
        Some(best(self.map(|item| (key(&item), item)), |most, item| item.0 >= most.0)?.1)
    }
}
