//! Dynamic settings over a node's properties.

use std::collections::BTreeMap;

use klamm_settings::{Scope, Source, TopicSettings};
use klamm_wire::NodeId;

use crate::node_with;

fn one(key: &str, value: &str) -> BTreeMap<String, String> {
    [(key.to_owned(), value.to_owned())].into()
}

#[test]
fn removing_a_dynamic_setting_uncovers_the_one_beneath() {
    let (none, limit) = (BTreeMap::new(), |value| one("max.connections", value));
    let node = node_with("max.connections=3").with_dynamic(&limit("2"), &limit("1"));
    assert_eq!(node.max_connections, 1);
    assert_eq!(node.with_dynamic(&limit("2"), &none).max_connections, 2);
    assert_eq!(node.with_dynamic(&none, &none).max_connections, 3);
    assert_eq!(node.with_dynamic(&one("node.id", "77"), &limit("many")), node.with_dynamic(&none, &none));
}

#[test]
fn whatever_is_valid_takes_its_place() {
    let node = node_with("");
    for setting in Scope::Node.settings().filter(|setting| setting.dynamic) {
        for value in ["", "-1", "0", "1", "2147483647", "9223372036854775807", "TRUE", "compact,delete"] {
            let own = one(setting.name, value);
            if node.validate_dynamic(&own, true).is_ok() {
                let described = node.with_dynamic(&BTreeMap::new(), &own).describe();
                let found = described.iter().find(|each| each.name == setting.name).unwrap();
                assert_eq!((found.source, found.read_only), (Source::DynamicBroker, false), "{own:?}");
            }
        }
    }
}

#[test]
fn a_throttle_covers_the_replicas_that_it_lists() {
    let covered = |list| {
        let topic = TopicSettings::resolve(&node_with(""), &one("leader.replication.throttled.replicas", list));
        [(0, 1), (1, 0), (1, 2)]
            .map(|(index, id)| topic.leader_replication_throttled_replicas.covers(index, NodeId(id)))
    };
    assert_eq!(covered(""), [false; 3]);
    assert_eq!(covered(" * "), [true; 3]);
    assert_eq!(covered("0:1, 1:2,99999999999:1"), [true, false, true]);
}
