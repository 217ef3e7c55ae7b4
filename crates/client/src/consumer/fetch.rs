//! The Fetch request and its reply.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use futures_util::future::join_all;
use klamm_host::Address;
use klamm_settings::{ConsumerSettings, IsolationLevel};
use klamm_wire::messages::fetch_request::{FetchPartition, FetchTopic, ForgottenTopic};
use klamm_wire::messages::fetch_response::PartitionData;
use klamm_wire::messages::{FetchRequest, FetchResponse};
use klamm_wire::{NodeId, Offset, ProducerId, TopicId, TopicPartition, text};

use super::Shared;
use super::fetched::Fetched;
use super::inbox::{Answers, Job};
use super::reading::{Answer, Question};
use super::session::{Changes, Wanted};
use crate::cluster::{Lane, millis};
use crate::{Error, ErrorCode};

/// From the first that names topics by id.
const VERSIONS: RangeInclusive<i16> = 13..=17;

pub(super) async fn fetch(shared: &Shared, (broker, address): (NodeId, &Address), job: &Job) -> Result<Answers, Error> {
    let Shared { cluster, settings, sessions, .. } = shared;
    let wanted = job.questions.iter().filter_map(|(partition, asked)| {
        let (Question::Fetch(offset), Some(route)) = *asked else { return None };
        Some((partition.clone(), Wanted { topic_id: route.topic_id, offset, leader_epoch: route.epoch }))
    });
    let wanted = wanted.collect();
    let request = request(settings, sessions.lock().entry(broker).or_default().request(wanted));
    let reply = cluster.call((address, Lane::Records), &request, VERSIONS, settings.fetch_max_wait).await;
    let reply = reply.and_then(|reply| {
        Error::check(reply.error_code, format_args!("a fetch from broker {broker}"), None).map(|()| reply)
    });
    match (&reply, sessions.lock().entry(broker).or_default()) {
        (Ok(reply), session) => session.on_reply(reply.session_id),
        (Err(_), session) => session.on_failure(),
    }
    Ok(answers(reply?, job, settings))
}

/// Frees the brokers' session slots, which they would otherwise have to evict.
pub(super) async fn end_sessions(shared: &Shared) {
    let (metadata, sessions) = (shared.cluster.metadata(), std::mem::take(&mut *shared.sessions.lock()));
    let open: Vec<_> =
        sessions.iter().filter_map(|(broker, session)| Some((metadata.brokers.get(broker)?, session.id()?))).collect();
    let mut ends = Vec::new();
    for (address, session_id) in open {
        ends.push(async move {
            let request = FetchRequest { session_id, session_epoch: -1, ..Default::default() };
            shared.cluster.call((address, Lane::Control), &request, VERSIONS, Duration::ZERO).await
        });
    }
    join_all(ends).await;
}

fn request(settings: &ConsumerSettings, changes: Changes) -> FetchRequest {
    let bytes = |size: usize| i32::try_from(size).unwrap_or(i32::MAX);
    let mut sent = BTreeMap::<TopicId, Vec<_>>::new();
    for (partition, wanted) in changes.sent {
        sent.entry(wanted.topic_id).or_default().push(FetchPartition {
            partition: partition.index,
            current_leader_epoch: wanted.leader_epoch.0,
            fetch_offset: wanted.offset.0,
            partition_max_bytes: bytes(settings.max_partition_fetch_bytes),
            ..Default::default()
        });
    }
    let mut forgotten = BTreeMap::<TopicId, Vec<_>>::new();
    for (partition, topic_id) in changes.forgotten {
        forgotten.entry(topic_id).or_default().push(partition.index);
    }
    let topic = |(id, partitions): (TopicId, _)| FetchTopic { topic_id: id.into(), partitions, ..Default::default() };
    let gone =
        |(id, partitions): (TopicId, _)| ForgottenTopic { topic_id: id.into(), partitions, ..Default::default() };
    FetchRequest {
        max_wait_ms: millis(settings.fetch_max_wait),
        min_bytes: bytes(settings.fetch_min_bytes),
        max_bytes: bytes(settings.fetch_max_bytes),
        isolation_level: settings.isolation_level as i8,
        rack_id: text(&settings.client_rack),
        session_id: changes.id,
        session_epoch: changes.epoch,
        topics: sent.into_iter().map(topic).collect(),
        forgotten_topics_data: forgotten.into_iter().map(gone).collect(),
        ..Default::default()
    }
}

fn answers(reply: FetchResponse, job: &Job, settings: &ConsumerSettings) -> Answers {
    let names: BTreeMap<_, _> = job
        .questions
        .iter()
        .filter_map(|(partition, (_, route))| Some(((*route)?.topic_id, &partition.topic)))
        .collect();
    let mut answers = Answers::new();
    for topic in reply.responses {
        let Some(&name) = names.get(&topic.topic_id.into()) else { continue };
        for data in topic.partitions {
            let partition = TopicPartition::new(name.clone(), data.partition_index);
            let answer = answer(data, &partition, settings);
            answers.insert(partition, answer);
        }
    }
    answers
}

fn answer(data: PartitionData, partition: &TopicPartition, settings: &ConsumerSettings) -> Result<Answer, Error> {
    if data.error_code == ErrorCode::OffsetOutOfRange.code() {
        return Ok(Answer::OutOfRange);
    }
    // Damage in the leader's log does not pass, and the application must hear of it.
    let is_damaged = data.error_code == ErrorCode::CorruptMessage.code();
    Error::check(data.error_code, partition, None).map_err(|it| if is_damaged { it.made_final() } else { it })?;
    if let Some(follower) = NodeId(data.preferred_read_replica).known() {
        return Ok(Answer::Redirected(follower));
    }
    let aborted = data.aborted_transactions.iter().flatten();
    let aborted = aborted.map(|it| (Offset(it.first_offset), ProducerId(it.producer_id))).collect();
    let batches = data.records.filter(|batches| !batches.is_empty());
    let fetched = batches.map(|batches| Fetched::new(batches, aborted, settings.check_crcs));
    let high_watermark = Offset(data.high_watermark).known();
    let end = match settings.isolation_level {
        IsolationLevel::ReadUncommitted => high_watermark,
        IsolationLevel::ReadCommitted => Offset(data.last_stable_offset).known(),
    };
    Ok(Answer::Records { fetched, high_watermark, end })
}
