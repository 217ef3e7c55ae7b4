//! The one vocabulary of things that can be done to a cluster.
//!
//! An [`Action`] reads the same in a scenario file, on the command line and in a Rust test. What `Display` writes
//! parses back to an equal action.

mod condition;
mod parse;
#[cfg(test)]
mod tests;
mod words;

use std::fmt;
use std::time::Duration;

use klamm_wire::{ApiKey, NodeId, TopicName, TopicPartition};

pub use condition::{Comparison, Condition, Count};
pub use words::ParseError;
pub(crate) use words::{Parsed, Quoted, Words, missing, number, suggestion, topic_name};

use crate::ClientAction;

/// How long `wait until` waits when it names no timeout, and how long a node may take to start or stop.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

/// Something done to a running cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Changes whether a node's process runs.
    Process(ProcessChange, Target),
    /// Cuts a node off from the other nodes, and leaves its clients connected.
    Isolate(Target),
    /// Stops all traffic between two machines, in both directions.
    Cut(Endpoint, Endpoint),
    /// Delays everything that a machine sends and receives.
    Slow(Endpoint, Duration),
    Disk(DiskFault, Target),
    /// Ends every cut, delay and disk fault.
    Heal,
    /// Heals, resumes every paused node and starts every node that is down. Data stays.
    Reset,
    /// Breaks the open connections of a machine. New ones succeed.
    Disconnect(Endpoint),
    /// Breaks the connection that carries the next reply of this API to a client, before the reply arrives.
    DropReply(ApiKey),
    CreateTopic(TopicPlan),
    DeleteTopic(TopicName),
    Client(ClientAction),
    Wait(Duration),
    WaitUntil {
        condition: Condition,
        timeout: Duration,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessChange {
    /// Like `kill -9`: the page cache survives.
    Kill,
    /// Like SIGTERM: a controlled shutdown.
    Stop,
    Start,
    /// Like SIGSTOP.
    Pause,
    Resume,
    /// Ends the process, and drops or tears what was not synced.
    PowerOff,
    /// Ends the process and empties its disk.
    Wipe,
}

impl ProcessChange {
    const ALL: [Self; 7] = [Self::Kill, Self::Stop, Self::Start, Self::Pause, Self::Resume, Self::PowerOff, Self::Wipe];

    pub fn verb(self) -> &'static str {
        match self {
            Self::Kill => "kill",
            Self::Stop => "stop",
            Self::Start => "start",
            Self::Pause => "pause",
            Self::Resume => "resume",
            Self::PowerOff => "power-off",
            Self::Wipe => "wipe",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiskFault {
    /// Writes that need more room fail.
    Full,
    /// Reads, writes and syncs fail.
    Failing,
}

/// A node, by number or by the part that it plays when the action is taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Broker(NodeId),
    /// Counted from 1. A controller's node id is accepted too.
    Controller(i32),
    ActiveController,
    Leader(TopicPartition),
    /// The in-sync follower with the lowest id.
    Follower(TopicPartition),
    Coordinator(String),
}

/// One end of a network link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Node(Target),
    /// A simulated producer or consumer, by name.
    Client(String),
}

/// A topic to create. What is left out takes the brokers' defaults.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopicPlan {
    pub name: TopicName,
    pub partitions: Option<i32>,
    pub replication_factor: Option<i16>,
    /// The replicas of every partition, preferred leader first. Empty leaves placement to the controller.
    pub replicas: Vec<NodeId>,
    /// Under Kafka's names.
    pub settings: Vec<(String, String)>,
}

impl TopicPlan {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), partitions: None, replication_factor: None, replicas: vec![], settings: vec![] }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Process(change, target) => write!(f, "{} {target}", change.verb()),
            Self::Isolate(target) => write!(f, "isolate {target}"),
            Self::Cut(one, other) => write!(f, "cut {one} {other}"),
            Self::Slow(endpoint, delay) => write!(f, "slow {endpoint} {}", Span(*delay)),
            Self::Disk(DiskFault::Full, target) => write!(f, "fill disk {target}"),
            Self::Disk(DiskFault::Failing, target) => write!(f, "fail disk {target}"),
            Self::Heal => f.write_str("heal"),
            Self::Reset => f.write_str("reset"),
            Self::Disconnect(endpoint) => write!(f, "disconnect {endpoint}"),
            Self::DropReply(api) => write!(f, "drop next {} reply", api_word(*api)),
            Self::CreateTopic(plan) => write!(f, "create topic {plan}"),
            Self::DeleteTopic(topic) => write!(f, "delete topic {topic}"),
            Self::Client(action) => action.fmt(f),
            Self::Wait(duration) => write!(f, "wait {}", Span(*duration)),
            Self::WaitUntil { condition, timeout: DEFAULT_TIMEOUT } => write!(f, "wait until {condition}"),
            Self::WaitUntil { condition, timeout } => write!(f, "wait until {condition} timeout {}", Span(*timeout)),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Broker(id) => write!(f, "broker {id}"),
            Self::Controller(number) => write!(f, "controller {number}"),
            Self::ActiveController => f.write_str("active controller"),
            Self::Leader(partition) => write!(f, "leader {partition}"),
            Self::Follower(partition) => write!(f, "follower {partition}"),
            Self::Coordinator(group) => write!(f, "coordinator {}", Quoted(group)),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Node(target) => target.fmt(f),
            Self::Client(name) => write!(f, "client {}", Quoted(name)),
        }
    }
}

impl fmt::Display for TopicPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)?;
        self.partitions.iter().try_for_each(|count| write!(f, " partitions={count}"))?;
        self.replication_factor.iter().try_for_each(|count| write!(f, " replication-factor={count}"))?;
        if !self.replicas.is_empty() {
            write!(f, " replicas={}", Ids(&self.replicas))?;
        }
        self.settings.iter().try_for_each(|(key, value)| write!(f, " {}", Quoted(&format!("{key}={value}"))))
    }
}

/// `OffsetCommit` is written `offset-commit`.
fn api_word(api: ApiKey) -> String {
    let letters = api.name().char_indices().flat_map(|(place, letter)| {
        (place > 0 && letter.is_ascii_uppercase()).then_some('-').into_iter().chain([letter.to_ascii_lowercase()])
    });
    letters.collect()
}

/// Writes a duration as one word, in the largest unit that it is a whole number of.
pub(crate) struct Span(pub Duration);

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SECOND: u128 = 1_000_000_000;
        const UNITS: [(u128, &str); 5] =
            [(3600 * SECOND, "h"), (60 * SECOND, "m"), (SECOND, "s"), (1_000_000, "ms"), (1_000, "us")];
        let nanos = self.0.as_nanos();
        let (size, unit) = UNITS.into_iter().find(|(size, _)| nanos.is_multiple_of(*size)).unwrap_or((1, "ns"));
        write!(f, "{}{}", nanos / size, if nanos == 0 { "s" } else { unit })
    }
}

/// Writes node ids as one word: `1,2,3`, or `none`.
pub(crate) struct Ids<'a>(pub &'a [NodeId]);

impl fmt::Display for Ids<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.0.split_first() else { return f.write_str("none") };
        first.fmt(f)?;
        rest.iter().try_for_each(|id| write!(f, ",{id}"))
    }
}
