//! Transactions in the producer's core, with the coordinator played by hand.

use klamm_events::TransactorPhase;
use klamm_wire::TopicPartition;

use super::*;
use crate::GroupMetadata;
use crate::cluster::Claim;
use crate::producer::transactions::{Ask, Ending, Grant, Offsets, Step, Transactor, Version};

const COMMIT: Ask = Ask::End(Ending::Commit);
const ABORT: Ask = Ask::End(Ending::Abort);

fn grant(version: Version, epoch: i16) -> Grant {
    Grant { identity: Identity { id: ProducerId(7), epoch: ProducerEpoch(epoch) }, version }
}

fn adding() -> Ask {
    Ask::AddPartitions([TopicPartition::new("t", 0)].into())
}

fn offsets() -> Offsets {
    let group = GroupMetadata { group: "g".to_owned(), claim: Claim::OUTSIDER, instance_id: None };
    Offsets { positions: [(TopicPartition::new("in", 0), Offset(5).into())].into(), group }
}

fn refused(code: ErrorCode) -> Result<Grant, Error> {
    Err(Error::broker(code, "id", None))
}

impl Rig {
    /// A transaction is open under epoch 0, and nothing lingers.
    fn open(version: Version) -> Self {
        let mut rig = Self::new(&[("transactional.id", "id"), ("linger.ms", "0")]);
        rig.transactor().init().unwrap();
        rig.exchange(Ask::Epoch, Ok(grant(version, 0)));
        rig.transactor().begin().unwrap();
        rig
    }

    /// One record of the open transaction is acknowledged.
    fn written(version: Version) -> Self {
        let mut rig = Self::open(version);
        rig.append("a");
        if version == Version::One {
            rig.exchange(adding(), Ok(grant(version, 0)));
        }
        let [sent] = rig.send();
        rig.acknowledge(sent, 0);
        rig
    }

    fn transactor(&mut self) -> &mut Transactor {
        self.outbox.common.transactor.as_mut().unwrap()
    }

    fn step(&mut self) -> Option<Step> {
        self.outbox.plan(self.world.now).step
    }

    #[track_caller]
    fn exchange(&mut self, expected: Ask, result: Result<Grant, Error>) {
        let step = self.step().expect("there is a step");
        assert_eq!(step.ask, expected);
        assert!(self.step().is_none(), "one step is under way at a time");
        self.outbox.common.transactor.as_mut().unwrap().on_step(&step, result, &self.world);
        self.wait(1000);
    }

    fn begin_next(&mut self) {
        assert_eq!(self.transactor().take_ending(), Ok(true));
        self.transactor().begin().unwrap();
        self.append("next");
    }
}

#[test]
fn version_1_adds_a_partition_before_writing_and_keeps_its_epoch() {
    let mut rig = Rig::open(Version::One);
    rig.append("a");
    rig.exchange(adding(), refused(ErrorCode::ConcurrentTransactions));
    assert!(!rig.transactor().may_send(&TopicPartition::new("t", 0)));
    rig.exchange(adding(), Ok(grant(Version::One, 0)));
    let [sent] = rig.send();
    assert!(batch::Batch::parse(&sent.bytes).unwrap().is_transactional());
    rig.transactor().send_offsets(offsets()).unwrap();
    rig.transactor().end(Ending::Commit).unwrap();
    rig.exchange(Ask::AddGroup("g".to_owned()), Ok(grant(Version::One, 0)));
    rig.exchange(Ask::CommitOffsets(offsets()), Ok(grant(Version::One, 0)));
    assert!(rig.step().is_none(), "a record is still unanswered");
    rig.acknowledge(sent, 0);
    rig.exchange(COMMIT, Ok(grant(Version::One, 0)));
    rig.begin_next();
    rig.exchange(adding(), Ok(grant(Version::One, 0)));
    assert_eq!(rig.send().map(|sent: Sent| sent.numbers()), [(0, 1)]);
}

#[test]
fn version_2_adds_nothing_and_numbers_each_transaction_from_zero() {
    let mut rig = Rig::written(Version::Two);
    rig.transactor().send_offsets(offsets()).unwrap();
    rig.exchange(Ask::CommitOffsets(offsets()), Ok(grant(Version::Two, 0)));
    rig.transactor().end(Ending::Commit).unwrap();
    rig.exchange(COMMIT, refused(ErrorCode::RequestTimedOut));
    rig.exchange(COMMIT, Ok(grant(Version::Two, 1)));
    rig.begin_next();
    assert_eq!(rig.send().map(|sent: Sent| sent.numbers()), [(1, 0)]);
}

#[test]
fn a_commit_in_doubt_cannot_be_reversed_and_costs_version_1_its_epoch() {
    let mut rig = Rig::written(Version::One);
    rig.transactor().end(Ending::Commit).unwrap();
    rig.exchange(COMMIT, refused(ErrorCode::RequestTimedOut));
    assert_eq!(rig.transactor().end(Ending::Abort).unwrap_err().kind(), &ErrorKind::InvalidUse);
    rig.exchange(COMMIT, Ok(grant(Version::One, 0)));
    assert!(rig.transactor().begin().is_err(), "the application has not heard of the commit");
    rig.transactor().end(Ending::Commit).unwrap();
    rig.begin_next();
    rig.exchange(Ask::Epoch, Ok(grant(Version::One, 1)));
    rig.exchange(adding(), Ok(grant(Version::One, 1)));
    assert_eq!(rig.send().map(|sent: Sent| sent.numbers()), [(1, 0)]);
}

#[test]
fn a_commit_stands_when_the_producer_is_fenced_right_after_it() {
    let mut rig = Rig::written(Version::One);
    rig.transactor().end(Ending::Commit).unwrap();
    rig.exchange(COMMIT, refused(ErrorCode::NotCoordinator));
    rig.exchange(COMMIT, Ok(grant(Version::One, 0)));
    rig.exchange(Ask::Epoch, refused(ErrorCode::ProducerFenced));
    assert_eq!(rig.transactor().take_ending(), Ok(true));
    assert_eq!(rig.transactor().begin().unwrap_err().kind(), &ErrorKind::Fenced);
}

#[test]
fn a_fenced_commit_is_in_doubt_only_if_an_attempt_was() {
    for (first, outcome) in
        [(ErrorCode::ConcurrentTransactions, Outcome::Refused), (ErrorCode::RequestTimedOut, Outcome::Unknown)]
    {
        let mut rig = Rig::written(Version::Two);
        rig.transactor().end(Ending::Commit).unwrap();
        rig.exchange(COMMIT, refused(first));
        rig.exchange(COMMIT, refused(ErrorCode::ProducerFenced));
        let error = rig.transactor().take_ending().unwrap_err();
        assert_eq!((error.kind(), error.outcome()), (&ErrorKind::Fenced, outcome));
        assert_eq!(rig.transactor().view().phase, TransactorPhase::Failed);
    }
}

#[test]
fn a_failed_record_rules_out_the_commit_and_the_abort_waits_for_what_is_in_flight() {
    for code in [ErrorCode::InvalidRecord, ErrorCode::OutOfOrderSequenceNumber, ErrorCode::InvalidProducerEpoch] {
        let mut rig = Rig::written(Version::One);
        let [[first], [second]] = ["b", "c"].map(|value| {
            rig.append(value);
            rig.send()
        });
        let unsent = rig.append("d");
        rig.transactor().end(Ending::Commit).unwrap();
        rig.refuse(first, code);
        let error = rig.transactor().take_ending().unwrap_err();
        assert_eq!((error.kind(), error.code()), (&ErrorKind::MustAbort, Some(code)));
        assert!(rig.try_append("e").is_err());
        rig.transactor().end(Ending::Abort).unwrap();
        assert!(rig.step().is_none());
        assert_eq!(fate(unsent).unwrap_err().outcome(), Outcome::Refused);
        rig.refuse(second, ErrorCode::OutOfOrderSequenceNumber);
        rig.exchange(ABORT, Ok(grant(Version::One, 0)));
        rig.exchange(Ask::Epoch, Ok(grant(Version::One, 1)));
    }
}

#[test]
fn refused_offsets_and_a_commit_that_came_too_late_call_for_an_abort() {
    let mut rig = Rig::written(Version::Two);
    rig.transactor().send_offsets(offsets()).unwrap();
    rig.exchange(Ask::CommitOffsets(offsets()), refused(ErrorCode::IllegalGeneration));
    assert_eq!(rig.transactor().end(Ending::Commit).unwrap_err().kind(), &ErrorKind::MustAbort);

    let mut rig = Rig::written(Version::Two);
    rig.transactor().end(Ending::Commit).unwrap();
    rig.exchange(COMMIT, refused(ErrorCode::InvalidTxnState));
    rig.transactor().end(Ending::Abort).unwrap();
    rig.exchange(ABORT, Ok(grant(Version::Two, 1)));
    rig.begin_next();
}

#[test]
fn a_transaction_that_the_coordinator_never_heard_of_ends_all_the_same() {
    let mut rig = Rig::open(Version::Two);
    rig.transactor().end(Ending::Commit).unwrap();
    assert!(rig.step().is_none());
    assert_eq!(rig.transactor().take_ending(), Ok(true));

    let mut rig = Rig::open(Version::One);
    rig.append("a");
    rig.exchange(adding(), refused(ErrorCode::RequestTimedOut));
    rig.transactor().end(Ending::Abort).unwrap();
    rig.exchange(ABORT, refused(ErrorCode::InvalidTxnState));
    rig.begin_next();
    rig.exchange(Ask::Epoch, Ok(grant(Version::One, 1)));
}

#[test]
fn the_halves_of_a_batch_that_is_too_large_keep_its_numbers() {
    let mut rig = Rig::written(Version::Two);
    let deliveries = ["b", "c", "d"].map(|value| rig.append(value));
    let [whole] = rig.send();
    rig.refuse(whole, ErrorCode::MessageTooLarge);
    for sequence in [1, 2] {
        let [half] = rig.send();
        assert_eq!(half.numbers(), (0, sequence));
        rig.acknowledge(half, sequence.into());
    }
    assert_eq!(deliveries.map(fate), [Ok(1), Ok(2), Ok(3)]);
}
