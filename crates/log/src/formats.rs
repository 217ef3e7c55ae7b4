//! The versions of the files that are not segments, and the one way in which they are read.

use std::path::Path;

use klamm_events::{LogEvent, Reporter};
use klamm_host::Disk;
use klamm_wire::stored::{Format, StoredError};
use serde::de::DeserializeOwned;

use crate::error::{Context, LogError, Result};

pub(crate) const TOPIC: Format = Format { name: "partition owner", version: 1 };
pub(crate) const INDEX: Format = Format { name: "segment index", version: 1 };
pub(crate) const SNAPSHOT: Format = Format { name: "log snapshot", version: 1 };
pub(crate) const MARK: Format = Format { name: "synced mark", version: 1 };
pub(crate) const HIGH_WATERMARKS: Format = Format { name: "high watermarks", version: 1 };

/// The outer error is a newer format, which must be left alone. The inner one is damage.
pub(crate) fn decode<T: DeserializeOwned>(
    format: Format,
    bytes: &[u8],
    path: &Path,
) -> Result<std::result::Result<T, StoredError>> {
    match format.open(bytes) {
        Err(error @ StoredError::Newer { .. }) => {
            Err(LogError::NewerFormat { path: path.to_owned(), cause: error.to_string() })
        }
        decoded => Ok(decoded),
    }
}

/// `None` if the file is missing, or damaged, which is reported.
pub(crate) fn load<T: DeserializeOwned>(
    format: Format,
    disk: &dyn Disk,
    path: &Path,
    reporter: &Reporter,
) -> Result<Option<T>> {
    let Some(bytes) = disk.read(path).during("read", path)? else { return Ok(None) };
    let report = |error: &StoredError| {
        reporter.report(LogEvent::FileIgnored { file: path.display().to_string(), cause: error.to_string() });
    };
    Ok(decode(format, &bytes, path)?.inspect_err(report).ok())
}
