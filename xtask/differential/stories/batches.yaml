# Damaged batches, and topics that are particular about them.
- CreateTopics:
    Topics:
      - {Name: ^t}
      - {Name: ^compacted, Configs: {cleanup.policy: compact}}
      - {Name: ^stamped, Configs: {message.timestamp.type: LogAppendTime, compression.type: snappy}}
      - {Name: ^small, Configs: {max.message.bytes: 200, message.timestamp.before.max.ms: 1000}}
      - {Name: ^strict, Configs: {min.insync.replicas: 2}}
  varied: false
- Produce: {}
  each:
    Codec: [none, gzip]
    Flaw: [
      checksum, cut short, half a header, empty, two batches, trailing byte, magic 1, magic 3, unknown codec,
      false codec, control, last offset too high, count of zero, count too high, count too low,
    ]
- Produce: [{BaseOffset: 5}, {ProducerId: 9000000}, {Transactional: true}, {BaseSequence: 0}]
- Produce: {Index: 1}
  each: {Flaw: [log append time, max timestamp too low]}
- Fetch: {Partition: 1}
  varied: false
- Produce: {Name: ^compacted, RecordKey: null}
- Produce: {Name: ^compacted, ValueBytes: -1}
- DeleteRecords: {Name: ^compacted}
- Produce: {Name: ^stamped}
- Fetch: {Topic: ^stamped}
  varied: false
- ListOffsets: {Name: ^stamped, Timestamp: -3}
  varied: false
- Produce: [{Name: ^small}, {Name: ^small, ValueBytes: 500}, {Name: ^strict}, {FirstTimestamp: 4000000000000}]
