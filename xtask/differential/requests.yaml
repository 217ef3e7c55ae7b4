# For each API: what it may change, the request that steps start from, and the variables that its reply sets.

ApiVersions:
  effect: nothing
  usual: {ClientSoftwareName: differential, ClientSoftwareVersion: "1.0"}
Metadata:
  effect: metadata
  usual: {Topics: [{Name: ^t}], AllowAutoTopicCreation: false}
DescribeCluster:
  effect: nothing
  usual: {EndpointType: 1}
DescribeQuorum:
  effect: nothing
  usual: {Topics: [{TopicName: __cluster_metadata, Partitions: [{PartitionIndex: 0}]}]}
UpdateFeatures:
  effect: metadata
  usual: {FeatureUpdates: [{Feature: transaction.version, MaxVersionLevel: 2, UpgradeType: 1}]}
UnregisterBroker:
  effect: metadata
  usual: {BrokerId: 2}
FindCoordinator:
  effect: nothing
  usual: {Key: ^g, CoordinatorKeys: [^g]}
SaslHandshake:
  effect: nothing
  usual: {Mechanism: PLAIN}
SaslAuthenticate:
  effect: nothing
  usual: {AuthBytes: token}
CreateAcls:
  effect: metadata
  usual:
    Creations: [{ResourceType: 2, ResourceName: ^t, Principal: "User:a", Host: "*", Operation: 3, PermissionType: 3}]
DescribeAcls:
  effect: nothing
  usual: {ResourceTypeFilter: 2, ResourceNameFilter: ^t, Operation: 1, PermissionType: 1}
DeleteAcls:
  effect: metadata
  usual: {Filters: [{ResourceTypeFilter: 2, ResourceNameFilter: ^t, Operation: 1, PermissionType: 1}]}
AlterClientQuotas:
  effect: metadata
  usual: {Entries: [{Entity: [{EntityType: client-id, EntityName: ^c}], Ops: [{Key: producer_byte_rate, Value: 1000}]}]}
DescribeClientQuotas:
  effect: nothing
  usual: {Components: [{EntityType: client-id, MatchType: 0, Match: ^c}]}
AlterUserScramCredentials:
  effect: metadata
  usual: {Upsertions: [{Name: ^u, Mechanism: 1, Iterations: 4096, Salt: salt, SaltedPassword: salted}]}
DescribeUserScramCredentials:
  effect: nothing
  usual: {Users: [{Name: ^u}]}

CreateTopics:
  effect: metadata
  usual: {Topics: [{Name: ^t, NumPartitions: 2, ReplicationFactor: 1}], timeoutMs: 30000}
DeleteTopics:
  effect: metadata
  usual: {TopicNames: [^t], Topics: [{Name: ^t}], TimeoutMs: 30000}
CreatePartitions:
  effect: metadata
  usual: {Topics: [{Name: ^t, Count: 3, Assignments: null}], TimeoutMs: 30000}
DescribeTopicPartitions:
  effect: nothing
  usual: {Topics: [{Name: ^t}]}
ElectLeaders:
  effect: metadata
  usual: {TopicPartitions: [{Topic: ^t, Partitions: [0]}]}
AlterPartitionReassignments:
  effect: metadata
  usual: {Topics: [{Name: ^t, Partitions: [{PartitionIndex: 0, Replicas: [1]}]}]}
ListPartitionReassignments:
  effect: nothing
  usual: {Topics: [{Name: ^t, PartitionIndexes: [0]}]}
AlterReplicaLogDirs:
  effect: immediate
  usual: {Dirs: [{Path: /no/such/folder, Topics: [{Name: ^t, Partitions: [0]}]}]}
DescribeLogDirs:
  effect: nothing
  usual: {Topics: [{Topic: ^t, Partitions: [0, 1]}]}

DescribeConfigs:
  effect: nothing
  usual:
    Resources: [{ResourceType: 2, ResourceName: ^t, ConfigurationKeys: [retention.ms, cleanup.policy, segment.ms]}]
    IncludeSynonyms: true
AlterConfigs:
  effect: metadata
  usual: {Resources: [{ResourceType: 2, ResourceName: ^t, Configs: {segment.ms: 900000000}}]}
IncrementalAlterConfigs:
  effect: metadata
  usual: {Resources: [{ResourceType: 2, ResourceName: ^t, Configs: {segment.ms: 800000000}}]}
ListConfigResources:
  effect: nothing
  usual: {ResourceTypes: [2]}

Produce:
  effect: immediate
  usual:
    TransactionalId: null
    Acks: -1
    TimeoutMs: 30000
    TopicData: [{Name: ^t, PartitionData: [{Index: 0, Records: {ProducerId: $producer, ProducerEpoch: $epoch}}]}]
Fetch:
  effect: nothing
  usual: {Topics: [{Topic: ^t, Partitions: [{Partition: 0, FetchOffset: 0, PartitionMaxBytes: 1000000}]}]}
  saves: {session: SessionId}
ListOffsets:
  effect: nothing
  usual: {ReplicaId: -1, Topics: [{Name: ^t, Partitions: [{PartitionIndex: 0, Timestamp: -1}]}], TimeoutMs: 30000}
OffsetForLeaderEpoch:
  effect: nothing
  usual: {ReplicaId: -1, Topics: [{Topic: ^t, Partitions: [{Partition: 0, LeaderEpoch: 0}]}]}
DeleteRecords:
  effect: immediate
  usual: {Topics: [{Name: ^t, Partitions: [{PartitionIndex: 0, Offset: 1}]}], TimeoutMs: 30000}
DescribeProducers:
  effect: nothing
  usual: {Topics: [{Name: ^t, PartitionIndexes: [0, 1]}]}

InitProducerId:
  effect: transactions
  usual: {TransactionalId: ^x, TransactionTimeoutMs: 600000}
  saves: {producer: ProducerId, epoch: ProducerEpoch}
AddPartitionsToTxn:
  effect: immediate
  usual:
    V3AndBelowTransactionalId: ^x
    V3AndBelowProducerId: $producer
    V3AndBelowProducerEpoch: $epoch
    V3AndBelowTopics: [{Name: ^t, Partitions: [0]}]
    Transactions:
      - {TransactionalId: ^x, ProducerId: $producer, ProducerEpoch: $epoch, Topics: [{Name: ^t, Partitions: [0]}]}
AddOffsetsToTxn:
  effect: immediate
  usual: {TransactionalId: ^x, ProducerId: $producer, ProducerEpoch: $epoch, GroupId: ^g}
TxnOffsetCommit:
  effect: immediate
  usual:
    TransactionalId: ^x
    GroupId: ^g
    ProducerId: $producer
    ProducerEpoch: $epoch
    Topics: [{Name: ^t, Partitions: [{PartitionIndex: 0, CommittedOffset: 7, CommittedMetadata: note}]}]
EndTxn:
  effect: transactions
  usual: {TransactionalId: ^x, ProducerId: $producer, ProducerEpoch: $epoch, Committed: true}
  saves: {producer: ProducerId, epoch: ProducerEpoch}
WriteTxnMarkers:
  effect: immediate
  usual: {Markers: [{ProducerId: $producer, ProducerEpoch: $epoch, Topics: [{Name: ^t, PartitionIndexes: [0]}]}]}
DescribeTransactions:
  effect: nothing
  usual: {TransactionalIds: [^x]}
ListTransactions:
  effect: nothing
  usual: {}

JoinGroup:
  effect: rebalance
  usual:
    GroupId: ^g
    SessionTimeoutMs: 600000
    RebalanceTimeoutMs: 600000
    MemberId: $member
    ProtocolType: consumer
    Protocols: [{Name: range, Metadata: {ConsumerProtocolSubscription: {Topics: [^t]}}}]
  saves: {member: MemberId, generation: GenerationId}
SyncGroup:
  effect: rebalance
  usual:
    GroupId: ^g
    GenerationId: $generation
    MemberId: $member
    ProtocolType: consumer
    ProtocolName: range
    Assignments:
      - MemberId: $member
        Assignment: {ConsumerProtocolAssignment: {AssignedPartitions: [{Topic: ^t, Partitions: [0, 1]}]}}
Heartbeat:
  effect: nothing
  usual: {GroupId: ^g, GenerationId: $generation, MemberId: $member}
LeaveGroup:
  effect: groups
  usual: {GroupId: ^g, MemberId: $member, Members: [{MemberId: $member}]}
ConsumerGroupHeartbeat:
  effect: groups
  usual: {GroupId: ^g, MemberId: $member, MemberEpoch: $generation}
  saves: {member: MemberId, generation: MemberEpoch, assigned: TopicPartitions}
StreamsGroupHeartbeat:
  effect: groups
  usual: {GroupId: ^g, MemberId: $member, MemberEpoch: $generation}
  saves: {member: MemberId, generation: MemberEpoch}
StreamsGroupDescribe:
  effect: nothing
  usual: {GroupIds: [^g]}
DescribeGroups:
  effect: nothing
  usual: {Groups: [^g]}
ConsumerGroupDescribe:
  effect: nothing
  usual: {GroupIds: [^g]}
ListGroups:
  effect: nothing
  usual: {}
DeleteGroups:
  effect: groups
  usual: {GroupsNames: [^g]}
OffsetCommit:
  effect: immediate
  usual:
    GroupId: ^g
    GenerationIdOrMemberEpoch: $generation
    MemberId: $member
    Topics: [{Name: ^t, Partitions: [{PartitionIndex: 0, CommittedOffset: 5, CommittedMetadata: note}]}]
OffsetFetch:
  effect: nothing
  usual:
    GroupId: ^g
    Topics: [{Name: ^t, PartitionIndexes: [0, 1]}]
    Groups: [{GroupId: ^g, Topics: [{Name: ^t, PartitionIndexes: [0, 1]}]}]
OffsetDelete:
  effect: immediate
  usual: {GroupId: ^g, Topics: [{Name: ^t, Partitions: [{PartitionIndex: 0}]}]}
