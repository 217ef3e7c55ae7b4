//! The task that keeps a consumer in a consumer group (KIP-848), where one request joins, rebalances and leaves.
//!
//! Every heartbeat says everything about the member, so nothing has to be made up for after a lost reply or a new
//! coordinator.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use klamm_host::Instant;
use klamm_wire::messages::consumer_group_heartbeat_request::TopicPartitions;
use klamm_wire::messages::consumer_group_heartbeat_response::Assignment;
use klamm_wire::messages::{ConsumerGroupHeartbeatRequest, ConsumerGroupHeartbeatResponse};
use klamm_wire::{KafkaString, TopicId, TopicName, TopicPartition, text};

use super::Shared;
use super::group::POLLED_TOO_SELDOM;
use super::member::{Member, Subscription};
use super::share::Partitions;
use crate::backoff::Backoff;
use crate::cluster::{Coordinator, millis};
use crate::{Error, ErrorCode};

/// From the first in which the member makes its own id and may send a pattern.
const VERSIONS: RangeInclusive<i16> = 1..=1;
/// The coordinator keeps its session timeout to itself, so a silent one is judged by its heartbeat interval.
const LEAST_PATIENCE: Duration = Duration::from_secs(10);

enum Duty {
    CommitParting,
    Leave(String),
    Heartbeat(Box<ConsumerGroupHeartbeatRequest>),
    Rest(Instant),
}

struct Heart<'a> {
    shared: &'a Shared,
    coordinator: &'a Coordinator,
    /// The topics that the member holds partitions of. The coordinator knows them by id.
    ids: BTreeMap<TopicName, TopicId>,
    interval: Duration,
    next: Instant,
    failures: u32,
}

pub(super) async fn run(shared: Arc<Shared>) {
    let Ok(coordinator) = shared.coordinator() else { return };
    let (ids, interval, next) = (BTreeMap::new(), Duration::ZERO, Instant::ORIGIN);
    let mut heart = Heart { shared: &shared, coordinator, ids, interval, next, failures: 0 };
    loop {
        let duty = heart.duty();
        shared.wake.application.notify_one();
        match duty {
            Duty::CommitParting => drop(shared.commit_parting(LEAST_PATIENCE).await),
            Duty::Leave(id) => leave(&shared, coordinator, &id).await,
            Duty::Heartbeat(request) => heart.beat(&request).await,
            Duty::Rest(until) => tokio::select! {
                biased;
                () = shared.wake.group.notified() => {}
                () = shared.sleep_until(until) => {}
            },
        }
    }
}

impl Heart<'_> {
    fn duty(&mut self) -> Duty {
        let (now, mut state) = (self.shared.cluster.host.now(), self.shared.state.lock());
        // The next heartbeat hands the partitions on.
        if !state.parting_commit.is_empty() {
            return Duty::CommitParting;
        }
        let member = state.member.as_mut().expect("the consumer has subscribed");
        let poll_deadline = member.poll_deadline(self.shared.settings.max_poll_interval);
        if !member.is_joining() && !member.holds_a_place() {
            Duty::Rest(Instant::NEVER)
        } else if poll_deadline <= now {
            Duty::Leave(member.leave(POLLED_TOO_SELDOM))
        } else if self.next <= now || member.has_news && self.failures == 0 {
            member.has_news = false;
            Duty::Heartbeat(Box::new(self.request(member)))
        } else {
            Duty::Rest(self.next.min(poll_deadline))
        }
    }

    fn request(&mut self, member: &Member) -> ConsumerGroupHeartbeatRequest {
        let settings = &self.shared.settings;
        let mut held = BTreeMap::<TopicName, Vec<i32>>::new();
        for partition in member.share.held() {
            held.entry(partition.topic).or_default().push(partition.index);
        }
        self.ids.retain(|topic, _| held.contains_key(topic));
        let held = held.into_iter().filter_map(|(topic, partitions)| {
            Some(TopicPartitions { topic_id: (*self.ids.get(&topic)?).into(), partitions, ..Default::default() })
        });
        let pattern = if let Subscription::Pattern(pattern) = &member.subscription { pattern } else { "" };
        ConsumerGroupHeartbeatRequest {
            group_id: self.coordinator.key.clone(),
            member_id: text(&member.id),
            member_epoch: member.generation.unwrap_or(0),
            instance_id: settings.group_instance_id.as_deref().map(text),
            rack_id: self.shared.rack(),
            rebalance_timeout_ms: millis(settings.max_poll_interval),
            subscribed_topic_names: Some(member.subscription.topics().iter().map(KafkaString::from).collect()),
            subscribed_topic_regex: Some(text(pattern)),
            server_assignor: settings.group_remote_assignor.as_deref().map(text),
            topic_partitions: Some(held.collect()),
            ..Default::default()
        }
    }

    async fn beat(&mut self, request: &ConsumerGroupHeartbeatRequest) {
        let (shared, coordinator) = (self.shared, self.coordinator);
        let read = |reply: ConsumerGroupHeartbeatResponse| {
            Error::check(reply.error_code, coordinator, reply.error_message.as_ref()).map(|()| reply)
        };
        let patience = LEAST_PATIENCE.max(self.interval * 2);
        let reply = match coordinator.ask_within(&shared.cluster, request, (VERSIONS, patience), read).await {
            Ok(reply) => reply,
            Err(error) => return self.on_failure(request.member_epoch, error),
        };
        self.interval = Duration::from_millis(reply.heartbeat_interval_ms.max(1) as u64);
        let (assignment, is_complete) = match &reply.assignment {
            Some(assignment) => self.name(assignment, patience).await,
            None => (None, true),
        };
        shared.member(|member| {
            member.on_heartbeat(request.member_epoch, reply.member_epoch, assignment);
            if matches!(member.subscription, Subscription::Pattern(_)) {
                shared.cluster.watch_only(member.share.held().into_iter().map(|it| it.topic).collect(), true);
            }
        });
        if is_complete {
            (self.next, self.failures) = (shared.cluster.host.now() + self.interval, 0);
        } else {
            self.try_again_soon();
        }
    }

    /// The partitions whose topics have known names, and whether that is all of them.
    async fn name(&mut self, assignment: &Assignment, patience: Duration) -> (Option<Partitions>, bool) {
        let cluster = &self.shared.cluster;
        let assigned: BTreeMap<TopicId, _> =
            assignment.topic_partitions.iter().map(|topic| (topic.topic_id.into(), &topic.partitions)).collect();
        let unknown = &assigned.keys().copied().collect::<BTreeSet<_>>() - &self.ids.values().copied().collect();
        if !unknown.is_empty() {
            match cluster.host.timeout(patience, cluster.name_topics(&unknown)).await {
                Ok(Ok(found)) if !found.is_empty() => self.ids.extend(found),
                _ => cluster.move_on(),
            }
        }
        let named: Vec<_> = self.ids.iter().filter_map(|(topic, id)| Some((topic, *assigned.get(id)?))).collect();
        let partitions = named
            .iter()
            .flat_map(|&(topic, indexes)| indexes.iter().map(|&index| TopicPartition::new(topic.clone(), index)));
        (Some(partitions.collect()), named.len() == assigned.len())
    }

    fn on_failure(&mut self, sent_epoch: i32, error: Error) {
        self.try_again_soon();
        self.shared.member(|member| match error.code() {
            _ if error.is_retriable() || member.generation.unwrap_or(0) != sent_epoch => {}
            Some(code @ (ErrorCode::FencedMemberEpoch | ErrorCode::UnknownMemberId)) => member.on_turned_away(code),
            // An empty group may be deleted while its last member is cut off.
            Some(ErrorCode::GroupIdNotFound) if sent_epoch > 0 => member.on_turned_away(ErrorCode::UnknownMemberId),
            _ => member.on_failed(error),
        });
    }

    fn try_again_soon(&mut self) {
        let host = &self.shared.cluster.host;
        self.failures = self.failures.saturating_add(1);
        self.next = host.now() + Backoff::of_retries(&self.shared.settings).after(self.failures, host.random());
    }
}

/// Tries once: the coordinator drops a silent member anyway. A static member keeps its place for its next process.
pub(super) async fn leave(shared: &Shared, coordinator: &Coordinator, id: &str) {
    let instance_id = shared.settings.group_instance_id.as_deref().map(text);
    let request = ConsumerGroupHeartbeatRequest {
        group_id: coordinator.key.clone(),
        member_id: text(id),
        member_epoch: if instance_id.is_some() { -2 } else { -1 },
        instance_id,
        ..Default::default()
    };
    let _ = coordinator.ask_within(&shared.cluster, &request, (VERSIONS, LEAST_PATIENCE), |_| Ok(())).await;
}
