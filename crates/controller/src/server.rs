//! What a controller's listener answers: ApiVersions, the other controllers, and brokers.

use std::sync::Arc;
use std::time::Duration;

use klamm_host::{Instant, Listener};
use klamm_rpc::{Incoming, Internal, Limits, Refusal, Reply, Service, answer_api_versions};
use klamm_wire::ApiKey;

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

pub(crate) async fn serve(shared: Arc<Shared>, listener: Listener) {
    let max_idle = shared.member.settings.connections_max_idle.unwrap_or(Duration::MAX);
    let limits = Limits { max_frame_bytes: MAX_QUORUM_FRAME_BYTES, max_connections: MAX_CONNECTIONS, max_idle };
    klamm_rpc::serve(shared.member.host.clone(), listener, limits, |_| Session(shared.clone())).await;
}

async fn administer(shared: Arc<Shared>, forward: Forward) -> Result<Forwarded, NotActive> {
    let desk = Desk::of(&shared).await?;
    if forward.api_key != ApiKey::DescribeQuorum.code() {
        let (body, offset) = desk.decide(|core, _| core.administer(forward)).await?;
        return Ok(Forwarded { body, offset });
    }
    // Deciding nothing shows that this controller still leads.
    let ((), offset) = desk.decide(|_, _| ()).await?;
    let (quorum, version) = (shared.quorum.get().ok_or(NotActive::UNTOUCHED)?, forward.version);
    let body = forward.answer(|request| describe_quorum::describe(&shared, &quorum, request, version));
    Ok(Forwarded { body, offset })
}

struct Session(Arc<Shared>);

impl Service for Session {
    fn handle(&mut self, incoming: Incoming) -> Result<Reply, Refusal> {
        match incoming.header.key {
            key if key == ApiKey::ApiVersions.code() => {
                answer_api_versions(&incoming, &[ApiKey::ApiVersions], |_| {}).map(Reply::Now)
            }
            RegisterBroker::KEY => self.decide::<RegisterBroker>(&incoming, Core::register),
            BrokerHeartbeat::KEY => self.decide::<BrokerHeartbeat>(&incoming, Core::heartbeat),
            AlterPartition::KEY => {
                self.decide::<AlterPartition>(&incoming, |core, request, _| core.alter_partition(request))
            }
            AllocateProducerIds::KEY => {
                self.decide::<AllocateProducerIds>(&incoming, |core, request, _| core.allocate_producer_ids(request))
            }
            FetchMetadata::KEY => self.answer(&incoming, |shared, request: FetchMetadata| async move {
                publish::fetch(&shared, request).await
            }),
            Forward::KEY => self.answer(&incoming, administer),
            Greeting::KEY => self.answer(&incoming, |shared, _: Greeting| async move { shared.member.standing() }),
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
}

impl Session {
    fn decide<R: ControllerRequest>(
        &self,
        incoming: &Incoming,
        decide: fn(&mut Core, R, Instant) -> R::Answer,
    ) -> Result<Reply, Refusal> {
        self.answer(incoming, |shared, request: R| async move {
            Ok(Desk::of(&shared).await?.decide(move |core, now| decide(core, request, now)).await?.0)
        })
    }

    fn deliver<M: QuorumMessage>(&self, incoming: &Incoming) -> Result<Reply, Refusal> {
        self.answer(incoming, |shared, message: Addressed<M>| async move {
            // A founder calls its election while the others are still writing down the charter.
            let patience = shared.member.settings.controller_quorum_request_timeout / 2;
            let quorum = shared.member.host.timeout(patience, shared.quorum.wait_for(Clone::clone)).await;
            let quorum = quorum.map_err(|_| Declined::NotRunning)?;
            shared.scope.around(message.deliver(&quorum)).await
        })
    }

    fn answer<M: Internal, F>(
        &self,
        incoming: &Incoming,
        work: impl FnOnce(Arc<Shared>, M) -> F,
    ) -> Result<Reply, Refusal>
    where
        F: Future<Output = M::Reply> + Send + 'static,
    {
        let (responder, work) = (incoming.responder(), work(self.0.clone(), incoming.decode_internal()?));
        Ok(Reply::later(async move { responder.reply_internal::<M>(&work.await) }))
    }
}
