//! A topic's settings: its overrides are checked when they are set, and laid over each node's defaults when used.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::layers::Layers;
use crate::{InvalidConfig, NodeSettings, Scope, Setting, TopicSettings};

impl TopicSettings {
    /// Overrides that [`validate`](Self::validate) would refuse are passed over: a topic that a newer controller
    /// made must still be served.
    pub fn resolve(node: &NodeSettings, overrides: &BTreeMap<String, String>) -> Self {
        if overrides.is_empty() { node.topic_defaults.clone() } else { Self::over(&node.layers, overrides) }
    }

    /// Whether a topic may be given these overrides.
    pub fn validate(overrides: &BTreeMap<String, String>) -> Result<(), InvalidConfig> {
        for (name, value) in overrides {
            let Some(setting) = Scope::Topic.find(name) else {
                let hint = Scope::Topic.suggest(name).map(|name| format!(" (did you mean {name}?)"));
                return Err(InvalidConfig(format!(
                    "Unknown topic config name: {}{}",
                    cut(name),
                    hint.unwrap_or_default()
                )));
            };
            check_value(setting, value)?;
        }
        let number = |name| overrides.get(name).and_then(|value| value.trim().parse::<i64>().ok());
        if let (Some(least), Some(most)) = (number("min.compaction.lag.ms"), number("max.compaction.lag.ms"))
            && least > most
        {
            return Err(InvalidConfig(format!(
                "conflict topic config setting min.compaction.lag.ms ({least}) > max.compaction.lag.ms ({most})"
            )));
        }
        if overrides.get("remote.storage.enable").is_some_and(|value| value.trim().eq_ignore_ascii_case("true")) {
            let reason = "Tiered Storage functionality is disabled in the broker. \
                          Topic cannot be configured with remote log storage.";
            return Err(InvalidConfig(reason.to_owned()));
        }
        Ok(())
    }

    pub(crate) fn over(node: &Layers, overrides: &BTreeMap<String, String>) -> Self {
        let value = |setting| own_value(setting, overrides).map(Cow::Owned).or_else(|| node.inherited(setting));
        let mut settings = Self::read(value).expect("a topic's fields hold every value that their rows allow");
        settings.segment_bytes = settings.internal_segment_bytes.unwrap_or(settings.segment_bytes);
        settings
    }
}

/// Kafka's defaults.
impl Default for TopicSettings {
    fn default() -> Self {
        Self::over(&Layers::new(BTreeMap::new()), &BTreeMap::new())
    }
}

pub(crate) fn own_value(setting: &Setting, overrides: &BTreeMap<String, String>) -> Option<String> {
    setting.check(overrides.get(setting.name)?).ok()
}

/// The value in its usual spelling.
pub(crate) fn check_value(setting: &Setting, value: &str) -> Result<String, InvalidConfig> {
    let invalid = |reason| format!("Invalid value {} for configuration {}: {reason}", cut(value), setting.name);
    setting.check(value).map_err(invalid).map_err(InvalidConfig)
}

/// Keeps a message within what the protocol's strings can carry.
pub(crate) fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(1_000)]
}
