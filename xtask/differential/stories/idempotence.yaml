# Sequences and epochs of a producer without transactions.
- CreateTopics: {}
  varied: false
- InitProducerId: {TransactionalId: null}
- {Produce: {BaseSequence: 0}, varied: false}
- Produce: {BaseSequence: 0}
- Produce: {BaseSequence: 2}
- Produce: [{BaseSequence: 5}, {BaseSequence: 1}, {BaseSequence: 2, RecordCount: 1}, {BaseSequence: -1}]
- Produce: {}
  each: {BaseSequence: [4, 6, 8, 10, 0, 2]}
- DescribeProducers: {}
- Produce: {ProducerEpoch: 1, BaseSequence: 12}
- Produce: {ProducerEpoch: 1, BaseSequence: 0}
- Produce: {BaseSequence: 12}
- InitProducerId: {TransactionalId: null, ProducerId: $producer, ProducerEpoch: $epoch}
- Produce: {BaseSequence: 2147483646}
- Produce: {BaseSequence: 0}
- DescribeProducers: {}
- Fetch: {}
- DeleteRecords: {Offset: -1}
- DescribeProducers: {}
- {Produce: {Index: 1, BaseSequence: 3}, varied: false}
