//! Makes the code in the manual doctests.

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("algorithms.md")]
struct Algorithms;

#[cfg(doctest)]
#[doc = include_str!("bevy.md")]
struct Bevy;

#[cfg(doctest)]
#[doc = include_str!("derivatives.md")]
struct Derivatives;

#[cfg(doctest)]
#[doc = include_str!("effects.md")]
struct Effects;

#[cfg(doctest)]
#[doc = include_str!("export.md")]
struct Export;

#[cfg(doctest)]
#[doc = include_str!("fields.md")]
struct Fields;

#[cfg(doctest)]
#[doc = include_str!("fluids.md")]
struct Fluids;

#[cfg(doctest)]
#[doc = include_str!("levels.md")]
struct Levels;

#[cfg(doctest)]
#[doc = include_str!("running.md")]
struct Running;

#[cfg(doctest)]
#[doc = include_str!("snapshots.md")]
struct Snapshots;

#[cfg(doctest)]
#[doc = include_str!("start.md")]
struct Start;
