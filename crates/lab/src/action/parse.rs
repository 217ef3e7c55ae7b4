//! The grammar of actions.

use std::str::FromStr;

use klamm_wire::{ApiKey, NodeId};

use super::words::{ParseError, Parsed, Words, ids, number};
use super::{Action, Condition, DEFAULT_TIMEOUT, DiskFault, Endpoint, ProcessChange, Target, TopicPlan, api_word};
use crate::{ClientAction, limits};

const VERBS: [&str; 12] =
    ["isolate", "cut", "slow", "disconnect", "drop", "fill", "fail", "heal", "reset", "create", "delete", "wait"];
const NODES: [&str; 6] = ["broker", "controller", "active", "leader", "follower", "coordinator"];

impl FromStr for Action {
    type Err = ParseError;

    fn from_str(text: &str) -> Parsed<Self> {
        let mut words = Words::split(text)?;
        let action = action(&mut words)?;
        words.end().map(|()| action)
    }
}

fn action(words: &mut Words) -> Parsed<Action> {
    if let Some(action) = ClientAction::read(words) {
        return action.map(Action::Client);
    }
    let verb = words
        .one_of(&[ProcessChange::ALL.map(ProcessChange::verb).as_slice(), &VERBS, ClientAction::VERBS].concat())?;
    if let Some(change) = ProcessChange::ALL.into_iter().find(|change| change.verb() == verb) {
        return Ok(Action::Process(change, target(words)?));
    }
    Ok(match verb {
        "isolate" => Action::Isolate(target(words)?),
        "cut" => Action::Cut(endpoint(words)?, endpoint(words)?),
        "slow" => Action::Slow(endpoint(words)?, words.duration()?),
        "disconnect" => Action::Disconnect(endpoint(words)?),
        "fill" | "fail" => {
            words.one_of(&["disk"])?;
            Action::Disk(if verb == "fill" { DiskFault::Full } else { DiskFault::Failing }, target(words)?)
        }
        "drop" => {
            words.one_of(&["next"])?;
            let named =
                |word: &str| (0..=i16::from(u8::MAX)).filter_map(ApiKey::from_code).find(|api| api_word(*api) == word);
            let api = words.take("one of Kafka's APIs, such as produce, fetch or offset-commit", named)?;
            words.one_of(&["reply"])?;
            Action::DropReply(api)
        }
        "heal" => Action::Heal,
        "reset" => Action::Reset,
        "create" => {
            words.one_of(&["topic"])?;
            Action::CreateTopic(topic_plan(words)?)
        }
        "delete" => {
            words.one_of(&["topic"])?;
            Action::DeleteTopic(words.topic()?)
        }
        _ => wait(words)?,
    })
}

fn target(words: &mut Words) -> Parsed<Target> {
    node(words.one_of(&NODES)?, words)
}

fn endpoint(words: &mut Words) -> Parsed<Endpoint> {
    match words.one_of(&[NODES.as_slice(), &["client"]].concat())? {
        "client" => words.name("a client's name").map(Endpoint::Client),
        kind => node(kind, words).map(Endpoint::Node),
    }
}

fn node(kind: &str, words: &mut Words) -> Parsed<Target> {
    match kind {
        "broker" => words.number("a broker's id").map(NodeId).map(Target::Broker),
        "controller" => words.number("a controller's number").map(Target::Controller),
        "active" => words.one_of(&["controller"]).map(|_| Target::ActiveController),
        "leader" => words.partition().map(Target::Leader),
        "follower" => words.partition().map(Target::Follower),
        _ => words.name("a group's name").map(Target::Coordinator),
    }
}

fn topic_plan(words: &mut Words) -> Parsed<TopicPlan> {
    let mut plan = TopicPlan::named(&words.topic()?);
    let mut given = Vec::new();
    while words.peek().is_some() {
        let split = |word: &str| word.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned()));
        let (key, value) = words.take("KEY=VALUE, such as partitions=3 or min.insync.replicas=2", split)?;
        if given.contains(&key) {
            return Err(ParseError(format!("{key:?} is given twice; remove one")));
        }
        plan.set(&key, &value)?;
        given.push(key);
    }
    Ok(plan)
}

impl TopicPlan {
    /// Takes `partitions`, `replication-factor`, `replicas` or one of Kafka's topic settings.
    pub(crate) fn set(&mut self, key: &str, value: &str) -> Parsed<()> {
        let unfit = |wanted: &str| ParseError(format!("{value:?} does not fit {key}; expected {wanted}"));
        match key {
            "partitions" => {
                let count = number(value).filter(|count| (1..=limits::PARTITIONS).contains(count));
                self.partitions = Some(count.ok_or_else(|| unfit(&format!("1 to {}", limits::PARTITIONS)))?);
            }
            "replication-factor" => {
                let count = number(value).filter(|count| *count > 0);
                self.replication_factor = Some(count.ok_or_else(|| unfit("a number above 0"))?);
            }
            "replicas" => self.replicas = ids(value).ok_or_else(|| unfit("distinct broker ids, such as 1,2,3"))?,
            _ => {
                if let Some(close) = super::suggestion(key, ["partitions", "replication-factor", "replicas"]) {
                    return Err(ParseError(format!("unknown word {key:?}; did you mean `{close}`?")));
                }
                crate::settings::check_topic_setting(key, value).map_err(ParseError)?;
                self.settings.push((key.to_owned(), value.to_owned()));
            }
        }
        if self.replication_factor.is_some() && !self.replicas.is_empty() {
            return Err(ParseError("replicas already sets the replication factor; remove one of the two".to_owned()));
        }
        Ok(())
    }
}

fn wait(words: &mut Words) -> Parsed<Action> {
    if words.peek().is_none_or(|word| !word.starts_with(char::is_alphabetic)) {
        return words.duration().map(Action::Wait);
    }
    words.one_of(&["until"])?;
    let condition = Condition::read(words)?;
    let timeout = match words.peek() {
        Some(_) => words.one_of(&["timeout"]).and_then(|_| words.duration())?,
        None => DEFAULT_TIMEOUT,
    };
    Ok(Action::WaitUntil { condition, timeout })
}
