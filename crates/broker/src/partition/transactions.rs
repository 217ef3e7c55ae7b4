//! A leader's part in transactions: verification, markers, and what it tells of its producers.

use std::sync::Arc;

use klamm_replica::{Acks, Guard, ProducerSummary};
use klamm_wire::batch::{Marker, Refusal};
use klamm_wire::fetch::AbortedTransaction;
use klamm_wire::{ErrorCode, LeaderEpoch, Offset, ProducerEpoch, ProducerId, Timestamp};

use super::append::refusal;
use super::{Appended, Partition, State};

/// The end of one producer's transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TxnMarker {
    pub producer: ProducerId,
    pub epoch: ProducerEpoch,
    pub marker: Marker,
    /// It is of version 2, where a marker carries the epoch after its transaction's.
    pub bumps_epoch: bool,
}

impl Partition {
    /// To be called before the coordinator is asked about a write. `None` if the transaction is already open here.
    pub fn begin_verification(&self, id: ProducerId, epoch: ProducerEpoch) -> Result<Option<Guard>, ErrorCode> {
        self.begin_verification_at((id, epoch, 0))
    }

    /// The same, for a batch that begins at this sequence.
    pub fn begin_verification_at(&self, batch: (ProducerId, ProducerEpoch, i32)) -> Result<Option<Guard>, ErrorCode> {
        let State { replica, log, verifications, .. } = &mut *self.state.lock();
        let leader_epoch = replica.check_leader(LeaderEpoch::NONE)?;
        verifications.begin(log.producers(), batch, leader_epoch, self.surroundings.host.now())
    }

    /// A coordinator names the epoch whose log it has loaded, and is refused in any other.
    pub fn append_marker(self: &Arc<Self>, end: TxnMarker, loaded: Option<LeaderEpoch>) -> Result<Appended, Refusal> {
        let calendar = Timestamp(self.surroundings.host.calendar_ms());
        let mut records = end.marker.to_batch(end.producer, end.epoch, calendar);
        self.decide(|state, now| {
            let epoch = state.admit_writer(Acks::All, loaded)?;
            let checked = state.log.producers().check_marker((end.producer, end.epoch), end.marker, end.bumps_epoch);
            checked.map_err(|error| refusal(error.code(), error))?;
            let first_offset = self.write(state, &mut records, epoch, (calendar, now))?;
            state.verifications.ended(end.producer, end.epoch, end.bumps_epoch);
            Ok(state.appended(first_offset..first_offset.next(), Timestamp::NONE, Acks::All))
        })
    }

    /// `None` if the log may have forgotten some since it was clean up to `clean`.
    pub fn aborted_between(&self, from: Offset, to: Offset, clean: Offset) -> Option<Vec<AbortedTransaction>> {
        let state = self.state.lock();
        state.log.remembers_aborts(from, clean).then(|| state.aborted_between(from, to))
    }

    /// Any replica answers.
    pub fn producers(&self) -> Vec<ProducerSummary> {
        self.state.lock().log.producers().describe_all().collect()
    }
}

impl State {
    pub(super) fn aborted_between(&self, from: Offset, to: Offset) -> Vec<AbortedTransaction> {
        let aborted = self.log.aborted_between(from, to);
        aborted
            .map(|found| AbortedTransaction { producer_id: found.producer, first_offset: found.first_offset })
            .collect()
    }
}
