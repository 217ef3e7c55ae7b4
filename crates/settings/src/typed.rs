//! The types of the settings' fields, and how each is made from checked text.

use std::borrow::Cow;
use std::time::Duration;

use klamm_host::Address;
use klamm_wire::NodeId;

use crate::setting::{Setting, UNLIMITED, items};

/// Longer times are cut to this, so that adding one to a clock cannot overflow.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// A value that its row allows, but that its field cannot hold.
#[derive(Debug)]
pub(crate) struct Unreadable {
    pub name: &'static str,
    pub reason: String,
}

pub(crate) trait Typed: Sized {
    /// A setting with no value is read as empty text.
    fn read(text: &str, setting: &Setting) -> Result<Self, String>;
}

pub(crate) fn field<'a, T: Typed>(
    setting: &'static Setting,
    value: &impl Fn(&'static Setting) -> Option<Cow<'a, str>>,
) -> Result<T, Unreadable> {
    T::read(&value(setting).unwrap_or_default(), setting).map_err(|reason| Unreadable { name: setting.name, reason })
}

macro_rules! parsed {
    ($($type:ty),*) => {$(
        impl Typed for $type {
            fn read(text: &str, _: &Setting) -> Result<Self, String> {
                text.parse().map_err(|error| format!("{error}"))
            }
        }
    )*};
}

parsed!(bool, i16, i32, u32, u64, usize, f64, String);

impl Typed for NodeId {
    fn read(text: &str, setting: &Setting) -> Result<Self, String> {
        i32::read(text, setting).map(Self)
    }
}

impl Typed for Duration {
    fn read(text: &str, setting: &Setting) -> Result<Self, String> {
        Ok(Self::from_millis(u64::read(text, setting)?.saturating_mul(setting.unit_ms() as u64)).min(LONGEST))
    }
}

impl Typed for Address {
    fn read(text: &str, _: &Setting) -> Result<Self, String> {
        // Java's clients take a listener's name before the address, and drop it.
        let address = text.split_once("://").map_or(text, |(_, address)| address);
        let address = address.parse::<Self>().ok().filter(|address| !address.host.is_empty());
        address.ok_or_else(|| format!("{} is not of the form host:port", crate::problem::quoted(text)))
    }
}

/// Kafka has several ways to say "none".
impl<T: Typed> Typed for Option<T> {
    fn read(text: &str, setting: &Setting) -> Result<Self, String> {
        use crate::Kind::{Int, Long};
        let no_limit = matches!(setting.kind, Int | Long) && (text.starts_with('-') || text == UNLIMITED);
        let as_produced = setting.name == "compression.type" && text == "producer";
        if text.is_empty() || no_limit || as_produced { Ok(None) } else { T::read(text, setting).map(Some) }
    }
}

impl<T: Typed> Typed for Vec<T> {
    fn read(text: &str, setting: &Setting) -> Result<Self, String> {
        let all = items(text).map(|item| T::read(item, setting)).collect::<Result<Self, _>>()?;
        if all.is_empty() { Err("The list must not be empty".to_owned()) } else { Ok(all) }
    }
}

/// What a node does. At least one is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Roles {
    pub broker: bool,
    pub controller: bool,
}

impl Typed for Roles {
    fn read(text: &str, _: &Setting) -> Result<Self, String> {
        if text.is_empty() {
            return Err("A node must be a broker, a controller or both".to_owned());
        }
        let has = |role| items(text).any(|item| item == role);
        Ok(Self { broker: has("broker"), controller: has("controller") })
    }
}

/// What happens to old records. With neither, they are kept for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CleanupPolicy {
    pub delete: bool,
    pub compact: bool,
}

impl Typed for CleanupPolicy {
    fn read(text: &str, _: &Setting) -> Result<Self, String> {
        let has = |policy| items(text).any(|item| item == policy);
        Ok(Self { delete: has("delete"), compact: has("compact") })
    }
}

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident $(= $number:literal)?: $($word:literal)|+,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant $(= $number)?,)*
        }

        impl Typed for $name {
            fn read(text: &str, _: &Setting) -> Result<Self, String> {
                match text {
                    $($($word)|+ => Ok(Self::$variant),)*
                    _ => Err(format!("String must be one of: {}", [$($($word,)+)*].join(", "))),
                }
            }
        }
    )*};
}

choices! {
    /// Numbered as in a batch's attributes.
    Compression {
        None = 0: "none" | "uncompressed",
        Gzip = 1: "gzip",
        Snappy = 2: "snappy",
        Lz4 = 3: "lz4",
        Zstd = 4: "zstd",
    }
    TimestampType {
        CreateTime: "CreateTime",
        LogAppendTime: "LogAppendTime",
    }
    /// Numbered as in a Produce request.
    Acks {
        None = 0: "0",
        Leader = 1: "1",
        All = -1: "all" | "-1",
    }
    /// How a key is hashed to a partition: as the Java client does, or as librdkafka does.
    Partitioner {
        Murmur2: "murmur2" | "murmur2_random",
        Crc32: "crc32" | "consistent" | "consistent_random",
    }
    OffsetReset {
        Latest: "latest",
        Earliest: "earliest",
        None: "none",
    }
    /// Numbered as in a Fetch request.
    IsolationLevel {
        ReadUncommitted = 0: "read_uncommitted",
        ReadCommitted = 1: "read_committed",
    }
    GroupProtocol {
        Classic: "classic",
        Consumer: "consumer",
    }
    Guarantee {
        AtLeastOnce: "at_least_once",
        ExactlyOnce: "exactly_once_v2",
    }
    StoreKind {
        Fjall: "fjall",
        RocksDb: "rocksdb",
        Host: "host",
        Memory: "memory" | "in_memory",
    }
    CopartitionCheck {
        Strict: "strict",
        Java: "java",
    }
    OnPoison {
        Fail: "fail"
            | "org.apache.kafka.streams.errors.LogAndFailExceptionHandler"
            | "org.apache.kafka.streams.errors.LogAndFailProcessingExceptionHandler"
            | "org.apache.kafka.streams.errors.DefaultProductionExceptionHandler",
        Continue: "continue"
            | "org.apache.kafka.streams.errors.LogAndContinueExceptionHandler"
            | "org.apache.kafka.streams.errors.LogAndContinueProcessingExceptionHandler",
    }
    Assignor {
        Range: "range" | "org.apache.kafka.clients.consumer.RangeAssignor",
        RoundRobin: "roundrobin" | "org.apache.kafka.clients.consumer.RoundRobinAssignor",
        CooperativeSticky: "cooperative-sticky" | "org.apache.kafka.clients.consumer.CooperativeStickyAssignor",
    }
}
