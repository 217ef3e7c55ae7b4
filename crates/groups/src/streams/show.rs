//! How a streams group looks to its members' queries, to tools, to observers and to the retention of its offsets.

use std::collections::{BTreeMap, BTreeSet};

use klamm_events::{CommittedView, GroupState, GroupView, MemberView};
use klamm_metadata::Image;
use klamm_wire::TopicPartition;

use super::layout::size_in;
use super::{Layout, Member, StreamsGroup};
use crate::assignor::sticky;
use crate::holding::Progress;
use crate::removal::Reading;
use crate::{DescribedStreamsMember, Endpoint, GroupId, Listing, Role, StreamsDescription, Subtopology, Tasks};

const KIND: &str = "streams";

impl StreamsGroup {
    pub(super) fn state(&self) -> GroupState {
        if self.is_empty() {
            GroupState::Empty
        } else if self.basis.ready_topology.is_none() {
            GroupState::NotReady
        } else if self.epoch != self.target_epoch {
            GroupState::Assigning
        } else if self.members.values().all(|member| member.holding.has_reached(self.target_epoch)) {
            GroupState::Stable
        } else {
            GroupState::Reconciling
        }
    }

    /// Members only compare it for equality. As a hash, it means the same at the next coordinator.
    pub(super) fn endpoints_epoch(&self) -> i32 {
        let hash = if self.endpoints_hash == 0 { 0 } else { self.endpoints_hash ^ self.basis.topics_hash as u64 };
        (hash >> 33) as i32
    }

    pub(super) fn endpoints(&self, image: &Image) -> BTreeMap<Endpoint, BTreeSet<(TopicPartition, Role)>> {
        let mut endpoints = BTreeMap::<_, BTreeSet<_>>::new();
        for member in self.members.values() {
            if let Some(endpoint) = &member.profile.endpoint {
                endpoints.entry(endpoint.clone()).or_default().extend(self.partitions_of(member, image));
            }
        }
        endpoints
    }

    /// What a member's tasks read. A subtopology's smaller topics have nothing for its last tasks.
    fn partitions_of(&self, member: &Member, image: &Image) -> BTreeSet<(TopicPartition, Role)> {
        let mut partitions = BTreeSet::new();
        for ((id, index), role) in member.holding.assigned.keys() {
            let topics = self.topology.iter().filter_map(|it| it.find(id)).flat_map(Subtopology::inputs);
            let topics = topics.filter(|topic| *index < size_in(image, topic));
            partitions.extend(topics.map(|topic| (TopicPartition::new(topic.clone(), *index), *role)));
        }
        partitions
    }

    pub fn reading(&self) -> Reading {
        let topics = self.topology.iter().flat_map(|it| &it.subtopologies).flat_map(Subtopology::inputs);
        if self.is_empty() { Reading::NothingSince(self.target_at) } else { Reading::Topics(topics.cloned().collect()) }
    }

    pub fn describe(&self, image: &Image) -> StreamsDescription {
        let mut topology = self.topology.as_deref().cloned().unwrap_or_default();
        let Layout { sizes, .. } = Layout::of(&topology, image);
        for subtopology in &mut topology.subtopologies {
            for topic in subtopology.repartition_sources.iter_mut().chain(&mut subtopology.changelogs) {
                topic.partitions = sizes.get(&topic.name).copied().unwrap_or(topic.partitions);
            }
        }
        let members = self.members.iter().map(|(id, member)| DescribedStreamsMember {
            member: id.clone(),
            epoch: member.holding.epoch,
            profile: member.profile.clone(),
            assigned: member.holding.assigned.keys().cloned().collect(),
            target: self.targets.get(id).map(|target| Tasks::clone(target)).unwrap_or_default(),
        });
        let (state, members) = (self.state(), members.collect());
        StreamsDescription { state, epoch: self.epoch, assignment_epoch: self.target_epoch, topology, members }
    }

    pub fn listing(&self, id: &GroupId) -> Listing {
        Listing { group: id.clone(), protocol_type: KIND.into(), state: self.state().name(), kind: KIND }
    }

    pub fn view(&self, id: &GroupId, offsets: Vec<CommittedView>, image: &Image) -> GroupView {
        let if_active = |(partition, role)| (role == Role::Active).then_some(partition);
        let members = self.members.iter().map(|(id, member)| MemberView {
            member: id.clone(),
            instance: None,
            client_id: member.profile.client.id.clone(),
            waiting: member.holding.progress == Progress::Awaiting,
            assigned: self.partitions_of(member, image).into_iter().filter_map(if_active).collect(),
        });
        GroupView {
            group: id.clone(),
            state: self.state(),
            generation: self.epoch,
            protocol_type: KIND.into(),
            protocol: Some(sticky::NAME.into()),
            leader: None,
            members: members.collect(),
            offsets,
        }
    }
}
