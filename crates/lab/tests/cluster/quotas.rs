//! Client quotas: who is held to which rate, how a broker says so, and that Klamm's client listens.

use std::time::Duration;

use klamm_client::{ErrorCode, QuotaEntity, QuotaName};
use klamm_events::{Event, NodeEvent};
use klamm_wire::batch::Codec;
use klamm_wire::messages::*;
use klamm_wire::text;

use crate::harness::*;
use crate::protocol::{Line, batch_of, fetched, single};

const VERSION: i16 = 12;
const LONG: Duration = Duration::from_secs(300);

fn client_id(name: &str) -> QuotaEntity {
    QuotaEntity { user: None, client_id: Some(QuotaName::Named(name.to_owned())) }
}

/// One record of so many bytes.
fn produce(line: &Line, bytes: usize) -> ProduceRequest {
    line.produce_request(VERSION, 0, batch_of(Codec::None, line.now(), &[&"x".repeat(bytes)]))
}

#[test]
fn a_write_over_the_quota_is_taken_and_its_connection_muted_for_the_throttle_time() {
    let mut lab = single();
    lab.act("set quota client-id caller producer_byte_rate=1000");
    let line = Line::to(&lab, 1);
    assert_eq!(line.call(VERSION, &produce(&line, 9000)).throttle_time_ms, 0);
    let (started, reply) = (line.now(), line.call(VERSION, &produce(&line, 6000)));
    assert_eq!(reply.responses[0].partition_responses[0].base_offset, 1);
    // Ten windows allow 10,000 bytes, and the requests have some 250 besides their values.
    assert!((5100..5400).contains(&reply.throttle_time_ms), "{reply:?}");
    // Another connection is not muted, and shares the debt.
    let other = Line::to(&lab, 1);
    assert!(other.call(VERSION, &produce(&other, 1)).throttle_time_ms > reply.throttle_time_ms);
    assert!(line.now() - started < 100);
    line.call(VERSION, &MetadataRequest::default());
    assert!((0..100).contains(&(line.now() - started - i64::from(reply.throttle_time_ms))));
    let is_throttle = |event: &&Event| matches!(event, Event::Node(NodeEvent::ClientThrottled { .. }));
    assert_eq!(lab.events().iter().filter(is_throttle).count(), 1);
}

#[test]
fn writes_without_acks_are_slowed_and_all_arrive_though_their_sender_has_left() {
    let mut lab = single();
    lab.act("set quota default user producer_byte_rate=1000");
    let line = Line::to(&lab, 1);
    let request = ProduceRequest { acks: 0, ..produce(&line, 6000) };
    for _ in 0..5 {
        lab.run(line.connection.send_unanswered(&request, VERSION, LONG)).unwrap();
    }
    drop(line);
    lab.play(
        "wait 1s
         expect log-end orders-0 is 2
         wait until log-end orders-0 is 5",
    );
}

#[test]
fn a_fetch_over_the_quota_is_empty_and_its_session_misses_nothing() {
    let mut lab = single();
    lab.act("set quota client-id caller consumer_byte_rate=1000");
    let (line, value) = (Line::to(&lab, 1), "x".repeat(6000));
    let opening = FetchRequest { session_epoch: 0, ..line.fetch_request(VERSION, &[(0, 0), (1, 0)]) };
    line.write(0, &[&value]);
    let first = line.call(VERSION, &opening);
    assert_eq!((first.throttle_time_ms, fetched(&first)), (0, vec![format!("0: {value}"), "1:".to_owned()]));

    let refused = Line::to(&lab, 1).call(VERSION, &opening);
    assert!(refused.throttle_time_ms > 0 && refused.session_id == 0 && refused.responses.is_empty(), "{refused:?}");

    line.write(1, &[&value]);
    let mut replies = (1..20).map(|session_epoch| {
        let moved = if session_epoch == 1 { &[(0, 1)][..] } else { &[] };
        let session_id = first.session_id;
        line.call(VERSION, &FetchRequest { session_id, session_epoch, ..line.fetch_request(VERSION, moved) })
    });
    let withheld = replies.next().unwrap();
    assert!(withheld.throttle_time_ms > 0 && withheld.responses.is_empty(), "{withheld:?}");
    assert_eq!(fetched(&replies.find(|reply| reply.throttle_time_ms == 0).unwrap()), [format!("1: {value}")]);
}

#[test]
fn a_default_holds_each_producer_apart_and_no_follower() {
    let mut lab = Lab::new();
    lab.play(
        "create topic orders replicas=1,2,3
         set quota default client-id producer_byte_rate=10000 consumer_byte_rate=1
         set quota client-id free producer_byte_rate=1000000
         add producer one topic=orders rate=20 size=1000
         add producer two topic=orders rate=20 size=1000
         add producer free topic=orders rate=20 size=1000
         wait 20s
         forget traffic
         wait 30s
         expect traffic from client one is at least 250000
         expect traffic from client one is at most 350000
         expect traffic from client two is at least 250000
         expect traffic from client two is at most 350000
         expect traffic from client free is at least 600000
         expect producer one throttled at least 20s
         expect producer one failed 0
         expect producer free throttled at most 0s
         expect isr orders-0 is 1,2,3
         set quota default client-id producer_byte_rate=
         wait until producer one waiting at most 1s timeout 20s",
    );
    lab.assert_promises_kept();
}

#[test]
fn a_throttle_longer_than_the_request_timeout_costs_no_retry() {
    let mut lab = single();
    lab.play(
        "set quota user ANONYMOUS client-id shop producer_byte_rate=1000
         add producer shop size=20000 request.timeout.ms=2000 delivery.timeout.ms=600000
         send 4 records to orders partition 0 from shop
         expect producer shop acknowledged 4
         expect producer shop throttled at least 30s
         expect producer shop reported \"is throttled by\"
         expect requests produce is 4",
    );
}

#[test]
fn a_consumer_gets_every_record_at_its_quota_and_stays_in_its_group() {
    let mut lab = single();
    lab.play(
        "add producer shop size=1000
         send 600 records to orders from shop
         set quota client-id billing consumer_byte_rate=10000
         add consumer billing topic=orders auto.offset.reset=earliest fetch.max.bytes=20000
         wait 40s
         expect consumer billing received at least 250
         expect consumer billing received at most 500
         wait until consumer billing caught-up
         expect consumer billing received 600
         expect consumer billing throttled at least 30s
         expect group billing generation 1",
    );
    lab.assert_promises_kept();
}

#[test]
fn quotas_outlive_every_process_and_the_log_that_held_them() {
    let mut topology = Topology::default();
    topology.settings.push(("metadata.log.max.snapshot.interval.ms".to_owned(), "5000".to_owned()));
    let mut lab = Lab::with(topology);
    lab.play(
        "create topic orders
         set quota client-id shop producer_byte_rate=1000 consumer_byte_rate=7
         set quota default user consumer_byte_rate=5
         set quota default user consumer_byte_rate=
         wait 20s
         power-off all nodes
         start all nodes
         wait until settled
         add producer shop size=20000
         send 1 record to orders from shop
         expect producer shop throttled at least 10s",
    );
    let rates = [("consumer_byte_rate".to_owned(), 7.0), ("producer_byte_rate".to_owned(), 1000.0)];
    assert_eq!(lab.run(lab.admin().list_quotas()).unwrap(), [(client_id("shop"), rates.into())].into());
}

#[test]
fn what_would_not_be_enforced_is_refused_with_all_of_its_entry() {
    let lab = single();
    let admin = lab.admin();
    let cases = [
        (client_id("shop"), "request_percentage", -0.5, "greater than 0"),
        (client_id("shop"), "controller_mutation_rate", 5.0, "Klamm does not enforce controller_mutation_rate"),
        (client_id("shop"), "bytes", 5.0, "Invalid configuration key bytes"),
        (client_id("shop"), "producer_byte_rate", 5.0, "Duplicate quota key"),
        (client_id("shop"), "consumer_byte_rate", 0.0, "greater than 0"),
        (client_id("shop"), "consumer_byte_rate", f64::NAN, "greater than 0"),
        (client_id("shop"), "consumer_byte_rate", 1.5, "fractional"),
        (client_id("shop"), "consumer_byte_rate", f64::INFINITY, "too large"),
        (client_id(""), "consumer_byte_rate", 5.0, "Empty client-id"),
        (client_id(&"n".repeat(1001)), "consumer_byte_rate", 5.0, "at most 1000 bytes"),
        (QuotaEntity::default(), "consumer_byte_rate", 5.0, "empty client quota entity"),
    ];
    for (entity, key, value, words) in cases {
        let changes = [("producer_byte_rate", Some(1000.0)), (key, Some(value))];
        let error = lab.run(admin.alter_quotas(&entity, changes)).unwrap_err();
        assert!(error.code() == Some(ErrorCode::InvalidRequest) && error.to_string().contains(words), "{error}");
    }
    let alter = |entity_type, key, validate_only| {
        use alter_client_quotas_request::*;
        let entity = vec![EntityData { entity_type: text(entity_type), entity_name: None, ..Default::default() }];
        let ops = vec![OpData { key: text(key), value: 5.0, ..Default::default() }];
        let entries = vec![EntryData { entity, ops, ..Default::default() }];
        lab.call(1, AlterClientQuotasRequest { entries, validate_only, ..Default::default() }).entries.remove(0)
    };
    let refusal = alter("ip", "connection_creation_rate", false).error_message.unwrap();
    assert!(refusal.as_str().contains("no quotas for IP addresses"), "{refusal:?}");
    assert_eq!(alter("user", "producer_byte_rate", true).error_code, 0);
    assert_eq!(lab.run(admin.list_quotas()).unwrap(), [].into());
}

#[test]
fn a_filter_selects_by_each_half_and_a_strict_one_by_no_other() {
    let mut lab = single();
    let holders = ["user ann", "default user", "user ann client-id shop", "client-id shop", "default client-id"];
    for (rate, holder) in (1..).zip(holders) {
        lab.act(&format!("set quota {holder} consumer_byte_rate={rate}"));
    }
    let rates = |strict, parts: &[(&str, i8, Option<&str>)]| {
        let part = |&(kind, match_type, name): &(&str, i8, Option<&str>)| {
            let (entity_type, r#match) = (text(kind), name.map(text));
            describe_client_quotas_request::ComponentData { entity_type, match_type, r#match, ..Default::default() }
        };
        let components = parts.iter().map(part).collect();
        let reply = lab.call(1, DescribeClientQuotasRequest { components, strict, ..Default::default() });
        let mut rates = Vec::from_iter(reply.entries?.iter().map(|entry| entry.values[0].value as u8));
        rates.sort();
        Some(rates)
    };
    let (ann, any_client) = (("user", 0, Some("ann")), ("client-id", 2, None));
    assert_eq!(rates(false, &[]), Some(vec![1, 2, 3, 4, 5]));
    assert_eq!(rates(false, &[ann]), Some(vec![1, 3]));
    assert_eq!(rates(true, &[ann]), Some(vec![1]));
    assert_eq!(rates(true, &[ann, any_client]), Some(vec![3]));
    assert_eq!(rates(true, &[any_client]), Some(vec![4, 5]));
    assert_eq!(rates(false, &[("user", 1, None)]), Some(vec![2]));
    assert_eq!(rates(false, &[("ip", 2, None)]), Some(vec![]));
    assert_eq!(rates(false, &[ann, ann]), None);
}
