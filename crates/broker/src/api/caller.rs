//! One connection to the broker: who is at its other end, what that one may do, and what it has cost.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use klamm_events::NodeEvent;
use klamm_host::{Address, Instant, Outgoing};
use klamm_metadata::{Access, Identity};
use klamm_rpc::{Incoming, Refusal, Reply, Service};
use klamm_wire::acl::Operation;
use klamm_wire::quota::QuotaKind;
use klamm_wire::sasl::scram::{Credential, Hash};
use klamm_wire::{ApiKey, RequestHeader};

use super::{APIS, Handled, Handler, Relay};
use crate::broker::Broker;
use crate::fetch::Sessions;
use crate::quotas::{Limit, Standing};

type Pending = BoxFuture<'static, Result<Outgoing, Refusal>>;

pub(crate) struct Caller {
    pub(super) broker: Arc<Broker>,
    /// The listener that it came in on, whose addresses it is told.
    pub(super) listener: Arc<str>,
    pub(super) peer: Address,
    pub(super) identity: Arc<Identity>,
    pub(super) sessions: Sessions,
    /// For how long the request in hand has muted the connection by `request_percentage`.
    pub(super) busy_throttle_ms: i32,
    standing: Standing,
    is_on_inter_broker_listener: bool,
    /// It has sent what only brokers may send, and was allowed to.
    is_broker: bool,
    was_turned_away: bool,
}

impl Caller {
    pub fn new(broker: Arc<Broker>, (listener, is_inter_broker): (Arc<str>, bool), peer: Address) -> Self {
        broker.gauges.connections.fetch_add(1, Ordering::Relaxed);
        Self {
            identity: Arc::new(Identity::anonymous(&peer.host)),
            sessions: Sessions::default(),
            busy_throttle_ms: 0,
            standing: Standing::default(),
            is_on_inter_broker_listener: is_inter_broker,
            is_broker: false,
            was_turned_away: false,
            broker,
            listener,
            peer,
        }
    }

    /// What the caller may do, by the ACLs as they are now.
    pub(super) fn access(&self) -> Access {
        let Broker { settings, reporter, .. } = &*self.broker;
        Access::new(settings, &self.identity, reporter, || self.broker.snapshot().image.acls().clone())
    }

    /// For a request that only brokers send. On a listener for clients, not even a super user may do anything.
    pub(super) fn access_as_broker(&mut self, api: ApiKey) -> Access {
        if self.is_on_inter_broker_listener {
            let access = self.access();
            self.is_broker = access.allows_on_cluster(Operation::ClusterAction);
            return access;
        }
        if !std::mem::replace(&mut self.was_turned_away, true) {
            let (peer, listener) = (self.peer.to_string(), self.listener.to_string());
            self.broker.reporter.report(NodeEvent::InternalRequestRefused { peer, listener, api: api.name() });
        }
        Access::none(&self.identity)
    }

    /// The caller's quota, under the client id in `header`.
    pub(super) fn limit(&mut self, kind: QuotaKind, header: &RequestHeader) -> Option<Arc<Limit>> {
        self.standing.limit(&self.broker, kind, (&self.identity, header))
    }

    pub(super) fn relay(&self) -> Relay {
        Relay { broker: self.broker.clone(), client: Some(self.identity.clone()) }
    }

    fn handle_timed(
        &mut self,
        (api, handle): (ApiKey, Handler),
        request: Incoming,
        limit: Option<Arc<Limit>>,
    ) -> Handled {
        let began = self.broker.host.now();
        let reply = handle(self, request)?;
        let timing = Timing { broker: self.broker.clone(), api, is_internal: self.is_broker, began, limit };
        Ok(match reply {
            Reply::Later(pending) => Reply::Later(timing.follow(pending)),
            Reply::Settling(pending) => Reply::Settling(timing.follow(pending)),
            done => {
                timing.note(began, true);
                done
            }
        })
    }
}

struct Timing {
    broker: Arc<Broker>,
    api: ApiKey,
    is_internal: bool,
    began: Instant,
    limit: Option<Arc<Limit>>,
}

impl Timing {
    /// The request has held a thread from `since` until now.
    fn note(&self, since: Instant, is_done: bool) {
        let now = self.broker.host.now();
        if let Some(limit) = &self.limit {
            limit.spend(&self.broker, now - since);
        }
        if is_done {
            self.broker.gauges.count(self.api, self.is_internal, now - self.began);
        }
    }

    fn follow(self, mut pending: Pending) -> Pending {
        self.note(self.began, false);
        Box::pin(poll_fn(move |context| {
            let since = self.broker.host.now();
            let polled = pending.as_mut().poll(context);
            self.note(since, polled.is_ready());
            polled
        }))
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        self.broker.gauges.connections.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Service for Caller {
    fn handle(&mut self, request: Incoming) -> Handled {
        let Some(&(api, handle)) = APIS.iter().find(|(api, _)| api.code() == request.header.key) else {
            return Err(request.unsupported());
        };
        // ApiVersions comes before a login, and so before the caller has its name.
        let is_of_brokers = matches!(api, ApiKey::Fetch | ApiKey::WriteTxnMarkers | ApiKey::AddPartitionsToTxn);
        let is_exempt = self.is_broker && is_of_brokers || api == ApiKey::ApiVersions;
        let limit = if is_exempt { None } else { self.limit(QuotaKind::RequestPercentage, &request.header) };
        self.busy_throttle_ms = limit.as_ref().map_or(0, |limit| limit.charge(&self.broker, 0).time_ms);
        if limit.is_some() || self.broker.gauges.is_watched() {
            return self.handle_timed((api, handle), request, limit);
        }
        handle(self, request)
    }

    fn max_frame_bytes(&self, key: i16) -> usize {
        ApiKey::from_code(key).unwrap_or(ApiKey::ApiVersions).max_request_bytes()
    }

    fn overlaps(&self, key: i16) -> bool {
        key == ApiKey::Produce.code()
    }

    /// A follower of many partitions must not fall out of their ISRs behind a flood of writes.
    fn is_urgent(&self, key: i16) -> bool {
        key == ApiKey::Fetch.code()
    }

    fn poll_unmuted(&mut self, context: &mut Context<'_>) -> Poll<()> {
        self.standing.poll_unmuted(context)
    }

    fn request_is_queued(&mut self) {
        self.sessions.hurry_follower();
    }

    fn refused(&mut self, refusal: &Refusal) {
        let event = NodeEvent::ConnectionRefused { peer: self.peer.to_string(), cause: refusal.to_string() };
        self.broker.reporter.report(event);
    }

    fn scram_credential(&self, user: &str, hash: Hash) -> Option<Credential> {
        self.broker.snapshot().image.scram_credential(user, hash).cloned()
    }

    fn logged_in(&mut self, user: &str) {
        self.identity = Arc::new(Identity::of_user(user, &self.peer.host));
    }
}
