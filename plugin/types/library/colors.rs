// `LinearRgba`.

impl LinearRgba {
    fn new(red: f32, green: f32, blue: f32, alpha: f32) -> Self { Self { red, green, blue, alpha } }
    fn rgb(red: f32, green: f32, blue: f32) -> Self { Self::new(red, green, blue, 1.0) }
    fn as_u32(&self) -> u32 {
        let [red, green, blue, alpha] = self.to_u8_array().map(|byte| byte as u32);
        alpha << 24 | blue << 16 | green << 8 | red
    }

    fn neg(self) -> Self { Self::from_vec4(-self.to_vec4()) }
    fn add(self, other: Self) -> Self { Self::from_vec4(self.to_vec4() + other.to_vec4()) }
    fn sub(self, other: Self) -> Self { Self::from_vec4(self.to_vec4() - other.to_vec4()) }
    fn mul(self, factor: f32) -> Self { Self::from_vec4(self.to_vec4() * factor) }
    fn div(self, divisor: f32) -> Self { Self::from_vec4(self.to_vec4() / divisor) }
    fn mul_assign(&mut self, factor: f32) { *self = *self * factor; }
    fn div_assign(&mut self, divisor: f32) { *self = *self / divisor; }
    fn sub_assign(&mut self, other: Self) { *self += -other; }

    // Each channel has a `+=` of its own, which makes a sum of colours atomic in a `par` loop.
    fn add_assign(&mut self, other: Self) {
        self.red += other.red;
        self.green += other.green;
        self.blue += other.blue;
        self.alpha += other.alpha;
    }
}

impl f32 { fn mul(self, color: LinearRgba) -> LinearRgba { color * self } }

#[each(channel with_channel: red with_red, green with_green, blue with_blue)]
impl LinearRgba { fn with_channel(self, value: f32) -> Self { Self { channel: value, ..self } } }

impl Alpha for LinearRgba {
    fn alpha(&self) -> f32 { self.alpha }
    fn with_alpha(&self, alpha: f32) -> Self { Self { alpha, ..*self } }
    fn set_alpha(&mut self, alpha: f32) { self.alpha = alpha; }
    fn is_fully_opaque(&self) -> bool { self.alpha >= 1.0 }
    fn is_fully_transparent(&self) -> bool { self.alpha <= 0.0 }
}

impl Mix for LinearRgba {
    fn mix(&self, other: &Self, share: f32) -> Self { weighted(*self, *other, share) }
    fn mix_assign(&mut self, other: Self, share: f32) { *self = weighted(*self, other, share); }
}

impl VectorSpace for LinearRgba {
    fn lerp(self, other: Self, share: f32) -> Self { weighted(self, other, share) }
}

impl Gray for LinearRgba {
    fn gray(lightness: f32) -> Self { weighted(Self::rgb(0.0, 0.0, 0.0), Self::rgb(1.0, 1.0, 1.0), lightness) }
}

impl Luminance for LinearRgba {
    fn luminance(&self) -> f32 { self.to_vec3().dot(vec3(0.2126, 0.7152, 0.0722)) }
    fn with_luminance(&self, wanted: f32) -> Self {
        let scaled = self.to_vec3() * (wanted / self.luminance());
        Self::new(scaled.x.clamp(0.0, 1.0), scaled.y.clamp(0.0, 1.0), scaled.z.clamp(0.0, 1.0), self.alpha)
    }
    fn darker(&self, amount: f32) -> Self { self.lighter(-amount) }

    // Mixes in as much white or black as gives the new luminance.
    fn lighter(&self, amount: f32) -> Self {
        let now = self.luminance();
        let wanted = (now + amount).clamp(0.0, 1.0);
        let end = f32::from(wanted > now);
        let mixed = weighted(*self, Self::new(end, end, end, self.alpha), (wanted - now) / (end - now));
        if wanted > now || wanted < now { mixed } else { *self }
    }
}

impl EuclideanDistance for LinearRgba {
    fn distance_squared(&self, other: &Self) -> f32 { self.to_vec3().distance_squared(other.to_vec3()) }
    fn distance(&self, other: &Self) -> f32 { self.distance_squared(other).sqrt() }
}

impl ColorToComponents for LinearRgba {
    fn to_vec4(self) -> Vec4 { vec4(self.red, self.green, self.blue, self.alpha) }
    fn to_vec3(self) -> Vec3 { self.to_vec4().xyz() }
    fn to_f32_array(self) -> [f32; 4] { self.to_vec4().to_array() }
    fn to_f32_array_no_alpha(self) -> [f32; 3] { self.to_vec3().to_array() }
    fn from_vec4(channels: Vec4) -> Self { Self::new(channels.x, channels.y, channels.z, channels.w) }
    fn from_vec3(channels: Vec3) -> Self { Self::from_vec4(channels.extend(1.0)) }
    fn from_f32_array(channels: [f32; 4]) -> Self { Self::from_vec4(Vec4::from_array(channels)) }
    fn from_f32_array_no_alpha(channels: [f32; 3]) -> Self { Self::from_vec3(Vec3::from_array(channels)) }
}

fn as_byte(channel: f32) -> u8 { (channel.clamp(0.0, 1.0) * 255.0).round() as u8 }

impl ColorToPacked for LinearRgba {
    fn to_u8_array(self) -> [u8; 4] { self.to_f32_array().map(|channel| as_byte(channel)) }
    fn to_u8_array_no_alpha(self) -> [u8; 3] { self.to_f32_array_no_alpha().map(|channel| as_byte(channel)) }
    fn from_u8_array(bytes: [u8; 4]) -> Self { Self::from_f32_array(bytes.map(|byte| byte as f32 / 255.0)) }
    fn from_u8_array_no_alpha(bytes: [u8; 3]) -> Self { Self::from_u8_array([bytes[0], bytes[1], bytes[2], 255]) }
}
