// Shades the opaque materials of a 3D volume. The roughest look grainy, and those that glow have a darker crust.

#import bevy_pbr::{forward_io::VertexOutput, mesh_functions, pbr_fragment, pbr_functions, pbr_types}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> cell: vec4<f32>;

// Three numbers from -1/2 to 1/2, which depend on nothing but a point of the lattice.
fn hash(point: vec3<f32>) -> vec3<f32> {
    var bits = bitcast<vec3<u32>>(vec3<i32>(floor(point))) * 1664525u + 1013904223u;
    bits += bits.yzx * bits.zxy;
    bits ^= bits >> vec3(16u);
    bits += bits.yzx * bits.zxy;
    return vec3<f32>(bits >> vec3(8u)) / 16777216.0 - 0.5;
}

fn noise(point: vec3<f32>) -> vec3<f32> {
    let share = smoothstep(vec3(0.0), vec3(1.0), fract(point));
    var sum = vec3(0.0);
    for (var corner = 0u; corner < 8u; corner++) {
        let offset = vec3<f32>((vec3(corner) >> vec3(0u, 1u, 2u)) & vec3(1u));
        let weights = mix(1.0 - share, share, offset);
        sum += weights.x * weights.y * weights.z * hash(point + offset);
    }
    return sum;
}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool) -> @location(0) vec4<f32> {
    var pbr = pbr_fragment::pbr_input_from_vertex_output(in, is_front, false);
    let place = (mesh_functions::get_local_from_world(in.instance_index) * in.world_position).xyz / cell.x + 0.37;
    let pixel = length(fwidth(place));
    let roughness = saturate(in.uv.x);
    let glow = max(in.uv.y, 0.0);
    var color = max(in.color.rgb, vec3(0.0));

    let graininess = smoothstep(0.75, 0.9, roughness);
    if graininess > 0.0 {
        // Grains that are smaller than a pixel even out. Pale ones differ less from each other.
        let grain = hash(9.0 * place) * min(1.0, 0.16 / pixel) + 0.5 * noise(2.5 * place);
        pbr.N = normalize(pbr.N + 0.5 * graininess * grain);
        color *= 1.0 + graininess * grain.x * mix(0.8, 0.1, saturate(color.b));
    }
    if glow > 0.0 {
        let lumps = noise(0.45 * place) + 0.5 * noise(1.2 * place);
        let heat = mix(0.04, 1.0, pow(saturate(1.0 - 2.2 * abs(lumps.x)), 3.0)) * (0.4 + 0.6 * saturate(dot(pbr.N, pbr.V)));
        // The hottest places tend from the colour towards yellow and white.
        pbr.material.emissive = vec4(glow * heat * mix(color, pow(color + 1e-6, vec3(1.0, 0.3, 0.7)), heat * heat), 0.0);
        color /= 1.0 + 2.0 * glow;
    }
    pbr.material.base_color = vec4(color, 1.0);
    pbr.material.perceptual_roughness = roughness;
    pbr.material.reflectance = vec3(mix(0.45, 0.15, graininess));
    pbr.material.flags |= pbr_types::STANDARD_MATERIAL_FLAGS_FOG_ENABLED_BIT;
    return pbr_functions::main_pass_post_lighting_processing(pbr, pbr_functions::apply_pbr_lighting(pbr));
}
