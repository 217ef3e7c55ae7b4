//! What a controller's listener answers: ApiVersions, the other controllers, and brokers.
//!
//! With an authorizer, all but ApiVersions needs ClusterAction, and a peer that lacks it is hung up on.

use std::sync::Arc;
use std::time::Duration;

use klamm_events::{NodeEvent, Reporter};
use klamm_host::{Address, Instant, Listener};
use klamm_metadata::{Access, Identity};
use klamm_rpc::{
    Admission, Gate, Incoming, Internal, LOGIN_APIS, Limits, Refusal, Reply, Service, answer_api_versions,
};
use klamm_wire::acl::Operation;
use klamm_wire::messages::DescribeQuorumResponse;
use klamm_wire::sasl::scram::{Credential, Hash};
use klamm_wire::{ApiKey, text};

use crate::active::Desk;
use crate::controller::Shared;
use crate::core::Core;
use crate::protocol::{
    AllocateProducerIds, AlterPartition, BrokerHeartbeat, ControllerRequest, FetchMetadata, Forward, Forwarded,
    NotActive, RegisterBroker,
};
use crate::quorum::{Addressed, Append, AskVote, Declined, Greeting, HandOver, Install, QuorumMessage};
use crate::{describe_quorum, publish};

/// A snapshot travels between controllers in one frame. This is room for millions of partitions.
const MAX_QUORUM_FRAME_BYTES: usize = 256 << 20;
const MAX_BROKER_FRAME_BYTES: usize = 16 << 20;
const MAX_CONNECTIONS: usize = 10_000;

pub(crate) async fn serve(shared: Arc<Shared>, listener: Listener, admission: Arc<Admission>) {
    let max_idle = shared.member.settings.connections_max_idle.unwrap_or(Duration::MAX);
    let limits = Limits {
        max_frame_bytes: MAX_QUORUM_FRAME_BYTES,
        max_buffered_bytes: klamm_rpc::DEFAULT_BUFFERED_BYTES,
        max_connections: MAX_CONNECTIONS,
        max_idle,
    };
    let (host, settings) = (&shared.member.host, &shared.member.settings);
    let is_guarded = admission.asks_anything() || settings.security.authorizer.is_some();
    let open = |peer: Address| {
        let identity = Arc::new(Identity::anonymous(&peer.host));
        Gate::new(&admission, Session { shared: shared.clone(), peer, identity, is_guarded })
    };
    klamm_rpc::serve(host.clone(), listener, limits, open).await;
}

/// Goes by the ACLs that this controller has applied, which are all of them only once it has caught up.
fn require_cluster_action(shared: &Shared, identity: &Arc<Identity>) -> Result<(), Refusal> {
    let acls = || shared.member.applied.read(|applied| applied.image.acls().clone());
    let access = Access::new(&shared.member.settings, identity, &Reporter::default(), acls);
    access.cluster(Operation::ClusterAction).map_err(|_| {
        Refusal(format!("{:?} lacks ClusterAction on the cluster; name each node in super.users", identity.principal))
    })
}

async fn administer(shared: Arc<Shared>, mut forward: Forward) -> Result<Forwarded, NotActive> {
    let desk = Desk::of(&shared).await?;
    let (client, reporter) = (forward.client.take().map(Arc::new), shared.member.reporter.clone());
    let access = move |core: &Core| client.map(|client| core.access(&client, &reporter)).unwrap_or_default();
    if forward.api_key != ApiKey::DescribeQuorum.code() {
        let (body, offset) = desk.decide(|core, _| core.administer(forward, &access(core))).await?;
        return Ok(Forwarded { body, offset });
    }
    // Deciding also shows that this controller still leads.
    let (allowed, offset) = desk.decide(|core, _| access(core).cluster(Operation::Describe)).await?;
    let (quorum, version) = (shared.quorum.get().ok_or(NotActive::UNTOUCHED)?, forward.version);
    let body = forward.answer(|request| match allowed {
        Ok(()) => describe_quorum::describe(&shared, &quorum, request, version),
        Err(code) => {
            let error_message = Some(text("Cluster authorization failed."));
            DescribeQuorumResponse { error_code: code.code(), error_message, ..Default::default() }
        }
    });
    Ok(Forwarded { body, offset })
}

struct Session {
    shared: Arc<Shared>,
    peer: Address,
    identity: Arc<Identity>,
    /// Whether peers can be refused for who they are.
    is_guarded: bool,
}

impl Service for Session {
    fn handle(&mut self, incoming: Incoming) -> Result<Reply, Refusal> {
        match incoming.header.key {
            key if key == ApiKey::ApiVersions.code() => {
                answer_api_versions(&incoming, &[&[ApiKey::ApiVersions][..], &LOGIN_APIS].concat(), |_| {})
                    .map(Reply::Now)
            }
            RegisterBroker::KEY => self.decide::<RegisterBroker>(&incoming, Core::register),
            BrokerHeartbeat::KEY => self.decide::<BrokerHeartbeat>(&incoming, Core::heartbeat),
            AlterPartition::KEY => {
                self.decide::<AlterPartition>(&incoming, |core, request, _| core.alter_partition(request))
            }
            AllocateProducerIds::KEY => {
                self.decide::<AllocateProducerIds>(&incoming, |core, request, _| core.allocate_producer_ids(request))
            }
            FetchMetadata::KEY => self.answer_broker(&incoming, |shared, request: FetchMetadata| async move {
                publish::fetch(&shared, request).await
            }),
            Forward::KEY => self.answer_broker(&incoming, administer),
            Greeting::KEY => {
                self.answer_voter(&incoming, |shared, _: Greeting| async move { shared.member.standing() })
            }
            Append::KEY => self.deliver::<Append>(&incoming),
            AskVote::KEY => self.deliver::<AskVote>(&incoming),
            Install::KEY => self.deliver::<Install>(&incoming),
            HandOver::KEY => self.deliver::<HandOver>(&incoming),
            _ => Err(incoming.unsupported()),
        }
    }

    fn max_frame_bytes(&self, key: i16) -> usize {
        match key {
            Append::KEY | Install::KEY => MAX_QUORUM_FRAME_BYTES,
            RegisterBroker::KEY..=Forward::KEY => MAX_BROKER_FRAME_BYTES,
            _ => ApiKey::ApiVersions.max_request_bytes(),
        }
    }

    fn refused(&mut self, refusal: &Refusal) {
        if self.is_guarded {
            let event = NodeEvent::ConnectionRefused { peer: self.peer.to_string(), cause: refusal.to_string() };
            self.shared.member.reporter.report(event);
        }
    }

    fn scram_credential(&self, user: &str, hash: Hash) -> Option<Credential> {
        self.shared.member.applied.read(|applied| applied.image.scram_credential(user, hash).cloned())
    }

    fn logged_in(&mut self, user: &str) {
        self.identity = Arc::new(Identity::of_user(user, &self.peer.host));
    }
}

impl Session {
    fn decide<R: ControllerRequest>(
        &self,
        incoming: &Incoming,
        decide: fn(&mut Core, R, Instant) -> R::Answer,
    ) -> Result<Reply, Refusal> {
        self.answer_broker(incoming, move |shared, request: R| async move {
            Ok(Desk::of(&shared).await?.decide(move |core, now| decide(core, request, now)).await?.0)
        })
    }

    fn deliver<M: QuorumMessage>(&self, incoming: &Incoming) -> Result<Reply, Refusal> {
        self.answer_voter(incoming, |shared, message: Addressed<M>| async move {
            // A founder calls its election while the others are still writing down the charter.
            let patience = shared.member.settings.controller_quorum_request_timeout / 2;
            let quorum = shared.member.host.timeout(patience, shared.quorum.wait_for(Clone::clone)).await;
            let quorum = quorum.map_err(|_| Declined::NotRunning)?;
            shared.scope.around(message.deliver(&quorum)).await
        })
    }

    /// Only the active controller judges a broker, since only it is sure to know every ACL.
    fn answer_broker<R: ControllerRequest, F>(
        &self,
        incoming: &Incoming,
        work: impl FnOnce(Arc<Shared>, R) -> F,
    ) -> Result<Reply, Refusal>
    where
        F: Future<Output = R::Reply> + Send + 'static,
    {
        let (shared, identity, responder) = (self.shared.clone(), self.identity.clone(), incoming.responder());
        let work = work(shared.clone(), incoming.decode_internal()?);
        Ok(Reply::later(async move {
            if shared.member.settings.security.authorizer.is_some() {
                if let Err(not_active) = Desk::of(&shared).await {
                    return responder.reply_internal::<R>(&Err(not_active));
                }
                require_cluster_action(&shared, &identity)?;
            }
            responder.reply_internal::<R>(&work.await)
        }))
    }

    fn answer_voter<M: Internal, F>(
        &self,
        incoming: &Incoming,
        work: impl FnOnce(Arc<Shared>, M) -> F,
    ) -> Result<Reply, Refusal>
    where
        F: Future<Output = M::Reply> + Send + 'static,
    {
        require_cluster_action(&self.shared, &self.identity)?;
        let (responder, work) = (incoming.responder(), work(self.shared.clone(), incoming.decode_internal()?));
        Ok(Reply::later(async move { responder.reply_internal::<M>(&work.await) }))
    }
}
