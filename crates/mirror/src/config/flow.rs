//! What one direction between two clusters does: its flow, and its heartbeats.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use klamm_events::Listed;
use klamm_settings::IsolationLevel;
use klamm_wire::topics::validate_name;

use super::file::Pair;
use super::{Clients, ConfigError, is_fit_for_a_name};
use crate::naming::{Naming, Pattern, Policy, checkpoints_topic};

/// Copying from one cluster to another.
#[derive(Clone)]
pub struct Flow {
    pub(crate) name: Arc<str>,
    pub(crate) naming: Naming,
    pub(crate) from: Clients,
    pub(crate) to: Clients,
    groups: Pattern,
    excluded_groups: Pattern,
    pub(crate) excluded_configs: Pattern,
    pub(crate) copies_default_configs: bool,
    pub(crate) replication_factor: i16,
    pub(crate) offset_lag_max: i64,
    pub(crate) save_every: Duration,
    pub(crate) find_topics_every: Option<Duration>,
    pub(crate) sync_configs_every: Option<Duration>,
    pub(crate) find_groups_every: Option<Duration>,
    pub(crate) checkpoint_every: Option<Duration>,
    pub(crate) sync_groups_every: Option<Duration>,
    pub(crate) positions: OwnTopic,
    pub(crate) checkpoints: OwnTopic,
    pub(crate) offset_syncs: Option<OwnTopic>,
    pub(crate) has_syncs_on_target: bool,
}

/// A compacted topic that the mirror creates for itself.
#[derive(Clone, Debug)]
pub(crate) struct OwnTopic {
    pub name: String,
    pub partitions: i16,
    pub replication_factor: i16,
    /// The setting that gives the replication factor.
    pub setting: &'static str,
}

/// The heartbeats that one cluster gets in the name of another. As in MirrorMaker 2, they need no flow.
#[derive(Clone)]
pub(crate) struct Pulse {
    pub name: Arc<str>,
    pub source: String,
    pub target: String,
    pub to: Clients,
    pub every: Duration,
    pub topic: OwnTopic,
}

impl Flow {
    /// The alias of the cluster that is read.
    pub fn source(&self) -> &str {
        &self.naming.source
    }

    /// The alias of the cluster that is written.
    pub fn target(&self) -> &str {
        &self.naming.target
    }

    /// Such as `west->east`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it copies a topic of the source. That includes heartbeats.
    pub fn copies(&self, topic: &str) -> bool {
        self.naming.copies(topic)
    }

    /// What the copy of a topic is called on the target.
    pub fn remote_name(&self, topic: &str) -> String {
        self.naming.remote_name(topic)
    }

    /// Whether it leaves open and aborted transactions out.
    pub fn reads_committed(&self) -> bool {
        self.from.consumer.isolation_level == IsolationLevel::ReadCommitted
    }

    /// Whether it translates the offsets of a group.
    pub fn checkpoints(&self, group: &str) -> bool {
        self.checkpoint_every.is_some() && self.groups.matches(group) && !self.excluded_groups.matches(group)
    }

    /// The topic on the target that holds its checkpoints.
    pub fn checkpoints_topic(&self) -> &str {
        &self.checkpoints.name
    }

    /// `None` unless it is enabled.
    pub(super) fn read(pair: &Pair<'_>) -> Result<Option<Self>, ConfigError> {
        if !pair.is("enabled")? {
            return Ok(None);
        }
        let topics = (pair.pattern("topics")?, pair.pattern("topics.exclude")?);
        let always_copies_heartbeats = pair.is("heartbeats.replication.enabled")?;
        let naming = Naming::new((pair.source, pair.target), policy(pair)?, topics, always_copies_heartbeats);
        let positions = pair.read("offset.storage.topic", |name| match name {
            "" => Ok(format!("mm2-offsets.{}.internal", pair.source)),
            name => validate_name(name).map(|()| name.to_owned()).map_err(|_| "no topic may have this name".to_owned()),
        })?;
        let positions = OwnTopic::read(pair, positions, "offset.storage.replication.factor")?;
        let checkpoints = checkpoints_topic(pair.source, &naming.policy.internal_separator);
        let has_syncs_on_target = pair.is_target("offset-syncs.topic.location")?;
        let offset_syncs = naming.offset_syncs_topic(has_syncs_on_target);
        let offset_syncs = OwnTopic::read(pair, offset_syncs, "offset-syncs.topic.replication.factor")?;
        let (checkpoint_every, sync_groups_every) =
            (pair.every("emit.checkpoints")?, pair.every("sync.group.offsets")?);
        if sync_groups_every.is_some() && checkpoint_every.is_none() {
            let (key, _) = pair.entry("sync.group.offsets.enabled");
            return Err(pair.file.error(&key, "needs checkpoints, which emit.checkpoints turns off"));
        }
        Ok(Some(Self {
            name: pair.name.as_str().into(),
            naming,
            from: Clients::read(pair, pair.source)?,
            to: Clients::read(pair, pair.target)?,
            groups: pair.pattern("groups")?,
            excluded_groups: pair.pattern("groups.exclude")?,
            excluded_configs: pair.pattern("config.properties.exclude")?,
            copies_default_configs: !pair.is_target("use.defaults.from")?,
            replication_factor: pair.count("replication.factor")?,
            offset_lag_max: pair.number("offset.lag.max", 0..=i64::MAX)?,
            save_every: pair.millis("offset.flush.interval.ms")?,
            find_topics_every: pair.every("refresh.topics")?,
            sync_configs_every: pair.every("sync.topic.configs")?,
            find_groups_every: pair.every("refresh.groups")?,
            checkpoint_every,
            sync_groups_every,
            positions: OwnTopic { partitions: pair.count("offset.storage.partitions")?, ..positions },
            checkpoints: OwnTopic::read(pair, checkpoints, "checkpoints.topic.replication.factor")?,
            offset_syncs: pair.is("emit.offset-syncs.enabled")?.then_some(offset_syncs),
            has_syncs_on_target,
        }))
    }
}

fn policy(pair: &Pair<'_>) -> Result<Policy, ConfigError> {
    let is_identity = pair.read("replication.policy.class", |class| {
        match class.strip_prefix("org.apache.kafka.connect.mirror.").unwrap_or(class) {
            "DefaultReplicationPolicy" => Ok(false),
            "IdentityReplicationPolicy" => Ok(true),
            _ => Err("the mirror has only Kafka's DefaultReplicationPolicy and IdentityReplicationPolicy".to_owned()),
        }
    })?;
    let separator = pair.read("replication.policy.separator", |separator| match is_fit_for_a_name(separator) {
        true => Ok(separator.to_owned()),
        false => Err("it is part of topics' names, so it must be letters, digits, . _ or -".to_owned()),
    })?;
    let is_internal_too = pair.is("replication.policy.internal.topic.separator.enabled")?;
    let internal_separator = if is_internal_too { separator.clone() } else { ".".to_owned() };
    Ok(Policy { is_identity, separator, internal_separator })
}

impl OwnTopic {
    fn read(pair: &Pair<'_>, name: String, setting: &'static str) -> Result<Self, ConfigError> {
        Ok(Self { name, partitions: 1, replication_factor: pair.count(setting)?, setting })
    }
}

impl Pulse {
    pub(super) fn read(pair: &Pair<'_>) -> Result<Option<Self>, ConfigError> {
        let Some(every) = pair.every("emit.heartbeats")? else { return Ok(None) };
        Ok(Some(Self {
            name: pair.name.as_str().into(),
            source: pair.source.to_owned(),
            target: pair.target.to_owned(),
            to: Clients::read(pair, pair.target)?,
            every,
            topic: OwnTopic::read(pair, crate::naming::HEARTBEATS.to_owned(), "heartbeats.topic.replication.factor")?,
        }))
    }
}

/// One line that says what it copies.
impl fmt::Display for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [from, to] = [&self.from, &self.to].map(|clients| Listed(&clients.consumer.bootstrap_servers));
        let isolation = if self.reads_committed() { "read_committed" } else { "read_uncommitted" };
        write!(f, "{}: from {from} to {to}, {}, {isolation}", self.name, self.naming)
    }
}

impl fmt::Debug for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
