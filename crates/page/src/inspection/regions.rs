//! Regions, the links between them, and failovers.

use super::network::offer_healing;
use super::nodes::offer_process;
use super::recipes::{active_controller, can_administer, nodes, running};
use super::sheet::{Sheet, listed};
use crate::protocol::{Failover, Life, Region, Scene, SettingScope, Subject, Tone, Wan};

pub fn region(scene: &Scene, region: &Region) -> Sheet {
    let about = match region.cluster {
        Some(_) => {
            "A datacenter with a cluster of its own. It shares no controller, topic or offset with the other; only a \
             mirror joins them."
        }
        None => {
            "One of the datacenters that the cluster is stretched over. A write with acks=all waits for the replicas in \
             the others."
        }
    };
    let id = &region.id;
    let mut sheet = Sheet::new(format!("region {id}"), about, [region.health.clone(), region.role.clone()]);
    let mut members = nodes(scene);
    members.retain(|node| node.region == *id);
    let clients = Vec::from_iter(scene.clients.values().filter(|client| client.region == *id));
    let mirrors = scene.mirrors.values().filter(|mirror| mirror.source == *id || mirror.target == *id);
    let wans = Vec::from_iter(scene.wans.values().filter(|wan| wan.from == *id || wan.to == *id));
    sheet.fact("Brokers", running(members.iter().copied().filter(|node| node.broker.is_some())), "");
    let controllers = Vec::from_iter(members.iter().copied().filter(|node| node.controller.is_some()));
    sheet.fact("Controllers", running(controllers.iter().copied()), "");
    let addresses = Vec::from_iter(members.iter().filter_map(|node| node.broker.as_ref()?.address.as_deref()));
    if !addresses.is_empty() {
        sheet.fact("bootstrap.servers", addresses.join(","), "Where a real Kafka client reaches its brokers.");
    }
    sheet.fact("Clients", listed(clients.iter().map(|client| &client.name)), "");
    if let Some(prefix) = &region.prefix {
        sheet.fact("Owns", format!("{prefix}*"), "The topics that are written here, and mirrored to the other region.");
    }
    let topics =
        scene.topics.values().filter(|it| !it.is_internal && it.cluster.is_some() && it.cluster == region.cluster);
    sheet.relate(scene, Subject::Topic, topics.map(|topic| &topic.id));
    sheet.relate(scene, Subject::Mirror, mirrors.map(|mirror| &mirror.id));
    sheet.relate(scene, Subject::Wan, wans.iter().map(|wan| &wan.id));
    sheet.relate(scene, Subject::Node, members.iter().map(|node| &node.id));
    sheet.settings(region.cluster.clone().map_or(SettingScope::Cluster, SettingScope::Region));

    offer_failover(&mut sheet, scene);
    offer_process(&mut sheet, &format!("region {id}"), &members);
    sheet.section("Controllers");
    let meaning = match region.cluster {
        Some(_) => "Its brokers serve on, and the other region does not notice.",
        None => "The quorum goes on if the other regions have a majority.",
    };
    let killing = sheet.offer(Tone::Bad, "Kill its controllers", meaning, format!("kill all controllers in {id}"));
    killing.needs(controllers.iter().any(|node| node.life != Life::Down), "None runs here.");
    if controllers.iter().any(|node| node.life == Life::Down) {
        let action = format!("start all controllers in {id}");
        sheet.offer(Tone::Good, "Start its controllers", "New processes on the same disks.", action);
    }
    sheet.section("Network");
    offer_healing(&mut sheet, scene);
    let isolation =
        sheet.offer(Tone::Bad, "Isolate", "Nothing passes in or out of it.", format!("isolate region {id}"));
    isolation.needs(!wans.iter().all(|wan| is_cut(wan)), "It is isolated.");
    sheet.section("Cut it off from");
    for wan in wans {
        let other = if wan.from == *id { &wan.to } else { &wan.from };
        let action = format!("cut region {id} region {other}");
        let offer =
            sheet.offer(Tone::Plain, &format!("region {other}"), "Stalls all that crosses between them.", action);
        offer.needs(!is_cut(wan), "It is cut.");
    }
    sheet
}

fn is_cut(wan: &Wan) -> bool {
    wan.is_cut_forth && wan.is_cut_back
}

pub fn wan(scene: &Scene, wan: &Wan) -> Sheet {
    let about = "The wide-area network between two regions. All that their machines send each other crosses it.";
    let mut sheet = Sheet::new(&wan.id, about, [wan.badge.clone()]);
    sheet.fact("Latency", format!("{} ms", wan.latency_ms), "Each way. A request and its reply take twice that.");
    sheet.relate(scene, Subject::Region, [&wan.from, &wan.to]);
    sheet.relate(scene, Subject::Mirror, scene.mirrors.keys());
    let ends = format!("region {} region {}", wan.from, wan.to);
    sheet.section("Network");
    offer_healing(&mut sheet, scene);
    let cut = sheet.offer(Tone::Bad, "Cut", "Stalls all that crosses, in both directions.", format!("cut {ends}"));
    cut.needs(!is_cut(wan), "It is cut.");
    sheet.offer(Tone::Warning, "Slow", "All that crosses takes 200 ms longer.", format!("slow {ends} 200ms"));
    sheet
}

pub fn failover(scene: &Scene, failover: &Failover) -> Sheet {
    let about = "The clients' processes were ended, and started against the other cluster. Each group went on from its \
                 translated offsets. What the mirror had not copied stayed behind.";
    let mut sheet = Sheet::new(&failover.title, about, []);
    sheet.fact("From", &failover.from, "");
    sheet.fact("Began", format!("at {:.3} s", failover.at_ms / 1000.0), "");
    for figure in &failover.figures {
        let (first, rest) = figure.name.split_at(1);
        sheet.fact(first.to_uppercase() + rest, &figure.value, &figure.meaning);
    }
    sheet.relate(scene, Subject::Region, [&failover.from, &failover.to]);
    sheet.relate(scene, Subject::Mirror, scene.mirrors.keys());
    sheet.records(failover.records.clone());
    offer_failover(&mut sheet, scene);
    sheet
}

/// A move of the clients that can be asked for now.
pub struct Way<'a> {
    pub label: String,
    pub meaning: &'static str,
    pub action: String,
    pub from: &'a str,
    /// Whether the cluster that they go to can take them.
    pub is_open: bool,
}

/// None in a lab of one cluster.
pub fn ways(scene: &Scene) -> Vec<Way<'_>> {
    let [first, second] = scene.clusters()[..] else { return Vec::new() };
    let is_open = |to: &str| can_administer(&scene.part(to));
    let last = scene.failovers.values().max_by_key(|failover| (failover.id.len(), &failover.id));
    if let Some(Failover { from: home, to, .. }) = last.map(|last| &**last).filter(|last| !last.is_back) {
        let meaning =
            "Brings the clients home. What they wrote meanwhile stays where it is, unless a mirror copies it.";
        let (label, action) = (format!("Fail back to {home}"), "fail back".to_owned());
        return vec![Way { label, meaning, action, from: to, is_open: is_open(home) }];
    }
    let is_mutual = scene.regions[first].prefix.is_some();
    let way = |(from, to)| Way {
        label: format!("Fail over to {to}"),
        meaning: "Moves the clients there, with translated offsets. What is not copied yet stays behind.",
        action: format!("fail over to {to}"),
        from,
        is_open: is_open(to),
    };
    [(first, second), (second, first)].into_iter().take(1 + usize::from(is_mutual)).map(way).collect()
}

pub fn offer_failover(sheet: &mut Sheet, scene: &Scene) {
    sheet.section("Failover");
    for Way { label, meaning, action, is_open, .. } in ways(scene) {
        let offer = sheet.offer(Tone::Warning, &label, meaning, action);
        offer.needs(is_open, "That cluster has no active controller, or no broker that serves.");
    }
}

/// The region whose loss shows most: the active cluster's, or else the active controller's.
pub fn busiest(scene: &Scene) -> Option<&Region> {
    let mut regions = Vec::from_iter(scene.regions.values().map(|region| &**region));
    regions.sort_by_key(|region| (region.role.label != "active", region.rank));
    match regions.first()? {
        first if first.cluster.is_some() => Some(first),
        first => {
            active_controller(scene).and_then(|node| scene.regions.get(&node.region)).map(|it| &**it).or(Some(first))
        }
    }
}
