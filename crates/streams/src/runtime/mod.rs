//! Running a topology on a cluster.
//!
//! | Part | Its job |
//! |---|---|
//! | `supervisor` | Starts the others, and stops them all when one fails |
//! | `worker` | One thread: a member of the group, which processes and commits its tasks |
//! | `keeper` | Holds the stores that no thread has. It restores them, follows standbys, and lends a task to a thread |
//! | `globals` | Keeps the global stores |
//! | `dealer` | The group's leader: it sees to the `topics`, and asks the `assignor` |

mod assignor;
mod builder;
mod counts;
mod dealer;
mod globals;
mod instance;
mod keeper;
mod probe;
mod protocol;
mod queries;
mod slot;
mod supervisor;
mod topics;
mod trouble;
mod worker;

use std::sync::Arc;

use klamm_client::{Address, Host};
use klamm_events::InstanceState;

pub use builder::StreamsBuilder;
use instance::Shared;
pub use queries::{Answer, Queries, StoredRow};

use crate::{Datum, Error, ErrorKind, Serde, Topology};

/// What a serde needs done before it can read a record.
type Wanted = Box<dyn FnOnce(&Host) -> crate::serdes::Errand + Send>;

/// One running instance of an application. Instances with the same `application.id` share its tasks.
///
/// Dropping it is like a crash, so [`close`](Self::close) it.
pub struct Streams {
    shared: Arc<Shared>,
    _supervisor: klamm_host::Task,
}

/// What an instance has done since it started. Work that was given up and done again counts twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metrics {
    /// Input records, those of repartition topics included.
    pub processed: u64,
    /// Records left out as too late, or for a null key or value.
    pub dropped: u64,
    /// Those of them that were too late.
    pub late: u64,
    /// Poison records that a handler let pass.
    pub poisoned: u64,
    /// Records for the dead-letter topic.
    pub dead_letters: u64,
    /// Keys found in another partition than the partitioner would put them in.
    pub misplaced: u64,
    /// Changelog records that active tasks had to wait for.
    pub restored: u64,
    /// Commits that succeeded.
    pub commits: u64,
    /// How often uncommitted work was given up.
    pub aborted_commits: u64,
}

/// One of an application's instances, as of the last rebalance.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instance {
    /// Its `application.server`.
    pub server: Option<Address>,
    /// The tasks that it runs, such as `0_3`.
    pub active: Vec<String>,
    /// The tasks whose stores it keeps a copy of.
    pub standby: Vec<String>,
}

impl Streams {
    /// Starts on the settings of an instance that runs `topology` on `host`.
    pub fn builder(host: &Host, topology: &Topology) -> StreamsBuilder {
        StreamsBuilder::new(host, topology)
    }

    /// Waits until every thread has its tasks, and their stores are restored.
    pub async fn wait_until_running(&self) -> Result<(), Error> {
        let outcome = self.shared.standing.wait_for(|standing| match standing.state {
            InstanceState::Running => Some(Ok(())),
            InstanceState::Stopped => Some(Err(Error::new(ErrorKind::InvalidUse, "the instance is closed"))),
            InstanceState::Failed(_) => standing.failure.clone().map(Err),
            _ => None,
        });
        outcome.await
    }

    /// Waits until the instance has stopped for a failure, which may be never.
    pub async fn failure(&self) -> Error {
        self.shared.standing.wait_for(|standing| standing.failure.clone().filter(|_| standing.has_ended())).await
    }

    /// Commits, leaves the group and closes the stores. It waits at most 30 seconds for the cluster. An error is the
    /// instance's failure, or that of its last commit.
    pub async fn close(&self) -> Result<(), Error> {
        self.shared.stop(None);
        let ended = self.shared.standing.wait_for(|standing| standing.has_ended().then(|| standing.failure.clone()));
        ended.await.map_or(Ok(()), Err)
    }

    /// What the instance has done so far.
    pub fn metrics(&self) -> Metrics {
        *self.shared.metrics.lock()
    }

    /// Opens a store for queries, with the serdes that the topology gave it. For windows, `key` is that of the plain key.
    pub fn store<K: Datum, V: Datum>(
        &self,
        name: &str,
        key: Serde<K>,
        value: Serde<V>,
    ) -> Result<Queries<K, V>, Error> {
        Queries::new(&self.shared, name, key, value)
    }

    /// All instances of the application, this one included. There are none before the first rebalance.
    pub fn instances(&self) -> Vec<Instance> {
        let names = |tasks: &[protocol::Id]| tasks.iter().map(|id| id.task().to_string()).collect();
        let describe = |it: &protocol::Resident| Instance {
            server: it.server.clone(),
            active: names(&it.active),
            standby: names(&it.standby),
        };
        self.shared.directory.lock().instances.iter().map(describe).collect()
    }
}

impl std::fmt::Debug for Streams {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Streams").field("instance", &self.shared.name).finish_non_exhaustive()
    }
}
