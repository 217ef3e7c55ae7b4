//! A Kafka-compatible cluster that you can see into, break and replay.
//!
//! Every command exits with 0 if all is well, 1 if a check or an expectation failed, and 2 if its input was bad or it
//! could not run. Results go to standard output, and progress and logs to standard error.

// The binary is where the real world comes in.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod act;
mod audit;
mod bursts;
mod check;
mod completions;
mod explore;
mod journal;
mod lab;
mod mirror;
mod node_log;
mod parallel;
mod properties;
mod registry;
mod run;
mod scenarios;
mod serve;
mod signals;
mod watch;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

const COULD_NOT_RUN: u8 = 2;

/// A Kafka-compatible cluster that you can see into, break and replay. Without a command, it starts the lab.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten, next_help_heading = "Options of the lab")]
    lab: lab::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Start a simulated cluster with real ports, to point a client at and break
    Lab(lab::Args),
    /// Do one thing to the running lab, and wait until it has taken effect
    Do(act::Args),
    /// Tell the fate of every record in the running lab
    Audit(audit::Args),
    /// List the built-in scenarios
    Scenarios(scenarios::Args),
    /// Simulate a scenario, tell its story and check its expectations
    Run(run::Args),
    /// Search many seeds of random faults for a broken promise, and shrink it to a scenario
    Explore(explore::Args),
    /// Tell what your own .properties files do and do not survive
    Check(check::Args),
    /// Run one real node, on real disks, in place of a Kafka broker or controller
    Serve(serve::Args),
    /// Run a Schema Registry, which keeps its schemas in a topic of Klamm or Apache Kafka
    Registry(registry::Args),
    /// Copy topics between clusters, Klamm or Apache Kafka, as an mm2.properties file says
    Mirror(mirror::Args),
    /// Print a script that completes these commands in your shell
    Completions(completions::Args),
}

fn main() -> ExitCode {
    let CommandLine { command, lab } = CommandLine::parse();
    let outcome = match command.unwrap_or(Command::Lab(lab)) {
        Command::Lab(args) => lab::run(args),
        Command::Do(args) => act::run(args),
        Command::Audit(args) => audit::run(args),
        Command::Scenarios(args) => scenarios::run(args),
        Command::Run(args) => run::run(args),
        Command::Explore(args) => explore::run(args),
        Command::Check(args) => check::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Registry(args) => registry::run(args),
        Command::Mirror(args) => mirror::run(args),
        Command::Completions(args) => completions::run(args),
    };
    if let Err(error) = &outcome {
        node_log::last_error(explain(error));
    }
    journal::flush();
    outcome.unwrap_or(ExitCode::from(COULD_NOT_RUN))
}

/// An error with its causes, leaving out those that it has already quoted.
fn explain(error: &anyhow::Error) -> String {
    error
        .chain()
        .skip(1)
        .map(ToString::to_string)
        .fold(error.to_string(), |told, cause| if told.contains(&cause) { told } else { format!("{told}: {cause}") })
}
