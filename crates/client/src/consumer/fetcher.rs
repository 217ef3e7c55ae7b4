//! The task that carries the inbox's jobs out.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use klamm_host::Address;
use klamm_wire::messages::OffsetForLeaderEpochRequest;
use klamm_wire::messages::offset_for_leader_epoch_request::{OffsetForLeaderPartition, OffsetForLeaderTopic};
use klamm_wire::{LeaderEpoch, NodeId, Offset, TopicPartition};

use super::inbox::{Answers, Desk, Job};
use super::reading::{Answer, Question};
use super::{Shared, fetch};
use crate::Error;
use crate::cluster::{Lane, Metadata, by_topic};

pub(super) async fn run(shared: Arc<Shared>) {
    let Shared { cluster, state, wake, .. } = &*shared;
    let host = &cluster.host;
    let mut jobs = FuturesUnordered::new();
    loop {
        let metadata = cluster.metadata();
        let plan = state.lock().inbox.plan(&metadata, host.now());
        wake.application.notify_one();
        if plan.needs_metadata {
            cluster.refresh();
        }
        jobs.extend(plan.jobs.into_iter().map(|job| carry_out(&shared, metadata.clone(), job)));
        tokio::select! {
            biased;
            Some((job, answers)) = jobs.next() => {
                if state.lock().inbox.finish(&job, answers, host.now(), host.random()) {
                    cluster.refresh();
                }
            }
            () = wake.fetcher.notified() => {}
            () = cluster.changed(&metadata) => {}
            () = shared.sleep_until(plan.wake_at) => {}
        }
    }
}

async fn carry_out(shared: &Shared, metadata: Arc<Metadata>, job: Job) -> (Job, Result<Answers, Error>) {
    let answers = match job.desk {
        Desk::Committed => committed(shared, &job).await,
        Desk::Locate(broker) => locate(shared, &metadata.brokers[&broker], &job).await,
        Desk::Check(broker) => check(shared, &metadata.brokers[&broker], &job).await,
        Desk::Fetch(broker) => fetch::fetch(shared, (broker, &metadata.brokers[&broker]), &job).await,
    };
    (job, answers)
}

async fn committed(shared: &Shared, job: &Job) -> Result<Answers, Error> {
    let partitions: BTreeSet<_> = job.questions.keys().cloned().collect();
    let mut positions = match &shared.coordinator {
        Some(coordinator) => coordinator.committed(&shared.cluster, Some(&partitions), true).await?,
        None => Default::default(),
    };
    Ok(partitions.into_iter().map(|it| (it.clone(), Ok(Answer::Committed(positions.remove(&it))))).collect())
}

async fn locate(shared: &Shared, leader: &Address, job: &Job) -> Result<Answers, Error> {
    let questions = job.questions.iter().filter_map(|(partition, asked)| match *asked {
        (Question::Locate(spec), Some(route)) => Some((partition.clone(), (route.epoch, spec))),
        _ => None,
    });
    let questions = questions.collect();
    let listed = shared.cluster.ask_offsets(leader, &questions, shared.settings.isolation_level).await?;
    let answer = |listed: Option<crate::ListedOffset>| Answer::Located(listed.map(|listed| listed.offset));
    Ok(listed.into_iter().map(|(partition, listed)| (partition, listed.map(answer))).collect())
}

async fn check(shared: &Shared, leader: &Address, job: &Job) -> Result<Answers, Error> {
    let entries = job.questions.iter().filter_map(|(partition, asked)| {
        let (Question::Check(epoch), Some(route)) = *asked else { return None };
        let entry = OffsetForLeaderPartition {
            partition: partition.index,
            current_leader_epoch: route.epoch.0,
            leader_epoch: epoch.0,
            ..Default::default()
        };
        Some((partition, entry))
    });
    let topics = by_topic(entries)
        .map(|(topic, partitions)| OffsetForLeaderTopic { topic, partitions, ..Default::default() })
        .collect();
    let request = OffsetForLeaderEpochRequest { replica_id: NodeId::NONE.0, topics, ..Default::default() };
    let reply = shared.cluster.call((leader, Lane::Control), &request, 3..=4, Duration::ZERO).await?;
    let mut answers = Answers::new();
    for topic in &reply.topics {
        for end in &topic.partitions {
            let partition = TopicPartition::new(&topic.topic, end.partition);
            let answer = Answer::EpochEnd(LeaderEpoch(end.leader_epoch), Offset(end.end_offset));
            let answer = Error::check(end.error_code, &partition, None).map(|()| answer);
            answers.insert(partition, answer);
        }
    }
    Ok(answers)
}
