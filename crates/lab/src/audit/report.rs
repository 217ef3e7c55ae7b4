//! What an audit says.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::finding::write_folded;
use super::{FailoverAudit, Fate, Finding, RecordId};

/// The notes that are made of groups.
const MOST_GROUP_NOTES: usize = 5;

/// Counts of records. A record that was sent several times is one record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Audit {
    /// The sum of the next four.
    pub sent: u64,
    pub acknowledged: u64,
    /// Only ever answered with an error that says it was not written.
    pub refused: u64,
    /// Neither acknowledged nor refused, as after a timeout.
    pub unknown: u64,
    /// Sent with `acks=0`.
    pub unconfirmed: u64,
    /// In the elected leader's log and not aborted, or removed from it by retention, deletion or compaction. With two
    /// clusters, a copy in the other one will do.
    pub kept: u64,
    /// Acknowledged, or testified to, and not kept. In a transaction, only once that is committed.
    pub lost: u64,
    /// Sent with `acks=0`, and not kept.
    pub dropped: u64,
    /// Kept more than once.
    pub duplicated: u64,
    /// In the log behind a record that was sent later, or first processed by a simulated group after a later one.
    pub reordered: u64,
    /// Written in a transaction that was aborted. It is also kept if a later transaction committed it.
    pub aborted: u64,
    /// In an open transaction, on its way with `acks=0`, or in a partition that has no running leader to look at.
    pub pending: u64,
    /// This and the next three are the sums over [`groups`](Self::groups).
    pub delivered: u64,
    pub redelivered: u64,
    pub skipped: u64,
    pub read_aborted: u64,
    /// With a copy in the other cluster, and not aborted.
    pub mirrored: u64,
    /// Committed, to be copied, and without a copy so far.
    pub unmirrored: u64,
    pub mirrored_twice: u64,
    pub mirrored_aborted: u64,
    /// The copies that were copied back.
    pub looped: u64,
    /// This and the next are the sums over [`failovers`](Self::failovers).
    pub left_behind: u64,
    pub read_twice: u64,
    /// The committed transactions of which the other cluster has only a part.
    pub torn: u64,
    /// The part of `redelivered` that is inferred from the wire.
    pub redelivered_inferred: u64,
    /// Sent to a topic that has been deleted since, and so neither kept nor lost.
    pub deleted: u64,
    /// With the id that records were said to have. An application's resend counts again.
    pub identified: u64,
    /// Without that id.
    pub unidentified: u64,
    /// The ids that a testimony calls processed, and that no stored record has.
    pub unmatched: u64,
    /// The sendings that there was no more room for, which are in no other count.
    pub forgotten: u64,
    /// Nothing is known of what clients did before this simulated time.
    pub forgotten_before_ms: Option<u64>,
    /// The events that the cluster no longer has. No count depends on them.
    pub forgotten_events: u64,
    pub groups: Vec<GroupAudit>,
    pub failovers: Vec<FailoverAudit>,
    /// The records with a bad fate, by fate, partition and offset.
    pub findings: Vec<Finding>,
    pub findings_left_out: u64,
    /// What the reader should know of the evidence, a sentence each.
    pub notes: Vec<String>,
}

/// What one group has made of one topic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct GroupAudit {
    pub group: String,
    pub topic: String,
    /// `None` in a lab of one cluster.
    pub cluster: Option<String>,
    pub basis: Basis,
    /// Processed. On the wire: served, and then committed past.
    pub delivered: u64,
    /// The times that a record was processed again.
    pub redelivered: u64,
    /// Gone past, and never processed. On the wire: committed past, and never served.
    pub skipped: u64,
    /// First processed after a later record.
    pub reordered: u64,
    /// Delivered, though its transaction was aborted.
    pub read_aborted: u64,
    /// Served to outside clients, whether or not their application got that far.
    pub fetched: u64,
    /// The times that a record was served again, which a prefetch explains as well as a redelivery does.
    pub refetched: u64,
    /// Whether another group has a client with the same `client.id`, so that repeats cannot be counted.
    pub shares_client_id: bool,
}

/// What a verdict on a group rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// Its members are simulated, and all that they did is known.
    History,
    /// Inferred from fetches and commits.
    #[default]
    Wire,
    Testimony,
}

macro_rules! counts {
    ($($name:literal => $field:ident,)*) => {
        impl Audit {
            /// The counts that a condition can name.
            pub const COUNTS: [&'static str; [$($name),*].len()] = [$($name),*];

            /// One of [`COUNTS`](Self::COUNTS).
            ///
            /// # Panics
            /// If there is no such count.
            pub fn count(&self, name: &str) -> u64 {
                match name {
                    $($name => self.$field,)*
                    _ => panic!("the audit has no count named {name:?}"),
                }
            }
        }
    };
}

counts! {
    "sent" => sent,
    "acknowledged" => acknowledged,
    "refused" => refused,
    "unknown" => unknown,
    "unconfirmed" => unconfirmed,
    "kept" => kept,
    "lost" => lost,
    "dropped" => dropped,
    "duplicated" => duplicated,
    "reordered" => reordered,
    "aborted" => aborted,
    "pending" => pending,
    "delivered" => delivered,
    "redelivered" => redelivered,
    "skipped" => skipped,
    "read-aborted" => read_aborted,
    "mirrored" => mirrored,
    "unmirrored" => unmirrored,
    "mirrored-twice" => mirrored_twice,
    "mirrored-aborted" => mirrored_aborted,
    "looped" => looped,
    "left-behind" => left_behind,
    "read-twice" => read_twice,
    "torn" => torn,
}

impl Audit {
    /// Adds up the groups, and writes the notes.
    pub(super) fn conclude(&mut self, record_id: Option<&RecordId>) {
        for group in &self.groups {
            self.delivered += group.delivered;
            self.redelivered += group.redelivered;
            self.redelivered_inferred += if group.basis == Basis::Wire { group.redelivered } else { 0 };
            self.skipped += group.skipped;
            self.reordered += group.reordered;
            self.read_aborted += group.read_aborted;
        }
        let bad = self.lost + self.dropped + self.duplicated + self.reordered + self.skipped;
        let bad = bad + self.left_behind + self.read_twice + self.mirrored_twice + self.mirrored_aborted + self.looped;
        // `torn` counts transactions, and its findings are records.
        let listed = self.findings.iter().filter(|finding| finding.fate != Fate::Torn).count();
        self.findings_left_out = bad.saturating_sub(listed as u64);

        let Self { unidentified, unmatched, forgotten, forgotten_events, .. } = *self;
        let lacking = record_id.filter(|_| unidentified > 0).map(|place| {
            let place = place.to_string();
            format!("Records without an id in {place:?}: {unidentified}. An application's resend of one is not seen")
        });
        let strangers = (unmatched > 0).then(|| format!("Ids called processed that no stored record has: {unmatched}"));
        let amnesia = self.forgotten_before_ms.map(|ms| {
            let time = ms as f64 / 1000.0;
            format!("To stay within its memory, the audit has forgotten all before {time:.1} s: {forgotten} sendings")
        });
        let events = (forgotten_events > 0).then(|| format!("The oldest {forgotten_events} events are forgotten"));
        self.notes.splice(..0, [amnesia, events, lacking, strangers].into_iter().flatten());
    }

    /// Says what the wire shows of groups, before failovers change their counts.
    pub(super) fn note_groups(&mut self) {
        self.notes.splice(..0, self.groups.iter().filter_map(GroupAudit::note).take(MOST_GROUP_NOTES));
    }
}

impl GroupAudit {
    fn note(&self) -> Option<String> {
        let Self { group, topic, fetched, refetched, delivered, .. } = self;
        let topic = self.cluster.as_ref().map_or(topic.clone(), |cluster| format!("{topic} in {cluster}"));
        let repeats = match (self.shares_client_id, refetched) {
            (true, _) => ". It shares a client.id with another group, so repeats are not counted".to_owned(),
            (false, 0) => String::new(),
            (false, _) => format!(", and {refetched} were served again, which may be no more than prefetch"),
        };
        (self.basis == Basis::Wire).then(|| {
            format!(
                "Group {group} is judged from the wire: it fetched {fetched} records of {topic}, committed past \
                     {delivered}{repeats}"
            )
        })
    }
}

/// One line of counts, one for each failover, one for each of the first few runs of findings, and one for each note.
impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} sent", self.sent)?;
        for name in &Self::COUNTS[1..] {
            let count = self.count(name);
            match *name {
                "acknowledged" | "lost" | "duplicated" | "reordered" => write!(f, ", {count} {name}")?,
                _ if count == 0 => {}
                "kept" if count == self.sent => {}
                "unconfirmed" => write!(f, ", {count} with acks=0")?,
                "read-aborted" => write!(f, ", {count} delivered though aborted")?,
                "unmirrored" => write!(f, ", {count} not yet mirrored")?,
                "mirrored-aborted" => write!(f, ", {count} mirrored though aborted")?,
                "torn" => write!(f, ", {count} transaction{} torn", if count == 1 { "" } else { "s" })?,
                "redelivered" if self.redelivered_inferred > 0 => {
                    write!(f, ", {count} {name} ({} inferred)", self.redelivered_inferred)?;
                }
                _ => write!(f, ", {count} {}", name.replace('-', " "))?,
            }
        }
        self.failovers.iter().try_for_each(|failover| write!(f, "\n  {failover}."))?;
        write_folded(f, &self.findings)?;
        if self.findings_left_out > 0 && !self.findings.is_empty() {
            write!(f, "\n  {} more are counted and not listed", self.findings_left_out)?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n  {note}."))
    }
}
