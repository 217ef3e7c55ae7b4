use klamm_metadata::ConfigOwner;
use klamm_wire::ErrorCode;
use klamm_wire::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use klamm_wire::messages::{AlterConfigsRequest, IncrementalAlterConfigsRequest, alter_configs_request};

use super::*;
use crate::protocol::resource_type::{BROKER, BROKER_LOGGER, GROUP, TOPIC};

/// An edit is `key=value`, `key+=value`, `key-=value`, `-key` to delete, or a bare key to set it to null.
fn resource(resource_type: i8, name: &str, edits: &[&str]) -> AlterConfigsResource {
    let config = |edit: &&str| {
        let (key, value) = edit.split_once('=').map_or((*edit, None), |(key, value)| (key, Some(text(value))));
        let marks = [key.starts_with('-'), key.ends_with('+'), key.ends_with('-')];
        let config_operation = marks.iter().position(|&mark| mark).map_or(0, |place| place as i8 + 1);
        AlterableConfig { name: text(key.trim_matches(['+', '-'])), config_operation, value, ..Default::default() }
    };
    let configs = edits.iter().map(config).collect();
    AlterConfigsResource { resource_type, resource_name: text(name), configs, ..Default::default() }
}

impl Story {
    fn alter(&mut self, resources: Vec<AlterConfigsResource>, validate_only: bool) -> Vec<(ErrorCode, String)> {
        let request = IncrementalAlterConfigsRequest { resources, validate_only, ..Default::default() };
        let responses =
            self.ask(|core, _| core.incremental_alter_configs(&request, &Default::default())).responses.into_iter();
        responses.map(|one| (one.error_code.into(), one.error_message.unwrap_or_default().as_str().into())).collect()
    }

    #[track_caller]
    pub(super) fn edit(&mut self, kind: i8, name: &str, edits: &[&str]) {
        assert_eq!(self.alter(vec![resource(kind, name, edits)], false), [(ErrorCode::None, String::new())]);
    }

    fn replace(&mut self, resource_type: i8, name: &str, key: &str, value: &str) -> ErrorCode {
        use alter_configs_request::{AlterConfigsResource, AlterableConfig};
        let configs = vec![AlterableConfig { name: text(key), value: Some(text(value)), ..Default::default() }];
        let resource = AlterConfigsResource { resource_type, resource_name: text(name), configs, ..Default::default() };
        let request = AlterConfigsRequest { resources: vec![resource], ..Default::default() };
        self.ask(|core, _| core.alter_configs(&request, &Default::default())).responses[0].error_code.into()
    }

    fn overrides(&self) -> String {
        let configs = self.image.topic("orders").unwrap().configs.iter();
        configs.map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn keys_are_set_deleted_appended_to_subtracted_from_and_replaced() {
    let mut story = Story::with_orders(&[]);
    story.edit(TOPIC, "orders", &["retention.ms=5", "cleanup.policy+=compact,delete", "-min.insync.replicas"]);
    assert_eq!(story.overrides(), "cleanup.policy=delete,compact retention.ms=5");
    story.edit(TOPIC, "orders", &["cleanup.policy-=delete", "-never.set"]);
    assert_eq!(story.overrides(), "cleanup.policy=compact retention.ms=5");
    assert_eq!(story.replace(TOPIC, "orders", "flush.ms", "7"), ErrorCode::None);
    assert_eq!(story.overrides(), "flush.ms=7");
}

#[test]
fn a_bad_edit_gets_kafkas_error_and_its_resource_stays_as_it_was() {
    use ErrorCode::*;
    let mut story = Story::with_orders(&[]);
    let before = story.image.clone();
    let huge = format!("plugin.key={}", "x".repeat(40_000));
    let (long_name, long_key) = ("x".repeat(40_000), format!("{}=1", "x".repeat(40_000)));
    for (kind, name, edits, code, words) in [
        (BROKER, "", &[&*long_key][..], InvalidRequest, "at most 32767 bytes"),
        (GROUP, &*long_name, &["consumer.session.timeout.ms=50000"], InvalidRequest, "at most 32767 bytes"),
        (BROKER, "", &["group.consumer.assignment.interval.ms=2147483647"], InvalidRequest, "minimum and maximum"),
        (TOPIC, "orders", &["retention.ms=5", "segment.ms=0"], InvalidConfig, "at least 1"),
        (TOPIC, "orders", &["retention.mss=5"], InvalidConfig, "Unknown topic config"),
        (TOPIC, "orders", &["retention.ms+=5"], InvalidConfig, "not LIST"),
        (TOPIC, "orders", &["retention.ms"], InvalidRequest, "Null value"),
        (TOPIC, "orders", &["flush.ms=1", "-flush.ms"], InvalidRequest, "duplicate"),
        (TOPIC, "orders", &["leader.replication.throttled.replicas=*,0:1"], InvalidConfig, "literal '*'"),
        (TOPIC, "absent", &["flush.ms=1"], UnknownTopicOrPartition, "does not exist"),
        (TOPIC, "a/b", &[], InvalidTopicException, "characters"),
        (TOPIC, "", &[], InvalidRequest, "Default topic"),
        (BROKER, "one", &[], InvalidRequest, "integer"),
        (BROKER, "1", &["log.dirs=/x"], InvalidRequest, "dynamically: [log.dirs]"),
        (BROKER, "1", &["log.segment.bytes=1"], InvalidRequest, "at least"),
        (BROKER, "1", &[&huge], InvalidConfig, "maximum value size"),
        (BROKER, "1", &["min.insync.replicas=2"], InvalidConfig, "Broker-level"),
        (BROKER, "", &["-min.insync.replicas"], InvalidConfig, "cannot be removed"),
        (BROKER, "", &["sasl.jaas.config=x"], InvalidRequest, "broker id must be specified"),
        (BROKER, "", &["config.providers=file"], InvalidRequest, "cannot be honoured"),
        (BROKER_LOGGER, "1", &["root=INFO"], InvalidConfig, "loggers"),
        (GROUP, "g", &["consumer.session.timeout.ms=1000"], InvalidConfig, "group.consumer.min.session.timeout.ms"),
        (GROUP, "g", &["streams.num.standby.replicas=3"], InvalidConfig, "group.streams.max.standby.replicas"),
        (GROUP, "g", &["share.auto.offset.reset=never"], InvalidConfig, "earliest"),
        (GROUP, "g", &["session.timeout.ms=50000"], InvalidConfig, "Unknown group config"),
        (GROUP, "", &[], InvalidRequest, "Default group"),
        (9, "x", &[], InvalidRequest, "Unknown resource type"),
    ] {
        let (error, message) = story.alter(vec![resource(kind, name, edits)], false).remove(0);
        assert!(error == code && message.contains(words), "{edits:?}: {error:?}, {message}");
    }
    let good = resource(TOPIC, "orders", &["flush.ms=1"]);
    assert!(story.alter(vec![good.clone(); 2], false).iter().all(|(code, _)| *code == InvalidRequest));
    assert_eq!(story.alter(vec![good], true)[0].0, None);
    assert_eq!(story.replace(BROKER, "", "log.roll.ms", "5"), InvalidConfig);
    assert_eq!(story.image, before);
}

#[test]
fn a_key_that_means_nothing_here_is_kept_with_a_warning_and_secrets_stay_out_of_events() {
    let mut story = Story::new(1);
    story.edit(BROKER, "1", &["num.io.threads=9", "plugin.secret=hunter2"]);
    story.expect_told(&[
        "set num.io.threads of broker 1 to \"9\"",
        "stored num.io.threads of broker 1, which has no effect: Klamm sizes its own threads, queues and sockets",
        "set plugin.secret of broker 1 to \"[hidden]\"",
        "stored plugin.secret of broker 1, which has no effect: Klamm has no such setting",
    ]);
    story.edit(GROUP, "readers", &["consumer.session.timeout.ms=50000"]);
    story.fail_over(&[]);
    assert_eq!(story.core.image.configs(&ConfigOwner::Broker(NodeId(1)))["plugin.secret"], "hunter2");
    assert_eq!(story.core.image.group_configs("readers").unwrap().len(), 1);
    story.edit(GROUP, "readers", &["-consumer.session.timeout.ms"]);
    assert_eq!(story.image.configured_groups().len(), 0);
}

#[test]
fn another_minimum_isr_ends_eligibility() {
    let mut story = Story::with_orders(&[]);
    story.lose(3);
    story.lose(2);
    story.edit(TOPIC, "orders", &["retention.ms=5"]);
    story.edit(BROKER, "", &["min.insync.replicas=3"]);
    story.expect("leader 1; ISR 1; ELR 2");
    story.edit(TOPIC, "orders", &["-min.insync.replicas"]);
    story.expect("leader 1; ISR 1; ELR none");
    story.fail_over(&[("min.insync.replicas", "5")]);
    assert_eq!(story.image.default_min_isr(), 3);
}

#[test]
fn a_leader_cannot_shrink_the_isr_before_it_has_heard_of_a_higher_minimum() {
    let mut story = Story::new(2);
    story.create(assigned("orders", &[&[1, 2]]));
    let unaware = story.proposal(&[1]);
    story.edit(BROKER, "", &["min.insync.replicas=2"]);
    assert_eq!(story.propose(1, unaware), Err(IsrRefused::InvalidUpdateVersion));
    story.propose(1, story.proposal(&[1])).unwrap();
    story.expect("leader 1; ISR 1; ELR 2");
}

#[test]
fn allowing_unclean_elections_holds_one() {
    for (kind, name) in [(TOPIC, "orders"), (BROKER, "")] {
        let mut story = Story::with_only_a_stale_replica();
        story.edit(kind, name, &["unclean.leader.election.enable=true"]);
        story.expect("leader 3; ISR 3; ELR none");
    }
}
