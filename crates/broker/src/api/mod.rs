//! Kafka's APIs, one to a file. [`APIS`] is the one list of them: what it holds is served and advertised.
//!
//! Each handler asks [`Caller::access`] before it acts or tells anything. The controller judges what is forwarded.

mod add_offsets_to_txn;
mod add_partitions_to_txn;
mod alter_client_quotas;
mod alter_configs;
mod alter_partition_reassignments;
mod alter_replica_log_dirs;
mod api_versions;
mod consumer_group_describe;
mod consumer_group_heartbeat;
mod create_acls;
mod create_partitions;
mod create_topics;
mod delete_acls;
mod delete_groups;
mod delete_records;
mod delete_topics;
mod describe_acls;
mod describe_client_quotas;
mod describe_cluster;
mod describe_configs;
mod describe_groups;
mod describe_log_dirs;
mod describe_producers;
mod describe_quorum;
mod describe_topic_partitions;
mod describe_transactions;
mod describe_user_scram_credentials;
mod elect_leaders;
mod end_txn;
mod fetch;
mod find_coordinator;
mod forwarding;
mod group_fields;
mod heartbeat;
mod incremental_alter_configs;
mod init_producer_id;
mod join_group;
mod leave_group;
mod list_config_resources;
mod list_groups;
mod list_offsets;
mod list_partition_reassignments;
mod list_transactions;
mod metadata;
mod offset_commit;
mod offset_delete;
mod offset_fetch;
mod offset_for_leader_epoch;
mod operations;
mod produce;
mod streams_group_describe;
mod streams_group_heartbeat;
mod sync_group;
mod txn_offset_commit;
mod unregister_broker;
mod update_features;
mod verification;
pub(crate) mod write_txn_markers;

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use klamm_events::NodeEvent;
use klamm_host::Address;
use klamm_metadata::{Access, Identity};
use klamm_rpc::{Incoming, Refusal, Reply, Service};
use klamm_wire::quota::QuotaKind;
use klamm_wire::{ApiKey, Message, RequestHeader};

pub(crate) use forwarding::Relay;

use crate::broker::Broker;
use crate::fetch::Sessions;
use crate::quotas::{Limit, Standing};

type Handled = Result<Reply, Refusal>;
type Handler = fn(&mut Caller, Incoming) -> Handled;

/// The busiest come first.
const APIS: &[(ApiKey, Handler)] = &[
    (ApiKey::Produce, produce::handle),
    (ApiKey::Fetch, fetch::handle),
    (ApiKey::AddOffsetsToTxn, add_offsets_to_txn::handle),
    (ApiKey::AddPartitionsToTxn, add_partitions_to_txn::handle),
    (ApiKey::AlterClientQuotas, alter_client_quotas::handle),
    (ApiKey::AlterConfigs, alter_configs::handle),
    (ApiKey::AlterPartitionReassignments, alter_partition_reassignments::handle),
    (ApiKey::AlterReplicaLogDirs, alter_replica_log_dirs::handle),
    (ApiKey::ApiVersions, api_versions::handle),
    (ApiKey::ConsumerGroupDescribe, consumer_group_describe::handle),
    (ApiKey::ConsumerGroupHeartbeat, consumer_group_heartbeat::handle),
    (ApiKey::CreateAcls, create_acls::handle),
    (ApiKey::CreatePartitions, create_partitions::handle),
    (ApiKey::CreateTopics, create_topics::handle),
    (ApiKey::DeleteAcls, delete_acls::handle),
    (ApiKey::DeleteGroups, delete_groups::handle),
    (ApiKey::DeleteRecords, delete_records::handle),
    (ApiKey::DescribeAcls, describe_acls::handle),
    (ApiKey::DescribeClientQuotas, describe_client_quotas::handle),
    (ApiKey::DescribeLogDirs, describe_log_dirs::handle),
    (ApiKey::DescribeProducers, describe_producers::handle),
    (ApiKey::DescribeQuorum, describe_quorum::handle),
    (ApiKey::DescribeTopicPartitions, describe_topic_partitions::handle),
    (ApiKey::DescribeTransactions, describe_transactions::handle),
    (ApiKey::DescribeUserScramCredentials, describe_user_scram_credentials::handle),
    (ApiKey::ElectLeaders, elect_leaders::handle),
    (ApiKey::EndTxn, end_txn::handle),
    (ApiKey::IncrementalAlterConfigs, incremental_alter_configs::handle),
    (ApiKey::ListConfigResources, list_config_resources::handle),
    (ApiKey::ListPartitionReassignments, list_partition_reassignments::handle),
    (ApiKey::ListTransactions, list_transactions::handle),
    (ApiKey::UnregisterBroker, unregister_broker::handle),
    (ApiKey::UpdateFeatures, update_features::handle),
    (ApiKey::WriteTxnMarkers, write_txn_markers::handle),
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
    (ApiKey::OffsetDelete, offset_delete::handle),
    (ApiKey::OffsetFetch, offset_fetch::handle),
    (ApiKey::OffsetForLeaderEpoch, offset_for_leader_epoch::handle),
    (ApiKey::StreamsGroupDescribe, streams_group_describe::handle),
    (ApiKey::StreamsGroupHeartbeat, streams_group_heartbeat::handle),
    (ApiKey::SyncGroup, sync_group::handle),
    (ApiKey::TxnOffsetCommit, txn_offset_commit::handle),
];

/// The most partitions that one request may act on side by side.
const MAX_PARTITIONS_ACTED_ON: usize = 100_000;

/// One connection to the broker.
pub(crate) struct Caller {
    broker: Arc<Broker>,
    /// The listener that it came in on, whose addresses it is told.
    listener: Arc<str>,
    peer: Address,
    identity: Arc<Identity>,
    sessions: Sessions,
    standing: Standing,
}

impl Caller {
    pub fn new(broker: Arc<Broker>, listener: Arc<str>, peer: Address) -> Self {
        let identity = Arc::new(Identity::anonymous(&peer.host));
        Self { broker, listener, peer, identity, sessions: Sessions::default(), standing: Standing::default() }
    }

    /// What the caller may do, by the ACLs as they are now.
    fn access(&self) -> Access {
        let Broker { settings, reporter, .. } = &*self.broker;
        Access::new(settings, &self.identity, reporter, || self.broker.snapshot().image.acls().clone())
    }

    /// The caller's quota, under the client id in `header`.
    fn limit(&mut self, kind: QuotaKind, header: &RequestHeader) -> Option<Arc<Limit>> {
        self.standing.limit(&self.broker, kind, (&self.identity, header))
    }

    fn relay(&self) -> Relay {
        Relay { broker: self.broker.clone(), client: Some(self.identity.clone()) }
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

    /// A follower of many partitions must not fall out of their ISRs behind a flood of writes.
    fn is_urgent(&self, key: i16) -> bool {
        key == ApiKey::Fetch.code()
    }

    fn poll_unmuted(&mut self, context: &mut Context<'_>) -> Poll<()> {
        self.standing.poll_unmuted(context)
    }

    fn request_is_queued(&mut self) {
        self.sessions.hurry_follower();
    }

    fn refused(&mut self, refusal: &Refusal) {
        let event = NodeEvent::ConnectionRefused { peer: self.peer.to_string(), cause: refusal.to_string() };
        self.broker.reporter.report(event);
    }

    fn logged_in(&mut self, user: &str) {
        self.identity = Arc::new(Identity::of_user(user, &self.peer.host));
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
