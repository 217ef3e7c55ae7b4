//! What can be said of a simulated client.

use std::fmt;

use klamm_events::View;

use super::ClientKind;
use crate::Cluster;
use crate::action::{Comparison, Parsed, Quoted, Words};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientCondition {
    Count(String, &'static str, Comparison),
    Got(String, String),
    CaughtUp(String),
}

impl ClientCondition {
    /// The words with which these conditions begin, and no others do.
    pub(crate) const SUBJECTS: &[&str] = &["producer", "consumer"];
    /// Each form's pattern, an example, and when it holds.
    pub const FORMS: &[(&str, &str, &str)] =
        &[("consumer NAME caught-up", "consumer billing caught-up", "It has read all.")];

    /// Takes no word unless the condition is about clients.
    pub(crate) fn read(words: &mut Words) -> Option<Parsed<Self>> {
        Self::SUBJECTS.contains(&words.peek()?).then(|| {
            let is_producer = words.one_of(Self::SUBJECTS)? == "producer";
            let name = words.name("a client's name")?;
            Ok(
                match words.one_of(if is_producer {
                    &["acknowledged", "failed", "got"]
                } else {
                    &["received", "caught-up"]
                })? {
                    "caught-up" => Self::CaughtUp(name),
                    "got" => Self::Got(
                        name,
                        words.take("one of Kafka's errors, such as NOT_ENOUGH_REPLICAS", |word| {
                            klamm_wire::error_named(word).map(klamm_wire::error_name)
                        })?,
                    ),
                    count => Self::Count(name, count, Comparison::read(words)?),
                },
            )
        })
    }

    pub(super) fn subject(&self) -> (ClientKind, &str) {
        match self {
            Self::Count(name, "received", _) | Self::CaughtUp(name) => (ClientKind::Consumer, name),
            Self::Count(name, ..) | Self::Got(name, _) => (ClientKind::Producer, name),
        }
    }
}

impl fmt::Display for ClientCondition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ", self.subject().0, Quoted(self.subject().1))?;
        match self {
            Self::Count(_, count, comparison) => write!(f, "{count} {comparison}"),
            Self::Got(_, error) => write!(f, "got {error}"),
            Self::CaughtUp(_) => f.write_str("caught-up"),
        }
    }
}

impl Cluster {
    pub(crate) fn verify_client(&self, condition: &ClientCondition) -> Result<(), String> {
        match condition {
            ClientCondition::Count(name, count, comparison) => {
                let value = match *count {
                    "acknowledged" => self.producer(name)?.tally().acknowledged,
                    "failed" => self.producer(name)?.tally().failed,
                    _ => self.consumer(name)?.tally().received,
                };
                require(comparison.holds_for(value), || format!("{} {name} {count} {value}", condition.subject().0))
            }
            ClientCondition::Got(name, error) => match self.producer(name)?.tally().latest_error {
                Some(latest) => require(latest == *error, || format!("it got {latest}")),
                None => Err("its latest record did not fail".to_owned()),
            },
            ClientCondition::CaughtUp(name) => self.caught_up(name),
        }
    }

    /// Any member of the consumer's group may be the one that reads a partition.
    fn caught_up(&self, name: &str) -> Result<(), String> {
        let consumer = self.consumer(name)?;
        let members = self.workload.consumers.values().filter(|other| other.plan.group() == consumer.plan.group());
        let mut positions = Vec::new();
        for view in members.flat_map(|member| self.journal.views(&member.plan.name)) {
            if let View::Consumer(view) = view {
                positions.extend(view.partitions.into_iter().map(|view| (view.partition, view.position)));
            }
        }
        positions.sort();
        let survey = self.survey();
        survey.partitions().filter(|state| consumer.plan.topics().contains(&state.partition.topic)).try_for_each(
            |state| {
                let end =
                    survey.leader(state).ok_or_else(|| format!("no running broker leads {}", state.partition))?.log.end;
                require(positions.binary_search(&(state.partition.clone(), Some(end))).is_ok(), || {
                    let cause = consumer.tally().latest_error.map(|error| format!("; its latest error was: {error}"));
                    format!("it has not read {} up to offset {end}{}", state.partition, cause.unwrap_or_default())
                })
            },
        )
    }
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}
