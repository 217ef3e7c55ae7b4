//! The connections to each address, and which address to try when any will do.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_host::{Address, Host, Instant};
use klamm_rpc::Peer;
use klamm_settings::{ClientSettings, Credentials};

use super::Metadata;
use crate::backoff::Backoff;

/// How long an address that failed is passed over, if there are others.
const AVOIDED_FOR: Duration = Duration::from_secs(60);

/// A broker answers a connection's requests in order, so those that it may hold get connections of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lane {
    /// Metadata and other quick questions.
    Control,
    /// Produce and Fetch.
    Records,
    /// Heartbeats, commits and the steps of transactions.
    Coordinator,
    /// Joining a classic group, which waits for the other members.
    Join,
}

pub(super) struct Links {
    links: BTreeMap<Address, Link>,
    usual: Option<Address>,
    bootstrap: Vec<Address>,
    client_id: String,
    credentials: Credentials,
    backoff: Backoff,
}

#[derive(Default)]
struct Link {
    peers: BTreeMap<Lane, Peer>,
    failed_connects: u32,
    not_before: Instant,
    failed_at: Option<Instant>,
    throttled_until: Option<Instant>,
}

impl Links {
    pub fn new(settings: &ClientSettings) -> Self {
        Self {
            links: BTreeMap::new(),
            usual: None,
            bootstrap: settings.bootstrap_servers.clone(),
            client_id: settings.client_id.clone(),
            credentials: settings.credentials.clone(),
            backoff: Backoff::of_reconnects(settings),
        }
    }

    /// Also says when it may next be used.
    pub fn peer(&mut self, host: &Host, address: &Address, lane: Lane) -> (Peer, Instant) {
        let link = self.links.entry(address.clone()).or_default();
        let new = || Peer::with_credentials(host.clone(), address.clone(), &self.client_id, self.credentials.clone());
        let peer = link.peers.entry(lane).or_insert_with(new);
        let throttled_until = link.throttled_until.filter(|_| lane == Lane::Records);
        (peer.clone(), link.not_before.max(throttled_until.unwrap_or_default()))
    }

    /// Returns the end of the throttle before it.
    pub fn throttle(&mut self, address: &Address, until: Instant) -> Option<Instant> {
        self.links.entry(address.clone()).or_default().throttled_until.replace(until)
    }

    pub fn on_connected(&mut self, host: &Host, address: &Address, succeeded: bool) {
        let link = self.links.entry(address.clone()).or_default();
        link.failed_connects = if succeeded { 0 } else { link.failed_connects.saturating_add(1) };
        if !succeeded {
            link.not_before = host.now() + self.backoff.after(link.failed_connects, host.random());
            self.avoid(address, host.now());
        }
    }

    pub fn avoid(&mut self, address: &Address, now: Instant) {
        self.links.entry(address.clone()).or_default().failed_at = Some(now);
        self.usual.take_if(|usual| usual == address);
    }

    /// A known broker that has not failed lately. Failing that, whichever broker or bootstrap server failed longest
    /// ago, so that a client finds a cluster again after all its addresses have changed (KIP-899).
    pub fn pick(&self, host: &Host, metadata: &Metadata) -> Address {
        let now = host.now();
        let failed_at = |address: &Address| self.links.get(address)?.failed_at.filter(|&at| now < at + AVOIDED_FOR);
        let mut choices: Vec<_> = metadata.brokers.values().filter(|address| failed_at(address).is_none()).collect();
        if choices.is_empty() {
            let all = metadata.brokers.values().chain(&self.bootstrap);
            let oldest = all.clone().map(failed_at).min().flatten();
            choices.extend(all.filter(|address| failed_at(address) == oldest));
        }
        choices[host.random_below(choices.len() as u64) as usize].clone()
    }

    pub fn usual(&mut self, host: &Host, metadata: &Metadata) -> Address {
        let address = self.usual.take().unwrap_or_else(|| self.pick(host, metadata));
        self.usual.insert(address).clone()
    }

    /// The usual broker may be the one that lags, or that is cut off from the others.
    pub fn move_on(&mut self) {
        self.usual = None;
    }

    pub fn disconnect(&mut self) {
        std::mem::take(&mut self.links).values().flat_map(|link| link.peers.values()).for_each(Peer::disconnect);
    }
}
