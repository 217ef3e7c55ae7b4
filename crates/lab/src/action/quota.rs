//! Client quotas to set and to remove.

use std::fmt;

use klamm_wire::quota::{CLIENT_ID, QuotaEntity, QuotaKind, QuotaName, USER};

use super::topic::Pairs;
use super::words::{ParseError, Parsed, Quoted, Words, number, suggestion};

/// Written `WHO KEY=VALUE…`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QuotaChange {
    pub entity: QuotaEntity,
    /// Bytes a second. `None` removes that quota.
    pub rates: Vec<(QuotaKind, Option<u64>)>,
}

impl QuotaChange {
    pub(super) fn read(words: &mut Words) -> Parsed<Self> {
        const WANTED: &str = "KEY=VALUE, such as producer_byte_rate=10000";
        let entity = QuotaEntity { user: half(USER, words)?, client_id: half(CLIENT_ID, words)? };
        if entity == QuotaEntity::default() {
            return Err(words.expected("`client-id NAME`, `user NAME`, `default client-id` or `default user`"));
        }
        if words.peek().is_none() {
            return Err(words.expected(WANTED));
        }
        let rates = Pairs::read(words, WANTED)?.iter().map(|(key, value)| rate(key, value)).collect::<Parsed<_>>()?;
        Ok(Self { entity, rates })
    }

    /// How things stand once it is made.
    pub(crate) fn outcome(&self) -> String {
        let rates = self.rates.iter().map(|(kind, rate)| match rate {
            Some(rate) => format!("a {} of {rate} B/s on each broker", kind.key()),
            None => format!("no {}", kind.key()),
        });
        format!("{} has {}", self.entity, Vec::from_iter(rates).join(", and "))
    }
}

fn half(kind: &str, words: &mut Words) -> Parsed<Option<QuotaName>> {
    if words.peek_at(1) == Some(kind) && words.skip("default") {
        return Ok(words.skip(kind).then_some(QuotaName::Default));
    }
    words.skip(kind).then(|| words.name("a name").map(QuotaName::Named)).transpose()
}

fn rate(key: &str, value: &str) -> Parsed<(QuotaKind, Option<u64>)> {
    // A simulated request takes no time, so a share of that would never be reached.
    let keys = QuotaKind::BYTE_RATES.map(QuotaKind::key);
    let kind = QuotaKind::of_key(key).filter(|kind| QuotaKind::BYTE_RATES.contains(kind)).ok_or_else(|| {
        match suggestion(key, keys) {
            Some(close) => ParseError(format!("unknown quota {key:?}; did you mean {close}?")),
            None => ParseError(format!("the lab has no quota {key:?}, only {}", keys.join(" and "))),
        }
    })?;
    // The protocol carries a double, which holds every whole number of 15 digits.
    match number(value).filter(|rate| (1..10_u64.pow(15)).contains(rate)) {
        None if !value.is_empty() => Err(ParseError(format!(
            "{value:?} does not fit {key}; expected bytes a second, above 0 and of up to 15 digits, or nothing to remove it"
        ))),
        rate => Ok((kind, rate)),
    }
}

impl fmt::Display for QuotaChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let halves = [(USER, &self.entity.user), (CLIENT_ID, &self.entity.client_id)];
        let halves = halves.into_iter().filter_map(|(kind, name)| match name.as_ref()? {
            QuotaName::Default => Some(format!("default {kind}")),
            QuotaName::Named(name) => Some(format!("{kind} {}", Quoted(name))),
        });
        f.write_str(&Vec::from_iter(halves).join(" "))?;
        let value = |rate: &Option<u64>| rate.map(|rate| rate.to_string()).unwrap_or_default();
        self.rates.iter().try_for_each(|(kind, rate)| write!(f, " {}={}", kind.key(), value(rate)))
    }
}
