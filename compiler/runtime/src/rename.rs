//! Putting a new file in the place of one that another process may have open.

use std::path::Path;
use std::time::Duration;
use std::{fs, io, thread};

/// Renames a file. Windows refuses that while another process has either file open, as virus scanners and indexers do
/// with any that is new, so there it is tried again for as long as `patience`.
pub(crate) fn rename(from: &Path, to: &Path, patience: Duration) -> io::Result<()> {
    persist(|| fs::rename(from, to), thread::sleep, if cfg!(windows) { patience } else { Duration::ZERO })
}

/// Windows' `ERROR_ACCESS_DENIED`, `ERROR_SHARING_VIOLATION` and `ERROR_LOCK_VIOLATION`.
const IN_USE: [i32; 3] = [5, 32, 33];

fn persist(
    mut attempt: impl FnMut() -> io::Result<()>,
    mut sleep: impl FnMut(Duration),
    patience: Duration,
) -> io::Result<()> {
    let mut waited = Duration::ZERO;
    loop {
        match attempt() {
            Err(error) if waited < patience && error.raw_os_error().is_some_and(|code| IN_USE.contains(&code)) => {
                let pause = waited.clamp(Duration::from_millis(1), Duration::from_millis(100));
                sleep(pause);
                waited += pause;
            }
            outcome => return outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// The outcome and the milliseconds that it takes, if the rename fails with `code` for `busy` milliseconds.
    fn renamed(code: i32, busy: u128) -> (Result<(), Option<i32>>, u128) {
        let now = Cell::new(0);
        let attempt = || if now.get() < busy { Err(io::Error::from_raw_os_error(code)) } else { Ok(()) };
        let outcome = persist(attempt, |pause| now.set(now.get() + pause.as_millis()), Duration::from_secs(1));
        (outcome.map_err(|error| error.raw_os_error()), now.get())
    }

    #[test]
    fn a_file_that_is_in_use_is_waited_for_but_not_for_ever() {
        assert_eq!([renamed(5, 0), renamed(5, 3), renamed(32, 700)], [(Ok(()), 0), (Ok(()), 4), (Ok(()), 728)]);
        assert_eq!(renamed(32, u128::MAX), (Err(Some(32)), 1028));
        // A full disk does not get better.
        assert_eq!(renamed(112, 3), (Err(Some(112)), 0));
    }
}
