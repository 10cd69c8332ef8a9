//! Snapshots on disk.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use super::{Snapshot, SnapshotError, format};
use crate::Error;
use crate::allocation::room;
use crate::rename::rename;

/// How long a save waits for a file that is in use.
const PATIENCE: Duration = Duration::from_secs(5);

fn failed(verb: &str, path: &Path, error: io::Error) -> Error {
    SnapshotError::File(error.kind(), format!("cannot {verb} {}: {error}", path.display())).into()
}

/// The header comes first, so a large file of another kind is not read.
pub fn read(path: &Path) -> Result<Snapshot, Error> {
    let (failed, name) = (|error| failed("read", path, error), path.display().to_string());
    let (file, mut header) = (File::open(path).map_err(failed)?, Vec::new());
    let len = file.metadata().map_err(failed)?.len();
    (&file).take(format::HEADER as u64).read_to_end(&mut header).map_err(failed)?;
    format::check_header(&header, len, &name)?;
    let mut bytes = room(len.try_into().unwrap_or(usize::MAX))?;
    header.as_slice().chain(file).take(len).read_to_end(&mut bytes).map_err(failed)?;
    format::decode(&bytes, &name)
}

/// Writes a file beside `path`, waits until it is on the disk, and then renames it.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    // A link stays one, and its target is replaced.
    let target =
        path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(|error| failed("write", path, error))?;
    let partial = target.with_file_name(format!(".eddy-{:016x}.partial", RandomState::new().hash_one(())));
    let write = || {
        let mut file = File::create_new(&partial)?;
        if let Ok(old) = target.metadata() {
            _ = file.set_permissions(old.permissions());
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        drop(file);
        rename(&partial, &target, PATIENCE)
    };
    if let Err(error) = write() {
        _ = fs::remove_file(&partial);
        return Err(failed("write", path, error));
    }
    // This makes the new name last too, where a folder can be opened.
    _ = target.parent().map(|folder| File::open(folder)?.sync_all());
    Ok(())
}
