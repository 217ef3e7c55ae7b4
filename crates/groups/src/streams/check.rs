//! Refusing the heartbeats and topologies that no group could accept.

use std::sync::Arc;

use klamm_wire::{ErrorCode, topics};

use super::layout::repartition_sizes;
use crate::{
    JOIN_EPOCH, LEAVE_EPOCH, MAX_STRING_BYTES, MAX_SUBTOPOLOGIES, MAX_TOPOLOGY_TOPICS, Refused, StreamsHeartbeat,
    Subtopology, Topology,
};

/// Also puts the subtopologies in order.
pub(crate) fn check(request: &mut StreamsHeartbeat) -> Result<(), Refused> {
    let is_blank = |text: &Arc<str>| text.trim().is_empty();
    let joins = request.epoch == JOIN_EPOCH;
    let subtopologies = || request.topology.iter().flat_map(|topology| &topology.subtopologies);
    let configs = subtopologies().flat_map(Subtopology::internal_topics).flat_map(|topic| &topic.configs);
    let is_overlong = ([&request.member, &request.client.id, &request.client.host].into_iter())
        .chain([&request.rack, &request.process].into_iter().flatten())
        .chain(request.endpoint.iter().map(|endpoint| &endpoint.host))
        .chain(subtopologies().map(|subtopology| &subtopology.id))
        .chain(request.tags.iter().flatten().chain(configs).flat_map(|(key, value)| [key, value]))
        .any(|text| text.len() > MAX_STRING_BYTES);
    let faults = [
        (is_blank(&request.member), "The member id is empty."),
        (is_blank(&request.group), "The group id is empty."),
        (request.rack.as_ref().is_some_and(is_blank), "The rack id is empty."),
        (request.epoch < LEAVE_EPOCH, "The member epoch is below -1."),
        (joins && request.rebalance_timeout.is_none(), "A member that joins must give its rebalance timeout."),
        (joins && request.owned.as_ref().is_none_or(|it| !it.is_empty()), "A member that joins must list no tasks."),
        (joins != request.topology.is_some(), "A member sends its topology when it joins, and only then."),
        (is_overlong, "An id, a tag or a setting is longer than 32767 bytes."),
    ];
    if let Some((_, reason)) = faults.into_iter().find(|(is_at_fault, _)| *is_at_fault) {
        return Err(Refused::new(ErrorCode::InvalidRequest, reason));
    }
    let Some(topology) = &mut request.topology else { return Ok(()) };
    topology.subtopologies.sort_by(|one, other| one.id.cmp(&other.id));
    check_topology(topology).map_err(|reason| Refused::new(ErrorCode::StreamsInvalidTopology, reason))
}

fn check_topology(topology: &Topology) -> Result<(), String> {
    let all = &topology.subtopologies;
    let copartitions = all.iter().flat_map(|it| &it.copartitions);
    let mentions = all.iter().flat_map(Subtopology::topics).count()
        + copartitions.map(|it| (it.sources.len() + it.repartition_sources.len()).max(1)).sum::<usize>();
    if topology.epoch < 0 {
        return Err("The topology's epoch is negative.".to_owned());
    } else if all.len() > MAX_SUBTOPOLOGIES {
        return Err(format!("A topology may have at most {MAX_SUBTOPOLOGIES} subtopologies."));
    } else if mentions > MAX_TOPOLOGY_TOPICS {
        return Err(format!("A topology may name topics at most {MAX_TOPOLOGY_TOPICS} times."));
    } else if let Some(pair) = all.windows(2).find(|pair| pair[0].id == pair[1].id) {
        return Err(format!("Two subtopologies have the id {:.255}.", pair[0].id));
    }
    all.iter().try_for_each(|it| check_subtopology(it).map_err(|why| format!("Subtopology {:.255} {why}.", it.id)))?;
    // Whether a size can be worked out does not depend on the sizes of the source topics.
    match repartition_sizes(topology, |_| 1).into_iter().find(|(_, size)| *size == 0) {
        Some((topic, _)) => Err(format!("No records can reach repartition topic {topic}, so its size is unknown.")),
        None => Ok(()),
    }
}

fn check_subtopology(subtopology: &Subtopology) -> Result<(), String> {
    let Subtopology { sources, changelogs, repartition_sources, copartitions, .. } = subtopology;
    let lie_within =
        |indexes: &[i16], length| indexes.iter().all(|&it| usize::try_from(it).is_ok_and(|it| it < length));
    if let Some(name) = subtopology.topics().find(|name| topics::validate_name(name).is_err()) {
        Err(format!("uses {:.255}, which is no valid name for a topic", name.as_str()))
    } else if let Some(name) = subtopology.topics().find(|name| topics::is_internal(name)) {
        Err(format!("uses {name}, which is the cluster's own topic"))
    } else if subtopology.inputs().next().is_none() {
        Err("reads no topic".to_owned())
    } else if let Some(topic) = changelogs.iter().find(|topic| topic.partitions != 0) {
        Err(format!("gives changelog {} a partition count, which only its tasks decide", topic.name))
    } else if let Some(topic) = repartition_sources.iter().find(|topic| topic.partitions < 0) {
        Err(format!("gives {} a negative partition count", topic.name))
    } else if !copartitions.iter().all(|it| {
        lie_within(&it.sources, sources.len()) && lie_within(&it.repartition_sources, repartition_sources.len())
    }) {
        Err("co-partitions a topic that it does not list".to_owned())
    } else {
        Ok(())
    }
}
