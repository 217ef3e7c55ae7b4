//! Clients' own test suites against three brokers. What passes on Apache Kafka must pass on Klamm.

pub mod franz_go;
pub mod kafka_python;
mod outcomes;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use xtask::cluster::Cluster;
use xtask::process::{Process, tail};
use xtask::program::Program;
use xtask::repository;

use super::{Setup, Tally, target};
use outcomes::{Outcome, Outcomes, Reports, belongs_to};

const PATIENCE: Duration = Duration::from_secs(30 * 60);

struct Suite {
    /// Also its folder in `compat`.
    name: &'static str,
    settings: &'static [(&'static str, &'static str)],
    /// Tests that are run and counted but not judged, with the reason.
    excused: &'static [(&'static str, &'static str)],
    /// Tests that `--quick` runs.
    quick: &'static [&'static str],
    /// Whether it is told which tests to run, where another would find its own.
    runs_only_listed: bool,
    /// Reads what the suite printed.
    parse: fn(&str) -> Reports,
}

impl Suite {
    /// `command` is given the tests to run, or none for all.
    fn run(&self, setup: &Setup, tally: &mut Tally, command: impl FnOnce(&Cluster, &[&str]) -> Command) -> Result<()> {
        let list = repository().join("compat").join(self.name).join("on-kafka.txt");
        let on_kafka = Outcomes::read(&list)?;
        let chosen = self.choose(setup, &on_kafka)?;

        let folder = tempfile::Builder::new().prefix("klamm-suite-").tempdir()?;
        let (log, began, failed_before) = (folder.path().join("output.log"), Instant::now(), tally.failed);
        let mut cluster = target::serving(&setup.program, self.settings)?;
        let ended = Process::start(&mut command(&cluster, &chosen), &log)?.wait(PATIENCE);
        let reports = (self.parse)(&String::from_utf8_lossy(&fs::read(&log)?));
        ensure!(!reports.is_empty(), "the suite reported no test\n{}", tail(&log));

        let here = Outcomes::of(&reports);
        if setup.renew {
            here.write(&list)?;
        }
        let expected = if setup.renew { &here } else { &on_kafka };
        self.judge(expected, &chosen, &reports, &setup.program, tally);
        let survived = ended.and_then(|_| cluster.require_no_crash());
        tally.count("the suite ends, and no node exits by itself", &survived, began.elapsed());
        println!("  {}", here.summary());
        // A failure that becomes part of the list excuses Klamm from then on, so it must be looked into.
        let has_listed_a_failure = setup.renew && here.iter().any(|(_, outcome)| outcome < Outcome::Skipped);
        if tally.failed > failed_before || has_listed_a_failure {
            keep_logs(&cluster, &folder.keep())?;
        }
        Ok(())
    }

    fn choose<'a>(&self, setup: &'a Setup, on_kafka: &'a Outcomes) -> Result<Vec<&'a str>> {
        let named: Vec<&str> = match &setup.tests[..] {
            [] if setup.quick => self.quick.to_vec(),
            [] if self.runs_only_listed => on_kafka.tests().collect(),
            names => names.iter().map(String::as_str).collect(),
        };
        for name in &named {
            let is_listed = on_kafka.iter().any(|(test, _)| belongs_to(test, name));
            ensure!(is_listed, "compat/{}/on-kafka.txt lists no test {name}", self.name);
        }
        Ok(named)
    }

    fn judge(&self, on_kafka: &Outcomes, chosen: &[&str], reports: &Reports, program: &Program, tally: &mut Tally) {
        let is_chosen = |test: &str| chosen.is_empty() || chosen.iter().any(|name| belongs_to(test, name));
        for (test, expected) in on_kafka.iter().filter(|(test, _)| is_chosen(test)) {
            let report = reports.get(test).cloned().unwrap_or_default();
            let excuse = self.excused.iter().find(|(name, _)| belongs_to(test, name)).map(|(_, reason)| *reason);
            let is_acceptable = match program {
                Program::Kafka { .. } => report.outcome == expected,
                Program::Klamm { .. } => report.outcome >= expected,
            };
            if !is_acceptable && excuse.is_none() {
                let error = anyhow!("{}, but is listed as {expected} on Kafka{}", report.outcome, report.complaint());
                tally.count(test, &Err(error), report.took);
            } else if report.outcome == Outcome::Passed {
                tally.count(test, &Ok(()), report.took);
            } else {
                let why = excuse.unwrap_or("no better on Kafka");
                tally.pass_over(test, &format!("{}; {why}", report.outcome));
            }
        }
        for test in reports.keys().filter(|test| !on_kafka.lists(test)) {
            tally.count(test, &Err(anyhow!("it is not listed; use --against kafka --renew")), Duration::ZERO);
        }
    }
}

fn keep_logs(cluster: &Cluster, folder: &Path) -> Result<()> {
    for node in cluster.nodes() {
        fs::copy(node.log(), folder.join(format!("node-{}.log", node.id))).context("cannot keep a node's log")?;
    }
    eprintln!("The suite's output and the nodes' logs are in {}", folder.display());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::outcomes::Report;
    use super::*;

    /// The checks that passed, that failed and that were not judged.
    fn judged(on_kafka: &[(&str, Outcome)], on_klamm: &[(&str, Outcome)]) -> (usize, usize, usize) {
        let reports = |outcomes: &[(&str, Outcome)]| -> Reports {
            outcomes.iter().map(|&(test, outcome)| (test.to_owned(), Report { outcome, ..Report::default() })).collect()
        };
        let suite = Suite { excused: &[("Share", "share groups")], ..franz_go::SUITE };
        let (klamm, mut tally) = (Program::Klamm { binary: "klamm".into() }, Tally::default());
        suite.judge(&Outcomes::of(&reports(on_kafka)), &[], &reports(on_klamm), &klamm, &mut tally);
        (tally.passed, tally.failed, tally.not_judged)
    }

    #[test]
    fn only_an_excused_test_may_do_worse_than_on_kafka() {
        use Outcome::*;
        assert_eq!(judged(&[("A", Passed)], &[("A", Passed)]), (1, 0, 0));
        assert_eq!(judged(&[("A", Failed)], &[("A", Passed)]), (1, 0, 0));
        assert_eq!(judged(&[("A", Skipped)], &[("A", Skipped)]), (0, 0, 1));
        assert_eq!(judged(&[("Share", Passed), ("Share/a", Passed)], &[("Share", Skipped)]), (0, 0, 2));

        assert_eq!(judged(&[("A", Passed)], &[("A", Skipped)]), (0, 1, 0));
        assert_eq!(judged(&[("A", Skipped)], &[("A", Failed)]), (0, 1, 0));
        assert_eq!(judged(&[("Shared", Passed)], &[]), (0, 1, 0), "never reported");
        assert_eq!(judged(&[], &[("A", Passed)]), (0, 1, 0), "not listed");
    }
}
