//! The settings of Streams, and how they reach its clients.

use std::time::Duration;

use klamm_settings::{IsolationLevel, OffsetReset, Properties, StoreKind, StreamsSettings};

/// What is appended starts at line 3.
fn read(lines: &str) -> Result<(StreamsSettings, Vec<String>), String> {
    let file = format!("application.id=app\nbootstrap.servers=a:1\n{lines}");
    let read = StreamsSettings::from_properties(&Properties::parse("f", file.as_bytes()).unwrap());
    read.map(|(settings, warnings)| (settings, warnings.iter().map(ToString::to_string).collect()))
        .map_err(|it| it.to_string())
}

#[test]
fn the_defaults_follow_the_guarantee() {
    let facts = |lines| {
        let (settings, warnings) = read(lines).unwrap();
        assert_eq!(warnings, [""; 0]);
        let consumer = settings.clients.main_consumer;
        assert_eq!((consumer.group_id.as_deref(), consumer.auto_offset_reset), (Some("app"), OffsetReset::Earliest));
        assert_eq!(settings.clients.restore_consumer.isolation_level, IsolationLevel::ReadCommitted);
        (settings.commit_interval, consumer.isolation_level)
    };
    assert_eq!(facts(""), (Duration::from_secs(30), IsolationLevel::ReadUncommitted));
    assert_eq!(
        facts("processing.guarantee=exactly_once_v2"),
        (Duration::from_millis(100), IsolationLevel::ReadCommitted)
    );
}

#[test]
fn the_narrower_prefix_wins() {
    let lines = "request.timeout.ms=1\nconsumer.request.timeout.ms=2\nrestore.consumer.request.timeout.ms=3\ntopic.segment.ms=4";
    let clients = read(lines).unwrap().0.clients;
    let timeouts = [&*clients.producer, &*clients.admin, &*clients.main_consumer, &*clients.restore_consumer];
    assert_eq!(timeouts.map(|client| client.request_timeout.as_millis()), [1, 1, 2, 3]);
    assert_eq!(clients.topic["segment.ms"], "4");
}

#[test]
fn a_file_for_java_is_understood_and_what_has_no_effect_is_named_once() {
    let lines = "default.dsl.store=rocksDB\ncache.max.bytes.buffering=0\npoll.ms=5\nconsumer.group.id=x\nnum.stream.thread=2\nlinger.m=1\nmax.poll.record=1";
    let (settings, warnings) = read(lines).unwrap();
    assert_eq!((settings.default_dsl_store, settings.statestore_cache_max_bytes), (StoreKind::RocksDb, 0));
    let expected = [
        "f:5: poll.ms: ignored: Klamm's Streams does not tune this",
        "f:6: consumer.group.id: ignored: Streams sets this itself",
        "f:7: num.stream.thread: unknown, and ignored; did you mean num.stream.threads?",
        "f:8: linger.m: unknown, and ignored; did you mean linger.ms?",
        "f:9: max.poll.record: unknown, and ignored; did you mean max.poll.records?",
    ];
    assert_eq!(warnings, expected);
}

#[test]
fn what_cannot_be_honoured_is_refused_by_its_line() {
    for (lines, start) in [
        ("application.id=a b", "f:3: application.id: invalid value"),
        ("security.protocol=SASL_SSL", "f: sasl.mechanism: must be PLAIN"),
        ("security.protocl=SSL", "f:3: security.protocl: unknown; did you mean security.protocol?"),
        ("group.protocol=streams", "f:3: group.protocol: cannot be honoured"),
        ("processing.exception.handler=com.example.Mine", "f:3: processing.exception.handler: invalid value"),
        ("topic.retention.ms=long", "f:3: topic.retention.ms: Not a number"),
        ("acks=1\nprocessing.guarantee=exactly_once_v2", "f:3: acks: must be all"),
        (
            "commit.interval.ms=10000\nprocessing.guarantee=exactly_once_v2",
            "f:3: commit.interval.ms: must be less than",
        ),
    ] {
        let refusal = read(lines).unwrap_err();
        assert!(refusal.starts_with(start), "{refusal}");
    }
}
