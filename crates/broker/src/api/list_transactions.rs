//! ListTransactions, versions 0 to 2: the transactional ids that this broker coordinates. It fails rather than leave
//! some out.

use std::sync::Arc;

use klamm_rpc::Incoming;
use klamm_transactions::{List, Listing, State};
use klamm_wire::acl::{Operation, Resource};
use klamm_wire::messages::list_transactions_response::TransactionState;
use klamm_wire::messages::{ListTransactionsRequest, ListTransactionsResponse};
use klamm_wire::{ErrorCode, KafkaString, ProducerId, text};
use regex::Regex;

use super::{Caller, Handled, reply_later};
use crate::broker::Broker;
use crate::coordinator;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (broker, access) = (caller.broker.clone(), caller.access());
    let request: ListTransactionsRequest = incoming.decode()?;
    let filter = List {
        states: Arc::new(request.state_filters.iter().map(|name| name.as_str().to_owned()).collect()),
        producers: Arc::new(request.producer_id_filters.into_iter().map(ProducerId).collect()),
        began_over_ms_ago: Some(request.duration_filter).filter(|least| *least >= 0),
    };
    let pattern = request.transactional_id_pattern.filter(|pattern| !pattern.as_str().is_empty());
    let unknown_state_filters =
        filter.states.iter().filter(|name| !State::is_name(name)).map(|name| text(name)).collect();
    reply_later(&incoming, async move {
        match list(&broker, filter, pattern).await {
            Ok(mut transaction_states) => {
                let is_visible = |id: &str| access.allows(Operation::Describe, Resource::TransactionalId, id);
                transaction_states.retain(|state| is_visible(state.transactional_id.as_str()));
                ListTransactionsResponse { unknown_state_filters, transaction_states, ..Default::default() }
            }
            Err(code) => ListTransactionsResponse { error_code: code.into(), ..Default::default() },
        }
    })
}

async fn list(broker: &Broker, filter: List, pattern: Option<KafkaString>) -> Result<Vec<TransactionState>, ErrorCode> {
    let shards = coordinator::ask_all(broker, filter).await?;
    // Compiling a pattern, and matching every id with it, would hold up the sockets of this thread.
    let work = move || {
        let pattern = pattern.map(|pattern| whole(pattern.as_str())).transpose();
        let pattern = pattern.or(Err(ErrorCode::InvalidRegularExpression))?;
        let matches = |listing: &Listing| pattern.as_ref().is_none_or(|pattern| pattern.is_match(&listing.id));
        Ok(shards.into_iter().flatten().filter(matches).map(listed).collect())
    };
    broker.host.blocking(work).await
}

/// Matches whole ids only. The pattern is first tried alone, since `a)(b` would be valid in brackets.
fn whole(pattern: &str) -> Result<Regex, regex::Error> {
    Regex::new(pattern)?;
    Regex::new(&format!("^(?:{pattern})$"))
}

fn listed(listing: Listing) -> TransactionState {
    TransactionState {
        transactional_id: text(&listing.id),
        producer_id: listing.producer.0,
        transaction_state: text(listing.state),
        ..Default::default()
    }
}
