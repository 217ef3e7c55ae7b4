//! The faults in force, as links and as badges on machines.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_lab::internal::{Ailments, Cluster, Effect, Interception, Rate, Skew, Span};

use super::{badge, broker_id, machine_id};
use crate::protocol::{Badge, Link, Scene, Table, Tone};

/// The label of the badge on both ends of a message that waits for `release`.
pub const MESSAGE_HELD: &str = "message held";

#[derive(Default)]
pub struct Faults {
    /// The counts of actions, interceptions and held messages for which the links and the badges were made.
    version: (u64, u64, usize),
    held: Vec<Interception>,
    links: Table<Link>,
    /// By machine.
    badges: BTreeMap<String, Vec<Badge>>,
}

impl Faults {
    pub fn follow(&mut self, cluster: &Cluster) {
        let struck = cluster.interceptions_since(self.version.1);
        let strikes = struck.last().map_or(self.version.1, |last| last.number + 1);
        self.held.extend(struck.into_iter().filter(|it| it.rule.effect == Effect::Hold));
        if !self.held.is_empty() {
            // A release frees all. One that is lost with its server is taken for the oldest.
            self.held.drain(..self.held.len().saturating_sub(cluster.sim().network().held_frames()));
        }
        let version = (cluster.action_count(), strikes, self.held.len());
        if std::mem::replace(&mut self.version, version) == version {
            return;
        }
        let (borders, region) = (cluster.faulty_borders(), |machine: &str| cluster.region_of_machine(machine));
        let is_of_wan = |(from, to, state): &(String, String, klamm_sim::Link)| {
            let mut own =
                borders.iter().filter(|(one, other, _)| (Some(*one), Some(*other)) == (region(from), region(to)));
            own.any(|(.., border)| border.is_cut || border == state)
        };
        let links = cluster.faulty_links().into_iter().filter(|link| !is_of_wan(link));
        let links = links.filter_map(|(from, to, state)| Some(link(machine_id(&from)?, machine_id(&to)?, state)));
        self.links = super::table(&self.links, links, |link| &link.id);
        let ailing = cluster.ailments().into_iter();
        self.badges = ailing.filter_map(|(name, ailments)| Some((machine_id(&name)?, badges(&ailments)))).collect();
        self.add_rules(cluster);
    }

    /// A machine gets one badge for all its held messages, and one for all the rules that wait.
    fn add_rules(&mut self, cluster: &Cluster) {
        let mut told: BTreeMap<(String, &str), Vec<String>> = BTreeMap::new();
        for held in &self.held {
            for machine in [&held.from, &held.to].into_iter().filter_map(|name| machine_id(name)) {
                told.entry((machine, MESSAGE_HELD)).or_default().push(format!("Until a release, {}.", held.told));
            }
        }
        for (rule, ends) in cluster.waiting_rules() {
            let mut machines: Vec<String> = ends.iter().filter_map(|name| machine_id(name)).collect();
            if ends.is_empty() {
                machines.extend(cluster.topology().broker_ids().map(|broker| broker_id(broker.0)));
            }
            for machine in machines {
                told.entry((machine, "rule set")).or_default().push(format!("This rule has yet to strike: {rule}."));
            }
        }
        for ((machine, label), sentences) in told {
            self.badges.entry(machine).or_default().push(badge(label, Tone::Warning, sentences.join(" ")));
        }
    }

    pub fn badges(&self, machine: &str) -> &[Badge] {
        self.badges.get(machine).map_or(&[], Vec::as_slice)
    }

    /// Those whose ends are both in the scene.
    pub fn links_in(&self, scene: &Scene) -> Table<Link> {
        let is_mirror = |id: &String| scene.mirrors.values().any(|mirror| mirror.machine == *id);
        let is_shown = |id: &String| scene.nodes.contains_key(id) || scene.clients.contains_key(id) || is_mirror(id);
        let shown = self.links.iter().filter(|(_, link)| is_shown(&link.from) && is_shown(&link.to));
        shown.map(|(id, link)| (id.clone(), Arc::clone(link))).collect()
    }
}

fn link(from: String, to: String, state: klamm_sim::Link) -> Link {
    let badge = match state.bytes_per_second {
        _ if state.is_cut => badge("cut", Tone::Bad, "Nothing passes. What is sent waits until the link is healed."),
        Some(rate) if state.delay.is_zero() => throttled(rate),
        _ => {
            let delay = Span(state.delay);
            badge(format!("+{delay}"), Tone::Warning, format!("All that is sent this way takes {delay} longer."))
        }
    };
    Link { id: format!("{from} → {to}"), from, to, is_cut: state.is_cut, badge }
}

fn throttled(bytes_per_second: u64) -> Badge {
    let rate = Rate(bytes_per_second);
    badge(rate.to_string(), Tone::Warning, format!("Each connection carries at most {rate} in each direction."))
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
        let delay = Span(ailments.delay);
        warn(format!("slow +{delay}"), format!("All that it sends and receives takes {delay} longer."));
    }
    if !ailments.disk_delay.is_zero() {
        let delay = Span(ailments.disk_delay);
        warn(format!("disk +{delay}"), format!("Each sync takes {delay} longer. Writes to the page cache stay quick."));
    }
    if ailments.skew_ms != 0 {
        let (sign, way) = if ailments.skew_ms < 0 { ('-', "behind") } else { ('+', "ahead") };
        let skew = Skew(ailments.skew_ms.abs());
        warn(format!("clock {sign}{skew}"), format!("Its calendar is {skew} {way}. Its timeouts stay right."));
    }
    if ailments.is_half_open {
        let meaning = "The connections that it had fell silent, and neither end was told. New ones work.";
        warn("half-open".to_owned(), meaning.to_owned());
    }
    badges
}
