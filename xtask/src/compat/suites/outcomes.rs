//! How each test of a suite ended, and the file that keeps this for Apache Kafka.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, Result};
use xtask::install::KAFKA_VERSION;

/// From worst to best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// It never began, or the suite ended before it did.
    #[default]
    Unfinished,
    Failed,
    Skipped,
    Passed,
}

impl Outcome {
    const BEST_FIRST: [Self; 4] = [Self::Passed, Self::Skipped, Self::Failed, Self::Unfinished];
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unfinished => "unfinished",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Passed => "passed",
        })
    }
}

/// By the name of the test. A subtest is named `TEST/SUBTEST`.
pub type Reports = BTreeMap<String, Report>;

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub outcome: Outcome,
    pub took: Duration,
    pub output: Vec<String>,
}

impl Report {
    /// The start of its output, to follow a line about it.
    pub fn complaint(&self) -> String {
        const LINES: usize = 6;
        self.output.iter().take(LINES).map(|line| format!("\n            {line:.300}")).collect()
    }
}

/// Whether `test` is `name`, or lies within it as a subtest, a test of a file, or a case with parameters.
pub fn belongs_to(test: &str, name: &str) -> bool {
    test.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':', '[']))
}

pub struct Outcomes(BTreeMap<String, Outcome>);

impl Outcomes {
    pub fn of(reports: &Reports) -> Self {
        Self(reports.iter().map(|(test, report)| (test.clone(), report.outcome)).collect())
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let entry = |line: &str| {
            let (word, test) = line.split_once(' ')?;
            Some((test.trim().to_owned(), Outcome::BEST_FIRST.into_iter().find(|each| each.to_string() == word)?))
        };
        let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let entries = lines.map(|line| entry(line).with_context(|| format!("{}: {line:?}", path.display())));
        entries.collect::<Result<_>>().map(Self)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let head =
            format!("# On Apache Kafka {KAFKA_VERSION}. Written by `cargo xtask compat --against kafka --renew`.\n");
        let lines: String = self.iter().map(|(test, outcome)| format!("{outcome:<7} {test}\n")).collect();
        fs::write(path, head + &lines).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Outcome)> {
        self.0.iter().map(|(test, outcome)| (test.as_str(), *outcome))
    }

    /// Without subtests.
    pub fn tests(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(test, _)| test).filter(|test| !test.contains('/'))
    }

    pub fn lists(&self, test: &str) -> bool {
        self.0.contains_key(test)
    }

    /// Such as `3 tests: 2 passed, 1 skipped; 4 subtests: 4 passed`.
    pub fn summary(&self) -> String {
        let describe = |(noun, are_subtests)| {
            let all: Vec<_> = self.iter().filter(|(test, _)| test.contains('/') == are_subtests).collect();
            let counts = Outcome::BEST_FIRST.into_iter().filter_map(|outcome| {
                let count = all.iter().filter(|(_, each)| *each == outcome).count();
                (count > 0).then(|| format!("{count} {outcome}"))
            });
            (!all.is_empty()).then(|| format!("{} {noun}: {}", all.len(), counts.collect::<Vec<_>>().join(", ")))
        };
        [("tests", false), ("subtests", true)].into_iter().filter_map(describe).collect::<Vec<_>>().join("; ")
    }
}
