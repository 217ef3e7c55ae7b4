//! The client in a simulated cluster that is being broken.

mod consuming;
mod producing;
mod rebalances;
mod transactions;

use klamm_client::TopicPartition;

use crate::harness::{Lab, Topology};

/// A cluster with the topic `orders`, whose one partition broker 1 leads.
fn lab(seed: u64, topic_settings: &str) -> (Lab, TopicPartition) {
    let mut lab = Lab::seeded(Topology { controllers: 1, ..Topology::default() }, seed);
    lab.act(&format!("create topic orders partitions=1 replicas=1,2,3 {topic_settings}"));
    (lab, TopicPartition::new("orders", 0))
}
