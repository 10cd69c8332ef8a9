//! A campfire at night: a volume of flame, textured smoke, and sparks with trails. Lengths are in metres.

mod common;

use std::f32::consts::TAU;

use bevy::asset::RenderAssetUsages;
use bevy::camera::{Hdr, ShadowLodOrigin};
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::post_process::bloom::Bloom;
use bevy::prelude::*;
use bevy::render::render_resource::{Extent3d, TextureDimension, TextureFormat};
use bevy_eddy::prelude::*;
use clap::Parser;

/// The box that the flames are in.
const HEARTH: Vec3 = vec3(1.0, 1.5, 1.0);

/// The air that a fire draws in and drives upwards, with eddies that rise in it.
#[func]
fn draught(at: Vec3, time: f32) -> Vec3 {
    let eddies = (at * 3.5 - 6.0 * time * Vec3::Y).curl_noise() + 0.6 * (at * 9.0 - 13.0 * time * Vec3::Y).curl_noise();
    vec3(-1.3 * at.x, 0.9 + 1.3 * at.y, -1.3 * at.z) + (0.12 + 0.45 * at.y) * eddies
}

#[derive(Element, Clone, Copy)]
struct Air {
    heat: f32,
    soot: f32,
}

#[derive(Component, KernelArg)]
struct Flames {
    air: Field3<Air>,
    heat: Field3<Vec2>,
}

/// The draught carries heat up from the embers. It cools, and leaves soot.
#[kernel]
fn burn(flames: &mut Flames, time: f32, dt: f32) {
    let Flames { air, heat } = flames;
    let cell = HEARTH.y / air.shape().y as f32;
    for index in par(&air) {
        heat[index] = vec2(air[index].heat, air[index].soot);
    }
    for index in par(&air) {
        let at = (index.as_vec3() + 0.5) * cell - 0.5 * HEARTH.with_y(0.0);
        let carried = heat.sample(index.as_vec3() - draught(at, time) * (dt / cell));
        let embers = (1.0 - ((at - 0.1 * Vec3::Y) / vec3(0.3, 0.12, 0.3)).length_squared()).max(0.0).sqrt();
        let fuel = (embers * (1.0 + 1.3 * (11.0 * at - 2.5 * time * Vec3::Y).gradient_noise())).min(1.15);
        let inside = (6.0
            * (0.5 * HEARTH - (at - 0.5 * HEARTH.y * Vec3::Y).abs()).with_y(HEARTH.y - at.y).min_element())
        .min(1.0);
        let soot = (carried.y + dt * (3.0 * carried.x.min(0.3) - 2.0 * carried.y)) * inside;
        air[index] = Air { heat: (carried.x - 1.05 * dt).max(fuel), soot };
    }
}

#[derive(Element, Clone, Copy)]
struct Spark {
    position: Vec3,
    velocity: Vec3,
    trail: Trail<9>,
}

#[func]
impl ShortLived for Spark {
    fn born(origin: Vec3) -> Self {
        let position = origin + 0.4 * (random::<Vec3>() - 0.5);
        Self { position, velocity: 1.6 * (random::<Vec3>() - vec3(0.5, -0.4, 0.5)), trail: Trail::at(position) }
    }

    fn step(&mut self, dt: f32) {
        self.trail.extend(self.position);
        let wind = vec3(0.3, 1.1, 0.0) + 2.2 * (3.0 * self.position).curl_noise();
        self.velocity += (wind - self.velocity) * (1.8 * dt);
        self.position += self.velocity * dt;
    }
}

#[derive(Element, Clone, Copy)]
struct Puff {
    position: Vec3,
    velocity: Vec3,
    angle: f32,
    spin: f32,
}

#[func]
impl ShortLived for Puff {
    fn born(origin: Vec3) -> Self {
        let (position, velocity) =
            (origin + 0.2 * (random::<Vec3>() - 0.5), 0.35 * random::<Vec3>() + vec3(-0.15, 0.7, -0.2));
        Self { position, velocity, angle: TAU * random::<f32>(), spin: 1.4 * random::<f32>() - 0.7 }
    }

    fn step(&mut self, dt: f32) {
        self.velocity += (vec3(0.5, 0.3, -0.2) + 0.25 * self.position.curl_noise() - self.velocity) * (0.8 * dt);
        self.position += self.velocity * dt;
        self.angle += self.spin * dt;
    }
}

/// A flipbook of 8 × 8 frames, in which a cloud billows and frays.
fn billows() -> Image {
    const SIDE: u32 = 64;
    let texel = |number: u32| {
        let at = uvec2(number % (8 * SIDE), number / (8 * SIDE));
        let (age, offset) =
            ((at / SIDE).dot(uvec2(1, 8)) as f32 / 64.0, ((at % SIDE).as_vec2() + 0.5) / (SIDE / 2) as f32 - 1.0);
        let lumps: f32 =
            [1.7, 3.6, 7.4].map(|scale| (scale * offset.extend(0.7 * age)).gradient_noise() * 1.5 / scale).iter().sum();
        let cover =
            ((1.0 - offset.length_squared()).max(0.0).powi(2) * (0.75 - 0.35 * age + 1.5 * lumps)).clamp(0.0, 1.0);
        Vec3::splat((0.8 + 0.4 * lumps).min(1.0)).extend(cover).to_array().map(|part| (255.0 * part) as u8)
    };
    let size = Extent3d { width: 8 * SIDE, height: 8 * SIDE, depth_or_array_layers: 1 };
    let data = (0..size.width * size.height).flat_map(texel).collect();
    Image::new(size, TextureDimension::D2, data, TextureFormat::Rgba8UnormSrgb, RenderAssetUsages::default())
}

fn kindle(
    mut commands: Commands,
    compute: Res<Compute>,
    options: Res<Options>,
    mut images: ResMut<Assets<Image>>,
) -> Result {
    let shape = (HEARTH / HEARTH.y * options.cells as f32).round().as_ivec3();
    let flames = Flames { air: Field3::zeros(&compute, shape)?, heat: Field3::zeros(&compute, shape)? };
    let colors = ColorMap::new(
        [(0.5, 0.02, 0.0), (1.0, 0.12, 0.005), (1.0, 0.3, 0.02), (1.0, 0.55, 0.12)]
            .map(|(r, g, b)| Color::linear_rgb(r, g, b)),
    )?;
    let volume =
        FieldVolume::of(&compute, &flames.air, HEARTH).smoke(|air| &air.soot, 9.0).color(Color::srgb(0.2, 0.2, 0.2));
    let volume = volume.flame(|air| &air.heat, colors, 0.1..1.0, 34.0).build()?;
    commands.spawn((flames, volume, Transform::from_xyz(0.0, HEARTH.y / 2.0, 0.0)));

    let cooling = ColorMap::new([
        Color::linear_rgb(14.0, 6.0, 1.2),
        Color::linear_rgb(7.0, 1.3, 0.1),
        Color::linear_rgba(1.5, 0.1, 0.0, 0.0),
    ])?;
    let sparks = Effect::<Spark>::stream(&compute, 30.0, 2.0)?;
    let look = sparks
        .draw(&compute, |spark| &spark.position)
        .radius(0.005)
        .trail(|spark| &spark.trail)
        .color_over_life(cooling);
    commands.spawn((sparks, look.glow()?, Transform::from_xyz(0.0, 0.4, 0.0)));

    let thinning = ColorMap::with_stops(
        [(0.0, 0.0), (0.2, 0.4), (1.0, 0.0)].map(|(life, alpha)| (life, Color::srgba(0.5, 0.53, 0.56, alpha))),
    )?;
    let smoke = Effect::<Puff>::stream(&compute, 14.0, 4.0)?;
    let look = smoke
        .draw(&compute, |puff| &puff.position)
        .texture(images.add(billows()))
        .flipbook(8, 8)
        .angle_from(|puff| &puff.angle);
    let look = look.radius_over_life([0.2, 0.45, 0.65, 0.85]).color_over_life(thinning).lit();
    commands.spawn((smoke, look.billboards()?, Transform::from_xyz(0.0, 0.85, -0.1)));
    Ok(())
}

fn pitch_camp(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) -> Result {
    let mut matt = |color: Color, glow: LinearRgba| {
        MeshMaterial3d(materials.add(StandardMaterial {
            perceptual_roughness: 0.95,
            reflectance: 0.1,
            emissive: glow,
            ..color.into()
        }))
    };
    // Noise makes lumps of the plain shapes.
    let mut rough = |mut mesh: Mesh, size: f32, depth: f32| {
        let places = mesh
            .attribute(Mesh::ATTRIBUTE_POSITION)
            .and_then(|it| it.as_float3())
            .unwrap_or_default()
            .iter()
            .map(|&it| Vec3::from(it));
        let shift =
            |at: Vec3| depth * Vec3::from_array([0.3, 7.7, 15.1].map(|axis| (at / size + axis).gradient_noise()));
        let places = Vec::from_iter(places.map(|at| at + shift(at)));
        mesh.insert_attribute(Mesh::ATTRIBUTE_POSITION, places);
        Mesh3d(meshes.add(mesh.with_duplicated_vertices().with_computed_flat_normals()))
    };
    let ground = Plane3d::new(Vec3::Y, Vec2::splat(12.0)).mesh().subdivisions(70).build();
    commands.spawn((rough(ground, 0.55, 0.06), matt(Color::srgb(0.42, 0.4, 0.3), LinearRgba::BLACK)));
    let (stone, grey) =
        (rough(Sphere::new(0.13).mesh().ico(1)?, 0.12, 0.05), matt(Color::srgb(0.45, 0.44, 0.43), LinearRgba::BLACK));
    let (coal, red) = (stone.clone(), matt(Color::BLACK, LinearRgba::rgb(1.6, 0.16, 0.01)));
    let (log, bark) = (
        rough(Cylinder::new(0.05, 0.75).mesh().resolution(7).segments(5).build(), 0.12, 0.018),
        matt(Color::srgb(0.24, 0.16, 0.11), LinearRgba::BLACK),
    );
    let (fir, green) = (
        rough(Cone::new(0.8, 1.5).mesh().resolution(9).build(), 0.4, 0.12),
        matt(Color::srgb(0.2, 0.4, 0.32), LinearRgba::BLACK),
    );
    for number in 0..15 {
        let (turn, luck) = (Quat::from_rotation_y(number as f32 * TAU / 15.0), (number as f32 * 0.618).fract());
        let tumbled = |radius: f32, size: f32| {
            Transform::from_translation(turn * vec3(radius, 0.03, 0.0))
                .with_rotation(Quat::from_scaled_axis(luck * vec3(9.0, 5.0, 3.0)))
                .with_scale(Vec3::splat(size))
        };
        commands.spawn((stone.clone(), grey.clone(), tumbled(0.62, 0.8 + 0.4 * luck)));
        commands.spawn((coal.clone(), red.clone(), tumbled(0.08 + 0.25 * luck, 0.3)));
        if number % 3 == 0 {
            commands.spawn((
                log.clone(),
                bark.clone(),
                Transform::from_translation(turn * vec3(0.2, 0.2, 0.05))
                    .with_rotation(turn * Quat::from_rotation_z(0.85 + 0.2 * luck)),
            ));
        }
        for (height, size) in [(0.9, 1.0), (1.6, 0.8), (2.2, 0.6)] {
            commands.spawn((
                fir.clone(),
                green.clone(),
                Transform::from_translation(turn * vec3(5.0 + 3.0 * luck, height, 0.0)).with_scale(Vec3::splat(size)),
            ));
        }
    }
    commands.spawn((
        log,
        bark,
        Transform::from_xyz(-1.7, 0.15, -0.7)
            .with_rotation(Quat::from_euler(EulerRot::YZX, 0.9, 1.57, 0.0))
            .with_scale(vec3(3.4, 2.0, 3.4)),
    ));

    let fire = PointLight { color: Color::srgb(1.0, 0.6, 0.28), radius: 0.25, shadow_maps_enabled: true, ..default() };
    commands.spawn((fire, Transform::from_xyz(0.0, 0.62, 0.0)));
    let moon = DirectionalLight { color: Color::srgb(0.55, 0.68, 1.0), illuminance: 1100.0, ..default() };
    commands.spawn((moon, Transform::from_xyz(-3.0, 4.0, -1.0).looking_at(Vec3::ZERO, Vec3::Y)));
    let night = Color::srgb(0.11, 0.15, 0.27);
    commands.spawn((
        (Camera3d::default(), Hdr, Bloom::NATURAL, Tonemapping::AcesFitted, ShadowLodOrigin),
        DistanceFog { color: night, falloff: FogFalloff::Linear { start: 4.0, end: 14.0 }, ..default() },
        Transform::from_xyz(0.0, 1.25, 3.1).looking_at(vec3(0.1, 0.95, 0.0), Vec3::Y),
    ));
    commands.insert_resource(ClearColor(night));
    commands.insert_resource(GlobalAmbientLight { color: Color::srgb(0.5, 0.62, 1.0), brightness: 130.0, ..default() });
    Ok(())
}

fn tend(mut flames: Single<&mut Flames>, mut light: Single<&mut PointLight>, time: Res<Time>) {
    burn(&mut flames, time.elapsed_secs(), time.delta_secs());
    light.intensity = 110_000.0 * (1.0 + 0.3 * Vec2::splat(6.0 * time.elapsed_secs()).gradient_noise());
}

/// A campfire, with flames, smoke and sparks.
#[derive(Parser, Resource)]
struct Options {
    /// The cells of the flames, from the ground to their top
    #[arg(long, value_name = "N", default_value_t = 84, value_parser = clap::value_parser!(u32).range(6..=300))]
    cells: u32,

    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> AppExit {
    let options = Options::parse();
    let mut app = common::app("a campfire", options.flags.clone());
    app.insert_resource(common::Caption("a campfire".into())).insert_resource(options);
    app.add_systems(Startup, (kindle, pitch_camp)).add_systems(FixedUpdate, tend);
    common::run(app)
}
