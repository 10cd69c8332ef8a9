//! The members of a `KernelArg` that only the host can use.

use std::collections::HashMap;
use std::sync::Arc;

use super::*;

#[derive(KernelArg)]
struct Pond<T: Element> {
    #[snapshot(skip)]
    name: String,
    depths: Field<T>,
    #[snapshot(skip)]
    pictures: [Option<Arc<str>>; 2],
    rain: T,
    #[snapshot(skip)]
    on_overflow: Box<dyn Fn() -> f32>,
}

#[derive(KernelArg)]
struct Park {
    pond: Pond<f32>,
    visitors: HashMap<u32, f32>,
    fee: f32,
}

fn park(device: &Device) -> Park {
    let (name, depths) = ("mill".into(), Field::from_slice(device, 2, &[1.0, 2.0]).unwrap());
    let pond = Pond { name, depths, pictures: [None, Some("swan".into())], rain: 0.5, on_overflow: Box::new(|| 100.0) };
    Park { pond, visitors: HashMap::new(), fee: 10.0 }
}

#[func]
fn rainfall<T: Element>(pond: &Pond<T>) -> T {
    pond.rain
}

#[kernel]
fn fill(park: &mut Park) {
    let extra = host!(park.pond.name.len() as f32 + (park.pond.on_overflow)());
    let Park { pond, visitors: _, fee } = park;
    for i in par(&pond.depths) {
        pond.depths[i] += rainfall(pond) + *fee + extra;
    }
}

#[test]
fn kernels_pass_over_them() {
    everywhere(|device| {
        let mut park = park(device);
        fill(&mut park);
        assert_eq!(park.pond.depths.to_vec(), [115.5, 116.5]);
    });
}

#[kernel(lazy)]
fn by_member(park: &mut Park) {
    park.pond.depths[0] = park.pond.name.len() as f32;
}

#[kernel(lazy)]
fn by_pattern(park: &mut Park) {
    let Pond { depths, name, .. } = &mut park.pond;
    depths[0] = name.len() as f32;
}

#[test]
fn a_kernel_that_uses_one_is_refused() {
    for device in [named("native"), named("cpu")] {
        for kernel in [by_member, by_pattern] {
            kernel(&mut park(&device));
            let error = device.sync().unwrap_err().to_string();
            assert!(error.contains("this member is a `String`, which only the host can use"), "{error}");
            assert!(error.contains("name.len()"), "{error}");
        }
    }
}

#[test]
fn a_snapshot_leaves_out_only_those_that_are_marked() {
    let mut park = park(&named("cpu"));
    let error = Snapshot::take(&park).unwrap_err().to_string();
    assert!(error.contains("`visitors` is a `HashMap<u32, f32>`") && error.contains("#[snapshot(skip)]"), "{error}");

    let snapshot = Snapshot::take(&park.pond).unwrap();
    fill(&mut park);
    park.pond.name = "duck".into();
    snapshot.restore(&mut park.pond).unwrap();
    assert_eq!((park.pond.depths.to_vec(), &*park.pond.name), (vec![1.0, 2.0], "duck"));
    assert_eq!(park.pond.pictures[1].as_deref(), Some("swan"));
}
