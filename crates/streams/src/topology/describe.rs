//! A topology for people to read.

use std::fmt::Write;
use std::sync::Arc;

use klamm_client::TopicName;
use klamm_events::{StreamNodeView, SubtopologyView};

use super::{NodeId, Role, TopicId, Topology};

impl Topology {
    /// The sub-topologies with their nodes, topics and stores, as text. Internal topics start with `<application.id>`.
    pub fn describe(&self) -> String {
        const APPLICATION: &str = "<application.id>";
        let (graph, mut text) = (&self.0.graph, String::new());
        let topic = |topic: &TopicId| graph.topics[topic.0].full_name(APPLICATION);
        for (number, (view, part)) in self.view(APPLICATION).iter().zip(&self.0.subtopologies).enumerate() {
            let _ = writeln!(text, "sub-topology {number}");
            for node in &view.nodes {
                let facts = [
                    ("after", node.parents.join(", ")),
                    ("reads", node.reads.iter().map(|it| it.as_str()).collect::<Vec<_>>().join(", ")),
                    ("writes", node.writes.as_ref().map(|it| it.to_string()).unwrap_or_default()),
                    ("uses", node.stores.join(", ")),
                ];
                let facts = facts.iter().filter(|(_, names)| !names.is_empty());
                let facts: Vec<_> = facts.map(|(verb, names)| format!("{verb} {names}")).collect();
                let _ = writeln!(text, "  {}: {}", node.name, facts.join("; "));
            }
            for group in part.copartitioned.iter().filter(|group| group.len() > 1) {
                let _ = writeln!(text, "  co-partitioned: {}", group.iter().map(topic).collect::<Vec<_>>().join(", "));
            }
        }
        for store in graph.stores.iter().filter(|store| store.global.is_some()) {
            let _ = writeln!(text, "global table {}: reads {}", store.name, topic(&store.changelog));
        }
        text
    }

    pub(crate) fn view(&self, application: &str) -> Arc<[SubtopologyView]> {
        let graph = &self.0.graph;
        let topic = |topic: &TopicId| TopicName::from(graph.topics[topic.0].full_name(application).as_str());
        let node = |id: &NodeId| {
            let node = &graph.nodes[id.0];
            StreamNodeView {
                name: node.name.clone(),
                parents: node.parents.iter().map(|parent| graph.nodes[parent.0].name.clone()).collect(),
                reads: if let Role::Source(topics, _) = &node.role {
                    topics.iter().map(topic).collect()
                } else {
                    vec![]
                },
                writes: if let Role::Sink(written, _) = &node.role { Some(topic(written)) } else { None },
                stores: node.stores.iter().map(|store| graph.stores[store.0].name.clone()).collect(),
            }
        };
        let parts = self.0.subtopologies.iter();
        parts.map(|part| SubtopologyView { nodes: part.nodes.iter().map(node).collect() }).collect()
    }
}
