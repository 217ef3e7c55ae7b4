//! Openraft's state machine: the committed entries, added up to an [`Image`].

use std::io;
use std::sync::Arc;

use futures_util::{Stream, TryStreamExt};
use klamm_events::{ControllerEvent, Reporter};
use klamm_host::{Host, Latest};
use klamm_metadata::{Batch, Changes, Image};
use openraft::storage::{EntryResponder, RaftSnapshotBuilder, RaftStateMachine};
use openraft::type_config::alias::{LogIdOf, SnapshotMetaOf, SnapshotOf, StoredMembershipOf};

use super::journal::Change;
use super::store::Store;
use super::types::{Charter, Entry, Position, Snapshot, Types};

#[derive(Clone, Default)]
pub(crate) struct Applied {
    pub image: Image,
    pub last: Option<Position>,
    /// The size of the records that no snapshot holds.
    pub unsaved_bytes: u64,
}

impl Applied {
    pub fn from_snapshot(snapshot: &Snapshot) -> io::Result<Self> {
        let image = Batch::decode(snapshot.last.offset(), &snapshot.records).and_then(|all| Image::from_snapshot(&all));
        Ok(Self { image: image.map_err(io::Error::other)?, last: Some(snapshot.last), unsaved_bytes: 0 })
    }
}

#[derive(Clone)]
pub(crate) struct Machine {
    pub host: Host,
    pub charter: Charter,
    pub store: Store,
    pub applied: Arc<Latest<Applied>>,
    pub reporter: Reporter,
}

impl RaftStateMachine<Types> for Machine {
    type SnapshotData = Snapshot;
    type SnapshotBuilder = Builder;

    async fn applied_state(&mut self) -> io::Result<(Option<LogIdOf<Types>>, StoredMembershipOf<Types>)> {
        let last = self.applied.read(|applied| applied.last);
        Ok((last.map(Into::into), last.map(|_| self.charter.membership()).unwrap_or_default()))
    }

    async fn apply<S>(&mut self, mut entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        let (mut applied, mut responders) = (self.applied.get(), Vec::new());
        while let Some((entry, responder)) = entries.try_next().await? {
            let entry = Entry::from(entry);
            let records = entry.records();
            let batch = Batch::decode(entry.position.offset(), &records).map_err(io::Error::other)?;
            applied.image.apply_batch(&batch, &mut Changes::default()).map_err(io::Error::other)?;
            applied.last = Some(entry.position);
            applied.unsaved_bytes += records.len() as u64;
            responders.extend(responder);
        }
        self.applied.set(applied);
        responders.into_iter().for_each(|responder| responder.send(()));
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Builder {
        self.applied.update(|applied| applied.unsaved_bytes = 0);
        Builder { machine: self.clone(), applied: self.applied.get() }
    }

    async fn install_snapshot(&mut self, _: &SnapshotMetaOf<Types>, snapshot: Snapshot) -> io::Result<()> {
        let applied = Applied::from_snapshot(&snapshot)?;
        let (offset, bytes) = (snapshot.last.offset(), snapshot.records.len() as u64);
        // At a start, openraft hands back the snapshot that is on disk.
        if Some(snapshot.last) > self.store.read(|contents| contents.snapshot_position()) {
            self.store.save(vec![Change::Snapshot(snapshot)]).await?;
            self.reporter.report(ControllerEvent::MetadataSnapshotInstalled { offset, bytes });
        }
        self.applied.set(applied);
        Ok(())
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<SnapshotOf<Types, Snapshot>>> {
        Ok(self.store.read(|contents| contents.snapshot.clone()).map(|snapshot| snapshot.with_meta(&self.charter)))
    }
}

pub(crate) struct Builder {
    machine: Machine,
    applied: Applied,
}

impl RaftSnapshotBuilder<Types> for Builder {
    type SnapshotData = Snapshot;

    async fn build_snapshot(&mut self) -> io::Result<SnapshotOf<Types, Snapshot>> {
        let Machine { host, charter, store, reporter, .. } = &self.machine;
        let last = self.applied.last.ok_or_else(|| io::Error::other("nothing has been applied yet"))?;
        let image = self.applied.image.clone();
        let records = host.blocking(move || Batch::encode(&image.snapshot().records)).await;
        let (bytes, snapshot) = (records.len() as u64, Snapshot { last, records: records.into() });
        store.save(vec![Change::Snapshot(snapshot.clone())]).await?;
        reporter.report(ControllerEvent::MetadataSnapshotWritten { offset: last.offset(), bytes });
        Ok(snapshot.with_meta(charter))
    }
}
