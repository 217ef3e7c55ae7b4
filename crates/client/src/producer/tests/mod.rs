//! The producer's core, driven by hand.

mod chaos;
mod transactions;

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use klamm_events::Reporter;
use klamm_host::Instant;
use klamm_settings::{ProducerSettings, Properties};
use klamm_wire::batch::{self, NewRecord};
use klamm_wire::{Offset, ProducerEpoch, ProducerId};

use super::Delivery;
use super::batch::Body;
use super::delivery::Written;
use super::outbox::{Circumstances, Obstacle, Outbox};
use super::queue::Attempt;
use super::sequence::Identity;
use crate::cluster::metadata::tests::led_by;
use crate::{Error, ErrorCode, ErrorKind, Outcome};

/// An outbox for topic `t`, whose one partition broker 1 leads.
struct Rig {
    outbox: Outbox,
    world: World,
}

#[derive(Default)]
struct World {
    now: Instant,
    dice: Cell<u64>,
}

struct Sent {
    attempt: Attempt,
    bytes: Bytes,
}

impl Circumstances for World {
    fn now(&self) -> Instant {
        self.now
    }

    fn random(&self) -> u64 {
        self.dice.set(self.dice.get().wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407));
        self.dice.get() >> 33
    }
}

impl Rig {
    fn new(settings: &[(&str, &str)]) -> Self {
        let properties = Properties::from_pairs("test", [&[("bootstrap.servers", "broker:1")], settings].concat());
        let mut outbox = Outbox::new(ProducerSettings::from_properties(&properties).unwrap().0, Reporter::default());
        outbox.on_metadata(Arc::new(led_by(&[(1, 0)])));
        outbox.add_topic(&"t".into());
        outbox.common.identity = Some(Identity { id: ProducerId(7), epoch: ProducerEpoch(0) });
        Self { outbox, world: World::default() }
    }

    /// Each record gets a batch of its own, and the first has been acknowledged.
    fn warm() -> Self {
        let mut rig = Self::new(&[("batch.size", "0")]);
        rig.append("first");
        let [sent] = rig.send();
        rig.acknowledge(sent, 0);
        rig
    }

    fn try_append(&mut self, value: &str) -> Result<Delivery, Obstacle> {
        let record = NewRecord { value: Some(value.as_bytes()), ..Default::default() };
        self.outbox.append(("t", None), &record, false, &self.world).map(|(delivery, _)| delivery)
    }

    fn append(&mut self, value: &str) -> Delivery {
        self.try_append(value).unwrap()
    }

    fn wait(&mut self, millis: u64) {
        self.world.now += Duration::from_millis(millis);
    }

    fn send_all(&mut self) -> Vec<Sent> {
        let mut sent = Vec::new();
        while let Some(broker) = self.outbox.plan(self.world.now).ready.pop_first() {
            let batches = self.outbox.drain(broker, self.world.now).into_iter();
            sent.extend(batches.map(|(attempt, body)| Sent {
                bytes: body.seal(attempt.stamp, attempt.transactions.is_some()),
                attempt,
            }));
        }
        sent
    }

    #[track_caller]
    fn send<const N: usize>(&mut self) -> [Sent; N] {
        let sent = self.send_all();
        assert_eq!(sent.len(), N, "batches sent");
        sent.try_into().ok().unwrap()
    }

    fn answer(&mut self, sent: Sent, result: Result<Written, Error>) {
        self.outbox.on_result(&sent.attempt, Body::Sealed(sent.bytes), result, &self.world);
    }

    fn acknowledge(&mut self, sent: Sent, offset: i64) {
        self.answer(sent, Ok(Written { base_offset: Some(Offset(offset)), append_time: None }));
    }

    fn refuse(&mut self, sent: Sent, code: ErrorCode) {
        self.answer(sent, Err(Error::broker(code, "t-0", None)));
    }
}

impl Sent {
    /// The producer epoch and the base sequence.
    fn numbers(&self) -> (i16, i32) {
        let batch = batch::Batch::parse(&self.bytes).unwrap();
        batch.check_crc().unwrap();
        (batch.producer_epoch().0, batch.base_sequence())
    }
}

fn values(bytes: &[u8]) -> Vec<String> {
    let records = batch::Batch::parse(bytes).unwrap().records().unwrap();
    records.iter().map(|record| String::from_utf8_lossy(record.unwrap().value.unwrap()).into()).collect()
}

fn fate(delivery: Delivery) -> Result<i64, Error> {
    delivery.now_or_never().expect("the record has a verdict").map(|receipt| receipt.offset.unwrap().0)
}

#[test]
fn records_share_a_batch_until_it_has_lingered() {
    let mut rig = Rig::new(&[("linger.ms", "10")]);
    let deliveries = [rig.append("a"), rig.append("b")];
    rig.wait(9);
    let [] = rig.send();
    rig.wait(1);
    let [sent] = rig.send();
    assert_eq!(values(&sent.bytes), ["a", "b"]);
    rig.acknowledge(sent, 40);
    assert_eq!(deliveries.map(fate), [Ok(40), Ok(41)]);
}

#[test]
fn one_batch_goes_alone_until_the_leader_knows_the_producer_and_then_five() {
    let mut rig = Rig::new(&[("batch.size", "0")]);
    let _deliveries = ["a"; 8].map(|value| rig.append(value));
    let [first] = rig.send();
    rig.acknowledge(first, 0);
    assert_eq!(rig.send().map(|sent: Sent| sent.numbers().1), [1, 2, 3, 4, 5]);
}

#[test]
fn retries_keep_their_numbers_and_go_one_at_a_time() {
    let mut rig = Rig::warm();
    let deliveries = [rig.append("a"), rig.append("b")];
    let [a, b] = rig.send();
    rig.refuse(a, ErrorCode::NotEnoughReplicas);
    rig.refuse(b, ErrorCode::OutOfOrderSequenceNumber);
    let [] = rig.send();
    rig.wait(200);
    for sequence in [1, 2] {
        let [sent] = rig.send();
        assert_eq!(sent.numbers(), (0, sequence));
        rig.acknowledge(sent, sequence.into());
    }
    assert_eq!(deliveries.map(fate), [Ok(1), Ok(2)]);
}

#[test]
fn batches_behind_a_refused_one_start_again_under_a_new_epoch() {
    let mut rig = Rig::warm();
    let [refused, _behind] = [rig.append("a"), rig.append("b")];
    let [a, b] = rig.send();
    rig.refuse(a, ErrorCode::InvalidRecord);
    rig.refuse(b, ErrorCode::OutOfOrderSequenceNumber);
    assert_eq!(fate(refused).unwrap_err().outcome(), Outcome::Refused);
    rig.wait(200);
    let [b] = rig.send();
    rig.refuse(b, ErrorCode::OutOfOrderSequenceNumber);
    rig.wait(400);
    let [b] = rig.send();
    assert_eq!((b.numbers(), values(&b.bytes)), ((1, 0), vec!["b".to_owned()]));
}

#[test]
fn an_expired_record_is_in_doubt_only_if_an_attempt_was() {
    let attempts =
        [(ErrorCode::NotEnoughReplicas, Outcome::Refused), (ErrorCode::NotEnoughReplicasAfterAppend, Outcome::Unknown)];
    for (code, outcome) in attempts {
        let mut rig = Rig::warm();
        let delivery = rig.append("a");
        let [sent] = rig.send();
        rig.refuse(sent, code);
        rig.wait(120_000);
        let [] = rig.send();
        let error = fate(delivery).unwrap_err();
        assert_eq!((error.kind(), error.code(), error.outcome()), (&ErrorKind::TimedOut, Some(code), outcome));
    }
}

#[test]
fn a_batch_that_is_too_large_is_split_and_its_records_keep_their_order() {
    let mut rig = Rig::new(&[("linger.ms", "0"), ("compression.type", "gzip")]);
    let deliveries = ["a", "b", "c"].map(|value| rig.append(value));
    let [whole] = rig.send();
    rig.refuse(whole, ErrorCode::MessageTooLarge);
    for (offset, expected) in [(0, vec!["a"]), (1, vec!["b", "c"])] {
        let [half] = rig.send();
        assert_eq!(values(&half.bytes), expected);
        rig.acknowledge(half, offset);
    }
    assert_eq!((deliveries.map(fate), rig.outbox.common.used_memory), ([Ok(0), Ok(1), Ok(2)], 0));
}

#[test]
fn memory_is_bounded_and_comes_back_with_a_verdict() {
    let mut rig = Rig::new(&[("buffer.memory", "400"), ("batch.size", "0")]);
    let value = "v".repeat(100);
    let _deliveries = [rig.append(&value), rig.append(&value)];
    assert!(matches!(rig.try_append(&value), Err(Obstacle::NoMemory)));
    let too_large = rig.try_append(&value.repeat(4));
    assert!(matches!(too_large, Err(Obstacle::Refused(error)) if *error.kind() == ErrorKind::RecordTooLarge));
    let [sent] = rig.send();
    rig.acknowledge(sent, 0);
    assert!(rig.outbox.plan(rig.world.now).has_freed_memory);
    assert!(rig.try_append(&value).is_ok());
}
