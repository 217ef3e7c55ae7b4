//! The settings in force, as the controller has decided them.

use std::collections::BTreeMap;

use klamm_settings::{Described, NodeSettings, TopicSettings};

use super::Cluster;
use crate::action::missing;
use crate::topology::{RESERVED, node_name};

/// What the controller's events call the cluster's defaults.
const ALL_BROKERS: &str = "all brokers";

impl Cluster {
    /// What all brokers have in common, which leaves out what follows from each one's place in the cluster.
    pub fn describe_defaults(&self) -> Vec<Described> {
        let mut settings = self.shared_settings().describe();
        settings.retain(|setting| !is_identity(&setting.name));
        settings
    }

    /// Of `broker 1` or `controller 2`.
    pub fn describe_node(&self, name: &str) -> Result<Vec<Described>, String> {
        let id = self.whole.node_ids().find(|id| node_name(*id) == name && self.cluster_of_node(*id).is_some());
        let id = id.ok_or_else(|| format!("there is no node {name:?}"))?;
        let journal = &self.cluster_in(self.whole.region_of(id)).journal;
        let (cluster, own) = (journal.dynamic_settings(ALL_BROKERS), journal.dynamic_settings(name));
        Ok(self.node(id).settings.with_dynamic(&cluster, &own).describe())
    }

    /// As on a broker that has no dynamic settings of its own.
    pub fn describe_topic(&self, name: &str) -> Result<Vec<Described>, String> {
        let decisions = self.decisions();
        let topics = || decisions.metadata.iter().flat_map(|metadata| &metadata.topics);
        missing("topic", name, topics().map(|view| view.topic.as_str()))?;
        let own = topics().find(|view| view.topic.as_str() == name).expect("it is not missing");
        Ok(TopicSettings::describe(&self.shared_settings(), &own.configs))
    }

    fn shared_settings(&self) -> NodeSettings {
        let any_node = self.nodes.values().next().expect("a cluster has a node");
        any_node.settings.with_dynamic(&self.journal.dynamic_settings(ALL_BROKERS), &BTreeMap::new())
    }
}

fn is_identity(key: &str) -> bool {
    key == "process.roles" || RESERVED.contains(&key)
}
