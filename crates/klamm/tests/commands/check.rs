//! `klamm check`, as a user runs it.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::running::{finish, klamm};

/// Short timeouts keep the runs short.
const FILES: [(&str, &str); 3] = [
    ("server", "broker.session.timeout.ms=2000\nbroker.heartbeat.interval.ms=500\nreplica.lag.time.max.ms=2000"),
    ("producer", "\u{feff}acks=1\r\nrequest.timeout.ms=2000\r\nssl.key.password=hunter2\r\n"),
    ("consumer", "session.timeout.ms=6000\nrequest.timeout.ms=2000\nauto.commit.interval.ms=500"),
];

#[test]
fn a_broken_requirement_exits_with_1_and_leaves_a_scenario_that_shows_it() {
    let folder = TempDir::new().unwrap();
    let mut command = klamm();
    command.current_dir(&folder).args(["check", "--json", "--scenarios", "found", "--require", "no-loss"]);
    command.args(["--faults", "power-loss,broker-killed"]);
    for (role, text) in FILES {
        fs::write(folder.path().join(role), text).unwrap();
        command.args([&format!("--{role}"), role]);
    }
    let (code, said, errors) = finish(&mut command);
    assert_eq!((code, errors.as_str()), (1, ""));
    assert!(!said.contains("hunter2"));
    let answer: Value = serde_json::from_str(&said).unwrap();
    assert_eq!(answer["requirements"], json!([{"name": "no-loss", "broken_by": ["broker-killed"]}]));
    assert_eq!(answer["rows"][1]["cells"][0]["evidence"]["harm"], "lost");

    let evidence = &answer["rows"][0]["cells"][0]["evidence"];
    assert_eq!(evidence["fix"]["changes"], json!([{"file": "producer", "key": "acks", "value": "all"}]));
    let file = folder.path().join("found").join(evidence["file"].as_str().unwrap());
    assert_eq!(fs::read_to_string(&file).unwrap(), evidence["scenario"]);
    assert_eq!(finish(klamm().arg("run").arg(&file)).0, 0);
    assert_eq!(finish(klamm().arg("run").arg(&file).args(["--set", "acks=all"])).0, 1);
}

#[test]
fn bad_input_exits_with_2() {
    for (arguments, wanted) in [
        (["--server", "absent.properties"], "cannot read \"absent.properties\""),
        (["--dialect", "rust"], "java or librdkafka"),
        (["--require=no-loss", "--faults=rack-lost"], "--faults names none"),
        (["--require", "no-los"], "no-loss"),
    ] {
        let (code, said, errors) = finish(klamm().arg("check").args(arguments));
        assert!(code == 2 && said.is_empty() && errors.contains(wanted), "{errors}");
    }
}
