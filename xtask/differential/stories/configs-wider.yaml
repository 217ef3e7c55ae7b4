# The configs of a broker, of all brokers and of a group.
- DescribeConfigs: {ResourceType: 4, ResourceName: "1", ConfigurationKeys: null}
  varied: false
- IncrementalAlterConfigs: {ResourceType: 4, ResourceName: "", Configs: {log.retention.bytes: 5000000000}}
- IncrementalAlterConfigs: {ResourceType: 4, ResourceName: "1", Configs: {message.max.bytes: 2000000}}
- DescribeConfigs: &broker {ResourceType: 4, ResourceName: "1", ConfigurationKeys: [log.retention.bytes, message.max.bytes]}
- DescribeConfigs: {ResourceType: 4, ResourceName: "", ConfigurationKeys: null}
  varied: false
- CreateTopics: {}
  varied: false
- DescribeConfigs: {ConfigurationKeys: [retention.bytes, max.message.bytes]}
- IncrementalAlterConfigs: {ResourceType: 4, ValidateOnly: true}
  each:
    ResourceName: ["", "1", "2", one]
    Configs:
      - {node.id: 2}
      - {message.max.bytes: large}
      - {min.insync.replicas: 2}
      - {leader.replication.throttled.rate: 1000}
      - {unknown.key: 1}
- AlterConfigs: {ResourceType: 4, ResourceName: "1", Configs: {log.cleaner.backoff.ms: 20000}}
- DescribeConfigs: *broker
- DescribeConfigs: [{ResourceType: 4, ResourceName: "2"}, {ResourceType: 8, ResourceName: "2"}]
- IncrementalAlterConfigs: {ResourceType: 32, ResourceName: ^g, Configs: {consumer.session.timeout.ms: 50000}}
- IncrementalAlterConfigs: {ResourceType: 32, ResourceName: ^g, ValidateOnly: true}
  each:
    Configs: [{consumer.session.timeout.ms: 1}, {consumer.heartbeat.interval.ms: 16000}, {share.auto.offset.reset: earliest}]
- DescribeConfigs: {ResourceType: 32, ResourceName: ^g, ConfigurationKeys: null}
  varied: false
- ListConfigResources: {ResourceTypes: [4, 32]}
- ListConfigResources: {ResourceTypes: []}
