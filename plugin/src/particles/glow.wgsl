// Spots of light that face the camera, and add up.

#import bevy_pbr::mesh_view_bindings::view
#import bevy_eddy::particle::{NOWHERE, read_particle, settings}
#ifdef TONEMAP_IN_SHADER
#import bevy_core_pipeline::tonemapping::tone_mapping
#endif

struct Fragment {
    @builtin(position) clip: vec4<f32>,
    // In radii.
    @location(0) offset: vec2<f32>,
    @location(1) @interpolate(flat) light: vec3<f32>,
}

@vertex
fn vertex(@builtin(instance_index) index: u32, @location(0) corner: vec3<f32>) -> Fragment {
    let particle = read_particle(index);
    let centre = view.clip_from_world * (settings.world_from_local * vec4(particle.position, 1.0));
    let pixel = 2.0 * centre.w / abs(view.clip_from_view[1].y * view.viewport.w);
    // A spot that could fall between pixels dims instead of shrinking, so that it does not flicker.
    let wanted = particle.radius * settings.scale;
    let radius = max(wanted, 1.75 * pixel);
    let share = wanted / radius;
    let clip = centre + view.clip_from_view * vec4(corner.xy * radius, 0.0, 0.0);
    let light = particle.color.rgb * particle.color.a * share * share;
    return Fragment(select(NOWHERE, clip, particle.is_drawn), corner.xy, light);
}

@fragment
fn fragment(in: Fragment) -> @location(0) vec4<f32> {
    let fall = saturate(1.0 - dot(in.offset, in.offset));
    var light = in.light;
#ifdef TONEMAP_IN_SHADER
    light = tone_mapping(vec4(light, 1.0), view.color_grading).rgb;
#endif
    return vec4(light * fall * fall * fall, 0.0);
}
