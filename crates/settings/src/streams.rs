//! From properties to the settings of a Streams instance and of its clients.
//!
//! A client's setting may be given bare, for every client that has it, or after a prefix. The narrower prefix wins.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_wire::topics::validate_name;

use crate::given::Given;
use crate::{
    AdminSettings, ConsumerSettings, Credentials, Guarantee, ProducerSettings, Properties, Scope, SettingsError,
    StreamsSettings, Warning,
};

const SOURCE: &str = "Streams";
const CLIENTS: [Scope; 3] = [Scope::Consumer, Scope::Producer, Scope::Admin];

const PREFIXES: [&str; 7] =
    ["consumer.", "main.consumer.", "restore.consumer.", "global.consumer.", "producer.", "admin.", "topic."];

/// Older names, and what they are now.
const RENAMED: [(&str, &str); 3] = [
    ("cache.max.bytes.buffering", "statestore.cache.max.bytes"),
    ("default.deserialization.exception.handler", "deserialization.exception.handler"),
    ("default.production.exception.handler", "production.exception.handler"),
];

/// Settings of clients that only Streams may choose.
const RESERVED: [&str; 7] = [
    "allow.auto.create.topics",
    "enable.auto.commit",
    "group.id",
    "group.protocol",
    "group.remote.assignor",
    "partition.assignment.strategy",
    "transactional.id",
];

/// Each thread adds its own `client.id`, `transactional.id` and the end of its `group.instance.id`.
#[derive(Clone, Debug, PartialEq)]
pub struct StreamsClients {
    pub main_consumer: ConsumerSettings,
    pub restore_consumer: ConsumerSettings,
    pub global_consumer: ConsumerSettings,
    pub producer: ProducerSettings,
    pub admin: AdminSettings,
    /// For the internal topics.
    pub topic: BTreeMap<String, String>,
}

impl StreamsSettings {
    pub fn from_properties(properties: &Properties) -> Result<(Self, Vec<Warning>), SettingsError> {
        let (own, mut warnings) = own_properties(properties);
        let given = Given::check(Scope::Streams, &own)?;
        let application = given.text("application.id");
        validate_name(application).map_err(|reason| given.invalid("application.id", &reason.to_string()))?;
        let is_exact = given.typed::<Guarantee>("processing.guarantee")? == Guarantee::ExactlyOnce;
        let clients = StreamsClients::read(properties, application, is_exact, &mut warnings)?;
        let mut settings = Self::read(|it| given.value(it), clients).map_err(|it| given.unreadable(it))?;
        if is_exact && !given.has("commit.interval.ms") {
            settings.commit_interval = Duration::from_millis(100);
        }
        let timeout = settings.clients.producer.transaction_timeout;
        if is_exact && settings.commit_interval >= timeout {
            let reason = format!("must be less than transaction.timeout.ms ({})", timeout.as_millis());
            return Err(given.error("commit.interval.ms", reason));
        }
        if settings.replication_factor == Some(0) {
            return Err(given.invalid("replication.factor", "Value must be -1 or at least 1"));
        }
        if let Some(Err(reason)) = settings.dead_letter_topic.as_deref().map(validate_name) {
            return Err(given.invalid("errors.dead.letter.queue.topic.name", &reason.to_string()));
        }
        warnings.extend(given.into_warnings());
        warnings.sort_by_cached_key(|it| (it.origin.line.unwrap_or(u32::MAX), it.to_string()));
        warnings.dedup();
        Ok((settings, warnings))
    }
}

/// Those that are for no client, under their present names.
fn own_properties(properties: &Properties) -> (Properties, Vec<Warning>) {
    let is_for_clients = |key: &str| {
        let is_bare = CLIENTS.iter().any(|scope| scope.find(key).is_some());
        is_bare || PREFIXES.iter().any(|prefix| key.starts_with(prefix))
    };
    let renamed = |key: &str| RENAMED.iter().find(|(old, _)| *old == key).map(|(_, new)| *new);
    let mut warnings = Vec::new();
    let mut own = properties.select(renamed);
    own.extend(&properties.select(|key| {
        if Scope::Streams.find(key).is_some() {
            return Some(key);
        }
        if is_for_clients(key) || renamed(key).is_some() {
            return None;
        }
        match CLIENTS.iter().find_map(|scope| scope.suggest(key)).filter(|_| Scope::Streams.suggest(key).is_none()) {
            // A client judges a misspelling of its own setting, which may be one that it has to refuse.
            Some(_) => None,
            None => Some(key),
        }
    }));
    for (key, _) in properties.iter().filter(|(key, _)| *key != "group.protocol") {
        let bare = PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix)).unwrap_or(key);
        if RESERVED.contains(&bare) {
            let reason = "ignored: Streams sets this itself".to_owned();
            warnings.push(Warning { origin: properties.origin(key), key: key.to_owned(), reason });
        }
    }
    (own, warnings)
}

impl StreamsClients {
    pub fn credentials(&self) -> [&Credentials; 5] {
        let Self { main_consumer, restore_consumer, global_consumer, producer, admin, .. } = self;
        [&main_consumer.client, &restore_consumer.client, &global_consumer.client, &producer.client, &admin.client]
            .map(|client| &client.credentials)
    }

    fn read(
        properties: &Properties,
        application: &str,
        is_exact: bool,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self, SettingsError> {
        let layered = |scope: Scope, defaults: &[(&str, &str)], prefixes: &[&str], fixed: &[(&str, &str)]| {
            let mut layers = properties.select(|_| None);
            layers.extend(&Properties::from_pairs(SOURCE, defaults.iter().copied()));
            let is_misspelt = |key: &str| {
                let is_known = CLIENTS.iter().any(|scope| scope.find(key).is_some());
                !is_known && scope.suggest(key).is_some() && Scope::Streams.suggest(key).is_none()
            };
            let is_free = |key: &&str| !RESERVED.contains(key);
            let is_own = |key: &&str| scope.find(key).is_some() || is_misspelt(key);
            layers.extend(&properties.select(|key| Some(key).filter(is_own).filter(is_free)));
            for prefix in prefixes {
                layers.extend(&properties.select(|key| key.strip_prefix(prefix).filter(is_free)));
            }
            layers.extend(&Properties::from_pairs(SOURCE, fixed.iter().copied()));
            layers
        };
        fn keep<T>((settings, more): (T, Vec<Warning>), warnings: &mut Vec<Warning>) -> T {
            warnings.extend(more);
            settings
        }
        let mut consumer = |prefix, fixed: &[(&str, &str)]| {
            let mut defaults = vec![("auto.offset.reset", "earliest"), ("max.poll.records", "1000")];
            // Each input holds a fetch that is being processed, and the next.
            defaults.extend((prefix == "main.consumer.").then_some(("max.partition.fetch.bytes", "262144")));
            let always = [("enable.auto.commit", "false"), ("allow.auto.create.topics", "false")];
            let layers = layered(Scope::Consumer, &defaults, &["consumer.", prefix], &[&always, fixed].concat());
            ConsumerSettings::from_properties(&layers).map(|read| keep(read, warnings))
        };
        let committed = ("isolation.level", "read_committed");
        let isolation: &[_] = if is_exact { &[committed] } else { &[] };
        let main_consumer = consumer("main.consumer.", &[isolation, &[("group.id", application)]].concat())?;
        let restore_consumer = consumer("restore.consumer.", &[committed, ("auto.offset.reset", "none")])?;
        let global_consumer = consumer("global.consumer.", &[isolation, &[("auto.offset.reset", "none")]].concat())?;
        let defaults = [("linger.ms", "100"), ("transaction.timeout.ms", "10000")];
        let idempotence: &[_] = if is_exact { &[("enable.idempotence", "true")] } else { &[] };
        let producer = layered(Scope::Producer, &defaults, &["producer."], idempotence);
        let producer = keep(ProducerSettings::from_properties(&producer)?, warnings);
        let admin = keep(AdminSettings::from_properties(&layered(Scope::Admin, &[], &["admin."], &[]))?, warnings);
        let topic = properties.select(|key| key.strip_prefix("topic."));
        // The brokers judge a name that Klamm's table lacks, or a value that Klamm would refuse.
        for (key, value) in topic.iter() {
            if let Some(Err(reason)) = Scope::Topic.find(key).map(|setting| setting.check(value)) {
                return Err(SettingsError { origin: topic.origin(key), key: Some(format!("topic.{key}")), reason });
            }
        }
        let topic = topic.iter().map(|(key, value)| (key.to_owned(), value.trim().to_owned())).collect();
        Ok(Self { main_consumer, restore_consumer, global_consumer, producer, admin, topic })
    }
}
