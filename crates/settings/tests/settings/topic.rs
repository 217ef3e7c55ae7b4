//! A topic's settings over its node's.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_settings::{Compression, Scope, Source, TopicSettings};

use crate::node_with;

fn overrides(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

#[test]
fn the_topic_wins_then_the_finest_unit_of_the_node() {
    let retention = |node, topic| TopicSettings::resolve(&node_with(node), &overrides(topic)).retention;
    assert_eq!(retention("", &[]), Some(Duration::from_hours(168)));
    assert_eq!(retention("log.retention.hours=2", &[]), Some(Duration::from_hours(2)));
    assert_eq!(retention("log.retention.minutes=3\nlog.retention.hours=2", &[]), Some(Duration::from_mins(3)));
    assert_eq!(retention("log.retention.hours=-1", &[]), None);
    assert_eq!(retention("log.retention.ms=5", &[("retention.ms", "7")]), Some(Duration::from_millis(7)));
}

#[test]
fn flushing_is_off_until_either_form_turns_it_on() {
    let flushing = |node, topic| {
        let settings = TopicSettings::resolve(&node_with(node), &overrides(topic));
        (settings.flush_messages, settings.flush.map(|time| time.as_millis()))
    };
    assert_eq!(flushing("", &[]), (None, None));
    assert_eq!(flushing("log.flush.interval.messages=1\nlog.flush.interval.ms=20", &[]), (Some(1), Some(20)));
    assert_eq!(flushing("", &[("flush.messages", "2"), ("flush.ms", "0")]), (Some(2), Some(0)));
}

#[test]
fn bad_overrides_are_refused_in_kafkas_words() {
    let refusal = |name, value| TopicSettings::validate(&overrides(&[(name, value)])).unwrap_err().0;
    assert_eq!(refusal("retension.ms", "1"), "Unknown topic config name: retension.ms (did you mean retention.ms?)");
    assert_eq!(
        refusal("min.insync.replicas", "0"),
        "Invalid value 0 for configuration min.insync.replicas: Value must be at least 1"
    );
    assert!(refusal("remote.storage.enable", "true").starts_with("Tiered Storage"));
}

#[test]
fn a_topic_made_by_a_newer_controller_is_still_served() {
    let newer = overrides(&[("compression.type", "brotli"), ("novel", "1"), ("min.insync.replicas", "2")]);
    let settings = TopicSettings::resolve(&node_with("compression.type=lz4"), &newer);
    assert_eq!((settings.compression_type, settings.min_insync_replicas), (Some(Compression::Lz4), 2));
}

#[test]
fn whatever_is_valid_can_be_used() {
    let node = node_with("");
    for setting in Scope::Topic.settings() {
        for value in ["", "-2", "-1", "0", "1", "2147483647", "9223372036854775807", "TRUE", "compact,delete"] {
            let own = overrides(&[(setting.name, value)]);
            if TopicSettings::validate(&own).is_ok() {
                assert!(TopicSettings::resolve(&node, &own).segment_bytes > 0);
                let described = TopicSettings::describe(&node, &own);
                assert!(described.iter().any(|each| each.name == setting.name && each.source == Source::Topic));
            }
        }
    }
}

#[test]
fn a_description_tells_where_each_value_comes_from() {
    let described =
        TopicSettings::describe(&node_with("log.retention.hours=1\nlog.roll.ms=9"), &overrides(&[("flush.ms", "5")]));
    let find = |name| described.iter().find(|each| each.name == name).map(|each| (each.value.as_deref(), each.source));
    assert_eq!(find("flush.ms"), Some((Some("5"), Source::Topic)));
    assert_eq!(find("retention.ms"), Some((Some("3600000"), Source::Default)));
    assert_eq!(find("segment.ms"), Some((Some("9"), Source::StaticBroker)));
    assert_eq!(find("cleanup.policy"), Some((Some("delete"), Source::Default)));
    assert_eq!(find("internal.segment.bytes"), None);
}
