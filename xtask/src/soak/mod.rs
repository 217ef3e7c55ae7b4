//! Three secured nodes under load, of which two are killed, stopped and wiped in turn. The third runs throughout, so
//! that anything which it fails to give back adds up.

mod ledger;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use klamm_client::OffsetSpec;
use xtask::cluster::{Cluster, Controllers};
use xtask::load::{self, Load};
use xtask::program::Program;
use xtask::{install, secured, watch};

use crate::compat::tally::Tally;
use ledger::Ledger;

const SURVIVOR: i32 = 1;
const SETTINGS: &[(&str, &str)] = &[
    ("broker.heartbeat.interval.ms", "500"),
    ("broker.session.timeout.ms", "4000"),
    ("leader.imbalance.check.interval.seconds", "5"),
    ("log.initial.task.delay.ms", "1000"),
    ("log.retention.check.interval.ms", "1000"),
    ("log.retention.bytes", "33554432"),
    ("internal.log.segment.bytes", "4194304"),
    ("offsets.topic.num.partitions", "3"),
    ("offsets.topic.segment.bytes", "1048576"),
    ("transaction.state.log.num.partitions", "3"),
    ("transaction.state.log.segment.bytes", "1048576"),
];
/// What is measured, its unit, and by how many of those it may grow besides a tenth.
const GAUGES: [(&str, &str, f64, f64); 2] =
    [("process_resident_memory_bytes", "MiB", 1_048_576.0, 2.0), ("process_open_fds", "files", 1.0, 4.0)];
const CALM_SECONDS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value = "30m", value_parser = humantime::parse_duration)]
    time: Duration,
    /// A Klamm binary to use instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    Stop,
    Wipe,
}

const FAULTS: [Fault; 5] = [Fault::Kill, Fault::Kill, Fault::Stop, Fault::Kill, Fault::Wipe];

pub fn run(args: Args) -> Result<ExitCode> {
    let program = Program::klamm(args.binary.map_or_else(|| install::klamm("release"), Ok)?)?;
    let security = secured::nodes();
    let mut cluster =
        Cluster::prepare(&program, 3, Controllers::Combined, &[&secured::borrowed(&security), SETTINGS].concat())?;
    cluster.watch().and_then(|()| cluster.launch()).and_then(|()| cluster.wait_until_ready())?;
    let (mut tally, mut samples, began) = (Tally::default(), Vec::new(), Instant::now());
    let outcome = soak(&mut cluster, args.time, &mut samples).with_context(|| cluster.logs());
    tally.count(
        outcome.as_deref().unwrap_or("nothing is lost"),
        &outcome.as_ref().map(drop).map_err(|it| anyhow::anyhow!("{it:#}")),
        began.elapsed(),
    );
    for (place, gauge) in GAUGES.into_iter().enumerate().filter(|_| outcome.is_ok()) {
        let (what, outcome) = judge(gauge, &Vec::from_iter(samples.iter().map(|sample| sample[place])));
        tally.count(&what, &outcome, Duration::ZERO);
    }
    Ok(if tally.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn soak(cluster: &mut Cluster, time: Duration, samples: &mut Vec<[f64; GAUGES.len()]>) -> Result<String> {
    let client = [vec![("bootstrap.servers", cluster.bootstrap())], secured::client("node", "node-secret")].concat();
    let (load, ledger) =
        (Load::start(client.clone(), &[("internal.segment.bytes", "4194304")])?, Ledger::start(client)?);
    let (began, mut faults) = (Instant::now(), 0);
    for (fault, id) in FAULTS.into_iter().cycle().zip([2, 3].into_iter().cycle()).take_while(|_| began.elapsed() < time)
    {
        eprintln!("{:>5} s: {fault:?} node {id}; node {SURVIVOR} has {:?}", began.elapsed().as_secs(), samples.last());
        match fault {
            Fault::Kill => cluster.node(id).kill()?,
            Fault::Stop => ensure!(cluster.node(id).stop()?.success(), "node {id} did not stop cleanly"),
            Fault::Wipe => cluster.node(id).kill().and_then(|()| Ok(fs::remove_dir_all(cluster.node(id).data())?))?,
        }
        faults += 1;
        load.wait_for_new_writes(cluster, &format!("without node {id}"))?;
        cluster.launch().and_then(|()| cluster.wait_until_ready())?;
        for _ in 0..CALM_SECONDS {
            sleep(Duration::from_secs(1));
            let (_, metrics) = cluster.node(SURVIVOR).get("/metrics")?;
            let read = GAUGES.map(|(name, _, unit, _)| watch::sum(&metrics, name).map(|value| value / unit));
            samples
                .push([read[0].context("this system does not tell a process's memory")?, read[1].unwrap_or_default()]);
        }
        ledger.check()?;
    }
    let (transactions, runtime) = (ledger.finish()?, tokio::runtime::Builder::new_current_thread().build()?);
    let records = load.finish(cluster, |admin| {
        // Retention has to come to rest.
        sleep(Duration::from_secs(5));
        runtime.block_on(load::offsets(admin, OffsetSpec::Earliest))
    })?;
    Ok(format!(
        "{faults} faults: none of {records} records and {transactions} transactions failed, was lost or came twice"
    ))
}

/// The first quarter is for warming up.
fn judge((name, unit, _, slack): (&str, &str, f64, f64), samples: &[f64]) -> (String, Result<()>) {
    let median = |quarter: usize| {
        let mut part = samples[samples.len() * quarter / 4..samples.len() * (quarter + 1) / 4].to_vec();
        part.sort_by(f64::total_cmp);
        part.get(part.len() / 2).copied().unwrap_or(f64::NAN)
    };
    let medians = [0, 1, 2, 3].map(median);
    let outcome = if medians[3] <= medians[1] * 1.1 + slack { Ok(()) } else { Err(anyhow::anyhow!("it has grown")) };
    (format!("{name} of node {SURVIVOR}, as the median of each quarter: {medians:.1?} {unit}"), outcome)
}
