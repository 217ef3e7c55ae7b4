# Nothing is varied: a quota that a variation left on a default would hold every later story back.
- DescribeClientQuotas: {}
  varied: false
- AlterClientQuotas: {ValidateOnly: true}
  varied: false
- AlterClientQuotas:
    - {Entity: []}
    - {Entity: [{EntityType: other, EntityName: ^c}]}
    - {Entity: [{EntityType: "", EntityName: ^c}]}
    - {Entity: [{EntityType: user, EntityName: ""}]}
    - {Entity: [{EntityType: user, EntityName: ^u}, {EntityType: ip, EntityName: 127.0.0.9}]}
    - {Ops: []}
    - {Ops: [{Key: other, Value: 1}]}
    - {Ops: [{Key: other, Remove: true}]}
    - {Ops: [{Key: connection_creation_rate, Value: 1}]}
    - {Ops: [{Key: producer_byte_rate, Value: 1}, {Key: producer_byte_rate, Value: 2}]}
    - {Ops: [{Key: producer_byte_rate, Value: -1}]}
    - {Ops: [{Key: producer_byte_rate, Value: 0}]}
    - {Ops: [{Key: producer_byte_rate, Value: 1.5}]}
    - {Ops: [{Key: producer_byte_rate, Value: 1.0e+19}]}
    - {Ops: [{Key: producer_byte_rate, Remove: true}]}
    - {Ops: [{Key: consumer_byte_rate, Value: 0}, {Key: producer_byte_rate, Value: 1000}]}
- DescribeClientQuotas: {}
  varied: false

# What Klamm would not enforce.
- AlterClientQuotas:
    - {ValidateOnly: true, Ops: [{Key: request_percentage, Value: 50}]}
    - {ValidateOnly: true, Ops: [{Key: controller_mutation_rate, Value: 5}]}
    - {ValidateOnly: true, Entity: [{EntityType: ip, EntityName: null}], Ops: [{Key: connection_creation_rate, Value: 5}]}

- AlterClientQuotas:
    - {}
    - {Ops: [{Key: consumer_byte_rate, Value: 2000}]}
    - {Entity: [{EntityType: user, EntityName: ^u}, {EntityType: client-id, EntityName: null}]}
    - {Entity: [{EntityType: user, EntityName: null}, {EntityType: client-id, EntityName: "^ü ber!"}]}
- DescribeClientQuotas:
    - {}
    - {Strict: true}
    - {Components: [{EntityType: user, MatchType: 0, Match: ^u}]}
    - {Components: [{EntityType: user, MatchType: 0, Match: ^u}], Strict: true}
    - {Components: [{EntityType: user, MatchType: 1, Match: null}]}
    - {Components: [{EntityType: client-id, MatchType: 1, Match: null}]}
    - {Components: [{EntityType: client-id, MatchType: 2, Match: null}], Strict: true}
    - {Components: [{EntityType: user, MatchType: 2, Match: null}, {EntityType: client-id, MatchType: 0, Match: "^ü ber!"}]}
    - {Components: [{EntityType: ip, MatchType: 2, Match: null}]}
    - {Components: [], Strict: true}
    - {Components: [{EntityType: user, MatchType: 0, Match: ""}]}
    - {Components: [{EntityType: user, MatchType: 0, Match: null}]}
    - {Components: [{EntityType: user, MatchType: 1, Match: ^u}]}
    - {Components: [{EntityType: user, MatchType: 2, Match: ^u}]}
    - {Components: [{EntityType: user, MatchType: 3, Match: null}]}
    - {Components: [{EntityType: other, MatchType: 2, Match: null}]}
    - {Components: [{EntityType: "", MatchType: 2, Match: null}]}
    - {Components: [{EntityType: user, MatchType: 2, Match: null}, {EntityType: user, MatchType: 1, Match: null}]}
    - {Components: [{EntityType: user, MatchType: 2, Match: null}, {EntityType: ip, MatchType: 2, Match: null}]}

- AlterClientQuotas:
    - {Ops: [{Key: producer_byte_rate, Remove: true}]}
    - Entity: [{EntityType: user, EntityName: ^u}, {EntityType: client-id, EntityName: null}]
      Ops: [{Key: producer_byte_rate, Remove: true}]
    - Entity: [{EntityType: user, EntityName: null}, {EntityType: client-id, EntityName: "^ü ber!"}]
      Ops: [{Key: producer_byte_rate, Remove: true}]
- DescribeClientQuotas: {Components: []}
  varied: false
- AlterClientQuotas: {Ops: [{Key: consumer_byte_rate, Remove: true}]}
  varied: false
- DescribeClientQuotas: {Components: []}
  varied: false

# One entity twice in a request, and one type twice in an entity.
- AlterClientQuotas:
    - ValidateOnly: true
      Entries:
        - {Entity: [{EntityType: user, EntityName: ^u}], Ops: [{Key: producer_byte_rate, Value: 1}]}
        - {Entity: [{EntityType: user, EntityName: ^u}], Ops: [{Key: consumer_byte_rate, Value: 1}]}
    - {ValidateOnly: true, Entity: [{EntityType: user, EntityName: ^u}, {EntityType: user, EntityName: ^v}]}

- AlterUserScramCredentials:
    - {}
    - {Mechanism: 2, Iterations: 16384}
    - {Mechanism: 0}
    - {Iterations: 4095}
    - {Iterations: 16385}
    - {Name: ""}
    - {Deletions: [{Name: ^u, Mechanism: 2}]}
    - {Deletions: [{Name: ^v, Mechanism: 1}], Upsertions: []}
- DescribeUserScramCredentials: [{}, {Users: null}, {Users: []}, {Users: [{Name: ^u}, {Name: ^u}, {Name: ^v}]}]
- AlterUserScramCredentials:
    - {Deletions: [{Name: ^u, Mechanism: 1}], Upsertions: []}
    - {Deletions: [{Name: ^u, Mechanism: 2}], Upsertions: []}
- DescribeUserScramCredentials: {}
