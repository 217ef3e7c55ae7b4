//! The messages whose types the controller keeps to itself, field for field as postcard has them.
//!
//! A message is read only if no byte is left over, so a change in the controller fails the page's tests.

#![expect(dead_code, reason = "most fields are read only by Debug")]

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use klamm_host::Address;
use klamm_metadata::Batch;
use klamm_wire::{ClusterId, NodeId, Offset};
use serde::Deserialize;

/// Records of the metadata log.
#[derive(Deserialize)]
pub(super) struct Encoded(Bytes);

impl fmt::Debug for Encoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Batch::decode(Offset::NONE, &self.0) {
            Ok(batch) => batch.records.fmt(f),
            Err(_) => self.0.fmt(f),
        }
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct FetchMetadata {
    broker: NodeId,
    cluster_id: Option<ClusterId>,
    acted_on: Offset,
    pub after: Offset,
    resume: Option<(Offset, u64)>,
    max_wait: Duration,
}

#[derive(Debug, Deserialize)]
pub(super) enum MetadataUpdate {
    Entries { entries: Vec<Encoded>, committed: Offset },
    Snapshot { offset: Offset, position: u64, bytes: Part, is_last: bool },
    OtherCluster(ClusterId),
}

/// A stretch of a snapshot, which may begin and end within a record.
#[derive(Deserialize)]
pub(super) struct Part(Bytes);

impl fmt::Debug for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.len().fmt(f)
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Forward {
    pub api_key: i16,
    pub version: i16,
    pub body: Bytes,
    client: Option<klamm_metadata::Identity>,
    id: u64,
}

#[derive(Debug, Deserialize)]
pub(super) struct Forwarded {
    pub body: Result<Bytes, String>,
    pub offset: Offset,
}

#[derive(Debug, Deserialize)]
pub(super) struct Standing {
    node: NodeId,
    process: u128,
    pub history: Option<History>,
}

#[derive(Debug, Deserialize)]
pub(super) struct History {
    cluster_id: ClusterId,
    voters: BTreeMap<NodeId, Address>,
    pub term: u64,
    has_led: bool,
    last: Position,
    witnesses: Vec<u128>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Addressed<M> {
    cluster_id: ClusterId,
    to: NodeId,
    pub message: M,
}

#[derive(Debug, Deserialize)]
pub(super) enum Declined {
    NotRunning,
    Misdirected,
    NotVoting,
    Gap,
}

#[derive(Debug, Deserialize)]
pub(super) struct Position {
    term: u64,
    pub index: u64,
}

#[derive(Debug, Deserialize)]
pub(super) struct Ballot {
    pub term: u64,
    node: NodeId,
    has_won: bool,
}

#[derive(Debug, Deserialize)]
pub(super) struct Entry {
    position: Position,
    payload: Payload,
}

#[derive(Debug, Deserialize)]
enum Payload {
    Blank,
    Voters(BTreeMap<NodeId, Address>),
    Records(Encoded),
}

#[derive(Debug, Deserialize)]
pub(super) struct Append {
    pub ballot: Ballot,
    previous: Option<Position>,
    pub entries: Vec<Entry>,
    committed: Option<Position>,
}

#[derive(Debug, Deserialize)]
pub(super) enum Appended {
    All,
    Conflict,
    Outvoted(Ballot),
}

#[derive(Debug, Deserialize)]
pub(super) struct AskVote {
    pub ballot: Ballot,
    last: Option<Position>,
    pub is_trial: bool,
    handed_over_by: Option<Ballot>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Voted {
    ballot: Ballot,
    last: Option<Position>,
    pub is_granted: bool,
}

#[derive(Debug, Deserialize)]
pub(super) struct Install {
    ballot: Ballot,
    pub last: Position,
    records: Encoded,
}

#[derive(Debug, Deserialize)]
pub(super) struct HandOver {
    ballot: Ballot,
    pub successor: NodeId,
    last: Option<Position>,
}
