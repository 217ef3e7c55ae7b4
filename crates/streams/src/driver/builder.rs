//! The driver's settings, which are those of an instance.

use std::sync::Arc;

use klamm_events::Reporter;
use klamm_settings::{Properties, StreamsSettings};

use super::TestDriver;
use crate::poison::Handler;
use crate::task::{Plan, Policy};
use crate::{Error, ErrorKind, Poison, Topology, Verdict};

const SOURCE: &str = "TestDriver";

/// Collects the settings of a [`TestDriver`]. None is required.
#[must_use]
pub struct TestDriverBuilder {
    topology: Topology,
    properties: Properties,
    handler: Option<Handler>,
}

impl TestDriverBuilder {
    pub(super) fn new(topology: &Topology) -> Self {
        // The servers are required, and never called.
        let properties = Properties::from_pairs(SOURCE, [("application.id", "test"), ("bootstrap.servers", "test:1")]);
        Self { topology: topology.clone(), properties, handler: None }
    }

    /// Sets one of an instance's settings. Those that matter here are `application.id`, the exception handlers,
    /// `errors.dead.letter.queue.topic.name`, `max.request.size`, and whether `statestore.cache.max.bytes` is 0.
    pub fn set(mut self, name: impl ToString, value: impl ToString) -> Self {
        self.properties.set(SOURCE, name, value);
        self
    }

    /// Decides about each poison record, in place of the handlers in the settings.
    pub fn on_poison(self, handler: impl Fn(&Poison<'_>) -> Verdict + Send + Sync + 'static) -> Self {
        Self { handler: Some(Arc::new(handler)), ..self }
    }

    /// Checks the settings, and starts the processors.
    pub fn start(self) -> Result<TestDriver, Error> {
        let (settings, warnings) = StreamsSettings::from_properties(&self.properties)
            .map_err(|error| Error::new(ErrorKind::InvalidSettings, error))?;
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let policy = Policy { idle_ms: None, ..Policy::of(&settings, self.handler) };
        TestDriver::start(Plan::new(self.topology, &settings.application_id, policy, Reporter::default()))
    }
}

impl std::fmt::Debug for TestDriverBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TestDriverBuilder").finish_non_exhaustive()
    }
}
