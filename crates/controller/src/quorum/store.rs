//! A controller's durable state. All of it is kept in memory too, and one task writes it to the [`Journal`] in the
//! order in which it was changed, with one sync for all that has piled up.

use std::collections::BTreeMap;
use std::io;
use std::ops::RangeBounds;
use std::path::PathBuf;
use std::sync::Arc;

use klamm_events::{ControllerEvent, Reporter};
use klamm_host::Host;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::journal::{Change, Journal, Opened};
use super::types::{Ballot, Charter, Entry, Position, Snapshot};
use crate::ControllerError;

/// Further writes wait for room.
const MAX_QUEUED_WRITES: usize = 256;
/// Entries are sent in batches of about this size, or alone if they are larger.
const BATCH_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(crate) struct Store {
    contents: Arc<Mutex<Contents>>,
    writes: mpsc::Sender<Write>,
}

#[derive(Default)]
pub(crate) struct Contents {
    /// `None` on an empty disk.
    pub charter: Option<Charter>,
    pub ballot: Option<Ballot>,
    /// See [`Change::Target`].
    pub target: Option<Position>,
    pub snapshot: Option<Snapshot>,
    /// The last entry that was dropped from memory.
    pub purged: Option<Position>,
    pub entries: BTreeMap<u64, Entry>,
}

/// Is called once a write is durable, and is dropped if it never will be.
pub(super) type Done = Box<dyn FnOnce() + Send>;

struct Write {
    changes: Vec<Change>,
    replaces: bool,
    /// A write that nobody waits for reaches the disk with the next one.
    done: Option<Done>,
}

impl Store {
    /// Also returns the work of writing, which ends only if the disk fails.
    pub async fn open(
        host: &Host,
        folder: PathBuf,
        reporter: &Reporter,
    ) -> Result<(Self, impl Future<Output = ControllerError> + use<>), ControllerError> {
        let own_host = host.clone();
        let Opened { journal, changes, cut_bytes } = host.blocking(move || Journal::open(own_host, &folder)).await?;
        if cut_bytes > 0 {
            reporter.report(ControllerEvent::MetadataTailCut { file: journal.path().to_owned(), bytes: cut_bytes });
        }
        let mut contents = Contents::default();
        changes.into_iter().for_each(|change| contents.apply(change));
        if let Some(last) = contents.snapshot_position() {
            contents.purge(last);
        }
        let (writes, queue) = mpsc::channel(MAX_QUEUED_WRITES);
        Ok((Self { contents: Arc::new(Mutex::new(contents)), writes }, write_all(host.clone(), journal, queue)))
    }

    /// What this shows may not be durable yet.
    pub fn read<T>(&self, look: impl FnOnce(&Contents) -> T) -> T {
        look(&self.contents.lock())
    }

    /// Returns once the changes, and all before them, are durable.
    pub async fn save(&self, changes: Vec<Change>) -> io::Result<()> {
        let (sender, saved) = oneshot::channel();
        self.submit(changes, Some(Box::new(move || _ = sender.send(())))).await?;
        saved.await.map_err(|_| closed())
    }

    /// Returns once the changes can be read.
    pub(super) async fn submit(&self, mut changes: Vec<Change>, done: Option<Done>) -> io::Result<()> {
        let permit = self.writes.reserve().await.map_err(|_| closed())?;
        let mut contents = self.contents.lock();
        changes.iter().cloned().for_each(|change| contents.apply(change));
        let replaces = changes.iter().any(|change| matches!(change, Change::Snapshot(_)));
        if replaces {
            changes = contents.as_changes();
        }
        permit.send(Write { changes, replaces, done });
        Ok(())
    }

    /// Only frees memory: the file lost these entries when the snapshot was saved.
    pub(super) fn purge(&self, last: Position) {
        self.contents.lock().purge(last);
    }
}

fn closed() -> io::Error {
    io::Error::other("the metadata log can no longer be written")
}

async fn write_all(host: Host, mut journal: Journal, mut queue: mpsc::Receiver<Write>) -> ControllerError {
    let (mut writes, mut changes, mut waiting, mut replaces) = (Vec::new(), Vec::new(), Vec::new(), false);
    while queue.recv_many(&mut writes, MAX_QUEUED_WRITES).await > 0 {
        for write in writes.drain(..) {
            if write.replaces {
                (changes, replaces) = (Vec::new(), true);
            }
            changes.extend(write.changes);
            waiting.extend(write.done);
        }
        if waiting.is_empty() {
            continue;
        }
        let (changes, replaces) = (std::mem::take(&mut changes), std::mem::take(&mut replaces));
        let work = move || if replaces { journal.replace(changes) } else { journal.append(changes) }.map(|()| journal);
        journal = match host.blocking(work).await {
            Ok(journal) => journal,
            Err(error) => return error,
        };
        waiting.drain(..).for_each(|done: Done| done());
    }
    std::future::pending().await
}

impl Contents {
    pub fn last(&self) -> Option<Position> {
        self.entries.values().next_back().map(|entry| entry.position).or(self.purged)
    }

    pub fn snapshot_position(&self) -> Option<Position> {
        self.snapshot.as_ref().map(|snapshot| snapshot.last)
    }

    /// The first entries of a range: at least one, if there is one.
    pub fn batch(&self, range: impl RangeBounds<u64>) -> impl Iterator<Item = &Entry> {
        let mut bytes = 0;
        self.entries.range(range).map(|(_, entry)| entry).take_while(move |entry| {
            let has_room = bytes < BATCH_BYTES;
            bytes += size_of::<Position>() + entry.records().len();
            has_room
        })
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::Charter(charter) => self.charter = Some(charter),
            Change::Ballot(ballot) => self.ballot = Some(ballot),
            Change::Entry(entry) => drop(self.entries.insert(entry.position.index, entry)),
            Change::Truncate(index) => drop(self.entries.split_off(&index)),
            // One that took long to build may come after a newer one from the leader.
            Change::Snapshot(snapshot) if Some(snapshot.last) <= self.snapshot_position() => {}
            Change::Snapshot(snapshot) => self.snapshot = Some(snapshot),
            Change::Target(target) => self.target = target,
        }
    }

    fn purge(&mut self, last: Position) {
        self.entries = self.entries.split_off(&(last.index + 1));
        self.purged = Some(last);
    }

    fn as_changes(&self) -> Vec<Change> {
        let mut changes = vec![Change::Target(self.target)];
        changes.extend(self.charter.clone().map(Change::Charter));
        changes.extend(self.ballot.map(Change::Ballot));
        changes.extend(self.snapshot.clone().map(Change::Snapshot));
        let first = self.snapshot_position().map_or(0, |last| last.index + 1);
        changes.extend(self.entries.range(first..).map(|(_, entry)| Change::Entry(entry.clone())));
        changes
    }
}
