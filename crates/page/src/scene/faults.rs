//! The faults in force, as links and as badges on machines.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use humantime::format_duration;
use klamm_lab::internal::{Ailments, Cluster};

use super::{badge, machine_id};
use crate::protocol::{Badge, Link, Scene, Table, Tone};

#[derive(Default)]
pub struct Faults {
    /// The cluster's count of actions when the next two were made.
    action_count: u64,
    links: Table<Link>,
    /// By machine.
    badges: BTreeMap<String, Vec<Badge>>,
}

impl Faults {
    pub fn follow(&mut self, cluster: &Cluster) {
        if std::mem::replace(&mut self.action_count, cluster.action_count()) == self.action_count {
            return;
        }
        let links = cluster.faulty_links().into_iter();
        let links = links.filter_map(|(from, to, state)| Some(link(machine_id(&from)?, machine_id(&to)?, state)));
        self.links = super::table(&self.links, links, |link| &link.id);
        let ailing = cluster.ailments().iter();
        self.badges = ailing.filter_map(|(name, ailments)| Some((machine_id(name)?, badges(ailments)))).collect();
    }

    pub fn badges(&self, machine: &str) -> &[Badge] {
        self.badges.get(machine).map_or(&[], Vec::as_slice)
    }

    /// Those whose ends are both in the scene.
    pub fn links_in(&self, scene: &Scene) -> Table<Link> {
        let is_shown = |id: &String| scene.nodes.contains_key(id) || scene.clients.contains_key(id);
        let shown = self.links.iter().filter(|(_, link)| is_shown(&link.from) && is_shown(&link.to));
        shown.map(|(id, link)| (id.clone(), Arc::clone(link))).collect()
    }
}

fn link(from: String, to: String, state: klamm_sim::Link) -> Link {
    let badge = match state.bytes_per_second {
        _ if state.is_cut => badge("cut", Tone::Bad, "Nothing passes. What is sent waits until the link is healed."),
        Some(rate) if state.delay.is_zero() => throttled(rate),
        _ => {
            let delay = format_duration(state.delay);
            badge(format!("+{delay}"), Tone::Warning, format!("All that is sent this way takes {delay} longer."))
        }
    };
    Link { id: format!("{from} → {to}"), from, to, is_cut: state.is_cut, badge }
}

fn throttled(bytes_per_second: u64) -> Badge {
    let units = [(1_000_000, "MB"), (1000, "kB")];
    let (size, unit) = units.into_iter().find(|(size, _)| bytes_per_second >= *size).unwrap_or((1, "B"));
    let rate = format!("{}{unit}/s", (bytes_per_second as f64 * 10.0 / size as f64).round() / 10.0);
    badge(&rate, Tone::Warning, format!("Each connection carries at most {rate} in each direction."))
}

fn badges(ailments: &Ailments) -> Vec<Badge> {
    let grave = [
        (ailments.is_isolated, "isolated", "It is cut off from the other nodes. Its clients still reach it."),
        (ailments.is_disk_failing, "disk failing", "Reads, writes and syncs fail."),
        (ailments.is_disk_full, "disk full", "Writes that need room fail."),
    ];
    let mut badges: Vec<Badge> =
        grave.into_iter().filter(|(is_so, ..)| *is_so).map(|(_, label, why)| badge(label, Tone::Bad, why)).collect();
    badges.extend(ailments.bytes_per_second.map(throttled));
    let mut warn = |label: String, meaning: String| badges.push(badge(label, Tone::Warning, meaning));
    if !ailments.delay.is_zero() {
        let delay = format_duration(ailments.delay);
        warn(format!("slow +{delay}"), format!("All that it sends and receives takes {delay} longer."));
    }
    if !ailments.disk_delay.is_zero() {
        let delay = format_duration(ailments.disk_delay);
        warn(format!("disk +{delay}"), format!("Each sync takes {delay} longer. Writes to the page cache stay quick."));
    }
    if ailments.skew_ms != 0 {
        let (sign, way) = if ailments.skew_ms < 0 { ('-', "behind") } else { ('+', "ahead") };
        let skew = format_duration(Duration::from_millis(ailments.skew_ms.unsigned_abs()));
        warn(format!("clock {sign}{skew}"), format!("Its calendar is {skew} {way}. Its timeouts stay right."));
    }
    if ailments.is_half_open {
        let meaning = "The connections that it had fell silent, and neither end was told. New ones work.";
        warn("half-open".to_owned(), meaning.to_owned());
    }
    badges
}
