//! The `mm2.properties` of a lab of two clusters.

use klamm_mirror::Config;

use super::{BROKER_PORT, Layout, MIRROR_PORT, Region, Topology, address};
use crate::action::FlowName;
use crate::settings::SettingFault;

/// The mirror's name and password in `active-active`.
pub(crate) const MIRROR_USER: &str = "mirror";
pub(super) const MIRROR_PASSWORD: &str = "mirror-secret";
pub(super) const PLAIN_LOGIN: &str = "org.apache.kafka.common.security.plain.PlainLoginModule required";

/// So that a story takes seconds, and holds only its own records.
const BRISK: [(&str, &str); 7] = [
    ("refresh.topics.interval.seconds", "1"),
    ("refresh.groups.interval.seconds", "1"),
    ("emit.checkpoints.interval.seconds", "1"),
    ("sync.group.offsets.interval.seconds", "1"),
    ("sync.topic.configs.interval.seconds", "5"),
    ("offset.flush.interval.ms", "1000"),
    ("emit.heartbeats.enabled", "false"),
];
const REPLICATED: [&str; 5] = ["", "checkpoints.topic.", "heartbeats.topic.", "offset-syncs.topic.", "offset.storage."];

impl Topology {
    /// All that the mirror is told, under MirrorMaker 2's names. Nothing in a lab of one cluster.
    pub fn mirror_settings(&self) -> Vec<(String, String)> {
        let &[west, east] = self.regions() else { return Vec::new() };
        let mut pairs = vec![("clusters".to_owned(), format!("{west},{east}"))];
        let mut set = |key: &str, value: &str| pairs.push((key.to_owned(), value.to_owned()));
        let is_mutual = self.layout == Layout::ActiveActive;
        for (own, other) in [(west, east), (east, west)] {
            set(
                &format!("{own}.bootstrap.servers"),
                &self.servers(own, if is_mutual { MIRROR_PORT } else { BROKER_PORT }),
            );
            set(&format!("{own}->{other}.enabled"), &(is_mutual || own == west).to_string());
            if is_mutual {
                let login = format!("{PLAIN_LOGIN} username=\"{MIRROR_USER}\" password=\"{MIRROR_PASSWORD}\";");
                set(&format!("{own}->{other}.topics"), &format!(r"{own}\..*"));
                set(&format!("{own}.security.protocol"), "SASL_PLAINTEXT");
                set(&format!("{own}.sasl.mechanism"), "PLAIN");
                set(&format!("{own}.sasl.jaas.config"), &login);
            }
        }
        if is_mutual {
            set("replication.policy.class", "org.apache.kafka.connect.mirror.IdentityReplicationPolicy");
        }
        BRISK.iter().for_each(|(key, value)| set(key, value));
        REPLICATED.iter().for_each(|topic| set(&format!("{topic}replication.factor"), &self.replicas().to_string()));
        // A key for all flows would otherwise give way to the lab's key for one.
        let is_overridden = |key: &str| {
            let general = key.split_once("->").and_then(|(_, rest)| rest.split_once('.')).map(|(_, general)| general);
            self.mirror.iter().any(|(given, _)| given == key || Some(&**given) == general && given != "enabled")
        };
        pairs.retain(|(key, _)| !is_overridden(key));
        pairs.extend(self.mirror.iter().cloned());
        pairs
    }

    /// `None` in a lab of one cluster. As with every setting of a lab, an unknown key is an error.
    pub(crate) fn mirror_config(&self) -> Result<Option<Config>, SettingFault> {
        if !self.layout.has_two_clusters() {
            return Ok(None);
        }
        let fault = |key: &String, message| Err(SettingFault { key: Some(key.clone()), message });
        let is_reserved = |key: &str| key == "clusters" || key.ends_with("bootstrap.servers");
        if let Some((key, _)) = self.mirror.iter().find(|(key, _)| is_reserved(key)) {
            return fault(key, format!("the lab sets {key} itself, from the shape of the lab; remove it"));
        }
        let config = Config::from_pairs(&self.mirror_settings())
            .map_err(|error| SettingFault { key: error.key, message: error.message })?;
        for (key, _) in &self.mirror {
            let unknown = format!("{key}: unknown, and ignored");
            if let Some((_, advice)) = config.warnings().iter().find_map(|warning| warning.split_once(&unknown)) {
                let advice = if advice.is_empty() { "; docs/mirror.md lists them all" } else { advice };
                return fault(key, format!("unknown mirror setting {key:?}{advice}"));
            }
        }
        Ok(Some(config))
    }

    /// As `bootstrap.servers` lists the brokers of the cluster in a region.
    fn servers(&self, region: Region, port: u16) -> String {
        Vec::from_iter(self.of_cluster(Some(region)).broker_ids().map(|id| address(id, port).to_string())).join(",")
    }
}

impl FlowName {
    /// Fails unless the flow is among those of a lab's mirror.
    pub(crate) fn check(&self, config: Option<&Config>) -> Result<(), String> {
        let config =
            config.ok_or("this lab has no mirror; the topologies active-passive and active-active have one")?;
        let names = Vec::from_iter(config.flows().iter().map(|flow| flow.name()));
        match &names[..] {
            _ if names.contains(&&*self.to_string()) => Ok(()),
            [] => Err(format!("there is no mirror {self}, since no flow is enabled")),
            _ => Err(format!("there is no mirror {self}; the flows that are enabled are {}", names.join(" and "))),
        }
    }
}
