//! FindCoordinator, versions 0 to 6. The first request for a group or a transactional id creates the internal topic.
//!
//! Unlike Kafka: the keys of share groups get INVALID_REQUEST, which clients do not retry.

use klamm_metadata::Access;
use klamm_rpc::Incoming;
use klamm_shard::partition_for;
use klamm_wire::acl::{Operation, Resource};
use klamm_wire::messages::find_coordinator_response::Coordinator;
use klamm_wire::messages::{FindCoordinatorRequest, FindCoordinatorResponse};
use klamm_wire::topics::{CONSUMER_OFFSETS, TRANSACTION_STATE};
use klamm_wire::{ErrorCode, KafkaString, text};

use super::{Caller, Handled, reply_now};

const GROUP_KEY_TYPE: i8 = 0;
const TRANSACTION_KEY_TYPE: i8 = 1;
/// From this version, a request has many keys (KIP-699).
const BATCHED: i16 = 4;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: FindCoordinatorRequest = incoming.decode()?;
    let access = caller.access();
    let response = if incoming.header.version >= BATCHED {
        let coordinators = request.coordinator_keys.into_iter().map(|key| find(caller, &access, request.key_type, key));
        FindCoordinatorResponse { coordinators: coordinators.collect(), ..Default::default() }
    } else {
        let Coordinator { node_id, host, port, error_code, error_message, .. } =
            find(caller, &access, request.key_type, request.key);
        FindCoordinatorResponse { error_code, error_message, node_id, host, port, ..Default::default() }
    };
    reply_now(&incoming, &response)
}

fn find(caller: &Caller, access: &Access, key_type: i8, key: KafkaString) -> Coordinator {
    let refused = |key, code: ErrorCode, message: &'static str| Coordinator {
        key,
        node_id: -1,
        port: -1,
        error_code: code.into(),
        error_message: Some(text(message)),
        ..Default::default()
    };
    let (name, resource) = match key_type {
        GROUP_KEY_TYPE => (CONSUMER_OFFSETS, Resource::Group),
        TRANSACTION_KEY_TYPE => (TRANSACTION_STATE, Resource::TransactionalId),
        _ => {
            return refused(key, ErrorCode::InvalidRequest, "Only groups and transactions have coordinators in Klamm.");
        }
    };
    if let Err(code) = access.check(Operation::Describe, resource, key.as_str()) {
        return refused(key, code, "Authorization failed.");
    }
    let snapshot = caller.broker.snapshot();
    let Some(topic) = snapshot.image.topic(name) else {
        caller.broker.auto_creator.want(name);
        return refused(key, ErrorCode::CoordinatorNotAvailable, "The coordinator's topic does not exist yet.");
    };
    let leader = topic.partition(partition_for(key.as_str(), topic.partition_count())).and_then(|state| state.leader);
    match leader.and_then(|leader| Some((leader, snapshot.address(leader, &caller.listener)?))) {
        Some((leader, address)) => Coordinator {
            key,
            node_id: leader.0,
            host: text(&address.host),
            port: address.port.into(),
            ..Default::default()
        },
        None => refused(key, ErrorCode::CoordinatorNotAvailable, "The coordinator's partition has no leader."),
    }
}
