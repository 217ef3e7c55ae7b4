//! InitProducerId, versions 0 to 5. Without a transactional id, each call gets a new producer id from any broker.
//! With one, its coordinator fences whoever had it, and answers CONCURRENT_TRANSACTIONS if it must first abort.

use std::time::Duration;

use klamm_metadata::Access;
use klamm_rpc::Incoming;
use klamm_transactions::{Init, Producer};
use klamm_wire::acl::Operation;
use klamm_wire::messages::{InitProducerIdRequest, InitProducerIdResponse};
use klamm_wire::{ErrorCode, ProducerEpoch, ProducerId};

use super::{Caller, Handled, millis, reply_later};
use crate::broker::Broker;
use crate::transactions::{ask, code_at};

const KNOWS_FENCED: i16 = 4;
/// How long a request waits for the controller to hand out more ids, before the client is told to ask again.
const STOCK_WAIT: Duration = Duration::from_secs(1);

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (broker, access, version) = (caller.broker.clone(), caller.access(), incoming.header.version);
    let request: InitProducerIdRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        let outcome = init(&broker, &access, request).await;
        let Producer { id, epoch } = outcome.unwrap_or(Producer::NONE);
        let error_code = outcome.err().map_or(0, |code| code_at(code, version, KNOWS_FENCED));
        InitProducerIdResponse { error_code, producer_id: id.0, producer_epoch: epoch.0, ..Default::default() }
    })
}

async fn init(broker: &Broker, access: &Access, request: InitProducerIdRequest) -> Result<Producer, ErrorCode> {
    match &request.transactional_id {
        Some(id) => access.transactional_id(Operation::Write, id.as_str())?,
        None if access.may_write_some_topic() => {}
        None => access.cluster(Operation::IdempotentWrite)?,
    }
    if (request.producer_id == -1) != (request.producer_epoch == -1) {
        return Err(ErrorCode::InvalidRequest);
    }
    let Some(id) = request.transactional_id else {
        return Ok(Producer { id: fresh_id(broker).await?, epoch: ProducerEpoch(0) });
    };
    let (id, timeout_ms) = (id.as_str(), request.transaction_timeout_ms);
    // Any broker refuses this, so that the client does not first go looking for the coordinator.
    if !id.is_empty() && (timeout_ms <= 0 || millis(timeout_ms) > broker.settings.transaction_max_timeout) {
        return Err(ErrorCode::InvalidTransactionTimeout);
    }
    let held = Some(Producer::new(request.producer_id, request.producer_epoch)).filter(|held| *held != Producer::NONE);
    let init = Init { id: id.into(), timeout_ms, held, fresh: None };
    if let Some(producer) = ask(broker, id, init.clone()).await? {
        return Ok(producer);
    }
    let granted = ask(broker, id, Init { fresh: Some(fresh_id(broker).await?), ..init }).await?;
    Ok(granted.expect("the shard was given a producer id"))
}

async fn fresh_id(broker: &Broker) -> Result<ProducerId, ErrorCode> {
    broker.host.timeout(STOCK_WAIT, broker.producer_ids.take()).await.or(Err(ErrorCode::CoordinatorLoadInProgress))
}
