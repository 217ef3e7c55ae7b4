//! Keeping the group's epoch in step with its topics, and the target assignment in step with the epoch.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use klamm_events::{GroupEvent, RebalanceReason};
use klamm_metadata::Image;
use klamm_wire::{TopicId, TopicName};
use xxhash_rust::xxh3::xxh3_64;

use super::{ConsumerGroup, Draft, FIRST_EPOCH, Profile};
use crate::assignor::{Assignor, Subscriber};
use crate::records::ConsumerRecord;
use crate::{Identity, MemberId, Partitions, Settings};

impl ConsumerGroup {
    /// The names that some member subscribes to, whether or not they exist.
    pub(super) fn topics(&self) -> BTreeSet<TopicName> {
        self.topic_readers.keys().chain(self.matches.values().flat_map(|matches| &matches.topics)).cloned().collect()
    }

    pub(super) fn topics_of(&self, profile: &Profile, image: &Image) -> BTreeSet<TopicId> {
        let matched = self.matches.get(&profile.pattern).into_iter().flat_map(|matches| &matches.topics);
        profile.topics.iter().chain(matched).filter_map(|name| Some(image.topic(name)?.id)).collect()
    }

    pub(super) fn sizes(&self, image: &Image) -> BTreeMap<TopicId, i32> {
        self.topics().iter().filter_map(|name| image.topic(name)).map(|it| (it.id, it.partition_count())).collect()
    }

    /// The one that most members ask for. The order of the settings breaks a tie.
    pub(super) fn assignor(&self, settings: &Settings) -> Assignor {
        let votes = |assignor: &&Assignor| {
            self.members.values().filter(|it| it.profile.assignor.as_deref() == Some(assignor.name())).count()
        };
        settings.consumer.assignors.iter().rev().max_by_key(votes).copied().unwrap_or(Assignor::Uniform)
    }

    fn assign(&self, assignor: Assignor, image: &Image) -> Vec<(MemberId, Partitions)> {
        // Members mostly subscribe alike, so each subscription is looked up once.
        let mut subscriptions = BTreeMap::new();
        let mut members = Vec::new();
        for (id, member) in &self.members {
            let profile = &member.profile;
            let topics = (subscriptions.entry((&profile.topics, &profile.pattern)))
                .or_insert_with(|| Arc::new(self.topics_of(profile, image)));
            let identity = Identity { member: id.clone(), instance: profile.instance.clone() };
            members.push((identity, Arc::clone(topics), self.targets.get(id).cloned().unwrap_or_default()));
        }
        let subscribers: Vec<_> =
            members.iter().map(|(identity, topics, had)| Subscriber { identity, topics, had }).collect();
        self.members.keys().cloned().zip(assignor.assign(&subscribers, &self.sizes(image))).collect()
    }
}

pub(crate) fn hash(sizes: &BTreeMap<TopicId, i32>) -> i64 {
    let each = |(id, size): (&TopicId, &i32)| xxh3_64(&[&id.0.to_be_bytes()[..], &size.to_be_bytes()].concat());
    sizes.iter().map(each).fold(0, u64::wrapping_add) as i64
}

impl Draft<'_, '_> {
    /// Raises the group's epoch if there is a reason, or if its topics have changed.
    pub(super) fn review(&mut self, reason: Option<RebalanceReason>) {
        let offset = Some(self.turn.image.offset());
        if std::mem::replace(&mut self.group.metadata_seen, offset) == offset && reason.is_none() {
            return;
        }
        let is_rematched = self.match_patterns();
        let topics_hash = hash(&self.group.sizes(self.turn.image));
        let has_changed = is_rematched || topics_hash != self.group.topics_hash;
        let Some(reason) = reason.or(has_changed.then_some(RebalanceReason::TopicsChanged)) else { return };
        let epoch = self.group.epoch.checked_add(1).unwrap_or(FIRST_EPOCH);
        self.record(ConsumerRecord::Epoch(Some((epoch, topics_hash))));
        if !self.group.is_empty() {
            self.report(|group| GroupEvent::RebalanceBegan { group, reason });
        }
    }

    /// Makes a new target if the last is out of date. Members that come in a rush share one (KIP-1263).
    pub(super) fn retarget(&mut self) {
        let (epoch, now) = (self.group.epoch, self.turn.calendar);
        if self.group.target_epoch == epoch {
            return;
        }
        if !self.group.targets.is_empty() && self.turn.is_within(self.turn.assignment_interval(), self.group.target_at)
        {
            return;
        }
        let assignor = self.group.assignor(self.turn.settings);
        for (id, share) in self.group.assign(assignor, self.turn.image) {
            if self.group.targets.get(&id).is_none_or(|before| **before != share) {
                self.record(ConsumerRecord::Target(id, Some(Arc::new(share))));
            }
        }
        self.record(ConsumerRecord::TargetEpoch(Some((epoch, now))));
        let members = self.group.count();
        self.report(|group| GroupEvent::TargetAssigned { group, epoch, assignor: assignor.name(), members });
    }
}
