//! The groups of one partition of the offsets topic.
//!
//! Each decision concerns one group and costs a logarithm of their number. A group without members has no deadline.
//! A reply rests only on its own group's records, so one group's slow write does not hold up another's reads.

use std::collections::{BTreeMap, BTreeSet};

use klamm_events::{GroupEvent, GroupLimit, View};
use klamm_host::Instant;
use klamm_wire::{ErrorCode, Offset, TopicId, TopicName};

use crate::group::Group;
use crate::records::{self, Decoded, OffsetRecord};
use crate::shard::{Context, Effects, Record, Shard, Token, UnreadableRecord};
use crate::turn::{Purpose, Turn};
use crate::{GroupId, List, MAX_GROUPS, MAX_STRING_BYTES, Reply, Request, Settings, Write};

#[derive(Debug)]
pub struct Groups {
    settings: Settings,
    groups: BTreeMap<GroupId, Group>,
    deadlines: BTreeSet<(Instant, GroupId)>,
    /// Which groups may hold offsets for each topic.
    readers: BTreeMap<(TopicName, TopicId), BTreeSet<GroupId>>,
    /// The end of the last write.
    written_to: Offset,
    /// The end of the last write by a group that has since been forgotten. A group's absence rests on it.
    forgotten_to: Offset,
}

impl Groups {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            groups: BTreeMap::new(),
            deadlines: BTreeSet::new(),
            readers: BTreeMap::new(),
            written_to: Offset(0),
            forgotten_to: Offset(0),
        }
    }

    /// Makes the offsets of deleted topics due for dropping. `id_of` gives the id that a name has at present.
    pub fn topics_changed(&mut self, id_of: impl Fn(&TopicName) -> Option<TopicId>, now: Instant) {
        let exists =
            |(name, id): &(TopicName, TopicId)| id_of(name).is_some_and(|is| is == *id || *id == TopicId::NONE);
        let deleted: Vec<_> = self.readers.extract_if(.., |topic, _| !exists(topic)).collect();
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
        let group = self.groups.entry(id.clone()).or_insert_with(|| Group::new(self.forgotten_to));
        let mut turn = Turn::new(id.clone(), &self.settings, context);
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
        if deadline.is_none() && group.is_vacant() {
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
}

fn answered(token: Token, reply: Result<Reply, ErrorCode>) -> Effects<Groups> {
    Effects { replies: vec![(token, reply)], ..Effects::default() }
}

impl Shard for Groups {
    type Request = Request;
    type Reply = Reply;
    type Write = Write;

    fn replay(&mut self, record: &Record) -> Result<(), UnreadableRecord> {
        let Some((id, decoded)) = records::decode(record)? else { return Ok(()) };
        let group = self.groups.entry(id).or_insert_with(|| Group::new(Offset(0)));
        match decoded {
            Decoded::Offset(record) => group.offsets.apply(record),
            Decoded::Group(record) => group.restore(record),
        }
        Ok(())
    }

    fn start(&mut self, now: Instant) {
        for (id, group) in &mut self.groups {
            group.membership.start(now, &self.settings);
            for (partition, committed) in group.offsets.iter() {
                let topic = (partition.topic.clone(), committed.position.topic_id);
                self.readers.entry(topic).or_default().insert(id.clone());
            }
        }
        for id in self.groups.keys().cloned().collect::<Vec<_>>() {
            self.settle(&id);
        }
    }

    fn handle(&mut self, token: Token, request: Request, context: Context<'_>) -> Effects<Self> {
        let (id, creates) = match &request {
            Request::List(filter) => return self.list(token, filter),
            Request::Join(join) => (&join.group, join.identity.member.is_empty()),
            Request::SyncAssignment(sync) => (&sync.group, false),
            Request::Heartbeat(heartbeat) => (&heartbeat.group, false),
            Request::Leave(leave) => (&leave.group, false),
            Request::Commit(commit) => (&commit.group, commit.generation < 0),
            Request::FetchOffsets(fetch) => (&fetch.group, false),
            Request::Describe(describe) => (&describe.group, false),
        };
        if id.len() > MAX_STRING_BYTES {
            return answered(token, Err(ErrorCode::InvalidGroupId));
        }
        if creates && self.groups.len() >= MAX_GROUPS as usize && !self.groups.contains_key(id) {
            let event = GroupEvent::GroupLimitReached { group: id.clone(), limit: GroupLimit::Groups(MAX_GROUPS) };
            return Effects { events: vec![event.into()], ..answered(token, Err(ErrorCode::PolicyViolation)) };
        }
        // A heartbeat reveals nothing that a record holds, and members must stay alive while replication stalls.
        let is_heartbeat = matches!(request, Request::Heartbeat(_));
        let effects = self.decide(id.clone(), context, |group, turn| match request {
            Request::Join(join) => group.membership.join(token, join, turn),
            Request::SyncAssignment(sync) => group.membership.sync(token, sync, turn),
            Request::Heartbeat(heartbeat) => group.membership.heartbeat(token, &heartbeat, turn),
            Request::Leave(leave) => group.membership.leave(token, leave, turn),
            Request::Commit(commit) => group.commit(token, commit, turn),
            Request::FetchOffsets(fetch) => {
                turn.answer(token, Ok(Reply::FetchOffsets(group.offsets.fetch(fetch.partitions))));
            }
            Request::Describe(_) => turn.answer(token, Ok(Reply::Describe(group.describe()))),
            Request::List(_) => unreachable!("a listing concerns no single group"),
        });
        if is_heartbeat { Effects { rests_on: Offset(0), ..effects } } else { effects }
    }

    fn appended(&mut self, write: Write, outcome: Result<Offset, ErrorCode>, context: Context<'_>) -> Effects<Self> {
        let Write { group: id, purpose, replies } = write;
        if let Ok(end) = outcome {
            self.written_to = end;
            if let Purpose::Commit { records, .. } = &purpose {
                for OffsetRecord { partition, value } in records {
                    let Some(committed) = value else { continue };
                    let topic = (partition.topic.clone(), committed.position.topic_id);
                    self.readers.entry(topic).or_default().insert(id.clone());
                }
            }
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
        self.groups.iter().map(|(id, group)| View::Group(group.view(id))).collect()
    }
}
