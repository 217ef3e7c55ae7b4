//! Cutting a graph into sub-topologies, which meet only through topics.

use std::collections::BTreeSet;

use super::{Graph, NodeId, RegisterId, Role, Subtopology, TopicId};

pub(super) fn subtopologies(graph: &Graph) -> Vec<Subtopology> {
    let edges = (graph.nodes.iter().enumerate())
        .map(|(place, node)| node.parents.iter().copied().chain([NodeId(place)]).collect());
    let sharers = (graph.stores.iter().enumerate()).filter(|(_, store)| store.global.is_none()).map(|(store, _)| {
        let uses = |place: &usize| graph.nodes[*place].stores.iter().any(|used| used.0 == store);
        (0..graph.nodes.len()).filter(uses).map(NodeId).collect()
    });
    let joined = graph.joins.iter().map(|nodes| nodes.iter().copied().collect());
    united(edges.chain(sharers).chain(joined)).into_iter().map(|nodes| subtopology(graph, &nodes)).collect()
}

fn subtopology(graph: &Graph, nodes: &BTreeSet<NodeId>) -> Subtopology {
    let sources = nodes.iter().flat_map(|&node| topics_read(graph, node).iter().map(move |&topic| (topic, node)));
    let stores = nodes.iter().flat_map(|node| graph.nodes[node.0].stores.iter().copied());
    let stores: BTreeSet<_> = stores.filter(|store| graph.stores[store.0].global.is_none()).collect();
    let registers = (0..graph.registers.len()).filter(|&place| nodes.contains(&graph.registers[place].node));
    let joins = graph.joins.iter().filter(|join| join.iter().any(|node| nodes.contains(node)));
    let groups = united(joins.map(|join| topics_upstream(graph, join)));
    Subtopology {
        nodes: nodes.iter().copied().collect(),
        sources: sources.collect(),
        stores: stores.into_iter().collect(),
        registers: registers.map(RegisterId).collect(),
        copartitioned: groups.into_iter().map(Vec::from_iter).collect(),
    }
}

fn topics_read(graph: &Graph, node: NodeId) -> &[TopicId] {
    if let Role::Source(topics, _) = &graph.nodes[node.0].role { topics } else { &[] }
}

fn topics_upstream(graph: &Graph, from: &[NodeId]) -> BTreeSet<TopicId> {
    let (mut seen, mut open) = (BTreeSet::new(), from.to_vec());
    while let Some(node) = open.pop() {
        if seen.insert(node) {
            open.extend(&graph.nodes[node.0].parents);
        }
    }
    seen.into_iter().flat_map(|node| topics_read(graph, node)).copied().collect()
}

/// Merges the sets that overlap, and orders them by their least members.
fn united<T: Ord>(sets: impl Iterator<Item = BTreeSet<T>>) -> Vec<BTreeSet<T>> {
    let mut groups: Vec<BTreeSet<T>> = Vec::new();
    for mut set in sets.filter(|set| !set.is_empty()) {
        let overlapping: Vec<_> = groups.extract_if(.., |group| !group.is_disjoint(&set)).collect();
        set.extend(overlapping.into_iter().flatten());
        groups.push(set);
    }
    groups.sort();
    groups
}
