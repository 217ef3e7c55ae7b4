//! Reads the traffic between clients and brokers into the [`Ledger`], and loses the replies that it is told to.
//!
//! A record counts as sent once its client has written it, and as acknowledged once its client has read the reply.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use klamm_host::Host;
use klamm_sim::{ConnectionId, Network, Side, Traffic};
use klamm_wire::batch::batches;
use klamm_wire::messages::{DeleteRecordsRequest, ProduceResponse};
use klamm_wire::{ApiKey, ErrorCode, Message, NodeId, Offset, RequestHeader, TopicId, TopicPartition, frame, produce};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::ledger::{Answer, Attempt, Ledger, Print, TopicKey, digest};
use crate::limits;
use crate::topology::{Topology, host_name, is_broker};

/// More than any broker accepts. A connection that claims a larger frame is no longer followed.
const LARGEST_FRAME: usize = 256 << 20;
/// The oldest of more unanswered requests than this is forgotten.
const MOST_UNANSWERED: usize = 100_000;

/// `host` runs the task that breaks connections.
pub(crate) fn tap(network: &Network, host: &Host, topology: &Topology, ledger: Arc<Mutex<Ledger>>) {
    // Holds at most one connection for each `drop next` action.
    let (doom, mut doomed) = mpsc::unbounded_channel();
    let handle = network.clone();
    // A tap must leave the network alone. This task runs before any time passes, and so before the reply arrives.
    let breaker = async move {
        while let Some(connection) = doomed.recv().await {
            handle.reset(connection);
        }
    };
    host.spawn(breaker).detach();

    let nodes: BTreeMap<String, NodeId> = topology.node_ids().map(|id| (host_name(id), id)).collect();
    let mut calls: BTreeMap<ConnectionId, Conversation> = BTreeMap::new();
    network.tap(move |now, id, traffic| match (traffic, calls.get_mut(&id)) {
        (Traffic::Opened { client, server }, _) if !nodes.contains_key(&client.host) => {
            if let Some(&broker) = nodes.get(&server.host).filter(|node| is_broker(**node)) {
                calls.insert(id, Conversation { id: id.0, machine: client.host.clone(), broker, ..Default::default() });
            }
        }
        (Traffic::Sent { from: Side::Client, bytes }, Some(call)) => {
            call.requests.extend(bytes);
            while let Some(frame) = call.requests.next() {
                call.on_request(frame, &mut ledger.lock());
            }
        }
        (Traffic::Sent { from: Side::Server, bytes }, Some(call)) => {
            call.replies_sent.extend(bytes);
            while let Some(frame) = call.replies_sent.next() {
                if call.is_to_be_dropped(&frame, &mut ledger.lock()) {
                    let _ = doom.send(id);
                }
            }
        }
        (Traffic::Delivered { from: Side::Server, bytes }, Some(call)) => {
            call.replies_read.extend(bytes);
            while let Some(frame) = call.replies_read.next() {
                call.on_reply(frame, now.since_origin(), &mut ledger.lock());
            }
        }
        (Traffic::Closed, _) => drop(calls.remove(&id)),
        _ => {}
    });
}

/// Cuts a byte stream into frames.
#[derive(Default)]
struct Frames {
    buffer: BytesMut,
    is_garbled: bool,
}

impl Frames {
    fn extend(&mut self, bytes: &[u8]) {
        if !self.is_garbled {
            self.buffer.extend_from_slice(bytes);
        }
    }

    fn next(&mut self) -> Option<BytesMut> {
        let size = u32::from_be_bytes(*self.buffer.first_chunk()?) as usize;
        if size > LARGEST_FRAME {
            *self = Self { buffer: BytesMut::new(), is_garbled: true };
        }
        self.buffer.get(frame::SIZE_BYTES..)?.get(..size)?;
        self.buffer.advance(frame::SIZE_BYTES);
        Some(self.buffer.split_to(size))
    }
}

/// One connection from a client to a broker.
#[derive(Default)]
struct Conversation {
    id: u64,
    machine: String,
    broker: NodeId,
    requests: Frames,
    replies_sent: Frames,
    replies_read: Frames,
    /// The API keys of the requests that the broker has not answered, by correlation id.
    asked: VecDeque<(i32, i16)>,
    /// The version and the attempts of each Produce whose reply the client has not read, by correlation id.
    produced: VecDeque<(i32, (i16, Range<usize>))>,
}

impl Conversation {
    fn on_request(&mut self, mut frame: BytesMut, ledger: &mut Ledger) {
        let Ok(header) = RequestHeader::decode(&mut frame) else { return };
        if header.api() == Some(ApiKey::DeleteRecords) {
            on_delete_records(frame, header.version, ledger);
        } else if header.api() == Some(ApiKey::Produce)
            && let Ok(request) = produce::Request::decode(frame, header.version)
        {
            let first = ledger.attempts.len();
            self.on_produce(&header, &request, ledger);
            if request.acks == 0 {
                return;
            }
            remember(&mut self.produced, header.correlation_id, (header.version, first..ledger.attempts.len()));
        }
        remember(&mut self.asked, header.correlation_id, header.key);
    }

    fn on_produce(&self, header: &RequestHeader, request: &produce::Request, ledger: &mut Ledger) {
        let client_id = header.client_id.as_ref().map(|id| id.as_str().as_bytes());
        let client = digest([Some(self.machine.as_bytes()), client_id]);
        for data in &request.partitions {
            let Some(Ok(batch)) = batches(&data.records).next() else { continue };
            let Ok(records) = batch.records() else { continue };
            let records: Vec<Print> =
                records.iter().map_while(Result::ok).map(|record| Print::of(&batch, &record)).collect();
            if ledger.remembered >= limits::AUDITED_RECORDS {
                ledger.forgotten += records.len() as u64;
                continue;
            }
            ledger.remembered += records.len().max(1) as u64;
            let topic = match &data.topic {
                klamm_wire::TopicKey::Name(name) => TopicKey::Name(name.into()),
                klamm_wire::TopicKey::Id(id) => TopicKey::Id(*id),
            };
            ledger.attempts.push(Attempt {
                topic,
                index: data.index,
                client,
                connection: self.id,
                broker: self.broker,
                acks: request.acks,
                turn: ledger.attempts.len(),
                records,
                answer: Answer::None,
            });
        }
    }

    fn is_to_be_dropped(&mut self, reply: &[u8], ledger: &mut Ledger) -> bool {
        let key = answered(&mut self.asked, reply);
        let due = key.and_then(|key| ledger.replies_to_drop.get_mut(&key)).filter(|count| **count > 0);
        due.map(|count| *count -= 1).is_some()
    }

    fn on_reply(&mut self, frame: BytesMut, at: Duration, ledger: &mut Ledger) {
        let Some((version, attempts)) = answered(&mut self.produced, &frame) else { return };
        let mut frame = frame.freeze();
        let header = frame::decode_response_header(&mut frame, ApiKey::Produce.code(), version);
        let Ok(reply) = header.and_then(|_| ProduceResponse::decode(&mut frame, version)) else { return };
        let mut answers = BTreeMap::new();
        for topic in &reply.responses {
            let key = match version < klamm_wire::TopicKey::FIRST_VERSION_WITH_ID {
                true => TopicKey::Name((&topic.name).into()),
                false => TopicKey::Id(TopicId::from(topic.topic_id)),
            };
            answers.extend(topic.partition_responses.iter().map(|answer| ((key.clone(), answer.index), answer)));
        }
        let before_turn = ledger.attempts.len();
        for attempt in &mut ledger.attempts[attempts] {
            let Some(answer) = answers.get(&(attempt.topic.clone(), attempt.index)) else { continue };
            let topic = match &attempt.topic {
                TopicKey::Id(id) => Some(*id),
                TopicKey::Name(name) => ledger.ids.get(&(name.clone(), self.broker)).copied(),
            };
            attempt.answer = match answer.error_code {
                0 => Answer::Acknowledged { first: Offset(answer.base_offset), at, topic },
                code => Answer::Failed { is_refusal: !may_follow_an_append(code.into()), before_turn },
            };
        }
    }
}

fn on_delete_records(frame: BytesMut, version: i16, ledger: &mut Ledger) {
    let Ok(request) = DeleteRecordsRequest::decode(&mut frame.freeze(), version) else { return };
    for topic in &request.topics {
        for partition in &topic.partitions {
            // This stands for the high watermark, wherever that is.
            let offset = Offset(if partition.offset == -1 { i64::MAX } else { partition.offset });
            let asked =
                ledger.deletions_asked.entry(TopicPartition::new(&topic.name, partition.partition_index)).or_default();
            *asked = offset.max(*asked);
        }
    }
}

fn remember<T>(waiting: &mut VecDeque<(i32, T)>, correlation_id: i32, request: T) {
    if waiting.len() == MOST_UNANSWERED {
        waiting.pop_front();
    }
    waiting.push_back((correlation_id, request));
}

/// Replies come in the order of their requests.
fn answered<T>(waiting: &mut VecDeque<(i32, T)>, reply: &[u8]) -> Option<T> {
    let correlation_id = i32::from_be_bytes(*reply.first_chunk()?);
    waiting.pop_front_if(|(id, _)| *id == correlation_id).map(|(_, request)| request)
}

fn may_follow_an_append(code: ErrorCode) -> bool {
    matches!(
        code,
        ErrorCode::RequestTimedOut
            | ErrorCode::NotEnoughReplicasAfterAppend
            | ErrorCode::NotLeaderOrFollower
            | ErrorCode::KafkaStorageError
            | ErrorCode::UnknownServerError
    )
}
