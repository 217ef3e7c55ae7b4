# The differences that are allowed. `what` and `why` make the table in docs/differences.md. Each of `lines` is a pattern
# for what a run would print, with Kafka's value before the arrow and Klamm's after it. `*` stands for anything.

- what: ApiVersions lists fewer APIs.
  why: Klamm has no delegation tokens, share groups or changes of voters.
  lines:
    - "ApiVersions * | ApiKeys[38]: present -> absent"
    - "ApiVersions * | ApiKeys[39]: present -> absent"
    - "ApiVersions * | ApiKeys[40]: present -> absent"
    - "ApiVersions * | ApiKeys[41]: present -> absent"
    - "ApiVersions * | ApiKeys[76]: present -> absent"
    - "ApiVersions * | ApiKeys[77]: present -> absent"
    - "ApiVersions * | ApiKeys[78]: present -> absent"
    - "ApiVersions * | ApiKeys[79]: present -> absent"
    - "ApiVersions * | ApiKeys[80]: present -> absent"
    - "ApiVersions * | ApiKeys[81]: present -> absent"
    - "ApiVersions * | ApiKeys[83]: present -> absent"
    - "ApiVersions * | ApiKeys[84]: present -> absent"
    - "ApiVersions * | ApiKeys[85]: present -> absent"
    - "ApiVersions * | ApiKeys[86]: present -> absent"
    - "ApiVersions * | ApiKeys[87]: present -> absent"
    - "ApiVersions * | ApiKeys[90]: present -> absent"
    - "ApiVersions * | ApiKeys[91]: present -> absent"
    - "ApiVersions * | ApiKeys[92]: present -> absent"

- what: Each feature has one level, which UpdateFeatures cannot lower. There is no kraft or share feature.
  why: Klamm has no older releases to stay compatible with.
  lines:
    - "ApiVersions * | SupportedFeatures[*].MinVersion: *"
    - "ApiVersions v3 * | SupportedFeatures[*]: absent -> present"
    - "ApiVersions * | SupportedFeatures[kraft.version]: present -> absent"
    - "ApiVersions * | *Features[share.version]: present -> absent"
    - "UpdateFeatures *UpgradeType:2* | ErrorCode: NONE -> INVALID_UPDATE_VERSION"

- what: >-
    Some nonsense gets UNKNOWN_SERVER_ERROR or no reply from Kafka, such as an unknown codec or isolation level, a
    negative byte limit, a topic without a name or an unreadable subscription. Klamm refuses it with a specific code, or takes
    the nearest meaning: `read_uncommitted`, a limit of 0, opaque bytes.
  why: Kafka meets an exception that it did not expect. No client sends these.
  lines:
    - "* but * | *ErrorCode: UNKNOWN_SERVER_ERROR -> *"
    - "AddPartitionsToTxn * but Transactions=[] | reply: no reply yet -> *"
    - "AlterConfigs * but Resources repeated | reply: no reply yet -> a reply with INVALID_REQUEST"
    - "WriteTxnMarkers * repeated | reply: no reply yet -> *"
    - "ElectLeaders * {TopicPartitions:null} but ElectionType=* | ReplicaElectionResults[*]: absent -> present"
    - "Produce *codec* | *ErrorCode: UNKNOWN_SERVER_ERROR -> INVALID_RECORD"
    - "Produce *unknown codec* | *ErrorCode: UNKNOWN_SERVER_ERROR -> UNSUPPORTED_COMPRESSION_TYPE"
    - "Fetch *IsolationLevel* | *ErrorCode: UNKNOWN_SERVER_ERROR -> *"
    - "Fetch * but *MaxBytes=-* | *"
    - "DescribeTopicPartitions * but Name='' | NextCursor: null -> present"
    - "Metadata * but Name=null | *"
    - "Metadata *Name:null* but TopicId='' | *"

- what: >-
    A leader epoch below -1 means "none", as -1 does. A marker with a negative producer id or epoch gets INVALID_REQUEST,
    and a partition's first marker may have any coordinator epoch. A transactional batch with a negative producer id is
    refused.
  why: Kafka reads such numbers as real ones in some APIs, and as "none" in others. No client sends them.
  lines:
    - "Produce *Transactional:true* but ProducerId=-* | *ErrorCode: * -> INVALID_PRODUCER_ID_MAPPING"
    - "ListOffsets *CurrentLeaderEpoch*-2* | *ErrorCode: FENCED_LEADER_EPOCH -> *"
    - "OffsetForLeaderEpoch * but CurrentLeaderEpoch=-2* | *ErrorCode: FENCED_LEADER_EPOCH -> *"
    - "OffsetForLeaderEpoch * but LeaderEpoch=-2* | * -> -1"
    - "WriteTxnMarkers *ProducerEpoch:-1* | *ErrorCode: * -> INVALID_REQUEST"
    - "WriteTxnMarkers * but Producer*=-* | *ErrorCode: * -> INVALID_REQUEST"
    - "WriteTxnMarkers * but CoordinatorEpoch=-2* | *ErrorCode: TRANSACTION_COORDINATOR_FENCED -> *"

- what: AlterClientQuotas refuses `controller_mutation_rate` and the quotas of IP addresses.
  why: Klamm enforces only byte rates and shares of time, and stores no quota that it would ignore.
  lines:
    - "AlterClientQuotas *Key:controller_mutation_rate* | *ErrorCode: NONE -> INVALID_REQUEST"
    - "AlterClientQuotas *EntityType:ip*Key:connection_creation_rate* | *ErrorCode: NONE -> INVALID_REQUEST"

- what: >-
    AlterClientQuotas refuses an entity that names two users or two client ids. An entity that a request repeats is
    refused each time, where Kafka answers once.
  why: Neither has one meaning, and every entry gets its answer.
  lines:
    - "AlterClientQuotas *EntityType:user},{EntityName:^v,EntityType:user}* | *ErrorCode: NONE -> INVALID_REQUEST"
    - "AlterClientQuotas * | Entries[+]: absent -> present with INVALID_REQUEST"

- what: A group, partition or resource that a request to describe or to fetch offsets repeats is answered once.
  why: A small request cannot ask for a huge reply.
  lines:
    - "Describe* | *+]*: present* -> absent"
    - "ConsumerGroupDescribe * | *+]: present* -> absent"
    - "StreamsGroupDescribe * | *+]: present* -> absent"
    - "OffsetFetch * | *+]*: present* -> absent"

- what: >-
    Replies such as those of ListOffsets, OffsetCommit and DeleteRecords have the shape of the request,
    where Kafka merges repeats and drops a topic without partitions. With AddPartitionsToTxn it is the other way round.
  why: Each partition gets the same answer either way.
  lines:
    - "ListOffsets * repeated | *+]: absent -> present*"
    - "ListOffsets *Partitions*[]* | Topics[*]: absent -> present"
    - "OffsetDelete * but Partitions=[] | Topics[*]: absent -> present"
    - "AlterReplicaLogDirs * but Partitions=[] | Results[*]: absent -> present"
    - "*OffsetCommit * but Partitions=[] | Topics[*]: absent -> present"
    - "*OffsetCommit * but Topics repeated | Topics[*+]: *absent*"
    - "DeleteRecords * repeated | *+]: absent -> present*"
    - "DeleteRecords * but Partitions=[] | Topics[*]: absent -> present"
    - "WriteTxnMarkers * but *=[] | Markers[*]: absent -> present"
    - "WriteTxnMarkers * repeated | *+]: absent -> present*"
    - "AddPartitionsToTxn * | *+]*: present -> absent"
    - "AddPartitionsToTxn * but Partitions=[] | *[^t]: present -> absent"

- what: A Produce that names a partition twice has both batches written and answered. Kafka keeps the last.
  why: Kafka would report success for a batch that it dropped.
  lines:
    - "Produce * | *+]: absent -> present*"

- what: A partition that has never held a record accepts only sequence 0 from a producer.
  why: Any other batch has overtaken one that will be sent again. Kafka accepts it, and loses the order.
  lines:
    - "Produce * {BaseSequence:3,Index:1} | *ErrorCode: NONE -> OUT_OF_ORDER_SEQUENCE_NUMBER"
    - "Produce * but Index=1 | *ErrorCode: NONE -> OUT_OF_ORDER_SEQUENCE_NUMBER"

- what: A transaction's first write to a partition is accepted after one with a lower sequence was refused.
  why: >-
    The partition knows the producer's last sequence, so the lower one is a late copy. Kafka waits for it to come again.
  lines:
    - "Produce *Transactional:true* | *ErrorCode: OUT_OF_ORDER_SEQUENCE_NUMBER -> NONE"

- what: The reply to a repeated batch has no append time, unless the topic has `LogAppendTime`.
  why: Kafka gives the batch's largest timestamp, which clients then report as the time of each record.
  lines:
    - "Produce *BaseSequence* | *LogAppendTimeMs: * -> -1"

- what: The reply to a refused batch has no log start offset.
  why: Clients read it only with UNKNOWN_PRODUCER_ID, which neither server sends.
  lines:
    - "Produce * | *LogStartOffset: 0 -> -1"

- what: ListOffsets for the largest timestamp finds nothing among records that DeleteRecords has removed.
  why: Kafka can give an offset below the log's start, which cannot be fetched.
  lines:
    - "ListOffsets *Timestamp*-3* | *Partitions[0].*: * -> -1"

- what: A fetch from a broker that is no replica gets UNKNOWN_LEADER_EPOCH, even if it names no epoch.
  why: Followers always name one, and Kafka then answers the same.
  lines:
    - "Fetch *ReplicaId* | *ErrorCode: NOT_LEADER_OR_FOLLOWER -> UNKNOWN_LEADER_EPOCH"

- what: A Produce or Fetch with two faults may be refused for the other one.
  why: The checks run in another order. Both servers refuse it, and write nothing.
  lines:
    - "Produce *Acks* | *ErrorCode: UNSUPPORTED_COMPRESSION_TYPE -> INVALID_REQUIRED_ACKS"
    - "Produce *Transactional:true* but Flaw=* | *ErrorCode: INVALID_RECORD -> INVALID_PRODUCER_EPOCH"
    - "Fetch * but ReplicaId=* | *ErrorCode: NOT_LEADER_OR_FOLLOWER -> OFFSET_OUT_OF_RANGE"

- what: A fetch of no partitions opens no session.
  why: A broker may always decline one, and the client asks again with its next fetch.
  lines:
    - "Fetch *SessionEpoch*0* | SessionId: <session *> -> 0"

- what: A held JoinGroup is answered REBALANCE_IN_PROGRESS when the same member sends another.
  why: Kafka never answers the first, and its connection stays blocked.
  lines:
    - "JoinGroup * | reply: no reply yet -> a reply with REBALANCE_IN_PROGRESS"

- what: An error that ends a held JoinGroup carries the member id of the request. Kafka's has none if the member left, and the id that it had chosen if the member was fenced.
  why: Clients take no id from those errors.
  lines:
    - "JoinGroup * | MemberId: '' -> <member *>"
    - "JoinGroup *GroupInstanceId* | MemberId: <member *> -> ''"

- what: A group that never had members is gone as soon as its last offset is.
  why: Nothing of it is stored. Kafka lists it until its next check for expired offsets.
  lines:
    - "ListGroups * | Groups[*]: present -> absent"
    - "DeleteGroups * | *ErrorCode: NONE -> GROUP_ID_NOT_FOUND"

- what: A member that subscribes by regular expression gets its partitions with its first heartbeat.
  why: Klamm matches the expression at once, and Kafka in the background.
  lines:
    - "ConsumerGroupHeartbeat *SubscribedTopicRegex:* | MemberEpoch: 1 -> 2"
    - "ConsumerGroupHeartbeat *SubscribedTopicRegex:* | Assignment.TopicPartitions[*]: absent -> present"
    - "ConsumerGroupDescribe * {GroupIds:[^h]} | Groups[^h].*"

- what: AlterReplicaLogDirs for a topic with a very long name and an unknown folder gets LOG_DIR_NOT_FOUND.
  why: Kafka first checks that the name leaves room for the suffix of a moving replica. Klamm moves none.
  lines:
    - "AlterReplicaLogDirs * | *ErrorCode: INVALID_TOPIC_EXCEPTION -> LOG_DIR_NOT_FOUND"

- what: Appending an empty value to a list setting changes nothing.
  why: Kafka appends an empty item, and then refuses the list.
  lines:
    - "IncrementalAlterConfigs *ConfigOperation:2*''* | *ErrorCode: INVALID_CONFIG -> NONE"

- what: "`listeners` and `listener.security.protocol.map` are read-only."
  why: Klamm's listeners do not change while it runs.
  lines:
    - "DescribeConfigs * | *Configs[listener.security.protocol.map].ReadOnly: false -> true"
    - "DescribeConfigs * | *Configs[listeners].ReadOnly: false -> true"
