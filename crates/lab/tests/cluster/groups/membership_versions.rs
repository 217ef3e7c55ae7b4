//! Finding, joining, leaving and looking at groups, at every version.

use klamm_wire::messages::leave_group_request::MemberIdentity;

use super::*;

#[test]
fn the_first_search_for_a_coordinator_creates_the_offsets_topic() {
    let mut lab = Lab::with(Topology { controllers: 1, ..Topology::default() });
    let find = |lab: &Lab, version, key_type| {
        if version >= 4 {
            let request =
                FindCoordinatorRequest { coordinator_keys: vec![text("hello")], key_type, ..Default::default() };
            let found = call_at(lab, 1, version, &request).coordinators.remove(0);
            assert_eq!(found.key.as_str(), "hello");
            (code(found.error_code), found.node_id, format!("{}:{}", found.host.as_str(), found.port))
        } else {
            let found = call_at(
                lab,
                1,
                version,
                &FindCoordinatorRequest { key: text("hello"), key_type, ..Default::default() },
            );
            (code(found.error_code), found.node_id, format!("{}:{}", found.host.as_str(), found.port))
        }
    };
    assert_eq!(find(&lab, 0, 0), (ErrorCode::CoordinatorNotAvailable, -1, ":-1".to_owned()));
    lab.play("wait 1s \n wait until settled");
    assert_eq!(lab.partition("__consumer_offsets-49").replicas.len(), 3);
    let leader = lab.leader("__consumer_offsets-22");
    for version in FindCoordinatorRequest::VERSIONS {
        assert_eq!(find(&lab, version, 0), (ErrorCode::None, leader, lab.address(leader).to_string()));
        if version >= 1 {
            assert_eq!(find(&lab, version, 2), (ErrorCode::InvalidRequest, -1, ":-1".to_owned()));
        }
    }
}

#[test]
fn join_group() {
    let lab = one_broker();
    for version in JoinGroupRequest::VERSIONS {
        let mut request = join_request(&format!("g{version}"));
        let mut joined = call_at(&lab, 1, version, &request);
        if version >= 4 {
            assert_eq!((code(joined.error_code), joined.generation_id), (ErrorCode::MemberIdRequired, -1));
            request.member_id = joined.member_id;
            joined = call_at(&lab, 1, version, &request);
        }
        assert_eq!((code(joined.error_code), joined.generation_id), (ErrorCode::None, 1));
        assert!(joined.leader == joined.member_id && joined.leader.as_str().starts_with("member-"));
        assert_eq!((joined.protocol_name, &joined.members[0].metadata[..]), (Some(text("range")), &b"wish"[..]));
        assert_eq!(joined.protocol_type, (version >= 7).then(|| text("test")));

        let refused = call_at(&lab, 1, version, &join_request(""));
        assert_eq!(code(refused.error_code), ErrorCode::InvalidGroupId);
        assert_eq!(refused.protocol_name, (version < 7).then(|| text("")));
    }
}

#[test]
fn a_static_leader_returns_and_old_clients_can_describe_it() {
    let lab = one_broker();
    let request = JoinGroupRequest { group_instance_id: Some(text("box")), ..join_request("g") };
    let joined = lab.call(1, request.clone());
    let member = Member { group: text("g"), id: joined.member_id, generation: joined.generation_id };
    lab.call(1, member.sync_request());
    for version in 5..=*JoinGroupRequest::VERSIONS.end() {
        let returned = call_at(&lab, 1, version, &request);
        assert_eq!((code(returned.error_code), returned.generation_id), (ErrorCode::None, 1));
        assert_eq!((returned.skip_assignment, returned.leader == returned.member_id), (version >= 9, version >= 9));
    }
    for version in DescribeGroupsRequest::VERSIONS {
        let described =
            call_at(&lab, 1, version, &DescribeGroupsRequest { groups: vec![text("g")], ..Default::default() });
        assert_eq!(described.groups[0].members[0].group_instance_id, (version >= 4).then(|| text("box")));
    }
}

#[test]
fn sync_group_and_heartbeat() {
    let lab = one_broker();
    for version in SyncGroupRequest::VERSIONS {
        let member = Member::joined(&lab, 1, &format!("g{version}"));
        let stale = Member { generation: 7, ..member.clone() };
        assert_eq!(code(call_at(&lab, 1, version, &stale.sync_request()).error_code), ErrorCode::IllegalGeneration);
        let synced = call_at(&lab, 1, version, &member.sync_request());
        assert_eq!((code(synced.error_code), &synced.assignment[..]), (ErrorCode::None, &b"share"[..]));
        assert_eq!(synced.protocol_name, (version >= 5).then(|| text("range")));
    }
    let member = Member::stable(&lab, 1, "g");
    let nameless = SyncGroupRequest { protocol_name: None, ..member.sync_request() };
    assert_eq!(code(lab.call(1, nameless).error_code), ErrorCode::InconsistentGroupProtocol);
    for version in HeartbeatRequest::VERSIONS {
        let beat = |member: &Member| code(call_at(&lab, 1, version, &member.heartbeat_request()).error_code);
        assert_eq!([beat(&member), beat(&Member::outside("g"))], [ErrorCode::None, ErrorCode::UnknownMemberId]);
    }
}

#[test]
fn leave_group() {
    let lab = one_broker();
    for version in LeaveGroupRequest::VERSIONS {
        let Member { group: group_id, id: member_id, .. } = Member::stable(&lab, 1, "g");
        let request = if version >= 3 {
            let members = vec![MemberIdentity { member_id, reason: Some(text("done")), ..Default::default() }];
            LeaveGroupRequest { group_id, members, ..Default::default() }
        } else {
            LeaveGroupRequest { group_id, member_id, ..Default::default() }
        };
        for expected in [ErrorCode::None, ErrorCode::UnknownMemberId] {
            let left = call_at(&lab, 1, version, &request);
            let members: Vec<_> = left.members.iter().map(|member| code(member.error_code)).collect();
            let shape = if version >= 3 { (ErrorCode::None, vec![expected]) } else { (expected, vec![]) };
            assert_eq!((code(left.error_code), members), shape);
        }
    }
}

#[test]
fn describe_groups() {
    let lab = one_broker();
    let member = Member::stable(&lab, 1, "g");
    for version in DescribeGroupsRequest::VERSIONS {
        let (groups, include_authorized_operations) = (["g", "absent", "g"].map(text).into(), version >= 3);
        let request = DescribeGroupsRequest { groups, include_authorized_operations, ..Default::default() };
        let [group, absent] = call_at(&lab, 1, version, &request).groups.try_into().unwrap();
        let names = [&group.group_id, &group.group_state, &group.protocol_type, &group.protocol_data];
        assert_eq!(names.map(KafkaString::as_str), ["g", "Stable", "test", "range"]);
        assert_eq!(group.authorized_operations > 0, version >= 3);
        let [shown] = group.members.try_into().unwrap();
        assert_eq!((&shown.member_id, shown.client_id.as_str()), (&member.id, "member"));
        assert_eq!([shown.member_metadata, shown.member_assignment], ["wish", "share"]);
        let missing = if version >= 6 { ErrorCode::GroupIdNotFound } else { ErrorCode::None };
        assert_eq!((code(absent.error_code), absent.group_state.as_str()), (missing, "Dead"));
    }
}

#[test]
fn list_groups() {
    let lab = one_broker();
    Member::stable(&lab, 1, "a");
    Member::outside("b").commit(&lab, 1, 5);
    let list = |version, request: ListGroupsRequest| {
        let line = |it: &list_groups_response::ListedGroup| {
            [&it.group_id, &it.protocol_type, &it.group_state, &it.group_type].map(KafkaString::as_str).join(",")
        };
        call_at(&lab, 1, version, &request).groups.iter().map(line).collect::<Vec<_>>()
    };
    for version in ListGroupsRequest::VERSIONS {
        let expected = match version {
            ..4 => ["a,test,,", "b,,,"],
            4 => ["a,test,Stable,", "b,,Empty,"],
            _ => ["a,test,Stable,classic", "b,,Empty,classic"],
        };
        assert_eq!(list(version, ListGroupsRequest::default()), expected);
    }
    assert_eq!(list(4, ListGroupsRequest { states_filter: vec![text(" EMPTY")], ..Default::default() }), ["b,,Empty,"]);
    assert_eq!(list(5, ListGroupsRequest { types_filter: vec![text("consumer")], ..Default::default() }), [""; 0]);
}
