//! `klamm lab --save`, and `klamm run` of what it saved.

use std::fs;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;

use super::auditing::ACKS_1;
use super::{FREE_PORTS, Lab};
use crate::clients::Clients;
use crate::{Running, finish, klamm};

fn replay(file: &Path, flags: &[&str]) -> (i32, String, String) {
    finish(klamm().arg("run").arg(file).args(flags))
}

#[test]
fn run_with_outside_clients_replays_to_the_same_trace_story_and_audit() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("run.klamm");
    let mut lab = Lab::start(&["--save", file.to_str().unwrap(), "--record-id", "value"]);
    let clients = Clients::of(&lab.bootstrap);
    let producer = clients.producer(&ACKS_1);
    lab.act("create topic orders replicas=1,2,3");
    clients.write(&producer, "orders", &"x".repeat(900_000)).unwrap();
    clients.read("orders", 1);
    lab.counts(&[]);
    lab.act("isolate broker 1");
    clients.write(&producer, "orders", "doomed").unwrap();
    for action in ["kill broker 1", "add broker", "wait until leader orders-0 is 2"] {
        lab.act(action);
    }
    let audit = lab.counts(&[]);
    lab.process.signal(Signal::TERM);
    assert_eq!(lab.process.exit_code(), 0);
    let ending = lab.process.line_with("ends with seed");

    let (code, stdout, stderr) = replay(&file, &["--json"]);
    let replayed: Value = serde_json::from_str(&stdout).unwrap();
    assert_eq!((code, stderr.as_str(), &replayed["is_complete"]), (0, "", &Value::Bool(true)));
    assert!(ending.ends_with(replayed["trace_hash"].as_str().unwrap()));
    assert_eq!((&replayed["audit"], audit["lost"].as_u64()), (&audit, Some(1)));
    let (_, story, _) = replay(&file, &[]);
    for told in ["> isolate broker 1", "to lead orders-0", "doomed", "the same trace"] {
        assert!(story.contains(told), "{story}");
    }
    assert_eq!(replay(&file, &["--seed", "2"]).0, 2);

    let mut bytes = fs::read(&file).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(&file, bytes).unwrap();
    let (code, _, stderr) = replay(&file, &[]);
    assert!(code == 2 && stderr.contains("damaged"), "{stderr}");
}

#[test]
fn killed_lab_leaves_a_recording_that_replays_as_far_as_it_goes() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("run.klamm");
    let lab = Lab::start(&["--brokers", "1", "--save", file.to_str().unwrap()]);
    let clients = Clients::of(&lab.bootstrap);
    clients.write(&clients.producer(&[]), "orders", "a").unwrap();
    lab.act("wait 300ms");
    drop(lab);
    let (code, story, stderr) = replay(&file, &[]);
    assert!(code == 0 && story.contains("1 acknowledged") && story.contains("cut short"), "{story} {stderr}");
}

#[test]
fn recording_of_another_build_says_so() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("run.klamm");
    let stage = klamm_lab::internal::Stage::Topology { name: "single".to_owned(), brokers: None };
    let header = klamm_lab::internal::RecordingHeader {
        build: "0.0.1".to_owned(),
        setup: klamm_lab::internal::Setup::new(stage, 1),
    };
    let check = |seed, expected_code, expected: &str| {
        let session =
            klamm_lab::internal::Session::start(&klamm_lab::internal::Setup { seed, ..header.setup.clone() }).unwrap();
        fs::write(&file, klamm_lab::internal::Recorder::new(Vec::new(), &header).unwrap().finish(&session).unwrap())
            .unwrap();
        let (code, _, stderr) = replay(&file, &[]);
        assert!(code == expected_code && stderr.contains(expected), "{code} {stderr}");
    };
    check(1, 0, "another build made this recording (0.0.1");
    check(2, 2, "replay it with the build that made it");
}

#[test]
fn file_that_cannot_be_written_or_should_not_be_is_refused_at_the_start() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("notes"), "mine").unwrap();
    for (name, expected) in [("notes", "is not a recording"), ("absent/run.klamm", "change --save")] {
        let (code, stdout, stderr) = finish(klamm().args(FREE_PORTS).arg("--save").arg(folder.path().join(name)));
        assert!(code == 2 && stdout.is_empty() && stderr.contains(expected), "{stderr}");
    }
    assert_eq!(fs::read(folder.path().join("notes")).unwrap(), b"mine");
}

#[test]
fn lab_whose_disk_fills_says_so_goes_on_and_fails_at_its_end() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("run.klamm");
    // A limit on the size of files stands in for a full disk.
    let mut command = Command::new("sh");
    command.args(["-c", r#"trap "" XFSZ; ulimit -f 64; exec "$@""#, "sh"]).arg(klamm().get_program());
    let mut lab = Running::start(command.args(FREE_PORTS).args(["--brokers", "1", "--json", "--save"]).arg(&file));
    let ready: Value = serde_json::from_str(&lab.line_with("\"ready\"")).unwrap();
    let clients = Clients::of(ready["bootstrap"].as_str().unwrap());
    let producer = clients.producer(&[]);
    clients.write(&producer, "orders", &"x".repeat(200_000)).unwrap();
    lab.line_with("The recording ends here");
    clients.write(&producer, "orders", "after").unwrap();
    lab.signal(Signal::INT);
    assert_eq!(lab.exit_code(), 2);
    lab.line_with("holds only the start");
    assert!(replay(&file, &[]).1.contains("cut short"));
}
