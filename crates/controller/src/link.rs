//! A broker's way to the active controller, whichever that is.

use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use klamm_host::{Address, Host, Instant};
use klamm_metadata::Identity;
use klamm_rpc::{Peer, RpcError};
use klamm_settings::{Credentials, NodeSettings, Voter};
use klamm_wire::{Message, NodeId, Offset, Request};
use parking_lot::Mutex;

use crate::LinkError;
use crate::pacing::pause_after;
use crate::protocol::{ControllerRequest, Forward, NotActive};

const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// Finds and follows the active controller. Clones share their connections and what they have learnt.
#[derive(Clone)]
pub struct ControllerLink {
    pub(crate) host: Host,
    pub(crate) node: NodeId,
    pub(crate) attempt_timeout: Duration,
    credentials: Credentials,
    /// One for each voter, as are the lists in `search`.
    peers: Arc<[Peer]>,
    search: Arc<Mutex<Search>>,
}

struct Search {
    /// The voter to ask first.
    first: usize,
    /// A voter that was silent for some time is passed over for as long again.
    shunned_until: Vec<Instant>,
}

impl ControllerLink {
    /// `own` is where this node's controller really listens, which matters if the settings give it port 0.
    pub fn new(host: Host, settings: &NodeSettings, own: Option<Address>) -> Self {
        let node = settings.node_id;
        let address = |voter: &Voter| match &own {
            Some(own) if voter.id == Some(node) && voter.address.port == 0 => own.clone(),
            _ => voter.address.clone(),
        };
        let search = Search { first: 0, shunned_until: vec![Instant::ORIGIN; settings.voters.len()] };
        let credentials = settings.security.to_controllers.clone();
        Self {
            peers: peers(&host, (node, &credentials), settings.voters.iter().map(address)),
            credentials,
            attempt_timeout: settings.controller_quorum_request_timeout,
            search: Arc::new(Mutex::new(search)),
            host,
            node,
        }
    }

    /// A link with connections of its own, whose slow requests hold up nobody else's.
    pub fn separate(&self) -> Self {
        let addresses = self.peers.iter().map(|peer| peer.address().clone());
        Self { peers: peers(&self.host, (self.node, &self.credentials), addresses), ..self.clone() }
    }

    /// Tries one controller after another until the active one answers or the time is up. A request that is not
    /// [`REPEATABLE`](ControllerRequest::REPEATABLE) fails as soon as an attempt's outcome is unknown.
    pub async fn call<R: ControllerRequest>(&self, request: &R, timeout: Duration) -> Result<R::Answer, LinkError> {
        self.call_waiting(request, Duration::ZERO, timeout).await
    }

    /// Has the active controller carry out a Kafka admin request. Its effects show in any image that has reached the
    /// returned offset. As in Kafka, a request that is repeated after a failover may meet its own effects.
    pub async fn forward<R: Request>(
        &self,
        request: &R,
        version: i16,
        timeout: Duration,
    ) -> Result<(R::Response, Offset), LinkError> {
        self.forward_for(None, request, version, timeout).await
    }

    /// Like [`forward`](Self::forward). If there is a client, the controller does only what the ACLs allow it.
    pub async fn forward_for<R: Request>(
        &self,
        client: Option<&Identity>,
        request: &R,
        version: i16,
        timeout: Duration,
    ) -> Result<(R::Response, Offset), LinkError> {
        let mut body = BytesMut::new();
        request.encode(&mut body, version).map_err(LinkError::malformed)?;
        let (body, client, id) = (body.freeze(), client.cloned(), self.host.random());
        let forward = Forward { api_key: R::KEY.code(), version, body, client, id };
        let forwarded = self.call(&forward, timeout).await?;
        let mut body = forwarded.body.map_err(LinkError::Malformed)?;
        Ok((R::Response::decode(&mut body, version).map_err(LinkError::malformed)?, forwarded.offset))
    }

    /// A call that a controller may hold for `wait` on purpose.
    pub(crate) async fn call_waiting<R: ControllerRequest>(
        &self,
        request: &R,
        wait: Duration,
        timeout: Duration,
    ) -> Result<R::Answer, LinkError> {
        let started = self.host.now();
        let deadline = started + timeout;
        let mut may_have_taken_effect = false;
        // Hints can be stale, so they only ever interrupt a rotation that reaches every voter.
        let mut turn = self.search.lock().first;
        let mut hinted = None;
        // The last attempt is often cut short, and would hide this.
        let mut refused_login = None;
        loop {
            let (target, asked_at) = (hinted.unwrap_or(turn), self.host.now());
            let peer = &self.peers[target];
            let limit = self.attempt_timeout.saturating_add(wait).min(deadline - asked_at);
            let (cause, hint) = match peer.call_internal(request, limit).await {
                Ok(Ok(answer)) => {
                    self.search.lock().first = target;
                    return Ok(answer);
                }
                Ok(Err(NotActive { hint, may_have_taken_effect: in_doubt })) => {
                    may_have_taken_effect |= in_doubt;
                    (format!("{} is not the active controller", peer.address()), hint)
                }
                Err(error) => {
                    may_have_taken_effect |= error.may_have_taken_effect();
                    if matches!(error, RpcError::LoginRefused { .. } | RpcError::TlsRefused { .. }) {
                        refused_login = Some(error.to_string());
                    }
                    let now = self.host.now();
                    self.search.lock().shunned_until[target] = now + (now - asked_at).min(self.attempt_timeout);
                    (error.to_string(), None)
                }
            };
            let now = self.host.now();
            hinted = hint.filter(|_| hinted.is_none()).and_then(|hint| self.find(&hint, now));
            if hinted.is_none() {
                turn = self.move_on(turn, now);
            }
            let pause = if hinted.is_some() { Duration::ZERO } else { pause_after(now - started, LONGEST_PAUSE) };
            if now + pause >= deadline || may_have_taken_effect && !R::REPEATABLE {
                let cause = refused_login.unwrap_or(cause);
                return Err(LinkError::NoAnswer { after: now - started, cause, may_have_taken_effect });
            }
            self.host.sleep(pause).await;
        }
    }

    fn find(&self, hint: &Address, now: Instant) -> Option<usize> {
        let voter = self.peers.iter().position(|peer| peer.address() == hint)?;
        (self.search.lock().shunned_until[voter] <= now).then_some(voter)
    }

    fn move_on(&self, failed: usize, now: Instant) -> usize {
        let (mut search, count) = (self.search.lock(), self.peers.len());
        let mut following = (1..=count).map(|step| (failed + step) % count);
        let next = following.find(|&voter| search.shunned_until[voter] <= now).unwrap_or((failed + 1) % count);
        if search.first == failed {
            search.first = next;
        }
        next
    }
}

fn peers(
    host: &Host,
    (node, credentials): (NodeId, &Credentials),
    addresses: impl Iterator<Item = Address>,
) -> Arc<[Peer]> {
    addresses
        .map(|address| Peer::with_credentials(host.clone(), address, &format!("broker-{node}"), credentials.clone()))
        .collect()
}
