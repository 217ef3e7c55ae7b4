//! Kafka's requests and responses, from one table.
//!
//! The structs come from `kacrab-protocol`; nested ones are in the module of their message, such as
//! [`metadata_response`]. A nullable field defaults to `None`. A field that a version lacks is dropped where Kafka
//! calls it ignorable, and otherwise fails the encoding unless it has its default.

use std::ops::RangeInclusive;

use bytes::{Bytes, BytesMut};
pub use kacrab_protocol::generated::consumer_protocol_assignment::{
    self, ConsumerProtocolAssignmentData as ConsumerProtocolAssignment,
};
pub use kacrab_protocol::generated::consumer_protocol_subscription::{
    self, ConsumerProtocolSubscriptionData as ConsumerProtocolSubscription,
};

use crate::api::{Description, FEW_FIELDS, GROUP, LIST, UNCAPPED};
use crate::{Message, Request, WireError};

macro_rules! message {
    ($name:ident, $max_bytes:expr) => {
        impl Message for $name {
            fn decode(bytes: &mut Bytes, version: i16) -> Result<Self, WireError> {
                let (message, size, limit) = (stringify!($name), bytes.len(), $max_bytes);
                if size > limit {
                    return Err(WireError::TooLarge { message, size, limit });
                }
                Self::read(bytes, version).map_err(|error| WireError::malformed(message, version, error))
            }

            fn encode(&self, out: &mut BytesMut, version: i16) -> Result<(), WireError> {
                self.write(out, version).map_err(|error| WireError::unencodable(stringify!($name), version, error))
            }
        }
    };
}

// The bodies only: `consumer_protocol` adds the version that leads them on the wire.
message!(ConsumerProtocolSubscription, GROUP);
message!(ConsumerProtocolAssignment, GROUP);

macro_rules! apis {
    ($(
        $key:ident = $code:literal, $versions:expr, $first_flexible:expr, $max_request_bytes:ident,
        $request_module:ident::$request_data:ident as $request:ident,
        $response_module:ident::$response_data:ident as $response:ident;
    )*) => {
        /// One of Kafka's APIs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(into = "i16", try_from = "i16")]
        #[repr(i16)]
        pub enum ApiKey {
            $($key = $code,)*
        }

        impl ApiKey {
            /// In the order of their codes.
            pub const ALL: &[Self] = &[$(Self::$key),*];

            pub const fn from_code(code: i16) -> Option<Self> {
                match code {
                    $($code => Some(Self::$key),)*
                    _ => None,
                }
            }

            pub(crate) const fn description(self) -> &'static Description {
                match self {
                    $(Self::$key => &Description {
                        name: stringify!($key),
                        versions: $versions,
                        first_flexible: $first_flexible,
                        max_request_bytes: $max_request_bytes,
                    },)*
                }
            }

            /// Does something for this API that needs its types.
            pub fn visit<V: crate::ApiVisitor>(self, visitor: V) -> V::Output {
                match self {
                    $(Self::$key => visitor.visit::<$request>(),)*
                }
            }
        }

        $(
            pub use kacrab_protocol::generated::$request_module::{self, $request_data as $request};
            pub use kacrab_protocol::generated::$response_module::{self, $response_data as $response};

            message!($request, $max_request_bytes);
            message!($response, UNCAPPED);

            impl Request for $request {
                const KEY: ApiKey = ApiKey::$key;
                const VERSIONS: RangeInclusive<i16> = $versions;
                type Response = $response;
            }
        )*
    };
}

// Name = code, Kafka 4.3's stable versions, first flexible version, largest request.
apis! {
    Produce = 0, 3..=13, Some(9), UNCAPPED,
        produce_request::ProduceRequestData as ProduceRequest,
        produce_response::ProduceResponseData as ProduceResponse;
    Fetch = 1, 4..=18, Some(12), LIST,
        fetch_request::FetchRequestData as FetchRequest,
        fetch_response::FetchResponseData as FetchResponse;
    ListOffsets = 2, 1..=11, Some(6), LIST,
        list_offsets_request::ListOffsetsRequestData as ListOffsetsRequest,
        list_offsets_response::ListOffsetsResponseData as ListOffsetsResponse;
    Metadata = 3, 0..=13, Some(9), LIST,
        metadata_request::MetadataRequestData as MetadataRequest,
        metadata_response::MetadataResponseData as MetadataResponse;
    OffsetCommit = 8, 2..=10, Some(8), LIST,
        offset_commit_request::OffsetCommitRequestData as OffsetCommitRequest,
        offset_commit_response::OffsetCommitResponseData as OffsetCommitResponse;
    OffsetFetch = 9, 1..=10, Some(6), LIST,
        offset_fetch_request::OffsetFetchRequestData as OffsetFetchRequest,
        offset_fetch_response::OffsetFetchResponseData as OffsetFetchResponse;
    FindCoordinator = 10, 0..=6, Some(3), LIST,
        find_coordinator_request::FindCoordinatorRequestData as FindCoordinatorRequest,
        find_coordinator_response::FindCoordinatorResponseData as FindCoordinatorResponse;
    JoinGroup = 11, 0..=9, Some(6), GROUP,
        join_group_request::JoinGroupRequestData as JoinGroupRequest,
        join_group_response::JoinGroupResponseData as JoinGroupResponse;
    Heartbeat = 12, 0..=4, Some(4), FEW_FIELDS,
        heartbeat_request::HeartbeatRequestData as HeartbeatRequest,
        heartbeat_response::HeartbeatResponseData as HeartbeatResponse;
    LeaveGroup = 13, 0..=5, Some(4), LIST,
        leave_group_request::LeaveGroupRequestData as LeaveGroupRequest,
        leave_group_response::LeaveGroupResponseData as LeaveGroupResponse;
    SyncGroup = 14, 0..=5, Some(4), GROUP,
        sync_group_request::SyncGroupRequestData as SyncGroupRequest,
        sync_group_response::SyncGroupResponseData as SyncGroupResponse;
    DescribeGroups = 15, 0..=6, Some(5), LIST,
        describe_groups_request::DescribeGroupsRequestData as DescribeGroupsRequest,
        describe_groups_response::DescribeGroupsResponseData as DescribeGroupsResponse;
    ListGroups = 16, 0..=5, Some(3), FEW_FIELDS,
        list_groups_request::ListGroupsRequestData as ListGroupsRequest,
        list_groups_response::ListGroupsResponseData as ListGroupsResponse;
    SaslHandshake = 17, 0..=1, None, FEW_FIELDS,
        sasl_handshake_request::SaslHandshakeRequestData as SaslHandshakeRequest,
        sasl_handshake_response::SaslHandshakeResponseData as SaslHandshakeResponse;
    ApiVersions = 18, 0..=4, Some(3), FEW_FIELDS,
        api_versions_request::ApiVersionsRequestData as ApiVersionsRequest,
        api_versions_response::ApiVersionsResponseData as ApiVersionsResponse;
    CreateTopics = 19, 2..=7, Some(5), LIST,
        create_topics_request::CreateTopicsRequestData as CreateTopicsRequest,
        create_topics_response::CreateTopicsResponseData as CreateTopicsResponse;
    DeleteTopics = 20, 1..=6, Some(4), LIST,
        delete_topics_request::DeleteTopicsRequestData as DeleteTopicsRequest,
        delete_topics_response::DeleteTopicsResponseData as DeleteTopicsResponse;
    DeleteRecords = 21, 0..=2, Some(2), LIST,
        delete_records_request::DeleteRecordsRequestData as DeleteRecordsRequest,
        delete_records_response::DeleteRecordsResponseData as DeleteRecordsResponse;
    InitProducerId = 22, 0..=5, Some(2), FEW_FIELDS,
        init_producer_id_request::InitProducerIdRequestData as InitProducerIdRequest,
        init_producer_id_response::InitProducerIdResponseData as InitProducerIdResponse;
    OffsetForLeaderEpoch = 23, 2..=4, Some(4), LIST,
        offset_for_leader_epoch_request::OffsetForLeaderEpochRequestData as OffsetForLeaderEpochRequest,
        offset_for_leader_epoch_response::OffsetForLeaderEpochResponseData as OffsetForLeaderEpochResponse;
    AddPartitionsToTxn = 24, 0..=5, Some(3), LIST,
        add_partitions_to_txn_request::AddPartitionsToTxnRequestData as AddPartitionsToTxnRequest,
        add_partitions_to_txn_response::AddPartitionsToTxnResponseData as AddPartitionsToTxnResponse;
    AddOffsetsToTxn = 25, 0..=4, Some(3), FEW_FIELDS,
        add_offsets_to_txn_request::AddOffsetsToTxnRequestData as AddOffsetsToTxnRequest,
        add_offsets_to_txn_response::AddOffsetsToTxnResponseData as AddOffsetsToTxnResponse;
    EndTxn = 26, 0..=5, Some(3), FEW_FIELDS,
        end_txn_request::EndTxnRequestData as EndTxnRequest,
        end_txn_response::EndTxnResponseData as EndTxnResponse;
    WriteTxnMarkers = 27, 1..=2, Some(1), LIST,
        write_txn_markers_request::WriteTxnMarkersRequestData as WriteTxnMarkersRequest,
        write_txn_markers_response::WriteTxnMarkersResponseData as WriteTxnMarkersResponse;
    TxnOffsetCommit = 28, 0..=5, Some(3), LIST,
        txn_offset_commit_request::TxnOffsetCommitRequestData as TxnOffsetCommitRequest,
        txn_offset_commit_response::TxnOffsetCommitResponseData as TxnOffsetCommitResponse;
    DescribeAcls = 29, 1..=3, Some(2), FEW_FIELDS,
        describe_acls_request::DescribeAclsRequestData as DescribeAclsRequest,
        describe_acls_response::DescribeAclsResponseData as DescribeAclsResponse;
    CreateAcls = 30, 1..=3, Some(2), LIST,
        create_acls_request::CreateAclsRequestData as CreateAclsRequest,
        create_acls_response::CreateAclsResponseData as CreateAclsResponse;
    DeleteAcls = 31, 1..=3, Some(2), LIST,
        delete_acls_request::DeleteAclsRequestData as DeleteAclsRequest,
        delete_acls_response::DeleteAclsResponseData as DeleteAclsResponse;
    DescribeConfigs = 32, 1..=4, Some(4), LIST,
        describe_configs_request::DescribeConfigsRequestData as DescribeConfigsRequest,
        describe_configs_response::DescribeConfigsResponseData as DescribeConfigsResponse;
    AlterConfigs = 33, 0..=2, Some(2), LIST,
        alter_configs_request::AlterConfigsRequestData as AlterConfigsRequest,
        alter_configs_response::AlterConfigsResponseData as AlterConfigsResponse;
    AlterReplicaLogDirs = 34, 1..=2, Some(2), LIST,
        alter_replica_log_dirs_request::AlterReplicaLogDirsRequestData as AlterReplicaLogDirsRequest,
        alter_replica_log_dirs_response::AlterReplicaLogDirsResponseData as AlterReplicaLogDirsResponse;
    DescribeLogDirs = 35, 1..=5, Some(2), LIST,
        describe_log_dirs_request::DescribeLogDirsRequestData as DescribeLogDirsRequest,
        describe_log_dirs_response::DescribeLogDirsResponseData as DescribeLogDirsResponse;
    SaslAuthenticate = 36, 0..=2, Some(2), FEW_FIELDS,
        sasl_authenticate_request::SaslAuthenticateRequestData as SaslAuthenticateRequest,
        sasl_authenticate_response::SaslAuthenticateResponseData as SaslAuthenticateResponse;
    CreatePartitions = 37, 0..=3, Some(2), LIST,
        create_partitions_request::CreatePartitionsRequestData as CreatePartitionsRequest,
        create_partitions_response::CreatePartitionsResponseData as CreatePartitionsResponse;
    CreateDelegationToken = 38, 1..=3, Some(2), FEW_FIELDS,
        create_delegation_token_request::CreateDelegationTokenRequestData as CreateDelegationTokenRequest,
        create_delegation_token_response::CreateDelegationTokenResponseData as CreateDelegationTokenResponse;
    RenewDelegationToken = 39, 1..=2, Some(2), FEW_FIELDS,
        renew_delegation_token_request::RenewDelegationTokenRequestData as RenewDelegationTokenRequest,
        renew_delegation_token_response::RenewDelegationTokenResponseData as RenewDelegationTokenResponse;
    ExpireDelegationToken = 40, 1..=2, Some(2), FEW_FIELDS,
        expire_delegation_token_request::ExpireDelegationTokenRequestData as ExpireDelegationTokenRequest,
        expire_delegation_token_response::ExpireDelegationTokenResponseData as ExpireDelegationTokenResponse;
    DescribeDelegationToken = 41, 1..=3, Some(2), FEW_FIELDS,
        describe_delegation_token_request::DescribeDelegationTokenRequestData as DescribeDelegationTokenRequest,
        describe_delegation_token_response::DescribeDelegationTokenResponseData as DescribeDelegationTokenResponse;
    DeleteGroups = 42, 0..=2, Some(2), LIST,
        delete_groups_request::DeleteGroupsRequestData as DeleteGroupsRequest,
        delete_groups_response::DeleteGroupsResponseData as DeleteGroupsResponse;
    ElectLeaders = 43, 0..=2, Some(2), LIST,
        elect_leaders_request::ElectLeadersRequestData as ElectLeadersRequest,
        elect_leaders_response::ElectLeadersResponseData as ElectLeadersResponse;
    IncrementalAlterConfigs = 44, 0..=1, Some(1), LIST,
        incremental_alter_configs_request::IncrementalAlterConfigsRequestData as IncrementalAlterConfigsRequest,
        incremental_alter_configs_response::IncrementalAlterConfigsResponseData as IncrementalAlterConfigsResponse;
    AlterPartitionReassignments = 45, 0..=1, Some(0), LIST,
        alter_partition_reassignments_request::AlterPartitionReassignmentsRequestData as AlterPartitionReassignmentsRequest,
        alter_partition_reassignments_response::AlterPartitionReassignmentsResponseData as AlterPartitionReassignmentsResponse;
    ListPartitionReassignments = 46, 0..=0, Some(0), LIST,
        list_partition_reassignments_request::ListPartitionReassignmentsRequestData as ListPartitionReassignmentsRequest,
        list_partition_reassignments_response::ListPartitionReassignmentsResponseData as ListPartitionReassignmentsResponse;
    OffsetDelete = 47, 0..=0, None, LIST,
        offset_delete_request::OffsetDeleteRequestData as OffsetDeleteRequest,
        offset_delete_response::OffsetDeleteResponseData as OffsetDeleteResponse;
    DescribeClientQuotas = 48, 0..=1, Some(1), FEW_FIELDS,
        describe_client_quotas_request::DescribeClientQuotasRequestData as DescribeClientQuotasRequest,
        describe_client_quotas_response::DescribeClientQuotasResponseData as DescribeClientQuotasResponse;
    AlterClientQuotas = 49, 0..=1, Some(1), LIST,
        alter_client_quotas_request::AlterClientQuotasRequestData as AlterClientQuotasRequest,
        alter_client_quotas_response::AlterClientQuotasResponseData as AlterClientQuotasResponse;
    DescribeUserScramCredentials = 50, 0..=0, Some(0), LIST,
        describe_user_scram_credentials_request::DescribeUserScramCredentialsRequestData as DescribeUserScramCredentialsRequest,
        describe_user_scram_credentials_response::DescribeUserScramCredentialsResponseData as DescribeUserScramCredentialsResponse;
    AlterUserScramCredentials = 51, 0..=0, Some(0), LIST,
        alter_user_scram_credentials_request::AlterUserScramCredentialsRequestData as AlterUserScramCredentialsRequest,
        alter_user_scram_credentials_response::AlterUserScramCredentialsResponseData as AlterUserScramCredentialsResponse;
    DescribeQuorum = 55, 0..=2, Some(0), FEW_FIELDS,
        describe_quorum_request::DescribeQuorumRequestData as DescribeQuorumRequest,
        describe_quorum_response::DescribeQuorumResponseData as DescribeQuorumResponse;
    UpdateFeatures = 57, 0..=2, Some(0), FEW_FIELDS,
        update_features_request::UpdateFeaturesRequestData as UpdateFeaturesRequest,
        update_features_response::UpdateFeaturesResponseData as UpdateFeaturesResponse;
    DescribeCluster = 60, 0..=2, Some(0), FEW_FIELDS,
        describe_cluster_request::DescribeClusterRequestData as DescribeClusterRequest,
        describe_cluster_response::DescribeClusterResponseData as DescribeClusterResponse;
    DescribeProducers = 61, 0..=0, Some(0), LIST,
        describe_producers_request::DescribeProducersRequestData as DescribeProducersRequest,
        describe_producers_response::DescribeProducersResponseData as DescribeProducersResponse;
    UnregisterBroker = 64, 0..=0, Some(0), FEW_FIELDS,
        unregister_broker_request::UnregisterBrokerRequestData as UnregisterBrokerRequest,
        unregister_broker_response::UnregisterBrokerResponseData as UnregisterBrokerResponse;
    DescribeTransactions = 65, 0..=0, Some(0), LIST,
        describe_transactions_request::DescribeTransactionsRequestData as DescribeTransactionsRequest,
        describe_transactions_response::DescribeTransactionsResponseData as DescribeTransactionsResponse;
    ListTransactions = 66, 0..=2, Some(0), LIST,
        list_transactions_request::ListTransactionsRequestData as ListTransactionsRequest,
        list_transactions_response::ListTransactionsResponseData as ListTransactionsResponse;
    ConsumerGroupHeartbeat = 68, 0..=1, Some(0), LIST,
        consumer_group_heartbeat_request::ConsumerGroupHeartbeatRequestData as ConsumerGroupHeartbeatRequest,
        consumer_group_heartbeat_response::ConsumerGroupHeartbeatResponseData as ConsumerGroupHeartbeatResponse;
    ConsumerGroupDescribe = 69, 0..=1, Some(0), LIST,
        consumer_group_describe_request::ConsumerGroupDescribeRequestData as ConsumerGroupDescribeRequest,
        consumer_group_describe_response::ConsumerGroupDescribeResponseData as ConsumerGroupDescribeResponse;
    ListConfigResources = 74, 0..=1, Some(0), FEW_FIELDS,
        list_config_resources_request::ListConfigResourcesRequestData as ListConfigResourcesRequest,
        list_config_resources_response::ListConfigResourcesResponseData as ListConfigResourcesResponse;
    DescribeTopicPartitions = 75, 0..=0, Some(0), LIST,
        describe_topic_partitions_request::DescribeTopicPartitionsRequestData as DescribeTopicPartitionsRequest,
        describe_topic_partitions_response::DescribeTopicPartitionsResponseData as DescribeTopicPartitionsResponse;
    AddRaftVoter = 80, 0..=1, Some(0), FEW_FIELDS,
        add_raft_voter_request::AddRaftVoterRequestData as AddRaftVoterRequest,
        add_raft_voter_response::AddRaftVoterResponseData as AddRaftVoterResponse;
    RemoveRaftVoter = 81, 0..=0, Some(0), FEW_FIELDS,
        remove_raft_voter_request::RemoveRaftVoterRequestData as RemoveRaftVoterRequest,
        remove_raft_voter_response::RemoveRaftVoterResponseData as RemoveRaftVoterResponse;
    StreamsGroupHeartbeat = 88, 0..=0, Some(0), LIST,
        streams_group_heartbeat_request::StreamsGroupHeartbeatRequestData as StreamsGroupHeartbeatRequest,
        streams_group_heartbeat_response::StreamsGroupHeartbeatResponseData as StreamsGroupHeartbeatResponse;
    StreamsGroupDescribe = 89, 0..=0, Some(0), LIST,
        streams_group_describe_request::StreamsGroupDescribeRequestData as StreamsGroupDescribeRequest,
        streams_group_describe_response::StreamsGroupDescribeResponseData as StreamsGroupDescribeResponse;
}
