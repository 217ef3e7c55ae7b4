//! What can be done to and by a simulated client.

use std::fmt;

use klamm_wire::{TopicName, TopicPartition};

use super::ClientKind;
use crate::action::{Parsed, Quoted, Words, number};
use crate::limits;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientAction {
    Send { records: u32, to: Destination, producer: Option<String> },
    Start(ClientKind, String),
    Stop(ClientKind, String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    pub topic: TopicName,
    pub partition: Option<i32>,
}

impl ClientAction {
    /// The verbs that begin no other action.
    pub(crate) const VERBS: &[&str] = &["send"];
    /// Each form's pattern, an example, and what it does.
    pub const FORMS: &[(&str, &str, &str)] =
        &[("send N records to TOPIC", "send 5 records to orders", "Sends records.")];

    /// Takes no word unless the action is about clients.
    pub(crate) fn read(words: &mut Words) -> Option<Parsed<Self>> {
        if words.skip("send") {
            return Some(send(words));
        }
        let kind = ClientKind::ALL.into_iter().find(|kind| words.peek_at(1) == Some(kind.word()))?;
        let change = if words.skip("start") {
            Self::Start
        } else if words.skip("stop") {
            Self::Stop
        } else {
            return None;
        };
        words.skip(kind.word());
        Some(words.name("a client's name").map(|name| change(kind, name)))
    }

    /// The partitions that must exist. A whole topic is given as its partition 0.
    pub(crate) fn partitions(&self) -> Vec<TopicPartition> {
        match self {
            Self::Send { to, .. } => vec![TopicPartition::new(to.topic.clone(), to.partition.unwrap_or(0))],
            _ => vec![],
        }
    }
}

fn send(words: &mut Words) -> Parsed<ClientAction> {
    let in_range = |word: &str| number(word).filter(|count| (1..=limits::RECORDS_PER_SEND).contains(count));
    let records = words.take(&format!("a number of records, from 1 to {}", limits::RECORDS_PER_SEND), in_range)?;
    words.one_of(&["records", "record"])?;
    words.one_of(&["to"])?;
    let topic = words.topic()?;
    let partition = words.skip("partition").then(|| words.number("a partition's number")).transpose()?;
    let producer = match words.peek() {
        Some(_) => Some(words.one_of(&["from"]).and_then(|_| words.name("a producer's name"))?),
        None => None,
    };
    Ok(ClientAction::Send { records, to: Destination { topic, partition }, producer })
}

impl fmt::Display for ClientAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Send { records, to, producer } => {
                write!(f, "send {records} record{} to {}", if *records == 1 { "" } else { "s" }, to.topic)?;
                to.partition.iter().try_for_each(|index| write!(f, " partition {index}"))?;
                producer.iter().try_for_each(|name| write!(f, " from {}", Quoted(name)))
            }
            Self::Start(kind, name) => write!(f, "start {kind} {}", Quoted(name)),
            Self::Stop(kind, name) => write!(f, "stop {kind} {}", Quoted(name)),
        }
    }
}
