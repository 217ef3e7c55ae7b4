//! OffsetDelete, version 0 (KIP-496). The offsets of a topic that the group's members read cannot be deleted.

use klamm_groups::DeleteOffsets;
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::offset_delete_request::OffsetDeleteRequestPartition;
use klamm_wire::messages::offset_delete_response::{OffsetDeleteResponsePartition, OffsetDeleteResponseTopic};
use klamm_wire::messages::{OffsetDeleteRequest, OffsetDeleteResponse};
use klamm_wire::{ErrorCode, TopicPartition};

use super::group_fields::{ask_membership, owned};
use super::{Caller, Handled, reply_later, reply_now};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: OffsetDeleteRequest = incoming.decode()?;
    let (snapshot, access) = (caller.broker.snapshot(), caller.access());
    if let Err(code) = access.group(Operation::Delete, request.group_id.as_str()) {
        return reply_now(&incoming, &OffsetDeleteResponse { error_code: code.into(), ..Default::default() });
    }
    let (mut response, mut known) = (OffsetDeleteResponse::default(), Vec::new());
    for wanted in request.topics {
        let refusal = access.topic(Operation::Read, wanted.name.as_str()).err();
        let topic = snapshot.image.topic(wanted.name.as_str()).filter(|_| refusal.is_none());
        let answer = |OffsetDeleteRequestPartition { partition_index, .. }| {
            let topic = topic.filter(|topic| topic.partition(partition_index).is_some());
            known.extend(topic.map(|topic| TopicPartition::new(topic.name.clone(), partition_index)));
            let error_code =
                topic.map_or(refusal.unwrap_or(ErrorCode::UnknownTopicOrPartition), |_| ErrorCode::None).into();
            OffsetDeleteResponsePartition { partition_index, error_code, ..Default::default() }
        };
        let partitions = wanted.partitions.into_iter().map(answer).collect();
        response.topics.push(OffsetDeleteResponseTopic { name: wanted.name, partitions, ..Default::default() });
    }

    let (broker, delete) =
        (caller.broker.clone(), DeleteOffsets { group: owned(&request.group_id), partitions: known });
    reply_later(&incoming, async move {
        let codes = match ask_membership(&broker, delete.group.clone(), delete).await {
            Ok(codes) => codes,
            Err(code) => return OffsetDeleteResponse { error_code: code.into(), ..Default::default() },
        };
        let partitions = response.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
        for (partition, code) in partitions.filter(|partition| partition.error_code == 0).zip(codes) {
            partition.error_code = code.into();
        }
        response
    })
}
