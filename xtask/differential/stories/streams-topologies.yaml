# Topologies whose topics do not fit, and ones that cannot work.
- CreateTopics: {}
  varied: false
- StreamsGroupHeartbeat:
    {GroupId: ^absent, MemberId: a, MemberEpoch: 0, ProcessId: one, RebalanceTimeoutMs: 600000, ActiveTasks: [],
     StandbyTasks: [], WarmupTasks: [], Topology: {Subtopologies: [{SubtopologyId: "0",
     SourceTopics: [^nowhere]}]}}
  varied: false
- StreamsGroupHeartbeat:
    {GroupId: ^uneven, MemberId: a, MemberEpoch: 0, ProcessId: one, RebalanceTimeoutMs: 600000, ActiveTasks: [],
     StandbyTasks: [], WarmupTasks: [], Topology: {Subtopologies: [{SubtopologyId: "0",
     SourceTopics: [^t],
     RepartitionSourceTopics: [{Name: ^moved, Partitions: 7}],
     CopartitionGroups: [{SourceTopics: [0], RepartitionSourceTopics: [0]}]}]}}
  varied: false
- StreamsGroupHeartbeat:
    {GroupId: ^internal, MemberId: a, MemberEpoch: 0, ProcessId: one, RebalanceTimeoutMs: 600000, ActiveTasks: [],
     StandbyTasks: [], WarmupTasks: [], Topology: {Subtopologies: [{SubtopologyId: "0",
     SourceTopics: [^t],
     StateChangelogTopics: [{Name: ^log, ReplicationFactor: 9}]}]}}
  varied: false
- StreamsGroupHeartbeat:
    {GroupId: ^sized, MemberId: a, MemberEpoch: 0, ProcessId: one, RebalanceTimeoutMs: 600000, ActiveTasks: [],
     StandbyTasks: [], WarmupTasks: [], Topology: {Subtopologies: [{SubtopologyId: "0",
     SourceTopics: [^t],
     StateChangelogTopics: [{Name: ^log, Partitions: 1}]}]}}
  varied: false
- StreamsGroupHeartbeat:
    {GroupId: ^unwritten, MemberId: a, MemberEpoch: 0, ProcessId: one, RebalanceTimeoutMs: 600000, ActiveTasks: [],
     StandbyTasks: [], WarmupTasks: [], Topology: {Subtopologies: [{SubtopologyId: "0",
     RepartitionSourceTopics: [{Name: ^moved}]}]}}
  varied: false
- StreamsGroupHeartbeat:
    {GroupId: ^own, MemberId: a, MemberEpoch: 0, ProcessId: one, RebalanceTimeoutMs: 600000, ActiveTasks: [],
     StandbyTasks: [], WarmupTasks: [], Topology: {Subtopologies: [{SubtopologyId: "0",
     SourceTopics: [__consumer_offsets]}]}}
  varied: false
- StreamsGroupHeartbeat:
    {GroupId: ^name, MemberId: a, MemberEpoch: 0, ProcessId: one, RebalanceTimeoutMs: 600000, ActiveTasks: [],
     StandbyTasks: [], WarmupTasks: [], Topology: {Subtopologies: [{SubtopologyId: "0",
     SourceTopics: [a b]}]}}
  varied: false
- StreamsGroupHeartbeat:
    {GroupId: ^pattern, MemberId: a, MemberEpoch: 0, ProcessId: one, RebalanceTimeoutMs: 600000, ActiveTasks: [],
     StandbyTasks: [], WarmupTasks: [], Topology: {Subtopologies: [{SubtopologyId: "0",
     SourceTopicRegex: [t.*]}]}}
  varied: false
- {StreamsGroupDescribe: {GroupIds: [^absent, ^uneven, ^internal, ^sized]}, varied: false}
