//! Painting a flat volume's particles into a picture, in kernels.

use std::ops::{Add, Mul};

use bevy::prelude::*;
use bevy_eddy::Error;
use bevy_eddy::prelude::*;

use crate::FluidKind;
use crate::solver::plane::SHARE;
use crate::solver::{Carrier, Extent, Medium};

/// A cell is this many texels wide, unless that would make a picture too large.
const FINEST: f32 = 2.0;
const MOST_TEXELS: f32 = (1 << 20) as f32;
const LONGEST_SIDE: f32 = 2048.0;

/// Each member but the last is weighted by the cover.
#[derive(Element, Clone, Copy, Default)]
pub(super) struct Texel {
    pub color: Vec4,
    /// The cover, which is 1 in the body of the fluid; the gloss; the foam; and the light that gets this deep.
    pub form: Vec4,
}

#[func]
impl Add for Texel {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { color: self.color + other.color, form: self.form + other.form }
    }
}

#[func]
impl Mul<f32> for Texel {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self { color: self.color * factor, form: self.form * factor }
    }
}

#[derive(Component, KernelArg)]
pub(super) struct Picture {
    pub texels: Field2<Texel>,
    spare: Field2<Texel>,
}

impl Picture {
    pub fn new(device: &Device, extent: Extent) -> Result<Self, Error> {
        let cells = extent.cells().xy().as_vec2();
        let scale = FINEST.min((MOST_TEXELS / cells.element_product()).sqrt()).min(LONGEST_SIDE / cells.max_element());
        let shape = (cells * scale).round().as_ivec2().max(IVec2::ONE);
        Ok(Self { texels: Field2::zeros(device, shape)?, spare: Field2::zeros(device, shape)? })
    }
}

#[kernel(lazy)]
pub(super) fn paint<P: Carrier, G: Medium>(picture: &mut Picture, particles: &List<P>, medium: &G, extent: Extent) {
    let Picture { texels, spare } = picture;
    let (last, half) = (texels.shape() - 1, extent.half.xy());
    let in_unit = texels.shape().as_vec2() / (2.0 * half);
    texels.deactivate_all();
    for i in par(&particles) {
        let p = &particles[i].parcel();
        // A particle with few around it counts for more, which keeps drops in sight and the surface even.
        let cover = SHARE * (in_unit * extent.cell).element_product() / p.crowd.max(0.2);
        let gloss = f32::from(matches!(p.matter.kind, FluidKind::Liquid | FluidKind::Jelly));
        let at = ((p.position.xy() + half) * in_unit - 0.5).max(Vec2::ZERO);
        for texel in ndrange(at.as_ivec2(), at.as_ivec2() + 2) {
            let weight = cover * (1.0 - (at - texel.as_vec2()).abs()).element_product();
            let texel = &mut texels[texel.min(last)];
            texel.color += weight * p.matter.color;
            texel.form += weight * vec4(1.0, gloss, p.foam(extent), 0.0);
        }
    }
    for texel in par(&texels) {
        spare[texel] = blurred(texels, texel, IVec2::X);
    }
    for texel in par(&texels) {
        let (sharp, mut soft) = (texels[texel], blurred(spare, texel, IVec2::Y));
        // What has no gloss keeps some of its grain.
        let grain = (1.0 - soft.form.y / soft.form.x.max(1e-6)) * sharp.form.x.min(0.7);
        soft.color = soft.color.lerp(sharp.color * (soft.form.x / sharp.form.x.max(1e-6)), grain);
        // Where a collider takes some of the room, the fluid reaches to it.
        let is_edge = soft.form.x > 0.0 && soft.form.x < 1.0;
        let room =
            if is_edge { medium.room(((texel.as_vec2() + 0.5) / in_unit - half).extend(0.0), extent) } else { 1.0 };
        texels[texel] = soft * room.max(soft.form.x).clamp(0.3, 1.0).recip();
    }
    let fading = 5.0 / texels.shape().y.min(200) as f32;
    for x in par(0..texels.shape().x) {
        let mut light = 1.0;
        for y in (0..texels.shape().y).rev() {
            let cover = texels[[x, y]].form.x.min(1.0);
            light += 2.0 * fading * (1.0 - cover) * (1.0 - light) - fading * cover * light;
            texels[[x, y]].form.w = light;
        }
    }
}

#[func]
fn blurred(texels: &Field2<Texel>, middle: IVec2, axis: IVec2) -> Texel {
    let mut sum = Texel::default();
    for (step, weight) in [0.036, 0.113, 0.216, 0.27, 0.216, 0.113, 0.036].iter().enumerate() {
        sum = sum + texels[(middle + axis * (step as i32 - 3)).clamp(IVec2::ZERO, texels.shape() - 1)] * *weight;
    }
    sum
}
