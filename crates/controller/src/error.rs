//! Why a controller cannot go on, and why a broker got no answer from one.

use std::path::PathBuf;
use std::time::Duration;

use klamm_events::Listed;
use klamm_wire::stored::StoredError;
use klamm_wire::{ClusterId, NodeId};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ControllerError {
    #[error("could not use the metadata log {file:?}: {cause}")]
    Disk { file: PathBuf, cause: String },
    #[error("{file:?}, at byte {position}: {cause}{}", advice(cause))]
    Unreadable { file: PathBuf, position: u64, cause: StoredError },
    #[error("this controller's folder belongs to cluster {ours}, but most of the controllers belong to {theirs}")]
    OtherCluster { ours: ClusterId, theirs: ClusterId },
    #[error(
        "the cluster was formed by controllers {}, and the settings list others: the quorum's members cannot change",
        Listed(.formed_by)
    )]
    OtherVoters { formed_by: Vec<NodeId> },
    #[error("none of the listed controllers is this one, node {0}: list every controller")]
    NotListed(NodeId),
    #[error("the controller quorum failed: {0}")]
    Quorum(String),
}

fn advice(cause: &StoredError) -> &'static str {
    if cause.is_newer() { "" } else { "; if the other controllers are sound, remove the file and they will refill it" }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("no active controller answered within {after:.1?}: {cause}")]
    NoAnswer { after: Duration, cause: String, may_have_taken_effect: bool },
    #[error("the controllers belong to another cluster, {0}")]
    OtherCluster(ClusterId),
    #[error("this broker and the controller do not understand each other: {0}")]
    Malformed(String),
}

impl LinkError {
    /// Whether the request may have been committed, or may yet be.
    pub fn may_have_taken_effect(&self) -> bool {
        matches!(self, Self::NoAnswer { may_have_taken_effect: true, .. } | Self::Malformed(_))
    }

    pub(crate) fn malformed(cause: impl ToString) -> Self {
        Self::Malformed(cause.to_string())
    }
}
