//! Plays the runtime: a clock, a log that can refuse writes, and a place where replies wait to be read.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;
use std::time::Duration;

use bytes::Bytes;
use klamm_events::{GroupState, GroupView, View};
use klamm_groups::assignor::Assignor;
pub use klamm_groups::*;
use klamm_host::Instant;
use klamm_metadata::Image;
use klamm_shard::{Call, Context, Effects, Record, Shard, Token};
pub use klamm_wire::ErrorCode;
use klamm_wire::batch::Outcome;
use klamm_wire::{LeaderEpoch, Offset, ProducerId, Timestamp, TopicId, TopicPartition};

pub const SESSION: Duration = seconds(10);
pub const REBALANCE: Duration = seconds(60);
pub const RETENTION: Duration = seconds(86_400);
pub const SWEEP: Duration = seconds(600);
pub const ORDERS: TopicId = TopicId(7);

pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn settings() -> Settings {
    Settings {
        group_min_session_timeout: seconds(6),
        group_max_session_timeout: seconds(1800),
        group_initial_rebalance_delay: seconds(3),
        group_max_size: u32::MAX,
        offset_metadata_max_bytes: 4096,
        offsets_retention: RETENTION,
        offsets_retention_check_interval: SWEEP,
        consumer: ConsumerSettings {
            session_timeout: Adjustable { default: seconds(45), min: seconds(30), max: seconds(60) },
            heartbeat_interval: Adjustable { default: seconds(5), min: seconds(1), max: seconds(15) },
            assignment_interval: Adjustable { default: seconds(0), min: seconds(0), max: seconds(15) },
            max_size: u32::MAX,
            assignors: vec![Assignor::Uniform, Assignor::Range],
            migration: Migration { upgrade: true, downgrade: true },
        },
        streams: StreamsSettings {
            session_timeout: Adjustable { default: seconds(45), min: seconds(30), max: seconds(60) },
            heartbeat_interval: Adjustable { default: seconds(5), min: seconds(1), max: seconds(15) },
            assignment_interval: Adjustable { default: seconds(0), min: seconds(0), max: seconds(15) },
            initial_rebalance_delay: seconds(0),
            max_size: u32::MAX,
            standbys: 0,
            max_standbys: 2,
        },
    }
}

/// What the log knows of an entry besides its key and value.
#[derive(Clone, Copy)]
pub enum Framing {
    InTransaction(ProducerId),
    Marker(ProducerId, Outcome),
}

pub struct Driver {
    pub settings: Settings,
    pub image: Image,
    /// By place in `log`.
    pub framings: BTreeMap<usize, Framing>,
    framing: Option<Framing>,
    calendar_at_start: Timestamp,
    pub groups: Groups,
    pub now: Instant,
    pub log: Vec<Record>,
    pub refusing_writes: bool,
    pub unanswered: BTreeSet<Token>,
    /// Each with the offset that it rests on.
    pub replies: BTreeMap<Token, (Result<Reply, ErrorCode>, Offset)>,
    story: Vec<String>,
    tokens: u64,
    ids: u128,
}

pub struct Ticket<C>(Token, PhantomData<C>);

impl Driver {
    pub fn new() -> Self {
        Self::loaded(settings(), Vec::new())
    }

    pub fn loaded(settings: Settings, log: Vec<Record>) -> Self {
        Self::replayed(settings, Image::default(), log, BTreeMap::new(), Timestamp(0x0102))
    }

    fn replayed(
        settings: Settings,
        image: Image,
        log: Vec<Record>,
        framings: BTreeMap<usize, Framing>,
        calendar_at_start: Timestamp,
    ) -> Self {
        let mut groups = Groups::new(settings.clone());
        for (place, record) in log.iter().enumerate() {
            match framings.get(&place) {
                None => groups.replay(record).unwrap(),
                Some(Framing::InTransaction(producer)) => groups.replay_transactional(*producer, record).unwrap(),
                Some(Framing::Marker(producer, outcome)) => groups.replay_marker(*producer, *outcome),
            }
        }
        groups.configure(settings.clone(), image.clone());
        groups.start(Instant::ORIGIN);
        Self {
            settings,
            image,
            framings,
            framing: None,
            calendar_at_start,
            groups,
            now: Instant::ORIGIN,
            ids: log.len() as u128 * 0x1000,
            log,
            refusing_writes: false,
            unanswered: BTreeSet::new(),
            replies: BTreeMap::new(),
            story: Vec::new(),
            tokens: 0,
        }
    }

    /// The coordinator that takes over with this one's log.
    pub fn successor(&self) -> Self {
        self.successor_with(self.log.clone(), self.framings.clone())
    }

    /// The same, after the first `cleaned` records have been compacted. The log must hold no transaction.
    pub fn successor_after_compacting(&self, cleaned: usize) -> Self {
        let (clean, dirty) = self.log.split_at(cleaned);
        let latest: BTreeMap<_, _> = clean.iter().enumerate().map(|(place, record)| (&record.key, place)).collect();
        let kept = clean.iter().enumerate().filter(|(place, it)| latest[&it.key] == *place && it.value.is_some());
        self.successor_with(kept.map(|(_, record)| record).chain(dirty).cloned().collect(), BTreeMap::new())
    }

    fn successor_with(&self, log: Vec<Record>, framings: BTreeMap<usize, Framing>) -> Self {
        let ids = self.ids + 0x1000;
        Self { ids, ..Self::replayed(self.settings.clone(), self.image.clone(), log, framings, self.calendar()) }
    }

    fn calendar(&self) -> Timestamp {
        Timestamp(self.calendar_at_start.0 + self.now.since_origin().as_millis() as i64)
    }

    fn decide(&mut self, decision: impl FnOnce(&mut Groups, Context<'_>) -> Effects<Groups>) {
        let calendar = self.calendar();
        let mut random = || {
            self.ids += 1;
            self.ids
        };
        let context = Context { now: self.now, calendar, random: &mut random };
        let effects = decision(&mut self.groups, context);
        let short = |event: String| event.replace("00000000-0000-0000-0000-00000000000", "").replace('"', "");
        self.story.extend(effects.events.iter().map(|event| short(event.to_string())));
        for (token, reply) in effects.replies {
            assert!(self.unanswered.remove(&token), "{token:?} was answered twice");
            self.replies.insert(token, (reply, effects.rests_on));
        }
        let framing = self.framing.take();
        if let Some((mut records, write)) = effects.write {
            if let Some(Framing::Marker(..)) = framing {
                records.push(Record { key: Bytes::new(), value: None });
            }
            assert!(!records.is_empty(), "a batch cannot be empty");
            let outcome = if self.refusing_writes {
                Err(ErrorCode::CoordinatorNotAvailable)
            } else {
                let places = self.log.len()..self.log.len() + records.len();
                self.framings.extend(places.filter_map(|place| Some((place, framing?))));
                self.log.extend(records);
                Ok(self.log_end())
            };
            self.appended(write, outcome);
        }
    }

    fn appended(&mut self, write: Write, outcome: Result<Offset, ErrorCode>) {
        self.decide(|groups, context| groups.appended(write, outcome, context));
    }

    pub fn log_end(&self) -> Offset {
        Offset(self.log.len() as i64)
    }

    pub fn send<C: Call<Groups>>(&mut self, request: C) -> Ticket<C> {
        self.tokens += 1;
        let token = Token(self.tokens);
        self.unanswered.insert(token);
        let request = request.into();
        self.framing = match request {
            Request::Commit(Commit { kind: CommitKind::InTransaction(id), .. }) => Some(Framing::InTransaction(id)),
            Request::EndTransaction(EndTransaction { producer, outcome }) => Some(Framing::Marker(producer, outcome)),
            _ => None,
        };
        self.decide(|groups, context| groups.handle(token, request, context));
        Ticket(token, PhantomData)
    }

    pub fn is_waiting<C>(&self, ticket: &Ticket<C>) -> bool {
        self.unanswered.contains(&ticket.0)
    }

    #[track_caller]
    pub fn reply<C: Call<Groups>>(&mut self, ticket: Ticket<C>) -> Result<C::Reply, ErrorCode> {
        self.replies.remove(&ticket.0).expect("the request is still waiting").0.map(C::reply)
    }

    #[track_caller]
    pub fn call<C: Call<Groups>>(&mut self, request: C) -> Result<C::Reply, ErrorCode> {
        let ticket = self.send(request);
        self.reply(ticket)
    }

    /// How much of the log must be committed before the reply may leave.
    pub fn rests_on<C: Call<Groups>>(&mut self, request: C) -> Offset {
        let ticket = self.send(request);
        self.replies[&ticket.0].1
    }

    pub fn wait(&mut self, duration: Duration) {
        let until = self.now + duration;
        for _ in 0..100_000 {
            match self.groups.next_deadline() {
                Some(deadline) if deadline <= until => self.now = self.now.max(deadline),
                _ => return self.now = until,
            }
            self.decide(Groups::expire);
        }
        panic!("deadlines keep coming at {:?}", self.now);
    }

    /// Lets time pass while these members heartbeat.
    pub fn wait_alive(&mut self, duration: Duration, members: &[&Seat]) {
        for _ in 0..duration.as_secs() {
            members.iter().for_each(|member| _ = self.call(member.heartbeat()));
            self.wait(seconds(1));
        }
    }

    #[track_caller]
    pub fn seat(&mut self, ticket: Ticket<Join>) -> Seat {
        match self.reply(ticket) {
            Ok(JoinOutcome::Joined(joined)) => Seat { joined, instance: None },
            other => panic!("the join was answered with {other:?}"),
        }
    }

    /// Forms a stable group that the first leads. Each member's assignment is its client id.
    pub fn stable<const N: usize>(&mut self, joins: [Join; N]) -> [Seat; N] {
        let tickets = joins.map(|join| (join.identity.instance.clone(), self.send(join)));
        self.wait(seconds(6));
        let seats = tickets.map(|(instance, ticket)| Seat { instance, ..self.seat(ticket) });
        let shares: Vec<_> = seats.iter().map(|seat| (seat, seat.name())).collect();
        for seat in &seats {
            self.call(seat.sync(&shares)).unwrap();
        }
        self.story.clear();
        seats
    }

    /// What has been reported since the last call.
    pub fn story(&mut self) -> Vec<String> {
        std::mem::take(&mut self.story)
    }

    pub fn view(&self) -> Option<GroupView> {
        self.groups.views().into_iter().find_map(|view| match view {
            View::Group(group) if &*group.group == "g" => Some(group),
            _ => None,
        })
    }

    pub fn state(&self) -> (GroupState, usize) {
        self.view().map(|view| (view.state, view.members.len())).expect("the group exists")
    }

    /// The committed offsets, as `orders-0 at 5`.
    pub fn offsets(&mut self) -> Vec<String> {
        let found = self.call(fetch_all()).unwrap();
        found.committed.iter().map(|(partition, it)| format!("{partition} at {}", it.position.offset)).collect()
    }
}

/// A member of group `g`, with what it was last told.
#[derive(Clone, Debug)]
pub struct Seat {
    pub joined: Joined,
    pub instance: Option<InstanceId>,
}

impl Seat {
    pub fn name(&self) -> &str {
        self.joined.member.split('-').next().unwrap()
    }

    pub fn identity(&self) -> Identity {
        Identity { member: self.joined.member.clone(), instance: self.instance.clone() }
    }

    pub fn rejoin(&self) -> Join {
        Join { identity: self.identity(), ..join(self.name()) }
    }

    pub fn sync(&self, shares: &[(&Seat, &str)]) -> SyncAssignment {
        let share = |(seat, share): &(&Seat, &str)| (seat.joined.member.clone(), Bytes::from(share.to_string()));
        SyncAssignment {
            group: "g".into(),
            identity: self.identity(),
            generation: self.joined.generation,
            protocol_type: None,
            protocol: None,
            assignments: shares.iter().map(share).collect(),
        }
    }

    pub fn heartbeat(&self) -> Heartbeat {
        Heartbeat { group: "g".into(), identity: self.identity(), generation: self.joined.generation }
    }

    pub fn leave(&self) -> Leave {
        Leave { group: "g".into(), members: vec![(self.identity(), None)] }
    }

    pub fn commit(&self, offset: i64) -> Commit {
        Commit { identity: self.identity(), generation: self.joined.generation, ..commit(offset) }
    }
}

pub fn join(client: &str) -> Join {
    Join {
        group: "g".into(),
        identity: Identity::default(),
        client: Client { id: client.into(), host: "/h".into() },
        session_timeout: SESSION,
        rebalance_timeout: Some(REBALANCE),
        protocol_type: "consumer".into(),
        protocols: protocols(&["range"]),
        note: None,
        accepts_id_first: false,
        can_skip_assignment: true,
    }
}

pub fn static_join(instance: &str) -> Join {
    Join { identity: Identity { member: "".into(), instance: Some(instance.into()) }, ..join(instance) }
}

pub fn protocols(names: &[&str]) -> Vec<Protocol> {
    names.iter().map(|name| Protocol { name: (*name).into(), metadata: Bytes::from_static(b"m") }).collect()
}

/// A commit for `orders-0` from outside any generation.
pub fn commit(offset: i64) -> Commit {
    let offsets = vec![position(0, offset)];
    let (identity, kind) = (Identity::default(), CommitKind::WithEpochs);
    Commit { group: "g".into(), identity, generation: -1, kind, retention_ms: None, offsets }
}

pub fn fetch_all() -> FetchOffsets {
    FetchOffsets { group: "g".into(), ..FetchOffsets::default() }
}

pub fn position(index: i32, offset: i64) -> (TopicPartition, Position) {
    let position =
        Position { topic_id: ORDERS, offset: Offset(offset), leader_epoch: LeaderEpoch(3), metadata: "n".into() };
    (TopicPartition::new("orders", index), position)
}
