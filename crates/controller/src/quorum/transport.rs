//! Openraft's network, on connections between controllers.

use std::sync::Arc;
use std::time::Duration;

use klamm_host::{Address, Host};
use klamm_rpc::Peer;
use klamm_settings::NodeSettings;
use klamm_wire::{ClusterId, NodeId};
use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::{Backoff, RPCOption, RaftNetworkFactory, RaftNetworkV2};
use openraft::raft::{
    AppendEntriesRequest, AppendError, AppendResult, SnapshotResponse, TransferLeaderRequest, TransferLeaderResponse,
    VoteRequest, VoteResponse,
};
use openraft::type_config::alias::{SnapshotOf, VoteOf};

use super::messages::{Addressed, Append, Appended, AskVote, Declined, HandOver, Install, QuorumMessage};
use super::types::{Entry, Snapshot, Types};

/// A large message gets as much more time as it takes at 1 MB/s.
const TIME_PER_BYTE: Duration = Duration::from_micros(1);
/// Pauses after failures double until they are this many times the first.
const BACKOFF_GROWTH: [u32; 4] = [1, 2, 4, 8];

pub(super) struct Network {
    pub host: Host,
    pub settings: Arc<NodeSettings>,
    pub cluster_id: ClusterId,
}

pub(super) struct Line {
    peer: Peer,
    settings: Arc<NodeSettings>,
    cluster_id: ClusterId,
    to: NodeId,
}

/// The settings know better than the charter, so that a controller can move.
pub(super) fn address_of(settings: &NodeSettings, voter: NodeId, chartered: &Address) -> Address {
    settings.voters.iter().find(|listed| listed.id == Some(voter)).map_or(chartered, |listed| &listed.address).clone()
}

pub(super) fn peer(host: &Host, settings: &NodeSettings, address: Address) -> Peer {
    let credentials = settings.security.to_controllers.clone();
    Peer::with_credentials(host.clone(), address, &format!("controller-{}", settings.node_id), credentials)
}

impl RaftNetworkFactory<Types> for Network {
    type Network = Line;

    async fn new_client(&mut self, to: NodeId, chartered: &Address) -> Line {
        let peer = peer(&self.host, &self.settings, address_of(&self.settings, to, chartered));
        Line { peer, settings: self.settings.clone(), cluster_id: self.cluster_id, to }
    }
}

impl Line {
    /// Openraft would wait for ever, and its hint of one heartbeat is too short for a sync on a slow disk.
    async fn call<M: QuorumMessage>(&self, message: M, bytes: usize) -> Result<M::Answer, Unreachable<Types>> {
        let sending = TIME_PER_BYTE * u32::try_from(bytes).unwrap_or(u32::MAX);
        let timeout = self.settings.controller_quorum_request_timeout.saturating_add(sending);
        let message = Addressed { cluster_id: self.cluster_id, to: self.to, message };
        let reply = self.peer.call_internal(&message, timeout).await.map_err(|error| Unreachable::new(&error))?;
        reply.map_err(|declined| Unreachable::new(&declined))
    }

    async fn ask_vote(
        &self,
        request: VoteRequest<Types>,
        is_trial: bool,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        let (ballot, last) = (request.vote.into(), request.last_log_id.map(Into::into));
        let handed_over_by = request.leadership_transfer_from.map(Into::into);
        let voted = self.call(AskVote { ballot, last, is_trial, handed_over_by }, 0).await?;
        Ok(VoteResponse {
            vote: voted.ballot.into(),
            vote_granted: voted.is_granted,
            last_log_id: voted.last.map(Into::into),
        })
    }
}

impl RaftNetworkV2<Types> for Line {
    type SnapshotData = Snapshot;

    async fn append_entries(
        &mut self,
        request: AppendEntriesRequest<Types>,
        _: RPCOption,
    ) -> Result<AppendResult<Types>, RPCError<Types>> {
        let last = request.entries.last().map(|entry| entry.log_id).or(request.prev_log_id);
        let entries: Vec<Entry> = request.entries.into_iter().map(Into::into).collect();
        let bytes = entries.iter().map(|entry| entry.records().len()).sum();
        let (previous, committed) = (request.prev_log_id.map(Into::into), request.leader_commit.map(Into::into));
        Ok(match self.call(Append { ballot: request.vote.into(), previous, entries, committed }, bytes).await? {
            Appended::All => Ok(last),
            // Every log has what comes before the first entry.
            Appended::Conflict => {
                let log_id = request.prev_log_id.ok_or_else(|| Unreachable::new(&Declined::Gap))?;
                Err(AppendError::Conflict { log_id, hint: None })
            }
            Appended::Outvoted(ballot) => Err(AppendError::HigherVote(ballot.into())),
        })
    }

    async fn vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.ask_vote(request, false).await
    }

    async fn pre_vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.ask_vote(request, true).await
    }

    async fn full_snapshot(
        &mut self,
        vote: VoteOf<Types>,
        snapshot: SnapshotOf<Types, Snapshot>,
        cancel: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        let bytes = snapshot.snapshot.records.len();
        tokio::select! {
            biased;
            closed = cancel => Err(closed.into()),
            ballot = self.call(Install { ballot: vote.into(), snapshot: snapshot.snapshot }, bytes) => {
                Ok(SnapshotResponse::new(ballot?.into()))
            }
        }
    }

    async fn transfer_leader(
        &mut self,
        request: TransferLeaderRequest<Types>,
        _: RPCOption,
    ) -> Result<TransferLeaderResponse<Types>, RPCError<Types>> {
        let (ballot, last) = ((*request.from_leader()).into(), request.last_log_id().copied().map(Into::into));
        self.call(HandOver { ballot, successor: *request.to_node_id(), last }, 0).await?;
        Ok(Ok(()))
    }

    fn backoff(&self) -> Option<Backoff> {
        let first = self.settings.controller_quorum_retry_backoff.max(Duration::from_millis(1));
        let growth = |failures: usize| BACKOFF_GROWTH[failures.min(BACKOFF_GROWTH.len() - 1)];
        Some(Backoff::new((0..).map(move |failures| first * growth(failures))))
    }
}
