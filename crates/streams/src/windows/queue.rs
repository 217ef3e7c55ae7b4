//! Rows of a plain store that wait in the order of their times.
//!
//! A row's key is its queue's lane (one byte), its time (eight) and a tail that breaks ties. Rows leave from the front,
//! and a log-structured engine has to step over each deleted one. So a queue remembers between which times it may have
//! rows, and reads only there. That is a hint: a new task starts without it, and decides the same.

use std::collections::VecDeque;

use smallvec::SmallVec;

use crate::store::Entry;
use crate::task::Flow;
use crate::topology::StoreId;
use crate::{Error, ErrorKind};

const HEAD_BYTES: usize = 9;
/// How many rows a cursor holds in memory.
const MAX_BATCH: usize = 256;

pub(super) type RowKey = SmallVec<[u8; 64]>;

pub(super) struct Queue {
    store: StoreId,
    lane: u8,
    /// No row is earlier. `None` if there is none at all.
    floor: Option<i64>,
    /// No row is later.
    ceiling: i64,
}

impl Queue {
    pub fn new(store: StoreId, lane: u8) -> Self {
        Self { store, lane, floor: Some(0), ceiling: i64::MAX }
    }

    pub fn key(&self, time: i64, tail: &[u8]) -> RowKey {
        let mut key = RowKey::from_slice(&[self.lane]);
        key.extend_from_slice(&time.to_be_bytes());
        key.extend_from_slice(tail);
        key
    }

    /// Has to be told of each row that is put.
    pub fn expect(&mut self, time: i64) {
        self.floor = Some(self.floor.map_or(time, |floor| floor.min(time)));
        self.ceiling = self.ceiling.max(time);
    }

    pub fn may_have_until(&self, time: i64) -> bool {
        self.floor.is_some_and(|floor| floor <= time)
    }

    /// The rows before the one at `time`, or all rows, are deleted.
    pub fn advance_to(&mut self, time: Option<i64>) {
        self.floor = time;
    }

    /// Reads the rows from `time` on.
    pub fn from(&self, time: i64) -> Cursor {
        let next = self.floor.map(|floor| self.key(floor.max(time), &[]));
        Cursor { store: self.store, lane: self.lane, next, rows: VecDeque::new(), batch: 1 }
    }

    /// The time of the last row, which is at most `now`. Stores read only forwards, so it looks back in growing steps.
    pub fn last_time(&mut self, now: i64, flow: &Flow<'_>) -> Result<Option<i64>, Error> {
        let Some(floor) = self.floor else { return Ok(None) };
        let (mut to, mut step) = (self.ceiling.min(now), 0_i64);
        while to >= floor {
            let from = to.saturating_sub(step).max(floor);
            let (first, past) = (self.key(from, &[]), self.key(to.wrapping_add(1), &[]));
            if let Some(last) = flow.read(self.store, |store| store.range(&first, Some(&past)).last()).transpose()? {
                self.ceiling = parts(last.key().bytes())?.0;
                return Ok(Some(self.ceiling));
            }
            (to, step) = (from - 1, step.saturating_mul(2).max(1));
        }
        Ok(None)
    }
}

/// Reads ahead in growing batches, so that the store can be changed between two rows.
pub(super) struct Cursor {
    store: StoreId,
    lane: u8,
    /// Where the next batch starts, if there may be one.
    next: Option<RowKey>,
    rows: VecDeque<Entry>,
    batch: usize,
}

impl Cursor {
    /// The time of the next row.
    pub fn peek(&mut self, flow: &Flow<'_>) -> Result<Option<i64>, Error> {
        if self.rows.is_empty()
            && let Some(from) = self.next.take()
        {
            flow.read(self.store, |store| {
                let mut rows = store.range(&from, Some(&[self.lane + 1])).take(self.batch);
                rows.try_for_each(|row| row.map(|row| self.rows.push_back(row)))
            })?;
            let last = self.rows.get(self.batch - 1);
            self.next = last.map(|last| last.key().bytes().iter().copied().chain([0]).collect());
            self.batch = (self.batch * 4).min(MAX_BATCH);
        }
        self.rows.front().map(|row| Ok(parts(row.key().bytes())?.0)).transpose()
    }

    pub fn pop(&mut self) -> Entry {
        self.rows.pop_front().expect("a row is peeked at before it is taken")
    }
}

/// The time and the tail of a row's key.
pub(super) fn parts(key: &[u8]) -> Result<(i64, &[u8]), Error> {
    let ([_, time @ ..], tail) = key.split_first_chunk::<HEAD_BYTES>().ok_or_else(damaged)?;
    Ok((i64::from_be_bytes(*time), tail))
}

pub(super) fn damaged() -> Error {
    Error::new(ErrorKind::DamagedStore, "a waiting record is not in the form in which it was stored")
}
