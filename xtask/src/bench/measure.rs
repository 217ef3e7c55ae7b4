//! One server's turn at one replication factor: launches, a warm-up, then samples.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use xtask::program::Program;

use super::floor::Floor;
use super::sample::{Figure, Sample};
use super::statistics::{Spread, has_stopped_falling, rounded};
use super::subject::Subject;
use super::workload::Workload;

const WARM_UP_STRETCH: Duration = Duration::from_millis(1500);
/// So long a new cluster is left alone before its memory is read.
const IDLE_TIME: Duration = Duration::from_secs(2);

pub struct Plan {
    pub workloads: Vec<&'static Workload>,
    pub launches: usize,
    pub samples: usize,
    pub sample_length: Duration,
    /// How long Kafka may go on improving beyond its least warm-up. With `None`, neither server is warmed.
    pub extra_warm_up: Option<Duration>,
}

/// By workload.
pub type Samples = BTreeMap<&'static str, Vec<Sample>>;

pub struct Figures {
    pub launch_seconds: Spread,
    pub idle_rss_mib: f64,
    pub samples: Samples,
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
    std::thread::sleep(IDLE_TIME);
    let idle_rss_mib = subject.peak_rss_mib()?;

    let all = Vec::from_iter(plan.workloads.iter().copied().filter(|workload| workload.replicas.contains(&replicas)));
    let lean = Vec::from_iter(all.iter().copied().filter(|workload| !workload.load.is_java()));
    let is_warm = match (plan.extra_warm_up, program) {
        (None, _) => false,
        (Some(_), Program::Klamm { .. }) => round(&mut subject, &lean, "warming", WARM_UP_STRETCH).map(|_| true)?,
        (Some(extra), Program::Kafka { .. }) => warm_jvms(&mut subject, &lean, extra)?,
    };
    // The workloads take turns, so that a noisy spell does not fall on one of them.
    let mut samples = Samples::new();
    for number in 0..plan.samples {
        let workloads = if number % 2 == 0 { &all } else { &lean };
        for (workload, sample) in workloads.iter().zip(round(&mut subject, workloads, "sampling", plan.sample_length)?)
        {
            samples.entry(workload.name).or_default().push(sample);
        }
    }
    let (launch_seconds, peak_rss_mib) = (Spread::of(launch_seconds), subject.peak_rss_mib()?);
    Ok(Figures { launch_seconds, idle_rss_mib, samples, peak_rss_mib, is_warm })
}

pub fn measure_floor(plan: &Plan) -> Result<Samples> {
    eprintln!("The floor");
    let (floor, mut samples) = (Floor::start()?, Samples::new());
    for workload in (0..plan.samples).flat_map(|_| &plan.workloads) {
        if let Some(sample) = floor.sample(workload.load, plan.sample_length).context(workload.name)? {
            tell("sampling", workload, &sample);
            samples.entry(workload.name).or_default().push(sample);
        }
    }
    Ok(samples)
}

/// A cold JVM costs several times as much as a warm one, and improves in steps with pauses between them. So a level
/// stretch counts only after a least time, which is longer where several JVMs compile on the same cores.
fn warm_jvms(subject: &mut Subject, workloads: &[&Workload], extra: Duration) -> Result<bool> {
    let (start, least) = (Instant::now(), Duration::from_secs(if subject.replicas == 1 { 40 } else { 90 }));
    // Each workload runs code of its own. It is left out once it has levelled off.
    let mut improving = Vec::from_iter(workloads.iter().map(|workload| (*workload, Vec::<Sample>::new())));
    loop {
        let workloads = Vec::from_iter(improving.iter().map(|(workload, _)| *workload));
        let samples = round(subject, &workloads, "warming", WARM_UP_STRETCH)?;
        improving.iter_mut().zip(samples).for_each(|((_, earlier), sample)| earlier.push(sample));
        improving.retain(|(_, samples)| start.elapsed() < least || !is_level(samples));
        let is_warm = improving.is_empty();
        if is_warm || start.elapsed().saturating_sub(least) > extra {
            eprintln!("  {} after {} s", if is_warm { "warm" } else { "still improving" }, start.elapsed().as_secs());
            return Ok(is_warm);
        }
    }
}

fn is_level(samples: &[Sample]) -> bool {
    let cpu = Vec::from_iter(samples.iter().map(|sample| sample.figure(Figure::Cpu)));
    let time = Vec::from_iter(samples.iter().map(|sample| sample.figure(Figure::Rate).recip()));
    has_stopped_falling(&cpu) && has_stopped_falling(&time)
}

/// One sample of each workload.
fn round(subject: &mut Subject, workloads: &[&Workload], stage: &str, length: Duration) -> Result<Vec<Sample>> {
    let take = |workload: &&Workload| {
        let sample = subject.with_logs(|subject| workload.load.sample(subject, length).context(workload.name))?;
        tell(stage, workload, &sample);
        Ok(sample)
    };
    workloads.iter().map(take).collect()
}

fn tell(stage: &str, Workload { name, load, .. }: &Workload, sample: &Sample) {
    let told = |figure: &Figure| format!("{} {}", rounded(sample.figure(*figure)), figure.label(load.unit()));
    eprintln!("  {stage} {name}: {}", Vec::from_iter(load.figures().iter().map(told)).join("; "));
}
