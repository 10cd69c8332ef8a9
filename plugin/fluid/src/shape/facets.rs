//! The triangles that a mesh's distance field is measured to.

use std::collections::{BTreeMap, HashMap};

use bevy::prelude::*;

use crate::check::{self, Checked};

pub(super) struct Facets {
    pub triangles: Vec<[Vec3; 3]>,
    /// Whether they enclose a space. Otherwise each is a sheet with no inside.
    pub is_closed: bool,
    pub min: Vec3,
    pub max: Vec3,
}

impl Facets {
    pub fn of_surface(mesh: &Mesh) -> Checked<Self> {
        let (triangles, [min, max]) = triangles(mesh, Vec3::ONE)?;
        let is_closed = open_edges(&triangles, min, max).is_empty();
        Ok(Self { triangles, is_closed, min, max })
    }

    /// Walls along z on the outline of what the mesh covers in the plane of x and y.
    pub fn of_outline(mesh: &Mesh) -> Checked<Self> {
        let (mut triangles, [min, max]) = triangles(mesh, vec3(1.0, 1.0, 0.0))?;
        triangles.iter_mut().filter(|[a, b, c]| (b - a).cross(c - a).z < 0.0).for_each(|corners| corners.reverse());
        let up = Vec3::Z * min.distance(max);
        let wall = |[a, b]: [Vec3; 2]| [[a - up, b - up, b + 2.0 * up], [a - up, b + 2.0 * up, a + 2.0 * up]];
        let triangles = open_edges(&triangles, min, max).into_iter().flat_map(wall).collect();
        Ok(Self { triangles, is_closed: true, min, max })
    }
}

/// Those that have an area after they are multiplied by `mask`, and the box around them.
fn triangles(mesh: &Mesh, mask: Vec3) -> Checked<(Vec<[Vec3; 3]>, [Vec3; 2])> {
    mesh.try_attribute(Mesh::ATTRIBUTE_POSITION).map_err(|error| format!("its positions cannot be read: {error}"))?;
    let in_order;
    let mesh = match mesh.indices() {
        Some(indices) if indices.iter().any(|index| index >= mesh.count_vertices()) => {
            return Err("it has an index beyond its vertices".into());
        }
        Some(_) => mesh,
        None => {
            let indices = bevy::mesh::Indices::U32((0..mesh.count_vertices() as u32).collect());
            in_order = mesh.clone().with_inserted_indices(indices);
            &in_order
        }
    };
    let all = mesh.triangles().map_err(|error| format!("it gives no triangles: {error}"))?;
    let mut triangles = Vec::from_iter(all.map(|triangle| triangle.vertices.map(|corner| corner * mask)));
    triangles.as_flattened().iter().try_for_each(|&corner| check::vector("vertex", corner, check::ANY))?;
    triangles.retain(|[a, b, c]| (b - a).cross(c - a).try_normalize().is_some());
    let corners = triangles.as_flattened().iter().copied();
    let ends = corners.clone().reduce(Vec3::min).zip(corners.reduce(Vec3::max));
    Ok((triangles, ends.ok_or("it has no triangle with an area")?.into()))
}

/// The edges that no neighbour runs along the other way. Corners that all but coincide, as at a seam, are one.
fn open_edges(triangles: &[[Vec3; 3]], min: Vec3, max: Vec3) -> Vec<[Vec3; 2]> {
    let (tolerance, mut numbers, mut corners) = (1e-5 * min.distance(max), HashMap::new(), Vec::new());
    let mut number_of = |corner: Vec3| {
        let key = ((corner - min) / tolerance).round().as_ivec3();
        let mut near = bevy_eddy::ndrange(key - 1, key + 2);
        let number = near.find_map(|key| numbers.get(&key).copied()).unwrap_or_else(|| {
            corners.push(corner);
            corners.len() - 1
        });
        *numbers.entry(key).or_insert(number)
    };
    // How much more often each is run along from its lower corner than from its higher.
    let mut edges = BTreeMap::new();
    for [a, b, c] in triangles.iter().map(|corners| corners.map(&mut number_of)) {
        for (from, to) in [(a, b), (b, c), (c, a)] {
            *edges.entry((from.min(to), from.max(to))).or_insert(0) += to.cmp(&from) as i32;
        }
    }
    let open = edges.into_iter().flat_map(|((low, high), excess)| {
        let edge = if excess > 0 { [low, high] } else { [high, low] };
        std::iter::repeat_n(edge.map(|number| corners[number]), excess.unsigned_abs() as usize)
    });
    open.collect()
}
