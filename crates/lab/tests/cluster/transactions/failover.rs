//! Coordinators and leaders that die at the worst moments.

use std::collections::BTreeSet;

use super::*;

/// Kills a broker, and brings it back once others have taken its partitions.
fn crash(lab: &mut Lab, broker: i32) {
    lab.play(&format!("kill broker {broker} \n wait 5s \n start broker {broker} \n wait until settled \n wait 1s"));
}

/// Ends one transaction after another, and each time kills the coordinator a little later, until that is too late.
fn kill_the_coordinator_at_every_step(version: u8, outcome: Outcome) {
    let mut lab = three_brokers();
    let mut writer = Writer::new(&lab, "t", version);
    let (mut kept, mut offset, mut found_states) = (Vec::new(), -1, BTreeSet::new());
    for moments in 0.. {
        let value = moments.to_string();
        (0..3).for_each(|index| writer.write(&lab, index, &[&value]));
        writer.send_offset(&lab, moments);

        let (coordinator, before) = (lab.leader(STATE), lab.event_count());
        let (connection, request) = (connect(&lab, coordinator), writer.end_request(outcome));
        let call = async move { connection.call_at(&request, 3 + i16::from(version), PATIENCE).await };
        let first_try = lab.host("caller").spawn(call);
        for _ in 0..moments {
            lab.sim().run_until(lab.sim().next_event().unwrap());
        }
        crash(&mut lab, coordinator);

        let is_resumed =
            events(&lab, before).iter().any(|it| matches!(it, TransactionEvent::TransactionResumed { .. }));
        let is_open = describe(&lab, "t").transaction_state.as_str() == "Ongoing";
        let was_answered = lab.run(first_try).is_ok_and(|reply| reply.error_code == 0);
        assert!(!(was_answered && is_open), "an acknowledged decision was lost, at moment {moments}");
        assert_eq!(writer.end(&lab, outcome), ErrorCode::None, "at moment {moments}");
        lab.act("wait 100ms");
        if outcome == Outcome::Commit {
            kept.push(value);
            offset = moments;
        }
        (0..3).for_each(|index| assert_eq!(committed(&lab, index), kept, "at moment {moments}"));
        assert_eq!(stable_offset(&lab), offset, "at moment {moments}");

        let state = if is_open {
            "open"
        } else if is_resumed {
            "decided"
        } else {
            "complete"
        };
        found_states.insert(state);
        if state == "complete" {
            break;
        }
    }
    assert_eq!(Vec::from_iter(found_states), ["complete", "decided", "open"]);
}

#[test]
fn a_commit_in_version_1_survives_a_kill_at_every_step() {
    kill_the_coordinator_at_every_step(1, Outcome::Commit);
}

#[test]
fn a_commit_in_version_2_survives_a_kill_at_every_step() {
    kill_the_coordinator_at_every_step(2, Outcome::Commit);
}

#[test]
fn an_abort_in_version_1_survives_a_kill_at_every_step() {
    kill_the_coordinator_at_every_step(1, Outcome::Abort);
}

#[test]
fn an_abort_in_version_2_survives_a_kill_at_every_step() {
    kill_the_coordinator_at_every_step(2, Outcome::Abort);
}

#[test]
fn a_transaction_goes_on_under_a_new_coordinator_after_each_request() {
    for version in [1, 2] {
        let mut lab = three_brokers();
        let crash_coordinator = |lab: &mut Lab| crash(lab, lab.leader(STATE));
        let mut writer = Writer::new(&lab, "t", version);
        crash_coordinator(&mut lab);
        writer.write(&lab, 0, &["a"]);
        crash_coordinator(&mut lab);
        writer.send_offset(&lab, 5);
        crash_coordinator(&mut lab);
        assert_eq!(writer.end(&lab, Outcome::Commit), ErrorCode::None);
        lab.act("wait 100ms");
        assert_eq!((committed(&lab, 0), stable_offset(&lab)), (vec!["a".to_owned()], 5));
    }
}

/// A broker that leads a partition of `orders`, and is not the coordinator.
fn other_leader(lab: &Lab) -> i32 {
    (0..3).map(|index| lab.leader(&format!("orders-{index}"))).find(|leader| *leader != lab.leader(STATE)).unwrap()
}

#[test]
fn markers_follow_a_leader_that_is_lost_while_they_are_written() {
    for fault in ["kill", "pause", "isolate", "stop"] {
        let mut lab = three_brokers();
        let mut writer = Writer::new(&lab, "t", 2);
        (0..3).for_each(|index| writer.write(&lab, index, &["a"]));
        let leader = other_leader(&lab);
        assert_eq!(writer.end(&lab, Outcome::Commit), ErrorCode::None);
        lab.play(&format!("{fault} broker {leader} \n wait 8s"));
        assert_eq!(describe(&lab, "t").transaction_state.as_str(), "CompleteCommit", "after {fault}");
        (0..3).for_each(|index| assert_eq!(committed(&lab, index), ["a"]));
    }
}

#[test]
fn a_marker_waits_for_an_offline_partition_until_it_is_back_or_deleted() {
    for is_deleted in [false, true] {
        let mut lab = three_brokers();
        let down = other_leader(&lab);
        lab.act(&format!("create topic lone partitions=1 replicas={down} min.insync.replicas=1"));
        let (mut stuck, mut other) = (Writer::new(&lab, "stuck", 1), Writer::new(&lab, "other", 2));
        stuck.add(&lab, 3, vec![topic("lone", &[0])]);
        stuck.write(&lab, 0, &["a"]);
        lab.play(&format!("kill broker {down} \n wait 5s"));
        assert_eq!(stuck.end(&lab, Outcome::Commit), ErrorCode::None);
        other.write(&lab, 0, &["b"]);
        other.end(&lab, Outcome::Commit);
        lab.act("wait 100s");
        assert_eq!(committed(&lab, 0), ["a", "b"]);
        let found = describe(&lab, "stuck");
        assert_eq!(
            (found.transaction_state.as_str(), found.topics.len(), found.topics[0].partitions.len()),
            ("PrepareCommit", 1, 1)
        );
        assert_eq!(stuck.add_offsets(&lab, 4), ErrorCode::ConcurrentTransactions);

        lab.act(&if is_deleted { "delete topic lone".to_owned() } else { format!("start broker {down}") });
        lab.act("wait 5s");
        assert_eq!(describe(&lab, "stuck").transaction_state.as_str(), "CompleteCommit");
        assert_eq!(events(&lab, 0).iter().any(|it| matches!(it, TransactionEvent::MarkerSkipped { .. })), is_deleted);
    }
}

#[test]
fn a_decision_that_only_a_deposed_coordinator_has_writes_no_marker() {
    let mut lab = three_brokers();
    let mut writer = Writer::new(&lab, "t", 2);
    (0..3).for_each(|index| writer.write(&lab, index, &["a"]));
    lab.act(&format!("isolate broker {}", lab.leader(STATE)));
    assert_eq!(writer.end(&lab, Outcome::Commit), ErrorCode::CoordinatorNotAvailable);
    lab.play("heal \n wait until settled \n wait 1s");
    (0..3).for_each(|index| assert_eq!(fetch_committed(&lab, index).high_watermark, 1));
    assert_eq!(writer.end(&lab, Outcome::Abort), ErrorCode::None);
    lab.act("wait 100ms");
    (0..3).for_each(|index| assert!(committed(&lab, index).is_empty()));
}
