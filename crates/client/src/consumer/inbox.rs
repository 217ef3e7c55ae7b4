//! The consumer's core for reading: all assigned partitions, and the jobs that their questions add up to.
//!
//! Each broker has at most one job of each kind. It gets its next fetch only when the application has taken all that
//! the last one brought, which bounds the memory and keeps a busy partition from waiting behind an idle one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_events::{ClientEvent, Reporter};
use klamm_host::Instant;
use klamm_settings::{ConsumerSettings, OffsetReset};
use klamm_wire::{NodeId, TopicPartition};

use super::polled::ConsumedRecord;
use super::reading::{Answer, Jump, Question, Reading};
use crate::backoff::Backoff;
use crate::cluster::{Metadata, Positions, Route};
use crate::{Error, ErrorCode};

/// A lease that ran out before the first fetch would send the consumer to and fro.
const SHORTEST_LEASE: Duration = Duration::from_secs(1);

pub(super) struct Inbox {
    pub readings: BTreeMap<TopicPartition, Reading>,
    busy: BTreeSet<Desk>,
    jobs: u64,
    policy: OffsetReset,
    backoff: Backoff,
    /// How long a follower is read from before the leader is asked again.
    follower_lease: Duration,
    client: String,
    reporter: Reporter,
}

/// Who is asked, and for what.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Desk {
    Committed,
    Locate(NodeId),
    Check(NodeId),
    Fetch(NodeId),
}

#[derive(Debug)]
pub(super) struct Job {
    pub desk: Desk,
    pub questions: BTreeMap<TopicPartition, (Question, Option<Route>)>,
    number: u64,
}

pub(super) type Answers = BTreeMap<TopicPartition, Result<Answer, Error>>;

#[derive(Debug)]
pub(super) struct Plan {
    pub jobs: Vec<Job>,
    /// When time alone changes something.
    pub wake_at: Instant,
    pub needs_metadata: bool,
}

impl Inbox {
    pub fn new(settings: &ConsumerSettings, reporter: Reporter) -> Self {
        Self {
            readings: BTreeMap::new(),
            busy: BTreeSet::new(),
            jobs: 0,
            policy: settings.auto_offset_reset,
            backoff: Backoff::of_retries(settings),
            follower_lease: settings.metadata_max_age.max(SHORTEST_LEASE),
            client: settings.client_id.clone(),
            reporter,
        }
    }

    /// Partitions that stay keep their positions.
    pub fn assign(&mut self, partitions: &BTreeSet<TopicPartition>) {
        self.readings.retain(|partition, _| partitions.contains(partition));
        for partition in partitions {
            self.readings.entry(partition.clone()).or_insert_with(|| Reading::new(partition.clone()));
        }
    }

    pub fn partitions(&self) -> Vec<TopicPartition> {
        self.readings.keys().cloned().collect()
    }

    pub fn reading(&mut self, partition: &TopicPartition) -> Result<&mut Reading, Error> {
        let unassigned = || Error::invalid_use(format!("{partition} is not assigned to this consumer"));
        self.readings.get_mut(partition).ok_or_else(unassigned)
    }

    /// The positions that are known.
    pub fn positions(&self) -> Positions {
        self.readings.values().filter_map(|it| Some((it.partition.clone(), it.cursor()?.position()))).collect()
    }

    pub fn plan(&mut self, metadata: &Metadata, now: Instant) -> Plan {
        let mut plan = Plan { jobs: Vec::new(), wake_at: Instant::NEVER, needs_metadata: false };
        let (mut desks, mut held) = (BTreeMap::<Desk, BTreeMap<_, _>>::new(), BTreeSet::new());
        for (partition, reading) in &mut self.readings {
            let jump = reading.on_route(metadata.route(partition), self.policy);
            report(&self.reporter, &self.client, partition, jump);
            reading.follower.take_if(|(_, until)| *until <= now);
            if reading.follower.take_if(|(follower, _)| !metadata.brokers.contains_key(follower)).is_some() {
                // The leader would name the same unknown broker at once.
                (reading.not_before, plan.needs_metadata) = (now + self.backoff.after(1, 0), true);
            }
            if reading.buffer.is_some() && !reading.is_paused {
                held.extend(reading.source());
            }
            let Ok(question) = reading.question() else {
                plan.needs_metadata = true;
                let error = metadata.why_unrouted(partition);
                if !error.is_retriable() && reading.not_before <= now {
                    (reading.error, reading.not_before) = (Some(error.clone()), now + self.backoff.after(u32::MAX, 0));
                }
                reading.last_failure = Some(error);
                continue;
            };
            let Some(question) = question else { continue };
            if reading.not_before > now {
                plan.wake_at = plan.wake_at.min(reading.not_before);
                continue;
            }
            let leader = reading.route.map_or(NodeId::NONE, |route| route.leader);
            let desk = match question {
                Question::Committed => Desk::Committed,
                Question::Locate(_) => Desk::Locate(leader),
                Question::Check(_) => Desk::Check(leader),
                Question::Fetch(_) => Desk::Fetch(reading.source().unwrap_or(leader)),
            };
            desks.entry(desk).or_default().insert(partition.clone(), (question, reading.route));
        }
        for (desk, questions) in desks {
            // A fetch that left now could be held by the broker, with partitions that are nearly ready left out.
            let waits = matches!(desk, Desk::Fetch(broker) if held.contains(&broker)
                || self.busy.contains(&Desk::Locate(broker))
                || self.busy.contains(&Desk::Check(broker)));
            if waits || !self.busy.insert(desk) {
                continue;
            }
            self.jobs += 1;
            for partition in questions.keys() {
                self.readings.get_mut(partition).expect("it has just asked").asked = Some(self.jobs);
            }
            plan.jobs.push(Job { desk, questions, number: self.jobs });
        }
        plan
    }

    /// Says whether a failure calls for fresh metadata.
    pub fn finish(&mut self, job: &Job, mut answers: Result<Answers, Error>, now: Instant, random: u64) -> bool {
        self.busy.remove(&job.desk);
        let mut needs_metadata = false;
        for partition in job.questions.keys() {
            let Some(reading) = self.readings.get_mut(partition).filter(|it| it.asked == Some(job.number)) else {
                continue;
            };
            reading.asked = None;
            let answer = match (answers.as_mut().map(|answers| answers.remove(partition)), job.desk) {
                (Ok(Some(answer)), _) => answer,
                // In a fetch session, a partition without news is left out.
                (Ok(None), Desk::Fetch(_)) => Ok(Answer::Records { fetched: None, high_watermark: None, end: None }),
                (Ok(None), _) => Err(Error::unanswered(partition)),
                (Err(error), _) => Err(error.clone()),
            };
            let is_from_leader = reading.route.is_some_and(|route| job.desk == Desk::Fetch(route.leader));
            let answer = match answer {
                // A follower may only lag, so it is for the leader to say that a position is wrong.
                Ok(Answer::OutOfRange) if !is_from_leader => {
                    Err(Error::broker(ErrorCode::OffsetNotAvailable, partition, None))
                }
                answer => answer,
            };
            match answer {
                Ok(Answer::Redirected(follower)) => reading.follower = Some((follower, now + self.follower_lease)),
                Ok(answer) => {
                    let jump = reading.on_answer(job.number, answer, self.policy);
                    report(&self.reporter, &self.client, partition, jump);
                }
                Err(error) => {
                    reading.follower = None;
                    reading.failures = reading.failures.saturating_add(1);
                    reading.not_before = now + self.backoff.after(reading.failures, random);
                    needs_metadata |= error.is_retriable() && job.desk != Desk::Committed;
                    reading.error = (!error.is_retriable()).then(|| error.clone());
                    reading.last_failure = Some(error);
                }
            }
        }
        needs_metadata
    }

    /// Up to `limit` records, from the oldest fetch first. Also says whether the plan may have changed.
    pub fn take(&mut self, limit: usize) -> (Result<Vec<ConsumedRecord>, Error>, bool) {
        let mut is_news = false;
        for reading in self.readings.values_mut() {
            is_news |= !std::mem::replace(&mut reading.is_started, true);
        }
        let mut records = Vec::new();
        let mut error = self.take_error();
        if error.is_none() {
            let mut ready: Vec<_> =
                self.readings.values_mut().filter(|it| it.buffer.is_some() && !it.is_paused).collect();
            ready.sort_by_key(|reading| reading.buffer.as_ref().map(|(job, _)| *job));
            for reading in ready {
                reading.take(&mut records, limit);
                is_news |= reading.buffer.is_none();
            }
            // The positions have moved past these records, so an error waits for the next poll.
            error = if records.is_empty() { self.take_error() } else { None };
        }
        error.map_or((Ok(records), is_news), |error| (Err(error), true))
    }

    /// Whether a position or an end has changed since this was last asked.
    pub fn take_progress(&mut self) -> bool {
        self.readings.values_mut().fold(false, |any, reading| std::mem::take(&mut reading.has_progress) | any)
    }

    fn take_error(&mut self) -> Option<Error> {
        self.readings.values_mut().filter(|reading| !reading.is_paused).find_map(Reading::take_error)
    }
}

fn report(reporter: &Reporter, client: &str, partition: &TopicPartition, jump: Jump) {
    if let Some((offset, reason)) = jump {
        reporter.report(ClientEvent::OffsetReset {
            client: client.to_owned(),
            partition: partition.clone(),
            offset,
            reason,
        });
    }
}
