//! Eddy's benchmark workloads.

mod advect;
mod cloth;
mod histogram;
mod jacobi;
mod latency;
mod lattice;
mod layouts;
mod lengths;
mod mandelbrot;
mod measure;
mod mpm;
mod nbody;
mod neighbours;
mod particles;
mod program;
mod rays;
mod reduce;
mod sand;
mod saxpy;
mod scaling;
mod sort;
mod sparse;
mod sph;
mod versus;

pub use measure::{Figures, Load, Workload, checksum, measure};
pub use program::program;

/// Each workload's name, and the checksum that a right run has.
const WORKLOADS: &[(&str, Load, f64)] = &[
    ("saxpy", saxpy::load, 3_171_213_500.0),
    ("reduce", reduce::load, 1_398_266.4),
    ("histogram", histogram::load, 518_572_160.0),
    ("jacobi", jacobi::load, 99_050_548.0),
    ("advect", advect::load, 16_526_159.0),
    ("nbody", nbody::load, 5_752_615_600.0),
    ("mandelbrot", mandelbrot::load, 3_409_489_900.0),
    ("particles", particles::load, 196_319_510.0),
    ("neighbours", neighbours::load, 57_695_499.0),
    ("sparse", sparse::load, 3_394_095.0),
    ("mpm2d", mpm::plane::solver::load, 366_436.56),
    ("mpm3d", mpm::space::solver::load, 418_287.7),
    ("rays", rays::load, 6_794_941.2),
    ("sand", sand::load, 55_608_182.0),
    ("sph", sph::load, 60_742.007),
    ("lattice", lattice::load, 399_129.28),
    ("cloth", cloth::load, 519_495.4),
    ("sort", sort::load, 69_246_661_377_341.0),
];

/// How far a right checksum may be off, relatively, since floats may be fused and sums reordered.
pub const TOLERANCE: f64 = 1e-4;

/// Every workload, with its name.
pub fn workloads() -> impl Iterator<Item = (&'static str, Load)> {
    WORKLOADS.iter().map(|&(name, load, _)| (name, load))
}

/// The right checksum of the workload of this name.
pub fn right_checksum(name: &str) -> Option<f64> {
    WORKLOADS.iter().find(|&&(other, ..)| other == name).map(|&(.., checksum)| checksum)
}

/// The workload of this name.
pub fn workload(name: &str) -> Option<Load> {
    workloads().find(|&(other, _)| other == name).map(|(_, load)| load)
}
