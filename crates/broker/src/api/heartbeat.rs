//! Heartbeat, versions 0 to 4.

use klamm_groups::Heartbeat;
use klamm_rpc::Incoming;
use klamm_wire::ErrorCode;
use klamm_wire::acl::Operation;
use klamm_wire::messages::{HeartbeatRequest, HeartbeatResponse};

use super::group_fields::{ask_membership, identity, owned};
use super::{Caller, Handled, reply_later, reply_now};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: HeartbeatRequest = incoming.decode()?;
    if let Err(code) = caller.access().group(Operation::Read, request.group_id.as_str()) {
        return reply_now(&incoming, &HeartbeatResponse { error_code: code.into(), ..Default::default() });
    }
    let heartbeat = Heartbeat {
        group: owned(&request.group_id),
        identity: identity(&request.member_id, &request.group_instance_id),
        generation: request.generation_id,
    };
    let broker = caller.broker.clone();
    reply_later(&incoming, async move {
        let code = match ask_membership(&broker, heartbeat.group.clone(), heartbeat).await {
            // Clients do not expect that code here, and no session runs out before the load has ended.
            Ok(()) | Err(ErrorCode::CoordinatorLoadInProgress) => ErrorCode::None,
            Err(code) => code,
        };
        HeartbeatResponse { error_code: code.into(), ..Default::default() }
    })
}
