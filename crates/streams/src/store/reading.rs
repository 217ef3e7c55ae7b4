//! Reading a store: what the engine holds, under the changes that are not committed yet.

use klamm_client::Bytes;

use super::sorted::{overlay, span};
use super::{Key, KeyBytes, Layout, Row, Store};
use crate::{Error, ErrorKind};

/// A row with its key.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    layout: Layout,
    key: KeyBytes,
    pub row: Row,
}

impl Entry {
    pub fn key(&self) -> Key<'_> {
        self.layout.parse_engine_key(&self.key).expect("it was parsed when it was read")
    }

    /// The application's own key.
    pub fn key_bytes(&self) -> Bytes {
        Bytes::copy_from_slice(self.key().bytes())
    }
}

impl Store {
    pub fn get(&self, key: Key<'_>) -> Result<Option<Row>, Error> {
        if key.time() < self.floor() || key.bytes().len() > super::MAX_KEY_BYTES {
            return Ok(None);
        }
        let key = self.layout.engine_key(key);
        let stored = match self.uncommitted.get(&key[..]) {
            Some(pending) => pending.stored.clone(),
            None => self.engine.get(&key)?,
        };
        stored.map(|stored| Row::parse(stored).ok_or_else(damaged)).transpose()
    }

    /// The rows of a plain store from `from` up to but without `to`, in the order of their keys' bytes.
    pub fn range(&self, from: &[u8], to: Option<&[u8]>) -> impl Iterator<Item = Result<Entry, Error>> + use<'_> {
        let engine_key =
            |key: &[u8]| self.layout.engine_key(Key::Plain(&key[..key.len().min(super::MAX_KEY_BYTES + 1)]));
        self.merged(&engine_key(from), to.map(engine_key).as_deref())
    }

    /// The windows of a key that start, or its sessions that end, in `from..=to`. They come in that order.
    pub fn between<'a>(&'a self, key: &'a [u8], from: i64, to: i64) -> impl Iterator<Item = Result<Entry, Error>> + 'a {
        let (from, to) = (from.max(self.floor().unwrap_or(0)), to.min(self.latest));
        let may_have_rows = from <= to && key.len() <= super::MAX_KEY_BYTES;
        let segments = (self.layout.segment(from)..=self.layout.segment(to)).filter(move |_| may_have_rows);
        segments.flat_map(move |segment| {
            let bound = |time| Layout::bound(segment, key, time);
            self.merged(&bound(from.cast_unsigned()), Some(&bound(to.cast_unsigned() + 1)))
        })
    }

    /// Every row that has not expired. Windows come by segment, and then by key.
    pub fn all(&self) -> impl Iterator<Item = Result<Entry, Error>> {
        let floor = self.floor();
        let from = floor.map_or(vec![0], |floor| self.layout.segment(floor).to_be_bytes().to_vec());
        self.merged(&from, None).filter(move |entry| !entry.as_ref().is_ok_and(|entry| entry.key().time() < floor))
    }

    fn merged<'a>(&'a self, from: &[u8], to: Option<&[u8]>) -> impl Iterator<Item = Result<Entry, Error>> + use<'a> {
        let newer = span(&self.uncommitted, from, to).map(|(key, pending)| (key, &pending.stored));
        overlay(newer, self.engine.scan(from, to.map(|to| to.max(from)))).map(|row| {
            let (key, stored) = row?;
            let row = Row::parse(stored).filter(|_| self.layout.parse_engine_key(&key).is_some());
            Ok(Entry { layout: self.layout, key, row: row.ok_or_else(damaged)? })
        })
    }
}

fn damaged() -> Error {
    Error::new(ErrorKind::DamagedStore, "a row is too short")
}
