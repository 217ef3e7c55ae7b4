//! How a classic group looks to tools and to observers.

use bytes::Bytes;
use klamm_events::{CommittedView, GroupState, GroupView, MemberView};
use klamm_wire::{TopicName, TopicPartition};

use super::{ClassicGroup, Phase};
use crate::records::Reader;
use crate::shard::UnreadableRecord;
use crate::{DescribedMember, Description, GroupId, Listing};

impl ClassicGroup {
    fn state(&self) -> GroupState {
        match self.phase {
            Phase::Empty => GroupState::Empty,
            Phase::Gathering { .. } | Phase::Preparing => GroupState::PreparingRebalance,
            Phase::Completing => GroupState::CompletingRebalance,
            Phase::Stable | Phase::Oversized => GroupState::Stable,
        }
    }

    pub fn describe(&self) -> Description {
        let state = self.state();
        let protocol = self.protocol.clone().filter(|_| state == GroupState::Stable);
        let members = self.roster.iter().map(|member| {
            let (metadata, assignment) = match &protocol {
                Some(protocol) => (member.metadata(protocol), member.assignment.clone()),
                None => (Bytes::new(), Bytes::new()),
            };
            DescribedMember { identity: member.identity.clone(), client: member.client.clone(), metadata, assignment }
        });
        let members = members.collect();
        Description {
            state,
            protocol_type: self.protocol_type.clone(),
            protocol: protocol.unwrap_or_default(),
            members,
        }
    }

    pub fn listing(&self, id: &GroupId) -> Listing {
        let protocol_type = self.protocol_type.clone();
        Listing { group: id.clone(), protocol_type, state: self.state().name(), kind: "classic" }
    }

    pub fn view(&self, id: &GroupId, offsets: Vec<CommittedView>) -> GroupView {
        let members = self.roster.iter().map(|member| MemberView {
            member: member.identity.member.clone(),
            instance: member.identity.instance.clone(),
            client_id: member.client.id.clone(),
            waiting: member.parked.is_some(),
            assigned: match &*self.protocol_type {
                "consumer" => assigned_partitions(&member.assignment).unwrap_or_default(),
                _ => Vec::new(),
            },
        });
        GroupView {
            group: id.clone(),
            state: self.state(),
            generation: self.generation,
            protocol_type: self.protocol_type.clone(),
            protocol: self.protocol.clone(),
            leader: self.leader.clone(),
            members: members.collect(),
            offsets,
        }
    }
}

/// Every version of a consumer's assignment starts with the same fields.
fn assigned_partitions(assignment: &[u8]) -> Result<Vec<TopicPartition>, UnreadableRecord> {
    let mut reader = Reader::new(assignment);
    let _version = reader.i16()?;
    let mut partitions = Vec::new();
    for _ in 0..reader.length()? {
        let topic = TopicName::from(reader.string()?);
        for _ in 0..reader.length()? {
            partitions.push(TopicPartition::new(topic.clone(), reader.i32()?));
        }
    }
    Ok(partitions)
}
