//! Coordinators that die, move, or cannot replicate.

use super::*;

/// The offsets partition's replicas, leader first.
fn replicas(lab: &Lab) -> [i32; 3] {
    let replicas = lab.partition(OFFSETS).replicas;
    [0, 1, 2].map(|place| replicas[place].0)
}

#[test]
fn a_new_coordinator_has_the_commits_and_the_members() {
    for fault in ["kill", "stop", "power-off", "wipe", "isolate"] {
        let mut lab = three_brokers();
        let [old, new, _] = replicas(&lab);
        let member = Member::stable(&lab, old, "g");
        assert_eq!(member.commit(&lab, old, 7), ErrorCode::None);
        lab.play(&format!("{fault} broker {old} \n wait until leader {OFFSETS} is {new} \n wait 1s"));
        assert_eq!(member.committed(&lab, new), Ok(7), "after {fault}");
        assert_eq!(lab.call(new, member.sync_request()).assignment, "share");
        assert_eq!(member.commit(&lab, new, 8), ErrorCode::None);
    }
}

#[test]
fn a_restart_loads_a_log_that_takes_many_reads() {
    let topology = Topology { brokers: 1, controllers: 1, ..Topology::default() };
    let mut lab = started(topology.set("offsets.topic.num.partitions", 1).set("offsets.load.buffer.size", 300));
    let groups = ["a", "b", "c"].map(Member::outside);
    for offset in 0..30 {
        assert_eq!(groups[offset % 3].commit(&lab, 1, offset as i64), ErrorCode::None);
    }
    lab.play("kill broker 1 \n start broker 1 \n wait until settled \n wait 1s");
    assert_eq!(groups.map(|group| group.committed(&lab, 1)), [Ok(27), Ok(28), Ok(29)]);
}

#[test]
fn a_new_coordinator_serves_nothing_until_its_whole_log_is_committed() {
    let mut lab = three_brokers();
    let [old, new, slow] = replicas(&lab);
    let member = Member::stable(&lab, old, "g");
    lab.act(&format!("pause broker {slow}"));
    assert_eq!(member.commit(&lab, old, 7), ErrorCode::CoordinatorNotAvailable, "one replica does not have it");
    lab.play(&format!("kill broker {old} \n wait until leader {OFFSETS} is {new} \n wait 60s"));

    assert_eq!(member.committed(&lab, new), Err(ErrorCode::CoordinatorLoadInProgress));
    assert_eq!(code(lab.call(new, ListGroupsRequest::default()).error_code), ErrorCode::CoordinatorLoadInProgress);
    assert_eq!(code(lab.call(new, member.sync_request()).error_code), ErrorCode::RebalanceInProgress);
    assert_eq!(member.heartbeat(&lab, new), ErrorCode::None);

    lab.play(&format!("resume broker {slow} \n wait until isr {OFFSETS} is {new},{slow} \n wait 1s"));
    assert_eq!(member.committed(&lab, new), Ok(7));
    assert_eq!(member.commit(&lab, new, 8), ErrorCode::None, "the session began only with the load");
}

#[test]
fn a_commit_that_only_a_deposed_coordinator_has_is_never_told() {
    let mut lab = three_brokers();
    let [old, new, _] = replicas(&lab);
    let member = Member::outside("g");
    assert_eq!(member.commit(&lab, old, 1), ErrorCode::None);
    lab.act(&format!("isolate broker {old}"));
    assert_eq!(member.commit(&lab, old, 2), ErrorCode::CoordinatorNotAvailable);
    assert_eq!(member.committed(&lab, old), Err(ErrorCode::CoordinatorNotAvailable));

    lab.play(&format!("wait until leader {OFFSETS} is {new} \n heal \n wait until settled"));
    assert_eq!(member.committed(&lab, old), Err(ErrorCode::NotCoordinator));
    lab.play(&format!("stop broker {new} \n wait until leader {OFFSETS} is {old} \n wait 1s"));
    assert_eq!(member.committed(&lab, old), Ok(1));
}

#[test]
fn after_a_refused_write_the_group_still_reads_and_later_commits() {
    let mut lab = three_brokers();
    let [leader, second, third] = replicas(&lab);
    let member = Member::stable(&lab, leader, "g");
    assert_eq!(member.commit(&lab, leader, 1), ErrorCode::None);
    lab.play(&format!(
        "stop broker {second} \n stop broker {third} \n wait until isr {OFFSETS} is {leader} \n wait 1s"
    ));
    assert_eq!(member.commit(&lab, leader, 2), ErrorCode::CoordinatorNotAvailable);
    assert_eq!((member.committed(&lab, leader), member.heartbeat(&lab, leader)), (Ok(1), ErrorCode::None));

    lab.play("reset \n wait until settled");
    assert_eq!((member.commit(&lab, leader, 3), member.committed(&lab, leader)), (ErrorCode::None, Ok(3)));
}

#[test]
fn a_coordinator_that_resigns_sends_its_waiting_joins_elsewhere() {
    let mut lab = three_brokers();
    let [old, new, _] = replicas(&lab);
    let member = Member::stable(&lab, old, "g");
    let joining = connect(&lab, old).call_at(&join_request("g"), 3, PATIENCE);
    lab.act("wait 1s");
    assert_eq!(member.heartbeat(&lab, old), ErrorCode::RebalanceInProgress);
    lab.play(&format!("isolate broker {old} \n wait until leader {OFFSETS} is {new} \n heal"));
    assert_eq!(code(lab.run(joining).unwrap().error_code), ErrorCode::NotCoordinator);
}

#[test]
fn a_silent_member_expires_on_time_with_no_request_to_prompt_it() {
    let mut lab = one_broker();
    Member::stable(&lab, 1, "g");
    let is_empty = |lab: &Lab| lab.events().iter().any(|event| event.to_string().contains("\"g\" is empty"));
    lab.act("wait 44s");
    assert!(!is_empty(&lab));
    lab.act("wait 2s");
    assert!(is_empty(&lab));
}
