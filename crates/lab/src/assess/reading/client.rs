//! The keys of a producer's file and of a consumer's, in either dialect.

use klamm_settings::Effect;

use super::{ConfigFile, Dialect, NAMES, Read, Reading, SECURITY, UNUSED, is_about_security, librdkafka};

const ADDRESSES: [&str; 5] = ["bootstrap.servers", "metadata.broker.list", "client.id", "client.rack", "group.id"];
/// That they are set counts, and what they are does not.
const IDENTITIES: [&str; 2] = ["transactional.id", "group.instance.id"];
/// Which partition a record or a member gets changes nothing that is counted.
const PLACEMENT: [&str; 3] = ["partitioner", "partition.assignment.strategy", "group.remote.assignor"];

impl Reading {
    pub(super) fn client(&mut self, keys: &[String], chosen: Option<Dialect>) -> Read {
        let (dialect, reason) = match chosen {
            Some(dialect) => (dialect, "--dialect says so".to_owned()),
            None if self.file.is_none() => (Dialect::Java, "there is no file".to_owned()),
            None => self.detect_dialect(keys)?,
        };
        (self.dialect, self.dialect_reason) = (Some(dialect), Some(reason));
        keys.iter().try_for_each(|key| self.client_key(key, dialect))?;
        if dialect == Dialect::Librdkafka {
            self.add_librdkafka_defaults();
        }
        Ok(())
    }

    fn client_key(&mut self, key: &str, dialect: Dialect) -> Read {
        let (scope, name) = (self.role.scope(), self.client_name());
        let other = if self.role == ConfigFile::Producer { ConfigFile::Consumer } else { ConfigFile::Producer };
        let is_known = |role: ConfigFile| role.scope().find(key).is_some() || librdkafka::knows(role, key);
        match (dialect, librdkafka::java_name(self.role, key)) {
            _ if is_about_security(key) => self.leave_out(key, SECURITY),
            _ if ADDRESSES.contains(&key) => self.leave_out(key, NAMES),
            _ if !is_known(self.role) && is_known(other) => self.leave_out(key, "for another kind of client"),
            _ if IDENTITIES.contains(&key) && self.has(key) => {
                self.used.insert(key.to_owned(), "(set)".to_owned());
                self.values.set(&self.given.origin(key).to_string(), key, name);
                Ok(())
            }
            _ if IDENTITIES.contains(&key) || PLACEMENT.contains(&key) => self.leave_out(key, UNUSED),
            (Dialect::Librdkafka, Some(java)) => self.take_from_librdkafka(key, java),
            (Dialect::Librdkafka, None) if librdkafka::knows(self.role, key) => self.leave_out(key, UNUSED),
            (Dialect::Librdkafka, None) => match scope.find(key) {
                Some(setting) if setting.effect == Effect::Applied => {
                    Err(self.error(key, "is Java's, and librdkafka refuses it; remove it, or pass --dialect java"))
                }
                Some(_) => self.leave_out(key, UNUSED),
                None => self.unknown(key, librdkafka::suggest(self.role, key).or_else(|| scope.suggest(key))),
            },
            (Dialect::Java, Some(_)) if scope.find(key).is_none() => {
                Err(self.error(key, "is librdkafka's, and Java ignores it; remove it, or pass --dialect librdkafka"))
            }
            (Dialect::Java, _) if scope.find(key).is_some() => self.java_key(key),
            (Dialect::Java, _) if librdkafka::knows(self.role, key) => self.leave_out(key, UNUSED),
            (Dialect::Java, _) => self.unknown(key, scope.suggest(key).or_else(|| librdkafka::suggest(self.role, key))),
        }
    }

    fn java_key(&mut self, key: &str) -> Read {
        if key != "auto.offset.reset" || !self.given.get(key).is_some_and(|value| value.starts_with("by_duration:")) {
            return self.by_the_table(key);
        }
        self.used.insert(key.to_owned(), "by_duration".to_owned());
        self.values.set(&self.given.origin(key).to_string(), key, "earliest");
        self.notes.push("by_duration is simulated as earliest, since a run lasts only minutes".to_owned());
        Ok(())
    }

    fn client_name(&self) -> &'static str {
        if self.role == ConfigFile::Producer { crate::assess::PRODUCER } else { crate::assess::CONSUMER }
    }
}
