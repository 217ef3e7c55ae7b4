//! ConsumerGroupHeartbeat and ConsumerGroupDescribe at every version, and through the loss of a coordinator.

use klamm_wire::messages::consumer_group_describe_response::DescribedGroup;
use klamm_wire::messages::consumer_group_heartbeat_request::TopicPartitions;
use klamm_wire::messages::offset_fetch_request::OffsetFetchRequestGroup;

use super::*;

/// A member that obeys each reply at once. This is what it sends next.
struct Consumer(ConsumerGroupHeartbeatRequest);

impl Consumer {
    fn new(group: &str, id: &str) -> Self {
        Self(ConsumerGroupHeartbeatRequest {
            group_id: text(group),
            member_id: text(id),
            rebalance_timeout_ms: 60_000,
            subscribed_topic_names: Some(vec![text("orders")]),
            topic_partitions: Some(Vec::new()),
            ..Default::default()
        })
    }

    /// Returns its epoch, and the partitions that it then holds.
    fn beat(&mut self, lab: &Lab, broker: i32, version: i16) -> Result<(i32, Vec<i32>), ErrorCode> {
        let reply = call_at(lab, broker, version, &self.0);
        if reply.error_code != 0 {
            return Err(code(reply.error_code));
        }
        assert_eq!(reply.heartbeat_interval_ms, 5000);
        let topics = reply.assignment.expect("a full request is answered in full").topic_partitions;
        let held = topics.iter().flat_map(|topic| topic.partitions.clone()).collect();
        let owned = (topics.into_iter()).map(|it| TopicPartitions {
            topic_id: it.topic_id,
            partitions: it.partitions,
            ..Default::default()
        });
        self.0.topic_partitions = Some(owned.collect());
        (self.0.member_id, self.0.member_epoch) = (reply.member_id.unwrap(), reply.member_epoch);
        Ok((reply.member_epoch, held))
    }

    fn as_member(&self) -> Member {
        Member { group: self.0.group_id.clone(), id: self.0.member_id.clone(), generation: self.0.member_epoch }
    }
}

fn describe(lab: &Lab, version: i16, groups: &[&str]) -> Vec<DescribedGroup> {
    let group_ids = groups.iter().copied().map(text).collect();
    call_at(lab, 1, version, &ConsumerGroupDescribeRequest { group_ids, ..Default::default() }).groups
}

#[test]
fn a_member_joins_is_described_and_leaves_at_every_version() {
    let lab = one_broker();
    Member::stable(&lab, 1, "classic");
    for version in ConsumerGroupHeartbeatRequest::VERSIONS {
        let group = format!("g{version}");
        let mut consumer = Consumer::new(&group, "");
        if version >= 1 {
            assert_eq!(consumer.beat(&lab, 1, version), Err(ErrorCode::InvalidRequest));
            (consumer.0.member_id, consumer.0.subscribed_topic_names) = (text("own"), None);
            consumer.0.subscribed_topic_regex = Some(text("ord.*"));
        }
        assert_eq!(consumer.beat(&lab, 1, version), Ok((2, vec![0, 1])));

        let groups = describe(&lab, version, &[&group, "classic", "absent", ""]);
        let codes: Vec<_> = groups.iter().map(|group| code(group.error_code)).collect();
        let missing = ErrorCode::GroupIdNotFound;
        assert_eq!(codes, [ErrorCode::None, missing, missing, ErrorCode::InvalidGroupId]);
        let (found, member) = (&groups[0], &groups[0].members[0]);
        assert_eq!(
            (found.group_state.as_str(), found.assignor_name.as_str(), found.group_epoch),
            ("Stable", "uniform", 2)
        );
        assert_eq!((&member.member_id, member.member_type), (&consumer.0.member_id, if version >= 1 { 1 } else { -1 }));
        let topic = &member.assignment.topic_partitions[0];
        assert_eq!((topic.topic_name.as_str(), &topic.partitions[..]), ("orders", &[0, 1][..]));

        let (types_filter, states_filter) = (vec![text("Consumer")], vec![text("Stable")]);
        let listed = lab.call(1, ListGroupsRequest { types_filter, states_filter, ..Default::default() }).groups;
        assert_eq!(listed.iter().map(|it| it.group_id.as_str()).collect::<Vec<_>>(), [&group]);
        let as_classic = lab.call(1, DescribeGroupsRequest { groups: vec![text(&group)], ..Default::default() });
        assert_eq!(code(as_classic.groups[0].error_code), missing);

        let left = call_at(&lab, 1, version, &ConsumerGroupHeartbeatRequest { member_epoch: -1, ..consumer.0 });
        assert_eq!((code(left.error_code), left.member_epoch), (ErrorCode::None, -1));
        assert_eq!(describe(&lab, version, &[&group])[0].group_state.as_str(), "Empty");
    }
}

#[test]
fn a_rebalance_carries_on_where_the_last_coordinator_left_it() {
    let mut lab = three_brokers();
    let old = lab.leader(OFFSETS);
    let (mut a, mut b) = (Consumer::new("g", "a"), Consumer::new("g", "b"));
    assert_eq!(a.beat(&lab, old, 1), Ok((2, vec![0, 1])));
    lab.act("wait 1s");
    assert_eq!(b.beat(&lab, old, 1), Ok((3, vec![])));
    let before = a.as_member();
    assert_eq!(a.beat(&lab, old, 1), Ok((2, vec![0])));

    let new = lab.partition(OFFSETS).replicas[1].0;
    assert_eq!(b.beat(&lab, new, 1), Err(ErrorCode::NotCoordinator));
    lab.play(&format!("power-off broker {old} \n wait until leader {OFFSETS} is {new} \n wait 1s"));
    assert_eq!(b.beat(&lab, new, 1), Ok((3, vec![])));
    assert_eq!((a.beat(&lab, new, 1), b.beat(&lab, new, 1)), (Ok((3, vec![0])), Ok((3, vec![1]))));

    assert_eq!(before.commit(&lab, new, 7), ErrorCode::None, "it has held this partition since that epoch");
    assert_eq!(Member { generation: 2, ..b.as_member() }.commit(&lab, new, 8), ErrorCode::StaleMemberEpoch);
    let fetch = |member_epoch| {
        let member_id = Some(text("a"));
        let group = OffsetFetchRequestGroup { group_id: text("g"), member_id, member_epoch, ..Default::default() };
        call_at(&lab, new, 9, &OffsetFetchRequest { groups: vec![group], ..Default::default() }).groups.remove(0)
    };
    assert_eq!(
        (code(fetch(2).error_code), fetch(3).topics[0].partitions[0].committed_offset),
        (ErrorCode::StaleMemberEpoch, 7)
    );
}

#[test]
fn a_groups_own_heartbeat_interval_reaches_its_members() {
    use incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
    const GROUP_RESOURCE: i8 = 32;

    let mut lab = one_broker();
    let (name, value) = (text("consumer.heartbeat.interval.ms"), Some(text("7000")));
    let configs = vec![AlterableConfig { name, value, ..Default::default() }];
    let resource =
        AlterConfigsResource { resource_type: GROUP_RESOURCE, resource_name: text("g"), configs, ..Default::default() };
    let altered = lab.call(1, IncrementalAlterConfigsRequest { resources: vec![resource], ..Default::default() });
    assert_eq!(code(altered.responses[0].error_code), ErrorCode::None);
    lab.act("wait 1s");
    assert_eq!(
        ["g", "other"].map(|group| lab.call(1, Consumer::new(group, "a").0).heartbeat_interval_ms),
        [7000, 5000]
    );
}

#[test]
fn a_broker_that_does_not_offer_the_protocol_says_so() {
    let topology = Topology { brokers: 1, controllers: 1, ..Topology::default() };
    let lab = Lab::with(topology.set("group.coordinator.rebalance.protocols", "classic"));
    assert_eq!(Consumer::new("g", "a").beat(&lab, 1, 1), Err(ErrorCode::UnsupportedVersion));
    assert_eq!(code(describe(&lab, 1, &["g"])[0].error_code), ErrorCode::UnsupportedVersion);
}
