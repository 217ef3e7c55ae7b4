//! The messages that are remembered, within a number of bytes. Routine ones are forgotten first.

use std::collections::{BTreeSet, VecDeque};

use super::kept::{Fate, Kept, has_passed};
use crate::shot::Moment;

/// One part in this many stays with routine messages, so that the newest can always be seen.
const ROUTINE_SHARE: usize = 8;

pub struct Store {
    most_bytes: usize,
    pub routine: Shelf,
    pub notable: Shelf,
}

#[derive(Default)]
pub struct Shelf {
    /// In the order of their numbers, which is that of their sending.
    messages: VecDeque<Kept>,
    /// In the order of time.
    endings: VecDeque<(Moment, u64)>,
    unended: BTreeSet<u64>,
    bytes: usize,
}

impl Store {
    pub fn new(most_bytes: usize) -> Self {
        Self { most_bytes, routine: Shelf::default(), notable: Shelf::default() }
    }

    pub fn bytes(&self) -> usize {
        self.routine.bytes + self.notable.bytes
    }

    pub fn add(&mut self, message: Kept) {
        let shelf = if message.is_routine { &mut self.routine } else { &mut self.notable };
        shelf.bytes += message.weight();
        shelf.unended.insert(message.number);
        shelf.messages.push_back(message);
        self.limit(self.most_bytes);
    }

    pub fn limit(&mut self, most_bytes: usize) {
        self.most_bytes = most_bytes;
        while self.bytes() > self.most_bytes {
            let is_routine = self.routine.bytes > self.most_bytes / ROUTINE_SHARE || self.notable.bytes == 0;
            if is_routine { &mut self.routine } else { &mut self.notable }.forget_oldest();
        }
    }

    pub fn get(&self, number: u64) -> Option<&Kept> {
        self.notable.get(number).or_else(|| self.routine.get(number))
    }

    pub fn get_mut(&mut self, number: u64) -> Option<&mut Kept> {
        match self.notable.place(number) {
            Some(place) => self.notable.messages.get_mut(place),
            None => self.routine.place(number).and_then(|place| self.routine.messages.get_mut(place)),
        }
    }

    /// Says whether the message is notable.
    pub fn end(&mut self, number: u64, moment: Moment, fate: Fate) -> bool {
        let Some(message) = self.get_mut(number) else { return false };
        message.end = Some((moment, fate));
        let is_routine = message.is_routine;
        let shelf = if is_routine { &mut self.routine } else { &mut self.notable };
        shelf.unended.remove(&number);
        shelf.endings.push_back((moment, number));
        !is_routine
    }

    /// Keeps what was still on its way then, and all that was sent after that.
    pub fn forget_before(&mut self, moment: Moment) {
        for shelf in [&mut self.routine, &mut self.notable] {
            let is_over = |message: &Kept| message.end.is_some_and(|(end, _)| end.frame < moment.frame);
            while shelf.messages.front().is_some_and(is_over) {
                shelf.forget_oldest();
            }
        }
    }
}

impl Shelf {
    /// Nearly always one of the newest is wanted, so the search widens from that end.
    fn place(&self, number: u64) -> Option<usize> {
        let behind = usize::try_from(self.messages.back()?.number.checked_sub(number)?).unwrap_or(usize::MAX);
        let (mut low, mut high) = ((self.messages.len() - 1).saturating_sub(behind), self.messages.len() - 1);
        while low < high {
            let middle = low.midpoint(high);
            if self.messages[middle].number < number { low = middle + 1 } else { high = middle }
        }
        (self.messages[low].number == number).then_some(low)
    }

    fn get(&self, number: u64) -> Option<&Kept> {
        self.messages.get(self.place(number)?)
    }

    fn forget_oldest(&mut self) {
        let Some(oldest) = self.messages.pop_front() else { return };
        self.bytes -= oldest.weight();
        self.unended.remove(&oldest.number);
        while self.endings.pop_front_if(|(_, number)| *number <= oldest.number).is_some() {}
    }

    fn count_sent(&self, cursor: Moment) -> usize {
        self.messages.partition_point(|message| has_passed(cursor, message.sent))
    }

    fn count_ended(&self, cursor: Moment) -> usize {
        self.endings.partition_point(|(end, _)| has_passed(cursor, *end))
    }

    /// Those that were sent after `since` and by `cursor`, oldest first.
    pub fn sent(
        &self,
        since: Option<Moment>,
        cursor: Moment,
    ) -> impl DoubleEndedIterator<Item = &Kept> + ExactSizeIterator {
        let to = self.count_sent(cursor);
        self.messages.range(since.map_or(0, |since| self.count_sent(since)).min(to)..to)
    }

    /// Those that were sent by `cursor`, and had not been read or lost.
    pub fn under_way(&self, cursor: Moment) -> impl Iterator<Item = &Kept> {
        let next = self.messages.get(self.count_sent(cursor)).map_or(u64::MAX, |message| message.number);
        let later = self.endings.range(self.count_ended(cursor)..).map(|(_, number)| number);
        let numbers = self.unended.range(..next).chain(later.filter(move |number| **number < next));
        numbers.filter_map(|number| self.get(*number))
    }

    /// The first sending or ending that `cursor` has not passed.
    pub fn next(&self, cursor: Moment) -> Option<Moment> {
        let sending = self.messages.get(self.count_sent(cursor)).map(|message| message.sent);
        sending.into_iter().chain(self.endings.get(self.count_ended(cursor)).map(|(end, _)| *end)).min()
    }

    /// The last sending or ending for which `is_before` holds, as it must for all earlier ones.
    pub fn last(&self, is_before: impl Fn(Moment) -> bool) -> Option<Moment> {
        let sent = self.messages.partition_point(|message| is_before(message.sent));
        let ended = self.endings.partition_point(|(end, _)| is_before(*end));
        let sending = sent.checked_sub(1).map(|place| self.messages[place].sent);
        sending.max(ended.checked_sub(1).map(|place| self.endings[place].0))
    }
}
