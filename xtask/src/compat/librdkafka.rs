//! Every call of confluent-kafka, and so of librdkafka, must give the result that it gives on Apache Kafka.

use std::collections::BTreeMap;
use std::io::read_to_string;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use xtask::process::{Process, tail};
use xtask::{install, repository};

use super::tools::start_cluster;
use super::{Setup, Tally};

const EXPECTED: &str = "compat/librdkafka/expected.txt";
const PATIENCE: Duration = Duration::from_secs(600);

pub fn run(setup: &Setup, tally: &mut Tally) -> Result<()> {
    let mut python = Command::new(install::python()?);
    let mut cluster = start_cluster(setup, &[])?;

    let (began, log) = (Instant::now(), tempfile::NamedTempFile::new()?);
    python.args(["-B", "-m", "librdkafka", &cluster.bootstrap()]).current_dir(repository().join("compat"));
    let (mut driver, _, output) = Process::start_piped(&mut python, log.path())?;
    let reader = std::thread::spawn(|| read_to_string(output));
    let status = driver.wait(PATIENCE)?;
    let results = reader.join().expect("reading does not panic")?;
    ensure!(status.success(), "the driver ended with {status}\n{}", tail(log.path()));

    let file = repository().join(EXPECTED);
    if setup.renew {
        std::fs::write(&file, &results)?;
        println!("  wrote   {EXPECTED}");
    }
    let expected = std::fs::read_to_string(&file).with_context(|| format!("cannot read {EXPECTED}"))?;
    let outcome = compare(&expected, &results).and_then(|()| cluster.require_no_crash());
    let calls = results.lines().filter(|line| !line.starts_with("not called")).count();
    tally.count(&format!("{calls} results are those of Apache Kafka"), &outcome, began.elapsed());
    tally.count("every scene ends, and every method is called or explained", &is_whole(&results), Duration::ZERO);
    if outcome.is_err() {
        eprintln!("{}\n{}", tail(log.path()), cluster.logs());
    }
    Ok(())
}

fn compare(expected: &str, results: &str) -> Result<()> {
    let mut by_call: BTreeMap<&str, [Vec<&str>; 2]> = BTreeMap::new();
    for (side, text) in [expected, results].into_iter().enumerate() {
        for line in text.lines() {
            let (call, result) = line.split_once(" => ").with_context(|| format!("not a result: {line}"))?;
            by_call.entry(call).or_default()[side].push(result);
        }
    }
    let differences: Vec<_> = (by_call.iter().filter(|(_, [wanted, got])| wanted != got))
        .map(|(call, [wanted, got])| format!("{call}\n  expected {}\n  got      {}", wanted.join("; "), got.join("; ")))
        .collect();
    ensure!(differences.is_empty(), "{} differ\n{}", differences.len(), differences.join("\n"));
    Ok(())
}

/// Checked apart from the comparison, so that renewing the expectations cannot hide a gap.
fn is_whole(results: &str) -> Result<()> {
    let is_gap = |line: &&str| line.ends_with("UNEXPLAINED") || line.contains(": broke off => ");
    let gaps: Vec<_> = results.lines().filter(is_gap).collect();
    ensure!(gaps.is_empty(), "\n{}", gaps.join("\n"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_missing_or_extra_result_is_a_difference() {
        let expected = "a: x => 1\na: y => 2\n";
        assert!(compare(expected, expected).is_ok());
        for results in ["a: x => 1\na: y => 3\n", "a: x => 1\n", "a: x => 1\na: y => 2\na: y => 2\n"] {
            assert!(compare(expected, results).is_err(), "{results}");
        }
    }
}
