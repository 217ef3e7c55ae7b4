//! Appending and reading, and what becomes of a range when the log changes.

use std::time::Duration;

use klamm_log::{Log, LogError, Read};
use klamm_wire::{LeaderEpoch, Offset};

use crate::harness::*;

#[test]
fn a_segment_file_is_the_batches_and_nothing_else() {
    let mut bench = Bench::new(segments_of(3));
    bench.start_with(5);
    assert_eq!(single(Offset(0)).len() as u64, BATCH);
    assert_eq!(bench.contents(&segment_path(0)), singles(0..3).concat());
    assert_eq!(bench.contents(&segment_path(3)), singles(3..5).concat());
}

#[test]
fn an_append_is_one_write_and_a_read_of_the_tail_is_none() {
    let mut bench = Bench::new(segments_of(100));
    let mut log = bench.start();
    let before = bench.disk().operations();
    log.append(&singles(0..10).concat(), NOW).unwrap();
    let Read::Ready(records) = log.read(Offset(2), Offset(9), 350, false).unwrap() else { panic!("a cold read") };
    assert_eq!(bench.disk().operations() - before, 1);
    assert_eq!((batches_of(&records), records.next_offset, records.more), (singles(2..5), Offset(5), true));
    assert_eq!(log.bytes_between(Offset(2), Offset(9)), 7 * BATCH);
}

#[test]
fn every_offset_of_a_long_segment_is_found() {
    let mut bench = Bench::new(segments_of(3_000));
    let log = bench.start_with(5_000);
    for offset in 0..4_999 {
        let records = log.read(Offset(offset), ALL, 250, false).and_then(complete).unwrap();
        assert_eq!(batches_of(&records), singles(offset..if offset == 2_999 { 3_000 } else { offset + 2 }));
    }
}

#[test]
fn offsets_outside_the_log_are_out_of_range() {
    let mut bench = Bench::new(segments_of(3));
    let mut log = bench.start_with(5);
    log.advance_start(Offset(1)).unwrap().run().unwrap();
    let is_refused = |offset| matches!(log.read(Offset(offset), ALL, 1, true), Err(LogError::OutOfRange { .. }));
    assert_eq!([-1, 0, 1, 5, 6].map(is_refused), [true, true, false, false, true]);
}

#[test]
fn batches_that_go_back_or_are_incomplete_are_refused() {
    let mut bench = Bench::new(segments_of(10));
    let mut log = bench.start_with(2);
    let cut_short = singles(2..4).concat()[..170].to_vec();
    for bytes in [single(Offset(1)), singles([2, 2]).concat(), cut_short, single(ALL), vec![0; 100]] {
        assert!(matches!(log.append(&bytes, NOW), Err(LogError::Refused { .. })));
    }
    assert_eq!(bench.contents(&segment_path(0)), singles(0..2).concat());
}

#[test]
fn a_read_in_a_gap_gets_the_next_batch() {
    let mut bench = Bench::new(segments_of(3));
    let mut log = bench.start();
    singles([2, 5, 6, 10, 11]).iter().for_each(|batch| log.append(batch, NOW).unwrap());
    let check = |log: &Log| {
        let first = |offset| batches_of(&log.read(Offset(offset), ALL, 1, true).and_then(complete).unwrap()).concat();
        assert_eq!([0, 3, 7, 9].map(first)[..], singles([2, 5, 10, 10]));
    };
    check(&log);
    check(&bench.start());
}

#[test]
fn truncation_makes_ranges_stale_and_leaves_their_bytes_alone() {
    let mut bench = Bench::new(segments_of(10));
    let mut log = bench.start_with(5);
    let range = log.read(Offset(1), ALL, 1 << 20, true).and_then(complete).unwrap().range.unwrap();
    log.truncate_to(Offset(2)).unwrap();
    log.append(&single(Offset(7)), NOW).unwrap();
    assert!(range.check().is_err());
    assert!(log.apply_retention(Offset(0), NOW).is_none());
    assert_eq!(bench.contents(&segment_path(0)), singles(0..5).concat());

    bench.sim.run_for(Duration::from_secs(600));
    log.apply_retention(Offset(0), NOW).unwrap().run().unwrap();
    assert_eq!(bench.contents(&segment_path(0)), singles(0..2).concat());
    assert_eq!(read_all(&log), singles([0, 1, 7]));
}

#[test]
fn a_cold_read_that_truncation_overtakes_must_ask_again() {
    let mut bench = Bench::new(segments_of(3));
    let mut log = bench.start_with(8);
    let read = log.read(Offset(3), ALL, 1 << 20, true).unwrap();
    log.truncate_to(Offset(3)).unwrap();
    append_singles(&mut log, 3);
    assert!(matches!(complete(read), Err(LogError::Changed)));
}

#[test]
fn a_range_outlives_retention_and_deletion() {
    let mut bench = Bench::new(segments_of(3));
    let mut log = bench.start_with(8);
    let ranges = [0, 6].map(|offset| log.read(Offset(offset), ALL, 1 << 20, true).and_then(complete).unwrap());
    log.advance_start(Offset(6)).unwrap().run().unwrap();
    log.delete().unwrap();
    assert_eq!(ranges.each_ref().map(batches_of), [singles(0..3), singles(6..8)]);
}

#[test]
fn an_epoch_that_has_written_nothing_is_known_until_the_log_follows_another() {
    let mut bench = Bench::new(segments_of(3));
    let mut log = bench.start_with(2);
    log.begin_epoch(LeaderEpoch(4));
    assert_eq!(log.epochs().start_of(LeaderEpoch(4)), Some(Offset(2)));
    log.truncate_to(Offset(2)).unwrap();
    assert_eq!(log.epochs().latest(), Some(LeaderEpoch(1)));
}

#[test]
fn a_read_behind_the_tail_needs_no_disk_thread_while_its_pages_are_cached() {
    let mut bench = Bench::new(segments_of(2_000));
    let mut log = bench.start_with(3_900);
    flush(&mut log).unwrap();
    let quick_reads = |log: &Log, offsets: std::ops::Range<i64>| {
        let is_quick = |&offset: &i64| {
            let Ok(Read::Cold(job)) = log.read(Offset(offset), ALL, 250, true) else { panic!("not cold") };
            let quick = job.run_if_quick();
            quick.inspect(|it| assert_eq!(batches_of(it), singles(offset..offset + 2))).is_some()
        };
        offsets.filter(is_quick).count()
    };
    assert_eq!(quick_reads(&log, 0..100), 0, "the index is in its file");
    log.read(Offset(0), ALL, 1, true).and_then(complete).unwrap();
    for offsets in [0..500, 2_000..2_500] {
        assert!((50..500).contains(&quick_reads(&log, offsets)), "the simulated cache has most pages");
    }
    log.close().unwrap();
    assert_eq!(quick_reads(&bench.start(), 2_000..2_100), 0, "the segment is not verified");
}
