//! One partition and its copy: what the source served to the mirror, and what the mirror sent to the target.

use std::cell::LazyCell;
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use klamm_wire::{Offset, TopicPartition};

use super::Side;
use super::matching::{self, Delivery, Offer};
use crate::audit::Case;
use crate::audit::fates::{Heard, Standing, Trail};
use crate::audit::ledger::{Answer, Haul, Journey, TopicKey};
use crate::audit::print::{Print, Sequence, Status, Stored};

pub(crate) struct Lane {
    /// The numbers of its route, and of the source's and the target's side.
    pub route: usize,
    pub from: usize,
    pub to: usize,
    pub source: TopicPartition,
    pub target: TopicPartition,
    /// Whether the mirror's settings choose the topic.
    pub is_expected: bool,
    /// In the order of the source's log, with those that it has lost before those that took their place.
    pub originals: Vec<Original>,
    /// In the order of their sending.
    pub copies: Vec<Carried>,
    /// For each Fetch that brought records, when it was sent and the offset that it led to.
    pub reaches: Vec<(Duration, Offset)>,
    /// For each trail of the source, its originals. It has several if the source has stored it several times.
    pub(in crate::audit) by_trail: BTreeMap<usize, Vec<usize>>,
}

/// A record that the source has served to the mirror.
pub(crate) struct Original {
    pub offset: Offset,
    /// Whether its topic is the one that now has the name.
    pub is_current: bool,
    /// `None` if the source's log no longer holds it.
    pub status: Option<Status>,
    pub is_aborted: bool,
    /// Whether a mirror wrote it.
    pub is_copy: bool,
    /// For the first time.
    pub served_at: Duration,
    pub copies: Vec<usize>,
    pub(in crate::audit) trail: Option<usize>,
}

/// A record that the mirror has sent to the target.
pub(crate) struct Carried {
    pub original: Option<usize>,
    pub content: u64,
    pub sent_at: Duration,
    pub arrived_at: Duration,
    /// Where it is, or was acknowledged.
    pub offset: Option<Offset>,
    pub presence: Presence,
    pub is_acknowledged: bool,
    /// Whether a sending of it has failed, or has no answer.
    pub is_troubled: bool,
    pub(in crate::audit) trail: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    /// In the target's log, or removed from it by retention, deletion or compaction.
    Held,
    /// Acknowledged, and gone since this time.
    Lost(Duration),
    /// It may have been appended, and the log does not hold it.
    Unseen,
    NeverStored,
}

impl Carried {
    pub fn is_held(&self) -> bool {
        self.presence == Presence::Held
    }

    pub(super) fn was_held(&self, at: Duration) -> bool {
        self.arrived_at <= at && (self.is_held() || matches!(self.presence, Presence::Lost(since) if at < since))
    }

    fn of(case: &Case<'_>, born: Duration, (number, trail): (usize, &Trail<'_>)) -> Self {
        let is_acknowledged = trail.heard() == Heard::Acknowledged;
        let attempts = || trail.sent.sendings().map(|sending| sending.attempt);
        let stored = || attempts().filter(|attempt| attempt.may_be_stored());
        let receipt = trail.receipts.last();
        let presence = match trail.standing {
            Standing::Kept | Standing::Removed => Presence::Held,
            _ if is_acknowledged => {
                let reigns = receipt.map(|it| case.past.reigns_without(it.broker, it.at, it.offset));
                let since = reigns.and_then(<[_]>::first).map(|reign| reign.since);
                Presence::Lost(trail.razed_at.or(since).unwrap_or(born))
            }
            _ if stored().next().is_some() => Presence::Unseen,
            _ => Presence::NeverStored,
        };
        let sent_at = trail.sent.first.attempt.at;
        Self {
            original: None,
            content: trail.print().content,
            sent_at,
            arrived_at: match stored().next_back().map(|attempt| attempt.journey) {
                Some(Journey::Read(at)) => at,
                _ => sent_at,
            },
            offset: trail.copies.first().map(|(offset, _)| *offset).or(receipt.map(|it| it.offset)),
            presence,
            is_acknowledged,
            is_troubled: attempts().any(|attempt| !matches!(attempt.answer, Answer::Acknowledged { .. })),
            trail: number,
        }
    }
}

impl Lane {
    /// The copies of an original that the target holds.
    pub fn held(&self, original: &Original) -> impl Iterator<Item = &Carried> {
        original.copies.iter().map(|number| &self.copies[*number]).filter(|copy| copy.is_held())
    }

    /// Of one of the target's trails.
    pub(in crate::audit) fn original_of(&self, trail: usize) -> Option<&Original> {
        let copy = &self.copies[self.copies.binary_search_by_key(&trail, |copy| copy.trail).ok()?];
        Some(&self.originals[copy.original?])
    }

    pub(in crate::audit) fn originals_of(&self, trail: usize) -> impl Iterator<Item = &Original> {
        self.by_trail.get(&trail).into_iter().flatten().map(|number| &self.originals[*number])
    }

    /// All that the mirror has sent for one of the source's trails.
    pub(in crate::audit) fn copies_of(&self, trail: usize) -> impl Iterator<Item = &Carried> {
        self.originals_of(trail).flat_map(|original| &original.copies).map(|number| &self.copies[*number])
    }

    /// `hauls` are those of the source partition.
    pub(super) fn fill(&mut self, source: &Side<'_>, target: &Side<'_>, hauls: &[&Haul]) {
        let (offers, fetches) = match source.case(&self.source) {
            Some(case) => self.take_originals(case, source.ledger.chronicle.born(&self.source.topic), hauls),
            None => Default::default(),
        };
        let Some(case) = target.case(&self.target) else { return };
        let (trails, born) = (&case.remains().1.trails, target.ledger.chronicle.born(&self.target.topic));
        let own = trails.iter().enumerate().filter(|(_, trail)| trail.is_mirrors());
        self.copies = own.map(|trail| Carried::of(case, born, trail)).collect();
        self.unseat(&case.remains().1.trails);
        let deliveries = self.copies.iter().map(|copy| {
            let print = trails[copy.trail].print();
            let (sent_at, is_acknowledged) = (copy.sent_at, copy.is_acknowledged);
            Delivery { look: (print.content, print.timestamp), sent_at, session: print.session(), is_acknowledged }
        });
        for (number, original) in matching::matches(&offers, &fetches, deliveries).into_iter().enumerate() {
            self.copies[number].original = original;
            original.into_iter().for_each(|original| self.originals[original].copies.push(number));
        }
    }

    /// Retention explains why a copy is gone only if no later one has had its offset.
    fn unseat(&mut self, trails: &[Trail<'_>]) {
        let mut successor: Option<(Offset, Duration)> = None;
        for copy in self.copies.iter_mut().rev().filter(|copy| copy.is_held()) {
            let Some(offset) = copy.offset else { continue };
            match successor {
                Some((lowest, since)) if lowest <= offset && since > copy.arrived_at => {
                    if trails[copy.trail].standing == Standing::Removed {
                        copy.presence = Presence::Lost(since);
                    }
                }
                _ => successor = Some((offset, copy.arrived_at)),
            }
        }
    }

    fn take_originals(
        &mut self,
        case: &Case<'_>,
        born: Duration,
        hauls: &[&Haul],
    ) -> (Vec<Offer>, Vec<(Duration, usize)>) {
        let is_current = |haul: &Haul| match haul.topic {
            TopicKey::Id(id) => case.state.is_some_and(|state| state.topic_id == id),
            TopicKey::Name(_) => case.state.is_some() && haul.at >= born,
        };
        let place = |haul: &Haul, it: &Stored| (is_current(haul), it.leader_epoch, it.offset, it.print.content);
        let records = hauls.iter().flat_map(|haul| haul.records.iter().map(move |record| (*haul, record)));
        let mut served = Vec::from_iter(records.map(|(haul, record)| (place(haul, record), haul, record)));
        served.sort_by_key(|(place, ..)| *place);
        served.dedup_by_key(|(place, ..)| *place);
        let first = |haul: &&Haul| {
            let first = place(haul, haul.records.first()?);
            Some((haul.at, served.partition_point(|(place, ..)| *place < first)))
        };
        let fetches = hauls.iter().filter_map(first).collect();
        self.reaches = hauls.iter().filter(|haul| is_current(haul)).map(|haul| (haul.asked_at, haul.to)).collect();

        let (log, judged) = case.remains();
        let records = log.map_or(&[][..], |log| &log.records);
        let mut missing = LazyCell::new(|| Missing::among(&judged.trails));
        let mut offers = Vec::with_capacity(served.len());
        for ((is_current, leader_epoch, offset, content), haul, Stored { print, .. }) in served {
            let held = records.binary_search_by_key(&offset, |record| record.offset).ok().filter(|place| {
                is_current && (records[*place].leader_epoch, records[*place].print.content) == (leader_epoch, content)
            });
            let number = match held {
                Some(place) => judged.owners[place],
                None => LazyCell::force_mut(&mut missing).take(offset, print),
            };
            let (status, trail) = (held.map(|place| records[place].status), number.map(|it| &judged.trails[it]));
            let is_aborted = match status {
                Some(status) => status == Status::Aborted,
                None => trail.is_some_and(|trail| trail.standing == Standing::Aborted),
            };
            let (served_at, is_copy) = (haul.at, trail.is_some_and(Trail::is_mirrors));
            let is_withdrawn = is_aborted && haul.reads_committed;
            offers.push(Offer { look: (content, print.timestamp), served_at, is_withdrawn });
            number.into_iter().for_each(|trail| self.by_trail.entry(trail).or_default().push(self.originals.len()));
            self.originals.push(Original {
                offset,
                is_current,
                status,
                is_aborted,
                is_copy,
                served_at,
                copies: Vec::new(),
                trail: number,
            });
        }
        (offers, fetches)
    }
}

/// The trails that may explain a record which was served, and which the log no longer holds.
#[derive(Default)]
struct Missing {
    acknowledged: BTreeMap<(Offset, u64), usize>,
    unanswered: BTreeMap<(u64, Option<Sequence>), VecDeque<usize>>,
}

impl Missing {
    fn among(trails: &[Trail<'_>]) -> Self {
        let mut missing = Self::default();
        for (number, trail) in trails.iter().enumerate() {
            for sending in trail.sent.sendings().filter(|sending| sending.attempt.may_be_stored()) {
                let Print { content, sequence, .. } = *sending.print();
                match sending.attempt.answer {
                    Answer::Acknowledged { first, .. } => {
                        missing.acknowledged.insert((first + sending.place as i64, content), number);
                    }
                    _ => missing.unanswered.entry((content, sequence)).or_default().push_back(number),
                }
            }
        }
        missing
    }

    fn take(&mut self, offset: Offset, print: &Print) -> Option<usize> {
        let acknowledged = self.acknowledged.get(&(offset, print.content)).copied();
        acknowledged.or_else(|| self.unanswered.get_mut(&(print.content, print.sequence))?.pop_front())
    }
}
