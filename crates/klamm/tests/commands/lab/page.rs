//! How the lab serves its page: files, the socket's guards and bounds, and what the page may do to the live run.

use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Lab;
use super::socket::Socket;
use crate::clients::Clients;
use crate::running::PATIENCE;
use crate::{finish, klamm};

const SMALL: [&str; 2] = ["--topology", "single"];

fn free_play() -> Value {
    json!({"kind": "free", "topology": "single", "brokers": null, "seed": "7", "fastFailover": true, "settings": []})
}

/// For what the lab learns a moment after a socket has closed.
fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting");
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn page_comes_with_a_strict_policy_or_says_why_it_is_missing() {
    let lab = Lab::start(&SMALL);
    let get = |path: &str| lab.exchange(&format!("GET {path}"), &["Host: localhost"], "");
    let index = get("/");
    for header in ["default-src 'self';", "frame-ancestors 'none'", "options: nosniff", "cache-control: no-cache"] {
        assert!(index.contains(header) && get("/assets/absent.js").contains(header), "{header}: {index}");
    }
    assert!(get("/assets/..%2Findex.html").starts_with("HTTP/1.1 404"));
    if index.starts_with("HTTP/1.1 501") {
        return assert!(index.contains("without its page") && index.contains("cargo build"), "{index}");
    }
    assert!(index.starts_with("HTTP/1.1 200") && index.contains("text/html"), "{index}");
    for (ending, kind) in [(".js", "text/javascript"), (".css", "text/css"), (".svg", "image/svg+xml")] {
        let path = index.split('"').find(|word| word.ends_with(ending)).unwrap();
        let asset = get(path.strip_prefix('.').unwrap());
        let head = asset.split_once("\r\n\r\n").unwrap().0;
        assert!(head.starts_with("HTTP/1.1 200") && head.contains(kind) && head.contains("immutable"), "{head}");
    }
}

#[test]
fn socket_is_refused_to_other_origins_and_beyond_its_number() {
    let lab = Lab::start(&SMALL);
    let refusal = |host, origin| Socket::connect(&lab, host, origin).err();
    assert_eq!(refusal("localhost:80", "http://elsewhere.test"), Some(403));
    assert_eq!(refusal("localhost:80", "http://localhost:81"), Some(403));
    assert_eq!(refusal("elsewhere.test", "http://elsewhere.test"), Some(403));

    let mut sockets: Vec<_> = (0..64).map(|_| Socket::to(&lab)).collect();
    assert_eq!(refusal("localhost:80", "http://localhost:80"), Some(503));
    lab.act("heal");
    sockets.pop();
    // As Vite's proxy asks, which passes on the Host that it was called by.
    eventually(|| refusal("127.0.0.1:5173", "http://127.0.0.1:5173").is_none());
}

#[test]
fn bad_request_is_refused_and_the_socket_goes_on() {
    let lab = Lab::start(&SMALL);
    let mut page = Socket::to(&lab);
    assert_eq!(page.tell("pause").unwrap_err(), "no run is open");
    page.say("nonsense");
    let refusal = page.hear();
    assert_eq!((&refusal["type"], &refusal["id"]), (&json!("refused"), &json!(0)));
    assert!(page.tell("levitate").unwrap_err().contains("levitate"));
    let file = json!({"kind": "file", "name": "large.yaml", "base64": "A".repeat(4 << 20)});
    assert!(page.open(file).unwrap_err().contains("may have 4194304"));
    assert!(page.act(&"a".repeat(70_000)).unwrap_err().contains("may have 65536"));

    page.request(json!({"type": "next"}));
    page.open(json!({"kind": "live"})).unwrap();
    assert_eq!(page.hear()["update"]["run"]["bootstrap"], lab.bootstrap);
}

#[test]
fn private_runs_are_apart_from_the_live_one_and_at_most_eight() {
    let lab = Lab::start(&SMALL);
    let mut pages: Vec<_> = (0..8).map(|_| Socket::to(&lab)).collect();
    for page in &mut pages {
        page.open(free_play()).unwrap();
        page.tell("pause").unwrap();
    }
    pages[0].tell("play").unwrap();
    pages[0].act("create topic orders").unwrap();
    lab.act("create topic orders");

    let mut ninth = Socket::live(&lab);
    assert!(ninth.open(free_play()).unwrap_err().contains("8 private runs"));
    assert!(pages[0].open(json!({"kind": "scenario", "id": "absent"})).is_err());
    let (live, private) = (ninth.update()["run"].take(), pages[0].update()["run"].take());
    assert_eq!((&live["bootstrap"], &private["seed"]), (&json!(lab.bootstrap), &json!("7")));
    pages[0].open(free_play()).unwrap();
    assert_ne!(pages[0].update()["run"]["take"], private["take"]);
    pages.pop();
    eventually(|| ninth.open(free_play()).is_ok());
}

#[test]
fn paused_lab_takes_up_real_time_for_a_client_and_has_not_fallen_behind() {
    let mut lab = Lab::start(&SMALL);
    let mut page = Socket::live(&lab);
    lab.act("create topic orders message.timestamp.after.max.ms=2000");
    page.tell("pause").unwrap();
    lab.process.line_with("is paused by the page");
    let told_before = lab.process.stderr().len();
    // Longer than a record may be from the future, and than a loss of time that is told.
    thread::sleep(Duration::from_secs(3));

    let clients = Clients::of(&lab.bootstrap);
    let producer = clients.producer(&[("retries", "0"), ("enable.idempotence", "false")]);
    clients.write(&producer, "orders", "a").unwrap();
    lab.process.line_with("runs in real time again");
    assert!(!lab.process.stderr()[told_before..].contains("behind"));
    assert!(page.update()["clock"]["lock"].is_string());
}

#[test]
fn rewind_undoes_a_broker_whose_port_is_used_again_and_fails_who_waits() {
    let mut lab = Lab::start(&["--brokers", "1"]);
    let mut page = Socket::live(&lab);
    let bootstrap =
        |lab: &Lab| serde_json::from_str::<Value>(&lab.call("GET /api/status", "").1).unwrap()["bootstrap"].take();
    page.act("wait 100ms").unwrap();
    let before = page.update()["clock"]["frame"].take();
    page.act("add broker").unwrap();
    lab.process.line_with("serves broker 2");
    let with_two = bootstrap(&lab);
    let mut waiter = crate::Running::start(klamm().args(["do", "--http", &lab.http_port, "wait 10m"]));
    lab.process.line_with("> wait 10m");

    page.ask(json!({"type": "seek", "to": {"kind": "frame", "frame": before}})).unwrap();
    page.tell("rewind").unwrap();
    lab.process.line_with("is rewound");
    assert!(waiter.exit_code() == 1 && waiter.stderr().contains("rewound"));
    assert_eq!(bootstrap(&lab), lab.bootstrap);

    lab.act("add broker");
    lab.act("create topic orders replicas=2,1");
    assert_eq!(bootstrap(&lab), with_two);
    let clients = Clients::of(&lab.bootstrap);
    clients.write(&clients.producer(&[]), "orders", "a").unwrap();
    lab.act("stop broker 2");
    lab.process.line_with("to lead orders-0 in epoch 1");
}

#[test]
fn recording_holds_what_the_page_did_and_forbids_a_rewind() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("run.klamm");
    let mut lab = Lab::start(&["--brokers", "1", "--save", file.to_str().unwrap()]);
    let mut page = Socket::live(&lab);
    page.act("create topic orders").unwrap();
    page.ask(json!({"type": "speed", "speed": 4})).unwrap();
    page.act("add broker").unwrap();
    page.act("send 3 records to orders").unwrap();
    page.tell("pause").unwrap();
    page.act("kill broker 2").unwrap();
    page.ask(json!({"type": "seek", "to": {"kind": "frame", "frame": 1}})).unwrap();
    assert!(page.tell("rewind").unwrap_err().contains("--save"));
    lab.process.signal(Signal::TERM);
    assert_eq!(lab.process.exit_code(), 0);

    let (code, story, stderr) = finish(klamm().arg("run").arg(&file));
    assert_eq!(code, 0, "{story}{stderr}");
    for told in ["> add broker", "> send 3 records to orders", "> kill broker 2", "the same trace"] {
        assert!(story.contains(told), "{story}");
    }
}
