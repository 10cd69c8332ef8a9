//! How the algorithms go into a snapshot. Their settings and their readable results are saved, and their scratch memory
//! is not.
//!
//! In each algorithm, every run writes the first buffer. A launch draws random numbers from the stream of the first
//! buffer that it writes, so the streams of the other buffers need not be saved.

use std::mem::swap;

use super::{Fourier, NeighbourGrid, PoissonSolver, Position, PrefixSum, RadixSort, Reduction};
use crate::data::encoding::{decode, encode_into};
use crate::data::snapshot::{Custom, Restorer, Saver};
use crate::{Element, Error};
use eddy_device::allocation::{collect, zeroed};

impl<T: Element> Custom for PrefixSum<T> {
    fn save(&self, saver: &mut Saver) -> Result<(), Error> {
        saver.member("capacity", &self.room.len())?;
        saver.member("total", &self.total)
    }

    fn restore<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
        let capacity = restorer.inside("capacity", Restorer::read)?;
        let total = restorer.inside("total", |restorer| restorer.global(&self.total.0))?;
        let new = restorer.anew(capacity != self.room.len(), || Self::zeroed(self.total.0.device(), capacity))?;
        restorer.later(move || {
            if let Some(mut new) = new {
                swap(&mut new.total, &mut self.total);
                *self = new;
            }
            total.apply(&mut self.total.0);
        })
    }
}

impl<T: Element> Custom for Reduction<T> {
    fn save(&self, saver: &mut Saver) -> Result<(), Error> {
        saver.member("capacity", &self.capacity)?;
        saver.member("result", &self.result)
    }

    fn restore<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
        let capacity = restorer.inside("capacity", Restorer::read)?;
        let result = restorer.inside("result", |restorer| restorer.global(&self.result.0))?;
        let make = || Self::holding(self.result.0.device(), capacity, T::read_words(&mut [].as_slice()));
        let new = restorer.anew(capacity != self.capacity, make)?;
        restorer.later(move || {
            if let Some(mut new) = new {
                swap(&mut new.result, &mut self.result);
                *self = new;
            }
            result.apply(&mut self.result.0);
        })
    }
}

impl<V: Element> Custom for RadixSort<V> {
    fn save(&self, saver: &mut Saver) -> Result<(), Error> {
        saver.member("capacity", &self.ranking.capacity)?;
        let launches = saver.stream(0, self.ranking.words.0.cells.storage());
        saver.member("launches", &launches)
    }

    fn restore<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
        let (capacity, launches) =
            (restorer.inside("capacity", Restorer::read)?, restorer.inside("launches", Restorer::read)?);
        let resumption = restorer.stream(0, self.ranking.words.0.cells.storage(), launches);
        let make = || Self::new(self.ranking.words.0.cells.device(), capacity);
        let new = restorer.anew(capacity != self.ranking.capacity, make)?;
        restorer.later(move || {
            new.into_iter().for_each(|new| *self = new);
            resumption.apply(self.ranking.words.0.cells.storage());
        })
    }
}

impl Custom for Fourier {
    fn save(&self, saver: &mut Saver) -> Result<(), Error> {
        saver.member("sides", &self.sides)?;
        let launches = saver.stream(0, self.halves.0.cells.storage());
        saver.member("launches", &launches)
    }

    fn restore<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
        let (sides, launches) =
            (restorer.inside("sides", Restorer::read)?, restorer.inside("launches", Restorer::read)?);
        let resumption = restorer.stream(0, self.halves.0.cells.storage(), launches);
        let new = restorer.anew(self.sides != sides, || Self::new::<3>(self.halves.0.cells.device(), sides))?;
        restorer.later(move || {
            new.into_iter().for_each(|new| *self = new);
            resumption.apply(self.halves.0.cells.storage());
        })
    }
}

/// The points are saved as a list. Where the memory cannot be copied back as it is, restoring sorts them into buckets
/// again.
impl<P: Position> Custom for NeighbourGrid<P> {
    fn save(&self, saver: &mut Saver) -> Result<(), Error> {
        saver.member("radius", &self.radius)?;
        saver.inside("points", |saver| saver.list(&self.points.0.cells, &self.starts.0.cells))
    }

    fn restore<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
        let radius = restorer.inside("radius", Restorer::read)?;
        let saved = restorer.inside("points", |restorer| restorer.list(&self.points.0.cells, &self.starts.0.cells))?;
        let make = || Self::new(self.points.0.cells.device(), saved.capacity(), radius);
        let new = restorer.anew((saved.capacity(), radius) != (self.points.len(), self.radius), make)?;
        let grid = new.as_ref().unwrap_or(self);
        let [points, starts] = saved.fills((&grid.points.0.cells, &grid.starts.0.cells), |words, len| {
            let mut points = decode::<(P, i32)>(words, len)?;
            let mut order =
                collect(points.iter().enumerate().map(|(at, &point)| (grid.bucket_at(point.0), at, point)))?;
            order.sort_unstable_by_key(|&(bucket, at, _)| (bucket, at));
            points.iter_mut().zip(order).for_each(|(point, (_, _, sorted))| *point = sorted);
            encode_into(&points, words);
            let mut starts = zeroed::<u32>(grid.starts.len() as usize)?;
            points.iter().for_each(|point| starts[grid.bucket_at(point.0) + 1] += 1);
            (1..starts.len()).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
            Ok(starts)
        })?;
        restorer.later(move || {
            new.into_iter().for_each(|new| *self = new);
            points.apply(&mut self.points.0.cells);
            starts.apply(&mut self.starts.0.cells);
        })
    }
}

impl<const N: usize> Custom for PoissonSolver<N> {
    fn save(&self, saver: &mut Saver) -> Result<(), Error> {
        saver.inside("shape", |saver| saver.plain(&self.shape()))?;
        saver.member("tolerance", &self.tolerance)?;
        saver.member("max_iterations", &self.max_iterations)?;
        saver.member("report", &self.report)
    }

    fn restore<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
        let shape: [i32; N] = restorer.inside("shape", Restorer::read)?;
        let settings =
            (restorer.inside("tolerance", Restorer::read)?, restorer.inside("max_iterations", Restorer::read)?);
        let report = restorer.inside("report", |restorer| restorer.global(&self.report.0))?;
        let new = restorer.anew(shape != self.shape(), || Self::new(self.report.0.device(), shape))?;
        restorer.later(move || {
            if let Some(mut new) = new {
                swap(&mut new.report, &mut self.report);
                *self = new;
            }
            (self.tolerance, self.max_iterations) = settings;
            report.apply(&mut self.report.0);
        })
    }
}
