//! The topics that each cluster of a scenario has, as far as that is known without running.

use std::collections::BTreeMap;

use klamm_mirror::Config;
use klamm_wire::{TopicName, TopicPartition};

use crate::action::missing;
use crate::workload::Migration;
use crate::{Region, Topology};

/// With their partition counts, where the scenario gives them.
pub(super) type Topics = BTreeMap<TopicName, Option<i32>>;

pub(super) struct Inventory<'a> {
    mirror: Option<&'a Config>,
    /// By the names of the clusters. The copies that the mirror makes are not among them.
    own: BTreeMap<Option<Region>, Topics>,
}

impl<'a> Inventory<'a> {
    pub fn new(topology: &Topology, mirror: Option<&'a Config>) -> Self {
        Self { mirror, own: topology.cluster_names().into_iter().map(|name| (name, Topics::new())).collect() }
    }

    /// Returns the count that it had.
    pub fn insert(&mut self, cluster: Option<Region>, topic: &TopicName, partitions: Option<i32>) -> Option<i32> {
        self.own.entry(cluster).or_default().insert(topic.clone(), partitions).flatten()
    }

    /// A failover or a failback may make the successor of any topic.
    pub fn migrate(&mut self, topology: &Topology, (from, to): (Region, Region)) {
        let topics_there = self.of(Some(to)).into_keys().collect();
        let migration = Migration { from, to, layout: topology.layout, config: self.mirror, topics_there };
        for topic in self.of(Some(from)).keys() {
            self.own.entry(Some(to)).or_default().entry(migration.successor(topic)).or_default();
        }
    }

    /// Passes if one of these clusters has it. Only a copy or a mistake costs a look at every topic.
    pub fn check(&self, clusters: &[Option<Region>], partition: &TopicPartition) -> Result<(), String> {
        if let [cluster] = clusters
            && self.own[cluster].get(&partition.topic).is_some_and(|count| count.is_none_or(|it| partition.index < it))
        {
            return Ok(());
        }
        let (name, topics) =
            (&partition.topic, Topics::from_iter(clusters.iter().flat_map(|cluster| self.of(*cluster))));
        let elsewhere = self.own.keys().flatten().find(|other| self.of(Some(other)).contains_key(name));
        match (topics.get(name), clusters, elsewhere) {
            _ if self.mirror.is_some() && klamm_mirror::is_own_topic(name) => Ok(()),
            (Some(Some(count)), ..) if partition.index >= *count => {
                Err(format!("there is no partition {partition}; the last is {name}-{}", count - 1))
            }
            (None, [Some(own)], Some(other)) => {
                let flow =
                    self.mirror.iter().flat_map(|it| it.flows()).find(|it| it.target() == *own && it.copies(name));
                let copy = flow.map(|flow| format!(", and its copy in {own} is {}", flow.remote_name(name)));
                Err(format!(
                    "there is no topic {:?} in {own}; it is in {other}{}",
                    name.as_str(),
                    copy.unwrap_or_default()
                ))
            }
            _ => missing("topic", name, topics.keys().map(TopicName::as_str)),
        }
    }

    fn of(&self, cluster: Option<Region>) -> Topics {
        let mut topics = Topics::new();
        for flow in self.mirror.iter().flat_map(|config| config.flows()).filter(|flow| Some(flow.target()) == cluster) {
            let sources =
                self.own.iter().filter(|(name, _)| **name == Some(flow.source())).flat_map(|(_, topics)| topics);
            let copied = sources.filter(|(topic, _)| flow.copies(topic));
            topics.extend(copied.map(|(topic, count)| (flow.remote_name(topic).as_str().into(), *count)));
        }
        topics.extend(self.own[&cluster].clone());
        topics
    }
}
