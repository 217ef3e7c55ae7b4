//! A broker's registration.

use std::collections::BTreeMap;

use klamm_host::Address;
use klamm_wire::{BrokerEpoch, NodeId};
use serde::{Deserialize, Serialize};

/// A random number that tells one process of a broker from the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Incarnation(pub u128);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Broker {
    pub id: NodeId,
    pub epoch: BrokerEpoch,
    pub incarnation: Incarnation,
    /// Advertised addresses, by listener name.
    pub listeners: BTreeMap<String, Address>,
    pub rack: Option<String>,
    /// The default `min.insync.replicas` in its own settings.
    pub min_isr: u32,
    /// A fenced broker is hidden from clients, and leads nothing.
    pub fenced: bool,
    /// It has asked for a controlled shutdown. Only a new registration clears this.
    pub shutting_down: bool,
}

impl Broker {
    /// Whether it may be elected or join an ISR.
    pub fn is_active(&self) -> bool {
        !self.fenced && !self.shutting_down
    }
}
