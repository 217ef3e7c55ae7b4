//! `klamm audit`, of what outside clients sent.

use super::Lab;
use crate::clients::Clients;

pub const ACKS_1: [(&str, &str); 2] = [("acks", "1"), ("enable.idempotence", "false")];

#[test]
fn exit_status_tells_met_from_broken_from_unknown() {
    let lab = Lab::start(&["--record-id", "value"]);
    let clients = Clients::of(&lab.bootstrap);
    let check = |flags: &[&str], expected_code: i32, expected: &str| {
        let (code, stdout, stderr) = lab.audit(flags);
        assert!(code == expected_code && (stdout.clone() + &stderr).contains(expected), "{code} {stdout} {stderr}");
    };
    check(&[], 0, "0 lost");
    check(&["--require", "no-loss"], 2, "cannot tell");

    lab.act("create topic orders replicas=1,2,3");
    let producer = clients.producer(&ACKS_1);
    clients.write(&producer, "orders", "kept").unwrap();
    clients.write(&producer, "invoices", "kept").unwrap();
    lab.act("wait until high-watermark orders-0 is 1");
    check(&["--require", "no-loss,no-duplicates,in-order"], 0, "ok: no-loss");
    lab.act("isolate broker 1");
    clients.write(&producer, "orders", "doomed").unwrap();
    lab.act("kill broker 1");
    check(&["--require", "no-loss"], 2, "pending");

    lab.act("wait until settled");
    check(&["--require", "no-loss"], 1, "acks=1");
    check(&["--require", "no-duplicates"], 0, "1 lost");
    check(&["--require", "no-loss", "--topic", "invoices"], 0, "0 lost");
    check(&["--topic", "order"], 0, "check --topic");
    check(&["--require", "no-los"], 2, "no-loss");
    assert_eq!(lab.call("GET /api/audit?require=no-loss&topic=orders", "").0, 409);

    let audit = lab.counts(&[]);
    let names = ["acknowledged", "lost", "duplicated", "reordered", "aborted", "skipped", "redelivered", "pending"];
    assert_eq!(names.map(|name| audit[name].as_u64().unwrap()), [3, 1, 0, 0, 0, 0, 0, 0]);
    assert_eq!(audit["findings"][0]["id"], "doomed");
}

#[test]
fn testimony_shows_what_the_wire_cannot() {
    let lab = Lab::start(&["--brokers", "1", "--record-id", "value"]);
    let clients = Clients::of(&lab.bootstrap);
    let producer = clients.producer(&[]);
    for order in ["a", "b", "c"] {
        clients.write(&producer, "orders", order).unwrap();
    }
    let testimony = r#"{"topic": "orders", "group": "billing", "processed": ["a", "a", "c"]}"#;
    assert_eq!(lab.call("POST /api/testimony", testimony).0, 200);
    let audit = lab.counts(&[]);
    assert_eq!([&audit["redelivered"], &audit["skipped"]], [1, 1]);
}

#[test]
fn lab_that_has_forgotten_says_so_and_vouches_for_nothing() {
    let mut lab = Lab::start(&["--brokers", "1", "--memory", "128"]);
    let clients = Clients::of(&lab.bootstrap);
    let producer = clients.producer(&[]);
    let deliveries: Vec<_> = (0..100_000).map(|_| clients.send(&producer, "orders", "a")).collect();
    assert!(deliveries.into_iter().all(|delivery| clients.finish(delivery).is_ok()));
    lab.process.line_with("forgets the oldest");
    assert!(lab.counts(&[])["forgotten"].as_u64() > Some(0));
    assert_eq!(lab.audit(&["--require", "no-loss"]).0, 2);
    assert!(!lab.process.stderr().contains("fenced broker"));
}
