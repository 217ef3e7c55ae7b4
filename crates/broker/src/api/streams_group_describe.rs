//! StreamsGroupDescribe, version 0 (KIP-1071).
//!
//! Unlike Kafka: a group that a request repeats is answered once.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_groups::{
    DescribeStreams, DescribedStreamsMember, InternalTopic, Role, StreamsDescription, Tasks, by_subtopology,
};
use klamm_rpc::Incoming;
use klamm_wire::messages::streams_group_describe_response::{
    Assignment, DescribedGroup, Endpoint, KeyValue, Member, Subtopology, TaskIds, TopicInfo, Topology,
};
use klamm_wire::messages::{StreamsGroupDescribeRequest, StreamsGroupDescribeResponse};
use klamm_wire::{ErrorCode, text};

use super::group_fields::{ask_description, keep_distinct, require_visible, topics_of};
use super::{Caller, Handled, operations, reply_later};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let mut request: StreamsGroupDescribeRequest = incoming.decode()?;
    keep_distinct(&mut request.group_ids, |group| group);
    let (broker, access) = (caller.broker.clone(), caller.access());
    reply_later(&incoming, async move {
        let mut groups = Vec::new();
        for group_id in request.group_ids {
            let outcome =
                ask_description((&broker, &access), "streams", &group_id, |group| DescribeStreams { group }).await;
            let failed = |code: ErrorCode| DescribedGroup { error_code: code.into(), ..Default::default() };
            let visible =
                |it: StreamsDescription| require_visible(&access, topics_of(&it.topology)).map(|()| described(&it));
            let group = match outcome.map(|found| visible(found?)) {
                Ok(Ok(group)) => group,
                Ok(Err(it)) => DescribedGroup { error_message: Some(text(&it.reason)), ..failed(it.code) },
                Err(code) => failed(code),
            };
            let is_asked = request.include_authorized_operations && group.error_code == 0;
            let authorized_operations = operations::on_group(is_asked, &access, group_id.as_str());
            groups.push(DescribedGroup { group_id, authorized_operations, ..group });
        }
        StreamsGroupDescribeResponse { groups, ..Default::default() }
    })
}

fn described(description: &StreamsDescription) -> DescribedGroup {
    let topic = |topic: &InternalTopic| TopicInfo {
        name: (&topic.name).into(),
        partitions: topic.partitions,
        replication_factor: topic.replication_factor,
        topic_configs: pairs(&topic.configs),
        ..Default::default()
    };
    let subtopologies = description.topology.subtopologies.iter().map(|subtopology| Subtopology {
        subtopology_id: text(&subtopology.id),
        source_topics: subtopology.sources.iter().map(Into::into).collect(),
        repartition_sink_topics: subtopology.repartition_sinks.iter().map(Into::into).collect(),
        state_changelog_topics: subtopology.changelogs.iter().map(topic).collect(),
        repartition_source_topics: subtopology.repartition_sources.iter().map(topic).collect(),
        ..Default::default()
    });
    let (epoch, subtopologies) = (description.topology.epoch, Some(subtopologies.collect()));
    DescribedGroup {
        group_state: text(description.state.name()),
        group_epoch: description.epoch,
        assignment_epoch: description.assignment_epoch,
        topology: Some(Box::new(Topology { epoch, subtopologies, ..Default::default() })),
        members: description.members.iter().map(member).collect(),
        ..Default::default()
    }
}

fn member(DescribedStreamsMember { member, epoch, profile, assigned, target }: &DescribedStreamsMember) -> Member {
    let endpoint = |it: &klamm_groups::Endpoint| Endpoint { host: text(&it.host), port: it.port, ..Default::default() };
    Member {
        member_id: text(member),
        member_epoch: *epoch,
        rack_id: profile.rack.as_deref().map(text),
        client_id: text(&profile.client.id),
        client_host: text(&profile.client.host),
        topology_epoch: profile.topology_epoch,
        process_id: text(&profile.process),
        user_endpoint: profile.endpoint.as_ref().map(endpoint).map(Box::new),
        client_tags: pairs(&profile.tags),
        assignment: assignment(assigned),
        target_assignment: assignment(target),
        ..Default::default()
    }
}

fn assignment(tasks: &Tasks) -> Assignment {
    let list =
        |(id, partitions): (&Arc<str>, _)| TaskIds { subtopology_id: text(id), partitions, ..Default::default() };
    let lists = |role| by_subtopology(tasks, role).into_iter().map(list).collect();
    Assignment { active_tasks: lists(Role::Active), standby_tasks: lists(Role::Standby), ..Default::default() }
}

fn pairs(pairs: &BTreeMap<Arc<str>, Arc<str>>) -> Vec<KeyValue> {
    pairs.iter().map(|(key, value)| KeyValue { key: text(key), value: text(value), ..Default::default() }).collect()
}
