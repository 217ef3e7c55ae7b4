//! The last stable offset, the aborted index, markers and verification.

use std::time::Duration;

use klamm_host::Instant;
use klamm_replica::{AbortedIndex, Guard, Producers, Verifications};
use klamm_wire::batch::{self, BatchBuilder, Codec, Header, Marker, NewRecord, Outcome};
use klamm_wire::{ErrorCode, LeaderEpoch, Offset, ProducerEpoch, ProducerId, Timestamp};
use proptest::prelude::*;

const LEADER: LeaderEpoch = LeaderEpoch(3);

struct Partition {
    producers: Producers,
    aborted: AbortedIndex,
    verifications: Verifications,
    end: i64,
}

fn data(id: i64, epoch: i16, base_sequence: i32, transactional: bool) -> bytes::BytesMut {
    let mut builder = BatchBuilder::new(Codec::None);
    builder.push(&NewRecord::default());
    builder.finish(batch::Producer { id: ProducerId(id), epoch: ProducerEpoch(epoch), base_sequence, transactional })
}

fn marker(outcome: Outcome, coordinator_epoch: i32) -> Marker {
    Marker { outcome, coordinator_epoch }
}

impl Partition {
    fn new() -> Self {
        let (aborted, verifications) = Default::default();
        Self { producers: Producers::starting_at(Offset(0)), aborted, verifications, end: 0 }
    }

    fn append(&mut self, mut bytes: bytes::BytesMut, marker: Option<Marker>) {
        batch::stamp(&mut bytes, Offset(self.end), LEADER);
        self.end += 1;
        if let Some(aborted) = self.producers.apply(&Header::parse(&bytes).unwrap(), marker, Timestamp(0)) {
            self.aborted.push(aborted);
        }
    }

    fn write(&mut self, id: i64, epoch: i16) {
        self.append(data(id, epoch, 0, true), None);
    }

    fn end(&mut self, id: i64, epoch: i16, outcome: Outcome, bumps_epoch: bool) {
        let (id, epoch, marker) = (ProducerId(id), ProducerEpoch(epoch), marker(outcome, 5));
        self.append(marker.to_batch(id, epoch, Timestamp(0)), Some(marker));
        self.verifications.ended(id, epoch, bumps_epoch);
    }

    fn begin(&mut self, epoch: i16, sequence: i32) -> Result<Option<Guard>, ErrorCode> {
        let who = (ProducerId(1), ProducerEpoch(epoch), sequence);
        self.verifications.begin(&self.producers, who, LEADER, Instant::ORIGIN)
    }

    fn check(&self, epoch: i16, sequence: i32, guard: Option<Guard>) -> Result<(), ErrorCode> {
        self.verifications.check(
            &self.producers,
            &Header::parse(&data(1, epoch, sequence, true)).unwrap(),
            guard,
            LEADER,
        )
    }
}

#[test]
fn a_transaction_holds_readers_back_until_its_marker_is_committed() {
    let mut log = Partition::new();
    log.write(1, 0);
    log.write(2, 0);
    log.end(1, 0, Outcome::Commit, false);
    log.end(2, 0, Outcome::Abort, false);
    assert_eq!([0, 1, 2, 3, 4].map(|watermark| log.producers.last_stable(Offset(watermark)).0), [0, 0, 0, 1, 4]);
}

#[test]
fn an_open_transaction_never_expires_and_takes_no_plain_batch() {
    let mut log = Partition::new();
    log.write(1, 0);
    log.producers.expire(Timestamp(i64::MAX), Duration::ZERO);
    let plain = Header::parse(&data(1, 0, 1, false)).unwrap();
    assert_eq!(log.producers.check(&plain).map_err(ErrorCode::from), Err(ErrorCode::InvalidTxnState));
}

#[test]
fn a_marker_from_an_old_producer_or_coordinator_is_refused() {
    let mut log = Partition::new();
    log.end(1, 4, Outcome::Commit, true);
    let check = |log: &Partition, epoch, coordinator, bumps_epoch| {
        let who = (ProducerId(1), ProducerEpoch(epoch));
        log.producers.check_marker(who, marker(Outcome::Commit, coordinator), bumps_epoch).map_err(ErrorCode::from)
    };
    assert_eq!(check(&log, 4, 5, true), Ok(()), "a copy of the last marker is harmless");
    assert_eq!(check(&log, 3, 5, false), Err(ErrorCode::InvalidProducerEpoch));
    assert_eq!(check(&log, 4, 4, false), Err(ErrorCode::TransactionCoordinatorFenced));
    log.write(1, 4);
    assert_eq!(check(&log, 4, 5, true), Err(ErrorCode::InvalidProducerEpoch), "it would end the next transaction");
    assert_eq!((check(&log, 5, 5, true), check(&log, 4, 5, false)), (Ok(()), Ok(())));
}

#[test]
fn a_marker_that_overtakes_a_verification_voids_it() {
    let mut log = Partition::new();
    assert_eq!(log.check(0, 0, None), Err(ErrorCode::InvalidTxnState));
    let guard = log.begin(0, 0).unwrap();
    assert_eq!(log.check(0, 0, guard), Ok(()));
    log.end(1, 0, Outcome::Abort, false);
    let next = log.begin(0, 0).unwrap();
    assert_eq!((log.check(0, 0, guard), log.check(0, 0, next)), (Err(ErrorCode::InvalidTxnState), Ok(())));
    log.write(1, 0);
    assert_eq!((log.begin(0, 1), log.check(0, 1, None)), (Ok(None), Ok(())));
}

#[test]
fn the_marker_of_the_transaction_before_leaves_the_next_ones_verification_alone() {
    let mut log = Partition::new();
    log.write(1, 0);
    let guard = log.begin(1, 0).unwrap();
    log.end(1, 1, Outcome::Commit, true);
    assert_eq!(log.check(1, 0, guard), Ok(()));
    assert_eq!(log.begin(0, 1), Err(ErrorCode::InvalidProducerEpoch));
}

#[test]
fn an_epoch_that_nobody_has_confirmed_does_not_displace_the_true_one() {
    let mut log = Partition::new();
    let before = log.begin(0, 0).unwrap();
    log.begin(50, 0).unwrap();
    let after = log.begin(0, 0).unwrap();
    assert_eq!((log.check(0, 0, before), log.check(0, 0, after)), (Ok(()), Ok(())));
}

#[test]
fn a_batch_does_not_pass_one_that_is_still_being_verified() {
    let mut log = Partition::new();
    let (first, second) = (log.begin(0, 7).unwrap(), log.begin(0, 8).unwrap());
    assert_eq!((log.check(0, 8, second), log.check(0, 7, first)), (Err(ErrorCode::OutOfOrderSequenceNumber), Ok(())));
}

proptest! {
    #[test]
    fn the_index_finds_exactly_the_aborted_transactions_that_overlap(
        steps in proptest::collection::vec((0..4_i64, 0..4_u8), 0..60),
        from in 0..60_i64,
        length in 1..30_i64,
    ) {
        let (mut log, mut open, mut expected) = (Partition::new(), [None; 4], Vec::new());
        for (id, step) in steps {
            let offset = log.end;
            if step < 2 {
                open[id as usize].get_or_insert(offset);
                log.write(id, 0);
                continue;
            }
            log.end(id, 0, if step == 2 { Outcome::Abort } else { Outcome::Commit }, false);
            expected.extend(open[id as usize].take().filter(|&first| step == 2 && offset >= from && first < from + length));
        }
        let found: Vec<i64> = log.aborted.between(Offset(from), Offset(from + length)).map(|a| a.first_offset.0).collect();
        prop_assert_eq!(found, expected);
    }
}
