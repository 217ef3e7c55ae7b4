//! Fetch v4-18, for consumers and followers. Records leave as ranges of segment files.

use std::sync::atomic::Ordering;
use std::time::Duration;

use klamm_host::{FileRange, Outgoing};
use klamm_rpc::{Incoming, Reply};
use klamm_wire::fetch::{Part, Response};
use klamm_wire::messages::FetchRequest;
use klamm_wire::quota::QuotaKind;
use klamm_wire::{ApiKey, BrokerEpoch, ErrorCode, NodeId, RequestHeader};

use super::{Caller, Handled, millis};
use crate::fetch::{Demand, gather};
use crate::partition::{Isolation, Reader};
use crate::quotas::Throttle;
use crate::snapshot::Snapshot;

const FIRST_VERSION_FOR_ANY_REPLICA: i16 = 11;
const FIRST_VERSION_WITH_REPLICA_STATE: i16 = 15;
const FIRST_VERSION_WITH_ENDPOINTS: i16 = 16;
const READ_COMMITTED: i8 = 1;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (request, responder): (FetchRequest, _) = (incoming.decode()?, incoming.responder());
    let (broker, listener, version) = (caller.broker.clone(), caller.listener.clone(), responder.version());
    let reader = reader(&request, version);
    let lease = match caller.sessions.lease((&request, version), reader, &broker.session_slots, &broker.host) {
        Ok(lease) => lease,
        Err(error) => return Ok(Reply::Now(encode(Response { error, ..Response::default() }, responder.header()))),
    };
    let max_bytes = usize::try_from(request.max_bytes).unwrap_or(0).min(broker.settings.fetch_max_bytes);
    let (limit, access) = match reader {
        Reader::Client { .. } => (caller.limit(QuotaKind::ConsumerByteRate, &incoming.header), caller.access()),
        Reader::Follower { .. } => (None, caller.access_as_broker(ApiKey::Fetch)),
    };
    let max_bytes = limit.as_ref().map_or(max_bytes, |limit| max_bytes.min(limit.burst_bytes(&broker).max(1)));
    let min_bytes = usize::try_from(request.min_bytes).unwrap_or(0).min(max_bytes);
    // A connection whose client has vanished is not idle while it waits.
    let max_wait = millis(request.max_wait_ms).min(broker.settings.connections_max_idle.unwrap_or(Duration::MAX));
    let rack =
        Some(request.rack_id).filter(|rack| !rack.as_str().is_empty() && matches!(reader, Reader::Client { .. }));
    let demand = Demand { min_bytes, max_bytes, max_wait, rack, access };
    let busy_throttle_ms = caller.busy_throttle_ms;
    Ok(Reply::later(async move {
        let charge = |found: &Response<FileRange>| match &limit {
            Some(limit) => limit.charge(&broker, encode(found.clone(), responder.header()).len()),
            None => Throttle::default(),
        };
        let mut response = gather(&broker, lease, demand, charge).await;
        response.throttle_time_ms = response.throttle_time_ms.max(busy_throttle_ms);
        if matches!(reader, Reader::Client { .. }) && broker.gauges.is_watched() {
            count_bytes(&broker.snapshot(), &response);
        }
        let unknown = [ErrorCode::UnknownTopicOrPartition, ErrorCode::UnknownTopicId];
        for answer in response.partitions.iter_mut().filter(|answer| unknown.contains(&answer.error)) {
            // Kafka sends an empty list here, and null with other errors.
            answer.aborted_transactions = Some(Vec::new());
        }
        let misdirected = response.partitions.iter_mut().filter(|answer| answer.error != ErrorCode::None);
        for answer in misdirected.filter(|_| version >= FIRST_VERSION_WITH_ENDPOINTS) {
            let (partition, endpoints) = ((&answer.topic, answer.index), &mut response.node_endpoints);
            answer.current_leader = broker.snapshot().redirect(partition, answer.error, &listener, endpoints);
        }
        Ok(encode(response, responder.header()))
    }))
}

fn count_bytes(snapshot: &Snapshot, response: &Response<FileRange>) {
    for answer in response.partitions.iter().filter(|answer| !answer.records.is_empty()) {
        if let Ok(partition) = snapshot.partition(&answer.topic, answer.index) {
            let bytes = answer.records.iter().map(|range| range.length as u64).sum();
            partition.bytes.fetched.fetch_add(bytes, Ordering::Relaxed);
        }
    }
}

fn reader(request: &FetchRequest, version: i16) -> Reader {
    let (id, epoch) = match version >= FIRST_VERSION_WITH_REPLICA_STATE {
        true => (request.replica_state.replica_id, BrokerEpoch(request.replica_state.replica_epoch).known()),
        false => (request.replica_id, None),
    };
    match NodeId(id).known() {
        Some(id) => Reader::Follower { id, epoch },
        None => Reader::Client {
            isolation: isolation(request.isolation_level),
            needs_leader: version < FIRST_VERSION_FOR_ANY_REPLICA,
        },
    }
}

pub(super) fn isolation(level: i8) -> Isolation {
    if level == READ_COMMITTED { Isolation::LastStable } else { Isolation::HighWatermark }
}

fn encode(response: Response<FileRange>, header: &RequestHeader) -> Outgoing {
    let mut outgoing = Outgoing::default();
    let send = |part| match part {
        Part::Encoded(bytes) => outgoing.push(bytes),
        Part::Records(range) => outgoing.push(range),
    };
    response.encode(header, |range: &FileRange| range.length, send);
    outgoing
}
