//! The one file of a controller: a series of [`Change`]s, in checksummed frames.
//!
//! Each frame says how much of the file was synced when it was written, and an empty one follows every sync. So a bad
//! frame is known to be damage if a later one vouches for it, and is otherwise a torn write that nobody relied on.
//! A snapshot replaces the whole file atomically, so the log and the snapshot can never disagree.
//!
//! Every function here blocks.

use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use klamm_host::{File, Host, Open};
use klamm_wire::stored::{Format, StoredError};
use serde::{Deserialize, Serialize};

use super::types::{Ballot, Charter, Entry, Position, Snapshot};
use crate::ControllerError;

const FORMAT: Format = Format { name: "metadata log", version: 1 };
const FILE_NAME: &str = "quorum.log";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Change {
    Charter(Charter),
    Ballot(Ballot),
    Entry(Entry),
    /// Removes the entries from this index on.
    Truncate(u64),
    Snapshot(Snapshot),
    /// What the log must reach before this controller votes again.
    Target(Option<Position>),
}

#[derive(Serialize, Deserialize)]
struct Frame {
    synced: u64,
    changes: Vec<Change>,
}

pub(crate) struct Journal {
    host: Host,
    path: PathBuf,
    file: File,
    end: u64,
    synced: u64,
    name_is_durable: bool,
}

pub(crate) struct Opened {
    pub journal: Journal,
    pub changes: Vec<Change>,
    pub cut_bytes: u64,
}

impl Journal {
    /// A file that is damaged, or of a newer format, is left as it is.
    pub fn open(host: Host, folder: &Path) -> Result<Opened, ControllerError> {
        let path = folder.join(FILE_NAME);
        let failed = |error| disk_error(&path, &error);
        let bytes = host.disk().read(&path).map_err(failed)?.unwrap_or_default();
        let (changes, end) = replay(&bytes).map_err(|(position, cause)| ControllerError::Unreadable {
            file: path.clone(),
            position,
            cause,
        })?;
        host.disk().create_folder(folder).map_err(failed)?;
        let file = host.disk().open(&path, Open::OrCreate).map_err(failed)?;
        let mut journal = Self { host, path: path.clone(), file, end, synced: 0, name_is_durable: false };
        if end < bytes.len() as u64 {
            journal.file.truncate(end).map_err(failed)?;
        }
        if !bytes.is_empty() {
            // A process that was killed may have written more than it synced.
            journal.sync().map_err(failed)?;
        }
        Ok(Opened { journal, changes, cut_bytes: bytes.len() as u64 - end })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn append(&mut self, changes: Vec<Change>) -> Result<(), ControllerError> {
        self.write(changes).and_then(|()| self.sync()).map_err(|error| disk_error(&self.path, &error))?;
        // The changes are safe without this frame, and the next write will meet the same fault.
        let _ = self.write(Vec::new());
        Ok(())
    }

    pub fn replace(&mut self, changes: Vec<Change>) -> Result<(), ControllerError> {
        let first = frame(0, changes);
        let contents = [&first[..], &frame(first.len() as u64, Vec::new())].concat();
        let disk = self.host.disk();
        let reopened = disk.replace(&self.path, &contents).and_then(|()| disk.open(&self.path, Open::Existing));
        self.file = reopened.map_err(|error| disk_error(&self.path, &error))?;
        (self.end, self.synced) = (contents.len() as u64, contents.len() as u64);
        Ok(())
    }

    fn write(&mut self, changes: Vec<Change>) -> io::Result<()> {
        let frame = frame(self.synced, changes);
        self.file.write_at(self.end, &frame)?;
        self.end += frame.len() as u64;
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.sync()?;
        if !self.name_is_durable {
            let mut folders = self.path.ancestors().skip(1).take(2).filter(|folder| !folder.as_os_str().is_empty());
            folders.try_for_each(|folder| self.host.disk().sync_folder(folder))?;
        }
        (self.synced, self.name_is_durable) = (self.end, true);
        Ok(())
    }
}

fn frame(synced: u64, changes: Vec<Change>) -> Bytes {
    FORMAT.seal(&Frame { synced, changes })
}

fn disk_error(path: &Path, error: &io::Error) -> ControllerError {
    ControllerError::Disk { file: path.to_owned(), cause: error.to_string() }
}

/// The changes in the sound frames, and where those end.
fn replay(bytes: &[u8]) -> Result<(Vec<Change>, u64), (u64, StoredError)> {
    let (mut changes, mut end) = (Vec::new(), 0);
    for envelope in FORMAT.entries(bytes) {
        match envelope {
            Ok(envelope) => {
                changes.extend(envelope.value::<Frame>().map_err(|cause| (end as u64, cause))?.changes);
                end += envelope.size();
            }
            Err(cause) if cause.is_newer() || was_synced(bytes, end) => return Err((end as u64, cause)),
            Err(_) => break,
        }
    }
    Ok((changes, end as u64))
}

fn was_synced(bytes: &[u8], position: usize) -> bool {
    let frame_at = |start: usize| FORMAT.entries(&bytes[start..]).next()?.ok()?.value::<Frame>().ok();
    (position + 1..bytes.len()).filter_map(frame_at).any(|later| later.synced > position as u64)
}
