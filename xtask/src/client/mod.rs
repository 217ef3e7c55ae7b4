//! The client's tests that need no faults, against Apache Kafka: all of them, and then those of transactions once more
//! with `transaction.version` lowered to 1. Then the client shares a group with other clients. Last come the tests of
//! which rights each API needs.

mod mixed;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use xtask::cluster::{Cluster, Controllers};
use xtask::install;
use xtask::process::run as run_to_end;
use xtask::program::{Jvm, Program};

/// Kafka's defaults, but for waits that the tests would only sit out.
const SETTINGS: &[(&str, &str)] = &[
    ("group.initial.rebalance.delay.ms", "0"),
    ("group.consumer.heartbeat.interval.ms", "500"),
    ("group.consumer.min.heartbeat.interval.ms", "500"),
    ("offsets.topic.num.partitions", "4"),
    ("transaction.abort.timed.out.transaction.cleanup.interval.ms", "1000"),
    ("transaction.state.log.num.partitions", "4"),
    ("transaction.state.log.replication.factor", "1"),
    ("transaction.state.log.min.isr", "1"),
];

#[derive(clap::Args)]
pub struct Args {
    /// How many brokers to start
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(i32).range(1..=9))]
    brokers: i32,
    /// The lab's `cluster` test program, to use instead of building it
    #[arg(long, value_name = "PATH")]
    tests: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let tests = args.tests.map_or_else(build_tests, Ok)?;
    let kafka = Program::kafka(Jvm::Quick)?;
    let mut cluster = Cluster::start(&kafka, args.brokers, Controllers::Combined, SETTINGS)?;
    let bootstrap = cluster.bootstrap();
    // The tool waits until the cluster serves.
    features(&bootstrap, &["describe"])?;

    println!("{kafka} with transaction.version=2");
    let mut passed = pass(&tests, &bootstrap, 2, "client::")?;
    features(&bootstrap, &["downgrade", "--feature", "transaction.version=1"])?;
    println!("{kafka} with transaction.version=1");
    passed &= pass(&tests, &bootstrap, 1, "client::transactions::")?;
    println!("{kafka} with a cooperative group of three kinds of client");
    passed &= mixed::run(&bootstrap)?;
    cluster.require_no_crash()?;
    drop(cluster);
    println!("{kafka} with logins and ACLs");
    passed &= pass_secured(&tests, &kafka)?;
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn build_tests() -> Result<PathBuf> {
    install::executable_of(install::cargo().args(["test", "--package=klamm-lab", "--test=cluster", "--no-run"]))
}

fn pass_secured(tests: &Path, kafka: &Program) -> Result<bool> {
    let mut cluster = crate::compat::security::start_cluster(kafka)?;
    let mut command = Command::new(tests);
    // Each test replaces all of the cluster's ACLs.
    command.args(["security::table::", "security::rules::", "--test-threads=1"]);
    let status = command.env("KLAMM_TEST_SECURED", cluster.bootstrap()).status();
    cluster.require_no_crash()?;
    Ok(status.with_context(|| format!("cannot run {}", tests.display()))?.success())
}

fn features(bootstrap: &str, arguments: &[&str]) -> Result<String> {
    let mut tool = Jvm::Quick.command(&install::kafka_class_path()?);
    run_to_end(tool.args(["org.apache.kafka.tools.FeatureCommand", "--bootstrap-server", bootstrap]).args(arguments))
}

fn pass(tests: &Path, bootstrap: &str, transaction_version: i16, filter: &str) -> Result<bool> {
    let mut command = Command::new(tests);
    // These tests mostly wait, so more of them can run at once than there are cores.
    command.args([filter, "--skip", "client::faults::", "--test-threads=4"]);
    command
        .env("KLAMM_TEST_BOOTSTRAP", bootstrap)
        .env("KLAMM_TEST_TRANSACTION_VERSION", transaction_version.to_string());
    Ok(command.status().with_context(|| format!("cannot run {}", tests.display()))?.success())
}
