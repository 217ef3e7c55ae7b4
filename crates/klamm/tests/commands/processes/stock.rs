//! Apache Kafka's own `server.properties` starts a node.

use std::fs;

use klamm_client::NewTopic;
use xtask::cluster::Controllers;

use super::{Servers, output};

const STOCK: &str = include_str!("../../../../settings/tests/settings/stock.properties");

#[test]
fn the_stock_file_starts_as_windows_would_save_it() {
    let mut servers = Servers::prepare(1, Controllers::Combined, &[]);
    let node = servers.node(1);
    let [port, controller_port] = [&node.port, &node.controller_port].map(|port| port.as_ref().unwrap().number);
    let file = STOCK
        .replace(":9092", &format!(":{port}"))
        .replace(":9093", &format!(":{controller_port}"))
        .replace("/tmp/kraft-combined-logs", node.data().to_str().unwrap())
        .replace('\n', "\r\n");
    fs::write(node.properties(), format!("\u{feff}{file}")).unwrap();
    node.start().unwrap();

    servers.create(NewTopic::new("orders"));
    assert_eq!(servers.partitions(1, "orders")[0].leader_id, 1);
    assert_eq!(output(servers.node(1)).matches("num.io.threads").count(), 1);
}
