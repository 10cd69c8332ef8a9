//! Edits that need a rebuild.

use super::*;

#[test]
fn what_only_rustc_can_change_is_named_and_the_old_kernels_stay() {
    let editor = Editor::new("rebuilds");
    let cases = [
        (GAME, ("scale: f32, idle", "scale: i32, idle"), "probe", "signature"),
        (GAME, ("twice(value: f32)", "twice(value: f32, more: f32)"), "twice", "signature"),
        (GAME, ("#[kernel]\npub fn probe", "#[kernel(f64)]\npub fn probe"), "probe", "attributes"),
        (GAME, ("* scale", "* scale * idle"), "probe", "parameter `idle`"),
        (GAME, ("host!(HOSTED + 1.0)", "host!(HOSTED + 2.0)"), "constants", "`host!`"),
        (GAME, ("* scale", "* host!(scale)"), "probe", "`host!`"),
        (GAME, ("const OWN: f32", "const HOSTED: f32 = 3.0; const OWN: f32"), "constants", "`host!`"),
        (GAME, ("consts::PI;", "consts::E as PI;"), "use std::f32::consts::E as PI", "imports"),
        (GAME, ("CELLS: i32 = 4", "CELLS: i32 = 5"), "CELLS", "host code sees this constant too, in `cells`"),
        (GAME, ("HOSTED: f32 = 1.0", "HOSTED: f32 = 2.0"), "HOSTED", "host code sees"),
        (GAME, ("OPEN: f32 = 5.0", "OPEN: f32 = 6.0"), "OPEN", "`pub`"),
        (GAME, ("halved(9.0)", "halved(8.0)"), "constants", "`COMPUTED`"),
        (GAME, ("x / 2.0", "x / 3.0"), "halved", "kernels may depend on it"),
        (GAME, ("-x\n", "x\n"), "negation!", "macro"),
        (GAME, ("* scale", "* Transform::IDENTITY.scale.x"), "probe", "`Transform::IDENTITY`"),
        (GAME, ("* scale", "* { use unknown::*; twice(scale) }"), "probe", "`twice`"),
        (GAME, ("* scale", "* scale.copysign(2.0)"), "probe", "the one in `Rounded`"),
        (SHAPES, ("pub radius: f32", "pub radius: f32, pub spin: f32"), "Ball", "type that was built"),
        (SHAPES, ("Solid,\n    Liquid", "Liquid,\n    Solid"), "Phase", "type that was built"),
        (
            SHAPES,
            ("fn mass(&self) -> f32 {", "fn weight(&self) -> f32 { 0.0 } fn mass(&self) -> f32 {"),
            "<Ball as Weigh>::weight",
            "no trait",
        ),
        (SHAPES, ("#[func]\npub fn area", "pub fn area"), "area", "no longer"),
    ];
    for (file, change, name, cause) in cases {
        let along = if file == GAME { ("x + 1.0", "x + 2.0") } else { ("* 10.0", "* 20.0") };
        let outcomes = editor.save(file, &[change, along]);
        let is_it = |outcome: &Reload| {
            matches!(outcome, Reload::NeedsRebuild { item, reason, location, .. }
                if item == name && reason.contains(cause) && location.file.ends_with(file))
        };
        let is_refusal = |outcome: &Reload| matches!(outcome, Reload::NeedsRebuild { .. });
        assert!(outcomes.iter().any(is_it) && outcomes.iter().all(is_refusal), "{change:?} gave {outcomes:#?}");
        assert_eq!((editor.probe(), editor.survey()), (BUILT.into(), SURVEY.into()));
        assert_eq!(editor.reload(file, &[]), (vec![], vec![]));
    }
}

#[test]
fn a_constant_that_another_file_names_needs_a_rebuild() {
    let editor = Editor::new("readers");
    editor.write("game/prelude.rs", original("game/prelude.rs") + "pub fn step() -> f32 { super::STEP }");
    let outcomes = editor.save(GAME, &[("PULL: f32 = 4.0", "PULL: f32 = 6.0")]);
    assert!(
        matches!(&*outcomes, [Reload::NeedsRebuild { item, reason, .. }] if item == "STEP" && reason.contains("prelude.rs")),
        "{outcomes:#?}"
    );
}

#[test]
fn a_change_to_host_code_is_said_once_and_holds_no_kernel_back() {
    let editor = Editor::new("host");
    let host = ("    CELLS\n", "    CELLS + 1\n");
    let outcomes = editor.save(GAME, &[host, ("x + 1.0", "x + 2.0")]);
    let [Reload::Applied { .. }, remark] = &*outcomes else { panic!("{outcomes:#?}") };
    let place = format!("{GAME}:{}:8", line_of(GAME, "fn cells"));
    assert!(
        remark.to_string().ends_with(&format!("{place}: the edit to `cells` needs a rebuild: it is host code")),
        "{remark}"
    );
    assert_eq!(editor.probe(), [2.5, 4.0, 9.0]);
    editor.reload(GAME, &[host, ("x + 1.0", "x + 3.0")]);
    assert_eq!(editor.probe(), [3.5, 5.0, 10.0]);
}

#[test]
fn the_native_backend_says_once_that_it_cannot_reload() {
    let editor = Editor::watching(copy_of_sources("native"), vec![Device::new(Backend::Native).unwrap()]);
    let outcomes = editor.outcomes();
    assert!(matches!(&*outcomes, [Reload::Unavailable { reason, .. }] if reason.contains("native")), "{outcomes:#?}");
    assert_eq!((editor.save(GAME, &[("x + 1.0", "x + 2.0")]), editor.probe()), (vec![], BUILT.into()));
}
