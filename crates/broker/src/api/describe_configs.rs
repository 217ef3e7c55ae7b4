//! DescribeConfigs v1-4, for topics, brokers and groups. A resource that is named twice is described once.

use std::collections::BTreeSet;
use std::sync::Arc;

use klamm_controller::resource_type::{self, BROKER, BROKER_LOGGER, GROUP, TOPIC};
use klamm_metadata::{Access, ConfigOwner};
use klamm_rpc::{Incoming, Reply};
use klamm_settings::{Described, Scope, Source, Synonym, TopicSettings};
use klamm_wire::acl::Operation;
use klamm_wire::messages::describe_configs_request::DescribeConfigsResource;
use klamm_wire::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult, DescribeConfigsSynonym,
};
use klamm_wire::messages::{DescribeConfigsRequest, DescribeConfigsResponse};
use klamm_wire::{ErrorCode, text, topics};

use super::{Caller, Handled};
use crate::snapshot::Snapshot;

/// A few bytes of request make kilobytes of reply. Resources past this many are refused.
const MAX_RESOURCES: usize = 20_000;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (request, responder): (DescribeConfigsRequest, _) = (incoming.decode()?, incoming.responder());
    let (snapshot, access) = (Arc::clone(&caller.broker.snapshot()), caller.access());
    // Describing thousands of topics takes long enough to hold up the other connections of this thread.
    Ok(Reply::later(caller.broker.host.blocking(move || responder.reply(&respond(&snapshot, &access, &request)))))
}

fn respond(snapshot: &Snapshot, access: &Access, request: &DescribeConfigsRequest) -> DescribeConfigsResponse {
    let result = |(place, resource): (usize, &DescribeConfigsResource)| {
        let (resource_type, resource_name) = (resource.resource_type, resource.resource_name.clone());
        let result = DescribeConfigsResult { resource_type, resource_name, ..Default::default() };
        let is_asked = |setting: &Described| match resource.configuration_keys.as_deref() {
            None | Some([]) => true,
            Some(keys) => keys.iter().any(|key| key.as_str() == setting.name),
        };
        let described = match place < MAX_RESOURCES {
            true => describe(snapshot, access, resource),
            false => Err((ErrorCode::InvalidRequest, format!("Ask for at most {MAX_RESOURCES} resources at once."))),
        };
        match described {
            Ok(all) => {
                let configs = all.into_iter().filter(is_asked).map(|setting| config(setting, request)).collect();
                DescribeConfigsResult { configs, error_message: Some(text("")), ..result }
            }
            Err((error, message)) => {
                DescribeConfigsResult { error_code: error.code(), error_message: Some(message.into()), ..result }
            }
        }
    };
    let mut seen = BTreeSet::new();
    let distinct =
        request.resources.iter().filter(|asked| seen.insert((asked.resource_type, asked.resource_name.as_str())));
    DescribeConfigsResponse { results: distinct.enumerate().map(result).collect(), ..Default::default() }
}

fn describe(
    snapshot: &Snapshot,
    access: &Access,
    resource: &DescribeConfigsResource,
) -> Result<Vec<Described>, (ErrorCode, String)> {
    let (name, me) = (resource.resource_name.as_str(), snapshot.settings.node_id);
    let invalid = |message| Err((ErrorCode::InvalidRequest, message));
    resource_type::authorize(access, Operation::DescribeConfigs, resource.resource_type, name)
        .map_err(|code| (code, "Authorization failed.".to_owned()))?;
    match resource.resource_type {
        TOPIC => {
            topics::validate_name(name).map_err(|error| (ErrorCode::InvalidTopicException, error.to_string()))?;
            let topic = snapshot.image.topic(name).ok_or((ErrorCode::UnknownTopicOrPartition, String::new()))?;
            Ok(TopicSettings::describe(&snapshot.settings, &topic.configs))
        }
        BROKER if name.is_empty() => {
            let defaults = snapshot.image.cluster_defaults();
            Ok(defaults.iter().map(|(key, value)| Described::dynamic(key, value, Source::DynamicDefault)).collect())
        }
        BROKER | BROKER_LOGGER if name.parse() != Ok(me.0) => {
            invalid(format!("Unexpected broker id, expected {me} or empty string, but received {name:.249}"))
        }
        BROKER => Ok(describe_broker(snapshot)),
        // Klamm has none of Kafka's loggers.
        BROKER_LOGGER => Ok(Vec::new()),
        GROUP if name.is_empty() => invalid("Group name must not be empty".to_owned()),
        GROUP => Ok(snapshot.settings.describe_group(snapshot.image.configs(&ConfigOwner::Group(name.to_owned())))),
        other => invalid(format!("Resources of type {other} have no settings here.")),
    }
}

/// Every setting, and then the dynamic keys that name none.
fn describe_broker(snapshot: &Snapshot) -> Vec<Described> {
    let own = snapshot.image.configs(&ConfigOwner::Broker(snapshot.settings.node_id));
    let defaults = snapshot.image.configs(&ConfigOwner::Cluster).iter().filter(|(key, _)| !own.contains_key(*key));
    let dynamic = own.iter().map(|pair| (pair, Source::DynamicBroker));
    let dynamic = dynamic.chain(defaults.map(|pair| (pair, Source::DynamicDefault)));
    let foreign = dynamic.filter(|((key, _), _)| Scope::Node.find(key).is_none());
    let mut all = snapshot.settings.describe();
    all.extend(foreign.map(|((key, value), source)| Described::dynamic(key, value, source)));
    all
}

fn config(setting: Described, request: &DescribeConfigsRequest) -> DescribeConfigsResourceResult {
    let synonym = |synonym: Synonym| DescribeConfigsSynonym {
        name: text(&synonym.name),
        value: synonym.value.map(Into::into),
        source: synonym.source as i8,
        ..Default::default()
    };
    DescribeConfigsResourceResult {
        name: text(&setting.name),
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
