//! Each test takes the place of the mirror on its machine, does one thing wrong, and sees the checker object.

use std::time::Duration;

use klamm_client::Record;
use klamm_lab::internal::{Layout, Promise};
use klamm_wire::{Offset, Timestamp, TopicPartition};

use crate::audit::staging::*;
use crate::harness::*;

const MIRROR: &str = "mirror-west-east";
const HOME: &str = "mirror-east-west";

/// The mirror has copied the records `a` and `b` and stopped. Then `c`, `d` and `e` were written.
fn stopped(mirror: &[(&str, &str)]) -> (Lab, Timestamp) {
    let mut lab = with_standby(mirror);
    let (producer, now) = (lab.producer("app", &[]), Timestamp(lab.host("app").calendar_ms()));
    let write = |lab: &Lab, values: &[&str]| {
        send_records(lab, &producer, values.iter().map(|value| Record::new("orders").value(*value).timestamp(now)));
    };
    write(&lab, &["a", "b"]);
    lab.play("wait until mirrored is 2 \n wait until mirror west->east lag is 0 \n stop mirror west->east");
    write(&lab, &["c", "d", "e"]);
    lab.assert_promises_kept();
    (lab, now)
}

/// Reads a topic from its start.
fn fetch(lab: &Lab, machine: &str, region: &str, topic: &str) {
    let keys = [("bootstrap.servers", &*servers(lab, region)), ("auto.offset.reset", "earliest")];
    let mut consumer = lab.consumer(machine, &keys);
    consumer.assign([TopicPartition::new(topic, 0)]).unwrap();
    assert!(!lab.run(consumer.poll(Duration::from_secs(5))).unwrap().records.is_empty());
}

fn write<'a>(lab: &Lab, machine: &str, region: &str, records: impl IntoIterator<Item = Record<'a>>) {
    send_records(lab, &lab.producer(machine, &[("bootstrap.servers", &servers(lab, region))]), records.into_iter());
}

fn broken(lab: &Lab) -> Vec<Promise> {
    lab.violations().iter().inspect(|violation| println!("{violation}")).map(|it| it.promise).collect()
}

#[test]
fn it_may_not_reorder_repeat_skip_or_invent() {
    for (copies, expected) in [
        ("c d e", None),
        ("c e d", Some(Promise::CopiesInOrder)),
        ("c d d e", Some(Promise::CopiedOnce)),
        ("b c", Some(Promise::CopiedOnce)),
        ("c e", Some(Promise::NoGaps)),
        ("c x", Some(Promise::FaithfulCopies)),
    ] {
        let (lab, now) = stopped(&[]);
        fetch(&lab, MIRROR, "west", "orders");
        write(&lab, MIRROR, "east", copies.split(' ').map(|it| Record::new("west.orders").value(it).timestamp(now)));
        assert_eq!(broken(&lab), Vec::from_iter(expected), "{copies}");
    }
}

#[test]
fn it_may_change_nothing_in_a_record() {
    let (mut lab, now) = stopped(&[]);
    lab.act("grow topic west.orders to 2 partitions in east");
    fetch(&lab, MIRROR, "west", "orders");
    let copy = || Record::new("west.orders").value("c").timestamp(now).partition(0);
    let changed =
        [copy().key("k"), copy().header("h", "v"), copy().timestamp(Timestamp(now.0 + 1)), copy().partition(1)];
    write(&lab, MIRROR, "east", changed);
    let cases = Vec::from_iter(lab.violations().iter().map(|it| (it.promise, it.cases)));
    assert_eq!(cases, [(Promise::FaithfulCopies, 3), (Promise::FaithfulCopies, 1)]);
}

#[test]
fn it_may_not_save_a_position_that_it_has_not_reached() {
    let (mut lab, _) = stopped(&[]);
    let key = r#"["MirrorSourceConnector",{"cluster":"west","partition":0,"topic":"orders"}]"#;
    write(&lab, MIRROR, "east", [Record::new("mm2-offsets.west.internal").key(key).value(r#"{"offset":4}"#)]);
    lab.sim().machine(MIRROR).kill();
    lab.play("start mirror west->east \n wait until mirror west->east lag is 0");
    assert_eq!(broken(&lab), [Promise::NoGaps]);
}

#[test]
fn it_may_not_copy_a_copy_back() {
    let (mut lab, now) = stopped(&[("east->west.enabled", "true")]);
    lab.play("stop mirror east->west \n create topic east.west.orders");
    fetch(&lab, HOME, "east", "west.orders");
    write(&lab, HOME, "west", [Record::new("east.west.orders").value("a").timestamp(now)]);
    assert_eq!((broken(&lab), lab.audit().looped), (vec![Promise::NoLoops], 1));
}

#[test]
fn it_may_not_copy_an_aborted_record_when_it_reads_committed() {
    let (mut lab, now) = stopped(&[("west.consumer.isolation.level", "read_committed")]);
    let producer = lab.producer("bank", &[("transactional.id", "bank")]);
    lab.run(producer.init_transactions()).unwrap();
    producer.begin_transaction().unwrap();
    send_records(&lab, &producer, [Record::new("orders").value("f").timestamp(now)].into_iter());
    lab.run(producer.abort_transaction()).unwrap();
    lab.act("wait 1s");
    fetch(&lab, MIRROR, "west", "orders");
    write(&lab, MIRROR, "east", ["c", "d", "e", "f"].map(|it| Record::new("west.orders").value(it).timestamp(now)));
    assert_eq!(broken(&lab), [Promise::ReadCommitted]);
}

#[test]
fn neither_a_checkpoint_nor_a_failover_may_pass_what_a_group_has_not_reached() {
    // The group has committed offset 1, and the copy ends at offset 2.
    for (upstream, downstream, is_broken) in [(1_i64, 1_i64, false), (1, 2, true), (2, 2, true), (1, 9, true)] {
        let (mut lab, _) = stopped(&[]);
        let key = [b"\0\x01h\0\x0bwest.orders", &[0; 4][..]].concat();
        let value = [&[0, 0][..], &upstream.to_be_bytes(), &downstream.to_be_bytes(), &[0, 0]].concat();
        lab.run(lab.admin().alter_group_offsets("h", [(orders(), Offset(1))])).unwrap();
        lab.act("add consumer h topic=orders commit=never");
        write(&lab, MIRROR, "east", [Record::new("west.checkpoints.internal").key(&key).value(&value)]);
        assert_eq!(broken(&lab), Vec::from_iter(is_broken.then_some(Promise::TranslationNeverSkips)));
        lab.act("fail over");
        assert_eq!(lab.violations().iter().map(|it| it.cases).sum::<u64>(), if is_broken { 2 } else { 0 });
    }
}

#[test]
fn nobody_else_may_write_a_read_only_copy() {
    let mut lab = two_clusters(Layout::ActiveActive, &[]);
    lab.play("create topic west.orders \n send 1 record to west.orders \n wait until mirrored is 1");
    let settings = lab.topology().mirror_settings();
    let login = settings.iter().filter_map(|(key, value)| Some((key.strip_prefix("east.")?, value.as_str())));
    let producer = lab.producer("impostor", &Vec::from_iter(login));
    send_records(&lab, &producer, [Record::new("west.orders").value("mine")].into_iter());
    assert_eq!(broken(&lab), [Promise::ReadOnlyCopies]);
}
