# A topic's life.
- CreateTopics: {validateOnly: true}
- CreateTopics: {Configs: {retention.ms: -1, cleanup.policy: delete}}
- CreateTopics: {}
- Metadata: {}
- Metadata: {IncludeTopicAuthorizedOperations: true}
- Metadata: {Topics: [{Name: null, TopicId: "id:^t"}]}
  versions: 10+
- DescribeTopicPartitions: {}
- CreatePartitions: {ValidateOnly: true}
- CreatePartitions: {}
- CreatePartitions: {Count: 4, Assignments: [{BrokerIds: [1]}]}
- CreateTopics: {Name: ^u, NumPartitions: -1, ReplicationFactor: -1, Assignments: [{PartitionIndex: 0, BrokerIds: [1]}]}
- DescribeTopicPartitions: {Topics: [{Name: ^u}, {Name: ^t}], ResponsePartitionLimit: 3}
- DescribeTopicPartitions: {Topics: [{Name: ^u}, {Name: ^t}], Cursor: {TopicName: ^t, PartitionIndex: 3}}
- DescribeTopicPartitions: {Topics: []}
  varied: false
- ElectLeaders: {}
- ElectLeaders: {ElectionType: 1}
- ElectLeaders: {TopicPartitions: null}
- AlterPartitionReassignments: {}
- AlterPartitionReassignments: [{Replicas: null}, {Replicas: []}, {Replicas: [1, 1]}, {Replicas: [1, 2]}]
- ListPartitionReassignments: {}
- AlterReplicaLogDirs: {}
- Metadata: {Name: ^automatic, AllowAutoTopicCreation: true}
- Metadata: {Topics: null}
  varied: false
- DeleteTopics: {Topics: [{Name: null, TopicId: "id:^u"}], TopicNames: [^u]}
- DeleteTopics: {}
- DeleteTopics: {}
- CreateTopics: {NumPartitions: 1}
- Metadata: {Topics: [{Name: null, TopicId: "old-id:^t"}]}
  versions: 12+
- Fetch: {TopicId: "old-id:^t"}
  varied: false
- Metadata: {Topics: null}
  varied: false
