//! What an operator does to a secured cluster under load, going by nothing but its metrics and its readiness.

use std::fs;

use klamm_client::{NewTopic, Producer, QuotaEntity, QuotaName, Record};
use xtask::cluster::Controllers;
use xtask::watch::sum;

use super::{Servers, output};

const QUICK_FENCING: &[(&str, &str)] =
    &[("broker.heartbeat.interval.ms", "200"), ("broker.session.timeout.ms", "3000")];

impl Servers {
    /// Over all nodes.
    fn metric(&self, start: &str) -> f64 {
        self.cluster.nodes().iter().filter_map(|node| sum(&node.get("/metrics").ok()?.1, start)).sum()
    }
}

#[test]
fn a_rolling_restart_fails_no_send_and_each_disk_can_be_replaced_in_turn() {
    let mut servers = Servers::secured(3, QUICK_FENCING);
    let load = servers.load();
    for (id, loses_its_disk) in [(1, false), (2, false), (3, false), (1, true), (2, true), (3, true)] {
        load.wait_for_new_writes(&mut servers.cluster, "before a restart").unwrap();
        if loses_its_disk {
            servers.node(id).kill().unwrap();
            fs::remove_dir_all(servers.node(id).data()).unwrap();
        } else {
            assert!(servers.node(id).stop().unwrap().success());
        }
        servers.node(id).start().unwrap();
        servers.cluster.wait_until_ready().unwrap();
        let metrics = servers.node(id).get("/metrics").unwrap().1;
        assert_eq!([sum(&metrics, "klamm_controller_voting"), sum(&metrics, "klamm_replicas")], [Some(1.0), Some(3.0)]);
    }
    // Not a byte is left of the first disks.
    servers.finish(load);
    assert!(servers.cluster.nodes().iter().all(|node| !output(node).contains("-secret")));
}

#[test]
fn metrics_and_readiness_follow_the_cluster() {
    let mut servers = Servers::prepare(3, Controllers::Combined, QUICK_FENCING);
    servers.cluster.watch().unwrap();
    servers.node(1).start().unwrap();
    let ask = |servers: &mut Servers, path| servers.node(1).get(path).ok();
    servers.wait_for("a reason", |servers| ask(servers, "/readyz").filter(|(_, text)| text.contains("working quorum")));
    assert_eq!(["/healthz", "/readyz", "/other"].map(|path| ask(&mut servers, path).unwrap().0), [200, 503, 404]);

    servers.cluster.launch().and_then(|()| servers.cluster.wait_until_ready()).unwrap();
    servers.create(NewTopic::new("orders").replication_factor(3).set("min.insync.replicas", 3));
    let producer = servers.client(Producer::builder).build().unwrap();
    servers.run(async { producer.send(Record::new("orders").value(&[0; 1000])).await?.await }).unwrap();
    let group = "a \"group\"\n\\";
    let position = (klamm_client::TopicPartition::new("orders", 0), klamm_client::Offset(1));
    servers.run(servers.admin().alter_group_offsets(group, [position])).unwrap();
    for (start, expected) in [
        ("klamm_ready", 3.0),
        ("klamm_controller_active", 1.0),
        (r#"klamm_partition_log_end_offset{topic="orders",partition="0"}"#, 3.0),
        (r#"klamm_partition_leader{topic="orders""#, 1.0),
        (r#"klamm_partition_produced_bytes_total{topic="orders""#, 1070.0),
        (r#"klamm_group_committed_offset{group="a \"group\"\n\\",topic="orders""#, 1.0),
        ("klamm_under_min_isr_partitions", 0.0),
    ] {
        assert_eq!(servers.metric(start), expected, "{start}");
    }
    assert!(servers.metric(r#"klamm_request_seconds_bucket{api="Produce",from="client",le="+Inf"}"#) >= 1.0);
    assert!(servers.metric(r#"klamm_request_seconds_count{api="Fetch",from="broker"}"#) >= 2.0);

    servers.node(3).kill().unwrap();
    servers.wait_for("the loss to show", |servers| {
        let shown = [r#"klamm_brokers{state="fenced"}"#, "klamm_under_min_isr_partitions"].map(|it| servers.metric(it));
        (shown == [1.0, 1.0] && servers.metric(r#"klamm_events_total{event="broker_fenced""#) >= 1.0).then_some(())
    });
    assert_eq!(ask(&mut servers, "/readyz").unwrap(), (200, "ready\n".to_owned()));
}

#[test]
fn a_controller_is_not_ready_for_remembering_a_leader() {
    let mut servers = Servers::prepare(1, Controllers::Separate(3), &[]).launch_watched();
    let ids = Vec::from_iter(servers.cluster.nodes().iter().map(|node| (node.id, node.controller_port.is_some())));
    ids.iter().for_each(|&(id, _)| servers.node(id).kill().unwrap());
    for (id, _) in ids.into_iter().filter(|&(_, is_controller)| is_controller) {
        servers.node(id).start().unwrap();
        servers.wait_for("its log to be read", |servers| {
            sum(&servers.node(id).get("/metrics").ok()?.1, "klamm_controller_term").filter(|term| *term > 0.0)
        });
        assert_eq!(servers.node(id).get("/readyz").unwrap().0, 503);
        servers.node(id).kill().unwrap();
    }
    servers.cluster.launch().and_then(|()| servers.cluster.wait_until_ready()).unwrap();
}

#[test]
fn a_client_over_its_share_of_time_is_throttled_and_others_are_not() {
    let mut servers = Servers::start(1, Controllers::Combined, &[]);
    let entity = QuotaEntity { user: None, client_id: Some(QuotaName::Named("greedy".to_owned())) };
    servers.run(servers.admin().alter_quotas(&entity, [("request_percentage", Some(0.000_001))])).unwrap();
    assert_eq!(servers.run(servers.admin().list_quotas()).unwrap()[&entity]["request_percentage"], 0.000_001);
    servers.create(NewTopic::new("orders"));
    for client in ["modest", "greedy"] {
        let producer = servers.client(Producer::builder).set("client.id", client).build().unwrap();
        servers.run(async { producer.send(Record::new("orders").value("a")).await?.await }).unwrap();
    }
    servers.wait_for("the throttle", |servers| {
        output(servers.node(1))
            .contains("first for 1000 ms: it is over the request_percentage of 0.000001%")
            .then_some(())
    });
    assert!(!output(servers.node(1)).contains("modest"));
}
