//! Removing offsets and groups, on request or because they have outlived the retention (KIP-211, KIP-496).
//!
//! Tombstones go out a batch at a time and the group's own come last, so a removal that fails halfway leaves a group
//! with fewer offsets, and can be repeated.

use std::collections::BTreeSet;

use klamm_events::{GroupEvent, Removal};
use klamm_shard::{Record, Token};
use klamm_wire::{ErrorCode, Timestamp, TopicName, TopicPartition};

use crate::classic::ClassicGroup;
use crate::group::Group;
use crate::offsets::tombstones_per_batch;
use crate::records::OffsetRecord;
use crate::turn::{Purpose, Turn};
use crate::{Committed, Reply};

/// Which topics a group's members read, and so whose offsets must stay.
pub(crate) enum Reading {
    /// It has had no members since then.
    NothingSince(Timestamp),
    Topics(BTreeSet<TopicName>),
    /// Consumers whose subscriptions cannot be told just now.
    AnyTopic,
    /// Its members are not consumers.
    Opaque,
}

#[derive(Debug)]
pub(crate) struct Erasure {
    offsets: Vec<TopicPartition>,
    /// How many of `offsets` have a tombstone, in the log or on the way.
    done: usize,
    /// How many of those are known to be in the log.
    stored: usize,
    whole_group: bool,
    /// Whom to answer at the end. Nobody, for an expiry.
    asked_by: Option<(Token, Reply)>,
}

impl Group {
    pub fn delete(&mut self, token: Token, turn: &mut Turn<'_>) {
        match self.reading() {
            _ if self.is_vacant() => turn.answer(token, Err(ErrorCode::GroupIdNotFound)),
            Reading::NothingSince(_) => {
                self.erase(self.offsets.partitions(), true, Some((token, Reply::Delete(()))), turn);
            }
            _ => turn.answer(token, Err(ErrorCode::NonEmptyGroup)),
        }
    }

    pub fn delete_offsets(&mut self, token: Token, partitions: Vec<TopicPartition>, turn: &mut Turn<'_>) {
        let reading = self.reading();
        let is_read = |partition: &TopicPartition| match &reading {
            Reading::NothingSince(_) => false,
            Reading::Topics(topics) => topics.contains(&partition.topic),
            Reading::AnyTopic | Reading::Opaque => true,
        };
        if self.is_vacant() {
            return turn.answer(token, Err(ErrorCode::GroupIdNotFound));
        }
        if matches!(reading, Reading::Opaque) {
            return turn.answer(token, Err(ErrorCode::NonEmptyGroup));
        }
        let code = |partition| if is_read(partition) { ErrorCode::GroupSubscribedToTopic } else { ErrorCode::None };
        let reply = Reply::DeleteOffsets(partitions.iter().map(code).collect());
        let doomed = partitions.into_iter().filter(|it| !is_read(it) && self.offsets.has(it)).collect();
        self.erase(doomed, false, Some((token, reply)), turn);
    }

    /// Removes the offsets that have expired, and the group if nothing else is left of it.
    pub fn sweep(&mut self, turn: &mut Turn<'_>) {
        self.sweep_at = turn.now + turn.settings.offsets_retention_check_interval;
        let (idle_since, read) = match self.reading() {
            Reading::NothingSince(then) => (Some(then), BTreeSet::new()),
            Reading::Topics(topics) if !self.classic.is_rebalancing() => (None, topics),
            _ => return,
        };
        let retention = i64::try_from(turn.settings.offsets_retention.as_millis()).unwrap_or(i64::MAX);
        let has_expired = |committed: &Committed| {
            let last_use = committed.committed_at.max(idle_since.unwrap_or(Timestamp::NONE));
            committed.expires_at.unwrap_or(Timestamp(last_use.0.saturating_add(retention))) <= turn.calendar
        };
        let expired: BTreeSet<_> = (self.offsets.iter())
            .filter(|(it, committed)| {
                has_expired(committed) && !read.contains(&it.topic) && !self.offsets.is_pending(it)
            })
            .map(|(partition, _)| partition.clone())
            .collect();
        let is_dead =
            idle_since.is_some() && !self.classic.expects_members() && expired.len() == self.offsets.partitions().len();
        self.erase(expired, is_dead, None, turn);
    }

    fn erase(
        &mut self,
        offsets: BTreeSet<TopicPartition>,
        whole_group: bool,
        asked_by: Option<(Token, Reply)>,
        turn: &mut Turn<'_>,
    ) {
        let erasure = Erasure { offsets: offsets.into_iter().collect(), done: 0, stored: 0, whole_group, asked_by };
        if whole_group || !erasure.offsets.is_empty() {
            self.write_tombstones(erasure, turn);
        } else if let Some((token, reply)) = erasure.asked_by {
            turn.answer(token, Ok(reply));
        }
    }

    fn write_tombstones(&self, mut erasure: Erasure, turn: &mut Turn<'_>) {
        erasure.done = erasure.offsets.len().min(erasure.stored + tombstones_per_batch(&turn.group));
        let mut records: Vec<Record> = erasure.in_flight().map(|record| record.encode(&turn.group)).collect();
        if erasure.whole_group && erasure.done == erasure.offsets.len() {
            records.extend(self.tombstones(&turn.group));
        }
        turn.write(records, Purpose::Erase(Box::new(erasure)));
    }

    pub fn erased(&mut self, mut erasure: Erasure, outcome: Result<(), ErrorCode>, turn: &mut Turn<'_>) {
        let cause = if erasure.asked_by.is_some() { Removal::Requested } else { Removal::Expired };
        if outcome.is_ok() {
            erasure.in_flight().for_each(|record| self.offsets.apply(record, None));
            erasure.stored = erasure.done;
            if erasure.stored < erasure.offsets.len() {
                return self.write_tombstones(erasure, turn);
            }
        }
        if erasure.stored > 0 {
            turn.report(|group| GroupEvent::OffsetsRemoved { group, count: erasure.stored as u64, cause });
        }
        if outcome.is_ok() && erasure.whole_group {
            (self.classic, self.consumers, self.streams) = (ClassicGroup::default(), None, None);
            turn.report(|group| GroupEvent::GroupRemoved { group, cause });
        }
        if let Some((token, reply)) = erasure.asked_by {
            turn.answer(token, outcome.map(|()| reply));
        }
    }
}

impl Erasure {
    fn in_flight(&self) -> impl Iterator<Item = OffsetRecord> {
        let partitions = self.offsets[self.stored..self.done].iter();
        partitions.map(|partition| OffsetRecord { partition: partition.clone(), value: None })
    }
}
