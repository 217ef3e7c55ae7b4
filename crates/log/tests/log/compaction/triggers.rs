//! When compaction starts, and where it stops.

use klamm_events::{CompactionReason, LogEvent};

use super::*;

fn reasons(table: &Table) -> Vec<(i64, CompactionReason)> {
    let reason =
        |event| if let LogEvent::Compacted { up_to, reason, .. } = event { Some((up_to.0, reason)) } else { None };
    table.bench.events().into_iter().filter_map(reason).collect()
}

#[test]
fn compaction_waits_for_the_dirty_ratio_even_after_a_restart() {
    let mut table = Table::with(TopicSettings { min_cleanable_dirty_ratio: 0.5, ..eager(1) }, 1);
    table.write("a=1, b=1, c=1, d=1");
    table.compact();
    table.bench.machine.power_off();
    table.restart();
    table.write("e=1, f=1, g=1");
    table.compact();
    assert_eq!(reasons(&table), [(3, CompactionReason::DirtyRatio)]);
    table.write("h=1");
    table.compact();
    assert_eq!(reasons(&table), [(7, CompactionReason::DirtyRatio)]);
}

#[test]
fn a_topic_without_the_policy_is_left_alone() {
    let mut table =
        Table::with(TopicSettings { cleanup_policy: TopicSettings::default().cleanup_policy, ..eager(1) }, 1);
    table.write("a=1, a=2, a=3");
    assert!(table.job_at(Offset(3), Offset(2)).is_none());
}

#[test]
fn compaction_stops_at_the_high_watermark_and_at_an_open_transaction() {
    let mut table = Table::new();
    table.write("a=1, a=2");
    table.write_in_transaction(2, "t=open");
    table.write("a=3, a=4");
    let job = table.job_at(Offset(1), Offset(4));
    table.finish(job).unwrap();
    assert_eq!(table.shown(), "0:a=1 1:a=2 2:t=open 3:a=3 4:a=4");
    table.compact_after(0);
    assert_eq!(table.shown(), "1:a=2 2:t=open 3:a=3 4:a=4");
}

#[test]
fn a_record_is_safe_for_the_minimum_lag() {
    let mut table = Table::with(TopicSettings { min_compaction_lag: Duration::from_secs(10), ..eager(1) }, 1);
    table.write("a=1");
    table.wait(5_000);
    table.write("a=2");
    table.compact_after(9_999);
    assert_eq!(table.shown(), "0:a=1 1:a=2");
    table.compact_after(1);
    assert_eq!(table.shown(), "1:a=2");
}

#[test]
fn a_record_waits_no_longer_than_the_maximum_lag_even_in_the_active_segment() {
    let lag = Some(Duration::from_secs(10));
    let mut table =
        Table::with(TopicSettings { max_compaction_lag: lag, min_cleanable_dirty_ratio: 1.0, ..eager(1 << 20) }, 1);
    table.write("a=1, a=2");
    table.wait(10_000);
    assert!(table.job().is_none());
    table.wait(1);
    table.compact();
    assert_eq!((table.shown(), reasons(&table)), ("1:a=2".into(), vec![(2, CompactionReason::MaxLag)]));
}

#[test]
fn a_replica_goes_as_far_as_another_has_and_no_further() {
    let mut table = Table::with(eager(1 << 20), 1);
    table.write("a=1, a=2, b=1, b=2");
    for _ in 0..3 {
        let job = table.job_at(Offset(4), Offset(3));
        table.finish(job).unwrap();
    }
    assert_eq!((table.shown(), reasons(&table)), ("1:a=2 2:b=1 3:b=2".into(), vec![(3, CompactionReason::CatchingUp)]));
}

#[test]
fn with_both_policies_old_segments_go_too_even_while_they_are_being_merged() {
    for steps in 0..5 {
        let mut settings = TopicSettings {
            segment: Duration::from_millis(5),
            retention: Some(Duration::from_secs(1)),
            ..eager(1 << 20)
        };
        settings.cleanup_policy.delete = true;
        let mut table = Table::with(settings, 1);
        for batches in ["old=1", "a=1, a=2", "z="] {
            table.wait(500);
            table.write(batches);
        }
        let mut job = table.job().unwrap();
        (0..steps).for_each(|_| assert!(job.step().is_ok()));
        table.log.advance_start(Offset(1)).unwrap().run().unwrap();
        table.finish(Some(job)).unwrap();
        table.check();
        table.restart();
        table.check();
        table.wait(501);
        table.log.apply_retention(ALL, table.now).unwrap().run().unwrap();
        assert_eq!((table.log.start_offset(), table.bench.paths_ending(".log")), (Offset(3), vec![segment_path(3)]));
    }
}
