//! What the engines with files promise about them.

use klamm_host::Open;

use super::*;
use crate::store::state_file::checksum;

macro_rules! on_engines_with_files {
    ($tests:tt) => {
        on_engines!(host: Host => $tests);
        on_real_engines!($tests);
    };
}

on_engines_with_files!([
    a_closed_store_has_everything_and_a_dropped_one_restores,
    the_folder_is_locked_while_anything_is_open,
    expired_segments_leave_the_disk,
    overwritten_rows_leave_the_disk,
    a_queue_s_deleted_rows_leave_the_disk,
    a_newer_format_is_refused_and_kept,
    a_store_of_another_engine_is_rebuilt,
    damage_is_reported_and_never_read,
]);

fn filled(kind: EngineKind, story: Story, steps: u64) -> Place {
    let place = Place::new(kind);
    let mut engine = place.open(story.is_segmented).unwrap();
    story.play(&mut *engine, 0..steps).unwrap();
    engine.close().unwrap();
    place
}

/// Without fjall's journal, which is a hole of a fixed size, and RocksDB's notes of its options.
fn data_bytes(place: &Place) -> u64 {
    let is_data =
        |path: &Path| !["/0.jnl", "/OPTIONS-", "/LOG"].iter().any(|name| path.to_string_lossy().contains(name));
    place.files().iter().filter(|(path, _)| is_data(path)).map(|(_, size)| size).sum()
}

fn a_closed_store_has_everything_and_a_dropped_one_restores(kind: EngineKind) {
    for story in Story::BOTH {
        let place = filled(kind, story, 17);
        assert_eq!(place.engines().list().unwrap(), [(name("totals"), Some(checkpoint(17)))]);
        let mut engine = place.open(story.is_segmented).unwrap();
        assert_eq!(engine.checkpoint(), Some(checkpoint(17)));
        assert!(rows(&*engine).unwrap() == story.rows_after(17));
        story.play(&mut *engine, 17..42).unwrap();
        drop(engine);

        let mut engine = place.open(story.is_segmented).unwrap();
        assert!(reached(&*engine) >= 38, "it holds more in memory than it may");
        story.assert_restores(&mut *engine, 42);
    }
}

fn the_folder_is_locked_while_anything_is_open(kind: EngineKind) {
    let place = Place::new(kind);
    let engine = place.open(false).unwrap();
    let refusal = open_engines(&place.host, kind, &place.folder, MEMORY_BYTES).err().unwrap().to_string();
    assert!(refusal.starts_with("another instance is using") && refusal.contains("state.dir"), "{refusal}");
    engine.close().unwrap();
    place.engines();
}

fn expired_segments_leave_the_disk(kind: EngineKind) {
    let place = filled(kind, Story::BOTH[1], 30);
    let (before, mut engine) = (data_bytes(&place), place.open(true).unwrap());
    engine.expire(2).unwrap();
    assert!(data_bytes(&place) < before / 2, "{} of {before} bytes are left", data_bytes(&place));
    engine.expire(3).unwrap();
    assert!(data_bytes(&place) < 100);
    drop(engine);
    assert_eq!(rows(&*place.open(true).unwrap()), Ok(Rows::new()));
}

fn overwritten_rows_leave_the_disk(kind: EngineKind) {
    const VALUE_BYTES: usize = 100_000;
    let place = Place::new(kind);
    let (mut engine, key) = (place.open(false).unwrap(), KeyBytes::from_slice(b"key"));
    for step in 0..60 {
        engine.write(vec![(key.clone(), Some(vec![step; VALUE_BYTES].into()))], &checkpoint(step.into())).unwrap();
    }
    engine.close().unwrap();
    assert!(data_bytes(&place) < 30 * VALUE_BYTES as u64, "{} bytes", data_bytes(&place));
    assert!(place.open(false).unwrap().get(&key).unwrap().unwrap() == vec![59; VALUE_BYTES]);
}

fn a_queue_s_deleted_rows_leave_the_disk(kind: EngineKind) {
    let place = filled(kind, Story::BOTH[0], 1);
    let mut engine = place.open(false).unwrap();
    for step in 0..60_u64 {
        let deletions = (0..500_u64).map(|row| ([1, step, row].map(u64::to_le_bytes).concat().into(), None));
        let changes: BTreeMap<KeyBytes, _> = deletions.collect();
        engine.write(changes.into_iter().collect(), &checkpoint(step)).unwrap();
    }
    engine.close().unwrap();
    assert!(data_bytes(&place) < 200_000, "{} bytes", data_bytes(&place));
    assert!(rows(&*place.open(false).unwrap()).unwrap() == Story::BOTH[0].rows_after(1));
}

fn with_header(kind: EngineKind, version: u8, engine: u8) -> Place {
    let place = filled(kind, Story::BOTH[0], 1);
    let file = place.host.disk().open(&place.folder.join("0_1/totals/state"), Open::Existing).unwrap();
    let head = [b'K', b'L', b'S', b'T', 0, version, 0, engine];
    file.write_at(0, &[&head[..], &checksum(&head)].concat()).unwrap();
    place
}

fn a_newer_format_is_refused_and_kept(kind: EngineKind) {
    assert_eq!(reached(&*with_header(kind, 1, kind as u8).open(false).unwrap()), 1);
    let place = with_header(kind, 2, kind as u8);
    let (files, refusal) = (place.files(), place.open(false).err().unwrap());
    assert_eq!(refusal.kind(), ErrorKind::Store);
    assert!(refusal.to_string().contains("has format 2, and this release reads up to 1"), "{refusal}");
    assert_eq!(place.files(), files);
}

fn a_store_of_another_engine_is_rebuilt(kind: EngineKind) {
    assert_eq!(kind_of(with_header(kind, 1, kind as u8 % 3 + 1).open(false)), Some(ErrorKind::DamagedStore));
}

/// Each file in turn loses a byte here or there, its second half, or itself.
fn damage_is_reported_and_never_read(kind: EngineKind) {
    let story = Story::BOTH[0];
    let (place, expected) = (filled(kind, story, 7), story.rows_after(7));
    // Opening cuts fjall's empty journal down to size.
    drop(place.open(false).unwrap());
    let disk = place.host.disk();
    let files: Vec<_> = place.files().into_iter().map(|(path, _)| (disk.read(&path).unwrap().unwrap(), path)).collect();
    let mut reports = 0;
    for (contents, path) in files.iter().filter(|(contents, _)| (1..1 << 20).contains(&contents.len())) {
        let length = contents.len();
        let flips = [0, length / 3, length * 9 / 10, length.saturating_sub(60), length - 1].map(|place| {
            let mut contents = contents.clone();
            contents[place] ^= 0x55;
            Some(contents)
        });
        for (case, damaged) in flips.into_iter().chain([Some(contents[..length / 2].to_vec()), None]).enumerate() {
            disk.remove_folder(&place.folder).unwrap();
            for (contents, other) in &files {
                disk.create_folder(other.parent().unwrap()).unwrap();
                if let Some(contents) = if other == path { damaged.as_ref() } else { Some(contents) } {
                    disk.open(other, Open::New).unwrap().write_at(0, contents).unwrap();
                }
            }
            let read = place.open(false).and_then(|mut engine| {
                let from = reached(&*engine);
                story.play(&mut *engine, from..7)?;
                let gets = expected.keys().map(|key| Ok((key.clone(), engine.get(key)?.unwrap_or_default())));
                Ok([gets.collect::<Result<Rows, Error>>()?, rows(&*engine)?])
            });
            match read {
                Ok(read) => assert!(read.iter().all(|rows| *rows == expected), "case {case} of {path:?} was read"),
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::DamagedStore, "case {case} of {path:?}: {error}");
                    assert!(error.to_string().contains("totals"), "{error}");
                    place.engines().remove(&name("totals")).unwrap();
                    assert_eq!(place.open(false).unwrap().checkpoint(), None);
                    reports += 1;
                }
            }
        }
    }
    assert!(reports >= 6, "only {reports} were reported");
}
