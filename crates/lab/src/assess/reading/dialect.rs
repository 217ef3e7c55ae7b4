//! Whose names and defaults a client's file has.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use super::{Read, Reading, is_about_security, librdkafka};

/// The same file means different things to the two families of clients, since their defaults differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Java,
    /// Also Confluent's clients for Python, Go and .NET, and kcat.
    Librdkafka,
}

impl FromStr for Dialect {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = [Self::Java, Self::Librdkafka].into_iter().find(|it| it.to_string().eq_ignore_ascii_case(name));
        known.ok_or_else(|| "expected java or librdkafka".to_owned())
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Java { "Java" } else { "librdkafka" })
    }
}

impl Reading {
    /// The dialect that more of the keys point to, and the reason.
    pub(super) fn detect_dialect(&self, keys: &[String]) -> Read<(Dialect, String)> {
        let signs = |dialect| keys.iter().filter(|key| self.points_to(key) == Some(dialect)).collect::<Vec<_>>();
        let (java, other) = (signs(Dialect::Java), signs(Dialect::Librdkafka));
        match (&java[..], &other[..]) {
            ([], []) => Ok((Dialect::Java, "no key tells, and --dialect librdkafka would change that".to_owned())),
            ([key, ..], _) if java.len() > other.len() => Ok((Dialect::Java, format!("it has {key}"))),
            (_, [key, ..]) if other.len() > java.len() => Ok((Dialect::Librdkafka, format!("it has {key}"))),
            _ => {
                Err(self.error(other[0], format!("is librdkafka's, and {} is Java's; choose with --dialect", java[0])))
            }
        }
    }

    fn points_to(&self, key: &str) -> Option<Dialect> {
        let is_java = self.role.scope().find(key).is_some() && key != "partitioner";
        let value = self.given.get(key).unwrap_or_default().trim();
        match (is_java, librdkafka::knows(self.role, key)) {
            (true, true) if key == "auto.offset.reset" && librdkafka::OWN_RESETS.contains(&value) => {
                Some(Dialect::Librdkafka)
            }
            (true, true) if value.starts_with("org.apache.") => Some(Dialect::Java),
            // The two share many more of these than are listed.
            (true, false) if is_about_security(key) => {
                (key == "sasl.jaas.config" || key.starts_with("ssl.truststore.")).then_some(Dialect::Java)
            }
            (true, false) => Some(Dialect::Java),
            (false, true) => Some(Dialect::Librdkafka),
            _ => None,
        }
    }
}
