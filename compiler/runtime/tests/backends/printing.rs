//! `println!` and the messages of assertions.

use super::*;

#[derive(Element, Clone, Copy, Debug, PartialEq)]
enum Phase {
    Solid,
    Liquid,
}

#[derive(Element, Clone, Copy, Debug)]
struct Probe {
    at: Vec2,
    phase: Phase,
    hits: [u32; 2],
}

#[test]
fn values_are_formatted_as_rust_formats_them() {
    #[kernel]
    fn show(probes: &Field<Probe>, n: i32, x: f32) {
        let probe = probes[0];
        println!("{n} {n:5} {n:+05} {n:x} {:08b} {{}} {1} {1:?} {x:.2} {x:9.1e} {y:?}", n as u32 & 7, x, y = x.floor());
        println!();
        println!(
            "{} {:.1} {:?} {:?} {}",
            probe.at,
            probe.at,
            probe.at.as_ivec2(),
            (n > 0, [x; 2]),
            Mat2::from_diagonal(probe.at)
        );
        for i in par(probes) {
            if probes[i].phase == Phase::Liquid {
                println!("{i}: {:?}", probes[i]);
            }
        }
        println!("{:?}", Mat2::IDENTITY);
    }
    let lines = as_native(|device| {
        let probes = [Phase::Solid, Phase::Liquid].map(|phase| Probe { at: vec2(1.0, -2.25), phase, hits: [3, 4] });
        device.capture_output(|| {
            [(42, 1234.5), (-3, 2.0)].into_iter().for_each(|(n, x)| show(&field(device, &probes), n, x))
        })
    });
    assert_eq!(lines.len(), 10);
    assert_eq!(lines[3], "1: Probe { at: Vec2(1.0, -2.25), phase: Liquid, hits: [3, 4] }");
}

#[test]
fn output_is_capped_and_survives_a_fault() {
    #[kernel]
    fn chatter(cells: &Field<i32>) {
        for i in par(0..10_000) {
            println!("{}", i + cells[0]);
        }
        assert_eq!(cells[0], 2, "in {} cell", cells.len());
    }
    everywhere(|device| {
        let mut lines = device.capture_output(|| chatter(&field(device, &[1])));
        assert_eq!(lines.pop().unwrap(), "[kernel `chatter` printed 9744 more lines]");
        let numbers: std::collections::BTreeSet<i32> = lines.iter().map(|line| line.parse().unwrap()).collect();
        assert!(numbers.len() == 256 && numbers.iter().all(|n| (1..=10_000).contains(n)));
        let fault = device.sync().unwrap_err().to_string();
        assert!(fault.ends_with("assertion `left == right` failed: in 1 cell\n  left: 1\n right: 2"), "{fault}");
    });
}
