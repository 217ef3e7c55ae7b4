//! Kafka's error codes, as a type of this crate's own so that no dependency shows in its interface.

use std::fmt;

macro_rules! codes {
    ($($name:ident = $number:literal,)*) => {
        /// What a broker can answer. `Display` gives Kafka's name, such as `NOT_ENOUGH_REPLICAS`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorCode {
            $(#[doc = concat!("Code ", $number, ".")] $name,)*
            /// A code that is newer than this client.
            Unknown(i16),
        }

        impl ErrorCode {
            /// Its number in the protocol.
            pub fn code(self) -> i16 {
                match self {
                    $(Self::$name => $number,)*
                    Self::Unknown(number) => number,
                }
            }
        }

        impl From<i16> for ErrorCode {
            fn from(number: i16) -> Self {
                match number {
                    $($number => Self::$name,)*
                    _ => Self::Unknown(number),
                }
            }
        }
    };
}

codes! {
    UnknownServerError = -1, None = 0, OffsetOutOfRange = 1, CorruptMessage = 2, UnknownTopicOrPartition = 3,
    InvalidFetchSize = 4, LeaderNotAvailable = 5, NotLeaderOrFollower = 6, RequestTimedOut = 7, BrokerNotAvailable = 8,
    ReplicaNotAvailable = 9, MessageTooLarge = 10, StaleControllerEpoch = 11, OffsetMetadataTooLarge = 12,
    NetworkException = 13, CoordinatorLoadInProgress = 14, CoordinatorNotAvailable = 15, NotCoordinator = 16,
    InvalidTopicException = 17, RecordListTooLarge = 18, NotEnoughReplicas = 19, NotEnoughReplicasAfterAppend = 20,
    InvalidRequiredAcks = 21, IllegalGeneration = 22, InconsistentGroupProtocol = 23, InvalidGroupId = 24,
    UnknownMemberId = 25, InvalidSessionTimeout = 26, RebalanceInProgress = 27, InvalidCommitOffsetSize = 28,
    TopicAuthorizationFailed = 29, GroupAuthorizationFailed = 30, ClusterAuthorizationFailed = 31,
    InvalidTimestamp = 32, UnsupportedSaslMechanism = 33, IllegalSaslState = 34, UnsupportedVersion = 35,
    TopicAlreadyExists = 36, InvalidPartitions = 37, InvalidReplicationFactor = 38, InvalidReplicaAssignment = 39,
    InvalidConfig = 40, NotController = 41, InvalidRequest = 42, UnsupportedForMessageFormat = 43, PolicyViolation = 44,
    OutOfOrderSequenceNumber = 45, DuplicateSequenceNumber = 46, InvalidProducerEpoch = 47, InvalidTxnState = 48,
    InvalidProducerIdMapping = 49, InvalidTransactionTimeout = 50, ConcurrentTransactions = 51,
    TransactionCoordinatorFenced = 52, TransactionalIdAuthorizationFailed = 53, SecurityDisabled = 54,
    OperationNotAttempted = 55, KafkaStorageError = 56, LogDirNotFound = 57, SaslAuthenticationFailed = 58,
    UnknownProducerId = 59, ReassignmentInProgress = 60, DelegationTokenAuthDisabled = 61, DelegationTokenNotFound = 62,
    DelegationTokenOwnerMismatch = 63, DelegationTokenRequestNotAllowed = 64, DelegationTokenAuthorizationFailed = 65,
    DelegationTokenExpired = 66, InvalidPrincipalType = 67, NonEmptyGroup = 68, GroupIdNotFound = 69,
    FetchSessionIdNotFound = 70, InvalidFetchSessionEpoch = 71, ListenerNotFound = 72, TopicDeletionDisabled = 73,
    FencedLeaderEpoch = 74, UnknownLeaderEpoch = 75, UnsupportedCompressionType = 76, StaleBrokerEpoch = 77,
    OffsetNotAvailable = 78, MemberIdRequired = 79, PreferredLeaderNotAvailable = 80, GroupMaxSizeReached = 81,
    FencedInstanceId = 82, EligibleLeadersNotAvailable = 83, ElectionNotNeeded = 84, NoReassignmentInProgress = 85,
    GroupSubscribedToTopic = 86, InvalidRecord = 87, UnstableOffsetCommit = 88, ThrottlingQuotaExceeded = 89,
    ProducerFenced = 90, ResourceNotFound = 91, DuplicateResource = 92, UnacceptableCredential = 93,
    InconsistentVoterSet = 94, InvalidUpdateVersion = 95, FeatureUpdateFailed = 96,
    PrincipalDeserializationFailure = 97, SnapshotNotFound = 98, PositionOutOfRange = 99, UnknownTopicId = 100,
    DuplicateBrokerRegistration = 101, BrokerIdNotRegistered = 102, InconsistentTopicId = 103,
    InconsistentClusterId = 104, TransactionalIdNotFound = 105, FetchSessionTopicIdError = 106, IneligibleReplica = 107,
    NewLeaderElected = 108, OffsetMovedToTieredStorage = 109, FencedMemberEpoch = 110, UnreleasedInstanceId = 111,
    UnsupportedAssignor = 112, StaleMemberEpoch = 113, MismatchedEndpointType = 114, UnsupportedEndpointType = 115,
    UnknownControllerId = 116, UnknownSubscriptionId = 117, TelemetryTooLarge = 118, InvalidRegistration = 119,
    TransactionAbortable = 120, InvalidRecordState = 121, ShareSessionNotFound = 122, InvalidShareSessionEpoch = 123,
    FencedStateEpoch = 124, InvalidVoterKey = 125, DuplicateVoter = 126, VoterNotFound = 127,
    InvalidRegularExpression = 128, RebootstrapRequired = 129, StreamsInvalidTopology = 130,
    StreamsInvalidTopologyEpoch = 131, StreamsTopologyFenced = 132, ShareSessionLimitReached = 133,
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&klamm_wire::error_name(self.code().into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_has_the_name_that_the_broker_gives_it() {
        for number in -2..200 {
            let code = ErrorCode::from(number);
            assert_eq!(code.code(), number);
            assert_eq!(format!("{code:?}"), format!("{:?}", klamm_wire::ErrorCode::from(number)));
        }
    }
}
