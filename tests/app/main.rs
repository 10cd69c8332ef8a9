//! The tests that need Bevy. They are one binary, since each takes a while to link.

mod accessors;
mod drawing;
mod example;
mod gameplay;
mod particles;
mod solver;
mod support;
mod systems;

use bevy::prelude::*;
use bevy_eddy::prelude::*;
use support::*;
