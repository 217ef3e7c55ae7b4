//! A client as its user writes it.

use std::fmt;

use klamm_wire::TopicName;

use crate::action::{suggestion, topic_name};
use crate::limits;
use crate::settings::{self, SettingFault};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientKind {
    Producer,
    Consumer,
    Processor,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClientPlan {
    pub kind: ClientKind,
    pub name: String,
    /// The lab's [own keys](ClientKind::own_keys) and Kafka's settings alike.
    pub keys: Vec<(String, String)>,
}

impl ClientKind {
    pub const ALL: [Self; 3] = [Self::Producer, Self::Consumer, Self::Processor];

    pub fn word(self) -> &'static str {
        match self {
            Self::Producer => "producer",
            Self::Consumer => "consumer",
            Self::Processor => "processor",
        }
    }

    pub fn produces(self) -> bool {
        self != Self::Consumer
    }

    pub fn consumes(self) -> bool {
        self != Self::Producer
    }

    /// The keys that are not Kafka's, each with what it means.
    pub fn own_keys(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Producer => &[("topic", "Where its steady records go."), ("rate", "Records a second.")],
            _ => &[("topic", "What it reads."), ("topics", "The same as `topic`.")],
        }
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
        self.get("group.id").unwrap_or(&self.name)
    }

    /// All that it reads and writes.
    pub(crate) fn topics(&self) -> Vec<TopicName> {
        let lists = ["topic", "topics"].into_iter().filter_map(|key| self.get(key));
        lists.flat_map(|list| list.split(',')).map(|name| name.trim().into()).collect()
    }

    pub(super) fn settings(&self) -> Vec<(String, String)> {
        self.keys.iter().filter(|(key, _)| self.kind.own_keys().iter().all(|(own, _)| own != key)).cloned().collect()
    }

    pub(crate) fn check(&self) -> Result<(), SettingFault> {
        let fault = |key: Option<&str>, message: String| Err(SettingFault { key: key.map(str::to_owned), message });
        for (key, _) in self.settings() {
            if let Some(close) = suggestion(&key, self.kind.own_keys().iter().map(|(own, _)| *own)) {
                return fault(Some(&key), format!("unknown key {key:?}; did you mean `{close}`?"));
            }
        }
        if let Some(error) = self.topics().iter().find_map(|topic| topic_name(topic).err()) {
            return fault(Some("topic"), error.to_string());
        }
        if self.kind.consumes() {
            if self.topics().is_empty() {
                return fault(None, format!("consumer {:?} needs a `topic` to read", self.name));
            }
            return settings::consumer(&self.name, &self.settings(), &[]).map(drop);
        }
        if self.get("topic").is_some() != self.get("rate").is_some() {
            return fault(None, "a producer takes `topic` and `rate` together, or neither".to_owned());
        }
        if self
            .get("rate")
            .is_some_and(|rate| !rate.parse().is_ok_and(|rate| (1..=limits::RECORDS_PER_SECOND).contains(&rate)))
        {
            return fault(Some("rate"), format!("a rate is 1 to {} records a second", limits::RECORDS_PER_SECOND));
        }
        settings::producer(&self.name, &self.settings(), &[]).map(drop)
    }
}
