//! Compares what one group's consumers were given from one partition with what its leader's log holds.

use std::collections::BTreeSet;

use klamm_wire::Offset;

use super::ledger::Stored;

pub(crate) struct Deliveries {
    /// Whether the group meant to read from the start of the log, and not from wherever it first found itself.
    is_from_start: bool,
    /// Offsets, each with a hash of what it held.
    given: BTreeSet<(Offset, u64)>,
    repeats: u64,
    late: Vec<Offset>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Reading {
    pub delivered: u64,
    pub redelivered: u64,
    /// In the log and never given, though a later record was.
    pub skipped: Vec<Offset>,
    /// First given after a later record.
    pub late: Vec<Offset>,
    /// Given, and not in the log.
    pub vanished: Vec<Offset>,
}

impl Deliveries {
    pub fn new(is_from_start: bool) -> Self {
        Self { is_from_start, given: BTreeSet::new(), repeats: 0, late: Vec::new() }
    }

    pub fn add(&mut self, offset: Offset, content: u64) {
        if self.given.range((offset, 0)..).next().is_some_and(|(next, _)| *next > offset) {
            self.late.push(offset);
        }
        self.repeats += u64::from(!self.given.insert((offset, content)));
    }

    /// `log` is the offset from which the leader's records count, and those records; if there is a leader.
    /// `may_be_compacted` tells by its offset and content whether some leader's log may have lacked a record.
    pub fn judge(&self, log: Option<(Offset, &[Stored])>, may_be_compacted: impl Fn(Offset, u64) -> bool) -> Reading {
        let (delivered, redelivered, late) = (self.given.len() as u64, self.repeats, self.late.clone());
        let mut reading = Reading { delivered, redelivered, late, ..Reading::default() };
        if let (Some((start, records)), Some((first, _)), Some((last, _))) =
            (log, self.given.first(), self.given.last())
        {
            let held: BTreeSet<_> = records.iter().map(|record| (record.offset, record.print.content)).collect();
            let due = if self.is_from_start { start } else { start.max(*first) }..=*last;
            let offset = |&(offset, content): &(Offset, u64)| (!may_be_compacted(offset, content)).then_some(offset);
            reading.skipped =
                held.difference(&self.given).filter_map(offset).filter(|offset| due.contains(offset)).collect();
            reading.vanished =
                self.given.difference(&held).filter_map(offset).filter(|offset| *offset >= start).collect();
        }
        reading
    }
}

#[cfg(test)]
mod tests {
    use super::super::ledger::Print;
    use super::*;

    /// The log holds offsets 0 to 4, each with its own number as content.
    fn judged(is_from_start: bool, given: &[(i64, u64)]) -> Reading {
        let print = |content| Print { content, ..Print::default() };
        let stored = |number: u64| Stored {
            offset: Offset(number as i64),
            leader_epoch: Default::default(),
            print: print(number),
        };
        let mut deliveries = Deliveries::new(is_from_start);
        given.iter().for_each(|(offset, content)| deliveries.add(Offset(*offset), *content));
        deliveries.judge(Some((Offset(0), &(0..5).map(stored).collect::<Vec<_>>())), |_, _| false)
    }

    #[test]
    fn a_gap_is_skipped_and_the_unread_end_is_not() {
        assert_eq!(judged(true, &[(1, 1), (3, 3)]).skipped, [Offset(0), Offset(2)]);
        assert_eq!(judged(false, &[(1, 1), (3, 3)]).skipped, [Offset(2)]);
    }

    #[test]
    fn going_back_is_redelivery_and_filling_a_gap_is_late() {
        let again = judged(true, &[(0, 0), (1, 1), (0, 0)]);
        assert_eq!(again, Reading { delivered: 2, redelivered: 1, ..Reading::default() });
        assert_eq!(judged(true, &[(1, 1), (0, 0)]).late, [Offset(0)]);
    }

    #[test]
    fn a_record_that_the_log_does_not_hold_has_vanished() {
        let reading = judged(true, &[(0, 9), (1, 1)]);
        assert_eq!((reading.vanished, reading.skipped), (vec![Offset(0)], vec![Offset(0)]));
    }
}
