//! One server's turn at one replication factor: launches, a warm-up, then samples.

use std::time::{Duration, Instant};

use anyhow::Result;
use xtask::program::Program;

use super::statistics::{Spread, has_stopped_falling, rounded};
use super::subject::{Sample, Subject};
use super::workload::Workload;

/// Longer than a sample, so that less of a warm-up goes on changing topics.
const WARM_UP_STRETCH: Duration = Duration::from_secs(3);

pub struct Plan {
    pub workloads: Vec<&'static Workload>,
    pub launches: usize,
    pub samples: usize,
    pub sample_length: Duration,
    /// How long Kafka may go on improving beyond its least warm-up. With `None`, neither server is warmed.
    pub extra_warm_up: Option<Duration>,
}

pub struct Figures {
    pub launch_seconds: Spread,
    /// In the order of the plan's workloads.
    pub samples: Vec<Vec<Sample>>,
    pub peak_rss_mib: f64,
    /// False if its figures may have had further to go.
    pub is_warm: bool,
}

pub fn measure(program: &Program, replicas: u8, plan: &Plan) -> Result<Figures> {
    eprintln!("{program}, RF {replicas}");
    let mut launch_seconds = Vec::new();
    let mut subject = loop {
        let (subject, took) = Subject::launch(program, replicas)?;
        eprintln!("  first write after {} s", rounded(took.as_secs_f64()));
        launch_seconds.push(took.as_secs_f64());
        if launch_seconds.len() >= plan.launches {
            break subject;
        }
    };
    let is_warm = match (plan.extra_warm_up, program) {
        (None, _) => false,
        (Some(_), Program::Klamm { .. }) => round(&mut subject, plan, "warming", WARM_UP_STRETCH).map(|_| true)?,
        (Some(extra), Program::Kafka { .. }) => warm_jvms(&mut subject, replicas, plan, extra)?,
    };
    // The workloads take turns, so that a noisy spell does not fall on one of them.
    let mut samples = vec![Vec::new(); plan.workloads.len()];
    for _ in 0..plan.samples {
        let taken = round(&mut subject, plan, "sampling", plan.sample_length)?;
        samples.iter_mut().zip(taken).for_each(|(samples, sample)| samples.push(sample));
    }
    Ok(Figures { launch_seconds: Spread::of(launch_seconds), samples, peak_rss_mib: subject.peak_rss_mib()?, is_warm })
}

/// A cold JVM costs several times as much as a warm one, and improves in steps with pauses between them. So a level
/// stretch counts only after a least time, which is longer where several JVMs compile on the same cores.
fn warm_jvms(subject: &mut Subject, replicas: u8, plan: &Plan, extra: Duration) -> Result<bool> {
    let (start, least) = (Instant::now(), Duration::from_secs(if replicas == 1 { 40 } else { 90 }));
    let (mut cpu, mut time) = (Vec::new(), Vec::new());
    loop {
        let samples = round(subject, plan, "warming", WARM_UP_STRETCH)?;
        let geometric_mean =
            |cost: fn(&Sample) -> f64| samples.iter().map(cost).product::<f64>().powf((samples.len() as f64).recip());
        cpu.push(geometric_mean(|sample| sample.broker_micros_per_record));
        time.push(geometric_mean(|sample| sample.records_per_second.recip()));
        let is_warm = start.elapsed() >= least && has_stopped_falling(&cpu) && has_stopped_falling(&time);
        if is_warm || start.elapsed().saturating_sub(least) > extra {
            eprintln!("  {} after {} s", if is_warm { "warm" } else { "still improving" }, start.elapsed().as_secs());
            return Ok(is_warm);
        }
    }
}

/// One sample of each workload.
fn round(subject: &mut Subject, plan: &Plan, stage: &str, length: Duration) -> Result<Vec<Sample>> {
    let take = |workload: &&Workload| {
        let sample = subject.sample(workload, length)?;
        let [rate, cpu] = [sample.records_per_second, sample.broker_micros_per_record].map(rounded);
        eprintln!("  {stage} {}: {rate} records/s, {cpu} µs each", workload.name);
        Ok(sample)
    };
    plan.workloads.iter().map(take).collect()
}
