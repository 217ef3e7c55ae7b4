//! Sorts the keys of a real properties file: each is used, left out for a stated reason, or refused.
//!
//! Only the values of used keys leave this module, and those are numbers and fixed words. So a secret reaches neither
//! a report, nor an error, nor a scenario file, whatever key it stands under.

mod client;
mod cluster;
mod dialect;
mod librdkafka;
mod wrapped;

use std::fmt;

use indexmap::IndexMap;
use klamm_settings::{Effect, Properties, Scope, SettingsError};
use serde::Serialize;

use crate::Table;
pub(super) use cluster::{PARTITIONS, REPLICAS};
pub use dialect::Dialect;
pub(super) use librdkafka::OFFSET_STORE;

const SECURITY: &str = "security";
const NAMES: &str = "names, addresses and folders";
const UNUSED: &str = "no effect on what survives";
const UNKNOWN: &str = "not Kafka's";
/// No value that is used is longer; a list of group protocols comes closest.
const LONGEST_VALUE: usize = 120;

/// One of the four files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ConfigFile {
    Server,
    Topic,
    Producer,
    Consumer,
}

/// What was made of one file.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Reading {
    pub role: ConfigFile,
    /// `None` if no file was given.
    pub file: Option<String>,
    pub dialect: Option<Dialect>,
    pub dialect_reason: Option<String>,
    /// As the file spells them.
    pub used: Table,
    /// Keys, under the reason why they do not bear on the question.
    pub left_out: IndexMap<&'static str, Vec<String>>,
    /// What was assumed or scaled.
    pub notes: Vec<String>,
    /// What the simulation is given, under Java's names and with the places where the file set it.
    #[serde(skip)]
    pub values: Properties,
    #[serde(skip)]
    given: Properties,
}

type Read<T = ()> = Result<T, SettingsError>;

impl ConfigFile {
    pub const ALL: [Self; 4] = [Self::Server, Self::Topic, Self::Producer, Self::Consumer];

    fn scope(self) -> Scope {
        match self {
            Self::Server => Scope::Node,
            Self::Topic => Scope::Topic,
            Self::Producer => Scope::Producer,
            Self::Consumer => Scope::Consumer,
        }
    }
}

impl fmt::Display for ConfigFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["server", "topic", "producer", "consumer"][*self as usize])
    }
}

impl Reading {
    /// A client's file is read in `dialect`, or else in the one that its keys point to.
    pub fn of(role: ConfigFile, given: Option<&Properties>, dialect: Option<Dialect>) -> Read<Self> {
        let file = given.map(|given| given.origin("").source.replace(char::is_control, "?"));
        let nothing = Properties::new(&file.clone().unwrap_or_else(|| format!("the {role}'s defaults")));
        let mut reading = Self {
            role,
            file,
            dialect: None,
            dialect_reason: None,
            used: Table::new(),
            left_out: IndexMap::new(),
            notes: Vec::new(),
            given: given.unwrap_or(&nothing).clone(),
            values: nothing,
        };
        let mut keys: Vec<String> = reading.given.iter().map(|(key, _)| key.to_owned()).collect();
        keys.sort_by_key(|key| reading.given.origin(key).line);
        match role {
            ConfigFile::Server => keys.iter().try_for_each(|key| reading.server_key(key))?,
            ConfigFile::Topic => keys.iter().try_for_each(|key| reading.topic_key(key))?,
            ConfigFile::Producer | ConfigFile::Consumer => reading.client(&keys, dialect)?,
        }
        Ok(reading)
    }

    pub fn has(&self, key: &str) -> bool {
        self.given.get(key).is_some_and(|value| !value.trim().is_empty())
    }

    pub fn used(&self, key: &str) -> Option<&str> {
        self.used.get(key).map(String::as_str)
    }

    /// For a key that the table of settings has, or else that nobody does.
    fn by_the_table(&mut self, key: &str) -> Read {
        match self.role.scope().find(key) {
            _ if is_about_security(key) => self.leave_out(key, SECURITY),
            Some(setting) if setting.effect == Effect::Applied => self.take(key, key, &self.value(key)?),
            Some(_) => self.leave_out(key, UNUSED),
            None => self.unknown(key, self.role.scope().suggest(key)),
        }
    }

    /// Uses the file's `key` as the setting `name`.
    fn take(&mut self, key: &str, name: &str, value: &str) -> Read {
        let setting = self.role.scope().find(name).expect("only known settings are taken");
        let value = setting.check(value).map_err(|reason| self.error(key, format!("invalid value: {reason}")))?;
        self.values.set(&self.given.origin(key).to_string(), name, value);
        self.note_use(key)
    }

    fn note_use(&mut self, key: &str) -> Read {
        self.used.insert(key.to_owned(), self.value(key)?);
        Ok(())
    }

    /// Refuses, without quoting it, a value that may have swallowed the next line and a secret with it.
    fn value(&self, key: &str) -> Read<String> {
        let value = self.given.get(key).unwrap_or_default().trim();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-+, ".contains(c);
        Err(self.error(
            key,
            match value {
                "" => "has no value; give it one, or remove the line",
                _ if value.contains("${") || value.contains("{{") => "holds a placeholder; put its value in its place",
                _ if value.contains('#') => "holds a #, which starts a comment only at the start of a line",
                _ if value.contains(['"', '\'']) => "is in quotes, which a properties file takes as part of the value",
                _ if value.len() > LONGEST_VALUE || !value.chars().all(is_plain) => {
                    "is neither a number nor a word; if its line ends in a backslash, that joins the next line to it"
                }
                _ => return Ok(value.to_owned()),
            },
        ))
    }

    fn leave_out(&mut self, key: &str, reason: &'static str) -> Read {
        // The stray line of a key or a password is read as a key too.
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-".contains(c);
        let is_name = self.role.scope().find(key).is_some()
            || key.len() <= 80
                && key.chars().all(is_plain)
                && (reason != UNKNOWN || key.contains('.') && self.has(key));
        let line = self.given.origin(key).line.unwrap_or_default();
        self.left_out.entry(reason).or_default().push(if is_name { key.to_owned() } else { format!("line {line}") });
        Ok(())
    }

    /// Plug-ins read keys of their own, so only another spelling of a setting that counts is an error.
    fn unknown(&mut self, key: &str, nearest: Option<&str>) -> Read {
        if let Some(name) = self.role.wrapped_setting(key) {
            return Err(self.error(key, format!("is not Kafka's own name; write {name}, or remove the line")));
        }
        let Some(nearest) = nearest else { return self.leave_out(key, UNKNOWN) };
        if self.role.scope().find(nearest).is_none_or(|setting| setting.effect == Effect::Applied) {
            return Err(self.error(key, format!("unknown; did you mean {nearest}?")));
        }
        self.notes.push(self.error(key, format!("unknown; did you mean {nearest}?")).to_string());
        self.leave_out(key, UNKNOWN)
    }

    fn error(&self, key: &str, reason: impl Into<String>) -> SettingsError {
        SettingsError { origin: self.given.origin(key), key: Some(key.to_owned()), reason: reason.into() }
    }
}

fn is_about_security(key: &str) -> bool {
    let words = ["ssl", "sasl", "security", "auth", "authorizer", "delegation", "password", "secret", "super", "acl"];
    key.contains('.') && key.split('.').any(|word| words.contains(&word))
}
