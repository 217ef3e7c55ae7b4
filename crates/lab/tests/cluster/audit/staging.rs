//! What the tests of the audit share.

use klamm_client::{Producer, Record};
use klamm_lab::internal::{Audit, Fate, Finding, Layout};
use klamm_wire::{Timestamp, TopicPartition};

use crate::harness::*;

pub const ACKS_1: &[(&str, &str)] = &[("acks", "1"), ("enable.idempotence", "false")];

/// `orders-0` on brokers 1, 2 and 3.
pub fn lab(topic_settings: &str) -> Lab {
    let topology = Topology { controllers: 1, fast_failover: true, ..Topology::default() };
    let topology = topology.set("offsets.topic.num.partitions", 1).set("transaction.state.log.num.partitions", 1);
    let mut lab = Lab::with(topology.set("log.retention.check.interval.ms", 500).set("log.cleaner.backoff.ms", 500));
    lab.act(&format!("create topic orders replicas=1,2,3 {topic_settings}"));
    lab.act("wait 1s");
    lab
}

/// Two clusters of one broker each, with these settings for the mirror.
pub fn two_clusters(layout: Layout, mirror: &[(&str, &str)]) -> Lab {
    let mirror = mirror.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    let topology = Topology { layout, brokers: 1, controllers: 1, fast_failover: true, mirror, ..Topology::default() };
    let topology = topology.set("offsets.topic.num.partitions", 1).set("transaction.state.log.num.partitions", 1);
    let topology = topology.set("log.retention.check.interval.ms", 500).set("log.cleaner.backoff.ms", 500);
    Lab::with(topology.set("group.initial.rebalance.delay.ms", 0))
}

/// `orders-0` in west, which the mirror has begun to copy to east.
pub fn with_standby(mirror: &[(&str, &str)]) -> Lab {
    let mut lab = two_clusters(Layout::ActivePassive, mirror);
    lab.play("create topic orders \n wait until mirror west->east lag is 0");
    lab
}

/// The `bootstrap.servers` of the cluster in a region.
pub fn servers(lab: &Lab, region: &str) -> String {
    lab.cluster_of(region).unwrap().bootstrap()[0].to_string()
}

/// Checks counts that are written as `lost=0 kept=3`, and that no promise is broken.
#[track_caller]
pub fn assert_counts(lab: &Lab, expected: &str) -> Audit {
    let audit = lab.audit();
    let names = expected.split_whitespace().map(|pair| pair.split_once('=').unwrap().0);
    let counts = Vec::from_iter(names.map(|name| format!("{name}={}", audit.count(name))));
    assert_eq!(counts, Vec::from_iter(expected.split_whitespace()), "{audit}");
    assert_eq!(audit.findings_left_out, 0);
    lab.assert_promises_kept();
    audit
}

pub fn orders() -> TopicPartition {
    TopicPartition::new("orders", 0)
}

/// Sends each text as key and value, and waits for every answer.
pub fn send(lab: &Lab, producer: &Producer, texts: &[&str]) {
    send_records(lab, producer, texts.iter().map(|text| Record::new("orders").key(*text).value(*text)));
}

/// Sends records that are equal in every byte, and in their timestamps.
pub fn send_heartbeats(lab: &Lab, producer: &Producer, count: usize, timestamp: Timestamp) {
    send_records(lab, producer, (0..count).map(|_| Record::new("orders").value("alive").timestamp(timestamp)));
}

pub fn send_records<'a>(lab: &Lab, producer: &Producer, records: impl Iterator<Item = Record<'a>>) {
    lab.run(async {
        let mut deliveries = Vec::new();
        for record in records {
            deliveries.push(producer.send(record).await.unwrap());
        }
        for delivery in deliveries {
            let _ = delivery.await;
        }
    });
}

/// Loses what `write` gives to broker 1.
pub fn lose(lab: &mut Lab, write: impl FnOnce(&Lab)) {
    lab.play("wait 100ms \n isolate broker 1");
    write(lab);
    lab.play(
        "wait 10ms \n kill broker 1 \n disconnect broker 2 \n disconnect broker 3
         wait until leader orders-0 is 2 \n reset \n wait until settled",
    );
}

pub fn found(audit: &Audit, fate: Fate) -> Vec<&Finding> {
    audit.findings.iter().filter(|finding| finding.fate == fate).collect()
}

pub fn offsets(audit: &Audit, fate: Fate) -> Vec<i64> {
    found(audit, fate).iter().flat_map(|finding| finding.offsets.clone()).collect()
}

/// Checks that the first such story holds these phrases, in this order.
#[track_caller]
pub fn assert_told(audit: &Audit, fate: Fate, phrases: &[&str]) {
    println!("{audit}");
    let mut rest = &*found(audit, fate).first().expect("there is no such finding").story;
    for phrase in phrases {
        rest = rest.split_once(phrase).unwrap_or_else(|| panic!("the story lacks {phrase:?}")).1;
    }
}
