//! Measuring the distance to a mesh, in kernels.

use std::fmt;
use std::sync::Arc;

use bevy::prelude::*;
use bevy_eddy::prelude::*;

use super::facets::Facets;
use super::seams;
use crate::check::{self, Checked};

const MOST_SAMPLES: f32 = (1 << 22) as f32;
/// The most pairs of a sample and a triangle in one bake.
const MOST_PAIRS: f32 = 2e10;
/// The most pairs in one launch, and the most rounds of its loop. A driver takes a long launch for a hang.
const PAIRS_IN_LAUNCH: i32 = 1 << 26;
const TRIANGLES_IN_LAUNCH: i32 = 1 << 14;
/// Farther than any sample is from a triangle, in spacings.
const FAR: f32 = 1e8;

/// The shape of a mesh, for any component that takes a [`FluidShape`](crate::FluidShape).
///
/// It lives in main memory, clones share it, and it works on any device. A `spacing` of the volume's cell or less
/// keeps all that the fluid can feel. Baking waits for the device, for a time that grows with the samples
/// times the triangles.
#[derive(Clone)]
pub struct DistanceField(pub(super) Arc<Baked>);

pub(super) struct Baked {
    /// With z contiguous.
    pub samples: Vec<Sample>,
    pub counts: IVec3,
    pub centre: Vec3,
    pub spacing: f32,
}

/// The nearest piece of surface, in spacings.
#[derive(Element, Clone, Copy)]
pub(crate) struct Sample {
    pub normal: Vec3,
    /// Negative inside.
    pub distance: f32,
    /// Half of the shape's thickness there.
    pub depth: f32,
}

impl DistanceField {
    /// From a mesh's surface. A closed one is solid, and any other, such as a plane or a bowl, is a thin shell.
    /// Closed pieces may touch and overlap.
    ///
    /// It fails if the mesh has no triangles in main memory, or if `spacing` is not positive or is too fine.
    pub fn from_mesh(device: &Device, mesh: &Mesh, spacing: f32) -> Result<Self> {
        Self::bake(device, Facets::of_surface(mesh), spacing, Vec3::ONE)
    }

    /// From the area that a mesh covers in the plane of x and y, as a `Mesh2d` draws it.
    ///
    /// It fails as [`Self::from_mesh`] does.
    pub fn from_mesh_2d(device: &Device, mesh: &Mesh, spacing: f32) -> Result<Self> {
        Self::bake(device, Facets::of_outline(mesh), spacing, vec3(1.0, 1.0, 0.0))
    }

    fn bake(device: &Device, facets: Checked<Facets>, spacing: f32, axes: Vec3) -> Result<Self> {
        let plan = facets.and_then(|facets| Ok((counts(&facets, spacing, axes)?, facets)));
        let (counts, Facets { triangles, is_closed, min, max }) =
            plan.map_err(|problem| format!("this mesh can have no distance field, because {problem}"))?;
        // Samples stand a little off the round numbers, where faces tend to be.
        let centre = min.midpoint(max) + axes * vec3(0.113, 0.171, 0.139) * spacing;
        let in_spacings = |corner: Vec3| (corner - centre) / spacing + 0.5 * (counts - 1).as_vec3();
        let triangles = Vec::from_iter(triangles.iter().map(|corners| corners.map(in_spacings)));
        let triangles = Field::from_slice(device, triangles.len() as i32, &triangles)?;

        let mut surveys = Field3::zeros(device, counts)?;
        surveys.fill(Survey { away: Vec3::X * FAR, face: Vec3::Y, turns: 0, turns_beyond: 0, thickness: FAR });
        let batch = (PAIRS_IN_LAUNCH / surveys.len()).min(TRIANGLES_IN_LAUNCH);
        let batches = (0..triangles.len()).step_by(batch as usize).map(|at| (at, (at + batch).min(triangles.len())));
        batches.clone().for_each(|(first, end)| find_surface(&mut surveys, &triangles, first, end));
        if is_closed {
            batches.for_each(|(first, end)| find_far_side(&mut surveys, &triangles, first, end));
        }
        let surveys = surveys.to_vec();
        let mut samples = Vec::from_iter(surveys.iter().map(|survey| survey.sample(is_closed)));
        if samples.iter().any(|sample| !sample.normal.is_normalized() || sample.distance > 0.5 * FAR) {
            device.sync()?;
            return Err("the device did not finish baking a distance field".into());
        }
        let at_seam = Vec::from_iter(surveys.iter().map(|survey| survey.turns != 0 && survey.turns_beyond != 0));
        seams::close(&mut samples, &at_seam, counts);
        Ok(Self(Arc::new(Baked { samples, counts, centre, spacing })))
    }
}

fn counts(facets: &Facets, spacing: f32, axes: Vec3) -> Checked<IVec3> {
    check::number("spacing", spacing, check::POSITIVE)?;
    let counts = (((facets.max - facets.min) / spacing).ceil() + 3.0) * axes + 1.0;
    let (samples, triangles) = (counts.element_product(), facets.triangles.len());
    if samples > MOST_SAMPLES {
        return Err(format!("a spacing of {spacing} takes {samples} samples, and the most is {MOST_SAMPLES}"));
    }
    if samples * triangles as f32 > MOST_PAIRS {
        return Err(format!("{samples} samples times {triangles} triangles is over {MOST_PAIRS:e}; simplify it"));
    }
    Ok(counts.as_ivec3())
}

impl Baked {
    pub fn half(&self) -> Vec3 {
        0.5 * self.spacing * (self.counts - 1).as_vec3()
    }
}

impl fmt::Debug for DistanceField {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Baked { counts, spacing, .. } = &*self.0;
        f.debug_struct("DistanceField").field("counts", counts).field("spacing", spacing).finish_non_exhaustive()
    }
}

/// What a sample has seen of the triangles so far.
#[derive(Element, Clone, Copy)]
struct Survey {
    /// From the nearest point of the surface to the sample, and the normal of that point's triangle.
    away: Vec3,
    face: Vec3,
    /// How much more often a ray from the sample leaves the mesh than enters it.
    turns: i32,
    /// The same from just outside that nearest point, which may be in another piece of the mesh.
    turns_beyond: i32,
    thickness: f32,
}

#[func]
impl Survey {
    fn normal(&self, is_inside: bool) -> Vec3 {
        let away = if is_inside { -self.away } else { self.away };
        if away.length() > 1e-3 { away.normalize() } else { self.face }
    }

    fn sample(&self, is_closed: bool) -> Sample {
        let (is_inside, length) = (is_closed && self.turns != 0, self.away.length());
        let depth = if self.thickness < FAR { 0.5 * self.thickness } else { 0.0 };
        let (distance, depth) = if is_inside { (-length, depth.max(length)) } else { (length, depth) };
        Sample { normal: self.normal(is_inside), distance, depth }
    }
}

#[kernel(lazy)]
fn find_surface(surveys: &mut Field3<Survey>, triangles: &Field<[Vec3; 3]>, first: i32, end: i32) {
    for cell in par(&surveys) {
        let (point, mut survey) = (cell.as_vec3(), surveys[cell]);
        for index in first..end {
            let [a, b, c] = triangles[index];
            let face = (b - a).cross(c - a).normalize_or(Vec3::Y);
            let away = from_triangle(point, [a, b, c], face);
            if away.length_squared() < survey.away.length_squared() {
                (survey.away, survey.face) = (away, face);
            }
            survey.turns += turn(point, [a, b, c]);
        }
        surveys[cell] = survey;
    }
}

#[kernel(lazy)]
fn find_far_side(surveys: &mut Field3<Survey>, triangles: &Field<[Vec3; 3]>, first: i32, end: i32) {
    for cell in par(&surveys) {
        let mut survey = surveys[cell];
        let inwards = -survey.normal(survey.turns != 0);
        let nearest = cell.as_vec3() - survey.away;
        for index in first..end {
            survey.thickness = survey.thickness.min(hit(nearest + 0.01 * inwards, inwards, triangles[index]));
            survey.turns_beyond += turn(nearest - 0.01 * inwards, triangles[index]);
        }
        surveys[cell] = survey;
    }
}

/// 1 if the ray that tests `point` leaves the mesh through a triangle, −1 if it enters, and 0 if it misses.
#[func]
fn turn(point: Vec3, [a, b, c]: [Vec3; 3]) -> i32 {
    let direction = vec3(0.7907, 0.6122, 0.0);
    let sign = if (b - a).cross(c - a).dot(direction) > 0.0 { 1 } else { -1 };
    if hit(point, direction, [a, b, c]) < FAR { sign } else { 0 }
}

/// The way from a triangle's nearest point to `point`.
#[func]
fn from_triangle(point: Vec3, [a, b, c]: [Vec3; 3], face: Vec3) -> Vec3 {
    let (mut nearest, mut is_over_face) = (point - a, true);
    for (from, to) in [(a, b), (b, c), (c, a)] {
        let (edge, way) = (to - from, point - from);
        let away = way - edge * (way.dot(edge) / edge.length_squared().max(1e-12)).clamp(0.0, 1.0);
        if away.length_squared() < nearest.length_squared() {
            nearest = away;
        }
        is_over_face = is_over_face && edge.cross(way).dot(face) > 0.0;
    }
    if is_over_face { face * face.dot(point - a) } else { nearest }
}

/// How far a ray goes to a triangle, or [`FAR`]. Neighbours compute their common edge alike, so no ray slips between them.
#[func]
fn hit(start: Vec3, direction: Vec3, [a, b, c]: [Vec3; 3]) -> f32 {
    let (u, v) = direction.any_orthonormal_pair();
    let seen = |corner: Vec3| vec2(u.dot(corner - start), v.dot(corner - start));
    let sides = vec3(side(seen(b), seen(c)), side(seen(c), seen(a)), side(seen(a), seen(b)));
    if sides.min_element() < 0.0 && sides.max_element() > 0.0 || sides == Vec3::ZERO {
        return FAR;
    }
    let distance = direction.dot((sides.x * a + sides.y * b + sides.z * c) / sides.element_sum() - start);
    if distance > 0.0 { distance } else { FAR }
}

/// Twice the signed area between an edge and the origin. It is never zero for an edge that has a length, and it is
/// exactly opposite for the reversed edge.
#[func]
fn side(from: Vec2, to: Vec2) -> f32 {
    let is_reversed = (from.x, from.y) > (to.x, to.y);
    let (low, high) = if is_reversed { (to, from) } else { (from, to) };
    let area = low.perp_dot(high - low);
    let area = if area == 0.0 && low != high { 1e-20 } else { area };
    if is_reversed { -area } else { area }
}
