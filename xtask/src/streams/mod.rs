//! Runs the same topologies and generated inputs in Klamm's test driver and in Java's, and compares what comes out.

mod case;
mod collector;
mod functions;
mod java;
mod klamm;
mod run;
mod words;

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use self::case::Case;
use self::java::Java;
use self::run::{Outcome, Run};

const CASES: &str = include_str!("../../streams/cases.txt");
/// A difference that is meant to be there must show within so many seeds.
const SEEDS_TO_DIFFER: u64 = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Topologies to run in place of those in xtask/streams/cases.txt, each in one argument
    topologies: Vec<String>,
    /// Only the cases that contain this text
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    /// Inputs for each case. Each is run with the cache off and on
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// The first seed
    #[arg(long, default_value_t = 1)]
    from: u64,
    /// Records in each input
    #[arg(long, default_value_t = 60)]
    records: usize,
    /// Gives Java its default stores, which are slower than those in memory
    #[arg(long)]
    rocksdb: bool,
}

#[derive(Default)]
struct Tally {
    topologies: usize,
    runs: usize,
    results: usize,
    told_apart: usize,
    failures: usize,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut cases = Vec::from_iter(args.topologies.iter().map(String::as_str));
    if cases.is_empty() {
        cases.extend(CASES.lines().filter(|line| !line.is_empty() && !line.starts_with('#')));
    }
    cases.retain(|case| case.contains(&args.only));
    ensure!(!cases.is_empty(), "no case contains {:?}", args.only);
    let (mut java, mut tally) = (Java::start()?, Tally::default());
    for line in cases {
        let mut case = Case::parse(line).with_context(|| format!("in {line:?}"))?;
        case.uses_rocksdb |= args.rocksdb;
        let failure = match case.rival {
            Some(rival) => tell_apart(&mut java, &args, &case, rival, &mut tally)?,
            None => compare(&mut java, &args, &case, &mut tally)?,
        };
        if let Some(failure) = failure {
            println!("FAILED {line}\n{failure}\n");
            tally.failures += 1;
        }
    }
    let Tally { topologies, runs, results, told_apart, failures } = tally;
    println!(
        "{topologies} topologies agree in {runs} runs with {results} results; {told_apart} pairs that must differ were told \
         apart; {failures} cases failed"
    );
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn compare(java: &mut Java, args: &Args, case: &Case, tally: &mut Tally) -> Result<Option<String>> {
    let (mut runs, mut results) = (0, 0);
    for seed in (args.from..=u64::MAX).take(args.seeds as usize) {
        for is_cached in [false, true] {
            let run = case.run(seed, args.records, is_cached);
            let (ours, theirs) = (klamm::run(&run), java.run(&run)?);
            if !case.agree(&ours, &theirs) {
                let run = shrink(run, |run| Ok(!case.agree(&klamm::run(run), &java.run(run)?)))?;
                return Ok(Some(format!("seed {seed}, {}", report(&run, &klamm::run(&run), &java.run(&run)?))));
            }
            (runs, results) = (runs + 1, results + ours.results.len());
        }
    }
    if results == 0 {
        return Ok(Some("neither side has any result, so nothing was compared".to_owned()));
    }
    (tally.topologies, tally.runs, tally.results) = (tally.topologies + 1, tally.runs + runs, tally.results + results);
    Ok(None)
}

fn tell_apart(java: &mut Java, args: &Args, case: &Case, rival: &str, tally: &mut Tally) -> Result<Option<String>> {
    for seed in 1..=SEEDS_TO_DIFFER {
        let run = case.run(seed, args.records, false);
        let outcomes = [klamm::run(&run), java.run(&Run { words: rival.to_owned(), ..run })?];
        if let Some(broken) = outcomes.iter().find(|outcome| outcome.dropped().is_none()) {
            return Ok(Some(broken.ending.clone()));
        }
        if !case.agree(&outcomes[0], &outcomes[1]) {
            tally.told_apart += 1;
            return Ok(None);
        }
    }
    Ok(Some(format!("{SEEDS_TO_DIFFER} seeds did not tell the two apart")))
}

/// Leaves out ever shorter stretches of the input, until each record that is left is needed for the difference.
fn shrink(mut run: Run, mut differs: impl FnMut(&Run) -> Result<bool>) -> Result<Run> {
    let mut stretch = run.inputs.len().div_ceil(2).max(1);
    loop {
        let (before, mut end) = (run.inputs.len(), run.inputs.len());
        while end > 0 {
            let (start, mut shorter) = (end.saturating_sub(stretch), run.clone());
            shorter.inputs.drain(start..end);
            if differs(&shorter)? {
                run = shorter;
            }
            end = start;
        }
        if stretch == 1 && run.inputs.len() == before {
            return Ok(run);
        }
        stretch = stretch.div_ceil(2);
    }
}

/// Each input, with the results that it caused under it.
fn report(run: &Run, ours: &Outcome, theirs: &Outcome) -> String {
    let mut lines = vec![format!("with the cache {}:", if run.is_cached { "on" } else { "off" })];
    let sides = |ours: String, theirs: String| match ours == theirs {
        true => vec![format!("      both   {ours}")],
        false => vec![format!("    ! Klamm  {ours}"), format!("    ! Java   {theirs}")],
    };
    for (number, input) in (1..).zip(&run.inputs) {
        let caused = |outcome: &Outcome| {
            let prefix = format!("{number} ");
            let results = Vec::from_iter(outcome.results.iter().filter_map(|line| line.strip_prefix(&prefix)));
            if results.is_empty() { "nothing".to_owned() } else { results.join(" | ") }
        };
        lines.push(format!("  {input}"));
        lines.extend(sides(caused(ours), caused(theirs)));
    }
    lines.push("  in the end".to_owned());
    lines.extend(sides(ours.ending.clone(), theirs.ending.clone()));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_keeps_only_the_inputs_that_matter() {
        let inputs = run::generate("stream:a", 1, 60);
        let needed = [7, 8, 41].map(|place| inputs[place].clone());
        let run = Run { words: String::new(), uses_rocksdb: false, is_cached: false, inputs };
        let shrunk = shrink(run, |run| Ok(needed.iter().all(|input| run.inputs.contains(input)))).unwrap();
        assert_eq!(shrunk.inputs, needed);
    }
}
