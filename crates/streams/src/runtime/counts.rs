//! How many partitions each topic has or is to have, and the tasks that follow from that.

use std::collections::BTreeSet;

use klamm_client::TopicPartition;
use klamm_events::TaskId;

use crate::task::Plan;
use crate::topology::{Role, Subtopology, TopicId, TopicKind};
use crate::{Error, ErrorKind};

/// By topic id. A topic that is only written has 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Counts(pub Vec<i32>);

impl Counts {
    /// Completes the counts of the topics that are read from outside.
    pub fn with_internal_topics(mut self, plan: &Plan) -> Self {
        let (graph, parts) = (plan.graph(), &plan.topology.0.subtopologies);
        let mut free = BTreeSet::new();
        for (place, topic) in graph.topics.iter().enumerate() {
            match topic.kind {
                TopicKind::Repartition { partitions: Some(count) } => self.0[place] = count,
                TopicKind::Repartition { partitions: None } => drop(free.insert(TopicId(place))),
                TopicKind::External | TopicKind::Changelog => {}
            }
        }
        let groups = || parts.iter().flat_map(|part| &part.copartitioned);
        for group in groups() {
            let Some(given) = group.iter().find(|topic| !free.contains(topic)).map(|&it| self.of(it)) else { continue };
            group.iter().filter(|topic| free.remove(topic)).for_each(|topic| self.0[topic.0] = given);
        }
        // The rest are as wide as what writes them, and as what they are joined with. Counts only rise, so this ends.
        loop {
            let before = self.clone();
            for part in parts {
                let written = part.nodes.iter().filter_map(|node| match graph.nodes[node.0].role {
                    Role::Sink(topic, _) => Some(topic).filter(|topic| free.contains(topic)),
                    _ => None,
                });
                written.for_each(|topic| self.0[topic.0] = self.of(topic).max(self.width(part)));
            }
            for group in groups() {
                let widest = group.iter().map(|&topic| self.of(topic)).max().unwrap_or(0);
                group.iter().filter(|topic| free.contains(topic)).for_each(|topic| self.0[topic.0] = widest);
            }
            if self == before {
                break;
            }
        }
        for part in parts {
            part.stores.iter().for_each(|store| self.0[graph.stores[store.0].changelog.0] = self.width(part));
        }
        self
    }

    pub fn check_copartitioning(&self, plan: &Plan) -> Result<(), Error> {
        let mut groups = plan.topology.0.subtopologies.iter().flat_map(|part| &part.copartitioned);
        let Some(group) = groups.find(|group| group.iter().any(|&it| self.of(it) != self.of(group[0]))) else {
            return Ok(());
        };
        let listed: Vec<_> =
            group.iter().map(|&it| format!("{} has {} partitions", plan.name(it), self.of(it))).collect();
        let message = format!(
            "joined topics are not co-partitioned: {}, so equal keys would not meet; give them equal counts, or \
             repartition one side",
            listed.join(" and ")
        );
        Err(Error::new(ErrorKind::NotCopartitioned, message))
    }

    pub fn of(&self, topic: TopicId) -> i32 {
        self.0.get(topic.0).copied().unwrap_or(0)
    }

    /// How many tasks it has.
    pub fn width(&self, part: &Subtopology) -> i32 {
        part.sources.iter().map(|&(topic, _)| self.of(topic)).max().unwrap_or(0)
    }

    pub fn inputs(&self, plan: &Plan, task: TaskId) -> BTreeSet<TopicPartition> {
        let sources =
            plan.topology.0.subtopologies.get(task.subtopology as usize).into_iter().flat_map(|it| &it.sources);
        let wide_enough = sources.filter(|&&(topic, _)| task.partition < self.of(topic));
        wide_enough.map(|&(topic, _)| TopicPartition::new(plan.name(topic).clone(), task.partition)).collect()
    }
}
