//! The data folder: many partitions, and files that are not this release's.

use std::path::Path;

use klamm_log::{HighWatermarks, Log, LogError};
use klamm_sim::Failing;
use klamm_wire::stored::Format;
use klamm_wire::{Offset, TopicId, TopicPartition};

use crate::harness::*;

#[test]
fn thousands_of_partitions_work_with_few_open_files() {
    let mut bench = Bench::new(segments_of(2));
    bench.disk().set_open_file_limit(64);
    let open_all = |bench: &Bench| -> Vec<Log> {
        let store = bench.store().unwrap();
        (0..3_000).map(|index| bench.open_in(&store, TopicPartition::new("wide", index), TOPIC).unwrap()).collect()
    };
    let mut logs = open_all(&bench);
    for _ in 0..3 {
        logs.iter_mut().for_each(|log| append_singles(log, 1));
    }
    logs.iter_mut().for_each(|log| flush(log).unwrap());
    bench.machine.power_off();
    bench.host = bench.machine.boot();
    let mut logs = open_all(&bench);
    assert!(logs.iter().all(|log| read_all(log) == singles(0..3)));

    // A fetch of every partition holds its ranges until they are sent, while producers go on.
    let mut waiting: Vec<usize> = (0..logs.len()).collect();
    while !waiting.is_empty() {
        let mut ranges = Vec::new();
        waiting.retain(|&place| {
            let read = logs[place].read(Offset(0), ALL, 1 << 20, ranges.is_empty());
            let records = read.and_then(complete).unwrap();
            assert!(records.more);
            records.range.map(|range| ranges.push(range)).is_none()
        });
        logs[..20].iter_mut().for_each(|log| append_singles(log, 1));
        assert!(ranges.len() > 1 || waiting.is_empty());
        assert!(bench.disk().open_files() <= 40, "{} files are open", bench.disk().open_files());
    }
}

#[test]
fn making_a_partition_takes_five_operations_and_no_sync() {
    let bench = Bench::new(segments_of(2));
    let store = bench.store().unwrap();
    bench.disk().set_failing(Failing::Syncs);
    let before = bench.disk().operations();
    let mut log = bench.open_in(&store, orders(), TOPIC).unwrap();
    assert_eq!((log.flush_due(), log.flush().is_none()), (None, true));
    log.close().unwrap();
    assert_eq!(bench.disk().operations() - before, 5);
}

#[test]
fn a_newer_format_is_refused_and_nothing_is_touched() {
    for (extension, name) in [(".topic", "partition owner"), (".state", "log snapshot"), (".mark", "synced mark")] {
        let mut bench = Bench::new(segments_of(3));
        bench.start_with(4).close().unwrap();
        bench.overwrite(&segment_path(3), &[single(Offset(3)), b"torn".to_vec()].concat());
        let mut newer = Format { name, version: 2 }.seal_bytes(b"unknown").to_vec();
        if extension == ".mark" {
            newer.insert(0, newer.len() as u8);
        }
        bench.overwrite(bench.paths_ending(extension).last().unwrap(), &newer);
        let before = bench.files();
        assert!(matches!(bench.try_start(), Err(LogError::NewerFormat { .. })), "{extension}");
        assert_eq!(bench.files(), before);
    }
}

#[test]
fn a_folder_of_apache_kafka_is_refused_and_nothing_is_touched() {
    let mut bench = Bench::new(segments_of(3));
    bench.host.disk().create_folder(&Path::new(ROOT).join("orders-0")).unwrap();
    bench.overwrite(&segment_path(0), &single(Offset(0)));
    bench.overwrite(&segment_path(0).with_extension("index"), &[]);
    let before = bench.files();
    assert!(matches!(bench.try_start(), Err(LogError::Foreign { .. })));
    let store = bench.store().unwrap();
    store.remove(&orders(), TOPIC).unwrap();
    assert_eq!((store.list().unwrap(), bench.files()), (Vec::new(), before));
}

#[test]
fn a_name_cannot_lead_out_of_the_data_folder() {
    let bench = Bench::new(segments_of(3));
    let opened = bench.open_in(&bench.store().unwrap(), TopicPartition::new("../up", 0), TOPIC);
    assert!(matches!(opened, Err(LogError::Foreign { .. })));
}

#[test]
fn a_new_topic_inherits_nothing_from_an_old_one_of_its_name() {
    let mut bench = Bench::new(segments_of(3));
    bench.start_with(4).close().unwrap();
    let store = bench.store().unwrap();
    assert_eq!(store.list().unwrap(), [(orders(), TOPIC)]);
    assert_eq!(bench.open_in(&store, orders(), TopicId(8)).unwrap().end_offset(), Offset(0));
    store.remove(&orders(), TOPIC).unwrap();
    assert_eq!(store.list().unwrap(), [(orders(), TopicId(8))]);
}

#[test]
fn a_power_cut_in_a_deletion_leaves_all_of_the_log_or_none() {
    for seed in 0..100 {
        let mut bench = Bench::seeded(segments_of(3), seed);
        let mut log = bench.start_with(7);
        flush(&mut log).unwrap();
        bench.disk().cut_power_after(seed % 7);
        let is_deleted = log.delete().is_ok();
        bench.machine.power_off();
        let batches = read_all(&bench.start());
        assert!(batches.is_empty() || (!is_deleted && batches == singles(0..7)));
        assert_eq!(bench.host.disk().list(Path::new(ROOT)).unwrap().len(), 1);
    }
}

#[test]
fn high_watermarks_survive_a_power_cut_and_damage_makes_them_unknown() {
    let mut bench = Bench::new(segments_of(3));
    let watermarks = HighWatermarks::from([((TOPIC, 0), Offset(5)), ((TOPIC, 1), Offset(9))]);
    bench.store().unwrap().save_high_watermarks(&watermarks).unwrap();
    bench.machine.power_off();
    bench.host = bench.machine.boot();
    let load = || bench.store().unwrap().load_high_watermarks(&bench.reporter()).unwrap();
    assert_eq!(load(), watermarks);
    bench.disk().flip_byte(&Path::new(ROOT).join("high-watermarks.klamm"), 24).unwrap();
    assert_eq!((load(), bench.events().len()), (HighWatermarks::new(), 1));
}
