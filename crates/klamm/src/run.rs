//! `klamm run`: simulates scenarios, tells their stories and checks their expectations.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use klamm_lab::{Report, Scenario, limits};

use crate::journal;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A scenario file, or the id of a built-in scenario
    #[arg(value_name = "FILE | ID", required_unless_present = "all")]
    scenario: Option<PathBuf>,
    /// Run every built-in scenario, and tell only the stories of those that fail
    #[arg(long, conflicts_with = "scenario")]
    all: bool,
    /// Decides everything that is left to chance
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Override a setting on every node, topic, producer and consumer that has it
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Print one JSON object for each scenario, on a line of its own
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut scenarios = match &args.scenario {
        Some(name) => vec![load(name)?],
        None => Scenario::built_in_ids().map(Scenario::built_in).collect::<Result<_, _>>()?,
    };
    for assignment in &args.set {
        let (key, value) =
            assignment.split_once('=').ok_or_else(|| anyhow!("--set takes KEY=VALUE, not {assignment:?}"))?;
        scenarios.iter_mut().try_for_each(|scenario| scenario.set(key.trim(), value)).context("--set")?;
    }
    let mut have_all_passed = true;
    for scenario in scenarios {
        let report = scenario.run(args.seed)?;
        have_all_passed &= report.passed;
        report.warnings.iter().for_each(|warning| journal::write(format_args!("warning: {warning}")));
        print(&render(&report, &args)?)?;
    }
    Ok(if have_all_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A file wins over a built-in scenario of the same name.
pub fn load(name: &Path) -> Result<Scenario> {
    let shown = name.to_string_lossy();
    let mut contents = Vec::new();
    let most = limits::SCENARIO_BYTES as u64 + 1;
    match File::open(name).and_then(|file| file.take(most).read_to_end(&mut contents)) {
        Ok(_) => Ok(Scenario::parse(&shown, &contents)?),
        Err(error) if error.kind() == io::ErrorKind::NotFound && name.extension().is_none() => {
            Ok(Scenario::built_in(&shown)?)
        }
        Err(error) => bail!("cannot read the scenario {name:?}: {error}"),
    }
}

fn render(report: &Report, args: &Args) -> Result<String> {
    Ok(match args {
        Args { json: true, .. } => serde_json::to_string(report)?,
        Args { all: true, .. } if report.passed => report.verdict(),
        _ => report.to_string(),
    })
}

/// A reader that has had enough, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout().lock(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}
