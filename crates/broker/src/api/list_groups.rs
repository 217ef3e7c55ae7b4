//! ListGroups, versions 0 to 5: the groups that this broker coordinates. It fails rather than leave some out.

use klamm_groups::{List, Listing};
use klamm_rpc::Incoming;
use klamm_wire::messages::list_groups_response::ListedGroup;
use klamm_wire::messages::{ListGroupsRequest, ListGroupsResponse};
use klamm_wire::{KafkaString, text};

use super::{Caller, Handled, reply_later};
use crate::coordinator;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: ListGroupsRequest = incoming.decode()?;
    let names = |filter: &[KafkaString]| filter.iter().map(|name| name.as_str().trim().to_ascii_lowercase()).collect();
    let list = List { states: names(&request.states_filter), kinds: names(&request.types_filter) };
    let broker = caller.broker.clone();
    reply_later(&incoming, async move {
        match coordinator::ask_all(&broker, list).await {
            Ok(shards) => {
                ListGroupsResponse { groups: shards.into_iter().flatten().map(listed).collect(), ..Default::default() }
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
