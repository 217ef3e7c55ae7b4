//! LeaveGroup, versions 0 to 5.

use klamm_groups::Leave;
use klamm_rpc::Incoming;
use klamm_wire::ErrorCode;
use klamm_wire::acl::Operation;
use klamm_wire::messages::leave_group_request::MemberIdentity;
use klamm_wire::messages::leave_group_response::MemberResponse;
use klamm_wire::messages::{LeaveGroupRequest, LeaveGroupResponse};

use super::group_fields::{ask_membership, identity, note, owned};
use super::{Caller, Handled, reply_later, reply_now};

/// From this version, a request names many members and each has its own error.
const BATCHED: i16 = 3;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let LeaveGroupRequest { group_id, member_id, members, .. } = incoming.decode()?;
    if let Err(code) = caller.access().group(Operation::Read, group_id.as_str()) {
        return reply_now(&incoming, &LeaveGroupResponse { error_code: code.into(), ..Default::default() });
    }
    let is_batched = incoming.header.version >= BATCHED;
    let members = if is_batched { members } else { vec![MemberIdentity { member_id, ..Default::default() }] };
    let leavers = members.iter().map(|it| (identity(&it.member_id, &it.group_instance_id), note(&it.reason)));
    let leave = Leave { group: owned(&group_id), members: leavers.collect() };
    let broker = caller.broker.clone();
    reply_later(&incoming, async move {
        let (code, members) = match ask_membership(&broker, leave.group.clone(), leave).await {
            Ok(codes) if is_batched => (ErrorCode::None, members.into_iter().zip(codes).map(answer).collect()),
            Ok(codes) => (codes[0], Vec::new()),
            Err(code) => (code, Vec::new()),
        };
        LeaveGroupResponse { error_code: code.into(), members, ..Default::default() }
    })
}

fn answer((member, code): (MemberIdentity, ErrorCode)) -> MemberResponse {
    let MemberIdentity { member_id, group_instance_id, .. } = member;
    MemberResponse { member_id, group_instance_id, error_code: code.into(), ..Default::default() }
}
