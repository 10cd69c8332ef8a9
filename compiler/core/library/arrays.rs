// The methods of arrays and slices. An array may be long, so they loop with `while`, which unlike `for` is not always
// unrolled.

#[each(Elements: ([T; N]), ([T]))]
impl<T, const N: usize> Elements {
    #[intrinsic(len)] fn len(&self) -> usize {}
    fn is_empty(&self) -> bool { self.len() == 0 }
    fn get(&self, index: usize) -> Option<&T> { if index < self.len() { Some(&self[index]) } else { None } }
    fn get_mut(&mut self, index: usize) -> Option<&mut T> { self.get(index) }
    fn first(&self) -> Option<&T> { self.get(0) }
    fn last(&self) -> Option<&T> { self.get(self.len() - 1) }

    fn contains(&self, value: &T) -> bool {
        let (mut found, mut i) = (false, 0);
        while i < self.len() {
            found |= self[i] == *value;
            i += 1;
        }
        found
    }

    fn swap(&mut self, a: usize, b: usize) { (self[a], self[b]) = (self[b], self[a]); }

    fn fill(&mut self, value: T) {
        let mut i = 0;
        while i < self.len() {
            self[i] = if i + 1 < self.len() { T::clone(&value) } else { value };
            i += 1;
        }
    }

    fn reverse(&mut self) {
        let mut i = 0;
        while i < self.len() / 2 {
            self.swap(i, self.len() - 1 - i);
            i += 1;
        }
    }
}

#[intrinsic(from_fn)] fn from_fn<T, const N: usize>(element: impl FnMut(usize) -> T) -> [T; N] {}

impl<T, const N: usize> [T; N] {
    fn map<U>(self, change: impl FnMut(T) -> U) -> [U; N] { from_fn(|i| change(self[i])) }
    fn as_slice(&self) -> &[T] { self }
}

// An array has these too. As in Rust, a trait's method of the same name comes first.
impl<T> [T] {
    fn iter(&self) -> AnyIterator<&T> { items(self) }
    fn iter_mut(&mut self) -> AnyIterator<&mut T> { items(self) }
    fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) { self.split_at(middle) }

    fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        assert!(middle <= self.len(), "mid > len");
        (&self[..middle], &self[middle..])
    }

    fn windows(&self, size: usize) -> AnyIterator<&[T]> {
        assert!(size != 0, "window size must be non-zero");
        let count = if size <= self.len() { self.len() - size + 1 } else { 0 };
        project(0..count, move |start| &self[start..][..size])
    }

    fn chunks(&self, size: usize) -> AnyIterator<&[T]> {
        assert!(size != 0, "chunk size must be non-zero");
        project((0..self.len()).step_by(size), move |start| &self[start..][..size.min(self.len() - start)])
    }

    fn copy_from_slice(&mut self, source: &[T]) {
        let (given, wanted) = (source.len(), self.len());
        assert!(given == wanted, "copy_from_slice: source slice length ({given}) does not match destination slice length ({wanted})");
        self.iter_mut().zip(source).for_each(|(to, from)| *to = *from);
    }
}

fn slices_equal<T>(a: &[T], b: &[T]) -> bool { a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b) }
