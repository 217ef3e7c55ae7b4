//! One partition's batches, and the rules that keep them in order and keep each from being written twice.
//!
//! A batch stays in its place, oldest first, until it has a verdict. With idempotence:
//! - A batch keeps its numbers until the leader has shown that it is not in the log: it was refused as out of order
//!   although nothing before it was unanswered. Only then are the rest numbered afresh, under a new epoch.
//! - Retries go one at a time, and new batches follow others only to the same leader.
//! - In a transaction nothing is numbered afresh, since only the coordinator gives epochs. The batch fails instead.

use std::collections::VecDeque;

use klamm_events::{ClientEvent, ProducerPartitionView};
use klamm_host::Instant;
use klamm_wire::{NodeId, TopicPartition};

use super::batch::{Batch, Body};
use super::delivery::{Verdict, Written};
use super::outbox::Common;
use super::sequence::{Identity, Sequence, Stamp};
use super::transactions::{Transactor, Version};
use crate::cluster::Route;
use crate::{Error, ErrorCode, ErrorKind, Outcome};

pub(super) struct Queue {
    pub partition: TopicPartition,
    pub route: Option<Route>,
    pub batches: VecDeque<Batch>,
    sequence: Option<Sequence>,
    in_flight: usize,
    sent_to: Option<NodeId>,
    acknowledged_records: u64,
    failed_records: u64,
}

/// One attempt to send a batch.
pub(super) struct Attempt {
    pub partition: TopicPartition,
    pub stamp: Option<Stamp>,
    pub transactions: Option<Version>,
    batch: u64,
    /// Everything before it had its verdict when it left.
    was_first: bool,
}

impl Queue {
    pub fn new(partition: TopicPartition) -> Self {
        Self {
            partition,
            route: None,
            batches: VecDeque::new(),
            sequence: None,
            in_flight: 0,
            sent_to: None,
            acknowledged_records: 0,
            failed_records: 0,
        }
    }

    /// Starts a sequence, if there is none or the present one can be taken no further.
    pub fn renew_sequence(&mut self, common: &mut Common) {
        let Some(oldest) = self.batches.front().filter(|_| self.in_flight == 0) else { return };
        if common.transactor.is_some() {
            if let Some(identity) = common.identity
                && self.sequence.as_ref().is_none_or(|sequence| sequence.identity != identity)
            {
                self.sequence = Some(Sequence::new(identity));
            }
            return;
        }
        let is_spent = |sequence: &mut Sequence| sequence.is_void || sequence.gap.is_some() && oldest.stamp.is_none();
        let spent = self.sequence.take_if(is_spent);
        if let Some(spent) = &spent {
            self.batches.iter_mut().for_each(|batch| batch.stamp = None);
            if common.identity == Some(spent.identity) {
                common.identity = spent.identity.bumped();
            }
        }
        if let (None, Some(identity @ Identity { id, epoch })) = (&self.sequence, common.identity) {
            self.sequence = Some(Sequence::new(identity));
            if self.sent_to.is_some() {
                let (client, partition) = (common.settings.client_id.clone(), self.partition.clone());
                common.reporter.report(ClientEvent::SequenceRestarted { client, partition, producer_id: id, epoch });
            }
        }
    }

    /// The place of the batch that may go next, time aside.
    pub fn next(&self, common: &Common) -> Option<usize> {
        let leader = self.route?.leader;
        let at = self.batches.iter().position(|batch| batch.body.is_some())?;
        if self.in_flight > 0 && common.settings.max_in_flight_requests_per_connection == 1 {
            return None;
        }
        if common.transactor.as_ref().is_some_and(|transactor| !transactor.may_send(&self.partition)) {
            return None;
        }
        if !common.settings.enable_idempotence {
            return Some(at);
        }
        let sequence = self.sequence.as_ref().filter(|sequence| !sequence.is_void)?;
        if common.transactor.is_some() && Some(sequence.identity) != common.identity {
            return None;
        }
        let may_go = match (at, self.batches[at].stamp) {
            _ if self.in_flight > 0 && self.sent_to != Some(leader) => false,
            (0, Some(_)) => true,
            (0, None) => sequence.gap.is_none(),
            (_, Some(_)) => false,
            (_, None) => self.batches[0].stamp.is_some_and(|oldest| sequence.may_follow(oldest)),
        };
        may_go.then_some(at)
    }

    /// Hands over the batch that [`Self::next`] named.
    pub fn take(&mut self, common: &Common, at: usize) -> (Attempt, Body) {
        let route = self.route.expect("a batch leaves only for a known leader");
        let batch = &mut self.batches[at];
        if let Some(sequence) = &mut self.sequence {
            sequence.is_confirmed &= self.sent_to == Some(route.leader);
            batch.stamp.get_or_insert_with(|| sequence.stamp(batch.records));
        }
        (batch.attempts, batch.is_due) = (batch.attempts.saturating_add(1), true);
        self.in_flight += 1;
        self.sent_to = Some(route.leader);
        let partition = self.partition.clone();
        let transactions = common.transactor.as_ref().and_then(Transactor::version);
        let attempt = Attempt { partition, stamp: batch.stamp, transactions, batch: batch.id, was_first: at == 0 };
        (attempt, batch.body.take().expect("a batch is in one request at a time"))
    }

    pub fn on_result(
        &mut self,
        common: &mut Common,
        attempt: &Attempt,
        body: Body,
        result: Result<Written, Error>,
        retry_at: impl FnOnce(u32) -> Instant,
    ) {
        // A batch that expired in flight is gone already.
        let Some(at) = self.batches.iter().position(|batch| batch.id == attempt.batch) else { return };
        self.in_flight -= 1;
        let batch = &mut self.batches[at];
        batch.body = Some(body);
        let error = match result {
            Ok(written) => return self.acknowledge(common, at, written),
            Err(error) => error,
        };
        batch.may_be_written |= error.outcome() == Outcome::Unknown;
        let may_retry = match (error.code(), &mut self.sequence) {
            (Some(ErrorCode::DuplicateSequenceNumber), _) => return self.acknowledge(common, at, Written::default()),
            (Some(ErrorCode::OutOfOrderSequenceNumber | ErrorCode::UnknownProducerId), _)
                if common.transactor.is_some() =>
            {
                !attempt.was_first
            }
            (Some(ErrorCode::OutOfOrderSequenceNumber | ErrorCode::UnknownProducerId), Some(sequence)) => {
                // If the batch in the gap may still arrive, so may an earlier copy of this one behind it.
                let may_yet_arrive =
                    attempt.was_first && batch.may_be_written && sequence.gap == Some(Outcome::Unknown);
                sequence.is_void |= attempt.was_first && !may_yet_arrive;
                !may_yet_arrive
            }
            (Some(ErrorCode::MessageTooLarge), sequence) if batch.records > 1 && !batch.may_be_written => {
                if (at == 0 || sequence.is_none()) && self.split(common, at) {
                    return;
                }
                at > 0
            }
            _ => error.is_retriable(),
        };
        let batch = &mut self.batches[at];
        if !may_retry || batch.attempts > common.settings.retries {
            return self.fail(common, at, error);
        }
        common.reporter.report(ClientEvent::SendRetried {
            client: common.settings.client_id.clone(),
            partition: self.partition.clone(),
            records: batch.records,
            attempt: batch.attempts,
            reason: error.to_string(),
        });
        batch.not_before = retry_at(batch.attempts);
        batch.last_failure = Some(error);
    }

    pub fn fail(&mut self, common: &mut Common, at: usize, error: Error) {
        let batch = self.remove(common, at);
        let is_in_flight = batch.body.is_none();
        self.in_flight -= usize::from(is_in_flight);
        self.failed_records += u64::from(batch.records);
        let error = error.with_unknown_outcome(batch.may_be_written || is_in_flight);
        if let (Some(sequence), Some(_)) = (&mut self.sequence, batch.stamp) {
            sequence.leave_gap(error.outcome());
        }
        if let Some(transactor) = &mut common.transactor {
            transactor.on_send_failed(&error, batch.stamp.is_some());
        }
        // A batch that only shares the fate of its transaction is no news.
        if *error.kind() != ErrorKind::MustAbort {
            common.reporter.report(ClientEvent::SendFailed {
                client: common.settings.client_id.clone(),
                partition: self.partition.clone(),
                records: batch.records,
                outcome_unknown: error.outcome() == Outcome::Unknown,
                reason: error.to_string(),
            });
        }
        common.tally.failure.get_or_insert_with(|| error.clone());
        batch.settle(Verdict::Failed(error));
    }

    /// Gives up every batch that no request has.
    pub fn abandon(&mut self, common: &mut Common, error: &Error) {
        while let Some(at) = self.batches.iter().rposition(|batch| batch.body.is_some()) {
            self.fail(common, at, error.clone());
        }
    }

    fn acknowledge(&mut self, common: &mut Common, at: usize, written: Written) {
        let batch = self.remove(common, at);
        self.acknowledged_records += u64::from(batch.records);
        if let Some(sequence) = &mut self.sequence {
            sequence.is_confirmed = true;
        }
        if let Some(base) = written.base_offset {
            let end = common.tally.ends.entry(self.partition.clone()).or_insert(base);
            end.0 = end.0.max(base.0.saturating_add(batch.records.into()));
        }
        batch.settle(Verdict::Written(written));
    }

    /// Replaces a batch that was refused for its size by its halves. Nothing numbered after it can have got in.
    fn split(&mut self, common: &mut Common, at: usize) -> bool {
        let Some(halves) = self.batches[at].halves(common.next_batch, common.codec) else { return false };
        common.next_batch += 2;
        let tickets = Box::new(halves.each_ref().map(|half| half.ticket.clone()));
        let [mut first, mut second] = halves;
        if common.transactor.is_some() {
            // Numbers belong to records, so the halves can take those of the whole.
            first.stamp = self.batches[at].stamp;
            second.stamp = first.stamp.map(|stamp| stamp.after(first.records));
        } else if let Some(sequence) = &mut self.sequence {
            sequence.is_void = true;
        }
        let verdict = Verdict::Split { at: first.records, halves: tickets };
        std::mem::replace(&mut self.batches[at], second).settle(verdict);
        self.batches.insert(at, first);
        true
    }

    fn remove(&mut self, common: &mut Common, at: usize) -> Batch {
        let batch = self.batches.remove(at).expect("the batch is in its queue");
        common.used_memory -= batch.reserved;
        common.has_freed_memory = true;
        batch
    }

    pub fn view(&self) -> Option<ProducerPartitionView> {
        let records = |in_flight| {
            let batches = self.batches.iter().filter(|batch| batch.body.is_none() == in_flight);
            batches.map(|batch| u64::from(batch.records)).sum()
        };
        let is_used = !self.batches.is_empty() || self.acknowledged_records + self.failed_records > 0;
        is_used.then(|| ProducerPartitionView {
            partition: self.partition.clone(),
            leader: self.route.map(|route| route.leader),
            epoch: self.sequence.as_ref().map(|sequence| sequence.identity.epoch),
            next_sequence: self.sequence.as_ref().map(|sequence| sequence.next),
            waiting_records: records(false),
            records_in_flight: records(true),
            acknowledged_records: self.acknowledged_records,
            failed_records: self.failed_records,
        })
    }
}
