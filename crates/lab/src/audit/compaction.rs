//! Which gaps in a log compaction explains.

use std::collections::BTreeMap;

use klamm_wire::Offset;

use super::ledger::{Answer, Attempt, Print, Stored};

/// What decides which records one compacted log may lack.
pub(crate) struct Compaction {
    /// The offsets of the first and the last record of each key that the log holds.
    held: BTreeMap<u64, (Offset, Offset)>,
    /// The last offset at which each key may have been deleted.
    deleted: BTreeMap<u64, Offset>,
}

impl Compaction {
    /// Of the leader's log. A tombstone that got no answer may have been written anywhere.
    pub fn after(attempts: &[&Attempt], log: &[Stored]) -> Self {
        let sendings = attempts.iter().flat_map(|attempt| {
            (0..).zip(&attempt.records).filter_map(|(delta, print)| match attempt.answer {
                Answer::Acknowledged { first, .. } => Some((first + delta, *print)),
                Answer::Failed { is_refusal: true, .. } => None,
                Answer::Failed { .. } | Answer::None => Some((Offset(i64::MAX), *print)),
            })
        });
        Self::new(sendings, log)
    }

    /// Of one replica's log, as far as the `other` replica's tells.
    pub fn beside(other: &[Stored], log: &[Stored]) -> Self {
        Self::new(other.iter().map(|record| (record.offset, record.print)), log)
    }

    fn new(written: impl Iterator<Item = (Offset, Print)>, log: &[Stored]) -> Self {
        let (mut held, mut deleted) = (BTreeMap::new(), BTreeMap::new());
        for (key, offset) in log.iter().filter_map(|record| Some((record.print.key?, record.offset))) {
            held.entry(key).or_insert((offset, offset)).1 = offset;
        }
        for (key, offset) in
            written.filter_map(|(offset, print)| Some((print.key.filter(|_| print.is_tombstone)?, offset)))
        {
            let last = deleted.entry(key).or_insert(offset);
            *last = offset.max(*last);
        }
        Self { held, deleted }
    }

    /// Whether the log may lack this record. A tombstone may not go while a value that it deleted is there.
    pub fn explains(&self, offset: Offset, print: &Print) -> bool {
        let Some(key) = print.key else { return true };
        let held = self.held.get(&key);
        let is_superseded = held.is_some_and(|&(_, last)| last > offset);
        let is_deleted = self.deleted.get(&key).is_some_and(|&last| last >= offset);
        // How a transaction ended cannot be seen once its marker has gone.
        print.is_transactional || is_superseded || is_deleted && (!print.is_tombstone || held.is_none())
    }
}
