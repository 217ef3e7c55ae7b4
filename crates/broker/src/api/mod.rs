//! Kafka's APIs, one to a file. [`APIS`] is the one list of them: what it holds is served and advertised.
//!
//! Each handler asks [`Caller::access`] before it acts or tells anything. The controller judges what is forwarded.

mod add_offsets_to_txn;
mod add_partitions_to_txn;
mod alter_client_quotas;
mod alter_configs;
mod alter_partition_reassignments;
mod alter_replica_log_dirs;
mod alter_user_scram_credentials;
mod api_versions;
mod caller;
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

use std::time::Duration;

use klamm_rpc::{Incoming, Refusal, Reply};
use klamm_wire::{ApiKey, Message};

pub(crate) use caller::Caller;
pub(crate) use forwarding::Relay;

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
    (ApiKey::AlterUserScramCredentials, alter_user_scram_credentials::handle),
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
    (ApiKey::IncrementalAlterConfigs, alter_configs::handle_incremental),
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
