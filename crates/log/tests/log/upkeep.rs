//! When a log rolls, flushes and lets records go.

use std::time::Duration;

use klamm_events::{DeletionReason, LogEvent};
use klamm_log::Log;
use klamm_settings::TopicSettings;
use klamm_wire::batch::{Codec, Producer};
use klamm_wire::{Offset, Timestamp};

use crate::harness::*;

const SECOND: Duration = Duration::from_secs(1);

/// Appends a record for each of `times`, which count from [`NOW`].
fn append_at(log: &mut Log, times: impl IntoIterator<Item = i64>) {
    for time in times {
        log.append(&build(log.end_offset(), 1, &[NOW.0 + time], &[0; 32], Codec::None, Producer::NONE), NOW).unwrap();
    }
}

/// Returns the new start.
fn retain(log: &mut Log, high_watermark: i64, time: i64) -> i64 {
    if let Some(cleanup) = log.apply_retention(Offset(high_watermark), Timestamp(NOW.0 + time)) {
        cleanup.run().unwrap();
    }
    log.start_offset().0
}

#[test]
fn a_segment_rolls_by_the_age_of_its_records() {
    let mut bench = Bench::new(TopicSettings { segment: SECOND, ..segments_of(100) });
    let mut log = bench.start();
    append_at(&mut log, [0, 1_000, 1_001, 500, 2_002]);
    assert_eq!(bases(&log), [0, 2, 4]);
}

#[test]
fn jitter_shortens_each_segment_by_another_amount() {
    let mut bench = Bench::new(TopicSettings { segment: SECOND, segment_jitter: SECOND / 2, ..segments_of(1_000) });
    let mut log = bench.start();
    append_at(&mut log, (0..1_000).map(|step| step * 10));
    let lengths: Vec<i64> = bases(&log).windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert!(lengths.iter().all(|length| (51..=101).contains(length)), "{lengths:?}");
    assert!(lengths.iter().any(|&length| length != lengths[0]));
}

#[test]
fn flush_messages_counts_the_records_that_are_not_flushed() {
    let mut bench = Bench::new(TopicSettings { flush_messages: Some(3), ..segments_of(100) });
    let mut log = bench.start_with(2);
    assert!(!log.must_flush());
    append_singles(&mut log, 1);
    assert!(log.must_flush());
    let job = log.flush().unwrap();
    append_singles(&mut log, 1);
    log.finish_flush(job.run()).unwrap();
    assert_eq!((log.flushed_offset(), log.must_flush()), (Offset(3), false));
}

#[test]
fn flush_ms_counts_from_the_oldest_record_that_is_not_flushed() {
    let mut bench = Bench::new(TopicSettings { flush: Some(5 * SECOND), ..segments_of(100) });
    let mut log = bench.start_with(1);
    let due = bench.sim.now() + 5 * SECOND;
    bench.sim.run_for(SECOND);
    append_singles(&mut log, 1);
    assert_eq!(log.flush_due(), Some(due));
    flush(&mut log).unwrap();
    assert_eq!(log.flush_due(), None);
}

#[test]
fn by_default_only_a_roll_asks_for_a_flush() {
    let mut bench = Bench::new(segments_of(3));
    let mut log = bench.start_with(3);
    assert_eq!((log.must_flush(), log.flush_due()), (false, None));
    append_singles(&mut log, 1);
    assert!(log.flush_due().is_some_and(|due| due <= bench.sim.now()));
    flush(&mut log).unwrap();
    assert_eq!(log.flush_due(), None);
}

#[test]
fn retention_by_size_leaves_at_least_the_limit_and_stops_at_the_high_watermark() {
    let mut bench = Bench::new(TopicSettings { retention_bytes: Some(5 * BATCH), ..segments_of(3) });
    let mut log = bench.start_with(13);
    assert_eq!([2, 5, 13].map(|high_watermark| retain(&mut log, high_watermark, 0)), [0, 3, 6]);
    assert_eq!(bench.paths_ending(".log"), [6, 9, 12].map(segment_path));
    let (from, to, reason) = (Offset(3), Offset(6), DeletionReason::Size);
    assert_eq!(bench.events()[1], LogEvent::RecordsDeleted { partition: orders(), from, to, segments: 1, reason });
}

#[test]
fn retention_by_time_goes_by_the_largest_timestamp_and_can_empty_the_log() {
    let mut bench = Bench::new(TopicSettings { retention: Some(SECOND), ..segments_of(2) });
    let mut log = bench.start();
    append_at(&mut log, [500, 0, 100, 200, 900]);
    assert_eq!([1_500, 1_501, 1_901].map(|time| retain(&mut log, 5, time)), [0, 4, 5]);
    assert_eq!(bench.paths_ending(".log"), [segment_path(5)]);
    bench.machine.power_off();
    assert_eq!(read_all(&bench.start_with(1)), singles([5]));
}

#[test]
fn a_compacted_topic_has_no_retention() {
    let mut settings = TopicSettings { retention_bytes: Some(0), retention: Some(SECOND), ..segments_of(2) };
    (settings.cleanup_policy.compact, settings.cleanup_policy.delete) = (true, false);
    let mut bench = Bench::new(settings);
    assert_eq!(retain(&mut bench.start_with(7), 7, 9_000), 0);
}

#[test]
fn a_snapshot_does_not_get_ahead_of_a_cleanup_that_has_not_run() {
    let mut bench = Bench::new(segments_of(2));
    let mut log = bench.start_with(5);
    let _never_run = log.advance_start(Offset(4));
    append_singles(&mut log, 2);
    flush(&mut log).unwrap();
    bench.machine.power_off();
    assert_eq!(read_all(&bench.start()), singles(4..7));
}

#[test]
fn a_flush_that_the_start_overtook_still_syncs_what_it_vouches_for() {
    for seed in 0..20 {
        let mut bench = Bench::seeded(segments_of(10), seed);
        let mut log = bench.start_with(2);
        let job = log.flush().unwrap();
        append_singles(&mut log, 2);
        log.advance_start(Offset(3)).unwrap().run().unwrap();
        log.finish_flush(job.run()).unwrap();
        bench.machine.power_off();
        read_all(&bench.start());
        assert!(!bench.events().iter().any(|event| matches!(event, LogEvent::DamageFound { .. })));
    }
}
