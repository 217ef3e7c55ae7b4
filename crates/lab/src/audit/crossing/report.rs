//! What an audit says of a failover.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The spans that the text form shows for each cluster.
const MOST_SPANS_SHOWN: usize = 6;

/// What one failover or failback has cost.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FailoverAudit {
    /// The cluster that the clients left.
    pub from: String,
    pub to: String,
    pub is_back: bool,
    pub began_ms: u64,
    /// `None` while the clients wait for the new cluster. The counts are then those of the present moment.
    pub ended_ms: Option<u64>,
    /// Acknowledged on the old cluster, and not on the new one when the failover ended.
    pub left_behind: u64,
    /// The part of `left_behind` that has been copied since.
    pub arrived_later: u64,
    /// The committed transactions of which the new cluster had only a part then.
    pub torn: u64,
    /// This and the next are the sums over [`groups`](Self::groups).
    pub read_twice: u64,
    pub skipped: u64,
    /// From the last acknowledgement on the old cluster to the first that one of its writers got on the new one.
    pub writers_without_service_ms: Option<u64>,
    /// From the last record that a group read on the old cluster to the first that one of them read on the new one.
    pub readers_without_service_ms: Option<u64>,
    pub groups: Vec<FailoverGroup>,
    /// For a failback: what each cluster held when it ended, and the other did not.
    pub only_in: Vec<RecordSpan>,
}

/// A group that had read on the old cluster, or was given offsets on the new one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FailoverGroup {
    pub group: String,
    /// Processed on the old cluster, and again on the new one.
    pub read_twice: u64,
    /// Not reached on the old cluster, and before the place where the group went on in the new one.
    pub skipped: u64,
}

/// The records at the offsets from `first` to `last`, with none missing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RecordSpan {
    pub cluster: String,
    pub topic: String,
    pub partition: i32,
    pub first: i64,
    pub last: i64,
}

impl FailoverAudit {
    /// The records that were left behind, and have not been copied since.
    pub(in crate::audit) fn stranded(&self) -> u64 {
        self.left_behind.saturating_sub(self.arrived_later)
    }

    fn write_only_in(&self, f: &mut fmt::Formatter<'_>, cluster: &str) -> fmt::Result {
        let spans = || self.only_in.iter().filter(|span| span.cluster == cluster);
        let count: i64 = spans().map(|span| span.last - span.first + 1).sum();
        write!(f, "; {count} only in {cluster}")?;
        for (place, RecordSpan { topic, partition, first, last, .. }) in spans().take(MOST_SPANS_SHOWN).enumerate() {
            write!(f, "{}{topic}-{partition} {first}", if place == 0 { " (" } else { ", " })?;
            if last > first {
                write!(f, " to {last}")?;
            }
        }
        f.write_str(match spans().count() {
            0 => "",
            1..=MOST_SPANS_SHOWN => ")",
            _ => " and more)",
        })
    }
}

/// One sentence, without its full stop.
impl fmt::Display for FailoverAudit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to, left_behind, arrived_later, torn, read_twice, skipped, .. } = self;
        let seconds = |ms: u64| format!("{:.3} s", ms as f64 / 1000.0);
        let kind = if self.is_back { "Failback" } else { "Failover" };
        let state = if self.ended_ms.is_some() { "" } else { ", which has not ended" };
        write!(f, "{kind} from {from} to {to} at {}{state}: {left_behind} left behind", seconds(self.began_ms))?;
        if *arrived_later > 0 {
            write!(f, " ({arrived_later} arrived later)")?;
        }
        write!(f, ", {read_twice} read twice, {skipped} skipped")?;
        if *torn > 0 {
            write!(f, ", {torn} transaction{} torn", if *torn == 1 { "" } else { "s" })?;
        }
        for (who, ms) in [("writers", self.writers_without_service_ms), ("readers", self.readers_without_service_ms)] {
            ms.into_iter().try_for_each(|ms| write!(f, "; {who} went {} without service", seconds(ms)))?;
        }
        [from, to].into_iter().filter(|_| self.is_back).try_for_each(|cluster| self.write_only_in(f, cluster))
    }
}
