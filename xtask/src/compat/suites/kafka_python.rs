//! kafka-python's integration tests, from its source distribution.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use xtask::{install, process, repository};

use super::Suite;
use super::outcomes::{Outcome, Reports};
use crate::compat::{Setup, Tally};

const SUITE: Suite = Suite {
    name: "kafka-python",
    // What the suite gives a broker that it starts itself.
    settings: &[("num.partitions", "4"), ("group.min.session.timeout.ms", "1000")],
    excused: &[
        ("test_admin_integration.py::test_alter_replica_log_dirs", "it guesses which broker has a replica"),
        ("test_admin_integration.py::test_create_describe_delete_acls", "it needs an authorizer"),
        ("test_admin_integration.py::test_create_partitions", "it needs a broker 0"),
        ("test_admin_integration.py::test_delete_records", "it expects one poll to hear from all three brokers"),
    ],
    quick: &[
        "test_admin_integration.py::test_create_delete_topics",
        "test_admin_integration.py::test_delete_groups_with_errors",
        "test_admin_integration.py::test_delete_records_with_errors",
        "test_admin_integration.py::test_describe_configs_mixed_resources_returns_configs",
        "test_admin_integration.py::test_describe_log_dirs",
        "test_admin_integration.py::test_describe_metadata_quorum",
        "test_admin_integration.py::test_describe_topic_partitions_pagination",
        "test_admin_integration.py::test_elect_leaders",
        "test_consumer_integration.py::test_kafka_consumer_offsets_for_time",
        "test_consumer_integration.py::test_kafka_version_infer",
        "test_producer_integration.py",
    ],
    runs_only_listed: false,
    parse,
};

pub fn run(setup: &Setup, tally: &mut Tally) -> Result<()> {
    let python = install::python()?;
    let source = unpack(&python)?;
    SUITE.run(setup, tally, |cluster, tests| {
        let bootstrap = cluster.bootstrap();
        let broker = bootstrap.split(',').next().unwrap_or_default();
        let mut command = Command::new(python);
        command.args(["-m", "pytest", "-v", "-rfE", "--tb=short", "--show-capture=no", "--color=no", "--durations=0"]);
        command.args(["-p", "no:cacheprovider", "-o", "console_output_style=classic", "--log-level=WARNING"]);
        // These tests start a broker of their own, whatever KAFKA_URI says.
        command.arg("--ignore=test_ssl_integration.py").args(tests);
        command.env("KAFKA_URI", format!("kafka://{broker}")).env("PYTHONPATH", &source);
        command.envs([("KAFKA_VERSION", "4.3.0"), ("KAFKA_ROOT", "."), ("COLUMNS", "400")]);
        command.current_dir(source.join("test/integration"));
        command
    })
}

/// The source of the version in `compat/requirements.txt`. Needs `tar`.
fn unpack(python: &Path) -> Result<PathBuf> {
    let requirements = repository().join("compat/requirements.txt");
    let preamble = repository().join("compat/kafka-python/preamble.py");
    install::cached("kafka-python", &[&requirements, &preamble], |folder| {
        let download = tempfile::tempdir()?;
        let mut pip = Command::new(python);
        let pins = fs::read_to_string(&requirements)?;
        let pin = pins.lines().find(|line| line.starts_with("kafka-python==")).context("kafka-python has no pin")?;
        pip.args(["-m", "pip", "download", "--quiet", "--no-deps", "--no-binary=kafka-python", pin]);
        process::run(pip.arg("--dest").arg(download.path()))?;
        let archive = fs::read_dir(download.path())?.next().context("pip downloaded nothing")??.path();
        let printed =
            process::run(Command::new("tar").arg("--strip-components=1").arg("-xzf").arg(archive).current_dir(folder))?;
        // The archive lacks these two. Only a broker that the suite starts itself needs the services to work.
        fs::copy(&preamble, folder.join("test/__init__.py"))?;
        fs::write(folder.join("test/service.py"), "ExternalService = SpawnedService = lambda *_: None\n")?;
        Ok(printed)
    })
}

fn parse(output: &str) -> Reports {
    let name = |id: &str| id.trim_start_matches("test/integration/").to_owned();
    let mut reports = Reports::new();
    for line in output.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [id, verdict, ..] if id.contains(".py::") => {
                let outcome = match verdict {
                    // The suite's fixtures can print straight after the verdict.
                    _ if verdict.starts_with("PASSED") => Outcome::Passed,
                    _ if verdict.starts_with("SKIPPED") => Outcome::Skipped,
                    _ => Outcome::Failed,
                };
                // A test that passes and then fails in its teardown is reported twice, with the failure last.
                reports.entry(name(id)).or_default().outcome = outcome;
            }
            ["FAILED" | "ERROR", id, "-", ref words @ ..] => {
                reports.entry(name(id)).and_modify(|report| report.output.push(words.join(" ")));
            }
            [took, "setup" | "call" | "teardown", id] => {
                let took = Duration::from_secs_f64(took.trim_end_matches('s').parse().unwrap_or(0.0));
                reports.entry(name(id)).and_modify(|report| report.took += took);
            }
            _ => {}
        }
    }
    reports
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_that_fails_in_its_teardown_has_failed() {
        let reports = parse(
            "a.py::sound[gzip] PASSEDDone!
             a.py::absent SKIPPED (too old)
             a.py::untidy PASSED
             a.py::untidy ERROR
             1.50s call     test/integration/a.py::sound[gzip]
             ERROR a.py::untidy - TimeoutError: no reply",
        );
        let outcomes: Vec<_> = reports.values().map(|report| report.outcome).collect();
        assert_eq!(outcomes, [Outcome::Skipped, Outcome::Passed, Outcome::Failed]);
        assert_eq!(reports["a.py::sound[gzip]"].took, Duration::from_millis(1500));
        assert_eq!(reports["a.py::untidy"].output, ["TimeoutError: no reply"]);
    }
}
