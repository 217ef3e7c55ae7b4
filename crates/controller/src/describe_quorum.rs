//! DescribeQuorum: how far each controller and each broker has copied the metadata log.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use klamm_host::Instant;
use klamm_wire::messages::describe_quorum_response::{Listener, Node, PartitionData, ReplicaState, TopicData};
use klamm_wire::messages::{DescribeQuorumRequest, DescribeQuorumResponse, describe_quorum_request};
use klamm_wire::{ErrorCode, NodeId, Offset, text, topics};

use crate::controller::Shared;
use crate::quorum::{Copied, Quorum};

/// A silent broker is listed for this long, as in Kafka.
const OBSERVER_TIMEOUT: Duration = Duration::from_secs(300);
/// A node that is more entries behind than this is not known to have caught up at any time.
const COMMITS_REMEMBERED: usize = 1024;
const UNKNOWN: i64 = -1;

/// What the active controller has seen. It starts afresh in each term.
#[derive(Default)]
pub(crate) struct Audience {
    observers: BTreeMap<NodeId, Copied>,
    commits: VecDeque<(Offset, Instant)>,
}

impl Audience {
    /// `broker` asked for what follows `last`.
    pub fn fetched(&mut self, broker: NodeId, last: Offset, now: Instant) {
        if self.observers.insert(broker, Copied { last: Some(last), heard: Some(now) }).is_none() {
            self.forget_silent(now);
        }
    }

    pub fn committed(&mut self, offset: Offset, now: Instant) {
        if self.commits.len() == COMMITS_REMEMBERED {
            self.commits.pop_front();
        }
        self.commits.push_back((offset, now));
    }

    fn forget_silent(&mut self, now: Instant) {
        self.observers.retain(|_, copied| copied.heard.is_some_and(|heard| now - heard < OBSERVER_TIMEOUT));
    }

    /// The last time at which it was heard from and lacked nothing that was committed.
    fn caught_up(&self, copied: Copied, committed: Offset) -> Option<Instant> {
        let (last, heard) = (copied.last?, copied.heard?);
        if last >= committed {
            return Some(heard);
        }
        self.commits.iter().find(|(offset, _)| *offset == last.next()).map(|(_, at)| heard.min(*at))
    }
}

pub(crate) fn describe(
    shared: &Shared,
    quorum: &Quorum,
    request: &DescribeQuorumRequest,
    version: i16,
) -> DescribeQuorumResponse {
    let is_metadata_log = matches!(&request.topics[..], [topic] if topic.topic_name.as_str() == topics::CLUSTER_METADATA
        && matches!(&topic.partitions[..], [partition] if partition.partition_index == 0));
    if !is_metadata_log {
        return DescribeQuorumResponse { topics: request.topics.iter().map(unknown).collect(), ..Default::default() };
    }
    let (host, settings) = (&shared.member.host, &shared.member.settings);
    let (now, calendar) = (host.now(), host.calendar_ms());
    let committed = shared.member.applied.read(|applied| applied.image.offset());
    let voters = quorum.copies();
    let mut audience = shared.audience.lock();
    audience.forget_silent(now);
    let timestamp = |time: Option<Instant>| time.map_or(UNKNOWN, |time| calendar - (now - time).as_millis() as i64);
    let state = |(id, copied): (&NodeId, &Copied)| ReplicaState {
        replica_id: id.0,
        log_end_offset: copied.last.map_or(UNKNOWN, |last| last.next().0),
        last_fetch_timestamp: timestamp(copied.heard),
        last_caught_up_timestamp: timestamp(audience.caught_up(*copied, committed)),
        ..Default::default()
    };
    let partition = PartitionData {
        leader_id: settings.node_id.0,
        leader_epoch: quorum.status().term.try_into().unwrap_or(i32::MAX),
        high_watermark: committed.next().0,
        current_voters: voters.iter().map(state).collect(),
        observers: audience.observers.iter().filter(|(id, _)| !voters.contains_key(id)).map(state).collect(),
        ..Default::default()
    };
    let name = text(settings.listeners.iter().find(|listener| listener.controller).map_or("", |own| &own.name));
    let node = |&id: &NodeId| {
        let address = quorum.address_of(id)?;
        let listener =
            Listener { name: name.clone(), host: text(&address.host), port: address.port, ..Default::default() };
        Some(Node { node_id: id.0, listeners: vec![listener], ..Default::default() })
    };
    let topic_name = text(topics::CLUSTER_METADATA);
    DescribeQuorumResponse {
        topics: vec![TopicData { topic_name, partitions: vec![partition], ..Default::default() }],
        nodes: voters.keys().filter(|_| version >= 2).filter_map(node).collect(),
        ..Default::default()
    }
}

fn unknown(topic: &describe_quorum_request::TopicData) -> TopicData {
    let partition = |asked: &describe_quorum_request::PartitionData| PartitionData {
        partition_index: asked.partition_index,
        error_code: ErrorCode::UnknownTopicOrPartition.code(),
        error_message: Some(text("This server does not host this topic-partition.")),
        ..Default::default()
    };
    let partitions = topic.partitions.iter().map(partition).collect();
    TopicData { topic_name: topic.topic_name.clone(), partitions, ..Default::default() }
}
