//! The values that a client has for keys which it was not given, where Kafka's table does not say.

use klamm_settings::Scope;

use super::spec::{Commit, Spec};
use super::tally::FAILURES;
use super::{ClientCondition, ClientPlan};

impl ClientCondition {
    /// What `got` takes beside Kafka's errors and `NONE`.
    pub const FAILURES: [&str; FAILURES.len()] = FAILURES;
}

impl ClientPlan {
    /// What follows from its name and its other keys. Nothing, if the plan is not valid.
    pub fn implied(&self) -> Vec<(&'static str, String)> {
        let Ok(spec) = Spec::read(self, &[]) else { return Vec::new() };
        let mut implied = vec![("client.id", self.name.clone())];
        let added = spec.instance.iter().flat_map(|instance| &instance.settings);
        implied.extend(added.filter_map(|(key, value)| Some((Scope::Streams.find(key)?.name, value.clone()))));
        if let Some(producer) = &spec.producer {
            implied.push(("enable.idempotence", producer.enable_idempotence.to_string()));
        }
        if spec.transactional_id().is_some() {
            implied.push(("transaction-size", spec.transaction_size.to_string()));
            implied.push(("transaction-version", if spec.keeps_to_version_1 { "1" } else { "2" }.to_owned()));
        }
        if let Some(consumer) = &spec.consumer {
            implied.push(("group.id", self.name.clone()));
            implied.push(("enable.auto.commit", consumer.enable_auto_commit.to_string()));
            match spec.commit {
                Commit::Inside => implied.push(("offsets", "inside".to_owned())),
                mode => {
                    implied.extend([("offsets", "outside".to_owned()), ("commit", format!("{mode:?}").to_lowercase())]);
                }
            }
        }
        implied
    }
}
