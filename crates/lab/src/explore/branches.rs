//! Counts the rare branches that runs reach, by the typed events that the nodes and clients report on the way.

use klamm_events::{
    ClientEvent, CompactionReason, ControllerEvent, DeactivationReason, DeletionReason, Departure, ElectionKind,
    Ending, Event, FencingReason, GroupEvent, LogEvent, MirrorEvent, NodeEvent, PartitionCause, ReplicaEvent,
    ResetReason, RollReason, TransactionEvent,
};
use klamm_wire::ErrorCode;
use klamm_wire::batch::Outcome;
use serde::Serialize;

use crate::Audit;

/// The two verdicts of the sequential model that let a seed pass.
pub(super) const MODEL_AGREED: &str = "model/agreed";
pub(super) const MODEL_COULD_NOT_TELL: &str = "model/could-not-tell";
/// What the audit finds between two clusters: `regions/` and the name of one of its counts.
const CROSSINGS: [&str; 5] =
    ["regions/left-behind", "regions/read-twice", "regions/torn", "regions/mirrored-twice", "regions/mirrored-aborted"];

macro_rules! branches {
    ($($name:literal: $kind:ident($event:pat) $(if $guard:expr)?,)*) => {
        const OF_EVENTS: &[&str] = &[$($name,)*];

        /// The first that fits.
        fn branch_of(event: &Event) -> Option<&'static str> {
            match event {
                $(Event::$kind($event) $(if $guard)? => Some($name),)*
                _ => None,
            }
        }
    };
}

branches! {
    "election/clean": Controller(ControllerEvent::LeaderElected { election: ElectionKind::Clean, .. }),
    "election/preferred": Controller(ControllerEvent::LeaderElected { election: ElectionKind::Preferred, .. }),
    "election/eligible-replica": Controller(ControllerEvent::LeaderElected { election: ElectionKind::Eligible, .. }),
    "election/last-known-leader":
        Controller(ControllerEvent::LeaderElected { election: ElectionKind::LastKnownLeader, .. }),
    "election/best-log": Controller(ControllerEvent::LeaderElected { election: ElectionKind::BestLog, .. }),
    "election/unclean": Controller(ControllerEvent::LeaderElected { election: ElectionKind::Unclean, .. }),
    "election/none-possible": Controller(ControllerEvent::PartitionOffline { .. }),

    "isr/lagging-follower": Replica(ReplicaEvent::IsrShrinkProposed { .. }),
    "isr/below-minimum": Replica(ReplicaEvent::UnderMinIsr { .. }),
    "isr/unclean-shutdown": Controller(ControllerEvent::IsrChanged { cause: PartitionCause::UncleanShutdown(_), .. }),
    "isr/stale-leader-refused":
        Replica(ReplicaEvent::IsrChangeRefused { code, .. }) if *code == ErrorCode::FencedLeaderEpoch.code(),
    "isr/stale-version-refused":
        Replica(ReplicaEvent::IsrChangeRefused { code, .. }) if *code == ErrorCode::InvalidUpdateVersion.code(),
    "isr/ineligible-refused":
        Replica(ReplicaEvent::IsrChangeRefused { code, .. }) if *code == ErrorCode::IneligibleReplica.code(),

    "replica/committed-truncated":
        Replica(ReplicaEvent::Truncated { from, high_watermark, .. }) if from < high_watermark,
    "replica/truncated": Replica(ReplicaEvent::Truncated { .. }),
    "replica/behind-log-start": Replica(ReplicaEvent::Restarted { .. }),
    "replica/behind-compaction": Replica(ReplicaEvent::LeftBehind { .. }),
    "replica/reassigned": Controller(ControllerEvent::ReassignmentEnded { cancelled: false, .. }),
    "replica/removed": Node(NodeEvent::PartitionRemoved { .. }),

    "log/rolled-by-size": Log(LogEvent::SegmentRolled { reason: RollReason::Size, .. }),
    "log/rolled-by-age": Log(LogEvent::SegmentRolled { reason: RollReason::Age, .. }),
    "log/retention-by-size": Log(LogEvent::RecordsDeleted { reason: DeletionReason::Size, .. }),
    "log/retention-by-age": Log(LogEvent::RecordsDeleted { reason: DeletionReason::Age, .. }),
    "log/start-moved": Log(LogEvent::RecordsDeleted { reason: DeletionReason::Requested, .. }),
    "log/compacted-to-catch-up": Log(LogEvent::Compacted { reason: CompactionReason::CatchingUp, .. }),
    "log/compacted": Log(LogEvent::Compacted { records_removed: 1.., .. }),
    "log/torn-batch-cut": Log(LogEvent::TornTailCut { .. }),

    "producer/retry-recognised": Replica(ReplicaEvent::RetryRecognised { .. }),
    "producer/old-epoch-refused":
        Replica(ReplicaEvent::BatchRefused { code, .. }) if *code == ErrorCode::InvalidProducerEpoch.code(),
    "producer/out-of-order-refused":
        Replica(ReplicaEvent::BatchRefused { code, .. }) if *code == ErrorCode::OutOfOrderSequenceNumber.code(),
    "producer/outcome-unknown": Client(ClientEvent::SendFailed { outcome_unknown: true, .. }),
    "producer/sequence-restarted": Client(ClientEvent::SequenceRestarted { .. }),

    "transaction/committed": Transaction(TransactionEvent::TransactionDecided { reason: Ending::Committed, .. }),
    "transaction/aborted": Transaction(TransactionEvent::TransactionDecided { reason: Ending::Aborted, .. }),
    "transaction/fenced": Transaction(TransactionEvent::TransactionDecided { reason: Ending::Fenced, .. }),
    "transaction/timed-out": Transaction(TransactionEvent::TransactionDecided { reason: Ending::TimedOut, .. }),
    "transaction/zombie-refused": Transaction(TransactionEvent::ZombieRefused { .. }),
    "transaction/commit-resumed": Transaction(TransactionEvent::TransactionResumed { outcome: Outcome::Commit, .. }),
    "transaction/abort-resumed": Transaction(TransactionEvent::TransactionResumed { outcome: Outcome::Abort, .. }),
    "transaction/marker-delayed": Transaction(TransactionEvent::MarkerDelayed { .. }),

    "group/coordinator-reloaded": Group(GroupEvent::CoordinatorLoaded { records: 1.., .. }),
    "group/member-expired": Group(GroupEvent::MemberRemoved { reason: Departure::SessionExpired { .. }, .. }),
    "group/member-too-slow": Group(GroupEvent::MemberRemoved {
        reason: Departure::DidNotRejoin | Departure::DidNotSync | Departure::DidNotRevoke,
        ..
    }),
    "group/static-member-replaced": Group(GroupEvent::MemberReplaced { .. }),
    "group/protocol-converted": Group(GroupEvent::GroupConverted { .. }),
    "group/commit-refused": Group(GroupEvent::CommitRefused { .. }),
    "group/partitions-lost": Client(ClientEvent::PartitionsLost { .. }),
    "group/offset-out-of-range": Client(ClientEvent::OffsetReset { reason: ResetReason::OutOfRange { .. }, .. }),
    "group/truncation-noticed": Client(ClientEvent::OffsetReset { reason: ResetReason::Truncated { .. }, .. }),

    "quorum/leader-deposed":
        Controller(ControllerEvent::ControllerDeactivated { reason: DeactivationReason::NewElection, .. }),
    "quorum/leader-cut-off":
        Controller(ControllerEvent::ControllerDeactivated { reason: DeactivationReason::QuorumSilent, .. }),
    "quorum/snapshot-written": Controller(ControllerEvent::MetadataSnapshotWritten { .. }),
    "quorum/snapshot-installed": Controller(ControllerEvent::MetadataSnapshotInstalled { .. }),
    "quorum/torn-entry-cut": Controller(ControllerEvent::MetadataTailCut { .. }),
    "quorum/empty-voter-rejoined": Controller(ControllerEvent::VoterCaughtUp { .. }),

    "node/session-expired": Controller(ControllerEvent::BrokerFenced { reason: FencingReason::SessionExpired, .. }),
    "node/shut-down": Controller(ControllerEvent::BrokerFenced { reason: FencingReason::ShutDown, .. }),
    "node/hand-over-failed": Node(NodeEvent::HandOverFailed),
    "node/exited": Node(NodeEvent::Failed { .. }),

    "mirror/resumed": Mirror(MirrorEvent::CopyResumed { .. }),
    "mirror/source-truncated": Mirror(MirrorEvent::SourceTruncated { .. }),
    "mirror/source-overtaken": Mirror(MirrorEvent::SourceOvertaken { .. }),
    "mirror/target-truncated": Mirror(MirrorEvent::TargetTruncated { .. }),
    "mirror/group-synced": Mirror(MirrorEvent::GroupSynced { .. }),
}

fn names() -> impl Iterator<Item = &'static str> {
    OF_EVENTS.iter().copied().chain(CROSSINGS).chain([MODEL_AGREED, MODEL_COULD_NOT_TELL])
}

/// How often each of the listed branches was reached, in one run or in many.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branches(Vec<Reach>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Reach {
    /// The runs that got there at all.
    pub seeds: u64,
    pub times: u64,
}

impl Default for Branches {
    fn default() -> Self {
        Self(vec![Reach::default(); names().count()])
    }
}

impl Branches {
    pub(super) fn of_run<'a>(events: impl Iterator<Item = &'a Event>) -> Self {
        let mut branches = Self::default();
        events.filter_map(branch_of).for_each(|branch| branches.reach(branch));
        branches
    }

    pub(super) fn count_crossings(&mut self, audit: &Audit) {
        for branch in CROSSINGS {
            (0..audit.count(branch.trim_start_matches("regions/"))).for_each(|_| self.reach(branch));
        }
    }

    /// Counts a branch of one run.
    pub(super) fn reach(&mut self, branch: &str) {
        let place = names().position(|name| name == branch).expect("the branch is listed");
        self.0[place] = Reach { seeds: 1, times: self.0[place].times + 1 };
    }

    pub fn add(&mut self, other: &Self) {
        for (sum, more) in self.0.iter_mut().zip(&other.0) {
            *sum = Reach { seeds: sum.seeds + more.seeds, times: sum.times + more.times };
        }
    }

    /// Every listed branch, reached or not. A name is `AREA/BRANCH`, and those of one area are neighbours.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, Reach)> {
        names().zip(self.0.iter().copied())
    }
}
