// Finds an element's words in a field of any dense layout.

#define_import_path bevy_eddy::placement

// The last 20 words of a field's buffer. The axes that the field lacks have the extent 1.
struct Placement {
    shape: vec3<u32>,
    count: u32,
    origin: vec3<i32>,
    tile: u32,
    between: vec3<u32>,
    block: u32,
    inside: vec3<u32>,
    // The distance from one word of an element to its next word.
    stride: u32,
    element_words: u32,
}

// The index of the first word of the element at these offsets from the origin. It counts short words if the field has those.
fn first_word(p: Placement, offsets: vec3<u32>) -> u32 {
    let steps = (offsets >> vec3(p.tile)) * p.between + (offsets & vec3((1u << p.tile) - 1u)) * p.inside;
    let position = steps.x + steps.y + steps.z;
    let whole = (position >> p.block) << p.block;
    return whole * p.element_words + position - whole;
}

// The offsets of the element that `to_vec` has at `n`.
fn nth_offsets(p: Placement, n: u32) -> vec3<u32> {
    return vec3(n / p.shape.z / p.shape.y, n / p.shape.z % p.shape.y, n % p.shape.z);
}

// Where a word is in the texture that holds a field on a device with no storage buffers.
fn texel_of(word: u32) -> vec2<u32> {
    return vec2(word % 2048u, word / 2048u);
}
