//! A client as its user writes it.

use std::fmt;

use klamm_wire::TopicName;

use super::spec::Spec;
use super::streams::{APP, APPLICATION_ID};
use crate::settings::SettingFault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientKind {
    Producer,
    Consumer,
    /// Consumes, and produces one record for each that it reads.
    Processor,
    /// An instance of one of the example applications of `klamm-streams`.
    Streams,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClientPlan {
    pub kind: ClientKind,
    pub name: String,
    /// The lab's [own keys](ClientKind::own_keys) and Kafka's settings alike.
    pub keys: Vec<(String, String)>,
}

impl ClientKind {
    pub const ALL: [Self; 4] = [Self::Producer, Self::Consumer, Self::Processor, Self::Streams];

    pub fn word(self) -> &'static str {
        match self {
            Self::Producer => "producer",
            Self::Consumer => "consumer",
            Self::Processor => "processor",
            Self::Streams => "streams",
        }
    }

    /// Its key in a scenario file.
    pub(crate) fn section(self) -> String {
        format!("{}s", self.word().trim_end_matches('s'))
    }

    /// As a sentence has it.
    pub(crate) fn noun(self) -> &'static str {
        if self == Self::Streams { "Streams instance" } else { self.word() }
    }

    /// Whether it has one producer that the lab drives. A Streams instance keeps its clients to itself.
    pub fn produces(self) -> bool {
        matches!(self, Self::Producer | Self::Processor)
    }

    pub fn consumes(self) -> bool {
        matches!(self, Self::Consumer | Self::Processor)
    }
}

impl fmt::Display for ClientKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.word())
    }
}

impl ClientPlan {
    pub fn new(kind: ClientKind, name: &str, keys: &[(&str, &str)]) -> Self {
        let keys = keys.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        Self { kind, name: name.to_owned(), keys }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.keys.iter().rfind(|(known, _)| known == key).map(|(_, value)| value.as_str())
    }

    pub(crate) fn group(&self) -> &str {
        let given = match self.kind {
            ClientKind::Streams => self.get(APPLICATION_ID).or(self.get(APP)),
            _ => self.get("group.id"),
        };
        given.unwrap_or(&self.name)
    }

    /// All that it reads and writes.
    pub(crate) fn topics(&self) -> Vec<TopicName> {
        if self.kind == ClientKind::Streams {
            return self.ends().map_or(Vec::new(), |(inputs, outputs)| [inputs, outputs].concat());
        }
        let lists = ["topic", "topics", "from", "to"].into_iter().filter_map(|key| self.get(key));
        let names = lists.flat_map(|list| list.split(',')).map(str::trim);
        names.filter(|name| !name.is_empty()).map(TopicName::from).collect()
    }

    pub(crate) fn check(&self) -> Result<(), SettingFault> {
        Spec::read(self, &[]).map(drop)
    }

    /// With these keys in place of its own. One without a value goes back to its default.
    pub(super) fn changed(&self, changes: &[(String, String)]) -> Self {
        let is_same = |one: &str, other: &str| one == other || [one, other].iter().all(|key| is_topics(key));
        let kept = self.keys.iter().filter(|(key, _)| changes.iter().all(|(changed, _)| !is_same(key, changed)));
        let keys = kept.chain(changes.iter().filter(|(_, value)| !value.is_empty())).cloned().collect();
        Self { kind: self.kind, name: self.name.clone(), keys }
    }
}

fn is_topics(key: &str) -> bool {
    matches!(key, "topic" | "topics")
}
