//! The settings of a flow's clients, gathered from every level of the file.

use std::collections::BTreeMap;

use klamm_settings::{
    AdminSettings, ConsumerSettings, OffsetReset, ProducerSettings, Properties, Scope, SettingsError, Warning,
};

use super::ConfigError;
use super::file::Pair;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Consumer,
    Producer,
    Admin,
}

pub(super) const ROLES: [Role; 3] = [Role::Consumer, Role::Producer, Role::Admin];

/// Where the mirror's defaults are not a client's.
const DEFAULTS: [(Role, &str, &str); 5] = [
    (Role::Consumer, "auto.offset.reset", "earliest"),
    (Role::Consumer, "fetch.max.bytes", "2097152"),
    (Role::Producer, "batch.size", "524288"),
    (Role::Producer, "buffer.memory", "4194304"),
    (Role::Producer, "max.in.flight.requests.per.connection", "3"),
];

const IGNORED: &[(&str, &[&str])] = &[
    (
        "the mirror always writes idempotently with acks=all, and retries until it succeeds",
        &["acks", "enable.idempotence", "retries", "delivery.timeout.ms", "max.block.ms", "transaction.timeout.ms"],
    ),
    ("the mirror sends what it has at once, to the partition that it came from", &["linger.ms", "partitioner"]),
    (
        "the mirror reads whole batches from leaders, in no group",
        &[
            "group.id",
            "group.instance.id",
            "group.protocol",
            "group.remote.assignor",
            "partition.assignment.strategy",
            "session.timeout.ms",
            "heartbeat.interval.ms",
            "max.poll.interval.ms",
            "max.poll.records",
            "enable.auto.commit",
            "auto.commit.interval.ms",
            "allow.auto.create.topics",
            "client.rack",
        ],
    ),
];

/// For one of a flow's two clusters.
#[derive(Clone)]
pub(crate) struct Clients {
    pub alias: String,
    pub consumer: ConsumerSettings,
    pub producer: ProducerSettings,
    pub admin: AdminSettings,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Consumer => "consumer",
            Self::Producer => "producer",
            Self::Admin => "admin",
        }
    }

    pub fn scope(self) -> Scope {
        match self {
            Self::Consumer => Scope::Consumer,
            Self::Producer => Scope::Producer,
            Self::Admin => Scope::Admin,
        }
    }
}

impl Clients {
    /// `alias` is the pair's source or its target.
    pub(super) fn read(pair: &Pair<'_>, alias: &str) -> Result<Self, ConfigError> {
        let consumer = read(pair, alias, Role::Consumer, ConsumerSettings::from_properties)?;
        if consumer.auto_offset_reset == OffsetReset::None {
            let key = &gather(pair, alias, Role::Consumer)["auto.offset.reset"];
            return Err(pair.file.invalid(key, "a new partition has no position yet, so use earliest or latest"));
        }
        Ok(Self {
            alias: alias.to_owned(),
            consumer,
            producer: read(pair, alias, Role::Producer, ProducerSettings::from_properties)?,
            admin: read(pair, alias, Role::Admin, AdminSettings::from_properties)?,
        })
    }
}

type Checked<Settings> = Result<(Settings, Vec<Warning>), SettingsError>;

fn read<Settings>(
    pair: &Pair<'_>,
    alias: &str,
    role: Role,
    check: fn(&Properties) -> Checked<Settings>,
) -> Result<Settings, ConfigError> {
    let (file, keys) = (pair.file, gather(pair, alias, role));
    let defaults = DEFAULTS.iter().filter(|row| row.0 == role).map(|&(_, name, value)| (name, value));
    let mut properties = Properties::from_pairs("", defaults);
    properties.set("", "client.id", format!("mirror-{}-{}", pair.source, pair.target));
    if role == Role::Admin {
        let timeout = pair.millis("admin.timeout.ms")?.as_millis().min(i32::MAX as u128);
        if timeout < 30_000 && !keys.contains_key("request.timeout.ms") {
            properties.set("", "request.timeout.ms", timeout);
        }
        if pair.entry("admin.timeout.ms").1 != "60000" {
            properties.set("", "default.api.timeout.ms", timeout);
        }
    }
    for (&name, key) in &keys {
        match IGNORED.iter().find(|(_, names)| names.contains(&name)) {
            Some((reason, _)) => file.warn(key, format!("ignored: {reason}")),
            None if name == "transactional.id" => {
                return Err(file.error(key, "cannot be honoured: the mirror writes no transactions"));
            }
            None => properties.set("", name, file.properties.get(key).unwrap_or_default()),
        }
    }
    let key_of = |name: &str| keys.get(name).cloned().unwrap_or_else(|| format!("{alias}.{name}"));
    let (settings, warnings) = check(&properties).map_err(|SettingsError { key, reason, .. }| {
        let key = key_of(&key.unwrap_or_default());
        let quotes_a_secret = file.may_be_secret(&key) && reason.starts_with("invalid value \"");
        if quotes_a_secret { file.invalid(&key, "") } else { file.error(&key, reason) }
    })?;
    warnings.iter().for_each(|warning| file.warn(&key_of(&warning.key), &warning.reason));
    Ok(settings)
}

/// The key that counts for each of the role's settings.
fn gather(pair: &Pair<'_>, alias: &str, role: Role) -> BTreeMap<&'static str, String> {
    let (flow, scope, role) = (&pair.name, role.scope(), role.name());
    let side = if alias == pair.source { "source" } else { "target" };
    let weakest_first = [
        String::new(),
        format!("{role}."),
        format!("{side}.cluster."),
        format!("{alias}."),
        format!("{flow}.{side}.cluster."),
        format!("{side}.{role}."),
        format!("{flow}.{role}."),
        format!("{alias}.{role}."),
        format!("{flow}.{side}.{role}."),
        format!("{role}.override."),
        format!("{flow}.{role}.override."),
    ];
    let mut keys = BTreeMap::new();
    for prefix in weakest_first {
        // In MirrorMaker 2 an override reaches only the clients of the target's worker.
        if prefix.ends_with(".override.") && (side == "source") != (role == "consumer") {
            continue;
        }
        let settings = pair.file.properties.iter().filter_map(|(key, _)| Some((key.strip_prefix(&prefix)?, key)));
        keys.extend(settings.filter_map(|(name, key)| Some((scope.find(name)?.name, key.to_owned()))));
    }
    keys
}
