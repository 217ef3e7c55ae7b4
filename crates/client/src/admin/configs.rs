//! The settings of topics, brokers and groups.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use klamm_wire::messages::describe_configs_request::DescribeConfigsResource;
use klamm_wire::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use klamm_wire::messages::{DescribeConfigsRequest, IncrementalAlterConfigsRequest};
use klamm_wire::{KafkaString, NodeId, Request, TopicName, text};

use super::Admin;
use crate::cluster::{Lane, final_if_absent, topic_name};
use crate::{Error, ErrorCode};

/// Something that has settings.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConfigResource {
    /// A topic, by name.
    Topic(TopicName),
    /// A broker, which must be running.
    Broker(NodeId),
    /// The defaults of all brokers.
    Cluster,
    /// A group, by id. It need not exist yet.
    Group(String),
}

/// A change to one setting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigChange {
    name: String,
    /// Numbered as in the request.
    operation: i8,
    value: Option<String>,
}

impl ConfigChange {
    /// Gives the setting this value.
    pub fn set(name: &str, value: impl ToString) -> Self {
        Self { name: name.to_owned(), operation: 0, value: Some(value.to_string()) }
    }

    /// Takes the setting back to its default.
    pub fn delete(name: &str) -> Self {
        Self { name: name.to_owned(), operation: 1, value: None }
    }

    /// Adds items, separated by commas, to a list.
    pub fn append(name: &str, items: impl ToString) -> Self {
        Self { operation: 2, ..Self::set(name, items) }
    }

    /// Takes items, separated by commas, out of a list.
    pub fn subtract(name: &str, items: impl ToString) -> Self {
        Self { operation: 3, ..Self::set(name, items) }
    }
}

/// The value of one setting.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConfigEntry {
    /// `None` if it has none, or is sensitive.
    pub value: Option<String>,
    /// Where the value comes from.
    pub source: ConfigSource,
    /// Whether changing it takes a restart.
    pub is_read_only: bool,
    /// Whether the broker keeps the value to itself.
    pub is_sensitive: bool,
}

/// Where a setting's value comes from, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConfigSource {
    /// It was set for this topic.
    Topic,
    /// It was set for this group.
    Group,
    /// It was set for this broker while the cluster ran.
    Broker,
    /// It was set for all brokers while the cluster ran.
    Cluster,
    /// It is in the broker's properties file.
    File,
    /// Nobody set it.
    Default,
    /// A source that this client does not know.
    Other,
}

impl Admin {
    /// Every setting of `resource` by name, defaults included.
    pub async fn describe_configs(&self, resource: ConfigResource) -> Result<BTreeMap<String, ConfigEntry>, Error> {
        let (resource_type, resource_name) = resource.type_and_name()?;
        let resources = vec![DescribeConfigsResource { resource_type, resource_name, ..Default::default() }];
        let request = DescribeConfigsRequest { resources, ..Default::default() };
        let attempt = || async {
            let reply = self.ask_about(&resource, &request, 1..=4).await?;
            let result = reply.results.first().ok_or_else(|| Error::unanswered(&resource))?;
            Error::check(result.error_code, &resource, result.error_message.as_ref()).map_err(final_if_absent)?;
            let entries = result.configs.iter().map(|config| {
                let entry = ConfigEntry {
                    value: config.value.as_ref().map(ToString::to_string),
                    source: ConfigSource::from_code(config.config_source),
                    is_read_only: config.read_only,
                    is_sensitive: config.is_sensitive,
                };
                (config.name.to_string(), entry)
            });
            Ok(entries.collect())
        };
        self.cluster.retry(self.limit, &format!("describe the settings of {resource}"), attempt).await
    }

    /// Makes all of these changes, or none. Other settings stay as they are.
    pub async fn alter_configs(
        &self,
        resource: ConfigResource,
        changes: impl IntoIterator<Item = ConfigChange>,
    ) -> Result<(), Error> {
        let (resource_type, resource_name) = resource.type_and_name()?;
        let configs = changes.into_iter().map(|change| AlterableConfig {
            name: text(&change.name),
            config_operation: change.operation,
            value: change.value.as_deref().map(text),
            ..Default::default()
        });
        let altered =
            AlterConfigsResource { resource_type, resource_name, configs: configs.collect(), ..Default::default() };
        let request = IncrementalAlterConfigsRequest { resources: vec![altered], ..Default::default() };
        let attempt = || async {
            let reply = self.ask_about(&resource, &request, 0..=1).await?;
            let result = reply.responses.first().ok_or_else(|| Error::unanswered(&resource))?;
            Error::check(result.error_code, &resource, result.error_message.as_ref()).map_err(final_if_absent)
        };
        self.cluster.retry(self.limit, &format!("change the settings of {resource}"), attempt).await
    }

    /// Only a broker itself can speak of its settings.
    async fn ask_about<R: Request>(
        &self,
        resource: &ConfigResource,
        request: &R,
        versions: RangeInclusive<i16>,
    ) -> Result<R::Response, Error> {
        let &ConfigResource::Broker(id) = resource else { return self.cluster.ask_any(request, versions).await };
        let broker = self.try_describe_cluster().await?.brokers.into_iter().find(|broker| broker.id == id);
        let broker = broker.ok_or_else(|| Error::broker(ErrorCode::BrokerNotAvailable, resource, None))?;
        self.cluster.call((&broker.address, Lane::Control), request, versions, Duration::ZERO).await
    }
}

impl ConfigResource {
    fn type_and_name(&self) -> Result<(i8, KafkaString), Error> {
        Ok(match self {
            Self::Topic(name) => (2, text(&topic_name(name)?)),
            Self::Broker(id) => (4, text(&id.to_string())),
            Self::Cluster => (4, text("")),
            Self::Group(id) => (32, text(id)),
        })
    }
}

impl ConfigSource {
    fn from_code(code: i8) -> Self {
        match code {
            1 => Self::Topic,
            2 => Self::Broker,
            3 => Self::Cluster,
            4 => Self::File,
            5 => Self::Default,
            8 => Self::Group,
            _ => Self::Other,
        }
    }
}

impl fmt::Display for ConfigResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Topic(name) => write!(f, "topic {:?}", name.as_str()),
            Self::Broker(id) => write!(f, "broker {id}"),
            Self::Cluster => f.write_str("all brokers"),
            Self::Group(id) => write!(f, "group {id:?}"),
        }
    }
}
