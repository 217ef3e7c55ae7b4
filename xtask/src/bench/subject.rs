//! A cluster under measurement, and one sample of it.
//!
//! Each sample has a topic of its own, which is deleted before the next begins. So the disk holds one sample at most,
//! and the figures are those of the brokers and the page cache, not of the device.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use xtask::cluster::{Cluster, Controllers};
use xtask::program::Program;
use xtask::wait_for;

use super::generator::{self, Writer};
use super::link::Link;
use super::usage;
use super::workload::{FIRST_WRITE, Workload};

const PATIENCE: Duration = Duration::from_secs(120);
/// A sample ends early once all replicas together have taken this much.
const MAX_SAMPLE_BYTES: usize = 2 << 30;
/// Metadata takes less than this, and the leftovers of a sample do no harm below it.
const EMPTY_DISK_BYTES: u64 = 64 << 20;

/// Both servers get these. They shorten the pause between two samples, and play no part during one.
const SETTINGS: [(&str, &str); 3] =
    [("log.initial.task.delay.ms", "100"), ("log.segment.delete.delay.ms", "100"), ("replica.fetch.backoff.ms", "100")];

/// As many combined nodes as its topics have replicas.
pub struct Subject {
    cluster: Cluster,
    replicas: u8,
    topics_made: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub records_per_second: f64,
    pub broker_micros_per_record: f64,
    pub generator_micros_per_record: f64,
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
        let (topic, writers) = subject.open_topic(&FIRST_WRITE).with_context(|| subject.cluster.logs())?;
        let took = start.elapsed();
        subject.close_topic(&topic, &FIRST_WRITE, writers).with_context(|| subject.cluster.logs())?;
        Ok((subject, took))
    }

    /// Fails unless every write is acknowledged, with all replicas in sync, and the logs end where those writes do.
    pub fn sample(&mut self, workload: &Workload, length: Duration) -> Result<Sample> {
        self.try_sample(workload, length).with_context(|| format!("{}\n{}", self.cluster.logs(), workload.name))
    }

    pub fn peak_rss_mib(&self) -> Result<f64> {
        usage::peak_rss_mib(&self.cluster.pids())
    }

    fn try_sample(&mut self, workload: &Workload, length: Duration) -> Result<Sample> {
        let (topic, mut writers) = self.open_topic(workload)?;
        let replicas = usize::from(self.replicas);
        // With a replica out of sync, acks=all would be less work.
        let require_in_sync = |link: &mut Link| {
            let is_whole =
                link.routes(&topic, workload.partitions)?.iter().all(|route| route.in_sync_replicas == replicas);
            ensure!(is_whole, "a replica of {topic} is out of sync");
            Ok(())
        };
        self.retry("all replicas to be in sync", require_in_sync)?;

        let (brokers, own) = (self.cluster.pids(), [std::process::id()]);
        let (brokers_before, own_before, start) = (usage::cpu_time(&brokers)?, usage::cpu_time(&own)?, Instant::now());
        let records = generator::drive(&mut writers, start + length, MAX_SAMPLE_BYTES / replicas)? as f64;
        ensure!(records > 0.0, "the machine is too busy: nothing was sent in {length:?}");
        let micros_per_record = |time: Duration| time.as_secs_f64() * 1e6 / records;
        let sample = Sample {
            records_per_second: records / start.elapsed().as_secs_f64(),
            broker_micros_per_record: micros_per_record(usage::cpu_time(&brokers)? - brokers_before),
            generator_micros_per_record: micros_per_record(usage::cpu_time(&own)? - own_before),
        };

        require_in_sync(&mut self.link()?)?;
        self.close_topic(&topic, workload, writers)?;
        Ok(sample)
    }

    /// Makes a topic, and writers that have each had a first batch acknowledged.
    fn open_topic(&mut self, workload: &Workload) -> Result<(String, Vec<Writer>)> {
        self.topics_made += 1;
        let (topic, replicas) = (format!("bench-{}", self.topics_made), self.replicas);
        self.retry("a topic to be created", |link| link.create_topic(&topic, workload.partitions, replicas))?;
        let mut writers = Vec::new();
        for partition in (0..workload.partitions).cycle().take(workload.connections) {
            let producer = self.retry("a producer id", Link::new_producer)?;
            writers.push(self.retry("a first write to be acknowledged", |link| {
                Writer::open(workload, &link.routes(&topic, workload.partitions)?[partition], producer)
            })?);
        }
        Ok((topic, writers))
    }

    fn close_topic(&mut self, topic: &str, workload: &Workload, writers: Vec<Writer>) -> Result<()> {
        for route in self.retry("the leaders", |link| link.routes(topic, workload.partitions))? {
            let index = route.index;
            let end = self.retry("an end offset", |_| Link::open(route.leader_port)?.end_offset(topic, index))?;
            let of_partition = writers.iter().filter(|writer| writer.partition == index);
            let acknowledged: i64 = of_partition.map(|writer| writer.acknowledged_records).sum();
            ensure!(end == acknowledged, "{topic}-{index} ends at {end}, but {acknowledged} records were acknowledged");
        }
        self.retry("a topic to be deleted", |link| link.delete_topic(topic))?;
        wait_for(&format!("the files of {topic} to go"), PATIENCE, || {
            let used: u64 = self.cluster.nodes().iter().map(|node| usage::disk_bytes(&node.data())).sum();
            Ok((used < EMPTY_DISK_BYTES).then_some(()))
        })
    }

    fn link(&self) -> Result<Link> {
        Link::open(self.cluster.nodes()[0].port.as_ref().expect("every node is a broker").number)
    }

    /// Tries on a new connection each time, until it works, a node exits or patience ends.
    fn retry<T>(&mut self, what: &str, mut attempt: impl FnMut(&mut Link) -> Result<T>) -> Result<T> {
        let mut last = String::new();
        let outcome = wait_for(what, PATIENCE, || {
            self.cluster.require_no_crash()?;
            Ok(self.link().and_then(|mut link| attempt(&mut link)).map_err(|error| last = format!("{error:#}")).ok())
        });
        outcome.with_context(|| format!("the last attempt failed ({last})"))
    }
}
