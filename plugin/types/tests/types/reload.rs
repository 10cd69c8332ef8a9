//! Hot reload of a copy of this file, with names of Bevy's that the built kernel lacks.
#![allow(unused_imports, reason = "the edits use them")]

use std::fs;
use std::path::Path;

use bevy_math::bounding::Aabb3d;
use bevy_math::{Dir3, Vec3, ops};
use bevy_transform::components::Transform;
use eddy_runtime::prelude::*;
use eddy_runtime::{Reload, Reloader};

#[derive(KernelArg)]
struct Gauge {
    label: String,
    reading: Global<f32>,
}

#[kernel]
fn measure(gauge: &mut Gauge) {
    *gauge.reading = 1.0;
}

#[test]
fn an_edit_can_name_them_and_no_member_of_the_host() {
    let built = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/types/reload.rs");
    let now = Path::new(env!("CARGO_TARGET_TMPDIR")).join("types-reload/reload.rs");
    let save = |value: &str| {
        let text = include_str!("reload.rs").replacen("= 1.0;", &format!("= {value};"), 1);
        fs::write(now.with_extension("saving"), text).unwrap();
        fs::rename(now.with_extension("saving"), &now).unwrap();
    };
    fs::create_dir_all(now.parent().unwrap()).unwrap();
    save("1.0");
    let device = Device::new(Backend::Cpu).unwrap();
    let reloader = Reloader::with_moved_sources([&device], built, &now);
    let mut gauge = Gauge { label: "depth".into(), reading: Global::new(&device, 0.0).unwrap() };
    let mut edit = |value| {
        save(value);
        reloader.wait();
        let news = reloader.apply();
        measure(&mut gauge);
        (*gauge.reading, news)
    };

    let (reading, news) =
        edit("Aabb3d::new(Transform::IDENTITY.forward(), Vec3::ONE).min.z + ops::sqrt(Dir3::Y.yx().x * 49.0)");
    assert!(matches!(*news, [Reload::Applied { .. }]) && reading == 5.0, "{reading} {news:?}");
    let (reading, news) = edit("gauge.label.len() as f32");
    let is_refused = matches!(&*news, [Reload::Failed { message, .. }] if message.contains("only the host can use"));
    assert!(is_refused && reading == 5.0, "{reading} {news:?}");
}
