//! The audit, as a test reads it.

use std::fmt;

use crate::{Audit, Requirement, Verdict};

/// The fate of every record at one moment. `Display` gives the counts, and the story of each bad fate.
#[derive(Clone)]
pub struct AuditReport(Audit);

impl AuditReport {
    pub(super) fn new(audit: Audit) -> Self {
        Self(audit)
    }

    /// Asserts promises, as `klamm audit --require` does: a list such as `no-loss,no-duplicates,in-order,no-skips`.
    ///
    /// # Panics
    /// If one is broken, with the records' stories; and if there is too little evidence to say, as when nothing was
    /// sent or a partition has no leader.
    #[track_caller]
    pub fn require(&self, promises: &str) {
        let requirements: Vec<Requirement> = match promises.split(',').map(|word| word.trim().parse()).collect() {
            Ok(requirements) => requirements,
            Err(error) => panic!("{error}"),
        };
        match self.0.meets(&requirements) {
            Verdict::Met => {}
            Verdict::Broken(text) | Verdict::Unknown(text) => panic!("{text}\n{self}"),
        }
    }

    /// The records for which a producer was given an offset.
    pub fn acknowledged(&self) -> u64 {
        self.0.acknowledged
    }

    /// Acknowledged, and gone from the leader's log for no reason of retention, deletion or compaction.
    pub fn lost(&self) -> u64 {
        self.0.lost
    }

    /// Acknowledged, in a partition that has no running leader to look at.
    pub fn pending(&self) -> u64 {
        self.0.pending
    }

    /// Stored more than once. An app's own resends count only with a [record id](crate::LabBuilder::record_id).
    pub fn duplicated(&self) -> u64 {
        self.0.duplicated
    }

    /// Stored behind a record that was sent later.
    pub fn reordered(&self) -> u64 {
        self.0.reordered
    }

    /// Written in a transaction that was aborted.
    pub fn aborted(&self) -> u64 {
        self.0.aborted
    }

    /// Passed over by a group. See [`App::processed`](crate::App::processed).
    pub fn skipped(&self) -> u64 {
        self.0.skipped
    }

    /// The times that a group was given a record again. See [`App::processed`](crate::App::processed).
    pub fn redelivered(&self) -> u64 {
        self.0.redelivered
    }

    /// Copied to the other cluster.
    pub fn mirrored(&self) -> u64 {
        self.0.mirrored
    }

    /// Not copied to the other cluster yet, though a mirror is to copy them.
    pub fn unmirrored(&self) -> u64 {
        self.0.unmirrored
    }

    /// Copied more than once, as after a crash of the mirror.
    pub fn mirrored_twice(&self) -> u64 {
        self.0.mirrored_twice
    }

    /// Copied, though their transaction was aborted.
    pub fn mirrored_aborted(&self) -> u64 {
        self.0.mirrored_aborted
    }

    /// The committed transactions of which the other cluster has only a part.
    pub fn torn(&self) -> u64 {
        self.0.torn
    }

    /// Acknowledged by the cluster that a `fail over` or `fail back` left, and not on the other when it ended.
    pub fn left_behind(&self) -> u64 {
        self.0.left_behind
    }

    /// Processed by a group before it failed over, and again after.
    pub fn read_twice(&self) -> u64 {
        self.0.read_twice
    }
}

impl fmt::Display for AuditReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The same as `Display`, so that a failed `assert!` tells the stories.
impl fmt::Debug for AuditReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
