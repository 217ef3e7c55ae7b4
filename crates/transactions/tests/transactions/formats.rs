//! Records against the bytes that Apache Kafka 4.3.1 makes of the same values.

use bytes::Bytes;
use klamm_shard::{Record, UnreadableRecord};
use klamm_transactions::*;
use klamm_wire::batch::Outcome;
use klamm_wire::{ProducerEpoch, ProducerId, Timestamp, TopicPartition};

use crate::driver::idle;

const KEY: &str = "00000003706179";
const VALUE_0: &str = "0000000000000000000700020000d6d802000000020001610000000200000000000000030001620000000100000001\
                       00000000000f424000000000000f3e58";
const VALUE_1: &str = "0001000000000000000700020000d6d8020302610300000000000000030002620200000001000000000000\
                       0f424000000000000f3e58020008000000000000000302020002";

fn bytes(hex: &str) -> Bytes {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

fn record(value: &str) -> Record {
    Record { key: bytes(KEY), value: Some(bytes(value)) }
}

fn committing() -> Entry {
    Entry {
        state: State::Prepare(Outcome::Commit),
        partitions: ["a-0", "a-3", "b-1"].map(|name| TopicPartition::parse(name).unwrap()).into(),
        began: Timestamp(999_000),
        ..idle(Producer::new(7, 2))
    }
}

#[test]
fn records_are_kafkas() {
    let entry = Entry { previous_id: ProducerId(3), version: Version::Two, ..committing() };
    assert_eq!(encode("pay", Some(&entry)), record(VALUE_1));
    assert_eq!(decode(&record(VALUE_1)), Ok(Some(("pay".into(), Some(entry)))));
    assert_eq!(decode(&record(VALUE_0)), Ok(Some(("pay".into(), Some(committing())))));
    assert_eq!(encode("pay", None), Record { key: bytes(KEY), value: None });
}

#[test]
fn a_damaged_record_is_an_error_and_an_unknown_type_is_passed_over() {
    let entry = Entry { last_epoch: ProducerEpoch(1), ..committing() };
    let Record { key, value } = encode("pay", Some(&entry));
    let value = value.unwrap();
    let read = |value: &[u8]| decode(&Record { key: key.clone(), value: Some(Bytes::copy_from_slice(value)) });
    assert_eq!(read(&value), Ok(Some(("pay".into(), Some(entry)))));
    for length in 0..value.len() {
        assert_eq!(read(&value[..length]), Err(UnreadableRecord::Truncated));
    }
    assert_eq!(read(&[&[0, 2], &value[2..]].concat()), Err(UnreadableRecord::UnknownVersion(2)));
    assert_eq!(read(&[&value[..16], &[9], &value[17..]].concat()), Err(UnreadableRecord::UnknownState(9)));
    assert_eq!(decode(&Record { key: bytes("0001"), value: None }), Ok(None));
}
