//! A task's state. Changes wait in memory until they are committed, and only then go to the [`Engine`].
//!
//! So the disk never holds what a crash or an abort takes back: it is the changelog, up to a checkpoint. Unlike Java,
//! exactly-once needs no wipe after an unclean stop.

mod committed;
mod engine;
mod folder;
mod layout;
mod logged;
mod memory;
mod reading;
mod replay;
mod sorted;
mod state_file;
#[cfg(any(feature = "fjall", feature = "rocksdb"))]
mod tables;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use klamm_client::{Bytes, ConsumedRecord, Header, Offset, Timestamp};

use engine::{Change, Entries};
pub(crate) use engine::{Checkpoint, Engine, Engines, StoreName};
pub(crate) use folder::{EngineKind, open_engines};
use layout::KeyBytes;
pub(crate) use layout::{Key, Layout};
pub(crate) use memory::Memory;
pub(crate) use reading::Entry;

use crate::task::Outbox;
use crate::topology::{StoreSpec, TopicId};
use crate::{Error, ErrorKind};

/// What fjall can hold, less what a layout adds.
const MAX_KEY_BYTES: usize = 65_000;

pub(crate) struct Store {
    layout: Layout,
    changelog: (TopicId, i32),
    engine: Box<dyn Engine>,
    /// By engine key.
    uncommitted: BTreeMap<KeyBytes, Pending>,
    /// Uncommitted too, in the changelog's order.
    replayed: Vec<Change>,
    uncommitted_bytes: usize,
    /// The latest time of any window that was put.
    latest: i64,
    /// Counts the changes, so that it orders them and tells a reader whether there was one.
    version: u64,
    /// The first version that may still be cached.
    cached_since: Option<u64>,
}

/// A value with the time of the record that set it. An engine holds the time's eight bytes, and then the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    pub value: Bytes,
    pub timestamp: Timestamp,
}

struct Pending {
    stored: Option<Bytes>,
    cached: Option<Box<Cached>>,
}

/// A change that neither the changelog nor the nodes downstream have heard of.
struct Cached {
    version: u64,
    old: Option<Row>,
    timestamp: Timestamp,
    headers: Vec<Header>,
}

/// All the cached changes of one key, merged.
pub(crate) struct Changed {
    layout: Layout,
    key: KeyBytes,
    pub new: Option<Row>,
    pub old: Option<Row>,
    /// These two are those of the last change.
    pub timestamp: Timestamp,
    pub headers: Vec<Header>,
}

impl Changed {
    pub fn key(&self) -> Key<'_> {
        self.layout.parse_engine_key(&self.key).expect("the store made this key")
    }
}

impl Store {
    pub fn new(spec: &StoreSpec, partition: i32, engine: Box<dyn Engine>) -> Self {
        Self::with_layout(spec.layout, (spec.changelog, partition), engine)
    }

    fn with_layout(layout: Layout, changelog: (TopicId, i32), engine: Box<dyn Engine>) -> Self {
        Self {
            layout,
            changelog,
            latest: engine.checkpoint().map_or(0, |checkpoint| checkpoint.latest),
            engine,
            uncommitted: BTreeMap::new(),
            replayed: Vec::new(),
            uncommitted_bytes: 0,
            version: 0,
            cached_since: None,
        }
    }

    /// Sets or deletes a row, and writes that to the changelog. A window that has expired is ignored.
    pub fn put(
        &mut self,
        key: Key<'_>,
        value: Option<&[u8]>,
        time: Timestamp,
        outbox: &mut Outbox,
    ) -> Result<(), Error> {
        if self.change(key, value, time)?.map(|pending| pending.cached = None).is_some() {
            outbox.log(self.changelog, key, value, time);
        }
        Ok(())
    }

    /// Like [`put`](Self::put), but the changelog and the caller hear of it only in [`drain`](Self::drain). `old` is the
    /// row that it replaces.
    pub fn cache(
        &mut self,
        key: Key<'_>,
        (value, old): (Option<&[u8]>, Option<Row>),
        timestamp: Timestamp,
        headers: Vec<Header>,
    ) -> Result<(), Error> {
        let version = self.version;
        let Some(pending) = self.change(key, value, timestamp)? else { return Ok(()) };
        match &mut pending.cached {
            Some(cached) => (cached.version, cached.timestamp, cached.headers) = (version, timestamp, headers),
            None => {
                let old_bytes = old.as_ref().map_or(0, |old| old.value.len());
                let header_bytes = headers.iter().map(|header| {
                    size_of::<Header>() + header.name.len() + header.value.as_ref().map_or(0, Bytes::len)
                });
                let weight = size_of::<Cached>() + old_bytes + header_bytes.sum::<usize>();
                pending.cached = Some(Box::new(Cached { version, old, timestamp, headers }));
                self.uncommitted_bytes += weight;
            }
        }
        self.cached_since.get_or_insert(version);
        Ok(())
    }

    /// Logs the cached changes and gives them, in the order of each key's last. A row that came and went is left out.
    pub fn drain(&mut self, outbox: &mut Outbox) -> Vec<Changed> {
        if self.cached_since.take().is_none() {
            return Vec::new();
        }
        let mut cached: Vec<_> = (self.uncommitted.iter_mut())
            .filter_map(|(key, pending)| Some((pending.cached.take()?, key, &pending.stored)))
            .filter(|(cached, _, stored)| cached.old.is_some() || stored.is_some())
            .collect();
        cached.sort_unstable_by_key(|(cached, ..)| cached.version);
        let changes = cached.into_iter().map(|(cached, key, stored)| {
            let Cached { old, timestamp, headers, .. } = *cached;
            let new = stored.clone().and_then(Row::parse);
            let changed = Changed { layout: self.layout, key: KeyBytes::from_slice(key), new, old, timestamp, headers };
            outbox.log(self.changelog, changed.key(), changed.new.as_ref().map(|row| &row.value[..]), timestamp);
            changed
        });
        changes.collect()
    }

    /// Applies a record of the changelog. One whose key this store cannot have written is left out.
    pub fn restore(&mut self, record: &ConsumedRecord) -> Result<(), Error> {
        match record.key.as_deref().and_then(|key| self.layout.parse_changelog_key(key)) {
            Some(key) => self.change(key, record.value.as_deref(), record.timestamp).map(drop),
            None => Ok(()),
        }
    }

    /// The changes so far are committed, and the changelog has them below `offsets`.
    pub fn commit(&mut self, topic: klamm_client::TopicId, offsets: Vec<Offset>) -> Result<(), Error> {
        assert!(self.cached_since.is_none(), "a store is committed before its cache is drained");
        let first_segment = self.floor().map(|floor| self.layout.segment(floor));
        let first_key = first_segment.map(u64::to_be_bytes);
        assert!(self.replayed.is_empty() || self.uncommitted.is_empty(), "a store is changed in the midst of a replay");
        self.version += u64::from(!self.replayed.is_empty());
        let mut changes = replay::settle(std::mem::take(&mut self.replayed));
        changes.extend(std::mem::take(&mut self.uncommitted).into_iter().map(|(key, pending)| (key, pending.stored)));
        changes.retain(|(key, _)| first_key.is_none_or(|first| key[..] >= first[..]));
        self.uncommitted_bytes = 0;
        self.engine.write(changes, &Checkpoint { topic, offsets, latest: self.latest })?;
        first_segment.map_or(Ok(()), |segment| self.engine.expire(segment))
    }

    /// Forgets the changes since the last commit.
    pub fn roll_back(&mut self) {
        (self.uncommitted, self.uncommitted_bytes, self.cached_since) = (BTreeMap::new(), 0, None);
        self.replayed = Vec::new();
        self.latest = self.engine.checkpoint().map_or(0, |checkpoint| checkpoint.latest);
        self.version += 1;
    }

    /// Without the changes since the last commit.
    pub fn close(self) -> Result<(), Error> {
        self.engine.close()
    }

    pub fn checkpoint(&self) -> Option<Checkpoint> {
        self.engine.checkpoint()
    }

    pub fn uncommitted_bytes(&self) -> usize {
        self.uncommitted_bytes
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    /// The earliest time of a window that is still kept.
    pub fn floor(&self) -> Option<i64> {
        self.layout.retention_ms().map(|retention| self.latest.saturating_sub(retention - 1).max(0))
    }

    /// Moves the store's time on, and says whether the key is still kept.
    fn admit(&mut self, key: Key<'_>) -> Result<bool, Error> {
        if key.bytes().len() > MAX_KEY_BYTES {
            let message = format!("a key has {} bytes, and a store takes {MAX_KEY_BYTES}", key.bytes().len());
            return Err(Error::new(ErrorKind::Processing, message));
        }
        self.latest = self.latest.max(key.time().unwrap_or(0));
        Ok(key.time() >= self.floor())
    }

    fn change(&mut self, key: Key<'_>, value: Option<&[u8]>, time: Timestamp) -> Result<Option<&mut Pending>, Error> {
        if !self.admit(key)? {
            return Ok(None);
        }
        self.version += 1;
        let stored = value.map(|value| stored_form(value, time));
        let pending = self.uncommitted.entry(self.layout.engine_key(key)).or_insert_with_key(|key| {
            self.uncommitted_bytes += sorted::key_weight(key);
            Pending { stored: None, cached: None }
        });
        self.uncommitted_bytes += stored.as_ref().map_or(0, Bytes::len);
        self.uncommitted_bytes -= std::mem::replace(&mut pending.stored, stored).map_or(0, |old| old.len());
        Ok(Some(pending))
    }
}

fn stored_form(value: &[u8], time: Timestamp) -> Bytes {
    [&time.0.to_be_bytes()[..], value].concat().into()
}

impl Row {
    fn parse(mut stored: Bytes) -> Option<Self> {
        let timestamp = Timestamp(i64::from_be_bytes(*stored.first_chunk()?));
        bytes::Buf::advance(&mut stored, 8);
        Some(Self { value: stored, timestamp })
    }
}
