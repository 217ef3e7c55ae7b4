//! Settings from environment variables, as Apache Kafka's container image takes them.

use crate::Properties;

const PREFIX: &str = "KAFKA_";
/// These steer Java or Kafka's scripts. A name that ends in `_` stands for all that start with it.
const NO_SETTINGS: [&str; 8] = ["CLUSTER_ID", "DEBUG", "HOME", "JMX_", "LOG4J_", "OPTS", "TOOLS_LOG4J_", "VERSION"];

impl Properties {
    /// `KAFKA_LOG_RETENTION_MS` is `log.retention.ms`. Two underscores stand for one, and three for a hyphen.
    pub fn from_environment(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut properties = Self::new("the environment");
        for (variable, value) in variables {
            if let Some(name) = variable.strip_prefix(PREFIX).filter(|name| is_setting(name)) {
                let key = name.to_lowercase().replace('_', ".").replace("...", "-").replace("..", "_");
                properties.set(&variable, key, value);
            }
        }
        properties
    }
}

fn is_setting(name: &str) -> bool {
    let is_listed = |other: &&str| name == *other || other.ends_with('_') && name.starts_with(other);
    !NO_SETTINGS.iter().any(is_listed) && !name.ends_with("_OPTS")
}
