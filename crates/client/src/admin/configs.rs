//! The settings of topics and brokers.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use klamm_wire::messages::DescribeConfigsRequest;
use klamm_wire::messages::describe_configs_request::DescribeConfigsResource;
use klamm_wire::{ErrorCode, NodeId, TopicName, text};

use super::Admin;
use crate::Error;
use crate::cluster::{Lane, final_if_absent, topic_name};

/// Something that has settings.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConfigResource {
    /// A topic, by name.
    Topic(TopicName),
    /// A broker, which must be running.
    Broker(NodeId),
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
        let (resource_type, resource_name) = match &resource {
            ConfigResource::Topic(name) => (2, text(&topic_name(name)?)),
            ConfigResource::Broker(id) => (4, text(&id.to_string())),
        };
        let resources = vec![DescribeConfigsResource { resource_type, resource_name, ..Default::default() }];
        let request = DescribeConfigsRequest { resources, ..Default::default() };
        let attempt = || async {
            let reply = match resource {
                ConfigResource::Topic(_) => self.cluster.ask_any(&request, 1..=4).await?,
                ConfigResource::Broker(id) => {
                    let broker = self.try_describe_cluster().await?.brokers.into_iter().find(|broker| broker.id == id);
                    let broker = broker.ok_or_else(|| Error::broker(ErrorCode::BrokerNotAvailable, &resource, None))?;
                    self.cluster.call((&broker.address, Lane::Control), &request, 1..=4, Duration::ZERO).await?
                }
            };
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
}

impl ConfigSource {
    fn from_code(code: i8) -> Self {
        match code {
            1 => Self::Topic,
            2 => Self::Broker,
            3 => Self::Cluster,
            4 => Self::File,
            5 => Self::Default,
            _ => Self::Other,
        }
    }
}

impl fmt::Display for ConfigResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Topic(name) => write!(f, "topic {:?}", name.as_str()),
            Self::Broker(id) => write!(f, "broker {id}"),
        }
    }
}
