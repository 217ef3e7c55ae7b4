use std::time::Duration;

use klamm_rpc::Connection;
use klamm_wire::batch::Codec;
use klamm_wire::messages::describe_configs_request::DescribeConfigsResource;

use super::*;
use crate::protocol::batch_of;

/// The value, and then each synonym, with the numbers of their sources.
fn describe(lab: &Lab, broker: i32, resource_type: i8, name: &str, key: &str) -> String {
    let (resource_name, configuration_keys) = (text(name), Some(vec![text(key)]));
    let resource = DescribeConfigsResource { resource_type, resource_name, configuration_keys, ..Default::default() };
    let request = DescribeConfigsRequest { resources: vec![resource], include_synonyms: true, ..Default::default() };
    let config = lab.call(broker, request).results.remove(0).configs.remove(0);
    let synonyms = config.synonyms.into_iter().map(|synonym| (synonym.value, synonym.source));
    let all = [(config.value, config.config_source)].into_iter().chain(synonyms);
    let shown =
        all.map(|(value, source)| format!("{}@{source}", value.as_ref().map_or("null", |value| value.as_str())));
    shown.collect::<Vec<_>>().join(" ")
}

#[test]
fn each_resource_has_its_own_fate_at_every_version() {
    let lab = single();
    let line = Line::to(&lab, 1);
    let fates = [ErrorCode::InvalidRequest, ErrorCode::None, ErrorCode::UnknownTopicOrPartition];
    let resources = |value: &str| {
        let topics = ["orders", "absent"].map(|name| setting(TOPIC, name, "retention.ms", value));
        [setting(BROKER, "2", "log.roll.ms", value)].into_iter().chain(topics)
    };
    for version in IncrementalAlterConfigsRequest::VERSIONS {
        let resources = resources(&format!("1{version}")).collect();
        let reply = line.call(version, &IncrementalAlterConfigsRequest { resources, ..Default::default() });
        assert_eq!(reply.responses.iter().map(|one| one.error_code.into()).collect::<Vec<ErrorCode>>(), fates);
        assert_eq!(describe(&lab, 1, TOPIC, "orders", "retention.ms"), format!("1{version}@1 1{version}@1"));
    }
    for version in AlterConfigsRequest::VERSIONS {
        let legacy = |AlterConfigsResource { resource_type, resource_name, mut configs, .. }| {
            let AlterableConfig { name, value, .. } = configs.remove(0);
            let configs = vec![alter_configs_request::AlterableConfig { name, value, ..Default::default() }];
            alter_configs_request::AlterConfigsResource { resource_type, resource_name, configs, ..Default::default() }
        };
        let resources = resources(&format!("2{version}")).map(legacy).collect();
        let reply = line.call(version, &AlterConfigsRequest { resources, ..Default::default() });
        assert_eq!(reply.responses.iter().map(|one| one.error_code.into()).collect::<Vec<ErrorCode>>(), fates);
        assert_eq!(describe(&lab, 1, TOPIC, "orders", "retention.ms"), format!("2{version}@1 2{version}@1"));
    }
}

#[test]
fn the_strongest_layer_counts_at_once_and_after_a_restart() {
    let mut lab = Lab::with(Topology::default().set("message.max.bytes", "5000"));
    lab.act("create topic orders replicas=1,2");
    let fits = |lab: &Lab, bytes: usize| {
        let line = Line::to(lab, 1);
        line.produce(12, 0, batch_of(Codec::None, line.now(), &[&"x".repeat(bytes)])).error_code == 0
    };
    assert!(fits(&lab, 4500));
    set(&lab, BROKER, "", "message.max.bytes", "4000");
    assert!(!fits(&lab, 4500) && fits(&lab, 3500));
    set(&lab, BROKER, "1", "message.max.bytes", "3000");
    assert!(!fits(&lab, 3500) && fits(&lab, 2500));
    set(&lab, TOPIC, "orders", "max.message.bytes", "2000");
    assert!(!fits(&lab, 2500) && fits(&lab, 1500));

    lab.play("kill broker 1 \n start broker 1 \n wait until settled");
    let weaker = "4000@3 5000@4 1048588@5";
    assert_eq!(describe(&lab, 1, TOPIC, "orders", "max.message.bytes"), format!("2000@1 2000@1 3000@2 {weaker}"));
    assert_eq!(describe(&lab, 1, BROKER, "1", "message.max.bytes"), format!("3000@2 3000@2 {weaker}"));
    assert_eq!(describe(&lab, 2, BROKER, "2", "message.max.bytes"), format!("4000@3 {weaker}"));
    assert_eq!(describe(&lab, 2, BROKER, "", "message.max.bytes"), "4000@3 4000@3");
}

#[test]
fn groups_and_keys_of_plug_ins_are_described_and_listed() {
    let lab = single();
    set(&lab, GROUP, "readers", "consumer.session.timeout.ms", "50000");
    set(&lab, BROKER, "1", "plugin.secret", "hunter2");
    assert_eq!(describe(&lab, 1, GROUP, "readers", "consumer.session.timeout.ms"), "50000@8 50000@8 45000@5");
    assert_eq!(describe(&lab, 1, GROUP, "others", "consumer.session.timeout.ms"), "45000@5 45000@5");
    assert_eq!(describe(&lab, 1, BROKER, "1", "plugin.secret"), "null@2 null@2");

    let line = Line::to(&lab, 1);
    let list = |version, kinds: &[i8]| {
        let reply =
            line.call(version, &ListConfigResourcesRequest { resource_types: kinds.into(), ..Default::default() });
        let names: Vec<&str> = reply.config_resources.iter().map(|one| one.resource_name.as_str()).collect();
        (ErrorCode::from(reply.error_code), names.join(" "))
    };
    assert_eq!(list(0, &[]), (ErrorCode::None, String::new()));
    assert_eq!(list(1, &[]).1, "readers 1 1 orders");
    assert_eq!(list(1, &[TOPIC, GROUP]).1, "readers orders");
    assert_eq!(list(1, &[TOPIC, 3]), (ErrorCode::UnsupportedVersion, String::new()));
}

#[test]
fn raising_the_limit_admits_a_waiting_connection() {
    let lab = single();
    let line = Line::to(&lab, 1);
    let limit = |count| {
        let resources = vec![setting(BROKER, "", "max.connections", count)];
        line.call(1, &IncrementalAlterConfigsRequest { resources, ..Default::default() });
    };
    let (host, address) = (lab.host("latecomer"), lab.address(1));
    let connects = || lab.run(Connection::open(&host, &address, "latecomer", Duration::from_secs(1))).is_ok();
    limit("1");
    assert!(!connects());
    limit("100");
    assert!(connects());
}

#[test]
fn replication_goes_on_while_the_fetchers_and_the_minimum_isr_change() {
    let mut lab = Lab::new();
    lab.act("create topic orders partitions=6");
    lab.add_producer("steady", Some(("orders", 50)), &[]);
    for count in ["2", "3", "1"] {
        set(&lab, BROKER, "", "num.replica.fetchers", count);
        set(&lab, BROKER, "", "min.insync.replicas", count);
        lab.act("wait 1s");
    }
    lab.play("stop producer steady \n wait until settled \n expect producer steady failed 0 \n expect lost is 0");
    lab.assert_promises_kept();

    set(&lab, BROKER, "", "min.insync.replicas", "3");
    lab.act("stop broker 3");
    let line = Line::to(&lab, lab.leader("orders-0"));
    let refusal = line.produce(12, 0, batch_of(Codec::None, line.now(), &["a"])).error_code;
    assert_eq!(ErrorCode::from(refusal), ErrorCode::NotEnoughReplicas);
}
