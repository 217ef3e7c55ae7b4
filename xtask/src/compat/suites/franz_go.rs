//! The tests of franz-go's `pkg/kgo` that need a broker. Its other tests say nothing about one, and are not run.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use xtask::{install, process, repository};

use super::Suite;
use super::outcomes::{Outcome, Reports};
use crate::compat::{Setup, Tally};

const SHARE_GROUPS: &str = "Klamm has no share groups";

pub(super) const SUITE: Suite = Suite {
    name: "franz-go",
    settings: &[],
    excused: &[
        ("TestConsumeRegexShareSkipsInternal", SHARE_GROUPS),
        ("TestShareGroup", SHARE_GROUPS),
        ("TestShareGroupAckOnClose", SHARE_GROUPS),
        ("TestShareGroupETL", SHARE_GROUPS),
        ("TestShareGroupOffsetsAdmin", SHARE_GROUPS),
    ],
    quick: &[
        "TestAddRemovePartitions",
        "TestClient_ProduceLargeMessages",
        "TestConsumeRegex",
        "TestGroupSimple",
        "TestIssue810",
        "TestIssueFetchLargerThanBrokerMaxReadBytes",
        "TestTxnEtl",
    ],
    runs_only_listed: true,
    parse,
};

pub fn run(setup: &Setup, tally: &mut Tally) -> Result<()> {
    // The ETL tests take a semaphore for each subtest, and one that is filtered out never gives it back.
    ensure!(!setup.tests.iter().any(|test| test.contains('/')), "a subtest cannot run alone; name its test");
    let binary = build()?;
    SUITE.run(setup, tally, |cluster, tests| {
        let (pattern, timeout) = (format!("^({})$", tests.join("|")), if setup.quick { "5m" } else { "20m" });
        let mut command = Command::new(binary);
        // Most tests only wait, so more run at once than there may be cores.
        command.args(["-test.v", "-test.parallel=4", "-test.timeout", timeout, "-test.run", &pattern]);
        command.env("KGO_SEEDS", cluster.bootstrap());
        command.envs([("KGO_TEST_RF", "3"), ("KGO_TEST_RECORDS", "20000"), ("KGO_LOG_LEVEL", "none")]);
        command
    })
}

/// The tests as one program. Needs `go`.
fn build() -> Result<PathBuf> {
    let module = repository().join("compat/franz-go");
    let folder = install::cached("franz-go", &[&module.join("go.mod"), &module.join("go.sum")], |folder| {
        let mut go = Command::new("go");
        go.args(["test", "-c", "-vet=off", "-o"]).arg(folder.join("kgo.test")).arg("github.com/twmb/franz-go/pkg/kgo");
        process::run(go.current_dir(&module))
    })?;
    Ok(folder.join("kgo.test"))
}

fn parse(output: &str) -> Reports {
    let (mut reports, mut speaker) = (Reports::new(), "");
    for line in output.lines().map(str::trim) {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["===", "RUN" | "CONT" | "NAME", test] => {
                speaker = test;
                reports.entry(test.to_owned()).or_default();
            }
            ["===", ..] => speaker = "",
            ["---", verdict, test, took] => {
                let report = reports.entry(test.to_owned()).or_default();
                report.outcome = match verdict {
                    // The KIP-848 tests can give up their checks and still pass.
                    "PASS:" if report.output.iter().any(|line| line.contains("skipping validation")) => {
                        Outcome::Skipped
                    }
                    "PASS:" => Outcome::Passed,
                    "SKIP:" => Outcome::Skipped,
                    _ => Outcome::Failed,
                };
                report.took = Duration::from_secs_f64(took.trim_matches(['(', 's', ')']).parse().unwrap_or(0.0));
            }
            _ => reports.get_mut(speaker).into_iter().for_each(|report| report.output.push(line.to_owned())),
        }
    }
    // Go passes a test whose subtests skip.
    let skipped = reports.iter().filter(|(_, report)| report.outcome == Outcome::Skipped);
    for subtest in skipped.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
        if let Some(report) = subtest.split_once('/').and_then(|(parent, _)| reports.get_mut(parent)) {
            report.outcome = report.outcome.min(Outcome::Skipped);
        }
    }
    reports
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_counts_only_if_every_check_was_made() {
        let output = "
            === RUN   TestA
            === RUN   TestA/sound
            === RUN   TestA/lax
            === RUN   TestB
            === RUN   TestC
            === RUN   TestD
            === RUN   TestD/absent
            === RUN   TestHung
            === NAME  TestA/lax
                helpers_test.go:1: skipping validation
            --- PASS: TestA (1.50s)
                --- PASS: TestA/sound (0.50s)
                --- PASS: TestA/lax (1.00s)
            --- PASS: TestB (0.00s)
            --- FAIL: TestC (0.00s)
            --- PASS: TestD (0.00s)
                --- SKIP: TestD/absent (0.00s)";
        let outcomes: Vec<_> =
            parse(output).iter().map(|(test, report)| format!("{test} {}", report.outcome)).collect();
        assert_eq!(
            outcomes.join(", "),
            "TestA skipped, TestA/lax skipped, TestA/sound passed, TestB passed, TestC failed, TestD skipped, \
             TestD/absent skipped, TestHung unfinished"
        );
    }
}
