//! A store's keys, as bytes in its changelog and in its engine.
//!
//! | Layout | Changelog, as in Java | Engine |
//! |---|---|---|
//! | Plain | key | 0, key |
//! | Windows | key, start, sequence | segment of start, key's length, key, start, sequence |
//! | Sessions | key, end, start | segment of end, key's length, key, end, start |
//!
//! Numbers are big-endian and times are not negative. A length and a sequence have four bytes, the others eight.

use smallvec::SmallVec;

/// Java's least, so that a short retention does not make a great many segments.
const LEAST_SEGMENT_MS: i64 = 60_000;
const SEGMENT_AND_LENGTH: usize = 12;

/// Most keys lie in the nodes of a map, so that a search follows few pointers.
pub(crate) type KeyBytes = SmallVec<[u8; 40]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Plain,
    /// A row is kept while its start is less than `retention_ms` behind the latest one.
    Windows {
        size_ms: i64,
        retention_ms: i64,
        /// Whether rows of one key and start differ by their sequence, as in a join. Such a changelog is not compacted.
        has_duplicates: bool,
    },
    /// A row is kept while its end is less than `retention_ms` behind the latest one.
    Sessions {
        retention_ms: i64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Key<'a> {
    Plain(&'a [u8]),
    Window { key: &'a [u8], start: i64, sequence: u32 },
    Session { key: &'a [u8], start: i64, end: i64 },
}

impl<'a> Key<'a> {
    /// The application's own key.
    pub fn bytes(self) -> &'a [u8] {
        let (Self::Plain(key) | Self::Window { key, .. } | Self::Session { key, .. }) = self;
        key
    }

    /// The time that it expires by.
    pub fn time(self) -> Option<i64> {
        match self {
            Self::Plain(_) => None,
            Self::Window { start: time, .. } | Self::Session { end: time, .. } => Some(time),
        }
    }

    /// Appends the key as the changelog has it.
    pub fn write(self, mut append: impl FnMut(&[u8])) {
        append(self.bytes());
        match self {
            Self::Plain(_) => {}
            Self::Window { start, sequence, .. } => {
                append(&start.to_be_bytes());
                append(&sequence.to_be_bytes());
            }
            Self::Session { start, end, .. } => {
                append(&end.to_be_bytes());
                append(&start.to_be_bytes());
            }
        }
    }
}

impl Layout {
    pub fn retention_ms(self) -> Option<i64> {
        match self {
            Self::Plain => None,
            Self::Windows { retention_ms, .. } | Self::Sessions { retention_ms } => Some(retention_ms),
        }
    }

    pub fn segment(self, time: i64) -> u64 {
        (time.max(0) / (self.retention_ms().unwrap_or(0) / 2).max(LEAST_SEGMENT_MS)).cast_unsigned()
    }

    pub fn engine_key(self, key: Key<'_>) -> KeyBytes {
        let mut bytes = match key.time() {
            Some(time) => head(self.segment(time), key.bytes()),
            // Engines take no empty key.
            None => KeyBytes::from_slice(&[0]),
        };
        key.write(|part| bytes.extend_from_slice(part));
        bytes
    }

    /// Sorts before the rows of `key` in that segment whose time is `time` or later, and after the others.
    pub fn bound(segment: u64, key: &[u8], time: u64) -> KeyBytes {
        let mut bytes = head(segment, key);
        bytes.extend_from_slice(key);
        bytes.extend_from_slice(&time.to_be_bytes());
        bytes
    }

    pub fn parse_engine_key(self, bytes: &[u8]) -> Option<Key<'_>> {
        self.parse_changelog_key(bytes.get(if self == Self::Plain { 1 } else { SEGMENT_AND_LENGTH }..)?)
    }

    pub fn parse_changelog_key(self, bytes: &[u8]) -> Option<Key<'_>> {
        fn time(bytes: &[u8]) -> Option<(&[u8], i64)> {
            let (rest, time) = bytes.split_last_chunk()?;
            Some((rest, i64::from_be_bytes(*time))).filter(|(_, time)| *time >= 0)
        }
        match self {
            Self::Plain => Some(Key::Plain(bytes)),
            Self::Windows { .. } => {
                let (rest, sequence) = bytes.split_last_chunk()?;
                time(rest).map(|(key, start)| Key::Window { key, start, sequence: u32::from_be_bytes(*sequence) })
            }
            Self::Sessions { .. } => {
                let (rest, start) = time(bytes)?;
                time(rest).map(|(key, end)| Key::Session { key, start, end })
            }
        }
    }
}

/// The part that a windowed key's rows share in a segment, and the time that follows it.
#[cfg(any(feature = "fjall", feature = "rocksdb"))]
pub(super) fn split_at_time(engine_key: &[u8]) -> Option<(&[u8], u64)> {
    let length = u32::from_be_bytes(*engine_key.get(8..)?.first_chunk()?) as usize;
    let (head, rest) = engine_key.split_at_checked(length.checked_add(SEGMENT_AND_LENGTH)?)?;
    Some((head, u64::from_be_bytes(*rest.first_chunk()?)))
}

fn head(segment: u64, key: &[u8]) -> KeyBytes {
    let mut bytes = KeyBytes::from_slice(&segment.to_be_bytes());
    bytes.extend_from_slice(&(key.len() as u32).to_be_bytes());
    bytes
}
