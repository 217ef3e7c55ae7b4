//! DescribeConfigs v1-4, for topics and brokers.

use klamm_rpc::Incoming;
use klamm_settings::{Described, Synonym, TopicSettings};
use klamm_wire::messages::describe_configs_request::DescribeConfigsResource;
use klamm_wire::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult, DescribeConfigsSynonym,
};
use klamm_wire::messages::{DescribeConfigsRequest, DescribeConfigsResponse};
use klamm_wire::{ErrorCode, text, topics};

use super::{Caller, Handled, reply_now};
use crate::broker::Broker;

const TOPIC: i8 = 2;
const BROKER: i8 = 4;
/// A few bytes of request make kilobytes of reply. Resources past this many are refused.
const MAX_RESOURCES: usize = 20_000;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: DescribeConfigsRequest = incoming.decode()?;
    let result = |(place, resource): (usize, &DescribeConfigsResource)| {
        let (resource_type, resource_name) = (resource.resource_type, resource.resource_name.clone());
        let result = DescribeConfigsResult { resource_type, resource_name, ..Default::default() };
        let is_asked = |setting: &Described| match resource.configuration_keys.as_deref() {
            None | Some([]) => true,
            Some(keys) => keys.iter().any(|key| key.as_str() == setting.name),
        };
        let described = match place < MAX_RESOURCES {
            true => describe(&caller.broker, resource),
            false => Err((ErrorCode::InvalidRequest, format!("Ask for at most {MAX_RESOURCES} resources at once."))),
        };
        match described {
            Ok(all) => {
                let configs = all.into_iter().filter(is_asked).map(|setting| config(setting, &request)).collect();
                DescribeConfigsResult { configs, error_message: Some(text("")), ..result }
            }
            Err((error, message)) => {
                DescribeConfigsResult { error_code: error.code(), error_message: Some(message.into()), ..result }
            }
        }
    };
    let results = request.resources.iter().enumerate().map(result).collect();
    reply_now(&incoming, &DescribeConfigsResponse { results, ..Default::default() })
}

fn describe(broker: &Broker, resource: &DescribeConfigsResource) -> Result<Vec<Described>, (ErrorCode, String)> {
    let name = resource.resource_name.as_str();
    match resource.resource_type {
        TOPIC => {
            topics::validate_name(name).map_err(|error| (ErrorCode::InvalidTopicException, error.to_string()))?;
            let snapshot = broker.snapshot();
            let topic = snapshot.image.topic(name).ok_or((ErrorCode::UnknownTopicOrPartition, String::new()))?;
            Ok(TopicSettings::describe(&broker.settings, &topic.configs))
        }
        // The defaults that were set for all brokers while they ran.
        BROKER if name.is_empty() => Ok(Vec::new()),
        BROKER if name.parse() == Ok(broker.id.0) => Ok(broker.settings.describe()),
        BROKER => Err((ErrorCode::InvalidRequest, format!("This is broker {}, and describes no other.", broker.id))),
        other => Err((ErrorCode::InvalidRequest, format!("Resources of type {other} have no settings here."))),
    }
}

fn config(setting: Described, request: &DescribeConfigsRequest) -> DescribeConfigsResourceResult {
    let synonym = |synonym: Synonym| DescribeConfigsSynonym {
        name: text(synonym.name),
        value: synonym.value.map(Into::into),
        source: synonym.source as i8,
        ..Default::default()
    };
    DescribeConfigsResourceResult {
        name: text(setting.name),
        value: setting.value.map(Into::into),
        read_only: setting.read_only,
        config_source: setting.source as i8,
        is_sensitive: setting.sensitive,
        synonyms: setting.synonyms.into_iter().filter(|_| request.include_synonyms).map(synonym).collect(),
        config_type: setting.kind as i8,
        documentation: request.include_documentation.then(|| setting.documentation.into()),
        ..Default::default()
    }
}
