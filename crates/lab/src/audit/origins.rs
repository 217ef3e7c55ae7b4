//! What only a simulated application knows of the records that it sent: what each was made from, and which it took
//! for sent with `acks=0`.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use klamm_wire::{Offset, TopicName, TopicPartition};

use super::identity::Sending;
use crate::history::{Deed, History};

/// The input of a processor's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Source<'a> {
    pub group: &'a str,
    pub partition: &'a TopicPartition,
    pub offset: Offset,
    /// An offset is used again after a loss.
    pub content: Option<u64>,
}

/// A record that an application handed to its producer.
pub(super) struct Handed<'a> {
    pub client: &'a str,
    pub topic: &'a TopicName,
    pub number: u64,
    pub at: Duration,
    pub source: Option<Source<'a>>,
    /// Where the application was told that it has gone, with `acks=0`.
    pub unconfirmed: Option<&'a TopicPartition>,
    /// After this time it cannot have been sent for the first time.
    until: Duration,
    is_seen: bool,
    content: u64,
}

#[derive(Default)]
pub(super) struct Origins<'a> {
    handed: Vec<Handed<'a>>,
    /// Those that have not been seen on the wire, by client, topic and content.
    unseen: BTreeMap<(&'a str, &'a str, u64), VecDeque<usize>>,
}

#[derive(Default)]
struct Process<'a> {
    group: &'a str,
    inputs: BTreeMap<(&'a TopicPartition, Offset), u64>,
    unanswered: BTreeMap<u64, usize>,
}

impl<'a> Origins<'a> {
    pub fn of(history: &'a History) -> Self {
        let matters = |deed: &Deed| {
            matches!(deed, Deed::Sent { source: Some(_), .. } | Deed::Answered { outcome: Ok((_, None)), .. })
        };
        if !history.entries.iter().any(|entry| matters(&entry.deed)) {
            return Self::default();
        }
        let mut handed: Vec<Handed<'a>> = Vec::new();
        let mut processes: BTreeMap<&str, Process<'a>> = BTreeMap::new();
        for entry in &history.entries {
            let (client, at) = (&*entry.client, entry.at);
            let process = processes.entry(client).or_default();
            match &entry.deed {
                Deed::Started(role) => process.group = role.group.as_deref().unwrap_or(client),
                Deed::Ended { .. } => {
                    std::mem::take(process).unanswered.into_values().for_each(|place| handed[place].until = at);
                }
                Deed::Polled { partition, records } => {
                    process.inputs.extend(records.iter().map(|&(offset, content)| ((partition, offset), content)));
                }
                &Deed::Sent { number, ref topic, content, ref source } => {
                    let source = source.as_ref().map(|&(ref partition, offset)| {
                        let content = process.inputs.get(&(partition, offset)).copied();
                        Source { group: process.group, partition, offset, content }
                    });
                    process.unanswered.insert(number, handed.len());
                    let (unconfirmed, until) = (None, Duration::MAX);
                    handed.push(Handed {
                        client,
                        topic,
                        number,
                        at,
                        source,
                        unconfirmed,
                        until,
                        is_seen: false,
                        content,
                    });
                }
                Deed::Answered { number, outcome } => match (process.unanswered.remove(number), outcome) {
                    (Some(place), Ok((partition, None))) => handed[place].unconfirmed = Some(partition),
                    (Some(place), _) => handed[place].until = at,
                    (None, _) => {}
                },
                _ => {}
            }
        }
        let mut unseen: BTreeMap<_, VecDeque<usize>> = BTreeMap::new();
        for (place, it) in handed.iter().enumerate().filter(|(_, it)| it.source.is_some() || it.unconfirmed.is_some()) {
            unseen.entry((it.client, it.topic.as_str(), it.content)).or_default().push_back(place);
        }
        Self { handed, unseen }
    }

    /// Matches a record's first sending with its handing over. Records must come in the order of their sending.
    pub fn see(&mut self, topic: &'a str, first: Sending<'a>) -> Option<Source<'a>> {
        let attempt = first.attempt;
        let waiting = self.unseen.get_mut(&(&*attempt.client.name, topic, first.print().content))?;
        while waiting.pop_front_if(|place| self.handed[*place].until < attempt.at).is_some() {}
        let place = waiting.pop_front_if(|place| self.handed[*place].at <= attempt.at)?;
        self.handed[place].is_seen = true;
        self.handed[place].source
    }

    pub fn is_empty(&self) -> bool {
        self.unseen.is_empty()
    }

    /// The records that counted as sent with `acks=0`, and never left their client.
    pub fn stranded(&self) -> impl Iterator<Item = &Handed<'a>> {
        self.handed.iter().filter(|handed| handed.unconfirmed.is_some() && !handed.is_seen)
    }
}
