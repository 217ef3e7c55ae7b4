//! Settings as a framework spells them, such as `spring.kafka.producer.acks`. Left out, they would pass unchecked.

use klamm_settings::Properties;

use super::{ConfigFile, Reading, librdkafka};

const LONGEST_KEY: usize = 200;
/// The first words of keys that are passed on to Kafka.
const WRAPPERS: [&str; 7] = ["spring", "quarkus", "mp", "camel", "micronaut", "producer", "consumer"];
/// What comes after one of these is for a client or a topic of its own.
const PLUG_INS: [&str; 8] = ["registry", "interceptor", "reporter", "metrics", "confluent", "rlmm", "rsm", "admin"];
/// Anything may have timeouts and retries. These are Kafka's under any prefix.
const UNMISTAKABLE: [&str; 10] = [
    "acks",
    "auto.offset.reset",
    "enable.auto.commit",
    "enable.auto.offset.store",
    "enable.idempotence",
    "max.in.flight.requests.per.connection",
    "min.insync.replicas",
    "request.required.acks",
    "transactional.id",
    "unclean.leader.election.enable",
];

impl ConfigFile {
    /// The setting that counts which an unknown key stands for, if any.
    pub(super) fn wrapped_setting(self, key: &str) -> Option<String> {
        if key.len() > LONGEST_KEY || !key.chars().all(|c| c.is_ascii_graphic()) {
            return None;
        }
        let key = key.to_ascii_lowercase();
        let words: Vec<&str> = key.split(['.', '-', '_', '[', ']']).filter(|word| !word.is_empty()).collect();
        let (prefix, name) = (0..words.len()).find_map(|start| {
            let ending = words[start..].join(".");
            // Spring has a name of its own for the id, and drops the unit of a time.
            let names = [ending.replace("transaction.id.prefix", "transactional.id"), format!("{ending}.ms")];
            Some((&words[..start], names.into_iter().find(|name| self.counts(name))?))
        })?;
        let is_for_other = |word: &&str| match self {
            Self::Producer => *word == "consumer",
            Self::Consumer => *word == "producer",
            Self::Server | Self::Topic => ["producer", "consumer"].contains(word),
        };
        let is_foreign = prefix.iter().any(|word| PLUG_INS.contains(word) || is_for_other(word));
        let is_passed_on = prefix.first().is_none_or(|word| WRAPPERS.contains(word)) || prefix.contains(&"kafka");
        (!is_foreign && (is_passed_on || UNMISTAKABLE.contains(&name.as_str()))).then_some(name)
    }

    /// Whether a file that had this key would use it.
    fn counts(self, name: &str) -> bool {
        let is_known = match self {
            Self::Producer | Self::Consumer => librdkafka::java_name(self, name).is_some(),
            Self::Topic => ["partitions", "replication.factor"].contains(&name),
            Self::Server => false,
        };
        (is_known || self.scope().find(name).is_some()) && {
            let mut alone = Properties::new(name);
            alone.set(name, name, 1);
            !Reading::of(self, Some(&alone), None).is_ok_and(|reading| reading.used.is_empty())
        }
    }
}
