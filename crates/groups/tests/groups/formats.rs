//! The bytes of the offsets topic, field by field.

use klamm_shard::partition_for;
use klamm_shard::{Record, Shard, UnreadableRecord};
use klamm_wire::Timestamp;

use crate::driver::*;

const OFFSET_KEY: &[&[u8]] = &[&[0, 1], b"\0\x01g", b"\0\x06orders", &[0; 4]];
const CALENDAR: &[u8] = &0x0102_i64.to_be_bytes();
const FIVE: &[u8] = &5_i64.to_be_bytes();

fn record(key: &[&[u8]], value: &[&[u8]]) -> Record {
    Record { key: key.concat().into(), value: Some(value.concat().into()) }
}

#[test]
fn an_offset_is_written_in_version_4_with_its_topic_id() {
    let mut driver = Driver::new();
    driver.call(commit(5)).unwrap();
    let value: &[&[u8]] = &[&[0, 4], FIVE, &[0, 0, 0, 3], b"\x02n", CALENDAR, &[1, 0, 16], &ORDERS.0.to_be_bytes()];
    assert_eq!(driver.log, [record(OFFSET_KEY, value)]);
}

#[test]
fn a_retention_of_the_clients_choosing_survives_a_failover() {
    let mut driver = Driver::new();
    driver.call(Commit { retention_ms: Some(1000), ..commit(5) }).unwrap();
    let found = driver.successor().call(FetchOffsets { group: "g".into(), partitions: None }).unwrap();
    assert_eq!(found[0].1.expires_at, Some(Timestamp(0x0102 + 1000)));
}

#[test]
fn a_group_is_written_in_version_3() {
    let mut driver = Driver::new();
    let [a] = driver.stable([join("a")]);
    let id = &[&[0, 38], a.joined.member.as_bytes()].concat()[..];
    let group: &[&[u8]] = &[&[0, 3], b"\0\x08consumer", &[0, 0, 0, 1], b"\0\x05range", id, CALENDAR, &[0, 0, 0, 1]];
    let timeouts = [60_000_i32.to_be_bytes(), 10_000_i32.to_be_bytes()].concat();
    let member: &[&[u8]] = &[id, &[255, 255], b"\0\x01a", b"\0\x02/h", &timeouts, b"\0\0\0\x01m", b"\0\0\0\x01a"];
    assert_eq!(driver.log, [record(&[&[0, 2], b"\0\x01g"], &[group, member].concat())]);
}

#[test]
fn older_offsets_are_read_and_unknown_kinds_of_record_are_passed_over() {
    let values: [&[&[u8]]; 3] = [
        &[&[0, 0], FIVE, b"\0\x01n", CALENDAR],
        &[&[0, 2], FIVE, b"\0\x01n", CALENDAR],
        &[&[0, 3], FIVE, &[0, 0, 0, 3], b"\0\x01n", CALENDAR],
    ];
    for value in values {
        let log = vec![record(OFFSET_KEY, value), record(&[&[0, 99]], &[b"?"])];
        assert_eq!(Driver::loaded(settings(), log).offsets(), ["orders-0 at 5"]);
    }
}

#[test]
fn a_record_that_is_cut_short_or_too_new_stops_the_load() {
    let mut driver = Driver::new();
    let [a] = driver.stable([static_join("a")]);
    driver.call(a.commit(5)).unwrap();
    let mut groups = Groups::new(settings());
    for Record { key, value } in driver.log {
        let value = value.unwrap();
        for length in 0..value.len() {
            let cut = Record { key: key.clone(), value: Some(value.slice(..length)) };
            assert_eq!(groups.replay(&cut), Err(UnreadableRecord::Truncated));
        }
    }
    assert_eq!(groups.replay(&record(OFFSET_KEY, &[&[0, 5]])), Err(UnreadableRecord::UnknownVersion(5)));
}

#[test]
fn a_group_lies_in_the_partition_that_javas_hash_gives() {
    // The hashes are 99162322, -2147483648, 1772899 (two UTF-16 units) and -1906497762.
    let found = ["hello", "polygenelubricants", "😀", "my-group"];
    assert_eq!(found.map(|key| partition_for(key, 50)), [22, 0, 49, 12]);
}
