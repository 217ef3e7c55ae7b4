//! `klamm serve`: starting, stopping and refusing to start.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use klamm_settings::{NodeSettings, Properties};
use rustix::process::Signal;
use serde_json::Value;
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

#[test]
fn the_environment_sets_a_node_up_whose_log_is_json_and_warns_of_an_open_listener() {
    let (folder, controller) = (TempDir::new().unwrap(), xtask::port::Port::free().unwrap());
    let mut command = klamm();
    command.current_dir(folder.path()).args(["serve", "--log-format", "json", "--bind", "0.0.0.0"]);
    command.args(["--override", "node.id=7"]).envs([
        ("KAFKA_NODE_ID", "6"),
        ("KAFKA_PROCESS_ROLES", "broker,controller"),
        ("KAFKA_LISTENERS", &format!("PLAINTEXT://:0,CONTROLLER://{controller}")),
        ("KAFKA_ADVERTISED_LISTENERS", "PLAINTEXT://localhost:0"),
        ("KAFKA_CONTROLLER_LISTENER_NAMES", "CONTROLLER"),
        ("KAFKA_CONTROLLER_QUORUM_VOTERS", &format!("7@{controller}")),
        ("KAFKA_SSL_KEY_PASSWORD", "hunter2"),
        ("KAFKA_HEAP_OPTS", "-Xmx1G"),
    ]);
    let mut node = Running::start(&mut command);
    node.line_with("is ready");
    node.signal(Signal::TERM);
    assert_eq!(node.exit_code(), 0);
    let read = |log: &str| Vec::from_iter(log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let lines = read(&node.stderr());
    assert!(lines.iter().all(|line| line["node"] == 7) && !node.stderr().contains("hunter2"));
    let formed = lines.iter().find(|line| line["event"] == "cluster_formed").unwrap();
    assert!(formed["message"].as_str().unwrap().ends_with(formed["fields"]["cluster_id"].as_str().unwrap()));
    let warnings =
        Vec::from_iter(lines.iter().filter(|it| it["level"] == "WARN").map(|it| it["message"].as_str().unwrap()));
    assert!(
        matches!(warnings[..], [unused, open] if unused.starts_with("KAFKA_SSL_KEY_PASSWORD: ssl.key.password: ignored")
            && open.starts_with("listener PLAINTEXT reaches beyond this machine")),
        "{warnings:?}"
    );

    let (code, _, said) = finish(command.env("KAFKA_NUM_PARTITIONS", "many"));
    assert!(code == 2 && read(&said)[0]["message"].as_str().unwrap().starts_with("KAFKA_NUM_PARTITIONS: "), "{said}");
}

#[test]
fn a_lone_node_follows_the_id_the_ports_and_the_folder_that_it_is_given() {
    let (folder, controller) = (TempDir::new().unwrap(), xtask::port::Port::free().unwrap());
    let listeners = format!("PLAINTEXT://127.0.0.1:0,CONTROLLER://{controller}");
    let variables = [("KAFKA_NODE_ID", "6"), ("KAFKA_LISTENERS", &listeners), ("KAFKA_LOG_DIR", "wanted")];
    Running::start(klamm().current_dir(folder.path()).arg("serve").envs(variables)).line_with("node 6: is ready");
    assert!(folder.path().join("wanted/node.klamm").exists() && !folder.path().join("klamm-data").exists());
}

#[test]
fn each_node_of_the_compose_file_has_settings_that_need_no_warning() {
    let compose: Value = serde_saphyr::from_str(include_str!("../../../../compose.yaml")).unwrap();
    let services = compose["services"].as_object().unwrap();
    assert_eq!(services.len(), 3);
    for (name, service) in services {
        let variables = service["environment"].as_object().unwrap().iter();
        let variables =
            variables.map(|(key, value)| (key.clone(), value.as_str().unwrap().replace("://:", "://0.0.0.0:")));
        let (node, warnings) = NodeSettings::from_properties(&Properties::from_environment(variables)).unwrap();
        let own = node.voters.iter().find(|voter| voter.id == Some(node.node_id)).unwrap();
        assert_eq!((&own.address.host, &node.inter_broker_listener().unwrap().advertised.host), (name, name));
        assert_eq!(warnings, []);
    }
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let complete = r#"eval "$("$0" completions bash)"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _klamm klamm "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; echo "${COMPREPLY[@]}""#;
    for (typed, expected) in [("klamm mir", "mirror\n"), ("klamm serve --log-f", "--log-format\n")] {
        let mut bash = Command::new("bash");
        assert_eq!(finish(bash.args(["-c", complete, env!("CARGO_BIN_EXE_klamm")]).args(typed.split(' '))).1, expected);
    }
}
