//! Finding the entry that counts for a flow, and blaming an entry without giving a secret away.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use klamm_settings::Properties;

use super::ConfigError;
use super::keys::{self, Reach};
use crate::naming::Pattern;

const LONGEST_SHOWN: usize = 200;

pub(super) struct File<'a> {
    pub properties: &'a Properties,
    pub clusters: Vec<String>,
    /// By key, so that each has one at most.
    warnings: RefCell<BTreeMap<String, String>>,
}

/// The file as it applies from one cluster to another.
pub(super) struct Pair<'a> {
    pub file: &'a File<'a>,
    pub source: &'a str,
    pub target: &'a str,
    pub name: String,
}

impl<'a> File<'a> {
    pub fn new(properties: &'a Properties, clusters: Vec<String>) -> Self {
        Self { properties, clusters, warnings: RefCell::default() }
    }

    pub fn pair(&'a self, source: &'a str, target: &'a str) -> Pair<'a> {
        Pair { file: self, source, target, name: format!("{source}->{target}") }
    }

    pub fn error(&self, key: &str, reason: impl Display) -> ConfigError {
        ConfigError { key: is_plain(key).then(|| key.to_owned()), message: self.blame(key, reason) }
    }

    pub fn invalid(&self, key: &str, reason: &str) -> ConfigError {
        if self.may_be_secret(key) {
            return self.error(key, "invalid value, which is not shown since it may hold a password");
        }
        let value: String = self.properties.get(key).unwrap_or_default().chars().take(LONGEST_SHOWN).collect();
        self.error(key, format!("invalid value {value:?}: {reason}"))
    }

    /// A stray backslash can join a login to the value before it.
    pub fn may_be_secret(&self, key: &str) -> bool {
        let entry = format!("{key} {}", self.properties.get(key).unwrap_or_default()).to_ascii_lowercase();
        ["password", "secret", "jaas", "keystore.key"].iter().any(|word| entry.contains(word))
    }

    pub fn warn(&self, key: &str, reason: impl Display) {
        self.warnings.borrow_mut().entry(key.to_owned()).or_insert_with(|| self.blame(key, reason));
    }

    /// In the order of the file.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.warnings.take());
        warnings.sort_by_key(|(key, _)| self.properties.origin(key).line);
        warnings.into_iter().map(|(_, warning)| warning).collect()
    }

    fn blame(&self, key: &str, reason: impl Display) -> String {
        format!("{}: {}: {reason}", self.properties.origin(key), if is_plain(key) { key } else { "this line" })
    }
}

/// What does not look like a key may be the tail of a login or of a private key, whose line lost its backslash.
fn is_plain(key: &str) -> bool {
    let is_like_base64 = !key.contains(['.', '_']) && key.contains(|it: char| it.is_ascii_uppercase());
    !is_like_base64
        && (1..=LONGEST_SHOWN).contains(&key.len())
        && key.bytes().all(|it| it.is_ascii_alphanumeric() || b"._->".contains(&it))
}

impl Pair<'_> {
    /// The strongest key that sets `name`, with its value; or else `name` with its default.
    pub fn entry(&self, name: &str) -> (String, &str) {
        let (_, reach, default) = keys::applied(name).expect("the table lists every setting that is read");
        let keys = [
            Some(format!("{}.{name}", self.name)),
            (reach == Reach::Target).then(|| format!("{}.{name}", self.target)),
            (reach != Reach::Flow).then(|| name.to_owned()),
        ];
        let given = keys.into_iter().flatten().find_map(|key| Some((self.file.properties.get(&key)?.trim(), key)));
        given.map_or((name.to_owned(), default), |(value, key)| (key, value))
    }

    pub fn read<T>(&self, name: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, ConfigError> {
        let (key, value) = self.entry(name);
        parse(value).map_err(|reason| self.file.invalid(&key, &reason))
    }

    pub fn is(&self, name: &str) -> Result<bool, ConfigError> {
        self.read(name, |value| value.to_ascii_lowercase().parse().map_err(|_| "expected true or false".to_owned()))
    }

    /// Whether the value is `target`, and not `source`.
    pub fn is_target(&self, name: &str) -> Result<bool, ConfigError> {
        self.read(name, |value| match value {
            "source" | "target" => Ok(value == "target"),
            _ => Err("expected source or target".to_owned()),
        })
    }

    pub fn number(&self, name: &str, allowed: RangeInclusive<i64>) -> Result<i64, ConfigError> {
        let expected = || match (allowed.start(), allowed.end()) {
            (least, &i64::MAX) => format!("expected a whole number, at least {least}"),
            (least, most) => format!("expected a whole number from {least} to {most}"),
        };
        self.read(name, |value| value.parse().ok().filter(|number| allowed.contains(number)).ok_or_else(expected))
    }

    pub fn millis(&self, name: &str) -> Result<Duration, ConfigError> {
        self.number(name, 1..=i64::MAX).map(|millis| Duration::from_millis(millis.cast_unsigned()))
    }

    /// A count for a new topic, where -1 leaves it to the brokers.
    pub fn count(&self, name: &str) -> Result<i16, ConfigError> {
        let expected = || "expected a whole number from 1 to 32767, or -1 for the brokers' default".to_owned();
        self.read(name, |value| value.parse().ok().filter(|&count| count == -1 || count > 0).ok_or_else(expected))
    }

    /// How often `chore` is done. Its switch or a negative interval turns it off.
    pub fn every(&self, chore: &str) -> Result<Option<Duration>, ConfigError> {
        let seconds = self.read(&format!("{chore}.interval.seconds"), |value| {
            let seconds = value.parse::<i64>().ok().filter(|&seconds| seconds != 0);
            seconds.ok_or_else(|| "expected whole seconds, at least 1, or -1 for never".to_owned())
        })?;
        let is_enabled = self.is(&format!("{chore}.enabled"))?;
        Ok(u64::try_from(seconds).ok().filter(|_| is_enabled).map(Duration::from_secs))
    }

    pub fn pattern(&self, name: &str) -> Result<Pattern, ConfigError> {
        self.read(name, Pattern::of_list)
    }
}
