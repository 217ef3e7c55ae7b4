//! Reads a replica's records from its segment files, as a dump tool would, without the code that wrote them.

use std::path::Path;

use klamm_wire::batch::{Header, Record, batches};
use klamm_wire::{LeaderEpoch, NodeId, Offset, TopicPartition};

use super::ledger::{Print, Stored};
use crate::Cluster;
use crate::topology::DATA_FOLDER;

/// A record on a broker's disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoggedRecord {
    pub offset: Offset,
    pub leader_epoch: LeaderEpoch,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
}

impl Cluster {
    /// What a broker's disk holds of a partition, whether or not the broker runs. Damaged batches are left out.
    pub fn log(&self, broker: NodeId, partition: &TopicPartition) -> Vec<LoggedRecord> {
        self.dump(broker, partition, |batch, record| LoggedRecord {
            offset: record.offset,
            leader_epoch: batch.leader_epoch(),
            key: record.key.map(<[u8]>::to_vec),
            value: record.value.map(<[u8]>::to_vec),
        })
    }

    pub(crate) fn stored(&self, broker: NodeId, partition: &TopicPartition) -> Vec<Stored> {
        self.dump(broker, partition, |batch, record| Stored {
            offset: record.offset,
            leader_epoch: batch.leader_epoch(),
            print: Print::of(batch, record),
        })
    }

    fn dump<T>(&self, broker: NodeId, partition: &TopicPartition, keep: impl Fn(&Header, &Record<'_>) -> T) -> Vec<T> {
        let Some(disk) = self.nodes.get(&broker).map(|node| node.machine.disk().observe()) else { return Vec::new() };
        let folder = Path::new(DATA_FOLDER).join(partition.to_string());
        let names = disk.list(&folder).unwrap_or_default().into_iter().map(|entry| entry.name);
        let segment = |name: String| Some((Offset(name.strip_suffix(".log")?.parse().ok()?), name));
        let mut segments: Vec<(Offset, String)> = names.filter_map(segment).collect();
        segments.sort();
        let mut kept = Vec::new();
        for (place, (_, name)) in segments.iter().enumerate() {
            let bytes = disk.read(&folder.join(name)).ok().flatten().unwrap_or_default();
            // A truncated segment keeps its dead batches for a while, and the next segment starts where they do.
            let end = segments.get(place + 1).map_or(Offset(i64::MAX), |(base, _)| *base);
            let live = batches(&bytes).flatten().take_while(|batch| batch.base_offset() < end);
            for batch in live.filter(|batch| !batch.is_control() && batch.check_crc().is_ok()) {
                if let Ok(records) = batch.records() {
                    kept.extend(records.iter().flatten().map(|record| keep(&batch, &record)));
                }
            }
        }
        kept
    }
}
