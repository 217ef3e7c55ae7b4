//! Kafka's own command-line tools. Each file in `compat/tools` holds commands and what they print on Apache Kafka.

pub mod host;
mod transcript;

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use klamm_wire::messages::MetadataRequest;
use xtask::cluster::{Cluster, Controllers};
use xtask::{repository, wait_for};

use super::{Setup, Tally};
use crate::bench::link::Link;
use host::{Printed, ToolHost};
use transcript::Step;

/// Each stands alone. The flag says whether `--quick` runs it.
const TRANSCRIPTS: &[(&str, bool)] = &[
    ("cluster", true),
    ("topics", true),
    ("configs", true),
    ("records", true),
    ("groups", false),
    ("reassignment", false),
    ("transactions", true),
    ("segments", false),
];

/// How long a change may take to show.
const PATIENCE: Duration = Duration::from_secs(60);
/// Once a step has failed, later ones often cannot pass.
const PATIENCE_AFTER_A_FAILURE: Duration = Duration::from_secs(5);

/// Three nodes, each a broker and a controller, with short timers and with leaders that stay where they are put.
pub fn start_cluster(setup: &Setup, more: &[(&str, &str)]) -> Result<Cluster> {
    let settings = [
        ("auto.leader.rebalance.enable", "false"),
        ("group.consumer.heartbeat.interval.ms", "500"),
        ("group.consumer.min.heartbeat.interval.ms", "500"),
        ("group.initial.rebalance.delay.ms", "0"),
        ("log.cleaner.backoff.ms", "500"),
        ("offsets.topic.num.partitions", "3"),
        ("transaction.abort.timed.out.transaction.cleanup.interval.ms", "1000"),
        ("transaction.state.log.num.partitions", "3"),
    ];
    let cluster = Cluster::start(&setup.program, 3, Controllers::Combined, &[&settings, more].concat())?;
    for port in cluster.nodes().iter().filter_map(|node| node.port.as_ref()) {
        wait_for("the brokers to know each other", 3 * PATIENCE, || {
            let metadata = Link::open(port.number).and_then(|mut link| link.call(&MetadataRequest::default()));
            Ok(metadata.is_ok_and(|metadata| metadata.brokers.len() == 3).then_some(()))
        })
        .with_context(|| cluster.logs())?;
    }
    Ok(cluster)
}

pub fn run(setup: &Setup, tally: &mut Tally) -> Result<()> {
    let mut cluster = start_cluster(setup, &[])?;
    let mut host = ToolHost::start(&cluster.bootstrap())?;
    let (data, failed_before) = (cluster.node(1).data(), tally.failed);
    for (name, _) in TRANSCRIPTS.iter().filter(|(_, quick)| *quick || !setup.quick) {
        let path = format!("compat/tools/{name}.txt");
        let text = std::fs::read_to_string(repository().join(&path))?;
        let steps = transcript::parse(&text).with_context(|| format!("cannot read {path}"))?;
        let began = Instant::now();
        let outcome = follow(&steps, &mut host, &data, &path).and_then(|()| cluster.require_no_crash());
        tally.count(&format!("{name}: {} commands", steps.len()), &outcome, began.elapsed());
    }
    if tally.failed > failed_before {
        eprintln!("{}\n{}", host.logs(), cluster.logs());
    }
    Ok(())
}

/// Follows a transcript whose text the caller has prepared.
pub fn follow_text(text: &str, host: &mut ToolHost, data: &Path, path: &str) -> Result<()> {
    follow(&transcript::parse(text).with_context(|| format!("cannot read {path}"))?, host, data, path)
}

/// Takes every step, and fails with all those that printed something else.
fn follow(steps: &[Step], host: &mut ToolHost, data: &Path, path: &str) -> Result<()> {
    let mut failures = Vec::new();
    for step in steps {
        let deadline = Instant::now() + if failures.is_empty() { PATIENCE } else { PATIENCE_AFTER_A_FAILURE };
        let mut lines = take(step, host, data)?;
        while step.repeats && !step.accepts(&lines) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(200));
            lines = take(step, host, data)?;
        }
        if !step.accepts(&lines) {
            let (expected, printed) = (step.expected.join("\n"), lines.join("\n"));
            let place = format!("{path}:{}: {}", step.line_number, step.command);
            failures.push(format!("{place}\n--- expected\n{expected}\n--- printed\n{printed}"));
        }
    }
    ensure!(failures.is_empty(), "{} went wrong\n{}", failures.len(), failures.join("\n\n"));
    Ok(())
}

/// What the step prints, in the form of a transcript.
fn take(step: &Step, host: &mut ToolHost, data: &Path) -> Result<Vec<String>> {
    let (command, filter) = step.command.split_once(" | ").unzip();
    let words = command.unwrap_or(step.command).split(' ').map(|word| match word.strip_prefix("$SEGMENTS/") {
        Some(topic) => segments(data, topic),
        None => Ok(word.to_owned()),
    });
    let command = words.collect::<Result<Vec<_>>>()?.join(" ");
    if let Some(seconds) = command.strip_prefix("sleep ") {
        std::thread::sleep(Duration::from_secs(seconds.parse()?));
        return Ok(Vec::new());
    }
    let Printed { mut text, status } = host.call(&command, &step.input)?;
    if let Some(filter) = filter {
        text = filtered(&text, filter)?;
    }
    let mut lines = transcript::tidy(&text);
    lines.extend((status != 0).then(|| format!("[exit {status}]")));
    Ok(lines)
}

fn filtered(text: &str, filter: &str) -> Result<String> {
    let mut input = tempfile::NamedTempFile::new()?;
    input.write_all(text.as_bytes())?;
    let output = Command::new("sh").args(["-c", filter]).env("LC_ALL", "C").stdin(input.reopen()?).output()?;
    ensure!(output.stderr.is_empty(), "`{filter}` says {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// The paths of a topic's segments in one data folder, between commas.
fn segments(data: &Path, topic: &str) -> Result<String> {
    let mut paths = Vec::new();
    for folder in std::fs::read_dir(data)? {
        let folder = folder?;
        if folder.file_name().to_string_lossy().rsplit_once('-').is_some_and(|(name, _)| name == topic) {
            for file in std::fs::read_dir(folder.path())? {
                paths.push(file?.path().display().to_string());
            }
        }
    }
    paths.retain(|path| path.ends_with(".log"));
    paths.sort();
    Ok(paths.join(","))
}
