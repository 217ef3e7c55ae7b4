//! What controllers say to each other, and how a running [`Quorum`] answers.

use std::sync::atomic::Ordering;

use klamm_rpc::Internal;
use klamm_wire::{ClusterId, NodeId};
use openraft::raft::{AppendEntriesRequest, AppendError, TransferLeaderRequest, VoteRequest};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Quorum;
use super::types::{Ballot, Entry, Position, Snapshot};

/// A message that only the named member of the named cluster may act on.
#[derive(Serialize, Deserialize)]
pub(crate) struct Addressed<M> {
    pub cluster_id: ClusterId,
    pub to: NodeId,
    pub message: M,
}

pub(crate) trait QuorumMessage: Serialize + DeserializeOwned + Send + Sync + 'static {
    const KEY: i16;
    type Answer: Serialize + DeserializeOwned + Send + 'static;

    fn deliver(self, quorum: &Quorum) -> impl Future<Output = Result<Self::Answer, Declined>> + Send;
}

#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum Declined {
    #[error("the controller has not joined the quorum, or has left it")]
    NotRunning,
    #[error("the message is meant for another node or another cluster")]
    Misdirected,
    #[error("the controller lost its disk, and has not caught up yet")]
    NotVoting,
    #[error("the entries would leave a gap in the log")]
    Gap,
}

impl<M: QuorumMessage> Internal for Addressed<M> {
    const KEY: i16 = M::KEY;
    type Reply = Result<M::Answer, Declined>;
}

impl<M: QuorumMessage> Addressed<M> {
    pub async fn deliver(self, quorum: &Quorum) -> Result<M::Answer, Declined> {
        if (self.cluster_id, self.to) != (quorum.charter.cluster_id, quorum.node) {
            return Err(Declined::Misdirected);
        }
        self.message.deliver(quorum).await
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Append {
    pub ballot: Ballot,
    pub previous: Option<Position>,
    pub entries: Vec<Entry>,
    pub committed: Option<Position>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Appended {
    All,
    /// The follower lacks the previous entry.
    Conflict,
    Outvoted(Ballot),
}

impl QuorumMessage for Append {
    const KEY: i16 = 1011;
    type Answer = Appended;

    async fn deliver(self, quorum: &Quorum) -> Result<Appended, Declined> {
        let first = self.previous.map_or(0, |previous| previous.index.saturating_add(1));
        if !self.entries.iter().zip(first..=u64::MAX).all(|(entry, index)| entry.position.index == index) {
            return Err(Declined::Gap);
        }
        let end = first.saturating_add(self.entries.len() as u64);
        let is_whole = self.committed.is_some_and(|committed| committed.index < end);
        let request = AppendEntriesRequest {
            vote: self.ballot.into(),
            prev_log_id: self.previous.map(Into::into),
            entries: self.entries.into_iter().map(Into::into).collect(),
            leader_commit: self.committed.map(Into::into),
        };
        Ok(match quorum.raft.append_entries(request).await.map_err(|_| Declined::NotRunning)? {
            Ok(_) => {
                quorum.has_followed.fetch_or(is_whole, Ordering::Relaxed);
                Appended::All
            }
            Err(AppendError::Conflict { .. }) => Appended::Conflict,
            Err(AppendError::HigherVote(vote)) => Appended::Outvoted(vote.into()),
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct AskVote {
    pub ballot: Ballot,
    pub last: Option<Position>,
    /// Only asks whether the vote would be given.
    pub is_trial: bool,
    /// The ballot of the leader that has called this election, if one has.
    pub handed_over_by: Option<Ballot>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Voted {
    pub ballot: Ballot,
    pub last: Option<Position>,
    pub is_granted: bool,
}

impl QuorumMessage for AskVote {
    const KEY: i16 = 1012;
    type Answer = Voted;

    async fn deliver(self, quorum: &Quorum) -> Result<Voted, Declined> {
        quorum.require_voting()?;
        let (vote, last_log_id) = (self.ballot.into(), self.last.map(Into::into));
        let request = VoteRequest { vote, last_log_id, leadership_transfer_from: self.handed_over_by.map(Into::into) };
        let answer = if self.is_trial { quorum.raft.pre_vote(request).await } else { quorum.raft.vote(request).await };
        let answer = answer.map_err(|_| Declined::NotRunning)?;
        Ok(Voted {
            ballot: answer.vote.into(),
            last: answer.last_log_id.map(Into::into),
            is_granted: answer.vote_granted,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Install {
    pub ballot: Ballot,
    pub snapshot: Snapshot,
}

impl QuorumMessage for Install {
    const KEY: i16 = 1013;
    type Answer = Ballot;

    async fn deliver(self, quorum: &Quorum) -> Result<Ballot, Declined> {
        let answer = quorum.raft.install_full_snapshot(self.ballot.into(), self.snapshot.with_meta(&quorum.charter));
        Ok(answer.await.map_err(|_| Declined::NotRunning)?.vote.into())
    }
}

/// A leader that is stopping names its successor.
#[derive(Serialize, Deserialize)]
pub(crate) struct HandOver {
    pub ballot: Ballot,
    pub successor: NodeId,
    pub last: Option<Position>,
}

impl QuorumMessage for HandOver {
    const KEY: i16 = 1014;
    type Answer = ();

    async fn deliver(self, quorum: &Quorum) -> Result<(), Declined> {
        quorum.require_voting()?;
        let request = TransferLeaderRequest::new(self.ballot.into(), self.successor, self.last.map(Into::into));
        // If it is turned down, an ordinary election follows.
        quorum.raft.handle_transfer_leader(request).await.map(drop).map_err(|_| Declined::NotRunning)
    }
}
