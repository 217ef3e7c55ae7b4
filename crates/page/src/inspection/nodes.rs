//! Brokers, controllers and racks.

use klamm_lab::internal::Quoted;

use super::network::{links_of, offer_faults, offer_healing};
use super::recipes::{nodes, user_partitions};
use super::sheet::{Sheet, listed, or_none};
use crate::protocol::{BrokerRole, ControllerRole, Life, Node, Scene, SettingScope, Subject, Tone};

pub fn node(scene: &Scene, node: &Node) -> Sheet {
    let about = match (&node.broker, &node.controller) {
        (Some(_), None) => {
            "A broker stores replicas of partitions. It serves the clients of those that it leads, and copies the \
             others from their leaders."
        }
        (None, _) => {
            "A controller keeps the cluster's metadata. The active one elects leaders and fences dead brokers, as \
             long as a majority agrees."
        }
        _ => {
            "A broker and a controller in one process: it stores replicas, and votes on the cluster's metadata. A \
             failure strikes both."
        }
    };
    let part = node.controller.as_ref().filter(|_| node.life != Life::Down).map(|role| role.part.clone());
    let mut sheet = Sheet::new(&node.id, about, node.badges.iter().cloned().chain(part));
    if let Some(rack) = &node.rack {
        sheet.fact("Rack", rack, "The replicas of a partition are spread over the racks.");
        sheet.relate(scene, Subject::Rack, [rack]);
    }
    if let Some(role) = &node.broker {
        describe_broker(&mut sheet, scene, node, role);
    }
    if let Some(role) = &node.controller {
        describe_controller(&mut sheet, scene, node, role);
    }
    sheet.relate(scene, Subject::Link, links_of(scene, &node.id));
    sheet.settings(SettingScope::Node(node.id.clone()));
    offer_process(&mut sheet, &node.id, &[node]);
    offer_faults(&mut sheet, scene, &node.id);
    sheet.section("Disk and clock");
    let faults = [
        ("Fill the disk", "Writes that need room fail.", format!("fill disk {}", node.id)),
        ("Fail the disk", "Reads, writes and syncs fail.", format!("fail disk {}", node.id)),
        ("Slow the disk", "Each sync takes 200 ms longer.", format!("slow disk {} 200ms", node.id)),
        ("Skew the clock", "Sets its calendar 10 minutes ahead.", format!("skew clock {} by 10m", node.id)),
    ];
    for (label, meaning, action) in faults {
        sheet.offer(Tone::Warning, label, meaning, action);
    }
    sheet
}

fn describe_broker(sheet: &mut Sheet, scene: &Scene, node: &Node, role: &BrokerRole) {
    if let Some(address) = &role.address {
        sheet.fact("Address", address, "Where a real Kafka client reaches it.");
    }
    let mut held = user_partitions(scene);
    held.retain(|partition| partition.replicas.iter().any(|replica| replica.broker == role.number));
    let (led, followed): (Vec<&&_>, Vec<_>) = held.iter().partition(|partition| partition.leader == Some(role.number));
    let behind = held.iter().filter(|partition| !partition.isr.contains(&role.number));
    sheet.fact("Leads", listed(led.iter().map(|it| &it.id)), "The partitions whose writes and reads it takes.");
    sheet.fact("Follows", listed(followed.iter().map(|it| &it.id)), "The partitions that it copies from a leader.");
    sheet.fact("Out of sync", listed(behind.map(|it| &it.id)), "Its replicas that are not in their ISR.");
    let internal = scene.partitions.values().filter(|it| it.is_internal && it.leader == Some(role.number)).count();
    if internal > 0 {
        let meaning = "Whoever leads one coordinates the groups or the transactions that are kept in it.";
        sheet.fact("Internal partitions led", internal, meaning);
    }
    sheet.relate(scene, Subject::Partition, led.iter().map(|partition| &partition.id));
    let groups = scene.groups.values().filter(|group| group.coordinator.as_ref() == Some(&node.id));
    sheet.relate(scene, Subject::Group, groups.map(|group| &group.id));
    let transactions = scene.transactions.values().filter(|it| it.coordinator.as_ref() == Some(&node.id));
    sheet.relate(scene, Subject::Transaction, transactions.map(|transaction| &transaction.id));
}

fn describe_controller(sheet: &mut Sheet, scene: &Scene, node: &Node, role: &ControllerRole) {
    sheet.fact("Term", role.term, "Grows with each election in the quorum. A higher one deposes a leader.");
    sheet.fact("Quorum's leader", or_none(role.leader.as_ref()), "As far as this controller knows.");
    sheet.fact("Metadata offset", role.last_offset, "The last entry in its copy of the metadata log.");
    sheet.relate(scene, Subject::Node, role.leader.iter().filter(|leader| **leader != node.id));
}

pub fn rack(scene: &Scene, rack: &str) -> Option<Sheet> {
    let mut members = nodes(scene);
    members.retain(|node| node.rack.as_deref() == Some(rack));
    members.first()?;
    let about = "Brokers that share power and a switch, and so may fail together. Kafka spreads each partition's \
                 replicas over the racks.";
    let mut sheet = Sheet::new(format!("rack {rack}"), about, []);
    let is_inside =
        |broker: &i32| members.iter().any(|node| node.broker.as_ref().is_some_and(|it| it.number == *broker));
    let partitions = user_partitions(scene);
    let led = partitions.iter().filter(|partition| partition.leader.as_ref().is_some_and(is_inside));
    let dependent = partitions.iter().filter(|it| it.leader.is_some() && it.isr.iter().all(is_inside));
    sheet.fact("Brokers", listed(members.iter().map(|node| &node.id)), "");
    sheet.fact("Leads", listed(led.map(|partition| &partition.id)), "The partitions whose leader is in it.");
    let meaning = "The partitions whose whole ISR is in it. They go offline with the rack.";
    sheet.fact("Only here in sync", listed(dependent.map(|partition| &partition.id)), meaning);
    sheet.relate(scene, Subject::Node, members.iter().map(|node| &node.id));
    let target = format!("rack {}", Quoted(rack));
    offer_process(&mut sheet, &target, &members);
    sheet.section("Network");
    offer_healing(&mut sheet, scene);
    let isolation =
        sheet.offer(Tone::Bad, "Isolate", "Its brokers reach only each other.", format!("isolate {target}"));
    isolation.needs(members.len() < scene.nodes.len(), "There is no other node.");
    sheet.offer(Tone::Warning, "Slow", "Delays all traffic of its brokers by 100 ms.", format!("slow {target} 100ms"));
    sheet.section("Brokers");
    let meaning = "It holds nothing until a topic is created or reassigned.";
    let place = if scene.regions.contains_key(rack) { format!("in {rack}") } else { format!("rack={}", Quoted(rack)) };
    sheet.offer(Tone::Plain, "Add a broker", meaning, format!("add broker {place}"));
    Some(sheet)
}

/// What is offered depends on the processes. The way back comes first, in the place of the first way down.
pub fn offer_process(sheet: &mut Sheet, target: &str, nodes: &[&Node]) {
    let any = |life: Life| nodes.iter().any(|node| node.life == life);
    let (runs, is_paused, is_down) = (any(Life::Running), any(Life::Paused), any(Life::Down));
    let is_whole = runs && !is_paused;
    let offers = [
        (is_down, Tone::Good, "Start", "start", "A new process on the same disk."),
        (is_paused, Tone::Good, "Resume", "resume", "The frozen process goes on where it stood."),
        (
            runs || is_paused,
            Tone::Bad,
            "Kill",
            "kill",
            "As kill -9: connections are reset, and the page cache survives.",
        ),
        (is_whole, Tone::Plain, "Stop", "stop", "A controlled shutdown, which hands its work over first."),
        (is_whole, Tone::Plain, "Restart", "restart", "A controlled shutdown, and a start as soon as it is over."),
        (runs, Tone::Warning, "Pause", "pause", "Freezes the process, as a long garbage collection does."),
        (true, Tone::Bad, "Power off", "power-off", "Tells no peer, and drops or tears what was not synced."),
        (true, Tone::Bad, "Wipe", "wipe", "Ends the process and empties its disk."),
    ];
    sheet.section("Process");
    for (_, tone, label, verb, meaning) in offers.into_iter().filter(|(fits, ..)| *fits) {
        sheet.offer(tone, label, meaning, format!("{verb} {target}"));
    }
}
