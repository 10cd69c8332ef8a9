//! What surrounds a fluid in one tick, on the host and on the device, and what comes back.

use bevy::prelude::*;
use bevy_eddy::prelude::*;
use bevy_eddy::{Error, Readback};

use super::bodies::{Bodies, Body, Collider, Wrench};
use super::{Extent, Substeps};
use crate::material::Matter;
use crate::shape::{Region, Sample};

/// Where particles are made, and of what.
#[derive(Element, Clone, Copy)]
pub(crate) struct Source {
    pub region: Region,
    pub matter: Matter,
    pub velocity: Vec3,
}

/// As a [`FluidForce`](crate::FluidForce).
#[derive(Element, Clone, Copy)]
pub(crate) struct Force {
    pub region: Region,
    pub acceleration: Vec3,
    pub radial: f32,
    pub swirl: Vec3,
    pub current: Vec3,
    pub drag: f32,
}

/// A velocity after a force has acted on it for some time.
#[func]
pub(super) fn pushed(
    velocity: Vec3,
    point: Vec3,
    force: &Force,
    samples: &Field<Sample>,
    extent: Extent,
    dt: f32,
) -> Vec3 {
    if !force.region.is_near(point, extent.cell) {
        return velocity;
    }
    let dt = dt * (0.5 - force.region.distance(point, samples).0 / extent.cell).clamp(0.0, 1.0);
    let arm = point - force.region.centre;
    let around = force.swirl.cross(arm).normalize_or_zero() * force.swirl.length();
    let velocity = velocity + (force.acceleration + force.radial * arm.normalize_or_zero() + around) * dt;
    velocity.lerp(force.current, 1.0 - (-force.drag * dt).exp())
}

/// The particles in a sensor's region.
#[derive(Element, Clone, Copy, Default)]
pub(crate) struct Gauge {
    pub count: i32,
    /// The sums of their densities, and of each one's density times its velocity.
    pub density: f32,
    pub flow: Vec3,
}

/// The fluid at a probe's point.
#[derive(Element, Clone, Copy)]
pub(crate) struct Sounding {
    pub point: Vec3,
    /// From the point up to the surface.
    pub depth: Option<f32>,
    pub velocity: Vec3,
}

/// Counts of particles in one tick.
#[derive(Element, Clone, Copy, Default)]
pub(crate) struct Tally {
    pub added: u32,
    pub drained: u32,
    /// Those that the budget had no room for.
    pub refused: u32,
    /// Not particles, but the last emitter that found no place for one, counted from 1.
    pub blocked: u32,
}

#[derive(Default)]
pub(crate) struct Scene {
    pub fills: Vec<Source>,
    /// Each with the number of its first particle, and how many it adds.
    pub emitters: Vec<(Source, u32, i32)>,
    pub drains: Vec<Region>,
    pub forces: Vec<Force>,
    /// The colliders that stand still, if they have changed. They have the first rows, and no body.
    pub still: Option<(Vec<Collider>, Extent)>,
    /// The colliders of the rows after those: first the ones that the game moves, and then the ones of its bodies.
    pub moving: Vec<Collider>,
    pub bodies: Vec<Body>,
    pub sensors: Vec<Region>,
    pub probes: Vec<Vec3>,
    /// Those of all distance fields, if they have changed.
    pub samples: Option<Vec<Sample>>,
}

/// The results of a tick, in the order of the scene's rows.
pub(crate) struct Outcome {
    pub particles: i32,
    pub tally: Tally,
    /// Each collider that was pushed, by its row.
    pub impulses: Vec<(i32, Wrench)>,
    pub gauges: Vec<Gauge>,
    pub soundings: Vec<Sounding>,
}

/// A scene on the device.
#[derive(KernelArg)]
pub(crate) struct Stage {
    pub(super) samples: Field<Sample>,
    pub(super) drains: Field<Region>,
    pub(super) forces: Field<Force>,
    pub(super) bodies: Bodies,
    pub(super) sensors: Field<Region>,
    pub(super) gauges: Field<Gauge>,
    pub(super) soundings: Field<Sounding>,
    pub(super) tally: Global<Tally>,
}

impl Stage {
    pub fn new(device: &Device) -> Result<Self, Error> {
        Ok(Self {
            samples: Field::zeros(device, 0)?,
            drains: Field::zeros(device, 0)?,
            forces: Field::zeros(device, 0)?,
            bodies: Bodies::new(device)?,
            sensors: Field::zeros(device, 0)?,
            gauges: Field::zeros(device, 0)?,
            soundings: Field::zeros(device, 0)?,
            tally: Global::new(device, default())?,
        })
    }

    pub fn set(&mut self, scene: &Scene, substeps: Substeps) -> Result<(), Error> {
        if let Some(samples) = &scene.samples {
            upload(&mut self.samples, samples)?;
        }
        upload(&mut self.drains, &scene.drains)?;
        upload(&mut self.forces, &scene.forces)?;
        self.bodies.set(scene, substeps)?;
        upload(&mut self.sensors, &scene.sensors)?;
        upload(&mut self.gauges, &vec![default(); scene.sensors.len()])?;
        let soundings = scene.probes.iter().map(|&point| Sounding { point, depth: None, velocity: Vec3::ZERO });
        self.tally.set(default());
        upload(&mut self.soundings, &Vec::from_iter(soundings))
    }

    pub(super) fn read(&mut self, particles: Readback<i32>) -> Readback<Outcome> {
        let counts = particles.zip(self.tally.read_async());
        let readings = self.gauges.read_async().zip(self.soundings.read_async());
        let all = counts.zip(readings).zip(self.bodies.read_impulses());
        all.map(|(((particles, tally), (gauges, soundings)), impulses)| Outcome {
            particles,
            tally,
            impulses,
            gauges,
            soundings,
        })
    }
}

/// Makes `field` hold `values`, in the same memory if their number is the same.
pub(super) fn upload<T: Element>(field: &mut Field<T>, values: &[T]) -> Result<(), Error> {
    if field.len() as usize != values.len() {
        *field = Field::zeros(field.device(), values.len() as i32)?;
    }
    if values.is_empty() { Ok(()) } else { field.write(values) }
}
