//! Finding records by time.

use klamm_log::{Found, Log};
use klamm_wire::batch::{self, Codec, Producer};
use klamm_wire::{LeaderEpoch, Offset, Timestamp};

use crate::harness::*;

fn append(log: &mut Log, times: &[i64], codec: Codec) {
    log.append(&build(log.end_offset(), 3, times, &[7; 40], codec, Producer::NONE), NOW).unwrap();
}

fn find(log: &Log, below: Offset, time: i64) -> Option<(i64, i64)> {
    log.search(below).first_at_or_after(Timestamp(time)).unwrap().map(|found| (found.offset.0, found.timestamp.0))
}

#[test]
fn a_time_finds_the_first_record_at_or_after_it_in_every_codec() {
    // The times rise on the whole, but often fall.
    let times: Vec<i64> = (0..200).map(|n| n * 3 + n * 7 % 23).collect();
    for codec in Codec::ALL {
        let mut bench = Bench::new(segments_of(20));
        let mut log = bench.start();
        times.chunks(5).for_each(|times| append(&mut log, times, codec));
        let check = |log: &Log| {
            for time in 0..630 {
                let expected = (0..).zip(times.iter().copied()).find(|&(_, timestamp)| timestamp >= time);
                assert_eq!(find(log, ALL, time), expected, "{codec:?} at {time}");
            }
        };
        assert!(bases(&log).len() > 2);
        check(&log);
        log.close().unwrap();
        check(&bench.start());
    }
}

#[test]
fn a_search_stays_between_the_start_and_its_bound() {
    let mut bench = Bench::new(segments_of(4));
    let mut log = bench.start();
    for times in [[90, 10], [30, 50], [50, 20], [70, 80]] {
        append(&mut log, &times, Codec::None);
    }
    log.advance_start(Offset(1)).unwrap().run().unwrap();
    assert_eq!([0, 40, 60].map(|time| find(&log, Offset(6), time)), [Some((1, 10)), Some((3, 50)), None]);
    let largest = Found { offset: Offset(3), timestamp: Timestamp(50), leader_epoch: LeaderEpoch(3) };
    assert_eq!(log.search(Offset(6)).max_timestamp().unwrap(), Some(largest));
    assert_eq!(log.search(Offset(1)).max_timestamp().unwrap(), None);
}

#[test]
fn log_append_time_replaces_the_times_of_the_records() {
    let mut bench = Bench::new(segments_of(4));
    let mut log = bench.start();
    let mut bytes = build(Offset(0), 0, &[10, 900], b"value", Codec::None, Producer::NONE);
    batch::set_log_append_time(&mut bytes, Timestamp(500));
    log.append(&bytes, NOW).unwrap();
    assert_eq!([100, 600].map(|time| find(&log, ALL, time)), [Some((0, 500)), None]);
}
