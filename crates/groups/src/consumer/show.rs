//! How a consumer-protocol group looks to tools, to observers and to the retention of its offsets.

use klamm_events::{CommittedView, GroupState, GroupView, MemberView};
use klamm_metadata::Image;
use klamm_wire::TopicPartition;
use klamm_wire::consumer_protocol::PROTOCOL_TYPE;

use super::{ConsumerGroup, Progress};
use crate::removal::Reading;
use crate::{ConsumersDescription, DescribedConsumer, GroupId, Identity, Listing, Partitions, Settings};

impl ConsumerGroup {
    pub(super) fn state(&self) -> GroupState {
        if self.is_empty() {
            GroupState::Empty
        } else if self.epoch != self.target_epoch {
            GroupState::Assigning
        } else if self.members.values().all(|member| member.holding.has_reached(self.target_epoch)) {
            GroupState::Stable
        } else {
            GroupState::Reconciling
        }
    }

    pub fn reading(&self) -> Reading {
        if self.is_empty() { Reading::NothingSince(self.target_at) } else { Reading::Topics(self.topics()) }
    }

    pub fn describe(&self, settings: &Settings) -> ConsumersDescription {
        let members = self.members.iter().map(|(id, member)| DescribedConsumer {
            identity: Identity { member: id.clone(), instance: member.profile.instance.clone() },
            client: member.profile.client.clone(),
            rack: member.profile.rack.clone(),
            epoch: member.holding.epoch,
            topics: member.profile.topics.iter().cloned().collect(),
            pattern: member.profile.pattern.clone(),
            assigned: member.holding.all().copied().collect(),
            target: self.targets.get(id).map(|target| Partitions::clone(target)).unwrap_or_default(),
            is_classic: member.profile.classic.is_some(),
        });
        ConsumersDescription {
            state: self.state(),
            epoch: self.epoch,
            assignment_epoch: self.target_epoch,
            assignor: self.assignor(settings).name(),
            members: members.collect(),
        }
    }

    pub fn listing(&self, id: &GroupId) -> Listing {
        Listing { group: id.clone(), protocol_type: PROTOCOL_TYPE.into(), state: self.state().name(), kind: "consumer" }
    }

    pub fn view(&self, id: &GroupId, offsets: Vec<CommittedView>, settings: &Settings, image: &Image) -> GroupView {
        let named = |(id, index): &(_, i32)| Some(TopicPartition::new(image.topic_by_id(*id)?.name.clone(), *index));
        let members = self.members.iter().map(|(id, member)| MemberView {
            member: id.clone(),
            instance: member.profile.instance.clone(),
            client_id: member.profile.client.id.clone(),
            waiting: member.holding.progress == Progress::Awaiting,
            assigned: member.holding.assigned.keys().filter_map(named).collect(),
        });
        GroupView {
            group: id.clone(),
            state: self.state(),
            generation: self.epoch,
            protocol_type: PROTOCOL_TYPE.into(),
            protocol: Some(self.assignor(settings).name().into()),
            leader: None,
            members: members.collect(),
            offsets,
        }
    }
}
