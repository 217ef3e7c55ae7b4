//! One replication factor: each server's launches and warm-up, then samples in turn.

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

/// A server that is running and warmed, with its figures so far.
struct Contender<'a> {
    program: &'a Program,
    subject: Subject,
    figures: Figures,
}

/// The figures of each of `programs`, and the samples of the floor. The servers take turns at each sample, since a
/// machine's speed drifts. Those that wait their turn are idle.
pub fn measure(
    programs: [Option<&Program>; 2],
    floor: Option<&Floor>,
    replicas: u8,
    plan: &Plan,
) -> Result<([Option<Figures>; 2], Samples)> {
    let all = Vec::from_iter(plan.workloads.iter().copied().filter(|workload| workload.replicas.contains(&replicas)));
    let lean = Vec::from_iter(all.iter().copied().filter(|workload| !workload.load.is_java()));
    let (mut contenders, mut floor_samples) = ([None, None], Samples::new());
    for (contender, program) in contenders.iter_mut().zip(programs) {
        let prepare =
            |program| prepare(program, replicas, &lean, plan).with_context(|| format!("{program}, RF {replicas}"));
        *contender = program.map(prepare).transpose()?;
    }
    for round in 0..plan.samples {
        let workloads = if round % 2 == 0 { &all } else { &lean };
        for (workload, turn) in workloads.iter().flat_map(|workload| order(round).map(|turn| (workload, turn))) {
            match (contenders.get_mut(turn), floor) {
                (Some(Some(contender)), _) => contender.sample(workload, plan.sample_length)?,
                (None, Some(floor)) => {
                    if let Some(sample) = floor.sample(workload.load, plan.sample_length).context(workload.name)? {
                        tell("The floor", workload, &sample);
                        floor_samples.entry(workload.name).or_default().push(sample);
                    }
                }
                (Some(None), _) | (None, None) => {}
            }
        }
    }
    Ok((contenders.map(|contender| Some(contender?.figures)), floor_samples))
}

/// The two servers and the floor. Whoever goes first may fill the page cache with memory that a virtual machine has
/// given back to its host, at up to three times the cost. The others find what that one has just freed.
fn order(round: usize) -> [usize; 3] {
    [0, 1, 2].map(|turn| (round + turn) % 3)
}

impl Contender<'_> {
    fn sample(&mut self, workload: &Workload, length: Duration) -> Result<()> {
        let name = self.program.to_string();
        let sample = take(&mut self.subject, workload, &name, length).context(name)?;
        self.figures.samples.entry(workload.name).or_default().push(sample);
        self.figures.peak_rss_mib = self.subject.peak_rss_mib()?;
        Ok(())
    }
}

fn prepare<'a>(program: &'a Program, replicas: u8, workloads: &[&Workload], plan: &Plan) -> Result<Contender<'a>> {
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
    let (launch_seconds, idle_rss_mib) = (Spread::of(launch_seconds), subject.peak_rss_mib()?);
    let is_warm = match (plan.extra_warm_up, program) {
        (None, _) => false,
        (Some(_), Program::Klamm { .. }) => warm_once(&mut subject, workloads).map(|_| true)?,
        (Some(extra), Program::Kafka { .. }) => warm_jvms(&mut subject, workloads, extra)?,
    };
    let figures =
        Figures { launch_seconds, idle_rss_mib, samples: Samples::new(), peak_rss_mib: idle_rss_mib, is_warm };
    Ok(Contender { program, subject, figures })
}

/// A cold JVM costs several times as much as a warm one, and improves in steps with pauses between them. So a level
/// stretch counts only after a least time, which is longer where several JVMs compile on the same cores.
fn warm_jvms(subject: &mut Subject, workloads: &[&Workload], extra: Duration) -> Result<bool> {
    let (start, least) = (Instant::now(), Duration::from_secs(if subject.replicas == 1 { 40 } else { 90 }));
    // Each workload runs code of its own. It is left out once it has levelled off.
    let mut improving = Vec::from_iter(workloads.iter().map(|workload| (*workload, Vec::<Sample>::new())));
    loop {
        let workloads = Vec::from_iter(improving.iter().map(|(workload, _)| *workload));
        let samples = warm_once(subject, &workloads)?;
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

fn warm_once(subject: &mut Subject, workloads: &[&Workload]) -> Result<Vec<Sample>> {
    workloads.iter().map(|workload| take(subject, workload, "Warming", WARM_UP_STRETCH)).collect()
}

fn take(subject: &mut Subject, workload: &Workload, stage: &str, length: Duration) -> Result<Sample> {
    let sample = subject.with_logs(|subject| workload.load.sample(subject, length).context(workload.name))?;
    tell(stage, workload, &sample);
    Ok(sample)
}

fn tell(stage: &str, Workload { name, load, .. }: &Workload, sample: &Sample) {
    let told = |figure: &Figure| format!("{} {}", rounded(sample.figure(*figure)), figure.label(load.unit()));
    eprintln!("  {stage}, {name}: {}", Vec::from_iter(load.figures().iter().map(told)).join("; "));
}
