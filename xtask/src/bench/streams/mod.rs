//! Klamm's Streams and Java's in turn, on one broker, with equal settings and inputs.

mod app;
mod report;
pub(super) mod topics;
mod workload;

use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use xtask::cluster::{Cluster, Controllers};
use xtask::install;
use xtask::program::{Jvm, Program};

use super::usage;
use app::{App, Pass};
use report::{Report, rate};
use topics::Topics;
use workload::{WORKLOADS, Workload};

/// A trial has this many times fewer records.
const TRIAL_DIVISOR: u64 = 100;

#[derive(clap::Args)]
pub struct Args {
    /// Measures one side, and so compares nothing
    #[arg(long, value_enum, value_name = "SIDE")]
    only: Option<Side>,
    /// The workloads [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(WORKLOADS.map(|workload| workload.name)))]
    workload: Vec<String>,
    /// How often each process goes through a workload. Its best pass counts
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    passes: u8,
    /// The most heap that Java may take
    #[arg(long, value_name = "MIB", default_value_t = 512)]
    java_heap: u32,
    /// A hundredth of the records, and no goals: shows that it runs, not how fast
    #[arg(long)]
    trial: bool,
    /// A Klamm binary to use as the broker instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// A build of klamm-streams' example `bench` to use instead of building one
    #[arg(long, value_name = "PATH")]
    app: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Side {
    Klamm,
    Java,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let machine = usage::machine()?;
    let broker = Program::klamm(args.binary.clone().map_or_else(|| install::klamm("release"), Ok)?)?;
    let mut klamm = (args.only != Some(Side::Java)).then(|| args.klamm()).transpose()?;
    let mut java = (args.only != Some(Side::Klamm)).then(|| args.java()).transpose()?;

    let (start, runtime) = (Instant::now(), klamm_host::real::runtime()?);
    let host = klamm_host::real::host(runtime.handle().clone());
    let settings = [("group.initial.rebalance.delay.ms", "0"), ("log.segment.delete.delay.ms", "0")];
    let mut cluster = Cluster::start(&broker, 1, Controllers::Combined, &settings)?;
    let (origin_ms, mut report) = (Workload::origin_ms(host.calendar_ms().try_into()?), Report::default());
    let topics = Topics::new(host, cluster.bootstrap())?;
    for workload in args.workloads() {
        runtime.block_on(topics.fill(workload, origin_ms))?;
        let expected = workload.expected(origin_ms);
        let turn = |side: Side, command: Option<&mut Command>| -> Result<Vec<Pass>> {
            let Some(command) = command else { return Ok(Vec::new()) };
            let (mut app, name) = (App::start(command)?, format!("{} on {side:?}", workload.name));
            let pass = |number| {
                runtime.block_on(topics.reset())?;
                let pass = app.pass(&workload, &topics.bootstrap).with_context(|| name.clone())?;
                let output = runtime.block_on(topics.output(&workload))?;
                ensure!(output == expected, "{name} gave {output:?} in place of {expected:?}");
                eprintln!("{name}, pass {number}: {:.0} records a CPU second", rate(&workload, &pass));
                Ok(pass)
            };
            (1..=if workload.is_large { 1 } else { args.passes }).map(pass).collect()
        };
        let ours = turn(Side::Klamm, klamm.as_mut())?;
        match workload.is_large {
            true => report.follow(&workload, &ours[0].samples),
            false => report.compare(&workload, [&ours, &turn(Side::Java, java.as_mut())?]),
        }
        cluster.require_no_crash()?;
    }

    println!("On {machine}, in {} s. Every pass gave the right output.", start.elapsed().as_secs());
    report.print();
    Ok(if report.has_missed && !args.trial { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Args {
    fn workloads(&self) -> impl Iterator<Item = Workload> {
        let is_chosen = |workload: &Workload| {
            let is_named = self.workload.is_empty() || self.workload.iter().any(|name| name == workload.name);
            is_named && !(workload.is_large && self.only == Some(Side::Java))
        };
        WORKLOADS.into_iter().filter(is_chosen).map(|mut workload| {
            workload.size /= if self.trial { TRIAL_DIVISOR } else { 1 };
            workload
        })
    }

    fn klamm(&self) -> Result<Command> {
        let example = ["--package=klamm-streams", "--example=bench", "--no-default-features", "--features=fjall,tokio"];
        Ok(Command::new(self.app.clone().map_or_else(|| install::build(&example, "release"), Ok)?))
    }

    /// The later flags win over those of a broker's heap.
    fn java(&self) -> Result<Command> {
        let mut java = Jvm::Stock.command(&install::java_class_path("compat/StreamsBench.java")?);
        java.args(["-Xms64M", &format!("-Xmx{}M", self.java_heap), "StreamsBench"]);
        Ok(java)
    }
}
