//! `klamm serve`: starting, stopping and refusing to start.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::clients::Clients;
use crate::{Running, finish, klamm};

/// The built-in single node, moved to `port` and to a free port for its controller.
fn serve(folder: &Path, port: u16) -> Command {
    let controller = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = klamm();
    command.current_dir(folder).arg("serve");
    command.args(["--override", &format!("listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://{controller}")]);
    command.args(["--override", &format!("controller.quorum.voters=1@{controller}")]);
    command
}

fn clients_of(node: &mut Running) -> Clients {
    node.line_with("is ready");
    Clients::of(node.line_with("listens on PLAINTEXT://").rsplit_once("://").unwrap().1)
}

#[track_caller]
fn check_refused(command: &mut Command, expected: &[&str]) {
    let (code, stdout, stderr) = finish(command);
    assert_eq!((code, stdout.as_str()), (2, ""), "{stderr}");
    let error = stderr.lines().find(|line| line.starts_with("error: ")).unwrap_or_else(|| panic!("{stderr}"));
    assert!(expected.iter().all(|part| error.contains(part)), "{error}");
}

#[test]
fn node_keeps_its_records_over_a_stop_by_either_signal() {
    let folder = TempDir::new().unwrap();
    let mut written = Vec::new();
    for (signal, name) in [(Signal::TERM, "SIGTERM"), (Signal::INT, "SIGINT")] {
        let mut node = Running::start(&mut serve(folder.path(), 0));
        let clients = clients_of(&mut node);
        clients.write(&clients.producer(&[]), "orders", name).unwrap();
        written.push(name);
        assert_eq!(clients.read("orders", written.len()), written);

        node.signal(signal);
        assert_eq!(node.exit_code(), 0);
        let log = node.stderr();
        assert!(log.contains(&format!("stops on {name}")) && log.contains("has stopped"), "{log}");
        assert!(!log.contains("unclean"), "{log}");
        assert_eq!(node.stdout(), "");
    }
    assert!(folder.path().join("klamm-data/orders-0/00000000000000000000.log").is_file());
}

#[test]
fn taken_port_names_the_setting_to_change() {
    let (folder, taken) = (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port();
    check_refused(&mut serve(folder.path(), port), &[&port.to_string(), "listeners"]);
}

#[test]
fn folder_of_a_running_node_is_refused() {
    let folder = TempDir::new().unwrap();
    let mut first = Running::start(&mut serve(folder.path(), 0));
    first.line_with("is ready");
    check_refused(&mut serve(folder.path(), 0), &["klamm-data", "in use"]);
}

#[test]
fn bad_settings_are_named_with_their_place_and_nothing_is_made() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("bad.properties"), "node.id=1\nnum.partitions=many\n").unwrap();
    fs::write(folder.path().join("huge.properties"), vec![b'#'; 2 << 20]).unwrap();
    let check = |arguments: &[&str], expected: &[&str]| {
        check_refused(klamm().current_dir(folder.path()).arg("serve").args(arguments), expected);
    };
    check(&["absent.properties"], &["cannot read", "absent.properties"]);
    check(&["bad.properties"], &["bad.properties:2", "num.partitions", "many"]);
    check(&["huge.properties"], &["huge.properties", "too large"]);
    check(&["--override", "num.partitions"], &["--override", "KEY=VALUE"]);
    check(&["--override", "num.partitions=0"], &["--override", "num.partitions"]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn misspelt_setting_gets_a_suggestion_and_the_node_starts() {
    let folder = TempDir::new().unwrap();
    let mut node = Running::start(serve(folder.path(), 0).args(["--override", "num.partition=3"]));
    assert!(node.line_with("WARN").contains("did you mean num.partitions"));
    node.line_with("is ready");
}
