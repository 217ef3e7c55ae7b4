//! The records of a left or outer join that have met no partner yet.
//!
//! Each side is a [`Queue`]. A row's tail is the record's key, escaped so that it sorts as it would alone, and then its
//! sequence. Results thus leave in Java's order: by time, the right side first, by key, by arrival.

use klamm_client::{Bytes, Timestamp};

use super::queue::{self, Cursor, Queue, RowKey};
use crate::Error;
use crate::store::Key;
use crate::task::Flow;
use crate::topology::{RegisterId, StoreId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Side {
    Right,
    Left,
}

impl Side {
    pub fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }
}

/// A record that a join has stored.
#[derive(Clone, Copy)]
pub(super) struct Stored<'a> {
    pub side: Side,
    pub time: i64,
    pub key: &'a [u8],
    pub sequence: u32,
}

/// A record whose window has closed.
pub(super) struct Alone {
    pub side: Side,
    pub time: i64,
    pub key: Bytes,
    pub value: Bytes,
}

pub(super) struct Unmatched {
    store: StoreId,
    /// The next sweep comes when the window of a record of this time has closed.
    alarm: RegisterId,
    /// By side, as is the next.
    queues: [Queue; 2],
    /// How far past a record's time stream time may be while it waits.
    patience: [i64; 2],
}

impl Unmatched {
    pub fn new(store: StoreId, alarm: RegisterId, patience: [i64; 2]) -> Self {
        Self { store, alarm, queues: [0, 1].map(|lane| Queue::new(store, lane)), patience }
    }

    /// Under at-least-once the store may be ahead of the register.
    pub fn start(&mut self, flow: &mut Flow<'_>) -> Result<(), Error> {
        for queue in &mut self.queues {
            let first = queue.from(0).peek(flow)?;
            queue.advance_to(first);
            if let (Some(first), alarm @ &mut i64::MAX) = (first, flow.register(self.alarm)) {
                *alarm = first;
            }
        }
        Ok(())
    }

    pub fn add(&mut self, record: Stored<'_>, value: &[u8], flow: &mut Flow<'_>) -> Result<(), Error> {
        let (store, outbox) = flow.store(self.store);
        store.put(Key::Plain(&self.key(record)), Some(value), Timestamp(record.time), outbox)?;
        self.queues[record.side as usize].expect(record.time);
        let alarm = flow.register(self.alarm);
        *alarm = record.time.min(*alarm);
        Ok(())
    }

    /// The record has met a partner. It need not be waiting.
    pub fn remove(&self, record: Stored<'_>, flow: &mut Flow<'_>) -> Result<(), Error> {
        if !self.queues[record.side as usize].may_have_until(record.time) {
            return Ok(());
        }
        let (key, (store, outbox)) = (self.key(record), flow.store(self.store));
        match store.get(Key::Plain(&key))? {
            Some(row) => store.put(Key::Plain(&key), None, row.timestamp, outbox),
            None => Ok(()),
        }
    }

    /// A record of `side` has brought stream time to `now`. If a sweep is due, this takes out what has waited enough.
    pub fn sweep(
        &mut self,
        (side, now): (Side, i64),
        flow: &mut Flow<'_>,
        mut emit: impl FnMut(Alone, &mut Flow<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let has_closed = |time: i64, side: Side| time < now - self.patience[side as usize];
        if !has_closed(*flow.register(self.alarm), side) {
            return Ok(());
        }
        let mut cursors = self.queues.each_ref().map(|queue| queue.from(0));
        let mut last_out = None;
        let heads = loop {
            let heads = [cursors[0].peek(flow)?, cursors[1].peek(flow)?];
            let sides = [Side::Right, Side::Left].into_iter().filter_map(|side| Some((heads[side as usize]?, side)));
            let Some((time, side)) = sides.filter(|&(time, side)| has_closed(time, side)).min() else { break heads };
            let entry = cursors[side as usize].pop();
            let (store, outbox) = flow.store(self.store);
            store.put(entry.key(), None, Timestamp(time), outbox)?;
            let key = unescape(queue::parts(entry.key().bytes())?.1).ok_or_else(queue::damaged)?;
            last_out = Some(time);
            emit(Alone { side, time, key, value: entry.row.value }, flow)?;
        };
        self.queues.iter_mut().zip(heads).for_each(|(queue, head)| queue.advance_to(head));
        let alarm = match heads {
            [Some(right), Some(left)] => Some(self.after_both((right, left), cursors, flow)?),
            _ => last_out.max(self.queues[0].last_time(now, flow)?).max(self.queues[1].last_time(now, flow)?),
        };
        *flow.register(self.alarm) = alarm.unwrap_or(i64::MAX);
        Ok(())
    }

    /// The time of the row that follows the later of the two sides' first rows, or else of that row.
    ///
    /// Java sets its alarm by the last row that its sweep came across: this one, or the very last if one side has none.
    /// The first waiting row would be prompter, but results would then come in another order than Java's.
    fn after_both(&self, (right, left): (i64, i64), mut cursors: [Cursor; 2], flow: &Flow<'_>) -> Result<i64, Error> {
        let (time, side) = (right, Side::Right).max((left, Side::Left));
        let own = &mut cursors[side as usize];
        own.pop();
        let mut other = self.queues[side.other() as usize].from(time.saturating_add(i64::from(side == Side::Left)));
        Ok([own.peek(flow)?, other.peek(flow)?].into_iter().flatten().min().unwrap_or(time))
    }

    fn key(&self, record: Stored<'_>) -> RowKey {
        let mut key = self.queues[record.side as usize].key(record.time, &[]);
        for &byte in record.key {
            key.push(byte);
            if byte == 0 {
                key.push(1);
            }
        }
        key.extend_from_slice(&[0, 0]);
        key.extend_from_slice(&record.sequence.to_be_bytes());
        key
    }
}

/// The record's key in a row's tail.
pub(super) fn unescape(tail: &[u8]) -> Option<Bytes> {
    let (mut key, mut bytes) = (Vec::with_capacity(tail.len()), tail.iter().copied());
    loop {
        match bytes.next()? {
            0 if bytes.next()? == 0 => return Some(key.into()),
            byte => key.push(byte),
        }
    }
}
