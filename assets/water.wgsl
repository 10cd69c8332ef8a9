// Draws each particle of examples/fluid.rs as a soft disc, coloured by its speed.

#import bevy_sprite::mesh2d_functions::mesh2d_position_world_to_clip
#import water::particles

struct Look {
    shades: array<vec4<f32>, 4>,
    top_speed: f32,
    cell_size: f32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(1) var<uniform> look: Look;

struct Disc {
    @builtin(position) clip: vec4<f32>,
    @location(0) corner: vec2<f32>,
    @location(1) colour: vec3<f32>,
}

@vertex
fn vertex(@location(0) corner_and_number: vec3<f32>) -> Disc {
    let corner = corner_and_number.xy;
    let number = u32(corner_and_number.z);
    let p = particles::load(i32(number));

    // Thin water is foam: lighter, and in finer drops. A little grain shows how the body moves.
    let foam = max(0.9 - p.density, 0.0);
    let grain = f32((number * number * 0x9E3779B9u) >> 24u) / 255.0 - 0.5;
    let shade = 3.0 * clamp(length(p.velocity) / look.top_speed + 0.7 * foam + 0.04 * grain, 0.0, 0.999);
    let colour = mix(look.shades[u32(shade)], look.shades[u32(shade) + 1u], fract(shade)).rgb;

    let position = p.position + corner * look.cell_size * mix(1.2, 0.5, foam / 0.9);
    return Disc(mesh2d_position_world_to_clip(vec4(position, 0.0, 1.0)), corner, colour);
}

@fragment
fn fragment(disc: Disc) -> @location(0) vec4<f32> {
    let inside = max(1.0 - dot(disc.corner, disc.corner), 0.0);
    return vec4(disc.colour, 0.9 * inside * inside);
}
