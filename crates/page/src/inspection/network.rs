//! Links, and the faults of the network that a machine can be given.

use klamm_lab::internal::Quoted;

use super::recipes::{has_faults, has_held_messages, nodes};
use super::sheet::Sheet;
use crate::protocol::{Link, Scene, Subject, Tone};

/// The clients that a node is offered to be cut from. Each client has the offer for every broker.
const MOST_CLIENTS: usize = 8;

pub fn link(scene: &Scene, link: &Link) -> Sheet {
    let about = "One direction of the network between two machines. It loses no bytes and reorders none: what a cut \
                 stalls arrives once it is healed, if the connection still stands.";
    let mut sheet = Sheet::new(&link.id, about, [link.badge.clone()]);
    let back = between(scene, &link.to, &link.from);
    sheet.fact("From", &link.from, "");
    sheet.fact("To", &link.to, "");
    sheet.fact("The way back", back.map_or("sound", |back| &back.badge.label), "A reply needs it.");
    sheet.relate(scene, Subject::Node, [&link.from, &link.to]);
    sheet.relate(scene, Subject::Client, [&link.from, &link.to]);
    sheet.relate(scene, Subject::Link, back.map(|back| &back.id));
    sheet.section("Network");
    offer_healing(&mut sheet, scene);
    if !is_cut(scene, &link.from, &link.to) {
        let action = format!("cut {} {}", end(&link.from), end(&link.to));
        sheet.offer(Tone::Bad, "Cut both ways", "Stalls the link in both directions.", action);
    }
    sheet
}

/// For a node or a client. It is the section `Network`, and then the section of cuts.
pub fn offer_faults(sheet: &mut Sheet, scene: &Scene, machine: &str) {
    let (this, node) = (end(machine), scene.nodes.get(machine));
    sheet.section("Network");
    if has_faults(scene) {
        offer_healing(sheet, scene);
    }
    if node.is_some() && scene.nodes.len() > 1 {
        let meaning = "Cuts it off from the other nodes, and leaves its clients connected.";
        let is_alone = scene.nodes.keys().all(|other| other == machine || is_cut(scene, machine, other));
        sheet.offer(Tone::Bad, "Isolate", meaning, format!("isolate {this}")).needs(!is_alone, "It is isolated.");
    }
    sheet.offer(
        Tone::Warning,
        "Slow",
        "Delays all that it sends and receives by 500 ms.",
        format!("slow {this} 500ms"),
    );
    let meaning = "Limits each of its connections to 1 kB a second.";
    sheet.offer(Tone::Warning, "Throttle", meaning, format!("throttle {this} 1kB/s"));
    sheet.offer(Tone::Warning, "Disconnect", "Resets its open connections.", format!("disconnect {this}"));

    sheet.section("Cut it off from");
    let peers =
        nodes(scene).into_iter().filter(|other| other.id != machine && (node.is_some() || other.broker.is_some()));
    let has_clients = node.is_some_and(|node| node.broker.is_some());
    let clients = scene.clients.keys().take(if has_clients { MOST_CLIENTS } else { 0 });
    for other in peers.map(|peer| &peer.id).chain(clients) {
        let action = format!("cut {this} {}", end(other));
        let offer = sheet.offer(Tone::Plain, &shortened(other), "Stalls this link in both directions.", action);
        offer.needs(!is_cut(scene, machine, other), "It is cut.");
    }
}

pub fn offer_healing(sheet: &mut Sheet, scene: &Scene) {
    let meaning = "Ends every fault of the network, the disks and the clocks, on all machines.";
    sheet.offer(Tone::Good, "Heal", meaning, "heal").needs(has_faults(scene), "There is none.");
    if has_held_messages(scene) {
        sheet.offer(Tone::Good, "Release", "Lets every held message go on.", "release");
    }
}

/// The ids of those that lead from or to a machine.
pub fn links_of<'a>(scene: &'a Scene, machine: &'a str) -> impl Iterator<Item = &'a String> {
    let is_shown = move |link: &Link| {
        link.from == machine || (link.to == machine && between(scene, machine, &link.from).is_none())
    };
    scene.links.values().filter(move |link| is_shown(link)).map(|link| &link.id)
}

/// A machine as an action names it.
pub fn end(machine: &str) -> String {
    machine.strip_prefix("client ").map_or_else(|| machine.to_owned(), |name| format!("client {}", Quoted(name)))
}

fn between<'a>(scene: &'a Scene, from: &str, to: &str) -> Option<&'a Link> {
    scene.links.values().map(|link| &**link).find(|link| link.from == from && link.to == to)
}

/// In both directions.
fn is_cut(scene: &Scene, one: &str, other: &str) -> bool {
    [(one, other), (other, one)].into_iter().all(|(from, to)| between(scene, from, to).is_some_and(|link| link.is_cut))
}

/// Fit for a button. Generated client ids differ at their ends.
pub fn shortened(name: &str) -> String {
    match &Vec::from_iter(name.chars())[..] {
        all if all.len() <= 28 => name.to_owned(),
        all => format!("{}…{}", String::from_iter(&all[..17]), String::from_iter(&all[all.len() - 8..])),
    }
}
