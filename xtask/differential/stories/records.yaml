# Writing and reading, without a producer id.
- CreateTopics: {}
  varied: false
- Fetch: {}
- ListOffsets: {}
  each: {Timestamp: [-1, -2, -3, 0]}
- OffsetForLeaderEpoch: {}
- Produce: {}
- Produce: {Acks: 1, Codec: gzip, FirstTimestamp: 1700000000500}
# Without a reply, a variation could part the servers unnoticed.
- {Produce: {Acks: 0, Codec: lz4, FirstTimestamp: 1700000000200}, varied: false}
- Produce: {TopicData: [{PartitionData: [{Index: 0}, {Index: 1}, {Index: 2}]}, {Name: ^unknown}]}
- Produce: {Index: 1, Codec: zstd}
- Produce: [{Acks: 0, Index: 2}, {Name: __consumer_offsets}]
- Produce: {}
  versions: 0-2
  varied: false
- Fetch: {}
- Fetch: {FetchOffset: 3, PartitionMaxBytes: 1, CurrentLeaderEpoch: 0, LastFetchedEpoch: 0}
- Fetch: {MaxBytes: 100, Partitions: [{Partition: 1}, {Partition: 0}]}
- Fetch: [{FetchOffset: 100}, {FetchOffset: 100, LastFetchedEpoch: 0}, {LastFetchedEpoch: 1}, {CurrentLeaderEpoch: 1}]
- ListOffsets: {}
- ListOffsets: {Timestamp: 1700000000205, CurrentLeaderEpoch: 0}
- ListOffsets: {}
  each: {Timestamp: [-2, -3, -4, -5, -6, 1800000000000]}
- OffsetForLeaderEpoch: {}
- DescribeLogDirs: {Partitions: [0]}
- DeleteRecords: {Offset: 3}
- DeleteRecords: [{Offset: 1}, {Offset: 100}]
- Fetch: {FetchOffset: 2}
- Fetch: {FetchOffset: 3}
- ListOffsets: {}
  each: {Timestamp: [-2, -3, 0]}
- DeleteRecords: {Offset: -1}
- ListOffsets: {}
  each: {Timestamp: [-1, -2, -3, 0]}
- OffsetForLeaderEpoch: {}
