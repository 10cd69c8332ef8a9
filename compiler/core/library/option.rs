// The methods of `Option`, which is stored as a `bool` and a value. The value of a `None` has zero bits.

#[intrinsic(concat)] fn option<T>(is_some: bool, value: T) -> Option<T> {}
#[intrinsic(zeros)] fn zeros<T>() -> T {}

fn Some<T>(value: T) -> Option<T> { option(true, value) }
fn None<T>() -> Option<T> { zeros() }

impl<T> Option<T> {
    fn is_some(&self) -> bool { matches!(self, Some(_)) }
    fn is_none(&self) -> bool { !self.is_some() }
    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool { self.map_or(false, test) }
    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool { self.map_or(true, test) }

    fn unwrap(self) -> T {
        let Some(value) = self else { panic!("called `Option::unwrap()` on a `None` value") };
        value
    }

    fn unwrap_or(self, default: T) -> T { if let Some(value) = self { value } else { default } }
    fn unwrap_or_else(self, default: impl FnOnce() -> T) -> T { if let Some(value) = self { value } else { default() } }
    fn unwrap_or_default(self) -> T { self.unwrap_or(Default::default()) }

    fn map<U>(self, change: impl FnOnce(T) -> U) -> Option<U> { Some(change(self?)) }
    fn map_or<U>(self, default: U, change: impl FnOnce(T) -> U) -> U { self.map(change).unwrap_or(default) }
    fn and_then<U>(self, next: impl FnOnce(T) -> Option<U>) -> Option<U> { next(self?) }
    fn filter(self, test: impl FnOnce(&T) -> bool) -> Self { if test(&self?) { self } else { None } }
    fn or(self, other: Self) -> Self { if self.is_some() { self } else { other } }
    fn or_else(self, other: impl FnOnce() -> Self) -> Self { if self.is_some() { self } else { other() } }
    fn xor(self, other: Self) -> Self { if self.is_some() == other.is_some() { None } else { self.or(other) } }
    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> { Some((self?, other?)) }
    fn take(&mut self) -> Self { replace(self, None) }
    fn replace(&mut self, value: T) -> Self { replace(self, Some(value)) }
    fn as_ref(&self) -> Option<&T> { if let Some(value) = self { Some(value) } else { None } }
    fn as_mut(&mut self) -> Option<&mut T> { self.as_ref() }
}

impl<T> Option<&T> {
    fn copied(self) -> Option<T> { Some(*self?) }
    fn cloned(self) -> Option<T> { Some(T::clone(self?)) }
}

impl bool {
    fn then_some<T>(self, value: T) -> Option<T> { if self { Some(value) } else { None } }
    fn then<T>(self, value: impl FnOnce() -> T) -> Option<T> { if self { Some(value()) } else { None } }
}
