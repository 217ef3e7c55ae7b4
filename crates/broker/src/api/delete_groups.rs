//! DeleteGroups, versions 0 to 2. Only a group without members can be deleted, and its offsets go with it.

use klamm_groups::Delete;
use klamm_rpc::Incoming;
use klamm_wire::ErrorCode;
use klamm_wire::messages::delete_groups_response::DeletableGroupResult;
use klamm_wire::messages::{DeleteGroupsRequest, DeleteGroupsResponse};

use super::group_fields::{keep_distinct, owned};
use super::{Caller, Handled, reply_later};
use crate::coordinator;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let mut request: DeleteGroupsRequest = incoming.decode()?;
    keep_distinct(&mut request.groups_names, |group| group);
    let broker = caller.broker.clone();
    reply_later(&incoming, async move {
        let mut results = Vec::new();
        for group_id in request.groups_names {
            let outcome = coordinator::ask(&broker, group_id.as_str(), Delete { group: owned(&group_id) }).await;
            let error_code = outcome.err().unwrap_or(ErrorCode::None).into();
            results.push(DeletableGroupResult { group_id, error_code, ..Default::default() });
        }
        DeleteGroupsResponse { results, ..Default::default() }
    })
}
