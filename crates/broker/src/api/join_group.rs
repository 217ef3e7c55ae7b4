//! JoinGroup, versions 0 to 9. The reply waits for the rest of the group.

use std::time::Duration;

use bytes::Bytes;
use klamm_groups::{Identity, Join, JoinOutcome, Joined, Protocol};
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::join_group_response::JoinGroupResponseMember;
use klamm_wire::messages::{JoinGroupRequest, JoinGroupResponse};
use klamm_wire::{ErrorCode, KafkaString, text};

use super::group_fields::{ask_membership, client, identity, note, owned};
use super::{Caller, Handled, millis, reply_later, reply_now};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: JoinGroupRequest = incoming.decode()?;
    if let Err(code) = caller.access().group(Operation::Read, request.group_id.as_str()) {
        return reply_now(&incoming, &refused(code, text("")));
    }
    let protocols = (request.protocols.iter())
        .map(|protocol| Protocol { name: owned(&protocol.name), metadata: Bytes::copy_from_slice(&protocol.metadata) });
    let join = Join {
        group: owned(&request.group_id),
        identity: identity(&request.member_id, &request.group_instance_id),
        client: client(caller, &incoming),
        session_timeout: millis(request.session_timeout_ms),
        rebalance_timeout: request.rebalance_timeout_ms.try_into().ok().map(Duration::from_millis),
        protocol_type: owned(&request.protocol_type),
        protocols: protocols.collect(),
        note: note(&request.reason),
        accepts_id_first: incoming.header.version >= 4,
        can_skip_assignment: incoming.header.version >= 9,
    };
    let (broker, claimed) = (caller.broker.clone(), text(&join.identity.member));
    reply_later(&incoming, async move {
        match ask_membership(&broker, join.group.clone(), join).await {
            Ok(JoinOutcome::Joined(joined)) => accepted(joined),
            Ok(JoinOutcome::IdRequired(member)) => refused(ErrorCode::MemberIdRequired, text(&member)),
            Err(code) => refused(code, claimed),
        }
    })
}

fn accepted(joined: Joined) -> JoinGroupResponse {
    let member = |(identity, metadata): (Identity, Bytes)| JoinGroupResponseMember {
        member_id: text(&identity.member),
        group_instance_id: identity.instance.as_deref().map(text),
        metadata,
        ..Default::default()
    };
    JoinGroupResponse {
        generation_id: joined.generation,
        protocol_type: Some(text(&joined.protocol_type)),
        protocol_name: Some(text(&joined.protocol)),
        leader: text(&joined.leader),
        skip_assignment: joined.skip_assignment,
        member_id: text(&joined.member),
        members: joined.members.into_iter().map(member).collect(),
        ..Default::default()
    }
}

fn refused(code: ErrorCode, member_id: KafkaString) -> JoinGroupResponse {
    JoinGroupResponse { error_code: code.into(), member_id, ..Default::default() }
}
