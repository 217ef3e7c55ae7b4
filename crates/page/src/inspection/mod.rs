//! Describes one thing in a scene, and offers the actions that fit it.
//!
//! It knows only the scene, so it answers for any moment of the film. An offer that is enabled is one that the cluster
//! would have taken up then. In a lab of two clusters, a thing is described within its own cluster's part.

mod clients;
mod cluster;
mod groups;
mod mirrors;
mod network;
mod nodes;
mod recipes;
mod regions;
mod sheet;
mod streams;
mod suggestions;
#[cfg(test)]
mod tests;
mod topics;

use crate::protocol::{Inspection, Scene, Subject, Table};
use sheet::Sheet;

pub fn inspect(whole: &Scene, subject: &Subject) -> Result<Inspection, String> {
    let mut sheet = match home_of(whole, subject) {
        Some((cluster, own)) => {
            let part = whole.part(cluster);
            describe(&part, whole, &own)?.lifted(whole, cluster, own != *subject, recipes::elsewhere(&part))
        }
        None => describe(whole, whole, subject)?,
    };
    match subject {
        Subject::Cluster => cluster::add_regions(&mut sheet, whole),
        Subject::Node(id) => sheet.relate(whole, Subject::Region, [&whole.nodes[id].region]),
        Subject::Client(id) => sheet.relate(whole, Subject::Region, [&whole.clients[id].region]),
        Subject::Topic(id) => mirrors::describe_topic(&mut sheet, whole, &whole.topics[id]),
        Subject::Partition(id) => mirrors::describe_partition(&mut sheet, whole, &whole.partitions[id]),
        _ => {}
    }
    Ok(sheet.finish())
}

/// In a lab of two clusters: the one that a subject is part of, and what it is there.
fn home_of<'a>(whole: &'a Scene, subject: &Subject) -> Option<(&'a str, Subject)> {
    let (cluster, own) = match subject {
        Subject::Cluster => (&regions::busiest(whole)?.cluster, Subject::Cluster),
        Subject::Node(id) => (&whole.nodes.get(id)?.cluster, subject.clone()),
        Subject::Client(id) => (&whole.clients.get(id)?.cluster, subject.clone()),
        Subject::Topic(id) => whole.topics.get(id).map(|it| (&it.cluster, Subject::Topic(it.name.clone())))?,
        Subject::Group(id) => whole.groups.get(id).map(|it| (&it.cluster, Subject::Group(it.name.clone())))?,
        Subject::Partition(id) => {
            whole.partitions.get(id).map(|it| (&it.cluster, Subject::Partition(it.name.clone())))?
        }
        Subject::Transaction(id) => {
            whole.transactions.get(id).map(|it| (&it.cluster, Subject::Transaction(it.name.clone())))?
        }
        _ => return None,
    };
    Some((cluster.as_deref()?, own))
}

/// `scene` is the part that has the subject, or else the whole.
fn describe(scene: &Scene, whole: &Scene, subject: &Subject) -> Result<Sheet, String> {
    Ok(match subject {
        Subject::Cluster => cluster::cluster(scene, whole),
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
        Subject::Region(id) => regions::region(scene, find(&scene.regions, "region", id)?),
        Subject::Wan(id) => regions::wan(scene, find(&scene.wans, "wide-area link", id)?),
        Subject::Mirror(id) => mirrors::mirror(scene, find(&scene.mirrors, "mirror", id)?),
        Subject::Failover(id) => regions::failover(scene, find(&scene.failovers, "failover", id)?),
    })
}

fn find<'a, T>(table: &'a Table<T>, kind: &str, id: &str) -> Result<&'a T, String> {
    table.get(id).map(|thing| &**thing).ok_or_else(|| absent(kind, id))
}

fn absent(kind: &str, id: &str) -> String {
    let shown: String = id.chars().take(100).collect();
    format!("at this moment there is no {kind} {shown:?}")
}
