//! What outside clients are served. Only the headers of batches are read.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use klamm_wire::batch::batches;
use klamm_wire::messages::{FetchRequest, FetchResponse};
use klamm_wire::{Message, Offset, TopicPartition};

use super::{Awaited, MOST_WAITING, Talk, topic_key};
use crate::audit::ledger::{Ledger, Serving};

impl Talk {
    pub fn on_fetch(&mut self, mut body: Bytes, version: i16, ledger: &Ledger) -> Option<Awaited> {
        let request = FetchRequest::decode(&mut body, version).ok()?;
        if self.positions.len() > MOST_WAITING {
            self.positions.clear();
        }
        for topic in &request.topics {
            let name = ledger.chronicle.name(&topic_key(&topic.topic, topic.topic_id));
            for asked in topic.partitions.iter().filter(|_| ledger.chronicle.knows(&name)) {
                self.positions.insert(TopicPartition::new(name.clone(), asked.partition), Offset(asked.fetch_offset));
            }
        }
        Some(Awaited::Records { reads_committed: request.isolation_level == 1 })
    }

    pub fn on_fetched(
        &self,
        mut body: Bytes,
        version: i16,
        reads_committed: bool,
        at: Duration,
        ledger: &mut Ledger,
    ) -> Option<()> {
        for topic in &FetchResponse::decode(&mut body, version).ok()?.responses {
            for data in &topic.partitions {
                let mut whole = batches(data.records.as_deref().unwrap_or_default()).flatten();
                let Some(first) = whole.next() else { continue };
                let to = whole.last().unwrap_or(first).next_offset();
                let name = ledger.chronicle.name(&topic_key(&topic.topic, topic.topic_id));
                let partition = TopicPartition::new(name, data.partition_index);
                // A client drops what the first batch holds before the offset that it asked for.
                let asked = self.positions.get(&partition).filter(|asked| **asked < first.next_offset());
                let (client, from) = (Arc::clone(&self.client), asked.copied().unwrap_or(first.base_offset()));
                ledger.servings.push(Serving { client, connection: self.id, partition, from, to, reads_committed, at });
            }
        }
        Some(())
    }
}
