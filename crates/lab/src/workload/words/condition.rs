//! What can be said of a simulated client, or of a group.

use std::fmt;
use std::time::Duration;

use super::parse::client;
use crate::ClientKind;
use crate::action::{Comparison, Parsed, Quoted, Span, Words};
use crate::workload::streams::StreamsTrait;
use crate::workload::tally::FAILURES;

const STATES: [&str; 7] = ["running", "paused", "stopping", "stopped", "killed", "fenced", "failed"];
const INSTANCE_STATES: [&str; 7] = ["running", "rebalancing", "paused", "stopping", "stopped", "killed", "failed"];
const PHASES: [&str; 5] = ["none", "open", "must-abort", "committing", "aborting"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientCondition {
    Client(ClientKind, String, Trait),
    Group(String, GroupTrait),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trait {
    Count(&'static str, Comparison),
    /// Kafka's name for an error, a word for one that no broker gave, or `NONE`.
    Got(String),
    Is(&'static str),
    Transaction(&'static str),
    /// The age of its oldest unanswered record or call.
    Waiting {
        is_at_least: bool,
        time: Duration,
    },
    CaughtUp,
    Streams(StreamsTrait),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GroupTrait {
    Count(&'static str, Comparison),
    Is(&'static str),
}

impl ClientCondition {
    /// The words with which these conditions begin, and no others do.
    pub(crate) const SUBJECTS: &[&str] = &["producer", "consumer", "processor", "streams", "group"];

    /// Whether looking at it reads whole logs.
    pub(crate) fn is_costly(&self) -> bool {
        matches!(self, Self::Client(_, _, Trait::Streams(StreamsTrait::Model(_))))
    }

    /// Takes no word unless the condition is about a client or a group.
    pub(crate) fn read(words: &mut Words) -> Option<Parsed<Self>> {
        let subject = *Self::SUBJECTS.iter().find(|subject| words.skip(subject))?;
        Some(if subject == "group" { of_group(words) } else { of_client(subject, words) })
    }
}

fn of_client(subject: &str, words: &mut Words) -> Parsed<ClientCondition> {
    let (kind, name) = client(subject, words)?;
    if kind == ClientKind::Streams {
        let said = match words.one_of(&[vec!["is"], StreamsTrait::openings()].concat())? {
            "is" => Trait::Is(words.one_of(&INSTANCE_STATES)?),
            opening => Trait::Streams(StreamsTrait::read(opening, words)?),
        };
        return Ok(ClientCondition::Client(kind, name, said));
    }
    let mut choices = vec!["got", "is"];
    if kind.produces() {
        choices.extend(["acknowledged", "failed", "committed", "aborted", "transaction", "waiting"]);
    }
    if kind.consumes() {
        choices.extend(["received", "processed", "holds", "caught-up"]);
    }
    let said = match words.one_of(&choices)? {
        "got" => Trait::Got(error(words)?),
        "is" => Trait::Is(words.one_of(&STATES)?),
        "transaction" => Trait::Transaction(words.one_of(&["is"]).and_then(|_| words.one_of(&PHASES))?),
        "waiting" => {
            let is_at_least = words.one_of(&["at"]).and_then(|_| words.one_of(&["least", "most"]))? == "least";
            Trait::Waiting { is_at_least, time: words.duration()? }
        }
        "caught-up" => Trait::CaughtUp,
        count => Trait::Count(count, Comparison::read(words)?),
    };
    Ok(ClientCondition::Client(kind, name, said))
}

fn of_group(words: &mut Words) -> Parsed<ClientCondition> {
    let group = words.name("a group's name")?;
    let said = match words.one_of(&["members", "generation", "is"])? {
        "is" => GroupTrait::Is(words.one_of(&["stable", "rebalancing", "empty"])?),
        count => GroupTrait::Count(count, Comparison::read(words)?),
    };
    Ok(ClientCondition::Group(group, said))
}

fn error(words: &mut Words) -> Parsed<String> {
    let wanted = format!("one of Kafka's errors, such as NOT_ENOUGH_REPLICAS, or NONE, {}", FAILURES.join(", "));
    words.take(&wanted, |word| match word == "NONE" || FAILURES.contains(&word) {
        true => Some(word.to_owned()),
        false => klamm_wire::error_named(word).map(klamm_wire::error_name),
    })
}

impl fmt::Display for ClientCondition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Client(kind, name, said) => {
                write!(f, "{kind} {} ", Quoted(name))?;
                match said {
                    Trait::Count(count, comparison) => write!(f, "{count} {comparison}"),
                    Trait::Got(error) => write!(f, "got {error}"),
                    Trait::Is(state) => write!(f, "is {state}"),
                    Trait::Transaction(phase) => write!(f, "transaction is {phase}"),
                    Trait::Waiting { is_at_least, time } => {
                        write!(f, "waiting at {} {}", if *is_at_least { "least" } else { "most" }, Span(*time))
                    }
                    Trait::CaughtUp => f.write_str("caught-up"),
                    Trait::Streams(said) => said.fmt(f),
                }
            }
            Self::Group(group, GroupTrait::Count(count, than)) => write!(f, "group {} {count} {than}", Quoted(group)),
            Self::Group(group, GroupTrait::Is(state)) => write!(f, "group {} is {state}", Quoted(group)),
        }
    }
}
