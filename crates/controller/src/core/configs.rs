//! AlterConfigs and IncrementalAlterConfigs, for topics, brokers and groups. A resource changes wholly or not at all.

use std::collections::{BTreeMap, BTreeSet};

use klamm_metadata::{Access, ConfigOwner};
use klamm_settings::{Kind, Scope, TopicSettings};
use klamm_wire::acl::Operation;
use klamm_wire::messages::{
    AlterConfigsRequest, AlterConfigsResponse, IncrementalAlterConfigsRequest, IncrementalAlterConfigsResponse,
    alter_configs_response, incremental_alter_configs_response,
};
use klamm_wire::{ErrorCode, KafkaString, NodeId, topics};

use super::Core;
use super::admin::{Refused, denied, outcome_fields, refuse};
use super::settings::{Configs, MIN_ISR, Resource};
use crate::protocol::resource_type::{self, BROKER, BROKER_LOGGER, GROUP, TOPIC};

const SET: i8 = 0;
const DELETE: i8 = 1;
const APPEND: i8 = 2;
const SUBTRACT: i8 = 3;

/// What every version of the protocol can carry in a string.
const MAX_VALUE_BYTES: usize = i16::MAX as usize;
/// A broker takes keys that name no setting, and a group need not exist.
const MAX_KEYS_PER_RESOURCE: usize = 1000;
const MAX_CONFIGURED_GROUPS: usize = 100_000;

/// One resource of either request.
struct Asked<'a> {
    kind: i8,
    name: &'a str,
    edits: Vec<Edit<'a>>,
    /// AlterConfigs removes the keys that it does not mention.
    replaces: bool,
}

struct Edit<'a> {
    key: &'a str,
    operation: i8,
    value: Option<&'a str>,
}

impl<'a> Edit<'a> {
    fn new(key: &'a KafkaString, operation: i8, value: &'a Option<KafkaString>) -> Self {
        Self { key: key.as_str(), operation, value: value.as_ref().map(KafkaString::as_str) }
    }
}

impl Core {
    pub(super) fn alter_configs(&mut self, request: &AlterConfigsRequest, access: &Access) -> AlterConfigsResponse {
        let asked = request.resources.iter().map(|resource| Asked {
            kind: resource.resource_type,
            name: resource.resource_name.as_str(),
            edits: resource.configs.iter().map(|config| Edit::new(&config.name, SET, &config.value)).collect(),
            replaces: true,
        });
        let outcomes = self.alter_each(asked.collect(), request.validate_only, access);
        let responses = request.resources.iter().zip(outcomes).map(|(resource, (error_code, error_message))| {
            alter_configs_response::AlterConfigsResourceResponse {
                resource_type: resource.resource_type,
                resource_name: resource.resource_name.clone(),
                error_code,
                error_message,
                ..Default::default()
            }
        });
        AlterConfigsResponse { responses: responses.collect(), ..Default::default() }
    }

    pub(super) fn incremental_alter_configs(
        &mut self,
        request: &IncrementalAlterConfigsRequest,
        access: &Access,
    ) -> IncrementalAlterConfigsResponse {
        let asked = request.resources.iter().map(|resource| Asked {
            kind: resource.resource_type,
            name: resource.resource_name.as_str(),
            edits: resource.configs.iter().map(|one| Edit::new(&one.name, one.config_operation, &one.value)).collect(),
            replaces: false,
        });
        let outcomes = self.alter_each(asked.collect(), request.validate_only, access);
        let responses = request.resources.iter().zip(outcomes).map(|(resource, (error_code, error_message))| {
            incremental_alter_configs_response::AlterConfigsResourceResponse {
                resource_type: resource.resource_type,
                resource_name: resource.resource_name.clone(),
                error_code,
                error_message,
                ..Default::default()
            }
        });
        IncrementalAlterConfigsResponse { responses: responses.collect(), ..Default::default() }
    }

    fn alter_each(
        &mut self,
        asked: Vec<Asked<'_>>,
        is_trial: bool,
        access: &Access,
    ) -> Vec<(i16, Option<KafkaString>)> {
        let mut mentions = BTreeMap::<(i8, &str), usize>::new();
        asked.iter().for_each(|one| *mentions.entry((one.kind, one.name)).or_default() += 1);
        let alter = |one: &Asked<'_>| match mentions[&(one.kind, one.name)] {
            1 => self.alter_one(one, is_trial, access),
            _ => refuse(ErrorCode::InvalidRequest, "Each resource must appear at most once."),
        };
        asked.iter().map(alter).map(outcome_fields).collect()
    }

    fn alter_one(&mut self, asked: &Asked<'_>, is_trial: bool, access: &Access) -> Result<(), Refused> {
        resource_type::authorize(access, Operation::AlterConfigs, asked.kind, asked.name).map_err(denied)?;
        check_form(asked)?;
        let resource = resource(asked)?;
        let mut configs = if asked.replaces { Configs::new() } else { self.configs_of(&resource) };
        asked.edits.iter().try_for_each(|edit| apply(edit, resource.scope(), &mut configs))?;
        self.check_configs(&resource, asked, &configs)?;
        if !is_trial {
            self.configure(&resource, &configs);
        }
        Ok(())
    }

    fn check_configs(&self, resource: &Resource, asked: &Asked<'_>, configs: &Configs) -> Result<(), Refused> {
        let invalid = |message: &str| refuse(ErrorCode::InvalidConfig, message);
        if configs.values().any(|value| value.len() > MAX_VALUE_BYTES) {
            return invalid(
                "The configuration value cannot be added because it exceeds the maximum value size of 32767 bytes.",
            );
        }
        // Versions of DescribeConfigs before 4 could not carry it.
        if asked.name.len() > MAX_VALUE_BYTES || configs.keys().any(|key| key.len() > MAX_VALUE_BYTES) {
            return refuse(
                ErrorCode::InvalidRequest,
                format!("A name or a key can have at most {MAX_VALUE_BYTES} bytes."),
            );
        }
        match resource {
            Resource::Topic(name) => {
                TopicSettings::validate(configs).or_else(|error| invalid(&error.0))?;
                if self.image.topic(name).is_none() {
                    return refuse(ErrorCode::UnknownTopicOrPartition, format!("The topic '{name}' does not exist."));
                }
            }
            Resource::Other(ConfigOwner::Group(id)) => {
                self.settings.validate_group(configs).or_else(|error| invalid(&error.0))?;
                let is_new = !configs.is_empty() && self.image.group_configs(id).is_none();
                if is_new && self.image.configured_groups().len() >= MAX_CONFIGURED_GROUPS {
                    let message = format!("At most {MAX_CONFIGURED_GROUPS} groups can have settings of their own.");
                    return refuse(ErrorCode::PolicyViolation, message);
                }
            }
            Resource::Other(owner) => {
                if configs.len() > MAX_KEYS_PER_RESOURCE {
                    return invalid(&format!("A broker can have at most {MAX_KEYS_PER_RESOURCE} dynamic settings."));
                }
                let one_broker = *owner != ConfigOwner::Cluster;
                // Kafka gives this code for a broker's bad values too (KAFKA-13609).
                let checked = self.settings.validate_dynamic(configs, one_broker);
                checked.or_else(|error| refuse(ErrorCode::InvalidRequest, error))?;
                let names_min_isr = asked.edits.iter().any(|edit| edit.key == MIN_ISR);
                if one_broker && names_min_isr {
                    return invalid("Broker-level min.insync.replicas cannot be altered while ELR is enabled.");
                }
                if !one_broker && (names_min_isr || asked.replaces) && !configs.contains_key(MIN_ISR) {
                    return invalid("Cluster-level min.insync.replicas cannot be removed while ELR is enabled.");
                }
            }
        }
        Ok(())
    }
}

fn check_form(asked: &Asked<'_>) -> Result<(), Refused> {
    let mut keys = BTreeSet::new();
    if !asked.edits.iter().all(|edit| keys.insert(edit.key)) {
        return refuse(ErrorCode::InvalidRequest, "Error due to duplicate config keys");
    }
    let is_null = |edit: &&Edit<'_>| edit.operation != DELETE && edit.value.is_none();
    let nulls: Vec<&str> = asked.edits.iter().filter(is_null).map(|edit| edit.key).collect();
    if !nulls.is_empty() {
        return refuse(ErrorCode::InvalidRequest, format!("Null value not supported for : {}", nulls.join(", ")));
    }
    Ok(())
}

fn resource(asked: &Asked<'_>) -> Result<Resource, Refused> {
    let invalid = |message: &str| refuse(ErrorCode::InvalidRequest, message);
    match (asked.kind, asked.name) {
        (TOPIC, "") => invalid("Default topic resources are not allowed."),
        (TOPIC, name) => match topics::validate_name(name) {
            Ok(()) => Ok(Resource::Topic(name.into())),
            Err(error) => refuse(ErrorCode::InvalidTopicException, error),
        },
        (BROKER, "") => Ok(Resource::Other(ConfigOwner::Cluster)),
        (BROKER, name) => match name.parse() {
            Ok(id @ 0..) => Ok(Resource::Other(ConfigOwner::Broker(NodeId(id)))),
            _ => invalid(&format!("Node id must be an integer, but it is: {name}")),
        },
        (GROUP, "") => invalid("Default group resources are not allowed."),
        (GROUP, name) => Ok(Resource::Other(ConfigOwner::Group(name.to_owned()))),
        (BROKER_LOGGER, _) if !asked.replaces => {
            refuse(ErrorCode::InvalidConfig, "Klamm has none of Kafka's loggers, so their levels cannot be set.")
        }
        (other, _) => invalid(&format!("Unknown resource type {other}")),
    }
}

fn apply(edit: &Edit<'_>, scope: Scope, configs: &mut Configs) -> Result<(), Refused> {
    let Edit { key, operation, .. } = *edit;
    let value = edit.value.unwrap_or_default();
    match operation {
        SET => configs.insert(key.to_owned(), value.to_owned()),
        DELETE => configs.remove(key),
        APPEND | SUBTRACT => {
            let Some(setting) = scope.find(key).filter(|setting| setting.kind == Kind::List) else {
                let verb = if operation == APPEND { "APPEND" } else { "SUBTRACT" };
                return refuse(
                    ErrorCode::InvalidConfig,
                    format!("Can't {verb} to key {key} because its type is not LIST."),
                );
            };
            let mut list: Vec<&str> = items(configs.get(key).map(String::as_str).or(setting.default)).collect();
            if operation == APPEND {
                let mut listed: BTreeSet<&str> = list.iter().copied().collect();
                list.extend(items(Some(value)).filter(|item| listed.insert(item)));
            } else {
                let unwanted: BTreeSet<&str> = items(Some(value)).collect();
                list.retain(|item| !unwanted.contains(item));
            }
            let list = list.join(",");
            configs.insert(key.to_owned(), list)
        }
        other => return refuse(ErrorCode::InvalidRequest, format!("Unknown operations type {other}")),
    };
    Ok(())
}

fn items(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty())
}
