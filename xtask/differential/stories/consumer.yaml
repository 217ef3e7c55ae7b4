# A group of the consumer protocol (KIP-848) hands a partition from one member to another.
- CreateTopics: {}
  varied: false
- ConsumerGroupDescribe: {}
- ConsumerGroupHeartbeat: {RebalanceTimeoutMs: 600000, SubscribedTopicNames: [^t], TopicPartitions: []}
  versions: 1
  varied: false
- ConsumerGroupHeartbeat: [{MemberId: a, MemberEpoch: 1}, {MemberId: a, MemberEpoch: -1}, {MemberId: a}]
- ConsumerGroupHeartbeat:
    {MemberId: a, RebalanceTimeoutMs: 600000, SubscribedTopicNames: [^t], ServerAssignor: range, TopicPartitions: []}
- ConsumerGroupHeartbeat: {TopicPartitions: $assigned}
- ConsumerGroupDescribe: {IncludeAuthorizedOperations: true}
- OffsetCommit: {}
- OffsetFetch: {MemberId: $member, MemberEpoch: $generation}
- {OffsetCommit: {}, as: outsider}
- OffsetDelete: {}
- DeleteGroups: {}
- DescribeGroups: {}
- Heartbeat: {}
- ConsumerGroupHeartbeat:
    {MemberId: b, RebalanceTimeoutMs: 600000, SubscribedTopicNames: [^t], ServerAssignor: range, TopicPartitions: []}
  as: b
- ListGroups: {}
- ConsumerGroupHeartbeat: {}
- ConsumerGroupDescribe: {}
- {ConsumerGroupHeartbeat: {}, as: b}
- ConsumerGroupHeartbeat: {TopicPartitions: $assigned}
- ConsumerGroupHeartbeat: {TopicPartitions: $assigned, MemberEpoch: $generation+-1}
- ConsumerGroupHeartbeat: [{MemberEpoch: $generation+-1}, {MemberEpoch: $generation+1}]
- OffsetCommit: {GenerationIdOrMemberEpoch: $generation+-1}
  each: {PartitionIndex: [0, 1]}
- {ConsumerGroupHeartbeat: {}, as: b}
- CreatePartitions: {Count: 4}
  varied: false
- ConsumerGroupHeartbeat: {}
- ConsumerGroupDescribe: {}
- ConsumerGroupHeartbeat: {MemberEpoch: -1}
- {ConsumerGroupHeartbeat: {}, as: b}
- {ConsumerGroupHeartbeat: {SubscribedTopicNames: []}, as: b}
- {ConsumerGroupHeartbeat: {MemberEpoch: -1}, as: b}
- ConsumerGroupDescribe: {}
- ListGroups: {TypesFilter: [Consumer]}
- DeleteGroups: {}
