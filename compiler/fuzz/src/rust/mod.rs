//! Compares the native backend with the compiled ones, on random Rust source that rustc builds.
//!
//! The other kernel generator bypasses rustc, so it cannot show whether a name means in a kernel what it means in Rust.
//! Here a seed gives a small program with at most one oddity (`program`). Many programs are built as one crate
//! (`build`), and each is launched on every backend (`driver.rs.in`). The native backend runs the Rust itself, and so
//! is the oracle.

mod build;
mod chains;
mod enums;
mod extension;
mod methods;
mod operators;
mod patterns;
mod program;
mod shadows;
mod sizes;
mod values;

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::ops::Range;
use std::sync::Mutex;

use build::{Outcome, Run, Toolchain};
use program::{Leeway, Program};

/// An error of the tools, and not of a program.
type ToolError = Box<dyn Error + Send + Sync>;

/// The most programs in one crate. Each crate has to be linked, and rustc slows down on a large one.
const BATCH: u64 = 125;

/// The verdicts on the programs of some seeds.
#[derive(Default)]
pub struct Report {
    /// The counts for each family of programs.
    families: BTreeMap<&'static str, Tally>,
    /// The programs that failed, the shortest first.
    pub mismatches: Vec<Mismatch>,
}

/// How many programs had each verdict.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// Every backend gave the native values.
    pub agreed: u64,
    /// The build, or every backend, refused the program.
    pub refused: u64,
    /// A `usize` went beyond 32 bits, and a compiled backend faulted.
    pub faulted: u64,
    /// Anything else.
    pub mismatched: u64,
}

/// A program that Eddy gets wrong.
pub struct Mismatch {
    seed: u64,
    source: String,
    problem: String,
}

enum Verdict {
    Agreed,
    Refused,
    Faulted,
    Mismatch(String),
}

/// The source of the program of `seed`. If that is not valid Rust, [`check`] takes the seed's next program instead.
pub fn show(seed: u64) -> String {
    Program::new(seed, 0).source
}

/// Builds and runs a program for each seed, on all cores. It calls cargo and rustc.
pub fn check(seeds: Range<u64>) -> Result<Report, ToolError> {
    let (toolchain, report) = (Toolchain::find()?, Mutex::new(Report::default()));
    let batches = Mutex::new(seeds.clone().step_by(BATCH as usize));
    let next = || batches.lock().expect("no worker panics").next();
    let work = || -> Result<(), ToolError> {
        while let Some(first) = next() {
            let runs = toolchain.run(first..seeds.end.min(first.saturating_add(BATCH)))?;
            let mut report = report.lock().expect("no worker panics");
            runs.into_iter().for_each(|(program, run)| report.add(program, &run));
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let workers = Vec::from_iter((0..cores).map(|_| scope.spawn(work)));
        workers.into_iter().try_for_each(|worker| worker.join().expect("no worker panics"))
    })?;
    let mut report = report.into_inner().expect("no worker panics");
    report.mismatches.sort_by_key(|mismatch| (mismatch.source.len(), mismatch.seed));
    Ok(report)
}

fn judge(leeway: Leeway, run: &Run) -> Verdict {
    let refused = |reason: &str| match leeway {
        Leeway::Refusal | Leeway::Fault => Verdict::Refused,
        Leeway::None => Verdict::Mismatch(format!("it has nothing odd in it, but is refused: {reason}")),
    };
    let launches = match run {
        Run::Unbuilt(error) if error.contains("panicked") => return Verdict::Mismatch(error.clone()),
        Run::Unbuilt(error) => return refused(error),
        Run::Crashed(status) => return Verdict::Mismatch(format!("the process ended with {status}")),
        Run::Launched(launches) => launches,
    };
    let mut verdict = Verdict::Agreed;
    for (input, [native, compiled @ ..]) in launches {
        for (backend, found) in ["cpu", "gpu"].into_iter().zip(compiled) {
            match (native, found) {
                (Outcome::Value(a), Outcome::Value(b)) if a == b => {}
                (Outcome::Fault(_), Outcome::Fault(_)) => {}
                (Outcome::Refusal(a), Outcome::Refusal(b)) if a == b => verdict = refused(a),
                (Outcome::Value(_), Outcome::Fault(_)) if leeway == Leeway::Fault => verdict = Verdict::Faulted,
                _ => return Verdict::Mismatch(format!("for {input}, {backend} gives {found}, and native {native}")),
            }
        }
    }
    verdict
}

impl Report {
    fn add(&mut self, Program { seed, family, leeway, source }: Program, run: &Run) {
        let tally = self.families.entry(family).or_default();
        match judge(leeway, run) {
            Verdict::Agreed => tally.agreed += 1,
            Verdict::Refused => tally.refused += 1,
            Verdict::Faulted => tally.faulted += 1,
            Verdict::Mismatch(problem) => {
                tally.mismatched += 1;
                self.mismatches.push(Mismatch { seed, source, problem });
            }
        }
    }

    /// The sums over all families.
    pub fn total(&self) -> Tally {
        self.families.values().fold(Tally::default(), |all, family| Tally {
            agreed: all.agreed + family.agreed,
            refused: all.refused + family.refused,
            faulted: all.faulted + family.faulted,
            mismatched: all.mismatched + family.mismatched,
        })
    }
}

/// A line for each family, and one for all.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.families.iter().try_for_each(|(family, tally)| writeln!(f, "{family}: {tally}"))?;
        write!(f, "all: {}", self.total())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { agreed, refused, faulted, mismatched } = self;
        write!(f, "{agreed} agreed, {refused} were refused, {faulted} faulted and {mismatched} mismatched")
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "seed {} fails: {}\n{}", self.seed, self.problem, self.source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_native_value_or_a_refusal_by_all_passes() {
        let (one, two, fault, refusal) = ("value 1", "value 2", "fault overflow", "refusal no such method");
        let passes = |leeway, outcomes: [&str; 3]| {
            let run = Run::Launched(vec![(String::new(), outcomes.map(Outcome::parse))]);
            !matches!(judge(leeway, &run), Verdict::Mismatch(_))
        };
        let all = [Leeway::None, Leeway::Refusal, Leeway::Fault];
        for (outcomes, expected) in [
            ([one, one, one], [true; 3]),
            ([fault, fault, fault], [true; 3]),
            ([refusal, refusal, refusal], [false, true, true]),
            ([one, fault, one], [false, false, true]),
            ([one, one, two], [false; 3]),
            ([fault, one, one], [false; 3]),
            ([one, refusal, refusal], [false; 3]),
            (["error lost", "error lost", "error lost"], [false; 3]),
        ] {
            assert_eq!(all.map(|leeway| passes(leeway, outcomes)), expected, "{outcomes:?}");
        }
        assert!(matches!(judge(Leeway::None, &Run::Unbuilt("no".into())), Verdict::Mismatch(_)));
    }
}
