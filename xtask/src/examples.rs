//! The three example applications of `klamm-streams` as real processes, against Apache Kafka and `klamm registry`.
//!
//! Each sends its own samples, runs with exactly-once, must write what is expected here, and must stop cleanly.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use klamm_client::{Admin, ConsumedRecord, Consumer, Host, TopicPartition};
use klamm_host::real;
use xtask::cluster::{Cluster, Controllers};
use xtask::port::Port;
use xtask::process::{Process, Signal, tail};
use xtask::program::{Jvm, Program};
use xtask::{install, wait_for};

const PATIENCE: Duration = Duration::from_secs(90);
const SETTINGS: &[(&str, &str)] = &[
    ("group.initial.rebalance.delay.ms", "0"),
    ("offsets.topic.num.partitions", "2"),
    ("transaction.state.log.num.partitions", "2"),
];

/// Each output topic with its committed records, as [`line`] writes them and sorted.
type Outputs = &'static [(&'static str, &'static [&'static str])];

const ORDERS: Outputs = &[
    ("small-orders", &[r"o1 Avro \x06ann\xf4\x03"]),
    ("large-orders", &[r"o2 Avro \x06bob\xf0\x8a\x0c"]),
    ("dead-orders", &["o0 not Avro (Deserialization)", r"o3 Avro \x06eve\t (Processing)"]),
];
const TOTALS: Outputs = &[("totals", &["ann 220", "ann 250", "bob 100", "bob 101", "eve 7"])];
const CLICKS: Outputs = &[
    (
        "click-rates",
        &["ann 1 in minute 0", "ann 1 in minute 1", "ann 1 in minute 6", "ann 2 in minute 0", "bob 1 in minute 0"],
    ),
    (
        "click-pairs",
        &[
            "ann belts on the front page",
            "ann boots on the front page",
            "ann laces on the front page",
            "ann socks on the front page",
        ],
    ),
    (
        "click-profiles",
        &[
            "ann belts by Ann of Oslo",
            "ann boots by Ann of Oslo",
            "ann coats by Ann of Oslo",
            "ann laces by Ann of Oslo",
            "ann socks by Ann of Oslo",
        ],
    ),
];

#[derive(clap::Args)]
pub struct Args {
    /// The `klamm` to use instead of building it
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// The `klamm-examples` to use instead of building it
    #[arg(long, value_name = "PATH")]
    examples: Option<PathBuf>,
    /// Uses a Klamm node in place of Apache Kafka
    #[arg(long)]
    klamm: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let klamm = args.binary.map_or_else(|| install::klamm("dev"), Ok)?;
    let examples = args.examples.map_or_else(|| install::build(&["--package=klamm-examples"], "dev"), Ok)?;
    let server = if args.klamm { Program::klamm(&klamm)? } else { Program::kafka(Jvm::Quick)? };
    let mut cluster = Cluster::start(&server, 1, Controllers::Combined, SETTINGS)?;
    let (folder, servers, registry, http) = (tempfile::tempdir()?, cluster.bootstrap(), Port::free()?, Port::free()?);
    let _registry = start_registry(&klamm, &servers, &registry, &folder.path().join("registry.log"))?;

    let runs = [
        ("orders", format!("schema.registry.url=http://{registry}"), ORDERS),
        ("totals", format!("application.server={http}"), TOTALS),
        ("clicks", "repartition=true".to_owned(), CLICKS),
    ];
    let mut passed = true;
    for (name, option, outputs) in runs {
        let mut command = Command::new(&examples);
        command.args([name, "--feed", &option, "processing.guarantee=exactly_once_v2", "statestore.cache.max.bytes=0"]);
        command.args([format!("bootstrap.servers={servers}"), format!("state.dir={}", folder.path().display())]);
        let log = folder.path().join(format!("{name}.log"));
        match check(&mut command, &log, &servers, outputs) {
            Ok(()) => println!("{name} passed against {server}"),
            Err(error) => {
                println!("{name} FAILED against {server}: {error:#}\n{}", tail(&log));
                passed = false;
            }
        }
    }
    cluster.require_no_crash()?;
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn start_registry(klamm: &Path, servers: &str, port: &Port, log: &Path) -> Result<Process> {
    let mut command = Command::new(klamm);
    command.args(["registry", "--bootstrap-server", servers, "--port", &port.number.to_string()]);
    let mut process = Process::start(&mut command, log)?;
    wait_for("the registry to listen", PATIENCE, || {
        process.require_running()?;
        Ok(TcpStream::connect((Ipv4Addr::LOCALHOST, port.number)).ok().map(drop))
    })?;
    Ok(process)
}

fn check(command: &mut Command, log: &Path, servers: &str, outputs: Outputs) -> Result<()> {
    let runtime = real::runtime()?;
    let host = real::host(runtime.handle().clone());
    let read = |topic| runtime.block_on(committed(&host, servers, topic));
    let mut process = Process::start(command, log)?;
    let waited = wait_for("its results", PATIENCE, || {
        process.require_running()?;
        let is_full = |(topic, lines): &(_, &[&str])| read(*topic).is_ok_and(|found| found.len() >= lines.len());
        Ok(outputs.iter().all(is_full).then_some(()))
    });
    process.signal(Signal::TERM)?;
    let status = process.wait(PATIENCE)?;
    ensure!(status.success(), "it ended with {status} on SIGTERM");
    for (topic, expected) in outputs {
        let found = read(*topic)?;
        ensure!(found == *expected, "{topic} has {found:#?}, and should have {expected:#?}");
    }
    waited
}

async fn committed(host: &Host, servers: &str, topic: &str) -> Result<Vec<String>> {
    let admin = Admin::builder(host).set("bootstrap.servers", servers).build()?;
    let partitions = admin.describe_topic(topic).await?.partitions.len() as i32;
    let settings =
        [("bootstrap.servers", servers), ("isolation.level", "read_committed"), ("auto.offset.reset", "earliest")];
    let mut consumer = Consumer::builder(host).set_all(settings).build()?;
    consumer.assign((0..partitions).map(|index| TopicPartition::new(topic, index)))?;
    let mut records = Vec::new();
    loop {
        let polled = consumer.poll(Duration::from_secs(1)).await?.records;
        if polled.is_empty() {
            break;
        }
        records.extend(polled);
    }
    let rate = |record: &ConsumedRecord| serde_json::from_slice::<BTreeMap<String, i64>>(record.value.as_ref()?).ok();
    let first_start = records.iter().filter_map(|record| rate(record)?.get("start").copied()).min();
    let lines = records.iter().map(|record| line(record, rate(record).zip(first_start)));
    let mut lines = lines.collect::<Option<Vec<_>>>().with_context(|| format!("{topic} has a malformed record"))?;
    lines.sort();
    Ok(lines)
}

/// Leaves out what differs between runs: the ids of schemas, and the time of the first window.
fn line(record: &ConsumedRecord, rate: Option<(BTreeMap<String, i64>, i64)>) -> Option<String> {
    let value = match (rate, &record.value.as_ref()?[..]) {
        (Some((rate, first)), _) => {
            format!("{} in minute {}", rate.get("clicks")?, (rate.get("start")? - first) / 60_000)
        }
        (None, [0, _, _, _, _, body @ ..]) => format!("Avro {}", body.escape_ascii()),
        (None, text) => text.escape_ascii().to_string(),
    };
    let cause = record.headers.iter().find(|header| header.name == "__streams.errors.exception");
    let cause = cause.and_then(|header| Some(format!(" ({})", header.value.as_ref()?.escape_ascii())));
    Some(format!("{} {value}{}", record.key.as_ref()?.escape_ascii(), cause.unwrap_or_default()))
}
