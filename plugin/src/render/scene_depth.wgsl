// Keeps the depths of each pixel's nearest and farthest samples.

#ifdef MULTISAMPLED
@group(0) @binding(0) var depths: texture_multisampled_2d<f32>;
#else
@group(0) @binding(0) var depths: texture_2d<f32>;
#endif

@fragment
fn fragment(@builtin(position) pixel: vec4<f32>) -> @location(0) vec2<u32> {
    var range = textureLoad(depths, vec2<i32>(pixel.xy), 0).xx;
#ifdef MULTISAMPLED
    for (var i = 1; i < i32(textureNumSamples(depths)); i++) {
        let depth = textureLoad(depths, vec2<i32>(pixel.xy), i).x;
        range = vec2(max(range.x, depth), min(range.y, depth));
    }
#endif
    return bitcast<vec2<u32>>(range);
}
