//! Fields as images and meshes, and images in kernels.

use bevy::asset::RenderAssetUsages;
use bevy::camera::RenderTarget;
use bevy::ecs::system::RunSystemOnce;
use bevy::image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor};
use bevy::render::render_resource::{AsBindGroup, Extent3d, TextureDimension, TextureFormat};
use bevy::shader::ShaderRef;
use bevy::sprite_render::{Material2d, Material2dPlugin};

use super::stage::*;
use super::*;

#[kernel]
fn turn_colours(colours: &mut Field2<Vec3>) {
    for cell in par(&colours) {
        colours[cell] = colours[cell].zxy();
    }
}

#[test]
fn sprites_ui_and_materials_show_a_field() {
    for (backend, settings) in renderers() {
        let mut stage = Stage::new(backend, settings);
        for kind in ["sprite", "node", "2D material", "3D material"] {
            println!("a {kind}");
            let camera = stage.camera(if kind == "3D material" { Shape::Mesh } else { Shape::Disc }, None);
            let layout = if kind == "sprite" { Layout::new() } else { Layout::new().tiled(4).struct_of_arrays() };
            let mut field = Field2::with_layout(stage.compute(), [2, 2], &layout).unwrap();
            field.write(&[Vec3::X, Vec3::Y, Vec3::Z, Vec3::ONE]).unwrap();
            let image = stage.add_image(|compute| FieldImage::of(compute, &field));
            let world = stage.app.world_mut();
            let square: Handle<Mesh> = world.add_asset(Rectangle::new(64.0, 64.0));
            let entity = match kind {
                "sprite" => stage.spawn(Sprite { image, custom_size: Some(Vec2::splat(64.0)), ..default() }),
                "node" => {
                    let node = Node { width: px(64), height: px(64), ..default() };
                    stage.spawn((ImageNode::new(image).with_mode(NodeImageMode::Stretch), node, UiTargetCamera(camera)))
                }
                "2D material" => {
                    let paint = MeshMaterial2d::<ColorMaterial>(world.add_asset(ColorMaterial::from(image)));
                    stage.spawn((Mesh2d(square), paint))
                }
                _ => {
                    let paint = StandardMaterial { base_color_texture: Some(image), unlit: true, ..default() };
                    let paint = MeshMaterial3d::<StandardMaterial>(world.add_asset(paint));
                    stage.spawn((Mesh3d(square), paint))
                }
            };
            stage.first_picture(-16, -16);
            stage.expect(&[(-16, -16, RED), (-16, 16, GREEN), (16, -16, BLUE), (16, 16, WHITE)]);
            turn_colours(&mut field);
            stage.expect(&[(-16, -16, GREEN), (-16, 16, BLUE), (16, -16, RED), (16, 16, WHITE)]);
            field.resize([4, 2]).unwrap();
            stage.expect(&[(-24, -16, GREEN), (-24, 16, BLUE), (-8, -16, RED), (-8, 16, WHITE), (16, 16, BLACK)]);
            drop(field);
            stage.expect(&[(-24, -16, BLACK), (-8, 16, BLACK)]);
            [entity, camera].into_iter().for_each(|id| stage.entity(id).despawn());
        }
    }
}

const SLICES: Handle<Shader> = bevy::asset::uuid_handle!("9a7c41d2-6b0e-4e83-a1f5-c2d8e07b3946");

/// Shows a volume's second slice.
#[derive(Asset, TypePath, AsBindGroup, Clone)]
struct Slice {
    #[texture(0, dimension = "3d")]
    volume: Handle<Image>,
}

impl Material2d for Slice {
    fn fragment_shader() -> ShaderRef {
        SLICES.into()
    }
}

#[test]
fn a_material_shows_a_member_of_a_volume_through_a_colour_map() {
    let source = "@group(#{MATERIAL_BIND_GROUP}) @binding(0) var volume: texture_3d<f32>;
        @fragment fn fragment(@builtin(position) at: vec4<f32>) -> @location(0) vec4<f32> {
            return textureLoad(volume, vec3(vec2<u32>(at.xy) / 32u, textureDimensions(volume).z - 1u), 0);
        }";
    for (backend, settings) in renderers() {
        let mut stage =
            Stage::on(offscreen_2d, backend, settings, |app| _ = app.add_plugins(Material2dPlugin::<Slice>::default()));
        let shader = Shader::from_wgsl(source, file!());
        stage.app.world_mut().resource_mut::<Assets<Shader>>().insert(&SLICES, shader).unwrap();
        let values = [0, -5, 0, 10, 0, 20, 0, 99].map(|value| (true, value));
        let mut field = Field3::<(bool, i32)>::from_slice(stage.compute(), [2, 2, 2], &values).unwrap();
        let map = ColorMap::new([LinearRgba::RED, LinearRgba::GREEN, LinearRgba::BLUE]).unwrap();
        let volume = stage.add_image(|compute| {
            FieldImage::of_member(compute, &field, |cell| &cell.1).color_map(map, 0.0..20.0).shown_by::<Slice>()
        });
        let world = stage.app.world_mut();
        let (square, paint) = (world.add_asset(Rectangle::new(64.0, 64.0)), world.add_asset(Slice { volume }));
        stage.spawn((Mesh2d(square), MeshMaterial2d::<Slice>(paint)));
        stage.camera(Shape::Disc, None);
        stage.first_picture(0, 0);
        stage.expect(&[(-16, 16, RED), (-16, -16, GREEN), (16, 16, BLUE), (16, -16, BLUE)]);
        field.resize([2, 2, 3]).unwrap();
        stage.expect(&[(-16, -16, RED), (16, 16, RED)]);
    }
}

#[derive(Element, Clone, Copy, Default)]
struct Knot {
    colour: Vec3,
    position: Vec3,
}

/// A green sheet from `corner` on, with 10 between its knots.
#[kernel]
fn spread(sheet: &mut Field2<Knot>, corner: Vec2, turn: Quat) {
    for cell in par(&sheet) {
        sheet[cell] = Knot { colour: Vec3::Y, position: turn * (corner + 10.0 * cell.as_vec2()).extend(0.0) };
    }
}

#[kernel]
fn add_triangles(triangles: &mut List<[Vec2; 3]>, from: i32, to: i32) {
    for i in par(from..to) {
        let corner = vec2(i as f32 * 15.0 - 30.0, 15.0);
        triangles.push([corner, corner + vec2(12.0, 0.0), corner + vec2(0.0, 12.0)]);
    }
}

#[test]
fn a_mesh_has_the_vertices_that_kernels_write() {
    for (backend, settings) in renderers() {
        let mut stage = Stage::in_2d(backend, settings);
        stage.camera(Shape::Disc, None);
        let mut sheet = Field2::with_layout(stage.compute(), [3, 2], &Layout::new().blocked(8)).unwrap();
        spread(&mut sheet, vec2(-30.0, -30.0), Quat::IDENTITY);
        // With room for three, Mesa's software adapter draws none of them.
        let mut triangles = List::with_capacity(stage.compute(), 5).unwrap();
        add_triangles(&mut triangles, 0, 1);
        let mut corners = stage.field(&[vec2(30.0, 10.0), vec2(20.0, 10.0), vec2(20.0, 0.0), vec2(30.0, 0.0)]);
        let meshes = [
            stage.add_mesh(|compute| FieldMesh::of(compute, &sheet, |it| &it.position).color_from(|it| &it.colour)),
            stage.add_mesh(|compute| FieldMesh::of_triangles(compute, &triangles, |corner| corner)),
            stage.add_mesh(|compute| FieldMesh::of(compute, &corners, |corner| corner).shaped_as(Rectangle::default())),
        ];
        _ = meshes.map(|mesh| stage.flat(mesh));
        stage.first_picture(-25, -25);
        stage.expect(&[(-28, -22, GREEN), (-12, -28, GREEN), (-8, -25, BLACK), (-25, -18, BLACK)]);
        stage.expect(&[(-28, 17, WHITE), (-13, 17, BLACK), (0, 0, BLACK), (22, 8, WHITE), (28, 2, WHITE)]);

        spread(&mut sheet, vec2(0.0, -30.0), Quat::IDENTITY);
        add_triangles(&mut triangles, 1, 3);
        corners.fill(Vec2::ZERO);
        stage.expect(&[(-25, -25, BLACK), (18, -22, GREEN), (-13, 17, WHITE), (2, 17, WHITE), (22, 8, BLACK)]);

        sheet.resize([4, 3]).unwrap();
        spread(&mut sheet, vec2(-30.0, -30.0), Quat::IDENTITY);
        triangles.set_capacity(50).unwrap();
        add_triangles(&mut triangles, 3, 4);
        stage.expect(&[(-2, -12, GREEN), (2, -25, BLACK), (-28, 17, WHITE), (17, 17, WHITE)]);

        drop(sheet);
        triangles.clear();
        add_triangles(&mut triangles, 2, 3);
        stage.expect(&[(-25, -25, BLACK), (-28, 17, BLACK), (2, 17, WHITE)]);
    }
}

#[test]
fn a_mesh_is_lit_by_the_normals_of_its_vertices() {
    for (backend, settings) in renderers() {
        let mut stage = Stage::new(backend, settings);
        stage.camera(Shape::Mesh, None);
        stage.spawn(DirectionalLight { illuminance: 2500.0, ..default() });
        let mut sheet = Field2::zeros(stage.compute(), [3, 3]).unwrap();
        let meshes = [
            stage.add_mesh(|compute| FieldMesh::of(compute, &sheet, |knot: &Knot| &knot.position)),
            stage.app.world_mut().add_asset(Rectangle::new(20.0, 20.0)),
        ];
        let paint = MeshMaterial3d::<StandardMaterial>(stage.app.world_mut().add_asset(StandardMaterial::default()));
        let [ours, bevys] = meshes.map(|mesh| stage.spawn((Mesh3d(mesh), paint.clone())));
        stage.entity(ours).insert(Transform::from_xyz(0.0, 15.0, 0.0));
        let [facing, turned] = [0.0, 1.1].map(Quat::from_rotation_y).map(|turn| {
            spread(&mut sheet, Vec2::splat(-10.0), turn);
            stage.entity(bevys).insert(Transform::from_xyz(0.0, -15.0, 0.0).with_rotation(turn));
            let expected = at(&stage.first_picture(0, -15), 0, -15);
            stage.expect(&[(0, 15, expected)]);
            expected[0]
        });
        assert!(facing > turned + 50, "on {}", stage.name);
    }
}

#[derive(Resource)]
struct Probes {
    image: Handle<Image>,
    places: Field<Vec2>,
    colours: Field<Vec4>,
}

#[kernel]
fn sample_at(image: &SampledImage, places: &Field<Vec2>, colours: &mut Field<Vec4>) {
    for i in par(&places) {
        colours[i] = image.sample(places[i]);
    }
}

fn sample(probes: ResMut<Probes>, images: SampledImages) -> Result {
    let Probes { image, places, colours } = probes.into_inner();
    if let Some(image) = images.get(&*image)? {
        sample_at(&image, places, colours);
    }
    Ok(())
}

/// Red and green above, blue and grey below.
fn four_texels() -> Image {
    let (size, usage) = (Extent3d { width: 2, height: 2, depth_or_array_layers: 1 }, RenderAssetUsages::default());
    let bytes = [[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [188, 188, 188, 255]];
    Image::new(size, TextureDimension::D2, bytes.concat(), TextureFormat::Rgba8UnormSrgb, usage)
}

#[test]
fn a_kernel_samples_an_image_as_it_changes() {
    for (backend, settings) in renderers() {
        let mut stage = Stage::on(renderer_alone, backend, settings, |_| {});
        let image = stage.app.world().resource::<Assets<Image>>().reserve_handle();
        let places = stage.field(&[vec2(0.25, 0.25), vec2(0.75, 0.75), vec2(0.375, 0.25), vec2(1.25, 0.75)]);
        let colours = stage.field(&[Vec4::ZERO; 4]);
        stage.app.insert_resource(Probes { image: image.clone(), places, colours }).add_systems(Update, sample);
        let mut expect = |new: Option<Image>, expected: [Vec3; 4]| {
            if let Some(new) = new {
                stage.app.world_mut().resource_mut::<Assets<Image>>().insert(&image, new).unwrap();
            }
            (0..2).for_each(|_| stage.app.update());
            let found = stage.app.world().resource::<Probes>().colours.to_vec();
            let is_close = found.iter().zip(expected).all(|(found, expected)| found.xyz().abs_diff_eq(expected, 0.01));
            assert!(is_close, "on {}: {found:?}", stage.name);
        };
        let grey = Vec3::splat(0.5);
        expect(None, [Vec3::ZERO; 4]);
        expect(Some(four_texels()), [Vec3::X, grey, vec3(0.75, 0.25, 0.0), grey]);
        let sampler = ImageSamplerDescriptor { address_mode_u: ImageAddressMode::Repeat, ..default() };
        expect(
            Some(Image { sampler: ImageSampler::Descriptor(sampler), ..four_texels() }),
            [Vec3::X, grey, Vec3::X, Vec3::Z],
        );
    }
}

#[test]
fn bad_input_gets_a_clear_error() {
    for backend in BACKENDS {
        let mut stage = Stage::on(renderer_alone, backend, default(), |_| {});
        let (compute, images, meshes) = (stage.compute(), &mut Assets::default(), &mut Assets::default());
        let (line, grid) = (stage.field(&[Vec3::ZERO; 3]), Field2::<Vec3>::zeros(compute, [2, 2]).unwrap());
        fails(FieldImage::of(compute, &line).add_to(images), "only a `Field2` or a `Field3`");
        fails(FieldImage::of(compute, &grid).color_map(ColorMap::fire(), 1.0..1.0).add_to(images), "not empty");
        fails(FieldImage::of_member(compute, &grid, |_| &0.5_f32).add_to(images), "must be a member of");
        let wide = Field2::<f32>::zeros(compute, [100_000, 1]).unwrap();
        fails(FieldImage::of(compute, &wide).add_to(images), "[100000, 1] cannot be an image");
        let volume = Field3::<Vec3>::zeros(compute, [2, 2, 2]).unwrap();
        fails(FieldMesh::of(compute, &volume, |p| p).add_to(meshes), "needs `shaped_as`");
        fails(FieldMesh::of(compute, &line, |p| p).shaped_as(Rectangle::default()).add_to(meshes), "has 4 vertices");
        fails(SampledImage::new(compute, &Image { data: None, ..four_texels() }), "no data on the CPU");
        fails(SampledImage::new(compute, &Image { data: Some(vec![0; 3]), ..four_texels() }), "takes 16 bytes");

        let target = stage.app.world_mut().add_asset(four_texels());
        let id = target.id();
        stage.spawn(RenderTarget::from(target));
        stage.app.update();
        let sampled = stage.app.world_mut().run_system_once(move |images: SampledImages| images.get(id).err()).unwrap();
        assert!(sampled.is_some_and(|error| error.to_string().contains("a camera renders to it")));
    }
}
