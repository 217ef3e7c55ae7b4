//! The engine on the [`Host`](klamm_client::Host)'s disk, for simulation. Its rows are in memory, and its
//! [state file](super::state_file) is a snapshot of them with a frame for each write since.
//!
//! Only snapshots are synced. What a power loss takes from the end of the file is still in the changelog.

use klamm_client::Bytes;
use klamm_host::{File, Open};
use serde::{Deserialize, Serialize};

use super::folder::Keeper;
use super::state_file::{Frames, StateFile, failure, with_frame};
use super::{Change, Checkpoint, Engine, Entries, Memory};
use crate::Error;

/// The frames may take this much, or as much as the snapshot, before they are folded into a new one.
const LEAST_LOG_BYTES: u64 = 16 << 10;

#[derive(Serialize, Deserialize)]
struct Frame {
    checkpoint: Checkpoint,
    changes: Vec<Change>,
}

pub(super) struct Logs;

impl Keeper for Logs {
    fn open(&self, file: StateFile, _is_segmented: bool) -> Result<Box<dyn Engine>, Error> {
        let mut rows = Memory::default();
        let mut is_folded = true;
        if let Some(Frames { first, appended, is_whole }) = file.read::<Frame>()? {
            is_folded = is_whole && appended.is_empty();
            for frame in std::iter::once(first).chain(appended) {
                rows.write(frame.changes, &frame.checkpoint)?;
            }
        }
        Ok(Box::new(Logged { rows, file, log: None, is_folded }))
    }

    fn checkpoint(&self, file: &StateFile) -> Result<Option<Checkpoint>, Error> {
        Ok(file.read::<Frame>()?.map(|mut frames| frames.appended.pop().unwrap_or(frames.first).checkpoint))
    }
}

struct Logged {
    rows: Memory,
    file: StateFile,
    /// `None` until the first snapshot since it was opened, so that no frame is ever appended near a torn one.
    log: Option<Log>,
    /// Whether the file is a snapshot of the rows and no more.
    is_folded: bool,
}

struct Log {
    handle: File,
    snapshot_bytes: u64,
    end: u64,
}

impl Logged {
    fn snapshot(&mut self) -> Result<(), Error> {
        let Some(checkpoint) = self.rows.checkpoint() else { return Ok(()) };
        let changes = self.rows.scan(&[], None).map(|row| row.map(|(key, value)| (key, Some(value))));
        let end = self.file.replace(&Frame { checkpoint, changes: changes.collect::<Result<_, _>>()? })?;
        let path = self.file.path();
        let handle = self.file.host.disk().open(&path, Open::Existing).map_err(|error| failure(&path, error))?;
        (self.log, self.is_folded) = (Some(Log { handle, snapshot_bytes: end, end }), true);
        Ok(())
    }
}

impl Engine for Logged {
    fn checkpoint(&self) -> Option<Checkpoint> {
        self.rows.checkpoint()
    }

    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, Error> {
        self.rows.get(key)
    }

    fn scan(&self, from: &[u8], to: Option<&[u8]>) -> Entries<'_> {
        self.rows.scan(from, to)
    }

    fn write(&mut self, changes: Vec<Change>, checkpoint: &Checkpoint) -> Result<(), Error> {
        if changes.is_empty() && self.rows.checkpoint().as_ref() == Some(checkpoint) {
            return Ok(());
        }
        let has_room = |log: &&mut Log| log.end - log.snapshot_bytes < log.snapshot_bytes.max(LEAST_LOG_BYTES);
        let Some(log) = self.log.as_mut().filter(has_room) else {
            self.rows.write(changes, checkpoint)?;
            return self.snapshot();
        };
        let frame = Frame { checkpoint: checkpoint.clone(), changes };
        let bytes = with_frame(Vec::new(), &frame);
        log.handle.write_at(log.end, &bytes).map_err(|error| failure(&self.file.path(), error))?;
        (log.end, self.is_folded) = (log.end + bytes.len() as u64, false);
        self.rows.write(frame.changes, checkpoint)
    }

    fn expire(&mut self, segment: u64) -> Result<(), Error> {
        if self.rows.scan(&[], Some(&segment.to_be_bytes())).next().is_none() {
            return Ok(());
        }
        self.rows.expire(segment)?;
        self.snapshot()
    }

    fn close(mut self: Box<Self>) -> Result<(), Error> {
        if self.is_folded { Ok(()) } else { self.snapshot() }
    }
}
