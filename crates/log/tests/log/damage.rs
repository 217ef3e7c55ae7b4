//! Damage past the synced offset is cut. Damage before it is reported, kept and never served.

use klamm_events::LogEvent;
use klamm_log::Log;
use klamm_wire::batch::{Codec, Producer};
use klamm_wire::{LeaderEpoch, Offset, batch};

use crate::harness::*;

fn damage_reported(bench: &Bench) -> Vec<(i64, i64)> {
    let stretch = |event| match event {
        LogEvent::DamageFound { from, to, .. } => (from.0, to.0),
        other => panic!("unexpected: {other}"),
    };
    bench.events().into_iter().map(stretch).collect()
}

#[test]
fn damage_past_the_synced_offset_is_cut_and_reported() {
    let mut bench = Bench::new(segments_of(5));
    let mut log = bench.start_with(2);
    flush(&mut log).unwrap();
    append_singles(&mut log, 6);
    bench.disk().flip_byte(&segment_path(0), 3 * BATCH + 80).unwrap();

    let mut log = bench.start();
    let cut = LogEvent::TornTailCut { partition: orders(), end: Offset(3), synced: Offset(2), bytes: 5 * BATCH };
    assert_eq!(bench.events(), [cut]);
    append_singles(&mut log, 1);
    assert_eq!(read_all(&log), singles(0..4));
    assert_eq!(read_all(&bench.start()), singles(0..4));
    assert_eq!(bench.events(), []);
}

#[test]
fn a_batch_torn_at_any_length_is_cut() {
    for length in 1..BATCH {
        let mut bench = Bench::new(segments_of(5));
        bench.start_with(2);
        bench.overwrite(&segment_path(0), &singles(0..3).concat()[..(2 * BATCH + length) as usize]);
        assert_eq!(read_all(&bench.start()), singles(0..2));
        assert_eq!(bench.contents(&segment_path(0)), singles(0..2).concat());
    }
}

#[test]
fn an_unsynced_batch_whose_epoch_was_zeroed_is_cut() {
    let mut bench = Bench::new(segments_of(5));
    bench.start_with(3);
    let mut bytes = singles(0..3).concat();
    batch::stamp(&mut bytes[BATCH as usize..], Offset(1), LeaderEpoch(0));
    bench.overwrite(&segment_path(0), &bytes);
    assert_eq!(read_all(&bench.start()), singles(0..1));
}

#[test]
fn a_flip_of_any_synced_byte_costs_one_batch_and_cuts_nothing() {
    for (is_closed, max_bytes) in [(false, 1 << 20), (true, 1 << 20), (true, 1), (true, 250)] {
        for position in 0..8 * BATCH {
            let _case = Case(format!("of byte {position}, closed: {is_closed}, reading {max_bytes}"));
            let mut bench = Bench::new(segments_of(4));
            let mut log = bench.start_with(6);
            flush(&mut log).unwrap();
            append_singles(&mut log, 2);
            if is_closed { log.close() } else { flush(&mut log) }.unwrap();
            let hit = (position / BATCH) as i64;
            let path = segment_path(hit / 4 * 4);
            bench.disk().flip_byte(&path, position % (4 * BATCH)).unwrap();
            let before = bench.contents(&path);

            let log = bench.start_with(1);
            let expected = (singles((0..9).filter(|&offset| offset != hit)), vec![(hit, hit + 1)]);
            assert!(read_in_pieces(&log, max_bytes) == expected);
            assert!(read_in_pieces(&log, max_bytes) == expected);
            assert_eq!(damage_reported(&bench), [(hit, hit + 1)]);
            assert_eq!(bench.contents(&path), before);
        }
    }
}

fn read_one(log: &Log, offset: i64) -> Vec<Vec<u8>> {
    batches_of(&log.read(Offset(offset), ALL, 1, true).and_then(complete).unwrap())
}

#[test]
fn a_fetch_after_a_start_checks_only_what_it_returns() {
    for (segment, lives) in
        [(10_000, [10_001, 0]), (20_000, [10_001, 0]), (20_000, [5_000, 5_001]), (10_000, [5_000, 5_001])]
    {
        let _case = Case(format!("of segments of {segment}, written in {lives:?}"));
        let mut bench = Bench::new(segments_of(segment));
        lives.into_iter().for_each(|count| bench.start_with(count).close().unwrap());
        bench.disk().flip_byte(&segment_path(0), 2_000 * BATCH + 80).unwrap();
        let log = bench.start_with(2_000);
        for offset in [0, 1_000, 4_999, 5_000, 9_999, 10_000, 10_001, 10_500] {
            assert_eq!(read_one(&log, offset), singles([offset]));
        }
        assert_eq!(bench.events(), []);

        assert_eq!(
            read_in_pieces(&log, 50_000),
            (singles((0..12_001).filter(|&it| it != 2_000)), vec![(2_000, 2_001)])
        );
        assert_eq!(damage_reported(&bench), [(2_000, 2_001)]);
    }
}

#[test]
fn a_segment_that_is_read_again_and_again_is_verified_once() {
    let mut bench = Bench::new(segments_of(100));
    bench.start_with(101).close().unwrap();
    bench.disk().flip_byte(&segment_path(0), 90 * BATCH + 80).unwrap();
    let log = bench.start();
    (0..200).for_each(|_| assert_eq!(read_one(&log, 0), singles([0])));
    assert_eq!(bench.events(), []);
    (0..200).for_each(|_| assert_eq!(read_one(&log, 0), singles([0])));
    assert_eq!(damage_reported(&bench), [(90, 91)]);
}

#[test]
fn an_epoch_from_after_the_start_does_not_pass_for_an_older_batchs() {
    let mut bench = Bench::new(segments_of(100));
    bench.start_with(60).close().unwrap();
    let mut bytes = singles(0..60).concat();
    batch::stamp(&mut bytes[30 * BATCH as usize..], Offset(30), LeaderEpoch(2));
    bench.overwrite(&segment_path(0), &bytes);
    let mut log = bench.start();
    log.append(&build(Offset(60), 3, &[NOW.0], b"new", Codec::None, Producer::NONE), NOW).unwrap();
    assert_eq!(read_in_pieces(&log, 1).1, [(30, 31)]);
}

#[test]
fn an_index_of_other_batches_misleads_no_fetch() {
    let batch = |offset, bytes| build(Offset(offset), 1, &[NOW.0], &vec![7; bytes], Codec::None, Producer::NONE);
    let [own, other] = [[10, 30], [30, 10]].map(|sizes| {
        let mut bench = Bench::new(segments_of(100));
        let batches = Vec::from_iter((0..80).map(|offset| batch(offset, sizes[offset as usize / 40])));
        let mut log = bench.start();
        log.append(&batches.concat(), NOW).and_then(|()| log.close()).unwrap();
        (bench, batches)
    });
    let ((mut bench, batches), path) = (own, segment_path(0).with_extension("lookup"));
    assert_ne!(bench.contents(&path), other.0.contents(&path));
    bench.overwrite(&path, &other.0.contents(&path));
    for (offset, batch) in (0..).zip(batches) {
        assert_eq!(read_one(&bench.start(), offset), [batch]);
    }
    assert_eq!(bench.events(), []);
}

#[test]
fn a_missing_or_shortened_segment_is_damage() {
    let mut bench = Bench::new(segments_of(3));
    flush(&mut bench.start_with(11)).unwrap();
    bench.host.disk().remove_file(&segment_path(3)).unwrap();
    bench.overwrite(&segment_path(9), &single(Offset(9)));
    let log = bench.start_with(1);
    assert_eq!(read_around_damage(&log), (singles([0, 1, 2, 6, 7, 8, 9, 11]), vec![(3, 6), (10, 11)]));
}

#[test]
fn a_segment_of_nothing_but_damage_is_not_old() {
    let mut bench = Bench::new(segments_of(3));
    flush(&mut bench.start_with(1)).unwrap();
    bench.disk().flip_byte(&segment_path(0), 80).unwrap();
    assert!(bench.start().apply_retention(Offset(1), NOW).is_none());
}

#[test]
fn a_crash_in_a_truncation_does_not_turn_damage_into_a_torn_tail() {
    for operations in 0.. {
        let mut bench = Bench::seeded(segments_of(10), operations);
        let mut log = bench.start_with(6);
        flush(&mut log).unwrap();
        bench.disk().cut_power_after(operations);
        let is_done = log.truncate_to(Offset(4)).is_ok() && bench.machine.is_running();
        bench.machine.power_off();
        bench.disk().flip_byte(&segment_path(0), BATCH + 80).unwrap();
        let (batches, damage) = read_around_damage(&bench.start());
        assert_eq!((&batches[..3], damage), (&singles([0, 2, 3])[..], vec![(1, 2)]), "after {operations}");
        if is_done {
            break;
        }
    }
}

#[test]
fn a_follower_can_truncate_damage_away() {
    let mut bench = Bench::new(segments_of(10));
    bench.start_with(6).close().unwrap();
    bench.disk().flip_byte(&segment_path(0), 3 * BATCH + 80).unwrap();
    let mut log = bench.start();
    assert_eq!(log.truncate_to(Offset(3)).unwrap(), Offset(3));
    append_singles(&mut log, 3);
    assert_eq!(read_all(&log), singles(0..6));
    assert_eq!(read_all(&bench.start()), singles(0..6));
}

#[test]
fn damaged_indexes_snapshots_and_marks_cost_no_record() {
    let mut bench = Bench::new(segments_of(3));
    bench.start_with(10).close().unwrap();
    for extension in [".lookup", ".state", ".mark", ".topic"] {
        let paths = bench.paths_ending(extension);
        assert!(!paths.is_empty());
        paths.iter().for_each(|path| bench.disk().flip_byte(path, 24).unwrap());
    }
    let log = bench.start();
    assert_eq!(read_all(&log), singles(0..10));
    assert!(bench.events().iter().all(|event| matches!(event, LogEvent::FileIgnored { .. })));

    bench.paths_ending(".lookup").iter().for_each(|path| bench.disk().flip_byte(path, 24).unwrap());
    assert_eq!(read_all(&log), singles(0..10));
}
