//! The operator that joins two streams.
//!
//! Each side has a store of its recent records. A record is stored, and paired with what the other store has in its
//! window. The results are Java's, with no throttling by the wall clock.

use std::sync::Arc;

use klamm_client::{Bytes, Timestamp};
use klamm_events::DropReason;

use super::unmatched::{Alone, Side, Stored, Unmatched};
use super::{field, observe};
use crate::serdes::Part;
use crate::store::{Entry, Key};
use crate::task::{Flow, Operator};
use crate::topology::{RegisterId, StoreId};
use crate::{Datum, Error, Record, Serde};

/// At least one of the two is there, and only those that the kind of join allows are missing.
pub(super) type Joiner<A, B, R> = Box<dyn Fn(Option<&A>, Option<&B>) -> R + Send + Sync>;

/// What all tasks have in common.
pub(super) struct Join<K, A, B, R> {
    pub key: Serde<K>,
    pub left: Half<A>,
    pub right: Half<B>,
    pub joiner: Joiner<A, B, R>,
    pub observed: RegisterId,
    pub sequence: RegisterId,
    pub retention: i64,
}

pub(super) struct Half<V> {
    pub side: Side,
    pub store: StoreId,
    pub value: Serde<V>,
    /// How much later a partner may be.
    pub reach: i64,
    /// Whether a record without a partner has a result.
    pub is_kept: bool,
}

#[derive(Clone)]
pub(super) enum Sided<K, A, B> {
    Left(Record<K, A>),
    Right(Record<K, B>),
}

pub(super) struct Pairing<K, A, B, R> {
    join: Arc<Join<K, A, B, R>>,
    scratch: Scratch,
}

/// The part of a task's join that is the same for all types.
struct Scratch {
    unmatched: Option<Unmatched>,
    bytes: Vec<u8>,
    partners: Vec<Entry>,
}

impl<K, A, B, R> Pairing<K, A, B, R> {
    pub fn new(join: Arc<Join<K, A, B, R>>, unmatched: Option<Unmatched>) -> Self {
        Self { join, scratch: Scratch { unmatched, bytes: Vec::new(), partners: Vec::new() } }
    }
}

impl<K: Datum, A: Datum, B: Datum, R: Datum> Operator for Pairing<K, A, B, R> {
    type Input = Sided<K, A, B>;

    fn start(&mut self, flow: &mut Flow<'_>) -> Result<(), Error> {
        self.scratch.unmatched.as_mut().map_or(Ok(()), |unmatched| unmatched.start(flow))
    }

    fn receive(&mut self, input: Sided<K, A, B>, flow: &mut Flow<'_>) -> Result<(), Error> {
        let (join, scratch) = (&*self.join, &mut self.scratch);
        match input {
            Sided::Left(record) => {
                join.pair(record, (&join.left, &join.right), |a, b| (join.joiner)(Some(a), b), scratch, flow)
            }
            Sided::Right(record) => {
                join.pair(record, (&join.right, &join.left), |b, a| (join.joiner)(a, Some(b)), scratch, flow)
            }
        }
    }
}

impl<K: Datum, A: Datum, B: Datum, R: Datum> Join<K, A, B, R> {
    fn pair<Own, Other>(
        &self,
        record: Record<K, Own>,
        (own, other): (&Half<Own>, &Half<Other>),
        joiner: impl Fn(&Own, Option<&Other>) -> R,
        Scratch { unmatched, bytes, partners }: &mut Scratch,
        flow: &mut Flow<'_>,
    ) -> Result<(), Error> {
        let (time, now) = (record.timestamp.0, observe(flow, self.observed, record.timestamp));
        let alone = |record: Record<K, Own>, flow: &mut Flow<'_>| {
            let value = joiner(&record.value, None);
            flow.forward(record.with_value(value))
        };
        bytes.clear();
        let has_key = self.key.write(field(flow, own.store, Part::Key), &record.key, bytes)?;
        let key_length = bytes.len();
        let has_value = own.value.write(field(flow, own.store, Part::Value), &record.value, bytes)?;
        if !has_key && has_value && own.is_kept {
            return alone(record, flow);
        } else if !has_key || !has_value {
            flow.dropped(if has_key { DropReason::NullValue } else { DropReason::NullKey });
            return Ok(());
        }
        let (key, value) = bytes.split_at(key_length);
        let stored = Stored { side: own.side, time, key, sequence: self.next_sequence(flow) };
        self.keep(own.store, stored, value, now, flow)?;

        if let Some(unmatched) = unmatched.as_mut().filter(|_| time == now) {
            unmatched.sweep((own.side, now), flow, |alone, flow| {
                let headers = record.headers.clone();
                match self.result_of(&alone, flow) {
                    Ok(result) => flow.forward(Record { headers, ..result }),
                    Err(error) => flow.judge(error),
                }
            })?;
        }

        let until = time.saturating_add(own.reach);
        partners.clear();
        flow.read(other.store, |store| {
            store.between(key, time - other.reach, until).try_for_each(|entry| entry.map(|it| partners.push(it)))
        })?;
        if partners.is_empty() {
            return match unmatched.as_mut().filter(|_| own.is_kept) {
                // As in Java, a record that arrives after its window's end does not wait out the grace.
                Some(_) if until < now => alone(record, flow),
                Some(unmatched) => unmatched.add(stored, value, flow),
                None => Ok(()),
            };
        }

        let copies = std::iter::repeat_n((record.key, record.headers), partners.len());
        for (partner, (own_key, headers)) in partners.drain(..).zip(copies) {
            let Key::Window { start, sequence, .. } = partner.key() else { unreachable!("a join stores windows") };
            if let Some(unmatched) = unmatched.as_ref().filter(|_| other.is_kept) {
                unmatched.remove(Stored { side: other.side, time: start, key, sequence }, flow)?;
            }
            let value = joiner(&record.value, Some(&other.read(&partner.row.value, flow)?));
            flow.forward(Record { key: own_key, value, timestamp: Timestamp(time.max(start)), headers })?;
        }
        Ok(())
    }

    fn next_sequence(&self, flow: &mut Flow<'_>) -> u32 {
        let sequence = flow.register(self.sequence);
        *sequence = (*sequence + 1) & i64::from(i32::MAX);
        *sequence as u32
    }

    /// One that is too old to be stored counts as late, though it still meets what the other side has.
    fn keep(&self, id: StoreId, it: Stored<'_>, value: &[u8], now: i64, flow: &mut Flow<'_>) -> Result<(), Error> {
        let (timestamp, (store, outbox)) = (Timestamp(it.time), flow.store(id));
        store.put(
            Key::Window { key: it.key, start: it.time, sequence: it.sequence },
            Some(value),
            timestamp,
            outbox,
        )?;
        if Some(it.time) < store.floor() {
            let closed_at = Timestamp(it.time.saturating_add(self.retention));
            flow.dropped(DropReason::Late { timestamp, closed_at, stream_time: Timestamp(now) });
        }
        Ok(())
    }

    fn result_of(&self, alone: &Alone, flow: &Flow<'_>) -> Result<Record<K, R>, Error> {
        let (store, value) = match alone.side {
            Side::Left => (self.left.store, (self.joiner)(Some(&self.left.read(&alone.value, flow)?), None)),
            Side::Right => (self.right.store, (self.joiner)(None, Some(&self.right.read(&alone.value, flow)?))),
        };
        let key = self.key.read(field(flow, store, Part::Key), Some(&alone.key))?;
        Ok(Record::new(key, value, Timestamp(alone.time)))
    }
}

impl<V> Half<V> {
    fn read(&self, bytes: &Bytes, flow: &Flow<'_>) -> Result<V, Error> {
        self.value.read(field(flow, self.store, Part::Value), Some(bytes))
    }
}
