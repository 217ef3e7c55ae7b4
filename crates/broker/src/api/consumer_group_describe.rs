//! ConsumerGroupDescribe, versions 0 and 1. Tools take GROUP_ID_NOT_FOUND as the cue to try DescribeGroups.
//!
//! Unlike Kafka: a group that a request repeats is answered once.

use klamm_groups::{ConsumersDescription, DescribeConsumers, DescribedConsumer, Refused};
use klamm_metadata::{Access, Image};
use klamm_rpc::Incoming;
use klamm_wire::messages::consumer_group_describe_response::{Assignment, DescribedGroup, Member, TopicPartitions};
use klamm_wire::messages::{ConsumerGroupDescribeRequest, ConsumerGroupDescribeResponse};
use klamm_wire::{ErrorCode, TopicId, text};

use super::group_fields::{ask_description, by_topic, keep_distinct, require_visible};
use super::{Caller, Handled, operations, reply_later};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let mut request: ConsumerGroupDescribeRequest = incoming.decode()?;
    keep_distinct(&mut request.group_ids, |group| group);
    let (broker, access) = (caller.broker.clone(), caller.access());
    reply_later(&incoming, async move {
        let mut groups = Vec::new();
        for group_id in request.group_ids {
            let outcome =
                ask_description((&broker, &access), "consumer", &group_id, |group| DescribeConsumers { group }).await;
            let failed = |code: ErrorCode| DescribedGroup { error_code: code.into(), ..Default::default() };
            let group = match outcome.map(|found| visible(described(found?, &broker.snapshot().image), &access)) {
                Ok(Ok(group)) => group,
                Ok(Err(it)) => DescribedGroup { error_message: Some(text(&it.reason)), ..failed(it.code) },
                Err(code) => failed(code),
            };
            let is_asked = request.include_authorized_operations && group.error_code == 0;
            let authorized_operations = operations::on_group(is_asked, &access, group_id.as_str());
            groups.push(DescribedGroup { group_id, authorized_operations, ..group });
        }
        ConsumerGroupDescribeResponse { groups, ..Default::default() }
    })
}

fn visible(group: DescribedGroup, access: &Access) -> Result<DescribedGroup, Refused> {
    let assignments = group.members.iter().flat_map(|member| [&member.assignment, &member.target_assignment]);
    require_visible(access, assignments.flat_map(|it| &it.topic_partitions).map(|topic| topic.topic_name.as_str()))?;
    Ok(group)
}

fn described(description: ConsumersDescription, image: &Image) -> DescribedGroup {
    let topic = |(id, partitions): (TopicId, _)| {
        let topic_name = (&image.topic_by_id(id)?.name).into();
        Some(TopicPartitions { topic_id: id.into(), topic_name, partitions, ..Default::default() })
    };
    let assignment = |partitions| Assignment {
        topic_partitions: by_topic(partitions).into_iter().filter_map(topic).collect(),
        ..Default::default()
    };
    let member = |member: DescribedConsumer| Member {
        member_id: text(&member.identity.member),
        instance_id: member.identity.instance.as_deref().map(text),
        rack_id: member.rack.as_deref().map(text),
        member_epoch: member.epoch,
        client_id: text(&member.client.id),
        client_host: text(&member.client.host),
        subscribed_topic_names: member.topics.iter().map(Into::into).collect(),
        subscribed_topic_regex: Some(text(&member.pattern)),
        assignment: assignment(member.assigned),
        target_assignment: assignment(member.target),
        member_type: (!member.is_classic).into(),
        ..Default::default()
    };
    DescribedGroup {
        group_state: text(description.state.name()),
        group_epoch: description.epoch,
        assignment_epoch: description.assignment_epoch,
        assignor_name: text(description.assignor),
        members: description.members.into_iter().map(member).collect(),
        ..Default::default()
    }
}
