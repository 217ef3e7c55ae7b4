//! The shape of a lab, and runs of a test over many seeds.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Lab;
use crate::action::{Action, Condition, DEFAULT_TIMEOUT};
use crate::scenario::panic_message;
use crate::{Cluster, LabError, Topology};

/// Describes a cluster, from which any number of [`Lab`]s can be started.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LabBuilder {
    topology: Option<String>,
    brokers: Option<u32>,
    controllers: Option<u32>,
    racks: Option<Vec<String>>,
    settings: Vec<(String, String)>,
    record_id: Option<String>,
}

impl LabBuilder {
    /// Begins from a named shape, which the other methods refine: `standard`, `single`, `combined` or `racks`; two
    /// clusters with a mirror, `active-passive` or `active-active`; or one over several regions, `stretched` or
    /// `two-sites`.
    pub fn topology(mut self, name: impl ToString) -> Self {
        self.topology = Some(name.to_string());
        self
    }

    /// In each cluster, and from 1 to 50 in all. Topics default to 3 replicas and `min.insync.replicas=2`, or fewer with fewer brokers.
    pub fn brokers(mut self, count: u32) -> Self {
        self.brokers = Some(count);
        self
    }

    /// From 1 to 9 in each cluster, on machines of their own unless the topology combines them.
    pub fn controllers(mut self, count: u32) -> Self {
        self.controllers = Some(count);
        self
    }

    /// Names of racks, which are dealt out to the brokers in turn.
    pub fn racks(mut self, names: impl IntoIterator<Item = impl ToString>) -> Self {
        self.racks = Some(names.into_iter().map(|name| name.to_string()).collect());
        self
    }

    /// Sets one of Kafka's settings on every node. A later value replaces an earlier one.
    pub fn set(mut self, name: impl ToString, value: impl ToString) -> Self {
        self.settings.push((name.to_string(), value.to_string()));
        self
    }

    /// Tells the audit what makes two records one, so that it sees an app's own resends: `key`, `value`,
    /// `header:NAME`, or `field:a.b` of a JSON value.
    pub fn record_id(mut self, place: impl ToString) -> Self {
        self.record_id = Some(place.to_string());
        self
    }

    /// Boots the cluster, and returns once it serves.
    ///
    /// # Panics
    /// On a setting or a shape that is not valid, and inside a tokio runtime: use `#[test]`, not `#[tokio::test]`.
    #[track_caller]
    pub fn start(&self, seed: u64) -> Lab {
        // Tokio's channels would stop for ever to yield to a runtime that never gets the thread back.
        assert!(
            tokio::runtime::Handle::try_current().is_err(),
            "a lab runs its own executor, and cannot start inside tokio's; use #[test], not #[tokio::test]"
        );
        match self.boot(seed) {
            Ok(cluster) => Lab::new(cluster),
            Err(error) => panic!("the lab cannot start: {error}"),
        }
    }

    /// Runs `test` on a new lab for each seed, in order.
    ///
    /// # Panics
    /// At the first seed for which `test` does, naming it; and if there are no seeds.
    #[track_caller]
    pub fn for_seeds(&self, seeds: impl IntoIterator<Item = u64>, mut test: impl FnMut(&mut Lab)) {
        let mut seeds = seeds.into_iter().peekable();
        assert!(seeds.peek().is_some(), "there are no seeds to run; give a range such as 0..20");
        for seed in seeds {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| test(&mut self.start(seed)))) {
                panic!("seed {seed} failed, and `for_seeds([{seed}], …)` runs it alone: {}", panic_message(&*panic));
            }
        }
    }

    fn boot(&self, seed: u64) -> Result<Cluster, LabError> {
        let named = self.topology.as_deref().map(Topology::named).transpose().map_err(LabError::Invalid)?;
        let named = named.unwrap_or_default();
        let topology = Topology {
            brokers: self.brokers.unwrap_or(named.brokers),
            controllers: self.controllers.unwrap_or(named.controllers),
            racks: self.racks.as_ref().unwrap_or(&named.racks).clone(),
            settings: self.settings.clone(),
            ..named
        };
        let mut cluster = Cluster::start(topology, seed)?;
        if let Some(place) = &self.record_id {
            cluster.identify_records_by(place.parse().map_err(LabError::Invalid)?);
        }
        cluster.perform(&Action::WaitUntil { condition: Condition::Settled, timeout: DEFAULT_TIMEOUT })?;
        Ok(cluster)
    }
}
