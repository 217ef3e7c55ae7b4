//! What each API is called and what it is for, by the key in a request's header.

use klamm_wire::ApiKey::{self, *};

use crate::protocol::Purpose;

/// Klamm's own, between nodes and controllers. They have the names of their counterparts in KRaft where there is one.
const OF_CONTROLLERS: [(i16, &str, &str); 11] = [
    (1000, "BrokerRegistration", "A starting broker registers with the active controller, and gets its broker epoch."),
    (
        1001,
        "BrokerHeartbeat",
        "A broker tells the active controller that it is alive. One that falls silent is fenced.",
    ),
    (1002, "AlterPartition", "A leader asks the active controller to shrink or expand a partition's ISR."),
    (1003, "AllocateProducerIds", "A broker asks the active controller for a block of producer ids to hand out."),
    (1004, "MetadataFetch", "A broker follows the metadata log, from which it learns of topics, leaders and ISRs."),
    (1005, "Envelope", "A broker passes an administrator's request on to the active controller."),
    (1010, "QuorumGreeting", "A starting controller asks another how it stands, to found the quorum or rejoin it."),
    (1011, "QuorumAppend", "The active controller copies the metadata log to another. An empty one is a heartbeat."),
    (1012, "Vote", "A controller that hears from no leader asks another for its vote."),
    (1013, "QuorumSnapshot", "The active controller sends a snapshot to one that is too far behind for the log."),
    (1014, "QuorumHandOver", "An active controller that is stopping names its successor."),
];

fn of_controllers(key: i16) -> Option<&'static (i16, &'static str, &'static str)> {
    OF_CONTROLLERS.iter().find(|(known, ..)| *known == key)
}

pub fn name(key: Option<i16>) -> String {
    let Some(key) = key else { return "Malformed".to_owned() };
    let known = ApiKey::from_code(key).map(ApiKey::name).or(of_controllers(key).map(|(_, name, _)| *name));
    known.map_or_else(|| format!("API {key}"), str::to_owned)
}

pub fn purpose(key: Option<i16>, is_of_client: bool) -> Purpose {
    match key.and_then(ApiKey::from_code) {
        Some(Produce) => Purpose::Write,
        Some(Fetch | ListOffsets | OffsetForLeaderEpoch) if is_of_client => Purpose::Read,
        Some(Fetch | ListOffsets | OffsetForLeaderEpoch) => Purpose::Replicate,
        Some(
            FindCoordinator
            | JoinGroup
            | SyncGroup
            | Heartbeat
            | LeaveGroup
            | ConsumerGroupHeartbeat
            | StreamsGroupHeartbeat
            | OffsetCommit
            | OffsetFetch
            | InitProducerId
            | AddPartitionsToTxn
            | AddOffsetsToTxn
            | TxnOffsetCommit
            | EndTxn
            | WriteTxnMarkers,
        ) => Purpose::Coordinate,
        _ => Purpose::Control,
    }
}

pub fn about(key: Option<i16>, is_of_client: bool) -> &'static str {
    match (key.and_then(ApiKey::from_code), key.and_then(of_controllers)) {
        (Some(Fetch), _) if !is_of_client => {
            "A follower asks its leader for records. The offset that it asks for tells the leader how much it has."
        }
        (Some(AddPartitionsToTxn), _) if !is_of_client => {
            "A leader has the coordinator confirm that a partition is in a transaction, before it appends to it."
        }
        (Some(api), _) => about_kafka(api),
        (_, Some((.., about))) => about,
        _ => "This is no request that Kafka knows. A broker closes the connection that it comes on.",
    }
}

fn about_kafka(api: ApiKey) -> &'static str {
    match api {
        Produce => "A producer sends records to a partition's leader. With acks=all, the reply waits for the ISR.",
        Fetch => "A consumer asks for records from an offset on. The broker waits a while if it has none.",
        ListOffsets => "Asks for a partition's first or last offset, or for the offset at a time.",
        Metadata => "A client asks which brokers there are, and which of them leads each partition.",
        OffsetCommit => "A consumer has its group's coordinator store how far it has read.",
        OffsetFetch => "Asks a group's coordinator for the offsets that the group has committed.",
        FindCoordinator => "Asks which broker coordinates a group or a transactional id.",
        JoinGroup => "A member joins a classic group's next generation. The reply waits for the other members.",
        Heartbeat => "A member of a classic group shows that it is alive, and learns whether a rebalance has begun.",
        LeaveGroup => "A member leaves a classic group, so that the others need not wait for its session to end.",
        SyncGroup => "A classic group's leader hands in the assignment, and each member gets its own part.",
        DescribeGroups => "Asks for the state, the members and the assignments of classic groups.",
        ListGroups => "Asks a broker for the groups that it coordinates.",
        SaslHandshake => "A client chooses a mechanism of authentication.",
        ApiVersions => "Opens a connection: asks which APIs the server has, and in which versions.",
        CreateTopics => "Asks the controller to create topics.",
        DeleteTopics => "Asks the controller to delete topics with their records.",
        DeleteRecords => "Moves the log start of partitions, which deletes the records before it.",
        InitProducerId => {
            "A producer gets its id and epoch. With a transactional id, this fences its earlier instances."
        }
        OffsetForLeaderEpoch => "Asks where a leader epoch ends, to find out whether the log was truncated.",
        AddPartitionsToTxn => "A producer tells its coordinator which partitions its transaction writes to.",
        AddOffsetsToTxn => "A producer tells its coordinator that its transaction commits a group's offsets.",
        EndTxn => "A producer asks its coordinator to commit or abort its transaction.",
        WriteTxnMarkers => "A coordinator has leaders append the markers that end a transaction.",
        TxnOffsetCommit => "A producer commits a group's offsets, which count only once its transaction commits.",
        DescribeAcls => "Asks for the rules on who may do what.",
        CreateAcls => "Adds rules on who may do what.",
        DeleteAcls => "Removes rules on who may do what.",
        DescribeConfigs => "Asks for the settings of topics, brokers or groups.",
        AlterConfigs => "Replaces all the dynamic settings of topics, brokers or groups.",
        AlterReplicaLogDirs => "Moves replicas between the log folders of one broker.",
        DescribeLogDirs => "Asks a broker how much room its replicas take.",
        SaslAuthenticate => "Carries one step of a client's authentication.",
        CreatePartitions => "Asks the controller to add partitions to topics.",
        CreateDelegationToken => "Asks for a token with which others can act as this user.",
        RenewDelegationToken => "Extends the life of a delegation token.",
        ExpireDelegationToken => "Shortens the life of a delegation token.",
        DescribeDelegationToken => "Asks for the delegation tokens of users.",
        DeleteGroups => "Deletes empty groups with their offsets.",
        ElectLeaders => "Asks the controller for a preferred or an unclean election.",
        IncrementalAlterConfigs => "Changes single settings of topics, brokers or groups.",
        AlterPartitionReassignments => "Starts or cancels moving partitions to other brokers.",
        ListPartitionReassignments => "Asks which partitions are being moved.",
        OffsetDelete => "Deletes a group's committed offsets for partitions that it no longer reads.",
        DescribeClientQuotas => "Asks for the limits on clients' rates.",
        AlterClientQuotas => "Changes the limits on clients' rates.",
        DescribeUserScramCredentials => "Asks which users have SCRAM passwords.",
        AlterUserScramCredentials => "Sets or removes users' SCRAM passwords.",
        DescribeQuorum => "Asks which controller is active, and how far each has copied the metadata log.",
        UpdateFeatures => "Changes the versions of the features that the cluster uses.",
        DescribeCluster => "Asks for the cluster's id and its brokers.",
        DescribeProducers => "Asks a leader for the producers that it knows, and for their open transactions.",
        UnregisterBroker => "Has the controller forget a broker that is gone for good.",
        DescribeTransactions => "Asks a coordinator for the state of transactional ids.",
        ListTransactions => "Asks a broker for the transactional ids that it coordinates.",
        ConsumerGroupHeartbeat => "A member shows that it is alive and what it owns, and is told what it should own.",
        ConsumerGroupDescribe => "Asks for the epochs, the members and the assignments of consumer groups.",
        ListConfigResources => "Asks which things have settings.",
        DescribeTopicPartitions => "Asks for the leaders, ISRs and ELRs of partitions, a page at a time.",
        AddRaftVoter => "Adds a controller to the quorum.",
        RemoveRaftVoter => "Removes a controller from the quorum.",
        StreamsGroupHeartbeat => "A Kafka Streams instance shows that it is alive, and is told its tasks.",
        StreamsGroupDescribe => "Asks for the members and the tasks of Kafka Streams groups.",
    }
}
