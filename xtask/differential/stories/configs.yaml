# A topic's configs, set in both ways.
- CreateTopics: {Configs: {retention.ms: -1}}
  varied: false
- DescribeConfigs: {ConfigurationKeys: null}
  varied: false
- DescribeConfigs: {}
- IncrementalAlterConfigs: {ValidateOnly: true}
- IncrementalAlterConfigs: {}
- IncrementalAlterConfigs: {Configs: {cleanup.policy: compact}, ConfigOperation: 2}
- DescribeConfigs: {}
- IncrementalAlterConfigs: {Configs: [{Name: cleanup.policy, ConfigOperation: 3, Value: delete}]}
- IncrementalAlterConfigs: {Configs: [{Name: retention.ms, ConfigOperation: 1, Value: null}]}
- DescribeConfigs: {}
- AlterConfigs: {ValidateOnly: true}
- AlterConfigs: {}
- DescribeConfigs: {}
- ListConfigResources: {}
- IncrementalAlterConfigs: {ValidateOnly: true}
  each:
    Configs:
      - {cleanup.policy: ""}
      - {cleanup.policy: "compact,compact"}
      - {cleanup.policy: Compact}
      - {compression.type: brotli}
      - {compression.gzip.level: 10}
      - {segment.bytes: 1048575}
      - {segment.bytes: 2147483648}
      - {retention.ms: -2}
      - {retention.ms: " 5 "}
      - {retention.bytes: -2}
      - {min.insync.replicas: 0}
      - {min.cleanable.dirty.ratio: 1.5}
      - {unclean.leader.election.enable: "TRUE"}
      - {message.timestamp.type: createtime}
      - {min.compaction.lag.ms: 10, max.compaction.lag.ms: 5}
      - {leader.replication.throttled.replicas: "0:1,1:1"}
      - {leader.replication.throttled.replicas: "*,0:1"}
      - {remote.storage.enable: true}
      - {preallocate: true}
      - {flush.messages: 0}
