//! Klamm and Apache Kafka in turn, on one machine, with equal settings and equal load.
//!
//! Figures vary from run to run and from machine to machine: trust only the ratios within one run.

mod admin;
mod generator;
pub mod lab;
pub mod link;
mod measure;
pub mod mirror;
mod report;
mod statistics;
pub mod streams;
mod subject;
pub mod usage;
mod workload;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use xtask::install;
use xtask::program::{Jvm, Program};

use measure::{Plan, measure};
use report::{Comparison, Row, TABLE_HEAD, Verdict};
use workload::{WORKLOADS, Workload};

#[derive(clap::Args)]
pub struct Args {
    /// Measures one server, and so judges nothing
    #[arg(long, value_enum, value_name = "SERVER")]
    only: Option<Server>,
    /// One launch, no warm-up and two short samples: shows that it runs, not how fast
    #[arg(long)]
    trial: bool,
    /// A Klamm binary to use instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// The replication factors, each on as many nodes
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "1,3")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=9))]
    replicas: Vec<u8>,
    /// The workloads [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|workload| workload.name)))]
    workload: Vec<String>,
    /// How long Kafka may go on improving after its least warm-up (40 s on one node, 90 s on more)
    #[arg(long, value_name = "SECONDS", default_value_t = 120, conflicts_with = "trial")]
    extra_warm_up: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Server {
    Klamm,
    Kafka,
}

pub fn run(args: Args) -> Result<ExitCode> {
    ensure!(args.only != Some(Server::Kafka) || args.binary.is_none(), "--binary does not go with --only kafka");
    let (machine, plan) = (usage::machine()?, args.plan());
    let build = || Program::klamm(args.binary.clone().map_or_else(|| install::klamm("release"), Ok)?);
    let klamm = (args.only != Some(Server::Kafka)).then(build).transpose()?;
    let kafka = (args.only != Some(Server::Klamm)).then(|| Program::kafka(Jvm::Stock)).transpose()?;

    let start = Instant::now();
    let mut rows = Vec::new();
    for &replicas in &args.replicas {
        let turn = |program: &Option<Program>| {
            let measure =
                |program| measure(program, replicas, &plan).with_context(|| format!("{program}, RF {replicas}"));
            program.as_ref().map(measure).transpose()
        };
        rows.extend(Comparison { replicas, klamm: turn(&klamm)?, kafka: turn(&kafka)? }.rows(&plan.workloads));
    }

    let servers: Vec<_> = klamm.iter().chain(&kafka).map(Program::to_string).collect();
    println!("{} on {machine}, in {} s.", servers.join(" and "), start.elapsed().as_secs());
    println!("Launches: {}. Samples: {}, of up to {:?}.", plan.launches, plan.samples, plan.sample_length);
    println!("After each sample, every log ended at the count of its acknowledged records.\n\n{TABLE_HEAD}");
    rows.iter().for_each(|row| println!("{row}"));
    let verdicts: Vec<_> = rows.iter().filter_map(Row::verdict).collect();
    if !args.trial && verdicts.contains(&Verdict::NotJudged) {
        eprintln!("Kafka was still improving: run again with a larger --extra-warm-up");
    }
    let is_well = args.trial || verdicts.iter().all(|verdict| *verdict == Verdict::Met);
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Args {
    fn plan(&self) -> Plan {
        let is_chosen =
            |workload: &&Workload| self.workload.is_empty() || self.workload.iter().any(|name| name == workload.name);
        let workloads = WORKLOADS.iter().filter(is_chosen).collect();
        if self.trial {
            return Plan {
                workloads,
                launches: 1,
                samples: 2,
                sample_length: Duration::from_millis(500),
                extra_warm_up: None,
            };
        }
        let extra_warm_up = Some(Duration::from_secs(self.extra_warm_up));
        Plan { workloads, launches: 3, samples: 5, sample_length: Duration::from_secs(2), extra_warm_up }
    }
}
