# Topics that cannot be made.
- CreateTopics: {Name: ^a.b}
- CreateTopics:
    - {Name: ^a_b}
    - {Name: ..}
    - {Name: __cluster_metadata}
    - {Topics: [{Name: ^twice}, {Name: ^twice}, {Name: ^once}]}
    - {ReplicationFactor: 2}
    - {NumPartitions: 100001}
    - {Assignments: [{PartitionIndex: 0, BrokerIds: [1]}]}
    - {Configs: {unknown.key: 1}}
    - {Configs: {retention.ms: null}}
    - {Configs: {retention.ms: soon}}
- CreateTopics: {NumPartitions: -1, ReplicationFactor: -1}
  each:
    Assignments:
      - [{PartitionIndex: 1, BrokerIds: [1]}]
      - [{PartitionIndex: 0, BrokerIds: [1]}, {PartitionIndex: 0, BrokerIds: [1]}]
      - [{PartitionIndex: 0, BrokerIds: []}]
      - [{PartitionIndex: 0, BrokerIds: [1, 1]}]
      - [{PartitionIndex: 0, BrokerIds: [2]}]
- DeleteTopics:
    - {Topics: [{Name: ^a.b, TopicId: "id:^a.b"}]}
    - {Topics: [{Name: null}]}
    - {Topics: [{Name: ^a.b}, {Name: null, TopicId: "id:^a.b"}]}
  versions: 6
- Metadata: {Topics: null}
  varied: false
