//! One controller's way into the quorum: it asks the others how they stand, and does what [`formation`] decides.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use klamm_events::{ControllerEvent, Reporter};
use klamm_host::{Host, Latest};
use klamm_rpc::{Internal, Peer, RpcError};
use klamm_settings::{NodeSettings, Voter};
use klamm_wire::ClusterId;
use serde::{Deserialize, Serialize};

use super::formation::{self, Answer, Candidacy, Entrance, History, Standing, Step};
use super::journal::Change;
use super::machine::Applied;
use super::store::Store;
use super::types::{Ballot, Charter, Position};
use super::{Quorum, failed, transport};
use crate::ControllerError;
use crate::pacing::pause_after;

const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// Controllers that are started together are not worth a warning.
const QUIET_WAIT: Duration = Duration::from_secs(3);

/// Asks a controller for its [`Standing`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Greeting;

impl Internal for Greeting {
    const KEY: i16 = 1010;
    type Reply = Standing;
}

pub(crate) struct Member {
    pub host: Host,
    pub settings: Arc<NodeSettings>,
    pub reporter: Reporter,
    pub store: Store,
    pub applied: Arc<Latest<Applied>>,
    /// Set once it is durable.
    pub charter: Latest<Option<Charter>>,
    process: u128,
    witnesses: OnceLock<Vec<u128>>,
}

impl Member {
    /// Also returns the work of writing to the disk; see [`Store::open`].
    pub async fn open(
        host: Host,
        settings: Arc<NodeSettings>,
        folder: PathBuf,
        reporter: Reporter,
    ) -> Result<(Self, impl Future<Output = ControllerError>), ControllerError> {
        let (store, writing) = Store::open(&host, folder, &reporter).await?;
        let charter = store.read(|contents| contents.charter.clone());
        if let Some(charter) = &charter {
            formation::check_voters(settings.node_id, &settings.voters, charter)?;
        }
        let (charter, process, applied, witnesses) =
            (Latest::new(charter), host.random_u128(), Arc::default(), OnceLock::new());
        Ok((Self { host, settings, reporter, store, applied, charter, process, witnesses }, writing))
    }

    pub fn standing(&self) -> Standing {
        let has_led = self.has_led();
        let history = self.charter.get().map(|charter| {
            self.store.read(|contents| History {
                charter,
                term: contents.ballot.map_or(0, |ballot| ballot.term),
                has_led,
                last: contents.last().max(contents.snapshot_position()).max(contents.target).unwrap_or(Position::FIRST),
                witnesses: self.witnesses.get().cloned().unwrap_or_default(),
            })
        });
        Standing { node: self.settings.node_id, process: self.process, history }
    }

    fn has_led(&self) -> bool {
        self.store.read(|contents| contents.ballot).is_some_and(|it| it.has_won && it.node == self.settings.node_id)
    }

    /// Returns the charter once it is on this controller's disk.
    pub async fn enter(&self) -> Result<Charter, ControllerError> {
        if let Some(charter) = self.charter.get() {
            return Ok(charter);
        }
        let (node, own) = (self.settings.node_id, self.standing());
        let (charter, term, target) = match self.canvass(true, |answers| formation::entrance(&own, answers)).await? {
            Entrance::Join { charter, term, target } => (charter, term, target),
            Entrance::Found { voters, witnesses } => {
                self.witnesses.get_or_init(|| witnesses);
                (Charter { cluster_id: ClusterId::from_random(self.host.random_u128()), voters }, 0, None)
            }
        };
        formation::check_voters(node, &self.settings.voters, &charter)?;
        // A vote for oneself is a vote denied to everyone else.
        let ballot = Change::Ballot(Ballot { term, node, has_won: false });
        let first = Change::Entry(charter.first_entry());
        self.store
            .save(vec![Change::Charter(charter.clone()), ballot, Change::Target(target), first])
            .await
            .map_err(failed)?;
        if let Some(target) = target {
            self.reporter.report(ControllerEvent::VoterRejoining { target: target.offset() });
        }
        self.charter.set(Some(charter.clone()));
        Ok(charter)
    }

    /// Checks that the others are of the same cluster, and spares them the wait for an election timeout.
    pub async fn find_majority(&self, quorum: &Quorum) -> Result<(), ControllerError> {
        let (node, cluster_id) = (self.settings.node_id, quorum.charter.cluster_id);
        let candidacy = match self.witnesses.get() {
            Some(_) => Candidacy::Outright,
            None => match self.canvass(false, |answers| formation::candidacy(node, cluster_id, answers)).await? {
                // A successor may have been heard from while a silent voter was waited for.
                Candidacy::Outright if !self.has_led() => Candidacy::None,
                candidacy => candidacy,
            },
        };
        if candidacy != Candidacy::None && quorum.require_voting().is_ok() {
            quorum.raft.trigger().elect(candidacy == Candidacy::OnTrial).await.map_err(failed)?;
        }
        Ok(())
    }

    /// Returns once this controller votes.
    pub async fn catch_up(&self, quorum: &Quorum) -> Result<(), ControllerError> {
        let Some(target) = self.store.read(|contents| contents.target) else { return Ok(()) };
        let reached = self.applied.wait_for(|applied| applied.last.filter(|&last| last >= target)).await;
        self.store.save(vec![Change::Target(None)]).await.map_err(failed)?;
        quorum.raft.runtime_config().elect(true);
        self.reporter.report(ControllerEvent::VoterCaughtUp { offset: reached.offset() });
        Ok(())
    }

    /// Asks every voter, again and again, until `decide` has heard enough.
    async fn canvass<T>(
        &self,
        empty_disk: bool,
        decide: impl Fn(&[Answer<'_>]) -> Result<Step<T>, ControllerError>,
    ) -> Result<T, ControllerError> {
        let voters = &self.settings.voters;
        let peers: Vec<_> =
            voters.iter().map(|voter| transport::peer(&self.host, &self.settings, voter.address.clone())).collect();
        let (started, mut reported) = (self.host.now(), Vec::new());
        loop {
            let answers = join_all(voters.iter().zip(&peers).map(|(voter, peer)| self.greet(voter, peer))).await;
            let waited = self.host.now() - started;
            match decide(&answers)? {
                Step::Go(outcome) => return Ok(outcome),
                Step::Wait(missing) if waited >= QUIET_WAIT && missing != reported => {
                    reported.clone_from(&missing);
                    self.reporter.report(ControllerEvent::WaitingForVoters { empty_disk, missing });
                }
                Step::Wait(_) => {}
            }
            self.host.sleep(pause_after(waited, LONGEST_PAUSE)).await;
        }
    }

    async fn greet<'a>(&self, voter: &'a Voter, peer: &Peer) -> Answer<'a> {
        if voter.id == Some(self.settings.node_id) {
            return (voter, Ok(self.standing()));
        }
        let answer = peer.call_internal(&Greeting, self.settings.controller_quorum_request_timeout).await;
        let trouble = |error| match error {
            RpcError::LoginRefused { cause, .. } => format!("refuses the login: {cause}"),
            RpcError::TlsRefused { cause, .. } => format!("has no TLS in common: {cause}"),
            _ => "does not answer".to_owned(),
        };
        (voter, answer.map_err(trouble))
    }
}
