//! What every engine does while it is open.

use super::*;

macro_rules! on_all_engines {
    ($tests:tt) => {
        on_engines!(memory: Memory, host: Host => $tests);
        on_real_engines!($tests);
    };
}

on_all_engines!([
    reads_give_the_last_write,
    keys_and_values_may_be_large_or_small,
    stores_are_apart_and_can_be_removed,
    a_store_is_open_only_once,
]);

fn reads_give_the_last_write(kind: EngineKind) {
    for story in Story::BOTH {
        let place = Place::new(kind);
        let mut engine = place.open(story.is_segmented).unwrap();
        assert_eq!((engine.checkpoint(), rows(&*engine)), (None, Ok(Rows::new())));
        story.play(&mut *engine, 0..45).unwrap();
        assert_eq!(engine.checkpoint(), Some(checkpoint(45)));

        let value = |step: u64| Some(Bytes::from(format!("{step:0>200}")));
        let get = |step, number| engine.get(&story.key(step, number)).unwrap();
        assert_eq!([get(30, 0), get(30, 1), get(30, 2), get(30, 12)], [value(30), value(35), None, None]);
        assert_eq!((get(19, 0), get(20, 0)), (value(19).filter(|_| !story.is_segmented), value(20)));

        let all = story.rows_after(45);
        assert!(rows(&*engine).unwrap() == all);
        let scan = |from: &KeyBytes, to: Option<&KeyBytes>| -> Vec<_> {
            engine.scan(from, to.map(|to| &to[..])).map(|row| row.unwrap().0).collect()
        };
        let (from, to) = (story.key(31, 1), story.key(33, 3));
        assert!(scan(&from, Some(&to)).iter().eq(all.range(from.clone()..to.clone()).map(|(key, _)| key)));
        assert!(scan(&from, None).iter().eq(all.range(from.clone()..).map(|(key, _)| key)));
        assert!(scan(&to, Some(&from)).is_empty() && scan(&to, Some(&to)).is_empty());
    }
}

fn keys_and_values_may_be_large_or_small(kind: EngineKind) {
    let place = Place::new(kind);
    let mut engine = place.open(false).unwrap();
    let longest = WINDOWS.engine_key(Key::Window { key: &[255; crate::store::MAX_KEY_BYTES], start: 0, sequence: 0 });
    let written = Rows::from([
        (KeyBytes::from_slice(&[0]), Bytes::new()),
        (longest, Bytes::from_static(b"a")),
        (KeyBytes::from_slice(&[255]), Bytes::from(vec![7; 9 << 20])),
    ]);
    let changes = written.iter().map(|(key, value)| (key.clone(), Some(value.clone())));
    engine.write(changes.collect(), &checkpoint(1)).unwrap();
    assert!(rows(&*engine).unwrap() == written);
    assert!(written.iter().all(|(key, value)| engine.get(key).unwrap().as_ref() == Some(value)));
}

fn stores_are_apart_and_can_be_removed(kind: EngineKind) {
    let (place, story) = (Place::new(kind), Story::BOTH[0]);
    let engines = place.engines();
    let (global, long) = (StoreName { task: None, store: "a".into() }, name(&"n".repeat(249)));
    let [mut first, mut second] = [&global, &long].map(|name| engines.open(name, false).unwrap());
    story.play(&mut *first, 0..2).unwrap();
    story.play(&mut *second, 0..6).unwrap();
    assert_eq!(engines.list().unwrap(), [(global.clone(), Some(checkpoint(2))), (long.clone(), Some(checkpoint(6)))]);

    second.close().unwrap();
    engines.remove(&long).unwrap();
    engines.remove(&name("never-made")).unwrap();
    assert_eq!(engines.list().unwrap(), [(global, Some(checkpoint(2)))]);
    let second = engines.open(&long, false).unwrap();
    assert_eq!((second.checkpoint(), rows(&*second)), (None, Ok(Rows::new())));
    assert!(rows(&*first).unwrap() == story.rows_after(2));
}

fn a_store_is_open_only_once(kind: EngineKind) {
    let place = Place::new(kind);
    let engines = place.engines();
    let engine = engines.open(&name("a"), false).unwrap();
    assert_eq!(kind_of(engines.open(&name("a"), false)), Some(ErrorKind::Store));
    assert_eq!(kind_of(engines.remove(&name("a"))), Some(ErrorKind::Store));
    drop(engine);
    engines.open(&name("a"), false).unwrap();
}
