//! Turns a YAML tree into a [`Scenario`].

use klamm_wire::TopicName;

use super::yaml::{Entry, Node, Read, fault};
use super::{Scenario, Step, references};
use crate::action::{TopicPlan, topic_name};
use crate::settings::{self, SettingFault};
use crate::{ConsumerPlan, ProducerPlan, Topology, limits};

pub(super) fn scenario(name: &str, root: &Node) -> Read<Scenario> {
    let mut scenario = Scenario { name: name.to_owned(), ..Scenario::default() };
    let sections = root.table("a scenario")?;
    for section in sections {
        match section.key.as_str() {
            "title" => scenario.title = prose(section)?,
            "about" => scenario.about = prose(section)?,
            "cluster" => cluster(section, &mut scenario.topology)?,
            "settings" => scenario.topology.settings = each(section, Entry::setting)?,
            "topics" => scenario.topics = each(section, topic)?,
            "producers" => scenario.producers = each(section, producer)?,
            "consumers" => scenario.consumers = each(section, consumer)?,
            "steps" => scenario.steps = section.value.list("steps")?.iter().map(step).collect::<Read<_>>()?,
            _ => {
                let keys = ["title", "about", "cluster", "settings", "topics", "producers", "consumers", "steps"];
                return Err(section.unknown(&keys));
            }
        }
    }
    if let Some(section) = sections.iter().find(|section| section.key == "settings") {
        located(section, scenario.topology.check_settings())?;
    }
    if scenario.steps.is_empty() {
        return Err(fault(root.line, "a scenario needs `steps`, a list with at least one step"));
    }
    references::check(&scenario, sections)?;
    Ok(scenario)
}

fn each<T>(section: &Entry, read: impl Fn(&Entry) -> Read<T>) -> Read<Vec<T>> {
    section.table()?.iter().map(read).collect()
}

/// Puts a setting's fault on the setting's own line.
fn located(section: &Entry, checked: Result<(), SettingFault>) -> Read<()> {
    let Err(SettingFault { key, message }) = checked else { return Ok(()) };
    let entry = section.table()?.iter().find(|entry| Some(&entry.key) == key.as_ref());
    Err(fault(entry.unwrap_or(section).line, message))
}

/// Text for people, as one paragraph.
fn prose(entry: &Entry) -> Read<String> {
    let text = entry.text()?.split_whitespace().collect::<Vec<_>>().join(" ");
    match text.chars().find(|character| character.is_control()) {
        Some(control) => {
            Err(fault(entry.line, format!("this text holds the control character {control:?}; remove it")))
        }
        None => Ok(text),
    }
}

fn cluster(section: &Entry, topology: &mut Topology) -> Read<()> {
    let mut controllers = None;
    for entry in section.table()? {
        match entry.key.as_str() {
            "brokers" => topology.brokers = entry.number(1, limits::BROKERS)?,
            "controllers" => controllers = Some(entry.number(1, limits::CONTROLLERS)?),
            "combined" => topology.combined = entry.flag()?,
            "racks" => topology.racks = entry.setting()?.1.split(',').map(|rack| rack.trim().to_owned()).collect(),
            "fast-failover" => topology.fast_failover = entry.flag()?,
            _ => return Err(entry.unknown(&["brokers", "controllers", "combined", "racks", "fast-failover"])),
        }
    }
    let fitting = if topology.combined { topology.controllers.min(topology.brokers) } else { topology.controllers };
    topology.controllers = controllers.unwrap_or(fitting);
    topology.check_shape().map_err(|message| fault(section.line, message))
}

fn topic(section: &Entry) -> Read<TopicPlan> {
    let mut plan = TopicPlan::named(&topic_name(&section.key).map_err(|error| fault(section.line, error))?);
    for entry in section.table()? {
        let (key, value) = entry.setting()?;
        plan.set(&key, &value).map_err(|error| fault(entry.line, error))?;
    }
    Ok(plan)
}

fn topics(entry: &Entry) -> Read<Vec<TopicName>> {
    let (_, names) = entry.setting()?;
    names.split(',').map(|name| topic_name(name.trim()).map_err(|error| fault(entry.line, error))).collect()
}

/// A key that is not one of `own` is one of Kafka's settings, unless it looks like a slip for one of `own`.
fn client_setting(entry: &Entry, own: &[&str]) -> Read<(String, String)> {
    match crate::action::suggestion(&entry.key, own.iter().copied()) {
        Some(_) => Err(entry.unknown(own)),
        None => entry.setting(),
    }
}

fn producer(section: &Entry) -> Read<ProducerPlan> {
    let mut plan = ProducerPlan::named(&section.key);
    let (mut topic, mut rate) = (None, None);
    for entry in section.table()? {
        match entry.key.as_str() {
            "topic" => topic = Some(topic_name(entry.text()?).map_err(|error| fault(entry.line, error))?),
            "rate" => rate = Some(entry.number(1, limits::RECORDS_PER_SECOND)?),
            _ => plan.settings.push(client_setting(entry, &["topic", "rate"])?),
        }
    }
    if topic.is_some() != rate.is_some() {
        let message = "a producer takes `topic` and `rate` together, or neither and then sends only on a `send` step";
        return Err(fault(section.line, message));
    }
    plan.steady = topic.zip(rate);
    located(section, settings::producer(&plan, &[]).map(drop))?;
    Ok(plan)
}

fn consumer(section: &Entry) -> Read<ConsumerPlan> {
    let mut plan = ConsumerPlan { name: section.key.clone(), topics: vec![], settings: vec![] };
    for entry in section.table()? {
        match entry.key.as_str() {
            "topic" | "topics" => plan.topics.extend(topics(entry)?),
            _ => plan.settings.push(client_setting(entry, &["topic", "topics"])?),
        }
    }
    if plan.topics.is_empty() {
        return Err(fault(section.line, format!("consumer {:?} needs a `topic` to read", plan.name)));
    }
    located(section, settings::consumer(&plan, &[]).map(drop))?;
    Ok(plan)
}

fn step(node: &Node) -> Read<(usize, Step)> {
    let line = node.line;
    if let Some(text) = node.as_text() {
        let step = text.parse().map(Step::Do).map_err(|error| match text.split_once(' ') {
            Some((word @ ("say" | "expect"), _)) => fault(line, format!("put a colon after `{word}`")),
            _ => fault(line, error),
        });
        return Ok((line, step?));
    }
    let step = match node.table("a step")? {
        [entry] if entry.key == "say" => Step::Say(prose(entry)?),
        [entry] if entry.key == "expect" => Step::Expect(entry.text()?.parse().map_err(|error| fault(line, error))?),
        [entry] => {
            let mut unknown = entry.unknown(&["say", "expect"]);
            unknown.message.push_str(" (an action has no colon, as in `- wait 10s`)");
            return Err(unknown);
        }
        [_, second, ..] => return Err(fault(second.line, "a step does one thing; put `- ` before this line")),
        [] => return Err(fault(line, "this step is empty")),
    };
    Ok((line, step))
}
