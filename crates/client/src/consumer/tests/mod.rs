//! The consumer's core, driven by hand.

mod batches;
mod members;

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use klamm_events::Reporter;
use klamm_host::Instant;
use klamm_settings::{ConsumerSettings, Properties};
use klamm_wire::batch::{self, BatchBuilder, Codec, NewRecord};
use klamm_wire::{LeaderEpoch, NodeId, Offset, TopicPartition};

use super::cursor::Cursor;
use super::fetched::Fetched;
use super::inbox::{Desk, Job};
use super::reading::{Answer, Place, Question};
use super::state::{News, State};
use crate::cluster::Metadata;
use crate::cluster::metadata::tests::led_by;
use crate::{Error, ErrorCode, ErrorKind, OffsetSpec, Position};

/// A consumer that has assigned itself `t-0`, which broker 1 leads in epoch 3, and has polled once.
struct Rig {
    state: State,
    metadata: Metadata,
    now: Instant,
}

fn partition() -> TopicPartition {
    TopicPartition::new("t", 0)
}

fn batch_of(base: i64, count: usize, producer: batch::Producer) -> BytesMut {
    let mut builder = BatchBuilder::new(Codec::None);
    (0..count).for_each(|_| builder.push(&NewRecord { value: Some(b"value"), ..Default::default() }));
    let mut bytes = builder.finish(producer);
    batch::stamp(&mut bytes, Offset(base), LeaderEpoch(3));
    bytes
}

fn records(bytes: impl Into<Bytes>) -> Result<Answer, Error> {
    Ok(Answer::Records { fetched: Some(Fetched::new(bytes.into(), vec![], true)), high_watermark: None, end: None })
}

impl Rig {
    fn new(settings: &[(&str, &str)]) -> Self {
        let usual = [("bootstrap.servers", "broker:1"), ("group.id", "g"), ("auto.offset.reset", "earliest")];
        let (settings, _) =
            ConsumerSettings::from_properties(&Properties::from_pairs("test", [&usual, settings].concat())).unwrap();
        let state = State::new(&settings, Reporter::default(), Instant::ORIGIN);
        let mut rig = Self { state, metadata: led_by(&[(1, 3)]), now: Instant::ORIGIN };
        rig.state.inbox.assign(&[partition()].into());
        assert_eq!(rig.poll(), Ok(vec![]));
        rig
    }

    /// Offsets 0 to 4 have been fetched, and not yet polled.
    fn with_records(settings: &[(&str, &str)]) -> Self {
        let mut rig = Self::new(settings);
        rig.seek(0);
        rig.exchange(Question::Fetch(Offset(0)), records(batch_of(0, 5, batch::Producer::NONE)));
        rig
    }

    fn seek(&mut self, offset: i64) {
        self.state.inbox.reading(&partition()).unwrap().move_to(Place::At(Cursor::at(Offset(offset), None)));
    }

    fn job(&mut self) -> Option<Job> {
        self.state.inbox.plan(&self.metadata, self.now).jobs.pop()
    }

    #[track_caller]
    fn ask(&mut self, expected: Question) -> Job {
        let job = self.job().expect("there is a job");
        assert_eq!(job.questions[&partition()].0, expected);
        job
    }

    fn answer(&mut self, job: &Job, answer: Result<Answer, Error>) {
        self.state.inbox.finish(job, Ok([(partition(), answer)].into()), self.now, 0);
    }

    #[track_caller]
    fn exchange(&mut self, expected: Question, answer: Result<Answer, Error>) {
        let job = self.ask(expected);
        self.answer(&job, answer);
    }

    fn poll(&mut self) -> Result<Vec<i64>, Error> {
        let polled = self.state.poll(self.now, &mut News::default())?;
        Ok(polled.into_iter().flatten().map(|record| record.offset.0).collect())
    }
}

#[test]
fn without_a_commit_the_position_comes_from_the_leader() {
    let mut rig = Rig::new(&[]);
    rig.exchange(Question::Committed, Ok(Answer::Committed(None)));
    rig.exchange(Question::Locate(OffsetSpec::Earliest), Ok(Answer::Located(Some(Offset(7)))));
    rig.ask(Question::Fetch(Offset(7)));
}

#[test]
fn a_commit_from_a_later_epoch_than_the_metadata_waits_for_better_metadata() {
    let mut rig = Rig::new(&[]);
    let committed = Position { leader_epoch: Some(LeaderEpoch(4)), ..Offset(9).into() };
    rig.exchange(Question::Committed, Ok(Answer::Committed(Some(committed))));
    let plan = rig.state.inbox.plan(&rig.metadata, rig.now);
    assert!(plan.needs_metadata && plan.jobs.is_empty());
    rig.metadata = led_by(&[(2, 4)]);
    rig.exchange(Question::Check(LeaderEpoch(4)), Ok(Answer::EpochEnd(LeaderEpoch(4), Offset(12))));
    rig.ask(Question::Fetch(Offset(9)));
}

#[test]
fn the_next_fetch_waits_until_the_last_has_been_polled() {
    let mut rig = Rig::with_records(&[("max.poll.records", "3")]);
    assert_eq!(rig.poll(), Ok(vec![0, 1, 2]));
    assert!(rig.job().is_none());
    assert_eq!(rig.poll(), Ok(vec![3, 4]));
    rig.ask(Question::Fetch(Offset(5)));
}

#[test]
fn a_reply_that_a_seek_has_overtaken_is_dropped() {
    let mut rig = Rig::new(&[]);
    rig.seek(0);
    let job = rig.ask(Question::Fetch(Offset(0)));
    rig.seek(3);
    rig.answer(&job, Ok(Answer::OutOfRange));
    rig.exchange(Question::Fetch(Offset(3)), records(batch_of(0, 5, batch::Producer::NONE)));
    assert_eq!(rig.poll(), Ok(vec![3, 4]));
}

#[test]
fn a_new_leader_is_asked_without_waiting_for_the_old_and_truncation_moves_the_position_back() {
    let mut rig = Rig::with_records(&[]);
    assert_eq!(rig.poll().unwrap().len(), 5);
    let unanswered = rig.ask(Question::Fetch(Offset(5)));
    rig.metadata = led_by(&[(2, 4)]);
    let check = rig.ask(Question::Check(LeaderEpoch(3)));
    assert_eq!(check.desk, Desk::Check(NodeId(2)));
    rig.answer(&unanswered, records(batch_of(5, 1, batch::Producer::NONE)));
    rig.answer(&check, Ok(Answer::EpochEnd(LeaderEpoch(3), Offset(2))));
    assert_eq!((rig.poll(), rig.state.inbox.positions()[&partition()].offset), (Ok(vec![]), Offset(2)));
}

#[test]
fn without_a_reset_policy_truncation_is_an_error_until_the_next_seek() {
    let mut rig = Rig::with_records(&[("auto.offset.reset", "none")]);
    rig.poll().unwrap();
    rig.metadata = led_by(&[(2, 4)]);
    rig.exchange(Question::Check(LeaderEpoch(3)), Ok(Answer::EpochEnd(LeaderEpoch(3), Offset(2))));
    let expected =
        ErrorKind::LogTruncated { partition: partition(), position: Offset(5), diverges_at: Some(Offset(2)) };
    assert_eq!([rig.poll().unwrap_err().kind(), rig.poll().unwrap_err().kind()], [&expected; 2]);
    rig.seek(2);
    assert_eq!(rig.poll(), Ok(vec![]));
}

#[test]
fn a_failure_that_passes_is_retried_in_silence_and_another_is_returned() {
    let mut rig = Rig::new(&[]);
    rig.seek(0);
    for (code, is_returned) in [(ErrorCode::NotLeaderOrFollower, false), (ErrorCode::TopicAuthorizationFailed, true)] {
        rig.exchange(Question::Fetch(Offset(0)), Err(Error::broker(code, "t-0", None)));
        assert_eq!(rig.poll().is_err(), is_returned);
        assert!(rig.job().is_none());
        rig.now += Duration::from_secs(1);
    }
    rig.ask(Question::Fetch(Offset(0)));
}

#[test]
fn a_follower_is_read_from_until_it_fails_lags_or_its_lease_ends() {
    let failure = || Err(Error::broker(ErrorCode::NotLeaderOrFollower, "t-0", None));
    for (answer, wait) in [(failure(), 1), (Ok(Answer::OutOfRange), 1), (records(Bytes::new()), 300)] {
        let mut rig = Rig::new(&[]);
        rig.seek(4);
        rig.exchange(Question::Fetch(Offset(4)), Ok(Answer::Redirected(NodeId(3))));
        let job = rig.ask(Question::Fetch(Offset(4)));
        assert_eq!(job.desk, Desk::Fetch(NodeId(3)));
        rig.answer(&job, answer);
        rig.now += Duration::from_secs(wait);
        assert_eq!(rig.poll(), Ok(vec![]));
        assert_eq!(rig.ask(Question::Fetch(Offset(4))).desk, Desk::Fetch(NodeId(1)));
    }
}

#[test]
fn an_automatic_commit_never_covers_the_records_of_its_own_poll() {
    let mut rig = Rig::with_records(&[("max.poll.records", "3")]);
    rig.poll().unwrap();
    rig.now += Duration::from_secs(5);
    assert_eq!(rig.poll(), Ok(vec![3, 4]));
    let position = &rig.state.periodic_commit[&partition()];
    assert_eq!((position.offset, position.leader_epoch), (Offset(3), Some(LeaderEpoch(3))));
}

#[test]
fn the_records_before_a_damaged_batch_are_given_and_then_the_error() {
    let mut rig = Rig::new(&[]);
    rig.seek(0);
    let mut bytes = [0, 2].map(|base| batch_of(base, 2, batch::Producer::NONE)).concat();
    *bytes.last_mut().unwrap() ^= 1;
    rig.exchange(Question::Fetch(Offset(0)), records(bytes));
    assert_eq!(rig.poll(), Ok(vec![0, 1]));
    assert!(rig.poll().unwrap_err().to_string().starts_with("cannot read t-0 at offset 2: the batch's checksum"));
    rig.ask(Question::Fetch(Offset(2)));
}
