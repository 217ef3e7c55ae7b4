//! From settings under Kafka's names to a client.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use klamm_events::{Event, Observer, Reporter, Severity};
use klamm_host::Host;
use klamm_settings::{
    AdminSettings, ClientSettings, ConsumerSettings, ProducerSettings, Properties, SettingsError, Warning,
};

use crate::{Admin, Consumer, Error, ErrorKind, Producer};

/// What errors and warnings call settings that were given in code.
const SOURCE: &str = "client settings";

/// Collects the settings of a [`Producer`], a [`Consumer`] or an [`Admin`]. Only `bootstrap.servers` is required.
///
/// A setting that is unknown or has no effect is logged as a warning through `tracing`. One that would weaken safety
/// or security if it were ignored fails the build.
#[must_use]
pub struct Builder<Client> {
    host: Host,
    properties: Properties,
    client: PhantomData<fn() -> Client>,
}

impl<Client> Builder<Client> {
    pub(crate) fn new(host: &Host) -> Self {
        Self { host: host.clone(), properties: Properties::new(SOURCE), client: PhantomData }
    }

    /// Sets one setting, such as `linger.ms`. A later value replaces an earlier one.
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

    fn finish<Settings: Deref<Target = ClientSettings>>(
        self,
        read: impl FnOnce(&Properties) -> Result<(Settings, Vec<Warning>), SettingsError>,
        start: impl FnOnce(&Host, Settings, Reporter) -> Client,
    ) -> Result<Client, Error> {
        let (settings, warnings) = read(&self.properties).map_err(invalid)?;
        settings.credentials.load(&self.host).map_err(invalid)?;
        for warning in warnings {
            tracing::warn!("{warning}");
        }
        Ok(start(&self.host, settings, tracing_reporter()))
    }
}

impl Builder<Producer> {
    /// Checks the settings. The producer connects in the background.
    pub fn build(self) -> Result<Producer, Error> {
        self.finish(ProducerSettings::from_properties, Producer::new)
    }
}

impl Builder<Consumer> {
    /// Checks the settings. The consumer connects in the background.
    pub fn build(self) -> Result<Consumer, Error> {
        self.finish(ConsumerSettings::from_properties, Consumer::new)
    }
}

impl Builder<Admin> {
    /// Checks the settings. The client connects in the background.
    pub fn build(self) -> Result<Admin, Error> {
        self.finish(AdminSettings::from_properties, Admin::new)
    }
}

impl<Client> fmt::Debug for Builder<Client> {
    // Values are left out, since some may be secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.properties.iter().map(|(name, _)| name)).finish()
    }
}

fn invalid(error: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidSettings, error.to_string())
}

/// Passes events on to `tracing`.
pub fn tracing_reporter() -> Reporter {
    Reporter::new(Arc::new(Log))
}

struct Log;

impl Observer for Log {
    fn event(&self, event: Event) {
        match event.severity() {
            Severity::Detail => tracing::debug!("{event}"),
            Severity::Notice => tracing::info!("{event}"),
            Severity::Warning => tracing::warn!("{event}"),
            Severity::Error => tracing::error!("{event}"),
        }
    }
}
