//! Every key that a file may hold: applied, ignored with a warning, or refused because ignoring it is not safe.

use klamm_settings::{Effect, Scope};

use super::ConfigError;
use super::clients::{ROLES, Role};
use super::file::File;

/// Where a setting may stand, beside under a flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    Flow,
    Global,
    /// Also under the target's alias, as MirrorMaker 2 has it for the settings of its workers.
    Target,
}

const EXCLUDED_CONFIGS: &str = r"follower\.replication\.throttled\.replicas,leader\.replication\.throttled\.replicas,
    message\.timestamp\.difference\.max\.ms,message\.timestamp\.type,unclean\.leader\.election\.enable,
    min\.insync\.replicas";

/// With their defaults.
const APPLIED: &[(&str, Reach, &str)] = &[
    ("enabled", Reach::Flow, "false"),
    ("topics", Reach::Global, ".*"),
    ("topics.exclude", Reach::Global, r"mm2.*\.internal,.*\.replica,__.*"),
    ("groups", Reach::Global, ".*"),
    ("groups.exclude", Reach::Global, "console-consumer-.*,connect-.*,__.*"),
    ("config.properties.exclude", Reach::Global, EXCLUDED_CONFIGS),
    ("use.defaults.from", Reach::Global, "target"),
    ("replication.policy.class", Reach::Global, "DefaultReplicationPolicy"),
    ("replication.policy.separator", Reach::Global, "."),
    ("replication.policy.internal.topic.separator.enabled", Reach::Global, "true"),
    ("heartbeats.replication.enabled", Reach::Global, "true"),
    ("refresh.topics.enabled", Reach::Global, "true"),
    ("refresh.topics.interval.seconds", Reach::Global, "600"),
    ("refresh.groups.enabled", Reach::Global, "true"),
    ("refresh.groups.interval.seconds", Reach::Global, "600"),
    ("sync.topic.configs.enabled", Reach::Global, "true"),
    ("sync.topic.configs.interval.seconds", Reach::Global, "600"),
    ("sync.group.offsets.enabled", Reach::Global, "false"),
    ("sync.group.offsets.interval.seconds", Reach::Global, "60"),
    ("emit.heartbeats.enabled", Reach::Global, "true"),
    ("emit.heartbeats.interval.seconds", Reach::Global, "1"),
    ("emit.checkpoints.enabled", Reach::Global, "true"),
    ("emit.checkpoints.interval.seconds", Reach::Global, "60"),
    ("emit.offset-syncs.enabled", Reach::Global, "true"),
    ("offset-syncs.topic.location", Reach::Global, "source"),
    ("offset.lag.max", Reach::Global, "100"),
    ("admin.timeout.ms", Reach::Global, "60000"),
    ("replication.factor", Reach::Global, "2"),
    ("checkpoints.topic.replication.factor", Reach::Global, "3"),
    ("heartbeats.topic.replication.factor", Reach::Global, "3"),
    ("offset-syncs.topic.replication.factor", Reach::Global, "3"),
    ("offset.storage.replication.factor", Reach::Target, "3"),
    ("offset.storage.partitions", Reach::Target, "1"),
    ("offset.storage.topic", Reach::Target, ""),
    ("offset.flush.interval.ms", Reach::Target, "60000"),
];

/// A name that ends in a dot stands for all that start with it.
const IGNORED: &[(&str, &[&str])] = &[
    (
        "the mirror keeps no Connect configs or status",
        &["config.storage.", "status.storage.", "offset.storage.", "config.action.reload"],
    ),
    (
        "the mirror is one process, with no Connect workers, tasks or REST API",
        &[
            "tasks.max",
            "tasks.max.enforce",
            "task.",
            "worker.",
            "rest.",
            "listeners",
            "plugin.",
            "name",
            "group.id",
            "connector.",
            "scheduled.rebalance.max.delay.ms",
            "dedicated.mode.enable.internal.rest",
            "transaction.boundary",
            "offset.flush.timeout.ms",
            "consumer.poll.timeout.ms",
            "key.converter.",
            "value.converter.",
            "header.converter.",
        ],
    ),
    ("the mirror never skips a record that fails", &["errors."]),
    ("the mirror has none of Kafka's metrics", &["metric.", "metrics.", "add.source.alias.to.metrics"]),
    ("the mirror copies no ACLs", &["sync.topic.acls.interval.seconds"]),
    ("the mirror always changes configs one by one", &["use.incremental.alter.configs"]),
];

const ACLS: &str = "sync.topic.acls.enabled";
const BYTES: &str = "ByteArrayConverter";
const NO_CLASSES: &str = "the mirror loads no Java classes";

/// Each with the one value, or class, that is harmless.
const REFUSED: &[(&str, &str, &str)] = &[
    ("exactly.once.source.support", "disabled", "the mirror delivers at least once, so a crash can repeat records"),
    ("exactly.once.support", "requested", "the mirror delivers at least once, so a crash can repeat records"),
    ("transforms", "", "records would be copied untransformed"),
    ("predicates", "", "records would be copied untransformed"),
    ("key.converter", BYTES, "records would be copied unconverted"),
    ("value.converter", BYTES, "records would be copied unconverted"),
    ("header.converter", BYTES, "records would be copied unconverted"),
    ("topic.filter.class", "DefaultTopicFilter", NO_CLASSES),
    ("group.filter.class", "DefaultGroupFilter", NO_CLASSES),
    ("config.property.filter.class", "DefaultConfigPropertyFilter", NO_CLASSES),
    ("forwarding.admin.class", "ForwardingAdmin", NO_CLASSES),
    ("offsets.storage.topic", "", "positions would be looked for elsewhere; set offset.storage.topic"),
    ("config.providers", "", "references to providers would be taken as values"),
    ("topics.blacklist", "", "Kafka 4 calls it topics.exclude"),
    ("groups.blacklist", "", "Kafka 4 calls it groups.exclude"),
    ("config.properties.blacklist", "", "Kafka 4 calls it config.properties.exclude"),
];

/// Without one of these, the mirror would copy or expose what it was meant not to.
const GUARDS: &[&str] =
    &["topics", "topics.exclude", "isolation.level", "security.protocol", "ssl.truststore.location"];

/// What a key starts with.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Global,
    Cluster,
    Flow,
}

pub(super) fn applied(name: &str) -> Option<(&'static str, Reach, &'static str)> {
    APPLIED.iter().copied().find(|(known, ..)| *known == name)
}

/// Judges each key by its name. Values are checked where they are read.
pub(super) fn check(file: &File<'_>) -> Result<(), ConfigError> {
    for (key, value) in file.properties.iter().filter(|(key, _)| *key != "clusters") {
        let (level, name) = split(key, &file.clusters);
        let (role, setting) = client_setting(level, name);
        let is_ignored =
            |names: &[&str]| names.iter().any(|it| name == *it || it.ends_with('.') && name.starts_with(it));
        if let Some((_, reach, _)) = applied(name) {
            match (level, reach) {
                (Level::Flow, _) | (Level::Global, Reach::Global) | (_, Reach::Target) => {}
                _ => file.warn(key, format!("ignored: it belongs to a flow, as in {}.{name}", example(file))),
            }
        } else if let Some((_, harmless, reason)) = REFUSED.iter().find(|(known, ..)| *known == name) {
            if !value.trim().rsplit('.').next().is_some_and(|value| value.eq_ignore_ascii_case(harmless)) {
                return Err(file.error(key, format!("cannot be honoured: {reason}")));
            }
        } else if name == ACLS {
            if !value.trim().eq_ignore_ascii_case("false") {
                file.warn(key, "ignored: the mirror copies no ACLs");
            }
        } else if let Some((reason, _)) = IGNORED.iter().find(|(_, names)| is_ignored(names)) {
            file.warn(key, format!("ignored: {reason}"));
        } else if !scopes(role).any(|scope| scope.find(setting).is_some()) {
            unknown(file, key, (role, setting))?;
        } else if level == Level::Flow && setting == name {
            let example = format!("{}.{name}", file.clusters[0]);
            return Err(file.error(key, format!("a client's setting belongs to a cluster, as in {example}")));
        }
    }
    Ok(())
}

fn example(file: &File<'_>) -> String {
    format!("{}->{}", file.clusters[0], file.clusters[1])
}

/// Of aliases that start alike, the longest wins.
fn split<'a>(key: &'a str, clusters: &[String]) -> (Level, &'a str) {
    let after = |text: &'a str, mark: &str| {
        let rests = clusters.iter().filter_map(|alias| text.strip_prefix(alias.as_str())?.strip_prefix(mark));
        rests.min_by_key(|rest| rest.len())
    };
    match (after(key, "->").and_then(|rest| after(rest, ".")), after(key, ".")) {
        (Some(name), _) => (Level::Flow, name),
        (None, Some(name)) if applied(key).is_none() => (Level::Cluster, name),
        _ => (Level::Global, key),
    }
}

/// Takes `source.`, `cluster.`, `consumer.`, `override.` and their like off the front.
fn client_setting(level: Level, name: &str) -> (Option<Role>, &str) {
    let sided = name.strip_prefix("source.").or(name.strip_prefix("target.")).filter(|_| level != Level::Cluster);
    if let Some(setting) = sided.and_then(|rest| rest.strip_prefix("cluster.")) {
        return (None, setting);
    }
    let of_role = |role: Role| Some((role, sided.unwrap_or(name).strip_prefix(role.name())?.strip_prefix('.')?));
    match ROLES.into_iter().find_map(of_role) {
        Some((role, setting)) if sided.is_some() || level == Level::Cluster => (Some(role), setting),
        Some((role, setting)) => (Some(role), setting.strip_prefix("override.").unwrap_or(setting)),
        None => (None, name),
    }
}

fn scopes(role: Option<Role>) -> impl Iterator<Item = Scope> {
    ROLES.into_iter().filter(move |&it| role.is_none_or(|role| role == it)).map(Role::scope)
}

fn unknown(file: &File<'_>, key: &str, (role, name): (Option<Role>, &str)) -> Result<(), ConfigError> {
    if let Some(hint) = misaddressed(file, name).filter(|_| name == key) {
        // The keys of a cluster that was taken off the list are harmless, but those of a misspelt one are not.
        let flows =
            Vec::from_iter(file.clusters.iter().flat_map(|a| file.clusters.iter().map(move |b| format!("{a}->{b}"))));
        let flow = key.split('.').next().filter(|first| first.contains("->"));
        let is_misspelt = flow.is_none_or(|flow| nearest(flow, flows.iter().map(String::as_str)).is_some());
        if is_misspelt && GUARDS.iter().chain(REFUSED.iter().map(|row| &row.0)).any(|guard| key.ends_with(guard)) {
            return Err(file.error(key, format!("not safe to ignore, and {hint}")));
        }
        file.warn(key, format!("ignored: {hint}"));
        return Ok(());
    }
    let own = APPLIED.iter().map(|row| row.0).chain(REFUSED.iter().map(|row| row.0)).chain([ACLS]);
    let own = own.filter(|_| role.is_none());
    let suggestion = nearest(name, own).or_else(|| scopes(role).find_map(|scope| scope.suggest(name)));
    let Some(meant) = suggestion else {
        file.warn(key, "unknown, and ignored");
        return Ok(());
    };
    let is_refused = |scope: Scope| scope.find(meant).is_some_and(|row| matches!(row.effect, Effect::Refused(_)));
    if GUARDS.contains(&meant) || REFUSED.iter().any(|row| row.0 == meant) || scopes(role).any(is_refused) {
        return Err(file.error(key, format!("unknown; did you mean {meant}? That one is not safe to ignore")));
    }
    file.warn(key, format!("unknown, and ignored; did you mean {meant}?"));
    Ok(())
}

/// For a key that starts with a flow or a cluster that the file does not have.
fn misaddressed(file: &File<'_>, key: &str) -> Option<String> {
    if key.contains("->") {
        return Some(format!("a flow joins two of the clusters {}, as in {}", file.clusters.join(", "), example(file)));
    }
    let (first, rest) = key.split_once('.')?;
    let (role, setting) = client_setting(Level::Cluster, rest);
    let is_known = applied(rest).is_some() || scopes(role).any(|scope| scope.find(setting).is_some());
    let alias = nearest(first, file.clusters.iter().map(String::as_str)).filter(|_| is_known)?;
    Some(format!("it names no cluster; did you mean the cluster {alias}?"))
}

fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |name: &str| name.chars().take(100).collect::<String>().to_lowercase().replace(['_', '-'], ".");
    let (distance, nearest) = known.map(|it| (strsim::damerau_levenshtein(&plain(name), &plain(it)), it)).min()?;
    (distance <= (name.len() / 4).clamp(1, 4)).then_some(nearest)
}
