//! Produce v3-13.
//!
//! Unlike in Kafka, a connection's next Produce is appended while this one waits for its followers. Replies still
//! leave in order.

use std::sync::Arc;

use bytes::BytesMut;
use klamm_host::Outgoing;
use klamm_replica::Acks;
use klamm_rpc::{Incoming, Refusal, Reply};
use klamm_wire::batch::{self, Header};
use klamm_wire::produce::{PartitionData, PartitionResponse, Request, Response};
use klamm_wire::{ApiKey, ErrorCode, RequestHeader, error_name, topics};
use smallvec::SmallVec;

use super::{Caller, Handled, millis};
use crate::broker::Broker;
use crate::partition::{Appended, Commit, Origin};
use crate::snapshot::Snapshot;

const FIRST_VERSION_WITH_ZSTD: i16 = 7;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    incoming.check_version(ApiKey::Produce.versions().contains(&incoming.header.version))?;
    let Incoming { mut header, body } = incoming;
    // It would keep the connection's read buffer from being used again.
    header.client_id = None;
    let request = Request::decode(body, header.version)?;
    let (broker, snapshot) = (&caller.broker, caller.broker.snapshot());

    let mut response = Response::default();
    let mut awaited = SmallVec::<[(usize, Commit); 1]>::new();
    for PartitionData { topic, index, records } in request.partitions {
        let answer = match append(&snapshot, (&topic, index), records, request.acks, header.version) {
            Err(refusal) => PartitionResponse::refused(topic, index, refusal),
            Ok(appended) => {
                let error = match appended.commit {
                    Commit::Known(outcome) => outcome.err().unwrap_or(ErrorCode::None),
                    _ if request.acks == 0 => ErrorCode::None,
                    commit => {
                        awaited.push((response.partitions.len(), commit));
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

    if request.acks == 0 {
        // Closing the connection is the only way to make such a producer refresh its metadata.
        return match response.partitions.iter().find(|answer| answer.error != ErrorCode::None) {
            Some(answer) => Err(Refusal(format!("a write with acks=0 failed with {}", error_name(answer.error)))),
            None => Ok(Reply::Nothing),
        };
    }
    if awaited.is_empty() {
        return Ok(Reply::Now(encode(broker, &caller.listener, response, &header)));
    }
    let (broker, listener) = (Arc::clone(broker), caller.listener.clone());
    let deadline = broker.host.now() + millis(request.timeout_ms);
    Ok(Reply::Settling(Box::pin(async move {
        for (place, commit) in awaited {
            if let Ok(outcome) = broker.host.timeout_at(deadline, commit.outcome()).await {
                response.partitions[place].error = outcome.err().unwrap_or(ErrorCode::None);
            }
        }
        Ok(encode(&broker, &listener, response, &header))
    })))
}

fn append(
    snapshot: &Snapshot,
    (topic, index): (&klamm_wire::TopicKey, i32),
    records: BytesMut,
    acks: i16,
    version: i16,
) -> Result<Appended, batch::Refusal> {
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
    if Header::parse(&records).is_ok_and(|header| header.is_transactional()) {
        return Err(ErrorCode::InvalidTxnState.into());
    }
    partition.append(records, Origin::Client { zstd_allowed: version >= FIRST_VERSION_WITH_ZSTD }, acks)
}

fn encode(broker: &Broker, listener: &str, mut response: Response, header: &RequestHeader) -> Outgoing {
    for answer in response.partitions.iter_mut().filter(|answer| answer.error == ErrorCode::NotLeaderOrFollower) {
        let partition = (&answer.topic, answer.index);
        answer.current_leader =
            broker.snapshot().redirect(partition, answer.error, listener, &mut response.node_endpoints);
    }
    let mut frame = BytesMut::with_capacity(96);
    response.encode(&mut frame, header);
    frame.freeze().into()
}
