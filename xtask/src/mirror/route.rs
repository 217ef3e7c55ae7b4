//! The clusters, and one check's way between them.
//!
//! Checks share the clusters. Each has aliases, topics and groups of its own, and so its own stored positions.

use std::cell::{Cell, RefCell, RefMut};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{fmt, fs};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;
use xtask::cluster::{Cluster, Controllers, Node};
use xtask::process::tail;
use xtask::program::{Jvm, Program};

use super::judge::{self, Copied};
use super::process::{self, Mirror};
use super::witness::{Logs, Site, Witness};

/// A mirror has to create its copies itself. The rest shortens waits.
const SETTINGS: &[(&str, &str)] = &[
    ("auto.create.topics.enable", "false"),
    ("group.initial.rebalance.delay.ms", "0"),
    ("offsets.topic.num.partitions", "2"),
    ("transaction.state.log.num.partitions", "2"),
];
const CHORES: [&str; 5] =
    ["refresh.topics", "refresh.groups", "sync.topic.configs", "emit.checkpoints", "sync.group.offsets"];

/// What Klamm's mirror may say only when records are in danger.
pub const ALARMS: [&str; 5] = ["truncated", "recreated", "missed offsets", "is stuck", "panicked"];

#[derive(Clone, Copy)]
pub enum Direction {
    FromKafka,
    ToKafka,
    /// Two new nodes of Klamm, which the check may break.
    OwnKlamms,
}

pub struct Stage {
    pub klamm: Program,
    pub kafka: Program,
    pub is_quick: bool,
    /// Kafka's, then Klamm's.
    clusters: [Rc<RefCell<Cluster>>; 2],
    witness: Witness,
    names_given: Cell<u32>,
    folder: TempDir,
}

pub struct Route<'a> {
    pub stage: &'a Stage,
    pub source: Site<'a>,
    pub target: Site<'a>,
    /// The mirror copies the topics, and translates for the groups, whose names are this or go on with a dash.
    pub topic: String,
    clusters: [Rc<RefCell<Cluster>>; 2],
    folder: PathBuf,
}

impl Stage {
    pub fn start(binary: &Path, is_quick: bool) -> Result<Self> {
        let (klamm, kafka) = (Program::klamm(binary)?, Program::kafka(Jvm::Quick)?);
        let folder = tempfile::Builder::new().prefix("klamm-mirror-").tempdir()?;
        let witness = Witness::start(folder.path())?;
        let clusters = [one_node(&kafka)?, one_node(&klamm)?];
        Ok(Self { klamm, kafka, is_quick, clusters, witness, names_given: Cell::new(0), folder })
    }

    pub fn route(&self, direction: Direction) -> Result<Route<'_>> {
        let [kafka, klamm] = self.clusters.clone();
        let clusters = match direction {
            Direction::FromKafka => [kafka, klamm],
            Direction::ToKafka => [klamm, kafka],
            Direction::OwnKlamms => [one_node(&self.klamm)?, one_node(&self.klamm)?],
        };
        let site = |alias, cluster: &RefCell<Cluster>| Site {
            alias: self.name(alias),
            bootstrap: cluster.borrow().bootstrap(),
            witness: &self.witness,
        };
        let (source, target, topic) = (site("west", &clusters[0]), site("east", &clusters[1]), self.name("orders"));
        let folder = self.folder.path().join(&topic);
        fs::create_dir(&folder)?;
        Ok(Route { stage: self, source, target, topic, clusters, folder })
    }

    /// No name is the start of another.
    fn name(&self, word: &str) -> String {
        format!("{word}{:03}", self.names_given.replace(self.names_given.get() + 1))
    }
}

fn one_node(program: &Program) -> Result<Rc<RefCell<Cluster>>> {
    Ok(Rc::new(RefCell::new(Cluster::start(program, 1, Controllers::Combined, SETTINGS)?)))
}

impl Route<'_> {
    /// The same clusters and topics under other aliases, for a second mirror.
    pub fn twin(&self) -> Self {
        Self {
            stage: self.stage,
            source: Site { alias: self.stage.name("west"), ..self.source.clone() },
            target: Site { alias: self.stage.name("east"), ..self.target.clone() },
            topic: self.topic.clone(),
            clusters: self.clusters.clone(),
            folder: self.folder.clone(),
        }
    }

    pub fn source_node(&self) -> RefMut<'_, Node> {
        RefMut::map(self.clusters[0].borrow_mut(), |cluster| cluster.node(1))
    }

    pub fn target_node(&self) -> RefMut<'_, Node> {
        RefMut::map(self.clusters[1].borrow_mut(), |cluster| cluster.node(1))
    }

    pub fn copy_of(&self, topic: &str) -> String {
        format!("{}.{topic}", self.source.alias)
    }

    /// Starts Klamm's mirror.
    pub fn mirror(&self, lines: &[&str]) -> Result<Mirror> {
        self.mirror_of(&self.stage.klamm, lines)
    }

    /// Intervals are short and heartbeats are off, unless `lines` say otherwise.
    pub fn mirror_of(&self, program: &Program, lines: &[&str]) -> Result<Mirror> {
        let mut file = process::flow([&self.source, &self.target].map(|site| (&*site.alias, &*site.bootstrap)));
        file.extend(CHORES.map(|chore| format!("{chore}.interval.seconds=1\n")));
        file += &format!("topics={0}(-.*)?\ngroups={0}(-.*)?\n", self.topic);
        file += &format!("{}.offset.flush.interval.ms=300\n", self.target.alias);
        file += "emit.heartbeats.enabled=false\nheartbeats.replication.enabled=false\n";
        Mirror::start(program, &(file + &lines.join("\n")), &self.folder.join(self.stage.name("mirror")))
    }

    /// Waits until the copy of `topic` has every record of `expected`.
    pub fn wait_for_copy(&self, mirror: &mut Mirror, topic: &str, expected: &Logs) -> Result<Copied> {
        let total: usize = expected.iter().map(Vec::len).sum();
        ensure!(total > 0, "{topic} has no records");
        let mut copied = None;
        let outcome = mirror.wait_for(&format!("the copy of {topic}"), || {
            copied = None;
            copied = Some(self.compare(&self.copy_of(topic), expected)?);
            Ok(copied.filter(|copied| copied.records == total))
        });
        match copied {
            Some(copied) => outcome.with_context(|| format!("with {} of {total} records copied", copied.records)),
            None => outcome,
        }
    }

    /// Waits until the copy of the route's topic has all that the source has now.
    pub fn catch_up(&self, mirror: &mut Mirror) -> Result<Copied> {
        self.wait_for_copy(mirror, &self.topic, &self.source.read(&self.topic)?)
    }

    /// Waits until the copy of the route's topic is longer than it is now.
    pub fn wait_for_progress(&self, mirror: &mut Mirror) -> Result<()> {
        let length = || Ok::<i64, anyhow::Error>(self.target.ends(&self.copy_of(&self.topic))?.iter().sum());
        let before = length()?;
        mirror.wait_for("the copy to grow", || Ok((length()? > before).then_some(())))
    }

    /// Stops the mirror, and demands that the copy of the route's topic then be `expected`, with no record twice.
    pub fn require_exact_copy(&self, mirror: &mut Mirror, expected: &Logs) -> Result<usize> {
        self.wait_for_copy(mirror, &self.topic, expected)?;
        mirror.stop()?;
        let Copied { records, repeats } = self.compare(&self.copy_of(&self.topic), expected)?;
        ensure!(repeats == 0, "{repeats} of {records} records were copied twice");
        Ok(records)
    }

    /// Judges the target's topic `copy`, and adds up its partitions.
    pub fn compare(&self, copy: &str, expected: &Logs) -> Result<Copied> {
        let mut sum = Copied::default();
        for (index, log) in self.target.read(copy)?.iter().enumerate() {
            let source = expected.get(index).with_context(|| format!("{copy} has too many partitions"))?;
            let copied = judge::compare(source, log).with_context(|| format!("{copy}-{index}"))?;
            sum = Copied { records: sum.records + copied.records, repeats: sum.repeats + copied.repeats };
        }
        Ok(sum)
    }

    /// Ends a load that a failure left running, and adds the mirrors' last words to that failure.
    pub fn conclude(&self, outcome: Result<String>) -> Result<String> {
        let finished = self.source.finish_load();
        let crashes = self.clusters.iter().try_for_each(|cluster| cluster.borrow_mut().require_no_crash());
        crashes.and(outcome).and_then(|figures| finished.map(|()| figures)).map_err(|error| {
            let mut logs: Vec<_> =
                fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
            logs.retain(|path| path.extension().is_some_and(|extension| extension == "log"));
            logs.sort();
            anyhow!("{error:#}{}", logs.iter().map(|log| format!("\n{}", tail(log))).collect::<String>())
        })
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FromKafka => "Kafka to Klamm",
            Self::ToKafka => "Klamm to Kafka",
            Self::OwnKlamms => "Klamm to Klamm",
        })
    }
}
