//! The applications' history, sorted into processes, transactions and sendings.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_wire::{Offset, TopicName, TopicPartition};

use super::Evidence;
use super::budget::Excuse;
use super::evidence::Seen;
use crate::history::{Deed, Entry, Role};

#[derive(Default)]
pub(super) struct Deeds<'a> {
    pub processes: Vec<Process<'a>>,
    pub transactions: Vec<Transaction>,
    pub sendings: Vec<Sending<'a>>,
    /// The sendings of each content to each topic, in order.
    pub by_content: BTreeMap<(&'a TopicName, u64), Vec<usize>>,
}

/// One life of a client.
pub(super) struct Process<'a> {
    pub client: &'a str,
    pub role: &'a Role,
    pub started: Duration,
    /// By then it had its producer id and epoch.
    pub first_acknowledged: Option<Duration>,
    /// Its polls, assignments and moves.
    pub reading: Vec<&'a Entry>,
}

#[derive(Default)]
pub(super) struct Transaction {
    pub process: usize,
    pub began: Duration,
    pub commit_asked: Option<Duration>,
    /// Whether it was told of a commit or of an abort.
    pub told: Option<bool>,
    pub sendings: Vec<usize>,
    /// What covers a loss in its coordinator or its partitions.
    pub excuse: Excuse,
    pub was_ended_late: bool,
    is_finishing_commit: Option<bool>,
    over: Option<Duration>,
}

pub(super) struct Sending<'a> {
    pub process: usize,
    pub transaction: Option<usize>,
    pub at: Duration,
    pub topic: &'a TopicName,
    pub content: u64,
    pub source: Option<&'a (TopicPartition, Offset)>,
    /// The content that its process was given at `source`.
    pub input: Option<u64>,
    /// Where it was acknowledged.
    pub place: Option<(&'a TopicPartition, Offset)>,
    /// `Unknown` without a place.
    pub seen: Seen,
}

impl Transaction {
    pub fn is_excused(&self) -> bool {
        self.was_ended_late || self.excuse.covers(self.began)
    }

    pub fn may_be_committed(&self) -> bool {
        self.commit_asked.is_some() && self.told != Some(false)
    }
}

/// A client's present process, its transaction, and its sendings that have no answer yet, by number.
#[derive(Default)]
struct Current<'a> {
    process: usize,
    transaction: Option<usize>,
    unanswered: BTreeMap<u64, usize>,
    /// What an exactly-once processor was last given at each place.
    given: BTreeMap<(&'a TopicPartition, Offset), u64>,
}

impl<'a> Deeds<'a> {
    pub fn of(evidence: &Evidence<'a>) -> Self {
        let mut deeds = Self::default();
        let mut clients: BTreeMap<&str, Current<'a>> = BTreeMap::new();
        for entry @ Entry { at, client, deed } in &evidence.ledger.history.entries {
            if let Deed::Started(role) = deed {
                let process = deeds.processes.len();
                clients.insert(client, Current { process, ..Current::default() });
                deeds.processes.push(Process { client, role, started: *at, first_acknowledged: None, reading: vec![] });
            } else if let Some(current) = clients.get_mut(&**client) {
                deeds.follow(current, entry, evidence);
            }
        }
        let mut topic_excuses = BTreeMap::new();
        for transaction in &mut deeds.transactions {
            let Some(id) = &deeds.processes[transaction.process].role.transactional_id else { continue };
            let topics = transaction.sendings.iter().map(|sending| deeds.sendings[*sending].topic);
            let excuses = topics.map(|it| *topic_excuses.entry(it).or_insert_with(|| evidence.topic_excuse(it)));
            transaction.excuse = excuses.fold(evidence.transactor_excuse(id), Excuse::max);
            let over = transaction.over.unwrap_or(evidence.now);
            transaction.was_ended_late = evidence.was_ended_late(id, transaction.began, over);
        }
        deeds
    }

    /// Whether a record with this content was first sent while `excuse` held. Of a stranger's that is assumed.
    pub fn is_covered(&self, excuse: Excuse, topic: &TopicName, content: u64) -> bool {
        excuse.0.is_some() && self.sendings_of(topic, content).next().is_none_or(|first| excuse.covers(first.at))
    }

    pub fn sendings_of(&self, topic: &'a TopicName, content: u64) -> impl Iterator<Item = &Sending<'a>> {
        self.by_content.get(&(topic, content)).into_iter().flatten().map(|sending| &self.sendings[*sending])
    }

    pub fn transaction_of(&self, sending: &Sending<'_>) -> Option<&Transaction> {
        sending.transaction.map(|transaction| &self.transactions[transaction])
    }

    fn follow(&mut self, current: &mut Current<'a>, entry: &'a Entry, evidence: &Evidence<'a>) {
        let (at, process) = (entry.at, current.process);
        match (&entry.deed, current.transaction.map(|transaction| &mut self.transactions[transaction])) {
            (Deed::Began, _) => {
                current.transaction = Some(self.transactions.len());
                self.transactions.push(Transaction { process, began: at, ..Transaction::default() });
            }
            (Deed::Finishing { is_commit }, Some(transaction)) => {
                transaction.is_finishing_commit = Some(*is_commit);
                transaction.commit_asked = transaction.commit_asked.or(is_commit.then_some(at));
            }
            (Deed::Finished(Ok(())), Some(transaction)) => {
                (transaction.told, transaction.over) = (transaction.is_finishing_commit, Some(at));
                current.transaction = None;
            }
            (Deed::Sent { number, topic, content, source }, transaction) => {
                let (sending, content, source) = (self.sendings.len(), *content, source.as_ref());
                transaction.into_iter().for_each(|transaction| transaction.sendings.push(sending));
                current.unanswered.insert(*number, sending);
                self.by_content.entry((topic, content)).or_default().push(sending);
                let (transaction, place, seen) = (current.transaction, None, Seen::Unknown);
                let input = source.and_then(|(partition, offset)| current.given.get(&(partition, *offset)).copied());
                self.sendings.push(Sending { process, transaction, at, topic, content, source, input, place, seen });
            }
            (Deed::Answered { number, outcome }, _) => {
                if let (Some(sending), Ok((partition, Some(offset)))) = (current.unanswered.remove(number), outcome) {
                    let sending = &mut self.sendings[sending];
                    sending.place = Some((partition, *offset));
                    let seen = evidence.named(partition).map(|it| it.look_up(*offset, sending.content));
                    sending.seen = seen.unwrap_or(Seen::Unknown);
                    self.processes[process].first_acknowledged.get_or_insert(at);
                }
            }
            (Deed::Polled { partition, records }, _) if self.processes[process].role.is_exactly_once => {
                current.given.extend(records.iter().map(|(offset, content)| ((partition, *offset), *content)));
                self.processes[process].reading.push(entry);
            }
            (Deed::Polled { .. } | Deed::Assigned(_) | Deed::Moved { .. }, _) => {
                self.processes[process].reading.push(entry);
            }
            _ => {}
        }
    }
}
