//! The Java client, librdkafka and franz-go connect to a node in every secured way, and manage its ACLs and users.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use xtask::cluster::{Cluster, Controllers};
use xtask::port::Port;
use xtask::process::run as run_to_end;
use xtask::program::Program;
use xtask::secured::{CAROL, STORE_PASSWORD, file, scram_login};
use xtask::{install, repository};

use super::tools::follow_text;
use super::tools::host::ToolHost;
use super::{Setup, Tally};

const TRANSCRIPTS: [(&str, &str); 2] = [
    ("compat/tools/security.txt", "Kafka's tools log in, manage ACLs and are held to them"),
    ("compat/tools/users.txt", "they manage users and quotas, and Java's clients use TLS with each login"),
];
const USERS: [&str; 4] = ["admin", "node", "alice", "bob"];

fn jaas(user: &str, password: &str, more: &str) -> String {
    let module = "org.apache.kafka.common.security.plain.PlainLoginModule";
    format!("{module} required username=\"{user}\" password=\"{password}\"{more};")
}

/// One node whose listeners both ask for a login. A user's password is its name and `-secret`.
pub fn start_cluster(program: &Program) -> Result<Cluster> {
    let mut cluster = prepare(program)?;
    cluster.launch().and_then(|()| cluster.wait_until_listening()).map(|()| cluster)
}

fn users() -> String {
    jaas("node", "node-secret", &USERS.map(|user| format!(" user_{user}=\"{user}-secret\"")).concat())
}

fn prepare(program: &Program) -> Result<Cluster> {
    let jaas = users();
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
    Cluster::prepare(program, 1, Controllers::Combined, &settings)
}

/// Adds the listeners SECURE, with TLS and every mechanism, and MUTUAL, which goes by certificates.
fn add_tls(cluster: &mut Cluster, secure: &Port, mutual: &Port) -> Result<()> {
    let (plain, node) = (cluster.bootstrap(), cluster.node(1));
    let controller = node.controller_port.as_ref().expect("it has both roles");
    let (for_clients, scram) =
        (format!("PLAINTEXT://{plain},SECURE://{secure},MUTUAL://{mutual}"), xtask::secured::SCRAM_MODULE);
    node.configure(&format!(
        "listeners={for_clients},CONTROLLER://{controller}
        advertised.listeners={for_clients}
        listener.security.protocol.map=PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT,SECURE:SASL_SSL,MUTUAL:SSL
        listener.name.secure.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
        listener.name.secure.plain.sasl.jaas.config={}
        listener.name.secure.scram-sha-256.sasl.jaas.config={scram} required;
        listener.name.secure.scram-sha-512.sasl.jaas.config={scram} required;
        listener.name.mutual.ssl.client.auth=required
        ssl.keystore.location={}
        ssl.keystore.password={STORE_PASSWORD}
        listener.name.mutual.ssl.truststore.location={}
        listener.name.mutual.ssl.truststore.type=PEM",
        users(),
        file("node.p12"),
        file("authority.pem"),
    ))
}

/// A file of Java's settings for each way to connect.
fn write_logins(folder: &Path) -> Result<()> {
    let sasl = |protocol: &str, mechanism: &str, jaas: String| {
        format!("security.protocol={protocol}\nsasl.mechanism={mechanism}\nsasl.jaas.config={jaas}\n")
    };
    let trust =
        format!("ssl.truststore.location={}\nssl.truststore.password={STORE_PASSWORD}\n", file("authority.p12"));
    let secure = |mechanism, jaas| sasl("SASL_SSL", mechanism, jaas) + &trust;
    let keystore = format!("ssl.keystore.location={}\nssl.keystore.password={STORE_PASSWORD}\n", file("carol.p12"));
    let files = [
        ("admin", sasl("SASL_PLAINTEXT", "PLAIN", jaas("admin", "admin-secret", ""))),
        ("alice", sasl("SASL_PLAINTEXT", "PLAIN", jaas("alice", "alice-secret", ""))),
        ("wrong", sasl("SASL_PLAINTEXT", "PLAIN", jaas("alice", "guess", ""))),
        ("alice-tls", secure("PLAIN", jaas("alice", "alice-secret", "")) + "ssl.enabled.protocols=TLSv1.2\n"),
        ("dora-256", secure("SCRAM-SHA-256", scram_login("dora", "dora-secret"))),
        ("dora-512", secure("SCRAM-SHA-512", scram_login("dora", "dora-secret"))),
        ("dora-wrong", secure("SCRAM-SHA-512", scram_login("dora", "guess"))),
        ("carol", format!("security.protocol=SSL\n{trust}{keystore}")),
    ];
    Ok(files.iter().try_for_each(|(name, settings)| fs::write(folder.join(name), settings))?)
}

/// Needs `go`.
fn franz_go() -> Result<PathBuf> {
    let module = repository().join("compat/franz-go");
    let folder =
        install::cached("franz-go-secured", &[&module.join("go.sum"), &module.join("secured/main.go")], |folder| {
            run_to_end(
                Command::new("go")
                    .args(["build", "-buildvcs=false", "-o"])
                    .arg(folder)
                    .arg("./secured")
                    .current_dir(&module),
            )
        })?;
    Ok(folder.join("secured"))
}

pub fn run(setup: &Setup, tally: &mut Tally) -> Result<()> {
    let (mut python, mut go) = (Command::new(install::python()?), Command::new(franz_go()?));
    let (mut cluster, secure, mutual) = (prepare(&setup.program)?, Port::free()?, Port::free()?);
    add_tls(&mut cluster, &secure, &mutual)?;
    cluster.launch().and_then(|()| cluster.wait_until_listening())?;
    let mut host = ToolHost::start(&cluster.bootstrap())?;
    let (logins, failed_before) = (tempfile::tempdir()?, tally.failed);
    write_logins(logins.path())?;
    let (secure, mutual) = (secure.to_string(), mutual.to_string());

    for (path, what) in TRANSCRIPTS {
        let began = Instant::now();
        let text =
            fs::read_to_string(repository().join(path))?.replace("$LOGINS", &logins.path().display().to_string());
        let text = text.replace("$SECURE", &secure).replace("$MUTUAL", &mutual);
        tally.count(what, &follow_text(&text, &mut host, &cluster.node(1).data(), path), began.elapsed());
    }

    python.args(["-B", "security.py", &cluster.bootstrap(), &secure, &mutual, &file(""), CAROL]);
    go.args([&secure, &mutual, &file("")]);
    for (command, what) in [
        (
            python.current_dir(repository().join("compat")),
            "librdkafka manages ACLs and users, and uses TLS with each login",
        ),
        (&mut go, "franz-go uses TLS with each login"),
    ] {
        let began = Instant::now();
        tally.count(what, &run_to_end(command).map(drop), began.elapsed());
    }

    let log = fs::read_to_string(cluster.node(1).log())?;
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
