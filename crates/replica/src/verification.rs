//! Keeping a write out of a transaction that has ended (KIP-890).
//!
//! Before a transaction's first write to a partition, the leader asks the coordinator whether the partition is part of
//! it. A marker may overtake the answer. A write appended after that would open a transaction that nobody ends.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_host::Instant;
use klamm_wire::batch::Header;
use klamm_wire::{ErrorCode, LeaderEpoch, ProducerEpoch, ProducerId};

use crate::Producers;

/// The most producers of one partition that may be between asking and writing.
const MAX_PENDING: usize = 100_000;

/// Taken before asking the coordinator, and shown with the write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    Taken {
        leader_epoch: LeaderEpoch,
        number: u64,
    },
    /// `transaction.partition.verification.enable` is off.
    Waived,
}

/// A leader's pending verifications. They are not replicated.
#[derive(Clone, Debug, Default)]
pub struct Verifications {
    /// By epoch too: one that the coordinator has yet to confirm must not displace the producer's true one.
    pending: BTreeMap<(ProducerId, ProducerEpoch), Pending>,
    taken: u64,
}

#[derive(Clone, Copy, Debug)]
struct Pending {
    number: u64,
    /// A batch that is refused for now will come again, and those behind it must not pass it.
    lowest_sequence: i32,
    asked_at: Instant,
}

impl Verifications {
    /// `None` if the producer's transaction is open in this partition, which needs no asking.
    pub fn begin(
        &mut self,
        producers: &Producers,
        (producer, epoch, sequence): (ProducerId, ProducerEpoch, i32),
        leader_epoch: LeaderEpoch,
        now: Instant,
    ) -> Result<Option<Guard>, ErrorCode> {
        producers.check_epoch(producer, epoch)?;
        if producers.has_open_transaction(producer, epoch) {
            return Ok(None);
        }
        if self.pending.len() >= MAX_PENDING && !self.pending.contains_key(&(producer, epoch)) {
            return Err(ErrorCode::NotEnoughReplicas);
        }
        self.taken += 1;
        let fresh = Pending { number: self.taken, lowest_sequence: sequence, asked_at: now };
        let pending = self.pending.entry((producer, epoch)).or_insert(fresh);
        (pending.lowest_sequence, pending.asked_at) = (pending.lowest_sequence.min(sequence), now);
        Ok(Some(Guard::Taken { leader_epoch, number: pending.number }))
    }

    /// Whether a transactional batch may be appended now.
    pub fn check(
        &self,
        producers: &Producers,
        batch: &Header,
        guard: Option<Guard>,
        leader_epoch: LeaderEpoch,
    ) -> Result<(), ErrorCode> {
        let (producer, epoch) = (batch.producer_id(), batch.producer_epoch());
        producers.check_epoch(producer, epoch)?;
        match (guard, self.pending.get(&(producer, epoch))) {
            _ if producers.has_open_transaction(producer, epoch) => Ok(()),
            (Some(Guard::Waived), _) => Ok(()),
            // Another leader may have written the marker.
            (Some(Guard::Taken { leader_epoch: then, .. }), _) if then != leader_epoch => {
                Err(ErrorCode::NotLeaderOrFollower)
            }
            (Some(Guard::Taken { number, .. }), Some(pending)) if number == pending.number => {
                // Where the last sequence is known, that decides: the lowest may be a late copy of an old batch.
                let overtakes =
                    batch.base_sequence() > pending.lowest_sequence && producers.describe(producer).is_none();
                if overtakes { Err(ErrorCode::OutOfOrderSequenceNumber) } else { Ok(()) }
            }
            _ => Err(ErrorCode::InvalidTxnState),
        }
    }

    /// The producer's transaction is open in the log.
    pub fn written(&mut self, producer: ProducerId, epoch: ProducerEpoch) {
        self.pending.remove(&(producer, epoch));
    }

    /// A marker that `bumps_epoch` carries the epoch of the producer's next transaction, which may be asking already.
    pub fn ended(&mut self, producer: ProducerId, marker_epoch: ProducerEpoch, bumps_epoch: bool) {
        let all_epochs = (producer, ProducerEpoch(i16::MIN))..=(producer, ProducerEpoch(i16::MAX));
        self.pending.extract_if(all_epochs, |&(_, epoch), _| !bumps_epoch || epoch < marker_epoch).for_each(drop);
    }

    pub fn expire(&mut self, now: Instant, after: Duration) {
        self.pending.retain(|_, pending| now - pending.asked_at < after);
    }
}
