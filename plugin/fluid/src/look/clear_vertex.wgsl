// Reads the triangles and the balls of skin.rs.

#import bevy_pbr::mesh_view_bindings::view
#import bevy_eddy::translucent::corner_around
#import bevy_eddy_fluid::clear::{Point, mean, settings}

@group(2) @binding(1) var<storage, read> words: array<f32>;

fn vector_at(word: u32) -> vec3<f32> {
    return vec3(words[word], words[word + 1u], words[word + 2u]);
}

// `coat` is the first word of a `Coat`.
fn point(position: vec4<f32>, normal: vec4<f32>, coat: u32) -> Point {
    let color = clamp(vector_at(coat), vec3(1e-3), vec3(1.0));
    let scattering = words[coat + 4u] * settings.cell;
    let taken = min(scattering - log(color) * words[coat + 3u] * settings.cell, vec3(16.0));
    var clip = view.clip_from_world * vec4(position.xyz, 1.0);
    // A mesh that the far plane has cut open would have no thickness.
    clip.z = max(clip.z, 0.0);
    return Point(clip, position, normal, vec4(taken, words[coat + 5u]), vec4(sqrt(color) * scattering, words[coat + 6u] * mean(taken)));
}

@vertex
fn triangle(@builtin(vertex_index) index: u32) -> Point {
    let first = 14u * index;
    let position = settings.world_from_local * vec4(vector_at(first), 1.0);
    let normal = settings.world_from_local * vec4(vector_at(first + 3u), 0.0);
    return point(vec4(position.xyz, 0.0), vec4(normal.xyz, words[first + 6u]), first + 7u);
}

// Six vertices make a square.
fn corner_of(vertex: u32) -> vec2<f32> {
    return vec2<f32>((vec2(0x32u, 0x2cu) >> vec2(vertex % 6u)) & vec2(1u)) * 2.0 - 1.0;
}

@vertex
fn ball(@builtin(vertex_index) index: u32) -> Point {
    let first = 11u * (index / 6u);
    let corner = corner_of(index);
    let offset = corner.x * normalize(view.world_from_view[0].xyz) + corner.y * normalize(view.world_from_view[1].xyz);
    let centre = settings.world_from_local * vec4(vector_at(first), 1.0);
    let radius = words[first + 3u];
    return point(vec4(centre.xyz + radius * offset, radius), vec4(offset, 0.0), first + 4u);
}

// The volume's part of the screen, with the coat of the liquid's first vertex.
@vertex
fn screen(@builtin(vertex_index) index: u32) -> Point {
    var corner = point(vec4(0.0), vec4(0.0), 7u);
    let half = settings.half + settings.cell;
    corner.clip = corner_around(view.clip_from_world * settings.world_from_local, -half, half, corner_of(index) > vec2(0.0));
    return corner;
}
