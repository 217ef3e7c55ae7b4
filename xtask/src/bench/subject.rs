//! A cluster under measurement, and its topics.
//!
//! Each sample has a topic of its own, which is deleted before the next begins. So the disk holds one sample at most.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use xtask::cluster::{Cluster, Controllers};
use xtask::program::Program;
use xtask::wait_for;

use super::admin::Route;
use super::link::Link;
use super::load::{Writing, writers};
use super::sample::Sample;
use super::usage;
use super::workload::SINGLE_RECORDS;

const PATIENCE: Duration = Duration::from_secs(300);

/// Both servers get these. The first three leave the size of sockets' buffers to the kernel, as Klamm always does. The
/// others shorten the pause between two samples, and play no part during one.
const SETTINGS: [(&str, &str); 7] = [
    ("socket.send.buffer.bytes", "-1"),
    ("socket.receive.buffer.bytes", "-1"),
    ("replica.socket.receive.buffer.bytes", "-1"),
    ("log.initial.task.delay.ms", "100"),
    ("log.segment.delete.delay.ms", "100"),
    ("replica.fetch.backoff.ms", "100"),
    ("group.initial.rebalance.delay.ms", "0"),
];

/// As many combined nodes as its topics have replicas.
pub struct Subject {
    pub cluster: Cluster,
    pub replicas: u8,
    topics_made: u32,
}

pub struct Topic {
    pub name: String,
    pub routes: Vec<Route>,
    /// Where each log must end, going by what was acknowledged.
    pub ends: Vec<i64>,
}

impl Subject {
    /// Also returns the time from starting the processes, on formatted folders, to the first acknowledged write.
    pub fn launch(program: &Program, replicas: u8) -> Result<(Self, Duration)> {
        let min_in_sync = replicas.min(2).to_string();
        let settings = [&SETTINGS[..], &[("min.insync.replicas", &min_in_sync)]].concat();
        let cluster = Cluster::prepare(program, replicas.into(), Controllers::Combined, &settings)?;
        let mut subject = Self { cluster, replicas, topics_made: 0 };
        let start = Instant::now();
        subject.cluster.launch()?;
        let took = subject.with_logs(|subject| {
            let mut topic = subject.open_topic(1, &[])?;
            writers(subject, &mut topic, &Writing { connections: 1, ..SINGLE_RECORDS })?;
            let took = start.elapsed();
            subject.close_topic(topic).map(|()| took)
        })?;
        Ok((subject, took))
    }

    /// A failure of `work` carries the end of every node's log.
    pub fn with_logs<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        work(self).with_context(|| self.cluster.logs())
    }

    pub fn sample(&self, work: impl FnOnce() -> Result<i64>) -> Result<Sample> {
        Sample::take(&self.cluster.pids(), work)
    }

    pub fn peak_rss_mib(&self) -> Result<f64> {
        usage::peak_rss_mib(&self.cluster.pids())
    }

    pub fn open_topic(&mut self, partitions: usize, settings: &[(&str, &str)]) -> Result<Topic> {
        self.topics_made += 1;
        let (name, replicas) = (format!("bench-{}", self.topics_made), self.replicas);
        self.retry("a topic to be created", |link| link.create_topic(&name, (partitions, replicas), settings))?;
        let routes =
            self.retry("all replicas to be in sync", |link| whole_routes(link, &name, partitions, replicas))?;
        Ok(Topic { name, routes, ends: vec![0; partitions] })
    }

    /// Fails unless all replicas are in sync, and the logs end where they must.
    pub fn close_topic(&mut self, Topic { name, ends, .. }: Topic) -> Result<()> {
        for (route, wanted) in whole_routes(&mut self.link()?, &name, ends.len(), self.replicas)?.iter().zip(ends) {
            // The last markers of transactions may still be on their way.
            let end = self.retry("an end offset", |_| {
                let end = Link::open(route.leader_port)?.end_offset(&name, route.index)?;
                ensure!(end >= wanted, "{name}-{} ends at {end}, short of {wanted}", route.index);
                Ok(end)
            })?;
            ensure!(end == wanted, "{name}-{} ends at {end}, but {wanted} offsets were acknowledged", route.index);
        }
        self.retry("a topic to be deleted", |link| link.delete_topic(&name))?;
        let is_left = |entry: std::fs::DirEntry| entry.file_name().to_string_lossy().starts_with(&format!("{name}-"));
        wait_for(&format!("the files of {name} to go"), PATIENCE, || {
            let folders = self.cluster.nodes().iter().flat_map(|node| std::fs::read_dir(node.data()));
            Ok((!folders.flatten().flatten().any(is_left)).then_some(()))
        })
    }

    /// To the first node, which no measurement stops unless it is the only one.
    pub fn link(&self) -> Result<Link> {
        Link::open(self.cluster.nodes()[0].port.as_ref().expect("every node is a broker").number)
    }

    /// Tries on a new connection each time, until it works, a node exits or patience ends.
    pub fn retry<T>(&mut self, what: &str, mut attempt: impl FnMut(&mut Link) -> Result<T>) -> Result<T> {
        let mut last = String::new();
        let outcome = wait_for(what, PATIENCE, || {
            self.cluster.require_no_crash()?;
            Ok(self.link().and_then(|mut link| attempt(&mut link)).map_err(|error| last = format!("{error:#}")).ok())
        });
        outcome.with_context(|| format!("the last attempt failed ({last})"))
    }
}

/// With a replica out of sync, acks=all would be less work.
pub fn whole_routes(link: &mut Link, topic: &str, partitions: usize, replicas: u8) -> Result<Vec<Route>> {
    let routes = link.routes(topic, partitions)?;
    let is_whole = routes.iter().all(|route| route.in_sync_replicas == usize::from(replicas));
    ensure!(is_whole, "a replica of {topic} is out of sync");
    Ok(routes)
}
