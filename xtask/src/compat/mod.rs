//! Programs that others wrote for Kafka, against a cluster. `compat/README.md` describes each part.

mod copier;
mod driver;
mod history;
mod lab;
mod librdkafka;
mod registry;
pub mod security;
mod story;
mod streams;
mod suites;
pub mod tally;
mod target;
mod tools;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use xtask::install;
use xtask::program::{Jvm, Program};

use tally::Tally;

const PARTS: &[Part] = &[
    Part { name: "kills", about: "Three clients write and read while brokers are killed", run: story::run },
    Part { name: "franz-go", about: "franz-go's own tests", run: suites::franz_go::run },
    Part { name: "kafka-python", about: "kafka-python's own integration tests", run: suites::kafka_python::run },
    Part { name: "librdkafka", about: "Every call of confluent-kafka, with Kafka's results", run: librdkafka::run },
    Part { name: "tools", about: "Kafka's command-line tools", run: tools::run },
    Part {
        name: "security",
        about: "Three clients over TLS and each login; ACLs, users and quotas",
        run: security::run,
    },
    Part { name: "copier", about: "Kafka's transactional copier while brokers are killed", run: copier::run },
    Part { name: "streams", about: "A Java Kafka Streams application while brokers are killed", run: streams::run },
    Part { name: "registry", about: "confluent-kafka's Avro against the Schema Registry", run: registry::run },
    Part { name: "lab", about: "The live lab, its audit and its examples under outside clients", run: lab::run },
];

struct Part {
    name: &'static str,
    about: &'static str,
    /// A check that fails goes in the tally. An error means that the part could not run.
    run: fn(&Setup, &mut Tally) -> Result<()>,
}

/// What every part is told.
pub struct Setup {
    pub program: Program,
    /// The Klamm binary that was named, for a registry beside Apache Kafka.
    pub registry: Option<PathBuf>,
    pub quick: bool,
    /// The tests that a client's suite is limited to, if any.
    pub tests: Vec<String>,
    /// Whether a part records its outcomes as Kafka's.
    pub renew: bool,
}

#[derive(clap::Args)]
pub struct Args {
    /// The parts to run [default: all]
    #[arg(value_name = "PART", value_parser = part_names())]
    parts: Vec<String>,
    /// A short selection from each part
    #[arg(long)]
    quick: bool,
    /// The server to check
    #[arg(long, value_enum, default_value_t = Server::Klamm)]
    against: Server,
    /// A Klamm binary to use instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Runs only this test of a client's suite, as named in its on-kafka.txt; may be repeated
    #[arg(long = "test", value_name = "NAME", requires = "parts")]
    tests: Vec<String>,
    /// With --against kafka: rewrites the recorded outcomes of a suite, or of librdkafka, instead of checking them
    #[arg(long, conflicts_with_all = ["quick", "tests"])]
    renew: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Server {
    Klamm,
    Kafka,
}

fn part_names() -> PossibleValuesParser {
    PossibleValuesParser::new(PARTS.iter().map(|part| PossibleValue::new(part.name).help(part.about)))
}

pub fn run(args: Args) -> Result<ExitCode> {
    let takes_binary = args.against == Server::Klamm || args.parts.iter().any(|part| part == "registry");
    ensure!(takes_binary || args.binary.is_none(), "--binary goes with --against kafka only for the part registry");
    ensure!(args.against == Server::Kafka || !args.renew, "--renew needs --against kafka");
    let program = match (args.against, args.binary.clone()) {
        (Server::Kafka, _) => Program::kafka(Jvm::Quick)?,
        (Server::Klamm, Some(binary)) => Program::klamm(binary)?,
        (Server::Klamm, None) => Program::klamm(install::klamm("release")?)?,
    };
    let setup = Setup { program, registry: args.binary, quick: args.quick, tests: args.tests, renew: args.renew };
    let mut tally = Tally::default();
    for part in PARTS.iter().filter(|part| args.parts.is_empty() || args.parts.iter().any(|name| name == part.name)) {
        println!("{}, against {}", part.name, setup.program);
        (part.run)(&setup, &mut tally).with_context(|| format!("cannot run the part {}", part.name))?;
    }
    println!("{} passed, {} failed, {} not judged", tally.passed, tally.failed, tally.not_judged);
    Ok(if tally.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
