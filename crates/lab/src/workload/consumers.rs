//! Simulated consumers. Each is a member of a group, and tells the audit what it was given.

use std::sync::Arc;
use std::time::Duration;

use klamm_client::Consumer;
use klamm_host::{Host, Latest};
use klamm_settings::{ConsumerSettings, OffsetReset};
use klamm_wire::TopicName;
use parking_lot::Mutex;

use super::ClientPlan;
use crate::Cluster;
use crate::action::missing;
use crate::audit::Ledger;
use crate::cluster::Awaited;
use crate::{LabError, settings};

/// How soon a consumer notices that it should stop, and how long it rests after an error.
const POLL_TIME: Duration = Duration::from_secs(1);

pub(super) struct Running {
    pub plan: ClientPlan,
    settings: ConsumerSettings,
    tally: Arc<Latest<Tally>>,
}

#[derive(Clone, Default)]
pub(super) struct Tally {
    phase: Phase,
    pub received: u64,
    pub latest_error: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Stopped,
    Reading,
    Stopping,
}

impl Running {
    pub fn tally(&self) -> Tally {
        self.tally.get()
    }
}

impl Cluster {
    /// Starts a consumer on a machine of its own.
    pub(super) fn add_consumer(&mut self, plan: &ClientPlan) -> Result<(), LabError> {
        let (settings, warnings) = settings::consumer(&plan.name, &plan.settings(), &self.bootstrap())?;
        self.warnings.extend(warnings);
        self.workload
            .consumers
            .insert(plan.name.clone(), Running { plan: plan.clone(), settings, tally: Arc::default() });
        self.start_consumer(&plan.name).map(drop)
    }

    pub(super) fn consumer(&self, name: &str) -> Result<&Running, String> {
        missing("consumer", name, self.workload.consumers.keys().map(String::as_str))
            .map(|()| &self.workload.consumers[name])
    }

    pub(super) fn start_consumer(&self, name: &str) -> Result<Awaited, LabError> {
        let Running { plan, settings, tally } = self.consumer(name).map_err(LabError::Invalid)?;
        match tally.get().phase {
            Phase::Reading => return Ok(Awaited::Nothing(format!("consumer {name} is already running"))),
            Phase::Stopping => return Err(LabError::Failed(format!("consumer {name} is still stopping"))),
            Phase::Stopped => {}
        }
        let host = self.client_host(name);
        let mut consumer = Consumer::new(&host, settings.clone(), self.reporter(name));
        let subscribed = consumer.subscribe(plan.topics().iter().map(TopicName::as_str));
        subscribed.map_err(|error| LabError::Invalid(error.to_string()))?;
        tally.update(|tally| tally.phase = Phase::Reading);
        let reader = Reader {
            host: host.clone(),
            group: plan.group().to_owned(),
            is_from_start: settings.auto_offset_reset == OffsetReset::Earliest,
            ledger: Arc::clone(&self.ledger),
            tally: Arc::clone(tally),
        };
        host.spawn(reader.read(consumer)).detach();
        Ok(Awaited::Nothing(format!("consumer {name} has started")))
    }

    pub(super) fn stop_consumer(&self, name: &str) -> Result<Awaited, LabError> {
        let tally = Arc::clone(&self.consumer(name).map_err(LabError::Invalid)?.tally);
        if tally.get().phase == Phase::Reading {
            tally.update(|tally| tally.phase = Phase::Stopping);
        }
        let name = name.to_owned();
        Ok(Awaited::Task(self.host.spawn(async move {
            tally.wait_until(|tally| tally.phase == Phase::Stopped).await;
            Ok(format!("consumer {name} has stopped, with {} records received", tally.get().received))
        })))
    }
}

struct Reader {
    host: Host,
    group: String,
    is_from_start: bool,
    ledger: Arc<Mutex<Ledger>>,
    tally: Arc<Latest<Tally>>,
}

impl Reader {
    async fn read(self, mut consumer: Consumer) {
        while self.tally.read(|tally| tally.phase == Phase::Reading) {
            match consumer.poll(POLL_TIME).await {
                Ok(polled) => {
                    self.tally.update(|tally| tally.received += polled.records.len() as u64);
                    let mut ledger = self.ledger.lock();
                    polled
                        .records
                        .iter()
                        .for_each(|record| ledger.on_delivered(&self.group, self.is_from_start, record));
                }
                Err(error) => {
                    self.tally.update(|tally| tally.latest_error = Some(error.to_string()));
                    self.host.sleep(POLL_TIME).await;
                }
            }
        }
        let error = consumer.close().await.err();
        self.tally
            .update(|tally| (tally.phase, tally.latest_error) = (Phase::Stopped, error.map(|error| error.to_string())));
    }
}
