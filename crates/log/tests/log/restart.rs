//! The work of opening a log does not grow with the log.

use klamm_replica::Admission;
use klamm_wire::batch::{Codec, Producer};
use klamm_wire::{Offset, ProducerEpoch, ProducerId};

use crate::harness::*;

/// The disk operations that it takes to open a log of this many segments after a kill.
fn operations_to_open(segments: usize) -> u64 {
    let mut bench = Bench::new(segments_of(5));
    let mut log = bench.start();
    let by = Producer { id: ProducerId(9), epoch: ProducerEpoch(0), base_sequence: 0, transactional: true };
    let oldest = build(Offset(0), 1, &[NOW.0], &[0; 32], Codec::None, by);
    log.append(&oldest, NOW).unwrap();
    for _ in 0..segments {
        append_singles(&mut log, 5);
        flush(&mut log).unwrap();
    }
    append_singles(&mut log, 3);

    let before = bench.disk().operations();
    let log = bench.start();
    assert!(matches!(log.producers().check(&header(&oldest)), Ok(Admission::Duplicate(_))));
    assert_eq!((log.last_stable(log.end_offset()), bases(&log).len()), (Offset(0), segments + 1));
    bench.disk().operations() - before
}

#[test]
fn a_long_log_opens_as_quickly_as_a_short_one_and_knows_its_oldest_producer() {
    assert_eq!(operations_to_open(200), operations_to_open(4));
}
