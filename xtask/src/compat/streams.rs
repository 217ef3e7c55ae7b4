//! A Java Kafka Streams application must count each record once while brokers are killed, under both group protocols.
//!
//! Kafka's own tools then read its streams group, and a join of topics of different sizes must be stopped.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use xtask::cluster::Cluster;
use xtask::process::{Process, tail};
use xtask::program::Jvm;
use xtask::{install, wait_for};

use super::tools::host::ToolHost;
use super::tools::start_cluster;
use super::{Setup, Tally};

const PATIENCE: Duration = Duration::from_secs(180);
/// Each look costs a new client.
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);
/// The records that an application is given at a time.
const PORTION: usize = 1_000;
const WORDS: usize = 20;

const SETTINGS: &[(&str, &str)] = &[
    ("broker.session.timeout.ms", "4000"),
    ("broker.heartbeat.interval.ms", "500"),
    ("min.insync.replicas", "2"),
    ("group.streams.heartbeat.interval.ms", "500"),
    ("group.streams.min.heartbeat.interval.ms", "500"),
    ("group.streams.session.timeout.ms", "10000"),
    ("group.streams.min.session.timeout.ms", "10000"),
    ("group.streams.initial.rebalance.delay.ms", "500"),
    ("group.streams.num.standby.replicas", "1"),
];

pub fn run(setup: &Setup, tally: &mut Tally) -> Result<()> {
    if setup.quick {
        tally.pass_over("Kafka Streams", "it is too slow for --quick");
        return Ok(());
    }
    let mut cluster = start_cluster(setup, SETTINGS)?;
    let tools = ToolHost::start(&cluster.bootstrap())?;
    let folder = tempfile::Builder::new().prefix("klamm-streams-").tempdir()?;
    let app = |kind, id, protocol| App::new(kind, id, protocol, &cluster, folder.path());
    let mut join = app("join", "uneven", "streams");
    let mut trial = Trial { tools, apps: [app("count", "old", "classic"), app("count", "new", "streams")], fed: 0 };

    let failed_before = tally.failed;
    let mut check = |what: &str, step: &mut dyn FnMut() -> Result<()>| {
        let (began, outcome) = (Instant::now(), step());
        tally.count(what, &outcome, began.elapsed());
        outcome.is_ok()
    };
    if check("two instances count under each protocol, and know each other's partitions", &mut || trial.begin()) {
        check("kafka-streams-groups lists and describes the streams group", &mut || trial.describe());
        check("kafka-dump-log decodes the group's records", &mut || trial.decode(&cluster));
        check("each record is counted once through kills of each broker and of the applications", &mut || {
            trial.endure(&mut cluster).and_then(|()| cluster.require_no_crash())
        });
    }
    trial.apps.iter_mut().for_each(|app| app.process = None);
    check("a join of six partitions with three gets TopologyException", &mut || join.fail_to_join(&mut trial.tools));
    if tally.failed > failed_before {
        trial.apps.iter().chain([&join]).for_each(|app| eprintln!("{}", tail(&app.log)));
        eprintln!("{}", cluster.logs());
    }
    Ok(())
}

struct Trial {
    tools: ToolHost,
    apps: [App; 2],
    /// How many records each application has been given.
    fed: usize,
}

impl Trial {
    fn begin(&mut self) -> Result<()> {
        for app in &mut self.apps {
            app.create_topics(&[("in", 3), ("out", 3)], &mut self.tools)?;
            app.start()?;
        }
        self.feed()?;
        self.await_counts()?;
        // Three partitions of the input, and three of the repartition topic.
        self.apps
            .iter_mut()
            .try_for_each(|app| app.await_line("[2 endpoints with 6 partitions, 2 endpoints with 6 partitions]"))
    }

    fn describe(&mut self) -> Result<()> {
        let expectations: [(&str, &[&str]); 5] = [
            ("kafka-streams-groups --list --state", &["new", "Stable"]),
            ("kafka-streams-groups --describe --group new --members", &["ACTIVE: 0:[", "STANDBY: 1:["]),
            ("kafka-streams-groups --describe --group new --offsets", &["new-in", "new-words-repartition"]),
            ("kafka-topics --describe --topic new-counts-changelog", &["PartitionCount: 3", "cleanup.policy=compact"]),
            ("kafka-topics --describe --topic new-words-repartition", &["ReplicationFactor: 3", "retention.ms=-1"]),
        ];
        for (command, phrases) in expectations {
            let mut printed = String::new();
            wait_for(&format!("`{command}` to print {phrases:?}"), PATIENCE / 6, || {
                printed = self.tools.require(command, "")?;
                Ok(phrases.iter().all(|phrase| printed.contains(phrase)).then_some(()))
            })
            .with_context(|| printed.clone())?;
        }
        Ok(())
    }

    fn decode(&mut self, cluster: &Cluster) -> Result<()> {
        let data = cluster.nodes()[0].data();
        let segments = [0, 1, 2].map(|index| format!("{}/__consumer_offsets-{index}/{:020}.log", data.display(), 0));
        let dump =
            self.tools.require(&format!("kafka-dump-log --offsets-decoder --files {}", segments.join(",")), "")?;
        let phrases = [
            r#""validatedTopologyEpoch":0,"lastAssignmentConfigs":[{"key":"num.standby.replicas","value":"1"}]"#,
            r#""stateChangelogTopics":[{"name":"new-counts-changelog","partitions":0,"replicationFactor":3"#,
            r#""userEndpoint":{"host":"instance-1.invalid","port":1}"#,
            r#""standbyTasks":[{"subtopologyId":"1","partitions":["#,
            r#""assignmentEpochs":["#,
            r#""assignmentTimestamp":"#,
        ];
        let fault = dump.lines().find(|line| line.contains("Error") || line.contains("Unknown record"));
        ensure!(fault.is_none(), "{fault:?}");
        let absent: Vec<_> = phrases.iter().filter(|phrase| !dump.contains(*phrase)).collect();
        ensure!(absent.is_empty(), "the dump lacks {absent:?}");
        Ok(())
    }

    /// Every broker in turn, which takes in the leaders, both coordinators and the controller.
    fn endure(&mut self, cluster: &mut Cluster) -> Result<()> {
        for victim in 1..=3 {
            self.feed()?;
            cluster.node(victim).kill()?;
            if victim == 2 {
                // Their successors must abort what they leave open, and restore the counts from the changelog.
                self.apps.iter_mut().try_for_each(App::start)?;
            }
            self.await_counts().with_context(|| format!("after broker {victim} was killed"))?;
            self.feed()?;
            cluster.node(victim).start()?;
            wait_for(&format!("broker {victim} to be in sync"), PATIENCE, || {
                std::thread::sleep(BETWEEN_LOOKS);
                let lagging = self.tools.call("kafka-topics --describe --under-replicated-partitions", "")?;
                Ok((lagging.status == 0 && lagging.text.trim().is_empty()).then_some(()))
            })?;
            // It may fail for a partition whose replica has just fallen behind again, and nothing depends on it.
            self.tools.call("kafka-leader-election --election-type preferred --all-topic-partitions", "")?;
        }
        // A record that was counted twice would come before the last of these.
        self.feed()?;
        self.await_counts()
    }

    fn feed(&mut self) -> Result<()> {
        let records: String =
            (self.fed..self.fed + PORTION).map(|number| format!("{number}\tw{}\n", number % WORDS)).collect();
        self.fed += PORTION;
        let options = "--reader-property parse.key=true --message-send-max-retries 1000";
        self.apps.iter().try_for_each(|app| {
            self.tools.require(&format!("kafka-console-producer --topic {}-in {options}", app.id), &records).map(drop)
        })
    }

    /// Waits until all the input has been consumed, and requires exactly the right output.
    fn await_counts(&mut self) -> Result<()> {
        for app in &mut self.apps {
            let what = format!("{} records to be counted under the {} protocol", self.fed, app.protocol);
            wait_for(&what, PATIENCE, || {
                std::thread::sleep(BETWEEN_LOOKS);
                app.process.iter_mut().try_for_each(Process::require_running)?;
                let output = self.tools.require(&format!("stage read {}-out read_committed", app.id), "")?;
                Ok((count_exactly(&output, self.fed / WORDS)? == self.fed).then_some(()))
            })?;
        }
        Ok(())
    }
}

struct App {
    kind: &'static str,
    id: &'static str,
    protocol: &'static str,
    bootstrap: String,
    state: PathBuf,
    log: PathBuf,
    process: Option<Process>,
}

impl App {
    fn new(kind: &'static str, id: &'static str, protocol: &'static str, cluster: &Cluster, folder: &Path) -> Self {
        let (state, log) = (folder.join(id), folder.join(format!("{id}.log")));
        Self { kind, id, protocol, bootstrap: cluster.bootstrap(), state, log, process: None }
    }

    fn create_topics(&self, topics: &[(&str, i32)], tools: &mut ToolHost) -> Result<()> {
        topics.iter().try_for_each(|(end, partitions)| {
            let options = format!("--topic {}-{end} --partitions {partitions} --replication-factor 3", self.id);
            tools.require(&format!("kafka-topics --create {options}"), "").map(drop)
        })
    }

    /// Kills the process that runs, if any, and starts another.
    fn start(&mut self) -> Result<()> {
        self.process = None;
        let mut java = Jvm::Quick.command(&install::java_class_path("compat/StreamsApp.java")?);
        // RocksDB unpacks its library, and a JVM that is killed leaves it behind.
        std::fs::create_dir_all(&self.state)?;
        java.env("ROCKSDB_SHAREDLIB_DIR", &self.state);
        java.args(["StreamsApp", self.kind, self.id, self.protocol, &self.bootstrap]).arg(&self.state);
        self.process = Some(Process::start(&mut java, &self.log)?);
        Ok(())
    }

    fn await_line(&mut self, line: &str) -> Result<()> {
        wait_for(&format!("the application `{}` to print {line}", self.id), PATIENCE / 3, || {
            self.process.iter_mut().try_for_each(Process::require_running)?;
            Ok(std::fs::read_to_string(&self.log)?.contains(line).then_some(()))
        })
    }

    fn fail_to_join(&mut self, tools: &mut ToolHost) -> Result<()> {
        self.create_topics(&[("six", 6), ("three", 3), ("out", 1)], tools)?;
        self.start()?;
        self.process.as_mut().context("it has just started")?.wait(PATIENCE / 3)?;
        let log = std::fs::read_to_string(&self.log)?;
        let failure = log.lines().find(|line| line.starts_with("failed with")).context("it reported no failure")?;
        let phrases = ["TopologyException", "uneven-six=6", "uneven-three=3"];
        ensure!(phrases.iter().all(|phrase| failure.contains(phrase)), "it {failure}");
        Ok(())
    }
}

/// Lines are a partition and `WORD=COUNT`. Each word must count up from 1, to `most` at most. Returns how many lines.
fn count_exactly(output: &str, most: usize) -> Result<usize> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for line in output.lines() {
        let (word, count) = line.split(' ').nth(1).and_then(|it| it.split_once('=')).context("unreadable output")?;
        let due = counts.entry(word).or_default();
        *due += 1;
        ensure!(count == due.to_string() && *due <= most, "{word} is counted {count} in its record {due} of {most}");
    }
    Ok(counts.values().sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_that_repeats_skips_or_overshoots_is_noticed() {
        assert_eq!(count_exactly("0 a=1\n1 b=1\n0 a=2\n", 2).unwrap(), 3);
        for output in ["0 a=1\n0 a=1\n", "0 a=2\n", "0 a=1\n0 a=2\n0 a=3\n", "0 a\n"] {
            assert!(count_exactly(output, 2).is_err(), "{output}");
        }
    }
}
