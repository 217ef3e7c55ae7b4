# A static member of the consumer protocol pauses and returns, and another subscribes by expression.
- CreateTopics: {}
  varied: false
- ConsumerGroupHeartbeat: &join
    {InstanceId: one, RackId: r, RebalanceTimeoutMs: 600000, SubscribedTopicNames: [^t], TopicPartitions: []}
  versions: 0
  varied: false
- {ConsumerGroupHeartbeat: *join, as: b, versions: 0, varied: false}
- {ConsumerGroupHeartbeat: {InstanceId: one, MemberEpoch: -2}, varied: false}
- ConsumerGroupDescribe: {}
- {ConsumerGroupHeartbeat: *join, as: b, versions: 0, varied: false}
- ConsumerGroupHeartbeat: [{InstanceId: one}, {InstanceId: two}, {}]
- {ConsumerGroupHeartbeat: {InstanceId: one}, as: b}
- ConsumerGroupDescribe: {}
- ConsumerGroupHeartbeat:
    {GroupId: ^h, MemberId: c, RebalanceTimeoutMs: 600000, SubscribedTopicRegex: "^t.*", TopicPartitions: []}
  as: c
  versions: 1
  varied: false
- {ConsumerGroupDescribe: {GroupIds: [^h]}, until: Assigning}
