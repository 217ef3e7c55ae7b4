//! What one client wrote and read, and whether the two agree.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

use anyhow::{Result, bail, ensure};

pub const PARTITIONS: usize = 3;

/// Records are numbered from 0 in the order of sending. Probes count down from -1.
#[derive(Default)]
pub struct History {
    /// Every record below this has been handed to a producer.
    pub next_number: i64,
    /// Each acknowledged record's offset, by number. librdkafka gives none when it concludes, from the reply to a later
    /// batch, that an earlier one was written.
    acknowledged: BTreeMap<i64, Option<i64>>,
    /// The group that resumes has committed every record below this.
    pub committed: i64,
    pub last_probe: i64,
    /// Probes that got no clear refusal, and so may be in the log.
    pub undecided_probes: BTreeSet<i64>,
    /// What the latest consumer has read, in its order.
    pub read: Vec<Read>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read {
    partition: usize,
    offset: i64,
    number: i64,
}

impl Read {
    /// Fails unless the key, the header and the value are those of one record.
    pub fn new(partition: usize, offset: i64, key: &str, header: &str, value: &str) -> Result<Self> {
        let whole = key == format!("key-{header}") && value == format!("{header}-{}", "x".repeat(100));
        ensure!(whole && partition < PARTITIONS, "nobody wrote this record");
        Ok(Self { partition, offset, number: header.parse()? })
    }
}

impl History {
    pub fn acknowledge(&mut self, number: i64, offset: i64) -> Result<()> {
        let offset = (offset >= 0).then_some(offset);
        ensure!(self.acknowledged.insert(number, offset).is_none(), "record {number} was acknowledged twice");
        Ok(())
    }

    /// How many records numbered `first` or higher are acknowledged, on the partition that has the fewest.
    pub fn fewest_acknowledged_from(&self, first: i64) -> usize {
        let mut counts = [0; PARTITIONS];
        self.acknowledged.range(first..).for_each(|(number, _)| counts[partition_of(*number)] += 1);
        counts.into_iter().min().unwrap_or(0)
    }

    pub fn first_acknowledged_from(&self, first: i64) -> Option<i64> {
        self.acknowledged.range(first..).next().map(|(number, _)| *number)
    }

    pub fn all_acknowledged(&self) -> bool {
        self.acknowledged.len() as i64 == self.next_number
    }

    /// Whether the consumer has come to the last record written to each partition.
    pub fn read_to_the_end(&self) -> bool {
        self.acknowledged.iter().rev().take(PARTITIONS).all(|(number, offset)| {
            let last = self.read.iter().rfind(|read| read.partition == partition_of(*number));
            last.is_some_and(|read| read.number == *number || offset.is_some_and(|offset| read.offset >= offset))
        })
    }

    /// Fails unless the consumer read just these records: once each, in order, where they were acknowledged.
    pub fn require_read(&self, numbers: Range<i64>) -> Result<()> {
        for partition in 0..PARTITIONS {
            let counts = |read: &&Read| read.partition == partition && !self.undecided_probes.contains(&read.number);
            let mut reads = self.read.iter().filter(counts);
            for (&number, &offset) in self.acknowledged.range(numbers.clone()) {
                if partition_of(number) == partition {
                    match reads.next() {
                        Some(read) if read.number == number && offset.is_none_or(|offset| read.offset == offset) => {}
                        Some(read) => bail!("read {read:?} in place of record {number} at {offset:?}"),
                        None => bail!("never read record {number} at {offset:?}"),
                    }
                }
            }
            if let Some(extra) = reads.next() {
                bail!("read {extra:?} after the last acknowledged record");
            }
        }
        Ok(())
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} sent, {} acknowledged and {} read", self.next_number, self.acknowledged.len(), self.read.len())
    }
}

fn partition_of(number: i64) -> usize {
    number as usize % PARTITIONS
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Record 0 was acknowledged at offset 0, 3 with no offset, and 6 at 3. The fate of probe -1 is unknown.
    fn passes(read: &[(i64, i64)]) -> bool {
        let history = History {
            next_number: 7,
            acknowledged: [(0, Some(0)), (3, None), (6, Some(3))].into(),
            undecided_probes: [-1].into(),
            read: read.iter().map(|&(offset, number)| Read { partition: 0, offset, number }).collect(),
            ..History::default()
        };
        history.require_read(0..7).is_ok()
    }

    #[test]
    fn only_a_faithful_reading_passes() {
        assert!(passes(&[(0, 0), (1, 3), (3, 6)]));
        assert!(passes(&[(0, 0), (1, 3), (2, -1), (3, 6)]));

        assert!(!passes(&[(0, 0), (3, 6)]), "lost");
        assert!(!passes(&[(0, 0), (1, 3)]), "lost at the end");
        assert!(!passes(&[(0, 0), (1, 3), (2, 3), (3, 6)]), "duplicated");
        assert!(!passes(&[(0, 0), (1, 3), (3, 6), (4, 6)]), "duplicated at the end");
        assert!(!passes(&[(0, 3), (1, 0), (3, 6)]), "reordered");
        assert!(!passes(&[(0, 0), (1, 3), (2, 6)]), "moved");
        assert!(!passes(&[(0, 0), (1, 3), (2, -2), (3, 6)]), "refused, yet read");
    }
}
