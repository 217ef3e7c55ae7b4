//! What is worth trying next, from the state of the cluster alone.

use super::network::shortened;
use super::recipes::{self, active_controller, can_administer, is_broken, new_topic, runs, serves, user_partitions};
use super::regions::{busiest, ways};
use super::sheet::Sheet;
use crate::protocol::{ClientKind, Life, Partition, Scene, Tone};
use crate::scene::broker_id;

const FEWEST: usize = 2;
const MOST: usize = 4;

struct Idea {
    tone: Tone,
    label: String,
    meaning: &'static str,
    actions: Vec<String>,
}

fn idea(tone: Tone, label: impl Into<String>, meaning: &'static str, action: impl Into<String>) -> Idea {
    Idea { tone, label: label.into(), meaning, actions: vec![action.into()] }
}

/// In a lab of two clusters, `scene` is the part of the active one.
pub fn suggest(sheet: &mut Sheet, scene: &Scene, whole: &Scene) {
    let stage = stage(scene);
    let mut ideas = Vec::new();
    if recipes::has_held_messages(scene) {
        ideas.push(idea(
            Tone::Good,
            "Release what is held",
            "Lets every held message go on, late as it is.",
            "release",
        ));
    }
    if is_broken(scene) {
        ideas.extend(escape(whole));
        let meaning = "Heals the network and starts what is down. Watch the replicas catch up.";
        ideas.push(idea(Tone::Good, "Mend everything", meaning, "reset"));
        ideas.extend(unclean_election(scene).or_else(|| second_failure(scene, stage?)));
        ideas.extend(traffic(scene));
    } else {
        ideas.extend(traffic(scene));
        ideas.extend(disasters(whole));
        ideas.extend(stage.into_iter().flat_map(|partition| first_failures(scene, partition)));
        ideas.extend(another_member(scene).or_else(|| open_transaction(scene)));
    }
    let meaning = "The others elect a new one, if a majority is left. Records flow on meanwhile.";
    let regicide = || idea(Tone::Bad, "Kill the active controller", meaning, "kill active controller");
    ideas.extend(active_controller(scene).map(|_| regicide()));
    let last_resorts = [
        idea(Tone::Plain, "Let 10 seconds pass", "Many things in Kafka wait for a timeout.", "wait 10s"),
        idea(Tone::Plain, "Add a broker", "It holds nothing until a topic is created or reassigned.", "add broker"),
    ];
    let lacking = FEWEST.saturating_sub(ideas.len());
    sheet.section("Try next");
    for idea in ideas.into_iter().take(MOST).chain(last_resorts.into_iter().take(lacking)) {
        sheet.offer_all(idea.tone, &idea.label, idea.meaning, idea.actions);
    }
}

/// Where a failure will show best: a partition that is being written to.
fn stage(scene: &Scene) -> Option<&Partition> {
    let writers = || scene.clients.values().filter(|client| client.life == Life::Running);
    let partitions = user_partitions(scene);
    let written = partitions.iter().find(|partition| writers().any(|client| client.writes.contains(&partition.topic)));
    written.or(partitions.first()).copied()
}

/// In a topic of its own, since one that exists may be a real application's.
fn traffic(scene: &Scene) -> Option<Idea> {
    let is_busy = scene.clients.values().any(|client| match client.kind {
        ClientKind::Outside => client.life == Life::Running && !client.writes.is_empty(),
        _ => client.steady_rate > 0 && client.state != "stopped",
    });
    // In a cluster that is still starting, the actions simply take a moment longer.
    if is_busy || (is_broken(scene) && !can_administer(scene)) {
        return None;
    }
    let (topic, creation) = new_topic(scene, 3);
    let meaning = "Creates a topic of three partitions, a consumer, and a producer of two records a second.";
    let one_sided = || vec![creation, recipes::add_consumer(scene, &topic), recipes::add_producer(scene, &topic)];
    let (meaning, actions) = match two_sided_traffic(scene, &topic) {
        Some(actions) => {
            ("In each region: a topic, a producer that writes it, and a consumer of both topics.", actions)
        }
        None => (meaning, one_sided()),
    };
    Some(Idea { tone: Tone::Good, label: "Start some traffic".to_owned(), meaning, actions })
}

/// Where both regions take writes. `topic` is a free name in the first.
fn two_sided_traffic(scene: &Scene, topic: &str) -> Option<Vec<String>> {
    let stem = topic.strip_prefix(recipes::home(scene)?.prefix.as_deref()?)?;
    let sides = Vec::from_iter(scene.clusters().into_iter().map(|region| (region, format!("{region}.{stem}"))));
    if is_broken(scene) || sides.iter().any(|(_, topic)| scene.topics.contains_key(topic)) {
        return None;
    }
    let both = Vec::from_iter(sides.iter().map(|(_, topic)| topic.as_str())).join(",");
    let name = |role: &str, region: &str| recipes::free_name(scene, &format!("{role}-{region}"));
    let (mut actions, rate) = (Vec::new(), recipes::GENTLE_RATE);
    for (region, topic) in &sides {
        actions.push(format!("create topic {topic} partitions=2 in {region}"));
        actions.push(format!("add producer {} topic={topic} rate={rate} in {region}", name("shop", region)));
    }
    for ((region, _), (_, copy)) in sides.iter().zip(sides.iter().rev()) {
        actions.push(format!("wait until records {copy} is at least 1 in {region}"));
        actions.push(format!(
            "add consumer {} topic={both} auto.offset.reset=earliest in {region}",
            name("billing", region)
        ));
    }
    Some(actions)
}

/// The way home, or else the faults that only a lab of several regions has.
fn disasters(whole: &Scene) -> Vec<Idea> {
    let Some(region) = busiest(whole) else { return Vec::new() };
    let id = &region.id;
    let (loss, parting) = match region.cluster {
        Some(_) => (
            "Its brokers, controllers and clients die at once. Then fail over, and see what is missing.",
            "The mirror falls behind, while the producers notice nothing.",
        ),
        None => (
            "The other regions elect new leaders, and nothing that was acknowledged is lost.",
            "It loses the quorum, and its brokers are fenced by the others.",
        ),
    };
    let home = ways(whole).into_iter().filter(|way| way.action == "fail back" && way.is_open);
    let mut ideas = Vec::from_iter(home.map(|way| idea(Tone::Good, way.label, way.meaning, way.action)));
    ideas.push(idea(Tone::Bad, format!("Kill region {id}"), loss, format!("kill region {id}")));
    ideas.push(idea(Tone::Bad, format!("Cut off region {id}"), parting, format!("isolate region {id}")));
    ideas
}

/// A failover from a region that is in grave trouble.
fn escape(whole: &Scene) -> Option<Idea> {
    let is_troubled = |region: &str| !matches!(&*whole.regions[region].health.label, "healthy" | "degraded");
    let way = ways(whole).into_iter().find(|way| way.is_open && is_troubled(way.from))?;
    Some(idea(Tone::Warning, way.label, way.meaning, way.action))
}

fn first_failures(scene: &Scene, partition: &Partition) -> Vec<Idea> {
    if !partition.leader.is_some_and(|leader| serves(scene, leader)) {
        return Vec::new();
    }
    let (id, name) = (&partition.id, shortened(&partition.id));
    let meaning = "Writes stall until the controller notices, and elects another replica from the ISR if there is one.";
    let mut ideas = vec![idea(Tone::Bad, format!("Kill the leader of {name}"), meaning, format!("kill leader {id}"))];
    if scene.nodes.len() > 1 {
        let meaning = "It still takes itself for the leader, while no follower can copy from it.";
        ideas.push(idea(Tone::Bad, format!("Cut off the leader of {name}"), meaning, format!("isolate leader {id}")));
    }
    ideas
}

/// One more failure, if that would leave the partition short of its minimum.
fn second_failure(scene: &Scene, partition: &Partition) -> Option<Idea> {
    let mut living: Vec<i32> = partition.isr.iter().copied().filter(|it| runs(scene, &broker_id(*it))).collect();
    living.sort_by_key(|broker| Some(*broker) == partition.leader);
    let is_at_minimum = living.len() == partition.min_isr as usize && living.len() < partition.replicas.len();
    let victim = broker_id(*living.first().filter(|_| is_at_minimum)?);
    let meaning = "Too few replicas are left in sync, so writes with acks=all are refused.";
    Some(idea(Tone::Bad, format!("Kill {victim} too"), meaning, format!("kill {victim}")))
}

fn unclean_election(scene: &Scene) -> Option<Idea> {
    let can_be_saved = |it: &&Partition| it.leader.is_none() && it.replicas.iter().any(|it| serves(scene, it.broker));
    let id = &user_partitions(scene).into_iter().find(can_be_saved).filter(|_| can_administer(scene))?.id;
    let meaning = "A replica that is out of sync takes over. The records that it lacks are lost.";
    Some(idea(
        Tone::Bad,
        format!("Elect an unclean leader for {}", shortened(id)),
        meaning,
        format!("elect unclean leader {id}"),
    ))
}

fn another_member(scene: &Scene) -> Option<Idea> {
    let is_simulated = |id: &String| scene.clients.get(id).is_some_and(|client| client.kind != ClientKind::Outside);
    let group = scene
        .groups
        .values()
        .find(|group| group.members.iter().any(|member| member.partitions.len() > 1 && is_simulated(&member.client)))?;
    let (label, meaning) =
        (format!("Add a member to {}", shortened(&group.id)), "The group rebalances to give it a share.");
    Some(idea(Tone::Plain, label, meaning, recipes::add_member(scene, group)?))
}

fn open_transaction(scene: &Scene) -> Option<Idea> {
    if scene.clients.values().any(|client| client.transactor.is_some()) || !can_administer(scene) {
        return None;
    }
    let ((topic, creation), name) = (new_topic(scene, 1), recipes::free_name(scene, "till"));
    Some(Idea {
        tone: Tone::Plain,
        label: "Hold a transaction open".to_owned(),
        meaning: "Its records are in the log, and the last stable offset stands still until it ends.",
        actions: vec![
            creation,
            recipes::add_transactional_producer(scene, &topic),
            format!("begin transaction {name}"),
            format!("send 3 records to {topic} from {name}"),
        ],
    })
}
