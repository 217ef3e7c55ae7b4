//! Producer state follows the log through rolls, restarts, truncation and retention.

use klamm_log::Log;
use klamm_replica::{Admission, ProducerError};
use klamm_wire::batch::{Codec, Producer};
use klamm_wire::{Offset, ProducerEpoch, ProducerId};

use crate::harness::*;

fn sequenced(offset: Offset, epoch: i16, sequence: i32) -> Vec<u8> {
    let by = Producer { id: ProducerId(9), epoch: ProducerEpoch(epoch), base_sequence: sequence, transactional: false };
    build(offset, 1, &[NOW.0], &[0; 32], Codec::None, by)
}

fn write(log: &mut Log, epoch: i16, sequences: std::ops::Range<i32>) {
    for sequence in sequences {
        assert_eq!(answer(log, epoch, sequence), "new");
        log.append(&sequenced(log.end_offset(), epoch, sequence), NOW).unwrap();
    }
}

fn answer(log: &Log, epoch: i16, sequence: i32) -> String {
    match log.producers().check(&header(&sequenced(Offset(0), epoch, sequence))) {
        Ok(Admission::New) => "new".into(),
        Ok(Admission::Duplicate(written)) => format!("at {}", written.first_offset),
        Err(ProducerError::OutOfOrder { .. }) => "out of order".into(),
        Err(ProducerError::OldEpoch { .. }) => "fenced".into(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn retries_are_known_after_a_roll_a_kill_a_power_cut_and_a_close() {
    let mut bench = Bench::new(segments_of(3));
    let mut log = bench.start();
    write(&mut log, 0, 0..8);
    let check = |log: &Log| {
        let answers = [2, 3, 7, 8, 9].map(|sequence| answer(log, 0, sequence));
        assert_eq!(answers, ["out of order", "at 3", "at 7", "new", "out of order"]);
    };
    check(&log);
    log = bench.start();
    check(&log);
    flush(&mut log).unwrap();
    bench.machine.power_off();
    log = bench.start();
    check(&log);
    log.close().unwrap();
    check(&bench.start());
}

#[test]
fn truncation_brings_back_the_state_of_that_time() {
    for is_flushed in [false, true] {
        let mut bench = Bench::new(segments_of(3));
        let mut log = bench.start();
        for (epoch, sequences) in [(0, 0..4), (0, 4..8), (1, 0..6)] {
            write(&mut log, epoch, sequences);
            if is_flushed {
                flush(&mut log).unwrap();
            }
        }
        assert_eq!(answer(&log, 0, 7), "fenced");
        log.truncate_to(Offset(7)).unwrap();
        for log in [log, bench.start()] {
            assert_eq!([2, 6, 7, 8].map(|sequence| answer(&log, 0, sequence)), ["at 2", "at 6", "new", "out of order"]);
        }
    }
}

#[test]
fn a_producer_outlives_its_records() {
    let mut bench = Bench::new(segments_of(3));
    let mut log = bench.start();
    write(&mut log, 0, 0..2);
    append_singles(&mut log, 5);
    flush(&mut log).unwrap();
    log.advance_start(Offset(6)).unwrap().run().unwrap();
    assert_eq!(answer(&bench.start(), 0, 1), "at 1");
}

#[test]
fn only_a_log_that_never_held_a_record_insists_on_sequence_zero() {
    let mut bench = Bench::new(segments_of(3));
    assert_eq!(answer(&bench.start(), 0, 7), "out of order");
    let mut log = bench.start_with(1);
    assert_eq!(answer(&log, 0, 7), "new");
    log.advance_start(Offset(1)).unwrap().run().unwrap();
    log = bench.start();
    assert_eq!(answer(&log, 0, 7), "new");
    log.truncate_to(Offset(0)).unwrap();
    assert_eq!(answer(&log, 0, 7), "out of order");
}
