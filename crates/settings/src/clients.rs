//! From properties to a client's settings, with the Java client's checks that span several of them.

use std::ops::{Deref, DerefMut};

use klamm_host::Address;

use crate::given::Given;
use crate::{
    Acks, AdminSettings, ClientSettings, ConsumerSettings, GroupProtocol, ProducerSettings, Properties, Scope,
    SettingsError, Warning, security,
};

/// Brokers remember this many batches of each producer.
const IDEMPOTENT_IN_FLIGHT: usize = 5;

macro_rules! clients {
    ($($name:ident in $scope:ident;)*) => {$(
        impl $name {
            /// The defaults.
            ///
            /// # Panics
            /// If there is no bootstrap server.
            pub fn new(bootstrap_servers: Vec<Address>) -> Self {
                assert!(!bootstrap_servers.is_empty(), "a client needs a bootstrap server");
                let properties = Properties::from_pairs("defaults", [("bootstrap.servers", "replaced:0")]);
                let (mut settings, _) = Self::from_properties(&properties).expect("the defaults are valid");
                settings.bootstrap_servers = bootstrap_servers;
                settings
            }

            pub fn from_properties(properties: &Properties) -> Result<(Self, Vec<Warning>), SettingsError> {
                let mut given = Given::check(Scope::$scope, properties)?;
                let credentials = security::of_client(&mut given)?;
                let value = |setting| given.value(setting);
                let settings = ClientSettings::read(value, credentials).and_then(|client| Self::read(value, client));
                let mut settings = settings.map_err(|unreadable| given.unreadable(unreadable))?;
                settings.reconcile(&given)?;
                Ok((settings, given.into_warnings()))
            }
        }

        impl Deref for $name {
            type Target = ClientSettings;

            fn deref(&self) -> &ClientSettings {
                &self.client
            }
        }

        impl DerefMut for $name {
            fn deref_mut(&mut self) -> &mut ClientSettings {
                &mut self.client
            }
        }
    )*};
}

clients! {
    ProducerSettings in Producer;
    ConsumerSettings in Consumer;
    AdminSettings in Admin;
}

impl ProducerSettings {
    fn reconcile(&mut self, given: &Given<'_>) -> Result<(), SettingsError> {
        for (key, rules_out, needed) in
            [("retries", self.retries == 0, "above 0"), ("acks", self.acks != Acks::All, "all")]
        {
            if rules_out && self.enable_idempotence {
                if given.has("enable.idempotence") {
                    return Err(given.error(key, format!("must be {needed} when enable.idempotence is true")));
                }
                self.enable_idempotence = false;
            }
        }
        if self.transactional_id.is_some() && !self.enable_idempotence {
            return Err(given.error("transactional.id", "needs idempotence, and so acks=all and retries above 0"));
        }
        if self.enable_idempotence && self.max_in_flight_requests_per_connection > IDEMPOTENT_IN_FLIGHT {
            let reason = format!("must be at most {IDEMPOTENT_IN_FLIGHT} unless enable.idempotence is false");
            return Err(given.error("max.in.flight.requests.per.connection", reason));
        }
        let one_attempt = self.linger + self.request_timeout;
        if self.delivery_timeout < one_attempt && given.has("delivery.timeout.ms") {
            let reason = format!("must be at least linger.ms + request.timeout.ms ({})", one_attempt.as_millis());
            return Err(given.error("delivery.timeout.ms", reason));
        }
        self.delivery_timeout = self.delivery_timeout.max(one_attempt);
        Ok(())
    }
}

impl ConsumerSettings {
    fn reconcile(&mut self, given: &Given<'_>) -> Result<(), SettingsError> {
        let (foreign, protocol): (&[_], _) = match self.group_protocol {
            GroupProtocol::Classic => (&["group.remote.assignor"], "classic"),
            GroupProtocol::Consumer => {
                (&["partition.assignment.strategy", "session.timeout.ms", "heartbeat.interval.ms"], "consumer")
            }
        };
        if let Some(key) = foreign.iter().find(|key| given.has(key)) {
            return Err(given.error(key, format!("cannot be set when group.protocol is {protocol}")));
        }
        if self.group_id.is_none() {
            if self.enable_auto_commit && given.has("enable.auto.commit") {
                return Err(given.error("enable.auto.commit", "cannot be true without a group.id"));
            }
            self.enable_auto_commit = false;
        } else if self.heartbeat_interval >= self.session_timeout {
            let blamed =
                if given.has("heartbeat.interval.ms") { "heartbeat.interval.ms" } else { "session.timeout.ms" };
            return Err(given.error(blamed, "heartbeat.interval.ms must be less than session.timeout.ms"));
        }
        Ok(())
    }
}

impl AdminSettings {
    fn reconcile(&mut self, given: &Given<'_>) -> Result<(), SettingsError> {
        if self.default_api_timeout < self.request_timeout && given.has("default.api.timeout.ms") {
            return Err(given.error("default.api.timeout.ms", "must be at least request.timeout.ms"));
        }
        self.default_api_timeout = self.default_api_timeout.max(self.request_timeout);
        Ok(())
    }
}
