//! Produce, EndTxn and DeleteRecords.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use klamm_wire::batch::batches;
use klamm_wire::messages::{DeleteRecordsRequest, EndTxnRequest, EndTxnResponse, ProduceResponse};
use klamm_wire::{Message, Offset, ProducerEpoch, ProducerId, RequestHeader, TopicPartition, produce};

use super::{Awaited, MOST_WAITING, Talk, topic_key};
use crate::audit::label::Label;
use crate::audit::ledger::{Answer, Attempt, Ending, Journey, Ledger, TopicKey};
use crate::audit::memory::record_bytes;
use crate::audit::print::Print;

impl Talk {
    pub fn on_produce(
        &mut self,
        header: &RequestHeader,
        body: BytesMut,
        at: Duration,
        ledger: &mut Ledger,
    ) -> Option<Awaited> {
        let request = produce::Request::decode(body, header.version).ok()?;
        let first = ledger.attempts.next_number();
        let mut room = ledger.room_for_request();
        for data in &request.partitions {
            let Some(Ok(batch)) = batches(&data.records).next() else { continue };
            let Ok(records) = batch.records() else { continue };
            let count = (batch.record_count().max(0) as usize).min(data.records.len()).min(room / size_of::<Print>());
            let mut kept = (Vec::with_capacity(count), Vec::with_capacity(count));
            let fits = records.iter().map_while(Result::ok).all(|record| {
                let label = Label::of(&record, ledger.record_id.as_ref());
                let Some(left) = room.checked_sub(record_bytes(&label)) else { return false };
                room = left;
                kept.0.push(Print::of(&batch, &record));
                kept.1.push(label);
                true
            });
            if !fits {
                ledger.forget_with(records.iter().map_while(Result::ok).count(), at);
                continue;
            }
            kept.0.shrink_to_fit();
            kept.1.shrink_to_fit();
            ledger.attempts.push(Attempt {
                topic: match &data.topic {
                    klamm_wire::TopicKey::Name(name) => TopicKey::Name(name.into()),
                    klamm_wire::TopicKey::Id(id) => TopicKey::Id(*id),
                },
                index: data.index,
                client: Arc::clone(&self.client),
                connection: self.id,
                broker: self.broker,
                acks: request.acks,
                turn: ledger.attempts.next_number(),
                at,
                records: kept.0,
                labels: kept.1,
                journey: Journey::OnItsWay,
                answer: Answer::None,
            });
        }
        let attempts = first..ledger.attempts.next_number();
        if self.unread.len() == MOST_WAITING {
            self.on_produce_read(self.unread[0].0, at, ledger);
        }
        self.unread.push_back((header.correlation_id, attempts.clone()));
        (request.acks != 0).then_some(Awaited::Attempts(attempts))
    }

    /// Requests are read in the order of their sending, so an earlier one that is still unread was taken away.
    pub fn on_produce_read(&mut self, correlation_id: i32, at: Duration, ledger: &mut Ledger) {
        let Some(last) = self.unread.iter().position(|(id, _)| *id == correlation_id) else { return };
        for (place, (_, attempts)) in self.unread.drain(..=last).enumerate() {
            travel(ledger, &attempts, if place == last { Journey::Read(at) } else { Journey::NeverRead });
        }
    }

    pub fn on_produced(
        &self,
        mut body: Bytes,
        version: i16,
        attempts: &Range<usize>,
        at: Duration,
        ledger: &mut Ledger,
    ) -> Option<()> {
        let reply = ProduceResponse::decode(&mut body, version).ok()?;
        let mut answers = BTreeMap::new();
        for topic in &reply.responses {
            let key = topic_key(&topic.name, topic.topic_id);
            answers.extend(topic.partition_responses.iter().map(|answer| ((key.clone(), answer.index), answer)));
        }
        let before_turn = ledger.attempts.next_number();
        for attempt in ledger.attempts.numbered(attempts) {
            let Some(answer) = answers.get(&(attempt.topic.clone(), attempt.index)) else { continue };
            let topic = match &attempt.topic {
                TopicKey::Id(id) => Some(*id),
                TopicKey::Name(name) => ledger.chronicle.ids.get(&(name.clone(), self.broker)).copied(),
            };
            attempt.answer = match answer.error_code {
                0 => Answer::Acknowledged { first: Offset(answer.base_offset), at, topic },
                code => Answer::Failed { code: code.into(), at, before_turn },
            };
        }
        Some(())
    }

    pub fn on_end_txn(&self, mut body: Bytes, version: i16, at: Duration, ledger: &mut Ledger) -> Option<Awaited> {
        let request = EndTxnRequest::decode(&mut body, version).ok()?;
        let number = ledger.endings.next_number();
        ledger.endings.push(Ending {
            client: Arc::clone(&self.client),
            transactional_id: request.transactional_id.as_str().into(),
            producer: ProducerId(request.producer_id),
            epoch: ProducerEpoch(request.producer_epoch),
            is_commit: request.committed,
            version,
            before_turn: ledger.attempts.next_number(),
            at,
            reply: None,
        });
        Some(Awaited::Ending(number..number + 1))
    }
}

pub(super) fn travel(ledger: &mut Ledger, attempts: &Range<usize>, journey: Journey) {
    ledger.attempts.numbered(attempts).iter_mut().for_each(|attempt| attempt.journey = journey);
}

pub(super) fn on_ended(
    mut body: Bytes,
    version: i16,
    ending: &Range<usize>,
    at: Duration,
    ledger: &mut Ledger,
) -> Option<()> {
    let reply = EndTxnResponse::decode(&mut body, version).ok()?;
    ledger.endings.numbered(ending).first_mut()?.reply = Some((at, reply.error_code));
    Some(())
}

/// The reply does not matter: replicas report what they delete.
pub(super) fn on_delete_records(mut body: Bytes, version: i16, ledger: &mut Ledger) -> Option<Awaited> {
    for topic in &DeleteRecordsRequest::decode(&mut body, version).ok()?.topics {
        for asked in &topic.partitions {
            let partition = TopicPartition::new(&topic.name, asked.partition_index);
            // This stands for the high watermark, wherever that is.
            let offset = Offset(if asked.offset == -1 { i64::MAX } else { asked.offset });
            ledger.on_deletion_asked(partition, offset);
        }
    }
    None
}
