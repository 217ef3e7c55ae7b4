//! A track's dealings with the target.
//!
//! One batch is on its way at a time, so records keep their order, and a refusal leaves nothing behind it to undo. A
//! batch that may have arrived is sent again under the same numbers, by which the leader drops a repeat.

use std::time::Duration;

use bytes::Bytes;
use klamm_client::{Error, ErrorCode, Lead, Outcome};
use klamm_host::Instant;
use klamm_wire::Offset;
use klamm_wire::batch::{Producer, sequence_after};

use super::Rules;
use super::backlog::Packing;
use super::job::{Answer, Desk, Identity, Side};
use super::track::{Parcel, STUCK_PAUSE, Track};

/// How often an idle copy is looked at, to see whether it has lost records.
const VERIFY_EVERY_SECONDS: u64 = 5;

impl Track {
    /// `Err` says that the lead is out of date.
    pub fn target_desk(&mut self, lead: Lead, now: Instant) -> Result<Option<Desk>, String> {
        let later = self.progress.target.filter(|&(id, epoch)| id == lead.topic_id && epoch > lead.epoch);
        if let Some((_, epoch)) = later.filter(|_| !self.to.stays_behind(now)) {
            return Err(format!("{} is in epoch {}, and was written in epoch {epoch}", self.target, lead.epoch));
        }
        Ok(match self.verified {
            Some(until) if now < until => (self.parcel.is_some() || self.backlog.is_some()).then_some(Desk::Produce),
            _ => Some(Desk::Offsets(Side::Target)),
        })
    }

    /// Says whether it has numbers to write under. If not, it takes a new identity.
    pub fn take_numbering(&mut self, identity: Option<Identity>) -> bool {
        let unspent = identity.filter(|&(id, _)| Some(id) != self.spent_id);
        let fresh = unspent.map(|(id, epoch)| Producer { id, epoch, base_sequence: 0, transactional: false });
        self.numbering = self.numbering.or(fresh);
        self.numbering.is_some()
    }

    /// The parcel, which is packed now unless there is one.
    pub fn load(&mut self, now: Instant, rules: &Rules) -> Option<Bytes> {
        while self.parcel.is_none() {
            let last_sync = self.progress.syncs.kept().last().map_or(Offset(0), |sync| sync.upstream);
            let packing = Packing { most_bytes: self.most_bytes, ..rules.packing };
            let packed = self.backlog.as_mut()?.pack(self.progress.position, last_sync, packing);
            self.backlog.take_if(|backlog| backlog.is_spent());
            match packed {
                Ok((builder, manifest)) if builder.is_empty() => {
                    self.progress.position = manifest.end;
                    self.on_advance(rules);
                }
                Ok((builder, manifest)) => {
                    let (plain_size, numbering) = (builder.size(), self.numbering.expect("it has been taken"));
                    let bytes = builder.finish(numbering).freeze();
                    self.parcel = Some(Parcel { bytes, plain_size, manifest, may_be_written: false });
                }
                Err(damage) => {
                    self.drop_backlog();
                    self.get_stuck(self.next(), format!("the source gives a damaged batch: {damage}"), rules);
                    self.from.not_before = now + STUCK_PAUSE;
                }
            }
        }
        self.parcel.as_ref().map(|parcel| parcel.bytes.clone())
    }

    /// Says whether the copy has just got stuck.
    pub fn on_target_answer(
        &mut self,
        (lead, desk): (Lead, Desk),
        answer: Result<Answer, Error>,
        now: Instant,
        rules: &Rules,
    ) -> bool {
        match answer {
            Ok(Answer::Offset(end)) => {
                if self.progress.target.is_none() {
                    self.hold_until_saved(None);
                }
                self.learn(rules, |progress| progress.on_target((lead.topic_id, lead.epoch), end));
                (self.verified, self.was_verified) = (Some(next_look(now)), true);
                if !self.is_refused {
                    self.to.succeed();
                }
            }
            Ok(Answer::Written(base)) => self.on_written(base, now, rules),
            Ok(_) => unreachable!("nothing is read from the target"),
            Err(error) if desk == Desk::Produce => return self.on_failed_write(&error, now, rules),
            Err(error) => self.on_failure(&error, now, rules),
        }
        false
    }

    fn on_written(&mut self, base: Option<Offset>, now: Instant, rules: &Rules) {
        let Parcel { manifest, .. } = self.parcel.take().expect("an answer counts only while its parcel is there");
        if let Some(numbering) = &mut self.numbering {
            numbering.base_sequence = sequence_after(numbering.base_sequence, manifest.records);
        }
        self.to.succeed();
        (self.verified, self.is_refused) = (Some(next_look(now)), false);
        // After a refusal, batches creep back to their full size.
        self.most_bytes = (self.most_bytes + self.most_bytes / 32 + 1).min(rules.packing.most_bytes);
        if self.learn(rules, |progress| progress.on_written(base, &manifest)) {
            self.verified = None;
        } else {
            self.on_advance(rules);
        }
    }

    fn on_failed_write(&mut self, error: &Error, now: Instant, rules: &Rules) -> bool {
        use ErrorCode as Code;
        let parcel = self.parcel.as_mut().expect("an answer counts only while its parcel is there");
        parcel.may_be_written |= error.outcome() == Outcome::Unknown;
        match error.code() {
            Some(Code::DuplicateSequenceNumber) => {
                self.on_written(None, now, rules);
                return false;
            }
            Some(
                Code::MessageTooLarge
                | Code::RecordListTooLarge
                | Code::InvalidRecord
                | Code::InvalidTimestamp
                | Code::CorruptMessage,
            ) => return self.on_bad_records(error, now, rules),
            Some(Code::OutOfOrderSequenceNumber | Code::UnknownProducerId | Code::InvalidProducerEpoch) => {
                self.drop_numbering();
                self.drop_parcel();
            }
            _ if !parcel.may_be_written => self.drop_parcel(),
            _ => {}
        }
        self.is_refused = true;
        self.on_failure(error, now, rules);
        false
    }

    /// Halves the batch, until it gets through or the record to blame is alone in it.
    fn on_bad_records(&mut self, error: &Error, now: Instant, rules: &Rules) -> bool {
        let parcel = self.parcel.as_ref().expect("it has just been refused");
        let (size, records, offset) = (parcel.plain_size, parcel.manifest.records, parcel.manifest.span.0);
        self.drop_parcel();
        self.to.succeed();
        self.most_bytes = self.most_bytes.min(size / 2);
        if records > 1 {
            return false;
        }
        (self.verified, self.to.not_before) = (None, now + STUCK_PAUSE);
        let advice = match error.code() {
            Some(ErrorCode::MessageTooLarge) => {
                format!("; raise max.message.bytes of {} on the target", self.target.topic)
            }
            Some(ErrorCode::RecordListTooLarge) => {
                format!("; raise segment.bytes of {} on the target", self.target.topic)
            }
            _ => String::new(),
        };
        self.get_stuck(offset, format!("the target refuses the record, of {size} bytes: {error}{advice}"), rules)
    }

    pub fn on_failure(&mut self, cause: &impl ToString, now: Instant, rules: &Rules) {
        if self.verified.take().is_some() || self.backlog.is_some() {
            self.drop_backlog();
        }
        self.to.fail(cause.to_string(), now, &rules.target);
    }
}

/// On a grid, so that the idle partitions of a broker share one request.
fn next_look(now: Instant) -> Instant {
    let ticks = (now.since_origin().as_secs() + 1) / VERIFY_EVERY_SECONDS + 1;
    Instant::ORIGIN + Duration::from_secs(ticks * VERIFY_EVERY_SECONDS)
}
