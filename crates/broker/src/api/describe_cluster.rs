//! DescribeCluster v0-2.

use klamm_rpc::Incoming;
use klamm_wire::messages::describe_cluster_response::DescribeClusterBroker;
use klamm_wire::messages::{DescribeClusterRequest, DescribeClusterResponse};
use klamm_wire::{ErrorCode, text};

use super::metadata::any_broker;
use super::{Caller, Handled, operations, reply_now};

const BROKERS: i8 = 1;
const CONTROLLERS: i8 = 2;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: DescribeClusterRequest = incoming.decode()?;
    let refuse = |error: ErrorCode, message: &str| DescribeClusterResponse {
        error_code: error.code(),
        error_message: Some(text(message)),
        ..Default::default()
    };
    let response = match request.endpoint_type {
        BROKERS => describe(caller, &request),
        CONTROLLERS => {
            refuse(ErrorCode::MismatchedEndpointType, "This is a broker, and the request is for a controller.")
        }
        other => refuse(ErrorCode::UnsupportedEndpointType, &format!("There is no endpoint type {other}.")),
    };
    reply_now(&incoming, &response)
}

fn describe(caller: &Caller, request: &DescribeClusterRequest) -> DescribeClusterResponse {
    let snapshot = caller.broker.snapshot();
    let broker = |broker: &klamm_metadata::Broker| {
        let address = broker.listeners.get(&*caller.listener)?;
        (request.include_fenced_brokers || !broker.fenced).then(|| DescribeClusterBroker {
            broker_id: broker.id.0,
            host: text(&address.host),
            port: address.port.into(),
            rack: broker.rack.as_deref().map(text),
            is_fenced: broker.fenced,
            ..Default::default()
        })
    };
    DescribeClusterResponse {
        cluster_id: snapshot.image.cluster_id().unwrap_or_default().to_string().into(),
        controller_id: any_broker(caller, &snapshot).0,
        brokers: snapshot.image.brokers().filter_map(broker).collect(),
        cluster_authorized_operations: operations::on_cluster(
            request.include_cluster_authorized_operations,
            &caller.access(),
        ),
        ..Default::default()
    }
}
