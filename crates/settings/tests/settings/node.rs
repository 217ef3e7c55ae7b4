//! What a `server.properties` gives, and what is said about it.

use std::path::Path;
use std::time::Duration;

use klamm_settings::{Effect, Kind, NodeSettings, Roles, Scope, Source};
use klamm_wire::NodeId;
use proptest::prelude::*;

use crate::{PLAIN_NODE, node_with, read_node};

fn warnings(lines: &str) -> Vec<String> {
    read_node(&format!("{PLAIN_NODE}{lines}")).unwrap().1.iter().map(ToString::to_string).collect()
}

/// `lines` are refused by a message that starts with the file and then `expected`.
#[track_caller]
fn check_refused(lines: &str, expected: &str) {
    let error = read_node(&format!("{PLAIN_NODE}{lines}")).unwrap_err().to_string();
    assert!(error.starts_with(&format!("server.properties:{expected}")), "{error}");
}

#[test]
fn kafkas_stock_file_is_a_cluster_of_one() {
    let (node, warnings) = read_node(include_str!("stock.properties")).unwrap();
    assert_eq!(node.process_roles, Roles { broker: true, controller: true });
    assert_eq!(node.log_dir, Path::new("/tmp/kraft-combined-logs"));
    assert_eq!(node.voters.iter().map(|voter| voter.id).collect::<Vec<_>>(), [Some(NodeId(1))]);
    let listener = node.inter_broker_listener().unwrap();
    assert_eq!([listener.bind.to_string(), listener.advertised.to_string()], ["127.0.0.1:9092", "localhost:9092"]);
    assert!(warnings.iter().all(|warning| !warning.reason.contains("unknown")), "{warnings:?}");
}

#[test]
fn the_built_in_node_draws_no_warning() {
    assert_eq!(NodeSettings::from_properties(&NodeSettings::standalone_properties()).unwrap().1, []);
}

#[test]
fn values_take_their_unit_from_their_name() {
    let node = node_with("leader.imbalance.check.interval.seconds=5\nlog.roll.hours= 2 \nbroker.rack=");
    assert_eq!(node.leader_imbalance_check_interval, Duration::from_secs(5));
    assert_eq!(node.topic_defaults.segment, Duration::from_hours(2));
    assert_eq!(node.broker_session_timeout, Duration::from_secs(9));
    assert_eq!(node.broker_rack, None);
}

#[test]
fn a_bad_value_is_named_with_its_file_line_and_key() {
    check_refused("\n# six\nnum.partitions=six", "9: num.partitions: invalid value \"six\": Not a number of type INT");
    check_refused("num.partitions=0", "7: num.partitions: invalid value \"0\": Value must be at least 1");
    check_refused("num.partitions=3 # three", "7: num.partitions: invalid value \"3 # three\"");
    check_refused("default.replication.factor=40000", "7: default.replication.factor: invalid value \"40000\"");
    check_refused("delete.topic.enable=yes", "7: delete.topic.enable: invalid value \"yes\": Expected value");
    check_refused("process.roles=observer", "7: process.roles: invalid value \"observer\": String must be one of");
    check_refused("num.io.threads=many", "7: num.io.threads: invalid value \"many\"");
    check_refused(r"log.dirs=C:\temp", "7: log.dirs: invalid value \"C:\\temp\": it holds a control character");
}

#[test]
fn settings_that_contradict_each_other_are_refused() {
    check_refused("broker.id=2", "7: broker.id: differs from node.id (1)");
    check_refused("node.id=2", "5: controller.quorum.voters: must list this controller");
    check_refused("process.roles=broker", "3: listeners: by controller.listener.names, CONTROLLER is a controller's");
    check_refused("controller.quorum.voters=a:1", "7: controller.quorum.voters: \"a:1\" is not of the form id@host");
    check_refused("controller.quorum.voters=1@a:1,1@b:1", "7: controller.quorum.voters: \"1@b:1\" repeats");
    check_refused("listeners=PLAINTEXT://a:1,CONTROLLER://a:1", "7: listeners: two listeners have port 1");
    check_refused("listeners=PLAINTEXT://0.0.0.0:1,CONTROLLER://:2", "7: listeners: clients cannot connect to 0.0.0.0");
    check_refused("advertised.listeners=OTHER://a:1", "7: advertised.listeners: OTHER is not one of the listeners");
    check_refused("replica.lag.time.max.ms=100", "7: replica.lag.time.max.ms: replica.fetch.wait.max.ms (500) must");
    check_refused("log.dirs=/a,/b", "7: log.dirs: names 2 folders");
}

#[test]
fn what_would_be_unsafe_to_ignore_is_refused() {
    check_refused("authorizer.class.name=a.Authorizer", "7: authorizer.class.name: cannot be honoured");
    check_refused("authoriser.class.name=a.Authorizer", "7: authoriser.class.name: unknown; did you mean authorizer");
    check_refused("create.topic.policy.class.name=a.Policy", "7: create.topic.policy.class.name: cannot be honoured");
    check_refused("config.providers=file", "7: config.providers: cannot be honoured");
    check_refused("security.inter.broker.protocol=SSL", "3: listeners: inter.broker.listener.name is \"SSL\"");
    check_refused(
        "listeners=PLAINTEXT://a:1,SASL_SSL://a:2,CONTROLLER://a:3",
        "7: listeners: listener.security.protocol.map has no entry",
    );
    check_refused("ssl.engine.factory.class=a.B", "7: ssl.engine.factory.class: cannot be honoured");
    assert_eq!(warnings("authorizer.class.name="), [""; 0]);
}

#[test]
fn each_setting_that_is_not_acted_on_gets_one_warning() {
    assert_eq!(
        warnings("num.io.threads=8\nnum.io.threads=16"),
        ["server.properties:8: num.io.threads: ignored: Klamm sizes its own threads, queues and sockets"]
    );
    for setting in Scope::Node.settings().filter(|setting| matches!(setting.effect, Effect::Ignored(_))) {
        let said = warnings(&format!("{}={}", setting.name, setting.default.unwrap_or("1")));
        let start = format!("server.properties:7: {}: ignored: ", setting.name);
        assert!(matches!(&said[..], [only] if only.starts_with(&start)), "{said:?}");
    }
}

#[test]
fn a_folder_name_that_swallows_quotes_or_a_comment_gets_a_warning() {
    for line in ["log.dirs=\"/data\"", "log.dirs='/data'", "log.dirs=/data # the fast disk"] {
        assert!(matches!(&warnings(line)[..], [only] if only.ends_with("are part of a value")), "{line}");
    }
}

#[test]
fn a_misspelt_key_gets_a_suggestion() {
    for (written, meant) in [
        ("min.insync.replica", "min.insync.replicas"),
        ("num.partitoins", "num.partitions"),
        ("NUM_PARTITIONS", "num.partitions"),
        ("retention.ms", "log.retention.ms"),
    ] {
        let expected = format!("server.properties:7: {written}: unknown, and ignored; did you mean {meant}?");
        assert_eq!(warnings(&format!("{written}=2")), [expected]);
    }
    assert_eq!(warnings("my.plugin.colour=red"), ["server.properties:7: my.plugin.colour: unknown, and ignored"]);
}

#[test]
fn a_missing_key_is_named_or_else_its_misspelling() {
    let refusal = |from, to| read_node(&PLAIN_NODE.replace(from, to)).unwrap_err().to_string();
    assert_eq!(refusal("node.id=1", ""), "server.properties: node.id: must be set");
    assert_eq!(
        refusal("node.id", "nodeid"),
        "server.properties:1: nodeid: unknown; did you mean node.id? It must be set"
    );
    assert!(
        refusal("log.dirs", "logs.dirs").starts_with("server.properties:6: logs.dirs: unknown; did you mean log.dirs?")
    );
    assert_eq!(read_node(&PLAIN_NODE.replace("node.id", "broker.id")).unwrap().0.node_id, NodeId(1));
}

#[test]
fn passwords_are_never_shown() {
    let (node, warnings) = read_node(&format!("{PLAIN_NODE}ssl.key.password=hunter2")).unwrap();
    let described = node.describe();
    assert!(!format!("{node:?} {warnings:?} {described:?}").contains("hunter2"));
    let password = described.iter().find(|each| each.name == "ssl.key.password").unwrap();
    assert_eq!((password.kind, password.source), (Kind::Password, Source::StaticBroker));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2_000))]

    #[test]
    fn any_value_is_taken_or_refused_with_a_line(
        name in prop::sample::select(Scope::Node.settings().map(|setting| setting.name).collect::<Vec<_>>()),
        value in "|-?[0129]|-?2147483647|-?9223372036854775807|true|1e400|NaN|[,:@/A1]{1,6}",
    ) {
        match read_node(&format!("{PLAIN_NODE}{name}={value}")) {
            Ok((node, _)) => prop_assert!(node.describe().iter().any(|described| described.name == name)),
            Err(error) => prop_assert!(error.key.is_some() && error.origin.line.is_some(), "{error}"),
        }
    }
}
