//! An app that draws on 64 × 64 pixels.

use std::sync::mpsc::{Receiver, channel};

use bevy::app::PluginGroupBuilder;
use bevy::core_pipeline::tonemapping::{DebandDither, Tonemapping};
use bevy::image::ImageSampler;
use bevy::render::renderer::RenderInstance;
use bevy::render::settings::WgpuSettings;
use bevy::render::{Render, RenderApp, RenderSystems};
use bevy_eddy::ParticlesBuilder;

use super::*;

pub const BLACK: [u8; 3] = [0; 3];
pub const RED: [u8; 3] = [255, 0, 0];
pub const GREEN: [u8; 3] = [0, 255, 0];
pub const BLUE: [u8; 3] = [0, 0, 255];
pub const WHITE: [u8; 3] = [255; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Disc,
    Glow,
    Sphere,
    Mesh,
}

pub struct Stage {
    pub app: App,
    pub screen: Screen,
    pub cube: Handle<Mesh>,
    /// What [`Self::objects`] gives, as the render thread has counted it after each frame.
    counts: Receiver<[usize; 3]>,
    /// For messages.
    pub name: String,
}

impl Stage {
    pub fn new(backend: Backend, settings: WgpuSettings) -> Self {
        Self::with(backend, settings, |_| {})
    }

    /// `prepare` comes before the app is finished.
    pub fn with(backend: Backend, settings: WgpuSettings, prepare: impl FnOnce(&mut App)) -> Self {
        Self::on(offscreen_with, backend, settings, prepare)
    }

    /// It starts sooner, and draws only sprites and 2D meshes.
    pub fn in_2d(backend: Backend, settings: WgpuSettings) -> Self {
        Self::on(offscreen_2d, backend, settings, |_| {})
    }

    pub fn on(
        plugins: fn(WgpuSettings) -> PluginGroupBuilder,
        backend: Backend,
        settings: WgpuSettings,
        prepare: impl FnOnce(&mut App),
    ) -> Self {
        let (mut app, name) =
            (App::new(), format!("{backend}{}", if settings.features.is_empty() { ", baseline" } else { "" }));
        let eddy = EddyPlugin::new(backend).without_warm_up();
        // Both orders must work.
        match backend {
            Backend::Cpu => app.add_plugins((eddy, plugins(settings))),
            _ => app.add_plugins((plugins(settings), eddy)),
        };
        prepare(app.insert_resource(ClearColor(Color::BLACK)));
        let (sender, counts) = channel();
        let count = move |instance: Res<RenderInstance>| {
            let hub = instance.generate_report().unwrap().hub;
            _ = sender.send([hub.buffers, hub.bind_groups, hub.textures].map(|report| report.num_kept_from_user));
        };
        app.sub_app_mut(RenderApp).add_systems(Render, count.after(RenderSystems::PostCleanup));
        ready(&mut app).update();
        let cube = app.world_mut().add_asset(Cuboid::from_length(2.0));
        Self { screen: Screen::new(app.world_mut(), 64), app, cube, counts, name }
    }

    pub fn compute(&self) -> &Compute {
        self.app.world().resource()
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.app.world_mut().spawn(bundle).id()
    }

    pub fn entity(&mut self, id: Entity) -> EntityWorldMut<'_> {
        self.app.world_mut().entity_mut(id)
    }

    pub fn field<T: Element>(&self, values: &[T]) -> Field<T> {
        Field::from_slice(self.compute(), values.len() as i32, values).unwrap()
    }

    /// A camera for which a unit is a pixel, and whole coordinates are the centres of pixels.
    pub fn camera(&mut self, shape: Shape, screen: Option<&Screen>) -> Entity {
        let target = screen.unwrap_or(&self.screen).target();
        let camera = self.spawn((Transform::from_xyz(-0.5, 0.5, 50.0), Tonemapping::None, DebandDither::Disabled));
        match shape {
            Shape::Disc => self.entity(camera).insert((Camera2d, target)).id(),
            _ => {
                let projection = Projection::from(OrthographicProjection::default_3d());
                self.entity(camera).insert((Camera3d::default(), projection, target)).id()
            }
        }
    }

    pub fn shaped<T: Element>(&self, shape: Shape, particles: ParticlesBuilder<T>) -> Particles {
        let particles = match shape {
            Shape::Disc => particles.discs(),
            Shape::Glow => particles.glow(),
            Shape::Sphere => particles.spheres(),
            Shape::Mesh => particles.meshes(self.cube.clone()),
        };
        particles.unwrap()
    }

    pub fn picture(&mut self) -> Picture {
        self.screen.picture(&mut self.app)
    }

    /// The first picture with something at a point. Bevy loads its shaders in the background.
    pub fn first_picture(&mut self, x: i32, y: i32) -> Picture {
        let found = (0..50).map(|_| self.picture()).any(|picture| at(&picture, x, y) != BLACK);
        assert!(found, "nothing is drawn on {}", self.name);
        self.picture()
    }

    pub fn add_image(&mut self, image: impl FnOnce(&Compute) -> FieldImage) -> Handle<Image> {
        self.app.world_mut().resource_scope(|world, mut images: Mut<Assets<Image>>| {
            image(world.resource()).sampler(ImageSampler::nearest()).add_to(&mut images).unwrap()
        })
    }

    pub fn add_mesh<V: Element>(&mut self, mesh: impl FnOnce(&Compute) -> FieldMesh<V>) -> Handle<Mesh> {
        let add =
            |world: &mut World, mut meshes: Mut<Assets<Mesh>>| mesh(world.resource()).add_to(&mut meshes).unwrap();
        self.app.world_mut().resource_scope(add)
    }

    pub fn flat(&mut self, mesh: Handle<Mesh>) -> Entity {
        let paint = self.app.world_mut().add_asset(ColorMaterial::default());
        self.spawn((Mesh2d(mesh), MeshMaterial2d::<ColorMaterial>(paint)))
    }

    /// An unlit box between two corners, which is translucent if its colour is.
    pub fn block(&mut self, low: Vec3, high: Vec3, color: LinearRgba) -> Entity {
        let paint = self.app.world_mut().add_asset(StandardMaterial { unlit: true, ..Color::from(color).into() });
        let place = Transform::from_translation(low.midpoint(high)).with_scale(0.5 * (high - low));
        self.spawn((Mesh3d(self.cube.clone()), MeshMaterial3d::<StandardMaterial>(paint), place))
    }

    /// The first picture of which something holds, once Bevy has the pipelines for that.
    #[track_caller]
    pub fn picture_with(&mut self, what: &str, holds: impl Fn(&Picture) -> bool) -> Picture {
        let found = (0..12).map(|_| self.picture()).find(holds);
        found.unwrap_or_else(|| panic!("no picture has {what}, on {}\n{}", self.name.clone(), sketch(&self.picture())))
    }

    /// Checks the very next frame.
    #[track_caller]
    pub fn expect(&mut self, pixels: &[(i32, i32, [u8; 3])]) {
        let picture = self.picture();
        for &(x, y, color) in pixels {
            let found = at(&picture, x, y);
            let is_right = distance(found, color) <= 3;
            assert!(is_right, "on {}: {found:?} at {x}, {y}, not {color:?}\n{}", self.name, sketch(&picture));
        }
    }

    /// How many buffers, bind groups and textures wgpu has, between two frames and once all has come to rest.
    pub fn objects(&mut self) -> [usize; 3] {
        // Bevy keeps an unused texture for three frames, and an asset takes as many to go.
        for _ in 0..8 {
            self.app.update();
            self.compute().sync().unwrap();
        }
        self.counts.try_iter().last().unwrap()
    }
}

pub fn at(picture: &Picture, x: i32, y: i32) -> [u8; 3] {
    picture.at((32 + x) as u32, (32 - y) as u32)
}

pub fn distance(a: [u8; 3], b: [u8; 3]) -> u8 {
    a.into_iter().zip(b).map(|(a, b)| a.abs_diff(b)).max().unwrap()
}

pub fn points() -> impl Iterator<Item = (i32, i32)> {
    (-31..32).flat_map(|x| (-31..32).map(move |y| (x, y)))
}

/// A letter for the brightest channel of each pixel in every second row.
fn sketch(picture: &Picture) -> String {
    let letter = |pixel: [u8; 3]| match pixel {
        BLACK => '.',
        WHITE => '#',
        _ => ['r', 'g', 'b'][UVec3::from(pixel.map(u32::from)).max_position()],
    };
    (0..64).step_by(2).flat_map(|y| (0..64).map(move |x| letter(picture.at(x, y))).chain(['\n'])).collect()
}
