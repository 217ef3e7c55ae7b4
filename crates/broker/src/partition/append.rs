//! Writing as the leader, and waiting to be allowed to acknowledge.

use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use klamm_replica::{Acks, Admission};
use klamm_settings::{Compression, TopicSettings};
use klamm_wire::batch::{self, Codec, Header, Refusal, Rules, TimestampType};
use klamm_wire::{ErrorCode, LeaderEpoch, Offset, Timestamp};
use smallvec::SmallVec;
use tokio::sync::oneshot;

use super::{Partition, State, push_pruning};

type Outcome = Result<(), ErrorCode>;

/// Who made a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// It is checked in every way.
    Client { zstd_allowed: bool },
    /// It is trusted, but refused unless this replica still leads in the epoch whose log the coordinator has loaded.
    Coordinator(LeaderEpoch),
}

/// Where a batch lies in the log. For a retry, that is where its first copy lies.
pub(crate) struct Appended {
    pub first_offset: Offset,
    /// Just past its last record.
    pub end: Offset,
    /// `Timestamp::NONE` unless the topic has LogAppendTime.
    pub append_time: Timestamp,
    pub log_start: Offset,
    pub commit: Commit,
}

/// Whether a write may be acknowledged. It has no timeout of its own, and ends with the leadership at the latest.
pub(crate) enum Commit {
    Known(Outcome),
    Awaited(oneshot::Receiver<Outcome>),
}

pub(super) struct Writer {
    end: Offset,
    acks: Acks,
    answer: oneshot::Sender<Outcome>,
}

impl Commit {
    pub async fn outcome(self) -> Outcome {
        match self {
            Self::Known(outcome) => outcome,
            Self::Awaited(answer) => answer.await.unwrap_or(Err(ErrorCode::NotLeaderOrFollower)),
        }
    }
}

impl Partition {
    /// Appends `records`, which must be one batch. After an error the batch is not in the log.
    pub fn append(self: &Arc<Self>, mut records: BytesMut, origin: Origin, acks: Acks) -> Result<Appended, Refusal> {
        let calendar = Timestamp(self.surroundings.host.calendar_ms());
        let rules = *self.rules.lock();
        let checked = match origin {
            Origin::Client { zstd_allowed } => {
                batch::validate(&mut records, &Rules { zstd_allowed, ..rules }, calendar)
            }
            Origin::Coordinator(_) if records.len() > rules.max_bytes => Err(ErrorCode::MessageTooLarge.into()),
            Origin::Coordinator(_) => Header::parse(&records).map_err(Refusal::from),
        };
        self.decide(|state, now| {
            let epoch = state.replica.admit(acks)?;
            if matches!(origin, Origin::Coordinator(loaded) if loaded != epoch) {
                return Err(ErrorCode::NotLeaderOrFollower.into());
            }
            let header = checked?;
            if records.len() as u64 > state.log.settings().segment_bytes {
                return Err(ErrorCode::RecordListTooLarge.into());
            }
            let admission = match origin {
                Origin::Client { .. } => {
                    state.log.producers().check(&header).map_err(|error| refusal(error.code(), error))?
                }
                Origin::Coordinator(_) => Admission::New,
            };
            let (first_offset, end, timestamp) = match admission {
                Admission::Duplicate(written) => (written.first_offset, written.last_offset.next(), written.timestamp),
                Admission::New => {
                    let first_offset = state.log.end_offset();
                    batch::stamp(&mut records, first_offset, epoch);
                    state.log.append(&records, calendar).map_err(|error| self.surroundings.write_failed(error))?;
                    state.replica.appended(state.log.end_offset(), state.log.must_flush(), now);
                    (first_offset, state.log.end_offset(), header.max_timestamp())
                }
            };
            let is_stamped = rules.timestamp_type == TimestampType::LogAppendTime;
            let append_time = if is_stamped { timestamp } else { Timestamp::NONE };
            let (log_start, commit) = (state.log.start_offset(), state.commit_of(end, acks));
            Ok(Appended { first_offset, end, append_time, log_start, commit })
        })
    }

    /// Tells when everything below `end` is committed.
    pub fn commit_of(&self, end: Offset) -> Commit {
        self.state.lock().commit_of(end, Acks::All)
    }
}

impl State {
    fn commit_of(&mut self, end: Offset, acks: Acks) -> Commit {
        if let Some(outcome) = self.replica.outcome(end, acks) {
            return Commit::Known(outcome);
        }
        let (answer, awaited) = oneshot::channel();
        push_pruning(&mut self.writers, Writer { end, acks, answer }, |writer| !writer.answer.is_closed());
        Commit::Awaited(awaited)
    }

    pub(super) fn settle_writers(&mut self, answered: &mut SmallVec<[(oneshot::Sender<Outcome>, Outcome); 8]>) {
        let outcome = |writer: &Writer| self.replica.outcome(writer.end, writer.acks);
        for writer in self.writers.extract_if(.., |writer| outcome(writer).is_some()) {
            answered.extend(outcome(&writer).map(|outcome| (writer.answer, outcome)));
        }
    }
}

pub(super) fn rules(settings: &TopicSettings) -> Rules {
    Rules {
        max_bytes: settings.max_message_bytes,
        timestamp_type: match settings.message_timestamp_type {
            klamm_settings::TimestampType::CreateTime => TimestampType::CreateTime,
            klamm_settings::TimestampType::LogAppendTime => TimestampType::LogAppendTime,
        },
        timestamp_before_max: settings.message_timestamp_before_max.unwrap_or(Duration::MAX),
        timestamp_after_max: settings.message_timestamp_after_max.unwrap_or(Duration::MAX),
        keys_required: settings.cleanup_policy.compact,
        codec: settings.compression_type.map(|compression| match compression {
            Compression::None => Codec::None,
            Compression::Gzip => Codec::Gzip,
            Compression::Snappy => Codec::Snappy,
            Compression::Lz4 => Codec::Lz4,
            Compression::Zstd => Codec::Zstd,
        }),
        ..Rules::default()
    }
}

fn refusal(code: ErrorCode, cause: impl ToString) -> Refusal {
    Refusal { code, message: cause.to_string(), record_errors: Vec::new() }
}
