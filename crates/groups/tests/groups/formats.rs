//! The bytes of the offsets topic, field by field.

use klamm_shard::partition_for;
use klamm_shard::{Record, Shard, UnreadableRecord};
use klamm_wire::Timestamp;

use crate::consumer_driver::*;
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
    let found = driver.successor().call(fetch_all()).unwrap();
    assert_eq!(found.committed[0].1.expires_at, Some(Timestamp(0x0102 + 1000)));
}

#[test]
fn a_group_is_written_in_version_3() {
    let mut driver = Driver::new();
    let [a] = driver.stable([join("a")]);
    let id = &[&[0, 38], a.joined.member.as_bytes()].concat()[..];
    let formed_at = &(0x0102_i64 + 3000).to_be_bytes();
    let group: &[&[u8]] = &[&[0, 3], b"\0\x08consumer", &[0, 0, 0, 1], b"\0\x05range", id, formed_at, &[0, 0, 0, 1]];
    let timeouts = [60_000_i32.to_be_bytes(), 10_000_i32.to_be_bytes()].concat();
    let member: &[&[u8]] = &[id, &[255, 255], b"\0\x01a", b"\0\x02/h", &timeouts, b"\0\0\0\x01m", b"\0\0\0\x01a"];
    assert_eq!(driver.log, [record(&[&[0, 2], b"\0\x01g"], &[group, member].concat())]);
}

#[test]
fn a_consumer_protocol_group_is_written_as_kafka_writes_it() {
    let mut driver = with_orders(2);
    Consumer::new("a").by_pattern("o.*").beat(&mut driver).unwrap();
    let (topic, both): (&[u8], &[u8]) = (&ORDERS.0.to_be_bytes(), &[3, 0, 0, 0, 0, 0, 0, 0, 1]);
    let (g, a, two): (&[u8], &[u8], &[u8]) = (b"\0\x01g", b"\0\x01a", &[0, 0, 0, 2]);
    let hash = &driver.log[2].value.as_ref().unwrap()[9..];
    let expected = [
        record(&[&[0, 16], g, b"\0\x03o.*"], &[&[0, 0, 2], b"\x07orders", &[0; 8], CALENDAR, &[0]]),
        record(&[&[0, 5], g, a], &[&[0; 4], b"\x02a\x03/h\x01\x04o.*", &60_000_i32.to_be_bytes(), &[0, 1, 0, 1, 0]]),
        record(&[&[0, 3], g], &[&[0, 0], two, &[1, 0, 8], hash]),
        record(&[&[0, 7], g, a], &[&[0, 0, 2], topic, both, &[0, 0]]),
        record(&[&[0, 6], g], &[&[0, 0], two, &[1, 0, 8], CALENDAR]),
        record(&[&[0, 8], g, a], &[&[0, 0], two, &[0; 5], &[2], topic, both, &[1, 0, 9, 3], two, two, &[1, 0]]),
    ];
    assert_eq!(driver.log, expected);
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
    driver.create("orders", ORDERS, 2);
    Consumer::new("b").by_pattern("o.*").beat_in("other", &mut driver).unwrap();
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
