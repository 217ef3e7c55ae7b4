//! Against answers recorded from Apache Kafka 4.3.1, on one node with default settings.
//!
//! - `errors.txt`: the code and name of each value of the Java client's `Errors`.
//! - `api_versions.txt`: the broker's reply to ApiVersions v3.
//! - `verdicts.txt`: each `sent` was the records of one Produce request with acks=1, to a topic set up as in
//!   [`rules`]. The reply gave the error code and the records at fault; `stored` is what a Fetch then returned.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use klamm_wire::batch::{Batch, Codec, Header, Rules, TimestampType, recompress, stamp, validate};
use klamm_wire::messages::ApiVersionsResponse;
use klamm_wire::{ApiKey, ErrorCode, Message, Timestamp, error_name, error_named, frame};

use crate::from_hex;

const SENT_AT: Timestamp = Timestamp(1_798_188_394_832);

fn lines(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.starts_with('#'))
}

#[test]
fn errors_have_kafkas_names() {
    for line in lines(include_str!("recorded/errors.txt")) {
        let (code, name) = line.split_once(' ').unwrap();
        let code = ErrorCode::from(code.parse::<i16>().unwrap());
        assert_eq!((error_name(code).as_str(), error_named(name)), (name, Some(code)));
    }
}

#[test]
fn apis_have_kafkas_versions() {
    let mut reply = Bytes::from(from_hex(lines(include_str!("recorded/api_versions.txt")).next().unwrap()));
    frame::decode_response_header(&mut reply, ApiKey::ApiVersions.code(), 3).unwrap();
    let response = ApiVersionsResponse::decode(&mut reply.clone(), 3).unwrap();
    for api in ApiKey::ALL {
        let offered = response.api_keys.iter().find(|offered| offered.api_key == api.code());
        let offered = offered.unwrap_or_else(|| panic!("Kafka does not offer {api}"));
        // Kafka offers Produce from v0, but serves it only from v3.
        let lowest = if *api == ApiKey::Produce { 3 } else { offered.min_version };
        assert_eq!(api.versions(), lowest..=offered.max_version, "{api}");
    }
    let mut again = BytesMut::new();
    response.encode(&mut again, 3).unwrap();
    assert_eq!(again, reply);
}

fn rules(topic: &str, version: i16) -> Rules {
    let default = Rules { zstd_allowed: version >= 7, ..Rules::default() };
    match topic {
        "default" => default,
        "past-limit" => Rules { timestamp_before_max: Duration::from_secs(3600), ..default },
        "compacted" => Rules { keys_required: true, ..default },
        "small" => Rules { max_bytes: 200, ..default },
        "small-uncompressed" => Rules { max_bytes: 200, codec: Some(Codec::None), ..default },
        "append-time" => Rules { timestamp_type: TimestampType::LogAppendTime, ..default },
        codec => Rules { codec: Some(Codec::from_name(codec).unwrap()), ..default },
    }
}

/// Where Klamm means to differ: its code, and no records at fault.
fn departure(case: &str, topic: &str, kafkas: ErrorCode) -> Option<ErrorCode> {
    match (case, topic, kafkas) {
        // Kafka stores two records at one offset, or fails. Klamm numbers them anew.
        ("equal offsets" | "equal offsets, gzip", ..) => Some(ErrorCode::None),
        // Kafka stores bytes that it never looked at.
        ("lz4 and more bytes", ..) => Some(ErrorCode::InvalidRecord),
        // The flag is the batch's, so no record is blamed.
        ("claims append time", "append-time", _) => Some(ErrorCode::InvalidTimestamp),
        // Kafka has no code for these.
        ("codec 5", ..) => Some(ErrorCode::UnsupportedCompressionType),
        (.., ErrorCode::UnknownServerError) => Some(ErrorCode::InvalidRecord),
        _ => None,
    }
}

#[test]
fn batches_are_refused_or_stored_as_kafka_does() {
    for line in lines(include_str!("recorded/verdicts.txt")) {
        let [case, topic, version, code, at_fault, sent, stored] = line.split('|').collect::<Vec<_>>()[..] else {
            panic!("not a verdict: {line}");
        };
        let (rules, kafkas) = (rules(topic, version.parse().unwrap()), ErrorCode::from(code.parse::<i16>().unwrap()));
        let (mut batch, stored) = (BytesMut::from(&from_hex(sent)[..]), from_hex(stored));
        let appended_at = Header::parse(&stored).ok().filter(|_| topic == "append-time");
        let verdict = match validate(&mut batch, &rules, appended_at.map_or(SENT_AT, |header| header.max_timestamp())) {
            Ok(_) => (ErrorCode::None, Vec::new()),
            Err(refusal) => (refusal.code, refusal.record_errors.iter().map(|error| error.index.to_string()).collect()),
        };
        let departure = departure(case, topic, kafkas);
        let expected = departure.map_or((kafkas, at_fault), |code| (code, ""));
        assert_eq!((verdict.0, verdict.1.join(",").as_str()), expected, "{case}, on {topic}");

        if kafkas == ErrorCode::None && departure.is_none() {
            let theirs = Batch::parse(&stored).unwrap();
            stamp(&mut batch, theirs.base_offset(), theirs.leader_epoch());
            let ours = Batch::parse(&batch).unwrap();
            assert_eq!((ours.check_crc(), theirs.check_crc(), ours.codec()), (Ok(()), Ok(()), theirs.codec()));
            // Two compressors need not give the same bytes.
            let plain = |batch| recompress(batch, Codec::None).unwrap();
            assert_eq!(plain(&ours), plain(&theirs), "{case}, on {topic}");
        }
    }
}

#[test]
fn records_with_equal_offsets_are_numbered_anew() {
    let cases = lines(include_str!("recorded/verdicts.txt")).filter(|line| line.starts_with("equal offsets"));
    let offsets = |line: &str| {
        let mut batch = BytesMut::from(&from_hex(line.split('|').nth(5).unwrap())[..]);
        validate(&mut batch, &Rules::default(), SENT_AT).unwrap();
        Batch::parse(&batch).unwrap().records().unwrap().iter().map(|record| record.unwrap().offset.0).collect()
    };
    assert_eq!(cases.map(offsets).collect::<Vec<Vec<_>>>(), [[0, 1]; 2]);
}
