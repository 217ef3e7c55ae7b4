//! How a classic group looks to tools, to observers and to the rest of its group.

use std::collections::BTreeSet;

use bytes::Bytes;
use klamm_events::{CommittedView, GroupState, GroupView, MemberView};
use klamm_shard::UnreadableRecord;
use klamm_shard::fields::Reader;
use klamm_wire::consumer_protocol::PROTOCOL_TYPE;
use klamm_wire::{TopicName, TopicPartition};

use super::{ClassicGroup, Member, Phase};
use crate::removal::Reading;
use crate::{DescribedMember, Description, GroupId, Listing};

impl ClassicGroup {
    fn state(&self) -> GroupState {
        match self.phase {
            Phase::Empty => GroupState::Empty,
            Phase::Gathering { .. } | Phase::Preparing => GroupState::PreparingRebalance,
            Phase::Completing => GroupState::CompletingRebalance,
            Phase::Stable | Phase::Overdue => GroupState::Stable,
        }
    }

    pub fn is_rebalancing(&self) -> bool {
        !matches!(self.state(), GroupState::Empty | GroupState::Stable)
    }

    pub fn is_of_consumers(&self) -> bool {
        *self.protocol_type == *PROTOCOL_TYPE
    }

    pub fn generation(&self) -> i32 {
        self.generation
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.roster.iter()
    }

    pub fn reading(&self) -> Reading {
        if self.phase == Phase::Empty {
            return Reading::NothingSince(self.changed_at);
        } else if !self.is_of_consumers() {
            return Reading::Opaque;
        }
        let Some(protocol) = &self.protocol else { return Reading::AnyTopic };
        let mut topics = BTreeSet::new();
        let read = self.members().try_for_each(|member| add_subscribed(&member.metadata(protocol), &mut topics));
        read.map_or(Reading::AnyTopic, |()| Reading::Topics(topics))
    }

    pub fn describe(&self) -> Description {
        let state = self.state();
        let protocol = self.protocol.clone().filter(|_| state == GroupState::Stable);
        let members = self.roster.iter().map(|member| {
            let metadata = protocol.as_ref().map_or_else(Bytes::new, |protocol| member.metadata(protocol));
            let assignment = member.assignment.clone();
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
                PROTOCOL_TYPE => assigned_partitions(&member.assignment).unwrap_or_default(),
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

/// Every version of a consumer's subscription starts with its topics.
fn add_subscribed(subscription: &[u8], topics: &mut BTreeSet<TopicName>) -> Result<(), UnreadableRecord> {
    let mut reader = Reader::new(subscription);
    let _version = reader.i16()?;
    for _ in 0..reader.length()? {
        topics.insert(reader.string()?.into());
    }
    Ok(())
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
