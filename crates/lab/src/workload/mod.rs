//! Simulated applications.

mod action;
mod cast;
mod condition;
mod consumers;
mod plan;
mod producers;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub use action::ClientAction;
pub(crate) use cast::Cast;
pub use condition::ClientCondition;
pub use plan::{ClientKind, ClientPlan};

use crate::cluster::Awaited;
use crate::{Cluster, LabError};

/// The producer of a `send` that names none.
const DEFAULT_PRODUCER: &str = "producer";

#[derive(Default)]
pub(crate) struct Workload {
    cast: Cast,
    producers: BTreeMap<String, producers::Running>,
    consumers: BTreeMap<String, consumers::Running>,
    records_sent: Arc<AtomicU64>,
}

impl Cluster {
    /// Starts a client on a machine of its own.
    pub fn add_client(&mut self, plan: &ClientPlan) -> Result<(), LabError> {
        plan.check()?;
        self.workload.cast.add(plan).map_err(LabError::Invalid)?;
        if plan.kind == ClientKind::Producer { self.add_producer(plan) } else { self.add_consumer(plan) }
    }

    pub(crate) fn begin_client(&mut self, action: &ClientAction) -> Result<Awaited, LabError> {
        match action {
            ClientAction::Send { records, to, producer } => self.send(*records, to, producer.as_deref()),
            ClientAction::Start(ClientKind::Producer, name) => self.start_producer(name),
            ClientAction::Start(_, name) => self.start_consumer(name),
            ClientAction::Stop(ClientKind::Producer, name) => self.stop_producer(name),
            ClientAction::Stop(_, name) => self.stop_consumer(name),
        }
    }

    /// Resumes the clients that are paused, and starts those that were killed.
    pub(crate) fn revive_clients(&mut self) {}

    pub(crate) fn check_client_names(&self, condition: &ClientCondition) -> Result<(), String> {
        self.workload.cast.condition(condition)
    }
}
