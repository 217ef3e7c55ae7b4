//! The hand-written encodings against the message library and against Apache Kafka, and all decoders against bad bytes.

mod batches;
mod compression;
mod damage;
mod headers;
mod heap;
mod names;
mod partitioners;
mod produce_and_fetch;
mod recorded;
mod stored;

use bytes::BytesMut;
use klamm_wire::Timestamp;
use klamm_wire::batch::{BatchBuilder, Codec, NewRecord, Producer, RecordHeader};
use proptest::test_runner::{Config, RngSeed};

const NOW: Timestamp = Timestamp(1_800_000_000_000);

/// Every run tries the same cases.
fn seeded() -> Config {
    Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A batch with a keyed record and one header for each value.
fn batch_of(codec: Codec, values: &[&[u8]]) -> BytesMut {
    let mut builder = BatchBuilder::new(codec);
    let headers = &[RecordHeader { key: b"trace", value: Some(b"7") }];
    for value in values {
        builder.push(&NewRecord { timestamp: NOW, key: Some(b"key"), value: Some(value), headers });
    }
    builder.finish(Producer::NONE)
}

fn from_hex(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}
