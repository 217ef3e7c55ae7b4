//! Writing as the leader, and waiting to be allowed to acknowledge.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use klamm_events::ReplicaEvent;
use klamm_host::Instant;
use klamm_replica::{Acks, Admission, Guard};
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
    Client {
        zstd_allowed: bool,
        /// Each of its transactions has an epoch of its own, and so begins at sequence 0.
        bumps_epoch: bool,
    },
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
    pub fn append(self: &Arc<Self>, records: BytesMut, origin: Origin, acks: Acks) -> Result<Appended, Refusal> {
        self.append_transactional(records, origin, acks, None)
    }

    /// A transaction's first batch in this partition needs the `guard` of its verification.
    pub fn append_transactional(
        self: &Arc<Self>,
        mut records: BytesMut,
        origin: Origin,
        acks: Acks,
        guard: Option<Guard>,
    ) -> Result<Appended, Refusal> {
        let calendar = Timestamp(self.surroundings.host.calendar_ms());
        let rules = *self.rules.lock();
        let (checked, loaded) = match origin {
            Origin::Client { zstd_allowed, .. } => {
                (batch::validate(&mut records, &Rules { zstd_allowed, ..rules }, calendar), None)
            }
            Origin::Coordinator(epoch) if records.len() > rules.max_bytes => {
                (Err(ErrorCode::MessageTooLarge.into()), Some(epoch))
            }
            Origin::Coordinator(epoch) => (Header::parse(&records).map_err(Refusal::from), Some(epoch)),
        };
        let append_time =
            |time| if rules.timestamp_type == TimestampType::LogAppendTime { time } else { Timestamp::NONE };
        self.decide(|state, now| {
            let epoch = state.admit_writer(acks, loaded)?;
            let header = checked?;
            if records.len() as u64 > state.log.settings().segment_bytes {
                return Err(ErrorCode::RecordListTooLarge.into());
            }
            let admission = state.admit_batch(&header, origin, guard, epoch);
            self.report_admission(&header, &admission);
            if let Admission::Duplicate(first) = admission? {
                return Ok(state.appended(
                    first.first_offset..first.last_offset.next(),
                    append_time(first.timestamp),
                    acks,
                ));
            }
            let first_offset = self.write(state, &mut records, epoch, (calendar, now))?;
            if header.is_transactional() {
                state.verifications.written(header.producer_id(), header.producer_epoch());
            }
            Ok(state.appended(first_offset..state.log.end_offset(), append_time(header.max_timestamp()), acks))
        })
    }

    fn report_admission(&self, batch: &Header, admission: &Result<Admission, Refusal>) {
        let (partition, producer) = (|| self.name.clone(), batch.producer_id());
        self.surroundings.reporter.report(match admission {
            Ok(Admission::New) => return,
            Ok(Admission::Duplicate(first)) => {
                ReplicaEvent::RetryRecognised { partition: partition(), producer, first_offset: first.first_offset }
            }
            Err(refusal) => ReplicaEvent::BatchRefused { partition: partition(), producer, code: refusal.code.code() },
        });
    }

    /// Puts an admitted batch at the end of the log, and returns its offset.
    pub(super) fn write(
        &self,
        state: &mut State,
        records: &mut [u8],
        epoch: LeaderEpoch,
        (calendar, now): (Timestamp, Instant),
    ) -> Result<Offset, ErrorCode> {
        let first_offset = state.log.end_offset();
        batch::stamp(records, first_offset, epoch);
        state.log.append(records, calendar).map_err(|error| self.surroundings.write_failed(error))?;
        state.replica.appended(state.log.end_offset(), state.log.must_flush(), now);
        Ok(first_offset)
    }

    /// Tells when everything below `end` is committed.
    pub fn commit_of(&self, end: Offset) -> Commit {
        self.state.lock().commit_of(end, Acks::All)
    }
}

impl State {
    /// A coordinator's write counts only in the epoch whose log it has `loaded`.
    pub(super) fn admit_writer(&self, acks: Acks, loaded: Option<LeaderEpoch>) -> Result<LeaderEpoch, ErrorCode> {
        let epoch = self.replica.admit(acks)?;
        if loaded.is_none_or(|loaded| loaded == epoch) { Ok(epoch) } else { Err(ErrorCode::NotLeaderOrFollower) }
    }

    fn admit_batch(
        &self,
        batch: &Header,
        origin: Origin,
        guard: Option<Guard>,
        epoch: LeaderEpoch,
    ) -> Result<Admission, Refusal> {
        let producers = self.log.producers();
        let admission = match origin {
            Origin::Client { bumps_epoch: true, .. } => producers.check_from_zero(batch),
            Origin::Client { .. } => producers.check(batch),
            Origin::Coordinator(_) => Ok(Admission::New),
        };
        if batch.is_transactional() && !matches!(admission, Ok(Admission::Duplicate(_))) {
            self.verifications.check(producers, batch, guard, epoch)?;
        }
        admission.map_err(|error| refusal(error.code(), error))
    }

    pub(super) fn appended(&mut self, offsets: Range<Offset>, append_time: Timestamp, acks: Acks) -> Appended {
        let (log_start, commit) = (self.log.start_offset(), self.commit_of(offsets.end, acks));
        Appended { first_offset: offsets.start, end: offsets.end, append_time, log_start, commit }
    }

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

pub(super) fn refusal(code: ErrorCode, cause: impl ToString) -> Refusal {
    Refusal { code, message: cause.to_string(), record_errors: Vec::new() }
}
