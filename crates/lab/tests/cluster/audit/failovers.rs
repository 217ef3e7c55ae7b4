//! What a failover costs.

use std::time::Duration;

use klamm_lab::internal::{Fate, Requirement, Verdict};

use crate::audit::staging::*;
use crate::harness::*;

/// Offsets 0 to 5 are copied, and 6 to 9 are not.
fn cut_off() -> Lab {
    let mut lab = with_standby(&[]);
    lab.play("send 6 records to orders \n wait until mirrored is 6");
    lab.play("cut region west region east \n send 4 records to orders \n wait 1s");
    lab
}

#[test]
fn exactly_what_was_not_copied_is_left_behind_until_it_arrives() {
    let mut lab = cut_off();
    lab.play("kill region west \n wait 2s \n fail over \n send 1 record to orders");
    let audit = assert_counts(&lab, "sent=11 kept=7 pending=4 lost=0 left-behind=4 unmirrored=4");
    assert_eq!(offsets(&audit, Fate::LeftBehind), [6, 7, 8, 9]);
    let story = ["acknowledged by broker 1", "`cut region west region east` had been done", "`kill region west` was"];
    assert_told(&audit, Fate::LeftBehind, &[&story[..], &["had not fetched it", "moved to east"]].concat());
    let failover = &audit.failovers[0];
    assert!((3000..5000).contains(&failover.writers_without_service_ms.unwrap()), "{failover}");
    assert_eq!((failover.arrived_later, failover.readers_without_service_ms), (0, None));
    assert!(
        matches!(audit.meets(&[Requirement::NoLoss]), Verdict::Unknown(why) if why.contains("left behind in west"))
    );

    lab.play("reset \n wait until settled \n wait until unmirrored is 0 timeout 60s");
    let audit = assert_counts(&lab, "kept=11 left-behind=4");
    assert_eq!((audit.failovers[0].arrived_later, audit.meets(&[Requirement::NoLoss])), (4, Verdict::Met));
    assert_told(&audit, Fate::LeftBehind, &["moved to east", "later copied to offset 6 of west.orders-0"]);
}

#[test]
fn a_wiped_region_loses_only_what_was_not_copied() {
    for wiped in ["region west", "broker 1"] {
        let mut lab = cut_off();
        lab.play(&format!("wipe {wiped} \n fail over"));
        assert_counts(&lab, "left-behind=4 pending=4 unmirrored=0");
        lab.play("reset \n wait until settled \n wait 5s");
        let audit = assert_counts(&lab, "kept=6 lost=4 left-behind=4");
        assert_eq!((offsets(&audit, Fate::Lost), audit.deleted), (vec![6, 7, 8, 9], 0));
        assert_told(&audit, Fate::Lost, &["broker 1 was wiped"]);
        assert_eq!(audit.notes, ["Records that west has lost, and that are kept as copies in east: 6"]);
        assert!(lab.has_exceeded_fault_budget());
        lab.expect("lost is 10 in west");
    }
}

#[test]
fn the_budget_counts_a_power_loss_in_the_second_region() {
    let mut lab = with_standby(&[]);
    lab.play("send 50 records to orders \n wait until mirrored is 50");
    assert!(!lab.has_exceeded_fault_budget());
    lab.play("power-off region east \n reset \n wait until settled \n wait 10s");
    assert!(lab.has_exceeded_fault_budget());
    assert_counts(&lab, "kept=50 lost=0");
}

#[test]
fn a_group_reads_again_from_its_checkpoint_and_skips_nothing_on_either_way() {
    let mut lab = with_standby(&[("east->west.enabled", "true")]);
    lab.add_consumer("billing", "orders", &[("commit", "never")]);
    lab.play("send 10 records to orders \n wait until delivered is 10 \n commit consumer billing");
    lab.act("wait until mirror west->east checkpoint billing orders-0 is 10");
    lab.play("send 2 records to orders \n wait until delivered is 12");
    lab.play("pause consumer billing \n send 3 records to orders \n wait until mirrored is 15");
    lab.play("kill region west \n fail over \n send 3 records to orders \n wait until delivered is 18");
    let given = lab.failovers()[0].groups["billing"].offsets.values().next().unwrap().0;
    let twice = 12 - given;
    let audit = assert_counts(&lab, &format!("read-twice={twice} redelivered={twice} skipped=0 left-behind=0"));
    assert_eq!(offsets(&audit, Fate::ReadTwice), Vec::from_iter(given..12));
    assert_eq!(found(&audit, Fate::ReadTwice)[0].client.as_deref(), Some("producer"));
    assert_eq!(audit.failovers[0].groups[0].read_twice, twice as u64);
    assert!(audit.failovers[0].readers_without_service_ms.is_some());

    lab.play("reset \n wait until settled \n wait until unmirrored is 0 timeout 60s \n wait 3s \n fail back");
    lab.play("send 2 records to orders \n wait until consumer billing caught-up timeout 60s");
    let audit = assert_counts(&lab, "sent=20 delivered=20 skipped=0 left-behind=0 looped=0");
    assert!(audit.failovers[1].read_twice >= 5 && audit.failovers[1].only_in.is_empty(), "{audit}");
}

#[test]
fn an_outside_group_that_takes_its_old_offset_along_skips_records() {
    let mut lab = with_standby(&[]);
    lab.play("stop mirror west->east \n send 10 records to orders \n delete records orders-0 before 4");
    lab.play("start mirror west->east \n wait until mirrored is 6");
    let read = |lab: &Lab, region, topic: &str, from, count| {
        let keys = [("group.id", "g"), ("max.poll.records", "1"), ("bootstrap.servers", &servers(lab, region))];
        let (mut consumer, partition) = (lab.consumer(region, &keys), klamm_wire::TopicPartition::new(topic, 0));
        consumer.assign([partition.clone()]).unwrap();
        consumer.seek(&partition, klamm_wire::Offset(from)).unwrap();
        let mut left = count;
        while left > 0 {
            left -= lab.run(consumer.poll(Duration::from_secs(1))).unwrap().records.len();
        }
        lab.run(consumer.commit()).unwrap();
    };
    read(&lab, "west", "orders", 4, 1);
    lab.play("kill region west \n fail over");
    read(&lab, "east", "west.orders", 5, 1);
    let audit = assert_counts(&lab, "delivered=2 skipped=4 read-twice=0");
    assert_eq!((offsets(&audit, Fate::Skipped), audit.failovers[0].skipped), (vec![1, 2, 3, 4], 4));
    assert_told(&audit, Fate::Skipped, &["had not read it in west", "went on from offset 5"]);
}

#[test]
fn what_a_group_never_meant_to_read_is_not_skipped_abroad() {
    let mut lab = with_standby(&[("offset.lag.max", "0")]);
    lab.play("send 5 records to orders \n wait until mirrored is 5 \n add consumer late topic=orders commit=after");
    lab.play("wait until group late is stable \n wait 1s \n send 1 record to orders \n wait until mirrored is 6");
    lab.play("wait until mirror west->east checkpoint late orders-0 is 6 \n fail over");
    lab.play("send 1 record to orders \n wait until consumer late caught-up");
    assert!(lab.failovers()[0].groups["late"].offsets.values().any(|offset| offset.0 > 0));
    assert_counts(&lab, "skipped=0");
}

#[test]
fn half_of_a_transaction_is_torn() {
    let mut lab = with_standby(&[]);
    lab.play("add producer bank transactional.id=bank \n send 2 records to orders from bank");
    lab.play("begin transaction bank \n send 1 record to orders from bank \n wait until mirrored is 3");
    lab.play("kill mirror west->east \n send 2 records to orders from bank");
    assert_counts(&lab, "torn=0");
    lab.play("commit transaction bank \n kill region west \n fail over");
    let audit = assert_counts(&lab, "torn=1 left-behind=2");
    assert_eq!((offsets(&audit, Fate::Torn), audit.failovers[0].torn), (vec![4, 5], 1));
    assert_told(&audit, Fate::Torn, &["committed its", "east has 1 of that transaction's 3", "`kill mirror"]);
}

#[test]
fn a_failback_lists_what_each_cluster_lacks() {
    let mut lab = cut_off();
    lab.play("fail over \n send 3 records to orders \n fail back");
    let audit = assert_counts(&lab, "sent=13 kept=13 left-behind=7");
    let line = audit.failovers[1].to_string();
    assert!(line.ends_with("; 3 only in east (orders-0 0 to 2); 4 only in west (orders-0 6 to 9)"), "{line}");
    assert!(found(&audit, Fate::LeftBehind)[4].story.contains("no mirror copies its topic to west"));
    assert_eq!(
        serde_json::from_str::<klamm_lab::internal::Audit>(&serde_json::to_string(&audit).unwrap()).unwrap(),
        audit
    );
}

#[test]
fn a_failover_says_when_it_has_not_ended() {
    let mut lab = cut_off();
    let _waiting = lab.begin(&"fail over".parse().unwrap()).unwrap();
    assert!(lab.audit().failovers[0].to_string().contains("which has not ended: 4 left behind"));
    lab.act("wait 5s");
    assert!(lab.audit().failovers[0].ended_ms.is_some());
}
