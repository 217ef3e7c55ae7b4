//! The two ends of a topology, where bytes become typed records and the other way round.

use std::sync::Arc;

use klamm_client::{Bytes, ConsumedRecord, Host, Timestamp};

use super::outbox::{Outgoing, Placement};
use super::{Flow, Operator};
use crate::serdes::{Errand, Field, Part, Unread};
use crate::topology::TopicId;
use crate::{Datum, Error, ErrorKind, Record, Serde};

/// Takes event time from a record.
pub(crate) type Timing<K, V> = Arc<dyn Fn(&Record<K, V>) -> Timestamp + Send + Sync>;

/// Reads one input of a task. A record's time decides when its turn comes, so it is read before then.
pub(crate) trait Source: Send {
    fn stage(&mut self, record: &ConsumedRecord) -> Result<Staged<Timestamp>, Error>;
    /// Forwards the record that was staged last.
    fn emit(&mut self, flow: &mut Flow<'_>) -> Result<(), Error>;
}

pub(crate) enum Staged<T> {
    Ready(T),
    /// Try again after this.
    Needs(Box<dyn FnOnce(&Host) -> Errand + Send>),
}

impl<T> Staged<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Staged<U> {
        match self {
            Self::Ready(value) => Staged::Ready(change(value)),
            Self::Needs(errand) => Staged::Needs(errand),
        }
    }
}

pub(crate) struct Reader<K, V> {
    key: Serde<K>,
    value: Serde<V>,
    timing: Option<Timing<K, V>>,
    staged: Option<Record<K, V>>,
}

impl<K, V> Reader<K, V> {
    pub fn new(key: Serde<K>, value: Serde<V>, timing: Option<Timing<K, V>>) -> Self {
        Self { key, value, timing, staged: None }
    }

    pub fn read(&self, topic: &str, key: Option<&Bytes>, value: Option<&Bytes>) -> Result<Staged<(K, V)>, Error> {
        fn read<T>(serde: &Serde<T>, field: Field<'_>, bytes: Option<&Bytes>) -> Result<Staged<T>, Error> {
            match serde.try_read(field, bytes) {
                Ok(value) => Ok(Staged::Ready(value)),
                Err(Unread::Needs(errand)) => Ok(Staged::Needs(errand)),
                Err(Unread::Invalid(cause)) => Err(field.unreadable(cause)),
            }
        }
        match read(&self.key, Field { topic, part: Part::Key }, key)? {
            Staged::Ready(key) => Ok(read(&self.value, Field { topic, part: Part::Value }, value)?.map(|it| (key, it))),
            Staged::Needs(errand) => Ok(Staged::Needs(errand)),
        }
    }
}

impl<K: Datum, V: Datum> Source for Reader<K, V> {
    fn stage(&mut self, raw: &ConsumedRecord) -> Result<Staged<Timestamp>, Error> {
        let (key, value) = match self.read(&raw.partition.topic, raw.key.as_ref(), raw.value.as_ref())? {
            Staged::Ready(read) => read,
            Staged::Needs(errand) => return Ok(Staged::Needs(errand)),
        };
        let mut record = Record { key, value, timestamp: raw.timestamp, headers: raw.headers.clone() };
        record.timestamp = self.timing.as_ref().map_or(record.timestamp, |timing| timing(&record));
        if record.timestamp.0 < 0 {
            return Err(Error::new(ErrorKind::Deserialization, format_args!("its time is {}", record.timestamp)));
        }
        Ok(Staged::Ready(self.staged.insert(record).timestamp))
    }

    fn emit(&mut self, flow: &mut Flow<'_>) -> Result<(), Error> {
        flow.forward(self.staged.take().expect("a record is staged before it is emitted"))
    }
}

pub(crate) struct Writer<K, V> {
    pub topic: TopicId,
    pub key: Serde<K>,
    pub value: Serde<V>,
}

impl<K: Datum, V: Datum> Operator for Writer<K, V> {
    type Input = Record<K, V>;

    fn receive(&mut self, record: Record<K, V>, flow: &mut Flow<'_>) -> Result<(), Error> {
        let Record { key, value, timestamp, headers } = record;
        if timestamp.0 < 0 {
            return Err(Error::new(ErrorKind::Production, format_args!("a record's time cannot be {timestamp}")));
        }
        let (topic, outbox) = (flow.plan.name(self.topic), &mut flow.state.outbox);
        let start = outbox.bytes.len();
        let has_key = self.key.write(Field { topic, part: Part::Key }, &key, &mut outbox.bytes)?;
        let middle = outbox.bytes.len();
        let has_value = self.value.write(Field { topic, part: Part::Value }, &value, &mut outbox.bytes)?;
        let placement = match self.key.0.unpartitioned_suffix() {
            suffix if suffix > 0 && has_key => Placement::ByPrefix(middle - start - suffix),
            _ => Placement::ByKey,
        };
        let (key, value) = (has_key.then_some(start..middle), has_value.then_some(middle..outbox.bytes.len()));
        let outgoing = Outgoing { topic: self.topic, placement, timestamp, key, value, headers };
        let (size, limit) = (outgoing.size(), flow.plan.policy.max_record_bytes);
        if size > limit {
            outbox.bytes.truncate(start);
            let message = format!("a record for {topic} takes {size} bytes, and max.request.size allows {limit}");
            return Err(Error::new(ErrorKind::Production, message));
        }
        outbox.records.push(outgoing);
        Ok(())
    }
}
