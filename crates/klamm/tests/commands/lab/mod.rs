//! `klamm lab` and `klamm do`, with clients outside the simulation.

mod api;
mod auditing;
mod page;
mod regions;
mod registry;
mod saving;
mod socket;
mod staging;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use klamm_wire::Offset;
use rustix::process::Signal;
use serde_json::Value;

use crate::clients::Clients;
use crate::{Running, finish, klamm};

const FREE_PORTS: [&str; 4] = ["--port", "0", "--http", "0"];
const JSON: &str = "Content-Type: application/json";
const IMPATIENT: [(&str, &str); 3] =
    [("request.timeout.ms", "500"), ("delivery.timeout.ms", "1000"), ("linger.ms", "0")];

struct Lab {
    process: Running,
    bootstrap: String,
    http_port: String,
}

impl Lab {
    fn start(flags: &[&str]) -> Self {
        let mut process =
            Running::start(klamm().args(["lab", "--fast-failover", "--json"]).args(FREE_PORTS).args(flags));
        let ready: Value = serde_json::from_str(&process.line_with("\"ready\"")).unwrap();
        let http_port = ready["http"].as_str().unwrap().strip_prefix("http://127.0.0.1:").unwrap().to_owned();
        Self { process, bootstrap: ready["bootstrap"].as_str().unwrap().to_owned(), http_port }
    }

    fn attempt(&self, action: &str) -> (i32, String, String) {
        finish(klamm().args(["do", "--http", &self.http_port]).args(action.split(' ')))
    }

    #[track_caller]
    fn act(&self, action: &str) {
        let (code, stdout, stderr) = self.attempt(action);
        assert!(code == 0 && !stdout.is_empty(), "`{action}` exited with {code}: {stderr}");
    }

    fn audit(&self, flags: &[&str]) -> (i32, String, String) {
        finish(klamm().args(["audit", "--http", &self.http_port]).args(flags))
    }

    fn counts(&self, flags: &[&str]) -> Value {
        let (code, stdout, stderr) = self.audit(&[flags, &["--json"]].concat());
        assert_eq!(code, 0, "{stderr}");
        serde_json::from_str(&stdout).unwrap()
    }

    /// Sends a request, such as `GET /`, with exactly these headers. Gives the status code and the body.
    fn request(&self, request: &str, headers: &[&str], body: &str) -> (u16, String) {
        let reply = self.exchange(request, headers, body);
        (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    /// Gives the whole reply.
    fn exchange(&self, request: &str, headers: &[&str], body: &str) -> String {
        let mut stream = TcpStream::connect(format!("127.0.0.1:{}", self.http_port)).unwrap();
        let (headers, length) = (headers.join("\r\n"), body.len());
        let head = format!("{request} HTTP/1.1\r\n{headers}\r\nContent-Length: {length}\r\nConnection: close");
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        reply
    }

    fn call(&self, request: &str, body: &str) -> (u16, String) {
        self.request(request, &[JSON, "Host: localhost"], body)
    }
}

#[test]
fn bare_command_says_ready_and_what_to_try_and_ends_on_a_signal() {
    let mut lab = Running::start(klamm().args(FREE_PORTS).args(["--brokers", "1"]));
    let ready = lab.line_with("is ready");
    let clients =
        Clients::of(ready.split_whitespace().find_map(|word| word.strip_prefix("bootstrap.servers=")).unwrap());
    clients.write(&clients.producer(&[]), "orders", "a").unwrap();

    for hint in ["create topic orders", "kill leader", " reset"] {
        let line = lab.line_with(hint);
        let (code, _, stderr) = finish(klamm().args(line[line.rfind(" do ").unwrap()..].split_whitespace()));
        // The producer has made the topic already.
        assert_eq!(code, i32::from(hint.starts_with("create")), "{line}: {stderr}");
    }
    lab.signal(Signal::INT);
    assert_eq!((lab.exit_code(), lab.stdout()), (0, format!("{ready}\n")));
    assert!(!lab.stderr().contains("warning"));
}

#[test]
fn records_survive_a_killed_leader_which_comes_back_on_its_port() {
    let mut lab = Lab::start(&[]);
    let clients = Clients::of(&lab.bootstrap);
    let producer = clients.producer(&[]);
    lab.act("create topic orders replicas=1,2,3");
    clients.write(&producer, "orders", "before").unwrap();
    lab.act("kill leader orders-0");
    clients.write(&producer, "orders", "after").unwrap();
    lab.process.line_with("to lead orders-0 in epoch 1");

    lab.act("start broker 1");
    lab.act("wait until isr orders-0 is 1,2,3");
    let first_broker = lab.bootstrap.split(',').next().unwrap();
    assert_eq!(Clients::of(first_broker).read("orders", 2), ["before", "after"]);
}

#[test]
fn burst_of_like_events_is_folded_into_a_count() {
    let mut lab = Lab::start(&[]);
    lab.act("create topic orders partitions=20 replicas=1,2,3");
    lab.act("kill broker 1");
    lab.process.line_with("14 more of leader_elected");
    assert_eq!(lab.process.stderr().matches("elected broker 2").count(), 6);
}

#[test]
fn lab_of_two_brokers_works_under_an_advertised_name() {
    let lab = Lab::start(&["--brokers", "2", "--advertise", "localhost"]);
    assert_eq!(lab.bootstrap.matches("localhost:").count(), 2);
    let clients = Clients::of(&lab.bootstrap.replace("localhost", "127.0.0.1"));
    lab.act("create topic orders replicas=2,1");
    clients.write(&clients.producer(&[]), "orders", "a").unwrap();
}

#[test]
fn cut_parts_one_client_id_from_one_broker_until_it_heals() {
    let lab = Lab::start(&[]);
    let clients = Clients::of(&lab.bootstrap);
    lab.act("create topic orders replicas=1,2,3");
    lab.act("create topic invoices replicas=2,3,1");
    let billing = clients.producer(&[("client.id", "billing")]);
    clients.write(&billing, "orders", "first").unwrap();
    clients.write(&billing, "invoices", "first").unwrap();

    lab.act("cut client billing broker 1");
    lab.act("cut client newcomer broker 1");
    let through_broker_1 = Clients::of(lab.bootstrap.split(',').next().unwrap());
    let newcomer = through_broker_1.producer(&[("client.id", "newcomer"), ("max.block.ms", "500")]);
    assert!(through_broker_1.finish(newcomer.partition_count("orders")).is_err());
    let held = clients.send(&billing, "orders", "held");
    clients.write(&billing, "invoices", "second").unwrap();
    clients.write(&clients.producer(&[("client.id", "shipping")]), "orders", "passed").unwrap();

    lab.act("heal");
    assert_eq!(clients.finish(held).unwrap().offset, Some(Offset(2)));
    assert_eq!(clients.read("orders", 3), ["first", "passed", "held"]);
}

#[test]
fn lab_that_was_frozen_fences_nobody_and_keeps_the_calendar() {
    let mut lab = Lab::start(&[]);
    let clients = Clients::of(&lab.bootstrap);
    lab.act("create topic orders message.timestamp.after.max.ms=2000");
    lab.process.signal(Signal::STOP);
    // Longer than a broker's session, than a follower may lag, and than a record may be from the future.
    thread::sleep(Duration::from_secs(4));
    lab.process.signal(Signal::CONT);
    lab.process.line_with("behind the real clock");

    clients.write(&clients.producer(&[]), "orders", "a").unwrap();
    lab.act("wait 2s");
    let told = lab.process.stderr();
    assert!(!told.contains("fenced broker") && !told.contains("the ISR"), "{told}");
}

#[test]
fn full_lab_holds_producers_back_and_still_serves_what_it_has() {
    let mut lab = Lab::start(&["--brokers", "1", "--memory", "128"]);
    let clients = Clients::of(&lab.bootstrap);
    let (producer, large) = (clients.producer(&[]), "x".repeat(600_000));
    lab.act("create topic orders");
    // The disks' share is 16 MiB, which the last of these passes.
    for _ in 0..28 {
        clients.write(&producer, "bulk", &large).unwrap();
    }
    lab.process.line_with("producers must wait");
    assert!(clients.write(&clients.producer(&IMPATIENT), "bulk", "refused").is_err());
    let held = clients.send(&producer, "orders", "held");
    assert!(clients.read("bulk", 28) == [large.as_str(); 28]);

    lab.act("delete topic bulk");
    assert_eq!(clients.finish(held).unwrap().offset, Some(Offset(0)));
}

#[test]
fn nonsense_closes_only_its_own_connection() {
    let lab = Lab::start(&["--brokers", "1"]);
    let _silent = TcpStream::connect(&lab.bootstrap).unwrap();
    for nonsense in [&b"GET / HTTP/1.1\r\n\r\n"[..], &[0xff; 4], &[0, 0, 0, 2, 0, 0]] {
        let mut stream = TcpStream::connect(&lab.bootstrap).unwrap();
        stream.set_read_timeout(Some(crate::running::PATIENCE)).unwrap();
        stream.write_all(nonsense).unwrap();
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }
    let clients = Clients::of(&lab.bootstrap);
    clients.write(&clients.producer(&[("client.id", "broker-1")]), "orders", "a").unwrap();
}

#[test]
fn exit_status_of_do_tells_failure_from_bad_input() {
    let lab = Lab::start(&[]);
    let check = |action: &str, expected_code: i32, expected: &str| {
        let (code, stdout, stderr) = lab.attempt(action);
        assert!(code == expected_code && stdout.is_empty() && stderr.contains(expected), "{action}: {code} {stderr}");
    };
    lab.act("create topic orders");
    check("kil broker 1", 2, "did you mean `kill`");
    check("skew clock broker 7 by -10m", 2, "no broker 7");
    check("kill broker 7", 2, "no broker 7");
    check("wait until isr orders-0 is 1 timeout 100ms", 1, "ISR 1,2,3");
}

#[test]
fn help_of_do_lists_every_form() {
    let (code, help, _) = finish(klamm().args(["do", "--help"]));
    assert_eq!(code, 0);
    for (pattern, ..) in klamm_lab::internal::Action::FORMS.iter().chain(klamm_lab::internal::ClientCondition::FORMS) {
        assert!(help.contains(pattern), "{pattern}");
    }
}

#[test]
fn do_says_when_something_else_has_the_port() {
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = Running::start(klamm().args(["do", "heal", "--http", &other.local_addr().unwrap().to_string()]));
    drop(other.accept().unwrap());
    assert_eq!(command.exit_code(), 2);
    assert!(command.line_with("no lab answers").contains("--http"));
}

#[test]
fn lab_that_cannot_start_names_the_flag_to_change() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let check = |flags: &[&str], expected: &str| {
        let (code, stdout, stderr) = finish(klamm().arg("lab").args(flags));
        assert!(code == 2 && stdout.is_empty() && stderr.contains(expected), "{flags:?}: {code} {stderr}");
    };
    check(&["--port", &port, "--http", "0"], "another with --port");
    check(&["--port", "0", "--http", &port], "another with --http");
    check(&["--brokers", "0"], "--brokers");
    check(&["--advertise", "lab.test:9092"], "without a scheme or a port");
    check(&["--set", "num.partitions"], "KEY=VALUE");
    check(&["--topology", "rack"], "racks");
    check(&["--record-id", "headers"], "header:NAME");
    check(&["--memory", "127"], "--memory");
    check(&["--scenario", "absent.yaml"], "absent.yaml");
    check(&["--scenario", "absent.yaml", "--brokers", "2"], "--brokers");
    check(&["--port", "0", "--http", "0", "--set", "num.partitions=many"], "num.partitions");
}
