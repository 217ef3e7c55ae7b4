//! The groups of one partition of the offsets topic.
//!
//! A decision concerns one group, or those of one transaction, and costs a logarithm of their number. A reply rests
//! only on its own group's records, so one group's slow write does not hold up another's reads.

use std::collections::{BTreeMap, BTreeSet};

use klamm_events::{GroupEvent, GroupLimit, View};
use klamm_host::Instant;
use klamm_metadata::Image;
use klamm_shard::{Context, Effects, Record, Shard, Token, UnreadableRecord};
use klamm_wire::batch::Outcome;
use klamm_wire::{ErrorCode, Offset, ProducerId, TopicId, TopicName, TopicPartition};

use crate::group::Group;
use crate::offsets::shown;
use crate::records;
use crate::turn::{Purpose, Turn, Waiting, session_timeout};
use crate::{
    Committed, EndTransaction, GroupId, JOIN_EPOCH, List, MAX_GROUPS, MAX_STRING_BYTES, Reply, Request, Settings, Write,
};

#[derive(Debug)]
pub struct Groups {
    settings: Settings,
    image: Image,
    groups: BTreeMap<GroupId, Group>,
    deadlines: BTreeSet<(Instant, GroupId)>,
    readers: Readers,
    /// Which groups may hold offsets of each open transaction.
    transactions: BTreeMap<ProducerId, BTreeSet<GroupId>>,
    /// The end of the last write.
    written_to: Offset,
    /// The end of the last write by a group that has since been forgotten. A group's absence rests on it.
    forgotten_to: Offset,
}

/// Which groups may hold offsets for each topic.
#[derive(Debug, Default)]
struct Readers(BTreeMap<(TopicName, TopicId), BTreeSet<GroupId>>);

impl Readers {
    fn note(&mut self, group: &GroupId, partition: &TopicPartition, committed: &Committed) {
        self.0.entry((partition.topic.clone(), committed.position.topic_id)).or_default().insert(group.clone());
    }
}

impl Groups {
    pub fn new(settings: Settings) -> Self {
        let (image, groups, deadlines, readers, transactions) = Default::default();
        Self {
            settings,
            image,
            groups,
            deadlines,
            readers,
            transactions,
            written_to: Offset(0),
            forgotten_to: Offset(0),
        }
    }

    /// Consumer-protocol and streams groups notice what has changed at their next heartbeat.
    pub fn configure(&mut self, settings: Settings, image: Image) {
        (self.settings, self.image) = (settings, image);
    }

    /// Makes the offsets of deleted topics due for dropping. `id_of` gives the id that a name has at present.
    pub fn topics_changed(&mut self, id_of: impl Fn(&TopicName) -> Option<TopicId>, now: Instant) {
        let exists =
            |(name, id): &(TopicName, TopicId)| id_of(name).is_some_and(|is| is == *id || *id == TopicId::NONE);
        let deleted: Vec<_> = self.readers.0.extract_if(.., |topic, _| !exists(topic)).collect();
        for (topic, readers) in deleted {
            for id in readers {
                if let Some(group) = self.groups.get_mut(&id) {
                    group.offsets.topic_deleted(topic.clone(), now);
                    self.settle(&id);
                }
            }
        }
    }

    /// Runs one decision. A group that does not exist takes part as an empty one, and stays only if it gains something.
    fn decide(
        &mut self,
        id: GroupId,
        context: Context<'_>,
        decision: impl FnOnce(&mut Group, &mut Turn<'_>),
    ) -> Effects<Self> {
        let sweep_at = context.now + self.settings.offsets_retention_check_interval;
        let group = self.groups.entry(id.clone()).or_insert_with(|| Group::new(self.forgotten_to, sweep_at));
        let mut turn = Turn::new(id.clone(), &self.settings, &self.image, context);
        decision(group, &mut turn);
        let effects = Effects { rests_on: group.written_to, ..turn.finish() };
        self.settle(&id);
        effects
    }

    /// Files a changed group under its next deadline, or forgets it if nothing is left of it.
    fn settle(&mut self, id: &GroupId) {
        let Some(group) = self.groups.get_mut(id) else { return };
        let deadline = group.next_deadline();
        if deadline != group.filed_under {
            if let Some(old) = std::mem::replace(&mut group.filed_under, deadline) {
                self.deadlines.remove(&(old, id.clone()));
            }
            self.deadlines.extend(deadline.map(|at| (at, id.clone())));
        }
        if deadline.is_none() {
            self.forgotten_to = self.forgotten_to.max(group.written_to);
            self.groups.remove(id);
        }
    }

    fn list(&self, token: Token, filter: &List) -> Effects<Self> {
        let passes =
            |wanted: &BTreeSet<String>, name: &str| wanted.is_empty() || wanted.contains(&name.to_ascii_lowercase());
        let listings = (self.groups.iter().map(|(id, group)| group.listing(id)))
            .filter(|listing| passes(&filter.states, listing.state) && passes(&filter.kinds, listing.kind));
        Effects { rests_on: self.written_to, ..answered(token, Ok(Reply::List(listings.collect()))) }
    }

    fn replay_in(&mut self, transaction: Option<ProducerId>, record: &Record) -> Result<(), UnreadableRecord> {
        let Some((id, decoded)) = records::decode(record)? else { return Ok(()) };
        if let Some(producer) = transaction {
            self.transactions.entry(producer).or_default().insert(id.clone());
        }
        self.groups.entry(id).or_insert_with(|| Group::new(Offset(0), Instant::NEVER)).replay(decoded, transaction);
        Ok(())
    }

    /// Acts on a marker that the log holds up to `end`.
    fn end_transaction(&mut self, token: Token, ending: EndTransaction, end: Offset) -> Effects<Self> {
        let mut effects = Effects { rests_on: end, ..answered(token, Ok(Reply::EndTransaction(()))) };
        for id in self.transactions.remove(&ending.producer).unwrap_or_default() {
            let Some(group) = self.groups.get_mut(&id) else { continue };
            group.written_to = end;
            let counted = group.offsets.end_transaction(ending.producer, ending.outcome);
            counted.iter().for_each(|(partition, committed)| self.readers.note(&id, partition, committed));
            if !counted.is_empty() {
                let offsets = counted.iter().map(|(partition, committed)| shown((partition, committed))).collect();
                effects.events.push(GroupEvent::OffsetsCommitted { group: id.clone(), offsets }.into());
            }
            self.settle(&id);
        }
        effects
    }
}

fn answered(token: Token, reply: Result<Reply, ErrorCode>) -> Effects<Groups> {
    Effects { replies: vec![(token, reply)], ..Effects::default() }
}

impl Shard for Groups {
    type Request = Request;
    type Reply = Reply;
    type Write = Write;

    fn replay(&mut self, record: &Record) -> Result<(), UnreadableRecord> {
        self.replay_in(None, record)
    }

    fn replay_transactional(&mut self, producer: ProducerId, record: &Record) -> Result<(), UnreadableRecord> {
        self.replay_in(Some(producer), record)
    }

    fn replay_marker(&mut self, producer: ProducerId, outcome: Outcome) {
        for id in self.transactions.remove(&producer).unwrap_or_default() {
            if let Some(group) = self.groups.get_mut(&id) {
                group.offsets.end_transaction(producer, outcome);
            }
        }
    }

    fn start(&mut self, now: Instant) {
        for (id, group) in &mut self.groups {
            group.sweep_at = now + self.settings.offsets_retention_check_interval;
            group.classic.start(now, &self.settings);
            if let Some(consumers) = &mut group.consumers {
                consumers.start(now, session_timeout(id, &self.settings, &self.image), &self.settings);
            }
            if let Some(streams) = &mut group.streams {
                streams.start(now, self.settings.streams.of(id, &self.image).session_timeout);
            }
            group.offsets.iter().for_each(|(partition, committed)| self.readers.note(id, partition, committed));
        }
        for id in self.groups.keys().cloned().collect::<Vec<_>>() {
            self.settle(&id);
        }
    }

    fn handle(&mut self, token: Token, request: Request, context: Context<'_>) -> Effects<Self> {
        let (id, creates) = match &request {
            Request::List(filter) => return self.list(token, filter),
            Request::EndTransaction(ending) => {
                let marker = Write(Waiting::Marker(token, *ending));
                return Effects { write: Some((Vec::new(), marker)), ..Effects::default() };
            }
            Request::Join(join) => (&join.group, join.identity.member.is_empty()),
            Request::SyncAssignment(sync) => (&sync.group, false),
            Request::Heartbeat(heartbeat) => (&heartbeat.group, false),
            Request::Leave(leave) => (&leave.group, false),
            Request::ConsumerHeartbeat(heartbeat) => (&heartbeat.group, heartbeat.epoch == JOIN_EPOCH),
            Request::StreamsHeartbeat(heartbeat) => (&heartbeat.group, heartbeat.epoch == JOIN_EPOCH),
            Request::DescribeStreams(describe) => (&describe.group, false),
            Request::Commit(commit) => (&commit.group, commit.generation < 0),
            Request::FetchOffsets(fetch) => (&fetch.group, false),
            Request::Describe(describe) => (&describe.group, false),
            Request::DescribeConsumers(describe) => (&describe.group, false),
            Request::Delete(delete) => (&delete.group, false),
            Request::DeleteOffsets(delete) => (&delete.group, false),
        };
        if id.len() > MAX_STRING_BYTES {
            return answered(token, Err(ErrorCode::InvalidGroupId));
        }
        if creates && self.groups.len() >= MAX_GROUPS as usize && !self.groups.contains_key(id) {
            let event = GroupEvent::GroupLimitReached { group: id.clone(), limit: GroupLimit::Groups(MAX_GROUPS) };
            return Effects { events: vec![event.into()], ..answered(token, Err(ErrorCode::PolicyViolation)) };
        }
        // A classic heartbeat reveals nothing that a record holds, and members must stay alive while replication stalls.
        let is_heartbeat = matches!(request, Request::Heartbeat(_));
        let effects = self.decide(id.clone(), context, |group, turn| group.handle(token, request, turn));
        if is_heartbeat { Effects { rests_on: Offset(0), ..effects } } else { effects }
    }

    fn appended(&mut self, write: Write, outcome: Result<Offset, ErrorCode>, context: Context<'_>) -> Effects<Self> {
        self.written_to = outcome.unwrap_or(self.written_to);
        let (id, purpose, replies) = match (write.0, outcome) {
            (Waiting::Marker(token, ending), Ok(end)) => return self.end_transaction(token, ending, end),
            (Waiting::Marker(token, _), Err(code)) => return answered(token, Err(code)),
            (Waiting::Group { group, purpose, replies }, _) => (group, purpose, replies),
        };
        match (&purpose, outcome) {
            (Purpose::Commit { transaction: Some(producer), .. }, Ok(_)) => {
                self.transactions.entry(*producer).or_default().insert(id.clone());
            }
            (Purpose::Commit { records, .. }, Ok(_)) => {
                for record in records {
                    record.value.iter().for_each(|committed| self.readers.note(&id, &record.partition, committed));
                }
            }
            _ => {}
        }
        self.decide(id, context, |group, turn| {
            replies.into_iter().for_each(|(token, reply)| turn.answer(token, reply));
            group.appended(purpose, outcome, turn);
        })
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.deadlines.first().map(|(at, _)| *at)
    }

    fn expire(&mut self, context: Context<'_>) -> Effects<Self> {
        match self.deadlines.first() {
            Some((at, id)) if *at <= context.now => self.decide(id.clone(), context, Group::expire),
            _ => Effects::default(),
        }
    }

    fn views(&self) -> Vec<View> {
        self.groups.iter().map(|(id, group)| View::Group(group.view(id, &self.settings, &self.image))).collect()
    }
}
