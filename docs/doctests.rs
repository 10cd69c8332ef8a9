//! Makes the code in the manual doctests.

#[cfg(doctest)]
#[doc = include_str!("bevy.md")]
struct Bevy;

#[cfg(doctest)]
#[doc = include_str!("snapshots.md")]
struct Snapshots;

#[cfg(doctest)]
#[doc = include_str!("export.md")]
struct Export;
