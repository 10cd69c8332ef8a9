//! Edits that are applied.

use std::f32::consts::PI;

use eddy_runtime::Error;

use super::*;
use crate::game::prelude::*;
use crate::game::shapes::*;
use crate::game::*;

#[test]
fn a_kernel_changes_when_it_is_applied_and_changes_back() {
    let editor = Editor::new("kernel");
    assert_eq!((editor.outcomes(), editor.probe()), (vec![], BUILT.into()));
    editor.write(GAME, edited(GAME, &[("x + 1.0", "x + 2.0")]));
    editor.reloader.wait();
    assert_eq!(editor.probe(), BUILT);
    assert_eq!(Vec::from_iter(editor.reloader.apply().iter().map(Reload::to_string)), ["reloaded `probe`"]);
    assert_eq!(editor.probe(), [2.5, 4.0, 9.0]);
    assert_eq!(editor.reload(GAME, &[]), (vec!["probe".into()], vec!["probe"]));
    assert_eq!((editor.outcomes(), editor.probe()), (vec![], BUILT.into()));
}

#[test]
fn a_tape_differentiates_the_version_that_ran() {
    let editor = Editor::new("derivative");
    let slopes = || {
        editor.run(3, |device, slopes| {
            let [x, ones] = [INPUT, [1.0; 3]].map(|values| Field::from_slice(device, 3, &values).unwrap());
            let (mut out, mut tape) = (Field::zeros(device, 3).unwrap(), Tape::new(device));
            let input = tape.input(&x).unwrap();
            tape.record(|| probe(&x, &mut out, 1.0, 0.0));
            *slopes = tape.forward(&[input.along(&ones)]).unwrap().of(&out).unwrap();
        })
    };
    assert_eq!(slopes(), [1.0; 3]);
    editor.reload(GAME, &[("x + 1.0", "x * without_derivative(3.0) * x")]);
    assert_eq!(slopes(), [3.0, 12.0, 42.0]);
}

#[test]
fn every_kind_of_function_is_reloaded() {
    let editor = Editor::new("functions");
    let cases: [(_, _, _, &[(usize, f32)]); 8] = [
        (GAME, ("value * 2.0", "value * 3.0"), "twice", &[(0, 3.0), (1, 103.0)]),
        (GAME, ("+ 100.0", "+ 200.0"), "shifted", &[(1, 202.0)]),
        (GAME, ("    a\n}", "    b\n}"), "either", &[(2, 2.0)]),
        (SHAPES, ("radius * 2.0", "radius * Self::default().centre.x.cos() * 5.0"), "Ball::width", &[(3, 5.0)]),
        (SHAPES, ("self.first", "self.second"), "Pair<T>::pick", &[(4, 2.0)]),
        (SHAPES, ("* 10.0", "* 20.0"), "Weigh::weight", &[(5, 80.0)]),
        (SHAPES, ("+ 3.0", "+ Vec3::Z.z"), "<Ball as Weigh>::mass", &[(5, 20.0)]),
        (PHYSICS, ("speed * 0.5", "lift(speed)"), "drag", &[(6, 64.0)]),
    ];
    for (file, change, function, cells) in cases {
        let (functions, kernels) = editor.reload(file, &[change]);
        assert!(
            functions == [function] && kernels.contains(&"survey") && !kernels.contains(&"probe"),
            "{functions:?} {kernels:?}"
        );
        let mut expected = SURVEY;
        cells.iter().for_each(|&(index, value)| expected[index] = value);
        assert_eq!(editor.survey(), expected, "{function}");
        editor.reload(file, &[]);
    }
    assert_eq!(editor.survey(), SURVEY);
    assert_eq!(editor.reload(GAME, &[("11.0", "twice(6.0)")]).0, ["fill"]);
    assert_eq!(editor.run(1, |_, out| nested(out)), [12.0]);
}

#[test]
fn every_variant_is_renewed_and_fields_keep_their_values() {
    let editor = Editor::new("variants");
    let layouts = [Layout::new(), Layout::new().tiled(2), Layout::new().pointer(2).dense(2)];
    let each = editor.devices.iter().flat_map(|device| layouts.iter().map(move |layout| (device, layout)));
    let mut fields = Vec::from_iter(each.map(|(device, layout)| Field2::with_layout(device, [4, 4], layout).unwrap()));
    for field in &mut fields {
        field[[1, 1]] = 10.0;
        bump(field);
    }
    assert_eq!(editor.run(1, |_, out| choose(out, 1.0, 2.0)), [1.0]);
    let (_, kernels) = editor.reload(GAME, &[("value * 2.0", "value * 200.0"), ("    a\n}", "    b\n}")]);
    assert_eq!(kernels, ["bump", "choose", "survey"]);
    for field in &mut fields {
        bump(field);
        assert_eq!(field[[1, 1]], 111.0);
    }
    assert_eq!(editor.run(1, |_, out| choose(out, 1.0, 2.0)), [2.0]);
    for device in &editor.devices {
        let mut unseen = Field::zeros(device, 1).unwrap();
        choose(&mut unseen, 1_u8, 2);
        assert_eq!(unseen.to_vec(), [2]);
    }
    // Another device is not watched.
    let mut out = Field::zeros(&Device::new(Backend::Cpu).unwrap(), 1).unwrap();
    choose(&mut out, 1.0_f32, 2.0);
    assert_eq!(out.to_vec(), [1.0]);
}

/// Each block is both saved as text and built by rustc.
macro_rules! bodies {
    ($x:ident: $($body:block)*) => {
        [$((stringify!($body), (|$x: f32| -> f32 { $body }) as fn(f32) -> f32)),*]
    };
}

#[test]
fn names_that_the_body_lacked_mean_what_they_do_to_rustc() {
    let editor = Editor::new("names");
    let bodies = bodies! { x:
        { let mut sum = 0.0; for k in 0..3 { sum += x.powi(k) } sum + x.sin() * PI + std::f32::consts::TAU }
        { (Mat2::from_angle(x) * Vec2::X).y + vec4(x, 1.0, 2.0, 3.0).zx().y + Vec3A::NEG_Z.z + IVec3::ONE.as_vec3().x }
        { (Quat::from_euler(EulerRot::XYZ, x, 0.0, 0.0) * Vec3::Y).z + Mat3::IDENTITY.determinant() + f32::EPSILON }
        { (x as u8).wrapping_add(u8::MAX) as f32 + f16::from_f32(x).to_f32() + eddy_runtime::glam::I16Vec2::X.x as f32 }
        { twice(x) + inner::shifted(x) + disc(x) + crate::game::shapes::area(x) + eddy_test_physics::lift(x) + LIMIT }
        { let ball: Ball = Ball { radius: x, ..Default::default() }; ball.width() + Ball::default().weight() }
        { let pair: Pair<[f32; 2]> = Pair { first: [x; 2], second: [0.0; 2] }; pair.pick()[1] }
        {
            use Phase::*;
            let phase = if x < 1.0 { Solid } else if x < 3.0 { Phase::Liquid } else { Gas };
            match phase { Solid => 1.0, Liquid | Gas => phase as i32 as f32 * 10.0 }
        }
        {
            const SIDE: usize = 1 + 2;
            type Row = [f32; SIDE * 2];
            let (mut a, mut b): (Row, Row) = ([x; 6], std::array::from_fn(|k| k as f32));
            std::mem::swap(&mut a, &mut b);
            debug_assert!(x > 0.0);
            a[5] + b[0] + const { 1.0_f32 / 4.0 }
        }
        {
            let (mut list, mut count) = (ShortList::<f32, 4>::default(), 1);
            list.push(x);
            atomic_add(&mut count, 2);
            for cell in ndrange(IVec2::ZERO, ivec2(2, 2)) { count += cell.x }
            list[0] + count as f32 + random::<f32>().floor()
        }
        {
            let load = if x < 1.0 { Load::Idle } else if x < 3.0 { Load::Push(x) } else { Load::Twist { arm: 2.0, force: x } };
            let slot = if x > 1.0 { Slot::Taken(x) } else { Slot::Vacant };
            let held = match slot { Slot::Taken(y) => y, Slot::Vacant => 9.0 };
            use Load::*;
            held + match load { Idle => 0.5, Push(force) | Twist { force, .. } => force * 2.0 }
        }
        {
            fn root(x: f32) -> Result<f32, bool> { Ok((x > 1.0).then_some(x).ok_or(true)?.sqrt()) }
            let row = [x, 2.0, 3.0];
            let last = match &row[1..] { [] => 0.0, [.., last] => *last };
            row[..2].iter().copied().map(twice).map(f32::abs).filter_map(|y| root(y).ok()).sum::<f32>() + last
        }
        { match (x as i8, (x > 1.0).then_some(x > 3.0)) { (..0, _) | (_, None) => 1.0, (0..=5, Some(_)) => 2.0, (6.., Some(true | false)) => 3.0 } }
    };
    for (text, built) in bodies {
        editor.reload(GAME, &[("x + 1.0", text)]);
        let (found, expected) = (editor.probe(), INPUT.map(built));
        assert!(is_close(&found, &expected), "{text} gives {found:?}, and not {expected:?}");
    }
}

#[test]
fn helpers_can_be_added_and_parameters_left_unused() {
    let editor = Editor::new("helpers");
    let helpers = "#[func] fn tripled(x: f32) -> f32 { sum(&[x; 3]) + EXTRA }
        #[func] fn sum<const N: usize>(all: &[f32; N]) -> f32 { let mut sum = 0.0; for x in all { sum += x } sum }
        #[func] fn first(field: &Field<f32>) -> f32 { field[0] }
        #[func] impl Ball { fn grown(self) -> Self { Self { radius: self.radius + 1.0, ..self } } }
        const EXTRA: f32 = STEP * 50.0;
        pub mod inner {";
    let body = "out[i] = tripled(input[i]) + first(input) + Ball::default().grown().radius;";
    let changes = [("pub mod inner {", helpers), (STATEMENT, body), ("let x = input[i] * scale;", "")];
    assert_eq!(editor.reload(GAME, &changes).0, ["Ball::grown", "first", "probe", "sum", "tripled"]);
    assert_eq!(editor.probe(), [103.0, 107.5, 122.5]);
    let changes = [&changes[..], &[("radius + 1.0", "radius + 2.0")]].concat();
    assert_eq!(editor.reload(GAME, &changes), (vec!["Ball::grown".into()], vec!["probe"]));
    assert_eq!(editor.probe(), [104.0, 108.5, 123.5]);

    // As in rustc, a new function hides what a glob gave, and a new method hides a trait's.
    let hiding = "#[func] fn twice(x: f32) -> f32 { x * 20.0 }
        #[func] impl Ball { pub fn weight(&self) -> f32 { 6.0 } }
        use super::*;";
    editor.reload(GAME, &[("use super::*;", hiding)]);
    assert_eq!(editor.survey(), [2.0, 120.0, 1.0, 2.0, 1.0, 6.0, 4.0, -1.0]);
}

#[test]
fn constants_that_only_kernels_see_are_reloaded() {
    let editor = Editor::new("constants");
    assert_eq!(editor.constants(), [4.0, 2.0, 2.0, 7.0, 13.5, 2.0]);
    let changes =
        [("PULL: f32 = 4.0", "PULL: f32 = vec2(9.0, PI).x + 1.0"), ("ROWS: usize = 2", "ROWS: usize = 1 << 2")];
    assert_eq!(editor.reload(GAME, &changes), (vec!["constants".into()], vec!["constants"]));
    assert_eq!(editor.constants(), [10.0, 5.0, 4.0, 7.0, 13.5, 2.0]);
    editor.reload(GAME, &[("OWN: f32 = 7.0", "OWN: f32 = -COMPUTED")]);
    assert_eq!(editor.constants(), [4.0, 2.0, 2.0, -4.5, 13.5, 2.0]);
}

#[test]
fn faults_follow_the_new_text() {
    let editor = Editor::new("faults");
    let line = line_of(GAME, "out[index]");
    let faults_at = |expected: (u32, u32)| {
        for device in &editor.devices {
            overrun(&mut Field::zeros(device, 1).unwrap(), 1);
            let Err(Error::Fault(fault)) = device.sync() else { panic!("no fault on {device:?}") };
            assert_eq!((fault.location.line, fault.location.column), expected);
            assert!(fault.location.file.ends_with(GAME));
        }
    };
    faults_at((line, 5));
    assert_eq!(editor.save(GAME, &[("pub mod prelude;", "// Moved.\n\npub mod prelude;")]), []);
    faults_at((line + 2, 5));
    editor.reload(GAME, &[("out[index] = 1.0;", "out[0] = 1.0;\n  out[index + 1] = 1.0;")]);
    faults_at((line + 1, 3));
}
