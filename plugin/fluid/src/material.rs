//! What a fluid is made of.

use bevy::prelude::*;
use bevy_eddy::prelude::*;

use crate::check::{self, Checked};
use crate::finish::Finish;

/// How a [`FluidMaterial`] answers to being squeezed and sheared.
#[derive(Element, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FluidKind {
    /// It keeps its volume, and flows as its viscosity allows.
    #[default]
    Liquid,
    /// It springs back to its shape.
    Jelly,
    /// It packs and hardens under pressure, and breaks into lumps.
    Snow,
    /// It is grains, which rub against each other and take no tension.
    Sand,
}

/// Start from a constant, whose figures are in metres, kilograms and seconds, and change what should differ.
///
/// Any number of materials can share a [`Fluid`](crate::Fluid), since each particle carries its own.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FluidMaterial {
    /// Which law it follows.
    pub kind: FluidKind,
    /// The mass of a unit of volume, or in 2D of a unit of area.
    pub density: f32,
    /// The kinematic viscosity, in units² a second.
    pub viscosity: f32,
    /// The force along a unit of length of a liquid's surface. In a volume that has only liquids, it rounds drops.
    pub surface_tension: f32,
    /// Young's modulus. A liquid ignores it.
    pub stiffness: f32,
    /// For sand, the angle of internal friction in radians, which is about its steepest slope.
    pub friction_angle: f32,
    /// In 2D its alpha says how much it hides of what is behind it.
    pub color: Color,
    /// In 3D, white light takes on the [colour](Self::color) after one over this many units, by Beer's law.
    pub absorption: f32,
    /// In 3D, the share of the light that a unit of length scatters, which makes it cloudy. From 2 for a cell on it is opaque.
    pub scattering: f32,
    /// As `StandardMaterial::perceptual_roughness`. From about 0.8 on it looks grainy.
    pub roughness: f32,
    /// It gives off this many times its colour, as `StandardMaterial::emissive` does.
    pub glow: f32,
}

/// Poisson's ratio of all that is not liquid.
const POISSON: f32 = 0.25;
/// How many times stiffer snow can get.
pub(crate) const MOST_HARDENING: f32 = 3.0;

impl FluidMaterial {
    /// 1,000 kg/m³, 10⁻⁶ m²/s and 0.073 N/m.
    pub const WATER: Self = Self {
        kind: FluidKind::Liquid,
        density: 1000.0,
        viscosity: 1e-6,
        surface_tension: 0.073,
        stiffness: 0.0,
        friction_angle: 0.0,
        color: Color::srgba(0.1, 0.62, 0.9, 0.84),
        absorption: 0.65,
        scattering: 0.25,
        roughness: 0.06,
        glow: 0.0,
    };
    /// Clear and amber, with 1,400 kg/m³ and 0.05 m²/s. That is thicker than real honey, so that it creeps at a game's scale.
    pub const HONEY: Self = Self { density: 1400.0, viscosity: 0.05, ..Self::WATER }.looking(
        Color::srgba(0.95, 0.58, 0.06, 0.93),
        3.0,
        0.9,
        0.1,
    );
    /// White and opaque, and otherwise much like water.
    pub const MILK: Self = Self { density: 1030.0, viscosity: 2e-6, ..Self::WATER }.looking(
        Color::srgb(0.96, 0.95, 0.9),
        0.0,
        2000.0,
        0.25,
    );
    /// Opaque and glowing, with 2,600 kg/m³ and 0.4 m²/s.
    pub const LAVA: Self = Self { density: 2600.0, viscosity: 0.4, glow: 4.0, ..Self::WATER }.looking(
        Color::srgb(1.0, 0.3, 0.02),
        0.0,
        2000.0,
        0.6,
    );
    /// A thick liquid of 1,300 kg/m³ and 0.2 m²/s, which clings to what it flows over.
    pub const GOO: Self =
        Self { density: 1300.0, viscosity: 0.2, ..Self::WATER }.looking(Color::srgb(0.45, 0.85, 0.12), 3.0, 2.0, 0.15);
    /// 1,100 kg/m³ and 80 kPa.
    pub const JELLY: Self = Self { viscosity: 0.02, ..Self::solid(FluidKind::Jelly, 1100.0, 8e4) }.looking(
        Color::srgb(0.95, 0.16, 0.36),
        1.5,
        0.8,
        0.15,
    );
    /// 400 kg/m³ and 140 kPa.
    pub const SNOW: Self =
        Self::solid(FluidKind::Snow, 400.0, 1.4e5).looking(Color::srgb(0.93, 0.96, 1.0), 0.0, 2000.0, 0.9);
    /// 1,600 kg/m³, 1 MPa and 35°.
    pub const SAND: Self = Self { friction_angle: 35_f32.to_radians(), ..Self::solid(FluidKind::Sand, 1600.0, 1e6) }
        .looking(Color::srgb(0.9, 0.7, 0.38), 0.0, 2000.0, 1.0);

    const fn solid(kind: FluidKind, density: f32, stiffness: f32) -> Self {
        Self { kind, density, viscosity: 0.0, surface_tension: 0.0, stiffness, ..Self::WATER }
    }

    const fn looking(self, color: Color, absorption: f32, scattering: f32, roughness: f32) -> Self {
        Self { color, absorption, scattering, roughness, ..self }
    }

    /// The same material for a world in which a metre is this many units, such as pixels. The density stays.
    pub fn scaled(self, units_in_metre: f32) -> Self {
        let area = units_in_metre * units_in_metre;
        let surface_tension = self.surface_tension * area * units_in_metre;
        let (absorption, scattering) = (self.absorption / units_in_metre, self.scattering / units_in_metre);
        Self {
            viscosity: self.viscosity * area,
            surface_tension,
            stiffness: self.stiffness * area,
            absorption,
            scattering,
            ..self
        }
    }

    /// The same with another [`Self::density`].
    pub fn with_density(self, density: f32) -> Self {
        Self { density, ..self }
    }

    /// The same with another [`Self::viscosity`].
    pub fn with_viscosity(self, viscosity: f32) -> Self {
        Self { viscosity, ..self }
    }

    /// The same with another [`Self::surface_tension`].
    pub fn with_surface_tension(self, surface_tension: f32) -> Self {
        Self { surface_tension, ..self }
    }

    /// The same with another [`Self::stiffness`].
    pub fn with_stiffness(self, stiffness: f32) -> Self {
        Self { stiffness, ..self }
    }

    /// The same with another [`Self::color`].
    pub fn with_color(self, color: impl Into<Color>) -> Self {
        Self { color: color.into(), ..self }
    }

    /// The same with another [`Self::absorption`].
    pub fn with_absorption(self, absorption: f32) -> Self {
        Self { absorption, ..self }
    }

    /// The same with another [`Self::scattering`].
    pub fn with_scattering(self, scattering: f32) -> Self {
        Self { scattering, ..self }
    }

    /// The same with another [`Self::roughness`].
    pub fn with_roughness(self, roughness: f32) -> Self {
        Self { roughness, ..self }
    }

    /// The same with another [`Self::glow`].
    pub fn with_glow(self, glow: f32) -> Self {
        Self { glow, ..self }
    }

    pub(crate) fn finish(&self) -> Finish {
        Finish::new(self.absorption, self.scattering, self.roughness, self.glow)
    }

    pub(crate) fn matter(&self) -> Checked<Matter> {
        let Self { kind, density, viscosity, surface_tension, stiffness, friction_angle, color, .. } = *self;
        check::number("density", density, 1e-6..=1e6)?;
        check::number("viscosity", viscosity, check::NOT_NEGATIVE)?;
        check::number("surface tension", surface_tension, check::NOT_NEGATIVE)?;
        check::number("stiffness", stiffness, if kind == FluidKind::Liquid { 0.0..=1e15 } else { 1e-6..=1e15 })?;
        check::number("friction angle in radians", friction_angle, 0.0..=1.5)?;
        check::number("absorption", self.absorption, check::NOT_NEGATIVE)?;
        check::number("scattering", self.scattering, check::NOT_NEGATIVE)?;
        check::number("roughness", self.roughness, 0.0..=1.0)?;
        check::number("glow", self.glow, 0.0..=1e3)?;
        let color = color.to_linear().to_vec4();
        check::all("colour", color, &color.to_array(), -1.0..=1e4)?;
        let shear =
            if kind == FluidKind::Liquid { surface_tension } else { stiffness / (2.0 + 2.0 * POISSON) } / density;
        Ok(Matter { kind, density, viscosity, shear, friction: friction_angle.sin(), color, finish: self.finish() })
    }
}

/// A material, as a particle carries it.
#[derive(Element, Clone, Copy, Default)]
pub(crate) struct Matter {
    pub kind: FluidKind,
    pub density: f32,
    pub viscosity: f32,
    /// The shear modulus over the density. A liquid has none, and keeps its surface tension over its density here.
    pub shear: f32,
    /// The sine of the angle of friction.
    pub friction: f32,
    /// Linear.
    pub color: Vec4,
    pub finish: Finish,
}

/// Lamé's first parameter over the shear modulus.
pub(crate) const LAME: f32 = 2.0 * POISSON / (1.0 - 2.0 * POISSON);

#[func]
impl Matter {
    pub fn liquid(density: f32, viscosity: f32, tension: f32, color: Vec4, finish: Finish) -> Self {
        Self { kind: FluidKind::Liquid, density, viscosity, shear: tension, friction: 0.0, color, finish }
    }

    /// The surface tension over the density.
    pub fn tension(&self) -> f32 {
        if self.kind == FluidKind::Liquid { self.shear } else { 0.0 }
    }

    /// The speed of its fastest elastic wave. Only a liquid's is zero.
    pub fn wave_speed(&self) -> f32 {
        let hardening = if self.kind == FluidKind::Snow { MOST_HARDENING } else { 1.0 };
        if self.kind == FluidKind::Liquid { 0.0 } else { (self.shear * (2.0 + LAME) * hardening).sqrt() }
    }
}
