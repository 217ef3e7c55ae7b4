//! The broker's two errands for replication: fetching as a follower, and proposing ISR changes as a leader.

mod fetcher;
mod followed;
mod isr;
mod throttles;

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_host::{Address, Latest, Task};
use klamm_wire::{LeaderEpoch, NodeId};

pub(crate) use isr::propose_isr_changes;
pub(crate) use throttles::{Quota, Throttles, Throttling};

use crate::broker::Broker;
use crate::partition::Partition;
use crate::snapshot::PartitionKey;

/// What a fetcher has not yet heard: partitions to follow anew, and (as `None`) partitions to drop.
type Orders = Latest<BTreeMap<PartitionKey, Option<Arc<Partition>>>>;

/// One connection to one leader. There are up to `num.replica.fetchers` for each.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Lane {
    leader: NodeId,
    address: Address,
    number: u64,
}

/// Gives each followed partition to the fetcher for its leader. Dropping this stops them all.
pub(crate) struct Fetchers {
    broker: Arc<Broker>,
    /// A change counts for each partition when it is next given to [`Self::follow`].
    pub lanes_per_leader: usize,
    running: BTreeMap<Lane, Running>,
    places: BTreeMap<PartitionKey, (Lane, LeaderEpoch)>,
}

struct Running {
    orders: Arc<Orders>,
    partitions: usize,
    _task: Task,
}

impl Fetchers {
    pub fn new(broker: Arc<Broker>) -> Self {
        Self {
            lanes_per_leader: broker.settings.num_replica_fetchers,
            broker,
            running: BTreeMap::new(),
            places: BTreeMap::new(),
        }
    }

    /// Has `partition` follow `leader` in that epoch, or nobody.
    pub fn follow(&mut self, partition: &Arc<Partition>, leader: Option<(&klamm_metadata::Broker, LeaderEpoch)>) {
        let key = partition.key();
        let place = leader.and_then(|(leader, epoch)| Some((self.lane(key, leader)?, epoch)));
        if self.places.get(&key) == place.as_ref() {
            return;
        }
        let old = self.places.remove(&key);
        if let Some((lane, epoch)) = place {
            let running = self.running.entry(lane.clone()).or_insert_with(|| {
                let orders = Arc::<Orders>::default();
                let task = self.broker.host.spawn(fetcher::run(self.broker.clone(), lane.clone(), orders.clone()));
                Running { orders, partitions: 0, _task: task }
            });
            running.partitions += 1;
            running.orders.update(|orders| orders.insert(key, Some(partition.clone())));
            self.places.insert(key, (lane, epoch));
        }
        if let Some((lane, _)) = old {
            let running = self.running.get_mut(&lane).expect("a lane runs while it has partitions");
            running.partitions -= 1;
            if running.partitions == 0 {
                self.running.remove(&lane);
            } else if self.places.get(&key).is_none_or(|(now, _)| *now != lane) {
                running.orders.update(|orders| orders.insert(key, None));
            }
        }
    }

    fn lane(&self, (topic, index): PartitionKey, leader: &klamm_metadata::Broker) -> Option<Lane> {
        let settings = &self.broker.settings;
        let listener = &settings.inter_broker_listener()?.name;
        let Some(address) = leader.listeners.get(listener).cloned() else {
            let cause = format!("it has no listener named {listener} (inter.broker.listener.name)");
            self.broker.reporter.report(klamm_events::NodeEvent::LeaderUnreachable { leader: leader.id, cause });
            return None;
        };
        let number = (topic.0 as u64).wrapping_add(index as u64) % self.lanes_per_leader as u64;
        Some(Lane { leader: leader.id, address, number })
    }
}
