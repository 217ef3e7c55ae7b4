//! `klamm explore`: random faults over many seeds.

use std::process::ExitCode;

use anyhow::{Result, bail};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode> {
    bail!("not built yet")
}
