//! DeleteGroups, versions 0 to 2. Only a group without members can be deleted, and its offsets go with it.

use futures_util::future::join_all;
use klamm_groups::Delete;
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::delete_groups_response::DeletableGroupResult;
use klamm_wire::messages::{DeleteGroupsRequest, DeleteGroupsResponse};
use klamm_wire::{ErrorCode, KafkaString};

use super::group_fields::{keep_distinct, owned};
use super::{Caller, Handled, reply_later};
use crate::coordinator;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let mut request: DeleteGroupsRequest = incoming.decode()?;
    keep_distinct(&mut request.groups_names, |group| group);
    let (broker, access) = (caller.broker.clone(), caller.access());
    reply_later(&incoming, async move {
        let (broker, access) = (&broker, &access);
        let delete = |group_id: KafkaString| async move {
            let outcome = match access.group(Operation::Delete, group_id.as_str()) {
                Ok(()) => coordinator::ask(broker, group_id.as_str(), Delete { group: owned(&group_id) }).await,
                Err(code) => Err(code),
            };
            let error_code = outcome.err().unwrap_or(ErrorCode::None).into();
            DeletableGroupResult { group_id, error_code, ..Default::default() }
        };
        let results = join_all(request.groups_names.into_iter().map(delete)).await;
        DeleteGroupsResponse { results, ..Default::default() }
    })
}
