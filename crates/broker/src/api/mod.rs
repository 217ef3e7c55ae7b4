//! Kafka's APIs, one to a file. [`APIS`] is the one list of them: what it holds is served and advertised.

mod api_versions;
mod create_topics;
mod delete_topics;
mod describe_cluster;
mod describe_configs;
mod describe_groups;
mod fetch;
mod find_coordinator;
mod forwarding;
mod group_fields;
mod heartbeat;
mod init_producer_id;
mod join_group;
mod leave_group;
mod list_groups;
mod list_offsets;
mod metadata;
mod offset_commit;
mod offset_fetch;
mod offset_for_leader_epoch;
mod operations;
mod produce;
mod sync_group;

use std::sync::Arc;
use std::time::Duration;

use klamm_events::NodeEvent;
use klamm_host::Address;
use klamm_rpc::{Incoming, Refusal, Reply, Service};
use klamm_wire::{ApiKey, Message};

pub(crate) use forwarding::forward;

use crate::broker::Broker;
use crate::fetch::Sessions;

type Handled = Result<Reply, Refusal>;
type Handler = fn(&mut Caller, Incoming) -> Handled;

/// The busiest come first.
const APIS: &[(ApiKey, Handler)] = &[
    (ApiKey::Produce, produce::handle),
    (ApiKey::Fetch, fetch::handle),
    (ApiKey::ApiVersions, api_versions::handle),
    (ApiKey::CreateTopics, create_topics::handle),
    (ApiKey::DeleteTopics, delete_topics::handle),
    (ApiKey::DescribeCluster, describe_cluster::handle),
    (ApiKey::DescribeConfigs, describe_configs::handle),
    (ApiKey::DescribeGroups, describe_groups::handle),
    (ApiKey::FindCoordinator, find_coordinator::handle),
    (ApiKey::Heartbeat, heartbeat::handle),
    (ApiKey::InitProducerId, init_producer_id::handle),
    (ApiKey::JoinGroup, join_group::handle),
    (ApiKey::LeaveGroup, leave_group::handle),
    (ApiKey::ListGroups, list_groups::handle),
    (ApiKey::ListOffsets, list_offsets::handle),
    (ApiKey::Metadata, metadata::handle),
    (ApiKey::OffsetCommit, offset_commit::handle),
    (ApiKey::OffsetFetch, offset_fetch::handle),
    (ApiKey::OffsetForLeaderEpoch, offset_for_leader_epoch::handle),
    (ApiKey::SyncGroup, sync_group::handle),
];

/// One connection to the broker.
pub(crate) struct Caller {
    broker: Arc<Broker>,
    /// The listener that it came in on, whose addresses it is told.
    listener: Arc<str>,
    peer: Address,
    sessions: Sessions,
}

impl Caller {
    pub fn new(broker: Arc<Broker>, listener: Arc<str>, peer: Address) -> Self {
        Self { broker, listener, peer, sessions: Sessions::default() }
    }
}

impl Service for Caller {
    fn handle(&mut self, request: Incoming) -> Handled {
        match APIS.iter().find(|(api, _)| api.code() == request.header.key) {
            Some((_, handle)) => handle(self, request),
            None => Err(request.unsupported()),
        }
    }

    fn max_frame_bytes(&self, key: i16) -> usize {
        ApiKey::from_code(key).unwrap_or(ApiKey::ApiVersions).max_request_bytes()
    }

    fn overlaps(&self, key: i16) -> bool {
        key == ApiKey::Produce.code()
    }

    fn request_is_queued(&mut self) {
        self.sessions.hurry_follower();
    }

    fn refused(&mut self, refusal: &Refusal) {
        let event = NodeEvent::ConnectionRefused { peer: self.peer.to_string(), cause: refusal.to_string() };
        self.broker.reporter.report(event);
    }
}

fn reply_now(request: &Incoming, response: &impl Message) -> Handled {
    request.responder().reply(response).map(Reply::Now)
}

/// `response` is dropped if the client leaves, so it must not be what carries a durable step out.
fn reply_later<M: Message>(request: &Incoming, response: impl Future<Output = M> + Send + 'static) -> Handled {
    let responder = request.responder();
    Ok(Reply::later(async move { responder.reply(&response.await) }))
}

/// A time from a request. A negative one is none.
fn millis(milliseconds: i32) -> Duration {
    Duration::from_millis(milliseconds.try_into().unwrap_or(0))
}
