//! Committed offsets, and which clients speak for a group.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use klamm_wire::messages::{
    ConsumerGroupHeartbeatRequest, JoinGroupRequest, OffsetCommitRequest, OffsetCommitResponse, OffsetFetchRequest,
    OffsetFetchResponse, StreamsGroupHeartbeatRequest, TxnOffsetCommitRequest, TxnOffsetCommitResponse,
};
use klamm_wire::{ApiKey, KafkaString, Message, NodeId, Offset, ProducerEpoch, ProducerId, TopicName, TopicPartition};

use super::{Awaited, Talk, topic_key};
use crate::audit::ledger::{Commit, Ledger, Lookup};
use crate::audit::memory::member_bytes;
use crate::audit::print::Session;

/// What the partitions of one commit have in common.
struct Committer<'a> {
    group: &'a KafkaString,
    member: &'a KafkaString,
    generation: i32,
    transaction: Option<(&'a KafkaString, Session)>,
}

impl Talk {
    pub fn on_group_request(
        &self,
        api: ApiKey,
        mut body: Bytes,
        version: i16,
        at: Duration,
        ledger: &mut Ledger,
    ) -> Option<Awaited> {
        let body = &mut body;
        match api {
            ApiKey::OffsetCommit => {
                let request = OffsetCommitRequest::decode(body, version).ok()?;
                let offsets = request.topics.iter().flat_map(|topic| {
                    let name = ledger.chronicle.name(&topic_key(&topic.name, topic.topic_id));
                    topic.partitions.iter().map(move |it| (name.clone(), it.partition_index, it.committed_offset))
                });
                let (group, member) = (&request.group_id, &request.member_id);
                let generation = request.generation_id_or_member_epoch;
                let committer = Committer { group, member, generation, transaction: None };
                Some(self.on_commit(&committer, offsets.collect(), at, ledger))
            }
            ApiKey::TxnOffsetCommit => {
                let request = TxnOffsetCommitRequest::decode(body, version).ok()?;
                let offsets = request.topics.iter().flat_map(|topic| {
                    topic.partitions.iter().map(|it| ((&topic.name).into(), it.partition_index, it.committed_offset))
                });
                let session = (ProducerId(request.producer_id), ProducerEpoch(request.producer_epoch));
                let (group, member, generation) = (&request.group_id, &request.member_id, request.generation_id);
                let transaction = Some((&request.transactional_id, session));
                Some(self.on_commit(
                    &Committer { group, member, generation, transaction },
                    offsets.collect(),
                    at,
                    ledger,
                ))
            }
            ApiKey::OffsetFetch => {
                // A consumer that is assigned its partitions by hand joins nothing, and shows its group only here.
                let request = OffsetFetchRequest::decode(body, version).ok()?;
                let group = match &request.groups[..] {
                    [only] => &only.group_id,
                    _ => &request.group_id,
                };
                let group = self.speak_for(group, at, ledger);
                Some(Awaited::Offsets { group, is_stable: request.require_stable })
            }
            ApiKey::JoinGroup => {
                self.speak_for(&JoinGroupRequest::decode(body, version).ok()?.group_id, at, ledger);
                None
            }
            ApiKey::StreamsGroupHeartbeat => {
                self.speak_for(&StreamsGroupHeartbeatRequest::decode(body, version).ok()?.group_id, at, ledger);
                None
            }
            ApiKey::ConsumerGroupHeartbeat => {
                self.speak_for(&ConsumerGroupHeartbeatRequest::decode(body, version).ok()?.group_id, at, ledger);
                None
            }
            _ => None,
        }
    }

    fn speak_for(&self, group: &KafkaString, at: Duration, ledger: &mut Ledger) -> Arc<str> {
        let group: Arc<str> = group.as_str().into();
        if !self.is_simulated
            && !self.is_mirror
            && !group.is_empty()
            && ledger.members.entry(Arc::clone(&group)).or_default().insert(self.client.key, at).is_none()
        {
            ledger.memory.other_bytes += member_bytes(&group);
        }
        group
    }

    fn on_commit(
        &self,
        committer: &Committer<'_>,
        offsets: Vec<(TopicName, i32, i64)>,
        at: Duration,
        ledger: &mut Ledger,
    ) -> Awaited {
        let first = ledger.commits.next_number();
        let group = self.speak_for(committer.group, at, ledger);
        let member: Arc<str> = committer.member.as_str().into();
        let transactional_id: Option<Arc<str>> = committer.transaction.map(|(id, _)| id.as_str().into());
        for (topic, index, offset) in offsets {
            ledger.commits.push(Commit {
                client: Arc::clone(&self.client),
                broker: self.broker,
                group: Arc::clone(&group),
                member: Arc::clone(&member),
                generation: committer.generation,
                partition: TopicPartition::new(topic, index),
                offset: Offset(offset),
                transactional_id: transactional_id.clone(),
                transaction: committer.transaction.map(|(_, session)| session),
                at,
                reply: None,
            });
        }
        Awaited::Commits(first..ledger.commits.next_number())
    }
}

pub(super) fn on_committed(
    api: ApiKey,
    mut body: Bytes,
    version: i16,
    commits: &Range<usize>,
    at: Duration,
    ledger: &mut Ledger,
) -> Option<()> {
    let mut codes: BTreeMap<(TopicName, i32), i16> = BTreeMap::new();
    if api == ApiKey::OffsetCommit {
        for topic in &OffsetCommitResponse::decode(&mut body, version).ok()?.topics {
            let name = ledger.chronicle.name(&topic_key(&topic.name, topic.topic_id));
            codes.extend(topic.partitions.iter().map(|it| ((name.clone(), it.partition_index), it.error_code)));
        }
    } else {
        for topic in &TxnOffsetCommitResponse::decode(&mut body, version).ok()?.topics {
            codes.extend(topic.partitions.iter().map(|it| (((&topic.name).into(), it.partition_index), it.error_code)));
        }
    }
    for commit in ledger.commits.numbered(commits) {
        commit.reply = codes.get(&(commit.partition.topic.clone(), commit.partition.index)).map(|code| (at, *code));
    }
    Some(())
}

/// `during` runs from the request to the reply.
pub(super) fn on_offsets(
    mut body: Bytes,
    version: i16,
    (broker, group, is_stable): (NodeId, Arc<str>, bool),
    during: Range<Duration>,
    ledger: &mut Ledger,
) -> Option<()> {
    let reply = OffsetFetchResponse::decode(&mut body, version).ok()?;
    let mut found = |group: &Arc<str>, topic: &TopicName, index, offset| {
        ledger.lookups.push(Lookup {
            broker,
            group: Arc::clone(group),
            partition: TopicPartition::new(topic.clone(), index),
            offset: Offset(offset).known(),
            is_stable,
            at: during.start,
            answered_at: during.end,
        });
    };
    for topic in reply.topics.iter().filter(|_| reply.error_code == 0) {
        for answer in topic.partitions.iter().filter(|answer| answer.error_code == 0) {
            found(&group, &(&topic.name).into(), answer.partition_index, answer.committed_offset);
        }
    }
    for answered in reply.groups.iter().filter(|group| group.error_code == 0) {
        let group = answered.group_id.as_str().into();
        for topic in &answered.topics {
            let name = ledger.chronicle.name(&topic_key(&topic.name, topic.topic_id));
            for answer in topic.partitions.iter().filter(|answer| answer.error_code == 0) {
                found(&group, &name, answer.partition_index, answer.committed_offset);
            }
        }
    }
    Some(())
}
