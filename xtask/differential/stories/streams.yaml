# Members of a streams group get their tasks, commit and leave, and members of other protocols are turned away.
- CreateTopics: {}
  varied: false
- StreamsGroupDescribe: {}
- StreamsGroupHeartbeat: &join
    MemberId: a
    MemberEpoch: 0
    ProcessId: one
    RebalanceTimeoutMs: 600000
    Topology: {Epoch: 1, Subtopologies: [{SubtopologyId: "0", SourceTopics: [^t]}]}
    ActiveTasks: []
    StandbyTasks: []
    WarmupTasks: []
  varied: false
- StreamsGroupHeartbeat:
    - {}
    - {MemberEpoch: $generation+1}
    - {MemberId: nobody}
    - {InstanceId: one}
    - {ActiveTasks: []}
    - {ActiveTasks: [{SubtopologyId: "0", Partitions: [99]}], StandbyTasks: [], WarmupTasks: []}
- StreamsGroupHeartbeat: {}
- StreamsGroupDescribe: {IncludeAuthorizedOperations: true}
- OffsetCommit: [{}, {GenerationIdOrMemberEpoch: $generation+1}, {GenerationIdOrMemberEpoch: 0}, {MemberId: nobody}]
- {OffsetFetch: {}, varied: false}
- {OffsetDelete: {}, varied: false}
- {ConsumerGroupDescribe: {}, varied: false}
- {DescribeGroups: {}, varied: false}
- {DeleteGroups: {}, varied: false}
- {Heartbeat: {}, varied: false}
- {SyncGroup: {}, varied: false}
- {LeaveGroup: {}, varied: false}
- {JoinGroup: {}, as: classic, varied: false}
- ConsumerGroupHeartbeat: &consume
    {MemberId: c, MemberEpoch: 0, RebalanceTimeoutMs: 600000, SubscribedTopicNames: [^t], TopicPartitions: []}
  as: c
  varied: false
- {StreamsGroupHeartbeat: {ShutdownApplication: true}, varied: false}
- {StreamsGroupHeartbeat: {MemberEpoch: -1}, varied: false}
- StreamsGroupDescribe: {}
# The group keeps its topology: an older one is stale, and any other is refused.
- StreamsGroupHeartbeat: *join
  each:
    Topology:
      - {Epoch: 0, Subtopologies: [{SubtopologyId: "0", SourceTopics: [^other]}]}
      - {Epoch: 1, Subtopologies: [{SubtopologyId: "0", SourceTopics: [^other]}]}
      - {Epoch: 2, Subtopologies: [{SubtopologyId: "0", SourceTopics: [^t]}]}
- {StreamsGroupHeartbeat: {MemberEpoch: -1}, varied: false}
- {ConsumerGroupHeartbeat: *consume, as: c, varied: false}
- {DeleteGroups: {}, varied: false}
- StreamsGroupDescribe: {}
- {ConsumerGroupHeartbeat: *consume, as: c, varied: false}
- {ConsumerGroupHeartbeat: {MemberEpoch: -1}, as: c, varied: false}
- {StreamsGroupHeartbeat: *join, varied: false}
