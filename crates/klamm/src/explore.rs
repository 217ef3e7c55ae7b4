//! `klamm explore`: random faults over many seeds, and a short scenario for the first that goes wrong.

mod progress;
mod summary;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::ops::{ControlFlow, RangeInclusive};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{panic, thread};

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use klamm_lab::internal::{Find, Layout, Plot, Requirement, Runner, SHRINK_RUNS, Trial};

use self::progress::Progress;
use self::summary::{Saved, Summary};
use crate::{journal, parallel, run};

const MOST_JOBS: i64 = 1024;
/// The numbered names that are tried for a file before giving up.
const MOST_NAMES: u32 = 1000;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Keep this scenario's cluster, clients and workload, and make up only the faults
    #[arg(value_name = "FILE | ID")]
    scenario: Option<PathBuf>,
    /// Give every seed this topology [default: one seed in ten has one of them]
    #[arg(long, value_name = "NAME", conflicts_with = "scenario", value_parser = layouts())]
    topology: Option<Layout>,
    /// How many seeds to try
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// The first of them
    #[arg(long, value_name = "FIRST", default_value_t = 1)]
    seed: u64,
    /// Also fail on what the scenario's settings allow: no-loss, no-duplicates, in-order, no-skips
    #[arg(long, value_name = "PROMISES", value_delimiter = ',', requires = "scenario")]
    require: Vec<Requirement>,
    /// Go on after a failure, and list every failing seed by kind
    #[arg(long)]
    keep_going: bool,
    /// Only name the failing seed, and write no file
    #[arg(long, conflicts_with_all = ["out", "shrink_runs"])]
    no_shrink: bool,
    /// The most runs that shrinking may take
    #[arg(long, value_name = "N", default_value_t = SHRINK_RUNS)]
    shrink_runs: usize,
    /// The new file for the shrunk scenario [default: KIND-SEED.yaml]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// How many simulations run at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MOST_JOBS))]
    jobs: Option<u16>,
    /// Print the scenario of the seed FIRST, and run nothing
    #[arg(long, conflicts_with_all = ["seeds", "keep_going", "no_shrink", "shrink_runs", "out", "jobs", "json"])]
    print: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

fn layouts() -> impl TypedValueParser<Value = Layout> {
    PossibleValuesParser::new(Plot::LAYOUTS.into_iter().filter_map(Layout::name))
        .map(|name| Plot::LAYOUTS.into_iter().find(|layout| layout.name() == Some(&name)).expect("it is listed"))
}

pub fn run(args: Args) -> Result<ExitCode> {
    let scenario = args.scenario.as_deref().map(run::load).transpose()?;
    if let Some(scenario) = scenario.as_ref().filter(|_| args.require.contains(&Requirement::NoSkips))
        && !scenario.has_readers()
    {
        bail!("--require no-skips is about what consumers are given, and {:?} has none; add one", scenario.name);
    }
    let plot = |seed| match &scenario {
        Some(scenario) => Plot::around(scenario, &args.require, seed),
        None => args.topology.map_or_else(|| Plot::random(seed), |layout| Plot::in_layout(layout, seed)),
    };
    if args.print {
        run::print(plot(args.seed).draft().to_string().trim_end())?;
        return Ok(ExitCode::SUCCESS);
    }
    let last = args.seed.checked_add(args.seeds - 1);
    let last = last.ok_or_else(|| anyhow!("the last seed would be above {}; lower --seed or --seeds", u64::MAX))?;
    args.out.as_deref().map(check_out).transpose()?;
    let jobs = args.jobs.map_or_else(parallel::cores, usize::from);

    hush_simulations();
    let mut summary = search(args.seed..=last, jobs, args.keep_going, |seed| Ok(plot(seed).play()?))?;
    let mut saving = Ok(());
    if let Some((seed, find)) = summary.first_find().filter(|_| !args.no_shrink) {
        saving = shrink(seed, find, jobs, &args).map(|saved| summary.saved = Some(saved));
    }
    run::print(&if args.json { summary.json().to_string() } else { summary.to_string() })?;
    saving?;
    Ok(if summary.has_passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Counts seeds in their order and no further than the first failure, so that threads do not change the result.
fn search(
    seeds: RangeInclusive<u64>,
    jobs: usize,
    keeps_going: bool,
    play: impl Fn(u64) -> Result<Trial> + Sync,
) -> Result<Summary> {
    let mut summary = Summary::new(*seeds.start());
    let mut progress = Progress::new("seeds", seeds.end() - seeds.start() + 1);
    let (mut early, mut error) = (std::collections::BTreeMap::new(), None);
    let work = |seed| (seed, play(seed));
    parallel::for_each(jobs, seeds, work, |(seed, trial)| {
        let is_over = |summary: &Summary, error: &Option<_>| error.is_some() || !(keeps_going || summary.has_passed());
        early.insert(seed, trial);
        while !is_over(&summary, &error)
            && let Some(trial) = early.remove(&summary.next_seed())
        {
            match trial {
                Ok(trial) => {
                    if let Some(find) = &trial.find {
                        progress.tell(format_args!("seed {} fails: {}", summary.next_seed(), journal::printable(find)));
                    }
                    summary.add(trial);
                }
                Err(cause) => error = Some(cause.context(format!("cannot play seed {}", summary.next_seed()))),
            }
            progress.advance(1, || format!("{} failed", summary.failing_seeds()));
        }
        if is_over(&summary, &error) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    progress.finish();
    error.map_or(Ok(summary), Err)
}

struct Threads {
    jobs: usize,
    progress: Progress,
}

impl Runner for Threads {
    fn first(
        &mut self,
        best: &Find,
        count: usize,
        run: &(dyn Fn(usize) -> Option<Find> + Sync),
    ) -> Option<(usize, Find)> {
        let mut first: Option<(usize, Find)> = None;
        let work = |number| Some((number, run(number)?));
        parallel::for_each(self.jobs, 0..count, work, |found| {
            first = first.take().into_iter().chain(found).min_by_key(|(number, _)| *number);
            if first.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let runs = first.as_ref().map_or(count, |(number, _)| number + 1);
        self.progress.advance(runs as u64, || format!("{} steps left", best.plot.draft().steps.len()));
        first
    }
}

fn shrink(seed: u64, find: Find, jobs: usize, args: &Args) -> Result<Saved> {
    let mut threads = Threads { jobs, progress: Progress::new("runs to shrink it", args.shrink_runs as u64) };
    let shrunk = find.shrink(args.shrink_runs, &mut threads);
    threads.progress.finish();
    let draft = shrunk.find.draft();
    let stem = format!("{}-{seed}", shrunk.find.symptom.kind);
    let numbered = (2..=MOST_NAMES).map(|number| format!("{stem}-{number}.yaml"));
    let names: Vec<PathBuf> = match &args.out {
        Some(name) => vec![name.clone()],
        None => [format!("{stem}.yaml")].into_iter().chain(numbered).map(PathBuf::from).collect(),
    };
    let file = create(&names, &draft.to_string())?;
    Ok(Saved { file, steps: draft.steps.len(), shrunk })
}

/// Writes under the first of the names that is free.
fn create(names: &[PathBuf], text: &str) -> Result<PathBuf> {
    for name in names {
        match File::create_new(name).and_then(|mut file| file.write_all(text.as_bytes())) {
            Ok(()) => return Ok(name.clone()),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error).with_context(|| format!("cannot write {name:?}; name another with --out")),
        }
    }
    bail!("{:?} exists, and is never overwritten; name another file with --out", names[0])
}

/// Refuses at once what would otherwise fail after a long search.
fn check_out(name: &Path) -> Result<()> {
    if name.symlink_metadata().is_ok() {
        bail!("{name:?} exists, and is never overwritten; name another file with --out");
    }
    match name.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
        Some(folder) => bail!("there is no folder {folder:?} for --out"),
        None => Ok(()),
    }
}

/// A simulated node's panic is a find, and is told as one. Any other that ends a worker is told when it is joined.
fn hush_simulations() {
    let (describe, main) = (panic::take_hook(), thread::current().id());
    panic::set_hook(Box::new(move |panic| {
        if thread::current().id() == main {
            describe(panic);
        }
    }));
}
