//! Gathers the markers of all of this broker's shards into one WriteTxnMarkers request for each leader.
//!
//! Nothing lingers: a request takes what is waiting at the moment that there is room for one.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use klamm_transactions::{Producer, Version};
use klamm_wire::batch::Outcome;
use klamm_wire::messages::write_txn_markers_request::{WritableTxnMarker, WritableTxnMarkerTopic};
use klamm_wire::messages::{WriteTxnMarkersRequest, WriteTxnMarkersResponse};
use klamm_wire::{ErrorCode, LeaderEpoch, NodeId, ProducerId, TopicPartition};
use tokio::sync::{mpsc, oneshot};

use super::by_topic;
use crate::api::write_txn_markers;
use crate::broker::Broker;

/// Posts that the dispatcher has not yet sorted. Further ones wait in their senders.
const MAX_UNSORTED: usize = 4096;
/// For each leader. A reply waits for its slowest partition, so a single request would let that one hold up all.
const MAX_REQUESTS_IN_FLIGHT: usize = 8;
/// With the longest topic names, this is still well within the size that the API takes.
const MAX_PARTITIONS_PER_REQUEST: usize = 5000;

/// What a marker says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp {
    pub producer: Producer,
    pub outcome: Outcome,
    pub version: Version,
    pub coordinator_epoch: LeaderEpoch,
}

/// The leader's code, or why there is none.
type Receipt = Result<ErrorCode, String>;

pub(super) struct Post {
    leader: NodeId,
    stamp: Stamp,
    partition: TopicPartition,
    receipt: oneshot::Sender<Receipt>,
}

#[derive(Clone)]
pub(super) struct Outbox(mpsc::Sender<Post>);

impl Outbox {
    pub fn new() -> (Self, mpsc::Receiver<Post>) {
        let (sender, posts) = mpsc::channel(MAX_UNSORTED);
        (Self(sender), posts)
    }

    /// One attempt. If this is dropped before the marker has left, it never does.
    pub async fn post(&self, leader: NodeId, stamp: Stamp, partition: TopicPartition) -> Receipt {
        let (receipt, received) = oneshot::channel();
        // If this fails, so does the wait below.
        let _ = self.0.send(Post { leader, stamp, partition, receipt }).await;
        received.await.unwrap_or_else(|_| Err("the marker was not sent".to_owned()))
    }
}

/// Holds one post for each marker that is due, and those given up since the last request left.
#[derive(Default)]
struct Queue {
    waiting: VecDeque<Post>,
    in_flight: usize,
}

pub(super) async fn dispatch(broker: Arc<Broker>, mut posts: mpsc::Receiver<Post>) {
    let (mut queues, mut requests) = (BTreeMap::<NodeId, Queue>::new(), FuturesUnordered::new());
    let mut arrived = Vec::new();
    loop {
        tokio::select! {
            biased;
            Some(leader) = requests.next() => queues.entry(leader).or_default().in_flight -= 1,
            1.. = posts.recv_many(&mut arrived, MAX_UNSORTED) => {}
            else => return,
        }
        for post in arrived.drain(..) {
            queues.entry(post.leader).or_default().waiting.push_back(post);
        }
        for (&leader, queue) in &mut queues {
            while queue.in_flight < MAX_REQUESTS_IN_FLIGHT && !queue.waiting.is_empty() {
                let batch = queue.waiting.drain(..queue.waiting.len().min(MAX_PARTITIONS_PER_REQUEST)).collect();
                requests.push(send(&broker, leader, batch));
                queue.in_flight += 1;
            }
        }
    }
}

/// Returns the leader.
async fn send(broker: &Broker, leader: NodeId, mut posts: Vec<Post>) -> NodeId {
    // A reply names only the producer, so a request can carry just one marker of each.
    let mut markers = BTreeMap::<ProducerId, (Stamp, Vec<_>)>::new();
    posts.retain(|Post { stamp, partition, receipt, .. }| {
        if receipt.is_closed() {
            return false;
        }
        let (first, partitions) = markers.entry(stamp.producer.id).or_insert((*stamp, Vec::new()));
        partitions.extend((first == stamp).then(|| (partition.topic.clone(), partition.index)));
        first == stamp
    });
    let marker = |(stamp, partitions): (Stamp, Vec<_>)| WritableTxnMarker {
        producer_id: stamp.producer.id.0,
        producer_epoch: stamp.producer.epoch.0,
        transaction_result: stamp.outcome == Outcome::Commit,
        topics: by_topic(partitions)
            .map(|(name, partition_indexes)| WritableTxnMarkerTopic { name, partition_indexes, ..Default::default() })
            .collect(),
        coordinator_epoch: stamp.coordinator_epoch.0,
        transaction_version: stamp.version.level(),
        ..Default::default()
    };
    let request = WriteTxnMarkersRequest { markers: markers.into_values().map(marker).collect(), ..Default::default() };
    if posts.is_empty() {
        return leader;
    }
    let call = async {
        if leader == broker.id {
            Ok(write_txn_markers::write(broker, request).await)
        } else {
            broker.transaction_peers.call(broker, leader, &request).await
        }
    };
    // A leader that has lost its partitions may never answer, and must not keep the room.
    let response = tokio::select! {
        biased;
        response = call => response,
        _ = async { join_all(posts.iter_mut().map(|post| post.receipt.closed())).await } => {
            broker.transaction_peers.forget_idle(leader);
            return leader;
        }
    };
    let codes = response.as_ref().map(codes);
    for Post { stamp, partition, receipt, .. } in posts {
        let code = codes.as_ref().map_err(|cause| cause.to_string()).and_then(|codes| {
            let code = codes.get(&(stamp.producer.id, partition.topic.as_str(), partition.index));
            code.copied().ok_or_else(|| "the reply left the partition out".to_owned())
        });
        // The sender may have turned to a new leader.
        let _ = receipt.send(code);
    }
    leader
}

fn codes(response: &WriteTxnMarkersResponse) -> BTreeMap<(ProducerId, &str, i32), ErrorCode> {
    let mut codes = BTreeMap::new();
    for marker in &response.markers {
        for topic in &marker.topics {
            for result in &topic.partitions {
                let key = (ProducerId(marker.producer_id), topic.name.as_str(), result.partition_index);
                codes.insert(key, result.error_code.into());
            }
        }
    }
    codes
}
