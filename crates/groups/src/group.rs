//! One group: who is in it, and how far it has read. Each request goes to the protocol that the group speaks.

use klamm_events::GroupView;
use klamm_host::Instant;
use klamm_metadata::Image;
use klamm_shard::Token;
use klamm_wire::{ErrorCode, Offset, ProducerId};

use crate::classic::ClassicGroup;
use crate::consumer::{ConsumerGroup, Draft};
use crate::offsets::{Offsets, shown};
use crate::records::{ConsumerRecord, Decoded};
use crate::removal::Reading;
use crate::turn::{Purpose, Turn};
use crate::{ConsumersDescription, Description, GroupId, Listing, Refused, Reply, Request, Settings};

#[derive(Debug)]
pub(crate) struct Group {
    /// Vacant while there are `consumers`.
    pub classic: ClassicGroup,
    pub consumers: Option<Box<ConsumerGroup>>,
    pub offsets: Offsets,
    /// When it is next checked for expired offsets.
    pub sweep_at: Instant,
    /// The end of the group's last write.
    pub written_to: Offset,
    /// The deadline under which the group is indexed.
    pub filed_under: Option<Instant>,
}

impl Group {
    pub fn new(written_to: Offset, sweep_at: Instant) -> Self {
        let (classic, offsets) = Default::default();
        Self { classic, consumers: None, offsets, sweep_at, written_to, filed_under: None }
    }

    /// Whether the group cannot be told from one that never existed.
    pub fn is_vacant(&self) -> bool {
        self.classic.is_vacant() && self.consumers.is_none() && self.offsets.is_empty()
    }

    /// A record touches only its own protocol's state, so it does not matter which of the other's were compacted away.
    pub fn replay(&mut self, record: Decoded, transaction: Option<ProducerId>) {
        match record {
            Decoded::Offset(record) => self.offsets.apply(record, transaction),
            Decoded::Group(record) => self.classic = record.map(ClassicGroup::restored).unwrap_or_default(),
            Decoded::Consumer(ConsumerRecord::Epoch(None)) => self.consumers = None,
            Decoded::Consumer(record) if record.is_tombstone() && self.consumers.is_none() => {}
            Decoded::Consumer(record) => self.consumers.get_or_insert_default().apply(record),
        }
    }

    pub fn handle(&mut self, token: Token, request: Request, turn: &mut Turn<'_>) {
        match (request, &self.consumers) {
            (Request::ConsumerHeartbeat(heartbeat), _) => self.consumer_heartbeat(token, heartbeat, turn),
            (Request::Join(join), None) => self.classic.join(token, join, turn),
            (Request::Join(join), Some(consumers)) if consumers.is_empty() => self.make_way(token, join, turn),
            (Request::Join(join), Some(_)) => {
                self.consumers_decide(token, turn, |draft| draft.classic_join(join).map(Reply::Join));
            }
            (Request::SyncAssignment(sync), None) => self.classic.sync(token, sync, turn),
            (Request::SyncAssignment(sync), Some(_)) => self.consumers_decide(token, turn, |it| it.classic_sync(&sync)),
            (Request::Heartbeat(heartbeat), None) => self.classic.heartbeat(token, &heartbeat, turn),
            (Request::Heartbeat(heartbeat), Some(_)) => {
                self.consumers_decide(token, turn, |draft| draft.classic_heartbeat(&heartbeat));
            }
            (Request::Leave(leave), None) => self.classic.leave(token, leave, turn),
            (Request::Leave(leave), Some(_)) => self.consumers_decide(token, turn, |it| Ok(it.classic_leave(leave))),
            (Request::Commit(commit), _) => self.commit(token, commit, turn),
            (Request::FetchOffsets(fetch), _) => turn.answer(token, self.fetch(fetch).map(Reply::FetchOffsets)),
            (Request::Delete(_), _) => self.delete(token, turn),
            (Request::DeleteOffsets(delete), _) => self.delete_offsets(token, delete.partitions, turn),
            (Request::Describe(_), _) => turn.answer(token, Ok(Reply::Describe(self.describe(turn)))),
            (Request::DescribeConsumers(_), _) => {
                turn.answer(token, Ok(Reply::DescribeConsumers(self.describe_consumers(turn))));
            }
            (Request::List(_) | Request::EndTransaction(_), _) => unreachable!("it concerns no single group"),
        }
    }

    /// Keeps the draft even if the reply is an error, since a classic member hears of a rebalance by one.
    fn consumers_decide(
        &mut self,
        token: Token,
        turn: &mut Turn<'_>,
        decision: impl FnOnce(&mut Draft<'_, '_>) -> Result<Reply, ErrorCode>,
    ) {
        let mut draft = Draft::of(self.consumers.as_deref().cloned().unwrap_or_default(), turn);
        let reply = decision(&mut draft);
        self.propose(draft.finish(Some((token, reply))), turn);
    }

    pub fn appended(&mut self, purpose: Purpose, outcome: Result<Offset, ErrorCode>, turn: &mut Turn<'_>) {
        let outcome = outcome.map(|end| self.written_to = end);
        match purpose {
            Purpose::Checkpoint(checkpoint) => self.classic.checkpointed(checkpoint, outcome, turn),
            Purpose::DropOffsets(records) => self.offsets.dropped(records, outcome, turn),
            Purpose::Commit { token, codes, records, transaction } => {
                let stored = outcome.map(|()| self.commit_stored(records, transaction, turn));
                turn.answer(token, stored.map(|()| Reply::Commit(codes)));
            }
            Purpose::Erase(erasure) => self.erased(erasure, outcome, turn),
            Purpose::Step(step) => self.step_stored(*step, outcome, turn),
            Purpose::MakeWay(token, join) => self.made_way(token, *join, outcome, turn),
            Purpose::Downgrade(record) => self.downgraded(*record, outcome, turn),
        }
    }

    fn membership_deadline(&self) -> Option<Instant> {
        self.consumers.as_ref().map_or(self.classic.next_deadline(), |consumers| consumers.next_deadline())
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        let sweep = (!self.is_vacant()).then_some(self.sweep_at);
        [self.membership_deadline(), self.offsets.next_deadline(), sweep].into_iter().flatten().min()
    }

    pub fn expire(&mut self, turn: &mut Turn<'_>) {
        let deadline = self.next_deadline();
        match &self.consumers {
            _ if self.offsets.next_deadline() == deadline => self.offsets.drop_deleted(turn),
            _ if self.membership_deadline() != deadline => self.sweep(turn),
            None => self.classic.expire(turn),
            Some(consumers) if consumers.can_downgrade(turn.settings) && !consumers.has_late_member(turn.now) => {
                self.downgrade(turn)
            }
            Some(consumers) => {
                let mut draft = Draft::of(ConsumerGroup::clone(consumers), turn);
                draft.expire();
                self.propose(draft.finish(None), turn);
            }
        }
    }

    pub fn reading(&self) -> Reading {
        self.consumers.as_ref().map_or_else(|| self.classic.reading(), |consumers| consumers.reading())
    }

    fn describe(&self, turn: &Turn<'_>) -> Result<Description, Refused> {
        let is_classic = self.consumers.is_none() && !self.is_vacant();
        is_classic.then(|| self.classic.describe()).ok_or_else(|| self.is_not("classic", turn))
    }

    fn describe_consumers(&self, turn: &Turn<'_>) -> Result<ConsumersDescription, Refused> {
        self.consumers.as_ref().map(|it| it.describe(turn.settings)).ok_or_else(|| self.is_not("consumer", turn))
    }

    pub fn is_not(&self, kind: &str, turn: &Turn<'_>) -> Refused {
        let fault = if self.is_vacant() { "not found".to_owned() } else { format!("is not a {kind} group") };
        Refused::new(ErrorCode::GroupIdNotFound, format!("Group {:.255} {fault}.", turn.group))
    }

    pub fn listing(&self, id: &GroupId) -> Listing {
        self.consumers.as_ref().map_or_else(|| self.classic.listing(id), |consumers| consumers.listing(id))
    }

    pub fn view(&self, id: &GroupId, settings: &Settings, image: &Image) -> GroupView {
        let offsets = self.offsets.iter().map(shown).collect();
        match &self.consumers {
            Some(consumers) => consumers.view(id, offsets, settings, image),
            None => self.classic.view(id, offsets),
        }
    }
}
