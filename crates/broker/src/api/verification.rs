//! Clearing the batches of a Produce request: with the ACLs, and the transactional ones with the coordinator (KIP-890).
//!
//! Up to version 11 the client has added each partition to its transaction, and the leader verifies that. From
//! version 12 the leader adds it.

use klamm_metadata::Access;
use klamm_replica::Guard;
use klamm_wire::acl::Operation;
use klamm_wire::batch::{Header, Refusal};
use klamm_wire::produce::{PartitionData, Request};
use klamm_wire::{ErrorCode, KafkaString, ProducerEpoch, ProducerId, TopicPartition, error_name, topics};

use crate::broker::Broker;
use crate::transactions::{Enlist, enlist};

const FIRST_VERSION_WITH_ABORTABLE: i16 = 11;

/// Whether one batch may go on to its partition, and with which guard.
pub(super) type Clearance = Result<Option<Guard>, Refusal>;

#[derive(Default)]
pub(super) struct Verification {
    version: i16,
    /// By the places of the request's partitions. Empty if no batch is transactional and no ACL applies.
    clearances: Vec<Clearance>,
    question: Option<Question>,
}

struct Question {
    transactional_id: String,
    producer: (ProducerId, ProducerEpoch),
    partitions: Vec<(usize, TopicPartition)>,
}

impl Verification {
    pub const FIRST_VERSION_THAT_ADDS: i16 = 12;

    /// A batch that `access` does not allow is refused here, and the coordinator never hears of it.
    pub fn begin(broker: &Broker, access: &Access, request: &Request, version: i16) -> Self {
        let transactional = |records: &[u8]| Header::parse(records).ok().filter(Header::is_transactional);
        let Some(first) = request.partitions.iter().find_map(|data| transactional(&data.records)) else {
            return if access.is_unlimited() { Self::default() } else { Self::of_plain(broker, access, request) };
        };
        let may_use = |id: &&KafkaString| access.transactional_id(Operation::Write, id.as_str()).is_ok();
        let Some(transactional_id) = request.transactional_id.as_ref().filter(may_use) else {
            let refused = Err(ErrorCode::TransactionalIdAuthorizationFailed.into());
            return Self { version, clearances: vec![refused; request.partitions.len()], question: None };
        };
        let (snapshot, producer) = (broker.snapshot(), (first.producer_id(), first.producer_epoch()));
        let is_waived =
            version < Self::FIRST_VERSION_THAT_ADDS && !snapshot.settings.transaction_partition_verification_enable;
        let (mut clearances, mut partitions) = (Vec::new(), Vec::new());
        for (place, data) in request.partitions.iter().enumerate() {
            if let Err(code) = snapshot.authorize(access, Operation::Write, &data.topic) {
                clearances.push(Err(code.into()));
                continue;
            }
            // Whatever is wrong with the partition or the batch is told by the append.
            let found =
                snapshot.partition(&data.topic, data.index).ok().filter(|it| !topics::is_internal(&it.name.topic));
            let clearance = match (transactional(&data.records), found) {
                (Some(batch), _) if (batch.producer_id(), batch.producer_epoch()) != producer => {
                    Err(ErrorCode::InvalidProducerIdMapping)
                }
                (Some(_), Some(_)) if is_waived => Ok(Some(Guard::Waived)),
                (Some(batch), Some(partition)) => {
                    let guard = partition.begin_verification_at((producer.0, producer.1, batch.base_sequence()));
                    partitions.extend(matches!(guard, Ok(Some(_))).then(|| (place, partition.name.clone())));
                    guard
                }
                // It could appear before the append, which would then take the missing guard for a late write.
                (Some(_), None) => snapshot.partition(&data.topic, data.index).map(|_| None),
                (None, _) => Ok(None),
            };
            clearances.push(clearance.map_err(Refusal::from));
        }
        let question = (!partitions.is_empty()).then(|| Question {
            transactional_id: transactional_id.as_str().to_owned(),
            producer,
            partitions,
        });
        Self { version, clearances, question }
    }

    fn of_plain(broker: &Broker, access: &Access, request: &Request) -> Self {
        let snapshot = broker.snapshot();
        let clear =
            |data: &PartitionData| Ok(snapshot.authorize(access, Operation::Write, &data.topic).map(|()| None)?);
        Self { clearances: request.partitions.iter().map(clear).collect(), ..Self::default() }
    }

    pub fn must_ask(&self) -> bool {
        self.question.is_some()
    }

    pub async fn ask(mut self, broker: &Broker) -> Self {
        let Some(Question { transactional_id, producer, partitions }) = self.question.take() else { return self };
        let how = if self.version >= Self::FIRST_VERSION_THAT_ADDS { Enlist::Add } else { Enlist::Verify };
        let names = partitions.iter().map(|(_, name)| name.clone()).collect();
        let codes = enlist(broker, &transactional_id, producer, names, how).await;
        assert_eq!(codes.len(), partitions.len(), "a partition was neither verified nor refused");
        for ((place, _), code) in partitions.into_iter().zip(codes).filter(|(_, code)| *code != ErrorCode::None) {
            self.clearances[place] = Err(self.refusal(code));
        }
        self
    }

    pub fn clearance(&self, place: usize) -> Clearance {
        self.clearances.get(place).cloned().unwrap_or(Ok(None))
    }

    /// The coordinator's answer, in codes that a producer expects from Produce.
    fn refusal(&self, answer: ErrorCode) -> Refusal {
        let code = match answer {
            ErrorCode::ProducerFenced => ErrorCode::InvalidProducerEpoch,
            ErrorCode::TransactionAbortable if self.version < FIRST_VERSION_WITH_ABORTABLE => {
                ErrorCode::InvalidTxnState
            }
            ErrorCode::ConcurrentTransactions if self.version >= Self::FIRST_VERSION_THAT_ADDS => answer,
            // Every client tries this one again.
            ErrorCode::ConcurrentTransactions
            | ErrorCode::CoordinatorLoadInProgress
            | ErrorCode::CoordinatorNotAvailable
            | ErrorCode::NotCoordinator
            | ErrorCode::NetworkException => ErrorCode::NotEnoughReplicas,
            other => other,
        };
        let message = format!("The transaction's coordinator did not confirm this partition: {}.", error_name(answer));
        Refusal { message, ..code.into() }
    }
}
