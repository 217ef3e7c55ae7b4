use klamm_wire::ErrorCode;
use klamm_wire::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use klamm_wire::messages::{AlterPartitionReassignmentsRequest, ListPartitionReassignmentsRequest};

use super::*;
use crate::protocol::resource_type::TOPIC;

impl Story {
    /// Five brokers, and one partition with a minimum ISR of two.
    fn with_orders_on(replicas: &[i32]) -> Self {
        let mut story = Self::new(5);
        story.create(configured(assigned("orders", &[replicas]), &[("min.insync.replicas", "2")]));
        story.told.clear();
        story
    }

    fn try_move(&mut self, (name, index): (&str, i32), to: Option<&[i32]>, may_resize: bool) -> ErrorCode {
        let asked = ReassignablePartition { partition_index: index, replicas: to.map(Vec::from), ..Default::default() };
        let request = AlterPartitionReassignmentsRequest {
            topics: vec![ReassignableTopic { name: text(name), partitions: vec![asked], ..Default::default() }],
            allow_replication_factor_change: may_resize,
            ..Default::default()
        };
        self.ask(|core, _| core.alter_reassignments(&request)).responses[0].partitions[0].error_code.into()
    }

    #[track_caller]
    fn move_to(&mut self, target: &[i32]) {
        assert_eq!(self.try_move(("orders", 0), Some(target), true), ErrorCode::None);
    }

    fn cancel(&mut self) -> ErrorCode {
        self.try_move(("orders", 0), None, true)
    }

    fn grow_isr(&mut self, isr: &[i32]) -> Partition {
        self.propose(self.partition().leader.unwrap().0, self.proposal(isr)).unwrap()
    }

    /// As it is listed, or else the replicas alone.
    fn progress(&self) -> String {
        let listed = self.core.list_reassignments(&ListPartitionReassignmentsRequest::default());
        match listed.topics.first().map(|topic| &topic.partitions[0]) {
            Some(one) => format!("{:?} +{:?} -{:?}", one.replicas, one.adding_replicas, one.removing_replicas),
            None => format!("{:?}", self.partition().replicas.iter().map(|id| id.0).collect::<Vec<_>>()),
        }
    }
}

#[test]
fn the_old_replicas_go_and_leadership_moves_once_all_the_new_ones_are_in_sync() {
    let mut story = Story::with_orders_on(&[1, 2, 3]);
    story.move_to(&[5, 4, 3]);
    story.grow_isr(&[1, 2, 3, 4]);
    story.fail_over(&[]);
    assert_eq!(story.progress(), "[5, 4, 3, 1, 2] +[4, 5] -[1, 2]");
    story.expect("leader 1; ISR 1, 2, 3, 4; ELR none");

    let answer = story.grow_isr(&[1, 2, 3, 4, 5]);
    assert_eq!((answer.leader, answer.isr.len()), (Some(NodeId(1)), 5));
    assert_eq!(story.progress(), "[5, 4, 3]");
    story.expect("leader 5; ISR 3, 4, 5; ELR none");
    assert_eq!(story.told.last().unwrap(), "completed the move of orders-0, which is now on 5, 4, 3");
}

#[test]
fn a_leader_that_stays_keeps_leading_in_a_new_epoch() {
    let mut story = Story::with_orders_on(&[1, 2, 3]);
    story.move_to(&[3, 2, 1]);
    assert_eq!((story.progress().as_str(), story.partition().leader_epoch.0), ("[3, 2, 1]", 0));
    story.move_to(&[3, 1]);
    assert_eq!((story.progress().as_str(), story.partition().leader_epoch.0), ("[3, 1]", 1));
    story.expect("leader 1; ISR 1, 3; ELR none");
}

#[test]
fn fewer_replicas_must_all_be_in_sync() {
    let mut story = Story::with_orders_on(&[1, 2, 3, 4]);
    story.grow_isr(&[1, 2, 4]);
    story.move_to(&[1, 2, 3]);
    assert_eq!(story.progress(), "[1, 2, 3, 4] +[] -[4]");
    story.grow_isr(&[1, 2, 3, 4]);
    assert_eq!(story.progress(), "[1, 2, 3]");
}

#[test]
fn a_move_does_not_complete_below_the_minimum_isr() {
    let mut story = Story::with_orders_on(&[1, 2]);
    story.lose(2);
    story.move_to(&[3, 2]);
    story.grow_isr(&[1, 3]);
    assert_eq!(story.progress(), "[3, 2, 1] +[3] -[1]");
    story.edit(TOPIC, "orders", &["min.insync.replicas=1"]);
    story.expect("leader 3; ISR 3; ELR none");
}

#[test]
fn cancelling_returns_to_the_first_replicas_even_after_a_change_of_plan() {
    let mut story = Story::with_orders_on(&[1, 2]);
    assert_eq!(story.cancel(), ErrorCode::NoReassignmentInProgress);
    story.move_to(&[3, 4]);
    story.grow_isr(&[1, 2, 3]);
    story.move_to(&[3, 5]);
    story.lose(1);
    story.expect("leader 3; ISR 2, 3; ELR none");
    assert_eq!(story.cancel(), ErrorCode::None);
    assert_eq!(story.progress(), "[1, 2]");
    story.expect("leader 2; ISR 2; ELR none");
}

#[test]
fn a_move_is_not_cancelled_while_only_new_replicas_are_in_sync() {
    let mut story = Story::with_orders_on(&[1]);
    story.move_to(&[2, 3]);
    story.grow_isr(&[1, 2]);
    story.lose(1);
    assert_eq!(story.cancel(), ErrorCode::InvalidReplicaAssignment);
    story.expect("leader 2; ISR 2; ELR 1");
}

#[test]
fn a_bad_move_gets_kafkas_error_and_changes_nothing() {
    use ErrorCode::*;
    let mut story = Story::with_orders_on(&[1, 2]);
    let before = story.image.clone();
    for (partition, target, code) in [
        (("absent", 0), &[1, 2][..], UnknownTopicOrPartition),
        (("orders", 1), &[1, 2], UnknownTopicOrPartition),
        (("orders", 0), &[], InvalidReplicaAssignment),
        (("orders", 0), &[3, 3], InvalidReplicaAssignment),
        (("orders", 0), &[1, 9], InvalidReplicaAssignment),
        (("orders", 0), &[1, 2, 3], InvalidReplicationFactor),
    ] {
        assert_eq!(story.try_move(partition, Some(target), false), code, "{target:?}");
    }
    assert_eq!(story.image, before);
}

#[test]
fn an_unclean_election_during_a_move_prefers_a_replica_that_was_there_before() {
    let mut story = Story::with_orders_on(&[1, 2]);
    story.edit(TOPIC, "orders", &["min.insync.replicas=1", "unclean.leader.election.enable=true"]);
    story.lose(2);
    story.resume(2);
    story.move_to(&[3, 4]);
    story.lose(1);
    assert_eq!(story.partition().leader, Some(NodeId(2)));
}
