//! The ways in which files are saved, and are absent.

use super::*;

fn adding(amount: f32) -> String {
    edited(GAME, &[("x + 1.0", &format!("x + {amount:.1}"))])
}

impl Editor {
    #[track_caller]
    fn now_adds(&self, amount: f32) {
        let outcomes = self.outcomes();
        assert!(matches!(&*outcomes, [Reload::Applied { functions, .. }] if *functions == ["probe"]), "{outcomes:#?}");
        assert_eq!(self.probe(), INPUT.map(|x| x + amount));
    }
}

#[test]
fn every_way_of_saving_works() {
    let editor = Editor::new("saving");
    let (path, as_on_windows) =
        (editor.folder.join(GAME), |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    editor.write(GAME, as_on_windows(original(GAME)));
    assert_eq!(editor.outcomes(), []);
    editor.write(GAME, as_on_windows(adding(2.0)));
    editor.now_adds(2.0);

    let mut truncated = fs::File::create(&path).unwrap();
    assert_eq!((editor.outcomes(), editor.probe()), (vec![], INPUT.map(|x| x + 2.0).into()));
    std::io::Write::write_all(&mut truncated, adding(3.0).as_bytes()).unwrap();
    editor.now_adds(3.0);

    let stamp = truncated.metadata().unwrap().modified().unwrap();
    fs::write(&path, adding(4.0)).unwrap();
    truncated.set_modified(stamp).unwrap();
    editor.now_adds(4.0);

    drop(truncated);
    fs::rename(&path, editor.folder.join("backup")).unwrap();
    assert_eq!((editor.outcomes(), editor.probe()), (vec![], INPUT.map(|x| x + 4.0).into()));
    editor.write(GAME, adding(5.0));
    editor.now_adds(5.0);

    editor.write(GAME, [b"\n// caf\xE9\n", adding(6.0).as_bytes()].concat());
    let outcomes = editor.outcomes();
    assert!(
        matches!(&*outcomes, [Reload::Failed { location: Some(at), message, .. }] if at.line == 2 && message.contains("UTF-8")),
        "{outcomes:#?}"
    );
}

#[test]
fn a_save_is_found_with_no_call_that_waits() {
    let editor = Editor::new("polling");
    assert_eq!(editor.outcomes(), []);
    editor.write(GAME, adding(2.0));
    let has_come = (0..12_000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        !editor.reloader.apply().is_empty()
    });
    assert_eq!((has_come, editor.probe()), (true, INPUT.map(|x| x + 2.0).into()));
}

#[test]
fn a_source_that_changed_before_the_start_is_reloaded() {
    let folder = copy_of_sources("early");
    fs::write(folder.join(GAME), adding(2.0)).unwrap();
    let editor = Editor::watching(folder, vec![Device::new(Backend::Cpu).unwrap()]);
    editor.now_adds(2.0);
    // A later watcher takes over from what the device has.
    let devices = editor.devices.clone();
    drop(editor);
    Editor::watching(copy_of_sources("early"), devices).now_adds(1.0);
}

#[test]
fn absent_sources_are_said_once() {
    let folder = copy_of_sources("absent");
    fs::remove_dir_all(&folder).unwrap();
    let editor = Editor::watching(folder, vec![Device::new(Backend::Cpu).unwrap()]);
    let outcomes = editor.outcomes();
    assert!(
        matches!(&*outcomes, [Reload::Unavailable { reason, .. }] if reason.contains("3 source files")),
        "{outcomes:#?}"
    );
    assert_eq!((editor.outcomes(), editor.probe()), (vec![], BUILT.into()));
}

/// `file!()` is relative to the workspace, and tests run in their package's folder.
#[test]
fn the_sources_are_found_from_another_working_directory() {
    assert!(!Path::new(file!()).exists());
    let reloader = Reloader::new([&Device::new(Backend::Cpu).unwrap()]);
    reloader.wait();
    assert_eq!(reloader.apply(), []);
}
