# Requests that show known differences which no other story shows in its first round.
- {CreateTopics: {}, once: true}
- {Produce: {PartitionData: [{}, {}]}, once: true}
- {Produce: {Acks: 2, Codec: zstd}, versions: 6, once: true}
- {Fetch: [{ReplicaId: 2, ReplicaState: {ReplicaId: 2}, Partition: 1}, {IsolationLevel: 2, Partition: 1}], once: true}
- {ListOffsets: [{CurrentLeaderEpoch: -2, PartitionIndex: 1}, {Partitions: []}], once: true}
- AlterReplicaLogDirs:
    Name: "^nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn\
      nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn\
      nnnnnnnnnnnnnnnnnnnnnnnnnnn"
  once: true
- {IncrementalAlterConfigs: {Configs: {cleanup.policy: ""}, ConfigOperation: 2}, once: true}
# A member joins again while its join is held, and then leaves.
- {JoinGroup: [{}, {}], once: true}
- {SyncGroup: {}, once: true}
- {JoinGroup: [{}, {}, {}], as: b, once: true}
- {LeaveGroup: {}, as: b, once: true}
# A write that is refused for its sequence is followed by a good one.
- {InitProducerId: {}, once: true}
- {AddPartitionsToTxn: {Partitions: [1]}, once: true}
- {Produce: {TransactionalId: ^x, Transactional: true, Index: 1, BaseSequence: 0}, versions: 11, once: true}
- {EndTxn: {}, versions: 4, once: true}
- {AddPartitionsToTxn: {Partitions: [1]}, once: true}
- Produce: {TransactionalId: ^x, Transactional: true, Index: 1}
  each: {BaseSequence: [1, 2]}
  versions: 11
  once: true
