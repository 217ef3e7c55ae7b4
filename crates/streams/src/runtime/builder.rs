//! From settings to a running instance.

use std::fmt;
use std::sync::Arc;

use klamm_client::Host;
use klamm_events::Reporter;
use klamm_settings::{Properties, StreamsSettings};

use super::{Shared, Streams, supervisor};
use crate::poison::Handler;
use crate::task::{Plan, Policy};
use crate::{Error, ErrorKind, Poison, Topology, Verdict};

const SOURCE: &str = "the settings of Streams";

/// Collects the settings of a [`Streams`] instance, under the names of Kafka Streams.
#[derive(Clone)]
#[must_use]
pub struct StreamsBuilder {
    host: Host,
    topology: Topology,
    properties: Properties,
    handler: Option<Handler>,
    reporter: Reporter,
}

impl StreamsBuilder {
    pub(super) fn new(host: &Host, topology: &Topology) -> Self {
        let (properties, reporter) = (Properties::new(SOURCE), klamm_client::tracing_reporter());
        Self { host: host.clone(), topology: topology.clone(), properties, handler: None, reporter }
    }

    /// Sets one setting, such as `application.id`. A later value replaces an earlier one.
    pub fn set(mut self, name: impl ToString, value: impl ToString) -> Self {
        self.properties.set(SOURCE, name, value);
        self
    }

    /// Sets each of these, in order.
    pub fn set_all(self, settings: impl IntoIterator<Item = (impl ToString, impl ToString)>) -> Self {
        settings.into_iter().fold(self, |builder, (name, value)| builder.set(name, value))
    }

    /// Sets everything in the `contents` of a Java properties file. Errors name `file` and the line.
    pub fn properties(mut self, file: &str, contents: &[u8]) -> Result<Self, Error> {
        self.properties.extend(&Properties::parse(file, contents).map_err(invalid)?);
        Ok(self)
    }

    /// Decides about poison records, in place of the three `.exception.handler` settings.
    pub fn on_poison(mut self, handler: impl Fn(&Poison<'_>) -> Verdict + Send + Sync + 'static) -> Self {
        self.handler = Some(Arc::new(handler));
        self
    }

    /// For Klamm's own crates, which listen for themselves.
    #[doc(hidden)]
    pub fn reporter(self, reporter: Reporter) -> Self {
        Self { reporter, ..self }
    }

    /// Checks the settings, and starts the instance in the background. [`Streams::wait_until_running`] tells of what
    /// is wrong with the cluster or the disk.
    pub fn start(self) -> Result<Streams, Error> {
        let (settings, warnings) = StreamsSettings::from_properties(&self.properties).map_err(invalid)?;
        settings.clients.credentials().iter().try_for_each(|it| it.load(&self.host)).map_err(invalid)?;
        let policy = Policy::of(&settings, self.handler);
        let plan = Plan::new(self.topology, &settings.application_id, policy, self.reporter.clone());
        let (shared, orders) = Shared::new(&self.host, settings, plan);
        warnings.iter().for_each(|warning| shared.warn(warning));
        self.reporter.register(&shared);
        Ok(Streams { _supervisor: self.host.spawn(supervisor::run(shared.clone(), orders)), shared })
    }
}

impl fmt::Debug for StreamsBuilder {
    // Values are left out, since some may be secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.properties.iter().map(|(name, _)| name)).finish()
    }
}

fn invalid(error: impl fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidSettings, error)
}
