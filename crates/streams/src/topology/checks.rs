//! The mistakes that only show in a whole graph.

use klamm_wire::topics::validate_name;

use super::{Graph, NodeSpec, Role, StoreId, TopicId, TopicKind};

pub(super) fn mistakes(graph: &Graph) -> Vec<String> {
    let mut mistakes = Vec::new();
    check_nodes(graph, &mut mistakes);
    check_topics(graph, &mut mistakes);
    check_stores(graph, &mut mistakes);
    check_sources(graph, &mut mistakes);
    mistakes
}

fn check_nodes(graph: &Graph, mistakes: &mut Vec<String>) {
    for (place, node) in graph.nodes.iter().enumerate() {
        if let Err(reason) = validate_name(&node.name) {
            mistakes.push(format!("node {:?}: a node is named as a topic is: {reason}", node.name));
        }
        if graph.nodes[..place].iter().any(|other| other.name == node.name) {
            mistakes.push(format!("node {}: another node has this name", node.name));
        }
    }
}

fn check_topics(graph: &Graph, mistakes: &mut Vec<String>) {
    for (place, topic) in graph.topics.iter().enumerate().filter(|(_, topic)| topic.kind != TopicKind::Changelog) {
        let user = topic_user(graph, TopicId(place));
        if let Err(reason) = validate_name(&topic.name) {
            mistakes.push(format!("{user}: {:?} cannot name a topic: {reason}", topic.name));
        }
        let is_repartition = |kind| matches!(kind, TopicKind::Repartition { .. });
        let mut earlier = graph.topics[..place].iter().filter(|other| is_repartition(other.kind));
        if is_repartition(topic.kind) && earlier.any(|other| other.name == topic.name) {
            mistakes.push(format!("{user}: another repartition topic is named {}", topic.name));
        }
    }
}

fn check_stores(graph: &Graph, mistakes: &mut Vec<String>) {
    for (place, store) in graph.stores.iter().enumerate() {
        let node = graph.nodes.iter().find(|node| node.stores.contains(&StoreId(place)));
        let user = node.map_or_else(|| format!("store {}", store.name), |node| format!("node {}", node.name));
        if let Err(reason) = validate_name(&store.name) {
            mistakes.push(format!("{user}: {:?} cannot name a store: {reason}", store.name));
        }
        if graph.stores[..place].iter().any(|other| other.name == store.name) {
            mistakes.push(format!("{user}: another store is named {}", store.name));
        }
        if node.is_none() && store.global.is_none() {
            mistakes.push(format!("{user}: no processor is connected to it; list it in `process`"));
        }
    }
}

fn check_sources(graph: &Graph, mistakes: &mut Vec<String>) {
    let copies = graph.stores.iter().filter(|store| store.global.is_some());
    let mut readers: Vec<_> = copies.map(|it| (it.changelog, format!("global table {}", it.name))).collect();
    for node in &graph.nodes {
        if let Role::Source(topics, _) = &node.role {
            readers.extend(topics.iter().map(|&topic| (topic, format!("node {}", node.name))));
        }
    }
    for (place, (topic, reader)) in readers.iter().enumerate() {
        if let Some((_, other)) = readers[..place].iter().find(|(read, _)| read == topic) {
            let topic = &graph.topics[topic.0].name;
            mistakes.push(format!("{reader}: {other} reads {topic} already; use that one twice"));
        }
    }
    if readers.is_empty() {
        mistakes.push("it reads no topic".to_owned());
    }
}

/// Names the first node or global table that reads or writes a topic.
fn topic_user(graph: &Graph, topic: TopicId) -> String {
    let uses = |node: &&NodeSpec| match &node.role {
        Role::Source(topics, _) => topics.contains(&topic),
        Role::Sink(written, _) => *written == topic,
        Role::Processor(_) => false,
    };
    let node = graph.nodes.iter().find(uses).map(|node| format!("node {}", node.name));
    let copy = || graph.stores.iter().find(|it| it.changelog == topic).map(|it| format!("global table {}", it.name));
    node.or_else(copy).unwrap_or_default()
}
