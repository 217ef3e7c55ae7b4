//! Source topics that are missing or do not line up, and the internal topics.

use klamm_client::ConfigResource;
use klamm_streams::{ErrorKind, Topology, TopologyBuilder, serdes};

use super::rig::{Rig, counting, once};

#[derive(Clone, Copy, PartialEq)]
enum Repartition {
    None,
    Unrelated,
    OfTheStream,
}

fn joining(repartition: Repartition) -> Topology {
    let builder = TopologyBuilder::new();
    let names = builder.table("names", "names", serdes::string(), serdes::string());
    let mut stream = builder.stream("in", serdes::string(), serdes::string());
    match repartition {
        Repartition::None => {}
        Repartition::Unrelated => stream.repartition("other").for_each(|_, _| ()),
        Repartition::OfTheStream => stream = stream.repartition("moved"),
    }
    stream.join_table(&names, |_, name| name.clone()).with_value_serde(serdes::string()).to("out");
    builder.build().unwrap()
}

/// Six partitions against three. Gives how many of 1,000 keys are joined, or the refusal.
fn join(repartition: Repartition, check: &str) -> Result<usize, String> {
    let mut outcome = Ok(0);
    once(6, |rig| {
        let keys = || (0..1000).map(|key| (format!("key-{key}"), "v"));
        rig.act("create topic names partitions=3");
        rig.send("names", keys());
        rig.act("wait 1s");
        rig.send("in", keys());
        rig.start("a", &joining(repartition), &[("copartition.check", check)]);
        let streams = rig.streams("a");
        let running = rig.run(async |_| streams.wait_until_running().await);
        rig.act("wait 10s");
        outcome = running.map(|()| rig.read("out").len()).map_err(|error| {
            assert_eq!(error.kind(), ErrorKind::NotCopartitioned);
            error.to_string()
        });
    });
    outcome
}

#[test]
fn unequal_partition_counts_are_refused_unless_java_would_let_them_pass() {
    let refusal = join(Repartition::None, "strict").unwrap_err();
    assert!(refusal.contains("names has 3 partitions and in has 6 partitions"), "{refusal}");
    assert_eq!(join(Repartition::None, "java"), Ok(518));
    assert_eq!(join(Repartition::Unrelated, "java"), Err(refusal));
    assert_eq!(join(Repartition::OfTheStream, "strict"), Ok(1000));
}

fn setting(rig: &mut Rig<'_>, topic: &str, name: &str) -> String {
    let resource = ConfigResource::Topic(topic.into());
    let mut configs = rig.run(async |app| app.admin().build().unwrap().describe_configs(resource).await.unwrap());
    configs.remove(name).unwrap().value.unwrap()
}

#[test]
fn internal_topics_have_the_settings_of_kafka_streams_and_repartition_topics_are_purged() {
    once(1, |rig| {
        rig.act("create topic names partitions=1");
        rig.start("a", &joining(Repartition::OfTheStream), &[("topic.min.insync.replicas", "3")]);
        rig.send_rounds(2);
        rig.until_running(&[("a", 2)]);
        rig.act("wait until log-start app-moved-repartition-0 is 20 timeout 40s");
        assert_eq!(setting(rig, "app-moved-repartition", "retention.ms"), "-1");
        assert_eq!(setting(rig, "app-names-changelog", "cleanup.policy"), "compact");
        assert_eq!(setting(rig, "app-names-changelog", "min.insync.replicas"), "3");
    });
}

#[test]
fn a_missing_source_topic_is_named_and_not_created() {
    once(1, |rig| {
        rig.start("a", &joining(Repartition::None), &[]);
        let failure = rig.failure("a");
        assert_eq!(failure.kind(), ErrorKind::MissingTopic);
        assert_eq!(failure.to_string(), "the topology reads topics that do not exist: names; create them first");
    });
}

#[test]
fn a_source_that_grows_adds_tasks_but_stops_an_application_with_stores() {
    once(2, |rig| {
        let builder = TopologyBuilder::new();
        builder.stream("in", serdes::string(), serdes::string()).for_each(|_, _| ());
        let watchful = ("metadata.max.age.ms", "2000");
        rig.start("plain", &builder.build().unwrap(), &[watchful, ("application.id", "plain")]);
        rig.start("a", &counting(), &[watchful]);
        rig.start("b", &counting(), &[watchful]);
        rig.until_running(&[("plain", 2), ("a", 1), ("b", 1)]);
        rig.act("grow topic in to 3 partitions");
        rig.until_running(&[("plain", 3)]);
        for name in ["a", "b"] {
            let failure = rig.failure(name).to_string();
            assert!(failure.contains("app-counts-changelog has 2 partitions, but the topology needs 3"), "{failure}");
        }
    });
}
