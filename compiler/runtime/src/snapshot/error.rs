//! Why a snapshot cannot be read, written or restored.

/// What [`Error::Snapshot`](crate::Error::Snapshot) holds. Each has a message that names the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SnapshotError {
    /// The file cannot be read or written, for instance because there is none.
    #[error("{1}")]
    File(std::io::ErrorKind, String),
    /// The bytes are cut short, changed, or no snapshot at all.
    #[error("{0}")]
    Damaged(String),
    /// The bytes are in a later release's format.
    #[error("{0}")]
    Newer(String),
    /// The value and the snapshot differ in a member or a type, or the value can have no snapshot.
    #[error("{0}")]
    Mismatch(String),
}
