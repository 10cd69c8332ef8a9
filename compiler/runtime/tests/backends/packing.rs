//! Small scalars and quantised numbers, which share words in a field.

use eddy_runtime::Snapshot;
use eddy_runtime::glam::U8Vec4;

use super::*;

#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
struct Voxel {
    light: f32,
    kind: u8,
    is_wet: bool,
    heat: i16,
    history: [(i8, u16); 3],
}

#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
struct Grain {
    kind: UBits<3>,
    charge: IBits<4>,
    place: [FixedPoint<8, 4>; 3],
}

fn layouts() -> [Layout; 4] {
    [Layout::new(), Layout::new().struct_of_arrays(), Layout::new().blocked(4), Layout::new().pointer(8).dense(2)]
}

/// An element whose words all differ from those of its neighbours.
fn numbered<T: Element>(number: i32) -> T {
    let words = Vec::from_iter((0..T::WORDS as u32).map(|word| (number as u32 * 7 + word) % 5 * (number as u32 % 2)));
    T::read_words(&mut words.as_slice())
}

#[test]
fn small_types_take_their_own_size() {
    fn bytes<T: Element>(device: &Device) -> u64 {
        let before = device.memory();
        let field = Field2::<T>::zeros(device, [30, 40]).unwrap();
        assert_eq!(device.memory() - before, field.memory());
        field.memory() / 1200
    }
    everywhere(|device| {
        let scalars = [bytes::<u8>, bytes::<i8>, bytes::<bool>, bytes::<u16>, bytes::<i16>, bytes::<f16>];
        assert_eq!(scalars.map(|bytes| bytes(device)), [1, 1, 1, 2, 2, 2]);
        let others = [bytes::<[u8; 3]>, bytes::<U8Vec4>, bytes::<Option<u8>>, bytes::<Voxel>, bytes::<Grain>];
        assert_eq!(others.map(|bytes| bytes(device)), [3, 4, 2, 20, 4]);
    });
}

#[kernel]
fn reverse<T: Element>(from: &Field<T>, to: &mut Field<T>) {
    for i in par(0..from.len()) {
        to[from.len() - 1 - i] = from[i];
    }
}

/// Takes elements through a kernel and through every way in which the host can move them.
fn round_trip<T: Element + PartialEq + Debug>(values: impl Fn(i32) -> T, layouts: &[Layout]) {
    let values = Vec::from_iter((0..43).map(values));
    let reversed = Vec::from_iter(values.iter().copied().rev());
    everywhere(|device| {
        for layout in layouts {
            let [mut from, mut to] = [(); 2].map(|()| Field::with_layout(device, 43, layout).unwrap());
            from.write(&values).unwrap();
            reverse(&from, &mut to);
            let mut read = to.read_range(5..18).unwrap();
            device.sync().unwrap();
            assert_eq!(read.try_take().unwrap().unwrap(), reversed[5..18], "{layout:?}");
            assert_eq!(to.to_vec(), reversed, "{layout:?}");

            let saved = Snapshot::from_bytes(&Snapshot::take(&to).unwrap().to_bytes().unwrap()).unwrap();
            saved.restore(&mut from).unwrap();
            from.resize(39).unwrap();
            from[2] = values[1];
            reverse(&from, &mut to);
            assert_eq!((&to.to_vec()[..36], to[36], &to.to_vec()[39..]), (&values[4..40], values[1], &reversed[39..]));
            to.fill(values[3]);
            assert_eq!(to.to_vec(), [values[3]; 43]);
        }
    });
}

#[test]
fn short_words_keep_their_values_in_every_layout() {
    round_trip(|i| (i * 37) as i8, &layouts());
    round_trip(|i| [(i * 1999) as i16, -1, i as i16], &layouts());
}

#[test]
fn shared_words_keep_their_values_in_every_layout() {
    let history = |i: i32| [(-i as i8, 65_535), (-128, i as u16), (i as i8, 256)];
    round_trip(
        |i| Voxel { light: i as f32, kind: 255 - i as u8, is_wet: i % 3 == 0, heat: -(i as i16), history: history(i) },
        &layouts(),
    );
    round_trip(numbered::<(u8, bool, u16, Option<u8>)>, &layouts()[..2]);
    round_trip(|i| (i as u8, -1_i8, true, [i as usize], f16::from_f32(i as f32)), &layouts()[..1]);
}

#[kernel]
fn scatter(bytes: &mut Field<u8>, voxels: &mut Field<Voxel>, grains: &mut Field<Grain>) {
    for i in par(0..bytes.len()) {
        // Neighbours are far apart in the loop, so that different threads write one word.
        let (at, member) = (i * 1009 % bytes.len(), i * 4 / bytes.len());
        bytes[at] = (at * 3) as u8;
        let element = i % voxels.len();
        match member {
            0 => voxels[element].kind = element as u8,
            1 => voxels[element].is_wet = element % 2 == 0,
            2 => voxels[element].heat = -element as i16,
            _ => voxels[element].history[element as usize % 3].0 = -3,
        }
        match member {
            0 => grains[element].kind = UBits::new(element as u32),
            1 => grains[element].charge = IBits::new(-element),
            _ => grains[element].place[member as usize - 1] = FixedPoint::new(element as f32 / 16.0 - 9.0),
        }
    }
}

#[test]
fn iterations_that_share_a_word_lose_nothing() {
    let found = as_native(|device| {
        let mut bytes = Field::zeros(device, 200_000).unwrap();
        let (mut voxels, mut grains) = (Field::zeros(device, 500).unwrap(), Field::zeros(device, 500).unwrap());
        scatter(&mut bytes, &mut voxels, &mut grains);
        assert!((0..).zip(bytes.to_vec()).all(|(at, byte): (u32, _)| byte == (at * 3) as u8));
        voxels.to_vec().into_iter().zip(grains.to_vec()).collect()
    });
    let (voxel, grain) = found[10];
    assert_eq!((voxel.kind, voxel.is_wet, voxel.heat, voxel.history[1].0), (10, true, -10, -3));
    assert_eq!((grain.kind.get(), grain.charge.get(), grain.place.map(FixedPoint::get)), (2, 6, [0.0, -8.0, -8.0]));
}

#[kernel]
fn contend(counts: &mut Field<u8>, shorts: &mut Field<i16>, voxels: &mut Field<Voxel>, grains: &mut Field<Grain>) {
    for i in par(0..30_000) {
        let key = (i * 7 + i / 13) % 61;
        atomic_add(&mut counts[key], 3);
        counts[61 + key % 3] ^= i as u8;
        shorts[key] = shorts[key].min((i * key) as i16);
        shorts[61] &= !(1 << (i % 14));
        atomic_add(&mut voxels[key].kind, 1);
        voxels[key].is_wet |= i == 29_999;
        voxels[key].heat = voxels[key].heat.max((i - 29_990) as i16);
        atomic_sub(&mut voxels[key].history[i as usize % 3].1, 1000);
        grains[key].kind += 1;
        grains[key].charge -= 3;
        grains[key].place[1] += 1.0 / 16.0;
    }
}

#[test]
fn atomics_change_only_their_own_bits() {
    let found = as_native(|device| {
        let (mut counts, mut shorts) = (field(device, &[250; 64]), field(device, &[-1; 64]));
        let mut voxels = field(device, &[Voxel { heat: -20_000, light: 1.5, ..Voxel::default() }; 64]);
        let mut grains = Field::zeros(device, 64).unwrap();
        contend(&mut counts, &mut shorts, &mut voxels, &mut grains);
        Vec::from_iter((0..64).map(|i| (counts[i], shorts[i], voxels[i], grains[i])))
    });
    assert_eq!((found[61].1, found[62].1), (-1 << 14, -1));
    assert_eq!(found[0].3.place.map(FixedPoint::get), [0.0, 8.0 - 1.0 / 16.0, 0.0]);
    assert_eq!(found.iter().filter(|it| it.2.is_wet).count(), 1);
}

#[kernel]
fn race(bytes: &mut Field<u8>, pairs: &mut Field<(u8, u8)>, strays: &mut Global<i32>) {
    for i in par(0..100_000) {
        let (key, value) = (i / 2 % 5, if i % 2 == 0 { 0x0F } else { 0xF0 });
        (bytes[key], pairs[key].1) = (value, value);
        **strays += i32::from(![0x0F, 0xF0].contains(&bytes[(key + 1) % 5]));
    }
}

#[test]
fn a_racing_store_is_never_seen_in_part() {
    everywhere(|device| {
        let (mut bytes, mut pairs) = (field(device, &[0x0F; 5]), field(device, &[(7, 0); 5]));
        let mut strays = Global::new(device, 0).unwrap();
        race(&mut bytes, &mut pairs, &mut strays);
        assert_eq!(*strays, 0);
        assert!(pairs.to_vec().iter().all(|pair| matches!(pair, (7, 0x0F | 0xF0))), "{:?}", pairs.to_vec());
    });
}

#[test]
fn quantised_numbers_wrap_or_stop_at_their_ends() {
    let inputs = [(0, 0.0), (9, 0.03), (-9, 0.04), (8, -7.99), (-1, 100.0), (7, f32::NAN), (i32::MIN, -1e30)];
    let found = as_native(|device| {
        mapped!(device, inputs, |(whole, real), (i32, f32)| -> (u32, i32, f32, bool) {
            let fixed = FixedPoint::<8, 4>::new(real);
            let is_whole = IBits::<32>::new(whole).get() == whole && fixed == FixedPoint::new(fixed.get());
            (UBits::<3>::new(whole as u32).get(), IBits::<4>::new(whole).get(), fixed.get(), is_whole)
        })
    });
    let expected =
        [(0, 0, 0.0), (1, -7, 0.0), (7, 7, 0.0625), (0, -8, -8.0), (7, -1, 7.9375), (7, 7, 0.0), (0, 0, -8.0)];
    assert_eq!(found, expected.map(|(a, b, c)| (a, b, c, true)));
}
