//! What Klamm's Streams needs of a producer: sending without a future for each record, and one account of them all.

use std::collections::BTreeMap;

use klamm_wire::batch::NewRecord;
use klamm_wire::{Offset, TopicPartition};

use super::{Producer, Record};
use crate::Error;

/// What became of the records since the last tally.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Just past the last record that each partition acknowledged with an offset.
    pub ends: BTreeMap<TopicPartition, Offset>,
    /// Why the first record was given up.
    pub failure: Option<Error>,
}

#[doc(hidden)]
impl Producer {
    /// Queues records that have timestamps, up to the first for which [`send`](Self::send) would wait or fail. Says how
    /// many it took.
    pub fn send_at_once<'a>(&self, records: impl IntoIterator<Item = Record<'a>>) -> usize {
        let (mut outbox, mut taken, mut is_news) = (self.shared.outbox.lock(), 0, false);
        for Record { topic, partition, timestamp, key, value, ref headers } in records {
            let Some(timestamp) = timestamp.and_then(|time| time.known()) else { break };
            let record = NewRecord { timestamp, key, value, headers };
            let Ok((_, opens)) = outbox.enqueue((topic, partition), &record, false, &self.shared.cluster.host) else {
                break;
            };
            (taken, is_news) = (taken + 1, is_news || opens);
        }
        drop(outbox);
        if is_news {
            self.shared.news.notify_one();
        }
        taken
    }

    pub fn take_tally(&self) -> Tally {
        std::mem::take(&mut self.shared.outbox.lock().common.tally)
    }
}
