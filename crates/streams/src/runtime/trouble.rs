//! Which failures pass, and how long an instance bears with them.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use klamm_client::{ErrorCode, ErrorKind as ClientError};
use klamm_host::Instant;

use super::Shared;
use crate::{Error, ErrorKind};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub(super) enum Trouble {
    /// The group or the transaction has moved on, or a store has to be rebuilt. Starting over mends it.
    Overtaken(String),
    /// The cluster may do better next time.
    Passing(String),
    Fatal(Error),
}

impl From<klamm_client::Error> for Trouble {
    fn from(error: klamm_client::Error) -> Self {
        use ErrorCode::*;
        match (error.kind(), error.code()) {
            (_, Some(MessageTooLarge)) => Self::Fatal(Error::from(error).within(
                "a topic refused a record as too large (a handler hears of those above producer.max.request.size)",
            )),
            (
                _,
                Some(
                    RecordListTooLarge
                    | InvalidRecord
                    | InvalidTimestamp
                    | InvalidTopicException
                    | InvalidRequiredAcks
                    | InvalidConfig
                    | InvalidPartitions
                    | InvalidGroupId
                    | InvalidSessionTimeout
                    | InvalidTransactionTimeout
                    | InvalidCommitOffsetSize
                    | OffsetMetadataTooLarge
                    | InconsistentGroupProtocol
                    | GroupMaxSizeReached
                    | FencedInstanceId
                    | PolicyViolation
                    | UnsupportedVersion
                    | UnsupportedSaslMechanism
                    | IllegalSaslState
                    | SaslAuthenticationFailed
                    | TopicAuthorizationFailed
                    | GroupAuthorizationFailed
                    | ClusterAuthorizationFailed
                    | TransactionalIdAuthorizationFailed,
                ),
            ) => Self::Fatal(error.into()),
            (ClientError::NotAMember | ClientError::Fenced, _)
            | (_, Some(UnknownMemberId | IllegalGeneration | RebalanceInProgress)) => {
                Self::Overtaken(error.to_string())
            }
            (
                ClientError::Broker
                | ClientError::Network
                | ClientError::TimedOut
                | ClientError::BufferFull
                | ClientError::MustAbort
                | ClientError::Fatal,
                _,
            ) => Self::Passing(error.to_string()),
            _ => Self::Fatal(error.into()),
        }
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::DamagedStore => Self::Overtaken(error.to_string()),
            ErrorKind::Unavailable => Self::Passing(error.to_string()),
            _ => Self::Fatal(error),
        }
    }
}

/// A run of failures with no success between them.
#[derive(Default)]
pub(super) struct Streak {
    /// When the first and the last were.
    span: Option<(Instant, Instant)>,
    failures: u32,
}

impl Streak {
    /// The pause before the next attempt, or the end of all patience.
    pub fn bear(&mut self, cause: &str, now: Instant, timeout: Duration) -> Result<Duration, Error> {
        let Some((first, _)) = self.span.filter(|&(_, last)| now - last <= timeout || timeout.is_zero()) else {
            *self = Self { span: Some((now, now)), failures: 1 };
            return Ok(FIRST_PAUSE);
        };
        if now - first >= timeout {
            let message = format!("gave up after task.timeout.ms={}: {cause}", timeout.as_millis());
            return Err(Error::new(ErrorKind::Cluster, message));
        }
        *self = Self { span: Some((first, now)), failures: self.failures.saturating_add(1) };
        Ok(FIRST_PAUSE.saturating_mul(self.failures).min(LONGEST_PAUSE))
    }
}

impl Shared {
    /// Tries again for `task.timeout.ms`. `doing` completes "could not".
    pub async fn persist<T, Attempt: Future<Output = Result<T, Trouble>>>(
        &self,
        doing: impl fmt::Display,
        mut attempt: impl FnMut() -> Attempt,
    ) -> Result<T, Error> {
        let (timeout, start) = (self.settings.task_timeout, self.host.now());
        let mut streak = Streak { span: Some((start, Instant::NEVER)), failures: 0 };
        loop {
            let cause = match attempt().await {
                Ok(value) => return Ok(value),
                Err(Trouble::Fatal(error)) => return Err(error),
                Err(Trouble::Passing(cause) | Trouble::Overtaken(cause)) => format!("could not {doing}: {cause}"),
            };
            streak.span = Some((start, Instant::NEVER));
            let pause = streak.bear(&cause, self.host.now(), timeout)?;
            if streak.failures.is_power_of_two() && streak.failures > 2 {
                self.warn(&cause);
            }
            self.host.sleep(pause).await;
        }
    }
}

pub(super) fn caught<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(panicked(&*panic)))
}

pub(super) fn panicked(panic: &(dyn Any + Send)) -> Error {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    Error::new(ErrorKind::Processing, format_args!("panicked: {}", message.unwrap_or("no message"))).judged()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patience_ends_only_when_failures_keep_coming() {
        let (mut streak, timeout) = (Streak::default(), Duration::from_secs(300));
        let mut bear = |second| streak.bear("no leader", Instant::ORIGIN + Duration::from_secs(second), timeout);
        assert!([0, 200, 4000, 4150, 4299].into_iter().all(|second| bear(second).is_ok()));
        assert_eq!(bear(4300).unwrap_err().to_string(), "gave up after task.timeout.ms=300000: no leader");
    }
}
