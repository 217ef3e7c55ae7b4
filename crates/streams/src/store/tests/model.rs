//! A [`Store`] does what two plain maps do, on every engine, and its changelog rebuilds it.

use klamm_client::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use super::*;
use crate::store::{Entry, Memory, Row, Store};
use crate::task::Outbox;
use crate::topology;

on_engines!(memory: Memory, host: Host => [a_store_agrees_with_the_model]);
on_real_engines!([a_store_agrees_with_the_model]);

const KEYS: [&[u8]; 5] = [b"", b"\0", b"a", b"a\0", b"a key that is too long to lie in the node of a map"];
const TICK_MS: i64 = 10_000;

/// The application's key, the time that the row expires by, and what tells rows of one time apart.
type Id = (&'static [u8], i64, u32);

#[derive(Clone, Debug)]
enum Step {
    /// Its time is so many ticks after the latest.
    Change {
        key: usize,
        ticks: i64,
        other: u32,
        length: Option<usize>,
        is_cached: bool,
    },
    Between {
        key: usize,
        from: i64,
        to: i64,
    },
    Range {
        from: usize,
        to: Option<usize>,
    },
    Drain,
    Commit,
    RollBack,
    Reopen,
}

fn step() -> impl Strategy<Value = Step> {
    let (key, length) = (0..KEYS.len(), proptest::option::weighted(0.8, prop_oneof![0..3_usize, Just(4_000)]));
    let change = (key.clone(), prop_oneof![-14..3_i64, -1..3_i64], 0..2_u32, length, any::<bool>());
    prop_oneof![
        30 => change.prop_map(|(key, ticks, other, length, is_cached)| Step::Change { key, ticks, other, length, is_cached }),
        8 => (key.clone(), -15..2_i64, -8..3_i64).prop_map(|(key, from, to)| Step::Between { key, from, to }),
        3 => (key.clone(), proptest::option::of(key)).prop_map(|(from, to)| Step::Range { from, to }),
        2 => Just(Step::Drain),
        6 => Just(Step::Commit),
        1 => Just(Step::RollBack),
        1 => Just(Step::Reopen),
    ]
}

fn a_store_agrees_with_the_model(kind: EngineKind) {
    let cases = if kind == EngineKind::Memory { 40 } else { 4 };
    for layout in [Layout::Plain, WINDOWS, Layout::Sessions { retention_ms: 125_000 }] {
        let config = Config { cases, failure_persistence: None, ..Config::default() };
        let mut runner = TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &[kind as u8; 32]));
        let checked = runner.run(&proptest::collection::vec(step(), 0..300), |steps| {
            check(&Place::new(kind), layout, steps);
            Ok(())
        });
        checked.unwrap();
    }
}

#[derive(Clone, Default)]
struct Model {
    rows: BTreeMap<Id, Row>,
    latest: i64,
    /// In the order of each key's last change, with the row from before its first.
    cached: Vec<(Id, Option<Row>)>,
}

impl Model {
    fn is_live(&self, layout: Layout, id: &Id) -> bool {
        layout.retention_ms().is_none_or(|retention| self.latest - id.1 < retention)
    }

    fn live(&self, layout: Layout, is_wanted: impl Fn(&Id) -> bool) -> Vec<(Id, Row)> {
        let rows = self.rows.iter().filter(|(id, _)| self.is_live(layout, id) && is_wanted(id));
        rows.map(|(id, row)| (*id, row.clone())).collect()
    }
}

fn key_of(layout: Layout, (key, time, other): Id) -> Key<'static> {
    match layout {
        Layout::Plain => Key::Plain(key),
        Layout::Windows { .. } => Key::Window { key, start: time, sequence: other },
        Layout::Sessions { .. } => Key::Session { key, start: other.into(), end: time },
    }
}

fn id_of(key: Key<'_>) -> Id {
    let known = KEYS.into_iter().find(|known| *known == key.bytes()).unwrap();
    match key {
        Key::Plain(_) => (known, 0, 0),
        Key::Window { start, sequence, .. } => (known, start, sequence),
        Key::Session { start, end, .. } => (known, end, start as u32),
    }
}

fn read(entries: impl Iterator<Item = Result<Entry, Error>>) -> Vec<(Id, Row)> {
    entries.map(Result::unwrap).map(|entry| (id_of(entry.key()), entry.row)).collect()
}

fn all(store: &Store) -> Vec<(Id, Row)> {
    let mut rows = read(store.all());
    rows.sort_by_key(|(id, _)| *id);
    rows
}

fn check(place: &Place, layout: Layout, steps: Vec<Step>) {
    let over = |engine| Store::with_layout(layout, (topology::TopicId(0), 0), engine);
    let open = || over(place.open(layout != Layout::Plain).unwrap());
    let (mut store, mut standby, mut outbox) = (open(), over(Box::<Memory>::default()), Outbox::default());
    let (mut model, mut committed) = (Model::default(), Model::default());
    for (number, step) in steps.into_iter().enumerate() {
        let time = |ticks: i64| model.latest + ticks * TICK_MS;
        match step {
            Step::Change { key, ticks, other, length, is_cached } => {
                let id =
                    if layout == Layout::Plain { (KEYS[key], 0, 0) } else { (KEYS[key], time(ticks).max(0), other) };
                let (key, timestamp) = (key_of(layout, id), Timestamp(number as i64));
                let old = store.get(key).unwrap();
                assert_eq!(old.as_ref(), model.rows.get(&id).filter(|_| model.is_live(layout, &id)));
                let value = length.map(|length| Bytes::from(vec![number as u8; length]));
                match is_cached {
                    true => store.cache(key, (value.as_deref(), old.clone()), timestamp, Vec::new()).unwrap(),
                    false => store.put(key, value.as_deref(), timestamp, &mut outbox).unwrap(),
                }
                model.latest = model.latest.max(id.1);
                if model.is_live(layout, &id) {
                    let place = model.cached.iter().position(|(cached, _)| *cached == id);
                    let first = place.map_or((id, old), |place| model.cached.remove(place));
                    model.cached.extend(is_cached.then_some(first));
                    model.rows.remove(&id);
                    model.rows.extend(value.map(|value| (id, Row { value, timestamp })));
                }
            }
            Step::Between { key, from, to } if layout != Layout::Plain => {
                let expected = model.live(layout, |id| id.0 == KEYS[key] && (time(from)..=time(to)).contains(&id.1));
                assert_eq!(read(store.between(KEYS[key], time(from), time(to))), expected);
            }
            Step::Range { from, to } if layout == Layout::Plain => {
                let expected = model.live(layout, |id| id.0 >= KEYS[from] && to.is_none_or(|to| id.0 < KEYS[to]));
                assert_eq!(read(store.range(KEYS[from], to.map(|to| KEYS[to]))), expected);
            }
            Step::Between { .. } | Step::Range { .. } => assert_eq!(all(&store), model.live(layout, |_| true)),
            Step::Drain | Step::Commit => {
                let drained = store.drain(&mut outbox).into_iter().map(|it| (id_of(it.key()), it.old, it.new));
                let expected = model.cached.drain(..).map(|(id, old)| (id, old, model.rows.get(&id).cloned()));
                let expected: Vec<_> = expected.filter(|(_, old, new)| old.is_some() || new.is_some()).collect();
                assert_eq!(drained.collect::<Vec<_>>(), expected);
            }
            Step::RollBack | Step::Reopen => {
                if matches!(step, Step::Reopen) && place.kind != EngineKind::Memory {
                    store.close().unwrap();
                    store = open();
                } else {
                    store.roll_back();
                }
                outbox.clear();
                model = committed.clone();
            }
        }
        if matches!(step, Step::Commit) {
            store.commit(TopicId(7), vec![Offset(number as i64)]).unwrap();
            assert_eq!(store.uncommitted_bytes(), 0);
            for record in &outbox.records {
                standby.gather(outbox.slice(&record.key), outbox.slice(&record.value), record.timestamp).unwrap();
            }
            standby.commit(TopicId(7), vec![Offset(number as i64)]).unwrap();
            outbox.clear();
            committed = model.clone();
            // A window that came and went between two commits moves only the store's own time.
            let restored = all(&standby).into_iter().filter(|(id, _)| model.is_live(layout, id));
            assert_eq!(restored.collect::<Vec<_>>(), model.live(layout, |_| true));
        }
    }
    assert_eq!(all(&store), model.live(layout, |_| true));
}
