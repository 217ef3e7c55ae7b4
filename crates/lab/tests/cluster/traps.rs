//! Corners of the protocol in which other Kafka-compatible brokers have broken real clients.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use klamm_wire::batch::{self, BatchBuilder, Codec, Header, NewRecord, Producer};
use klamm_wire::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use klamm_wire::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use klamm_wire::messages::describe_configs_request::DescribeConfigsResource;
use klamm_wire::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use klamm_wire::messages::*;
use klamm_wire::{ApiKey, ErrorCode, KafkaString, LeaderEpoch, Offset, ProducerEpoch, ProducerId, Timestamp, text};

use crate::harness::*;
use crate::protocol::{Line, batch_of, fetched, metadata, single};

fn one_broker() -> Topology {
    Topology { brokers: 1, controllers: 1, ..Topology::default() }
}

/// `orders-0` on three brokers, led by the first.
fn replicated() -> Lab {
    let mut lab = Lab::with(Topology { controllers: 1, ..Topology::default() });
    lab.play("create topic orders replicas=1,2,3 \n wait until settled");
    lab
}

/// One record of an idempotent producer.
fn sequenced(line: &Line, base_sequence: i32, value: &str) -> Bytes {
    let mut builder = BatchBuilder::new(Codec::None);
    builder.push(&NewRecord {
        timestamp: Timestamp(line.now()),
        key: None,
        value: Some(value.as_bytes()),
        headers: &[],
    });
    builder
        .finish(Producer { id: ProducerId(9), epoch: ProducerEpoch(0), base_sequence, transactional: false })
        .freeze()
}

/// Writes to `orders-0`, and waits up to a second for its followers.
fn produce(line: &Line, records: Bytes) -> Result<i64, ErrorCode> {
    let request = ProduceRequest { timeout_ms: 1000, ..line.produce_request(12, 0, records) };
    let reply = line.call(12, &request).responses.remove(0).partition_responses.remove(0);
    if reply.error_code == 0 { Ok(reply.base_offset) } else { Err(reply.error_code.into()) }
}

/// The first batch that a fetch of `orders-0` gives.
fn header_at(line: &Line, offset: i64) -> Header {
    let reply = line.call(12, &line.fetch_request(12, &[(0, offset)]));
    Header::parse(reply.responses[0].partitions[0].records.as_ref().unwrap()).unwrap()
}

#[test]
fn produce_is_offered_from_version_0_without_which_librdkafka_sends_no_gzip() {
    let lab = single();
    let line = Line::to(&lab, 1);
    let offer = line.connection.offered().api_keys.iter().find(|api| api.api_key == ApiKey::Produce.code());
    assert_eq!(offer.unwrap().min_version, 0);
    assert_eq!(produce(&line, batch_of(Codec::Gzip, line.now(), &["a"])), Ok(0));
    assert_eq!(header_at(&line, 0).codec().unwrap(), Codec::Gzip);
}

#[test]
fn the_leader_epoch_that_a_client_puts_in_a_batch_is_overwritten() {
    let mut lab = replicated();
    lab.play("stop broker 1 \n wait until leader orders-0 is 2");
    let (line, epoch) = (Line::to(&lab, 2), lab.partition("orders-0").leader_epoch);
    assert!(epoch > LeaderEpoch(0));
    for (offset, claimed) in (0..).zip([0, -1, i32::MAX]) {
        let mut records = batch_of(Codec::None, line.now(), &["a"]).to_vec();
        batch::stamp(&mut records, Offset(0), LeaderEpoch(claimed));
        assert_eq!(produce(&line, records.into()), Ok(offset));
        assert_eq!(header_at(&line, offset).leader_epoch(), epoch);
    }
}

#[test]
fn a_fetch_from_the_middle_of_a_batch_gets_all_of_it() {
    let lab = single();
    let line = Line::to(&lab, 1);
    line.write(0, &["a", "b"]);
    line.write(0, &["c", "d"]);
    let from = |offset| fetched(&line.call(12, &line.fetch_request(12, &[(0, offset)])));
    assert_eq!([from(1), from(3)], [["0: a b c d"], ["0: c d"]]);
}

#[test]
fn an_empty_topic_starts_and_ends_at_0() {
    let lab = single();
    let line = Line::to(&lab, 1);
    for (timestamp, isolation_level) in [(-2, 0), (-1, 0), (-1, 1)] {
        let partitions = vec![ListOffsetsPartition { timestamp, ..Default::default() }];
        let topics = vec![ListOffsetsTopic { name: text("orders"), partitions, ..Default::default() }];
        let reply = lab.call(1, ListOffsetsRequest { replica_id: -1, isolation_level, topics, ..Default::default() });
        assert_eq!((reply.topics[0].partitions[0].error_code, reply.topics[0].partitions[0].offset), (0, 0));
    }
    let reply = line.call(12, &line.fetch_request(12, &[(0, 0)]));
    assert_eq!((fetched(&reply), reply.responses[0].partitions[0].high_watermark), (vec!["0:".to_owned()], 0));
}

#[test]
fn no_epoch_is_invented_where_the_leader_is_unknown() {
    let mut lab = Lab::with(Topology { brokers: 2, controllers: 1, ..Topology::default() });
    lab.play("create topic orders replicas=2 \n stop broker 2 \n wait until leader orders-0 is none \n wait 1s");
    let (line, epoch) = (Line::to(&lab, 1), lab.partition("orders-0").leader_epoch.0);
    assert!(epoch > 0);
    // A client ignores metadata of an older epoch than it has seen, and would keep trying the dead leader.
    let told = line.call(12, &metadata(&["orders"], false)).topics.remove(0).partitions.remove(0);
    assert_eq!((told.leader_id, told.leader_epoch), (-1, epoch));

    let hint = line.produce(12, 7, batch_of(Codec::None, line.now(), &["a"])).current_leader;
    assert_eq!((hint.leader_id, hint.leader_epoch), (-1, -1));
}

#[test]
fn a_write_that_timed_out_is_stored_once_and_its_retries_get_its_offset() {
    let mut lab = replicated();
    let (first, second) = {
        let line = Line::to(&lab, 1);
        (sequenced(&line, 0, "a"), sequenced(&line, 1, "b"))
    };
    assert_eq!(produce(&Line::to(&lab, 1), first), Ok(0));
    lab.act("pause broker 3");
    for _ in 0..2 {
        assert_eq!(produce(&Line::to(&lab, 1), second.clone()), Err(ErrorCode::RequestTimedOut));
    }
    lab.act("resume broker 3");
    assert_eq!(produce(&Line::to(&lab, 1), second.clone()), Ok(1));
    lab.play("kill broker 1 \n wait until leader orders-0 is 2 \n wait 1s");
    assert_eq!(produce(&Line::to(&lab, 2), second), Ok(1));
    assert_eq!(lab.values("orders-0"), ["a", "b"]);
}

#[test]
fn a_producer_whose_state_has_expired_may_go_on_at_any_sequence() {
    let topology = one_broker().set("producer.id.expiration.ms", 5000);
    let mut lab = Lab::with(topology.set("producer.id.expiration.check.interval.ms", 1000));
    lab.act("create topic orders");
    let line = Line::to(&lab, 1);
    assert_eq!(produce(&line, sequenced(&line, 0, "a")), Ok(0));
    assert_eq!(produce(&line, sequenced(&line, 7, "h")), Err(ErrorCode::OutOfOrderSequenceNumber));
    lab.run(lab.host("caller").sleep(Duration::from_secs(7)));
    assert_eq!(produce(&line, sequenced(&line, 7, "h")), Ok(1));
}

#[test]
fn a_batch_cannot_overtake_a_refused_one_into_an_empty_partition() {
    let lab = replicated();
    let (follower, leader) = (Line::to(&lab, 2), Line::to(&lab, 1));
    let (first, second) = (sequenced(&leader, 0, "a"), sequenced(&leader, 1, "b"));
    assert_eq!(produce(&follower, first.clone()), Err(ErrorCode::NotLeaderOrFollower));
    assert_eq!(produce(&leader, second.clone()), Err(ErrorCode::OutOfOrderSequenceNumber));
    assert_eq!([produce(&leader, first), produce(&leader, second)], [Ok(0), Ok(1)]);
}

#[test]
fn a_topic_is_created_and_described_with_all_of_its_configs() {
    let lab = single();
    let configs =
        vec![CreatableTopicConfig { name: text("retention.ms"), value: Some(text("1234")), ..Default::default() }];
    let topic =
        CreatableTopic { name: text("new"), num_partitions: 1, replication_factor: 1, configs, ..Default::default() };
    let made =
        Line::to(&lab, 1).call(5, &CreateTopicsRequest { topics: vec![topic], timeout_ms: 3000, ..Default::default() });
    let resource = DescribeConfigsResource {
        resource_type: 2,
        resource_name: text("new"),
        configuration_keys: None,
        ..Default::default()
    };
    let described = lab.call(1, DescribeConfigsRequest { resources: vec![resource], ..Default::default() });

    let entry = |name: &KafkaString, value: &Option<KafkaString>, source: i8| {
        (name.as_str().to_owned(), format!("{} from {source}", value.as_ref().map_or("null", KafkaString::as_str)))
    };
    let made: BTreeMap<_, _> = made.topics[0]
        .configs
        .iter()
        .flatten()
        .map(|each| entry(&each.name, &each.value, each.config_source))
        .collect();
    let described: BTreeMap<_, _> =
        described.results[0].configs.iter().map(|each| entry(&each.name, &each.value, each.config_source)).collect();
    assert_eq!(made, described);
    assert!(made.len() >= 30, "{made:?}");
    let some = ["retention.ms", "cleanup.policy", "max.message.bytes"].map(|name| &made[name]);
    assert_eq!(some, ["1234 from 1", "delete from 5", "1048588 from 5"]);
}

#[test]
fn a_record_without_a_key_and_a_batch_too_large_get_codes_that_no_client_retries() {
    let mut lab = Lab::with(one_broker());
    lab.act("create topic orders cleanup.policy=compact max.message.bytes=200");
    let line = Line::to(&lab, 1);
    assert_eq!(produce(&line, batch_of(Codec::None, line.now(), &["a"])), Err(ErrorCode::InvalidRecord));
    assert_eq!(produce(&line, batch_of(Codec::None, line.now(), &[&"a".repeat(200)])), Err(ErrorCode::MessageTooLarge));
    assert!(lab.values("orders-0").is_empty());
}

#[test]
fn replication_goes_on_in_a_new_epoch_of_the_same_leader() {
    let mut lab = replicated();
    Line::to(&lab, 1).write(0, &["a"]);
    let before = lab.partition("orders-0").leader_epoch;
    let partitions = vec![ReassignablePartition { replicas: Some(vec![1, 2]), ..Default::default() }];
    let topics = vec![ReassignableTopic { name: text("orders"), partitions, ..Default::default() }];
    lab.call(1, AlterPartitionReassignmentsRequest { topics, timeout_ms: 3000, ..Default::default() });
    lab.act("wait until isr orders-0 is 1,2");
    assert!(lab.leader("orders-0") == 1 && lab.partition("orders-0").leader_epoch > before);

    let line = Line::to(&lab, 1);
    assert_eq!(produce(&line, batch_of(Codec::None, line.now(), &["b"])), Ok(1));
    assert_eq!(lab.values_on(2, "orders-0"), ["a", "b"]);
}
