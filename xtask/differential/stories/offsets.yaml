# Offsets of a group without members.
- CreateTopics: {}
  varied: false
- OffsetFetch: {}
- OffsetDelete: {}
- DeleteGroups: {}
- OffsetCommit: {GenerationIdOrMemberEpoch: 1}
- OffsetCommit: {CommittedLeaderEpoch: 0}
- OffsetCommit: {PartitionIndex: 1, CommittedMetadata: null}
- OffsetCommit: {Topics: [{Partitions: [{PartitionIndex: 0}, {PartitionIndex: 2}]}, {Name: ^unknown}]}
- OffsetFetch: {}
- OffsetFetch: {Topics: null, Groups: [{Topics: null}]}
- OffsetFetch: [{PartitionIndexes: [0, 0]}, {Groups: [{}, {}]}]
- DescribeGroups: {}
- DescribeGroups: {Groups: [^g, ^g]}
- ConsumerGroupDescribe: {}
- ListGroups: {}
- OffsetDelete: {}
- OffsetFetch: {}
- DeleteGroups: {}
- OffsetFetch: {}
- OffsetCommit: {}
- DeleteTopics: {}
  varied: false
- OffsetFetch: {Topics: null, Groups: [{Topics: null}]}
- ListGroups: {StatesFilter: [empty], TypesFilter: [classic]}
