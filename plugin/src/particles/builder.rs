//! Choosing what particles look like.

use std::marker::PhantomData;
use std::ops::Range;

use bevy::prelude::*;
use bevy::render::storage::ShaderBuffer;
use eddy_runtime::{Element, Share};

use super::draw::Look;
use super::{Particles, Shape};
use crate::member::locate;
use crate::{ColorMap, ColorMember, Compute, PositionMember, ValueMember};

/// [`Particles`] of elements `T`, still without a shape. The method that chooses one reports any bad input.
///
/// A member is chosen by a closure that borrows it, such as `|p| &p.velocity.y`, or `|p| p` for the whole
/// element. A particle is not drawn if a chosen member is NaN or infinite, or its radius is not positive.
#[must_use = "choose a shape to get the component"]
pub struct ParticlesBuilder<T> {
    /// The elements, or else the first error.
    source: Result<Handle<ShaderBuffer>>,
    look: Look,
    map: Option<ColorMap>,
    element: PhantomData<fn(T)>,
}

impl Particles {
    /// Starts white particles of radius 1, one for each element of a `List`, or of a dense field of any rank.
    ///
    /// ```no_run
    /// # use bevy::prelude::*;
    /// # use bevy_eddy::prelude::*;
    /// #[derive(Element, Clone, Copy)]
    /// struct Grain {
    ///     position: Vec3,
    ///     velocity: Vec3,
    /// }
    ///
    /// fn show(commands: &mut Commands, compute: &Compute, sand: &List<Grain>) -> Result {
    ///     let grains = Particles::of(compute, sand, |grain| &grain.position)
    ///         .radius(0.02)
    ///         .color_map(|grain| &grain.velocity, ColorMap::fire(), 0.0..5.0);
    ///     # #[cfg(feature = "3d")]
    ///     commands.spawn(grains.spheres()?);
    ///     Ok(())
    /// }
    /// ```
    pub fn of<T: Element, M: PositionMember>(
        compute: &Compute,
        elements: &impl Share<Element = T>,
        position: impl Fn(&T) -> &M,
    ) -> ParticlesBuilder<T> {
        let look = Look { color: Vec4::ONE, radius: 1.0, softness: 0.5, roughness: 0.5, ..default() };
        let builder = ParticlesBuilder { source: compute.draw(elements), look, map: None, element: PhantomData };
        builder.set(|look| &mut look.position_member, locate("position", position))
    }
}

impl<T: Element> ParticlesBuilder<T> {
    /// Sets the radius, in the entity's space. For a mesh it is the scale.
    pub fn radius(self, radius: f32) -> Self {
        let fault = || format!("the radius of particles must be finite and not negative, but is {radius}");
        self.set(|look| &mut look.radius, (radius.is_finite() && radius >= 0.0).then_some(radius).ok_or_else(fault))
    }

    /// Multiplies the radius by a member.
    pub fn radius_from(self, member: impl Fn(&T) -> &f32) -> Self {
        self.set(|look| &mut look.radius_member, locate("radius", member))
    }

    /// Sets the colour. Discs and glows use its alpha, and it can be brighter than white.
    pub fn color(self, color: impl Into<Color>) -> Self {
        let color = color.into().to_linear().to_vec4();
        let fault = || format!("the colour of particles must be finite, but is {color}");
        self.set(|look| &mut look.color, color.is_finite().then_some(color).ok_or_else(fault))
    }

    /// Multiplies the colour by a member.
    pub fn color_from<M: ColorMember>(self, member: impl Fn(&T) -> &M) -> Self {
        self.set(|look| &mut look.color_member, locate("color", member))
    }

    /// Multiplies the colour by `map`'s for a number, or for a vector's length. `range` spans the map,
    /// and values beyond it take the colour of the nearer end.
    pub fn color_map<M: ValueMember>(self, member: impl Fn(&T) -> &M, map: ColorMap, range: Range<f32>) -> Self {
        Self { map: Some(map), ..self }
            .set(|look| &mut look.mapped_member, locate("value", member))
            .set(|look| &mut look.range, ColorMap::ends(range))
    }

    fn set<V>(mut self, part: impl Fn(&mut Look) -> &mut V, value: Result<V, String>) -> Self {
        match value {
            Ok(value) => *part(&mut self.look) = value,
            Err(error) => self.source = self.source.and_then(|_| Err(error.into())),
        }
        self
    }

    fn shaped(self, shape: Shape) -> Result<Particles> {
        Ok(Particles { elements: self.source?, look: self.look, map: self.map, shape })
    }
}

#[cfg(feature = "2d")]
impl<T: Element> ParticlesBuilder<T> {
    /// Sets the share of a disc's radius over which it fades out, from 0 to 1. The default is 0.5.
    pub fn softness(self, softness: f32) -> Self {
        self.set(|look| &mut look.softness, share("softness", softness))
    }

    /// Discs for a `Camera2d`. Later elements cover earlier ones.
    pub fn discs(self) -> Result<Particles> {
        self.shaped(Shape::Disc)
    }
}

#[cfg(feature = "3d")]
impl<T: Element> ParticlesBuilder<T> {
    /// Sets what `StandardMaterial::perceptual_roughness` does, for spheres and meshes. The default is 0.5.
    pub fn roughness(self, roughness: f32) -> Self {
        self.set(|look| &mut look.roughness, share("roughness", roughness))
    }

    /// Sets what `StandardMaterial::metallic` does, for spheres and meshes. The default is 0.
    pub fn metallic(self, metallic: f32) -> Self {
        self.set(|look| &mut look.metallic, share("metallic share", metallic))
    }

    /// Turns each mesh by a member of length 1. It replaces [`Self::facing`].
    pub fn rotation_from(self, member: impl Fn(&T) -> &Quat) -> Self {
        self.set(|look| &mut look.turn_member, locate("rotation", member))
    }

    /// Points each mesh along a member, as `Transform::looking_to` does with `Vec3::Y` for up.
    /// It replaces [`Self::rotation_from`].
    pub fn facing(self, member: impl Fn(&T) -> &Vec3) -> Self {
        self.set(|look| &mut look.turn_member, locate("direction", member))
    }

    /// Lit, opaque spheres for a `Camera3d`, which cast and take shadows. Each costs two triangles.
    pub fn spheres(self) -> Result<Particles> {
        self.shaped(Shape::Sphere)
    }

    /// Lit, opaque copies of a mesh for a `Camera3d`, which cast and take shadows. Its vertex colours apply.
    ///
    /// The mesh may still be loading. If it has no normals, an error goes to Bevy's error handler.
    pub fn meshes(self, mesh: Handle<Mesh>) -> Result<Particles> {
        self.shaped(Shape::Mesh(mesh))
    }

    /// Spots of light for a `Camera3d`, which add up. Each has its colour at its centre, and fades out
    /// towards its radius. Lights and shadows do not concern them.
    pub fn glow(self) -> Result<Particles> {
        self.shaped(Shape::Glow)
    }
}

fn share(name: &str, value: f32) -> Result<f32, String> {
    let fault = || format!("the {name} of particles must be from 0 to 1, but is {value}");
    (0.0..=1.0).contains(&value).then_some(value).ok_or_else(fault)
}
