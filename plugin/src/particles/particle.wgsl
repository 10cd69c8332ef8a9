// Reading one particle from a field's words.

#define_import_path bevy_eddy::particle
#import bevy_eddy::placement::{Placement, first_word, nth_offsets}

// `Settings` in draw.rs says what these are.
struct Settings {
    world_from_local: mat4x4<f32>,
    previous_world_from_local: mat4x4<f32>,
    normal_from_local: mat3x3<f32>,
    scale: f32,
    takes_shadows: u32,
    look: Look,
    placement: Placement,
}

struct Look {
    position_member: vec3<u32>,
    radius_member: vec3<u32>,
    color_member: vec3<u32>,
    mapped_member: vec3<u32>,
    turn_member: vec3<u32>,
    color: vec4<f32>,
    range: vec2<f32>,
    radius: f32,
    softness: f32,
    roughness: f32,
    metallic: f32,
}

@group(#{PARTICLE_GROUP}) @binding(0) var<uniform> settings: Settings;
@group(#{PARTICLE_GROUP}) @binding(1) var<storage, read> words: array<u32>;
@group(#{PARTICLE_GROUP}) @binding(2) var<uniform> shades: array<vec4<f32>, #{LAST_SHADE} + 1>;

struct Particle {
    // In the entity's space.
    position: vec3<f32>,
    radius: f32,
    color: vec4<f32>,
    // A quaternion or a direction.
    turn: vec4<f32>,
    is_drawn: bool,
}

// No triangle of such corners covers a pixel.
const NOWHERE: vec4<f32> = vec4(2.0, 2.0, 2.0, 1.0);

fn read_scalar(first: u32, word: u32, kind: u32) -> f32 {
    let bits = words[first + word * settings.placement.stride];
    return select(select(bitcast<f32>(bits), f32(bitcast<i32>(bits)), kind == 1u), f32(bits), kind == 2u);
}

// What the member lacks comes from `rest`.
fn read_member(first: u32, member: vec3<u32>, rest: vec4<f32>) -> vec4<f32> {
    var value = rest;
    if member.y > 0u { value.x = read_scalar(first, member.x, member.z); }
    if member.y > 1u { value.y = read_scalar(first, member.x + 1u, member.z); }
    if member.y > 2u { value.z = read_scalar(first, member.x + 2u, member.z); }
    if member.y > 3u { value.w = read_scalar(first, member.x + 3u, member.z); }
    return value;
}

// It looks at the bits, since a shader compiler may assume that no float is NaN.
fn is_finite(value: vec4<f32>) -> bool {
    let exponent = vec4(0x7f800000u);
    return all((bitcast<vec4<u32>>(value) & exponent) != exponent);
}

fn shade(value: f32) -> vec4<f32> {
    let range = settings.look.range;
    let place = saturate((value - range.x) / (range.y - range.x)) * f32(#{LAST_SHADE});
    let below = min(u32(place), u32(#{LAST_SHADE}) - 1u);
    return mix(shades[below], shades[below + 1u], place - f32(below));
}

fn read_particle(index: u32) -> Particle {
    var offsets = vec3(index, 0u, 0u);
    if settings.placement.shape.x != settings.placement.count {
        offsets = nth_offsets(settings.placement, index);
    }
    let first = first_word(settings.placement, offsets);
    let look = settings.look;
    let position = read_member(first, look.position_member, vec4(0.0));
    let size = read_member(first, look.radius_member, vec4(1.0));
    let tint = read_member(first, look.color_member, vec4(1.0));
    let mapped = read_member(first, look.mapped_member, vec4(0.0));
    let turn = read_member(first, look.turn_member, vec4(0.0));
    var color = look.color * tint;
    if look.mapped_member.y > 0u {
        color *= shade(select(length(mapped), mapped.x, look.mapped_member.y == 1u));
    }
    let radius = look.radius * size.x;
    let is_sound = is_finite(position) && is_finite(size) && is_finite(tint) && is_finite(mapped) && is_finite(turn);
    return Particle(position.xyz, radius, vec4(max(color.rgb, vec3(0.0)), saturate(color.a)), turn, is_sound && radius > 0.0);
}
