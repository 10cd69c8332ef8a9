//! Makes the code in the manual doctests.

#[cfg(doctest)]
#[doc = include_str!("parts/sharing.md")]
struct Sharing;

#[cfg(doctest)]
#[doc = include_str!("parts/particles.md")]
struct Particles;

#[cfg(doctest)]
#[doc = include_str!("parts/surfaces.md")]
struct Surfaces;

#[cfg(doctest)]
#[doc = include_str!("parts/gameplay.md")]
struct Gameplay;

#[cfg(doctest)]
#[doc = include_str!("parts/state.md")]
struct State;

#[cfg(doctest)]
#[doc = include_str!("parts/reload.md")]
struct Reload;
