//! Offsets, epochs and names, each with a type of its own so that one cannot stand in for another.

use std::borrow::Borrow;
use std::fmt;
use std::ops::{Add, Deref, Sub};
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use kacrab_protocol::{KafkaString, KafkaUuid};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident($inner:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub $inner);

        impl $name {
            /// How the protocol spells "none" or "unknown".
            pub const NONE: Self = Self(-1);

            /// `None` for the protocol's negative placeholders.
            pub fn known(self) -> Option<Self> {
                (self.0 >= 0).then_some(self)
            }

            pub fn next(self) -> Self {
                Self(self.0 + 1)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

numbers! {
    /// A record's place in its partition.
    Offset(i64);
    /// Rises each time a partition's leader is chosen.
    LeaderEpoch(i32);
    /// Rises with every change to a partition's leader, ISR or replicas.
    PartitionEpoch(i32);
    /// A broker or a controller.
    NodeId(i32);
    /// One registration of a broker: each new process gets a higher one.
    BrokerEpoch(i64);
    ProducerId(i64);
    ProducerEpoch(i16);
    /// Milliseconds since 1970.
    Timestamp(i64);
}

impl Add<i64> for Offset {
    type Output = Self;

    fn add(self, records: i64) -> Self {
        Self(self.0 + records)
    }
}

impl Sub for Offset {
    type Output = i64;

    fn sub(self, earlier: Self) -> i64 {
        self.0 - earlier.0
    }
}

macro_rules! uuids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u128);

        /// In JSON it is Kafka's text, since few readers can hold a number of 128 bits.
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                if to.is_human_readable() { to.collect_str(self) } else { self.0.serialize(to) }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                if !from.is_human_readable() {
                    return u128::deserialize(from).map(Self);
                }
                let bytes = BASE64_URL_SAFE_NO_PAD.decode(String::deserialize(from)?).ok();
                let bytes = bytes.and_then(|bytes| bytes.try_into().ok());
                bytes.map(u128::from_be_bytes).map(Self).ok_or_else(|| de::Error::custom("expected a UUID of Kafka's"))
            }
        }

        impl $name {
            pub const NONE: Self = Self(0);

            /// Avoids the ids that Kafka reserves, and those that print with a leading dash and so look like flags.
            pub fn from_random(bits: u128) -> Self {
                Self(bits & (u128::MAX >> 1) | 1 << 64)
            }
        }

        impl From<KafkaUuid> for $name {
            fn from(uuid: KafkaUuid) -> Self {
                Self(u128::from_be_bytes(uuid.to_bytes()))
            }
        }

        impl From<$name> for KafkaUuid {
            fn from(id: $name) -> Self {
                Self::from_parts((id.0 >> 64) as u64, id.0 as u64)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&KafkaUuid::from(*self), f)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}

uuids! {
    /// Tells a topic from an earlier one of the same name.
    TopicId;
    ClusterId;
}

/// A topic's name. Cloning is cheap.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TopicName(Arc<str>);

impl TopicName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Deref for TopicName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for TopicName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl From<&str> for TopicName {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl From<&KafkaString> for TopicName {
    fn from(name: &KafkaString) -> Self {
        name.as_str().into()
    }
}

impl From<&TopicName> for KafkaString {
    fn from(name: &TopicName) -> Self {
        name.as_str().to_owned().into()
    }
}

impl fmt::Display for TopicName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One partition of a topic, written `orders-0`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TopicPartition {
    pub topic: TopicName,
    pub index: i32,
}

impl TopicPartition {
    pub fn new(topic: impl Into<TopicName>, index: i32) -> Self {
        Self { topic: topic.into(), index }
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let (topic, index) = text.rsplit_once('-')?;
        let parsed = Self::new(topic, index.parse().ok()?);
        (!topic.is_empty() && parsed.index.to_string() == index).then_some(parsed)
    }
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.topic, self.index)
    }
}
