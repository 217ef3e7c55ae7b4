//! The shapes of windows, as an application states them, and their arithmetic.

use std::time::Duration;

use super::key::{self, Windowed};
use crate::store::{Key, Layout};
use crate::{Datum, Serde};

/// Over 100,000 years, so that a sum of a few lengths cannot overflow.
const MAX_MS: i64 = 1 << 52;
/// Java's retention lacks this millisecond, so that only its cache has what a record at the last moment needs.
const INCLUSIVE_END: i64 = 1;
/// How many hopping windows one record may fall into.
const MAX_OVERLAP: i64 = 100_000;

/// Windows of one fixed length on event time, for [`Grouped::windowed`](crate::Grouped::windowed).
///
/// Lengths count in whole milliseconds. Ones that make no sense fail the topology's build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Windows {
    size: Duration,
    /// `None` if they slide.
    advance: Option<Duration>,
    grace: Duration,
    retention: Option<Duration>,
}

/// Bursts of one key's records, for [`Grouped::sessions`](crate::Grouped::sessions).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Sessions {
    gap: Duration,
    grace: Duration,
    retention: Option<Duration>,
}

/// How far apart in event time two records may be and still [join](crate::Stream::join). Both bounds are inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct JoinWindow {
    before: Duration,
    after: Duration,
    grace: Duration,
}

impl Windows {
    /// Windows that follow each other from the epoch on. Each has its start, but not its end.
    pub fn tumbling(size: Duration) -> Self {
        Self::hopping(size, size)
    }

    /// Windows that start at every multiple of `advance`, and so overlap. Each has its start, but not its end.
    pub fn hopping(size: Duration, advance: Duration) -> Self {
        Self { size, advance: Some(advance), grace: Duration::ZERO, retention: None }
    }

    /// A window for each set of records that are at most `difference` apart (KIP-450). One ends at each record, and
    /// one starts just after it. Each has both its start and its end.
    pub fn sliding(difference: Duration) -> Self {
        Self { size: difference, advance: None, grace: Duration::ZERO, retention: None }
    }

    /// How long after its end, in stream time, a window still takes records. The default is no time at all.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// Keeps a window for queries until one starts this much later. The default, and the least, is the size plus the
    /// grace; sliding windows need their size twice, and 1 ms.
    pub fn retention(self, retention: Duration) -> Self {
        Self { retention: Some(retention), ..self }
    }

    /// Writes a key and then its window's start, as Java's `TimeWindowedSerde` does.
    pub fn serde<K: Datum>(self, key: Serde<K>) -> Serde<Windowed<K>> {
        self.shape().serde(key)
    }

    pub(super) fn shape(self) -> Shape {
        let (size, grace) = (millis(self.size), millis(self.grace));
        let (kind, least) = match self.advance.map(millis) {
            Some(advance) => (Kind::Hopping { advance }, size + grace),
            None => (Kind::Sliding, 2 * size + grace + INCLUSIVE_END),
        };
        Shape { kind, size, grace, least_retention: least, retention: self.retention.map_or(least, millis) }
    }
}

impl Sessions {
    /// Records that are at most `gap` apart share a session, which runs from its first record to its last.
    pub fn gap(gap: Duration) -> Self {
        Self { gap, grace: Duration::ZERO, retention: None }
    }

    /// How long after its gap has passed, in stream time, a session still takes records. The default is no time at all.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// Keeps a session until one ends this much later. The default, and the least, is gap + grace + 1 ms.
    pub fn retention(self, retention: Duration) -> Self {
        Self { retention: Some(retention), ..self }
    }

    /// Writes a key, its session's end and then its start, as Java's `SessionWindowedSerde` does.
    pub fn serde<K: Datum>(self, key: Serde<K>) -> Serde<Windowed<K>> {
        self.shape().serde(key)
    }

    pub(super) fn shape(self) -> Shape {
        let (size, grace) = (millis(self.gap), millis(self.grace));
        let least = size + grace + INCLUSIVE_END;
        Shape {
            kind: Kind::Sessions,
            size,
            grace,
            least_retention: least,
            retention: self.retention.map_or(least, millis),
        }
    }
}

impl JoinWindow {
    /// The other stream's record may be this much earlier or later.
    pub fn within(difference: Duration) -> Self {
        Self { before: difference, after: difference, grace: Duration::ZERO }
    }

    /// The other stream's record may be this much earlier.
    pub fn before(self, before: Duration) -> Self {
        Self { before, ..self }
    }

    /// The other stream's record may be this much later.
    pub fn after(self, after: Duration) -> Self {
        Self { after, ..self }
    }

    /// How much longer, in stream time, a record waits for a partner that is out of order. The default is no time at all.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// Before, after and grace.
    pub(super) fn millis(self) -> [i64; 3] {
        [self.before, self.after, self.grace].map(millis)
    }
}

pub(super) fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).map_or(MAX_MS, |ms| ms.min(MAX_MS))
}

/// The windows of an aggregate, in milliseconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub kind: Kind,
    /// For sessions, the gap.
    pub size: i64,
    pub grace: i64,
    retention: i64,
    pub least_retention: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Hopping { advance: i64 },
    Sliding,
    Sessions,
}

impl Shape {
    pub fn mistake(self) -> Option<String> {
        let Self { kind, size, retention, least_retention: least, .. } = self;
        Some(match kind {
            Kind::Sessions if size == 0 => "the gap between sessions is under 1 ms".to_owned(),
            _ if size == 0 => "its windows are shorter than 1 ms".to_owned(),
            Kind::Hopping { advance } if advance == 0 || advance > size => {
                format!("its windows advance by {advance} ms; that has to be from 1 ms to their size, {size} ms")
            }
            Kind::Hopping { advance } if (size - 1) / advance >= MAX_OVERLAP => {
                format!("each record would fall into more than {MAX_OVERLAP} windows; let them advance further")
            }
            _ if retention < least => format!("its retention is {retention} ms, and its windows need {least} ms"),
            _ => return None,
        })
    }

    pub fn layout(self) -> Layout {
        match self.kind {
            Kind::Sessions => Layout::Sessions { retention_ms: self.retention },
            _ => Layout::Windows { size_ms: self.size, retention_ms: self.retention, has_duplicates: false },
        }
    }

    pub fn key(self, key: &[u8], start: i64, end: i64) -> Key<'_> {
        match self.kind {
            Kind::Sessions => Key::Session { key, start, end },
            _ => Key::Window { key, start, sequence: 0 },
        }
    }

    pub fn serde<K: Datum>(self, key: Serde<K>) -> Serde<Windowed<K>> {
        key::serde(key, (self.kind != Kind::Sessions).then_some(self.size))
    }

    pub fn closing(self) -> Closing {
        let gap = if self.kind == Kind::Sessions { self.size } else { 0 };
        let includes_end = !matches!(self.kind, Kind::Hopping { .. });
        Closing { lead: 0, open: gap + i64::from(includes_end), grace: self.grace, settling: Some(gap + self.grace) }
    }
}

/// When the windows of a store close, in milliseconds of stream time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Closing {
    /// How long before its row's time a window starts, as that of a join does.
    pub(super) lead: i64,
    /// From a window's end until its grace starts.
    pub(super) open: i64,
    pub(super) grace: i64,
    /// From a window's end until suppression lets its aggregate go. As in Java, an inclusive end adds nothing here.
    pub(super) settling: Option<i64>,
}

impl Closing {
    /// The stream time from which a window takes no more records.
    pub(super) fn time(self, end: i64) -> i64 {
        end.saturating_add(self.open + self.grace)
    }
}

/// The starts of the hopping windows that hold `time`, earliest first. None starts before the epoch.
pub(super) fn starts(time: i64, size: i64, advance: i64) -> impl Iterator<Item = i64> {
    let first = if time < size { 0 } else { (time - size) / advance + 1 };
    (first..=time / advance).map(move |hop| hop * advance)
}
