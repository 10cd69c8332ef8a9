//! Runs the command on copies of the small workspace in `game`.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

/// A diagnostic's file, line, level and message.
type Diagnostic = (String, usize, String, String);

const SOURCES: [&str; 4] =
    ["arcade/examples/sound.rs", "arcade/examples/unmarked.rs", "arcade/src/main.rs", "physics/src/lib.rs"];

struct Game(TempDir);

impl Game {
    fn new() -> Self {
        let game = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        for file in SOURCES.iter().chain(&["Cargo.toml", "arcade/Cargo.toml", "physics/Cargo.toml"]) {
            fs::create_dir_all(game.path(file).parent().unwrap()).unwrap();
            fs::copy(Path::new("tests/game").join(file), game.path(file)).unwrap();
        }
        game
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    fn edit(&self, file: &str, old: &str, new: &str) {
        fs::write(self.path(file), self.read(file).replace(old, new)).unwrap();
    }

    /// Runs a program in the game's folder. Cargo builds no dependency there, since rustc gets the latest runtime among
    /// this test's own dependencies.
    fn run(&self, program: &str, arguments: &[&str]) -> Output {
        let built = env::current_exe().unwrap().parent().unwrap().to_owned();
        let files = fs::read_dir(&built).unwrap().map(|entry| entry.unwrap());
        let is_runtime = |name: &str| name.starts_with("libeddy_runtime-") && name.ends_with(".rlib");
        let runtimes = files.filter(|file| is_runtime(&file.file_name().to_string_lossy()));
        let runtime = runtimes.max_by_key(|file| file.metadata().unwrap().modified().unwrap()).unwrap().path();
        let flags = format!("--extern=bevy_eddy={}\x1f-Ldependency={}", runtime.display(), built.display());
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.path("")).env_remove("RUSTC_WORKSPACE_WRAPPER");
        command.env("CARGO_ENCODED_RUSTFLAGS", flags).env("CARGO_TARGET_DIR", self.path("target")).output().unwrap()
    }

    /// Returns whether the check has passed, and what it has printed for programs and for people.
    fn check(&self, arguments: &[&str]) -> (bool, String, String) {
        let Output { status, stdout, stderr } = self.run(env!("CARGO_BIN_EXE_eddy_check"), arguments);
        assert!(!self.path("arcade/started").exists(), "the game has run");
        (status.success(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
    }

    /// The diagnostics that the comments ask for, each with a part of its message. `//~^` is for the line above.
    fn expected(&self) -> Vec<Diagnostic> {
        let mut all = Vec::new();
        for file in SOURCES {
            for (index, line) in self.read(file).lines().enumerate() {
                let Some((_, comment)) = line.split_once("//~") else { continue };
                let (level, part) = comment[1..].trim().split_once(": ").unwrap();
                all.push((file.into(), index + usize::from(!comment.starts_with('^')), level.into(), part.into()));
            }
        }
        all
    }
}

#[test]
fn every_error_of_a_workspace_is_reported_once_as_cargo_would() {
    let game = Game::new();
    let (has_passed, json, said) = game.check(&["--message-format", "json"]);
    let messages = Vec::from_iter(json.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert!(!has_passed && messages.last().unwrap()["success"] == false, "{said}");

    let mut found = Vec::<Diagnostic>::new();
    for message in messages.iter().filter(|it| it["reason"] == "compiler-message") {
        let (diagnostic, text) = (&message["message"], |value: &Value| value.as_str().unwrap().replace('\\', "/"));
        assert!(message["package_id"].is_string() && message["target"]["src_path"].is_string());
        let spans = diagnostic["spans"].as_array().unwrap();
        let Some(span) = spans.iter().find(|span| span["is_primary"] == true) else { continue };
        let (file, number) = (text(&span["file_name"]), |key: &str| span[key].as_u64().unwrap() as usize);
        let source = game.read(&file);
        let line = source.lines().nth(number("line_start") - 1).unwrap();
        let marked = String::from_iter(line.chars().take(number("column_end") - 1).skip(number("column_start") - 1));
        assert_eq!(source[number("byte_start")..number("byte_end")], marked);
        found.push((file, number("line_start"), text(&diagnostic["level"]), text(&diagnostic["message"])));
    }
    found.sort();
    let expected = game.expected();
    let is_like = |(a, b): (&Diagnostic, &Diagnostic)| (&a.0, a.1, &a.2) == (&b.0, b.1, &b.2) && a.3.contains(&b.3);
    assert!(found.len() == expected.len() && found.iter().zip(&expected).all(is_like), "{found:#?}\n{said}");

    let (has_passed, json, said) = game.check(&["--package", "arcade", "--bin", "arcade"]);
    assert!(!has_passed && json.is_empty());
    let shared = "2.0 * ball.radius() //~ error: radius\n  |                        ^\n  = note: in the kernels `bounce`, `roll`\n";
    assert!(said.contains(shared) && said.ends_with("error: the check has found 4 errors\n"), "{said}");
}

#[test]
fn a_check_follows_edits_and_leaves_the_game_as_it_is() {
    let (game, source, example) = (Game::new(), "arcade/examples/sound.rs", ["--example", "sound"]);
    assert!(game.run(env!("CARGO"), &["build", "--example", "sound"]).status.success());
    let executable = game.path(&format!("target/debug/examples/sound{}", env::consts::EXE_SUFFIX));
    let built = fs::read(&executable).unwrap();
    for _ in 0..2 {
        let (has_passed, _, said) = game.check(&example);
        assert!(has_passed, "{said}");
    }
    game.edit(source, "let factor = 2.0_f32;", "let factor = f64::from(cells[1]);");
    for _ in 0..2 {
        let (has_passed, _, said) = game.check(&example);
        assert!(!has_passed && said.contains("error: this is an `f64`"), "{said}");
    }
    assert!(fs::read(&executable).unwrap() == built);
    let has = |text: &str| built.windows(text.len()).any(|window| window == text.as_bytes());
    assert!(has("/started") && !has("EDDY_CHECK") && !has("is not checked before its first launch"));
}
