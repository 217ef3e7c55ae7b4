//! What can be said of a Streams instance, beside how its process stands.

use std::fmt;
use std::time::Duration;

use crate::action::{Comparison, Parsed, Quoted, Span, Words};

const TASKS: [&str; 4] = ["tasks", "standbys", "restoring", "holds"];
const RECORDS: [&str; 6] = ["processed", "restored", "dropped", "late", "dead-letters", "misplaced"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StreamsTrait {
    Count(&'static str, Comparison),
    CaughtUp,
    /// `at` is an event time inside a window.
    Stores {
        store: String,
        key: String,
        at: Option<Duration>,
        value: Option<String>,
    },
    /// One of its events, or its failure, has this text.
    Reported(String),
    /// Whether its application agrees with the sequential model.
    Model(bool),
}

impl StreamsTrait {
    pub(in crate::workload) fn openings() -> Vec<&'static str> {
        [&TASKS[..], &RECORDS, &["caught-up", "store", "reported", "matches-model", "departs-from-model"]].concat()
    }

    pub(in crate::workload) fn read(opening: &'static str, words: &mut Words) -> Parsed<Self> {
        Ok(match opening {
            "caught-up" => Self::CaughtUp,
            "matches-model" | "departs-from-model" => Self::Model(opening == "matches-model"),
            "reported" => Self::Reported(words.name("some text")?),
            "store" => Self::Stores {
                store: words.name("a store's name")?,
                key: words.one_of(&["key"]).and_then(|_| words.name("a key"))?,
                at: words.skip("at").then(|| words.duration()).transpose()?,
                value: words.one_of(&["is"]).and_then(|_| words.value_or_none())?,
            },
            count => Self::Count(count, Comparison::read(words)?),
        })
    }
}

impl fmt::Display for StreamsTrait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count, comparison) => write!(f, "{count} {comparison}"),
            Self::CaughtUp => f.write_str("caught-up"),
            Self::Model(true) => f.write_str("matches-model"),
            Self::Model(false) => f.write_str("departs-from-model"),
            Self::Reported(text) => write!(f, "reported {}", Quoted(text)),
            Self::Stores { store, key, at, value } => {
                write!(f, "store {} key {}", Quoted(store), Quoted(key))?;
                at.iter().try_for_each(|time| write!(f, " at {}", Span(*time)))?;
                write!(f, " is {}", Quoted(value.as_deref().unwrap_or("none")))
            }
        }
    }
}
