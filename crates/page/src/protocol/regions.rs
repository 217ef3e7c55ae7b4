//! More than one datacenter. These tables are empty in a lab of one region.

use serde::Serialize;
use ts_rs::TS;

use super::{Badge, Life, RecordLink, Tone};

/// A datacenter, whose name is its id.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Region {
    pub id: String,
    /// Its place in the row.
    pub rank: u32,
    /// The cluster that it has to itself, which has its name. `None` where one cluster is stretched over all.
    pub cluster: Option<String>,
    /// Where both regions take writes: how the names of its own topics begin, such as `west.`.
    pub prefix: Option<String>,
    /// `active`, `standby`, `site` or `tie-breaker`.
    pub role: Badge,
    /// Down or paused when all of its nodes are.
    pub life: Life,
    /// `healthy`, `degraded`, `no controller`, `cut off`, `paused` or `down`.
    pub health: Badge,
    /// Whether `heal` would end a fault of one of its nodes.
    pub is_impaired: bool,
}

/// The wide-area link between two regions. What it shows is left out of the scene's links.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Wan {
    pub id: String,
    /// The region of lower rank.
    pub from: String,
    pub to: String,
    /// One way, in the slower direction, with what `slow` has added.
    pub latency_ms: f64,
    /// From `from` to `to`.
    pub is_cut_forth: bool,
    pub is_cut_back: bool,
    /// `30ms`, `30ms +200ms`, `100kB/s`, `cut` or `cut one way`. Its tone is plain without a fault.
    pub badge: Badge,
}

/// One flow, whose name is its id: `west->east`.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Mirror {
    pub id: String,
    /// Regions. Its machine stands in the target.
    pub source: String,
    pub target: String,
    /// As in messages and links. It is not among the clients.
    pub machine: String,
    pub life: Life,
    /// `starting`, `caught up`, `copying`, `behind`, `cut off`, `stalled`, `retrying`, `stuck`, `paused`, `stopped` or `killed`.
    pub state: Badge,
    /// The faults of its machine.
    pub badges: Vec<Badge>,
    /// With `read_committed`, it passes over aborted records and waits for open transactions.
    pub reads_committed: bool,
    /// In the mirror's own words.
    pub trouble: Option<String>,
    /// Over the pairs that are not internal.
    pub lag: i64,
    /// Those of a dead mirror stay where they were last seen, while the source's end moves on.
    pub pairs: Vec<MirrorPair>,
    pub checkpoints: Vec<Checkpoint>,
}

/// A partition and its copy. The offsets are the original's.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct MirrorPair {
    /// Partitions. The scene lacks the copy until the mirror has created it.
    pub original: String,
    pub copy: String,
    /// Such as heartbeats.
    pub is_internal: bool,
    /// The next that the mirror reads.
    pub position: i64,
    /// The target has acknowledged everything before it.
    pub copied: i64,
    /// Where copying would go on after a crash.
    pub saved: i64,
    /// Of what can be read, as the original's replicas have it. The mirror may not know yet.
    pub end: i64,
    /// From `copied` to `end`.
    pub lag: i64,
}

/// A group's commit on the source, translated for the target.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Checkpoint {
    /// Its name, which is the same in both clusters.
    pub group: String,
    /// The partition on the target, which `downstream` is an offset of.
    pub copy: String,
    pub upstream: i64,
    pub downstream: i64,
}

/// A move of the clients to the other cluster. Their ids count from 1.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Failover {
    pub id: String,
    /// Regions.
    pub from: String,
    pub to: String,
    pub is_back: bool,
    /// Such as `Failover to east`.
    pub title: String,
    pub at_ms: f64,
    /// The first that shows it.
    pub frame: u64,
    /// The gravest of its figures'.
    pub tone: Tone,
    /// The audit's. They change while the clients catch up.
    pub figures: Vec<Figure>,
    /// The first few that it left behind, or had read twice.
    pub records: Vec<RecordLink>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Figure {
    /// Such as `left behind`.
    pub name: String,
    /// Such as `12` or `1.4 s`.
    pub value: String,
    pub meaning: String,
    pub tone: Tone,
}
