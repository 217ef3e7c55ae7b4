//! Lends the names of topics to others who read the wire.

use std::sync::Arc;

use klamm_wire::{TopicId, TopicName};

use crate::Cluster;
use crate::audit::ledger::TopicKey;

impl Cluster {
    /// Names any topic that has been, or will have been by the time it is asked. An unknown id is its own name.
    pub fn topic_namer(&self) -> impl Fn(TopicId) -> TopicName + use<> {
        let ledgers = Vec::from_iter(self.clusters().map(|cluster| Arc::clone(&cluster.ledger)));
        move |id| {
            let ledger = ledgers.iter().find(|it| it.lock().chronicle.names.contains_key(&id)).unwrap_or(&ledgers[0]);
            ledger.lock().chronicle.name(&TopicKey::Id(id))
        }
    }
}
