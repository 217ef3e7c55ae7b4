use klamm_wire::{LeaderEpoch, PartitionEpoch};

use super::*;

#[test]
fn a_silent_leader_is_replaced_from_the_isr() {
    let mut story = Story::with_orders(&[]);
    story.lose(1);
    story.expect_told(&[
        "fenced broker 1, because its heartbeats stopped",
        "changed the ISR of orders-0 from 1, 2, 3 to 2, 3, because broker 1 was fenced",
        "elected broker 2 (from the ISR) to lead orders-0 in epoch 1, because broker 1 was fenced",
    ]);
}

#[test]
fn only_a_replica_that_left_below_the_minimum_stays_eligible() {
    let mut story = Story::with_orders(&[]);
    story.lose(3);
    story.expect("leader 1; ISR 1, 2; ELR none");
    story.lose(2);
    story.expect("leader 1; ISR 1; ELR 2");
    story.lose(1);
    story.resume(3);
    story.expect("leader none; ISR none; ELR 2, 1");
    story.resume(2);
    story.expect("leader 2; ISR 2; ELR 1");
    story.propose(2, story.proposal(&[2, 3])).unwrap();
    story.expect("leader 2; ISR 2, 3; ELR none");
}

#[test]
fn an_unclean_shutdown_ends_eligibility_and_a_clean_one_does_not() {
    let mut story = Story::with_orders(&[]);
    [3, 2, 1].into_iter().for_each(|id| story.lose(id));
    story.start(1, None);
    story.expect("leader none; ISR none; ELR 2");
    story.start(2, Some(story.epoch(2)));
    story.expect("leader 2; ISR 2; ELR none");
}

#[test]
fn the_best_log_wins_when_every_eligible_replica_stopped_uncleanly() {
    let mut story = Story::with_orders(&[]);
    [3, 2, 1].into_iter().for_each(|id| story.lose(id));
    [1, 2, 3].into_iter().for_each(|id| story.start(id, None));
    let current = story.partition().leader_epoch;
    let tell = |story: &mut Story, id, leader_epoch, end| {
        let topic = story.image.topic("orders").unwrap().id;
        let log_ends = vec![LogEnd { topic, index: 0, leader_epoch, last_epoch: LeaderEpoch(0), end: Offset(end) }];
        let request = BrokerHeartbeat { log_ends, ..story.pulse(id, Wish::Serve) };
        story.ask(|core, now| core.heartbeat(request, now)).unwrap();
    };
    tell(&mut story, 1, current, 3);
    tell(&mut story, 2, LeaderEpoch(0), 1);
    story.expect("leader none; ISR none; ELR none");
    tell(&mut story, 2, current, 40);
    story.expect("leader 2; ISR 2; ELR none");
}

#[test]
fn an_unclean_election_takes_any_live_replica() {
    let mut story = Story::with_orders(&[("unclean.leader.election.enable", "true")]);
    [3, 2, 1].into_iter().for_each(|id| story.lose(id));
    story.resume(3);
    story.expect("leader 3; ISR 3; ELR none");
    assert!(story.told.last().unwrap().contains("in an unclean election"));
}

#[test]
fn another_default_minimum_empties_the_elr() {
    let mut story = Story::with(2, &[("min.insync.replicas", "2")]);
    story.create(assigned("orders", &[&[1, 2]]));
    story.lose(2);
    story.expect("leader 1; ISR 1; ELR 2");
    story.fail_over(&[("min.insync.replicas", "1")]);
    story.expect("leader 1; ISR 1; ELR none");
}

#[test]
fn leadership_returns_to_the_first_replica_if_rebalancing_is_on() {
    for (is_on, leader) in [("true", 1), ("false", 2)] {
        let mut story = Story::with(2, &[("auto.leader.rebalance.enable", is_on)]);
        story.create(assigned("orders", &[&[1, 2]]));
        story.lose(1);
        story.resume(1);
        story.pass(300);
        story.propose(2, story.proposal(&[2, 1])).unwrap();
        story.expect("leader 2; ISR 2, 1; ELR none");
        story.pass(300);
        story.expect(&format!("leader {leader}; ISR 2, 1; ELR none"));
    }
}

#[test]
fn an_accepted_proposal_raises_only_the_partition_epoch() {
    let mut story = Story::with_orders(&[]);
    let state = story.propose(1, story.proposal(&[1, 2, 3])).unwrap();
    assert_eq!((state.leader_epoch, state.partition_epoch), (LeaderEpoch(0), PartitionEpoch(1)));
}

#[test]
fn a_stale_or_senseless_proposal_changes_nothing() {
    use IsrRefused::*;
    let mut story = Story::with_orders(&[]);
    story.lose(3);
    let (before, sound) = (story.image.clone(), story.proposal(&[1]));
    let old_process = vec![sound.isr[0], (NodeId(2), BrokerEpoch(0))];
    for (sender, proposal, refusal) in [
        (1, IsrProposal { index: 1, ..sound.clone() }, UnknownPartition),
        (1, IsrProposal { leader_epoch: LeaderEpoch(5), ..sound.clone() }, FencedLeaderEpoch),
        (1, IsrProposal { partition_epoch: PartitionEpoch(0), ..sound.clone() }, InvalidUpdateVersion),
        (2, story.proposal(&[1, 2]), InvalidRequest),
        (1, story.proposal(&[2]), InvalidRequest),
        (1, story.proposal(&[1, 1]), InvalidRequest),
        (1, story.proposal(&[1, 2, 3]), IneligibleReplica(NodeId(3))),
        (1, IsrProposal { isr: old_process, ..sound.clone() }, IneligibleReplica(NodeId(2))),
    ] {
        assert_eq!(story.propose(sender, proposal), Err(refusal));
    }
    assert_eq!(story.image, before);
}

#[test]
fn a_minimum_that_only_the_brokers_have_keeps_replicas_eligible_too() {
    let mut story = Story::new(2);
    story.create(assigned("orders", &[&[1, 2]]));
    let request = RegisterBroker { min_isr: 2, ..story.new_process(3) };
    story.register(request).unwrap();
    assert_eq!(story.image.default_min_isr(), 2);
    story.lose(2);
    story.expect("leader 1; ISR 1; ELR 2");
}
