//! Holds the ledger under a cap, by forgetting what is oldest.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::time::Duration;

use klamm_wire::{Offset, TopicName, TopicPartition};

use super::chronicle::{Act, Incident, What};
use super::label::Label;
use super::ledger::{Attempt, Commit, Ending, Haul, Ledger, Lookup, Serving};
use super::print::Print;
use super::testimony::Statement;
use crate::Cluster;
use crate::history::{Deed, Entry};

/// For a cluster that was given no cap.
const LEDGER_BYTES: usize = 1 << 30;
/// An allocator's own bytes for each block, and a map's for each entry.
const OVERHEAD: usize = 32;

#[derive(Default)]
pub(super) struct Memory {
    /// For the ledger and the journal together.
    cap: Option<usize>,
    /// Of the history and the maps. The lists keep their own.
    pub other_bytes: usize,
    /// How many entries of the history are in `other_bytes`.
    entries_weighed: usize,
}

/// Something that the ledger keeps for a while.
pub(crate) trait Weighed {
    fn at(&self) -> Duration;

    fn heap_bytes(&self) -> usize;

    /// A list that grows may have room for twice its items.
    fn bytes(&self) -> usize {
        2 * size_of_val(self) + self.heap_bytes()
    }
}

/// The newest items of a list. Each keeps its number when older ones go.
pub(crate) struct Tail<T> {
    forgotten: usize,
    items: Vec<T>,
    bytes: usize,
}

impl<T> Default for Tail<T> {
    fn default() -> Self {
        Self { forgotten: 0, items: Vec::new(), bytes: 0 }
    }
}

impl<T> Deref for Tail<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

/// So that a test can doctor the evidence.
#[cfg(test)]
impl<T> std::ops::DerefMut for Tail<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<'a, T> IntoIterator for &'a Tail<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.iter()
    }
}

impl<T: Weighed> Tail<T> {
    pub(super) fn next_number(&self) -> usize {
        self.forgotten + self.items.len()
    }

    pub(crate) fn push(&mut self, item: T) {
        self.bytes += item.bytes();
        self.items.push(item);
    }

    /// Those of these numbers that are still there.
    pub(crate) fn numbered(&mut self, numbers: &std::ops::Range<usize>) -> &mut [T] {
        &mut self.items[numbers.start.saturating_sub(self.forgotten)..numbers.end.saturating_sub(self.forgotten)]
    }

    fn forget(&mut self, before: Duration) -> Vec<T> {
        let kept = self.items.split_off(self.items.iter().take_while(|item| item.at() < before).count());
        let gone = std::mem::replace(&mut self.items, kept);
        self.forgotten += gone.len();
        self.bytes -= gone.iter().map(T::bytes).sum::<usize>();
        gone
    }
}

impl Ledger {
    /// Takes in what the history has gained, and makes room if it must.
    pub(super) fn tidy(&mut self, now: Duration) {
        for entry in self.history.entries.iter().skip(self.memory.entries_weighed) {
            self.memory.other_bytes += entry.bytes();
            if matches!(entry.deed, Deed::Started(_)) {
                self.simulated.insert(entry.client.clone());
            }
        }
        self.memory.entries_weighed = self.history.entries.len();
        let cap = self.cap();
        if self.bytes() <= cap {
            return;
        }
        // Each round takes a quarter of the time that is remembered, and the last ones take the present instant.
        while self.bytes() > cap - cap / 4 {
            let oldest = self.forgotten_before.unwrap_or_default();
            self.forget((oldest + now.saturating_sub(oldest) / 4).min(now) + Duration::from_nanos(1));
            if oldest >= now {
                break;
            }
        }
    }

    fn cap(&self) -> usize {
        self.memory.cap.map_or(LEDGER_BYTES, |cap| cap - cap / 4)
    }

    /// What the records of one Produce may take. They are held before room is made for them.
    pub(super) fn room_for_request(&self) -> usize {
        self.cap() / 2
    }

    /// For sendings that there is no room for. They may explain what became of earlier ones, so those go too.
    pub(super) fn forget_with(&mut self, sendings: usize, now: Duration) {
        self.forget(now + Duration::from_nanos(1));
        self.forgotten += sendings as u64;
    }

    fn bytes(&self) -> usize {
        let Self { attempts, commits, endings, lookups, servings, statements, chronicle, memory, .. } = self;
        let lists = [attempts.bytes, commits.bytes, endings.bytes, lookups.bytes, servings.bytes, statements.bytes];
        lists.iter().sum::<usize>() + self.hauls.bytes + chronicle.acts.bytes + memory.other_bytes
    }

    /// The share of the cap that is the journal's.
    pub(crate) fn journal_bytes(&self) -> Option<usize> {
        self.memory.cap.map(|cap| cap / 4)
    }

    fn forget(&mut self, before: Duration) {
        self.forgotten_before = Some(before);
        self.forgotten += self.attempts.forget(before).iter().map(|attempt| attempt.records.len() as u64).sum::<u64>();
        self.commits.forget(before);
        self.endings.forget(before);
        self.lookups.forget(before);
        self.servings.forget(before);
        self.hauls.forget(before);
        self.statements.forget(before);
        self.chronicle.acts.forget(before);
        self.members.values_mut().for_each(|members| members.retain(|_, at| *at >= before));
        self.members.retain(|_, members| !members.is_empty());
        for incidents in self.chronicle.incidents.values_mut() {
            // A reign that began long ago is still the one in which recent records were written.
            let reign = incidents.iter().rfind(|it| it.at < before && matches!(it.what, What::Led { .. }));
            *incidents = reign.into_iter().chain(incidents.iter().filter(|it| it.at >= before)).copied().collect();
        }
        self.chronicle.incidents.retain(|_, incidents| !incidents.is_empty());
        self.forget_history(before);

        let topics = self.chronicle.names.values().chain(self.deletions_asked.keys().map(|it| &it.topic));
        let members = self.members.iter().map(|(group, members)| members.len() * member_bytes(group));
        let incidents = self.chronicle.incidents.values().flatten().filter(|it| it.at >= before).map(Weighed::bytes);
        let entries = self.history.entries.iter().map(Weighed::bytes);
        // The names of topics cannot be forgotten, and must not crowd out everything else.
        let topics = topics.map(topic_bytes).sum::<usize>().min(self.memory.cap.unwrap_or(LEDGER_BYTES) / 4);
        self.memory.other_bytes = topics + members.chain(incidents).chain(entries).sum::<usize>();
    }

    /// What each client is stays known.
    fn forget_history(&mut self, before: Duration) {
        let entries = &mut self.history.entries;
        let recent = entries.split_off(entries.partition_point(|entry| entry.at < before));
        let mut seen = BTreeSet::new();
        entries.reverse();
        entries.retain(|entry| matches!(entry.deed, Deed::Started(_)) && seen.insert(entry.client.clone()));
        entries.reverse();
        entries.extend(recent);
        entries.shrink_to_fit();
        self.memory.entries_weighed = entries.len();
    }
}

pub(super) fn topic_bytes(name: &TopicName) -> usize {
    8 * OVERHEAD + name.len()
}

pub(super) fn record_bytes(label: &Label) -> usize {
    OVERHEAD + size_of::<Print>() + size_of::<Label>() + label.heap_bytes()
}

pub(super) fn member_bytes(group: &str) -> usize {
    8 * OVERHEAD + group.len()
}

macro_rules! weighed {
    ($($kind:ty, |$it:pat_param| $heap:expr;)*) => {$(
        impl Weighed for $kind {
            fn at(&self) -> Duration {
                self.at
            }

            fn heap_bytes(&self) -> usize {
                let $it = self;
                $heap
            }
        }
    )*};
}

weighed! {
    Attempt, |it| 3 * OVERHEAD + it.labels.iter().map(record_bytes).sum::<usize>();
    Commit, |it| {
        4 * OVERHEAD + it.group.len() + it.member.len() + it.partition.topic.len()
            + it.transactional_id.as_deref().map_or(0, str::len)
    };
    Ending, |it| OVERHEAD + it.transactional_id.len();
    Lookup, |it| 2 * OVERHEAD + it.group.len() + it.partition.topic.len();
    Serving, |it| OVERHEAD + it.partition.topic.len();
    Haul, |it| 2 * OVERHEAD + size_of_val(&*it.records);
    Statement, |it| {
        let sent = it.sent.iter().map(|label| OVERHEAD + size_of_val(label) + label.heap_bytes()).sum::<usize>();
        4 * OVERHEAD + it.topic.len() + it.group.len() + sent + size_of_val(&*it.processed)
    };
    Act, |it| 3 * OVERHEAD + it.text.len() + size_of_val(&*it.struck) + size_of_val(&*it.copied);
    Incident, |_| 0;
    Entry, |it| OVERHEAD + match &it.deed {
        Deed::Polled { records, .. } | Deed::Processed { records, .. } => records.capacity() * size_of::<(Offset, u64)>(),
        Deed::Assigned(partitions) => partitions.capacity() * size_of::<TopicPartition>(),
        Deed::Answered { outcome: Err(error), .. } | Deed::Finished(Err(error)) => error.len(),
        _ => 0,
    };
}

impl Cluster {
    /// Holds what the lab remembers of records and events under `bytes`, by forgetting the oldest.
    /// [`Audit`](super::Audit) says what is forgotten.
    pub fn limit_memory(&self, bytes: u64) {
        let share = bytes / self.clusters().count() as u64;
        for cluster in self.clusters() {
            let mut ledger = cluster.ledger.lock();
            ledger.memory.cap = Some(usize::try_from(share).unwrap_or(usize::MAX));
            ledger.tidy(self.sim().now().since_origin());
            self.journal.make_room(ledger.journal_bytes());
        }
    }

    /// How many sendings of a record the audit has forgotten.
    pub fn forgotten(&self) -> u64 {
        self.clusters().map(|cluster| cluster.ledger.lock().forgotten).sum()
    }
}
