use std::time::Duration;

use super::config;
use crate::{Config, Flow, is_own_topic};

fn flow(lines: &str) -> Flow {
    let config = config(lines).unwrap();
    assert_eq!(config.warnings(), [] as [&str; 0]);
    config.flows()[0].clone()
}

#[test]
fn the_defaults_are_mirror_makers() {
    let flow = flow("");
    let seconds = |seconds| Some(Duration::from_secs(seconds));
    assert_eq!([flow.find_topics_every, flow.find_groups_every, flow.sync_configs_every], [seconds(600); 3]);
    assert_eq!(
        [flow.checkpoint_every, Some(flow.save_every), flow.sync_groups_every],
        [seconds(60), seconds(60), None]
    );
    assert_eq!((flow.replication_factor, flow.offset_lag_max, flow.reads_committed()), (2, 100, false));
    assert_eq!(
        [&flow.positions.name, &flow.checkpoints.name, &flow.offset_syncs.as_ref().unwrap().name],
        ["mm2-offsets.a.internal", "a.checkpoints.internal", "mm2-offset-syncs.b.internal"]
    );
    assert_eq!(["billing", "connect-x", "console-consumer-1"].map(|it| flow.checkpoints(it)), [true, false, false]);
    let is_excluded = |name| flow.excluded_configs.matches(name);
    assert_eq!(["min.insync.replicas", "message.timestamp.type", "retention.ms"].map(is_excluded), [true, true, false]);
}

#[test]
fn copies_are_named_as_mirror_maker_names_them() {
    let check = |lines, expected: &[(&str, Option<&str>)]| {
        let flow = flow(lines);
        for &(topic, copy) in expected {
            assert_eq!(flow.copies(topic).then(|| flow.remote_name(topic)).as_deref(), copy, "{topic} with {lines}");
        }
    };
    check("", &[("t", Some("a.t")), ("a.t", Some("a.a.t")), ("b.t", None), ("c.b.t", None), ("bb.t", Some("a.bb.t"))]);
    check("", &[("x.internal", Some("a.x.internal")), ("c.checkpoints.internal", None), ("t.replica", None)]);
    check("topics.exclude =", &[("__x", None), (".x", None), ("mm2-offsets.c.internal", None)]);
    check("topics = t, u.*", &[("tt", None), ("uu", Some("a.uu")), ("c.heartbeats", Some("a.c.heartbeats"))]);
    check("topics = t\nheartbeats.replication.enabled = false", &[("heartbeats", None)]);
    check(
        "replication.policy.separator = _",
        &[("b.t", Some("a_b.t")), ("b_t", None), ("c_checkpoints_internal", None)],
    );
    check(
        "replication.policy.class = org.apache.kafka.connect.mirror.IdentityReplicationPolicy",
        &[("b.t", Some("b.t")), ("heartbeats", Some("a.heartbeats")), ("b.heartbeats", None)],
    );
    let flow = flow("replication.policy.separator = _\noffset-syncs.topic.location = target");
    assert_eq!(flow.offset_syncs.unwrap().name, "mm2-offset-syncs_a_internal");

    let own = ["heartbeats", "a.b.heartbeats", "a_checkpoints_internal", "mm2-offsets.a.internal"];
    assert_eq!(own.map(is_own_topic), [true; 4]);
    assert_eq!(["myheartbeats", "x.internal", "a.checkpoints", "mm2-x"].map(is_own_topic), [false; 4]);
}

#[test]
fn the_more_particular_key_wins() {
    let weakest_first =
        ["", "consumer.", "a.", "a->b.source.cluster.", "a->b.consumer.", "a.consumer.", "a->b.source.consumer."];
    for count in 1..=weakest_first.len() {
        let lines =
            (1..=count).rev().map(|rank| format!("{}fetch.min.bytes = {}\n", weakest_first[rank - 1], rank + 1));
        assert_eq!(flow(&String::from_iter(lines)).from.consumer.fetch_min_bytes, count + 1);
    }
    let given = flow(
        "topics = g\na->b.topics = f\noffset.flush.interval.ms = 1\nb.offset.flush.interval.ms = 2\n\
         b.producer.batch.size = 1\na->b.producer.override.batch.size = 2\nb.consumer.isolation.level = read_committed",
    );
    assert_eq!((given.copies("f"), given.copies("g"), given.reads_committed()), (true, false, false));
    assert_eq!((given.save_every, given.to.producer.batch_size), (Duration::from_millis(2), 2));
}

#[test]
fn heartbeats_go_both_ways_unless_turned_off() {
    let pulses = |lines| Vec::from_iter(config(lines).unwrap().pulses_to(&[]).map(|it| it.name.to_string()));
    assert_eq!(pulses(""), ["a->b", "b->a"]);
    assert_eq!(pulses("emit.heartbeats.enabled = false\nb->a.emit.heartbeats.enabled = TRUE"), ["b->a"]);
    assert_eq!(pulses("b->a.emit.heartbeats.interval.seconds = -1"), ["a->b"]);
}

#[test]
fn a_key_that_does_nothing_gets_one_warning() {
    for (line, reason) in [
        ("tasks.max = 4", "ignored: the mirror is one process"),
        ("b.status.storage.replication.factor = 1", "ignored: the mirror keeps no Connect"),
        ("sync.topic.acls.enabled = true", "copies no ACLs"),
        ("producer.acks = 1", "always writes idempotently with acks=all"),
        ("metadata.recovery.strategy = none", "ignored"),
        ("a.topics = t", "as in a->b.topics"),
        ("enabled = true", "as in a->b.enabled"),
        ("a->c.enabled = true", "two of the clusters a, b"),
        ("retired->b.topics = t", "two of the clusters a, b"),
        ("a->b.grups = g", "did you mean groups?"),
        ("refresh_topics_interval_seconds = 1", "did you mean refresh.topics.interval.seconds?"),
        ("a.consumer.fetch.max.byte = 1", "did you mean fetch.max.bytes?"),
        ("A.client.id = x", "did you mean the cluster a?"),
    ] {
        let (config, key) = (config(line).unwrap(), line.split(' ').next().unwrap());
        let [warning] = config.warnings() else { panic!("{line}: {:?}", config.warnings()) };
        assert!(warning.starts_with(&format!("f:5: {key}: ")) && warning.contains(reason), "{warning}");
    }
}

#[test]
fn what_is_wrong_or_unsafe_to_ignore_is_refused() {
    for (line, reason) in [
        ("b.exactly.once.source.support = enabled", "at least once"),
        ("exactly.once.source.suport = enabled", "did you mean exactly.once.source.support?"),
        ("a->b.transforms = mask", "untransformed"),
        ("value.converter = org.apache.kafka.connect.json.JsonConverter", "unconverted"),
        ("topics.blacklist = secrets", "topics.exclude"),
        ("a->bb.topics = t", "not safe to ignore"),
        ("a->b.topic = t", "did you mean topics?"),
        ("aa.consumer.isolation.level = read_committed", "did you mean the cluster a?"),
        ("topics.exlude = private", "did you mean topics.exclude?"),
        ("a.consumer.isolation.levl = read_committed", "did you mean isolation.level?"),
        ("a.consumer.isolation.level = committed", "read_committed"),
        ("b.security.protocol = TLS", "SASL_SSL"),
        ("a->b.security.protocol = SSL", "belongs to a cluster"),
        ("b.producer.transactional.id = x", "no transactions"),
        ("a.consumer.auto.offset.reset = none", "earliest or latest"),
        ("replication.policy.class = com.example.Mine", "only Kafka's"),
        ("replication.policy.separator = /", "part of topics' names"),
        ("topics = *", "write .* for any name"),
        ("topics = (?!x).*", ".exclude"),
        ("topics = a)|(b", "regular expressions"),
        ("a->b.enabled = yes", "true or false"),
        ("replication.factor = 0", "from 1"),
        ("emit.checkpoints.interval.seconds = 0.5", "whole seconds"),
        ("a.bootstrap.servers = nowhere", "nowhere"),
        ("clusters = a b", "commas"),
        ("clusters = a, a", "twice"),
    ] {
        let (error, key) = (config(line).unwrap_err(), line.split(' ').next().unwrap());
        assert_eq!(error.key.as_deref(), Some(key), "{error}");
        assert!(error.message.starts_with(&format!("f:5: {key}: ")) && error.message.contains(reason), "{error}");
    }
    let unaddressed = config("clusters = a, b, c").unwrap_err();
    assert_eq!(unaddressed.key.as_deref(), Some("c.bootstrap.servers"));
    assert!(config("").unwrap().check_targets(&["c".to_owned()]).is_err());
    assert!(config("a->b.enabled = false").unwrap().check_targets(&[]).unwrap_err().message.contains("no flow"));
}

#[test]
fn no_password_is_ever_shown() {
    let module = "org.apache.kafka.common.security.plain.PlainLoginModule required";
    let login = "b.security.protocol = SASL_PLAINTEXT\nb.sasl.mechanism = PLAIN\nb.sasl.jaas.config =";
    let sound = format!("{login} {module} username=\"me\" password=\"hunter2\";");
    assert!(
        flow(&sound).to.producer.credentials.login.is_some() && flow(&sound).from.consumer.credentials.login.is_none()
    );
    for lines in [
        sound,
        format!("{login} {module} username=\"me\" password=\"hunter2"),
        format!("{login} {module} username=\"me\"\npassword=\"hunter2\";"),
        format!("{login} {module} username=\"me\" password=\n\"hunter2\";"),
        format!("topics = (\\\nb.sasl.jaas.config = {module} password=\"hunter2\";"),
        format!("a.bootstrap.servers = \\\nb.sasl.jaas.config = {module} password=\"hunter2\";"),
        "b.sasl.jass.config = hunter2\nssl.key.password = hunter2".to_owned(),
        "\"hunter2\\u\";".to_owned(),
    ] {
        let outcome = config(&lines);
        let told = format!("{outcome:?} {:?}", outcome.as_ref().map(Config::warnings));
        assert!(!told.contains("hunter2"), "{told}");
    }
}
