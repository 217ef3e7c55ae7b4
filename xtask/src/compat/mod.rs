//! Outside clients against a cluster whose brokers are being killed. `compat/README.md` tells the story.

mod driver;
mod history;
mod story;
mod target;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use xtask::install;
use xtask::program::{Jvm, Program};

use driver::Client;
use story::Tally;
use target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// One round of kills instead of three, and short timeouts
    #[arg(long)]
    quick: bool,
    /// The server to check
    #[arg(long, value_enum, default_value_t = Server::Klamm)]
    against: Server,
    /// A Klamm binary to use instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Server {
    Klamm,
    Kafka,
}

pub fn run(args: Args) -> Result<ExitCode> {
    ensure!(args.against == Server::Klamm || args.binary.is_none(), "--binary does not go with --against kafka");
    let program = match (args.against, args.binary) {
        (Server::Kafka, _) => Program::kafka(Jvm::Quick)?,
        (Server::Klamm, Some(binary)) => Program::klamm(binary)?,
        (Server::Klamm, None) => Program::klamm(install::klamm("release")?)?,
    };
    let clients = Client::install_all()?;
    let rounds = if args.quick { 1 } else { 3 };
    let mut tally = Tally::default();
    if let Program::Klamm { binary } = &program {
        println!("The live lab");
        story::tell(|logs| Target::lab(binary, logs), &clients, rounds, &mut tally)?;
    }
    println!("Processes of {program}");
    story::tell(|_| Target::processes(&program, args.quick), &clients, rounds, &mut tally)?;

    println!("{} passed, {} failed", tally.passed, tally.failed);
    Ok(if tally.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
