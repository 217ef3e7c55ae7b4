//! Pairs a connection's replies with its requests, and reads of each only what cannot wait until someone looks:
//! whether it is routine, its errors, and what it adds to its client's usage.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use klamm_lab::internal::{Direction, read_controller_message, read_kafka_message};
use klamm_wire::messages::{ConsumerGroupHeartbeatRequest, ConsumerGroupHeartbeatResponse};
use klamm_wire::messages::{StreamsGroupHeartbeatRequest, StreamsGroupHeartbeatResponse};
use klamm_wire::{ApiKey, ErrorCode, Message, RequestHeader, error_name, frame};

use super::connections::Step;
use super::facts::{self, Failure};
use super::kept::{Contents, Route};
use super::transfers::{self, Offered};
use super::{Refusal, tree};

/// Beyond this many unanswered requests on a connection, the oldest is no longer paired.
const MOST_UNANSWERED: usize = 10_000;
/// Of one frame, once its records are cut down.
const MOST_KEPT_BYTES: usize = 64 << 10;
/// A larger reply is not searched for errors, unless it is to a Produce or a Fetch.
const MOST_SEARCHED_BYTES: usize = 1 << 20;
/// What is kept of a frame that is no message.
const MALFORMED_BYTES: usize = 64;

#[derive(Default)]
pub struct Talk {
    unanswered: VecDeque<Asked>,
    /// The last fetch found records, so the next one is their receipt.
    is_receipt_due: bool,
    /// It has begun a login, after which any frame that cannot be read may be a bare token.
    is_secretive: bool,
}

struct Asked {
    number: u64,
    header: RequestHeader,
    is_routine: bool,
    offered: Vec<Offered>,
}

pub struct Examined {
    pub key_and_version: Option<(i16, i16)>,
    pub is_routine: bool,
    pub error: Option<ErrorCode>,
    pub contents: Contents,
    /// The number of the request that it answers.
    pub request: Option<u64>,
}

impl Examined {
    fn secret() -> Self {
        Self { contents: Contents::Secret, ..Self::stray(String::new(), &[]) }
    }

    fn stray(reason: String, bytes: &[u8]) -> Self {
        Self {
            key_and_version: None,
            is_routine: false,
            error: None,
            contents: malformed(reason, bytes),
            request: None,
        }
    }
}

pub fn malformed(reason: String, bytes: &[u8]) -> Contents {
    Contents::Malformed(reason, Bytes::copy_from_slice(&bytes[..bytes.len().min(MALFORMED_BYTES)]))
}

fn bounded(contents: Contents) -> Contents {
    match contents {
        Contents::Whole(bytes) | Contents::Slimmed(bytes) if bytes.len() > MOST_KEPT_BYTES => Contents::TooLarge,
        contents => contents,
    }
}

impl Talk {
    pub fn on_garble(&self, bytes: &[u8]) -> Examined {
        let reason = "malformed: its first four bytes are not the size of a frame";
        if self.is_secretive { Examined::secret() } else { Examined::stray(reason.to_owned(), bytes) }
    }

    pub fn on_request(&mut self, frame: BytesMut, number: u64, route: &Route, step: &mut Step<'_>) -> Examined {
        let mut rest = &frame[..];
        let header = match RequestHeader::decode(&mut rest) {
            Ok(header) if header.api().is_none() && self.is_secretive => return Examined::secret(),
            Err(_) if self.is_secretive => return Examined::secret(),
            Ok(header) => header,
            Err(error) => return Examined::stray(error.to_string(), &frame),
        };
        let (key, version, header_length) = (header.key, header.version, frame.len() - rest.len());
        let (mut offered, mut is_answered) = (Vec::new(), true);
        let is_routine;
        self.is_secretive |= header.api() == Some(ApiKey::SaslHandshake);
        let contents = if header.api() == Some(ApiKey::Produce) {
            let contents;
            (contents, offered, is_answered) = transfers::on_produce(frame, &header, header_length, route, step);
            is_routine = route.is_of_mirror && offered.iter().all(Offered::is_bookkeeping);
            contents
        } else {
            let frame = frame.freeze();
            let mut body = frame.slice(header_length..);
            is_routine = match header.api() {
                Some(ApiKey::Fetch) => {
                    transfers::on_fetch(body, version, route, step);
                    !std::mem::take(&mut self.is_receipt_due)
                }
                Some(ApiKey::Heartbeat) => true,
                // A member sends only what has changed (KIP-848).
                Some(ApiKey::ConsumerGroupHeartbeat) => ConsumerGroupHeartbeatRequest::decode(&mut body, version)
                    .is_ok_and(|it| {
                        it.member_epoch > 0 && it.subscribed_topic_names.is_none() && it.topic_partitions.is_none()
                    }),
                Some(ApiKey::StreamsGroupHeartbeat) => StreamsGroupHeartbeatRequest::decode(&mut body, version)
                    .is_ok_and(|it| it.member_epoch > 0 && it.active_tasks.is_none()),
                // A mirror looks for news at short intervals.
                Some(
                    ApiKey::ApiVersions
                    | ApiKey::Metadata
                    | ApiKey::ListOffsets
                    | ApiKey::ListGroups
                    | ApiKey::FindCoordinator
                    | ApiKey::OffsetFetch
                    | ApiKey::DescribeCluster
                    | ApiKey::DescribeGroups
                    | ApiKey::ConsumerGroupDescribe
                    | ApiKey::DescribeConfigs,
                ) => route.is_of_mirror,
                Some(_) => false,
                None if route.is_of_client() => false,
                None => read_controller_message(key, Direction::Request, &body, None).is_some_and(|it| it.is_routine),
            };
            Contents::Whole(frame)
        };
        if is_answered {
            if self.unanswered.len() == MOST_UNANSWERED {
                self.unanswered.pop_front();
            }
            let header = RequestHeader { client_id: None, ..header };
            self.unanswered.push_back(Asked { number, header, is_routine, offered });
        }
        Examined {
            key_and_version: Some((key, version)),
            is_routine,
            error: None,
            contents: bounded(contents),
            request: None,
        }
    }

    pub fn on_reply(&mut self, frame: BytesMut, at: Duration, route: &Route, step: &mut Step<'_>) -> Examined {
        let Some(asked) = (&frame[..]).try_get_i32().ok().and_then(|correlation_id| self.answer(correlation_id)) else {
            return Examined::stray("its request was not seen".to_owned(), &frame);
        };
        let (frame, RequestHeader { key, version, .. }) = (frame.freeze(), asked.header.clone());
        let mut body = frame.clone();
        if let Err(error) = frame::decode_response_header(&mut body, key, version) {
            return Examined::stray(error.to_string(), &frame);
        }
        let (mut contents, mut is_routine, mut error) = (Contents::Whole(frame), asked.is_routine, None);
        let failures = match asked.header.api() {
            Some(ApiKey::Produce) => transfers::on_produced(body, version, &asked.offered, route, step),
            Some(ApiKey::Fetch) => {
                let fetched = transfers::on_fetched(body, &asked.header, route, step);
                (self.is_receipt_due, is_routine) = (fetched.has_news, !fetched.has_news && !fetched.diverges);
                contents = fetched.slimmed.map_or(contents, Contents::Slimmed);
                fetched.failures
            }
            Some(api) => {
                if api == ApiKey::ConsumerGroupHeartbeat {
                    let reply = ConsumerGroupHeartbeatResponse::decode(&mut body.clone(), version);
                    is_routine &= reply.is_ok_and(|reply| reply.assignment.is_none());
                } else if api == ApiKey::StreamsGroupHeartbeat {
                    let reply = StreamsGroupHeartbeatResponse::decode(&mut body.clone(), version);
                    is_routine &= reply.is_ok_and(|reply| reply.active_tasks.is_none());
                }
                failures_in(api, version, body, step)
            }
            None => {
                let reply = read_controller_message(key, Direction::Reply, &body, None);
                is_routine &= reply.as_ref().is_some_and(|reply| reply.is_routine);
                error = reply.and_then(|reply| reply.error);
                Vec::new()
            }
        };
        let error = error.or(failures.first().map(|failure| failure.error));
        refuse(&asked, failures, at, route, step);
        let (key_and_version, is_routine) = (Some((key, version)), is_routine && error.is_none());
        Examined { key_and_version, is_routine, error, contents: bounded(contents), request: Some(asked.number) }
    }

    /// Replies come in the order of their requests, so whatever was asked earlier has none.
    fn answer(&mut self, correlation_id: i32) -> Option<Asked> {
        let place = self.unanswered.iter().position(|asked| asked.header.correlation_id == correlation_id)?;
        self.unanswered.drain(..=place).next_back()
    }
}

/// A version that the server does not have is refused in version 0, which the asker is sure to know.
pub fn reply_version(api: ApiKey, version: i16, body: &[u8]) -> i16 {
    let is_refusal =
        api == ApiKey::ApiVersions && body.starts_with(&ErrorCode::UnsupportedVersion.code().to_be_bytes());
    if is_refusal { 0 } else { version }
}

fn failures_in(api: ApiKey, version: i16, body: Bytes, step: &Step<'_>) -> Vec<Failure> {
    if body.len() > MOST_SEARCHED_BYTES {
        return Vec::new();
    }
    let reply = read_kafka_message(api, reply_version(api, version, &body), Direction::Reply, body);
    reply.map(|reply| facts::failures(&*reply, step.namer)).unwrap_or_default()
}

fn refuse(asked: &Asked, failures: Vec<Failure>, at: Duration, route: &Route, step: &mut Step<'_>) {
    // Clients find their version of ApiVersions by trying.
    let api = asked.header.api().filter(|api| *api != ApiKey::ApiVersions);
    let Some(api) = api.filter(|_| route.is_of_client() && !failures.is_empty()) else { return };
    let group_asked_about = || {
        let (header, body) = step.store.get(asked.number)?.open().ok()?;
        let request = read_kafka_message(api, header.version, Direction::Request, body).ok()?;
        Some(tree::of(&*request).text("group_id")?.to_owned())
    };
    let asked_about = if matches!(api, ApiKey::Produce | ApiKey::Fetch) { None } else { group_asked_about() };
    step.tally.refuse(failures.into_iter().map(|Failure { error, partition, group }| Refusal {
        at,
        client: route.asker.id.clone(),
        node: route.server.id.clone(),
        api: api.name().to_owned(),
        error: error_name(error),
        partition,
        group: group.or_else(|| asked_about.clone()),
    }));
}
