//! What the group APIs share.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use klamm_groups::{Client, GroupId, Groups, Identity, Partitions, Refused, Topology};
use klamm_metadata::Access;
use klamm_rpc::Incoming;
use klamm_shard::Call;
use klamm_wire::acl::Operation;
use klamm_wire::{ErrorCode, KafkaString, TopicId};

use super::Caller;
use crate::broker::Broker;
use crate::coordinator;

/// How much of a client's reason for joining or leaving is kept. The Java client sends no more.
const MAX_NOTE_BYTES: usize = 255;

/// Asks about a group's members. Only clients that merely keep offsets may use the empty group id.
pub(super) async fn ask_membership<C: Call<Groups>>(
    broker: &Broker,
    group: GroupId,
    request: C,
) -> Result<C::Reply, ErrorCode> {
    if group.is_empty() { Err(ErrorCode::InvalidGroupId) } else { coordinator::ask(broker, &group, request).await }
}

/// For a group of the newer `protocol` that has this name.
pub(super) async fn ask_description<C: Call<Groups>>(
    (broker, access): (&Broker, &Access),
    protocol: &str,
    group: &KafkaString,
    request: impl FnOnce(GroupId) -> C,
) -> Result<C::Reply, ErrorCode> {
    access.group(Operation::Describe, group.as_str())?;
    if !offers_protocol(broker, protocol) {
        return Err(ErrorCode::UnsupportedVersion);
    }
    ask_membership(broker, owned(group), request(owned(group))).await
}

/// A group's members, and whoever describes it, must be allowed to know of its topics.
pub(super) fn require_visible<'a>(access: &Access, mut topics: impl Iterator<Item = &'a str>) -> Result<(), Refused> {
    let reason = "The group has topics that the client is not authorized to describe.";
    topics.try_for_each(|topic| access.topic(Operation::Describe, topic)).map_err(|code| Refused::new(code, reason))
}

pub(super) fn topics_of(topology: &Topology) -> impl Iterator<Item = &str> {
    topology.subtopologies.iter().flat_map(|it| {
        let internal = it.changelogs.iter().chain(&it.repartition_sources).map(|topic| &topic.name);
        it.sources.iter().chain(&it.repartition_sinks).chain(internal).map(|name| name.as_str())
    })
}

/// A copy, so that what a group keeps does not keep the whole request alive.
pub(super) fn owned(text: &KafkaString) -> Arc<str> {
    text.as_str().into()
}

pub(super) fn identity(member: &KafkaString, instance: &Option<KafkaString>) -> Identity {
    Identity { member: owned(member), instance: instance.as_ref().map(owned) }
}

pub(super) fn client(caller: &Caller, incoming: &Incoming) -> Client {
    // Kafka's tools show a host as Java prints it.
    let host = format!("/{}", caller.peer.host).into();
    Client { id: incoming.header.client_id.as_ref().map(owned).unwrap_or_default(), host }
}

pub(super) fn offers_protocol(broker: &Broker, name: &str) -> bool {
    broker.settings.group_coordinator_rebalance_protocols.iter().any(|protocol| protocol == name)
}

pub(super) fn by_topic(partitions: Partitions) -> BTreeMap<TopicId, Vec<i32>> {
    let mut topics = BTreeMap::<TopicId, Vec<i32>>::new();
    partitions.into_iter().for_each(|(topic, index)| topics.entry(topic).or_default().push(index));
    topics
}

pub(super) fn note(reason: &Option<KafkaString>) -> Option<String> {
    let reason = reason.as_ref().map(KafkaString::as_str).filter(|reason| !reason.is_empty())?;
    Some(reason[..reason.floor_char_boundary(MAX_NOTE_BYTES)].to_owned())
}

/// Drops repetitions, with which a small request could ask for a reply of any size.
pub(super) fn keep_distinct<T>(items: &mut Vec<T>, name: impl Fn(&T) -> &KafkaString) {
    let mut seen = BTreeSet::new();
    items.retain(|item| seen.insert(owned(name(item))));
}
