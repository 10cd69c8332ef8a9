//! Makes the code in the manual doctests.

#[cfg(doctest)]
#[doc = include_str!("../docs/parts/sharing.md")]
struct Sharing;

#[cfg(doctest)]
#[doc = include_str!("../docs/parts/particles.md")]
struct Particles;

#[cfg(doctest)]
#[doc = include_str!("../docs/parts/surfaces.md")]
struct Surfaces;

#[cfg(doctest)]
#[doc = include_str!("../docs/parts/gameplay.md")]
struct Gameplay;

#[cfg(doctest)]
#[doc = include_str!("../docs/parts/state.md")]
struct State;

#[cfg(doctest)]
#[doc = include_str!("../docs/parts/reload.md")]
struct Reload;
