//! One record with its fate and its story, and runs of them folded for a terminal.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The runs of findings that are shown, of each fate.
const MOST_RUNS: usize = 3;
/// The ranges of offsets that are shown for a run.
const MOST_RANGES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fate {
    Lost,
    Dropped,
    Duplicated,
    Reordered,
    Skipped,
    LeftBehind,
    /// Missing from the other cluster, which has another record of its transaction.
    Torn,
    ReadTwice,
    MirroredTwice,
    MirroredAborted,
    Looped,
    Pending,
    Aborted,
    Kept,
}

impl Fate {
    pub fn is_bad(self) -> bool {
        self < Self::Pending
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LeftBehind => f.write_str("left behind"),
            Self::Torn => f.write_str("missing from a torn transaction"),
            Self::ReadTwice => f.write_str("read twice"),
            Self::MirroredTwice => f.write_str("mirrored twice"),
            Self::MirroredAborted => f.write_str("mirrored though aborted"),
            _ => f.write_str(&format!("{self:?}").to_lowercase()),
        }
    }
}

/// One record. Its texts are bounded and escaped, so they are safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    pub fate: Fate,
    /// `None` in a lab of one cluster.
    pub cluster: Option<String>,
    pub topic: String,
    /// `None` for a record that its application testifies to, and that never reached the wire.
    pub partition: Option<i32>,
    /// Where it is in that partition, or was promised to be. The story names copies in other partitions.
    pub offsets: Vec<i64>,
    /// Its producer.
    pub client: Option<String>,
    /// The group that skipped it, read it twice, or processed it late.
    pub group: Option<String>,
    pub id: Option<String>,
    pub key: Option<String>,
    pub value: Option<String>,
    /// What was seen to happen, in clauses that `; ` separates.
    pub story: String,
    /// Findings with the same number share their story, but for their own times and offsets.
    pub run: u32,
}

impl Finding {
    fn write_run(&self, f: &mut fmt::Formatter<'_>, run: &[&Self]) -> fmt::Result {
        write!(f, "{}", self.topic)?;
        self.partition.iter().try_for_each(|index| write!(f, "-{index}"))?;
        self.cluster.iter().try_for_each(|cluster| write!(f, " in {cluster}"))?;
        write!(f, ": {} record{}", run.len(), if run.len() == 1 { "" } else { "s" })?;
        self.client.iter().try_for_each(|client| write!(f, " from {client}"))?;
        write!(f, " {}", self.fate)?;
        self.group.iter().try_for_each(|group| write!(f, " by group {group}"))?;
        write_offsets(f, run.iter().flat_map(|finding| &finding.offsets).copied().collect())?;
        f.write_str(if run.len() == 1 { ". It" } else { ". The first" })?;
        let names = [("id", &self.id), ("key", &self.key), ("value", &self.value)];
        let mut names = names.iter().filter_map(|(name, text)| Some(format!("{name} \"{}\"", text.as_ref()?)));
        match if self.id.is_some() { names.next() } else { names.reduce(|key, value| format!("{key} and {value}")) } {
            Some(name) => write!(f, " has {name}: {}", self.story),
            None => write!(f, ": {}", self.story),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_run(f, &[self])
    }
}

fn write_offsets(f: &mut fmt::Formatter<'_>, mut offsets: Vec<i64>) -> fmt::Result {
    offsets.sort_unstable();
    offsets.dedup();
    let mut ranges = offsets.chunk_by(|one, next| one.checked_add(1) == Some(*next));
    for (place, range) in ranges.by_ref().take(MOST_RANGES).enumerate() {
        let lead = match (place, offsets.len()) {
            (0, 1) => ", at offset",
            (0, _) => ", at offsets",
            _ => ",",
        };
        match range {
            [first, .., last] => write!(f, "{lead} {first} to {last}")?,
            _ => write!(f, "{lead} {}", range[0])?,
        }
    }
    ranges.next().map_or(Ok(()), |_| f.write_str(" and more"))
}

/// A line for each of the first few runs of each fate, each after a line break.
pub(super) fn write_folded(f: &mut fmt::Formatter<'_>, findings: &[Finding]) -> fmt::Result {
    let mut fates: BTreeMap<Fate, BTreeMap<u32, Vec<&Finding>>> = BTreeMap::new();
    findings.iter().for_each(|it| fates.entry(it.fate).or_default().entry(it.run).or_default().push(it));
    for (fate, runs) in fates {
        for run in runs.values().take(MOST_RUNS) {
            f.write_str("\n  ")?;
            run[0].write_run(f, run)?;
        }
        match runs.values().skip(MOST_RUNS).map(Vec::len).sum::<usize>() {
            0 => {}
            more => write!(f, "\n  {more} more {fate}, with other stories; --json lists them")?,
        }
    }
    Ok(())
}
