// Shades a flat volume. `picture.rs` says what its two textures hold.

#import bevy_sprite::{mesh2d_vertex_output::VertexOutput, mesh2d_view_bindings::view}
#ifdef TONEMAP_IN_SHADER
#import bevy_core_pipeline::tonemapping::tone_mapping
#endif
#ifdef SRGB_OUTPUT
#import bevy_render::color_operations::linear_to_srgb
#endif
#ifdef OKLAB_OUTPUT
#import bevy_render::color_operations::linear_rgb_to_oklab
#endif

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var colors: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var blend: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(2) var forms: texture_2d<f32>;

// The cover at the surface.
const EDGE = 0.42;

fn form_at(uv: vec2<f32>) -> vec4<f32> {
    return textureSampleLevel(forms, blend, uv, 0.0);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    // Four samples around the point make the outline smooth, and give its slope.
    let texel = 0.5 / vec2<f32>(textureDimensions(forms));
    let a = form_at(in.uv + texel * vec2(-1.0, -1.0));
    let b = form_at(in.uv + texel * vec2(1.0, -1.0));
    let c = form_at(in.uv + texel * vec2(-1.0, 1.0));
    let d = form_at(in.uv + texel * vec2(1.0, 1.0));
    let form = 0.25 * (a + b + c + d);
    let inside = clamp(0.5 + (form.x - EDGE) / max(fwidth(form.x), 1e-4), 0.0, 1.0);
    if inside == 0.0 {
        discard;
    }

    let material = textureSampleLevel(colors, blend, in.uv, 0.0) / max(form_at(in.uv).x, 1e-3);
    let gloss = form.y / form.x;
    let foam = smoothstep(0.05, 0.9, form.z / form.x);
    // It bulges, from steep at the edge to flat in the body, and the light comes from the upper left.
    let outwards = vec2(a.x + c.x - b.x - d.x, c.x + d.x - a.x - b.x);
    let rim = 1.0 - smoothstep(EDGE, 0.95, form.x);
    let facing = dot(outwards, vec2(-0.45, 0.89)) / max(length(outwards), 0.05);

    // Red fades first in deep fluid, unless the fluid is red.
    let hue = material.rgb / max(max(material.r, material.g), max(material.b, 1e-3));
    let depth = mix(vec3(0.72), 0.06 + 0.26 * hue, gloss);
    var color = material.rgb * mix(depth, vec3(1.1), form.w) * (1.0 + rim * (0.35 * facing + 0.1 * gloss));
    let glint = gloss * smoothstep(0.55, 1.0, rim) * smoothstep(-0.4, 0.9, facing);
    let white = min(0.62 * glint + 0.7 * foam, 0.9);
    color = mix(color, mix(hue, vec3(1.0), 0.72), white);

    var output = vec4(max(color, vec3(0.0)), inside * mix(saturate(material.a), 1.0, white));
#ifdef TONEMAP_IN_SHADER
    output = tone_mapping(output, view.color_grading);
#endif
#ifdef SRGB_OUTPUT
    output = vec4(linear_to_srgb(output.rgb), output.a);
#endif
#ifdef OKLAB_OUTPUT
    output = vec4(linear_rgb_to_oklab(output.rgb), output.a);
#endif
    return output;
}
