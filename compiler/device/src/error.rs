//! The errors of devices, fields, kernels and snapshots. The runtime re-exports them.

use std::fmt;

use crate::Backend;

/// An error from a device, a field or a kernel.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// `EDDY_BACKEND` names no backend.
    #[error("unknown backend `{0}` in EDDY_BACKEND; use gpu, cpu, native or auto")]
    UnknownBackend(String),

    /// A backend that was asked for by name cannot run here.
    #[error("the {backend} backend is not available: {reason}")]
    #[non_exhaustive]
    Unavailable {
        /// The backend that was asked for.
        backend: Backend,
        /// Why it cannot run.
        reason: String,
    },

    /// A shape is negative, or does not fit the data that came with it.
    #[error("{0}")]
    Shape(String),

    /// A read asks for indices that its field or list does not have.
    #[error("{0}")]
    Range(String),

    /// A `Layout` is impossible, or does not suit its field.
    #[error("{0}")]
    Layout(String),

    /// A field or a launch is beyond what the device can do.
    #[error("{0}")]
    Limit(String),

    /// A launch got fields of more than one device, so it did not run.
    #[error("kernel `{kernel}` got fields of two different devices; make them all on one `Device`, or on its clones")]
    #[non_exhaustive]
    MixedDevices {
        /// The kernel's name.
        kernel: &'static str,
    },

    /// A kernel uses something that the kernel language does not allow, so it never runs.
    #[error("kernel `{kernel}` cannot be compiled: {message}\n{}", location.excerpt())]
    #[non_exhaustive]
    Compile {
        /// The kernel's name.
        kernel: &'static str,
        /// Where the cause stands, which may be in a function that it calls.
        location: Location,
        /// The cause, and what to write instead.
        message: String,
    },

    /// A kernel did what would panic in Rust.
    #[error(transparent)]
    Fault(#[from] Fault),

    /// A `Snapshot` cannot be read or written, or does not suit its value.
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),

    /// A `Tape` cannot give a derivative, or has found one to be wrong.
    #[error("{0}")]
    Derivative(String),

    /// An `Export` cannot be made or written.
    #[error("{0}")]
    Export(String),

    /// A call would have to wait for the GPU, which a browser cannot do. The message names the call to use instead.
    #[error("a browser cannot wait for the GPU; {0}")]
    CannotWait(String),

    /// The GPU was lost, and its fields with it.
    #[error("the GPU was lost, and its fields with it; make them again on a new device, and restore a snapshot")]
    Lost,

    /// The graphics driver or LLVM failed.
    #[error("{0}")]
    Driver(String),

    /// More than one thing went wrong. They are in order, and none is `Several`.
    #[error("{}", .0.iter().map(Error::to_string).collect::<Vec<_>>().join("\n"))]
    Several(Vec<Error>),
}

/// Shows the same message as `Display`, since `unwrap` and a failing `main` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error {
    /// Combines a list of errors into `Ok`, the only error, or [`Error::Several`].
    #[doc(hidden)]
    pub fn of_all(mut errors: Vec<Self>) -> Result<(), Self> {
        match errors.len() {
            0 => Ok(()),
            1 => Err(errors.remove(0)),
            _ => Err(Self::Several(errors)),
        }
    }
}

/// The error of a kernel that got fields of more than one device.
pub fn mixed_devices(kernel: &'static str) -> Error {
    Error::MixedDevices { kernel }
}

/// The error of a kernel that cannot be compiled.
pub fn refusal(kernel: &'static str, location: Location, message: String) -> Error {
    Error::Compile { kernel, location, message }
}

/// An index out of range, a division by zero or a failed `assert!` in a kernel.
///
/// The kernel's writable fields are then readable but hold unspecified values. Nothing else is touched.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{location}: kernel `{kernel}` faulted: {message}")]
#[non_exhaustive]
pub struct Fault {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The code that faulted.
    pub location: Location,
    /// What happened, with the values.
    pub message: String,
}

/// A position in source code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The path, as `file!()` gives it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1.
    pub column: u32,
    /// That line of the source, where it is known.
    text: String,
}

impl Location {
    /// A location that the compiler has given.
    #[doc(hidden)]
    pub fn of(at: &eddy_compiler::Location) -> Self {
        Self { file: at.file.to_string(), line: at.line, column: at.column, text: at.text.to_string() }
    }

    /// The location of a panic.
    #[doc(hidden)]
    pub fn of_panic(at: &std::panic::Location) -> Self {
        Self { file: at.file().to_owned(), line: at.line(), column: at.column(), text: String::new() }
    }

    /// The position and its line, laid out as rustc does.
    #[doc(hidden)]
    pub fn excerpt(&self) -> String {
        let Self { line, text, .. } = self;
        let margin = " ".repeat(line.to_string().len());
        let indent: String =
            text.chars().take(self.column as usize - 1).map(|c| if c == '\t' { c } else { ' ' }).collect();
        match text.is_empty() {
            true => format!("{margin}--> {self}"),
            false => format!("{margin}--> {self}\n{margin} |\n{line} | {text}\n{margin} | {indent}^"),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Why a snapshot cannot be read, written or restored. Each variant has a message that names the cause.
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
