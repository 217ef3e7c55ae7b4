//! Storing dynamic settings, and what they change in the controller's own decisions.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use klamm_events::{ControllerEvent, PartitionCause};
use klamm_metadata::{ConfigOwner, Partition, Record, Topic};
use klamm_settings::{Effect, Scope};
use klamm_wire::TopicName;

use super::Core;
use super::election::Change;

pub(super) const MIN_ISR: &str = "min.insync.replicas";
/// How much of a key or a value an event holds.
const SHOWN_BYTES: usize = 200;

pub(super) type Configs = BTreeMap<String, String>;

pub(super) enum Resource {
    Topic(TopicName),
    Other(ConfigOwner),
}

impl Resource {
    pub fn scope(&self) -> Scope {
        match self {
            Self::Topic(_) => Scope::Topic,
            Self::Other(ConfigOwner::Group(_)) => Scope::Group,
            Self::Other(_) => Scope::Node,
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Topic(name) => write!(f, "topic {name}"),
            Self::Other(ConfigOwner::Cluster) => f.write_str("all brokers"),
            Self::Other(ConfigOwner::Broker(id)) => write!(f, "broker {id}"),
            Self::Other(ConfigOwner::Group(id)) => write!(f, "group {:?}", shown(id)),
        }
    }
}

impl Core {
    pub(super) fn configs_of(&self, resource: &Resource) -> Configs {
        match resource {
            Resource::Topic(name) => self.image.topic(name).map(|topic| (*topic.configs).clone()).unwrap_or_default(),
            Resource::Other(owner) => self.image.configs(owner).clone(),
        }
    }

    /// Makes `new`, which has been checked, all of the resource's dynamic settings.
    pub(super) fn configure(&mut self, resource: &Resource, new: &Configs) {
        let old = self.configs_of(resource);
        let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key, None));
        let set = new.iter().filter(|(key, value)| old.get(*key) != Some(value)).map(|(key, value)| (key, Some(value)));
        let changes: Vec<_> = removed.chain(set).map(|(key, value)| (key.clone(), value.cloned())).collect();
        changes.iter().for_each(|(key, value)| self.report_config(resource, key, value.as_deref()));
        match resource {
            Resource::Topic(name) => {
                let topic = self.image.topic(name).expect("the caller found the topic").clone();
                for (key, value) in changes {
                    self.write(Record::TopicConfig { topic: topic.id, key, value });
                }
                let (old_min_isr, topic) = (self.policy(&topic).min_isr, self.image.topic(name).cloned());
                let topic = topic.expect("the topic is still there");
                self.adopt_min_isr(&topic, old_min_isr);
                let is_leaderless = |state: &Partition| state.leader.is_none();
                self.change_in(&topic, is_leaderless, &Change::Nothing, PartitionCause::SettingsChanged);
            }
            Resource::Other(owner) => {
                for (key, value) in changes {
                    self.write(Record::Config { owner: owner.clone(), key, value });
                }
                if resource.scope() == Scope::Node {
                    self.adopt_settings();
                    self.elect_for_leaderless(PartitionCause::SettingsChanged);
                }
            }
        }
    }

    /// Settles the default minimum ISR, and lays the image's dynamic settings over the controller's own.
    pub(super) fn adopt_settings(&mut self) {
        let own = u32::try_from(self.properties.topic_defaults.min_insync_replicas).unwrap_or(u32::MAX);
        let highest = self.image.brokers().map(|broker| broker.min_isr).fold(own, u32::max);
        let dynamic = self.image.configs(&ConfigOwner::Cluster).get(MIN_ISR).and_then(|text| text.trim().parse().ok());
        let (old, new) = (self.image.default_min_isr(), dynamic.unwrap_or(highest));
        if new != old {
            self.write(Record::DefaultMinIsr(new));
        }
        let own = self.image.configs(&ConfigOwner::Broker(self.properties.node_id));
        self.settings = Arc::new(self.properties.with_dynamic(&self.image.cluster_defaults(), own));
        if new != old {
            let before = self.image.clone();
            let inheriting = before.topics().filter(|topic| !topic.configs.contains_key(MIN_ISR));
            inheriting.for_each(|topic| self.adopt_min_isr(topic, old as usize));
        }
    }

    fn adopt_min_isr(&mut self, topic: &Topic, old: usize) {
        let new = self.policy(topic).min_isr;
        // A leader that has not heard of a higher minimum would go on committing without the replicas that it drops,
        // while they count as eligible here. A new partition epoch voids its proposals until it has heard.
        let is_affected = |state: &Partition| {
            new.min(state.replicas.len()) > old
                || !state.elr.is_empty()
                || !state.last_known_elr.is_empty()
                || state.is_being_reassigned()
        };
        if new != old {
            self.change_in(topic, is_affected, &Change::Minimum, PartitionCause::SettingsChanged);
        }
    }

    fn report_config(&mut self, resource: &Resource, key: &str, value: Option<&str>) {
        let is_plain = resource.scope().find(key).is_some_and(|setting| !setting.sensitive());
        let value = value.map(|value| if is_plain { shown(value) } else { "[hidden]" }.to_owned());
        let is_set = value.is_some();
        self.report(ControllerEvent::ConfigChanged {
            resource: resource.to_string(),
            key: shown(key).to_owned(),
            value,
        });
        if is_set {
            self.warn_if_ignored(resource, key);
        }
    }

    pub(super) fn warn_if_ignored(&mut self, resource: &Resource, key: &str) {
        let reason = match resource.scope().find(key).map(|setting| setting.effect) {
            Some(Effect::Applied) => return,
            Some(Effect::Ignored(reason) | Effect::Refused(reason)) => reason,
            None => "Klamm has no such setting",
        };
        let (resource, key, reason) = (resource.to_string(), shown(key).to_owned(), reason.to_owned());
        self.report(ControllerEvent::ConfigIgnored { resource, key, reason });
    }
}

fn shown(text: &str) -> &str {
    &text[..text.floor_char_boundary(SHOWN_BYTES)]
}
