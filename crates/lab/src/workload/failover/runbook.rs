//! What an operator's script does on the cluster that clients move to. It talks to that one alone, and can be run again.

use std::collections::{BTreeMap, BTreeSet};

use klamm_client::{Admin, ErrorCode, NewTopic};
use klamm_events::Reporter;
use klamm_host::{Address, Host};
use klamm_settings::AdminSettings;
use klamm_wire::{Offset, TopicName, TopicPartition};

use crate::Region;

pub(super) type Offsets = BTreeMap<TopicPartition, Offset>;
type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub(super) struct Runbook {
    pub host: Host,
    pub admin: Admin,
    pub brokers: Vec<Address>,
    pub source: Region,
    /// Where the mirror from the source keeps its checkpoints, if there is one.
    pub checkpoints: Option<TopicName>,
    /// Those that the clients need.
    pub topics: BTreeMap<TopicName, NewTopic>,
    /// Copies that the clients have also written to. A checkpoint knows nothing of those records and may lie past them.
    pub mixed: BTreeSet<TopicName>,
    pub groups: BTreeMap<String, Arrivals>,
}

/// The members of one group that move.
#[derive(Default)]
pub(super) struct Arrivals {
    pub client_ids: BTreeSet<String>,
    pub topics: BTreeSet<TopicName>,
    /// The group also has members that stay where they are. Its offsets in each cluster are then its own there.
    pub is_shared: bool,
}

impl Runbook {
    /// Adds what it commits to `given`.
    pub async fn run(&self, given: &mut BTreeMap<String, Offsets>) -> Outcome<()> {
        let existing = self.admin.list_topics().await?;
        for (_, topic) in self.topics.iter().filter(|(name, _)| !existing.contains(*name)) {
            match self.admin.create_topic(topic.clone()).await {
                Err(error) if error.code() != Some(ErrorCode::TopicAlreadyExists) => return Err(error.into()),
                _ => {}
            }
        }
        let has_checkpoints = self.checkpoints.as_ref().is_some_and(|topic| existing.contains(topic));
        for (group, arrivals) in &self.groups {
            if self.vacate(group, arrivals).await? && has_checkpoints && !arrivals.is_shared {
                let is_translated = |topic: &TopicName| {
                    arrivals.topics.contains(topic) && existing.contains(topic) && !self.mixed.contains(topic)
                };
                let offsets = self.hand_over(group, is_translated).await?;
                given.entry(group.clone()).or_default().extend(offsets);
            }
        }
        Ok(())
    }

    /// The brokers that ran at first may be gone by now.
    pub fn reconnect(&mut self) {
        self.admin = Admin::new(&self.host, AdminSettings::new(self.brokers.clone()), Reporter::default());
    }

    /// Puts out the members that these clients were when they were last here. Says whether the group is then empty.
    async fn vacate(&self, group: &str, arrivals: &Arrivals) -> Outcome<bool> {
        let members = match self.admin.describe_group(group).await {
            Err(error) if error.code() == Some(ErrorCode::GroupIdNotFound) => Vec::new(),
            described => described?.members,
        };
        let (stale, others): (Vec<_>, Vec<_>) =
            members.iter().partition(|it| arrivals.client_ids.contains(&it.client_id));
        for member in stale {
            match self.admin.remove_group_member(group, &member.id).await {
                Err(error) if error.code() != Some(ErrorCode::UnknownMemberId) => return Err(error.into()),
                _ => {}
            }
        }
        Ok(others.is_empty())
    }

    /// The group has read all that is before a checkpoint, and all before its own offset here, so the later one counts.
    async fn hand_over(&self, group: &str, is_translated: impl Fn(&TopicName) -> bool) -> Outcome<Offsets> {
        let rest = self.checkpoints.as_ref().and_then(|topic| topic.strip_prefix(self.source));
        let separator = rest.and_then(|rest| rest.split_once("checkpoints")).map_or(".", |(separator, _)| separator);
        let servers = Vec::from_iter(self.brokers.iter().map(Address::to_string)).join(",");
        let settings = [("bootstrap.servers", &*servers), ("replication.policy.separator", separator)];
        let settings = settings.map(|(key, value)| (key.to_owned(), value.to_owned()));
        let mut offsets = klamm_mirror::translated_offsets(&self.host, &settings, self.source, group).await?;
        let own = self.admin.group_offsets(group).await?;
        offsets.retain(|partition, offset| {
            is_translated(&partition.topic) && own.get(partition).is_none_or(|own| own.offset <= *offset)
        });
        if !offsets.is_empty() {
            self.admin.alter_group_offsets(group, offsets.clone()).await?;
        }
        Ok(offsets)
    }
}
