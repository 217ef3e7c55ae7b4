//! Produce v3-13.
//!
//! Unlike in Kafka, a connection's next Produce is appended while this one waits for its followers. Replies still
//! leave in order. Only a transaction's first write to a partition holds up those behind it, since it must be verified.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::BytesMut;
use klamm_host::{Instant, Outgoing};
use klamm_replica::Acks;
use klamm_rpc::{Incoming, Refusal, Reply};
use klamm_wire::batch;
use klamm_wire::produce::{PartitionData, PartitionResponse, Request, Response};
use klamm_wire::quota::QuotaKind;
use klamm_wire::{ApiKey, ErrorCode, RequestHeader, error_name, topics};
use smallvec::SmallVec;

use super::verification::{Clearance, Verification};
use super::{Caller, Handled, millis};
use crate::broker::Broker;
use crate::partition::{Appended, Commit, Origin};
use crate::snapshot::Snapshot;

const FIRST_VERSION_WITH_ZSTD: i16 = 7;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    incoming.check_version(ApiKey::Produce.versions().contains(&incoming.header.version))?;
    let Incoming { mut header, body } = incoming;
    let throttle_time_ms = caller
        .limit(QuotaKind::ProducerByteRate, &header)
        .map_or(0, |limit| limit.charge(&caller.broker, header.encoded_size() + body.len()).time_ms)
        .max(caller.busy_throttle_ms);
    // It would keep the connection's read buffer from being used again.
    header.client_id = None;
    let request = Request::decode(body, header.version)?;
    let verification = Verification::begin(&caller.broker, &caller.access(), &request, header.version);
    if verification.must_ask() {
        let (broker, listener) = (Arc::clone(&caller.broker), caller.listener.clone());
        return Ok(Reply::later(async move {
            let verification = verification.ask(&broker).await;
            let written = Written::append(&broker, request, (header, throttle_time_ms), verification)?;
            Ok(written.answer(&broker, &listener).await)
        }));
    }
    let written = Written::append(&caller.broker, request, (header, throttle_time_ms), verification)?;
    if written.is_unanswered {
        return Ok(Reply::Nothing);
    }
    if written.awaited.is_empty() {
        return Ok(Reply::Now(written.encode(&caller.broker, &caller.listener)));
    }
    let (broker, listener) = (Arc::clone(&caller.broker), caller.listener.clone());
    Ok(Reply::Settling(Box::pin(async move { Ok(written.answer(&broker, &listener).await) })))
}

/// A request whose batches have been appended or refused.
struct Written {
    header: RequestHeader,
    response: Response,
    /// By their places in `response`, where they stand as timed out.
    awaited: SmallVec<[(usize, Commit); 1]>,
    deadline: Instant,
    is_unanswered: bool,
}

impl Written {
    fn append(
        broker: &Broker,
        request: Request,
        (header, throttle_time_ms): (RequestHeader, i32),
        verification: Verification,
    ) -> Result<Self, Refusal> {
        let (snapshot, is_unanswered) = (broker.snapshot(), request.acks == 0);
        let (mut response, mut awaited) = (Response { throttle_time_ms, ..Response::default() }, SmallVec::new());
        for (place, PartitionData { topic, index, records }) in request.partitions.into_iter().enumerate() {
            let terms = (request.acks, header.version, verification.clearance(place));
            let answer = match append(&snapshot, (&topic, index), records, terms) {
                Err(refusal) => PartitionResponse::refused(topic, index, refusal),
                Ok(appended) => {
                    let error = match appended.commit {
                        Commit::Known(outcome) => outcome.err().unwrap_or(ErrorCode::None),
                        _ if is_unanswered => ErrorCode::None,
                        commit => {
                            awaited.push((place, commit));
                            ErrorCode::RequestTimedOut
                        }
                    };
                    PartitionResponse {
                        base_offset: appended.first_offset,
                        log_append_time: appended.append_time,
                        log_start_offset: appended.log_start,
                        ..PartitionResponse::new(topic, index, error)
                    }
                }
            };
            response.partitions.push(answer);
        }
        // Closing the connection is the only way to make a producer that gets no replies refresh its metadata.
        if let Some(failed) = response.partitions.iter().find(|answer| is_unanswered && answer.error != ErrorCode::None)
        {
            return Err(Refusal(format!("a write with acks=0 failed with {}", error_name(failed.error))));
        }
        let deadline = if awaited.is_empty() { Instant::NEVER } else { broker.host.now() + millis(request.timeout_ms) };
        Ok(Self { header, response, awaited, deadline, is_unanswered })
    }

    async fn answer(mut self, broker: &Broker, listener: &str) -> Outgoing {
        for (place, commit) in std::mem::take(&mut self.awaited) {
            if let Ok(outcome) = broker.host.timeout_at(self.deadline, commit.outcome()).await {
                self.response.partitions[place].error = outcome.err().unwrap_or(ErrorCode::None);
            }
        }
        if self.is_unanswered { Outgoing::default() } else { self.encode(broker, listener) }
    }

    fn encode(mut self, broker: &Broker, listener: &str) -> Outgoing {
        let Response { partitions, node_endpoints, .. } = &mut self.response;
        for answer in partitions.iter_mut().filter(|answer| answer.error == ErrorCode::NotLeaderOrFollower) {
            let partition = (&answer.topic, answer.index);
            answer.current_leader = broker.snapshot().redirect(partition, answer.error, listener, node_endpoints);
        }
        let mut frame = BytesMut::with_capacity(96);
        self.response.encode(&mut frame, &self.header);
        frame.freeze().into()
    }
}

fn append(
    snapshot: &Snapshot,
    (topic, index): (&klamm_wire::TopicKey, i32),
    records: BytesMut,
    (acks, version, clearance): (i16, i16, Clearance),
) -> Result<Appended, batch::Refusal> {
    let guard = clearance?;
    let partition = snapshot.partition(topic, index);
    let acks = match (acks, partition) {
        (_, Err(unknown @ (ErrorCode::UnknownTopicOrPartition | ErrorCode::UnknownTopicId))) => Err(unknown),
        (-1, _) => Ok(Acks::All),
        (0 | 1, _) => Ok(Acks::Leader),
        _ => Err(ErrorCode::InvalidRequiredAcks),
    }?;
    let partition = partition?;
    if topics::is_internal(&partition.name.topic) {
        return Err(ErrorCode::InvalidTopicException.into());
    }
    let origin = Origin::Client {
        zstd_allowed: version >= FIRST_VERSION_WITH_ZSTD,
        bumps_epoch: version >= Verification::FIRST_VERSION_THAT_ADDS,
    };
    let bytes = records.len() as u64;
    let appended = partition.append_transactional(records, origin, acks, guard)?;
    partition.bytes.produced.fetch_add(bytes, Ordering::Relaxed);
    Ok(appended)
}
