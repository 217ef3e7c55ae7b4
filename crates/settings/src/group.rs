//! A group's overrides of the coordinator's settings (KIP-848).

use std::collections::BTreeMap;

use crate::describe::describe_overrides;
use crate::topic::{check_value, cut};
use crate::{Described, InvalidConfig, NodeSettings, Scope, Setting, Source};

const RESET: &str = "share.auto.offset.reset";

impl NodeSettings {
    /// Whether a group may be given these overrides, within the bounds that this node's settings draw.
    pub fn validate_group(&self, overrides: &BTreeMap<String, String>) -> Result<(), InvalidConfig> {
        for (name, value) in overrides {
            let unknown = || InvalidConfig(format!("Unknown group config name: {}", cut(name)));
            let value = check_value(Scope::Group.find(name).ok_or_else(unknown)?, value)?;
            match value.parse() {
                Ok(number) if name != RESET => self.check_bounds(name, number)?,
                _ if name == RESET && !is_reset_strategy(&value) => {
                    let allowed = "either 'earliest', 'latest' or of the format 'by_duration:<PnDTnHnMn.nS.>'";
                    let value = cut(&value);
                    return Err(InvalidConfig(format!(
                        "Invalid value {value} for configuration {name}: The value must be {allowed}."
                    )));
                }
                _ => {}
            }
        }
        let number = |name: &str| {
            let setting: &'static Setting = Scope::Group.find(name)?;
            let own = overrides.get(name).map(|value| value.trim().into());
            own.or_else(|| self.layers.inherited(setting))?.parse::<i64>().ok()
        };
        for protocol in ["consumer", "share", "streams"] {
            let (session, heartbeat) =
                (format!("{protocol}.session.timeout.ms"), format!("{protocol}.heartbeat.interval.ms"));
            if number(&session) <= number(&heartbeat) {
                return Err(InvalidConfig(format!("{session} must be greater than {heartbeat}")));
            }
        }
        Ok(())
    }

    /// Sorted by name.
    pub fn describe_group(&self, overrides: &BTreeMap<String, String>) -> Vec<Described> {
        describe_overrides(Scope::Group, Source::Group, self, overrides)
    }

    /// The bounds of `consumer.x` are the node's `group.consumer.min.x` and `group.consumer.max.x`, if it has those.
    fn check_bounds(&self, name: &str, number: i64) -> Result<(), InvalidConfig> {
        let Some((protocol, rest)) = name.split_once('.') else { return Ok(()) };
        let rest = rest.trim_start_matches("num.");
        let (least, most) = (format!("group.{protocol}.min.{rest}"), format!("group.{protocol}.max.{rest}"));
        let bound = |name: &str| self.layers.value(name)?.parse::<i64>().ok();
        if bound(&least).is_some_and(|least| number < least) {
            Err(InvalidConfig(format!("{name} must be greater than or equal to {least}")))
        } else if bound(&most).is_some_and(|most| number > most) {
            Err(InvalidConfig(format!("{name} must be less than or equal to {most}")))
        } else {
            Ok(())
        }
    }
}

fn is_reset_strategy(value: &str) -> bool {
    matches!(value, "earliest" | "latest") || value.starts_with("by_duration:P")
}
