//! A track's dealings with the source. Before it reads from a new leader, it asks whether that has all that was read.

use std::time::Duration;

use klamm_client::{Error, ErrorCode, Lead};
use klamm_host::Instant;

use super::Rules;
use super::job::{Answer, Desk, Question, Side};
use super::track::Track;
use crate::progress::Progress;

/// How often the end is asked for while no fetch tells it.
const END_EVERY: Duration = Duration::from_secs(1);
/// How long a broker may take to hear that a topic was recreated.
const LAGGING: Duration = Duration::from_secs(30);

impl Track {
    /// `Err` says that the lead is out of date. `has_room` is about the memory for the target's broker.
    pub fn source_question(
        &mut self,
        lead: Lead,
        has_room: bool,
        now: Instant,
        rules: &Rules,
    ) -> Result<Option<(Desk, Question)>, String> {
        let offsets = |question| Ok(Some((Desk::Offsets(Side::Source), question)));
        if !self.progress.is_placed() {
            return offsets(if rules.starts_at_end { Question::End } else { Question::Start });
        }
        if self.former_id.is_some_and(|(id, until)| id == lead.topic_id && now < until) {
            return Err(format!("a broker still lists the deleted {}", self.source.topic));
        }
        // What was read is copied first, so that a setback starts from the position alone.
        let is_drained = self.backlog.is_none() && self.parcel.is_none();
        let known_id = self.progress.source_id;
        if known_id.is_some_and(|id| id != lead.topic_id) && !is_drained {
            return Ok(None);
        }
        if self.learn(rules, |progress| progress.on_source_id(lead.topic_id)) {
            self.former_id = known_id.map(|id| (id, now + LAGGING));
        }
        // Which of its epochs are the ones that were read cannot be told, so all of it is copied again.
        if self.progress.position.epoch > Some(lead.epoch) && self.from.stays_behind(now) && is_drained {
            self.learn(rules, |progress| progress.on_epoch_end(None));
        }
        match self.progress.position.epoch {
            Some(epoch) if epoch > lead.epoch => {
                return Err(format!("{} is in epoch {}, and was read in epoch {epoch}", self.source, lead.epoch));
            }
            _ if !is_drained => {}
            _ if self.is_out_of_range => return offsets(Question::Start),
            Some(epoch) if self.agrees_with != Some(lead.epoch) => {
                return Ok(Some((Desk::EpochEnds, Question::EpochEnd(epoch))));
            }
            _ => self.agrees_with = Some(lead.epoch),
        }
        let may_read = self.agrees_with == Some(lead.epoch) && !self.is_out_of_range && self.backlog.is_none();
        if may_read && has_room && self.verified.is_some() && self.hold.is_none() {
            return Ok(Some((Desk::Fetch, Question::Fetch(self.next()))));
        }
        if self.end_due() <= now { offsets(Question::End) } else { Ok(None) }
    }

    pub fn end_due(&self) -> Instant {
        self.end.map_or(Instant::ORIGIN, |(_, seen)| seen + END_EVERY)
    }

    pub fn on_source_answer(
        &mut self,
        (lead, question): (Lead, &Question),
        answer: Result<Answer, Error>,
        now: Instant,
        rules: &Rules,
    ) {
        match (question, answer) {
            (Question::Fetch(_), Err(error)) if error.code() == Some(ErrorCode::OffsetOutOfRange) => {
                self.is_out_of_range = true;
                return self.from.fail(error, now, &rules.source);
            }
            (_, Err(error)) => return self.from.fail(error, now, &rules.source),
            (_, Ok(Answer::Offset(offset))) if !self.progress.is_placed() => {
                self.progress.place(lead.topic_id, offset);
                self.hold_until_saved(None);
            }
            (Question::Start, Ok(Answer::Offset(start))) => {
                (self.is_out_of_range, self.agrees_with) = (false, None);
                // Otherwise the position is past the end, and only an epoch can tell how much of the log is the same.
                let has_epoch = self.progress.position.epoch.is_some();
                let learn = |progress: &mut Progress| match progress.on_log_start(start) {
                    None if !has_epoch => progress.on_epoch_end(None),
                    setback => setback,
                };
                if !self.learn(rules, learn) {
                    return;
                }
            }
            (_, Ok(Answer::Offset(end))) => self.end = Some((end, now)),
            (_, Ok(Answer::EpochEnd(answer))) => {
                if !self.learn(rules, |progress| progress.on_epoch_end(answer)) {
                    self.agrees_with = Some(lead.epoch);
                    return;
                }
            }
            (_, Ok(Answer::Records { backlog, end })) => {
                self.end = end.map(|end| (end, now)).or(self.end);
                end.into_iter().for_each(|end| self.progress.on_source_end(end));
                self.backlog = backlog.filter(|_| self.verified.is_some());
            }
            (_, Ok(Answer::Written(_))) => unreachable!("nothing is written to the source"),
        }
        self.from.succeed();
    }
}
