//! Reads that do not wait.

/// Gives the elements if they have arrived, or if it is told to wait.
type Poll<T> = Box<dyn FnMut(bool) -> Option<Vec<T>> + Send + Sync>;

/// A field's elements as they were when it was asked for, on their way to the host.
pub struct Readback<T>(Option<Poll<T>>);

impl<T: Send + Sync + 'static> Readback<T> {
    pub(crate) fn new(poll: impl FnMut(bool) -> Option<Vec<T>> + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(poll)))
    }

    pub(crate) fn ready(elements: Vec<T>) -> Self {
        let mut elements = Some(elements);
        Self::new(move |_| elements.take())
    }

    /// What `combine` makes of these elements and those of another read.
    pub(crate) fn with<U: Send + Sync + 'static>(
        mut self,
        mut other: Readback<U>,
        combine: impl Fn(Vec<T>, Vec<U>) -> Vec<T> + Send + Sync + 'static,
    ) -> Self {
        let mut first = None;
        Self::new(move |wait| {
            first = Some(first.take().or_else(|| self.take(wait))?);
            let second = other.take(wait)?;
            Some(combine(first.take()?, second))
        })
    }

    /// The elements, once they have arrived, and only that once. It never waits.
    ///
    /// If the GPU fails, they are zero bits and the error goes where a launch's would.
    pub fn try_take(&mut self) -> Option<Vec<T>> {
        self.take(false)
    }

    pub(crate) fn wait(mut self) -> Vec<T> {
        self.take(true).expect("waited for")
    }

    fn take(&mut self, wait: bool) -> Option<Vec<T>> {
        let elements = self.0.as_mut()?(wait)?;
        self.0 = None;
        Some(elements)
    }
}
