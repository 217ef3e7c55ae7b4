//! Regions, and the wide-area links between them.

use std::time::Duration;

use klamm_lab::internal::{Cluster, Layout, Rate, Span};
use klamm_sim::Link;

use super::{badge, table};
use crate::protocol::{Badge, Life, Node, Region, Scene, Table, Tone, Wan};
use crate::shot::milliseconds;

pub fn wans(lab: &Cluster, last: &Table<Wan>) -> Table<Wan> {
    let (regions, faults) = (lab.regions(), lab.faulty_borders());
    let state = |way| faults.iter().find(|(from, to, _)| (*from, *to) == way).map_or(Link::default(), |(.., it)| *it);
    let pairs =
        regions.iter().enumerate().flat_map(|(rank, from)| regions[rank + 1..].iter().map(move |to| (*from, *to)));
    let wan = |(from, to): (&'static str, &'static str)| {
        let (forth, back, latency) = (state((from, to)), state((to, from)), lab.topology().wan_latency);
        Wan {
            id: format!("{from} ↔ {to}"),
            from: from.to_owned(),
            to: to.to_owned(),
            latency_ms: milliseconds(latency + forth.delay.max(back.delay)),
            is_cut_forth: forth.is_cut,
            is_cut_back: back.is_cut,
            badge: wan_badge(latency, forth, back),
        }
    };
    table(last, pairs.map(wan), |wan| &wan.id)
}

fn wan_badge(latency: Duration, forth: Link, back: Link) -> Badge {
    let (delay, rate) = (forth.delay.max(back.delay), forth.bytes_per_second.or(back.bytes_per_second));
    let each_way = format!("All that crosses takes {} each way.", Span(latency + delay));
    match rate.map(Rate) {
        _ if forth.is_cut && back.is_cut => badge("cut", Tone::Bad, "Nothing passes until the link is healed."),
        _ if forth.is_cut || back.is_cut => {
            badge("cut one way", Tone::Bad, "No connection works, since each needs both directions.")
        }
        Some(rate) => {
            badge(rate.to_string(), Tone::Warning, format!("Each connection carries at most {rate}. {each_way}"))
        }
        None if delay.is_zero() => badge(Span(latency).to_string(), Tone::Plain, each_way),
        None => badge(format!("{} +{}", Span(latency), Span(delay)), Tone::Warning, each_way),
    }
}

/// Needs the scene's nodes and wide-area links.
pub fn regions(lab: &Cluster, scene: &Scene, last: &Table<Region>) -> Table<Region> {
    let region = |(rank, name): (usize, &&str)| {
        let cluster = lab.cluster_of(name).and_then(Cluster::name);
        let nodes = Vec::from_iter(scene.nodes.values().filter(|node| node.region == *name).map(|node| &**node));
        let any = |life| nodes.iter().any(|node| node.life == life);
        let life = match () {
            () if any(Life::Running) || nodes.is_empty() => Life::Running,
            () if any(Life::Paused) => Life::Paused,
            () => Life::Down,
        };
        Region {
            id: (*name).to_owned(),
            rank: rank as u32,
            cluster: cluster.map(str::to_owned),
            prefix: (lab.topology().layout == Layout::ActiveActive).then(|| format!("{name}.")),
            is_impaired: nodes.iter().any(|node| node.is_impaired),
            role: role(lab, name, &nodes),
            life,
            health: health(scene, name, cluster, life, &nodes),
        }
    };
    table(last, lab.regions().iter().enumerate().map(region), |region| &region.id)
}

fn role(lab: &Cluster, region: &str, nodes: &[&Node]) -> Badge {
    let (layout, left) = (lab.topology().layout, lab.way_taken().map(|(from, _)| from));
    let (label, meaning) = match layout {
        _ if left == Some(region) => ("standby", "Its clients have failed over. A failback brings them home."),
        Layout::ActivePassive if left.is_none() && region != lab.regions()[0] => {
            ("standby", "A mirror keeps it close behind the active cluster, so that the clients can fail over to it.")
        }
        Layout::ActivePassive => ("active", "The clients write and read here."),
        Layout::ActiveActive => {
            ("active", "It owns the topics that begin with its name, and has a read-only copy of the other's.")
        }
        _ if nodes.iter().any(|node| node.broker.is_some()) => {
            ("site", "A part of one cluster. Its brokers have it as their rack, so replicas are spread over the sites.")
        }
        _ => ("tie-breaker", "It holds no records. Its vote leaves a majority when either of the other sites is lost."),
    };
    badge(label, Tone::Plain, meaning)
}

fn health(scene: &Scene, region: &str, cluster: Option<&str>, life: Life, nodes: &[&Node]) -> Badge {
    let mut wans = scene.wans.values().filter(|wan| wan.from == region || wan.to == region);
    let is_governed = scene.nodes.values().any(|node| {
        let is_active = node.life == Life::Running && node.controller.as_ref().is_some_and(|role| role.is_active);
        is_active && node.cluster.as_deref() == cluster
    });
    let is_sound = |node: &&Node| node.life == Life::Running && node.badges.iter().all(|it| it.tone <= Tone::Good);
    let (label, tone, meaning) = match life {
        Life::Down => ("down", Tone::Bad, "None of its nodes runs."),
        Life::Paused => ("paused", Tone::Bad, "Its nodes are frozen, and answer nobody."),
        _ if !is_governed => ("no controller", Tone::Bad, "Its brokers serve on, and no leader can be elected."),
        _ if wans.all(|wan| wan.is_cut_forth || wan.is_cut_back) => {
            ("cut off", Tone::Warning, "Its machines reach only each other.")
        }
        _ if nodes.iter().all(is_sound) => ("healthy", Tone::Good, "All of its nodes run, without a fault."),
        _ => ("degraded", Tone::Warning, "One of its nodes is down, fenced or has a fault."),
    };
    badge(label, tone, meaning)
}
