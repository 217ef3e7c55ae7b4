//! Managing a cluster. Each kind of thing has a file with its calls and its descriptions.

mod acls;
mod brokers;
mod configs;
mod group_offsets;
mod groups;
mod partitions;
mod quotas;
mod topics;
mod transactions;
mod users;

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_events::Reporter;
use klamm_host::{Host, Task};
use klamm_settings::{AdminSettings, IsolationLevel};
use klamm_wire::TopicPartition;

pub use brokers::{BrokerDescription, ClusterDescription};
pub use configs::{ConfigChange, ConfigEntry, ConfigResource, ConfigSource};
pub use groups::{GroupDescription, GroupListing, MemberDescription};
pub use partitions::{Election, Reassignment};
pub use topics::{NewTopic, PartitionDescription, TopicDescription};
pub use transactions::{TransactionDescription, TransactionListing};

use crate::cluster::{Cluster, Limit, checked_partitions};
use crate::{Builder, Error, ListedOffset, OffsetSpec};

/// Creates, changes, deletes and describes things in a cluster.
///
/// Every call retries what may pass, for at most `default.api.timeout.ms`. Clones share one client, and calls may
/// overlap. A change can take a moment to reach the broker that answers the next call.
#[derive(Clone)]
pub struct Admin {
    cluster: Arc<Cluster>,
    limit: Limit,
    _refresher: Arc<Task>,
}

impl Admin {
    /// Starts on the settings of an admin client that runs on `host`.
    pub fn builder(host: &Host) -> Builder<Self> {
        Builder::new(host)
    }

    /// For Klamm's own crates, which have checked settings and a listener of their own.
    #[doc(hidden)]
    pub fn new(host: &Host, settings: AdminSettings, reporter: Reporter) -> Self {
        let (cluster, refresher) = Cluster::start(host, &settings, reporter, false);
        let time = settings.default_api_timeout;
        let limit = Limit { retries: settings.retries, ..Limit::new("default.api.timeout.ms", time) };
        Self { cluster, limit, _refresher: Arc::new(refresher) }
    }

    /// Looks an offset up in each partition. A search by time leaves out those that have no record late enough.
    pub async fn list_offsets(
        &self,
        partitions: impl IntoIterator<Item = TopicPartition>,
        spec: OffsetSpec,
    ) -> Result<BTreeMap<TopicPartition, ListedOffset>, Error> {
        let partitions = checked_partitions(partitions)?;
        self.cluster.list_offsets(&partitions, (spec, IsolationLevel::ReadUncommitted), self.limit).await
    }
}

impl std::fmt::Debug for Admin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Admin").finish_non_exhaustive()
    }
}
