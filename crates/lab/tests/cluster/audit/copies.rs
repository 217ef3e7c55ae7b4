//! Records on their way from one cluster to the other.

use klamm_lab::internal::{Fate, Layout, Requirement, Verdict, partition_folder};
use klamm_wire::batch::batches;
use klamm_wire::{NodeId, Offset, TopicPartition};

use crate::audit::staging::*;
use crate::harness::*;

const NEVER_SAVING: &[(&str, &str)] = &[("offset.flush.interval.ms", "3600000")];

#[test]
fn a_record_counts_once_and_the_mirror_is_no_application() {
    let mut lab = with_standby(&[("emit.heartbeats.enabled", "true"), ("sync.group.offsets.enabled", "true")]);
    lab.add_consumer("billing", "orders", &[("commit", "after")]);
    lab.play("send 5 records to orders \n wait until mirror west->east checkpoint billing orders-0 is 5 \n wait 2s");
    let audit = assert_counts(&lab, "sent=5 kept=5 mirrored=5 unmirrored=0 delivered=5 skipped=0");
    assert_eq!((audit.groups.len(), audit.groups[0].cluster.as_deref(), &audit.notes), (1, Some("west"), &vec![]));
    assert_eq!(lab.audit_topic("west.orders"), lab.audit_topic("orders"));

    lab.play("cut region west region east \n send 2 records to orders \n wait 1s");
    assert_counts(&lab, "sent=7 mirrored=5 unmirrored=2");
    lab.play("expect sent is 7 in west \n expect sent is 0 in east \n expect unmirrored is 2 in west");
    lab.play("heal \n wait until unmirrored is 0 timeout 60s");
    assert_counts(&lab, "mirrored=7 mirrored-twice=0");
}

#[test]
fn equal_records_are_repeats_only_when_the_mirror_goes_back() {
    let mut lab = with_standby(NEVER_SAVING);
    let (producer, now) = (lab.producer("app", ACKS_1), lab.host("app").calendar_ms());
    let beat = |lab: &Lab, count| send_heartbeats(lab, &producer, count, klamm_wire::Timestamp(now));
    beat(&lab, 4);
    lab.play("wait until records west.orders is 4 in east \n wait 1s \n restart mirror west->east");
    beat(&lab, 3);
    lab.play("wait until records west.orders is 7 in east \n wait 1s");
    assert_counts(&lab, "mirrored=7 mirrored-twice=0");

    lab.act("kill mirror west->east");
    beat(&lab, 2);
    assert_counts(&lab, "mirrored=7 unmirrored=2");
    lab.play("start mirror west->east \n wait until records west.orders is 12 in east");
    let audit = assert_counts(&lab, "sent=9 mirrored=9 mirrored-twice=3 duplicated=0");
    assert_eq!(offsets(&audit, Fate::MirroredTwice), [4, 5, 6]);
    let story = ["copied to offset 4 of west.orders-0 in east", "`kill mirror west->east`", "again copied to offset 7"];
    assert_told(&audit, Fate::MirroredTwice, &story);
    let verdict = Verdict::Broken("no-duplicates is broken: 3 mirrored-twice".into());
    assert_eq!(audit.meets(&[Requirement::NoDuplicates]), verdict);
}

#[test]
fn a_copy_that_was_never_acknowledged_is_repeated_without_blame_for_the_target() {
    let mut lab = with_standby(NEVER_SAVING);
    lab.play("send 1 record to orders \n wait until mirrored is 1 \n wait 2s \n restart mirror west->east \n wait 2s");
    lab.play("hold next produce reply from broker 2 \n send 1 record to orders \n wait until mirrored is 2");
    lab.play("kill mirror west->east \n heal \n start mirror west->east");
    lab.act("wait until records west.orders is 3 in east");
    assert_counts(&lab, "mirrored=2 mirrored-twice=1");
}

#[test]
fn aborted_records_are_copied_unless_the_mirror_reads_committed() {
    for (level, expected) in [("read_uncommitted", 2), ("read_committed", 0)] {
        let mut lab = with_standby(&[("west.consumer.isolation.level", level)]);
        lab.play(
            "add producer bank transactional.id=bank \n begin transaction bank
             send 2 records to orders key k value v at 1s from bank \n abort transaction bank
             send 1 record to orders key k value v at 1s from bank \n wait until mirror west->east lag is 0",
        );
        let audit = assert_counts(&lab, &format!("aborted=2 mirrored=1 unmirrored=0 mirrored-aborted={expected}"));
        assert_eq!(offsets(&audit, Fate::MirroredAborted), [0, 1][..expected]);
    }
}

#[test]
fn what_retention_takes_on_either_side_is_not_waiting_to_be_copied() {
    let mut lab = with_standby(&[]);
    lab.play("send 3 records to orders \n wait until mirrored is 3 \n stop mirror west->east");
    lab.play("delete records west.orders-0 before 2 in east \n send 4 records to orders");
    lab.play("delete records orders-0 before 5 \n start mirror west->east \n wait until unmirrored is 0");
    let audit = assert_counts(&lab, "kept=7 mirrored=5");
    assert_eq!(audit.notes, ["Records that were deleted from west before they were copied: 2"]);
}

#[test]
fn both_ways_each_record_is_seen_once_on_each_side() {
    let mut lab = two_clusters(Layout::ActiveActive, &[]);
    lab.play(
        "create topic west.orders \n create topic east.orders in east
         send 3 records to west.orders \n send 2 records to east.orders in east \n wait until mirrored is 5
         add consumer one topics=west.orders,east.orders group.id=g auto.offset.reset=earliest
         add consumer two topics=west.orders,east.orders group.id=g auto.offset.reset=earliest region=east
         wait until delivered is 10 \n send 1 record to west.orders in east",
    );
    assert_counts(&lab, "sent=6 refused=1 mirrored=5 looped=0 redelivered=0 read-twice=0 skipped=0");
}

#[test]
fn a_biography_crosses_with_its_record() {
    let mut lab = with_standby(&[]);
    lab.play("add producer shop transactional.id=t \n send 1 record to orders from shop");
    lab.play("send 1 record to orders from shop \n wait until mirrored is 2");
    lab.play("add consumer far topic=west.orders region=east auto.offset.reset=earliest \n wait until delivered is 2");
    let biography = |region, broker, partition: &TopicPartition, offset| {
        let (.., disk) = lab.cluster_of(region).unwrap().node_disks().find(|(id, ..)| *id == NodeId(broker)).unwrap();
        let bytes = disk.observe().read(&partition_folder(partition).join(format!("{:020}.log", 0))).unwrap().unwrap();
        let batch = batches(&bytes).flatten().find(|batch| batch.next_offset() > offset).unwrap();
        let records = batch.records().unwrap();
        let record = records.iter().flatten().find(|record| record.offset == offset).unwrap();
        lab.biography_in(Some(region), partition, &batch, &record)
    };
    let copy = TopicPartition::new("west.orders", 0);

    let original = biography("west", 1, &orders(), Offset(2));
    let places = Vec::from_iter(original.copies.iter().map(|it| (&*it.cluster, &it.partition, it.offset)));
    assert_eq!((places, &original.original), (vec![("east", &copy, Offset(1))], &None));
    let readings = Vec::from_iter(original.readings.iter().map(|(_, text)| text.as_str()));
    let crossing = ["fetched by the mirror", "copied to offset 1 of west.orders-0 in east"];
    assert_eq!(readings[..3], [&crossing[..], &["at offset 1 in east: read by far of group far"]].concat());

    assert!(lab.story_of(&orders(), Offset(2))[0].story.contains("; copied to offset 1 of west.orders-0 in east"));

    let copied = biography("east", 2, &copy, Offset(1));
    assert_eq!((copied.original.map(|it| it.offset), copied.copies), (Some(Offset(2)), vec![]));
    assert_eq!(copied.clauses[..original.clauses.len()], original.clauses);
    assert!(copied.clauses[original.clauses.len()].starts_with("fetched by the mirror from offset 2 of orders-0"));
}

#[test]
fn a_testimony_about_a_copy_goes_to_the_cluster_that_has_it() {
    let mut lab = with_standby(&[]);
    lab.identify_records_by("key".parse().unwrap());
    lab.play("send 3 records to orders \n wait until mirrored is 3");
    let testimony = serde_json::json!({"topic": "west.orders", "group": "g", "processed": ["0", "2"]});
    lab.take_testimony(serde_json::from_value(testimony).unwrap()).unwrap();
    let audit = assert_counts(&lab, "sent=3 duplicated=0 delivered=2 skipped=1");
    assert_eq!(found(&audit, Fate::Skipped)[0].cluster.as_deref(), Some("east"));
}

#[test]
fn what_is_forgotten_is_not_called_unmirrored() {
    let mut lab = with_standby(&[]);
    lab.limit_memory(400_000);
    lab.play("add producer shop topic=orders rate=200 \n wait 10s \n stop producer shop \n wait 2s");
    let audit = assert_counts(&lab, "unmirrored=0 mirrored-twice=0 lost=0");
    assert!(audit.forgotten > 0 && (1..=audit.sent).contains(&audit.mirrored), "{audit}");
}

#[test]
fn a_lost_copy_is_not_taken_for_one_that_was_deleted() {
    let mut lab = with_standby(&[]);
    lab.play("send 6 records to orders \n wait until mirrored is 6 \n delete records orders-0 before 4");
    lab.play("wipe broker 2 \n reset \n wait until settled \n send 6 records to orders");
    lab.play("wait until records west.orders is 8 in east timeout 2m \n delete records west.orders-0 before 8 in east");
    assert_counts(&lab, "mirrored=8 mirrored-twice=0 unmirrored=0");
}
