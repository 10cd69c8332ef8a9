//! The table of features in docs/backends.md is what the devices do.

use super::*;

const COLUMNS: [(&str, &str); 6] = [
    ("native", "native"),
    ("CPU", "cpu"),
    ("Vulkan", "gpu"),
    ("baseline WebGPU", "baseline"),
    ("OpenGL", "opengl"),
    ("exported C", "quick"),
];

/// Whether a device gives the right answer with a feature.
type Works = fn(&Device) -> bool;

macro_rules! rows {
    ($($name:literal, $(#[$attribute:meta])* |$field:ident: $ty:ty| $body:block gives $expected:expr;)*) => {
        [$(($name, (|device| {
            $(#[$attribute])*
            fn probe($field: &mut Field<$ty>) {
                for _ in par(0..4) $body
            }
            let mut field = Field::zeros(device, 2).unwrap();
            probe(&mut field);
            field[0] == $expected
        }) as Works)),*]
    };
}

#[kernel]
fn collect(cells: &mut Field<i32>, list: &mut List<i32>) {
    cells[900] = 5;
    for i in par(&cells) {
        list.push(i);
    }
}

#[kernel]
fn speak(cells: &Field<i32>) {
    println!("{}", cells[0]);
}

#[test]
fn the_table_of_features_is_true() {
    let of_numbers = rows! {
        "Atomics on 32-bit integers and floats", #[kernel] |x: (i32, f32)| { x[0].0 += 2; x[0].1 += 0.5 } gives (8, 2.0);
        "8- and 16-bit integers, `f16`", #[kernel] |x: (u8, i16, f16)| { x[0] = (x[1].0.wrapping_sub(1), -3, f16::from_f32(0.5)) }
            gives (255, -3, f16::from_f32(0.5));
        "Random numbers", #[kernel] |x: u32| { x[0] += u32::from(random::<u32>() != random::<u32>()) } gives 4;
        "64-bit integers", #[kernel] |x: u64| { x[0] = (x[1] + 3) << 40 } gives 3 << 40;
        "Other 64-bit atomics than sums", #[kernel] |x: u64| { atomic_max(&mut x[0], 1 << 40); } gives 1 << 40;
        "`f64`", #[kernel(f64)] |x: f64| { x[0] = (x[1] + 1.0) / 4.0 } gives 0.25;
        "`exp`, `sin` and the like on `f64`", #[kernel(f64)] |x: f64| { x[0] = x[1].exp() } gives 1.0;
    };
    let others: [(_, Works); 3] = [
        ("Sparse fields and lists", |device| {
            let mut cells = Field::with_layout(device, 1000, &Layout::new().pointer(8).bitmasked(8)).unwrap();
            let mut list = List::with_capacity(device, 4).unwrap();
            collect(&mut cells, &mut list);
            list.to_vec() == [900]
        }),
        ("`println!`", |device| device.capture_output(|| speak(&Field::zeros(device, 1).unwrap())) == ["0"]),
        ("Faults with their line and values", |device| {
            speak(&Field::zeros(device, 0).unwrap());
            matches!(device.sync(), Err(Error::Fault(fault)) if fault.location.file == file!() && fault.message.contains("index 0"))
        }),
    ];
    let (devices, mut table) = (COLUMNS.map(|(_, name)| common::named(name)), String::new());
    table += &format!("| | {} |\n|{}\n", COLUMNS.map(|(title, _)| title).join(" | "), "---|".repeat(7));
    for (feature, works) in others.into_iter().chain(of_numbers) {
        let cell = |device: &Device| match (works(device), device.sync()) {
            (true, Ok(())) => "yes",
            (_, Err(Error::Limit(_))) => "no",
            outcome => panic!("{feature} on {device:?}: {outcome:?}"),
        };
        table += &format!("| {feature} | {} |\n", devices.each_ref().map(cell).join(" | "));
    }
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/backends.md")).unwrap();
    assert!(manual.replace('\r', "").contains(&table), "the table should be:\n{table}");
}
