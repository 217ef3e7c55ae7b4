//! The same promises for every engine. The one on the Host runs in the simulator, and the others on real files.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod contract;
mod files;
#[cfg(any(feature = "fjall", feature = "rocksdb"))]
mod killed;
mod model;
mod power;
mod released;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use klamm_client::{Bytes, Host, Offset, TopicId};
use klamm_events::TaskId;
use klamm_sim::Sim;
use tempfile::TempDir;

use super::{Change, Checkpoint, Engine, EngineKind, Engines, Key, KeyBytes, Layout, StoreName, open_engines};
use crate::{Error, ErrorKind};

/// Makes a module for each engine, with a test for each function.
macro_rules! on_engines {
    ($($module:ident: $kind:ident),+ => $tests:tt) => {$( $crate::store::tests::on_engines!(@one $module $kind $tests); )+};
    (@one $module:ident $kind:ident [$($test:ident),+ $(,)?]) => {
        mod $module {$(
            #[test]
            fn $test() {
                super::$test($crate::store::EngineKind::$kind);
            }
        )+}
    };
}

macro_rules! on_real_engines {
    ($tests:tt) => {
        #[cfg(feature = "fjall")]
        $crate::store::tests::on_engines!(fjall: Fjall => $tests);
        #[cfg(feature = "rocksdb")]
        $crate::store::tests::on_engines!(rocksdb: RocksDb => $tests);
    };
}

use {on_engines, on_real_engines};

/// So little that a few writes spill.
const MEMORY_BYTES: u64 = 32 << 10;
/// Its segments are a minute long.
const WINDOWS: Layout = Layout::Windows { size_ms: 1, retention_ms: 120_000, has_duplicates: true };

/// Until it runs its program, a new process holds the locks of all the folders that other tests have open.
static STARTING_A_PROCESS: parking_lot::RwLock<()> = parking_lot::RwLock::new(());

type Rows = BTreeMap<KeyBytes, Bytes>;

/// A folder for stores.
struct Place {
    kind: EngineKind,
    host: Host,
    folder: PathBuf,
    _owner: (Option<Sim>, Option<TempDir>),
}

impl Place {
    fn new(kind: EngineKind) -> Self {
        if matches!(kind, EngineKind::Host | EngineKind::Memory) {
            let sim = Sim::new(1);
            return Self { kind, host: sim.machine("app").boot(), folder: "/state".into(), _owner: (Some(sim), None) };
        }
        let temporary = TempDir::new().unwrap();
        Self { kind, host: real_host(), folder: temporary.path().join("state"), _owner: (None, Some(temporary)) }
    }

    fn engines(&self) -> Arc<dyn Engines> {
        let _no_process_is_starting = STARTING_A_PROCESS.read();
        open_engines(&self.host, self.kind, &self.folder, MEMORY_BYTES).unwrap()
    }

    fn open(&self, is_segmented: bool) -> Result<Box<dyn Engine>, Error> {
        self.engines().open(&name("totals"), is_segmented)
    }

    fn files(&self) -> Vec<(PathBuf, u64)> {
        fn walk(host: &Host, folder: &Path) -> Vec<(PathBuf, u64)> {
            let entries = host.disk().list(folder).unwrap_or_default().into_iter();
            let visit = |entry: klamm_host::Entry| match (folder.join(&entry.name), entry.is_folder) {
                (path, true) => walk(host, &path),
                (path, false) => {
                    let size = host.disk().open(&path, klamm_host::Open::Existing).and_then(|file| file.size());
                    size.into_iter().map(|size| (path.clone(), size)).collect()
                }
            };
            entries.flat_map(visit).collect()
        }
        walk(&self.host, &self.folder)
    }
}

fn real_host() -> Host {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| klamm_host::real::runtime().unwrap());
    klamm_host::real::host(RUNTIME.handle().clone())
}

fn name(store: &str) -> StoreName {
    StoreName { task: Some(TaskId { subtopology: 0, partition: 1 }), store: store.to_owned() }
}

fn checkpoint(step: u64) -> Checkpoint {
    Checkpoint { topic: TopicId(7), offsets: vec![Offset(step as i64)], latest: step as i64 }
}

fn reached(engine: &dyn Engine) -> u64 {
    engine.checkpoint().map_or(0, |checkpoint| checkpoint.latest as u64)
}

fn rows(engine: &dyn Engine) -> Result<Rows, Error> {
    engine.scan(&[], None).collect()
}

fn kind_of<T>(result: Result<T, Error>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

/// An endless changelog. Each step adds rows, overwrites one and deletes one, and ten steps make a segment.
#[derive(Clone, Copy)]
struct Story {
    is_segmented: bool,
}

impl Story {
    const BOTH: [Self; 2] = [Self { is_segmented: false }, Self { is_segmented: true }];

    /// On the real disk.
    fn open_both(kind: EngineKind, folder: &Path) -> [(Self, Box<dyn Engine>); 2] {
        let _no_process_is_starting = STARTING_A_PROCESS.read();
        let engines = open_engines(&real_host(), kind, folder, MEMORY_BYTES).unwrap();
        Self::BOTH
            .map(|story| (story, engines.open(&name(&story.is_segmented.to_string()), story.is_segmented).unwrap()))
    }

    fn key(self, step: u64, number: u64) -> KeyBytes {
        let key = &[number.to_be_bytes(), step.to_be_bytes()].concat();
        match self.is_segmented {
            true => WINDOWS.engine_key(Key::Window { key, start: step as i64 * 6_000, sequence: 0 }),
            false => Layout::Plain.engine_key(Key::Plain(key)),
        }
    }

    fn changes(self, step: u64) -> Vec<Change> {
        let value = Some(Bytes::from(format!("{step:0>200}")));
        let mut changes: BTreeMap<_, _> = (0..12).map(|number| (self.key(step, number), value.clone())).collect();
        changes.insert(self.key(step.saturating_sub(5), 1), value);
        changes.insert(self.key(step.saturating_sub(9), 2), None);
        changes.into_iter().collect()
    }

    fn play(self, engine: &mut dyn Engine, steps: std::ops::Range<u64>) -> Result<(), Error> {
        for step in steps {
            engine.write(self.changes(step), &checkpoint(step + 1))?;
            if self.is_segmented {
                engine.expire((step / 10).saturating_sub(2))?;
            }
        }
        Ok(())
    }

    fn rows_after(self, steps: u64) -> Rows {
        let mut memory = super::Memory::default();
        self.play(&mut memory, 0..steps).unwrap();
        rows(&memory).unwrap()
    }

    /// Does what a task does after a crash.
    fn assert_restores(self, engine: &mut dyn Engine, steps: u64) {
        let from = reached(engine);
        assert!(from <= steps, "the checkpoint is {from}, after {steps} steps");
        self.play(engine, from.min(steps.saturating_sub(1))..steps).unwrap();
        assert!(rows(engine).unwrap() == self.rows_after(steps), "the rows differ after steps {from}..{steps}");
    }
}
