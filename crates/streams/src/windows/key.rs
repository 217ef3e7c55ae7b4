//! A key with its window, and its bytes.

use std::fmt;
use std::sync::Arc;

use klamm_client::{Bytes, Host, Timestamp};

use crate::error::Cause;
use crate::serdes::{Encoding, Errand, Field, Format, Unread};
use crate::{Datum, Serde};

/// The key of a windowed result. It is displayed as `key@start/end`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Windowed<K> {
    /// The key that the records were grouped by.
    pub key: K,
    /// The first time that belongs to the window.
    pub start: Timestamp,
    /// Sliding windows and sessions include it. Tumbling and hopping windows end just before it.
    pub end: Timestamp,
}

impl<K> Windowed<K> {
    /// A key in the window from `start` to `end`.
    pub fn new(key: K, start: Timestamp, end: Timestamp) -> Self {
        Self { key, start, end }
    }
}

impl<K: fmt::Display> fmt::Display for Windowed<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}/{}", self.key, self.start.0, self.end.0)
    }
}

/// Sessions have no size.
pub(super) fn serde<K: Datum>(key: Serde<K>, size: Option<i64>) -> Serde<Windowed<K>> {
    Serde(Arc::new(Suffixed { key, size }))
}

struct Suffixed<K> {
    key: Serde<K>,
    size: Option<i64>,
}

impl<K> Suffixed<K> {
    fn split<'a>(&self, bytes: &'a [u8]) -> Option<Windowed<&'a [u8]>> {
        let last_time = |bytes: &'a [u8]| bytes.split_last_chunk().map(|(rest, it)| (rest, i64::from_be_bytes(*it)));
        let (rest, start) = last_time(bytes)?;
        let (key, end) = self.size.map_or_else(|| last_time(rest), |size| Some((rest, start.saturating_add(size))))?;
        (0 <= start && start <= end).then(|| Windowed::new(key, Timestamp(start), Timestamp(end)))
    }
}

impl<K> Encoding for Suffixed<K> {
    fn prepare(&self, host: &Host, field: Field<'_>, is_written: bool) -> Option<Errand> {
        self.key.0.prepare(host, field, is_written)
    }

    fn unpartitioned_suffix(&self) -> usize {
        if self.size.is_some() { 8 } else { 16 }
    }

    fn show(&self, bytes: &[u8]) -> String {
        match self.split(bytes) {
            Some(Windowed { key, start, end }) => Windowed::new(self.key.0.show(key), start, end).to_string(),
            None => bytes.escape_ascii().to_string(),
        }
    }
}

impl<K> Format<Windowed<K>> for Suffixed<K> {
    fn write(&self, field: Field<'_>, windowed: &Windowed<K>, out: &mut Vec<u8>) -> Result<(), Cause> {
        if self.key.is_null(&windowed.key) {
            return Err("a window's key cannot be null".into());
        }
        self.key.0.write(field, &windowed.key, out)?;
        if self.size.is_none() {
            out.extend_from_slice(&windowed.end.0.to_be_bytes());
        }
        out.extend_from_slice(&windowed.start.0.to_be_bytes());
        Ok(())
    }

    fn read(&self, field: Field<'_>, bytes: &Bytes) -> Result<Windowed<K>, Unread> {
        let Windowed { key, start, end } =
            self.split(bytes).ok_or_else(|| Unread::Invalid("it does not end in a window".into()))?;
        Ok(Windowed::new(self.key.0.read(field, &bytes.slice(..key.len()))?, start, end))
    }
}
