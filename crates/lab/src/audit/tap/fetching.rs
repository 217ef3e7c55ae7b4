//! What outside clients and the mirror are served. For a client, only the headers of batches are read.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use klamm_wire::batch::batches;
use klamm_wire::messages::{FetchRequest, FetchResponse};
use klamm_wire::{Message, Offset, TopicPartition};

use super::{Awaited, MOST_WAITING, Talk, topic_key};
use crate::audit::ledger::{Haul, Ledger, Serving};
use crate::audit::print::{Print, Status, Stored};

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
        during: Range<Duration>,
        ledger: &mut Ledger,
    ) -> Option<()> {
        let (asked_at, at) = (during.start, during.end);
        for topic in &FetchResponse::decode(&mut body, version).ok()?.responses {
            for data in &topic.partitions {
                let mut whole = batches(data.records.as_deref().unwrap_or_default()).flatten();
                let Some(first) = whole.next() else { continue };
                let to = whole.last().unwrap_or(first).next_offset();
                let key = topic_key(&topic.topic, topic.topic_id);
                let partition = TopicPartition::new(ledger.chronicle.name(&key), data.partition_index);
                // A client drops what the first batch holds before the offset that it asked for.
                let asked = self.positions.get(&partition).filter(|asked| **asked < first.next_offset());
                let from = asked.copied().unwrap_or(first.base_offset());
                if !self.is_mirror {
                    let (client, connection) = (Arc::clone(&self.client), self.id);
                    ledger.servings.push(Serving { client, connection, partition, from, to, reads_committed, at });
                } else if !ledger.is_mirrors_topic(&partition.topic) {
                    let (index, records) = (partition.index, prints(data.records.as_deref().unwrap_or_default(), from));
                    ledger.hauls.push(Haul { topic: key, index, records, to, reads_committed, asked_at, at });
                }
            }
        }
        Some(())
    }
}

fn prints(bytes: &[u8], from: Offset) -> Vec<Stored> {
    let mut prints = Vec::new();
    for batch in batches(bytes).flatten().filter(|batch| !batch.is_control()) {
        let Ok(records) = batch.records() else { continue };
        prints.extend(records.iter().flatten().filter(|record| record.offset >= from).map(|record| Stored {
            offset: record.offset,
            leader_epoch: batch.leader_epoch(),
            print: Print { timestamp: Some(record.timestamp), ..Print::of(&batch, &record) },
            status: Status::Plain,
        }));
    }
    prints.shrink_to_fit();
    prints
}
