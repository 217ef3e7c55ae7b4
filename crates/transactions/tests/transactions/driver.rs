//! Stands in for the runtime and the marker sender, and plays stories.
//!
//! A story has one step on each line: `input => all that follows from it`. Its transactional id is `t`, and a
//! producer is written `id/epoch`.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_host::Instant;
use klamm_shard::{Context, Effects, Record, Shard, Token};
use klamm_transactions::*;
use klamm_wire::batch::Outcome;
use klamm_wire::{ErrorCode, Offset, ProducerId, Timestamp, TopicPartition};

pub struct Driver {
    pub shard: Transactions,
    pub log: Vec<Record>,
    /// The requests that have no answer yet, by the first word of their steps.
    pub waiting: BTreeMap<Token, String>,
    /// Every decision that any shard has handed over.
    pub decisions: Vec<Decision>,
    after: u64,
    now: Instant,
    tokens: u64,
    next_producer_id: i64,
    is_refusing: bool,
    seen: Vec<String>,
}

pub fn play(story: &str) {
    Driver::loading(Vec::new()).play(story);
}

fn loaded(log: &[Record], now: Instant) -> Transactions {
    let mut shard = Transactions::new(Settings {
        abort_interval: Duration::from_secs(10),
        id_expiration: Duration::from_secs(1000),
        expiry_interval: Duration::from_secs(100),
        marker_wait: Duration::from_millis(100),
    });
    log.iter().for_each(|record| shard.replay(record).unwrap());
    shard.start(now);
    shard
}

impl Driver {
    pub fn loading(log: Vec<Record>) -> Self {
        let (waiting, decisions, after, now, tokens, is_refusing, seen) = Default::default();
        let shard = loaded(&log, now);
        Self { shard, log, waiting, decisions, after, now, tokens, next_producer_id: 7, is_refusing, seen }
    }

    #[track_caller]
    pub fn play(&mut self, story: &str) {
        for line in story.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (input, expected) = line.split_once("=>").unwrap_or((line, ""));
            assert_eq!(self.step(input), expected.trim(), "at: {line}");
        }
    }

    pub fn step(&mut self, input: &str) -> String {
        let words: Vec<&str> = input.split_whitespace().collect();
        let producer = |word: &str| {
            word.split_once('/').map(|(id, epoch)| Producer::new(id.parse().unwrap(), epoch.parse().unwrap())).unwrap()
        };
        let partitions = |words: &[&str]| words.iter().map(|word| TopicPartition::parse(word).unwrap()).collect();
        let version = |word: &str| if word == "v2" { Version::Two } else { Version::One };
        let id = || "t".into();
        match words[..] {
            ["init", ref held @ ..] => {
                let init =
                    Init { id: id(), timeout_ms: 55_000, held: held.first().map(|word| producer(word)), fresh: None };
                self.ask("init", init.clone());
                if self.seen.pop_if(|last| last == "init: needs an id").is_some() {
                    let fresh = Some(self.fresh_id());
                    self.ask("init", Init { fresh, ..init });
                }
            }
            ["add", v, by, ref named @ ..] => {
                self.ask(
                    "add",
                    Add { id: id(), producer: producer(by), partitions: partitions(named), version: version(v) },
                );
            }
            ["verify", by, ref named @ ..] => {
                self.ask("verify", Verify { id: id(), producer: producer(by), partitions: partitions(named) });
            }
            [verb @ ("commit" | "abort"), v, by] => {
                let outcome = if verb == "commit" { Outcome::Commit } else { Outcome::Abort };
                self.ask(verb, End { id: id(), producer: producer(by), outcome, version: version(v) });
            }
            ["describe"] => self.ask("describe", Describe { id: id() }),
            // Without names, all of the latest decision's.
            ["marked", ref named @ ..] => {
                if let Some(decision) = self.decisions.last().cloned() {
                    let successor = (named.is_empty() && decision.needs_successor).then(|| self.fresh_id());
                    let partitions = if named.is_empty() { decision.partitions } else { partitions(named) };
                    self.ask("marked", Marked { number: decision.number, partitions, successor });
                }
            }
            ["wait", millis] => self.wait(Duration::from_millis(millis.parse().unwrap())),
            ["refuse"] => self.is_refusing = true,
            ["accept"] => self.is_refusing = false,
            ["failover"] => {
                (self.shard, self.after) = (loaded(&self.log, self.now), 0);
                self.waiting.clear();
            }
            _ => panic!("no such step: {input}"),
        }
        while !self.waiting.values().any(|name| name == "sender") {
            self.ask("sender", NextDecisions { after: self.after });
        }
        self.take_seen().join("; ")
    }

    pub fn take_seen(&mut self) -> Vec<String> {
        std::mem::take(&mut self.seen)
    }

    pub fn ask(&mut self, name: &str, request: impl Into<Request>) {
        self.tokens += 1;
        let token = Token(self.tokens);
        self.waiting.insert(token, name.to_owned());
        self.decide(|shard, context| shard.handle(token, request.into(), context));
    }

    fn fresh_id(&mut self) -> ProducerId {
        self.next_producer_id += 1;
        ProducerId(self.next_producer_id - 1)
    }

    fn wait(&mut self, time: Duration) {
        let end = self.now + time;
        while let Some(deadline) = self.shard.next_deadline().filter(|deadline| *deadline <= end) {
            self.now = self.now.max(deadline);
            self.decide(Transactions::expire);
        }
        self.now = end;
    }

    fn decide(&mut self, decision: impl FnOnce(&mut Transactions, Context<'_>) -> Effects<Transactions>) {
        let (now, calendar) = (self.now, Timestamp(1_000_000 + self.now.since_origin().as_millis() as i64));
        let mut effects = decision(&mut self.shard, Context { now, calendar, random: &mut || 0 });
        loop {
            for (token, reply) in effects.replies {
                let name = self.waiting.remove(&token).expect("a request was answered twice");
                self.hear(&name, reply);
            }
            let Some((records, write)) = effects.write else { return };
            let outcome = self.append(records);
            effects = self.shard.appended(write, outcome, Context { now, calendar, random: &mut || 0 });
            assert!(outcome.is_err() || outcome == Ok(effects.rests_on), "a reply could leave before its commit");
        }
    }

    fn append(&mut self, records: Vec<Record>) -> Result<Offset, ErrorCode> {
        if self.is_refusing {
            return Err(ErrorCode::CoordinatorNotAvailable);
        }
        for record in records {
            let (_, entry) = decode(&record).unwrap().unwrap();
            let stored = entry.map(|entry| format!("{} {}", entry.state.name(), written(entry.producer)));
            self.seen.push(format!("[{}]", stored.as_deref().unwrap_or("deleted")));
            self.log.push(record);
        }
        Ok(Offset(self.log.len() as i64))
    }

    fn hear(&mut self, name: &str, reply: Result<Reply, ErrorCode>) {
        let listed = |partitions: &[TopicPartition]| klamm_events::Listed(partitions).to_string();
        let said = match reply {
            Ok(Reply::NextDecisions(decisions)) => {
                for decision in decisions {
                    let (to, by) = (listed(&decision.partitions), written(decision.producer));
                    self.seen.push(format!("send {:?} {by} to {to}", decision.outcome));
                    self.after = decision.number;
                    self.decisions.push(decision);
                }
                return;
            }
            Ok(Reply::Marked(())) => return,
            Ok(Reply::Init(None)) => "needs an id".to_owned(),
            Ok(Reply::Init(Some(producer)) | Reply::End(producer)) => written(producer),
            Ok(Reply::Add(())) => "ok".to_owned(),
            Ok(Reply::Verify(found)) => format!("{found:?}"),
            Ok(Reply::Describe(view)) => format!("{} {}", view.state, listed(&view.partitions)),
            Ok(Reply::List(listings)) => listings.iter().map(|listing| &*listing.id).collect::<Vec<_>>().join(" "),
            Err(code) => format!("{code:?}"),
        };
        self.seen.push(format!("{name}: {said}"));
    }
}

fn written(producer: Producer) -> String {
    format!("{}/{}", producer.id, producer.epoch)
}

/// An id that has no transaction open.
pub fn idle(producer: Producer) -> Entry {
    Entry {
        producer,
        previous_id: ProducerId::NONE,
        last_epoch: klamm_wire::ProducerEpoch::NONE,
        timeout_ms: 55_000,
        state: State::Empty,
        version: Version::One,
        partitions: Default::default(),
        began: Timestamp::NONE,
        updated: Timestamp(1_000_000),
    }
}
