//! SyncGroup, versions 0 to 5. The reply waits until the leader's assignment is replicated.

use bytes::Bytes;
use klamm_groups::{Heartbeat, SyncAssignment, Synced};
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::{SyncGroupRequest, SyncGroupResponse};
use klamm_wire::{ErrorCode, text};

use super::group_fields::{ask_membership, identity, owned};
use super::{Caller, Handled, reply_later, reply_now};

/// From this version, a member must say which protocol it believes the group to speak (KIP-559).
const NAMES_PROTOCOL: i16 = 5;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: SyncGroupRequest = incoming.decode()?;
    if incoming.header.version >= NAMES_PROTOCOL && (request.protocol_type.is_none() || request.protocol_name.is_none())
    {
        return reply_now(&incoming, &refused(ErrorCode::InconsistentGroupProtocol));
    }
    if let Err(code) = caller.access().group(Operation::Read, request.group_id.as_str()) {
        return reply_now(&incoming, &refused(code));
    }
    let assignments =
        request.assignments.iter().map(|share| (owned(&share.member_id), Bytes::copy_from_slice(&share.assignment)));
    let sync = SyncAssignment {
        group: owned(&request.group_id),
        identity: identity(&request.member_id, &request.group_instance_id),
        generation: request.generation_id,
        protocol_type: request.protocol_type.as_ref().map(owned),
        protocol: request.protocol_name.as_ref().map(owned),
        assignments: assignments.collect(),
    };
    let broker = caller.broker.clone();
    reply_later(&incoming, async move {
        let heartbeat =
            Heartbeat { group: sync.group.clone(), identity: sync.identity.clone(), generation: sync.generation };
        let answer = ask_membership(&broker, sync.group.clone(), sync).await;
        // A member sends no heartbeats while it waits, and the core cannot know how long replication kept it waiting.
        if answer.is_ok() {
            let _ = ask_membership(&broker, heartbeat.group.clone(), heartbeat).await;
        }
        match answer {
            Ok(Synced { protocol_type, protocol, assignment }) => SyncGroupResponse {
                protocol_type: Some(text(&protocol_type)),
                protocol_name: Some(text(&protocol)),
                assignment,
                ..Default::default()
            },
            // Clients do not expect that code here, and the rebalance was lost with the last coordinator.
            Err(ErrorCode::CoordinatorLoadInProgress) => refused(ErrorCode::RebalanceInProgress),
            Err(code) => refused(code),
        }
    })
}

fn refused(code: ErrorCode) -> SyncGroupResponse {
    SyncGroupResponse { error_code: code.into(), ..Default::default() }
}
