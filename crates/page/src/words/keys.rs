//! The keys of `KEY=VALUE`, and values for them: Kafka's settings that Klamm acts on, and the lab's own keys.

use std::collections::BTreeSet;

use klamm_lab::internal::ClientKind;
use klamm_settings::{Allowed, Effect, Kind, Scope, Setting};

use super::slot::{Slot, topics};
use super::{bare, choice, obstacle_in};
use crate::protocol::{DraftChoice, Scene};

const OF_NEW_TOPICS: [(&str, &str); 3] = [
    ("partitions", "How many partitions it has."),
    ("replication-factor", "How many replicas each partition has."),
    ("replicas", "The brokers that hold every partition, preferred leader first."),
];
const OF_QUOTAS: [(&str, &str); 2] = [
    ("producer_byte_rate", "The bytes a second that they may send to each broker."),
    ("consumer_byte_rate", "The bytes a second that they may fetch from each broker."),
];

/// What the pairs are about, as the first words of the action say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    NewTopic,
    Topic,
    Broker,
    Cluster,
    Quota,
    Client { kind: ClientKind, is_new: bool },
}

impl Owner {
    pub fn of(said: &[String]) -> Self {
        let [verb, object] = [0, 1].map(|place| said.get(place).map_or("", String::as_str));
        match (verb, object, ClientKind::ALL.into_iter().find(|kind| kind.word() == object)) {
            (_, _, Some(kind)) => Self::Client { kind, is_new: verb == "add" },
            ("create", ..) => Self::NewTopic,
            (_, "topic", _) => Self::Topic,
            (_, "broker", _) => Self::Broker,
            (_, "quota", _) => Self::Quota,
            _ => Self::Cluster,
        }
    }

    /// The keys that a filled-in form begins with.
    pub fn usual_keys(self) -> &'static [&'static str] {
        match self {
            Self::NewTopic => &["partitions"],
            Self::Topic | Self::Cluster => &["min.insync.replicas"],
            Self::Broker => &["leader.replication.throttled.rate"],
            Self::Quota => &["producer_byte_rate"],
            Self::Client { kind: ClientKind::Producer, is_new: true } => &["topic", "rate"],
            Self::Client { kind: ClientKind::Consumer, is_new: true } => &["topic"],
            Self::Client { kind: ClientKind::Processor, is_new: true } => &["from", "to"],
            Self::Client { kind: ClientKind::Streams, is_new: true } => &["app"],
            Self::Client { kind: ClientKind::Streams, .. } => &["num.standby.replicas"],
            Self::Client { kind: ClientKind::Producer, .. } => &["acks"],
            Self::Client { .. } => &["work"],
        }
    }

    pub fn own_keys(self) -> Vec<(&'static str, &'static str)> {
        match self {
            Self::NewTopic => OF_NEW_TOPICS.to_vec(),
            Self::Quota => OF_QUOTAS.to_vec(),
            // `in REGION` says where a new client stands, and only a failover moves it.
            Self::Client { kind, .. } => {
                kind.own_keys().iter().copied().filter(|(key, _)| !["topics", "region"].contains(key)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Those that can be given here, by name.
    pub fn settings(self) -> Vec<&'static Setting> {
        let scopes = match self {
            Self::NewTopic | Self::Topic => vec![Scope::Topic],
            Self::Broker | Self::Cluster => vec![Scope::Node],
            Self::Quota => Vec::new(),
            Self::Client { kind: ClientKind::Streams, .. } => vec![Scope::Streams],
            Self::Client { kind, .. } => {
                let parts = [kind.produces().then_some(Scope::Producer), kind.consumes().then_some(Scope::Consumer)];
                parts.into_iter().flatten().collect()
            }
        };
        let is_taken = |setting: &Setting| match self {
            Self::Broker => setting.dynamic && obstacle_in(&format!("set broker 1 {}=", setting.name)).is_none(),
            Self::Cluster => setting.dynamic,
            // The lab gives a client its brokers, on a listener that takes no login.
            Self::Client { .. } if setting.name == "security.protocol" || setting.name.starts_with("sasl.") => false,
            _ if setting.name.starts_with("ssl.") => false,
            _ => !setting.required,
        };
        let mut seen = BTreeSet::new();
        let settings = scopes.into_iter().flat_map(Scope::settings);
        let settings = settings.filter(|it| it.effect == Effect::Applied && is_taken(it));
        let mut settings: Vec<_> = settings.filter(|setting| seen.insert(setting.name)).collect();
        settings.sort_by_key(|setting| setting.name);
        settings
    }

    pub fn keys(self) -> Vec<DraftChoice> {
        let kafkas = self.settings().into_iter().map(|setting| (setting.name, setting.meaning));
        self.own_keys().into_iter().chain(kafkas).map(|(key, meaning)| choice(key, meaning)).collect()
    }

    /// The likeliest first.
    pub fn values(self, key: &str, scene: &Scene, said: &[String]) -> Vec<DraftChoice> {
        let setting = self.settings().into_iter().find(|setting| setting.name == key);
        let name = said.get(2).filter(|_| matches!(self, Self::Client { .. }));
        let mut values = match key {
            "topic" | "from" | "to" => topics(scene),
            "replicas" => Slot::Brokers.values(scene, said),
            "group.id" => bare(name.into_iter().chain(scene.groups.keys().filter(|group| Some(*group) != name))),
            "transactional.id" | "group.instance.id" | "client.id" => bare(name),
            _ => bare([choices(key, setting), suggestions(key).to_vec()].concat()),
        };
        if let Some(default) = setting.and_then(|setting| setting.default).filter(|default| !default.is_empty()) {
            match values.iter_mut().find(|known| known.value == default) {
                Some(known) => known.meaning = "Kafka's default.".to_owned(),
                None => values.push(choice(default, "Kafka's default.")),
            }
        }
        values
    }
}

/// Empty unless the key takes only these.
pub(super) fn choices(key: &str, setting: Option<&Setting>) -> Vec<&'static str> {
    match (key, setting.map(|setting| (setting.kind, setting.allowed))) {
        (_, Some((Kind::Boolean, _))) => vec!["true", "false"],
        ("cleanup.policy" | "log.cleanup.policy", _) => vec!["compact", "delete", "compact,delete"],
        (_, Some((Kind::String, Allowed::OneOf(words)))) => words.to_vec(),
        ("acks", _) => vec!["1", "0", "all"],
        ("commit", _) => vec!["after", "before", "auto", "background", "never"],
        ("app", _) => vec!["totals", "orders", "clicks"],
        ("repartition", _) => vec!["true", "false"],
        ("offsets", _) => vec!["outside", "inside"],
        ("transaction-version", _) => vec!["1", "2"],
        _ => Vec::new(),
    }
}

/// Values worth trying, for a key that takes many.
pub(super) fn suggestions(key: &str) -> &'static [&'static str] {
    match key {
        "partitions" => &["3", "1", "6", "12"],
        "replication-factor" => &["1", "2", "3"],
        "min.insync.replicas" => &["2", "1", "3"],
        "rate" => &["10", "0", "1", "50", "100", "1000"],
        "keys" | "tombstone-every" | "abort-every" | "transaction-size" => &["5", "2", "10"],
        "size" => &["100", "1000", "100000"],
        "internal.segment.bytes" | "internal.log.segment.bytes" => &["1000", "200", "10000"],
        "schema" => &["customer:string,cents:long", "customer:string,cents:long,currency:string=EUR"],
        "amounts" => &["100"],
        "key-prefix" => &["key-"],
        "parts" => &["rates", "pairs", "profiles", "rates,pairs"],
        "disorder" | "window" | "grace" | "within" => &["10s", "1s", "1m"],
        "num.standby.replicas" | "num.stream.threads" => &["1", "2"],
        "work" => &["10ms", "100ms", "1s", "10s"],
        "partition.assignment.strategy" => &["range", "roundrobin", "cooperative-sticky"],
        "group.remote.assignor" => &["uniform", "range"],
        "retention.ms" | "log.retention.ms" => &["60000", "10000", "-1"],
        "producer_byte_rate" | "consumer_byte_rate" => &["10000", "1000", "1000000"],
        _ if key.ends_with(".throttled.rate") => &["1000", "100000"],
        _ if key.ends_with(".throttled.replicas") => &["*"],
        _ => &[],
    }
}
