//! Kafka's TransactionalMessageCopier, aborting at random while brokers are killed, must copy each record once.
//!
//! A copier exits at the end of its input. While there are kills to come, it gets more and is started again.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use xtask::cluster::Cluster;
use xtask::process::{Process, tail};
use xtask::program::Jvm;
use xtask::{install, wait_for};

use super::tools::host::ToolHost;
use super::tools::start_cluster;
use super::{Setup, Tally};

const PATIENCE: Duration = Duration::from_secs(180);
const TRANSACTION_SIZE: usize = 50;
/// Copying counts as going on after this many records.
const ENOUGH: usize = 5 * TRANSACTION_SIZE;

pub fn run(setup: &Setup, tally: &mut Tally) -> Result<()> {
    let timers = [("broker.session.timeout.ms", "4000"), ("broker.heartbeat.interval.ms", "500")];
    let mut cluster = start_cluster(setup, &[&timers[..], &[("min.insync.replicas", "2")]].concat())?;
    let tools = ToolHost::start(&cluster.bootstrap())?;
    let logs = tempfile::Builder::new().prefix("klamm-copier-").tempdir()?;
    let (modes, kills, portion): (&[Mode], _, _) =
        if setup.quick { (&[Mode::Group], 1, 3_000) } else { (&[Mode::Group, Mode::Assigned], 6, 20_000) };
    let copiers = modes.iter().map(|mode| Copier::new(*mode, portion, &cluster, logs.path())).collect();
    let mut trial = Trial { tools, copiers };

    let (began, failed_before) = (Instant::now(), tally.failed);
    let outcome = trial.endure(&mut cluster, kills).and_then(|()| cluster.require_no_crash());
    tally.count(&format!("copying goes on while brokers are killed, {kills} in all"), &outcome, began.elapsed());
    for copier in trial.copiers.iter().filter(|_| outcome.is_ok()) {
        let began = Instant::now();
        let aborted = copier.audit(&mut trial.tools);
        let counts = aborted.as_ref().map_or(String::new(), |count| format!(", and none of {count} aborted ones"));
        let what = format!("{}: the output is the {} records of the input{counts}", copier.name, copier.fed);
        tally.count(&what, &aborted.map(drop), began.elapsed());
    }
    if tally.failed > failed_before {
        trial.copiers.iter().for_each(|copier| eprintln!("{}", tail(&copier.log)));
        eprintln!("{}", cluster.logs());
    }
    Ok(())
}

struct Trial {
    tools: ToolHost,
    copiers: Vec<Copier>,
}

impl Trial {
    fn endure(&mut self, cluster: &mut Cluster, kills: i32) -> Result<()> {
        self.copiers.iter_mut().try_for_each(|copier| copier.create_topics(&mut self.tools))?;
        self.see_progress()?;
        for round in 0..kills {
            // Every broker in turn, which takes in the leaders, both coordinators and the controller.
            let victim = round % 3 + 1;
            cluster.node(victim).kill()?;
            if round == 3 {
                // What they leave open must be aborted when their successors start.
                self.copiers.iter_mut().try_for_each(Copier::start)?;
            }
            self.see_progress().with_context(|| format!("after broker {victim} was killed"))?;
            cluster.node(victim).start()?;
            wait_for(&format!("broker {victim} to be in sync"), PATIENCE, || {
                self.copiers.iter_mut().try_for_each(|copier| copier.keep_busy(&mut self.tools))?;
                // Each look costs a new client.
                std::thread::sleep(Duration::from_millis(500));
                let lagging = self.tools.call("kafka-topics --describe --under-replicated-partitions", "")?;
                Ok((lagging.status == 0 && lagging.text.trim().is_empty()).then_some(()))
            })?;
            // It may fail for a partition whose replica has just fallen behind again, and nothing depends on it.
            self.tools.call("kafka-leader-election --election-type preferred --all-topic-partitions", "")?;
            self.see_progress().with_context(|| format!("after broker {victim} came back"))?;
        }
        self.copiers.iter_mut().try_for_each(Copier::finish)
    }

    fn see_progress(&mut self) -> Result<()> {
        let goals = self.copiers.iter().map(|copier| Ok(copier.copied()? + ENOUGH)).collect::<Result<Vec<_>>>()?;
        wait_for("more records to be copied", PATIENCE, || {
            let mut reached = true;
            for (copier, goal) in self.copiers.iter_mut().zip(&goals) {
                copier.keep_busy(&mut self.tools)?;
                reached &= copier.copied()? >= *goal;
            }
            Ok(reached.then_some(()))
        })
    }
}

#[derive(Clone, Copy)]
enum Mode {
    /// It subscribes to three partitions, and commits offsets as a member.
    Group,
    /// It reads one partition, and commits offsets as no member.
    Assigned,
}

struct Copier {
    /// Of its group and its transactional id, and the stem of its topics' names.
    name: &'static str,
    mode: Mode,
    /// How many records it is given at a time.
    portion: usize,
    fed: usize,
    bootstrap: String,
    log: PathBuf,
    process: Option<Process>,
}

impl Copier {
    fn new(mode: Mode, portion: usize, cluster: &Cluster, logs: &Path) -> Self {
        let name = match mode {
            Mode::Group => "subscribed",
            Mode::Assigned => "assigned",
        };
        let log = logs.join(format!("{name}.log"));
        Self { name, mode, portion, fed: 0, bootstrap: cluster.bootstrap(), log, process: None }
    }

    fn create_topics(&self, tools: &mut ToolHost) -> Result<()> {
        let replicas = match self.mode {
            Mode::Group => "1:2:3,2:3:1,3:1:2",
            Mode::Assigned => "2:3:1",
        };
        ["in", "out"].into_iter().try_for_each(|end| {
            let create = format!("kafka-topics --create --topic {}-{end} --replica-assignment {replicas}", self.name);
            tools.require(&create, "").map(drop)
        })
    }

    fn keep_busy(&mut self, tools: &mut ToolHost) -> Result<()> {
        if self.has_finished()? {
            let numbers = self.fed..self.fed + self.portion;
            let records: String = numbers.map(|number| format!("{number}\t{number:040}\n")).collect();
            let options = "--reader-property parse.key=true --message-send-max-retries 1000";
            tools.require(&format!("kafka-console-producer --topic {}-in {options}", self.name), &records)?;
            self.fed += self.portion;
            self.start()?;
        }
        Ok(())
    }

    /// Kills the process that runs, if any, and starts another.
    fn start(&mut self) -> Result<()> {
        self.process = None;
        let (name, bootstrap) = (self.name, &self.bootstrap);
        let options = format!(
            "--broker-list {bootstrap} --input-topic {name}-in --input-partition 0 --output-topic {name}-out \
             --consumer-group {name} --transactional-id {name} --transaction-size {TRANSACTION_SIZE} \
             --enable-random-aborts"
        );
        let mut java = Jvm::Quick.command(&install::kafka_class_path()?);
        java.arg("org.apache.kafka.tools.TransactionalMessageCopier").args(options.split(' '));
        if matches!(self.mode, Mode::Group) {
            java.args(["--group-mode", "--use-group-metadata"]);
        }
        self.process = Some(Process::start(&mut java, &self.log)?);
        Ok(())
    }

    fn has_finished(&mut self) -> Result<bool> {
        match self.process.as_mut().map(Process::status).transpose()? {
            Some(None) => Ok(false),
            Some(Some(status)) if !status.success() => bail!("the copier `{}` ended with {status}", self.name),
            _ => Ok(true),
        }
    }

    fn finish(&mut self) -> Result<()> {
        wait_for("the rest to be copied", PATIENCE, || Ok(self.has_finished()?.then_some(())))
    }

    /// How many records it says that it has committed, over all its starts.
    fn copied(&self) -> Result<usize> {
        if self.process.is_none() {
            return Ok(0);
        }
        let total = |line| serde_json::from_str::<serde_json::Value>(line).ok()?["totalProcessed"].as_u64();
        let log = std::fs::read_to_string(&self.log)?;
        let totals: Vec<_> = log.lines().filter_map(total).collect();
        Ok(totals.windows(2).map(|pair| pair[1].saturating_sub(pair[0]) as usize).sum())
    }

    /// Returns how many aborted records lie among the output.
    fn audit(&self, tools: &mut ToolHost) -> Result<usize> {
        let mut read = |end, level| tools.require(&format!("stage read {}-{end} {level}", self.name), "");
        let (input, output) = (read("in", "read_committed")?, read("out", "read_committed")?);
        ensure!(input.lines().count() == self.fed, "the input has {} records", input.lines().count());
        require_copy(&input, &output)?;
        let aborted = read("out", "read_uncommitted")?.lines().count().saturating_sub(self.fed);
        ensure!(aborted > 0, "no record was aborted, so nothing is shown");
        Ok(aborted)
    }
}

/// Lines are a partition and a value. Order counts within a partition only.
fn require_copy(input: &str, output: &str) -> Result<()> {
    let [input, output] = [input, output].map(|text| {
        let mut lines: Vec<_> = text.lines().collect();
        lines.sort_by_key(|line| line.split(' ').next());
        lines
    });
    match (0..input.len().max(output.len())).find(|at| input.get(*at) != output.get(*at)) {
        Some(at) => bail!("of {} records, {:?} stands where {:?} should", output.len(), output.get(at), input.get(at)),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_doubled_or_reordered_record_is_noticed() {
        let input = "0 a\n0 b\n1 c\n";
        assert!(require_copy(input, "0 a\n1 c\n0 b\n").is_ok());
        for output in ["0 a\n0 b\n", "0 a\n0 b\n1 c\n1 c\n", "0 b\n0 a\n1 c\n", "0 a\n1 b\n1 c\n"] {
            assert!(require_copy(input, output).is_err(), "{output}");
        }
    }
}
