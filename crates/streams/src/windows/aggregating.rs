//! The operator that adds records to the aggregates of their windows.

use std::sync::Arc;

use klamm_client::Timestamp;
use klamm_events::DropReason;

use super::shapes::{self, Kind, Shape};
use super::sliding::{self, Near, Step};
use super::{Windowed, field, observe, span};
use crate::dsl::{Change, Shelf, is_left_out};
use crate::serdes::Part;
use crate::store::{Entry, Key, Row};
use crate::task::{Flow, Operator};
use crate::topology::RegisterId;
use crate::{Datum, Error, Record, Serde};

/// Each takes the aggregate so far, if there is one.
pub(super) type Add<K, V, A> = Arc<dyn Fn(&K, &V, Option<A>) -> A + Send + Sync>;
pub(super) type Merge<K, A> = Arc<dyn Fn(&K, Option<A>, A) -> A + Send + Sync>;

#[derive(Clone)]
pub(super) struct Aggregating<K, V, A> {
    pub windows: Aggregates<K, A>,
    /// Only if values can be null.
    pub input: Option<Serde<V>>,
    pub add: Add<K, V, A>,
    /// Only for sessions.
    pub merge: Option<Merge<K, A>>,
    pub observed: RegisterId,
    pub scratch: Scratch,
}

/// Buffers that are reused from record to record.
#[derive(Clone, Default)]
pub(super) struct Scratch {
    rows: Vec<Entry>,
    near: Vec<Near>,
    steps: Vec<Step>,
    trial: Vec<u8>,
}

/// The store, and the record's key in it.
#[derive(Clone)]
pub(super) struct Aggregates<K, A> {
    pub shape: Shape,
    pub shelf: Shelf<K, A>,
    pub key_bytes: Vec<u8>,
}

impl<K: Datum, V: Datum, A: Datum> Operator for Aggregating<K, V, A> {
    type Input = Record<K, V>;

    /// Under at-least-once the store can be ahead of the offsets. A window that has expired from it has to stay closed,
    /// or the records that are read again would start it anew, and replace its result with a smaller one.
    fn start(&mut self, flow: &mut Flow<'_>) -> Result<(), Error> {
        if let Some(floor @ 1..) = flow.store(self.windows.shelf.store).0.floor() {
            observe(flow, self.observed, Timestamp(floor - 1 + self.windows.shape.least_retention));
        }
        Ok(())
    }

    fn receive(&mut self, record: Record<K, V>, flow: &mut Flow<'_>) -> Result<(), Error> {
        let Aggregates { shape, shelf, key_bytes } = &mut self.windows;
        if !shelf.write_key(flow, &record.key, key_bytes)? {
            flow.dropped(DropReason::NullKey);
            return Ok(());
        }
        // Java's other windows hand a null value to the application.
        if shape.kind == Kind::Sliding && is_left_out(flow, self.input.as_ref(), &record.value, DropReason::NullValue) {
            return Ok(());
        }
        if record.timestamp.0 < 0 {
            return Err(Error::processing(format_args!("no window holds the time {}", record.timestamp.0)));
        }
        let now = observe(flow, self.observed, record.timestamp);
        match shape.kind {
            Kind::Hopping { advance } => self.hop(&record, advance, now, flow),
            Kind::Sliding => self.slide(&record, now, flow),
            Kind::Sessions => self.extend_session(&record, now, flow),
        }
    }

    fn flush(&mut self, flow: &mut Flow<'_>) -> Result<(), Error> {
        self.windows.flush(flow)
    }
}

impl<K: Datum, V: Datum, A: Datum> Aggregating<K, V, A> {
    fn hop(&mut self, record: &Record<K, V>, advance: i64, now: i64, flow: &mut Flow<'_>) -> Result<(), Error> {
        let (size, windows) = (self.windows.shape.size, &mut self.windows);
        for start in shapes::starts(record.timestamp.0, size, advance) {
            let end = start.saturating_add(size);
            if windows.admits(end, record.timestamp, now, flow) {
                let old = windows.row(start, flow)?;
                let new = (self.add)(&record.key, &record.value, windows.read(old.as_ref(), flow)?);
                let newest = old.as_ref().map_or(record.timestamp, |old| old.timestamp.max(record.timestamp));
                windows.set((start, end), (old, Some(new)), newest, record, flow)?;
            }
        }
        Ok(())
    }

    fn slide(&mut self, record: &Record<K, V>, now: i64, flow: &mut Flow<'_>) -> Result<(), Error> {
        let (windows, Scratch { rows, near, steps, .. }) = (&mut self.windows, &mut self.scratch);
        let (time, size) = (record.timestamp.0, windows.shape.size);
        if !windows.admits(time.saturating_add(size), record.timestamp, now, flow) {
            return Ok(());
        }
        windows.fetch((time - 2 * size, time.saturating_add(1)), |_| true, rows, flow)?;
        near.clear();
        near.extend(rows.iter().map(|it| Near { start: windows.span(it.key()).0, newest: it.row.timestamp.0 }));
        steps.clear();
        sliding::plan(time, size, near, steps);
        for &step in steps.iter() {
            let (start, place) = match step {
                Step::Add(place) => (near[place].start, Some(place)),
                Step::Open { start, with } => (start, with),
                Step::Follow(place) => (time + 1, Some(place)),
            };
            let (end, source) = (start.saturating_add(size), place.map(|place| &rows[place].row));
            if !windows.admits(end, record.timestamp, now, flow) {
                continue;
            }
            let total = windows.read(source, flow)?;
            let (old, new) = match step {
                Step::Add(_) => (source.cloned(), Some((self.add)(&record.key, &record.value, total))),
                // The window after the previous record can be this record's own, and is then opened twice.
                Step::Open { .. } => (windows.row(start, flow)?, Some((self.add)(&record.key, &record.value, total))),
                Step::Follow(_) => (None, total),
            };
            let newest = source.map_or(record.timestamp, |source| source.timestamp.max(record.timestamp));
            windows.set((start, end), (old, new), newest, record, flow)?;
        }
        Ok(())
    }

    fn extend_session(&mut self, record: &Record<K, V>, now: i64, flow: &mut Flow<'_>) -> Result<(), Error> {
        let (windows, rows) = (&mut self.windows, &mut self.scratch.rows);
        let (time, gap) = (record.timestamp.0, windows.shape.size);
        // A key's sessions do not overlap, so the order of their ends is that of their starts.
        windows.fetch((time - gap, i64::MAX), |start| start - gap <= time, rows, flow)?;
        let spans = rows.iter().map(|it| windows.span(it.key()));
        let (start, end) = spans.fold((time, time), |all, (start, end)| (all.0.min(start), all.1.max(end)));
        if !windows.admits(end, record.timestamp, now, flow) {
            return Ok(());
        }
        let merge = self.merge.as_ref().expect("sessions have a merger");
        let mut total = None;
        for session in rows.iter() {
            total = Some(merge(&record.key, total, windows.shelf.read_value(flow, &session.row)?));
        }
        let new = (self.add)(&record.key, &record.value, total);
        // Sessions are deleted before their successor is written, so a serde that refuses it has to do so now.
        if !rows.is_empty() {
            self.scratch.trial.clear();
            let field = field(flow, windows.shelf.store, Part::Value);
            windows.shelf.value.write(field, &new, &mut self.scratch.trial)?;
        }
        let mut old = None;
        for session in rows.drain(..) {
            if start == end {
                old = Some(session.row);
            } else {
                let gone = windows.span(session.key());
                windows.set(gone, (Some(session.row), None), Timestamp(gone.1), record, flow)?;
            }
        }
        windows.set((start, end), (old, Some(new)), Timestamp(end), record, flow)
    }
}

impl<K: Datum, A: Datum> Aggregates<K, A> {
    /// Whether the window with this end is open. If not, the record counts as late for it.
    fn admits(&self, end: i64, timestamp: Timestamp, now: i64, flow: &mut Flow<'_>) -> bool {
        let closed_at = self.shape.closing().time(end);
        // A window that would close past the last time there is never does.
        let is_open = now < closed_at || closed_at == i64::MAX;
        if !is_open {
            let (closed_at, stream_time) = (Timestamp(closed_at), Timestamp(now));
            flow.dropped(DropReason::Late { timestamp, closed_at, stream_time });
        }
        is_open
    }

    fn span(&self, key: Key<'_>) -> (i64, i64) {
        span(self.shape.layout(), key).expect("the store's keys have windows")
    }

    fn row(&self, start: i64, flow: &Flow<'_>) -> Result<Option<Row>, Error> {
        self.shelf.row(flow, Key::Window { key: &self.key_bytes, start, sequence: 0 })
    }

    fn read(&self, row: Option<&Row>, flow: &Flow<'_>) -> Result<Option<A>, Error> {
        row.map(|row| self.shelf.read_value(flow, row)).transpose()
    }

    /// Replaces `rows` with the key's between two times, for as long as their starts are wanted.
    fn fetch(
        &self,
        (from, to): (i64, i64),
        is_wanted: impl Fn(i64) -> bool,
        rows: &mut Vec<Entry>,
        flow: &Flow<'_>,
    ) -> Result<(), Error> {
        rows.clear();
        flow.read(self.shelf.store, |store| {
            (store.between(&self.key_bytes, from, to))
                .take_while(|entry| entry.as_ref().ok().is_none_or(|entry| is_wanted(self.span(entry.key()).0)))
                .try_for_each(|entry| entry.map(|entry| rows.push(entry)))
        })
    }

    fn set<V>(
        &mut self,
        (start, end): (i64, i64),
        (old, new): (Option<Row>, Option<A>),
        timestamp: Timestamp,
        cause: &Record<K, V>,
        flow: &mut Flow<'_>,
    ) -> Result<(), Error> {
        let at = self.shape.key(&self.key_bytes, start, end);
        let (value, headers) = (Change::to(new), cause.headers.clone());
        if flow.plan.policy.is_caching {
            // The cache makes the key anew when it is flushed.
            return self.shelf.update(flow, at, old, Record { key: (), value, timestamp, headers });
        }
        let key = Windowed::new(cause.key.clone(), Timestamp(start), Timestamp(end));
        self.shelf.update(flow, at, old, Record { key, value, timestamp, headers })
    }

    fn flush(&self, flow: &mut Flow<'_>) -> Result<(), Error> {
        self.shelf.flush(flow, |at, key| {
            let (start, end) = self.span(at);
            Windowed::new(key, Timestamp(start), Timestamp(end))
        })
    }
}
