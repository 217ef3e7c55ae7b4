//! The keys of a server's file and of a topic's.

use super::{NAMES, Read, Reading, UNUSED};
use crate::topology::RESERVED;

pub(in crate::assess) const PARTITIONS: &str = "num.partitions";
pub(in crate::assess) const REPLICAS: &str = "default.replication.factor";

impl Reading {
    pub(super) fn server_key(&mut self, key: &str) -> Read {
        match key {
            // That it has a rack counts, and its name does not.
            "broker.rack" if self.has(key) => {
                self.used.insert(key.to_owned(), "(set)".to_owned());
                Ok(())
            }
            // The lab lays out nodes of its own.
            _ if RESERVED.contains(&key) || key.starts_with("zookeeper.") => self.leave_out(key, NAMES),
            "offsets.topic.num.partitions" | "transaction.state.log.num.partitions" | "replica.selector.class" => {
                self.leave_out(key, UNUSED)
            }
            _ if key.contains(".replication.throttled.") => self.leave_out(key, UNUSED),
            _ => self.by_the_table(key),
        }
    }

    pub(super) fn topic_key(&mut self, key: &str) -> Read {
        let shapes = [
            ("partitions", PARTITIONS),
            (PARTITIONS, PARTITIONS),
            ("replication.factor", REPLICAS),
            ("replication-factor", REPLICAS),
            ("replicas", REPLICAS),
        ];
        if let Some((_, name)) = shapes.iter().find(|(known, _)| *known == key) {
            let count = self.value(key)?.parse::<u32>().ok().filter(|count| *count > 0);
            let count = count.ok_or_else(|| self.error(key, "must be a number above 0"))?;
            self.refuse_second_name(key, name)?;
            self.values.set(&self.given.origin(key).to_string(), name, count);
            return self.note_use(key);
        }
        match crate::action::suggestion(key, shapes.map(|(known, _)| known)) {
            _ if ["name", "topic", "topic.name"].contains(&key) => self.leave_out(key, NAMES),
            _ if key.contains(".replication.throttled.") => self.leave_out(key, UNUSED),
            Some(nearest) if self.role.scope().find(key).is_none() => self.unknown(key, Some(nearest)),
            _ => self.by_the_table(key),
        }
    }

    /// For settings that go by several names.
    pub(super) fn refuse_second_name(&self, key: &str, name: &str) -> Read {
        match self.values.get(name) {
            Some(_) => Err(self.error(key, format!("sets what {} already does; remove one", self.values.origin(name)))),
            None => Ok(()),
        }
    }
}
