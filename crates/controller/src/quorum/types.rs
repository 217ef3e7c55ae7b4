//! What the quorum stores and sends, and how each of these looks to openraft, whose own types never leave memory.

use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;
use klamm_host::Address;
use klamm_wire::{ClusterId, NodeId, Offset};
use openraft::type_config::alias::{EntryOf, LogIdOf, SnapshotOf, StoredMembershipOf, VoteOf};
use openraft::{EntryPayload, Membership, SnapshotMeta};
use serde::{Deserialize, Serialize};

use super::runtime::HostRuntime;

openraft::declare_raft_types!(
    pub(crate) Types:
        D = Records,
        R = (),
        NodeId = NodeId,
        Node = Address,
        LeaderId = openraft::impls::leader_id_std::LeaderId<u64, NodeId>,
        AsyncRuntime = HostRuntime,
);

/// The encoded records of one entry.
#[derive(Clone, Debug)]
pub(crate) struct Records(pub Bytes);

impl fmt::Display for Records {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes of records", self.0.len())
    }
}

/// What the controllers agreed on when they formed the cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Charter {
    pub cluster_id: ClusterId,
    pub voters: BTreeMap<NodeId, Address>,
}

impl Charter {
    /// Every log of the cluster begins with this entry, which needs no leader.
    pub fn first_entry(&self) -> Entry {
        Entry { position: Position::FIRST, payload: Payload::Voters(self.voters.clone()) }
    }

    pub fn membership(&self) -> StoredMembershipOf<Types> {
        StoredMembershipOf::<Types>::new(Some(Position::FIRST.into()), membership(self.voters.clone()))
    }
}

fn membership(voters: BTreeMap<NodeId, Address>) -> Membership<NodeId, Address> {
    Membership::new(vec![voters.keys().copied().collect()], voters).expect("every voter has an address")
}

/// Names an entry. Of two logs, the one whose last position is greater is the more complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Position {
    pub term: u64,
    pub index: u64,
}

impl Position {
    pub const FIRST: Self = Self { term: 0, index: 0 };

    pub fn offset(self) -> Offset {
        Offset(self.index as i64)
    }
}

impl From<LogIdOf<Types>> for Position {
    fn from(id: LogIdOf<Types>) -> Self {
        Self { term: id.leader_id.term, index: id.index }
    }
}

impl From<Position> for LogIdOf<Types> {
    fn from(position: Position) -> Self {
        Self::new_term_index(position.term, position.index)
    }
}

/// The node that a controller backs in a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ballot {
    pub term: u64,
    pub node: NodeId,
    pub has_won: bool,
}

impl From<VoteOf<Types>> for Ballot {
    fn from(vote: VoteOf<Types>) -> Self {
        Self { term: vote.leader_id.term, node: vote.leader_id.voted_for, has_won: vote.committed }
    }
}

impl From<Ballot> for VoteOf<Types> {
    fn from(Ballot { term, node, has_won }: Ballot) -> Self {
        if has_won { Self::new_committed(term, node) } else { Self::new(term, node) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub position: Position,
    pub payload: Payload,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Payload {
    /// A new leader's first entry.
    Blank,
    Voters(BTreeMap<NodeId, Address>),
    Records(Bytes),
}

impl Entry {
    pub fn records(&self) -> Bytes {
        if let Payload::Records(records) = &self.payload { records.clone() } else { Bytes::new() }
    }
}

impl From<EntryOf<Types>> for Entry {
    fn from(entry: EntryOf<Types>) -> Self {
        let payload = match entry.payload {
            EntryPayload::Blank => Payload::Blank,
            EntryPayload::Normal(Records(records)) => Payload::Records(records),
            EntryPayload::Membership(all) => Payload::Voters(all.nodes().map(|(id, at)| (*id, at.clone())).collect()),
        };
        Self { position: entry.log_id.into(), payload }
    }
}

impl From<Entry> for EntryOf<Types> {
    fn from(entry: Entry) -> Self {
        let payload = match entry.payload {
            Payload::Blank => EntryPayload::Blank,
            Payload::Records(records) => EntryPayload::Normal(Records(records)),
            Payload::Voters(voters) => EntryPayload::Membership(membership(voters)),
        };
        Self { log_id: entry.position.into(), payload }
    }
}

/// The encoded records that stand for every entry up to `last`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub last: Position,
    pub records: Bytes,
}

impl Snapshot {
    pub fn with_meta(self, charter: &Charter) -> SnapshotOf<Types, Self> {
        let meta = SnapshotMeta { last_log_id: Some(self.last.into()), last_membership: charter.membership() };
        openraft::Snapshot { meta, snapshot: self }
    }
}
