//! What an operator watches a node by, beside its events and views: its traffic, and whether it has caught up.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use klamm_controller::Controller;
use klamm_wire::{ApiKey, TopicPartition};

use crate::broker::Broker;

/// The upper ends of the classes that requests are counted in. One more has none.
pub const REQUEST_TIME_BOUNDS: [Duration; 9] = [
    Duration::from_micros(250),
    Duration::from_millis(1),
    Duration::from_millis(5),
    Duration::from_millis(25),
    Duration::from_millis(100),
    Duration::from_millis(600),
    Duration::from_secs(2),
    Duration::from_secs(10),
    Duration::from_secs(30),
];
/// Above every key of Kafka's.
const API_KEYS: usize = 128;

/// It does not keep its node alive.
pub struct Monitor {
    broker: Option<Weak<Broker>>,
    controller: Option<Weak<Controller>>,
    has_caught_up: AtomicBool,
}

#[derive(Default)]
pub struct Traffic {
    pub connections: u64,
    /// Only those that have been answered.
    pub requests: Vec<RequestTimes>,
    pub partitions: Vec<PartitionTraffic>,
}

/// From the start of a request to its reply, waits for records and for replicas included.
pub struct RequestTimes {
    pub api: ApiKey,
    /// Whether another broker sent them.
    pub is_internal: bool,
    pub counts: [u64; REQUEST_TIME_BOUNDS.len() + 1],
    pub total: Duration,
}

/// Of clients, since the replica was opened.
pub struct PartitionTraffic {
    pub partition: TopicPartition,
    pub produced_bytes: u64,
    pub fetched_bytes: u64,
}

#[derive(Default)]
pub(crate) struct ByteCounts {
    pub produced: AtomicU64,
    pub fetched: AtomicU64,
}

#[derive(Default)]
pub(crate) struct Gauges {
    pub connections: AtomicU64,
    /// Two for each API key: of clients, and of brokers. Unset until somebody watches.
    requests: OnceLock<Box<[Histogram]>>,
}

#[derive(Default)]
struct Histogram {
    counts: [AtomicU64; REQUEST_TIME_BOUNDS.len() + 1],
    total_us: AtomicU64,
}

impl Gauges {
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.requests.get().is_some()
    }

    pub fn count(&self, api: ApiKey, is_internal: bool, took: Duration) {
        if let Some(requests) = self.requests.get() {
            let histogram = &requests[2 * api.code() as usize + usize::from(is_internal)];
            histogram.counts[REQUEST_TIME_BOUNDS.partition_point(|&bound| bound < took)].fetch_add(1, Relaxed);
            histogram.total_us.fetch_add(took.as_micros() as u64, Relaxed);
        }
    }
}

impl Monitor {
    pub(crate) fn new(broker: Option<&Arc<Broker>>, controller: Option<&Arc<Controller>>) -> Self {
        if let Some(broker) = broker {
            broker.gauges.requests.get_or_init(|| (0..2 * API_KEYS).map(|_| Histogram::default()).collect());
        }
        Self {
            broker: broker.map(Arc::downgrade),
            controller: controller.map(Arc::downgrade),
            has_caught_up: false.into(),
        }
    }

    /// Fails, with what the node still waits for, until it has caught up once. Later trouble is the cluster's as much
    /// as this node's, and sending its clients away would add to it.
    pub fn check_caught_up(&self) -> Result<(), String> {
        if !self.has_caught_up.load(Relaxed) {
            if self.controller.as_ref().is_some_and(|it| !it.upgrade().is_some_and(|it| it.is_in_quorum())) {
                return Err("its controller is not part of a working quorum yet".to_owned());
            }
            if let Some(broker) = &self.broker {
                check_in_sync(&*broker.upgrade().ok_or("it has stopped")?)?;
            }
            self.has_caught_up.store(true, Relaxed);
        }
        Ok(())
    }

    /// `None` without a broker.
    pub fn traffic(&self) -> Option<Traffic> {
        let broker = self.broker.as_ref()?.upgrade()?;
        let times = |(place, histogram): (usize, &Histogram)| {
            let counts = histogram.counts.each_ref().map(|count| count.load(Relaxed));
            let api = ApiKey::from_code((place / 2) as i16).filter(|_| counts.iter().any(|&count| count > 0))?;
            let total = Duration::from_micros(histogram.total_us.load(Relaxed));
            Some(RequestTimes { api, is_internal: place % 2 == 1, counts, total })
        };
        let snapshot = broker.snapshot();
        let partitions = snapshot.partitions.values().map(|partition| PartitionTraffic {
            partition: partition.name.clone(),
            produced_bytes: partition.bytes.produced.load(Relaxed),
            fetched_bytes: partition.bytes.fetched.load(Relaxed),
        });
        Some(Traffic {
            connections: broker.gauges.connections.load(Relaxed),
            requests: broker.gauges.requests.get()?.iter().enumerate().filter_map(times).collect(),
            partitions: partitions.collect(),
        })
    }
}

/// A partition without a leader has nobody to catch up with, and one that is being moved here had no replica to lose.
fn check_in_sync(broker: &Broker) -> Result<(), String> {
    if !broker.status.read(|status| status.serving) {
        return Err("its broker does not answer clients yet".to_owned());
    }
    let (snapshot, me) = (broker.snapshot(), &broker.id);
    let is_behind = |state: &klamm_metadata::Partition| {
        state.leader.is_some() && !state.isr.contains(me) && !state.adding.contains(me)
    };
    let mut behind = (snapshot.partitions.iter())
        .filter(|((topic, index), _)| snapshot.image.partition(*topic, *index).is_some_and(is_behind));
    match behind.next() {
        Some((_, first)) => {
            Err(format!("{} of its replicas are not in sync yet, {} among them", 1 + behind.count(), first.name))
        }
        None => Ok(()),
    }
}
