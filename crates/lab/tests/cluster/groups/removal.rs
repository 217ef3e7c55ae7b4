//! DeleteGroups and OffsetDelete at every version, and expiry.

use klamm_wire::messages::offset_delete_request::{OffsetDeleteRequestPartition, OffsetDeleteRequestTopic};

use super::*;

#[test]
fn each_group_is_deleted_or_refused_on_its_own_at_every_version() {
    let lab = one_broker();
    Member::stable(&lab, 1, "busy");
    let idle = Member::outside("idle");
    for version in DeleteGroupsRequest::VERSIONS {
        assert_eq!(idle.commit(&lab, 1, 5), ErrorCode::None);
        let groups_names = ["busy", "idle", "absent"].map(text).into();
        let results = call_at(&lab, 1, version, &DeleteGroupsRequest { groups_names, ..Default::default() }).results;
        let codes: Vec<_> = results.iter().map(|result| code(result.error_code)).collect();
        assert_eq!(codes, [ErrorCode::NonEmptyGroup, ErrorCode::None, ErrorCode::GroupIdNotFound]);
        assert_eq!(idle.committed(&lab, 1), Ok(-1));
    }
}

#[test]
fn a_deleted_offset_stays_deleted_after_a_restart() {
    let mut lab = one_broker();
    let member = Member::outside("g");
    assert_eq!(member.commit(&lab, 1, 5), ErrorCode::None);
    let delete = |group: &str| {
        let partition = |partition_index| OffsetDeleteRequestPartition { partition_index, ..Default::default() };
        let partitions = [9, 0, 1].map(partition).into();
        let topics = vec![OffsetDeleteRequestTopic { name: text("orders"), partitions, ..Default::default() }];
        let reply = lab.call(1, OffsetDeleteRequest { group_id: text(group), topics, ..Default::default() });
        let codes = reply.topics.iter().flat_map(|topic| &topic.partitions).map(|it| code(it.error_code));
        (code(reply.error_code), codes.collect::<Vec<_>>())
    };
    assert_eq!(
        (delete(""), delete("absent")),
        ((ErrorCode::InvalidGroupId, vec![]), (ErrorCode::GroupIdNotFound, vec![]))
    );
    assert_eq!(delete("g").1, [ErrorCode::UnknownTopicOrPartition, ErrorCode::None, ErrorCode::None]);
    lab.play("kill broker 1 \n start broker 1 \n wait until settled \n wait 1s");
    assert_eq!(member.committed(&lab, 1), Ok(-1));
}

#[test]
fn an_abandoned_group_expires_with_no_request_to_prompt_it() {
    let topology =
        Topology { brokers: 1, controllers: 1, ..Topology::default() }.set("offsets.topic.num.partitions", 1);
    let mut lab =
        started(topology.set("offsets.retention.minutes", 1).set("offsets.retention.check.interval.ms", 5000));
    let member = Member::stable(&lab, 1, "g");
    assert_eq!(member.commit(&lab, 1, 5), ErrorCode::None);
    lab.act("wait 100s");
    assert_eq!(member.committed(&lab, 1), Ok(5), "the retention runs from the end of the member's session");
    lab.act("wait 15s");
    assert_eq!((member.committed(&lab, 1), lab.call(1, ListGroupsRequest::default()).groups.len()), (Ok(-1), 0));
}
