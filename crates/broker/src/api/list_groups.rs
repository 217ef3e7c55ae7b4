//! ListGroups, versions 0 to 5: the groups that this broker coordinates. It fails rather than leave some out.

use klamm_groups::{List, Listing};
use klamm_rpc::Incoming;
use klamm_wire::acl::{Operation, Resource};
use klamm_wire::messages::list_groups_response::ListedGroup;
use klamm_wire::messages::{ListGroupsRequest, ListGroupsResponse};
use klamm_wire::{KafkaString, text};

use super::{Caller, Handled, reply_later};
use crate::coordinator;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: ListGroupsRequest = incoming.decode()?;
    let names = |filter: &[KafkaString]| filter.iter().map(|name| name.as_str().trim().to_ascii_lowercase()).collect();
    let list = List { states: names(&request.states_filter), kinds: names(&request.types_filter) };
    let (broker, access) = (caller.broker.clone(), caller.access());
    reply_later(&incoming, async move {
        match coordinator::ask_all(&broker, list).await {
            Ok(shards) => {
                let sees_all = access.allows_on_cluster(Operation::Describe);
                let is_visible =
                    |it: &Listing| sees_all || access.allows(Operation::Describe, Resource::Group, &it.group);
                let groups = shards.into_iter().flatten().filter(is_visible).map(listed).collect();
                ListGroupsResponse { groups, ..Default::default() }
            }
            Err(code) => ListGroupsResponse { error_code: code.into(), ..Default::default() },
        }
    })
}

fn listed(listing: Listing) -> ListedGroup {
    ListedGroup {
        group_id: text(&listing.group),
        protocol_type: text(&listing.protocol_type),
        group_state: text(listing.state),
        group_type: text(listing.kind),
        ..Default::default()
    }
}
