//! A partition's folder after any damage. It opens or is refused, and then serves only batches that it was given.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use klamm_events::Reporter;
use klamm_host::{Host, Open};
use klamm_log::{Log, LogError, LogStore, Read};
use klamm_settings::TopicSettings;
use klamm_sim::Sim;
use klamm_wire::batch::{self, Codec, Header, Outcome, Producer};
use klamm_wire::{LeaderEpoch, Offset, ProducerEpoch, ProducerId, TopicId, TopicPartition};

use crate::batches::{NOW, marker, mend_checksum, sample};

const FOLDER: &str = "/data/t-0";
const BATCHES: usize = 12;
/// The part of a batch that its checksum covers starts here.
const CHECKED_FROM: usize = 21;

fn open(host: &Host) -> Result<Log, LogError> {
    let settings = Arc::new(TopicSettings { segment_bytes: 400, ..TopicSettings::default() });
    let store = LogStore::open(host.clone(), Path::new("/data"))?;
    Log::open(&store, TopicPartition::new("t", 0), TopicId(7), settings, Reporter::default())
}

fn batch_at(place: usize, offset: Offset, epoch: LeaderEpoch) -> Vec<u8> {
    let base_sequence = 2 * (place / 3) as i32;
    let clerk = Producer { id: ProducerId(1), epoch: ProducerEpoch(0), base_sequence, transactional: true };
    let mut bytes = match place % 3 {
        0 => sample(Codec::None, clerk),
        1 => sample(Codec::Snappy, Producer::NONE),
        _ => marker(if place.is_multiple_of(2) { Outcome::Abort } else { Outcome::Commit }),
    };
    batch::stamp(&mut bytes, offset, epoch);
    bytes.to_vec()
}

/// The first byte says how much was synced. Each five bytes after it harm one file.
pub fn run(input: &[u8]) -> bool {
    let Some((&synced, harms)) = input.split_first() else { return false };
    let sim = Sim::new(1);
    let machine = sim.machine("broker");
    let (mut log, mut written) = (open(&machine.boot()).expect("a new log opens"), Vec::new());
    for place in 0..BATCHES {
        written.push(batch_at(place, log.end_offset(), LeaderEpoch(place as i32 / 5)));
        log.append(&written[place], NOW).expect("the disk is sound");
        if place < usize::from(synced) % (BATCHES + 1) {
            log.flush().map_or(Ok(()), |job| log.finish_flush(job.run())).expect("the disk is sound");
        }
    }
    machine.kill();
    drop(log);

    let host = machine.boot();
    let is_forged = harms.as_chunks().0.iter().fold(false, |is_forged, harm| do_harm(&host, *harm) | is_forged);
    let Ok(mut log) = open(&host) else { return false };
    for served in read_all(&log) {
        assert!(is_forged || written.iter().any(|given| given[CHECKED_FROM..] == served[CHECKED_FROM..]));
    }
    // Whatever it has come to, it must take a record and have that after the next start.
    let next = batch_at(1, log.end_offset(), LeaderEpoch(i32::MAX));
    if log.append(&next, NOW).is_ok() {
        machine.kill();
        drop(log);
        assert_eq!(read_all(&open(&machine.boot()).expect("it opens as it did before")).last(), Some(&next));
    }
    true
}

/// Says whether it has made a changed batch look sound.
fn do_harm(host: &Host, [which, how, high, low, value]: [u8; 5]) -> bool {
    let (disk, at) = (host.disk(), usize::from(u16::from_be_bytes([high, low])));
    let files = Vec::from_iter(disk.list(Path::new(FOLDER)).expect("it exists").into_iter().map(|it| it.name));
    let Some(name) = files.get(usize::from(which) % files.len().max(1)) else { return false };
    let mut path = Path::new(FOLDER).join(name);
    let mut bytes = disk.read(&path).expect("the disk is sound").expect("it was listed");
    let (at, mut is_forged) = (at % bytes.len().max(1), false);
    let other = |extension: &str| PathBuf::from(format!("{FOLDER}/{:020}.{extension}", value % 32));
    match how % 8 {
        0 => return disk.remove_file(&path).is_err(),
        1 => bytes.truncate(at),
        2 => bytes.extend(vec![value; at]),
        3 => bytes.extend(bytes.clone().split_off(at)),
        4 => path = other(&path.extension().unwrap_or_default().to_string_lossy()),
        5 => {
            (path, bytes) =
                (other(["start", "cut", "restart", "clean", "draft", "switch"][usize::from(low) % 6]), Vec::new())
        }
        _ if bytes.is_empty() => {}
        6 => bytes[at] ^= value,
        _ => {
            bytes[at] ^= value;
            is_forged = forge(&mut bytes, at);
        }
    }
    let file = disk.open(&path, Open::OrCreate).expect("the disk is sound");
    file.truncate(0).and_then(|()| file.write_at(0, &bytes)).expect("the disk is sound");
    is_forged
}

fn forge(segment: &mut [u8], at: usize) -> bool {
    let mut start = 0;
    while let Ok(size) = Header::parse(&segment[start..]).map(|header| header.size()) {
        let Some(batch) = segment.get_mut(start..start + size) else { break };
        if at < start + size {
            mend_checksum(batch);
            return true;
        }
        start += size;
    }
    false
}

fn read_all(log: &Log) -> Vec<Vec<u8>> {
    let (mut served, mut next) = (Vec::new(), log.start_offset());
    while next < log.end_offset() {
        let records = log.read(next, log.end_offset(), 300, true).and_then(|read| match read {
            Read::Ready(records) => Ok(records),
            Read::Cold(job) => job.run(),
        });
        let after = match records {
            Ok(records) => {
                let bytes =
                    records.range.map(|range| range.read().expect("what is served is there")).unwrap_or_default();
                for batch in batch::batches(&bytes) {
                    let batch = batch.and_then(|batch| batch.check_crc().map(|()| batch));
                    served.push(batch.expect("what is served is sound").bytes().to_vec());
                }
                records.next_offset
            }
            Err(LogError::Damaged { resume, .. }) => resume,
            Err(error) => panic!("reading at {next}: {error}"),
        };
        assert!(after > next, "a read at {next} made no progress");
        next = after;
    }
    served
}

pub fn seeds() -> Vec<Vec<u8>> {
    vec![vec![0], vec![7, 0, 6, 0, 30, 1], vec![12, 1, 1, 0, 99, 0, 3, 7, 0, 70, 4]]
}
