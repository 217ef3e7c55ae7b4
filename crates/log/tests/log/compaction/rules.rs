//! What compaction keeps, and what it removes.

use klamm_events::LogEvent;
use klamm_replica::Admission;

use super::*;

#[test]
fn the_last_value_of_each_key_stays_at_its_offset_in_every_codec() {
    for codec in Codec::ALL {
        let mut table = Table { codec, ..Table::new() };
        table.write("a=1 b=2 a=3 c=4 c, d=5, d=6");
        table.compact_after(0);
        assert_eq!(table.shown(), "1:b=2 2:a=3 4:c 6:d=6");
        let first = header(&read_all(&table.log)[0]);
        assert_eq!((first.codec(), first.base_offset(), first.last_offset()), (Ok(codec), Offset(0), Offset(4)));
        assert_eq!(
            (first.delete_horizon(), first.max_timestamp().0),
            (Some(Timestamp(NOW.0 + RETENTION_MS)), NOW.0 - 1)
        );
        table.check();
    }
}

#[test]
fn records_keep_the_time_of_their_append() {
    let (mut table, appended) = (Table::new(), Timestamp(NOW.0 - 500));
    let mut bytes = keyed("a=1 a b=2", NOW, Codec::None, Producer::NONE);
    batch::set_log_append_time(&mut bytes, appended);
    table.append(bytes);
    table.compact_after(0);
    assert_eq!(table.shown(), "1:a 2:b=2");
    assert_eq!(read_committed(&table.log)[&Offset(2)].timestamp, appended);
}

#[test]
fn a_record_without_a_key_goes() {
    let mut table = Table::new();
    table.write("=1 a=2");
    table.compact_after(0);
    assert_eq!(table.shown(), "1:a=2");
}

#[test]
fn a_tombstone_stays_for_its_retention_from_the_pass_that_first_saw_it() {
    let mut table = Table::new();
    table.write("a=1, a");
    table.compact_after(60_000);
    table.restart();
    table.compact_after(RETENTION_MS - 1);
    assert_eq!(table.shown(), "1:a");
    table.compact_after(1);
    assert_eq!(table.shown(), "");
}

#[test]
fn an_aborted_record_goes_and_supersedes_nothing_and_then_its_marker_goes() {
    let mut table = Table::new();
    table.write("k=good");
    table.write_in_transaction(2, "k=aborted");
    table.end_transaction(2, Outcome::Abort);
    let clean = table.log.clean_offset();
    assert!(table.log.remembers_aborts(Offset(0), clean));
    table.compact_after(0);
    assert_eq!(table.shown(), "0:k=good 2:Abort");
    assert!(!table.log.remembers_aborts(Offset(0), clean));
    table.write_in_transaction(2, "l=later");
    table.end_transaction(2, Outcome::Commit);
    table.compact_after(RETENTION_MS);
    assert_eq!(table.shown(), "0:k=good 4:l=later 5:Commit");
    table.restart();
    assert_eq!(table.log.aborted_between(Offset(0), ALL).count(), 0);
    table.check();
}

#[test]
fn a_commit_marker_stays_while_its_records_do() {
    let mut table = Table::new();
    table.write_in_transaction(2, "k=1");
    table.end_transaction(2, Outcome::Commit);
    (0..3).for_each(|_| table.compact_after(RETENTION_MS));
    assert_eq!(table.shown(), "0:k=1 1:Commit");
    table.write("k=2");
    table.compact_after(0);
    assert_eq!(table.shown(), "1:Commit 5:k=2");
    table.compact_after(RETENTION_MS);
    assert_eq!(table.shown(), "5:k=2");
}

#[test]
fn no_tombstone_or_marker_goes_that_another_replica_may_need() {
    let mut table = Table { others: Offset(1), ..Table::new() };
    table.write("a, b");
    table.write_in_transaction(1, "c=1");
    table.end_transaction(1, Outcome::Abort);
    (0..3).for_each(|_| table.compact_after(RETENTION_MS));
    assert_eq!(table.shown(), "1:b 3:Abort");
    table.others = Offset(4);
    table.compact_after(0);
    assert_eq!(table.shown(), "");
    table.bench.machine.power_off();
    table.restart();
    assert_eq!(table.log.clean_everywhere(), Offset(4));
}

#[test]
fn small_segments_are_merged_and_end_in_a_batch_that_a_reader_can_get_past() {
    let mut table = Table::with(TopicSettings { segment: Duration::from_millis(1), ..eager(1 << 20) }, 1);
    table.write("a=1");
    table.wait(10);
    table.write_in_transaction(2, "b=1");
    table.wait(10);
    table.write("b=2");
    table.end_transaction(2, Outcome::Commit);
    table.log.expire_producers(table.now, Duration::ZERO);
    table.compact_after(10);
    assert_eq!((bases(&table.log), table.bench.paths_ending(".log")), (vec![0, 4], [0, 4].map(segment_path).into()));

    table.wait(RETENTION_MS);
    table.write_in_transaction(4, "c=1");
    table.end_transaction(4, Outcome::Commit);
    table.write("c=2");
    table.write_in_transaction(6, "d=1");
    table.end_transaction(6, Outcome::Abort);
    table.compact_after(10);
    table.log.expire_producers(table.now, Duration::ZERO);
    table.wait(RETENTION_MS);
    table.log.reconfigure(eager(1).into());
    table.compact_after(0);
    let last = batches_of(&complete(table.log.read(Offset(8), ALL, 1 << 20, true).unwrap()).unwrap());
    let last: Vec<_> = last
        .iter()
        .map(|bytes| header(bytes))
        .map(|it| (it.base_offset().0, it.is_control(), it.record_count()))
        .collect();
    assert_eq!(last, [(9, true, 0)]);
}

#[test]
fn a_copy_knows_each_producers_last_batch_and_where_each_epoch_began() {
    let mut table = Table::with(TopicSettings { segment: Duration::from_millis(5), ..eager(1 << 20) }, 1);
    table.write("a=0");
    table.epoch = 4;
    table.write("a=1");
    let by =
        |base_sequence| Producer { id: ProducerId(9), epoch: ProducerEpoch(0), base_sequence, transactional: false };
    (0..3).for_each(|sequence| table.append(keyed("a=2", NOW, Codec::None, by(sequence))));
    table.write("a=3, a=4");
    table.compact_after(10);
    let batches = read_all(&table.log).into_iter().map(|bytes| header(&bytes));
    assert!(batches.map(|batch| (batch.base_offset().0, batch.record_count())).eq([
        (0, 0),
        (1, 0),
        (4, 0),
        (6, 1),
        (7, 1)
    ]));
    table.check();
    assert!(matches!(table.log.producers().check(&header(&table.written[4])), Ok(Admission::Duplicate(_))));
}

#[test]
fn the_time_of_an_emptied_batch_is_not_the_largest() {
    let mut table = Table::new();
    table.write("a=1");
    table.wait(-100);
    table.write("a=2");
    table.compact_after(0);
    assert_eq!(table.log.search(ALL).max_timestamp().unwrap().map(|found| found.offset), Some(Offset(1)));
}

#[test]
fn keys_that_do_not_fit_take_several_passes() {
    let mut table = Table { key_bytes: 600, ..Table::with(eager(4_000), 1) };
    (0..200).for_each(|number| table.write(&format!("k{}={number}", number % 50)));
    table.log.reconfigure(eager(1).into());
    table.compact_after(0);
    assert_eq!(table.shown().split(' ').count(), 50);
    assert!(matches!(table.bench.events()[..], [LogEvent::Compacted { passes: 17, records_removed: 150, .. }]));
    table.check();
}

#[test]
fn damage_stops_compaction_and_is_not_given_a_new_checksum() {
    for is_verified in [false, true] {
        let mut table = Table::new();
        table.write("a=1 b=1, a=2, z=");
        if !is_verified {
            table.log.close().unwrap();
            table.restart();
        }
        table.bench.disk().flip_byte(&segment_path(0), 80).unwrap();
        let (before, job) = (table.bench.contents(&segment_path(0)), table.job());
        assert!(matches!(table.finish(job), Err(LogError::Damaged { .. })));
        assert_eq!((table.bench.contents(&segment_path(0)), table.log.clean_offset()), (before, Offset(0)));
    }
}
