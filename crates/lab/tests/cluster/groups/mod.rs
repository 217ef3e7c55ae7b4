//! Consumer groups in whole clusters, mostly through raw requests so that each error code is seen.

mod consumer_protocol;
mod consumers;
mod failover;
mod membership_versions;
mod offset_versions;
mod removal;
mod streams_protocol;
mod transactional;

use std::time::Duration;

use bytes::Bytes;
use klamm_rpc::Connection;
use klamm_wire::messages::join_group_request::JoinGroupRequestProtocol;
use klamm_wire::messages::offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};
use klamm_wire::messages::offset_fetch_request::OffsetFetchRequestTopic;
use klamm_wire::messages::sync_group_request::SyncGroupRequestAssignment;
use klamm_wire::messages::*;
use klamm_wire::{ErrorCode, KafkaString, Request, text};

use crate::harness::{Lab, Topology};

const PATIENCE: Duration = Duration::from_secs(120);
/// Where every group of [`three_brokers`] lives.
const OFFSETS: &str = "__consumer_offsets-0";

fn one_broker() -> Lab {
    started(Topology { brokers: 1, controllers: 1, ..Topology::default() }.set("offsets.topic.num.partitions", 3))
}

fn three_brokers() -> Lab {
    started(Topology { controllers: 1, ..Topology::default() }.set("offsets.topic.num.partitions", 1))
}

/// A cluster with its offsets topic, and `orders` with two partitions.
fn started(topology: Topology) -> Lab {
    let mut lab = Lab::with(topology.set("group.initial.rebalance.delay.ms", 0));
    lab.act("create topic orders partitions=2");
    lab.call(1, FindCoordinatorRequest { coordinator_keys: vec![text("g")], ..Default::default() });
    lab.play("wait 1s \n wait until settled");
    lab
}

fn connect(lab: &Lab, broker: i32) -> Connection {
    lab.run(Connection::open(&lab.host("member"), &lab.address(broker), "member", PATIENCE)).unwrap()
}

#[track_caller]
fn call_at<R: Request>(lab: &Lab, broker: i32, version: i16, request: &R) -> R::Response {
    let connection = connect(lab, broker);
    lab.run(connection.call_at(request, version, PATIENCE)).unwrap()
}

fn code(number: i16) -> ErrorCode {
    number.into()
}

fn join_request(group: &str) -> JoinGroupRequest {
    let protocol = JoinGroupRequestProtocol { name: text("range"), metadata: "wish".into(), ..Default::default() };
    JoinGroupRequest {
        group_id: text(group),
        session_timeout_ms: 45_000,
        rebalance_timeout_ms: 60_000,
        protocol_type: text("test"),
        protocols: vec![protocol],
        ..Default::default()
    }
}

/// Who a request comes from.
#[derive(Clone)]
struct Member {
    group: KafkaString,
    id: KafkaString,
    generation: i32,
}

impl Member {
    /// A client that only keeps its offsets in the group.
    fn outside(group: &str) -> Self {
        Self { group: text(group), id: text(""), generation: -1 }
    }

    /// The only member of a new group, which waits for its assignment.
    fn joined(lab: &Lab, broker: i32, group: &str) -> Self {
        let joined = call_at(lab, broker, 3, &join_request(group));
        assert_eq!(code(joined.error_code), ErrorCode::None);
        Self { group: text(group), id: joined.member_id, generation: joined.generation_id }
    }

    fn stable(lab: &Lab, broker: i32, group: &str) -> Self {
        let member = Self::joined(lab, broker, group);
        assert_eq!(code(lab.call(broker, member.sync_request()).error_code), ErrorCode::None);
        member
    }

    fn sync_request(&self) -> SyncGroupRequest {
        let (member_id, assignment) = (self.id.clone(), Bytes::from("share"));
        SyncGroupRequest {
            group_id: self.group.clone(),
            generation_id: self.generation,
            member_id: self.id.clone(),
            protocol_type: Some(text("test")),
            protocol_name: Some(text("range")),
            assignments: vec![SyncGroupRequestAssignment { member_id, assignment, ..Default::default() }],
            ..Default::default()
        }
    }

    fn heartbeat_request(&self) -> HeartbeatRequest {
        let Self { group: group_id, id: member_id, generation: generation_id } = self.clone();
        HeartbeatRequest { group_id, generation_id, member_id, ..Default::default() }
    }

    fn heartbeat(&self, lab: &Lab, broker: i32) -> ErrorCode {
        code(lab.call(broker, self.heartbeat_request()).error_code)
    }

    fn commit_request(&self, topics: Vec<OffsetCommitRequestTopic>) -> OffsetCommitRequest {
        let Self { group: group_id, id: member_id, generation: generation_id_or_member_epoch } = self.clone();
        OffsetCommitRequest { group_id, generation_id_or_member_epoch, member_id, topics, ..Default::default() }
    }

    /// Commits for `orders-0`.
    fn commit(&self, lab: &Lab, broker: i32, committed_offset: i64) -> ErrorCode {
        let partitions = vec![OffsetCommitRequestPartition { committed_offset, ..Default::default() }];
        let topic = OffsetCommitRequestTopic { name: text("orders"), partitions, ..Default::default() };
        code(call_at(lab, broker, 9, &self.commit_request(vec![topic])).topics[0].partitions[0].error_code)
    }

    /// The group's offset for `orders-0`.
    fn committed(&self, lab: &Lab, broker: i32) -> Result<i64, ErrorCode> {
        let topic = OffsetFetchRequestTopic { name: text("orders"), partition_indexes: vec![0], ..Default::default() };
        let request =
            OffsetFetchRequest { group_id: self.group.clone(), topics: Some(vec![topic]), ..Default::default() };
        let response = call_at(lab, broker, 7, &request);
        match code(response.error_code) {
            ErrorCode::None => Ok(response.topics[0].partitions[0].committed_offset),
            error => Err(error),
        }
    }
}
