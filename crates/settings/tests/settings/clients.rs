//! The settings of clients, which follow the Java client's rules.

use klamm_settings::{Acks, AdminSettings, ConsumerSettings, ProducerSettings, Properties};

fn file(lines: &str) -> Properties {
    Properties::parse("f", format!("bootstrap.servers=a:1, PLAINTEXT://b:2\n{lines}").as_bytes()).unwrap()
}

#[test]
fn a_producer_is_idempotent_unless_that_is_ruled_out() {
    let producer = |lines| ProducerSettings::from_properties(&file(lines)).map(|(settings, _)| settings);
    let plain = producer("").unwrap();
    assert_eq!((plain.acks, plain.enable_idempotence), (Acks::All, true));
    assert_eq!(plain.bootstrap_servers.iter().map(ToString::to_string).collect::<Vec<_>>(), ["a:1", "b:2"]);
    assert!(!producer("acks=1").unwrap().enable_idempotence);
    assert!(!producer("retries=0").unwrap().enable_idempotence);
    let contradiction = producer("acks=1\nenable.idempotence=true").unwrap_err();
    assert_eq!(contradiction.to_string(), "f:2: acks: must be all when enable.idempotence is true");
}

#[test]
fn what_a_producer_cannot_honour_is_refused() {
    for line in [
        "security.protocol=TLS",
        "transactional.id=billing\nacks=1",
        "partitioner.class=a.Partitioner",
        "max.in.flight.requests.per.connection=6",
        "delivery.timeout.ms=100",
        "acks=2",
    ] {
        let error = ProducerSettings::from_properties(&file(line)).unwrap_err();
        assert_eq!((error.key.as_deref(), error.origin.line), (line.split('=').next(), Some(2)));
    }
}

#[test]
fn a_consumer_commits_only_in_a_group() {
    let commits = |lines| ConsumerSettings::from_properties(&file(lines)).map(|(made, _)| made.enable_auto_commit);
    assert_eq!((commits(""), commits("group.id=g")), (Ok(false), Ok(true)));
    let error = commits("enable.auto.commit=true").unwrap_err();
    assert_eq!(error.to_string(), "f:2: enable.auto.commit: cannot be true without a group.id");
}

#[test]
fn a_consumer_refuses_the_settings_of_the_other_group_protocol() {
    for lines in [
        "group.remote.assignor=range",
        "session.timeout.ms=9000\ngroup.protocol=CONSUMER",
        "partition.assignment.strategy=range\ngroup.protocol=consumer",
    ] {
        let error = ConsumerSettings::from_properties(&file(lines)).unwrap_err();
        assert_eq!(error.key.as_deref(), lines.split('=').next());
    }
}

#[test]
fn a_client_needs_somewhere_to_start() {
    for lines in ["bootstrap.servers=", "bootstrap.servers=localhost"] {
        let error = AdminSettings::from_properties(&file(lines)).unwrap_err();
        assert_eq!(error.key.as_deref(), Some("bootstrap.servers"));
    }
}
