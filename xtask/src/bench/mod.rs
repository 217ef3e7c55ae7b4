//! Klamm and Apache Kafka in turn, on one machine, with equal settings and equal load.
//!
//! Figures vary from run to run and from machine to machine: trust only the ratios within one run.

mod admin;
mod comparison;
pub mod floor;
pub mod lab;
pub mod link;
mod load;
mod measure;
pub mod mirror;
mod report;
mod sample;
pub mod scale;
mod statistics;
pub mod streams;
mod subject;
pub mod usage;
mod words;
mod workload;

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use xtask::install;
use xtask::program::{Jvm, Program};

use comparison::{Comparison, beside_floor};
use floor::Floor;
use measure::{Plan, measure};
use report::{Row, Verdict};
use workload::{WORKLOADS, Workload};

#[derive(clap::Args)]
pub struct Args {
    /// Measures one server, and so judges nothing
    #[arg(long, value_enum, value_name = "SERVER")]
    only: Option<Server>,
    /// One launch, no warm-up and two short samples: shows that it runs, not how fast
    #[arg(long)]
    trial: bool,
    /// The samples of each workload
    #[arg(long, value_name = "N", default_value_t = 5, conflicts_with = "trial")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..))]
    samples: u8,
    /// A Klamm binary to use instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// The replication factors, each on as many nodes
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "1,3")]
    #[arg(value_parser = PossibleValuesParser::new(["1", "3"]).try_map(|number| number.parse::<u8>()))]
    replicas: Vec<u8>,
    /// The workloads [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|workload| workload.name)))]
    workload: Vec<String>,
    /// How long Kafka may go on improving after its least warm-up (40 s on one node, 90 s on more)
    #[arg(long, value_name = "SECONDS", default_value_t = 400, conflicts_with = "trial")]
    extra_warm_up: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Server {
    Klamm,
    Kafka,
    Floor,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let runs = |server| args.only.is_none_or(|only| only == server);
    ensure!(runs(Server::Klamm) || args.binary.is_none(), "--binary goes only with a run of Klamm");
    if !args.trial {
        become_optimised()?;
    }
    klamm_host::real::raise_open_file_limit();
    let (machine, plan) = (usage::machine()?, args.plan());
    let klamm = runs(Server::Klamm).then(|| release_build(args.binary.clone())).transpose()?;
    let kafka = runs(Server::Kafka).then(|| Program::kafka(Jvm::Stock)).transpose()?;

    let start = Instant::now();
    let (mut rows, mut floor_rows) = (Vec::new(), Vec::new());
    for &replicas in &args.replicas {
        let floor = (replicas == 1 && runs(Server::Floor)).then(Floor::start).transpose()?;
        let ([klamm, kafka], floor) = measure([klamm.as_ref(), kafka.as_ref()], floor.as_ref(), replicas, &plan)?;
        floor_rows.extend(beside_floor(klamm.as_ref(), &floor, &plan.workloads));
        rows.extend(Comparison { replicas, klamm, kafka }.rows(&plan.workloads));
    }

    println!("On {machine}, in {} s.", start.elapsed().as_secs());
    println!("Launches: {}. Samples: {}, of up to {:?}.", plan.launches, plan.samples, plan.sample_length);
    println!("After each sample, every log ended at the count of its acknowledged records.");
    if args.only != Some(Server::Floor) {
        report::print(&format!("Kafka {}", install::KAFKA_VERSION), &rows);
    }
    if !floor_rows.is_empty() {
        report::print("The floor", &floor_rows);
    }
    let verdicts: Vec<_> = rows.iter().chain(&floor_rows).filter_map(Row::verdict).collect();
    if !args.trial && verdicts.contains(&Verdict::NotJudged) {
        eprintln!("Kafka was still improving, or the machine is too noisy: run again, with a larger --extra-warm-up");
    }
    let is_well = args.trial || verdicts.iter().all(|verdict| *verdict == Verdict::Met);
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn release_build(given: Option<PathBuf>) -> Result<Program> {
    Program::klamm(given.map_or_else(|| optimised("--bin=klamm"), Ok)?)
}

/// Naming both packages gives their dependencies one set of features, so that those are built once.
fn optimised(binary: &str) -> Result<PathBuf> {
    install::build(&["--package=klamm", "--package=xtask", binary], "release")
}

/// Gives way to a release build of this program, since the generator's time is taken from the brokers'.
fn become_optimised() -> Result<()> {
    if cfg!(debug_assertions) {
        return Err(Command::new(optimised("--bin=xtask")?).args(std::env::args_os().skip(1)).exec().into());
    }
    Ok(())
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
        Plan {
            workloads,
            launches: 3,
            samples: self.samples.into(),
            sample_length: Duration::from_secs(2),
            extra_warm_up,
        }
    }
}
