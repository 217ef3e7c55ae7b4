//! StreamsGroupHeartbeat and StreamsGroupDescribe, with the creation of internal topics and the loss of a coordinator.

use klamm_wire::messages::streams_group_describe_response::DescribedGroup;
use klamm_wire::messages::streams_group_heartbeat_request::{self as asked, KeyValue, Subtopology, TaskIds, TopicInfo};

use super::*;

/// A member that reads `orders`, keeps state in `log`, and obeys each reply at once. This is what it sends next.
struct Thread(StreamsGroupHeartbeatRequest);

impl Thread {
    fn new(id: &str, replication_factor: i16) -> Self {
        let topic_configs =
            vec![KeyValue { key: text("cleanup.policy"), value: text("compact"), ..Default::default() }];
        let log = TopicInfo { name: text("log"), replication_factor, topic_configs, ..Default::default() };
        let subtopologies = vec![Subtopology {
            subtopology_id: text("0"),
            source_topics: vec![text("orders")],
            state_changelog_topics: vec![log],
            ..Default::default()
        }];
        Self(StreamsGroupHeartbeatRequest {
            group_id: text("g"),
            member_id: text(id),
            process_id: Some(text(id)),
            rebalance_timeout_ms: 60_000,
            topology: Some(Box::new(asked::Topology { subtopologies, ..Default::default() })),
            active_tasks: Some(Vec::new()),
            standby_tasks: Some(Vec::new()),
            warmup_tasks: Some(Vec::new()),
            ..Default::default()
        })
    }

    /// Returns its epoch, the active tasks that it then holds, and the last status.
    fn beat(&mut self, lab: &Lab, broker: i32) -> Result<String, ErrorCode> {
        let reply = call_at(lab, broker, 0, &self.0);
        if reply.error_code != 0 {
            return Err(code(reply.error_code));
        }
        if let Some(told) = reply.active_tasks {
            let own = told.into_iter().map(|it| TaskIds {
                subtopology_id: it.subtopology_id,
                partitions: it.partitions,
                ..Default::default()
            });
            self.0.active_tasks = Some(own.collect());
        }
        (self.0.member_epoch, self.0.topology) = (reply.member_epoch, None);
        let held: Vec<_> = self.0.active_tasks.iter().flatten().flat_map(|tasks| &tasks.partitions).collect();
        let status = reply.status.unwrap().pop().map(|it| format!(" {}", it.status_detail.as_str()));
        Ok(format!("{} {held:?}{}", reply.member_epoch, status.unwrap_or_default()))
    }

    fn as_member(&self, generation: i32) -> Member {
        Member { group: self.0.group_id.clone(), id: self.0.member_id.clone(), generation }
    }
}

fn describe(lab: &Lab, broker: i32, group: &str) -> DescribedGroup {
    let request = StreamsGroupDescribeRequest { group_ids: vec![text(group)], ..Default::default() };
    call_at(lab, broker, 0, &request).groups.remove(0)
}

#[test]
fn tasks_keep_moving_where_the_last_coordinator_left_them() {
    let mut lab = three_brokers();
    let old = lab.leader(OFFSETS);
    let (mut a, mut b) = (Thread::new("a", 3), Thread::new("b", 3));
    assert_eq!(a.beat(&lab, old).unwrap(), "1 [] Internal topics are missing: log");
    assert_eq!(describe(&lab, old, "g").group_state.as_str(), "NotReady");
    lab.act("wait 3s");
    assert_eq!(lab.partition("log-1").replicas.len(), 3);
    assert_eq!(a.beat(&lab, old).unwrap(), "3 [0, 1]");
    lab.act("wait 1s");
    assert_eq!((b.beat(&lab, old).unwrap(), a.beat(&lab, old).unwrap()), ("4 []".into(), "3 [0]".into()));
    let before = describe(&lab, old, "g");

    let new = lab.partition(OFFSETS).replicas[1].0;
    assert_eq!(b.beat(&lab, new), Err(ErrorCode::NotCoordinator));
    lab.play(&format!("power-off broker {old} \n wait until leader {OFFSETS} is {new} \n wait 1s"));
    assert_eq!((describe(&lab, new, "g"), before.group_state.as_str()), (before.clone(), "Reconciling"));
    assert_eq!(b.beat(&lab, new).unwrap(), "4 []");
    assert_eq!((a.beat(&lab, new).unwrap(), b.beat(&lab, new).unwrap()), ("4 [0]".into(), "4 [1]".into()));

    assert_eq!(a.as_member(3).commit(&lab, new, 7), ErrorCode::None, "it has held this task since that epoch");
    assert_eq!(b.as_member(3).commit(&lab, new, 8), ErrorCode::StaleMemberEpoch);
    assert_eq!(a.as_member(4).committed(&lab, new), Ok(7));
    let listed = lab.call(new, ListGroupsRequest { types_filter: vec![text("Streams")], ..Default::default() }).groups;
    assert_eq!((listed[0].protocol_type.as_str(), listed[0].group_state.as_str()), ("streams", "Stable"));
}

#[test]
fn a_member_hears_why_an_internal_topic_cannot_be_created() {
    let mut lab = one_broker();
    let mut thread = Thread::new("a", 3);
    thread.beat(&lab, 1).unwrap();
    lab.act("wait 3s");
    let told = thread.beat(&lab, 1).unwrap();
    assert!(told.contains("log cannot be created: ") && told.contains("replication factor"), "{told}");
}

#[test]
fn what_kafka_does_not_support_is_refused() {
    let lab = one_broker();
    let changes: [fn(&mut StreamsGroupHeartbeatRequest); 4] = [
        |it| it.instance_id = Some(text("static")),
        |it| it.task_offsets = Some(Vec::new()),
        |it| it.warmup_tasks = None,
        |it| it.topology.as_mut().unwrap().subtopologies[0].source_topic_regex = vec![text("o.*")],
    ];
    for change in changes {
        let mut thread = Thread::new("a", 1);
        change(&mut thread.0);
        assert_eq!(thread.beat(&lab, 1), Err(ErrorCode::InvalidRequest));
    }
    assert_eq!(code(describe(&lab, 1, "g").error_code), ErrorCode::GroupIdNotFound);
}
