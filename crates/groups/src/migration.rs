//! A group's changes of protocol, and storing what a consumer-protocol or streams group decides.
//!
//! An empty group takes the protocol of whoever joins next, and keeps its offsets. A classic group with members is
//! upgraded when the first member of the consumer protocol joins, and downgraded when the last one has gone. Each
//! change is one batch, so a new coordinator finds the group in one protocol or the other. As in Kafka, a streams group comes
//! only from an empty classic one, and becomes only that.

use klamm_events::GroupEvent;
use klamm_shard::Token;
use klamm_wire::ErrorCode;

use crate::classic::{self, ClassicGroup};
use crate::consumer::{self, ConsumerGroup};
use crate::draft::{Draft, Next, Step};
use crate::group::Group;
use crate::records::GroupRecord;
use crate::removal::Reading;
use crate::streams::{self, StreamsGroup};
use crate::turn::{Purpose, Turn};
use crate::{ConsumerHeartbeat, JOIN_EPOCH, Join, Refused, Reply, StreamsHeartbeat};

impl Group {
    pub fn consumer_heartbeat(&mut self, token: Token, heartbeat: ConsumerHeartbeat, turn: &mut Turn<'_>) {
        match self.try_consumer_heartbeat(token, heartbeat, turn) {
            Ok(step) => self.propose(step, turn),
            Err(refused) => turn.answer(token, Ok(Reply::ConsumerHeartbeat(Err(refused)))),
        }
    }

    fn try_consumer_heartbeat(
        &self,
        token: Token,
        heartbeat: ConsumerHeartbeat,
        turn: &mut Turn<'_>,
    ) -> Result<Step, Refused> {
        consumer::check(&heartbeat, turn.settings)?;
        let mut draft = match &self.consumers {
            Some(consumers) => Draft::of(ConsumerGroup::clone(consumers), turn),
            None if heartbeat.epoch != JOIN_EPOCH || self.streams.is_some() => {
                return Err(self.is_not("consumer", turn));
            }
            None if self.is_vacant() => Draft::of(ConsumerGroup::default(), turn),
            None => Draft::upgrading(&self.classic, turn)?,
        };
        let instructions = draft.heartbeat(heartbeat)?;
        Ok(draft.finish(Some((token, Ok(Reply::ConsumerHeartbeat(Ok(instructions)))))))
    }

    pub fn streams_heartbeat(&mut self, token: Token, heartbeat: StreamsHeartbeat, turn: &mut Turn<'_>) {
        match self.try_streams_heartbeat(token, heartbeat, turn) {
            Ok(step) => self.propose(step, turn),
            Err(refused) => turn.answer(token, Ok(Reply::StreamsHeartbeat(Err(refused)))),
        }
    }

    fn try_streams_heartbeat(
        &self,
        token: Token,
        mut heartbeat: StreamsHeartbeat,
        turn: &mut Turn<'_>,
    ) -> Result<Step, Refused> {
        streams::check(&mut heartbeat)?;
        let mut draft = match &self.streams {
            Some(streams) => Draft::of(StreamsGroup::clone(streams), turn),
            None if heartbeat.epoch != JOIN_EPOCH || !self.is_classic_and_empty() => {
                return Err(self.is_not("streams", turn));
            }
            None if self.is_vacant() => Draft::of(StreamsGroup::default(), turn),
            None => Draft::converting("streams", self.tombstones(&turn.group), turn),
        };
        let instructions = draft.heartbeat(heartbeat)?;
        Ok(draft.finish(Some((token, Ok(Reply::StreamsHeartbeat(Ok(instructions)))))))
    }

    fn is_classic_and_empty(&self) -> bool {
        self.consumers.is_none() && matches!(self.reading(), Reading::NothingSince(_))
    }

    pub fn propose(&mut self, mut step: Step, turn: &mut Turn<'_>) {
        match std::mem::take(&mut step.records) {
            records if records.is_empty() => self.step_stored(step, Ok(()), turn),
            records => turn.write(records, Purpose::Step(Box::new(step))),
        }
    }

    pub fn step_stored(&mut self, step: Step, outcome: Result<(), ErrorCode>, turn: &mut Turn<'_>) {
        if outcome.is_ok() {
            std::mem::take(&mut self.classic).dissolve(turn);
            (self.consumers, self.streams) = match step.next {
                Next::Consumers(consumers) => (Some(consumers), None),
                Next::Streams(streams) => (None, Some(streams)),
            };
            step.events.into_iter().for_each(|event| turn.report(|_| event));
        } else if let Some(consumers) = &mut self.consumers {
            consumers.write_failed(step.heard_from, turn);
        } else if let Some(streams) = &mut self.streams {
            streams.write_failed(step.heard_from, turn);
        }
        if let Some((token, reply)) = step.reply {
            turn.answer(token, outcome.and(reply));
        }
    }

    pub fn make_way(&mut self, token: Token, mut join: Join, turn: &mut Turn<'_>) {
        let admitted = classic::check(&mut join, turn).and_then(|()| ClassicGroup::default().admit_first(&join));
        match admitted {
            Ok(()) => turn.write(self.tombstones(&turn.group), Purpose::MakeWay(token, Box::new(join))),
            Err(code) => turn.answer(token, Err(code)),
        }
    }

    pub fn made_way(&mut self, token: Token, join: Join, outcome: Result<(), ErrorCode>, turn: &mut Turn<'_>) {
        if let Err(code) = outcome {
            return turn.answer(token, Err(code));
        }
        (self.consumers, self.streams) = (None, None);
        turn.report(|group| GroupEvent::GroupConverted { group, to: "classic" });
        self.classic.join(token, join, turn);
    }

    pub fn downgrade(&mut self, turn: &mut Turn<'_>) {
        let Some(consumers) = &self.consumers else { return };
        let record = consumers.as_classic(turn);
        let mut records = consumers.tombstones(&turn.group);
        records.push(record.encode(&turn.group));
        turn.write(records, Purpose::Downgrade(Box::new(record)));
    }

    pub fn downgraded(&mut self, record: GroupRecord, outcome: Result<(), ErrorCode>, turn: &mut Turn<'_>) {
        if outcome.is_ok() {
            (self.classic, self.consumers) = (ClassicGroup::restored(record), None);
            turn.report(|group| GroupEvent::GroupConverted { group, to: "classic" });
            self.classic.start(turn.now, turn.settings);
        } else if let Some(consumers) = &mut self.consumers {
            consumers.write_failed(None, turn);
        }
    }
}
