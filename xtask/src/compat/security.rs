//! The Java client and librdkafka log in to a node, are held to its ACLs, and manage them.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use xtask::cluster::{Cluster, Controllers};
use xtask::process::run as run_to_end;
use xtask::program::Program;
use xtask::{install, repository};

use super::tools::follow_text;
use super::tools::host::ToolHost;
use super::{Setup, Tally};

const TRANSCRIPT: &str = "compat/tools/security.txt";
const USERS: [&str; 4] = ["admin", "node", "alice", "bob"];

fn jaas(user: &str, password: &str, more: &str) -> String {
    let module = "org.apache.kafka.common.security.plain.PlainLoginModule";
    format!("{module} required username=\"{user}\" password=\"{password}\"{more};")
}

/// One node whose listeners both ask for a login. A user's password is its name and `-secret`.
pub fn start_cluster(program: &Program) -> Result<Cluster> {
    let jaas = jaas("node", "node-secret", &USERS.map(|user| format!(" user_{user}=\"{user}-secret\"")).concat());
    let settings = [
        ("listener.security.protocol.map", "PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT"),
        ("inter.broker.listener.name", "PLAINTEXT"),
        ("sasl.enabled.mechanisms", "PLAIN"),
        ("sasl.mechanism.inter.broker.protocol", "PLAIN"),
        ("sasl.mechanism.controller.protocol", "PLAIN"),
        ("listener.name.plaintext.plain.sasl.jaas.config", &jaas),
        ("listener.name.controller.plain.sasl.jaas.config", &jaas),
        ("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"),
        ("super.users", "User:admin;User:node"),
        ("group.initial.rebalance.delay.ms", "0"),
        ("offsets.topic.num.partitions", "1"),
        ("transaction.state.log.num.partitions", "1"),
    ];
    Cluster::start(program, 1, Controllers::Combined, &settings)
}

pub fn run(setup: &Setup, tally: &mut Tally) -> Result<()> {
    let mut python = Command::new(install::python()?);
    let mut cluster = start_cluster(&setup.program)?;
    let mut host = ToolHost::start(&cluster.bootstrap())?;
    let (logins, failed_before) = (tempfile::tempdir()?, tally.failed);
    for (file, user, password) in
        [("admin", "admin", "admin-secret"), ("alice", "alice", "alice-secret"), ("wrong", "alice", "guess")]
    {
        let jaas = jaas(user, password, "");
        let settings = format!("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config={jaas}\n");
        std::fs::write(logins.path().join(file), settings)?;
    }

    let began = Instant::now();
    let text = std::fs::read_to_string(repository().join(TRANSCRIPT))?;
    let text = text.replace("$LOGINS", &logins.path().display().to_string());
    let outcome = follow_text(&text, &mut host, &cluster.node(1).data(), TRANSCRIPT);
    tally.count("Kafka's tools log in, manage ACLs and are held to them", &outcome, began.elapsed());

    let began = Instant::now();
    python.args(["-B", "security.py", &cluster.bootstrap()]).current_dir(repository().join("compat"));
    tally.count("librdkafka does the same", &run_to_end(&mut python).map(drop), began.elapsed());

    let log = std::fs::read_to_string(cluster.node(1).log())?;
    let is_quiet = || {
        ensure!(!log.contains("-secret") && !log.contains("guess"), "the log holds one");
        Ok(())
    };
    tally.count(
        "the node runs on, and has logged no password",
        &cluster.require_no_crash().and_then(|()| is_quiet()),
        Duration::ZERO,
    );
    if tally.failed > failed_before {
        eprintln!("{}\n{}", host.logs(), cluster.logs());
    }
    Ok(())
}
