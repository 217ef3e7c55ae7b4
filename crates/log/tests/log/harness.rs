//! One log on a simulated machine, and batches to put in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use klamm_events::{Event, LogEvent, Observer, Reporter};
use klamm_host::{Host, Open};
use klamm_log::{Log, LogError, LogStore, Read, Records};
use klamm_settings::TopicSettings;
use klamm_sim::{Sim, SimDisk, SimMachine};
use klamm_wire::batch::{self, BatchBuilder, Codec, Header, NewRecord, Producer};
use klamm_wire::{LeaderEpoch, Offset, Timestamp, TopicId, TopicPartition};
use parking_lot::Mutex;

pub const ROOT: &str = "/data";
pub const TOPIC: TopicId = TopicId(7);
pub const NOW: Timestamp = Timestamp(1_767_225_600_000);
/// The size of a batch from [`single`].
pub const BATCH: u64 = 100;
pub const ALL: Offset = Offset(i64::MAX);

pub fn orders() -> TopicPartition {
    TopicPartition::new("orders", 0)
}

/// Segments that hold this many batches from [`single`].
pub fn segments_of(batches: u64) -> TopicSettings {
    TopicSettings { segment_bytes: batches * BATCH, ..TopicSettings::default() }
}

/// A stamped batch with a record for each of `times`.
pub fn build(base: Offset, epoch: i32, times: &[i64], value: &[u8], codec: Codec, by: Producer) -> Vec<u8> {
    let mut builder = BatchBuilder::new(codec);
    for &time in times {
        builder.push(&NewRecord { timestamp: Timestamp(time), value: Some(value), ..NewRecord::default() });
    }
    let mut bytes = builder.finish(by).to_vec();
    batch::stamp(&mut bytes, base, LeaderEpoch(epoch));
    bytes
}

pub fn single(offset: Offset) -> Vec<u8> {
    build(offset, 1, &[NOW.0], format!("{:032}", offset.0).as_bytes(), Codec::None, Producer::NONE)
}

pub fn header(batch: &[u8]) -> Header {
    Header::parse(batch).unwrap()
}

/// The batches in `bytes`, which must be whole and sound.
pub fn split(bytes: &[u8]) -> Vec<Vec<u8>> {
    let sound = batch::batches(bytes).map(Result::unwrap).inspect(|batch| batch.check_crc().unwrap());
    let batches: Vec<Vec<u8>> = sound.map(|batch| batch.bytes().to_vec()).collect();
    assert_eq!(batches.iter().map(Vec::len).sum::<usize>(), bytes.len(), "the last batch is not whole");
    batches
}

pub fn complete(read: Read) -> Result<Records, LogError> {
    match read {
        Read::Ready(records) => Ok(records),
        Read::Cold(job) => job.run(),
    }
}

pub fn batches_of(records: &Records) -> Vec<Vec<u8>> {
    records.range.as_ref().map_or(Vec::new(), |range| split(&range.read().unwrap()))
}

pub fn flush(log: &mut Log) -> Result<(), LogError> {
    log.flush().map_or(Ok(()), |job| log.finish_flush(job.run()))
}

/// Every batch that the log serves, and the stretches that it calls damaged.
pub fn read_around_damage(log: &Log) -> (Vec<Vec<u8>>, Vec<(i64, i64)>) {
    read_in_pieces(log, 1 << 20)
}

pub fn read_in_pieces(log: &Log, max_bytes: usize) -> (Vec<Vec<u8>>, Vec<(i64, i64)>) {
    let (mut batches, mut damage, mut next) = (Vec::new(), Vec::new(), log.start_offset());
    while next < log.end_offset() {
        let after = match log.read(next, ALL, max_bytes, true).and_then(complete) {
            Ok(records) => {
                batches.extend(batches_of(&records));
                records.next_offset
            }
            Err(LogError::Damaged { from, resume, .. }) => {
                damage.push((from.0, resume.0));
                resume
            }
            Err(error) => panic!("reading at {next}: {error}"),
        };
        assert!(after > next, "a read at {next} made no progress");
        next = after;
    }
    (batches, damage)
}

pub fn read_all(log: &Log) -> Vec<Vec<u8>> {
    let (batches, damage) = read_around_damage(log);
    assert_eq!(damage, []);
    batches
}

pub fn singles(offsets: impl IntoIterator<Item = i64>) -> Vec<Vec<u8>> {
    offsets.into_iter().map(|offset| single(Offset(offset))).collect()
}

pub fn append_singles(log: &mut Log, count: usize) {
    for _ in 0..count {
        log.append(&single(log.end_offset()), NOW).unwrap();
    }
}

pub fn bases(log: &Log) -> Vec<i64> {
    log.view().segments.iter().map(|segment| segment.base.0).collect()
}

pub fn segment_path(base: i64) -> PathBuf {
    Path::new(ROOT).join(format!("orders-0/{base:020}.log"))
}

#[derive(Default)]
struct Events(Mutex<Vec<LogEvent>>);

impl Observer for Events {
    fn event(&self, event: Event) {
        let Event::Log(event) = event else { panic!("a log reported {event:?}") };
        self.0.lock().push(event);
    }
}

pub struct Bench {
    pub sim: Sim,
    pub machine: SimMachine,
    pub host: Host,
    pub settings: Arc<TopicSettings>,
    events: Arc<Events>,
}

impl Bench {
    pub fn new(settings: TopicSettings) -> Self {
        Self::seeded(settings, 1)
    }

    pub fn seeded(settings: TopicSettings, seed: u64) -> Self {
        let sim = Sim::new(seed);
        let machine = sim.machine("broker");
        Self { host: machine.boot(), sim, machine, settings: Arc::new(settings), events: Arc::default() }
    }

    pub fn disk(&self) -> &SimDisk {
        self.machine.disk()
    }

    pub fn reporter(&self) -> Reporter {
        Reporter::new(self.events.clone())
    }

    pub fn store(&self) -> Result<LogStore, LogError> {
        LogStore::open(self.host.clone(), Path::new(ROOT))
    }

    pub fn open_in(&self, store: &LogStore, partition: TopicPartition, id: TopicId) -> Result<Log, LogError> {
        Log::open(store, partition, id, self.settings.clone(), self.reporter())
    }

    /// Kills the process, if one runs, and opens the log in a new one.
    pub fn try_start(&mut self) -> Result<Log, LogError> {
        self.host = self.machine.boot();
        self.open_in(&self.store()?, orders(), TOPIC)
    }

    pub fn start(&mut self) -> Log {
        self.try_start().unwrap()
    }

    pub fn start_with(&mut self, singles: usize) -> Log {
        let mut log = self.start();
        append_singles(&mut log, singles);
        log
    }

    /// The events since the last call, without the rolls.
    pub fn events(&self) -> Vec<LogEvent> {
        self.events.0.lock().drain(..).filter(|event| !matches!(event, LogEvent::SegmentRolled { .. })).collect()
    }

    /// The names and contents of the log's files.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        let (disk, folder) = (self.disk().observe(), Path::new(ROOT).join("orders-0"));
        let load = |name: String| (name.clone(), disk.read(&folder.join(name)).unwrap().unwrap());
        disk.list(&folder).unwrap().into_iter().map(|entry| load(entry.name)).collect()
    }

    pub fn paths_ending(&self, extension: &str) -> Vec<PathBuf> {
        let names = self.files().into_iter().map(|(name, _)| name).filter(|name| name.ends_with(extension));
        names.map(|name| Path::new(ROOT).join("orders-0").join(name)).collect()
    }

    pub fn contents(&self, path: &Path) -> Vec<u8> {
        self.disk().observe().read(path).unwrap().unwrap()
    }

    pub fn overwrite(&self, path: &Path, contents: &[u8]) {
        let file = self.host.disk().open(path, Open::OrCreate).unwrap();
        file.truncate(0).and_then(|()| file.write_at(0, contents)).unwrap();
    }
}

/// Says which case failed.
pub struct Case(pub String);

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("in the case {}", self.0);
        }
    }
}
