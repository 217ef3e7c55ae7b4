//! A change to the ISR. The leader proposes it, the controller commits it, and only one is open at a time.

use klamm_wire::{BrokerEpoch, ErrorCode, LeaderEpoch, NodeId, PartitionEpoch};

/// What to ask of the controller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposal {
    pub leader_epoch: LeaderEpoch,
    /// The state that this change builds on.
    pub partition_epoch: PartitionEpoch,
    /// Broker epochs let the controller refuse a replica that has restarted since (KIP-903).
    pub isr: Vec<(NodeId, BrokerEpoch)>,
}

/// What came of asking.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Committed {
        partition_epoch: PartitionEpoch,
        isr: Vec<NodeId>,
    },
    Refused(ErrorCode),
    /// No answer came. The request may have taken effect, or may yet.
    Unknown,
}

#[derive(Clone, Debug)]
pub(crate) struct OpenProposal {
    pub(crate) proposal: Proposal,
    /// A replica that the controller may have added by now.
    pub(crate) joining: Option<NodeId>,
    /// It waits to be sent, or to be sent again.
    pub(crate) due: bool,
    /// Some attempt went unanswered, so a refusal of a later one settles nothing.
    pub(crate) in_doubt: bool,
}
