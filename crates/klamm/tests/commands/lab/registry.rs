//! The Schema Registry on a real port: the lab's own, and `klamm registry`.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{FREE_PORTS, Lab};
use crate::{Running, finish, klamm};

const LOCAL: &str = "Host: localhost";

fn call(url: &str, request: &str, headers: &str, body: &Value) -> (u16, Value) {
    let (mut stream, body) = (TcpStream::connect(url.trim_start_matches("http://")).unwrap(), body.to_string());
    let headers = format!("{headers}\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
    stream.write_all(format!("{request} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n{body}").as_bytes()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    (reply[9..12].parse().unwrap(), serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap())
}

fn register(url: &str, subject: &str, schema: &str) -> (u16, Value) {
    call(url, &format!("POST /subjects/{subject}/versions"), LOCAL, &json!({"schema": schema}))
}

#[track_caller]
fn check_refusals(url: &str) {
    for headers in ["Host: rebound.example", "Host: localhost\r\nOrigin: http://elsewhere.example"] {
        assert_eq!(call(url, "GET /subjects", headers, &Value::Null).0, 403);
    }
    let (status, reply) = register(url, "large", &" ".repeat(3 << 20));
    assert_eq!((status, &reply["error_code"]), (422, &json!(42209)));
}

#[test]
fn labs_registry_starts_on_first_use_can_be_killed_and_replays() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("run.klamm");
    let mut lab = Lab::start(&["--save", file.to_str().unwrap()]);
    let ready: Value = serde_json::from_str(&lab.process.stdout()).unwrap();
    let url = ready["registry"].as_str().unwrap();
    check_refusals(url);
    assert_ne!(lab.attempt("delete topic _schemas").0, 0, "nothing has used the registry yet");

    assert_eq!(register(url, "a", "\"int\"").1["id"], 1);
    lab.act("kill registry");
    assert_eq!(register(url, "b", "\"long\"").0, 503);
    lab.act("start registry");
    assert_eq!(register(url, "b", "\"long\"").1["id"], 2);

    lab.process.signal(Signal::TERM);
    assert_eq!(lab.process.exit_code(), 0);
    let (code, stdout, stderr) = finish(klamm().args(["run", "--json"]).arg(&file));
    assert_eq!(code, 0, "{stderr}");
    let replayed: Value = serde_json::from_str(&stdout).unwrap();
    assert!(lab.process.line_with("ends with seed").ends_with(replayed["trace_hash"].as_str().unwrap()));
}

#[test]
fn command_keeps_its_schemas_over_a_kill_and_ends_on_a_signal() {
    let lab = Lab::start(&["--brokers", "1"]);
    let start = || {
        let mut process = Running::start(klamm().args(["registry", "--port=0", "--bootstrap-server", &lab.bootstrap]));
        let url = process.line_with("is ready").rsplit_once(' ').unwrap().1.to_owned();
        (process, url)
    };
    let (killed, url) = start();
    assert!(url.starts_with("http://127.0.0.1:"));
    check_refusals(&url);
    assert_eq!(register(&url, "a", "\"int\"").1["id"], 1);
    drop(killed);

    let (mut process, url) = start();
    assert_eq!(call(&url, "GET /schemas/ids/1", LOCAL, &Value::Null).1["schema"], "\"int\"");
    assert_eq!(register(&url, "a", "\"string\"").0, 409);
    assert_eq!(register(&url, "a", "\"long\"").1["id"], 2);
    process.signal(Signal::TERM);
    assert_eq!(process.exit_code(), 0);
}

#[test]
fn refusal_to_start_names_the_flag() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    for (arguments, flag) in [
        (vec!["registry", "--bootstrap-server", &format!("127.0.0.1:{port}"), "--port", &port], "--port 0"),
        (vec!["registry", "--bootstrap-server", "no port", "--port", "0"], "--bootstrap-server"),
        ([&["lab", "--registry", &port][..], &FREE_PORTS].concat(), "--registry 0"),
    ] {
        let (code, _, stderr) = finish(klamm().args(arguments));
        assert!(code == 2 && stderr.contains(flag), "{code}: {stderr}");
    }
}
