// Soft discs, in the plane of the entity.

#import bevy_sprite::mesh2d_view_bindings::view
#import bevy_eddy::particle::{NOWHERE, read_particle, settings}
#ifdef TONEMAP_IN_SHADER
#import bevy_core_pipeline::tonemapping::tone_mapping
#endif
#ifdef SRGB_OUTPUT
#import bevy_render::color_operations::linear_to_srgb
#endif
#ifdef OKLAB_OUTPUT
#import bevy_render::color_operations::linear_rgb_to_oklab
#endif

struct Fragment {
    @builtin(position) clip: vec4<f32>,
    // These two are in radii.
    @location(0) offset: vec2<f32>,
    @location(1) @interpolate(flat) half_pixel: f32,
    @location(2) @interpolate(flat) color: vec4<f32>,
}

@vertex
fn vertex(@builtin(instance_index) index: u32, @location(0) corner: vec3<f32>) -> Fragment {
    let particle = read_particle(index);
    let clip_from_local = view.clip_from_world * settings.world_from_local;
    let centre = clip_from_local * vec4(particle.position, 1.0);
    let across = vec2(length(clip_from_local[0].xy * view.viewport.zw), length(clip_from_local[1].xy * view.viewport.zw));
    let pixel = 2.0 * centre.w / min(across.x, across.y);
    // A disc that could fall between pixels fades instead of shrinking, so that it does not flicker.
    let radius = max(particle.radius, pixel);
    let share = particle.radius / radius;
    let half_pixel = 0.5 * pixel / radius;
    let offset = corner.xy * (1.0 + half_pixel);
    let clip = centre + clip_from_local * vec4(offset * radius, 0.0, 0.0);
    let color = vec4(particle.color.rgb, particle.color.a * share * share);
    return Fragment(select(NOWHERE, clip, particle.is_drawn), offset, half_pixel, color);
}

@fragment
fn fragment(in: Fragment) -> @location(0) vec4<f32> {
    var color = in.color;
    let solid = max(1.0 - settings.look.softness - in.half_pixel, 0.0);
    color.a *= 1.0 - smoothstep(solid, 1.0 + in.half_pixel, length(in.offset));
#ifdef TONEMAP_IN_SHADER
    color = tone_mapping(color, view.color_grading);
#endif
#ifdef SRGB_OUTPUT
    color = vec4(linear_to_srgb(color.rgb), color.a);
#endif
#ifdef OKLAB_OUTPUT
    color = vec4(linear_rgb_to_oklab(color.rgb), color.a);
#endif
    return color;
}
