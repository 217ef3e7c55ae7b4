//! A classic group's members as those of a consumer-protocol group, and the other way round.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, Bytes};
use klamm_metadata::Image;
use klamm_wire::consumer_protocol::{self, LATEST_VERSION, PROTOCOL_TYPE};
use klamm_wire::messages::{ConsumerProtocolAssignment, ConsumerProtocolSubscription, consumer_protocol_assignment};
use klamm_wire::{ErrorCode, KafkaString, Timestamp, TopicId, TopicName};

use super::target::hash;
use super::{ClassicProfile, ConsumerGroup, Draft, FIRST_EPOCH, Held, Holding, Profile, Progress};
use crate::classic::ClassicGroup;
use crate::records::{ConsumerRecord, GroupRecord, MemberRecord};
use crate::turn::Turn;
use crate::{Client, Identity, Partitions, Protocol, Refused, Settings};

impl<'t, 'a> Draft<'t, 'a> {
    /// Begins with the records that put a consumer-protocol group in the place of `classic`.
    pub fn upgrading(classic: &ClassicGroup, turn: &'t mut Turn<'a>) -> Result<Self, Refused> {
        let mut draft = Self::converting("consumer", vec![GroupRecord::tombstone(&turn.group)], turn);
        if classic.members().next().is_some() {
            draft.adopt(classic).map_err(|why| {
                let reason =
                    format!("Cannot upgrade classic group {:.255} while it has members: {why}.", draft.turn.group);
                Refused::new(ErrorCode::GroupIdNotFound, reason)
            })?;
        }
        Ok(draft)
    }

    fn adopt(&mut self, classic: &ClassicGroup) -> Result<(), &'static str> {
        let (settings, image) = (&self.turn.settings.consumer, self.turn.image);
        if !settings.migration.upgrade {
            return Err("group.consumer.migration.policy does not allow it");
        } else if !classic.is_of_consumers() {
            return Err("they are not consumers");
        } else if classic.members().count() > settings.member_limit() as usize {
            return Err("they are more than group.consumer.max.size");
        }
        let (epoch, mut claims) = (classic.generation(), Vec::new());
        for member in classic.members() {
            let (id, client) = (&member.identity.member, member.client.clone());
            let classic =
                ClassicProfile { session_timeout: member.session_timeout, protocols: member.protocols.clone() };
            let (profile, owned) =
                profile_of(classic, client, member.rebalance_timeout, image).ok_or("a subscription cannot be read")?;
            let assigned = self.unowned(decode_assignment(&member.assignment, image)?, epoch);
            let profile = Profile { instance: member.identity.instance.clone(), ..profile };
            self.record(ConsumerRecord::Profile(id.clone(), Some(Arc::new(profile))));
            self.record(ConsumerRecord::Target(id.clone(), Some(Arc::new(assigned.keys().copied().collect()))));
            let holding = Holding { epoch, previous_epoch: epoch, assigned, ..Holding::default() };
            self.record(ConsumerRecord::Holding(id.clone(), Some(Arc::new(holding))));
            self.group.heard_from(id, self.turn);
            claims.push((id, owned));
        }
        // Between the two rounds of a cooperative rebalance, a member still holds what the assignment gives to nobody.
        for (id, owned) in claims {
            let revoking = self.unowned(owned, epoch);
            if !revoking.is_empty() {
                let before = Holding::clone(&self.group.members[id].holding);
                let holding = Holding { progress: Progress::Revoking, revoking, ..before };
                self.record(ConsumerRecord::Holding(id.clone(), Some(Arc::new(holding))));
            }
        }
        // The assignment of an unfinished rebalance must not be taken for an up-to-date target.
        let is_unfinished =
            classic.is_rebalancing() || self.group.members.values().any(|it| !it.holding.revoking.is_empty());
        let target_epoch = epoch.clamp(FIRST_EPOCH, i32::MAX - 1);
        let group_epoch = target_epoch + i32::from(is_unfinished);
        self.record(ConsumerRecord::Epoch(Some((group_epoch, hash(&self.group.sizes(image))))));
        self.record(ConsumerRecord::TargetEpoch(Some((target_epoch, Timestamp(0)))));
        Ok(())
    }

    fn unowned(&self, partitions: Partitions, epoch: i32) -> Held {
        partitions.into_iter().filter(|it| !self.group.owners.contains_key(it)).map(|it| (it, epoch)).collect()
    }
}

impl ConsumerGroup {
    pub fn can_downgrade(&self, settings: &Settings) -> bool {
        settings.consumer.migration.downgrade
            && self.classic_members == self.count()
            && (1..=settings.member_limit()).contains(&self.count())
    }

    fn offers(&self) -> impl Iterator<Item = &[Protocol]> {
        self.members.values().filter_map(|member| Some(&*member.profile.classic.as_ref()?.protocols))
    }

    /// Whether every classic member offers this protocol.
    pub(super) fn all_offer(&self, name: &str) -> bool {
        self.offers().all(|offer| offer.iter().any(|protocol| *protocol.name == *name))
    }

    /// It has no leader, so whoever loads it begins a rebalance.
    pub fn as_classic(&self, turn: &Turn<'_>) -> GroupRecord {
        let shared = self.offers().next().unwrap_or_default().iter().find(|protocol| self.all_offer(&protocol.name));
        let members = self.members.iter().filter_map(|(id, member)| {
            let classic = member.profile.classic.as_ref()?;
            let protocol = classic.protocols.iter().find(|it| shared.is_some_and(|shared| shared.name == it.name))?;
            Some(MemberRecord {
                identity: Identity { member: id.clone(), instance: member.profile.instance.clone() },
                client: member.profile.client.clone(),
                rebalance_timeout: member.profile.rebalance_timeout,
                session_timeout: classic.session_timeout,
                subscription: protocol.metadata.clone(),
                assignment: encode_assignment(member.holding.assigned.keys(), protocol, turn.image),
            })
        });
        GroupRecord {
            protocol_type: PROTOCOL_TYPE.into(),
            // What most members have, so that they can commit before they rejoin.
            generation: self.members.values().map(|member| member.holding.epoch).fold(FIRST_EPOCH, i32::max),
            protocol: shared.map(|protocol| protocol.name.clone()),
            leader: None,
            changed_at: turn.calendar,
            members: members.collect(),
        }
    }
}

/// A classic member's profile, without its instance id, and what it says that it holds.
pub(super) fn profile_of(
    classic: ClassicProfile,
    client: Client,
    rebalance_timeout: Duration,
    image: &Image,
) -> Option<(Profile, Partitions)> {
    let subscription: ConsumerProtocolSubscription =
        consumer_protocol::decode(classic.protocols.first()?.metadata.clone()).ok()?;
    let owned = by_id(subscription.owned_partitions.iter().map(|it| (&it.topic, &it.partitions)), image);
    let profile = Profile {
        rack: subscription.rack_id.map(|rack| rack.as_str().into()),
        client,
        topics: Arc::new(subscription.topics.iter().map(TopicName::from).collect()),
        rebalance_timeout,
        classic: Some(classic),
        ..Profile::default()
    };
    Some((profile, owned))
}

fn by_id<'a>(topics: impl Iterator<Item = (&'a KafkaString, &'a Vec<i32>)>, image: &Image) -> Partitions {
    let known = topics.filter_map(|(name, indexes)| Some((image.topic(name.as_str())?.id, indexes)));
    known.flat_map(|(id, indexes)| indexes.iter().map(move |index| (id, *index))).collect()
}

fn decode_assignment(bytes: &Bytes, image: &Image) -> Result<Partitions, &'static str> {
    if bytes.is_empty() {
        return Ok(Partitions::new());
    }
    let assignment: ConsumerProtocolAssignment =
        consumer_protocol::decode(bytes.clone()).map_err(|_| "an assignment cannot be read")?;
    if assignment.user_data.is_some_and(|data| !data.is_empty()) {
        return Err("their assignor passes data of its own");
    }
    Ok(by_id(assignment.assigned_partitions.iter().map(|it| (&it.topic, &it.partitions)), image))
}

/// In the version of the member's subscription, which it is sure to read.
pub(super) fn encode_assignment<'a>(
    partitions: impl Iterator<Item = &'a (TopicId, i32)>,
    protocol: &Protocol,
    image: &Image,
) -> Bytes {
    let mut topics = BTreeMap::<&TopicName, Vec<i32>>::new();
    for (topic, index) in partitions.filter_map(|(id, index)| Some((image.topic_by_id(*id)?, index))) {
        topics.entry(&topic.name).or_default().push(*index);
    }
    let topic = |(name, partitions): (&TopicName, _)| consumer_protocol_assignment::TopicPartition {
        topic: name.into(),
        partitions,
        ..Default::default()
    };
    let assignment = ConsumerProtocolAssignment {
        assigned_partitions: topics.into_iter().map(topic).collect(),
        ..Default::default()
    };
    let version = protocol.metadata.clone().try_get_i16().unwrap_or(0).clamp(0, LATEST_VERSION);
    consumer_protocol::encode(&assignment, version).expect("every version has these fields")
}
