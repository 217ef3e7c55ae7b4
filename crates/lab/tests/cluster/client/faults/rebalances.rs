//! Members that keep their partitions through rebalances, while replies are lost and coordinators fail.

use std::time::Duration;

use klamm_client::{Offset, Rebalance};

use super::lab;
use crate::client::rebalances::{CONSUMER, COOPERATIVE, EAGER};
use crate::client::venue::{numbers, read, rebalance, settle, write};

const MEMBER: [(&str, &str); 2] = [("group.id", "g"), ("auto.offset.reset", "earliest")];

#[test]
fn a_handover_survives_a_lost_reply_and_a_dead_coordinator() {
    let cases = [
        (COOPERATIVE, "drop next join-group reply"),
        (COOPERATIVE, "drop next sync-group reply"),
        (COOPERATIVE, "kill coordinator g"),
        (CONSUMER, "drop next consumer-group-heartbeat reply"),
        (CONSUMER, "drop next offset-commit reply"),
        (CONSUMER, "kill coordinator g"),
        (CONSUMER, "pause coordinator g"),
    ];
    for (seed, (protocol, fault)) in (1..).zip(cases) {
        let (mut lab, orders) = lab(seed, "");
        lab.act("create topic more partitions=3");
        let [mut one, mut two] = ["one", "two"].map(|name| {
            let mut member = lab.consumer(name, &[&MEMBER[..], &[protocol]].concat());
            member.subscribe(["orders", "more"]).unwrap();
            member
        });
        let producer = lab.producer("writer", &[]);
        lab.run(write(&producer, &orders, 0..5));
        lab.run(read(&mut one, 5));
        lab.act(fault);
        assert_eq!(lab.run(settle(&mut [&mut one, &mut two], &[2, 2])), [], "{fault}");
        lab.run(async {
            one.close().await.unwrap();
            assert_eq!(settle(&mut [&mut two], &[4]).await, [], "{fault}");
            write(&producer, &orders, 5..6).await;
            assert_eq!(numbers(&read(&mut two, 1).await), [5], "{fault}");
        });
    }
}

#[test]
fn a_member_that_was_cut_off_loses_its_partitions_and_cannot_commit_over_its_successor() {
    for protocol in [EAGER, COOPERATIVE, CONSUMER] {
        let (mut lab, orders) = lab(1, "");
        let settings = [&MEMBER[..], &[protocol, ("enable.auto.commit", "false"), ("max.poll.records", "5")]].concat();
        let [mut zombie, mut successor] = ["zombie", "successor"].map(|name| lab.consumer(name, &settings));
        zombie.subscribe(["orders"]).unwrap();
        successor.subscribe(["orders"]).unwrap();
        lab.run(write(&lab.producer("writer", &[]), &orders, 0..10));
        lab.run(read(&mut zombie, 5));
        lab.act("cut client zombie coordinator g");
        assert_eq!(numbers(&lab.run(read(&mut successor, 10))), Vec::from_iter(0..10));
        lab.run(successor.commit()).unwrap();
        lab.act("heal");
        lab.run(async {
            assert!(zombie.commit().await.is_err());
            assert_eq!(rebalance(&mut zombie).await, Rebalance::Lost(vec![orders.clone()]));
            assert_eq!(settle(&mut [&mut zombie, &mut successor], &[0, 1]).await, []);
            assert_eq!(successor.poll(Duration::from_secs(10)).await.unwrap().records, []);
            assert_eq!(successor.committed([orders.clone()]).await.unwrap()[&orders].offset, Offset(10));
        });
    }
}
