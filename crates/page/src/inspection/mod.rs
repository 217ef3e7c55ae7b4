//! Describes one thing in a scene, and offers the actions that fit it.
//!
//! It knows only the scene, so it answers for any moment of the film. An offer that is enabled is one that the cluster
//! would have taken up then.

mod clients;
mod cluster;
mod groups;
mod network;
mod nodes;
mod recipes;
mod sheet;
mod streams;
mod suggestions;
#[cfg(test)]
mod tests;
mod topics;

use crate::protocol::{Inspection, Scene, Subject, Table};

pub fn inspect(scene: &Scene, subject: &Subject) -> Result<Inspection, String> {
    let sheet = match subject {
        Subject::Cluster => cluster::cluster(scene),
        Subject::Node(id) => nodes::node(scene, find(&scene.nodes, "node", id)?),
        Subject::Rack(rack) => nodes::rack(scene, rack).ok_or_else(|| absent("rack", rack))?,
        Subject::Client(id) => {
            let client = scene.clients.get(id).ok_or_else(|| absent("client", id.trim_start_matches("client ")))?;
            clients::client(scene, client)
        }
        Subject::Link(id) => network::link(scene, find(&scene.links, "fault on the link", id)?),
        Subject::Topic(id) => topics::topic(scene, find(&scene.topics, "topic", id)?),
        Subject::Partition(id) => topics::partition(scene, find(&scene.partitions, "partition", id)?),
        Subject::Group(id) => groups::group(scene, find(&scene.groups, "group", id)?),
        Subject::Transaction(id) => groups::transaction(scene, find(&scene.transactions, "transactional id", id)?),
    };
    Ok(sheet.finish())
}

fn find<'a, T>(table: &'a Table<T>, kind: &str, id: &str) -> Result<&'a T, String> {
    table.get(id).map(|thing| &**thing).ok_or_else(|| absent(kind, id))
}

fn absent(kind: &str, id: &str) -> String {
    let shown: String = id.chars().take(100).collect();
    format!("at this moment there is no {kind} {shown:?}")
}
