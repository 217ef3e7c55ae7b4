//! Which of a fetch's records an application sees.

use klamm_wire::batch::{Marker, Outcome};
use klamm_wire::{ProducerEpoch, ProducerId, Timestamp};

use super::*;

fn transactional(base: i64, id: i64) -> BytesMut {
    let (id, epoch) = (ProducerId(id), ProducerEpoch(0));
    batch_of(base, 1, batch::Producer { id, epoch, base_sequence: 0, transactional: true })
}

fn marker(offset: i64, id: i64, outcome: Outcome) -> BytesMut {
    let mut bytes = Marker { outcome, coordinator_epoch: 0 }.to_batch(ProducerId(id), ProducerEpoch(0), Timestamp(0));
    batch::stamp(&mut bytes, Offset(offset), LeaderEpoch(3));
    bytes
}

/// The offsets that are given, and the position afterwards.
fn read(bytes: &[u8], aborted: &[(i64, i64)]) -> (Vec<i64>, i64) {
    let aborted = aborted.iter().map(|&(first, id)| (Offset(first), ProducerId(id))).collect();
    let (mut cursor, mut records) = (Cursor::at(Offset(0), None), Vec::new());
    let mut fetched = Fetched::new(Bytes::copy_from_slice(bytes), aborted, true);
    assert_eq!(fetched.take((&partition(), &mut cursor), &mut records, 100), Ok(false));
    (records.iter().map(|record| record.offset.0).collect(), cursor.offset.0)
}

#[test]
fn markers_and_aborted_records_are_passed_over() {
    let log = [
        transactional(0, 1),
        transactional(1, 2),
        marker(2, 1, Outcome::Abort),
        transactional(3, 1),
        marker(4, 2, Outcome::Commit),
        marker(5, 1, Outcome::Commit),
    ];
    assert_eq!(read(&log.concat(), &[(0, 1)]), (vec![1, 3], 6));
    assert_eq!(read(&log.concat(), &[]), (vec![0, 1, 3], 6));
}

#[test]
fn a_batch_that_the_fetch_cut_short_is_left_for_the_next() {
    let log = [0, 10].map(|base| batch_of(base, 2, batch::Producer::NONE)).concat();
    assert_eq!(read(&log, &[]), (vec![0, 1, 10, 11], 12));
    for end in log.len() / 2..log.len() {
        assert_eq!(read(&log[..end], &[]), (vec![0, 1], 2));
    }
}
