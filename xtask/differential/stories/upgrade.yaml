# A classic group takes in a member of the consumer protocol.
- CreateTopics: {}
  varied: false
- {JoinGroup: [{}, {}], versions: 4+}
- {SyncGroup: {}, varied: false}
- ConsumerGroupDescribe: {}
- ConsumerGroupHeartbeat: {MemberId: b, RebalanceTimeoutMs: 600000, SubscribedTopicNames: [^other], TopicPartitions: []}
  as: b
  varied: false
- ConsumerGroupDescribe: {}
- Heartbeat: {}
- OffsetCommit: {}
- {JoinGroup: {}, varied: false}
- SyncGroup: {}
- {ConsumerGroupHeartbeat: {MemberEpoch: -1}, as: b, varied: false}
- ListGroups: {}
- Heartbeat: {}
- LeaveGroup: {}
