//! Real consumers, through rebalances and coordinator failures.

use klamm_events::{GroupState, View};

use super::*;

/// The generation of `g` and how many partitions each member has, if it is stable.
fn shares(lab: &Lab) -> Option<(i32, Vec<usize>)> {
    lab.views().into_iter().find_map(|(_, view)| match view {
        View::Group(group) if &*group.group == "g" && group.state == GroupState::Stable => {
            Some((group.generation, group.members.iter().map(|member| member.assigned.len()).collect()))
        }
        _ => None,
    })
}

#[test]
fn consumers_share_the_partitions_and_a_survivor_resumes_at_the_commits() {
    let mut lab = three_brokers();
    lab.add_consumer("a", "orders", &[("group.id", "g")]);
    lab.add_consumer("b", "orders", &[("group.id", "g")]);
    lab.act("wait 15s");
    assert_eq!(shares(&lab).unwrap().1, [1, 1]);
    lab.play(
        "send 10 records to orders partition 0
         send 10 records to orders partition 1
         wait until consumer a received 10
         wait until consumer b received 10
         stop consumer b
         send 5 records to orders partition 0
         send 5 records to orders partition 1
         wait 15s
         expect consumer a received 20",
    );
    assert_eq!(shares(&lab).unwrap().1, [2]);
    lab.assert_promises_kept();
}

#[test]
fn a_group_rides_out_the_death_of_each_coordinator_without_a_rebalance() {
    let mut lab = three_brokers();
    lab.add_producer("p", Some(("orders", 5)), &[]);
    lab.add_consumer("a", "orders", &[("group.id", "g")]);
    lab.add_consumer("b", "orders", &[("group.id", "g")]);
    lab.act("wait 15s");
    let before = shares(&lab).unwrap();
    for _ in 0..3 {
        lab.play("kill coordinator g \n wait 20s \n reset \n wait until settled \n wait 60s");
        assert_eq!(shares(&lab).unwrap(), before);
    }
    lab.play("stop producer p \n wait 10s \n expect skipped is 0 \n expect redelivered is 0");
    lab.assert_promises_kept();
}
