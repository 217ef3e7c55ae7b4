//! A write that the disk refuses is never acknowledged. A limit on the size of files stands in for a full disk.

use std::process::Command;

use klamm_client::{NewTopic, OffsetSpec, Producer, Record, TopicPartition};
use xtask::cluster::Controllers;

use super::Servers;
use crate::Running;

#[test]
fn the_node_exits_and_comes_back_with_what_it_acknowledged() {
    let mut servers = Servers::prepare(1, Controllers::Combined, &[("broker.session.timeout.ms", "3000")]);
    let serve = servers.node(1).command();
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 2048; exec "$@""#, "sh"]);
    let mut node = Running::start(limited.arg(serve.get_program()).args(serve.get_args()));
    servers.create(NewTopic::new("orders"));

    let producer = Producer::builder(&servers.host)
        .set("bootstrap.servers", servers.cluster.bootstrap())
        .set("retries", 0)
        .build()
        .unwrap();
    let (value, mut acknowledged) = (vec![b'x'; 100_000], 0);
    while servers.run(async { producer.send(Record::new("orders").value(&value)).await?.await }).is_ok() {
        acknowledged += 1;
        assert!(acknowledged < 100, "writes are acknowledged far beyond the limit");
    }
    assert!(acknowledged > 0);
    assert_eq!(node.exit_code(), 2);
    assert!(node.line_with("error: ").contains("orders-0"));

    servers.node(1).start().unwrap();
    let partition = TopicPartition::new("orders", 0);
    let ends = servers.run(servers.admin().list_offsets([partition.clone()], OffsetSpec::Latest)).unwrap();
    assert_eq!(ends[&partition].offset.0, acknowledged);
}
