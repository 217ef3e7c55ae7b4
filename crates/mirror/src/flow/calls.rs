//! The requests that carry a job out. Each is tried once.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use klamm_client::{Address, Error, Link};
use klamm_settings::{ConsumerSettings, IsolationLevel};
use klamm_wire::messages::fetch_request::{FetchPartition, FetchTopic};
use klamm_wire::messages::fetch_response::PartitionData;
use klamm_wire::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use klamm_wire::messages::offset_for_leader_epoch_request::{OffsetForLeaderPartition, OffsetForLeaderTopic};
use klamm_wire::messages::produce_request::{PartitionProduceData, TopicProduceData};
use klamm_wire::messages::{
    FetchRequest, InitProducerIdRequest, ListOffsetsRequest, OffsetForLeaderEpochRequest, ProduceRequest,
};
use klamm_wire::{KafkaString, LeaderEpoch, NodeId, Offset, ProducerEpoch, ProducerId, TopicId};

use super::Shared;
use crate::copy::{Answer, Answers, Ask, Backlog, Desk, Identity, Job, Question, Side};
use crate::formats::LARGEST_OFFSET;

/// From the first that names topics by id, so that a recreated one cannot be read by mistake.
const FETCH_VERSIONS: RangeInclusive<i16> = 13..=17;
const EARLIEST: i64 = -2;
const LATEST: i64 = -1;

pub(super) async fn carry_out(shared: &Shared, broker: Address, job: Job) -> (Job, Answers) {
    let (link, settings) = (shared.link(job.desk.side()), &shared.flow.from.consumer);
    let answers = match job.desk {
        Desk::Offsets(Side::Source) => offsets(link, &broker, &job, settings.isolation_level).await,
        Desk::Offsets(Side::Target) => offsets(link, &broker, &job, IsolationLevel::ReadUncommitted).await,
        Desk::EpochEnds => epoch_ends(link, &broker, &job).await,
        Desk::Fetch => fetch(link, &broker, &job, settings).await,
        Desk::Produce => produce(link, &broker, &job, shared.flow.to.producer.request_timeout).await,
    };
    let answers = answers.unwrap_or_else(|error| job.asks.iter().map(|_| Err(error.clone())).collect());
    (job, answers)
}

pub(super) async fn identify(link: &Link, broker: &Address) -> Result<Identity, Error> {
    let request = InitProducerIdRequest { transaction_timeout_ms: i32::MAX, ..Default::default() };
    let reply = link.ask(broker, &request, 2..=5).await?;
    Link::check(reply.error_code, "a new producer id", None)?;
    Ok((ProducerId(reply.producer_id), ProducerEpoch(reply.producer_epoch)))
}

async fn offsets(link: &Link, broker: &Address, job: &Job, isolation: IsolationLevel) -> Result<Answers, Error> {
    let entry = |ask: &Ask| ListOffsetsPartition {
        partition_index: ask.partition.index,
        current_leader_epoch: ask.lead.epoch.0,
        timestamp: if matches!(ask.question, Question::Start) { EARLIEST } else { LATEST },
        ..Default::default()
    };
    let topics =
        by_topic(job, entry).map(|(name, partitions)| ListOffsetsTopic { name, partitions, ..Default::default() });
    let request = ListOffsetsRequest {
        replica_id: NodeId::NONE.0,
        isolation_level: isolation as i8,
        topics: topics.collect(),
        ..Default::default()
    };
    let reply = link.ask(broker, &request, 5..=9).await?;
    let entries = reply
        .topics
        .iter()
        .flat_map(|topic| topic.partitions.iter().map(|it| ((topic.name.as_str(), it.partition_index), it)));
    Ok(match_up(job, entries, name_of, |ask, it| {
        Link::check(it.error_code, &ask.partition, None)?;
        sane(it.offset).map(Answer::Offset).ok_or_else(|| Link::unanswered(&ask.partition))
    }))
}

async fn epoch_ends(link: &Link, broker: &Address, job: &Job) -> Result<Answers, Error> {
    let entry = |ask: &Ask| OffsetForLeaderPartition {
        partition: ask.partition.index,
        current_leader_epoch: ask.lead.epoch.0,
        leader_epoch: if let Question::EpochEnd(epoch) = ask.question { epoch.0 } else { unreachable!() },
        ..Default::default()
    };
    let topic = |(topic, partitions)| OffsetForLeaderTopic { topic, partitions, ..Default::default() };
    let topics = by_topic(job, entry).map(topic).collect();
    let request = OffsetForLeaderEpochRequest { replica_id: NodeId::NONE.0, topics, ..Default::default() };
    let reply = link.ask(broker, &request, 3..=4).await?;
    let entries = reply
        .topics
        .iter()
        .flat_map(|topic| topic.partitions.iter().map(|it| ((topic.topic.as_str(), it.partition), it)));
    Ok(match_up(job, entries, name_of, |ask, it| {
        Link::check(it.error_code, &ask.partition, None)?;
        Ok(Answer::EpochEnd(LeaderEpoch(it.leader_epoch).known().zip(sane(it.end_offset))))
    }))
}

async fn fetch(link: &Link, broker: &Address, job: &Job, settings: &ConsumerSettings) -> Result<Answers, Error> {
    let bytes = |size: usize| i32::try_from(size).unwrap_or(i32::MAX);
    let entry = |ask: &Ask| FetchPartition {
        partition: ask.partition.index,
        current_leader_epoch: ask.lead.epoch.0,
        fetch_offset: if let Question::Fetch(offset) = ask.question { offset.0 } else { unreachable!() },
        partition_max_bytes: bytes(settings.max_partition_fetch_bytes),
        ..Default::default()
    };
    // The order of the asks is their claim to the reply's room, so a topic may be named more than once.
    let topics = job.asks.chunk_by(|one, next| one.lead.topic_id == next.lead.topic_id).map(|asks| FetchTopic {
        topic_id: asks[0].lead.topic_id.into(),
        partitions: asks.iter().map(entry).collect(),
        ..Default::default()
    });
    let request = FetchRequest {
        max_wait_ms: millis(job.patience),
        min_bytes: bytes(settings.fetch_min_bytes.max(1)),
        max_bytes: bytes(settings.fetch_max_bytes),
        isolation_level: settings.isolation_level as i8,
        session_epoch: -1,
        topics: topics.collect(),
        ..Default::default()
    };
    let reply = link.carry(broker, &request, FETCH_VERSIONS, job.patience).await?;
    Link::check(reply.error_code, format_args!("a fetch from broker {}", job.broker), None)?;
    let entries = reply.responses.into_iter().flat_map(|topic| {
        let id = TopicId::from(topic.topic_id);
        topic.partitions.into_iter().map(move |it| ((id, it.partition_index), it))
    });
    let read = |ask: &Ask, data: PartitionData| {
        Link::check(data.error_code, &ask.partition, None)?;
        let (end, aborted) = match settings.isolation_level {
            IsolationLevel::ReadUncommitted => (data.high_watermark, Vec::new()),
            IsolationLevel::ReadCommitted => (data.last_stable_offset, data.aborted_transactions.unwrap_or_default()),
        };
        let aborted = aborted.iter().map(|it| (Offset(it.first_offset), ProducerId(it.producer_id))).collect();
        Ok(Answer::Records { backlog: data.records.and_then(|it| Backlog::new(it, aborted)), end: sane(end) })
    };
    Ok(match_up(job, entries, |ask| ask.lead.topic_id, read))
}

async fn produce(link: &Link, broker: &Address, job: &Job, timeout: Duration) -> Result<Answers, Error> {
    let entry = |ask: &Ask| {
        let Question::Write(batch) = &ask.question else { unreachable!() };
        PartitionProduceData { index: ask.partition.index, records: Some(batch.clone()), ..Default::default() }
    };
    let topic = |(name, partition_data)| TopicProduceData { name, partition_data, ..Default::default() };
    let topic_data = by_topic(job, entry).map(topic).collect();
    // The leader gives up first, so that one partition that cannot be replicated does not fail the whole connection.
    let request = ProduceRequest { acks: -1, timeout_ms: millis(timeout / 6).max(1), topic_data, ..Default::default() };
    let reply = link.carry(broker, &request, 7..=12, Duration::ZERO).await?;
    let entries = reply
        .responses
        .iter()
        .flat_map(|topic| topic.partition_responses.iter().map(|it| ((topic.name.as_str(), it.index), it)));
    Ok(match_up(job, entries, name_of, |ask, it| {
        let of_record = it.record_errors.first().and_then(|error| error.batch_index_error_message.as_ref());
        Link::check(it.error_code, &ask.partition, of_record.or(it.error_message.as_ref()))?;
        Ok(Answer::Written(sane(it.base_offset)))
    }))
}

fn by_topic<T>(job: &Job, entry: impl Fn(&Ask) -> T) -> impl Iterator<Item = (KafkaString, Vec<T>)> {
    let mut topics = BTreeMap::<_, Vec<T>>::new();
    job.asks.iter().for_each(|ask| topics.entry(&ask.partition.topic).or_default().push(entry(ask)));
    topics.into_iter().map(|(name, entries)| (name.into(), entries))
}

/// Finds the entry of a reply for each ask, by topic and partition.
fn match_up<'a, Topic: Ord, Entry>(
    job: &'a Job,
    entries: impl Iterator<Item = ((Topic, i32), Entry)>,
    topic_of: impl Fn(&'a Ask) -> Topic,
    read: impl Fn(&Ask, Entry) -> Result<Answer, Error>,
) -> Answers {
    let mut entries: BTreeMap<_, _> = entries.collect();
    let answer = |ask: &'a Ask| {
        let entry = entries.remove(&(topic_of(ask), ask.partition.index));
        read(ask, entry.ok_or_else(|| Link::unanswered(&ask.partition))?)
    };
    job.asks.iter().map(answer).collect()
}

fn name_of(ask: &Ask) -> &str {
    &ask.partition.topic
}

fn sane(offset: i64) -> Option<Offset> {
    Offset(offset).known().filter(|offset| offset.0 <= LARGEST_OFFSET)
}

fn millis(time: Duration) -> i32 {
    i32::try_from(time.as_millis()).unwrap_or(i32::MAX)
}
