//! Settings that are changed while the cluster runs, for one broker or for all of them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::security::{LISTENER_PREFIX, without_prefixes};
use crate::topic::check_value;
use crate::typed::Unreadable;
use crate::{Effect, InvalidConfig, NodeSettings, Scope, Setting, TopicSettings};

/// Kafka stores a change to these, and to those of TLS. Storing one here would look like a new password or certificate, and change nothing.
const LOGINS: [&str; 3] = ["sasl.enabled.mechanisms", "sasl.jaas.config", "sasl.mechanism.inter.broker.protocol"];

impl NodeSettings {
    /// The node's properties, under the cluster's dynamic defaults, under the node's own dynamic settings. Values that
    /// [`validate_dynamic`](Self::validate_dynamic) would refuse are passed over.
    pub fn with_dynamic(&self, cluster: &BTreeMap<String, String>, own: &BTreeMap<String, String>) -> Self {
        self.read_under(cluster, own).unwrap_or_else(|_| self.clone())
    }

    /// Whether these may be all the dynamic settings of one broker, or else the cluster's defaults.
    /// As in Kafka, a key that names no setting is taken to be a plug-in's, and passes.
    pub fn validate_dynamic(&self, configs: &BTreeMap<String, String>, one_broker: bool) -> Result<(), InvalidConfig> {
        let forbid = |reason: &str, is_forbidden: &dyn Fn(&str) -> bool| {
            let keys: Vec<&str> = configs.keys().map(String::as_str).filter(|key| is_forbidden(key)).collect();
            if keys.is_empty() { Ok(()) } else { Err(InvalidConfig(format!("{reason}: [{}]", keys.join(", ")))) }
        };
        forbid("Cannot update these configs dynamically", &|key| Scope::Node.find(key).is_some_and(|s| !s.dynamic))?;
        forbid(
            "These security configs can be dynamically updated only per-listener using the listener prefix",
            &|key| ["ssl.keystore.", "ssl.truststore.", "ssl.key."].iter().any(|prefix| key.starts_with(prefix)),
        )?;
        for (key, value) in configs {
            let Some(setting) = Scope::Node.find(without_prefixes(key)) else { continue };
            let value = check_value(setting, value)?;
            if let Effect::Refused(reason) = setting.effect
                && value != setting.default.unwrap_or_default()
            {
                return Err(InvalidConfig(format!("{key} cannot be honoured: {reason}")));
            }
            if key == "log.retention.ms" && value == "0" {
                return Err(InvalidConfig("log.retention.ms must be unlimited (-1) or, greater than 0".to_owned()));
            }
        }
        if !one_broker {
            forbid(
                "Cannot update these configs at default cluster level, broker id must be specified",
                &is_per_broker,
            )?;
        }
        forbid("Klamm reads these configs only from a node's file, when it starts", &|key| {
            let name = without_prefixes(key);
            LOGINS.contains(&name) || name.starts_with("ssl.") && Scope::Node.find(name).is_some()
        })?;
        let new = self.read_under(&BTreeMap::new(), configs).map_err(|Unreadable { name, reason }| {
            InvalidConfig(format!("Invalid value for configuration {name}: {reason}"))
        })?;
        let consumer = new.group_consumer_min_assignment_interval..=new.group_consumer_max_assignment_interval;
        let streams = new.group_streams_min_assignment_interval..=new.group_streams_max_assignment_interval;
        forbid("These must lie between their minimum and maximum settings", &|key| match key {
            "group.consumer.assignment.interval.ms" => !consumer.contains(&new.group_consumer_assignment_interval),
            "group.streams.assignment.interval.ms" => !streams.contains(&new.group_streams_assignment_interval),
            _ => false,
        })
    }

    fn read_under(
        &self,
        cluster: &BTreeMap<String, String>,
        own: &BTreeMap<String, String>,
    ) -> Result<Self, Unreadable> {
        let layers = self.layers.with_dynamic(usable(cluster), usable(own));
        let value = |setting: &'static Setting| layers.value(setting.name).map(Cow::Borrowed);
        let (log_dir, listeners, voters) = (self.log_dir.clone(), self.listeners.clone(), self.voters.clone());
        let topic_defaults = TopicSettings::over(&layers, &BTreeMap::new());
        Self::read(value, log_dir, listeners, voters, self.security.clone(), topic_defaults, layers.clone())
    }
}

fn usable(configs: &BTreeMap<String, String>) -> BTreeMap<&'static str, String> {
    let checked = |(key, value): (&String, &String)| {
        let setting = Scope::Node.find(key).filter(|setting| setting.dynamic)?;
        Some((setting.name, setting.check(value).ok()?))
    };
    configs.iter().filter_map(checked).collect()
}

pub(crate) fn without_listener(key: &str) -> &str {
    key.strip_prefix(LISTENER_PREFIX).and_then(|rest| rest.split_once('.')).map_or(key, |(_, name)| name)
}

fn is_per_broker(key: &str) -> bool {
    match without_listener(key) {
        "max.connections" | "max.connection.creation.rate" | "num.network.threads" => false,
        "principal.builder.class" | "cordoned.log.dirs" => true,
        _ => [LISTENER_PREFIX, "ssl.", "sasl."].iter().any(|prefix| key.starts_with(prefix)),
    }
}
