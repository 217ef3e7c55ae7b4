//! DescribeGroups, versions 0 to 6. It knows only classic groups.
//!
//! Unlike Kafka: a group that a request repeats is answered once.

use klamm_groups::{Describe, DescribedMember, Description};
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::describe_groups_response::{DescribedGroup, DescribedGroupMember};
use klamm_wire::messages::{DescribeGroupsRequest, DescribeGroupsResponse};
use klamm_wire::text;

use super::group_fields::{keep_distinct, owned};
use super::{Caller, Handled, operations, reply_later};
use crate::coordinator;

/// From this version, a group that does not exist is an error as well as dead (KIP-1043).
const KNOWS_MISSING_GROUP: i16 = 6;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let mut request: DescribeGroupsRequest = incoming.decode()?;
    keep_distinct(&mut request.groups, |group| group);
    let (broker, access, version) = (caller.broker.clone(), caller.access(), incoming.header.version);
    reply_later(&incoming, async move {
        let mut groups = Vec::new();
        for group_id in request.groups {
            let dead = || DescribedGroup { group_state: text("Dead"), ..Default::default() };
            let outcome = match access.group(Operation::Describe, group_id.as_str()) {
                Ok(()) => coordinator::ask(&broker, group_id.as_str(), Describe { group: owned(&group_id) }).await,
                Err(code) => Err(code),
            };
            let group = match outcome {
                Ok(Ok(description)) => described(description),
                Ok(Err(_)) if version < KNOWS_MISSING_GROUP => dead(),
                Ok(Err(refused)) => DescribedGroup {
                    error_code: refused.code.into(),
                    error_message: Some(text(&refused.reason)),
                    ..dead()
                },
                Err(code) => DescribedGroup { error_code: code.into(), ..Default::default() },
            };
            let is_asked = request.include_authorized_operations && group.error_code == 0;
            let authorized_operations = operations::on_group(is_asked, &access, group_id.as_str());
            groups.push(DescribedGroup { group_id, authorized_operations, ..group });
        }
        DescribeGroupsResponse { groups, ..Default::default() }
    })
}

fn described(description: Description) -> DescribedGroup {
    let member = |member: DescribedMember| DescribedGroupMember {
        member_id: text(&member.identity.member),
        group_instance_id: member.identity.instance.as_deref().map(text),
        client_id: text(&member.client.id),
        client_host: text(&member.client.host),
        member_metadata: member.metadata,
        member_assignment: member.assignment,
        ..Default::default()
    };
    DescribedGroup {
        group_state: text(description.state.name()),
        protocol_type: text(&description.protocol_type),
        protocol_data: text(&description.protocol),
        members: description.members.into_iter().map(member).collect(),
        ..Default::default()
    }
}
