//! Forges the replies that `fail` gives: the error, wherever Kafka's own reply would carry it.

mod coordinators;
mod nodes;
mod records;
#[cfg(test)]
mod tests;

use bytes::{Buf, Bytes, BytesMut};
use klamm_wire::messages::*;
use klamm_wire::{ErrorCode, Message, Request, RequestHeader, error_name, frame};

use crate::action::{Api, Direction};

/// What a leader may answer although it has appended the records.
const AFTER_AN_APPEND: [ErrorCode; 5] = [
    ErrorCode::RequestTimedOut,
    ErrorCode::NotEnoughReplicasAfterAppend,
    ErrorCode::NotLeaderOrFollower,
    ErrorCode::KafkaStorageError,
    ErrorCode::UnknownServerError,
];

/// A request of Kafka's that can be failed. `None` means that this message has no place for an error.
trait Refusable: Request {
    /// A reply with an entry for each thing that was asked about, and nothing in them.
    fn outline(self, _version: i16) -> Option<Self::Response> {
        Some(Self::Response::default())
    }

    fn spoil(reply: Self::Response, version: i16, error_code: i16) -> Option<Self::Response>;
}

type Forger = fn(Direction, &RequestHeader, Bytes, ErrorCode) -> Option<BytesMut>;

fn forger(api: ApiKey) -> Option<Forger> {
    Some(match api {
        ApiKey::Produce => forge_as::<ProduceRequest>,
        ApiKey::Fetch => forge_as::<FetchRequest>,
        ApiKey::ListOffsets => forge_as::<ListOffsetsRequest>,
        ApiKey::Metadata => forge_as::<MetadataRequest>,
        ApiKey::OffsetForLeaderEpoch => forge_as::<OffsetForLeaderEpochRequest>,
        ApiKey::CreateTopics => forge_as::<CreateTopicsRequest>,
        ApiKey::FindCoordinator => forge_as::<FindCoordinatorRequest>,
        ApiKey::OffsetCommit => forge_as::<OffsetCommitRequest>,
        ApiKey::OffsetFetch => forge_as::<OffsetFetchRequest>,
        ApiKey::JoinGroup => forge_as::<JoinGroupRequest>,
        ApiKey::SyncGroup => forge_as::<SyncGroupRequest>,
        ApiKey::Heartbeat => forge_as::<HeartbeatRequest>,
        ApiKey::LeaveGroup => forge_as::<LeaveGroupRequest>,
        ApiKey::ConsumerGroupHeartbeat => forge_as::<ConsumerGroupHeartbeatRequest>,
        ApiKey::StreamsGroupHeartbeat => forge_as::<StreamsGroupHeartbeatRequest>,
        ApiKey::InitProducerId => forge_as::<InitProducerIdRequest>,
        ApiKey::AddPartitionsToTxn => forge_as::<AddPartitionsToTxnRequest>,
        ApiKey::AddOffsetsToTxn => forge_as::<AddOffsetsToTxnRequest>,
        ApiKey::TxnOffsetCommit => forge_as::<TxnOffsetCommitRequest>,
        ApiKey::EndTxn => forge_as::<EndTxnRequest>,
        ApiKey::WriteTxnMarkers => forge_as::<WriteTxnMarkersRequest>,
        _ => return None,
    })
}

/// Refuses an error that cannot be forged, or that would deny a write or a decision that has been made.
pub(crate) fn check_refusal(api: Api, direction: Direction, error: ErrorCode) -> Result<(), String> {
    let possible = match api {
        Api::Kafka(ApiKey::Produce) if direction == Direction::Reply => AFTER_AN_APPEND.to_vec(),
        Api::Kafka(api) if forger(api).is_some() => return Ok(()),
        Api::Kafka(_) => vec![],
        Api::Internal(api) => nodes::errors(api, direction),
    };
    if possible.is_empty() {
        return Err(format!("{api} cannot be failed; drop, hold or delay it. docs/actions.md lists the APIs that can"));
    }
    if possible.contains(&error) {
        return Ok(());
    }
    let names: Vec<String> = possible.into_iter().map(error_name).collect();
    let advice =
        if direction == Direction::Reply { "; the others say that nothing was done, so fail the request" } else { "" };
    Err(format!("a {direction} of {api} can fail with {}{advice}", names.join(", ")))
}

/// The error for a request, or in place of a reply. Both frames are without their length.
pub(super) fn forge(
    api: Api,
    direction: Direction,
    header: &RequestHeader,
    frame: &Bytes,
    error: ErrorCode,
) -> Option<Bytes> {
    let mut body = frame.clone();
    match direction {
        Direction::Request => RequestHeader::decode(&mut body).map(drop).ok()?,
        Direction::Reply => frame::decode_response_header(&mut body, header.key, header.version).map(drop).ok()?,
    }
    let mut reply = match api {
        Api::Kafka(api) if api.versions().contains(&header.version) => forger(api)?(direction, header, body, error)?,
        Api::Kafka(_) => return None,
        Api::Internal(api) => nodes::forge(api, direction, header, &body, error)?,
    };
    reply.advance(frame::SIZE_BYTES);
    Some(reply.freeze())
}

fn forge_as<R: Refusable>(
    direction: Direction,
    header: &RequestHeader,
    mut body: Bytes,
    error: ErrorCode,
) -> Option<BytesMut> {
    let reply = match direction {
        Direction::Request => R::decode(&mut body, header.version).ok()?.outline(header.version)?,
        Direction::Reply => R::Response::decode(&mut body, header.version).ok()?,
    };
    let mut out = BytesMut::new();
    frame::encode_response(&mut out, header, &R::spoil(reply, header.version, error.code())?).ok()?;
    Some(out)
}

/// One entry of a reply for each of a request.
fn each<A, B: Default>(asked: Vec<A>, fill: impl Fn(A, &mut B)) -> Vec<B> {
    let answer = |item| {
        let mut entry = B::default();
        fill(item, &mut entry);
        entry
    };
    asked.into_iter().map(answer).collect()
}

/// Changes every entry, of which there must be one.
fn all<'a, T: 'a>(entries: impl IntoIterator<Item = &'a mut T>, change: impl Fn(&mut T)) -> Option<()> {
    entries.into_iter().fold(None, |_, entry| {
        change(entry);
        Some(())
    })
}
