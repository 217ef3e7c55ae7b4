//! What the client knows of the cluster. A reply from a broker that lags never takes a partition back to an older
//! leader epoch (KIP-320), unless the topic has been made anew.

use std::collections::BTreeMap;

use klamm_host::Address;
use klamm_wire::messages::MetadataResponse;
use klamm_wire::messages::metadata_response::MetadataResponseTopic;
use klamm_wire::{KafkaString, LeaderEpoch, NodeId, TopicId, TopicName, TopicPartition};

use crate::{Error, ErrorCode};

#[derive(Clone, Debug, Default)]
pub(crate) struct Metadata {
    pub brokers: BTreeMap<NodeId, Address>,
    topics: BTreeMap<TopicName, Topic>,
    /// Why the latest attempt to refresh failed.
    pub failure: Option<Error>,
    /// The number of the request that this came from.
    pub request: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Topic {
    pub id: TopicId,
    /// By partition index.
    leaders: Vec<(NodeId, LeaderEpoch)>,
    /// With an error, only the epochs still count.
    error: Option<Error>,
}

/// Where a partition's requests go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Route {
    pub leader: NodeId,
    pub epoch: LeaderEpoch,
    pub topic_id: TopicId,
}

pub(crate) fn address_of(host: &KafkaString, port: i32) -> Option<Address> {
    Some(Address::new(host.as_str(), u16::try_from(port).ok()?))
}

impl Metadata {
    /// What is known once `reply` is taken in, and whether some of it is still on the move.
    pub fn updated(&self, reply: &MetadataResponse, request: u64) -> (Self, bool) {
        let listed = reply.brokers.iter();
        let brokers = listed.filter_map(|it| Some((NodeId(it.node_id), address_of(&it.host, it.port)?))).collect();
        let mut next = Self { brokers, topics: BTreeMap::new(), failure: None, request };
        let mut is_unsettled = false;
        for described in &reply.topics {
            let Some(name) = described.name.as_ref().map(TopicName::from) else { continue };
            let topic = Topic::updated(self.topics.get(&name), &name, described);
            is_unsettled |= match &topic.error {
                Some(error) => error.is_retriable(),
                None => topic.leaders.iter().any(|(leader, _)| !next.brokers.contains_key(leader)),
            };
            next.topics.insert(name, topic);
        }
        (next, is_unsettled)
    }

    /// What is known after a request that failed.
    pub fn failed(&self, error: Error, request: u64) -> Self {
        Self { failure: Some(error), request, ..self.clone() }
    }

    /// `None` if no broker has been asked about it.
    pub fn topic(&self, name: &str) -> Option<Result<&Topic, &Error>> {
        self.topics.get(name).map(|topic| topic.error.as_ref().map_or(Ok(topic), Err))
    }

    pub fn partition_count(&self, name: &str) -> Option<i32> {
        Some(self.topic(name)?.ok()?.leaders.len() as i32)
    }

    pub fn route(&self, partition: &TopicPartition) -> Option<Route> {
        let topic = self.topic(&partition.topic)?.ok()?;
        let &(leader, epoch) = topic.leaders.get(usize::try_from(partition.index).ok()?)?;
        self.brokers.contains_key(&leader).then_some(Route { leader, epoch, topic_id: topic.id })
    }

    /// The reason that a partition has no route.
    pub fn why_unrouted(&self, partition: &TopicPartition) -> Error {
        match (&self.failure, self.topic(&partition.topic)) {
            (Some(error), _) | (None, Some(Err(error))) => error.clone(),
            (None, Some(Ok(topic))) if !(0..topic.leaders.len() as i32).contains(&partition.index) => {
                Error::broker(ErrorCode::UnknownTopicOrPartition, partition, None)
            }
            (None, _) => Error::broker(ErrorCode::LeaderNotAvailable, partition, None),
        }
    }
}

impl Topic {
    fn updated(known: Option<&Self>, name: &str, described: &MetadataResponseTopic) -> Self {
        if let Err(error) = Error::check(described.error_code, format_args!("topic {name:?}"), None) {
            return Self { error: Some(error), ..known.cloned().unwrap_or_default() };
        }
        let id = TopicId::from(described.topic_id);
        // Without ids, a topic that was made anew cannot be told from the old one, so the reply has to be trusted.
        let mut leaders = known.filter(|it| it.id == id && id != TopicId::NONE).map_or(vec![], |it| it.leaders.clone());
        leaders.resize(leaders.len().max(described.partitions.len()), (NodeId::NONE, LeaderEpoch::NONE));
        for partition in &described.partitions {
            let Some(slot) = usize::try_from(partition.partition_index).ok().and_then(|at| leaders.get_mut(at)) else {
                continue;
            };
            match LeaderEpoch(partition.leader_epoch) {
                epoch if epoch >= slot.1 => *slot = (NodeId(partition.leader_id), epoch),
                _ if partition.leader_id < 0 && partition.leader_epoch < 0 => slot.0 = NodeId::NONE,
                _ => {}
            }
        }
        Self { id, leaders, error: None }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use klamm_wire::messages::metadata_response::{MetadataResponseBroker, MetadataResponsePartition};
    use klamm_wire::text;

    use super::*;

    /// Brokers 1 to 3, and a topic `t` with these leaders and epochs.
    fn reply(id: u128, leaders: &[(i32, i32)]) -> MetadataResponse {
        let partitions = (0..).zip(leaders).map(|(partition_index, &(leader_id, leader_epoch))| {
            MetadataResponsePartition { partition_index, leader_id, leader_epoch, ..Default::default() }
        });
        let topic = MetadataResponseTopic::default()
            .with_name(Some(text("t")))
            .with_topic_id(TopicId(id).into())
            .with_partitions(partitions.collect());
        let brokers = (1..=3).map(|id| MetadataResponseBroker::default().with_node_id(id));
        MetadataResponse::default().with_brokers(brokers.collect()).with_topics(vec![topic])
    }

    pub(crate) fn led_by(leaders: &[(i32, i32)]) -> Metadata {
        Metadata::default().updated(&reply(1, leaders), 0).0
    }

    fn leader(metadata: &Metadata) -> Option<i32> {
        metadata.route(&TopicPartition::new("t", 0)).map(|route| route.leader.0)
    }

    #[test]
    fn a_lagging_broker_cannot_bring_an_old_leader_back() {
        let known = led_by(&[(2, 5)]);
        assert_eq!(leader(&known.updated(&reply(1, &[(1, 4)]), 1).0), Some(2));
        assert_eq!(leader(&known.updated(&reply(1, &[(3, 6)]), 1).0), Some(3));

        let mut unknown = reply(1, &[]);
        unknown.topics[0].error_code = ErrorCode::UnknownTopicOrPartition.code();
        let (forgotten, is_unsettled) = known.updated(&unknown, 1);
        assert_eq!((leader(&forgotten), is_unsettled), (None, true));
        assert_eq!(leader(&forgotten.updated(&reply(1, &[(1, 4)]), 2).0), Some(2));
    }

    #[test]
    fn a_topic_made_anew_starts_its_epochs_again() {
        let (next, is_unsettled) = led_by(&[(2, 5), (2, 5)]).updated(&reply(7, &[(1, 0)]), 1);
        assert_eq!((leader(&next), next.partition_count("t"), is_unsettled), (Some(1), Some(1), false));
    }

    #[test]
    fn a_partition_without_a_leader_is_asked_about_again() {
        let (next, is_unsettled) = led_by(&[(2, 5)]).updated(&reply(1, &[(-1, 6)]), 1);
        assert_eq!((leader(&next), is_unsettled), (None, true));
    }
}
