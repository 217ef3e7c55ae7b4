//! How cost grows: each dimension is measured at two sizes, of which the larger is ten times the work.

mod connections;
mod log;
mod members;
mod partitions;
mod pressure;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use xtask::program::{Jvm, Program};

use super::statistics::rounded;
use super::subject::Subject;
use super::usage;

const FACTOR: usize = 10;
/// A figure may grow by this much more than its work, since each is measured once.
const NOISE: f64 = 1.5;
/// What a few syncs or reads of a disk may add to a short time.
const NOISE_SECONDS: f64 = 0.1;
const PRESSURE: &str = "pressure";

struct Dimension {
    name: &'static str,
    unit: &'static str,
    smaller: usize,
    replicas: u8,
    measure: fn(&mut Subject, usize) -> Result<Vec<Cost>>,
}

const DIMENSIONS: [Dimension; 4] = [
    Dimension { name: "partitions", unit: "partitions", smaller: 1000, replicas: 3, measure: partitions::measure },
    Dimension { name: "connections", unit: "connections", smaller: 100, replicas: 1, measure: connections::measure },
    Dimension { name: "log", unit: "MB", smaller: 1000, replicas: 1, measure: log::measure },
    Dimension { name: "members", unit: "members", smaller: 10, replicas: 1, measure: members::measure },
];

struct Cost {
    label: String,
    value: f64,
    /// How many times as much work the larger size is for it.
    work: f64,
    /// So much more is noise too.
    slack: f64,
}

impl Cost {
    fn of_all(label: impl ToString, value: f64) -> Self {
        Self { label: label.to_string(), value, work: FACTOR as f64, slack: 0.0 }
    }

    fn of_each(label: &str, value: f64) -> Self {
        Self { work: 1.0, ..Self::of_all(label, value) }
    }

    /// A time that the size must not matter to.
    fn constant(label: &str, seconds: f64) -> Self {
        Self { slack: NOISE_SECONDS, ..Self::of_each(label, seconds) }
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// What to measure [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(DIMENSIONS.iter().map(|it| it.name).chain([PRESSURE])))]
    only: Vec<String>,
    /// Measures Apache Kafka, without a warm-up, in place of Klamm
    #[arg(long, conflicts_with = "binary")]
    kafka: bool,
    /// A tenth of each size: shows that it runs, and judges nothing
    #[arg(long)]
    trial: bool,
    /// A Klamm binary to use instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if !args.trial {
        super::become_optimised()?;
    }
    klamm_host::real::raise_open_file_limit();
    let program = if args.kafka { Program::kafka(Jvm::Stock) } else { super::release_build(args.binary.clone()) }?;
    let is_chosen = |name: &str| args.only.is_empty() || args.only.iter().any(|only| only == name);
    println!("{program} on {}.", usage::machine()?);
    let mut is_well = true;
    for Dimension { name, unit, smaller, replicas, measure } in DIMENSIONS.into_iter().filter(|it| is_chosen(it.name)) {
        let smaller = if args.trial { smaller / FACTOR } else { smaller };
        let at = |size| {
            let costs = Subject::launch(&program, replicas)?.0.with_logs(|subject| measure(subject, size));
            costs.with_context(|| format!("{name}: {size} {unit}"))
        };
        let (small, large) = (at(smaller)?, at(smaller * FACTOR)?);
        println!(
            "\n| RF {replicas} | {smaller} {unit} | {} | Growth | Work |\n|---|---|---|---|---|",
            smaller * FACTOR
        );
        for (Cost { label, value: small, work, slack }, Cost { value: large, .. }) in small.into_iter().zip(large) {
            let verdict = if large <= small * work * NOISE + slack { "" } else { ": OUTGROWN" };
            let [small, large, growth] = [small, large, large / small].map(rounded);
            println!("| {label} | {small} | {large} | {growth} | {work}{verdict} |");
            is_well &= verdict.is_empty();
        }
    }
    if is_chosen(PRESSURE) {
        is_well &= pressure::measure(&program)?;
    }
    Ok(if is_well || args.trial { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

/// In milliseconds of CPU a second, while the benchmark does nothing.
fn idle_cpu(subject: &Subject) -> Result<f64> {
    const TIME: Duration = Duration::from_secs(15);
    let sample = subject.sample(|| {
        std::thread::sleep(TIME);
        Ok(1)
    })?;
    Ok(sample.server_cpu.as_secs_f64() * 1e3 / sample.time.as_secs_f64())
}

fn rss_mib(subject: &Subject) -> Result<f64> {
    usage::rss_mib(&subject.cluster.pids())
}
