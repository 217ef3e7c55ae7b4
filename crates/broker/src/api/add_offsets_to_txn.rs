//! AddOffsetsToTxn, versions 0 to 4: adds the group's partition of `__consumer_offsets` to a transaction.
//!
//! Unlike Kafka: it creates that topic if need be, and waits for it. A coordinator that did not know the topic when
//! the transaction ended would take it for deleted, and leave the offsets pending for ever.

use std::time::Duration;

use klamm_metadata::Access;
use klamm_rpc::Incoming;
use klamm_shard::partition_for;
use klamm_transactions::{Add, Producer, Version};
use klamm_wire::acl::Operation;
use klamm_wire::messages::{AddOffsetsToTxnRequest, AddOffsetsToTxnResponse};
use klamm_wire::topics::CONSUMER_OFFSETS;
use klamm_wire::{ErrorCode, TopicPartition};

use super::{Caller, Handled, reply_later};
use crate::broker::Broker;
use crate::transactions::{ask, code_at};

const KNOWS_FENCED: i16 = 2;
const TOPIC_WAIT: Duration = Duration::from_secs(5);

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (broker, access, version) = (caller.broker.clone(), caller.access(), incoming.header.version);
    let request: AddOffsetsToTxnRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        let code = add(&broker, &access, request).await.err().unwrap_or(ErrorCode::None);
        AddOffsetsToTxnResponse { error_code: code_at(code, version, KNOWS_FENCED), ..Default::default() }
    })
}

async fn add(broker: &Broker, access: &Access, request: AddOffsetsToTxnRequest) -> Result<(), ErrorCode> {
    access.transactional_id(Operation::Write, request.transactional_id.as_str())?;
    access.group(Operation::Read, request.group_id.as_str())?;
    if broker.snapshot().image.topic(CONSUMER_OFFSETS).is_none() {
        broker.auto_creator.want(CONSUMER_OFFSETS);
    }
    let count = broker.wait_for(|now| Some(now.image.topic(CONSUMER_OFFSETS)?.partition_count()));
    let count = broker.host.timeout(TOPIC_WAIT, count).await.or(Err(ErrorCode::CoordinatorNotAvailable))?;
    let partitions = vec![TopicPartition::new(CONSUMER_OFFSETS, partition_for(request.group_id.as_str(), count))];
    let (id, producer) =
        (request.transactional_id.as_str(), Producer::new(request.producer_id, request.producer_epoch));
    ask(broker, id, Add { id: id.into(), producer, partitions, version: Version::One }).await
}
