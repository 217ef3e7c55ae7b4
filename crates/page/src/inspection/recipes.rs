//! Questions about a scene, and the actions that add to it, which several subjects share.

use klamm_lab::internal::Quoted;

use crate::protocol::{Client, ClientKind, Group, Life, Node, Partition, Region, Scene, Tone};
use crate::scene::{MESSAGE_HELD, broker_id};
use crate::shot::client_id;

/// Slow enough to follow each record by eye.
pub const GENTLE_RATE: u32 = 2;

pub fn runs(scene: &Scene, node: &str) -> bool {
    scene.nodes.get(node).is_some_and(|node| node.life == Life::Running)
}

pub fn serves(scene: &Scene, broker: i32) -> bool {
    let node = scene.nodes.get(&broker_id(broker)).filter(|node| node.life == Life::Running);
    node.and_then(|node| node.broker.as_ref()).is_some_and(|broker| broker.is_serving && !broker.is_fenced)
}

pub fn active_controller(scene: &Scene) -> Option<&Node> {
    let is_active =
        |node: &&Node| node.life == Life::Running && node.controller.as_ref().is_some_and(|it| it.is_active);
    nodes(scene).into_iter().find(is_active)
}

pub fn can_administer(scene: &Scene) -> bool {
    active_controller(scene).is_some() && brokers(scene).any(|broker| serves(scene, broker))
}

/// Brokers first, and by their numbers.
pub fn nodes(scene: &Scene) -> Vec<&Node> {
    let mut nodes: Vec<&Node> = scene.nodes.values().map(|node| &**node).collect();
    nodes.sort_by_key(|node| node.broker.as_ref().map_or(i32::MAX, |broker| broker.number));
    nodes
}

/// Such as `2 of 3 running`.
pub fn running<'a>(nodes: impl Iterator<Item = &'a Node>) -> String {
    match Vec::from_iter(nodes.map(|node| node.life)) {
        lives if lives.is_empty() => "none".to_owned(),
        lives => format!("{} of {} running", lives.iter().filter(|life| **life == Life::Running).count(), lives.len()),
    }
}

/// The region whose cluster a part shows.
pub fn home(part: &Scene) -> Option<&Region> {
    part.regions.get(part.nodes.values().next()?.cluster.as_ref()?).map(|region| &**region)
}

/// The region that actions on a part must name, since they would otherwise mean the other cluster.
pub fn elsewhere(part: &Scene) -> Option<&str> {
    home(part).filter(|region| region.rank > 0 || region.role.label != "active").map(|region| region.id.as_str())
}

pub fn brokers(scene: &Scene) -> impl Iterator<Item = i32> {
    nodes(scene).into_iter().filter_map(|node| Some(node.broker.as_ref()?.number))
}

pub fn user_topics(scene: &Scene) -> impl Iterator<Item = &str> {
    scene.topics.values().filter(|topic| !topic.is_internal).map(|topic| topic.id.as_str())
}

/// By topic and index.
pub fn user_partitions(scene: &Scene) -> Vec<&Partition> {
    let mut all: Vec<&Partition> = scene.partitions.values().filter(|it| !it.is_internal).map(|it| &**it).collect();
    all.sort_by_key(|partition| (&partition.topic, partition.index));
    all
}

/// Whether `heal` has anything to end.
pub fn has_faults(scene: &Scene) -> bool {
    !scene.links.is_empty()
        || scene.nodes.values().any(|node| node.is_impaired)
        || scene.clients.values().any(|client| client.is_impaired)
        || scene.regions.values().any(|region| region.is_impaired)
        || scene.wans.values().any(|wan| wan.badge.tone != Tone::Plain)
        || scene.mirrors.values().any(|mirror| !mirror.badges.is_empty())
}

/// Every message has a node at one end.
pub fn has_held_messages(scene: &Scene) -> bool {
    scene.nodes.values().flat_map(|node| &node.badges).any(|badge| badge.label == MESSAGE_HELD)
}

/// Whether `reset` has anything to mend. It leaves a client dead whose transactional id another has taken.
pub fn is_broken(scene: &Scene) -> bool {
    let id = |client: &Client| Some(client.transactor.as_ref()?.transaction.clone());
    let has_successor = |dead: &Client| {
        id(dead).is_some() && scene.clients.values().any(|other| other.life != Life::Down && id(other) == id(dead))
    };
    has_faults(scene)
        || scene.nodes.values().any(|node| node.life != Life::Running)
        || scene.regions.values().any(|region| region.health.tone > Tone::Good)
        || scene.mirrors.values().any(|mirror| mirror.life != Life::Running)
        || scene.clients.values().any(|it| it.life == Life::Paused || (it.state == "killed" && !has_successor(it)))
}

/// A name for a client, which is also free for its group and its transactional id.
pub fn free_name(scene: &Scene, wish: &str) -> String {
    first_free(wish, |name| {
        scene.clients.contains_key(&client_id(name))
            || scene.groups.contains_key(name)
            || scene.transactions.contains_key(name)
    })
}

fn first_free(wish: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names = [wish.to_owned()].into_iter().chain((2..).map(|number| format!("{wish}{number}")));
    names.find(|name| !is_taken(name)).expect("the names never run out")
}

/// The name of a new topic, and the action that creates it on as many brokers as can take it.
pub fn new_topic(scene: &Scene, partitions: u32) -> (String, String) {
    let prefix = home(scene).and_then(|region| region.prefix.as_deref()).unwrap_or_default();
    let name = first_free(&format!("{prefix}orders"), |name| scene.topics.contains_key(name));
    let action = creation_of(scene, &name, partitions);
    (name, action)
}

pub fn creation_of(scene: &Scene, topic: &str, partitions: u32) -> String {
    let serving = brokers(scene).filter(|broker| serves(scene, *broker)).count();
    let is_short = is_broken(scene) && (1..brokers(scene).count().min(3)).contains(&serving);
    let factor = if is_short { format!(" replication-factor={serving}") } else { String::new() };
    format!("create topic {topic} partitions={partitions}{factor}")
}

pub fn add_producer(scene: &Scene, topic: &str) -> String {
    format!("add producer {} topic={topic} rate={GENTLE_RATE}", free_name(scene, "shop"))
}

pub fn add_consumer(scene: &Scene, topic: &str) -> String {
    format!("add consumer {} topic={topic} auto.offset.reset=earliest", free_name(scene, "billing"))
}

/// Its transactions may stay open for as long as Kafka allows by default, which leaves the time to explain them.
pub fn add_transactional_producer(scene: &Scene, topic: &str) -> String {
    let name = free_name(scene, "till");
    format!("add producer {name} topic={topic} rate=0 transactional.id={name} transaction.timeout.ms=900000")
}

/// A member like a simulated one that the group has, or else a consumer that speaks the group's protocol.
pub fn add_member(scene: &Scene, group: &Group) -> Option<String> {
    let is_model = |client: &&Client| client.kind != ClientKind::Outside && client.groups.contains(&group.id);
    if let Some(model) = scene.clients.values().find(|it| it.kind == ClientKind::Streams && is_model(&&***it)) {
        return Some(super::streams::another(scene, model));
    } else if deals_tasks(group) {
        return None;
    }
    let id = format!("group.id={}", Quoted(&group.id));
    let Some(model) = scene.clients.values().map(|client| &**client).find(is_model) else {
        let topic = &group.bookmarks.iter().find_map(|bookmark| scene.partitions.get(&bookmark.partition))?.topic;
        let manner = match group.protocol.split_once(", ").filter(|_| !group.members.is_empty()) {
            Some(("classic", assignor)) => format!(" partition.assignment.strategy={}", Quoted(assignor)),
            Some(_) => " group.protocol=consumer".to_owned(),
            None => String::new(),
        };
        return Some(format!("add consumer {} topic={topic} {id}{manner}", free_name(scene, "reader")));
    };
    let stem: String = model.name.trim_end_matches(|c: char| c.is_ascii_digit()).chars().take(32).collect();
    let name = free_name(scene, if stem.ends_with(char::is_alphabetic) { &stem } else { "reader" });
    let keys = model.settings.iter().filter_map(|(key, value)| match key.as_str() {
        "group.id" | "client.id" => None,
        "group.instance.id" | "transactional.id" => Some(format!("{key}={name} ")),
        _ => Some(format!("{key}={} ", Quoted(value))),
    });
    Some(format!("add {} {name} {}{id}", kind_word(model.kind), String::from_iter(keys)))
}

/// Whether it is a Streams application's, by its protocol or by Klamm's or Java's assignor.
pub fn deals_tasks(group: &Group) -> bool {
    group.protocol.split(", ").any(|word| matches!(word, "streams" | "klamm-streams" | "stream"))
}

/// The simulated producer that sends when a `send` names none, if it can; or else a way to a new one.
pub fn send(scene: &Scene, records: &str, place: &str) -> Vec<String> {
    let is_ready = |client: &Client| client.kind == ClientKind::Producer && takes_orders(client);
    let usual = elsewhere(scene).map_or("producer".to_owned(), |region| format!("producer-{region}"));
    if scene.clients.get(&client_id(&usual)).is_none_or(|client| is_ready(client)) {
        return vec![format!("send {records} to {place}")];
    }
    let name = free_name(scene, "producer");
    vec![format!("add producer {name}"), format!("send {records} to {place} from {name}")]
}

pub fn takes_orders(client: &Client) -> bool {
    client.life == Life::Running && client.state != "stopping"
}

pub fn kind_word(kind: ClientKind) -> &'static str {
    match kind {
        ClientKind::Producer => "producer",
        ClientKind::Consumer => "consumer",
        ClientKind::Processor => "processor",
        ClientKind::Streams => "streams",
        ClientKind::Registry | ClientKind::Outside => "client",
    }
}
