//! Kafka's command-line tools under their usual names, all in the one JVM of `compat/ToolHost.java`.

use std::io::{BufRead, BufReader, Write};
use std::process::ChildStdin;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use xtask::install;
use xtask::process::{Process, tail};
use xtask::program::Jvm;

/// The longest that one command may take.
const PATIENCE: Duration = Duration::from_secs(180);

/// What each of Kafka's scripts runs.
const MAIN_CLASSES: &[(&str, &str)] = &[
    ("kafka-acls", "org.apache.kafka.tools.AclCommand"),
    ("kafka-broker-api-versions", "org.apache.kafka.tools.BrokerApiVersionsCommand"),
    ("kafka-cluster", "org.apache.kafka.tools.ClusterTool"),
    ("kafka-configs", "kafka.admin.ConfigCommand"),
    ("kafka-console-consumer", "org.apache.kafka.tools.consumer.ConsoleConsumer"),
    ("kafka-console-producer", "org.apache.kafka.tools.ConsoleProducer"),
    ("kafka-consumer-groups", "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"),
    ("kafka-delete-records", "org.apache.kafka.tools.DeleteRecordsCommand"),
    ("kafka-dump-log", "org.apache.kafka.tools.DumpLogSegments"),
    ("kafka-features", "org.apache.kafka.tools.FeatureCommand"),
    ("kafka-get-offsets", "org.apache.kafka.tools.GetOffsetShell"),
    ("kafka-groups", "org.apache.kafka.tools.GroupsCommand"),
    ("kafka-leader-election", "org.apache.kafka.tools.LeaderElectionCommand"),
    ("kafka-log-dirs", "org.apache.kafka.tools.LogDirsCommand"),
    ("kafka-metadata-quorum", "org.apache.kafka.tools.MetadataQuorumCommand"),
    ("kafka-producer-perf-test", "org.apache.kafka.tools.ProducerPerformance"),
    ("kafka-reassign-partitions", "org.apache.kafka.tools.reassign.ReassignPartitionsCommand"),
    ("kafka-streams-groups", "org.apache.kafka.tools.streams.StreamsGroupCommand"),
    ("kafka-topics", "org.apache.kafka.tools.TopicCommand"),
    ("kafka-transactions", "org.apache.kafka.tools.TransactionsCommand"),
    ("stage", "ToolHost$Stage"),
];

pub struct ToolHost {
    bootstrap: String,
    commands: ChildStdin,
    replies: Receiver<String>,
    _process: Process,
    folder: TempDir,
}

pub struct Printed {
    /// Standard output and standard error together.
    pub text: String,
    pub status: i32,
}

impl ToolHost {
    pub fn start(bootstrap: &str) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("klamm-tools-").tempdir()?;
        let mut java = Jvm::Quick.command(&install::java_class_path("compat/ToolHost.java")?);
        let (_process, commands, output) =
            Process::start_piped(java.args(["ToolHost", bootstrap]), &folder.path().join("tools.log"))?;
        let (sender, replies) = channel();
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Ok(Self { bootstrap: bootstrap.to_owned(), commands, replies, _process, folder })
    }

    /// Runs a command, adding `--bootstrap-server` if it has none. `input` is its standard input, and also the file `$INPUT`.
    pub fn call(&mut self, command: &str, input: &str) -> Result<Printed> {
        let file = self.folder.path().join("input").display().to_string();
        std::fs::write(&file, input)?;
        let mut words: Vec<_> = command.split(' ').map(|word| if word == "$INPUT" { &file } else { word }).collect();
        let name = words[0];
        words[0] = MAIN_CLASSES.iter().find(|tool| tool.0 == name).with_context(|| format!("no tool {name}"))?.1;
        let bootstrap = ["--bootstrap-server", &self.bootstrap];
        match name {
            "stage" | "kafka-dump-log" => {}
            _ if words.contains(&bootstrap[0]) => {}
            // Here the option belongs to the subcommand.
            "kafka-cluster" => words.extend(bootstrap),
            _ => drop(words.splice(1..1, bootstrap)),
        }
        writeln!(self.commands, "{file}\t{}", words.join("\t")).context("the tools' JVM has exited")?;

        let (deadline, mut text) = (Instant::now() + PATIENCE, String::new());
        loop {
            let reply = self.replies.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            let reply = reply.with_context(|| format!("`{command}` did not end"))?;
            match reply.strip_prefix("| ") {
                Some(line) => text.extend([line, "\n"]),
                None => return Ok(Printed { text, status: reply.parse()? }),
            }
        }
    }

    /// The output of a command that must succeed.
    pub fn require(&mut self, command: &str, input: &str) -> Result<String> {
        let Printed { text, status } = self.call(command, input)?;
        ensure!(status == 0, "`{command}` ended with {status}\n{text}");
        Ok(text)
    }

    pub fn logs(&self) -> String {
        tail(&self.folder.path().join("tools.log"))
    }
}
