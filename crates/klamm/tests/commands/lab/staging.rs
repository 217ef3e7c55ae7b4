//! Labs of other shapes: `--topology`, `--scenario` and `add broker`.

use std::fs;

use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;

use super::Lab;
use crate::clients::Clients;
use crate::{finish, klamm};

const SCENARIO: &str = "\
cluster: {brokers: 2}
topics:
  orders: {replicas: [1, 2]}
steps:
  - say: The play begins.
  - wait 200ms
  - send 3 records to orders
  - add broker
  - expect: lost is 1
";

fn address_of(lab: &mut Lab, broker: u32) -> String {
    lab.process.line_with(&format!("serves broker {broker} at")).rsplit(' ').next().unwrap().to_owned()
}

#[test]
fn added_broker_gets_a_real_port() {
    let mut lab = Lab::start(&["--topology", "single"]);
    assert!(!lab.bootstrap.contains(','));
    lab.act("add broker");
    let address = address_of(&mut lab, 2);
    lab.act("wait until settled");
    lab.act("create topic orders replicas=2");
    let clients = Clients::of(&address);
    clients.write(&clients.producer(&[]), "orders", "a").unwrap();
    let status: Value = serde_json::from_str(&lab.call("GET /api/status", "").1).unwrap();
    assert_eq!(status["bootstrap"], format!("{},{address}", lab.bootstrap));
}

#[test]
fn scenario_is_played_beside_outside_clients_and_replays_without_its_file() {
    let folder = TempDir::new().unwrap();
    let [scenario, recording] = ["play.yaml", "run.klamm"].map(|name| folder.path().join(name));
    fs::write(&scenario, SCENARIO).unwrap();
    let mut lab = Lab::start(&["--scenario", scenario.to_str().unwrap(), "--save", recording.to_str().unwrap()]);
    assert_eq!(lab.bootstrap.split(',').count(), 2);
    lab.process.line_with("The play begins.");
    lab.process.line_with("play.yaml:9: expected lost is 1");
    lab.process.line_with("has failed");
    assert_eq!(Clients::of(&address_of(&mut lab, 3)).read("orders", 3).len(), 3);

    lab.process.signal(Signal::INT);
    assert_eq!(lab.process.exit_code(), 0);
    fs::remove_file(&scenario).unwrap();
    let (code, story, stderr) = finish(klamm().arg("run").arg(&recording));
    assert!(code == 0 && story.contains("The play begins.") && story.contains("3 acknowledged"), "{story} {stderr}");
}

#[test]
fn simulated_producer_stops_at_its_share_of_the_memory() {
    let mut lab = Lab::start(&["--brokers", "1", "--memory", "128"]);
    lab.act("create topic orders");
    lab.act("add producer flood topic=orders rate=100 size=100000");
    lab.process.line_with("have sent all that");
    lab.act("wait 200ms");
    // The share is 2 MiB.
    assert!((20..=21).contains(&lab.counts(&[])["sent"].as_u64().unwrap()));
}
