//! One run: a scenario for one staging of a fault, on one seed and timing, and the harm that came of it.
//!
//! Traffic is light, and dense only around the fault. Afterwards the apps get as long as their own timeouts may need.
//! One that still waits then is down; only after that is everything mended, and the audit taken.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_settings::{GroupProtocol, OffsetReset};

use super::faults::Staging;
use super::harm::Harm;
use super::report::Latency;
use super::setup::{DISK_LATENCY, NETWORK_LATENCY, QUIET_RATE, Setup};
use super::waits::{Wait, Waits, longest};
use super::{CONSUMER, FaultClass, PRODUCER, TOPIC};
use crate::action::Span;
use crate::{Cluster, Draft, DraftStep, LabError, Report, Told};

/// Records a second, around a fault.
pub(super) const BUSY_RATE: u32 = 200;
const SHORTEST_BURST: Duration = Duration::from_millis(250);
const SECOND: Duration = Duration::from_secs(1);
/// Each class has at least this many runs, and each of its stagings at least two.
const FEWEST_RUNS: usize = 4;

const WARM: &str = "All is well, and the consumer has committed.";
const DUE: &str = "The apps have had the time that their timeouts need. Now everything is mended.";

pub(super) struct Trial {
    draft: Draft,
    slows_consumer: bool,
    /// The longest that a record waits, in an app's own buffers and pauses, while nothing is wrong.
    usual_wait: Duration,
    patience: Duration,
}

pub(super) struct Outcome {
    /// Only those that occurred, with the records that each befell.
    pub harms: BTreeMap<Harm, u64>,
    /// The producer's, and the consumer's.
    pub longest_waits: [Duration; 2],
    /// Of acknowledgements before the fault, in rising order.
    pub latencies: Vec<Duration>,
    pub simulated: Duration,
    pub first_error: Option<String>,
    /// Promises that Klamm itself broke.
    pub violations: Vec<String>,
    /// The scenario that ran.
    draft: Draft,
    received_when_due: usize,
    /// Whether the consumer was behind when its time was called, and had not yet had all of that time.
    is_premature: bool,
    /// The condition that says how the producer came to an end, if it did.
    fatality: Option<String>,
}

impl Setup {
    pub fn session_timeout(&self) -> Duration {
        match self.consumer.group_protocol {
            GroupProtocol::Classic => self.consumer.session_timeout,
            GroupProtocol::Consumer => self.node.group_consumer_session_timeout,
        }
    }

    fn usual_wait(&self) -> Duration {
        whole_seconds(self.producer.linger + self.consumer.fetch_max_wait + self.node.replica_fetch_wait_max) + SECOND
    }

    /// Time for a failover, and for a client to give up on a silent broker and then on connecting to it.
    fn patience(&self) -> Duration {
        let failover = self.node.broker_session_timeout.max(self.node.replica_lag_time_max * 3 / 2);
        let clients = [&self.producer.client, &self.consumer.client];
        let giving_up = clients.map(|client| client.request_timeout + client.socket_connection_setup_timeout);
        let needed = failover.max(self.session_timeout()) + giving_up[0].max(giving_up[1]);
        whole_seconds(needed) + 10 * SECOND + self.usual_wait()
    }
}

fn whole_seconds(time: Duration) -> Duration {
    Duration::from_secs((time + SECOND / 2).as_secs())
}

fn due_step(draft: &Draft) -> usize {
    draft.steps.iter().position(|step| *step == DraftStep::Say(DUE.to_owned())).expect("a fault is mended")
}

impl Trial {
    /// A place in the list has the same seed and timing, whatever the settings.
    pub fn all(setup: &Setup, class: FaultClass) -> Vec<Self> {
        let stagings = class.stagings(setup);
        let again = stagings.iter().filter(|staging| staging.is_chancy).flat_map(|staging| [staging; 2]);
        let runs = stagings.iter().cycle().take(FEWEST_RUNS.max(stagings.len() * 2)).chain(again);
        (1..).zip(runs).map(|(seed, staging)| Self::new(setup, Some(class), staging, seed)).collect()
    }

    /// Measures the latency. Settings that fail without any fault are an error.
    pub fn calm(setup: &Setup) -> Result<Latency, LabError> {
        let outcome = Self::new(setup, None, &Staging::default(), 1).run();
        let refusal = |cause| LabError::Invalid(format!("these settings do not work even without a fault: {cause}"));
        let Outcome { latencies, first_error, .. } = outcome.map_err(|error| refusal(error.to_string()))?;
        first_error.map_or(Ok(()), |error| Err(refusal(format!("the producer got {error}"))))?;
        Ok(Latency::of(&latencies, NETWORK_LATENCY, DISK_LATENCY))
    }

    fn new(setup: &Setup, class: Option<FaultClass>, staging: &Staging, seed: u64) -> Self {
        let (producer, consumer) = (format!("producer {PRODUCER}"), format!("consumer {CONSUMER}"));
        let (usual_wait, patience) = (setup.usual_wait(), Span(setup.patience()));
        let act = |action: String| DraftStep::Do(action);
        let wait = |time| act(format!("wait {}", Span(time)));
        let rate = |rate| act(format!("set {producer} rate={rate}"));
        let caught_up = DraftStep::Try(format!("wait until {consumer} caught-up timeout {patience}"));
        let mut steps = Vec::new();
        if setup.consumer.auto_offset_reset == OffsetReset::None {
            let reset = format!("reset group {CONSUMER} {TOPIC} to start");
            steps.extend([format!("stop {consumer}"), reset, format!("start {consumer}")].map(act));
        }
        steps.push(act(format!("wait until {consumer} received at least 10 timeout {patience}")));
        // The seed moves the fault against the timers of commits and heartbeats, and against the stream of records.
        steps.push(wait(setup.consumer.auto_commit_interval + SECOND + Duration::from_millis(seed * 613 % 2_000)));
        steps.push(DraftStep::Say(WARM.to_owned()));
        if let Some(class) = class {
            steps.extend(staging.before.iter().cloned().map(act));
            let delay = setup.busy_delay();
            let burst = SHORTEST_BURST.max(delay * 5);
            let shift = Duration::from_millis(seed * 7 % 20 * delay.as_millis() as u64 / 20);
            steps.extend([rate(BUSY_RATE), wait(burst + shift)]);
            steps.push(DraftStep::Say(staging.told.to_owned()));
            steps.extend(staging.strike.iter().cloned().map(act));
            steps.extend([wait(burst), rate(QUIET_RATE)]);
            steps.extend(staging.then.iter().cloned().map(act));
            steps.extend((!staging.before.is_empty()).then(|| act("heal".to_owned())));
            let failover = setup.node.broker_session_timeout + 2 * SECOND;
            steps.push(wait(usual_wait + SECOND + if class.needs_failover() { failover } else { Duration::ZERO }));
            let usual = Span(usual_wait);
            steps.push(DraftStep::Try(format!("wait until {producer} waiting at most {usual} timeout {patience}")));
            steps.extend([caught_up.clone(), DraftStep::Say(DUE.to_owned()), act("reset".to_owned())]);
            // A consumer that has jumped over records shows it only by reading later ones.
            steps.extend([DraftStep::Try("wait until settled timeout 20s".to_owned()), wait(2 * SECOND)]);
            steps.extend([DraftStep::Try(format!("stop {producer}")), caught_up]);
        }
        let mut draft = Draft { steps, seed: Some(seed), ..setup.draft() };
        if let Some(class) = class {
            class.lay_out(setup, &mut draft);
            draft.about = staging.told.to_owned();
        }
        Self { draft, slows_consumer: staging.slows_consumer, usual_wait, patience: setup.patience() }
    }

    pub fn run(&self) -> Result<Outcome, LabError> {
        let first = self.play(self.draft.clone())?;
        if !first.is_premature {
            return Ok(first);
        }
        // A log that was cut and has grown back to a stale position looks caught up. Only new records prove it, and
        // only the first run tells which count those begin at.
        let news = format!("received at least {}", first.received_when_due + 1);
        let wait =
            |state| DraftStep::Try(format!("wait until consumer {CONSUMER} {state} timeout {}", Span(self.patience)));
        let (mut draft, due) = (first.draft, due_step(&self.draft));
        draft.steps.splice(due..due, [news.as_str(), "caught-up"].map(wait));
        let second = self.play(draft)?;
        Ok(Outcome { simulated: first.simulated + second.simulated, ..second })
    }

    fn play(&self, draft: Draft) -> Result<Outcome, LabError> {
        let scenario = draft.scenario("check").map_err(|error| LabError::Invalid(error.message))?;
        let mut cluster = Cluster::start(scenario.topology.clone(), self.seed())?;
        let report = scenario.run_on(&mut cluster)?;
        let mut waits = Waits::of(&cluster.ledger.lock().history.entries);
        waits.first_error = waits.first_error.or(cluster.producer_report(PRODUCER)?.latest_error);
        if let Some(failure) = &report.failure {
            let cause = waits.first_error.map(|error| format!("the producer got {error}"));
            let text = failure.text.split_once(": ").filter(|(place, _)| place.starts_with(&report.scenario));
            return Err(LabError::Failed(cause.unwrap_or_else(|| text.map_or(&*failure.text, |it| it.1).to_owned())));
        }
        Ok(self.judge(draft, &cluster, &report, waits))
    }

    fn judge(&self, draft: Draft, cluster: &Cluster, report: &Report, waits: Waits) -> Outcome {
        let holds = |condition: &String| cluster.holds(&condition.parse().expect("the condition is well formed"));
        let fatality =
            ["fenced", "failed"].map(|state| format!("producer {PRODUCER} is {state}")).into_iter().find(holds);
        let is_stuck = !holds(&format!("consumer {CONSUMER} caught-up"));
        let moment = |text: &str| {
            let line = report.story.iter().find(|line| line.kind == Told::Narration && line.text == text);
            Duration::from_millis(line.map_or(report.simulated_ms, |line| line.at_ms + 1))
        };
        let (warm, due) = (moment(WARM), moment(DUE));
        let is_overdue = |wait: &&Wait| wait.from + self.usual_wait + SECOND < due && wait.until > due;
        let overdue = |waits: &[Wait]| waits.iter().filter(is_overdue).count() as u64;
        let deliveries = if self.slows_consumer { &[][..] } else { &waits.deliveries };
        let behind_since = deliveries.iter().filter(is_overdue).map(|wait| wait.from).min();
        let audited = Harm::AUDITED.map(|(harm, name)| (harm, report.audit.count(name)));
        let others = [
            (Harm::Blocked, overdue(&waits.acknowledgements) + overdue(&waits.endings)),
            (Harm::Failed, waits.failed),
            (Harm::GaveUp, u64::from(fatality.is_some())),
            (Harm::Stalled, overdue(deliveries).max(is_stuck.into())),
        ];
        // The first records also wait for connections and metadata.
        let calm = waits.acknowledgements.iter().skip(10).filter(|wait| wait.until < warm);
        let mut latencies: Vec<Duration> = calm.map(Wait::length).collect();
        latencies.sort();
        let is_late = |wait: &&Wait| wait.until >= warm;
        Outcome {
            harms: audited.into_iter().chain(others).filter(|(_, records)| *records > 0).collect(),
            longest_waits: [
                longest(waits.acknowledgements.iter().chain(&waits.endings).filter(is_late)),
                longest(deliveries.iter().filter(is_late)),
            ],
            latencies,
            simulated: Duration::from_millis(report.simulated_ms),
            violations: report.violations.iter().map(ToString::to_string).collect(),
            draft,
            is_premature: behind_since.is_some_and(|since| due < since + self.patience),
            received_when_due: waits.receipts.partition_point(|at| *at <= due),
            first_error: waits.first_error,
            fatality,
        }
    }

    pub fn seed(&self) -> u64 {
        self.draft.seed.expect("every trial has a seed")
    }

    pub fn told(&self) -> &str {
        &self.draft.about
    }

    /// The scenario that ran, with the expectation of the harm that it found. Looking changes no run.
    pub fn showing(&self, class: FaultClass, harm: Harm, outcome: &Outcome) -> Draft {
        let mut draft = Draft { title: format!("{} ({class})", harm.meaning()), ..outcome.draft.clone() };
        let (due, end) = (due_step(&draft), draft.steps.len());
        let (place, condition) = match Harm::AUDITED.iter().find(|(audited, _)| *audited == harm) {
            Some((_, name)) => (end, format!("{name} is at least 1")),
            None if harm == Harm::GaveUp => (end, outcome.fatality.clone().unwrap_or_default()),
            None if harm == Harm::Failed => (end, format!("producer {PRODUCER} failed at least 1")),
            None if harm == Harm::Blocked => {
                (due, format!("producer {PRODUCER} waiting at least {}", Span(self.usual_wait)))
            }
            None => (due, format!("consumer {CONSUMER} received at most {}", outcome.received_when_due)),
        };
        draft.steps.insert(place, DraftStep::Expect(condition));
        draft
    }
}
