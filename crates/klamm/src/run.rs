//! `klamm run`: simulates scenarios, tells their stories and checks their expectations.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use console::{Style, Term};
use klamm_lab::internal::{Cluster, Report, Row, STORY_WIDTH, Scenario, Telling, Tone, limits};

use crate::journal;

const DEFAULT_SEED: u64 = 1;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A scenario file, the id of a built-in scenario, or a recording that `klamm lab --save` made
    #[arg(value_name = "FILE | ID", required_unless_present = "all")]
    scenario: Option<PathBuf>,
    /// Run every built-in scenario, and tell only the stories of those that fail
    #[arg(long, conflicts_with = "scenario")]
    all: bool,
    /// Decides everything that is left to chance [default: the file's `seed`, or 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Override a setting on every node, topic and client that has it
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Print one JSON object for each scenario, on a line of its own
    #[arg(long)]
    json: bool,
    /// Tell every event, not only those that matter to the story
    #[arg(long, short)]
    verbose: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if let Some(path) = args.scenario.as_deref().filter(|path| crate::lab::is_recording(path)) {
        if args.seed.is_some() || !args.set.is_empty() {
            bail!("{path:?} is a recording, which replays only as it was; leave out --seed and --set");
        }
        return crate::lab::replay(path, args.json, args.verbose);
    }
    let mut scenarios = match &args.scenario {
        Some(name) => vec![load(name)?],
        None => Scenario::built_in_ids().map(Scenario::built_in).collect::<Result<_, _>>()?,
    };
    args.set.iter().try_for_each(|assignment| set(&mut scenarios, assignment))?;
    let mut have_all_passed = true;
    for scenario in scenarios {
        let mut cluster =
            Cluster::start(scenario.topology.clone(), args.seed.or(scenario.seed).unwrap_or(DEFAULT_SEED))?;
        let report = scenario.play(&mut cluster, if args.verbose { Telling::Everything } else { Telling::Story })?;
        have_all_passed &= report.passed;
        for warning in &report.warnings {
            journal::write(format_args!("warning: {}", journal::printable(warning)));
        }
        print(&match args {
            Args { json: true, .. } => serde_json::to_string(&report)?,
            Args { all: true, .. } if report.passed => report.verdict(),
            _ => story(&report, args.verbose),
        })?;
    }
    Ok(if have_all_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Among several scenarios, it is enough that one has a use for the setting.
fn set(scenarios: &mut [Scenario], assignment: &str) -> Result<()> {
    let (key, value) =
        assignment.split_once('=').ok_or_else(|| anyhow!("--set takes KEY=VALUE, not {assignment:?}"))?;
    let mut is_used = false;
    for scenario in scenarios {
        is_used |= scenario.offer(key.trim(), value).context("--set")?;
    }
    if !is_used {
        bail!("--set: no topic or client here takes {key:?}; leave it out, or add one that does");
    }
    Ok(())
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

/// Fitted to standard output, and coloured if that is a terminal that wants it.
pub fn story(report: &Report, is_verbose: bool) -> String {
    let columns = Term::stdout().size_checked().map_or(STORY_WIDTH, |(_, columns)| usize::from(columns));
    // Who asks for every event will want to search them, which takes whole lines.
    let width = if is_verbose { usize::MAX } else { columns.min(STORY_WIDTH) };
    let paint = |Row { margin, text, tone }: Row| {
        let style = match tone {
            Tone::Plain => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Good => Style::new().green(),
            Tone::Bad => Style::new().red().bold(),
        };
        let margin = if margin.trim().is_empty() { Style::new() } else { Style::new().dim() }.apply_to(margin);
        format!("{margin}{}", style.apply_to(text))
    };
    Vec::from_iter(report.rows(width, is_verbose).into_iter().map(paint)).join("\n")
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
