//! ListConfigResources v0-1. Version 0 asks only for subscriptions to clients' metrics, of which Klamm has none.

use klamm_controller::resource_type::{BROKER, BROKER_LOGGER, CLIENT_METRICS, GROUP, TOPIC};
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::list_config_resources_response::ConfigResource;
use klamm_wire::messages::{ListConfigResourcesRequest, ListConfigResourcesResponse};
use klamm_wire::{ErrorCode, KafkaString, text};

use super::{Caller, Handled, reply_now};

/// In the order in which Kafka lists them.
const TYPES: [i8; 5] = [GROUP, CLIENT_METRICS, BROKER_LOGGER, BROKER, TOPIC];

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: ListConfigResourcesRequest = incoming.decode()?;
    if let Err(code) = caller.access().cluster(Operation::DescribeConfigs) {
        return reply_now(&incoming, &ListConfigResourcesResponse { error_code: code.into(), ..Default::default() });
    }
    let asked = match &request.resource_types[..] {
        [] if incoming.header.version == 0 => &[CLIENT_METRICS],
        [] => &TYPES[..],
        asked => asked,
    };
    let mut response = ListConfigResourcesResponse::default();
    if !asked.iter().all(|kind| TYPES.contains(kind)) {
        response.error_code = ErrorCode::UnsupportedVersion.code();
        return reply_now(&incoming, &response);
    }
    let snapshot = caller.broker.snapshot();
    let live = || snapshot.image.brokers().filter(|broker| snapshot.address(broker.id, &caller.listener).is_some());
    for resource_type in TYPES.into_iter().filter(|kind| asked.contains(kind)) {
        let names: Vec<KafkaString> = match resource_type {
            GROUP => snapshot.image.configured_groups().map(|group| text(group)).collect(),
            BROKER | BROKER_LOGGER => live().map(|broker| broker.id.to_string().into()).collect(),
            TOPIC => snapshot.image.topics().map(|topic| (&topic.name).into()).collect(),
            _ => Vec::new(),
        };
        let resource = |resource_name| ConfigResource { resource_name, resource_type, ..Default::default() };
        response.config_resources.extend(names.into_iter().map(resource));
    }
    reply_now(&incoming, &response)
}
