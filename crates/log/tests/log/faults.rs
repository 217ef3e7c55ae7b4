//! A full or failing disk never acknowledges.

use klamm_events::LogEvent;
use klamm_log::LogError;
use klamm_sim::Failing;
use klamm_wire::{ErrorCode, Offset};

use crate::harness::*;

#[test]
fn a_full_disk_refuses_a_whole_append_and_takes_it_later() {
    let mut bench = Bench::new(segments_of(10));
    let mut log = bench.start_with(2);
    bench.disk().set_capacity_bytes(Some(bench.disk().used_bytes() + BATCH + 50));
    let error = log.append(&singles(2..4).concat(), NOW).unwrap_err();
    assert_eq!((error.code(), log.end_offset()), (ErrorCode::KafkaStorageError, Offset(2)));
    assert!(error.to_string().contains("00000000000000000000.log"), "{error}");

    let mut log = bench.start();
    assert_eq!(read_all(&log), singles(0..2), "the batch that did fit came back");
    bench.disk().set_capacity_bytes(None);
    append_singles(&mut log, 2);
    assert_eq!(read_all(&log), singles(0..4));
}

#[test]
fn a_full_disk_still_flushes_truncates_and_frees_space() {
    let mut bench = Bench::new(segments_of(3));
    let mut log = bench.start_with(8);
    bench.disk().set_capacity_bytes(Some(0));
    flush(&mut log).unwrap();
    log.truncate_to(Offset(7)).unwrap();
    log.advance_start(Offset(3)).unwrap().run().unwrap();
    assert_eq!(bench.paths_ending(".log"), [3, 6, 7].map(segment_path));
    bench.machine.power_off();
    assert_eq!(read_all(&bench.start()), singles(3..7));
}

#[test]
fn failing_writes_leave_the_log_readable() {
    let mut bench = Bench::new(segments_of(3));
    let mut log = bench.start_with(2);
    for end in 2..5 {
        bench.disk().set_failing(Failing::Writes);
        assert!(matches!(log.append(&single(Offset(end)), NOW), Err(LogError::Io { .. })));
        assert_eq!(read_all(&log), singles(0..end));
        bench.disk().set_failing(Failing::Nothing);
        append_singles(&mut log, 1);
    }
    assert_eq!(read_all(&bench.start()), singles(0..5));
}

#[test]
fn a_failed_sync_is_never_tried_again() {
    let mut bench = Bench::new(segments_of(10));
    let mut log = bench.start_with(2);
    let waiting = log.flush().unwrap();
    bench.disk().set_failing(Failing::Syncs);
    assert!(matches!(flush(&mut log), Err(LogError::Io { action: "sync", .. })));
    assert!(matches!(bench.events()[..], [LogEvent::LogFailed { .. }]));

    bench.disk().set_failing(Failing::Nothing);
    assert!(matches!(log.finish_flush(waiting.run()), Err(LogError::OutOfService { .. })));
    assert!(matches!(flush(&mut log), Err(LogError::OutOfService { .. })));
    assert!(matches!(log.append(&single(Offset(2)), NOW), Err(LogError::OutOfService { .. })));
    assert_eq!(log.flushed_offset(), Offset(0));
}

#[test]
fn a_read_error_is_not_taken_for_damage() {
    let mut bench = Bench::new(segments_of(3));
    bench.start_with(5).close().unwrap();
    let log = bench.start();
    bench.disk().set_failing(Failing::Everything);
    assert!(matches!(log.read(Offset(0), ALL, 1, true).and_then(complete), Err(LogError::Io { .. })));
    bench.disk().set_failing(Failing::Nothing);
    assert_eq!(read_all(&log), singles(0..5));
    assert_eq!(bench.events(), []);
}
