//! The requests and replies on the simulated network.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_lab::internal::{Cluster, Stamp};

use crate::protocol::{Message, MessageDetail, MessageFilter};
use crate::shot::Moment;

pub struct Traffic {}

/// What one client's machine has done on the wire so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub connections: u32,
    /// Topics.
    pub writes: BTreeSet<String>,
    pub reads: BTreeSet<String>,
    pub records_written: u64,
    pub bytes_written: u64,
    pub records_read: u64,
    pub bytes_read: u64,
    pub failed_produce_requests: u64,
    /// Where it last fetched each partition, by the partition's id.
    pub fetch_positions: BTreeMap<String, i64>,
}

/// An error in a reply to a client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub at: Duration,
    /// Machines, by their ids in the scene.
    pub client: String,
    pub node: String,
    pub api: String,
    /// Kafka's name, such as `NOT_ENOUGH_REPLICAS`.
    pub error: String,
    pub partition: Option<String>,
    pub group: Option<String>,
}

impl Traffic {
    /// To be called before the cluster's first step. It keeps about so many bytes.
    pub fn attach(cluster: &Cluster, bytes: usize) -> Self {
        Self {}
    }

    /// To be called after every step and every input, so it is cheap if nothing passed. `before` is the stamp before
    /// that step, and `frame` the number of the next frame. Says whether a message that is not routine was sent or
    /// delivered.
    pub fn after_step(&mut self, cluster: &Cluster, before: Stamp, frame: u64) -> bool {
        false
    }

    /// By the clients' ids in the scene.
    pub fn usage(&self) -> BTreeMap<String, Usage> {
        BTreeMap::new()
    }

    /// Since the last call.
    pub fn take_refusals(&mut self) -> Vec<Refusal> {
        Vec::new()
    }

    /// Those on their way at `cursor`, and a sample of those that were sent after `since`.
    pub fn moving(&self, since: Option<Moment>, cursor: Moment) -> Vec<Message> {
        Vec::new()
    }

    pub fn messages(&self, filter: &MessageFilter, cursor: Moment) -> Vec<Message> {
        Vec::new()
    }

    pub fn detail(&self, number: u64, cursor: Moment) -> Result<MessageDetail, String> {
        Err("not written yet".to_owned())
    }

    /// The stamp before the step that sent a message, and the action that loses it if it is taken there.
    pub fn how_to_drop(&self, number: u64) -> Result<(Stamp, String), String> {
        Err("not written yet".to_owned())
    }

    /// The nearest moment after or before `cursor` at which a message that is not routine has been sent or delivered.
    pub fn neighbour(&self, cursor: Moment, is_backwards: bool) -> Option<Moment> {
        None
    }

    pub fn forget_before(&mut self, moment: Moment) {}
}
