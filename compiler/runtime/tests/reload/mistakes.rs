//! Edits that rustc would refuse.

use eddy_foreign::TestDevice;

use super::*;

impl Editor {
    /// Saves an edit with one error, and gives its line and its message.
    #[track_caller]
    fn error(&self, file: &str, changes: &[(&str, &str)]) -> (u32, String) {
        match &*self.save(file, changes) {
            [Reload::Failed { location: Some(at), message, .. }] if at.file.ends_with(file) => {
                (at.line, message.clone())
            }
            other => panic!("{changes:?} gave {other:#?}"),
        }
    }
}

#[test]
fn an_error_has_its_line_and_keeps_the_last_good_kernel() {
    let editor = Editor::new("errors");
    editor.reload(GAME, &[("x + 1.0", "x + 2.0")]);
    let cases = [
        ("out[i] = x +;", "expected an expression"),
        ("out[i] = \"x\";", "no strings"),
        ("out[i] = y;", "no variable `y`"),
        ("out[i] = i;", "must be `f32`"),
        ("out[i] = x.nothing();", "not available"),
        ("out[i] = twice(x, x);", "takes 1 arguments"),
        ("out[i] = x.min();", "takes 2 arguments"),
        ("out[i] = (|a: f32| a)(x, x);", "does not fit"),
        ("out[i] = (|a: f32, b: f32| a + b)(x);", "does not fit"),
        ("input[i] = x;", "behind a `&`"),
        ("let alias = input; alias[i] += x;", "behind a `&`"),
        ("input.deactivate(i);", "behind a `&`"),
        ("atomic_add(&mut input[i], x);", "behind a `&`"),
        ("let mut y = x; atomic_add(&y, x);", "behind a `&`"),
        ("x = 1.0;", "not `mut`"),
        ("1.0 = x;", "cannot be assigned"),
        ("let mut v = vec2(x, x); v.w = 1.0;", "no member `w`"),
        ("out[i] = vec2(x, x).xz().x;", "does not fit"),
        ("out[i] = Ball { radius: x }.radius;", "each member"),
        ("out[i] = (vec2(x, x) + Vec3::ONE).x;", "cannot be applied"),
        ("out[i] = x & x;", "cannot be applied"),
        ("out[i] += vec2(x, x);", "cannot be applied"),
        ("out[i] = (x > 0.0) as f32;", "cannot cast"),
        ("let (a, b) = x;", "does not fit"),
        ("let [a, b, c] = [x, x];", "does not fit"),
        ("let Some(y) = i.checked_add(1);", "does not cover"),
        ("let Some(y) = i.checked_add(1) else {};", "must leave"),
        ("out[i] = match i { 0 => 1.0, 2.. => 2.0, ..0 => 3.0 };", "do not cover"),
        (
            "out[i] = match (Phase::Gas, true) { (Phase::Solid, _) | (_, false) | (Phase::Gas, true) => 1.0 };",
            "do not cover",
        ),
        ("out[i] = match Load::Push(x) { Load::Idle | Load::Twist { .. } | Load::Push(0.0) => x };", "do not cover"),
        ("out[i] = match &[x; 2][..] { [] | [_, _, ..] => x };", "do not cover"),
        ("let Load::Push(a, b) = Load::Idle else { continue };", "does not fit"),
        ("let load = Load::Twist { arm: x };", "each member"),
        ("let load = Load::Pull(x);", "no variant `Pull`"),
        ("out[i] = (0..3).take_while(|j| *j < i).rev().count() as f32;", "cannot run backwards"),
        ("out[i as u32] = x;", "`i32` or `usize`"),
        ("out[i] = { x; };", "ends in a statement"),
        ("out[i] = loop { if x > 0.0 { break } break x };", "must give a `f32`"),
        ("for y in 0.0..x {}", "cannot count"),
        ("for y in ndrange(0, 3) {}", "not a type"),
        ("loop { (|| { break; })(); }", "no such loop"),
        ("'block: { continue 'block; }", "no such loop"),
        ("atomic_and(&mut out[i], x);", "does not fit"),
        ("let many = [(); 4_000_000_000];", "not a type"),
        ("const NONE: i32 = 1 / (1 - 1); out[NONE] = x;", "divide by zero"),
        ("for j in par(0..2) { for k in par(0..2) {} }", "nest only two deep"),
        (
            "let y = if x > 1.0 { let mut y = x; y += input[0]; &mut y } else { &mut out[0] }; *y += x; out[i] = *y;",
            "`y` does not live long enough",
        ),
        (
            "let y = loop { let mut y = [x; 64]; y[i as usize] += input[0]; if y[0] > 0.0 { break &mut y[1] } }; \
             *y += x; out[i] = *y;",
            "`y` does not live long enough",
        ),
    ];
    for (statement, expected) in cases {
        let (line, message) = editor.error(GAME, &[(STATEMENT, statement)]);
        assert!(line == line_of(GAME, STATEMENT) && message.contains(expected), "{statement}: {line}: {message}");
        assert_eq!(editor.probe(), [2.5, 4.0, 9.0]);
    }
    assert!(editor.error(GAME, &[(STATEMENT, "{")]).1.contains("unmatched"));
    assert!(editor.error(GAME, &[(STATEMENT, "out[i] = cells() as f32;")]).1.contains("put `#[func]` on it"));
    assert_eq!(editor.error(GAME, &[("PULL: f32 = 4.0", "PULL: f32 = 4")]).0, line_of(GAME, "PULL: f32"));
    editor.reload(GAME, &[("x + 1.0", "x + 3.0")]);
    assert_eq!(editor.probe(), [3.5, 5.0, 10.0]);
}

#[test]
fn what_never_ends_is_refused() {
    let editor = Editor::new("endless");
    assert!(editor.error(GAME, &[("value * 2.0", "inner::shifted(value)")]).1.contains("calls itself"));
    let growing = "    deeper(&a); a\n}\n#[func] fn deeper<T>(x: &T) { deeper(&(x, x)) }";
    let (_, message) = editor.error(GAME, &[("    a\n}", growing)]);
    assert!(message.contains("too deeply"), "{message}");
    let open = [("pub mod inner {", "#[func] fn open(x: _) -> f32 { 1.0 }\npub mod inner {"), ("x + 1.0", "open(x)")];
    assert!(editor.error(GAME, &open).1.contains("whole type"));
    // Nor can new text reach the library's unchecked accesses.
    let others = [
        "const A: f32 = B; const B: f32 = A; out[i] = A;",
        "type T = [T; 2]; let t: T;",
        "*Default::word_mut(out, 99) = 0;",
    ];
    for statement in others {
        let outcomes = editor.save(GAME, &[(STATEMENT, statement)]);
        assert!(matches!(&*outcomes, [Reload::NeedsRebuild { .. }]), "{statement}: {outcomes:#?}");
    }
    assert_eq!((editor.probe(), editor.survey()), (BUILT.into(), SURVEY.into()));
}

#[test]
fn an_error_in_one_file_holds_back_the_others() {
    let editor = Editor::new("together");
    editor.error(SHAPES, &[("* 10.0", "* true")]);
    assert!(matches!(&*editor.save(GAME, &[("x + 1.0", "x + 2.0")]), [Reload::Failed { .. }]));
    assert_eq!(editor.probe(), BUILT);
    assert_eq!(editor.reload(SHAPES, &[("* 10.0", "* 20.0")]).1, ["probe", "survey"]);
    assert_eq!((editor.probe()[0], editor.survey()[5]), (2.5, 80.0));
}

#[test]
fn an_error_that_only_a_launch_finds_keeps_the_old_kernel_too() {
    let editor = Editor::new("late");
    let is_reported = |expected: &str| {
        let outcomes = editor.reloader.apply();
        assert!(matches!(&*outcomes, [Reload::Failed { message, .. }] if message.contains(expected)), "{outcomes:#?}");
    };
    editor.reload(GAME, &[("x + 1.0", "x + 2.0")]);
    editor.reload(GAME, &[(STATEMENT, "let hidden = (input, 0); hidden.0[i] = x; out[i] = x;")]);
    assert_eq!(editor.probe(), [2.5, 4.0, 9.0]);
    is_reported("behind a `&`");

    // This suits the types that other tests launch it with.
    editor.reload(GAME, &[("out[0] = either(a, b);", "out[0] = a + b;")]);
    for device in &editor.devices {
        let mut out = Field::zeros(device, 1).unwrap();
        game::choose(&mut out, true, false);
        assert_eq!((out.to_vec(), device.sync()), (vec![true], Ok(())));
    }
    is_reported("cannot be applied");
}

#[test]
fn an_edit_beyond_a_devices_limits_is_refused() {
    let editor = Editor::watching(copy_of_sources("limits"), vec![Device::baseline_gpu().unwrap()]);
    let outcomes = editor.save(GAME, &[("fields[0][i] = 1.0;", "fields[0][i] = (fields[1][i] as u64 / 3) as f32;")]);
    assert!(
        matches!(&*outcomes, [Reload::Failed { message, .. }] if message.contains("cannot run on this GPU")),
        "{outcomes:#?}"
    );
    let mut fields = [(); 9].map(|()| Field::zeros(&editor.devices[0], 1).unwrap());
    game::spread(&mut fields);
    assert_eq!((fields[0].to_vec(), editor.devices[0].sync()), (vec![1.0], Ok(())));
}

/// Each statement is valid. Spaces divide it into the pieces that are exchanged.
const SEEDS: [&str; 8] = [
    "let mut v = vec2 ( x , 1.0 ) ; v . x += v . yx ( ) . y ; out [ i ] = ( Mat2::IDENTITY * v ) . length ( ) ;",
    "let ( a , [ b , .. ] ) = ( i , [ x ; 3 ] ) ; out [ a ] = if a > 1 && true { b } else { - b } ;",
    "let f = | a : f32 , k | a * k ; for k in ( 0 .. i ) . rev ( ) { out [ k ] += f ( x , k as f32 ) ; }",
    "let mut b = Ball { radius : x , centre : Vec2::ONE } ; let r = & mut b . radius ; * r = b . weight ( ) ;",
    "out [ i ] = match ( Some ( & x ) , Phase::Gas ) { ( Some ( y ) , Phase::Solid ) => * y , _ => 1.0 } ;",
    "let mut n = [ i ; 4 ] ; atomic_max ( & mut n [ i as usize ] , i << 1 ) ; for y in & n { out [ * y ] = x ; }",
    "let p = either ( & input , & input ) ; let n = 'a : loop { break 'a p . len ( ) } ; assert! ( n != 0 ) ;",
    "for c in ndrange ( IVec2::ZERO , ivec2 ( i , 2 ) ) { let Some ( k ) = c . x . checked_add ( 1 ) else { continue } ; }",
];

/// Every error has a line, which a panic in the compiler or a shader that is refused has not.
#[test]
fn garbled_bodies_never_break_the_compiler() {
    let editor = Editor::new("garbled");
    let kind = |piece: &str| match piece {
        "(" | ")" | "[" | "]" | "{" | "}" | "," | ";" | ":" | "." | "=>" | "|" | "'a" => 0,
        "let" | "mut" | "if" | "else" | "for" | "in" | "as" | "match" | "loop" | "break" | "assert!" => 0,
        _ if piece.starts_with(char::is_alphanumeric) => 1,
        _ => 2,
    };
    let pieces =
        Vec::from_iter(SEEDS.iter().flat_map(|seed| seed.split(' ')).chain(["()", "out", "(x,i)", "None", "[]"]));
    let mut state = 1_u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    SEEDS.iter().for_each(|seed| _ = editor.reload(GAME, &[(STATEMENT, seed)]));
    let mut refused = 0;
    let rounds = std::env::var("EDDY_GARBLED").map_or(80, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let mut text = Vec::from_iter(SEEDS[round % SEEDS.len()].split(' '));
        let place = std::iter::repeat_with(|| below(text.len())).find(|&place| kind(text[place]) != 0).unwrap();
        let fits = |piece: &&str| kind(piece) == kind(text[place]) || piece.len() > 1 && piece.starts_with(['(', '[']);
        let is_known =
            |piece: &&str| piece.len() > 1 || kind(piece) == 2 || "xi12".contains(piece) || text.contains(piece);
        text[place] = std::iter::repeat_with(|| pieces[below(pieces.len())]).filter(fits).find(is_known).unwrap();
        for outcome in editor.save(GAME, &[(STATEMENT, &text.join(" "))]) {
            assert!(!matches!(outcome, Reload::Failed { location: None, .. }), "{}: {outcome}", text.join(" "));
            refused += usize::from(matches!(outcome, Reload::Failed { .. }));
        }
    }
    assert!(refused > rounds / 4, "{refused}");
}
