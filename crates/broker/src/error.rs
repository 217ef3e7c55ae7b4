//! Why a node cannot start or go on.

use std::path::PathBuf;
use std::time::Duration;

use klamm_host::{Address, Latest};
use klamm_log::LogError;
use klamm_wire::{ClusterId, NodeId};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NodeError {
    #[error("{0}")]
    Tls(String),
    #[error("cannot listen on {address} for {name}: {cause}; change `listeners`")]
    Listen { name: String, address: Address, cause: String },
    #[error("the data folder {0:?} is in use by another process; stop that one, or change `log.dirs`")]
    FolderInUse(PathBuf),
    #[error("the data folder {path:?} belongs to node {owner}, and this is node {me}; change `node.id` or `log.dirs`")]
    FolderOfOtherNode { path: PathBuf, owner: NodeId, me: NodeId },
    #[error(
        "the data folder {path:?} belongs to cluster {ours}, and the controllers to another cluster, {theirs}; \
         change `controller.quorum.voters` or `log.dirs`"
    )]
    FolderOfOtherCluster { path: PathBuf, ours: ClusterId, theirs: ClusterId },
    #[error("the data folder {path:?} holds Apache Kafka's data ({sign}); give Klamm an empty one in `log.dirs`")]
    FolderOfKafka { path: PathBuf, sign: String },
    #[error("cannot use the data folder {path:?}: {cause}")]
    Folder { path: PathBuf, cause: String },
    #[error("storage failed: {0}")]
    Storage(String),
    #[error("could not register with a controller within {after:?} (initial.broker.registration.timeout.ms): {cause}")]
    NotRegistered { after: Duration, cause: String },
    #[error(
        "broker {0} was unregistered, or another process has registered as it; give each node a `node.id` of its own"
    )]
    Replaced(NodeId),
    #[error("{0}")]
    Controller(String),
}

impl From<LogError> for NodeError {
    fn from(error: LogError) -> Self {
        Self::Storage(error.to_string())
    }
}

/// The first error that a node cannot go on from.
#[derive(Debug, Default)]
pub(crate) struct Failure(Latest<Option<NodeError>>);

impl Failure {
    pub fn set(&self, error: impl Into<NodeError>) {
        self.0.update(|first| _ = first.get_or_insert_with(|| error.into()));
    }

    pub fn get(&self) -> Option<NodeError> {
        self.0.get()
    }

    pub async fn wait(&self) -> NodeError {
        self.0.wait_for(Clone::clone).await
    }
}
