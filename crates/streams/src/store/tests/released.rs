//! The stores that each release has left under `fixtures/` open whole, with nothing to replay.

use std::process::Command;

use super::*;

const STEPS: u64 = 45;

on_real_engines!([stored_rows_are_all_there]);
on_engines!(host: Host => [stored_rows_are_all_there]);

fn stored_rows_are_all_there(kind: EngineKind) {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures");
    let archive = format!("stores-{kind:?}.tar.gz").to_lowercase();
    let own = fixtures.join(env!("CARGO_PKG_VERSION")).join(&archive);
    if std::env::var_os("MAKE_FIXTURES").is_some() && !own.exists() {
        let folder = TempDir::new().unwrap();
        for (story, mut engine) in Story::open_both(kind, folder.path()) {
            story.play(&mut *engine, 0..STEPS).and_then(|()| engine.close()).unwrap();
        }
        // RocksDB's diary tells of the machine that it ran on.
        tar(folder.path(), "-cSzf", &own, &["--exclude=LOG", "--exclude=LOG.old.*", "."]);
    }
    assert!(own.exists(), "this version has no fixtures");
    for release in
        std::fs::read_dir(fixtures).unwrap().map(|it| it.unwrap().path().join(&archive)).filter(|it| it.exists())
    {
        let folder = TempDir::new().unwrap();
        tar(folder.path(), "-xzf", &release, &[]);
        for (story, engine) in Story::open_both(kind, folder.path()) {
            assert_eq!(engine.checkpoint(), Some(checkpoint(STEPS)), "{release:?}");
            assert!(rows(&*engine).unwrap() == story.rows_after(STEPS), "{release:?}");
        }
    }
}

fn tar(folder: &Path, mode: &str, archive: &Path, more: &[&str]) {
    let _alone = STARTING_A_PROCESS.write();
    assert!(Command::new("tar").arg(mode).arg(archive).args(more).current_dir(folder).status().unwrap().success());
}
