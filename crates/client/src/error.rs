//! What went wrong, and whether it may have taken effect all the same.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use klamm_rpc::RpcError;
use klamm_wire::{KafkaString, Offset, TopicPartition};

use crate::ErrorCode;

/// Why a call failed. Its `Display` names the cause; cloning is cheap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Arc<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    code: Option<ErrorCode>,
    outcome: Outcome,
    /// The same request may succeed later, perhaps at another broker.
    is_retriable: bool,
    message: String,
}

/// What became of a write that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It did not take effect, and never will.
    Refused,
    /// It may have taken effect, or may yet. Repeating it can do it twice.
    Unknown,
}

/// The kinds of failure that an application may want to tell apart.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is unknown or malformed, or contradicts another.
    InvalidSettings,
    /// The call makes no sense as it stands, such as a seek on a partition that is not assigned.
    InvalidUse,
    /// A broker answered with [`Error::code`].
    Broker,
    /// A broker could not be reached, or did not answer.
    Network,
    /// The TLS handshake failed, for a reason that another try would meet again, such as an untrusted certificate.
    Tls,
    /// Retries ran out of time. [`Error::code`] is the last code that a broker gave, if that was the last failure.
    TimedOut,
    /// The broker is too old for this client.
    Unsupported,
    /// A reply or a record batch is damaged.
    Corrupt,
    /// The record exceeds `max.request.size` or `buffer.memory`.
    RecordTooLarge,
    /// `buffer.memory` stayed full for `max.block.ms`.
    BufferFull,
    /// The client was closed or dropped.
    Closed,
    /// The consumer is out of its group, or between two assignments, so it cannot commit.
    NotAMember,
    /// The open transaction cannot commit. Abort it, and the producer can begin another.
    MustAbort,
    /// Another producer has taken the `transactional.id`, or the coordinator has ended a transaction that took too
    /// long. Close this producer.
    Fenced,
    /// The coordinator refuses the transactional producer for another reason, for good. Close it.
    Fatal,
    /// There is no committed offset, and `auto.offset.reset` is `none`.
    #[non_exhaustive]
    NoOffset {
        /// The partition, which gives nothing until the next seek.
        partition: TopicPartition,
    },
    /// The position is outside the log, and `auto.offset.reset` is `none`.
    #[non_exhaustive]
    OffsetOutOfRange {
        /// The partition, which gives nothing until the next seek.
        partition: TopicPartition,
        /// The offset that was asked for.
        position: Offset,
    },
    /// Records that were read are gone from the log, and `auto.offset.reset` is `none`.
    #[non_exhaustive]
    LogTruncated {
        /// The partition, which gives nothing until the next seek.
        partition: TopicPartition,
        /// How far the consumer had read.
        position: Offset,
        /// The first offset that differs from what was read, if the leader can tell.
        diverges_at: Option<Offset>,
    },
}

impl Error {
    /// The kind of failure.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The code that a broker gave, or `RequestTimedOut` for records that got no answer in `request.timeout.ms`.
    pub fn code(&self) -> Option<ErrorCode> {
        self.0.code
    }

    /// For a send, a commit or another change: whether it may have taken effect. Every attempt counts.
    pub fn outcome(&self) -> Outcome {
        self.0.outcome
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details {
            is_retriable: kind == ErrorKind::Network,
            kind,
            code: None,
            outcome: Outcome::Refused,
            message: message.into(),
        }))
    }

    pub(crate) fn invalid_use(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidUse, message)
    }

    /// A reply that leaves out what it was asked about.
    pub(crate) fn unanswered(subject: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Corrupt, format!("the broker's reply says nothing of {subject}"))
            .with_unknown_outcome(true)
    }

    pub(crate) fn broker(code: ErrorCode, subject: impl fmt::Display, detail: Option<&KafkaString>) -> Self {
        // A broker can give these after it has acted, such as when it loses a partition while a write waits.
        let may_have_acted = matches!(
            code,
            ErrorCode::UnknownServerError
                | ErrorCode::RequestTimedOut
                | ErrorCode::NetworkException
                | ErrorCode::NotLeaderOrFollower
                | ErrorCode::NotEnoughReplicasAfterAppend
                | ErrorCode::KafkaStorageError
                | ErrorCode::NotController
                | ErrorCode::NotCoordinator
                | ErrorCode::CoordinatorNotAvailable
        );
        let message = match detail.map(KafkaString::as_str).filter(|detail| !detail.is_empty()) {
            Some(detail) => format!("{code} for {subject}: {detail:?}"),
            None => format!("{code} for {subject}"),
        };
        let outcome = if may_have_acted { Outcome::Unknown } else { Outcome::Refused };
        Self(Arc::new(Details {
            kind: ErrorKind::Broker,
            code: Some(code),
            outcome,
            is_retriable: passes(code),
            message,
        }))
    }

    /// Turns a reply's code into a result.
    pub(crate) fn check(code: i16, subject: impl fmt::Display, detail: Option<&KafkaString>) -> Result<(), Self> {
        if code == 0 { Ok(()) } else { Err(Self::broker(ErrorCode::from(code), subject, detail)) }
    }

    pub(crate) fn timed_out(doing: impl fmt::Display, setting: &str, limit: Duration, last: Option<&Self>) -> Self {
        let cause = last.map(|last| format!("; the last failure was: {last}")).unwrap_or_default();
        Self(Arc::new(Details {
            kind: ErrorKind::TimedOut,
            code: last.and_then(Self::code),
            outcome: Outcome::Refused,
            is_retriable: false,
            message: format!("could not {doing} within {setting}={}{cause}", limit.as_millis()),
        }))
    }

    /// A Produce gives the broker the same time limit as the client's own, so chance decides which of them ends it.
    /// It has one code either way, as in Java's client.
    pub(crate) fn of_produce(cause: RpcError) -> Self {
        let code = matches!(cause, RpcError::TimedOut { .. }).then_some(ErrorCode::RequestTimedOut);
        let mut error = Self::from(cause);
        Arc::make_mut(&mut error.0).code = error.code().or(code);
        error
    }

    /// Adds doubt, and never takes it away.
    pub(crate) fn with_unknown_outcome(mut self, unknown: bool) -> Self {
        if unknown && self.outcome() != Outcome::Unknown {
            Arc::make_mut(&mut self.0).outcome = Outcome::Unknown;
        }
        self
    }

    /// For the failure of a look-up that only prepares a change.
    pub(crate) fn with_no_effect(mut self) -> Self {
        Arc::make_mut(&mut self.0).outcome = Outcome::Refused;
        self
    }

    /// What this failure means for a transaction. The code stays, and the outcome is for the caller to add.
    pub(crate) fn leading_to(&self, kind: ErrorKind, consequence: &str) -> Self {
        let message = format!("{consequence}: {self}");
        Self(Arc::new(Details { kind, code: self.code(), outcome: Outcome::Refused, is_retriable: false, message }))
    }

    pub(crate) fn made_final(mut self) -> Self {
        Arc::make_mut(&mut self.0).is_retriable = false;
        self
    }

    pub(crate) fn made_retriable(mut self) -> Self {
        Arc::make_mut(&mut self.0).is_retriable = true;
        self
    }

    /// Whether TLS or the client's login was refused, or its ACLs do not allow this.
    pub(crate) fn is_denial(&self) -> bool {
        use ErrorCode::*;
        let of_login = [UnsupportedSaslMechanism, IllegalSaslState, SaslAuthenticationFailed];
        let of_acls = [TopicAuthorizationFailed, GroupAuthorizationFailed, ClusterAuthorizationFailed];
        self.0.kind == ErrorKind::Tls
            || self.code().is_some_and(|code| of_login.contains(&code) || of_acls.contains(&code))
    }

    pub(crate) fn is_retriable(&self) -> bool {
        self.0.is_retriable
    }
}

/// The codes of conditions that pass by themselves.
fn passes(code: ErrorCode) -> bool {
    matches!(
        code,
        ErrorCode::CorruptMessage
            | ErrorCode::UnknownTopicOrPartition
            | ErrorCode::LeaderNotAvailable
            | ErrorCode::NotLeaderOrFollower
            | ErrorCode::RequestTimedOut
            | ErrorCode::BrokerNotAvailable
            | ErrorCode::ReplicaNotAvailable
            | ErrorCode::NetworkException
            | ErrorCode::CoordinatorLoadInProgress
            | ErrorCode::CoordinatorNotAvailable
            | ErrorCode::NotCoordinator
            | ErrorCode::NotEnoughReplicas
            | ErrorCode::NotEnoughReplicasAfterAppend
            | ErrorCode::NotController
            | ErrorCode::ConcurrentTransactions
            | ErrorCode::KafkaStorageError
            | ErrorCode::FetchSessionIdNotFound
            | ErrorCode::InvalidFetchSessionEpoch
            | ErrorCode::ListenerNotFound
            | ErrorCode::FencedLeaderEpoch
            | ErrorCode::UnknownLeaderEpoch
            | ErrorCode::OffsetNotAvailable
            | ErrorCode::UnstableOffsetCommit
            | ErrorCode::ThrottlingQuotaExceeded
            | ErrorCode::UnknownTopicId
            | ErrorCode::InconsistentTopicId
            | ErrorCode::FetchSessionTopicIdError
            | ErrorCode::RebootstrapRequired
    )
}

impl From<RpcError> for Error {
    fn from(error: RpcError) -> Self {
        if let RpcError::LoginRefused { code, .. } = &error {
            let mut refusal = Self::new(ErrorKind::Broker, error.to_string());
            Arc::make_mut(&mut refusal.0).code = Some(code.code().into());
            return refusal;
        }
        let kind = match error {
            RpcError::Unsupported { .. } => ErrorKind::Unsupported,
            RpcError::TlsRefused { .. } => ErrorKind::Tls,
            _ => ErrorKind::Network,
        };
        Self::new(kind, error.to_string()).with_unknown_outcome(error.may_have_taken_effect())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
