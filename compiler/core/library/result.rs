// The methods of `Result`, and the two halves of the operator `?`.

#[intrinsic(concat)] fn result<T, E>(position: u32, value: T, error: E) -> Result<T, E> {}
// As `into`, which the library lacks from a type to itself.
#[intrinsic(into_error)] fn into_error<E, F>(error: E) -> F {}

fn Ok<T, E>(value: T) -> Result<T, E> { result(0, value, zeros()) }
fn Err<T, E>(error: E) -> Result<T, E> { result(1, zeros(), error) }

// What `?` goes on with, and what it returns if there is nothing.
fn try_output<T>(operand: Option<T>) -> Option<T> { operand }
fn try_output<T, E>(operand: Result<T, E>) -> Option<T> { operand.ok() }
fn try_residual<T, U>(operand: Option<T>) -> Option<U> { None }

fn try_residual<T, E, U, F>(operand: Result<T, E>) -> Result<U, F> {
    if let Err(error) = operand { Err(into_error(error)) } else { zeros() }
}

impl<T, E> Result<T, E> {
    fn is_ok(&self) -> bool { matches!(self, Ok(_)) }
    fn is_err(&self) -> bool { !self.is_ok() }
    fn is_ok_and(self, test: impl FnOnce(T) -> bool) -> bool { self.ok().is_some_and(test) }
    fn is_err_and(self, test: impl FnOnce(E) -> bool) -> bool { self.err().is_some_and(test) }
    fn ok(self) -> Option<T> { if let Ok(value) = self { Some(value) } else { None } }
    fn err(self) -> Option<E> { if let Err(error) = self { Some(error) } else { None } }

    fn unwrap(self) -> T { self.unwrap_or_else(|_| panic!("called `Result::unwrap()` on an `Err` value")) }
    fn unwrap_or(self, default: T) -> T { self.ok().unwrap_or(default) }
    fn unwrap_or_default(self) -> T { self.ok().unwrap_or_default() }
    fn unwrap_or_else(self, mend: impl FnOnce(E) -> T) -> T { match self { Ok(value) => value, Err(error) => mend(error) } }

    fn map<U>(self, change: impl FnOnce(T) -> U) -> Result<U, E> { self.and_then(|value| Ok(change(value))) }
    fn map_err<F>(self, change: impl FnOnce(E) -> F) -> Result<T, F> { self.or_else(|error| Err(change(error))) }
    fn map_or<U>(self, default: U, change: impl FnOnce(T) -> U) -> U { self.ok().map_or(default, change) }

    fn and_then<U>(self, next: impl FnOnce(T) -> Result<U, E>) -> Result<U, E> {
        match self { Ok(value) => next(value), Err(error) => Err(error) }
    }

    fn or_else<F>(self, other: impl FnOnce(E) -> Result<T, F>) -> Result<T, F> {
        match self { Ok(value) => Ok(value), Err(error) => other(error) }
    }
}

impl<T> Option<T> {
    fn ok_or<E>(self, error: E) -> Result<T, E> { self.ok_or_else(|| error) }

    fn ok_or_else<E>(self, error: impl FnOnce() -> E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error()) }
    }
}
