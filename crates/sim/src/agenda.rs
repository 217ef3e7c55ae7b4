//! What happens later, in order of time. Of two things due at once, the one that was added first comes first.
//!
//! Most timers are cancelled long before they are due. Cancelling only empties a cell, and the heap's entry for it is
//! thrown away later.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::task::Waker;

use klamm_host::Instant;

use crate::net::Pipe;

/// The heap holds at most this many cancelled entries, and one more for each live one.
const SPARE_ENTRIES: usize = 32;

pub(crate) enum Due {
    Timer(Waker),
    Arrival(Pipe),
}

/// Names one thing on the agenda, and nothing once that is gone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    serial: u64,
    cell: usize,
}

type Cell = Option<(u64, Due)>;

#[derive(Default)]
pub(crate) struct Agenda {
    order: BinaryHeap<Reverse<(Instant, Ticket)>>,
    cells: Vec<Cell>,
    vacant: Vec<usize>,
    serial: u64,
}

impl Agenda {
    pub fn add(&mut self, time: Instant, due: Due) -> Ticket {
        self.serial += 1;
        let cell = self.vacant.pop().unwrap_or_else(|| {
            self.cells.push(None);
            self.cells.len() - 1
        });
        self.cells[cell] = Some((self.serial, due));
        let ticket = Ticket { serial: self.serial, cell };
        self.order.push(Reverse((time, ticket)));
        ticket
    }

    pub fn remove(&mut self, ticket: Ticket) -> Option<Due> {
        let (_, due) = self.cells[ticket.cell].take_if(|(serial, _)| *serial == ticket.serial)?;
        self.vacant.push(ticket.cell);
        if self.order.len() > SPARE_ENTRIES + 2 * (self.cells.len() - self.vacant.len()) {
            self.order.retain(|Reverse((_, ticket))| ticket.is_in(&self.cells));
        }
        Some(due)
    }

    pub fn next_time(&mut self) -> Option<Instant> {
        loop {
            let Reverse((time, ticket)) = *self.order.peek()?;
            if ticket.is_in(&self.cells) {
                return Some(time);
            }
            self.order.pop();
        }
    }

    pub fn take_due(&mut self, by: Instant) -> Option<(Instant, Due)> {
        self.next_time().filter(|time| *time <= by)?;
        let Reverse((time, ticket)) = self.order.pop()?;
        Some((time, self.remove(ticket)?))
    }
}

impl Ticket {
    fn is_in(self, cells: &[Cell]) -> bool {
        cells[self.cell].as_ref().is_some_and(|(serial, _)| *serial == self.serial)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn at(seconds: u64) -> Instant {
        Instant::ORIGIN + Duration::from_secs(seconds)
    }

    fn timer() -> Due {
        Due::Timer(Waker::noop().clone())
    }

    #[test]
    fn an_old_ticket_does_not_cancel_what_took_its_cell() {
        let mut agenda = Agenda::default();
        let old = agenda.add(at(1), timer());
        assert!(agenda.remove(old).is_some());
        agenda.add(at(2), timer());
        assert!(agenda.remove(old).is_none());
        assert!(agenda.take_due(at(1)).is_none());
        assert_eq!(agenda.take_due(at(2)).map(|(time, _)| time), Some(at(2)));
    }

    #[test]
    fn cancelled_timers_do_not_pile_up() {
        let mut agenda = Agenda::default();
        agenda.add(at(1), timer());
        for _ in 0..1000 {
            let ticket = agenda.add(at(60), timer());
            agenda.remove(ticket);
        }
        assert!(agenda.order.len() <= SPARE_ENTRIES + 2);
        assert_eq!(agenda.next_time(), Some(at(1)));
    }
}
