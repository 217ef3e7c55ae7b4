//! One group: who is in it, and how far it has read. Each request goes to the protocol that the group speaks.

use klamm_events::GroupView;
use klamm_host::Instant;
use klamm_metadata::Image;
use klamm_shard::{Record, Token};
use klamm_wire::{ErrorCode, Offset, ProducerId};

use crate::classic::ClassicGroup;
use crate::consumer::{ConsumerGroup, Draft};
use crate::offsets::{Offsets, shown};
use crate::records::{ConsumerRecord, Decoded, GroupRecord, StreamsRecord};
use crate::removal::Reading;
use crate::streams::StreamsGroup;
use crate::turn::{Purpose, Turn};
use crate::{ConsumersDescription, Description, GroupId, Listing, Refused, Reply, Request, Settings};

#[derive(Debug)]
pub(crate) struct Group {
    /// Vacant while there are `consumers` or `streams`, of which there is at most one.
    pub classic: ClassicGroup,
    pub consumers: Option<Box<ConsumerGroup>>,
    pub streams: Option<Box<StreamsGroup>>,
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
        Self { classic, consumers: None, streams: None, offsets, sweep_at, written_to, filed_under: None }
    }

    /// Whether the group cannot be told from one that never existed.
    pub fn is_vacant(&self) -> bool {
        self.classic.is_vacant() && self.consumers.is_none() && self.streams.is_none() && self.offsets.is_empty()
    }

    /// A record touches only its own protocol's state, so it does not matter which of the other's were compacted away.
    pub fn replay(&mut self, record: Decoded, transaction: Option<ProducerId>) {
        match record {
            Decoded::Offset(record) => self.offsets.apply(record, transaction),
            Decoded::Group(record) => self.classic = record.map(ClassicGroup::restored).unwrap_or_default(),
            Decoded::Consumer(ConsumerRecord::Epoch(None)) => self.consumers = None,
            Decoded::Consumer(record) if record.is_tombstone() && self.consumers.is_none() => {}
            Decoded::Consumer(record) => self.consumers.get_or_insert_default().apply(record),
            Decoded::Streams(StreamsRecord::Epoch(None)) => self.streams = None,
            Decoded::Streams(record) if record.is_tombstone() && self.streams.is_none() => {}
            Decoded::Streams(record) => self.streams.get_or_insert_default().apply(record),
        }
    }

    pub fn handle(&mut self, token: Token, request: Request, turn: &mut Turn<'_>) {
        match (request, &self.consumers) {
            (Request::ConsumerHeartbeat(heartbeat), _) => self.consumer_heartbeat(token, heartbeat, turn),
            (Request::StreamsHeartbeat(heartbeat), _) => self.streams_heartbeat(token, heartbeat, turn),
            (Request::Join(_), _) if self.streams.as_ref().is_some_and(|streams| !streams.is_empty()) => {
                turn.answer(token, Err(ErrorCode::InconsistentGroupProtocol));
            }
            (Request::Join(join), _) if self.streams.is_some() => self.make_way(token, join, turn),
            (Request::SyncAssignment(_) | Request::Heartbeat(_), _) if self.streams.is_some() => {
                turn.answer(token, Err(ErrorCode::UnknownMemberId));
            }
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
            (Request::DescribeStreams(_), _) => {
                let description = self.streams.as_ref().map(|streams| streams.describe(turn.image));
                turn.answer(token, Ok(Reply::DescribeStreams(description.ok_or_else(|| self.is_not("streams", turn)))));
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
            Purpose::Erase(erasure) => self.erased(*erasure, outcome, turn),
            Purpose::Step(step) => self.step_stored(*step, outcome, turn),
            Purpose::MakeWay(token, join) => self.made_way(token, *join, outcome, turn),
            Purpose::Downgrade(record) => self.downgraded(*record, outcome, turn),
        }
    }

    fn membership_deadline(&self) -> Option<Instant> {
        match (&self.consumers, &self.streams) {
            (Some(consumers), _) => consumers.next_deadline(),
            (_, Some(streams)) => streams.next_deadline(),
            _ => self.classic.next_deadline(),
        }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        let sweep = (!self.is_vacant()).then_some(self.sweep_at);
        [self.membership_deadline(), self.offsets.next_deadline(), sweep].into_iter().flatten().min()
    }

    pub fn expire(&mut self, turn: &mut Turn<'_>) {
        let deadline = self.next_deadline();
        match (&self.consumers, &self.streams) {
            _ if self.offsets.next_deadline() == deadline => self.offsets.drop_deleted(turn),
            _ if self.membership_deadline() != deadline => self.sweep(turn),
            (None, None) => self.classic.expire(turn),
            (None, Some(streams)) => {
                let mut draft = crate::draft::Draft::of(StreamsGroup::clone(streams), turn);
                draft.expire();
                self.propose(draft.finish(None), turn);
            }
            (Some(consumers), _) if consumers.can_downgrade(turn.settings) && !consumers.has_late_member(turn.now) => {
                self.downgrade(turn)
            }
            (Some(consumers), _) => {
                let mut draft = Draft::of(ConsumerGroup::clone(consumers), turn);
                draft.expire();
                self.propose(draft.finish(None), turn);
            }
        }
    }

    pub fn reading(&self) -> Reading {
        match (&self.consumers, &self.streams) {
            (Some(consumers), _) => consumers.reading(),
            (_, Some(streams)) => streams.reading(),
            _ => self.classic.reading(),
        }
    }

    /// What deletes the group, apart from its offsets.
    pub fn tombstones(&self, id: &str) -> Vec<Record> {
        match (&self.consumers, &self.streams) {
            (Some(consumers), _) => consumers.tombstones(id),
            (_, Some(streams)) => streams.tombstones(id),
            _ => vec![GroupRecord::tombstone(id)],
        }
    }

    fn describe(&self, turn: &Turn<'_>) -> Result<Description, Refused> {
        let is_classic = self.consumers.is_none() && self.streams.is_none() && !self.is_vacant();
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
        match (&self.consumers, &self.streams) {
            (Some(consumers), _) => consumers.listing(id),
            (_, Some(streams)) => streams.listing(id),
            _ => self.classic.listing(id),
        }
    }

    pub fn view(&self, id: &GroupId, settings: &Settings, image: &Image) -> GroupView {
        let offsets = self.offsets.iter().map(shown).collect();
        match (&self.consumers, &self.streams) {
            (Some(consumers), _) => consumers.view(id, offsets, settings, image),
            (_, Some(streams)) => streams.view(id, offsets, image),
            _ => self.classic.view(id, offsets),
        }
    }
}
