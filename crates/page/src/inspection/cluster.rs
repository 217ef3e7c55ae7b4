//! The cluster as a whole.

use super::network::offer_healing;
use super::recipes::{self, active_controller, add_transactional_producer, new_topic, running};
use super::recipes::{user_partitions, user_topics};
use super::regions::offer_failover;
use super::sheet::{Sheet, listed};
use super::suggestions::suggest;
use crate::protocol::{Node, Scene, SettingScope, Subject, Tone};

/// In a lab of two clusters, `scene` is the part of the active one.
pub fn cluster(scene: &Scene, whole: &Scene) -> Sheet {
    let about = "Brokers store records, and controllers decide which broker leads each partition. Select anything to see \
                 what it is and what can be done to it.";
    let partitions = user_partitions(whole);
    let worst = partitions.iter().map(|partition| &partition.health).max_by_key(|health| health.tone);
    let parts = Vec::from_iter(whole.clusters().into_iter().map(|cluster| whole.part(cluster)));
    let mut sheet =
        Sheet::new(if parts.is_empty() { "The cluster" } else { "The two clusters" }, about, worst.cloned());
    let running =
        |has_role: fn(&Node) -> bool| running(recipes::nodes(whole).into_iter().filter(|node| has_role(node)));
    let each = if parts.is_empty() { std::slice::from_ref(scene) } else { &parts };
    let active = each.iter().filter_map(|part| Some(&active_controller(part)?.id));
    sheet.fact("Brokers", running(|node| node.broker.is_some()), "");
    sheet.fact("Controllers", running(|node| node.controller.is_some()), "A decision takes a majority of them.");
    sheet.fact("Active controller", listed(active), "Without one, no leader is elected and no ISR changes.");
    sheet.fact("Topics", listed(user_topics(whole)), "Kafka's own are not counted.");
    let in_sync = partitions.iter().filter(|partition| partition.health.tone == Tone::Good).count();
    if !partitions.is_empty() {
        sheet.fact("Partitions", format!("{in_sync} of {} in sync", partitions.len()), "");
    }
    sheet.relate(scene, Subject::Topic, user_topics(scene));
    sheet.relate(scene, Subject::Group, scene.groups.keys());
    sheet.settings(SettingScope::Cluster);
    suggest(&mut sheet, scene, whole);
    offer_failover(&mut sheet, whole);
    offer_the_rest(&mut sheet, scene);
    sheet
}

pub fn add_regions(sheet: &mut Sheet, whole: &Scene) {
    let mut regions = Vec::from_iter(whole.regions.values());
    regions.sort_by_key(|region| region.rank);
    for region in &regions {
        let state = format!("{}, {}", region.role.label, region.health.label);
        sheet.fact(format!("Region {}", region.id), state, &region.role.meaning);
    }
    sheet.relate(whole, Subject::Region, regions.iter().map(|region| &region.id));
    sheet.relate(whole, Subject::Mirror, whole.mirrors.keys());
    sheet.relate(whole, Subject::Failover, whole.failovers.keys());
}

fn offer_the_rest(sheet: &mut Sheet, scene: &Scene) {
    sheet.section("Build");
    sheet.offer(Tone::Plain, "Create a topic", "It has three partitions.", new_topic(scene, 3).1).needs_control(scene);
    let meaning = "It holds nothing until a topic is created or reassigned.";
    sheet.offer(Tone::Plain, "Add a broker", meaning, "add broker");

    sheet.section("Transaction");
    let (label, meaning) = ("Add a transactional producer", "It begins, sends, commits and aborts when you say so.");
    if let Some(topic) = user_topics(scene).next() {
        sheet.offer(Tone::Plain, label, meaning, add_transactional_producer(scene, topic));
    } else {
        let (topic, creation) = new_topic(scene, 1);
        let actions = vec![creation, add_transactional_producer(scene, &topic)];
        sheet.offer_all(Tone::Plain, label, meaning, actions).needs_control(scene);
    }

    super::streams::offer_example(sheet, scene);

    sheet.section("Break");
    let meaning = "The others elect a new one, if a majority is left.";
    let killing = sheet.offer(Tone::Bad, "Kill the active controller", meaning, "kill active controller");
    killing.needs(active_controller(scene).is_some(), "None is active.");
    let meaning = "Every node loses what it had not synced, all in one instant.";
    sheet.offer(Tone::Bad, "Power off everything", meaning, "power-off all nodes");

    sheet.section("Mend");
    offer_healing(sheet, scene);
    let meaning = "Heals, resumes what is paused and starts what is down. Data stays.";
    sheet.offer(Tone::Good, "Reset", meaning, "reset").needs(recipes::is_broken(scene), "Nothing is broken.");
}
