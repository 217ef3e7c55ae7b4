//! What the parts of an instance share.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use klamm_client::{Admin, Host, Offset, Timestamp, TopicPartition};
use klamm_events::{InstanceState, StreamsEvent, SubtopologyView, TaskId};
use klamm_host::{Instant, Latest};
use klamm_settings::{Guarantee, StreamsSettings};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};

use super::Metrics;
use super::globals::Globals;
use super::keeper::Order;
use super::protocol::Directory;
use super::slot::Slot;
use super::trouble::caught;
use crate::Error;
use crate::task::Plan;
use crate::topology::Subtopology;

/// The cap on uncommitted changes when `statestore.cache.max.bytes` is 0.
const UNCACHED_CAP_BYTES: usize = 10 << 20;

pub(super) struct Shared {
    pub host: Host,
    pub settings: StreamsSettings,
    pub plan: Arc<Plan>,
    /// Tells this run of the instance from every other.
    pub id: u128,
    /// Its `client.id`.
    pub name: Arc<str>,
    pub topology_view: Arc<[SubtopologyView]>,
    pub standing: Latest<Standing>,
    pub metrics: Mutex<Metrics>,
    /// Only the keeper adds and removes them.
    pub slots: Mutex<BTreeMap<TaskId, Arc<Slot>>>,
    pub directory: Mutex<Directory>,
    pub globals: Globals,
    /// To the keeper. It holds a few orders for each task at most.
    pub orders: mpsc::UnboundedSender<Order>,
    /// By thread: a query has found a store of its tasks damaged.
    pub alarms: Vec<Notify>,
    /// A task has caught up on this instance, and can move here.
    pub rebalance_wish: Notify,
    /// What is committed of repartition topics, and not yet purged.
    pub consumed: Latest<BTreeMap<TopicPartition, Offset>>,
}

pub(super) struct Standing {
    pub state: InstanceState,
    /// The first.
    pub failure: Option<Error>,
    /// By thread: whether it runs all the tasks that are meant for it.
    settled: Vec<bool>,
}

impl Standing {
    pub fn has_ended(&self) -> bool {
        matches!(self.state, InstanceState::Stopped | InstanceState::Failed(_))
    }

    fn is_stopping(&self) -> bool {
        self.state == InstanceState::Stopping || self.has_ended()
    }
}

impl Shared {
    pub fn new(host: &Host, settings: StreamsSettings, plan: Plan) -> (Arc<Self>, mpsc::UnboundedReceiver<Order>) {
        let (id, threads) = (host.random_u128(), settings.num_stream_threads);
        let name = match &*settings.clients.main_consumer.client_id {
            "" => format!("{}-{:08x}", settings.application_id, id as u32).into(),
            name => name.into(),
        };
        let (orders, ordered) = mpsc::unbounded_channel();
        let standing = Standing { state: InstanceState::Starting, failure: None, settled: vec![false; threads] };
        let shared = Self {
            host: host.clone(),
            topology_view: plan.topology.view(&settings.application_id),
            globals: Globals::new(&plan),
            settings,
            plan: Arc::new(plan),
            id,
            name,
            standing: Latest::new(standing),
            metrics: Mutex::default(),
            slots: Mutex::default(),
            directory: Mutex::default(),
            orders,
            alarms: (0..threads).map(|_| Notify::new()).collect(),
            rebalance_wish: Notify::new(),
            consumed: Latest::default(),
        };
        (Arc::new(shared), ordered)
    }

    pub fn is_exactly_once(&self) -> bool {
        self.settings.processing_guarantee == Guarantee::ExactlyOnce
    }

    /// For the whole instance.
    pub fn uncommitted_cap_bytes(&self) -> usize {
        Some(self.settings.statestore_cache_max_bytes).filter(|&bytes| bytes > 0).unwrap_or(UNCACHED_CAP_BYTES)
    }

    pub fn subtopology(&self, task: TaskId) -> Option<&Subtopology> {
        self.plan.topology.0.subtopologies.get(task.subtopology as usize)
    }

    pub fn wall_time(&self) -> Timestamp {
        Timestamp(self.host.calendar_ms())
    }

    pub fn new_admin(&self) -> Admin {
        let mut settings = self.settings.clients.admin.clone();
        settings.client_id = format!("{}-admin", self.name);
        Admin::new(&self.host, settings, self.plan.reporter.clone())
    }

    pub async fn prepare_serdes(&self) -> Result<(), Error> {
        let attempt = || async {
            for errand in self.plan.preparations(&self.host) {
                errand.await?;
            }
            Ok(())
        };
        self.persist("prepare the serdes", attempt).await
    }

    pub fn order(&self, order: Order) {
        // Once the keeper has stopped, nothing is lent any more.
        let _ = self.orders.send(order);
    }

    pub fn report(&self, event: impl FnOnce(Arc<str>) -> StreamsEvent) {
        self.plan.reporter.report(event(self.name.clone()));
    }

    pub fn warn(&self, message: impl fmt::Display) {
        self.report(|instance| StreamsEvent::InstanceWarned { instance, message: message.to_string() });
    }

    /// For the application's code and for stores. A panic becomes an error.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let shared = self.clone();
        self.host.blocking(move || caught(|| work(&shared))).await
    }

    /// Sets no timer for never.
    pub async fn sleep_until(&self, deadline: Instant) {
        match deadline {
            Instant::NEVER => std::future::pending().await,
            deadline => self.host.sleep_until(deadline).await,
        }
    }

    pub fn set_settled(&self, thread: usize, is_settled: bool) {
        self.change_state(|standing| {
            standing.settled[thread] = is_settled;
            let is_running = standing.settled.iter().all(|&it| it);
            (!standing.is_stopping()).then_some(if is_running {
                InstanceState::Running
            } else {
                InstanceState::Rebalancing
            })
        });
    }

    /// Tells every part to wind down.
    pub fn stop(&self, failure: Option<Error>) {
        self.change_state(|standing| {
            if !standing.has_ended() {
                standing.failure = standing.failure.take().or(failure);
            }
            (!standing.is_stopping()).then_some(InstanceState::Stopping)
        });
    }

    pub async fn stopping(&self) {
        self.standing.wait_until(Standing::is_stopping).await;
    }

    /// `None` if the instance stops first.
    pub async fn unless_stopping<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.stopping() => None,
            result = work => Some(result),
        }
    }

    pub fn end(&self) {
        self.change_state(|standing| {
            Some(standing.failure.as_ref().map_or(InstanceState::Stopped, |it| InstanceState::Failed(it.to_string())))
        });
    }

    fn change_state(&self, change: impl FnOnce(&mut Standing) -> Option<InstanceState>) {
        self.standing.update(|standing| {
            if let Some(state) = change(standing).filter(|state| *state != standing.state) {
                standing.state = state.clone();
                self.report(|instance| StreamsEvent::InstanceChanged { instance, state });
            }
        });
    }
}
