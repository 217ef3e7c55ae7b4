//! Client quotas: whom one is for, and what it limits.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{KafkaString, text};

pub const USER: &str = "user";
pub const CLIENT_ID: &str = "client-id";
/// Kafka's third type of entity, which has only a quota on new connections.
pub const IP: &str = "ip";

/// Whom a quota is for: a user, a client id, or a client id of a user. It needs at least one of the two.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct QuotaEntity {
    /// The name that it logs in with, without `User:`. Whoever does not log in is `ANONYMOUS`.
    pub user: Option<QuotaName>,
    /// Its `client.id`.
    pub client_id: Option<QuotaName>,
}

/// One half of a [`QuotaEntity`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum QuotaName {
    /// Each one that has no quota of its own, separately.
    Default,
    /// Just this one.
    Named(String),
}

/// What a quota limits. It is stored by its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuotaKind {
    ProducerByteRate,
    ConsumerByteRate,
    /// The share of one thread's time. Its rate is in nanoseconds a second, where the others' is in bytes.
    RequestPercentage,
}

const NANOSECONDS_IN_A_PERCENT: f64 = 1e7;

impl QuotaKind {
    pub const ALL: [Self; 3] = [Self::ProducerByteRate, Self::ConsumerByteRate, Self::RequestPercentage];
    pub const BYTE_RATES: [Self; 2] = [Self::ProducerByteRate, Self::ConsumerByteRate];

    pub const fn key(self) -> &'static str {
        match self {
            Self::ProducerByteRate => "producer_byte_rate",
            Self::ConsumerByteRate => "consumer_byte_rate",
            Self::RequestPercentage => "request_percentage",
        }
    }

    /// From a value above 0, as messages carry it.
    pub fn rate_of(self, value: f64) -> u64 {
        ((value * self.scale()).round() as u64).max(1)
    }

    pub fn value_of(self, rate: u64) -> f64 {
        rate as f64 / self.scale()
    }

    /// With its unit.
    pub fn show(self, rate: u64) -> String {
        if self == Self::RequestPercentage { format!("{}%", self.value_of(rate)) } else { format!("{rate} B/s") }
    }

    fn scale(self) -> f64 {
        if self == Self::RequestPercentage { NANOSECONDS_IN_A_PERCENT } else { 1.0 }
    }

    pub fn of_key(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.key() == key)
    }
}

/// A type and a name, as messages give each half of an entity. No name means the default.
pub type Part = (KafkaString, Option<KafkaString>);

pub fn parts(entity: &QuotaEntity) -> impl Iterator<Item = Part> {
    [(CLIENT_ID, &entity.client_id), (USER, &entity.user)].into_iter().filter_map(|(kind, name)| {
        Some(match name.as_ref()? {
            QuotaName::Default => (text(kind), None),
            QuotaName::Named(name) => (text(kind), Some(text(name))),
        })
    })
}

/// The error is a message for whoever sent the parts.
pub fn entity(parts: impl IntoIterator<Item = Part>) -> Result<QuotaEntity, String> {
    let mut entity = QuotaEntity::default();
    for (kind, name) in parts {
        let kind = kind.as_str();
        let half = match kind {
            USER => &mut entity.user,
            CLIENT_ID => &mut entity.client_id,
            IP => return Err("Klamm has no quotas for IP addresses, only for users and client ids".to_owned()),
            _ => return Err(format!("Unhandled client quota entity type: {kind}")),
        };
        let name = match name.as_ref().map(KafkaString::as_str) {
            None => QuotaName::Default,
            Some("") => return Err(format!("Empty {kind} not supported")),
            Some(name) => QuotaName::Named(name.to_owned()),
        };
        if half.replace(name).is_some() {
            return Err(format!("Invalid client quota entity, duplicate entity entry {kind}"));
        }
    }
    if entity == QuotaEntity::default() { Err("Invalid empty client quota entity".to_owned()) } else { Ok(entity) }
}

impl fmt::Display for QuotaEntity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let half = |what: &str, name: &Option<QuotaName>| match name.as_ref()? {
            QuotaName::Default => Some(format!("the default {what}")),
            QuotaName::Named(name) => Some(format!("{what} {name:?}")),
        };
        match (half("client", &self.client_id), half("user", &self.user)) {
            (Some(client), Some(user)) => write!(f, "{client} of {user}"),
            (Some(one), None) | (None, Some(one)) => f.write_str(&one),
            (None, None) => f.write_str("nobody"),
        }
    }
}
