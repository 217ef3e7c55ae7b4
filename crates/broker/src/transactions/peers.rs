//! Connections to other brokers. A broker answers a connection's requests one at a time, and these wait for
//! replication, so each call has a connection to itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_rpc::Peer;
use klamm_wire::{NodeId, Request};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::broker::Broker;

/// The connections to one broker. Further calls wait for their turn, within `request.timeout.ms`.
const MAX_CONNECTIONS: usize = 32;

#[derive(Default)]
pub(crate) struct Peers(Mutex<BTreeMap<NodeId, Arc<Pool>>>);

struct Pool {
    turns: Semaphore,
    idle: Mutex<Vec<Peer>>,
}

impl Peers {
    /// Dropping the call closes its connection. The error is the cause, in words.
    pub async fn call<R: Request>(&self, broker: &Broker, node: NodeId, request: &R) -> Result<R::Response, String> {
        let (host, settings) = (&broker.host, &broker.settings);
        let listener = settings.inter_broker_listener().map_or("", |listener| &listener.name);
        let address = broker.snapshot().image.broker(node).and_then(|other| other.listeners.get(listener).cloned());
        let address = address.ok_or_else(|| format!("broker {node} has no listener named {listener}"))?;
        let new_pool = || Arc::new(Pool { turns: Semaphore::new(MAX_CONNECTIONS), idle: Mutex::default() });
        let pool = self.0.lock().entry(node).or_insert_with(new_pool).clone();

        let deadline = host.now() + settings.request_timeout;
        let turn = host.timeout_at(deadline, pool.turns.acquire()).await;
        let _turn = turn.map_err(|_| format!("every connection to broker {node} is busy"))?;
        let idle = pool.idle.lock().pop().filter(|peer| *peer.address() == address);
        let peer = idle.unwrap_or_else(|| {
            let client_id = format!("broker-{}-transactions", broker.id);
            Peer::with_credentials(host.clone(), address, &client_id, settings.security.to_brokers.clone())
        });
        let response = peer.call(request, deadline - host.now()).await;
        match response {
            Ok(_) => pool.idle.lock().push(peer),
            // The others are likely to be as dead, and each could take a whole timeout to show it.
            Err(_) => pool.idle.lock().clear(),
        }
        response.map_err(|error| error.to_string())
    }

    /// For a broker whose partitions were taken from it while a call was waiting.
    pub fn forget_idle(&self, node: NodeId) {
        if let Some(pool) = self.0.lock().get(&node) {
            pool.idle.lock().clear();
        }
    }
}
