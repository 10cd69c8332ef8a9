//! The generated WGSL reads every kind of element in every dense layout.

use bevy::asset::uuid_handle;
use bevy::math::{Affine2, DVec2, I64Vec2, U8Vec2};
use bevy::render::render_resource::AsBindGroup;
use bevy::render::storage::ShaderBuffer;
use bevy::shader::ShaderRef;
use bevy::sprite_render::{Material2d, Material2dPlugin};

use super::*;

#[derive(Element, Clone, Copy)]
enum Phase {
    Solid,
    Liquid,
}

#[derive(Element, Clone, Copy)]
struct Pair<T>(T, T);

#[derive(Element, Clone, Copy)]
struct Everything {
    flag: bool,
    small: (i8, u16, U8Vec2),
    half: f16,
    r#type: Phase,
    nothing: (),
    x0: [Pair<IVec2>; 2],
    pair: Pair<[f32; 2]>,
    turn: Mat3,
    rotation: Quat,
    affine: Affine2,
    mask: BVec2,
    maybe: Option<u32>,
    wide: (u64, I64Vec2, DVec2),
    last: Vec3A,
}

fn everything() -> Everything {
    Everything {
        flag: true,
        small: (-3, 60_000, U8Vec2::new(4, 250)),
        half: f16::from_f32(-1.5),
        r#type: Phase::Liquid,
        nothing: (),
        x0: [Pair(ivec2(1, -2), ivec2(3, 4)), Pair(ivec2(5, 6), ivec2(-7, 8))],
        pair: Pair([0.5, 1.5], [2.5, 3.5]),
        turn: Mat3::from_cols_array(&std::array::from_fn(|i| i as f32)),
        rotation: Quat::from_xyzw(1.0, 2.0, 3.0, 4.0),
        affine: Affine2::from_cols_array(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        mask: bvec2(false, true),
        maybe: Some(9),
        wide: (5 << 32 | 6, I64Vec2::new(1, -2), DVec2::new(-0.375, 0.0)),
        last: Vec3A::new(7.0, 8.0, 9.0),
    }
}

const SHADER: Handle<Shader> = uuid_handle!("b1f7a3c4-0d52-4e7b-8c19-6a2e5d40f8b3");
/// Red and green count the elements that are right, of the line and the grid and of the volume. Blue is the value.
const SOURCE: &str = "
#import test::{line, grid, volume, shorts}
#import test::value::{load, Everything}

fn is_right(e: Everything) -> bool {
    return e.flag && e.small.a == -3 && e.small.b == 60000u && all(e.small.c == vec2(4u, 250u)) && e.half == -1.5
        && e.type_ == 1u && all(e.x0_[0].a == vec2(1, -2)) && all(e.x0_[1].b == vec2(-7, 8)) && e.pair.b[0] == 2.5
        && all(e.turn[2] == vec3(6.0, 7.0, 8.0)) && e.rotation.w == 4.0 && e.affine.matrix2_[1].x == 3.0
        && e.affine.translation.y == 6.0 && !e.mask.x && e.mask.y && e.maybe.is_some && e.maybe.value == 9u
        && all(e.wide.a == vec2(6u, 5u)) && all(e.wide.b[1] == vec2(0xFFFFFFFEu, 0xFFFFFFFFu))
        && all(e.wide.c == vec2(-0.375, 0.0)) && all(e.last == vec3(7.0, 8.0, 9.0));
}

@fragment fn fragment() -> @location(0) vec4<f32> {
    var right = vec3(0, 0, 200 * i32(is_right(load())));
    for (var i = line::origin(); i < line::origin() + line::shape(); i++) {
        let short = shorts::load(i);
        right.r += i32(all(line::load(i) == vec3(i, 1, 2)) && short.a == -i && short.b[0] == 7u && short.b[3] == u32(i + 9));
    }
    for (var n = 0; n < grid::len(); n++) {
        let i = grid::origin() + vec2(n / grid::shape().y, n % grid::shape().y);
        right.r += i32(all(grid::load(i)[0] == i) && all(grid::load(i)[1] == -i));
    }
    let shape = volume::shape();
    for (var n = 0; n < volume::len(); n++) {
        let i = volume::origin() + vec3(n / shape.z / shape.y, n / shape.z % shape.y, n % shape.z);
        right.g += i32(all(volume::load(i) == i));
    }
    let outside = line::load(line::origin() - 1) + volume::load(volume::origin() + vec3(0, 0, shape.z));
    return vec4(vec3<f32>(select(vec3(0), right, all(outside == vec3(0)))) / 255.0, 1.0);
}";

#[derive(Asset, TypePath, AsBindGroup, Clone)]
struct Checker {
    #[storage(0, read_only)]
    line: Handle<ShaderBuffer>,
    #[storage(1, read_only)]
    grid: Handle<ShaderBuffer>,
    #[storage(2, read_only)]
    volume: Handle<ShaderBuffer>,
    #[storage(3, read_only)]
    shorts: Handle<ShaderBuffer>,
    #[storage(5, read_only)]
    value: Handle<ShaderBuffer>,
}

impl Material2d for Checker {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }
}

#[derive(KernelArg)]
struct Numbered {
    line: Field<IVec3>,
    grid: Field2<[IVec2; 2]>,
    volume: Field3<IVec3>,
    shorts: Field<(i16, [u8; 4])>,
}

#[kernel]
fn number(fields: &mut Numbered) {
    for i in par(&fields.line) {
        fields.line[i] = ivec3(i, 1, 2);
        fields.shorts[i] = (-i as i16, [7, 0, 255, (i + 9) as u8]);
    }
    for i in par(&fields.grid) {
        fields.grid[i] = [i, -i];
    }
    for i in par(&fields.volume) {
        fields.volume[i] = i;
    }
}

/// For each column of the picture, the layouts of the three ranks.
fn layouts() -> [[Layout; 3]; 4] {
    let all = |layout: Layout| [layout.clone(), layout.clone(), layout];
    let [line, grid, volume] = all(Layout::new().blocked(4));
    let [_, tiled, cubed] = all(Layout::new().tiled(2));
    [
        all(Layout::new()),
        all(Layout::new().struct_of_arrays()),
        [line.origin([-3]), grid.axes([1, 0]).origin([2, -1]), volume.axes([2, 0, 1]).origin([-1, 5, -2])],
        [Layout::new().blocked(8), tiled.blocked(8), cubed.struct_of_arrays().axes([1, 2, 0])],
    ]
}

#[test]
fn a_shader_loads_every_element_in_every_layout() {
    for (backend, settings) in renderers() {
        let mut app = App::new();
        let eddy = EddyPlugin::new(backend).without_warm_up();
        ready(app.add_plugins((offscreen_2d(settings), eddy, Material2dPlugin::<Checker>::default()))).update();
        let world = app.world_mut();
        world.resource_mut::<Assets<Shader>>().insert(&SHADER, Shader::from_wgsl(SOURCE, file!())).unwrap();
        let value = Global::new(world.resource::<Compute>(), everything()).unwrap();
        let mut columns = Vec::new();
        for (column, [line, grid, volume]) in layouts().iter().enumerate() {
            let compute = world.resource::<Compute>();
            let mut fields = Numbered {
                line: Field::with_layout(compute, 9, line).unwrap(),
                shorts: Field::with_layout(compute, 9, line).unwrap(),
                grid: Field2::with_layout(compute, [3, 5], grid).unwrap(),
                volume: Field3::with_layout(compute, [2, 3, 5], volume).unwrap(),
            };
            number(&mut fields);
            let checker = Checker {
                line: compute.shader_module::<Checker>("test::line", 0, &fields.line).unwrap(),
                grid: compute.shader_module::<Checker>("test::grid", 1, &fields.grid).unwrap(),
                volume: compute.shader_module::<Checker>("test::volume", 2, &fields.volume).unwrap(),
                shorts: compute.shader_module::<Checker>("test::shorts", 3, &fields.shorts).unwrap(),
                value: compute.shader_module::<Checker>("test::value", 5, &value).unwrap(),
            };
            let (mesh, material) = (world.add_asset(Rectangle::new(1.0, 4.0)), world.add_asset(checker));
            let place = Transform::from_xyz(column as f32 - 1.5, 0.0, 0.0);
            world.spawn((Mesh2d(mesh), MeshMaterial2d::<Checker>(material), place));
            columns.push(fields);
        }
        let screen = Screen::new(world, 4);
        world.spawn((Camera2d, screen.target()));
        (0..10).for_each(|_| app.update());
        let mut expect = |colour| {
            let picture = screen.picture(&mut app);
            let found = [0, 1, 2, 3].map(|column| picture.at(column, 0));
            // Counts this small survive being stored as sRGB.
            let is_right = |&[red, green, blue]: &[u8; 3]| [red, green] == colour && blue.abs_diff(200) <= 1;
            assert!(found.iter().all(is_right), "on {backend}: {found:?} for {colour:?}");
        };
        expect([9 + 15, 30]);
        for fields in &mut columns {
            fields.line.resize(17).unwrap();
            fields.shorts.resize(17).unwrap();
            fields.grid.resize([5, 3]).unwrap();
            fields.volume.resize([5, 3, 3]).unwrap();
            number(fields);
        }
        expect([17 + 15, 45]);

        let compute = app.world().resource::<Compute>();
        let refusal = |path, binding| compute.shader_module::<Checker>(path, binding, &value).unwrap_err().to_string();
        assert!(refusal("test::line", 0).contains("already reads another type"));
        assert!(refusal("test::value", 4).contains("already reads another type or binding"));
        assert!(refusal("my shader.wgsl", 5).contains("no WGSL import path"));
    }
}
