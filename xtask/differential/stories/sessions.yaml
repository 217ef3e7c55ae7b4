# A fetch session, which answers with what is new.
- CreateTopics: {}
  varied: false
- Produce: {}
- {Fetch: {SessionEpoch: 0, Partitions: [{Partition: 0}, {Partition: 1}]}, versions: 13+, varied: false}
- {Fetch: {SessionId: $session, SessionEpoch: 1, FetchOffset: 2}, versions: 13+, varied: false}
- Produce: {Index: 1}
- {Fetch: {SessionId: $session, SessionEpoch: 2, Topics: []}, versions: 13+, varied: false}
- {Fetch: {SessionId: $session, SessionEpoch: 2, Topics: []}, versions: 13+, varied: false}
- Fetch: {SessionId: $session, SessionEpoch: 3, Topics: [], ForgottenTopicsData: [{Topic: ^t, Partitions: [1]}]}
  versions: 13+
  varied: false
- {Fetch: {SessionId: $session, SessionEpoch: 4, Topic: ^unknown}, versions: 13+, varied: false}
- {Fetch: {SessionId: $session, SessionEpoch: 5}, versions: 7-12, varied: false}
- {Fetch: {SessionId: $session, SessionEpoch: -1}, versions: 13+, varied: false}
- {Fetch: {SessionId: $session, SessionEpoch: 6}, versions: 13+, varied: false}
- {Fetch: {SessionEpoch: 0}, versions: 7-12, varied: false}
- {Fetch: {SessionId: $session, SessionEpoch: 1, Topic: ^unknown}, versions: 7-12, varied: false}
- {Fetch: {SessionEpoch: 0, Topics: []}, versions: 7+, varied: false}
