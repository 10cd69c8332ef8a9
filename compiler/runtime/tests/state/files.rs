//! The file format.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use eddy_runtime::NdRange;

use crate::*;

/// What `everything` gave when each version of the format was new. They must load in every release, so they never change.
const VERSION_1: &[u8] = include_bytes!("version_1.snapshot");
const VERSION_2: &[u8] = include_bytes!("version_2.snapshot");

#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
enum Phase {
    #[default]
    Ice,
    Water,
}

#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
struct Scalars {
    narrow: (bool, i8, u8, i16, u16, f16),
    words: (i32, u32, usize, f32),
    wide: (i64, u64, f64),
    shapes: (Vec3A, IVec2, Mat2, Quat, Affine2),
    choices: [Option<Phase>; 2],
}

#[derive(KernelArg)]
struct Everything {
    scalars: Field<Scalars>,
    grid: Field2<ShortList<i32, 2>>,
    volumes: [Field3<f32>; 2],
    far: Field2<u32>,
    list: List<u32>,
    empty: (Field<f32>, Field<()>, List<Vec2>),
    global: Global<IVec2>,
    plain: (Phase, Vec2, EulerRot, NdRange<IVec2>),
    tools: (PrefixSum<i32>, Reduction<f32>, RadixSort<u8>, NeighbourGrid<Vec2>, PoissonSolver<2>),
}

fn blank(device: &Device, size: i32) -> Result<Everything, Error> {
    let new = Layout::new;
    Ok(Everything {
        scalars: Field::zeros(device, size)?,
        grid: Field2::with_layout(device, [size, 3], &new().tiled(2).origin([-size, 1]))?,
        volumes: [Field3::zeros(device, [size; 3])?, Field3::with_layout(device, [9; 3], &new().pointer(2).dense(2))?],
        far: Field2::unbounded(device, &new().hashed().bitmasked(4).capacity(size))?,
        list: List::with_capacity(device, 2 * size)?,
        empty: (Field::zeros(device, 0)?, Field::zeros(device, size)?, List::with_capacity(device, size)?),
        global: Global::new(device, IVec2::ZERO)?,
        plain: (Phase::Ice, Vec2::ZERO, EulerRot::XYZ, ndrange(IVec2::ZERO, IVec2::ZERO)),
        tools: (
            PrefixSum::new(device, size)?,
            Reduction::new(device, size)?,
            RadixSort::new(device, size)?,
            NeighbourGrid::new(device, size, size as f32)?,
            PoissonSolver::new(device, [size, 4])?,
        ),
    })
}

const SCALARS: Scalars = Scalars {
    narrow: (true, -2, 200, -300, 60_000, f16::PI),
    words: (-4, u32::MAX, 6, -0.0),
    wide: (-1 << 40, u64::MAX - 1, 0.1),
    shapes: (Vec3A::Y, IVec2::NEG_X, Mat2::from_cols(Vec2::Y, Vec2::NEG_X), Quat::IDENTITY, Affine2::IDENTITY),
    choices: [Some(Phase::Water), None],
};

#[kernel]
fn draw(list: &mut List<u32>) {
    list.push(random());
}

#[kernel]
fn peek(global: &Global<IVec2>) -> i32 {
    global.x ^ random::<i32>()
}

fn everything(device: &Device) -> Everything {
    let mut all = blank(device, 2).unwrap();
    device.set_seed(0x0123_4567_89AB_CDEF);
    all.scalars[1] = SCALARS;
    all.grid[[-1, 3]].push(7);
    (all.volumes[0][[1, 0, 1]], all.volumes[1][[8, 3, 4]]) = (1.5, 2.5);
    (all.far[[-1_000_000, 5]], all.far[[1 << 29, -1]]) = (1, 2);
    (0..2).for_each(|_| draw(&mut all.list));
    (all.list[0], all.list[1]) = (4_028_207_772, 2_987_923_101);
    *all.global = ivec2(3, -4);
    all.plain = (Phase::Water, vec2(0.5, 2.0), EulerRot::YZXEx, ndrange(ivec2(1, 2), ivec2(3, 4)));
    (*all.tools.0.total, *all.tools.1.result, all.tools.4.tolerance) = (11, 1.25, 0.5);
    all.tools.2.sort_keys(&mut Field::from_slice(device, 2, &[2_u32, 1]).unwrap());
    all.tools.3.build(&Field::from_slice(device, 2, &[vec2(9.0, 0.0), vec2(-1.0, 1.0)]).unwrap());
    peek(&all.global);
    all
}

/// The start of a file's checksum.
fn checksum(file: &[u8]) -> u64 {
    u64::from_le_bytes(*blake3::hash(&file[..file.len() - 32]).as_bytes().first_chunk().unwrap())
}

#[test]
fn version_1_loads_everywhere() {
    assert_eq!(hash(&everything(&native())), checksum(VERSION_1), "the format has changed, so it needs a new version");
    loads_everywhere(VERSION_1, |_| {});
}

#[test]
fn version_2_loads_everywhere_and_goes_on_with_its_random_numbers() {
    let next = loads_everywhere(VERSION_2, |all| assert!(take(all).to_bytes().unwrap() == VERSION_2));
    // These are what the value that was saved drew next.
    assert_eq!(next, (1_399_347_205, 1_277_030_368));
}

/// Gives the numbers that are drawn after the file has been restored.
fn loads_everywhere(file: &[u8], check: fn(&Everything)) -> (u32, i32) {
    let (snapshot, mut next) = (Snapshot::from_bytes(file).unwrap(), None);
    assert!(snapshot.to_bytes().unwrap() == file, "the format has changed, so it needs a new version");
    assert_eq!(snapshot.hash().unwrap(), checksum(VERSION_1));
    everywhere(|device| {
        let mut all = blank(device, 1).unwrap();
        snapshot.restore(&mut all).unwrap();
        assert_eq!(hash(&all), checksum(VERSION_1));
        check(&all);
        assert_eq!(all.scalars.to_vec(), [Scalars { shapes: all.scalars[0].shapes, ..Scalars::default() }, SCALARS]);
        assert_eq!((all.grid[[-1, 3]].as_slice(), all.grid.origin()), (&[7][..], ivec2(-2, 1)));
        assert_eq!(
            (all.volumes[0][[1, 0, 1]], all.volumes[1][[8, 3, 4]], all.volumes[1].active_cells().len()),
            (1.5, 2.5, 4)
        );
        assert_eq!(all.far.active_cells(), [(ivec2(-1_000_000, 5), 1), (ivec2(1 << 29, -1), 2)]);
        assert_eq!(
            (*all.global, all.plain.2, all.plain.3.clone().last()),
            (ivec2(3, -4), EulerRot::YZXEx, Some(ivec2(2, 3)))
        );
        assert_eq!((*all.tools.0.total, *all.tools.1.result, all.tools.4.tolerance), (11, 1.25, 0.5));
        draw(&mut all.list);
        assert_eq!((all.list.len(), all.list.capacity()), (3, 4));
        let drawn = (all.list[2], peek(&all.global));
        assert_eq!(*next.get_or_insert(drawn), drawn);
    });
    next.unwrap()
}

#[test]
fn the_fields_of_a_file_of_version_1_draw_numbers_of_their_own() {
    #[kernel]
    fn scatter(volume: &mut Field3<f32>) {
        volume[IVec3::ZERO] = random();
    }
    let mut all = blank(&native(), 1).unwrap();
    Snapshot::from_bytes(VERSION_1).unwrap().restore(&mut all).unwrap();
    all.volumes.iter_mut().for_each(scatter);
    assert_ne!(all.volumes[0][IVec3::ZERO], all.volumes[1][IVec3::ZERO]);
}

/// A file around `body`, as the documentation has it.
fn sealed(version: u32, body: &[u8]) -> Vec<u8> {
    let bytes = [b"\x89EDDY\r\n\0", &version.to_le_bytes()[..], &(body.len() as u64 + 52).to_le_bytes(), body].concat();
    [&bytes[..], blake3::hash(&bytes).as_bytes()].concat()
}

fn damage(bytes: &[u8]) -> String {
    match Snapshot::from_bytes(bytes) {
        Err(Error::Snapshot(SnapshotError::Damaged(message))) => message,
        other => panic!("expected damage, found {other:?}"),
    }
}

/// The body of a file with one `Field<u8>`, which has this shape and this run.
fn body(shape: i32, start: u32, len: u32, elements: &[u32]) -> Vec<u8> {
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let rest = [1, 2, 1, 0, shape as u32, 0, 0, 0, 0, 1, start, 0, 0, 0, len];
    [words(&[0, 0, 1, 0, 2]), b"u8".into(), words(&rest), words(elements)].concat()
}

#[kernel]
fn add_up(bytes: &Field<u8>) -> u32 {
    let mut sum = 0;
    for i in par(bytes) {
        sum += bytes[i] as u32;
    }
    sum
}

#[test]
fn a_file_that_follows_the_documentation_loads_and_its_counts_are_not_trusted() {
    let snapshot = Snapshot::from_bytes(&sealed(1, &body(4, 1, 2, &[5, 0x106]))).unwrap();
    everywhere(|device| {
        let mut bytes = Field::<u8>::zeros(device, 0).unwrap();
        snapshot.restore(&mut bytes).unwrap();
        assert_eq!((bytes.to_vec(), add_up(&bytes)), (vec![0, 5, 6, 0], 11));
    });
    assert!(damage(&sealed(1, &body(4, 3, 2, &[5, 6]))).ends_with("do not fit its shape"));
    assert!(damage(&sealed(1, &body(-4, 0, 1, &[5]))).ends_with("a shape is out of range"));
    assert!(damage(&sealed(1, &body(i32::MAX, 0, i32::MAX as u32, &[5]))).ends_with("it counts more than it holds"));
    assert!(damage(&sealed(1, &body(4, 0, 1, &[5, 6]))).ends_with("it goes on after its last member"));

    // Any one byte may be wrong under a right checksum. That is an error or another state, and no panic.
    let (whole, device) = (&VERSION_2[20..VERSION_2.len() - 32], native());
    let mut list = (List::<u32>::with_capacity(&device, 1).unwrap(), blank(&device, 1).unwrap().far);
    let restored = (0..whole.len()).filter(|&at| {
        let changed = [&whole[..at], &[whole[at] ^ 3], &whole[at + 1..]].concat();
        let restore = |snapshot: Snapshot| {
            snapshot.restore_member("list", &mut list.0).and(snapshot.restore_member("far", &mut list.1))
        };
        Snapshot::from_bytes(&sealed(2, &changed)).and_then(restore).is_ok()
    });
    assert!((100..whole.len() - 100).contains(&restored.count()));
}

#[test]
fn every_cut_and_every_changed_byte_is_noticed() {
    for len in 0..VERSION_1.len() {
        assert!(damage(&VERSION_1[..len]).contains("is truncated"), "at {len}");
        let changed = [&VERSION_1[..len], &[VERSION_1[len] ^ 0x10], &VERSION_1[len + 1..]].concat();
        assert!(Snapshot::from_bytes(&changed).is_err());
        assert!(len < 20 || damage(&changed).ends_with("its checksum does not match its contents"), "at {len}");
    }
    assert!(damage(b"GIF89a").ends_with("does not start as a snapshot of Eddy does"));
    assert!(damage(&[VERSION_1, b"\n"].concat()).contains("and should have"));
    let Err(Error::Snapshot(SnapshotError::Newer(message))) = Snapshot::from_bytes(&sealed(3, &[])) else { panic!() };
    assert!(message.ends_with("its format has version 3, and this one reads up to version 2"), "{message}");
}

#[test]
fn a_save_replaces_the_file_whole_or_not_at_all() {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("saves-{}", std::process::id()));
    fs::create_dir_all(folder.join("taken")).unwrap();
    let (path, names) = (folder.join("game.save"), || folder.read_dir().unwrap().count());
    let Err(Error::Snapshot(SnapshotError::File(ErrorKind::NotFound, message))) = Snapshot::load(&path) else {
        panic!()
    };
    assert!(message.contains("game.save"), "{message}");

    let saves = [Snapshot::from_bytes(VERSION_1).unwrap(), take(&Field::<u32>::zeros(&native(), 50_000).unwrap())];
    let hashes = saves.each_ref().map(|save| save.hash().unwrap());
    saves[0].save(&path).unwrap();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| saves.iter().cycle().take(11).for_each(|save| save.save(&path).unwrap()));
        while !writer.is_finished() {
            assert!(hashes.contains(&Snapshot::load(&path).unwrap().hash().unwrap()));
        }
    });
    assert!(fs::read(&path).unwrap() == VERSION_1);
    for blocked in ["taken", "missing/game.save"] {
        assert!(matches!(saves[0].save(folder.join(blocked)), Err(Error::Snapshot(SnapshotError::File(..)))));
    }
    assert_eq!(names(), 2);

    fs::write(&path, &VERSION_1[..100]).unwrap();
    let message = Snapshot::load(&path).unwrap_err().to_string();
    assert!(message.ends_with(&format!("game.save is truncated: it has 100 of its {} bytes", VERSION_1.len())));
    fs::remove_dir_all(folder).unwrap();
}
