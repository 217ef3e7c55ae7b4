//! What can go wrong with a log.

use std::io;
use std::path::{Path, PathBuf};

use klamm_wire::{ErrorCode, Offset};

pub(crate) type Result<T> = std::result::Result<T, LogError>;

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error("could not {action} {path:?}: {source}")]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    /// The disk answered, but not with what was written. Reading can go on at `resume`.
    #[error("{path:?} is damaged from offset {from} up to {resume}")]
    Damaged { path: PathBuf, from: Offset, resume: Offset },
    #[error("offset {offset} is outside the log, which starts at {start} and ends at {end}")]
    OutOfRange { offset: Offset, start: Offset, end: Offset },
    /// Truncation or retention overtook a job. Asking again gives the right answer.
    #[error("the log changed while it was being read")]
    Changed,
    #[error("cannot append at offset {end}: {reason}")]
    Refused { end: Offset, reason: String },
    #[error("{path:?} is not a folder that Klamm made for this partition; move it out of the data folder")]
    Foreign { path: PathBuf },
    #[error("{path:?} was written by a newer Klamm ({cause}); run that release")]
    NewerFormat { path: PathBuf, cause: String },
    #[error("the log in {path:?} is closed, or failed and must be opened again")]
    OutOfService { path: PathBuf },
}

impl LogError {
    /// What to tell a client.
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Damaged { .. } | Self::Refused { .. } => ErrorCode::CorruptMessage,
            Self::OutOfRange { .. } => ErrorCode::OffsetOutOfRange,
            Self::Changed => ErrorCode::NotLeaderOrFollower,
            Self::Io { .. } | Self::Foreign { .. } | Self::NewerFormat { .. } | Self::OutOfService { .. } => {
                ErrorCode::KafkaStorageError
            }
        }
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { source, .. } if source.kind() == io::ErrorKind::NotFound)
    }
}

pub(crate) trait Context<T> {
    /// Names the step and the file that failed.
    fn during(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn during(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|source| LogError::Io { action, path: path.to_owned(), source })
    }
}

/// Turns "no such file" into `None`.
pub(crate) fn if_present<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.is_not_found() => Ok(None),
        outcome => outcome.map(Some),
    }
}
