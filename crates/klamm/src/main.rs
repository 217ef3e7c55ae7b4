//! A Kafka-compatible cluster that you can see into, break and replay.
//!
//! Every command exits with 0 if all is well, 1 if a check or an expectation failed, and 2 if its input was bad or it
//! could not run. Results go to standard output, and progress and logs to standard error.

// The binary is where the real world comes in.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod journal;
mod serve;
mod signals;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

const COULD_NOT_RUN: u8 = 2;

/// A Kafka-compatible cluster that you can see into, break and replay.
#[derive(Parser)]
#[command(version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run one real node, on real disks, in place of a Kafka broker or controller
    Serve(serve::Args),
}

fn main() -> ExitCode {
    let outcome = match CommandLine::parse().command {
        Command::Serve(args) => serve::run(args),
    };
    if let Err(error) = &outcome {
        journal::write(format_args!("error: {}", explain(error)));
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
