//! Chores: compatibility runs, benchmarks, planted bugs, fuzzing, packages and the static site.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod bench;
mod client;
mod compat;
mod conformance;
mod differential;
mod examples;
mod fuzz;
mod mirror;
mod mutants;
mod package;
mod site;
mod soak;
mod streams;

use std::fmt::Display;
use std::process::ExitCode;

use clap::Parser;

/// Klamm's chores. Each exits with 0 when all is well, 1 when a check failed, and 2 when it could not run.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Measures Klamm beside Apache Kafka, and the floor, in about half an hour
    Bench(bench::Args),
    /// Measures how fast the simulator, `explore`, `check` and the live lab are, in about a minute
    BenchLab(bench::lab::Args),
    /// Measures Klamm's mirror beside MirrorMaker 2, in about five minutes
    BenchMirror(bench::mirror::Args),
    /// Measures how cost grows with partitions, connections, bytes and members, and under pressure, in five minutes
    BenchScale(bench::scale::Args),
    /// Measures Klamm's Streams beside Java's, in about ten minutes
    BenchStreams(bench::streams::Args),
    /// Runs the Rust client's tests against Apache Kafka
    Client(client::Args),
    /// Runs outside Kafka clients, their test suites and Kafka's tools against a cluster
    Compat(compat::Args),
    /// Plays scenarios on Apache Kafka, and says whether their expectations hold there too
    Conformance(conformance::Args),
    /// Sends the same requests to Klamm and to Apache Kafka, and compares the replies
    Differential(differential::Args),
    /// The benchmark's server that only moves bytes
    #[command(hide = true)]
    Floor,
    /// Fuzzes the parsers, for ten minutes each
    Fuzz(fuzz::Args),
    /// Installs Apache Kafka and prints its Java class path, for running its tools
    ClassPath,
    /// Installs the Python clients and prints the path of the Python that has them
    Python,
    /// Runs Klamm's mirror and MirrorMaker 2 between Apache Kafka and Klamm, with kills and bad input
    Mirror(mirror::Args),
    /// Plants bugs in a copy of the tree, and demands that the checker catch each
    Mutants(mutants::Args),
    /// Builds the release archive and the Python wheel, and can try every way to install
    Package(package::Args),
    /// Builds the lab as a static site, and can run the browser's tests on it
    Site(site::Args),
    /// Kills nodes under load for half an hour, and demands no loss, and flat memory and open files
    Soak(soak::Args),
    /// Gives Klamm's Streams and Java's the same generated records, and compares their results
    Streams(streams::Args),
    /// Runs the three example applications of Streams against Apache Kafka, and checks their output
    StreamsExamples(examples::Args),
}

fn main() -> ExitCode {
    let outcome = match Chore::parse() {
        Chore::Bench(args) => bench::run(args),
        Chore::BenchLab(args) => bench::lab::run(args),
        Chore::BenchMirror(args) => bench::mirror::run(args),
        Chore::BenchScale(args) => bench::scale::run(args),
        Chore::Floor => bench::floor::serve(),
        Chore::BenchStreams(args) => bench::streams::run(args),
        Chore::Client(args) => client::run(args),
        Chore::Compat(args) => compat::run(args),
        Chore::Conformance(args) => conformance::run(args),
        Chore::Differential(args) => differential::run(args),
        Chore::Mirror(args) => mirror::run(args),
        Chore::Mutants(args) => mutants::run(args),
        Chore::Fuzz(args) => fuzz::run(args),
        Chore::Package(args) => package::run(args),
        Chore::Site(args) => site::run(args),
        Chore::Soak(args) => soak::run(args),
        Chore::Streams(args) => streams::run(args),
        Chore::StreamsExamples(args) => examples::run(args),
        Chore::ClassPath => xtask::install::kafka_class_path().map(print),
        Chore::Python => xtask::install::python().map(|python| print(python.display())),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

fn print(result: impl Display) -> ExitCode {
    println!("{result}");
    ExitCode::SUCCESS
}
